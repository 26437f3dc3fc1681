"""Light coding agents, and models that tell each of them how much of its advice the executor still has."""

import asyncio
import json
import re
import time
from collections import Counter

import aiohttp

from turnout_scripted import Call, Pause, Say

BUDGET = 12
SHELL = {"type": "object", "properties": {}}
PATHS = {"chat": "/v1/chat/completions", "messages": "/v1/messages", "responses": "/v1/responses"}
ENDS = {"chat": "[DONE]", "messages": "message_stop", "responses": "response.completed"}


class Models:
    """The executor asks for advice on every turn, then calls a tool. The call's id counts the advice."""

    def __init__(self, model):
        self.consults = Counter()
        self.gate = asyncio.Event()
        self.held = 0
        model.script("small", self._execute)
        model.script("big", self._advise)

    def _execute(self, seen):
        if not seen.calls or seen.calls[-1].name != "advisor":
            return Say(calls=[Call("advisor")])
        name = re.search(r"I am (\w+)", seen.text)[1]
        turn = sum(call.name == "Bash" for call in seen.calls)
        advice = sum(call.result == f"Advice for {name}" for call in seen.calls)
        calls = [Call("Bash", id=f"call_{turn}_advice{advice}_")]
        order = seen.calls[-2].result if turn else ""
        if order == "hold" and not self.gate.is_set():
            self.held += 1
            return Say("Working", calls=calls, fault=Pause("Working", self.gate))
        # A slow stream outlasts a stopping pod's preStop sleep.
        return Say("Working " * 6, calls=calls, delay=1.2 if order == "slow" else 0.01)

    def _advise(self, seen):
        name = re.search(r"I am (\w+)", seen.text)[1]
        self.consults[name] += 1
        return Say(f"Advice for {name}")


class Failed(Exception):
    pass


class Agent:
    """Claude Code's headers on Messages, Codex's on Responses, and no session id on Chat. No retries."""

    def __init__(self, name, wire, url, key, *, stream=True, keep_alive=False):
        self.name, self.wire, self.stream, self.url = name, wire, stream, url
        self.pods, self.advice = [], []
        """For each turn, who served it and how much advice the executor had."""
        self.story = f"{name} on {wire}:"
        self._history = [{"role": "user", "content": f"I am {name}"}]
        self._call = None
        session = {
            "messages": {"x-claude-code-session-id": name},
            "responses": {"session-id": name, "thread-id": name},
            "chat": {},
        }
        self.http = aiohttp.ClientSession(
            headers={"Authorization": f"Bearer {key}"} | session[wire],
            connector=aiohttp.TCPConnector(force_close=not keep_alive),
            timeout=aiohttp.ClientTimeout(total=120),
        )

    async def turn(self, order="ok"):
        """`order` is the last call's result: `slow` or `hold` make the executor's reply so."""
        history = self._history + (self._exchange(order) if self._call else [])
        start = time.monotonic()
        try:
            async with self.http.post(self.url + PATHS[self.wire], json=self._body(history)) as response:
                text = await response.text()
        except (aiohttp.ClientError, TimeoutError) as error:
            raise Failed(f"{self.name}: after {time.monotonic() - start:.3f} s, {error!r}") from error
        call = re.search(r"call_\d+_advice(\d+)_", text)
        if response.status != 200 or not call or (self.stream and ENDS[self.wire] not in text):
            raise Failed(f"{self.name}: {response.status} {text[-300:]}")
        self._history, self._call = history, call[0]
        self.pods.append(response.headers["x-turnout-pod"])
        self.advice.append(int(call[1]))
        self.story += f" {time.strftime('%M:%S')} {self.pods[-1][-5:]} had {call[1]};"

    @property
    def lost_nothing(self):
        return self.advice == [min(turn + 1, BUDGET) for turn in range(len(self.advice))]

    def _body(self, history):
        body = {"model": "advised", "stream": self.stream}
        if self.wire == "messages":
            tool = {"name": "Bash", "input_schema": SHELL}
            return body | {"messages": history, "tools": [tool], "max_tokens": 1000}
        tool = {"name": "Bash", "parameters": SHELL}
        if self.wire == "responses":
            return body | {"input": history, "tools": [{"type": "function", **tool}]}
        return body | {"messages": history, "tools": [{"type": "function", "function": tool}]}

    def _exchange(self, result):
        call, function = self._call, {"name": "Bash", "arguments": json.dumps({})}
        if self.wire == "messages":
            return [
                {
                    "role": "assistant",
                    "content": [{"type": "tool_use", "id": call, "name": "Bash", "input": {}}],
                },
                {
                    "role": "user",
                    "content": [{"type": "tool_result", "tool_use_id": call, "content": result}],
                },
            ]
        if self.wire == "responses":
            return [
                {"type": "function_call", "call_id": call, **function},
                {"type": "function_call_output", "call_id": call, "output": result},
            ]
        return [
            {"role": "assistant", "tool_calls": [{"id": call, "type": "function", "function": function}]},
            {"role": "tool", "tool_call_id": call, "content": result},
        ]
