"""Builds the benchmark's requests: a seeded coding session of any length, on Chat or Messages."""

import json
import random
from functools import cache

NONCE, OUTCOME = "@nonce@", "@outcome@"
OUTCOMES = {"efficient": "12 passed in 0.41s", "capable": "MemoryError: out of memory"}
WORDS = "parse route token buffer stream client config value index cache retry naïve 設定".split()  # noqa: SIM905


def dumps(value):
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def prose(rng, words):
    return " ".join(rng.choices(WORDS[:11], k=words))


def code(rng, lines):
    def line(number):
        a, b, c = rng.choices(WORDS, weights=[30] * 11 + [1, 1], k=3)
        return f'{number:>4}\t    {a}_{b} = self.{c}.get("{b}", {rng.randrange(999)})'

    return "\n".join(line(number) for number in range(1, lines + 1))


@cache
def build_transcript(turns):
    """Return (system, tools, steps); a step is (text, call id, tool, arguments, result)."""
    rng = random.Random(0)
    if not turns:
        return prose(rng, 290), [], []
    tools = []
    for name in ["Read", "Edit", "Write", "Bash", *(f"tool_{n}" for n in range(21))]:
        properties = {w: {"type": "string", "description": prose(rng, 12)} for w in WORDS[:5]}
        tools.append((name, prose(rng, 90), {"type": "object", "properties": properties}))
    steps = []
    for n in range(turns):
        name, arguments, result = "Read", {"file_path": f"src/m{n}.py"}, code(rng, rng.randint(20, 135))
        if n % 3 == 1:
            arguments |= {"old_string": code(rng, 3), "new_string": code(rng, 4)}
            name, result = "Edit", code(rng, 10)
        elif n % 3 == 2:
            name, arguments, result = "Bash", {"command": "pytest -q"}, code(rng, 20)
        if n == turns - 1:
            result += "\n" + OUTCOME
        steps.append((prose(rng, 20), f"call_{n:04}", name, arguments, result))
    return prose(rng, 1800), tools, steps


def build_request(workload, model, upto=None):
    """Builds a request's body. With `upto`, the session is cut after that many turns."""
    system, tools, steps = build_transcript(workload.turns)
    steps = steps[:upto]
    messages = [{"role": "user", "content": f"Fix the failing test. Ticket <<{NONCE}>>"}]
    body = {"model": model, "max_tokens": 4096, "stream": bool(workload.events)}
    if workload.wire == "chat":
        messages.insert(0, {"role": "system", "content": system})
        for text, call_id, name, arguments, result in steps:
            function = {"name": name, "arguments": dumps(arguments)}
            call = {"id": call_id, "type": "function", "function": function}
            messages.append({"role": "assistant", "content": text, "tool_calls": [call]})
            messages.append({"role": "tool", "tool_call_id": call_id, "content": result})
        specs = [
            {"type": "function", "function": {"name": n, "description": d, "parameters": s}}
            for n, d, s in tools
        ]
        if workload.events:
            body["stream_options"] = {"include_usage": True}
    else:
        body["system"] = system
        for text, call_id, name, arguments, result in steps:
            use = {"type": "tool_use", "id": call_id, "name": name, "input": arguments}
            back = {"type": "tool_result", "tool_use_id": call_id, "content": result}
            messages.append({"role": "assistant", "content": [{"type": "text", "text": text}, use]})
            messages.append({"role": "user", "content": [back]})
        specs = [{"name": n, "description": d, "input_schema": s} for n, d, s in tools]
    return dumps(body | {"messages": messages} | ({"tools": specs} if specs else {}))


def text_of(content):
    if isinstance(content, list):
        return "".join(block.get("text", "") for block in content)
    return content or ""


def summarise(body):
    """Reduce a request on either wire to the parts a gateway must preserve."""
    texts, calls, results = [text_of(body.get("system"))], [], []
    for message in body["messages"]:
        content = message.get("content")
        if message["role"] == "tool":
            results.append((message["tool_call_id"], text_of(content)))
            continue
        texts.append(text_of(content))
        for call in message.get("tool_calls") or ():
            calls.append((call["id"], call["function"]["name"], json.loads(call["function"]["arguments"])))
        for block in content if isinstance(content, list) else ():
            if block["type"] == "tool_use":
                calls.append((block["id"], block["name"], block["input"]))
            elif block["type"] == "tool_result":
                results.append((block["tool_use_id"], text_of(block["content"])))
    specs = [tool.get("function", tool) for tool in body.get("tools") or ()]
    tools = [(t["name"], t["description"], t.get("parameters") or t["input_schema"]) for t in specs]
    return {"text": "".join(texts), "calls": calls, "results": results, "tools": tools}
