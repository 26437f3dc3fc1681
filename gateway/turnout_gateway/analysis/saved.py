"""Reads requests and logs that were saved to a file."""

import json
from pathlib import Path
from typing import Any

from turnout_api.text import decode
from turnout_gateway.conversation.errors import BadRequest
from turnout_gateway.conversation.request import Request
from turnout_gateway.wires.registry import WIRES

_MESSAGES_BLOCKS = ("tool_use", "tool_result", "thinking", "redacted_thinking", "image", "document")


class Unreadable(Exception):
    """A file, or one line of it, cannot be used. The message gives the place and the cause."""

    def __init__(self, file: Path, line: int | None, cause: str) -> None:
        super().__init__(f"{file}:{line}: {cause}" if line else f"{file}: {cause}")
        self.file, self.line, self.cause = file, line, cause


def read_text(file: Path) -> str:
    try:
        return decode(file.read_bytes())
    except OSError as error:
        raise Unreadable(file, None, f"cannot be read: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise Unreadable(file, line, f"is not {error.encoding.upper()} text") from None


def parse_json(text: str, file: Path, line: int = 1) -> Any:
    """Parse `text`, which starts on `line` of `file`. Raises `Unreadable`."""
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        cause = f"is not JSON: {error.msg.removesuffix(' at')} at column {error.colno}"
        raise Unreadable(file, line + error.lineno - 1, cause) from None
    except (ValueError, RecursionError):
        raise Unreadable(file, line, "has a number too long or nesting too deep to read") from None


def is_request(value: Any) -> bool:
    """Whether a JSON value looks like a request body of any wire."""
    if not isinstance(value, dict):
        return False
    return isinstance(value.get("messages"), list) or isinstance(value.get("input"), list | str)


def read_request(body: dict[str, Any], file: Path, line: int | None, format: str = "") -> Request:
    """Read a saved body as a request.

    Raises `Unreadable`. Every item is decoded now, so that a fault shows while its file and line are known.
    """
    named = body | {"model": body.get("model") or "unnamed"}
    try:
        request = WIRES[format or _format_of(body)].read_request(json.dumps(named).encode())
        request.estimate_tokens()
    except BadRequest as error:
        raise Unreadable(file, line, error.message) from None
    return request


def _format_of(body: dict[str, Any]) -> str:
    """Tell a body's wire from its shape, since a file has no URL to say it.

    A body of plain text could be Chat or Messages, and reads the same as either.
    """
    if not isinstance(body.get("messages"), list):
        return "openai_responses"
    contents = (message.get("content") for message in body["messages"] if isinstance(message, dict))
    blocks = (block for content in contents if isinstance(content, list) for block in content)
    anthropic = any(isinstance(block, dict) and block.get("type") in _MESSAGES_BLOCKS for block in blocks)
    return "anthropic_messages" if anthropic or "system" in body else "openai_chat"
