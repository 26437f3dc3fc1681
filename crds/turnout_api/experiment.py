"""What makes a SplitRoute's experiment the same one: its arms, their weights and what serves them."""

import json
from collections.abc import Mapping

from turnout_api.model_backend import ModelBackendSpec
from turnout_api.objects import key_of
from turnout_api.schema import RouteSpec, Spec
from turnout_api.split_route import SplitRouteSpec

# These do not change what a model answers, so sessions from before and after an edit can be compared.
_IGNORED = {
    *("model_name", "aliases", "expose_as"),
    *("auth", "price", "catalog_model", "timeouts", "max_retries"),
}


def experiment_text(split: SplitRouteSpec, namespace: str, specs: Mapping[str, Spec | None]) -> str:
    """Describe the experiment, for hashing. `specs` holds every object's, by its key."""

    def describe(kind: str, name: str) -> object:
        spec = specs.get(key_of(kind, namespace, name))
        backends = sorted(set(spec.backend_refs().values())) if isinstance(spec, RouteSpec) else []
        # Without defaults, a field that a later release adds does not start a new experiment.
        fields = spec and spec.model_dump(exclude=_IGNORED, exclude_defaults=True)
        return kind, name, fields, [describe(ModelBackendSpec.kind, backend) for backend in backends]

    return json.dumps(
        {arm.name: (split.share(arm), describe(*arm.target)) for arm in split.arms}, sort_keys=True
    )
