"""The kind of work that the gateway sees in each request of a real client, and what the request opens."""

import pytest

from e2e.support.clients import CLIENTS, TASK, CodingAgent
from e2e.support.clients.interactive import interactive_claude_code, interactive_codex
from e2e.support.clients.task import FINAL_ANSWER
from e2e.support.clients.team import example_team
from tests.support.manifests import backend, rule
from turnout_scripted import Say

HINTS = {"CLAUDE_CODE_GATEWAY_HINT_HEADERS": "1"}
SIDE_WORK = ("subagent", "housekeeping")
WORK_OF_STEP = {"sub_agent": "subagent", "summary": "housekeeping", "title": "housekeeping"}


@pytest.fixture
async def running(model, gateway):
    """A gateway whose rules send each kind of side work to a backend named after it."""
    rules = [rule(work, work=[work]) for work in SIDE_WORK]
    return await gateway(*example_team(model, *rules), *(backend(work, model) for work in SIDE_WORK))


def served_as(seen):
    return seen.model if seen.model in SIDE_WORK else "main"


def kinds_served(model, text):
    """The kinds of work of the requests whose last user message holds `text`."""
    return {served_as(seen) for seen in model.seen if text in seen.last_user_text}


def openings(lines):
    """What each request that opens anything opens, as (task, session)."""
    pairs = [(line["opens_task"], line["opens_session"]) for line in lines]
    return list(filter(any, pairs))


def assert_each_is_logged_as_it_was_served(lines):
    # A client may give up on a side request before any backend has answered.
    for line in (line for line in lines if line["backend"]):
        assert line["work"] == (line["backend"] if line["backend"] in SIDE_WORK else "main"), line


@pytest.mark.parametrize(
    ("client", "env"), [("claude_code", {}), ("claude_code", HINTS), ("codex", {}), ("opencode", {})]
)
async def test_a_task_with_a_sub_agent_and_a_compaction_is_one_session_that_opens_once(
    model, running, logged, tmp_path, client, env
):
    model.default = agent = CodingAgent(sub_agent=True, compact_after="retest")
    run = await CLIENTS[client](running.url, tmp_path, model="team", env=env)
    await running.idle()

    assert run.finished, run
    expected = [WORK_OF_STEP.get(agent.step(seen), "main") for seen in model.seen]
    assert set(expected) == {"main", *SIDE_WORK}
    assert list(map(served_as, model.seen)) == expected
    lines = logged()
    assert_each_is_logged_as_it_was_served(lines)
    assert openings(lines) == [(True, True)]
    assert len({(line["session"], line["arm"]) for line in lines}) == 1
    assert not any(line["session_inferred"] for line in lines)


@pytest.mark.parametrize("env", [{}, HINTS], ids=["wording", "hints"])
async def test_the_side_requests_of_interactive_claude_code_are_housekeeping(
    model, running, logged, tmp_path, env
):
    agent = CodingAgent(sub_agent=True)
    replies = {"Is that all?": "Nothing is left.", "Why so?": "It was the sign."}

    def chatty(seen):
        reply = next((replies[text] for text in reversed(replies) if text in seen.last_user_text), None)
        return Say(reply) if reply else agent(seen)

    model.default = chatty
    async with interactive_claude_code(running.url, tmp_path, env=env) as terminal:
        for line, answer in [
            ("/model team", "Set model to"),
            (TASK, FINAL_ANSWER),
            ("/compact", "Compacted"),
            ("Is that all?", "Nothing is left."),
            ("/btw Why so?", "It was the sign."),
        ]:
            await terminal.enter(line)
            await terminal.shows(answer)
        await running.idle()

    probes = {served_as(seen) for seen in model.seen if seen.output_limit == 1}
    titles = {served_as(seen) for seen in model.seen if not seen.tools and seen.output_limit != 1}
    assert probes == titles == kinds_served(model, "Why so?") == {"housekeeping"}
    assert kinds_served(model, "create a detailed summary") == {"housekeeping"}
    assert {served_as(seen) for seen in model.seen if agent.step(seen) == "sub_agent"} == {"subagent"}
    lines = logged()
    assert_each_is_logged_as_it_was_served(lines)
    assert openings(lines) == [(True, True), (True, False)]
    assert len({line["session"] for line in lines}) == 1


async def test_the_side_threads_of_interactive_codex_open_no_session(model, running, logged, tmp_path):
    title, recap = "single-line task title", "Write a brief catch-up"

    def reply(seen):
        if title in seen.last_user_text:
            return Say('{"title": "Greetings"}')
        if recap in seen.last_user_text:
            return Say('{"summary": "We have only met.", "next_action": null}')
        return Say("It was the sign." if "Why so?" in seen.last_user_text else "Good morning.")

    model.default = reply
    async with interactive_codex(running.url, tmp_path) as terminal:
        await terminal.enter("Hello there")
        for text in ("Good morning.", "Greetings", "Worked for"):
            await terminal.shows(text)
        await terminal.enter("/recap")
        await terminal.shows("We have only met.")
        await terminal.enter("/side Why so?")
        await terminal.shows("It was the sign.")
        await running.idle()

    assert kinds_served(model, title) == kinds_served(model, recap) == {"housekeeping"}
    lines = logged()
    assert_each_is_logged_as_it_was_served(lines)
    assert openings(lines) == [(True, True)]
    main, side = (line for line in lines if line["work"] != "housekeeping")
    assert (side["work"], side["session"]) == ("subagent", main["session"])
