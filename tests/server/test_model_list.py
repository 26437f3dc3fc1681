"""What `/v1/models` lists for each client."""

import pytest

from tests.split.rig import ask, manifests
from tests.support.manifests import rule

CLAUDE_CODE = {"User-Agent": "claude-code/2.1.358"}
ALIASES = ["claude-*", "my-claude", "anthropic/team"]


async def test_claude_code_is_given_ids_that_it_keeps_under_the_plain_names(model, gateway):
    running = await gateway(*manifests(model, aliases=ALIASES))
    listing = (await running.get("/v1/models?limit=1000", CLAUDE_CODE)).json
    assert {each["display_name"]: each["id"] for each in listing["data"]} == {
        "anthropic/team": "anthropic/team",
        "big": "big~claude",
        "coder": "coder~claude",
        "my-claude": "my-claude",
        "small": "small~claude",
        "team": "team~claude",
    }
    assert (listing["first_id"], listing["last_id"]) == ("anthropic/team", "team~claude")


@pytest.mark.parametrize("user_agent", ["Anthropic/Python 2.25.0", "codex_cli_rs/0.177.4", ""])
async def test_other_clients_are_given_the_names_themselves(model, gateway, user_agent):
    running = await gateway(*manifests(model))
    listing = (await running.get("/v1/models", {"User-Agent": user_agent})).json
    assert [each["id"] for each in listing["data"]] == ["big", "coder", "small", "team"]


async def test_a_marked_id_reaches_its_own_route_and_not_a_catch_all(model, gateway):
    running = await gateway(*manifests(model, aliases=["*"]))
    headers = (await ask(running, "s", model="coder~claude")).headers
    assert (headers.get("x-turnout-arm"), headers["x-turnout-tier"]) == (None, "efficient")


async def test_a_rule_sees_a_name_without_its_mark(model, gateway):
    rules = [rule("big", models=["*claude*"]), rule("small", models=["team"])]
    running = await gateway(*manifests(model, rules=rules))
    assert (await ask(running, "s", model="team~claude")).headers["x-turnout-backend"] == "small"
