"""What the three wires' readers share to fill in a `Seen`."""

import json
from typing import Any

from .seen import Json, Seen, SeenCall, Turn

MEDIA = {"image", "document", "image_url", "input_audio", "file", "input_image", "input_file"}


def parts(content: Any, text_type: str = "text") -> list[Json]:
    """Content as a list of parts, however it was spelled."""
    if isinstance(content, str):
        return [{"type": text_type, "text": content}]
    return list(content or [])


def without(value: Json, *keys: str) -> Json:
    """Copy an object without `keys` and without its null fields."""
    return {key: item for key, item in value.items() if key not in keys and item is not None}


def decoded(arguments: str) -> Any:
    """Parse arguments as JSON, or return the text if it is not JSON."""
    try:
        return json.loads(arguments)
    except ValueError:
        return arguments


class View:
    """Builds the turns, calls and prompt blocks of a `Seen`, as a reader goes through the request."""

    def __init__(self, seen: Seen) -> None:
        self.seen = seen
        self._turn: Turn | None = None
        self._calls: dict[str, SeenCall] = {}

    def block(self, place: str, value: Json) -> None:
        """Add a block to the prompt as the cache sees it. `place` is its role or section."""
        self.seen.blocks.append(json.dumps([place, without(value, "cache_control")], sort_keys=True))

    def turn(self, role: str) -> Turn:
        """The current turn if it has this role, or else a new one."""
        if self._turn is None or self._turn.role != role:
            self._turn = Turn(role)
            self.seen.turns.append(self._turn)
        return self._turn

    def part(self, role: str, part: Json) -> None:
        """Add a part's text to the current turn or, for opening system text, to the instructions."""
        role = "system" if role == "developer" else role
        for text in self._texts([part]):
            opening = role == "system" and not self.seen.turns
            (self.seen.instructions if opening else self.turn(role).texts).append(text)

    def call(self, call: SeenCall) -> None:
        self.turn("assistant").calls.append(call)
        self._calls[call.id] = call

    def result(self, call_id: str, content: Any, is_error: bool = False) -> None:
        """Attach a result to its call, and end the current turn."""
        self._turn = None
        text = "\n".join(self._texts(parts(content)))
        if call := self._calls.get(call_id):
            call.result, call.is_error = text, is_error

    def _texts(self, content: list[Json]) -> list[str]:
        """Return the texts in `content`, and record its media in `seen`."""
        self.seen.media += [part for part in content if part.get("type") in MEDIA]
        return [part["text"] for part in content if "text" in part]
