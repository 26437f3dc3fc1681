"""A Responses request for a Responses backend: the client's bytes, with the fewest edits."""

from collections.abc import Callable
from typing import Any

from msgspec import Raw

from turnout_gateway.conversation.request import Request
from turnout_gateway.wires import patching
from turnout_gateway.wires.codec import FIELDS, Json, from_client, objects_in
from turnout_gateway.wires.destination import Destination
from turnout_gateway.wires.envelope import RAWS, TEXT, field, is_set
from turnout_gateway.wires.patching import editable
from turnout_gateway.wires.responses import FORMAT
from turnout_gateway.wires.responses.build_request import ask_for_json, write_format
from turnout_gateway.wires.responses.items import add_turn, id_rule, write_tool
from turnout_gateway.wires.responses.read_request import has_bare_input
from turnout_gateway.wires.responses.shapes import CIPHERTEXT
from turnout_gateway.wires.signatures import untagged
from turnout_gateway.wires.translate import NO_DOCUMENT, NO_IMAGE


def patch_request(request: Request, destination: Destination) -> Json:
    request, output, format_changed = patching.limit_format(request, destination)
    body: Json = {**request.fields, "store": False}
    if format_changed or len(request.items) > 1 or not has_bare_input(request.fields):
        body["input"] = _input(request, destination)
    if format_changed:
        patching.put_inside(body, "text", "format", write_format(output))
        ask_for_json(body, output)
    if request.preamble:
        own = field(request.fields, "instructions", TEXT)
        body["instructions"] = f"{request.preamble}\n\n{own}" if own else request.preamble
    if request.advisor_tool is not None:
        body["tools"] = [*(field(request.fields, "tools", RAWS) or ()), write_tool(request.advisor_tool)]
    patching.override_tool_choice(body, request)
    patching.limit_output(body, request, destination, "max_output_tokens")
    patching.limit_sampling(body, destination)
    patching.limit_effort(body, request, destination, "reasoning")
    return body


def _input(request: Request, destination: Destination) -> list[Any]:
    """Write the history, decoding only the items that have to change."""
    legal_id = id_rule(destination)
    items_to_mend = patching.items_to_mend(request, destination, legal_id)
    entries: list[Any] = []
    reasoning_dropped = False
    for item in request.items:
        reasoning_dropped = reasoning_dropped and item.role == "assistant"
        if item.raw is None:
            add_turn(entries, item.role, item.parts, destination, legal_id)
        elif (
            item.role == "system"
            and item.has_text
            and entries
            and not destination.compat.later_system_messages
        ):
            entries.append(editable(item.raw) | {"role": "user"})
        elif not reasoning_dropped and item not in items_to_mend:
            entries.append(item.raw)
        elif entry := _mended(item.raw, destination, legal_id, reasoning_dropped):
            entries.append(entry)
        else:
            reasoning_dropped = True
    return entries


def _mended(
    raw: Raw, destination: Destination, legal_id: Callable[[str], str], reasoning_dropped: bool
) -> Raw | Json | None:
    """Edit an item into what the destination accepts, or return None for reasoning that must be left out.

    `reasoning_dropped` says that reasoning earlier in the same turn was left out.
    """
    fields = from_client(FIELDS, raw, "input item")
    if field(fields, "type", TEXT) == "reasoning":
        reasoning = untagged("", field(fields, "encrypted_content", TEXT) or "", FORMAT)
        # With only an id and a summary, the server would look for the rest in its store.
        if not (reasoning.signature or is_set(fields, "content")) or not destination.accepts(reasoning):
            return None
        if not reasoning.issuer:
            return raw
        patching.put(fields, "encrypted_content", reasoning.signature)
        return fields
    entry = editable(raw)
    if reasoning_dropped:  # OpenAI refuses a known item id without the reasoning that led to it.
        entry.pop("id", None)
    if entry.get("call_id"):
        entry["call_id"] = legal_id(entry["call_id"])
    for part in objects_in(entry.get("content")) + objects_in(entry.get("output")):
        if text := _stand_in(part, destination):
            part.clear()
            part |= {"type": "input_text", "text": text}
    return entry


def _stand_in(part: Json, destination: Destination) -> str | None:
    """The text to send for a part that the backend could not read."""
    match part:
        case {"type": "input_image"} if not destination.compat.images:
            return NO_IMAGE
        case {"type": "input_file"} if not destination.compat.documents:
            return NO_DOCUMENT
        case {"encrypted_content": str(text)} if destination.tags and not text.startswith(CIPHERTEXT):
            return text
        case _:
            return None
