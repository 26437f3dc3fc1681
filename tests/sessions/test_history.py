"""Which later requests an entry is found in."""

import json

import pytest

from turnout_gateway.conversation.parts import Text, ToolCall, text_of
from turnout_gateway.sessions.entries import Splice, SplicedMessage
from turnout_gateway.sessions.history import History
from turnout_gateway.sessions.identity import task_key
from turnout_gateway.sessions.ledger import Session
from turnout_gateway.wires.registry import WIRES

HIDDEN = (SplicedMessage("assistant", (Text("hidden"),)),)


def request(*messages):
    body = {"model": "m", "max_tokens": 9, "messages": messages}
    return WIRES["anthropic_messages"].read_request(json.dumps(body).encode())


def user(content):
    return {"role": "user", "content": content}


def said(*blocks):
    content = [{"type": "text", "text": block} if isinstance(block, str) else block for block in blocks]
    return {"role": "assistant", "content": content}


def call(call_id, **arguments):
    return {"type": "tool_use", "id": call_id, "name": "Edit", "input": arguments}


def step(call_id):
    return [said("Working.", call(call_id)), user([{"type": "tool_result", "tool_use_id": call_id}])]


def session_with(before, reply, **fields):
    session = Session()
    anchor = History(request(*before), session, "").anchor(reply)
    session.add(Splice(anchor=anchor, **(fields or {"messages": HIDDEN})))
    return session


def found(session, *messages, agent=""):
    return bool(History(request(*messages), session, agent).splices)


def test_a_turn_with_calls_is_known_by_their_ids_however_the_client_reshapes_it():
    session = session_with(
        [user("Go")], [Text("Editing."), ToolCall("a", "Edit", "{}"), ToolCall("b", "Edit", "{}")]
    )
    assert found(session, user("Go"), said(call("b", replace_all=False), call("a")))
    assert not found(session, user("Go"), said("Editing.", call("a")))


@pytest.mark.parametrize(
    ("turn", "expected"),
    [
        (said("All done.\n\n", "Bye."), True),
        ({"role": "assistant", "content": " All done.\r\nBye."}, True),
        (said({"type": "thinking", "thinking": "Hm.", "signature": "s"}, "All done. Bye."), True),
        (said("All done."), False),
    ],
)
def test_a_turn_without_calls_is_known_by_its_letters(turn, expected):
    assert found(session_with([user("Go")], [Text("All done."), Text("Bye.")]), user("Go"), turn) == expected


def test_an_entry_needs_every_turn_before_it_and_its_own_agent():
    session = session_with([user("Go"), *step("a"), *step("b")], [Text("Done.")])
    assert found(session, user("Go"), *step("a"), *step("b"), said("Done."))
    assert not found(session, user("Go"), *step("a"), *step("b"), said("Done."), agent="child")
    assert not found(session, user("Go"), *step("x"), *step("b"), said("Done."))
    assert not found(session, user("Summary"), *step("b"), said("Done."))


def test_an_empty_turn_changes_nothing_whether_the_client_keeps_it_or_not():
    session = session_with([user("Go"), said(), user("Well?")], [Text("Done.")])
    assert found(session, user("Go"), user("Well?"), said("Done."))


def test_a_note_goes_back_only_to_the_backend_that_got_it():
    session = session_with([user("Go")], [Text("Done.")], note="Take care.", backend="big")
    history = History(request(user("Go"), said("Done.")), session, "")
    assert [text_of(item.parts) for item in history.restored("big").items] == ["Go", "Take care.", "Done."]
    assert [text_of(item.parts) for item in history.restored("small").items] == ["Go", "Done."]


def test_restoring_decodes_neither_calls_nor_results_and_leaves_the_request_alone():
    session = session_with([user("Go"), *step("a")], [ToolCall("b", "Edit", "{}")])
    later = request(user("Go"), *step("a"), *step("b"), *step("c"))
    restored = History(later, session, "").restored()
    assert restored.items[3].parts == HIDDEN[0].parts
    assert [item.decoded for item in later.items] == [None] * 7


def test_a_task_lasts_until_the_person_speaks_again_even_in_the_same_words():
    start = [user("Go"), *step("a")]
    assert task_key(request(user("Go"))) == task_key(request(*start))
    assert task_key(request(*start)) != task_key(request(*start, said("Done."), user("Go")))
