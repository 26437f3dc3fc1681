"""Signed reasoning, which Chat has no field for: Gemini and OpenRouter each have one of their own.

It travels as a `Reasoning` with no text. The style is the field's name and the signature is its JSON.
"""

import re
from itertools import groupby
from typing import Any

from turnout_gateway.conversation.parts import Reasoning
from turnout_gateway.wires.codec import ANY, Json, attempt, objects_in
from turnout_gateway.wires.destination import Destination
from turnout_gateway.wires.patching import opened

EXTRA = "extra_content"
"""Gemini's, on a turn's first call."""
DETAILS = "reasoning_details"
"""OpenRouter's, on the message."""

_NEEDS_SIGNATURES = re.compile(r"(models/|google/)?gemini-(?![12]\.)")
# What Google says to send with calls that Gemini did not make.
_WAIVER = {"google": {"thought_signature": "skip_thought_signature_validator"}}


def signed_details(chunks: list[bytes]) -> list[Json]:
    """A stream's details in whole blocks, as a signature covers them. Empty if they are only text."""
    pieces = [piece for chunk in chunks for piece in objects_in(attempt(ANY, chunk))]
    details: list[Json] = []
    for (kind, _), group in groupby(pieces, lambda piece: (piece.get("type"), piece.get("index"))):
        block = list(group)
        if kind in ("reasoning.text", "reasoning.summary"):
            name = str(kind).removeprefix("reasoning.")
            text = "".join(str(piece.get(name) or "") for piece in block)
            filled = {key: value for piece in block for key, value in piece.items() if value}
            block = [block[0] | filled | {name: text}]
        details += block
    return details if any(detail.get("signature") or detail.get("data") for detail in details) else []


def put_signed(message: Json, reasoning: Reasoning, destination: Destination) -> None:
    if not (value := attempt(ANY, reasoning.signature.encode())):
        return
    if reasoning.style == EXTRA and "tool_calls" in message:
        message["tool_calls"][0].setdefault(EXTRA, value)
    elif reasoning.style == DETAILS and destination.compat.reasoning_field != "none":
        message.setdefault(DETAILS, []).extend(objects_in(value))


def with_waivers(messages: list[Any], destination: Destination) -> list[Any]:
    """Gemini 3 refuses a tool turn with no signature, as another tier's is."""
    return list(map(_waived, messages)) if _NEEDS_SIGNATURES.match(destination.endpoint.model) else messages


def _waived(entry: Any) -> Any:
    if not isinstance(entry, dict) and b'"tool_calls"' not in bytes(entry):
        return entry
    message = opened(entry)
    calls = objects_in(message.get("tool_calls"))
    if not calls or calls[0].get(EXTRA):
        return entry
    calls[0][EXTRA] = _WAIVER
    return message
