"""Builds the mock model's replies, and reads them back as a client would."""

import json
from collections import Counter

from tools.bench.requests import WORDS, dumps, text_of

TOKENS_IN, TOKENS_OUT = 1234, 567
REPLY_ARGUMENTS = {"file_path": "src/app.py", "content": 'print("héllo")\n' * 12}


class CheckFailed(Exception):
    """The gateway lost or changed something."""


def expect(what, got, want):
    if got != want:
        raise CheckFailed(f"{what}: got {str(got)[:200]!r}, want {str(want)[:200]!r}")


def reply_pieces(nonce, events):
    """Split the reply into (text deltas, tool-argument deltas), `events` in all."""
    events = events or 100
    raw, parts = dumps(REPLY_ARGUMENTS), events // 5
    arguments = [raw[len(raw) * n // parts : len(raw) * (n + 1) // parts] for n in range(parts)]
    return [nonce, *(" " + WORDS[n % len(WORDS)] for n in range(events - parts - 1))], arguments


def chat_reply(model, texts, arguments, stream, name="Write", call_id="call_reply"):
    head = {"id": "chatcmpl-1", "object": "chat.completion", "created": 1700000000, "model": model}
    usage = {
        "prompt_tokens": TOKENS_IN,
        "completion_tokens": TOKENS_OUT,
        "total_tokens": TOKENS_IN + TOKENS_OUT,
    }
    function = {"name": name, "arguments": "" if stream else "".join(arguments)}
    call = {"id": call_id, "type": "function", "function": function}
    if not stream:
        message = {"role": "assistant", "content": "".join(texts), "tool_calls": [call]}
        return head | {
            "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls"}],
            "usage": usage,
        }
    head["object"] = "chat.completion.chunk"
    deltas = [
        {"role": "assistant", "content": ""},
        *({"content": text} for text in texts),
        {"tool_calls": [{"index": 0} | call]},
        *({"tool_calls": [{"index": 0, "function": {"arguments": part}}]} for part in arguments),
    ]
    events = [{"choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in deltas]
    events.append({"choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls"}]})
    events.append({"choices": [], "usage": usage})
    return [*(f"data: {dumps(head | event)}\n\n" for event in events), "data: [DONE]\n\n"]


def plain_reply(model, text):
    choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
    return chat_reply(model, [], [], stream=False) | {"choices": [choice]}


def sse_data(raw):
    return [line[5:].strip().decode() for line in raw.splitlines() if line.startswith(b"data:")]


def read_chat(raw, stream):
    """Return (text, tool name, tool arguments, stopped for tool use, input tokens, output tokens)."""
    events = [raw]
    if stream:
        *events, last = sse_data(raw)
        expect("terminal event", last, "[DONE]")
    text, name, arguments, stop, usage = "", "", "", None, {}
    for event in map(json.loads, events):
        usage = event.get("usage") or usage
        for choice in event["choices"]:
            part = choice["delta" if stream else "message"]
            text += part.get("content") or ""
            stop = choice.get("finish_reason") or stop
            for call in part.get("tool_calls") or ():
                name += call["function"].get("name") or ""
                arguments += call["function"].get("arguments") or ""
    return (
        text,
        name,
        json.loads(arguments),
        stop == "tool_calls",
        usage["prompt_tokens"],
        usage["completion_tokens"],
    )


def read_messages(raw, stream):
    """As read_chat, for the Messages wire."""
    if stream:
        events = [event for event in map(json.loads, sse_data(raw)) if event["type"] != "ping"]
        kinds = Counter(event["type"] for event in events)
        expect(
            "first and last event", (events[0]["type"], events[-1]["type"]), ("message_start", "message_stop")
        )
        expect("blocks closed", kinds["content_block_stop"], kinds["content_block_start"])
        deltas = [event["delta"] for event in events if event["type"] == "content_block_delta"]
        blocks = [event["content_block"] for event in events if event["type"] == "content_block_start"]
        end = [event for event in events if event["type"] == "message_delta"][-1]
        text, stop = text_of(deltas), end["delta"]["stop_reason"]
        arguments = json.loads("".join(delta.get("partial_json", "") for delta in deltas))
        usage = events[0]["message"]["usage"] | end["usage"]
    else:
        reply = json.loads(raw)
        blocks, stop, usage = reply["content"], reply["stop_reason"], reply["usage"]
        text, arguments = text_of(blocks), blocks[-1]["input"]
    return (
        text,
        blocks[-1]["name"],
        arguments,
        stop == "tool_use",
        usage["input_tokens"],
        usage["output_tokens"],
    )
