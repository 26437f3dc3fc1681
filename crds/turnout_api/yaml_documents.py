"""YAML and JSON, read as kubectl reads them, keeping the line of each field."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import yaml
from yaml.composer import Composer, ComposerError
from yaml.constructor import ConstructorError

from turnout_api.schema import FieldPath
from turnout_api.text import decode

MAX_NODES = 1_000_000
MAX_DEPTH = 64


class DocumentError(Exception):
    """A file cannot be parsed. `line` is None if the fault has no line."""

    def __init__(self, line: int | None, message: str) -> None:
        super().__init__(message)
        self.line = line


@dataclass(frozen=True)
class YamlDocument:
    """One document's value, with the parsed nodes that know its lines."""

    value: Any
    node: yaml.Node

    def line(self, path: FieldPath = ()) -> int:
        """The line of a field or, if it is missing, of the nearest one above it."""
        node, mark = self.node, self.node.start_mark
        for part in path:
            if isinstance(node, yaml.SequenceNode) and isinstance(part, int):
                node = node.value[part]
                mark = node.start_mark
            elif isinstance(node, yaml.MappingNode) and (
                found := [pair for pair in node.value if pair[0].value == str(part)]
            ):
                mark, node = found[-1][0].start_mark, found[-1][1]
            else:
                break
        return int(mark.line) + 1


class _Loader(Composer, yaml.CSafeLoader):
    """A safe loader that bounds depth and alias expansion, and refuses repeated keys.

    Scanning is libyaml's, as in kubectl. Nodes are composed in Python, where they can be counted.
    """

    def __init__(self, text: str) -> None:
        yaml.CSafeLoader.__init__(self, text)
        Composer.__init__(self)
        self._sizes: dict[yaml.Node, int] = {}
        self._expanded = self._depth = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        """Compose a node, counting an alias as all the values that it expands to."""
        event = self.peek_event()
        before = self._expanded
        if isinstance(event, yaml.AliasEvent):
            node = self.anchors.get(str(event.anchor))
            if node not in self._sizes:
                raise _error(
                    event, "this alias has no finished anchor before it; quote a value starting with *"
                )
            self._expanded += self._sizes[node]
        if self._expanded > MAX_NODES or self._depth > MAX_DEPTH:
            raise _error(
                event, f"the file nests over {MAX_DEPTH} deep or expands to over {MAX_NODES:,} values"
            )
        self._depth += 1
        self._expanded += 1
        node = super().compose_node(parent, index)
        assert node is not None
        self._depth -= 1
        self._sizes.setdefault(node, self._expanded - before)
        return node

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        """Compose a mapping whose keys are all text, and none repeated."""
        node = super().compose_mapping_node(anchor)
        lines: dict[str, int] = {}
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise _error(key, "a key must be text; is this a template that was not rendered?")
            if key.value in lines:
                hint = "; is a --- missing?" if key.value in ("apiVersion", "kind") else ""
                raise _error(key, f"{key.value} is already set on line {lines[key.value]}{hint}")
            lines[key.value] = key.start_mark.line + 1
            if key.value != "<<":
                key.tag = "tag:yaml.org,2002:str"
        return node

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        try:
            return super().construct_object(node, deep)
        except (ConstructorError, ValueError, KeyError):
            # The library's message would quote the value.
            raise _error(node, "this value cannot be read; quote it if it is text") from None


def _error(where: Any, message: str) -> ComposerError:
    return ComposerError(problem=message, problem_mark=where.start_mark)


# Kubernetes has no dates, and takes 1e-3 for a number.
for _tag in ("timestamp", "value"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", lambda _, node: node.value)
_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?[0-9]+(\.[0-9]*)?[eE][-+]?[0-9]+$"), list("-+0123456789")
)

# An emoji escaped as a surrogate pair, which is the only JSON that YAML cannot read.
_SURROGATE_PAIR = re.compile(r"\\\\|(\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2})", re.IGNORECASE)

_INVISIBLE_CHARACTERS = {"\t": "a tab", "\xa0": "a no-break space"}


def documents(data: bytes) -> Iterator[YamlDocument]:
    """Yield every document that is not empty. Raises `DocumentError`."""
    try:
        text = decode(data)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise DocumentError(line, "this is not UTF-8 text; save the file as UTF-8") from None
    if text.lstrip().startswith("{"):
        text = _SURROGATE_PAIR.sub(lambda pair: json.loads(f'"{pair[1]}"') if pair[1] else pair[0], text)
    try:
        loader = _Loader(text)
        while loader.check_node():
            node = loader.get_node()
            assert node is not None
            if (value := loader.construct_document(node)) is not None:
                yield YamlDocument(value, node)
    except yaml.MarkedYAMLError as error:
        raise _explain(error, text) from None
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        raise DocumentError(line, "control characters are not allowed") from None


def _explain(error: yaml.MarkedYAMLError, text: str) -> DocumentError:
    """Turn the parser's error into ours, without its excerpt of the file, which may hold a key."""
    message = " ".join(filter(None, (error.problem, error.context)))
    if not (mark := error.problem_mark):
        return DocumentError(None, message)
    if error.context_mark and error.context_mark.line != mark.line:
        message += f" that starts on line {error.context_mark.line + 1}"
    # The parser often notices a bad line only on the next one, so look at both.
    nearby = "\n".join(text.splitlines()[max(mark.line - 1, 0) : mark.line + 1])
    hints = [f"; there is {hint} here" for char, hint in _INVISIBLE_CHARACTERS.items() if char in nearby]
    return DocumentError(mark.line + 1, message + "".join(hints))
