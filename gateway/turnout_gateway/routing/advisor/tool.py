"""The `tool_call` strategy: the executor asks for advice through a tool that the client never sees."""

from collections.abc import Sequence
from dataclasses import replace

from msgspec import Raw, json, structs

from turnout_api.advisor_route import ToolCallSpec
from turnout_gateway.conversation.options import Tool, ToolChoice
from turnout_gateway.conversation.parts import Text, ToolResult, call_ids, calls_in, text_of
from turnout_gateway.conversation.record import Consult
from turnout_gateway.conversation.reply import Reply, ReplyPart
from turnout_gateway.conversation.request import Request
from turnout_gateway.routing.advisor import prompts
from turnout_gateway.routing.advisor.advised_reply import MAX_PASSES, Team, Work
from turnout_gateway.routing.seam import Exchange, Hold

_NO_ARGUMENTS = Raw(b'{"type":"object","properties":{},"additionalProperties":false}')


class AdvisorTool:
    def __init__(self, team: Team) -> None:
        self._team, self._settings = team, team.spec.tool_call or ToolCallSpec()

    async def serve(self, exchange: Exchange) -> None:
        work = Work(self._team, exchange, self._settings)
        options = exchange.request.options
        if work.housekeeping and not options.tools:
            return await work.finish(await work.run_pass(Hold.NOTHING))
        name = self._free_name(options.tools)
        work.request = self._equipped(work.request, name)
        uses_left = 0 if work.housekeeping else self._max_uses(options.tools)
        ours = {name, *(tool.name for tool in options.tools if tool.is_provider_advisor)}
        forced = options.tool_choice.mode == "named" and options.tool_choice.name in ours
        if forced and options.tool_choice.name != name:
            work.request = _choosing(work.request, name)
        while True:
            turn = await work.run_pass(Hold.WHOLE if options.output else Hold.CALLS)
            parts = turn.reply.parts
            asks = [call.id for call in calls_in(parts) if call.name == name and not call.namespace]
            if not asks:
                return await work.finish(turn)
            if work.passes == MAX_PASSES or turn.reply.stop != "tool_use":
                return await work.finish(turn, _ending_without(asks, turn.reply))
            turn.call.purpose = "internal"
            advice = await _advice(work, parts) if uses_left > 0 else prompts.LIMIT_NOTICE
            uses_left -= 1
            others = [call_id for call_id in call_ids(parts) if call_id not in asks]
            answer = (Text(advice + (prompts.CALLS_NOT_RUN if others else "")),)
            work.go_on(turn, _without(others, parts), [ToolResult(call_id, answer) for call_id in asks])
            if forced:  # The client has had the consult that it asked for.
                work.request = _choosing(work.request, None)

    def _free_name(self, tools: list[Tool]) -> str:
        """A client's own tool keeps its name."""
        taken = {tool.name for tool in tools if not tool.is_provider_advisor}
        name, number = self._settings.tool_name, 1
        while name in taken:
            number += 1
            name = f"{self._settings.tool_name[:56]}_{number}"
        return name

    def _max_uses(self, tools: list[Tool]) -> int:
        declared = [tool.max_uses for tool in tools if tool.is_provider_advisor and tool.max_uses is not None]
        return min([self._settings.max_uses, *declared])

    def _equipped(self, request: Request, name: str) -> Request:
        """The same on every request, spent budget or not: any change would void caches and signatures."""
        settings = self._settings
        description = (settings.description or prompts.TOOL_DESCRIPTION).replace("{tool}", name)
        request = replace(request, advisor_tool=Tool(name, description, _NO_ARGUMENTS))
        if not settings.inject_steering:
            return request
        steering = (settings.steering or prompts.STEERING).replace("{tool}", name)
        return request.with_preamble(steering).with_note(prompts.LENGTH_HINT, first=True)


async def _advice(work: Work, pending: Sequence[ReplyPart]) -> str:
    if work.budget.paused:
        return prompts.UNAVAILABLE_NOTICE.format(reason="paused after repeated failures")
    if not work.budget.has_room:
        return prompts.LIMIT_NOTICE
    consult = Consult("tool_call")
    with work.budget.reserve(consult.trigger) as spend:
        advice = await work.consult(consult, pending)
        if advice is None:
            return prompts.UNAVAILABLE_NOTICE.format(reason=consult.failure)
        work.budget.keep(spend)
    return advice


def _choosing(request: Request, name: str | None) -> Request:
    """The request with its forced tool renamed or, with no `name`, with the choice left to the model."""
    fields = request.fields.copy()
    choice = fields.pop("tool_choice", None)
    if name and choice:
        fields["tool_choice"] = Raw(json.encode(json.decode(choice) | {"name": name}))
    options = replace(request.options, tool_choice=ToolChoice("named", name) if name else ToolChoice())
    return replace(request, fields=fields, read_options=lambda: options)


def _ending_without(asks: list[str], reply: Reply) -> Reply:
    """For a last pass that still calls the advisor, which the client could not answer."""
    parts, stop = _without(asks, reply.parts), reply.stop
    if stop == "tool_use" and not call_ids(parts):
        stop = "end"
        if not text_of(parts).strip():
            parts.append(Text(prompts.GAVE_UP))
    return structs.replace(reply, parts=parts, stop=stop)


def _without(ids: list[str], parts: Sequence[ReplyPart]) -> list[ReplyPart]:
    return [part for part in parts if not any(call_id in ids for call_id in call_ids([part]))]
