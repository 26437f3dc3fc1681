"""Brings a request to the plain form that every provider accepts. Wires only spell the result.

It is deterministic and looks only backwards, so each translated request extends the one before.
"""

import base64
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from msgspec import Raw, Struct

from turnout_gateway.conversation.errors import Untranslatable
from turnout_gateway.conversation.options import Options, OutputFormat, Tool, ToolChoice
from turnout_gateway.conversation.parts import (
    Content,
    Document,
    Image,
    Opaque,
    Part,
    Reasoning,
    Role,
    Text,
    ToolCall,
    ToolReference,
    ToolResult,
)
from turnout_gateway.conversation.request import Request
from turnout_gateway.wires.codec import arguments_text, encode, split_data_url
from turnout_gateway.wires.destination import Destination
from turnout_gateway.wires.names import ToolNames
from turnout_gateway.wires.schemas import tool_schema

NO_IMAGE = "[An image was left out here: this model reads text only.]"
NO_DOCUMENT = "[A document was left out here: this model cannot read attached files.]"
FAILED = Text("[The tool call failed.]")

_ONE_STRING = Raw(
    b'{"type":"object","properties":{"input":{"type":"string"}},"required":["input"],'
    b'"additionalProperties":false}'
)
# Clients offer these on every turn, whatever the task. Any other hosted tool was asked for on purpose.
_OPTIONAL_HOSTED = ("web_search", "web_fetch", "tool_search")
_NO_RESULT = (Text("The call did not return a result."),)
_NUDGE = Text("Continue.")


class Message(Struct, gc=False):
    role: Role
    parts: list[Part]
    """Tool calls come last and tool results first."""
    note: Part | None = None
    """From this part on, a later request may differ."""


@dataclass(slots=True)
class Translation:
    instructions: list[str]
    messages: list[Message]
    """They alternate, and begin and end with the user."""
    tools: list[Tool]
    """Functions only, under their flat names."""
    choice: ToolChoice
    output: OutputFormat | None
    options: Options
    names: ToolNames
    cached: bool
    """A later request will extend it. The gateway's own questions would pay to fill a cache in vain."""


def translate(request: Request, destination: Destination, legal_id: Callable[[str], str]) -> Translation:
    options = request.options
    if options.untranslatable:
        raise Untranslatable(options.untranslatable[0], destination.backend.name)
    tools = [*options.tools, *filter(None, [request.advisor_tool])]
    names = ToolNames(tool for tool in tools if tool.kind != "hosted")
    history = _HistoryTranslator(destination, names, legal_id)
    messages = history.read(request)
    offered = _offered(options, history.referenced, destination) + tools[len(options.tools) :]
    functions = {tool.name: tool for tool in (_as_function(tool, names) for tool in offered)}
    choice = options.tool_choice
    if choice.mode == "named":
        choice = ToolChoice("named", names.outward(choice.namespace, choice.name))
    output, demand = output_for(options.output, destination)
    instructions = [text for text in (request.preamble, *request.instructions, demand) if text]
    return Translation(
        instructions, messages, list(functions.values()), choice, output, options, names, bool(request.format)
    )


def _offered(options: Options, referenced: set[str], destination: Destination) -> list[Tool]:
    tools, choice = options.tools, options.tool_choice
    hosted = [tool for tool in tools if tool.kind == "hosted" and not tool.is_provider_advisor]
    own = [tool for tool in tools if tool.kind != "hosted"]
    for tool in hosted:
        chosen = choice.mode == "named" and choice.name == tool.name
        if chosen or not own or not tool.type.startswith(_OPTIONAL_HOSTED):
            raise Untranslatable(f"The tool of type '{tool.type}' in `tools`", destination.backend.name)
    # Without the provider's search, nothing could ever reveal a deferred tool.
    if any(tool.type.startswith("tool_search") for tool in hosted):
        return own
    return [tool for tool in own if not tool.deferred or tool.name in referenced or tool.name == choice.name]


def _as_function(tool: Tool, names: ToolNames) -> Tool:
    name = names.outward(tool.namespace, tool.name)
    if tool.kind != "custom":
        return Tool(name, tool.description, tool_schema(tool.parameters), strict=tool.strict)
    usage = "Put this tool's whole free-form input in the `input` argument."
    if tool.grammar:
        usage += f" It must match this grammar:\n{tool.grammar}"
    return Tool(name, f"{tool.description}\n\n{usage}".lstrip(), _ONE_STRING)


def output_for(output: OutputFormat | None, destination: Destination) -> tuple[OutputFormat | None, str]:
    """The format to ask for, and in words whatever the format cannot say."""
    if output is None:
        return None, ""
    support = destination.compat.structured_output
    if output.schema and support == "json_schema":
        return output, ""
    demand = "Reply with one JSON object and nothing else."
    if output.schema:
        demand += f" It must fit this JSON schema:\n{bytes(output.schema).decode()}"
    return (None if support == "none" else OutputFormat()), demand


