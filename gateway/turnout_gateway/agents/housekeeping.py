"""Requests that a client makes for itself, and the summaries that compaction leaves behind."""

from collections.abc import Sequence

from turnout_gateway.agents.person import user_blocks
from turnout_gateway.agents.tables import phrases
from turnout_gateway.conversation.caller import Caller
from turnout_gateway.conversation.items import Item
from turnout_gateway.conversation.parts import Opaque, Part, Text
from turnout_gateway.conversation.request import Request

_CLOSING_REQUESTS = (*phrases.COMPACTION_REQUESTS, *phrases.SIDE_QUESTIONS)


def is_housekeeping(request: Request, caller: Caller) -> bool:
    """Whether the client asks for a summary, a title or the like, and not a turn of the person's work."""
    if caller.housekeeping:
        return True
    items = request.items
    last = next((item for item in reversed(items) if item.role != "system"), None)
    if last and (_asks_on_the_side(last) or _is_probe(request, last)):
        return True
    if any(item.role == "assistant" for item in items):
        return False
    return not request.options.tools and any(
        text.lstrip().startswith(phrases.SIDE_INSTRUCTIONS) for text in request.instructions
    )


def _asks_on_the_side(item: Item) -> bool:
    """Whether this message asks for a summary, or for an answer that will not join the conversation."""
    if item.role != "user" or not item.has_text:
        return False
    return any(text.startswith(_CLOSING_REQUESTS) for text in user_blocks(item)) or any(
        type(part) is Text and part.text.startswith(phrases.SIDE_QUESTION_REMINDERS) for part in item.parts
    )


def _is_probe(request: Request, last: Item) -> bool:
    return any(text in phrases.PROBES for text in user_blocks(last)) and request.options.max_tokens == 1


def opens_with_summary(items: Sequence[Item]) -> bool:
    """Whether compaction has replaced the start of this history.

    Its summary comes before any assistant turn.
    """
    for item in items:
        if item.role == "assistant":
            break
        if item.role == "user" and not item.has_text and any(map(_is_encrypted_summary, item.parts)):
            return True
        for text in user_blocks(item):
            if text.startswith(phrases.SUMMARIES) or text == phrases.SUMMARY_QUESTION:
                return True
    return False


def _is_encrypted_summary(part: Part) -> bool:
    return type(part) is Opaque and part.kind == phrases.SUMMARY_ITEM
