"""Reads and writes the `usage` of a Messages reply."""

from typing import Any

from msgspec import Struct, structs

from turnout_gateway.conversation.charges import Iteration
from turnout_gateway.conversation.reply import Usage
from turnout_gateway.wires.codec import Json, try_convert
from turnout_gateway.wires.meter import Meter, sane

# The kinds of iteration that write the answer, and those that always run on the model that was asked for.
_ANSWERING = ("message", "fallback_message")
_ON_OWN_MODEL = ("message", "compaction")


class _OutputDetails(Struct, gc=False):
    thinking_tokens: int | None = None


class _CacheWrites(Struct, gc=False):
    ephemeral_5m_input_tokens: int | None = None
    ephemeral_1h_input_tokens: int | None = None


class _Counts(Struct, gc=False):
    input_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None
    cache_creation: Any = None
    output_tokens: int | None = None


class _Iteration(_Counts, gc=False):
    type: str = "message"
    model: str | None = None


class ReportedUsage(_Counts, gc=False):
    output_tokens_details: _OutputDetails | None = None
    iterations: Any = None
    server_tool_use: Any = None
    service_tier: Any = None
    speed: Any = None
    inference_geo: Any = None


def read_usage(meter: Meter, reported: ReportedUsage | None, model: str, *, final: bool) -> None:
    """Put a report from a backend that serves `model` on the meter."""
    if reported is None:
        return
    thinking = (reported.output_tokens_details or _OutputDetails()).thinking_tokens
    usage = _tokens(reported, thinking)
    meter.count(_with_earlier_prompt(usage, meter.reported, reported.input_tokens == 0), final=final)
    meter.note_terms(reported.service_tier, reported.speed, reported.inference_geo)
    meter.count_server_tools(reported.server_tool_use)
    if final and (iterations := try_convert(reported.iterations, list[_Iteration])):
        _read_iterations(meter, iterations, model)


def _with_earlier_prompt(usage: Usage, earlier: Usage, says_no_input: bool) -> Usage:
    """Fill in the prompt counts that `usage` leaves out, or repeats as zero, from the `earlier` report."""
    cached, written = usage.cached or earlier.cached, usage.cache_creation or earlier.cache_creation
    # A proxy may open with the whole prompt as plain input, perhaps estimated, and end with it as cached.
    newly_cached = cached + written - earlier.cached - earlier.cache_creation
    recounted = newly_cached == earlier.input or (
        says_no_input and earlier.input / 2 <= newly_cached <= earlier.input * 2
    )
    input = usage.input or (0 if recounted else earlier.input)
    for_an_hour = min(usage.cache_creation_1h or earlier.cache_creation_1h, written)
    return Usage(input, cached, written, usage.output, usage.reasoning, for_an_hour)


def with_some_input(usage: Usage) -> Usage:
    """`usage` with at least one token of plain input, for a stream whose opening gave an estimate of that.

    Claude Code ignores a zero there, and would add the estimate to the cached tokens.
    """
    if usage.input or not usage.prompt:
        return usage
    kind = "cached" if usage.cached else "cache_creation"
    return structs.replace(usage, input=1, **{kind: getattr(usage, kind) - 1})


def write_usage(usage: Usage) -> Json:
    return {
        "input_tokens": usage.input,
        "cache_read_input_tokens": usage.cached,
        "cache_creation_input_tokens": usage.cache_creation,
        "output_tokens": usage.output,
    }


def corrections(reported: ReportedUsage | None, known: Usage, *required: str) -> Json:
    """The counts that a client must be given: those `required` that are missing, and those wrongly zero."""
    fixes = {}
    for name, count in write_usage(known).items():
        sent = getattr(reported, name, None)
        if (sent is not None and sent <= 0 < count) or (sent is None and name in required):
            fixes[name] = count
    return fixes


def _tokens(counts: _Counts, thinking: int | None = None) -> Usage:
    writes = try_convert(counts.cache_creation, _CacheWrites) or _CacheWrites()
    for_an_hour = sane(writes.ephemeral_1h_input_tokens)
    written = max(
        sane(counts.cache_creation_input_tokens), for_an_hour + sane(writes.ephemeral_5m_input_tokens)
    )
    input, cached = sane(counts.input_tokens), sane(counts.cache_read_input_tokens)
    return Usage(input, cached, written, sane(counts.output_tokens), sane(thinking), for_an_hour)


def _read_iterations(meter: Meter, entries: list[_Iteration], model: str) -> None:
    """Put each iteration on the meter. The top-level counts leave out compactions and advisors."""
    top, iterations, context = meter.reported, [], None
    for entry in entries:
        usage = _tokens(entry)
        if not (usage.prompt or usage.output):
            continue
        own = entry.type in _ON_OWN_MODEL or entry.model == model
        if own and entry.cache_creation is None and top.cache_creation_1h:
            share = top.cache_creation_1h / top.cache_creation
            usage = structs.replace(usage, cache_creation_1h=round(usage.cache_creation * share))
        iterations.append(Iteration(usage, None if own else entry.model or ""))
        if entry.type in _ANSWERING:
            context = usage
    if iterations:
        meter.last_answer_iteration = context
        meter.iterations = (
            iterations if context else [*iterations, Iteration(structs.replace(top, reasoning=0))]
        )
