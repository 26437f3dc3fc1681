"""Tells what the person typed from what their client wrote in the same role."""

import re
from collections.abc import Iterator

from turnout_gateway.agents.tables.phrases import HARNESS_MESSAGES, HARNESS_TAGS
from turnout_gateway.conversation.items import Item
from turnout_gateway.conversation.parts import Text

_OPENING_TAG = re.compile(r"\s*<([\w-]{1,40})[ >]")


def person_text(item: Item) -> str:
    """The text that the person typed in this item. Empty if the client wrote all of it."""
    return "\n".join([text for text in user_blocks(item) if not text.startswith(HARNESS_MESSAGES)])


def user_blocks(item: Item) -> Iterator[str]:
    """Yield each text block of a user message, without the tagged elements that the client put first."""
    if item.role == "user" and item.has_text and not item.is_note:
        for part in item.parts:
            if type(part) is Text and (text := _past_harness_tags(part.text)):
                yield text


def _past_harness_tags(text: str) -> str:
    start = 0
    while (tag := _OPENING_TAG.match(text, start)) and tag[1] in HARNESS_TAGS:
        closing = f"</{tag[1]}>"
        end = text.find(closing, tag.end())
        if end < 0:
            break
        start = end + len(closing)
    return text[start:].strip()
