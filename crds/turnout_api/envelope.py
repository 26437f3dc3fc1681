"""Checks the fields around a spec, as the API server would, for objects that come from files."""

import base64
import re
from typing import Annotated, Any

from pydantic import Field

from turnout_api.schema import Model, ObjectName, Rule, matching

_BASE64 = "([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?"


class Metadata(Model):
    name: ObjectName
    namespace: Annotated[
        str, matching("^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)?$", "must be the name of a namespace")
    ] = ""
    labels: dict[str, str] = Field(default={})
    annotations: dict[str, str] = Field(default={})
    # What `kubectl get -o yaml` adds.
    creation_timestamp: str = ""
    deletion_grace_period_seconds: Any = None
    deletion_timestamp: Any = None
    finalizers: Any = None
    generate_name: Any = None
    generation: Any = None
    managed_fields: Any = None
    owner_references: Any = None
    resource_version: Any = None
    self_link: Any = None
    uid: Any = None


class Manifest(Model):
    """The fields that every Kubernetes object has."""

    api_version: str
    kind: str
    metadata: Metadata

    def body(self) -> dict[str, Any]:
        """The object as the API server would return it."""
        body = self.model_dump()
        body["metadata"]["namespace"] = self.metadata.namespace or "default"
        return body


class ResourceManifest(Manifest):
    """A ModelBackend or a route. `Resource.parse` checks its spec."""

    spec: dict[str, Any]
    status: Any = None


class SecretManifest(Manifest):
    data: dict[
        str,
        Annotated[
            str,
            Rule(
                "must be base64; plain text goes under stringData",
                None,
                lambda text: re.fullmatch(_BASE64, "".join(text.splitlines())),
            ),
        ],
    ] = Field(default={}, repr=False)
    string_data: dict[str, str] = Field(default={}, repr=False)
    type: Any = None
    immutable: Any = None

    def body(self) -> dict[str, Any]:
        """The Secret as the API server would return it, with `stringData` merged into `data`."""
        encoded = {name: base64.b64encode(text.encode()).decode() for name, text in self.string_data.items()}
        return super().body() | {"data": self.data | encoded}
