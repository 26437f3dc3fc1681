"""Responses items, which are the same in a request's `input` and a reply's `output`."""

from typing import Any

from msgspec import Raw, Struct

from turnout_gateway.conversation.parts import Content, Image, Opaque, Text, ToolCall
from turnout_gateway.wires import openai
from turnout_gateway.wires.responses import FORMAT

CALLS = ("function_call", "custom_tool_call")
# How OpenAI's encrypted text starts. Codex sends every sub-agent's task as `encrypted_content`, but only
# OpenAI's models really encrypt it.
CIPHERTEXT = "gAAAA"


class ContentPart(Struct, gc=False):
    type: str = ""
    text: str | None = None
    refusal: str | None = None
    image_url: str | None = None
    detail: str | None = None
    file_data: str | None = None
    file_url: str | None = None
    filename: str | None = None
    encrypted_content: str | None = None
    stdout: str | None = None
    stderr: str | None = None
    outcome: dict[str, Any] | None = None


class Entry(Struct, gc=False):
    """An item of any type, with the fields of them all."""

    type: str = "message"
    id: str | None = None
    role: str | None = None
    status: str | None = None
    phase: str | None = None
    content: str | list[ContentPart] | dict[str, Raw] | None = None
    summary: list[ContentPart] | str | None = None
    encrypted_content: str | None = None
    call_id: str | None = None
    name: str | None = None
    namespace: str | None = None
    arguments: str | dict[str, Raw] | None = None
    input: str | dict[str, Raw] | None = None
    output: str | list[ContentPart] | dict[str, Raw] | None = None
    action: Raw = Raw()
    operation: Raw = Raw()
    execution: str | None = None
    current_time: str | None = None


def read_call(entry: Entry, call_id: str) -> ToolCall:
    custom = entry.type == "custom_tool_call"
    body = entry.input if custom else entry.arguments
    return ToolCall(
        call_id, entry.name or "", body if isinstance(body, str) else "", entry.namespace or "", custom
    )


def read_thought(entry: Entry) -> tuple[str, str]:
    """A reasoning item's text and style: OpenAI sends summaries, open models the reasoning itself."""
    if isinstance(entry.content, list) and entry.content:
        return "".join(part.text or "" for part in entry.content), "content"
    summary = entry.summary if isinstance(entry.summary, list) else []
    return "\n\n".join(part.text or "" for part in summary), ""


def read_contents(content: str | list[ContentPart] | dict[str, Raw] | None) -> list[Content]:
    if isinstance(content, str):
        return [Text(content)]
    return list(map(_content, content)) if isinstance(content, list) else []


def _content(part: ContentPart) -> Content:
    if part.type in ("input_text", "output_text", "text", "refusal"):
        return Text(part.text or part.refusal or "")
    if part.encrypted_content and not part.encrypted_content.startswith(CIPHERTEXT):
        return Text(part.encrypted_content)
    if part.type == "input_image":
        if not part.image_url:
            return Opaque(FORMAT, "A `file_id`", essential=True)
        return Image(part.image_url, part.detail or "")
    if part.type == "input_file":
        return openai.read_file(FORMAT, part.file_data or part.file_url, part.filename)
    return Opaque(FORMAT, f"A content part of type '{part.type}'", essential=True, kind=part.type)
