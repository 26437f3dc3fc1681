"""The rules of the layers that import-linter cannot see, because breaking them needs no import."""

import ast
from pathlib import Path
from typing import get_args

from turnout_api.base_url import Format

GATEWAY = Path(__file__).parents[1] / "gateway" / "turnout_gateway"


def nodes(*packages):
    """Every node of their source, with the place where it stands."""
    files = [file for package in packages for file in (GATEWAY / package).rglob("*.py")]
    assert files
    for file in files:
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            yield node, f"{file.relative_to(GATEWAY)}:{getattr(node, 'lineno', 0)}"


def reads(names, *packages):
    """Where one of the attributes `names` is read. A method of that name, as in `str.format`, is not one."""
    found = list(nodes(*packages))
    methods = {node.func for node, _ in found if isinstance(node, ast.Call)}
    attributes = [(node, place) for node, place in found if isinstance(node, ast.Attribute)]
    return [place for node, place in attributes if node.attr in names and node not in methods]


def test_algorithms_neither_ask_which_wire_is_used_nor_touch_its_json():
    assert reads({"format", "fields", "body", "store"}, "routing") == []
    constants = [(node.value, place) for node, place in nodes("routing") if isinstance(node, ast.Constant)]
    assert [place for value, place in constants if value in get_args(Format)] == []


def test_only_a_requests_memory_reaches_for_its_store():
    packages = [each.name for each in GATEWAY.iterdir() if (each / "__init__.py").exists()]
    files = {place.partition(":")[0] for place in reads({"store"}, *packages)}
    assert files == {"conversation/request.py", "exchange/memory.py"}
