"""Turns the current set of objects into the gateway's configuration and each object's status."""

import hashlib
from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from urllib.parse import urlsplit

from turnout_api.base_url import normalise
from turnout_api.config import Backend, GatewayConfig, Route
from turnout_api.keys import ProviderKey, client_keys, provider_key
from turnout_api.kinds import AnyRouteSpec
from turnout_api.model_backend import ModelBackendSpec
from turnout_api.objects import Resource, Secret, dotted
from turnout_api.outcome import Fault, Outcome, Reason
from turnout_api.schema import FieldPath


@dataclass(frozen=True)
class Resolution:
    config: GatewayConfig
    outcomes: dict[str, Outcome]
    """Each object's outcome by `Resource.key`, oldest first."""
    client_key_faults: list[Fault]
    env_uses: list[tuple[str, str]]
    """Which environment variable goes to which host."""


def resolve(
    resources: Sequence[Resource],
    secrets: Sequence[Secret],
    *,
    environ: Mapping[str, str] | None = None,
    fits: Callable[[GatewayConfig], bool] = lambda config: True,
) -> Resolution:
    """Follow every reference, give out the model names and build the configuration. A pure function.

    `resources` come oldest first: the oldest keeps a contested model name, and the newest are left out
    until the configuration `fits`. `environ` stands in for missing Secrets, and is None in a cluster.
    """
    linker = _Linker(resources, secrets, environ)
    outcomes = _refuse_name_conflicts([linker.outcomes[resource.key] for resource in resources])
    keys, key_faults = client_keys(secrets)

    config = _render(outcomes, linker.routes, keys)
    if not fits(config):
        dropped = bisect_left(
            range(len(outcomes)),
            True,
            key=lambda count: fits(_render(_drop_newest(outcomes, count), linker.routes, keys)),
        )
        outcomes = _drop_newest(outcomes, dropped)
        config = _render(outcomes, linker.routes, keys)
    by_key = {outcome.resource.key: outcome for outcome in outcomes}
    return Resolution(config, by_key, key_faults, sorted(linker.env_uses))


class _Linker:
    """Follows each object's references, taking no notice of other objects' model names."""

    def __init__(
        self, resources: Sequence[Resource], secrets: Sequence[Secret], environ: Mapping[str, str] | None
    ) -> None:
        self._secrets = {(secret.namespace, secret.name): secret for secret in secrets}
        self._environ = environ
        self._backends: dict[str, Backend] = {}
        self.routes: dict[str, Route] = {}
        self.outcomes: dict[str, Outcome] = {}
        self.env_uses: set[tuple[str, str]] = set()
        for resource in sorted(resources, key=lambda resource: resource.kind != ModelBackendSpec.kind):
            self.outcomes[resource.key] = self._link(resource)

    def _link(self, resource: Resource) -> Outcome:
        if isinstance(resource.spec, ModelBackendSpec):
            return self._link_backend(resource, resource.spec)
        if isinstance(resource.spec, AnyRouteSpec):
            return self._link_route(resource, resource.spec)
        message = "; ".join(f"{dotted(error.path)}: {error.message}" for error in resource.errors[:5])
        return Outcome(resource, refused=Fault(Reason.INVALID, message, resource.key))

    def _link_backend(self, resource: Resource, spec: ModelBackendSpec) -> Outcome:
        """Fill in a backend's URL, format and key."""
        base_url, guessed = normalise(spec.base_url)
        format = guessed if spec.format == "auto" else spec.format
        key: ProviderKey | Fault | None = None
        if spec.auth:
            ref = spec.auth.secret_ref
            key = provider_key(
                resource, ref, self._secrets.get((resource.namespace, ref.name)), self._environ
            )
        if isinstance(key, Fault):
            return Outcome(resource, unresolved=key, format=format)
        if key and key.variable:
            self.env_uses.add((key.variable, urlsplit(base_url).netloc))

        scheme = spec.auth.scheme if spec.auth else "auto"
        if scheme == "auto":
            scheme = "x-api-key" if format == "anthropic_messages" else "bearer"
        backend = self._backends[resource.key] = Backend(
            name=resource.name,
            namespace=resource.namespace,
            spec=spec,
            base_url=base_url,
            format=format,
            auth_scheme=scheme,
            api_key=key.value if key else None,
        )
        self._add_route(resource, None, [backend])
        return Outcome(
            resource, digest=digest(spec.model_dump_json(), key.version if key else ""), format=format
        )

    def _link_route(self, resource: Resource, spec: AnyRouteSpec) -> Outcome:
        """Find a route's backends, which are already linked. The first that is unusable is its fault."""
        keys = []
        for path, name in spec.backend_refs().items():
            keys.append(f"{ModelBackendSpec.kind}/{resource.namespace}/{name}")
            target = self.outcomes.get(keys[-1])
            if target is None:
                return Outcome(resource, unresolved=self._missing_backend(resource, path, name))
            if fault := target.fault:
                reason = Reason.BACKEND_INVALID if target.refused else fault.reason
                message = f"ModelBackend {name}: {fault.message}"
                return Outcome(resource, unresolved=replace(fault, reason=reason, message=message))
        self._add_route(resource, spec, [self._backends[key] for key in keys])
        digests = [self.outcomes[key].digest for key in keys]
        return Outcome(resource, digest=digest(spec.model_dump_json(), *digests))

    def _missing_backend(self, route: Resource, path: FieldPath, name: str) -> Fault:
        mend = "Add it to the files, or correct the name."
        if self._environ is None:
            kubectl = f"kubectl -n {route.namespace}"
            mend = f"Run: {kubectl} apply -f ITS_FILE, or pick a name from: {kubectl} get modelbackends"
        message = f"ModelBackend {name} is not in namespace {route.namespace}. {mend}"
        return Fault(Reason.BACKEND_NOT_FOUND, message, route.key, path)

    def _add_route(self, resource: Resource, spec: AnyRouteSpec | None, backends: list[Backend]) -> None:
        if resource.model_name:
            self.routes[resource.key] = Route(
                kind=resource.kind,
                name=resource.name,
                namespace=resource.namespace,
                model_name=resource.model_name,
                spec=spec,
                backends={backend.name: backend for backend in backends},
            )


