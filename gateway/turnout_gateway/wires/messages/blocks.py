"""Writes neutral parts as Messages content blocks for a backend."""

from collections.abc import Callable, Iterable
from functools import partial

from turnout_gateway.conversation.errors import Untranslatable
from turnout_gateway.conversation.options import Tool
from turnout_gateway.conversation.parts import (
    Document,
    Image,
    Opaque,
    Part,
    Reasoning,
    Text,
    ToolCall,
    ToolResult,
)
from turnout_gateway.wires.codec import OBJECT, Json, arguments_object, split_data_url, without_none
from turnout_gateway.wires.destination import Destination
from turnout_gateway.wires.messages import FORMAT
from turnout_gateway.wires.names import legalised
from turnout_gateway.wires.translate import FAILED

_MAX_ID = 512


def id_rule(destination: Destination) -> Callable[[str], str]:
    return partial(legalised, destination.compat.max_tool_id_length or _MAX_ID)


def write_tool(tool: Tool) -> Json:
    return without_none(name=tool.name, description=tool.description or None, input_schema=tool.parameters)


def write_thinking(reasoning: Reasoning, signature: str) -> Json:
    if reasoning.style == "redacted":
        return {"type": "redacted_thinking", "data": signature}
    return {"type": "thinking", "thinking": reasoning.text, "signature": signature}


def write_call(call: ToolCall, call_id: str) -> Json:
    return {"type": "tool_use", "id": call_id, "name": call.name, "input": arguments_object(call.arguments)}


def write_blocks(
    parts: Iterable[Part], destination: Destination, legal_id: Callable[[str], str] = str
) -> list[Json]:
    """Write parts as blocks, leaving out blank text and anything else that the destination would refuse."""
    blocks = []
    for part in parts:
        match part:
            case Text() if part.text and not part.text.isspace():
                blocks.append({"type": "text", "text": part.text})
            case ToolCall():
                blocks.append(write_call(part, legal_id(part.id)))
            case ToolResult():
                blocks.append(_result(part, legal_id(part.call_id), destination))
            case Reasoning() if destination.accepts(part):
                blocks.append(write_thinking(part, part.signature))
            case Image():
                blocks.append(without_none(type="image", source=_source(part.url)))
            case Document():
                blocks.append(
                    without_none(
                        type="document", source=_document(part, destination), title=part.name or None
                    )
                )
            case Opaque() if part.json and part.format == FORMAT:
                blocks.append(OBJECT.decode(part.json))
    return blocks


def _result(result: ToolResult, call_id: str, destination: Destination) -> Json:
    block: Json = {"type": "tool_result", "tool_use_id": call_id}
    content = write_blocks(result.blocks, destination) if result.blocks else []
    if result.is_error and not content:  # Anthropic refuses an error that says nothing.
        content = write_blocks([FAILED], destination)
    if result.quoted:
        block["content"] = result.quoted
    elif content:
        block["content"] = content[0]["text"] if len(content) == 1 and "text" in content[0] else content
    if result.is_error:
        block["is_error"] = True
    return block


def _source(url: str) -> Json:
    if inline := split_data_url(url):
        return {"type": "base64", "media_type": inline[0], "data": inline[1]}
    return {"type": "url", "url": url}


def _document(document: Document, destination: Destination) -> Json:
    source = _source(document.url)
    if source.get("media_type", "application/pdf") != "application/pdf":
        raise Untranslatable("A file that is neither PDF nor text", destination.backend.name)
    return source
