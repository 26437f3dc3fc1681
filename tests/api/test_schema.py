import os
from pathlib import Path

import pytest

from tests.api.cases import INVALID, VALID
from tests.support.manifests import backend, placed
from turnout_api.duration import seconds
from turnout_api.generate import generated
from turnout_api.kinds import KINDS
from turnout_api.objects import Resource, dotted
from turnout_api.openapi import schema_of

ROOT = Path(__file__).parents[2]


def errors(manifest):
    return Resource.parse(placed(manifest, namespace="default"), unknown_fields="forbid").errors


@pytest.mark.parametrize("manifest", VALID)
def test_valid_manifests_are_taken(manifest):
    assert errors(manifest) == ()


@pytest.mark.parametrize(("manifest", "field", "words"), INVALID)
def test_invalid_manifests_are_refused_by_field(manifest, field, words):
    (error,) = errors(manifest)
    assert dotted(error.path).startswith(field)
    assert (words or "") in error.message


@pytest.mark.parametrize("body", [{"stream": True}, {"padding": "x" * 16_384}])
def test_extra_body_is_checked_where_the_api_server_cannot(body):
    assert [error.path for error in errors(backend("b", extraBody=body))] == [("spec", "extraBody")]


@pytest.mark.parametrize(("text", "value"), [("500ms", 0.5), ("10s", 10), ("1m30.5s", 90.5), ("2h", 7200)])
def test_durations_are_read_as_kubernetes_reads_them(text, value):
    assert seconds(text) == value


@pytest.mark.parametrize("kind", KINDS)
def test_every_field_is_described_and_bounded(kind):
    bounds = {"string": "maxLength", "array": "maxItems", "integer": "maximum", "number": "maximum"}

    def check(path, node):
        if node["type"] in bounds and "enum" not in node:
            assert bounds[node["type"]] in node, path
        if node["type"] == "object" and "properties" not in node:
            assert "maxProperties" in node, path
        for name, child in node.get("properties", {}).items():
            assert child.get("description"), f"{path}.{name}"
            check(f"{path}.{name}", child)
        for child in filter(None, (node.get("items"), node.get("additionalProperties"))):
            check(f"{path}[]", child)

    check(kind, schema_of(KINDS[kind]))


def test_generated_files_are_current():
    stale = [str(path) for path, text in generated().items() if (ROOT / path).read_text("utf-8") != text]
    assert not stale, "Run `make generate`"


def test_the_operator_directory_does_not_hide_the_standard_library():
    assert "__init__.py" not in os.listdir(ROOT / "operator")
