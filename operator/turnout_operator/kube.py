"""The one place that reads from and writes to the API server."""

import json
from typing import Any, Protocol

import aiohttp
from kubernetes.aio.client import ApiClient

Body = dict[str, Any]


class KubeError(Exception):
    """A request to the API server failed. `status` is 0 if there was no answer."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class Kube(Protocol):
    async def __call__(self, method: str, path: str, body: Body | None = None, **query: str) -> Body:
        """Send one request and return the reply. A PATCH is a JSON merge patch. Raises `KubeError`."""


def is_true(body: Body, condition: str) -> bool:
    """Whether an object's status has this condition, set to `True`."""
    conditions = body.get("status", {}).get("conditions", [])
    return any((each["type"], each["status"]) == (condition, "True") for each in conditions)


def connect(client: ApiClient) -> Kube:
    """Wrap the Kubernetes client as a `Kube`.

    Bodies stay plain JSON, which is what `resolve()` takes, so the client's typed models are not needed.
    """

    async def call(method: str, path: str, body: Body | None = None, **query: str) -> Body:
        content_type = "application/merge-patch+json" if method == "PATCH" else "application/json"
        request = await client.param_serialize(
            method,
            path,
            query_params=list(query.items()),
            header_params={"Accept": "application/json", "Content-Type": content_type},
            body=body,
            auth_settings=["BearerToken"],
        )
        try:
            response = await client.call_api(*request, _request_timeout=30)
            data = await response.read()  # type: ignore[no-untyped-call]
        except (aiohttp.ClientError, TimeoutError) as error:
            raise KubeError(0, f"{method} {path}: {type(error).__name__} {error}") from None
        if response.status >= 300:
            # Leave out the reply's own message, which may quote a Secret's patch.
            raise KubeError(response.status, f"{method} {path}: {response.status} {response.reason}")
        reply: Body = json.loads(data)
        return reply

    return call
