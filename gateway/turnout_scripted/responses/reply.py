"""Write a Responses reply."""

import time
from collections.abc import Iterator

from ..answer import Answer, Event, Written, new_id, thirds, words
from ..refusals import Refusal
from ..seen import Json
from ..steps import Call
from ..tokens import Tokens

INCOMPLETE_REASONS = {"length": "max_output_tokens", "refusal": "content_filter"}

Item = tuple[Json, Json, list[tuple[str, Json]]]
"""An output item in three forms: whole, as it opens a stream, and as the events in between."""


def write(answer: Answer) -> Written:
    say, body = answer.say, answer.seen.body
    items = list(_items(answer))
    opening = {
        "id": new_id("resp_"),
        "object": "response",
        "created_at": int(time.time()),
        "status": "in_progress",
        "model": answer.seen.model,
        "output": [],
        "error": None,
        "incomplete_details": None,
        "parallel_tool_calls": body.get("parallel_tool_calls", True),
        "tool_choice": body.get("tool_choice", "auto"),
        "tools": body.get("tools") or [],
        "usage": None,
        **say.extra,
    }
    whole = {
        **opening,
        "status": "incomplete" if say.stop else "completed",
        "incomplete_details": {"reason": INCOMPLETE_REASONS[say.stop]} if say.stop else None,
        "output": [item for item, _, _ in items],
        **answer.usage(_usage(answer.tokens)),
    }
    events: list[Event] = []

    def emit(name: str, fields: Json, reports: Tokens | None = None) -> None:
        if answer.quirks.no_indexes:
            fields = {k: v for k, v in fields.items() if k not in ("output_index", "content_index")}
        events.append(Event({"type": f"response.{name}", "sequence_number": len(events), **fields}, reports))

    emit("created", {"response": opening})
    emit("in_progress", {"response": opening})
    for index, (item, start, between) in enumerate(items):
        emit("output_item.added", {"output_index": index, "item": start})
        for name, fields in between:
            emit(name, {"item_id": item["id"], "output_index": index, **fields})
        emit("output_item.done", {"output_index": index, "item": item})
    emit(whole["status"], {"response": whole}, answer.tokens)
    return Written(whole, events)


def error_event(error: Refusal, written: Written, position: int) -> Event:
    detail = {"code": error.body("responses")["error"]["code"] or "server_error", "message": error.message}
    response: Json = {**written.whole, "status": "failed", "output": [], "usage": None, "error": detail}
    return Event({"type": "response.failed", "sequence_number": position, "response": response})


def _items(answer: Answer) -> Iterator[Item]:
    say = answer.say
    if say.redacted:
        yield _reasoning(answer, "")
    if say.think is not None:
        yield _reasoning(answer, say.think)
    for given in say.blocks:
        yield dict(given), dict(given), []
    if say.text:
        yield _message(answer)
    for call in say.calls:
        yield _call(answer, call)


def _reasoning(answer: Answer, text: str) -> Item:
    part = {"type": "summary_text", "text": text}
    item: Json = {"id": new_id("rs_"), "type": "reasoning", "summary": [part] if text else []}
    start = {**item, "summary": []}
    if not answer.quirks.unsigned:
        item["encrypted_content"] = answer.signer.sign("", "responses")
        start["encrypted_content"] = item["encrypted_content"][:16]  # Clients must use the final copy.
    at = {"summary_index": 0}
    between: list[tuple[str, Json]] = [
        ("reasoning_summary_part.added", {**at, "part": {**part, "text": ""}}),
        *(("reasoning_summary_text.delta", {**at, "delta": fragment}) for fragment in words(text)),
        ("reasoning_summary_text.done", {**at, "text": text}),
        ("reasoning_summary_part.done", {**at, "part": part}),
    ]
    return item, start, between if text else []


def _message(answer: Answer) -> Item:
    text, at = answer.say.text, {"content_index": 0}
    part = {"type": "output_text", "text": text, "annotations": [], "logprobs": []}
    start = {"id": new_id("msg_"), "type": "message", "role": "assistant", "status": "in_progress"}
    between: list[tuple[str, Json]] = [
        ("content_part.added", {**at, "part": {**part, "text": ""}}),
        *(("output_text.delta", {**at, "delta": fragment, "logprobs": []}) for fragment in words(text)),
        ("output_text.done", {**at, "text": text, "logprobs": []}),
        ("content_part.done", {**at, "part": part}),
    ]
    status = "incomplete" if answer.say.stop else "completed"
    return {**start, "status": status, "content": [part]}, {**start, "content": []}, between


def _call(answer: Answer, call: Call) -> Item:
    kind, field = ("custom_tool_call", "input") if call.custom else ("function_call", "arguments")
    text = answer.arguments(call)
    start = {
        "id": new_id("ctc_" if call.custom else "fc_"),
        "type": kind,
        "status": "in_progress",
        **answer.call_id(call, "call_id", "call_"),
        "name": call.name,
        **({"namespace": call.namespace} if call.namespace else {}),
        field: "",
    }
    between = [(f"{kind}_{field}.delta", {"delta": fragment}) for fragment in thirds(text)]
    between.append((f"{kind}_{field}.done", {field: text}))
    return {**start, "status": "completed", field: text}, start, between


def _usage(tokens: Tokens) -> Json:
    return {
        "input_tokens": tokens.prompt,
        "input_tokens_details": {"cached_tokens": tokens.cached, "cache_write_tokens": tokens.cache_creation},
        "output_tokens": tokens.output,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": tokens.prompt + tokens.output,
    }