def digest(*parts: str) -> str:
    """A short hash of `parts`, by which the operator tells whether a pod has the current version."""
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:16]


def _refuse_name_conflicts(outcomes: list[Outcome]) -> list[Outcome]:
    """Refuse each object whose model name an older one claims.

    A broken object keeps its name. Otherwise a lost Secret would send its traffic to someone else's backend.
    """
    owners: dict[str, Resource] = {}
    settled = []
    for outcome in outcomes:
        resource = outcome.resource
        owner = owners.setdefault(resource.model_name, resource) if resource.model_name else resource
        if owner is not resource:
            field = "exposeAs" if resource.kind == ModelBackendSpec.kind else "modelName"
            message = (
                f"The model name {resource.model_name} belongs to {owner.kind} {owner.name} in namespace "
                f"{owner.namespace}, which came first. Delete that, or recreate this with another {field}."
            )
            outcome = replace(outcome, refused=Fault(Reason.CONFLICT, message, resource.key, ("spec", field)))
        settled.append(outcome)
    return settled


def _drop_newest(outcomes: list[Outcome], count: int) -> list[Outcome]:
    """Refuse as too large those of the newest `count` objects that would have been served."""
    message = (
        "The gateway's configuration has reached its size limit, and older objects come first. "
        "Delete unused routes or shorten their prompts."
    )
    kept = len(outcomes) - count
    return outcomes[:kept] + [
        outcome
        if outcome.fault or not outcome.resource.model_name
        else replace(outcome, refused=Fault(Reason.CONFIG_TOO_LARGE, message, outcome.resource.key))
        for outcome in outcomes[kept:]
    ]


def _render(outcomes: list[Outcome], linked: dict[str, Route], keys: dict[str, str]) -> GatewayConfig:
    """Build the configuration. An object with a fault is listed as broken, unless it lost its model name."""
    routes, broken, digests = {}, {}, {}
    for outcome in outcomes:
        resource, fault = outcome.resource, outcome.fault
        if fault is None:
            digests[resource.key] = outcome.digest
            if resource.model_name:
                routes[resource.model_name] = linked[resource.key]
        elif resource.model_name and fault.reason != Reason.CONFLICT:
            broken[resource.model_name] = f"{resource.kind} {resource.name} is not ready: {fault.message}"
    return GatewayConfig(routes=routes, broken=broken, client_keys=keys, digests=digests)
