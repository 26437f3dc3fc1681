"""Builds a Messages request from a translated one."""

from turnout_gateway.wires.codec import Json, without_none
from turnout_gateway.wires.destination import Destination
from turnout_gateway.wires.messages.blocks import write_blocks, write_tool
from turnout_gateway.wires.patching import mark_last
from turnout_gateway.wires.schemas import closed_schema
from turnout_gateway.wires.translate import Translation

# Messages demands a limit and Codex sends none. This is what Claude Code asks for.
_DEFAULT_MAX_TOKENS = 32000
_MIN_BUDGET = 1024
_BUDGETS = {"minimal": _MIN_BUDGET, "low": 4096, "medium": 10000}
_HIGH_BUDGET = 24000
_MARKER = {"type": "ephemeral"}
_MODES = {"auto": "auto", "none": "none", "required": "any", "named": "tool"}


def build_request(translation: Translation, destination: Destination, stream: bool) -> Json:
    options, spec = translation.options, destination.backend.spec
    limit = destination.output_limit(options.max_tokens) or spec.max_output_tokens or _DEFAULT_MAX_TOKENS
    # The API takes neither a forced call nor sampling settings together with thinking.
    forced = bool(translation.tools) and translation.choice.mode in ("required", "named")
    wanted = options.effort not in (None, "none")
    thinking = thinking_for(destination, options.effort, limit) if wanted and not forced else None
    config = without_none(
        effort=destination.effort(options.effort)
        if wanted and destination.compat.thinking != "budget"
        else None,
        format=_format(translation, destination),
    )
    body = without_none(
        max_tokens=limit,
        system=[{"type": "text", "text": text} for text in translation.instructions] or None,
        messages=[
            {"role": message.role, "content": write_blocks(message.parts, destination)}
            for message in translation.messages
        ],
        tools=list(map(write_tool, translation.tools)) or None,
        tool_choice=_choice(translation),
        stop_sequences=options.stop or None,
        thinking=thinking,
        output_config=config or None,
        stream=stream or None,
    )
    if destination.compat.sampling and thinking is None:
        # Current models take only one of the two, and OpenAI's temperature runs to 2.
        if options.temperature is not None:
            body["temperature"] = min(options.temperature, 1.0)
        elif options.top_p is not None:
            body["top_p"] = options.top_p
    _mark_for_caching(body, translation)
    return body


def thinking_for(destination: Destination, effort: str | None, max_tokens: int) -> Json | None:
    """Make the `thinking` setting for an effort, in the backend's style. None means no thinking."""
    if destination.compat.thinking == "none":
        return None
    if destination.compat.thinking != "budget":
        return {"type": "adaptive", "display": "summarized"}
    return fit_thinking(
        {"type": "enabled", "budget_tokens": _BUDGETS.get(effort or "", _HIGH_BUDGET)}, max_tokens
    )


def fit_thinking(thinking: Json, max_tokens: int) -> Json | None:
    """Lower a thinking budget that leaves no room for the answer. Return None if no budget would fit."""
    budget = thinking.get("budget_tokens")
    if not isinstance(budget, int) or budget < max_tokens:
        return thinking
    return {**thinking, "budget_tokens": max_tokens // 2} if max_tokens >= 2 * _MIN_BUDGET else None


def _format(translation: Translation, destination: Destination) -> Json | None:
    output = translation.output
    if output is None or output.schema is None:
        return None
    return {"type": "json_schema", "schema": closed_schema(output.schema, destination.backend.name)}


def _choice(translation: Translation) -> Json | None:
    choice, serial = translation.choice, not translation.options.parallel_calls
    if not translation.tools or (choice.mode == "auto" and not serial):
        return None
    return without_none(
        type=_MODES[choice.mode],
        name=choice.name or None,
        disable_parallel_tool_use=True if serial and choice.mode != "none" else None,
    )


def _mark_for_caching(body: Json, translation: Translation) -> None:
    """Set three cache breakpoints, which leaves the fourth for a top-level marker in `extraBody`.

    They end the instructions, this request and the request before. The last is needed because a turn with
    many calls can push that request's end beyond the 20 blocks that a breakpoint looks back over.
    """
    if not translation.cached:
        return
    mark_last(body.get("system") or body.get("tools") or [], _MARKER)
    for message, written in list(zip(translation.messages, body["messages"], strict=True))[-1:-4:-2]:
        stable = next((index for index, part in enumerate(message.parts) if part is message.note), None)
        mark_last(written["content"][:stable], _MARKER)
