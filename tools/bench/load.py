"""Sends the benchmark's requests, and serves the mock model that checks what reaches it."""

import asyncio
import contextlib
import json
import random
import time
import uuid
from dataclasses import dataclass, field
from functools import cache

from aiohttp import web

from tools.bench import replies
from tools.bench.replies import CheckFailed, expect
from tools.bench.requests import NONCE, OUTCOME, OUTCOMES, build_request, build_transcript, dumps, summarise

CONCURRENCY = 8
ADVICE = "Check the cache key before the retry, then run the whole suite again. " * 6
ADVISED_TURNS = {"advised": range(5, 145, 7), "reviewed": (40, 80, 120)}
"""Where the ledger gets an entry: the default budget of consults, and three REDOs."""

_PATHS = {"chat": "/v1/chat/completions", "messages": "/v1/messages"}
_READERS = {"chat": replies.read_chat, "messages": replies.read_messages}
_EVENTS_BEFORE_HOLD = 5


@dataclass(frozen=True)
class Workload:
    """One kind of request to measure. The backend always speaks Chat, so Messages must be translated."""

    title: str
    wire: str
    requests: int
    turns: int = 0
    events: int = 0
    model: str = "stage"
    gap_seconds: float = 0.003


@dataclass
class _Exchange:
    workload: Workload
    summary: dict
    release: asyncio.Event | None
    models: list = field(default_factory=list)
    mock_seconds: float = 0


@cache
def _variant(workload, tier):
    """Builds a request whose last tool result calls for `tier`, and a summary of what must arrive."""
    text = build_request(workload, workload.model).replace(OUTCOME, OUTCOMES[tier])
    return text.encode(), summarise(json.loads(text))


class Load:
    def __init__(self, session):
        self._session = session
        self._exchanges = {}
        self._script = []
        self.app = web.Application(client_max_size=2**25)
        self.app.router.add_post(_PATHS["chat"], self._model)

    async def run(self, gateway, workload, count, concurrency=CONCURRENCY):
        """Sends `count` requests, and returns the seconds that each spent outside the mock."""
        numbers, samples = iter(range(count)), []

        async def worker():
            for number in numbers:
                samples.append(await self.call(gateway, workload, number))

        await asyncio.gather(*(worker() for _ in range(concurrency)))
        return samples

    async def call(self, gateway, workload, number, release=None, opened=None):
        tier = "capable" if workload.turns and number % 2 else "efficient"
        template, summary = _variant(workload, tier)
        nonce = uuid.uuid4().hex
        summary = summary | {"text": summary["text"].replace(NONCE, nonce)}
        exchange = self._exchanges[nonce] = _Exchange(workload, summary, release)
        body, chunks = template.replace(NONCE.encode(), nonce.encode()), []
        started = time.perf_counter()
        async with self._post(gateway, workload, body, number % CONCURRENCY) as response:
            del body
            async for chunk in response.content.iter_any():
                chunks.append(chunk)
                if opened and not opened.is_set() and nonce.encode() in b"".join(chunks):
                    opened.set()
        seconds, raw = time.perf_counter() - started, b"".join(chunks)
        del self._exchanges[nonce]
        if response.status != 200:
            raise CheckFailed(f"{gateway.name} answered {response.status}: {raw[:400]!r}")
        text, *rest = _READERS[workload.wire](raw, bool(workload.events))
        expect("text", text, "".join(replies.reply_pieces(nonce, workload.events)[0]))
        whole = ["Write", replies.REPLY_ARGUMENTS, True, replies.TOKENS_IN, replies.TOKENS_OUT]
        expect("tool call, stop and usage", rest, whole)
        expect("upstream calls", len(exchange.models), 1)
        if gateway.routes and workload.model == "stage":
            expect("routed to", exchange.models[0], tier)
        return seconds - exchange.mock_seconds

    async def fill_ledger(self, gateway, workload):
        """Play the turns of each session on which the advisor steps in."""
        steps = build_transcript(workload.turns)[2]
        for session in range(CONCURRENCY):
            for turn in ADVISED_TURNS[workload.model]:
                text, call_id, name, arguments, _ = steps[turn]
                asks = replies.chat_reply("efficient", [], ["{}"], False, "advisor", f"ask_{turn}")
                tool = workload.model == "advised"
                self._script = [
                    asks if tool else replies.plain_reply("efficient", "Done."),
                    replies.plain_reply("capable", ADVICE if tool else f"REDO: {ADVICE}"),
                    replies.chat_reply("efficient", [text], [dumps(arguments)], False, name, call_id),
                ]
                body = build_request(workload, workload.model, turn).encode()
                async with self._post(gateway, workload, body, session) as response:
                    expect("status and unused script", (response.status, self._script), (200, []))

    def _post(self, gateway, workload, body, session):
        headers = {"authorization": f"Bearer {gateway.key}"}
        if workload.model != "stage":  # With a session id, Switchyard would hold the capable tier.
            headers["x-session-id"] = f"session-{session}"
        return self._session.post(gateway.url + _PATHS[workload.wire], data=body, headers=headers)

    async def _model(self, request):
        raw = b"".join([chunk async for chunk in request.content.iter_any()])
        started = time.perf_counter()
        if self._script:
            return web.json_response(self._script.pop(0))
        try:
            nonce, exchange = self._check(raw)
        except (CheckFailed, LookupError) as error:
            return web.json_response({"error": {"message": f"mock: {error!r}"}}, status=400)
        del raw
        events = exchange.workload.events
        reply = replies.chat_reply(exchange.models[-1], *replies.reply_pieces(nonce, events), bool(events))
        response = (
            await _stream(request, reply, exchange) if events else web.json_response(reply, dumps=dumps)
        )
        exchange.mock_seconds = time.perf_counter() - started
        return response

    def _check(self, raw):
        body = json.loads(raw)
        got = summarise(body)
        nonce = got["text"].partition("<<")[2].partition(">>")[0]
        exchange = self._exchanges[nonce]
        exchange.models.append(body["model"])
        expect("stream flag", bool(body.get("stream")), bool(exchange.workload.events))
        want = exchange.summary
        if advised := ADVISED_TURNS.get(exchange.workload.model):
            expect("remembered advice", raw.count(ADVICE.strip().encode()), len(advised))
            want = {part: want[part] for part in ("calls", "results", "tools")}
            got = {
                part: [row for row in got[part] if not row[0].startswith(("ask_", "advisor"))]
                for part in want
            }
        for part, value in want.items():
            expect(f"upstream {part}", got[part], value)
        return nonce, exchange


async def _stream(request, events, exchange):
    release, gap = exchange.release, exchange.workload.gap_seconds
    response = web.StreamResponse(headers={"content-type": "text/event-stream"})
    with contextlib.suppress(ConnectionError):
        await response.prepare(request)
        for number, event in enumerate(events):
            if number == _EVENTS_BEFORE_HOLD and release:
                await release.wait()
            elif number < len(events) - 1:
                await asyncio.sleep(gap * random.uniform(0.5, 1.5))
            await response.write(event.encode())
    return response
