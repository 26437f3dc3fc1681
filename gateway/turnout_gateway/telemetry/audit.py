"""The log lines of one request: its consults, its discarded turns, and then the request itself."""

from hashlib import sha256

from turnout_gateway.accounting.bill import Bill
from turnout_gateway.conversation.record import Attempt, Consult, Record
from turnout_gateway.conversation.reply import Usage
from turnout_gateway.telemetry import labels, logs


def session_hash(record: Record) -> str | None:
    return sha256(record.session_id.encode(errors="replace")).hexdigest()[:16] if record.session_id else None


def write(record: Record, bill: Bill, seconds: float, pod: str) -> None:
    who = {
        "request_id": record.request_id,
        "pod": pod,
        "client": record.client or None,
        "session": session_hash(record),
        "route": record.route.model_name if record.route else None,
    }
    for consult in record.consults:
        _write_consult(consult, who)
    for call in record.calls:
        if call.purpose == "discarded":
            turn = {"advisor_discarded": True, "backend": call.backend.name, "model": call.backend.spec.model}
            logs.write("advisor_discarded", who | turn | _token_fields(call.usage))
    usages, stage = [call.usage for call in record.calls], record.stage
    tokens = labels.by_kind(usages[0] if usages else Usage())
    for usage in usages[1:]:
        for kind, n in labels.by_kind(usage).items():
            tokens[kind] += n
    request: dict[str, object] = {
        **who,
        "format": record.format,
        "stream": record.stream,
        "status": record.status,
        "error": record.error or None,
        "backend": record.backend.name if record.backend else None,
        "tier": stage.tier if stage else None,
        "decision": stage.source if stage else None,
        "score": round(stage.score, 3) if stage else None,
        "fallbacks": record.fallbacks,
        "tokens": tokens,
        "cost_usd": None if bill.unpriced_tokens else _usd(bill.spent),
        "baseline_usd": _usd(bill.baseline),
        "latency_ms": round(seconds * 1000, 1),
    }
    # One call that went well has nothing to add to the line.
    if len(usages) > 1 or record.status >= 400:
        request["calls"] = [_call_fields(call, usd) for call, usd in bill.calls]
    logs.write("request", request, "warning" if record.status >= 500 else "info")


def _call_fields(call: Attempt, usd: float | None) -> dict[str, object]:
    return {
        "backend": call.backend.name,
        "purpose": call.purpose,
        "error": call.error or None,
        "tokens": call.usage.prompt + call.usage.output,
        "cost_usd": _usd(usd),
    }


def _write_consult(consult: Consult, who: dict[str, str | None]) -> None:
    name = "advisor_call" if consult.trigger == "tool_call" else "advisor_review"
    fields = {name: True, "error": consult.failure or None, "latency_ms": round(consult.seconds * 1000, 1)}
    if name == "advisor_review":
        fields |= {"trigger": consult.trigger, "verdict": consult.verdict and consult.verdict.upper()}
    if consult.usage.prompt or consult.usage.output:
        fields |= _token_fields(consult.usage)
    logs.write(name, who | fields, "warning" if labels.result_of(consult.failure) == "failed" else "info")


def _token_fields(usage: Usage) -> dict[str, int]:
    return {
        "prompt_tokens": usage.prompt,
        "completion_tokens": usage.output,
        "cached_tokens": usage.cached,
        "cache_creation_tokens": usage.cache_creation,
    }


def _usd(amount: float | None) -> float | None:
    return None if amount is None else round(amount, 8)
