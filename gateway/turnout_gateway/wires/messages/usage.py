"""Reads and writes the `usage` of a Messages reply."""

from typing import Any

from msgspec import Struct, structs

from turnout_gateway.conversation.charges import Iteration
from turnout_gateway.conversation.reply import Usage
from turnout_gateway.wires.codec import Json
from turnout_gateway.wires.meter import Meter, sane

# The kinds of iteration that write the answer, and those that always run on the model that was asked for.
_ANSWERING = ("message", "fallback_message")
_ON_OWN_MODEL = ("message", "compaction")


class _OutputDetails(Struct, gc=False):
    thinking_tokens: int | None = None


class _CacheWrites(Struct, gc=False):
    ephemeral_5m_input_tokens: int | None = None
    ephemeral_1h_input_tokens: int | None = None


class _ServerTools(Struct, gc=False):
    web_search_requests: int | None = None


class _Counts(Struct, gc=False):
    input_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None
    cache_creation: _CacheWrites | None = None
    output_tokens: int | None = None


class _Iteration(_Counts, gc=False):
    type: str = "message"
    model: str | None = None


class ReportedUsage(_Counts, gc=False):
    output_tokens_details: _OutputDetails | None = None
    iterations: list[_Iteration] | None = None
    server_tool_use: _ServerTools | None = None
    service_tier: Any = None
    speed: Any = None
    inference_geo: Any = None


def read_usage(meter: Meter, reported: ReportedUsage | None, model: str, *, final: bool) -> None:
    """Put a report from a backend that serves `model` on the meter."""
    if reported is None:
        return
    thinking = (reported.output_tokens_details or _OutputDetails()).thinking_tokens
    meter.count(_tokens(reported, thinking), final=final, has_prompt=reported.input_tokens is not None)
    meter.note_terms(reported.service_tier, reported.speed, reported.inference_geo)
    if reported.server_tool_use:
        meter.count_searches(reported.server_tool_use.web_search_requests)
    if final and reported.iterations:
        _read_iterations(meter, reported.iterations, model)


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
        if (sent == 0 and count) or (sent is None and name in required):
            fixes[name] = count
    return fixes


def _tokens(counts: _Counts, thinking: int | None = None) -> Usage:
    writes = counts.cache_creation or _CacheWrites()
    for_an_hour = sane(writes.ephemeral_1h_input_tokens)
    written = max(
        sane(counts.cache_creation_input_tokens), for_an_hour + sane(writes.ephemeral_5m_input_tokens)
    )
    input, cached = sane(counts.input_tokens), sane(counts.cache_read_input_tokens)
    return Usage(input, cached, written, sane(counts.output_tokens), sane(thinking), for_an_hour)


def _read_iterations(meter: Meter, entries: list[_Iteration], model: str) -> None:
    """The top-level counts are the sum of the answer's iterations, and leave out compactions and advisors."""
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
        meter.context = context
        meter.iterations = (
            iterations if context else [*iterations, Iteration(structs.replace(top, reasoning=0))]
        )
