"""With no gateway between them, the real clients finish the task and the strict model refuses nothing."""

from functools import partial
from itertools import pairwise

import pytest

from e2e.support.clients import CodingAgent, claude_code, codex, opencode
from turnout_scripted import Overflow, ScriptedModel, Stall, divergence

PLAN = ["read", "test", "guess", "retest", "fix", "verify", "diff", "answer"]
LAUNCHERS = {
    "claude-code": claude_code,
    "claude-code-as-sonnet": partial(claude_code, model="claude-sonnet-4-5"),
    "codex": codex,
    "codex-patch-tool": partial(codex, model="gpt-5.5"),
    "codex-javascript": partial(codex, model="gpt-6.1-sol"),
    "opencode": opencode,
    "opencode-messages": partial(opencode, wire="messages"),
    "opencode-responses": partial(opencode, wire="responses"),
}
main_clients = pytest.mark.parametrize("client", ["claude-code", "codex", "codex-javascript", "opencode"])


@pytest.fixture
def play(tmp_path):
    """Run a client to its end, and return its requests, titles aside, each with the step it called for."""

    async def play(client, agent):
        async with ScriptedModel(key="provider-key", default=agent) as model:
            run = await LAUNCHERS[client](model.url, tmp_path, key=model.key)
        assert not model.refused
        assert run.finished, run
        requests = [seen for seen in model.seen if agent.step(seen) != "title"]
        return requests, [agent.step(seen) for seen in requests]

    return play


@pytest.mark.parametrize("client", LAUNCHERS)
async def test_the_client_fixes_the_test_and_each_request_extends_the_last(play, client):
    requests, steps = await play(client, CodingAgent())
    assert steps == PLAN
    assert [divergence(*pair) for pair in pairwise(requests)] == [None] * (len(PLAN) - 1)


@main_clients
async def test_the_client_compacts_when_usage_fills_its_window(play, client):
    requests, steps = await play(client, CodingAgent(compact_after="retest"))
    assert steps == [*PLAN[:4], "summary", *PLAN[4:]]
    assert len(requests[5].calls) < len(requests[3].calls)


@main_clients
async def test_the_client_runs_a_sub_agent(play, client):
    _, steps = await play(client, CodingAgent(sub_agent=True))
    assert steps.count("sub_agent") == 2
    assert [step for step in steps if step in PLAN] == PLAN


async def test_claude_code_compacts_on_overflow_and_drops_the_thinking_that_this_unbinds(tmp_path):
    agent = CodingAgent()
    async with ScriptedModel() as model:
        model.script("coder", *[agent] * 4, Overflow(), agent)
        run = await claude_code(model.url, tmp_path)
    assert run.finished, run
    assert "summary" in map(agent.step, model.seen)
    [refused] = model.refused
    assert "different conversation" in refused.refusal


async def test_a_client_that_runs_out_of_time_is_killed_and_has_fixed_nothing(tmp_path):
    async with ScriptedModel(default=Stall()) as model:
        run = await codex(model.url, tmp_path, timeout=1)
        await model.idle()
    assert (run.exit_code, run.tests_pass, run.finished) == (-9, False, False)
