"""The large part of a request: the client's bytes, and everything that was read from them."""

from collections.abc import Callable
from dataclasses import dataclass

from msgspec import Raw

from turnout_gateway.conversation.errors import BodyFreed
from turnout_gateway.conversation.items import Item
from turnout_gateway.conversation.options import Options

# Below this size, decoding again costs more than the memory is worth.
_WORTH_DROPPING = 64 * 1024


@dataclass(slots=True)
class Contents:
    """What a store holds until it is freed."""

    body: bytes
    """The JSON as the client sent it. The fields and items are views of it."""
    fields: dict[str, Raw]
    """The top level of that JSON."""
    histories: list[list[Item]]
    """The client's list of items, and then each edited list that a copy of the request uses."""
    read_options: Callable[[], Options]
    options: Options | None = None
    """The result of `read_options`, once something has asked for it."""
    prompt_size: tuple[int, int] | None = None
    """The `PromptSize` of the client's items, likewise."""


class BodyStore:
    """Holds the contents of a request and of all its edited copies, so that one call frees them all."""

    __slots__ = ("_contents",)

    def __init__(
        self, body: bytes, fields: dict[str, Raw], items: list[Item], read_options: Callable[[], Options]
    ) -> None:
        self._contents: Contents | None = Contents(body, fields, [items], read_options)

    @property
    def contents(self) -> Contents:
        """Raises `BodyFreed` after `free`."""
        if self._contents is None:
            raise BodyFreed
        return self._contents

    def drop_decoded(self) -> None:
        """Forget what was decoded from a large body. It is decoded again if something reads it."""
        contents = self.contents
        if len(contents.body) > _WORTH_DROPPING:
            contents.options = None
            for item in contents.histories[0]:
                item.decoded = None

    def free(self) -> None:
        """Free the contents for good."""
        self._contents = None
