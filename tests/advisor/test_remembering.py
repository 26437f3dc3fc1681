from itertools import pairwise

import pytest

from tests.support.manifests import WIRES, advisor_route, backend, gate_route
from turnout_scripted import Call, Say, divergence

pytestmark = [
    pytest.mark.parametrize("client", WIRES),
    pytest.mark.parametrize("server", WIRES),
    pytest.mark.parametrize("stream", [True, False], ids=["streamed", "whole"]),
]


async def test_advice_stays_with_the_executor_and_never_reaches_the_client(
    model, gateway, client, server, stream
):
    model.script(
        "small",
        Say("Asking.", think="Unsure.", calls=[Call("advisor")]),
        Say("Testing.", think="Right.", calls=[Call("Bash", {"command": "pytest"})]),
        Say("Checking.", calls=[Call("advisor")]),
        Say("Done."),
        Say("Welcome."),
    )
    model.script("big", Say("Run the tests first."), Say("Looks complete."))
    running = await gateway(backend("small", model, server), backend("big", model, client), advisor_route())
    talk = running.talk(client, "advised", stream=stream)

    first = await talk.say("Fix the bug")
    second = await talk.results("1 passed")
    await talk.say("Thanks")

    assert [call[1] for call in first.calls] == ["Bash"]
    assert "".join(first.text.split()) == ("Asking.Testing." if stream else "Testing.")
    assert (second.calls, second.text[-5:]) == ([], "Done.")
    assert "advisor" not in str(talk.history)
    assert not model.refused
    passes = model.seen_by("small")
    assert [call.result for call in passes[-1].calls] == [
        "Run the tests first.",
        "1 passed",
        "Looks complete.",
    ]
    assert [divergence(*pair) for pair in pairwise(passes)] == [None] * 4


async def test_a_redo_stays_with_the_executor_and_never_reaches_the_client(
    model, gateway, client, server, stream
):
    model.script(
        "small",
        Say("All fixed.", think="Enough."),
        Say("Testing.", think="Fine.", calls=[Call("Bash", {"command": "pytest"})]),
        Say("Done."),
    )
    model.script("big", Say("REDO: run the tests"), Say("APPROVE"))
    running = await gateway(
        backend("small", model, server), backend("big", model, client), gate_route(maxReviews=2)
    )
    talk = running.talk(client, "reviewed", stream=stream)

    assert (await talk.say("Fix the bug")).text == "Testing."
    assert (await talk.results("1 passed")).text == "Done."

    assert "All fixed" not in str(talk.history)
    assert not model.refused
    passes = model.seen_by("small")
    assert "run the tests" in passes[-1].text
    assert [divergence(*pair) for pair in pairwise(passes)] == [None] * 2
    assert len(model.seen_by("big")) == 2
