"""`turnout replay` reads what real clients logged, and decides each turn as the gateway did live."""

import json
from functools import partial
from pathlib import Path

import pytest
from typer.testing import CliRunner

from e2e.support.clients import CodingAgent, claude_code, codex
from tests.support.manifests import PROVIDER_KEY, backend, stage_route
from tests.support.running import running
from turnout_gateway.cli.main import app
from turnout_scripted import ScriptedModel

EXAMPLES = Path(__file__).parents[2] / "examples"
CLIENTS = {
    "claude-code": (claude_code, "messages", "coder", ".claude/projects"),
    "codex": (codex, "responses", "coder", ".codex/sessions"),
    "codex-javascript": (codex, "responses", "gpt-6.1-sol", ".codex/sessions"),
}
AGENTS = {
    "plain": CodingAgent,
    "compacting": partial(CodingAgent, compact_after="retest"),
    "delegating": partial(CodingAgent, sub_agent=True),
}


@pytest.mark.parametrize("scenario", AGENTS)
@pytest.mark.parametrize("client", CLIENTS)
async def test_a_replay_of_the_clients_log_matches_the_live_run(tmp_path, client, scenario):
    launch, wire, name, logs = CLIENTS[client]
    agent = AGENTS[scenario]()
    async with ScriptedModel(key=PROVIDER_KEY, default=agent) as model:
        manifests = [backend("big", model, wire), backend("small", model, wire), stage_route(modelName=name)]
        async with running(tmp_path, *manifests) as gateway:
            run = await launch(gateway.url, tmp_path, model=name)
    assert run.finished, run

    result = CliRunner().invoke(app, ["replay", "-f", str(EXAMPLES), str(run.home / logs), "--json"])

    report = json.loads(result.stdout)
    # Claude Code does not log its request for a summary.
    unlogged = ("sub_agent", "summary") if client == "claude-code" else ("sub_agent",)
    live = [seen.model for seen in model.seen if not seen.refusal and agent.step(seen) not in unlogged]
    *helpers, main = sorted((each["timeline"] for each in report["runs"]), key=len)
    assert [{"capable": "big", "efficient": "small"}[turn["tier"]] for turn in main] == live
    assert set(live) == {"big", "small"}
    assert list(map(len, helpers)) == ([2] if scenario == "delegating" else [])
    assert (report["skipped"], report["measured_turns"]) == ([], report["totals"]["turns"])
