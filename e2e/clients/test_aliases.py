"""Claude Code and Codex with only a URL and a key, on the example SplitRoute."""

import re
from dataclasses import replace

import pytest

from e2e.support.clients import CLIENTS, CodingAgent, claude_code
from e2e.support.clients.launchers import CONTEXT_WINDOW
from e2e.support.clients.team import example_team


def assumed_windows(run):
    """The context windows that the client says it has, in its output or in its session logs."""
    logs = [run.output, *(path.read_text() for path in run.home.rglob("*.jsonl"))]
    return set(map(int, re.findall(r'"(?:contextWindow|model_context_window)":(\d+)', "\n".join(logs))))


@pytest.mark.parametrize(
    ("client", "name", "window"),
    [("claude_code", "claude-opus-5-6", 1_000_000), ("codex", "gpt-6.3-astra", 258_400)],
)
async def test_a_plain_client_finishes_with_a_sub_agent_as_its_vendors_default_model(
    model, gateway, logged, tmp_path, client, name, window
):
    model.default = CodingAgent(sub_agent=True)
    running = await gateway(*example_team(model))
    run = await CLIENTS[client](running.url, tmp_path, model=None)
    await running.idle()

    assert run.finished, run
    assert {(line["route"], line["requested_model"], line["work"], line["status"]) for line in logged()} == {
        ("team", name, "main", 200),
        ("team", name, "subagent", 200),
    }
    assert assumed_windows(run) == {window}


async def test_a_sub_agent_that_asks_for_haiku_is_served_by_the_examples_rule(
    model, gateway, logged, tmp_path
):
    agent = CodingAgent(sub_agent=True)

    def thrifty(seen):
        say = agent(seen)
        if agent.step(seen) != "spawn":
            return say
        [call] = say.calls
        return replace(say, calls=[replace(call, arguments=call.arguments | {"model": "haiku"})])

    model.default = thrifty
    running = await gateway(*example_team(model))
    run = await claude_code(running.url, tmp_path, model=None)
    await running.idle()

    assert run.finished, run
    lines = [line for line in logged() if line["work"] == "subagent"]
    assert {(line["requested_model"], line["rule"], line["backend"]) for line in lines} == {
        ("claude-haiku-5-5", 1, "small")
    }


@pytest.mark.parametrize(
    ("client", "options", "summaries"),
    [
        ("claude_code", {"env": {"CLAUDE_CODE_AUTO_COMPACT_WINDOW": str(CONTEXT_WINDOW)}}, 1),
        ("claude_code", {"env": {"CLAUDE_CODE_MAX_CONTEXT_TOKENS": str(CONTEXT_WINDOW)}}, 0),
        ("codex", {"arguments": ["-c", f"model_context_window={CONTEXT_WINDOW}"]}, 1),
        ("codex", {}, 0),
    ],
)
async def test_only_the_right_setting_makes_a_plain_client_compact_for_a_smaller_window(
    model, gateway, tmp_path, client, options, summaries
):
    model.default = agent = CodingAgent(compact_after="retest")
    running = await gateway(*example_team(model))
    run = await CLIENTS[client](running.url, tmp_path, model=None, **options)

    assert run.finished, run
    assert list(map(agent.step, model.seen)).count("summary") == summaries
