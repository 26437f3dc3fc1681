"""Reading everything that the configuration depends on.

Each pass lists afresh, so a missed event or a stale cache cannot leave a wrong configuration behind, and
nothing is rendered from half a picture.
"""

import asyncio
import base64
import logging
import time
from dataclasses import dataclass, field

from turnout_api.kinds import KINDS
from turnout_api.objects import CLIENT_KEYS_LABEL, Resource, Secret, labelled
from turnout_api.schema import GROUP, VERSION
from turnout_operator.kube import Body, Kube, KubeError, is_true
from turnout_operator.settings import (
    BUNDLE_KEY,
    CONFIG_SECRET,
    GENERATED_KEYS_SECRET,
    SECRET_SELECTOR,
    Settings,
)

logger = logging.getLogger(__name__)

FORBIDDEN_PATIENCE = 30.0
"""A restarting API server may answer 403 for a moment. One that lasts means the namespace or its Role is
gone, which must not freeze the others."""


@dataclass
class Snapshot:
    resources: list[Resource] = field(default_factory=list)
    """Oldest first."""
    secrets: list[Secret] = field(default_factory=list)
    bodies: dict[str, Body] = field(default_factory=dict)
    """By key. Of a Secret, only what identifies it."""
    pods: list[Body] = field(default_factory=list)
    bundle: bytes | None = field(default=None, repr=False)


def collection(kind: str, namespace: str) -> str:
    return f"/apis/{GROUP}/{VERSION}/namespaces/{namespace}/{KINDS[kind].plural()}"


class Lister:
    def __init__(self, kube: Kube, settings: Settings) -> None:
        self._kube = kube
        self._settings = settings
        self._forbidden_since: dict[str, float] = {}
        self._parsed: dict[tuple[str, int], Resource] = {}

    async def snapshot(self) -> Snapshot:
        settings = self._settings
        pods, *listings = await asyncio.gather(
            self._list(f"/api/v1/namespaces/{settings.namespace}/pods", labelSelector=settings.pod_selector),
            *map(self._list_namespace, settings.watched),
        )
        snapshot = Snapshot(pods=pods)
        previous, self._parsed = self._parsed, {}
        for body in sorted((body for listing in listings for body in listing), key=_seniority):
            if body.get("kind") not in KINDS:
                self._add_secret(snapshot, body)
                continue
            version = (body["metadata"]["uid"], body["metadata"]["generation"])
            # During an upgrade the CRDs, and so their defaults, are newer than this process.
            resource = previous.get(version) or Resource.parse(body, unknown_fields="ignore")
            self._parsed[version] = resource
            snapshot.resources.append(resource)
            snapshot.bodies[resource.key] = body
        return snapshot

    def _add_secret(self, snapshot: Snapshot, body: Body) -> None:
        metadata, settings = body["metadata"], self._settings
        at_home = metadata["namespace"] == settings.namespace
        if at_home and metadata["name"] == CONFIG_SECRET:
            snapshot.bundle = base64.b64decode((body.get("data") or {}).get(BUNDLE_KEY) or "")
            return
        replaced = settings.client_keys_secret and metadata["name"] == GENERATED_KEYS_SECRET
        for_clients = metadata["name"] == settings.client_keys_secret or (
            labelled(body, CLIENT_KEYS_LABEL) and not replaced
        )
        secret = Secret.parse(body, holds_client_keys=at_home and for_clients)
        snapshot.secrets.append(secret)
        identity = {name: metadata[name] for name in ("namespace", "name", "uid")}
        snapshot.bodies[secret.key] = {"apiVersion": "v1", "kind": "Secret", "metadata": identity}

    async def _list_namespace(self, namespace: str) -> list[Body]:
        try:
            listings = await asyncio.gather(
                self._list(f"/api/v1/namespaces/{namespace}/secrets", fieldSelector=SECRET_SELECTOR),
                *(self._list(collection(kind, namespace)) for kind in KINDS),
            )
        except KubeError as error:
            if error.status != 403 or namespace == self._settings.namespace:
                raise
            since = self._forbidden_since.setdefault(namespace, time.monotonic())
            if time.monotonic() - since < FORBIDDEN_PATIENCE:
                raise
            logger.error(
                "Namespace %s cannot be read, so its routes are left out. Run helm upgrade to restore its "
                "Role, or take it out of watchNamespaces.",
                namespace,
            )
            return []
        self._forbidden_since.pop(namespace, None)
        return [body for listing in listings for body in listing]

    async def _list(self, path: str, **query: str) -> list[Body]:
        return (await self._kube("GET", path, None, **query))["items"] or []


def _seniority(body: Body) -> tuple[str, bool, str, str, str]:
    """Creation times are whole seconds. Within one, the object already accepted keeps its place."""
    metadata = body["metadata"]
    return (
        metadata["creationTimestamp"],
        not is_true(body, "Accepted"),
        metadata["namespace"],
        metadata["name"],
        body.get("kind", ""),
    )
