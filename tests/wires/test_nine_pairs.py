from itertools import pairwise

import pytest

from tests.support.manifests import WIRES, backend
from turnout_scripted import Call, Say, divergence

pytestmark = [
    pytest.mark.parametrize("client", WIRES),
    pytest.mark.parametrize("server", WIRES),
    pytest.mark.parametrize("stream", [True, False], ids=["streamed", "whole"]),
]


async def test_the_sdks_complete_a_tool_conversation(model, gateway, client, server, stream):
    model.script(
        "small",
        Say(
            "Lóoking 設定",
            think="Hm.",
            calls=[Call("Bash", {"command": "ls"}), Call("Bash", {"command": "pwd"})],
        ),
        Say(think="Once more.", calls=[Call("Bash", {"command": "cat a"})]),
        Say("Done"),
        Say("Welcome"),
    )
    talk = (await gateway(backend("small", model, server))).talk(
        client, "small", stream=stream, system="Be brief."
    )

    first = await talk.say("List the files")
    second = await talk.results("a", "/repo")
    third = await talk.results("text")
    fourth = await talk.say("Thanks")

    assert (first.text, first.thinking) == ("Lóoking 設定", "Hm.")
    assert [call[1:] for call in first.calls] == [("Bash", {"command": "ls"}), ("Bash", {"command": "pwd"})]
    assert (second.text, third.text, fourth.text) == ("", "Done", "Welcome")
    assert not model.refused
    last = model.seen[-1]
    assert last.system == "Be brief."
    assert [call.result for call in last.calls] == ["a", "/repo", "text"]
    assert [divergence(*pair) for pair in pairwise(model.seen)] == [None] * 3
    reported = last.reported
    assert fourth.prompt_tokens == reported.input + reported.cached + reported.cache_creation
    assert fourth.output_tokens == reported.output
