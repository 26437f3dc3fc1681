"""What the gateway counts is what the model says it used."""

import json
from collections import defaultdict
from dataclasses import asdict, replace

import pytest

from tests.support.manifests import WIRES, advisor_route, backend, ref, stage_route
from tests.support.running import PATHS, request_body
from tests.telemetry import traffic
from tests.telemetry.records import Scrape
from turnout_gateway.telemetry.labels import KINDS, VERDICTS, by_kind
from turnout_scripted import Call, Pause, Say, Tokens

CACHED = {"cache_control": {"type": "ephemeral"}}


async def accounts(running, headers=None):
    await running.idle()
    metrics, stats = await running.get("/metrics"), await running.get("/v1/stats", headers)
    return Scrape(metrics.raw.decode()), stats.json


def attempts_of(running):
    """A list that gains every attempt that the gateway bills."""
    attempts, finish = [], running.state.telemetry.finish

    def note(record, bill):
        attempts.extend(record.attempts)
        finish(record, bill)

    running.state.telemetry.finish = note
    return attempts


def books_with_estimates(model, attempts):
    """The model's books, with the gateway's estimate for only those counts that the model did not send."""
    books = defaultdict(Tokens)
    for attempt, seen in zip(attempts, model.seen, strict=True):
        billed, reported = Tokens(**by_kind(attempt.usage)), seen.reported
        if not attempt.extras.estimated_because:
            assert billed == reported
            assert reported.prompt or attempt.error
        elif reported.prompt:
            assert replace(billed, output=reported.output) == reported
            assert billed.output >= reported.output == 1  # Messages opens with this, and then it was cut.
        else:
            assert seen.events, "Only a call that got a 200 is estimated."
            assert billed.prompt == pytest.approx(seen.prompt_tokens, rel=0.5)
        books[seen.model] += billed
    return books


def assert_balanced(model, scrape, stats, books=None):
    books = books or model.books
    assert books
    for name, tokens in books.items():
        counted = {kind: scrape.total("turnout_tokens_total", backend=name, kind=kind) for kind in KINDS}
        assert counted == stats["backends"][name]["tokens"] == asdict(tokens), name
    assert scrape.total("turnout_tokens_total") == sum(t.prompt + t.output for t in books.values())
    assert scrape.total("turnout_upstream_calls_total") == model.requests


@pytest.mark.parametrize("seed", [1, 2])
async def test_a_mix_of_strategies_wires_and_faults_balances_to_the_token(model, gateway, capsys, seed):
    model.key, model.default = traffic.PROVIDER_KEY, traffic.Script(seed)
    running = await gateway(*traffic.manifests(model.url))
    started = Scrape((await running.get("/metrics")).raw.decode()).series()
    attempts = attempts_of(running)
    sent = await traffic.play(running.url, seed)
    scrape, stats = await accounts(running, {"x-api-key": traffic.CLIENT_KEY})

    assert not model.refused
    books = books_with_estimates(model, attempts)
    assert_balanced(model, scrape, stats, books)
    assert scrape.series() == started
    lines = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    requests = [line for line in lines if line["event"] == "request"]
    assert scrape.total("turnout_requests_total") == stats["requests"]["total"] == len(requests) == sent
    assert sum(sum(line["tokens"].values()) for line in requests) == scrape.total("turnout_tokens_total")

    owed = 0
    for name, used in books.items():
        if name != "judge-chat":
            rates = (5, 0.5, 6.25, 25) if name.startswith("big") else (1, 0.1, 1, 5)
            owed += sum(n * rate for n, rate in zip(asdict(used).values(), rates, strict=True)) / 1e6
    assert scrape.total("turnout_cost_usd_total") == pytest.approx(owed)
    assert scrape.total("turnout_client_cost_usd_total", client="team") == pytest.approx(owed)
    assert stats["cost"]["spent_usd"] == pytest.approx(owed)
    judge = books["judge-chat"]
    assert scrape.total("turnout_unpriced_tokens_total") == judge.prompt + judge.output

    # The mix did reach everything that it is meant to.
    for purpose in ("answer", "advisor", "classifier", "internal", "discarded"):
        assert scrape.total("turnout_tokens_total", purpose=purpose), purpose
    assert all(scrape.total("turnout_tokens_total", kind=kind) for kind in KINDS)
    assert set(stats["advisor_gate"]["reviews"]) == set(VERDICTS)
    assert stats["fallbacks"]
    assert stats["stage"]["switches"]
    assert stats["requests"]["by_outcome"]["server_error"]


@pytest.mark.parametrize("wire", WIRES)
async def test_a_client_that_leaves_is_charged_what_had_been_reported(model, gateway, wire):
    model.script("small", Say(calls=[Call("advisor")]), Say("Now for more", fault=Pause("Now")))
    running = await gateway(backend("small", model, "messages"), backend("big", model, wire), advisor_route())
    tools = [{"name": "Bash", "input_schema": {"type": "object"}}]
    body = request_body("messages", "advised", stream=True, tools=tools)
    async with running.http.post(running.url + PATHS["messages"], json=body) as response:
        await response.content.readuntil(b"Now")
    scrape, stats = await accounts(running)
    assert_balanced(model, scrape, stats)
    assert scrape.total("turnout_tokens_total", purpose="answer", kind="input") > 0
    assert stats["requests"]["by_outcome"] == {"cancelled": 1}


async def test_an_advisor_that_times_out_is_a_failed_call_and_a_failed_consult(model, gateway):
    model.script("big", Say("APPROVE", fault=Pause(1)))
    route = advisor_route(strategy="review_gate", advisor=ref("big", timeout="1s"))
    running = await gateway(backend("small", model), backend("big", model, "messages"), route)
    attempts = attempts_of(running)
    await running.talk("chat", "advised").say("Finish the job")
    scrape, stats = await accounts(running)
    assert_balanced(model, scrape, stats, books_with_estimates(model, attempts))
    assert scrape.total("turnout_tokens_total", backend="big") > 0
    assert scrape.total("turnout_upstream_calls_total", backend="big", result="failed") == 1
    assert stats["advisor_gate"]["consult_failures"] == {"timeout": 1}


@pytest.mark.parametrize(
    ("wire", "asked", "configured"),
    [("messages", {}, {}), ("messages", CACHED, {}), ("messages", {}, CACHED), ("chat", {}, {})],
    ids=["uncached", "cached by the client", "cached by extraBody", "cached by translation"],
)
async def test_the_baseline_is_what_the_strong_model_alone_charges(model, gateway, wire, asked, configured):
    spec = {"price": {"input": 5, "output": 25, "cacheRead": 0.5}, "extraBody": configured}
    backends = [backend(name, model, "messages", **spec) for name in ("small", "big")]

    async def cost_of(name):
        running = await gateway(*backends, stage_route())
        talk = running.talk(wire, name, system="Work with care. " * 2000)
        for _ in range(4):
            await talk.say('Go on, and mind the "cache_control" field', **asked)
        return (await accounts(running))[1]["cost"]

    routed, alone = await cost_of("coder"), await cost_of("big")
    assert routed["baseline_usd"] == pytest.approx(alone["spent_usd"], rel=0.02)
