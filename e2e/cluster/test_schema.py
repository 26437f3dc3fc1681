"""Checks that a real API server accepts, refuses and fills in manifests just as the models do."""

import json

import pytest

from e2e.support.cluster.kube import Namespace
from e2e.support.cluster.versions import ROOT
from tests.api.cases import INVALID, VALID
from tests.support.manifests import advisor_route, stage_route
from turnout_api.objects import Resource


@pytest.fixture(scope="module")
def namespace(cluster):
    with Namespace() as namespace:
        yield namespace


def dry_run(namespace, manifest):
    arguments = ("create", "--dry-run=server", "-o", "json", "-f", "-")
    return namespace.run("kubectl", *arguments, input=json.dumps(manifest), check=False)


@pytest.mark.parametrize("manifest", VALID)
def test_the_api_server_takes_what_the_models_take_and_fills_the_same_defaults(namespace, manifest):
    done = dry_run(namespace, manifest)
    assert done.returncode == 0, done.stderr
    stored = Resource.parse(json.loads(done.stdout), unknown_fields="forbid").spec
    assert stored == type(stored).model_validate(manifest["spec"])


@pytest.mark.parametrize(("manifest", "field", "words"), INVALID)
def test_the_api_server_refuses_what_the_models_refuse(namespace, manifest, field, words):
    done = dry_run(namespace, manifest)
    assert done.returncode != 0
    assert field in done.stderr
    assert (words or "") in done.stderr


def test_the_api_server_takes_every_example(namespace):
    created = namespace.kubectl("create", "--dry-run=server", "-R", "-f", ROOT / "examples")
    assert "stageroute.turnout.dev/coder created" in created


def test_a_model_name_cannot_change(namespace):
    namespace.apply(stage_route("named", modelName="one"), stage_route("unnamed"))
    for name, new in (("named", "two"), ("named", None), ("unnamed", "two")):
        with pytest.raises(AssertionError, match="cannot be changed"):
            namespace.patch(f"stageroute/{name}", {"spec": {"modelName": new}})
    namespace.patch("stageroute/unnamed", {"spec": {"modelName": "unnamed"}})


def test_a_strategy_can_change(namespace):
    namespace.apply(advisor_route("r"))
    namespace.apply(advisor_route("r", strategy="review_gate", reviewGate={"maxReviews": 3}))
    assert namespace.get("advisorroute/r")["spec"]["reviewGate"]["trigger"] == "no_tool_call"


def test_kubectl_explains_a_field(namespace):
    assert "nothing else decides" in namespace.kubectl("explain", "stageroute.spec.picker")
