"""The scripted agent copes with what a gateway does to a request. No client runs here."""

import pytest

from e2e.support.clients import CodingAgent
from turnout_scripted import Seen, SeenCall, SeenTool, Turn

ONE_STRING = {"type": "object", "properties": {"input": {"type": "string"}}}
WRAPPED = SeenTool("functions__exec", schema=ONE_STRING)


def request(*results, tools=(WRAPPED,)):
    turns = [
        Turn(
            "assistant", [f"Next step: {step}."], calls=[SeenCall("id", "functions__exec", {}, result=result)]
        )
        for step, result in results
    ]
    return Seen("chat", "/v1/chat/completions", {}, b"", tools=list(tools), turns=turns)


def test_a_flattened_and_wrapped_custom_tool_is_used():
    [call] = CodingAgent()(request()).calls
    assert (call.name, call.custom) == ("functions__exec", False)
    assert call.arguments == {"input": 'text(await tools.exec_command({"cmd": "cat calc.py"}));'}


@pytest.mark.parametrize(("tries", "words"), [(1, "Next step: read."), (3, "I give up at read")])
def test_a_step_with_the_wrong_result_is_tried_again_but_not_for_ever(tries, words):
    assert CodingAgent()(request(*[("read", "Not run")] * tries)).text.startswith(words)


def test_the_advisor_is_consulted_once_and_only_where_offered():
    agent = CodingAgent(consult_before="fix")
    assert agent.step(request(("retest", "FAILED"))) == "fix"
    seen = request(("retest", "FAILED"), tools=[WRAPPED, SeenTool("advisor")])
    assert [call.name for call in agent(seen).calls] == ["advisor"]
    seen.turns.append(Turn("assistant", calls=[SeenCall("advice", "advisor", {}, result="Use +")]))
    assert agent.step(seen) == "fix"