class _HistoryTranslator:
    def __init__(self, destination: Destination, names: ToolNames, legal_id: Callable[[str], str]) -> None:
        self._target, self._names, self._legal_id = destination, names, legal_id
        self._messages: list[Message] = []
        self._uses: dict[str, int] = {}
        self._unanswered: dict[str, list[str]] = {}
        """The last turn's calls by the client's id, with the ids sent: several if a turn repeats one."""
        self.referenced: set[str] = set()

    def read(self, request: Request) -> list[Message]:
        role: Role = "user"
        first: list[Part] = []
        rest: list[Part] = []
        note: Part | None = None
        opening = True
        for item in request.items:
            parts = item.parts
            if opening := opening and item.role == "system":  # Its text is among the instructions.
                parts = [part for part in parts if type(part) is not Text]
            # A late system message becomes user text where it stands: hoisting it would void the cache.
            own: Role = "assistant" if item.role == "assistant" else "user"
            for part in parts:
                if type(part) is not ToolCall and type(part) is not ToolResult:
                    if (kept := self._keep(part)) is None:
                        continue
                    part = kept
                if own != role:
                    self._end_turn(role, first, rest, note)
                    role, first, rest, note = own, [], [], None
                if type(part) is ToolCall:
                    rest.append(self._call(part))
                elif type(part) is ToolResult:
                    self._result(part, first, rest)
                else:
                    (first if role == "assistant" else rest).append(part)
                    if item.is_note and note is None:
                        note = part
        self._end_turn(role, first, rest, note)
        if role == "assistant":
            # Current models refuse to continue their own turn, which a client's retry can leave last.
            self._end_turn("user", [], [], None)
        return self._messages

    def _end_turn(self, role: Role, first: list[Part], rest: list[Part], note: Part | None) -> None:
        if role == "user" and self._unanswered:
            first += [ToolResult(sent, _NO_RESULT, True) for ids in self._unanswered.values() for sent in ids]
            self._unanswered = {}
        self._messages.append(Message(role, first + rest or [_NUDGE], note))

    def _keep(self, part: Content | Reasoning) -> Part | None:
        if type(part) is Reasoning:
            return part if self._target.accepts(part) else None
        return self._content(part)

    def _content(self, part: Content) -> Content | None:
        if type(part) is Text:
            return None if not part.text or part.text.isspace() else part
        match part:
            case Image():
                return part if self._target.compat.images else Text(NO_IMAGE)
            case Document():
                return _as_text(part) or (part if self._target.compat.documents else Text(NO_DOCUMENT))
            case ToolReference():
                self.referenced.add(part.name)
                return Text(f"The tool {self._names.outward(part.namespace, part.name)} is now available.")
            case Opaque():
                if part.essential:
                    raise Untranslatable(part.label, self._target.backend.name)
                return part if part.json and part.format == self._target.backend.format else None

    def _readable(self, content: Sequence[Content]) -> tuple[Content, ...]:
        return tuple(filter(None, map(self._content, content)))

    def _call(self, call: ToolCall) -> ToolCall:
        use = self._uses[call.id] = self._uses.get(call.id, 0) + 1
        sent = self._legal_id(call.id if use == 1 else f"{call.id}_{use}x")
        self._unanswered.setdefault(call.id, []).append(sent)
        if call.custom:
            name = self._names.outward(call.namespace, call.name, "custom")
            return ToolCall(sent, name, encode({"input": call.arguments}).decode())
        return ToolCall(sent, self._names.outward(call.namespace, call.name), arguments_text(call.arguments))

    def _result(self, result: ToolResult, results: list[Part], rest: list[Part]) -> None:
        waiting = self._unanswered.get(result.call_id)
        if not waiting:
            rest += [Text("A tool returned this:"), *self._readable(result.content)]
            return
        sent = waiting.pop(0)
        if not waiting:
            del self._unanswered[result.call_id]
        if result.blocks or sent != result.call_id:
            result = ToolResult(sent, self._readable(result.blocks), result.is_error, result.quoted)
        results.append(result)


def _as_text(document: Document) -> Text | None:
    """Of files, Chat takes only PDF and Messages only PDF and plain text. Every model reads text."""
    media_type, data = split_data_url(document.url) or ("application/pdf", "")
    if media_type == "application/pdf":
        return None
    try:
        return Text(f"{document.name or 'A file'}:\n{base64.b64decode(data, validate=True).decode()}")
    except ValueError:
        return None


def error_marked(result: ToolResult) -> Sequence[Content]:
    """A result's content for a wire that has no error flag."""
    return (FAILED, *result.content) if result.is_error else result.content
