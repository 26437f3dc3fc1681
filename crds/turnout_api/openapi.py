"""A model's schema in the structural form that CRDs require: no references, unions or nulls."""

from typing import Any

from turnout_api.schema import Model

_COPIED_KEYWORDS = (
    *("type", "enum", "required", "minimum", "maximum"),
    *("minLength", "maxLength", "minItems", "maxItems", "maxProperties"),
)


def schema_of(model: type[Model]) -> dict[str, Any]:
    """Return the model's structural schema. Each node lists its `Rule`s under `x-rules`."""
    schema = model.model_json_schema()
    return _structural(schema, schema.get("$defs", {}))


def _structural(node: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    """Inline a node's reference, drop its null option, and keep only the keywords that a CRD allows."""
    if "anyOf" in node:
        options = [option for option in node["anyOf"] if option != {"type": "null"}]
        assert len(options) == 1, "A CRD cannot hold a union."
        node = options[0] | node
    if "$ref" in node:
        node = definitions[node["$ref"].rpartition("/")[2]] | node

    result = {"description": " ".join(node["description"].split())} if "description" in node else {}
    result |= {key: node[key] for key in _COPIED_KEYWORDS if key in node}
    return result | _default(node) | _children(node, definitions) | _rules(node)


def _default(node: dict[str, Any]) -> dict[str, Any]:
    default = node.get("default")
    if default in (None, [], {}):
        return {}
    # The API server fills an empty block with its fields' own defaults.
    return {"default": {} if "properties" in node else default}


def _children(node: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    if "properties" in node:
        return {
            "properties": {name: _structural(sub, definitions) for name, sub in node["properties"].items()}
        }
    for key in ("items", "additionalProperties"):
        if key in node:
            child = _structural(node[key], definitions)
            return {key: child} if child else {"x-kubernetes-preserve-unknown-fields": True}
    return {}


def _rules(node: dict[str, Any]) -> dict[str, Any]:
    return {"x-rules": node["x-rules"]} if "x-rules" in node else {}
