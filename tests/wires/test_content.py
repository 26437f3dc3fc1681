"""Text, attachments and tool results reach a backend of any wire."""

import base64
import json

import pytest

from tests.support.manifests import WIRES
from tests.wires import bodies
from tests.wires.bodies import all_pairs, call, document, image, others, result, text, translated_pairs, user
from turnout_scripted import Call, Say

attachments = pytest.mark.parametrize("attach", [image, document])


@translated_pairs
@attachments
async def test_an_attachment_arrives_as_the_backends_own_part(sent, client, server, attach):
    seen = await sent(client, server, [user([text(client, "Look"), attach(client)])])

    assert [{k: v for k, v in part.items() if k != "cache_control"} for part in seen.media] == [
        attach(server)
    ]
    assert seen.last_user_text == "Look"


@pytest.mark.parametrize(("client", "server"), [(c, s) for c in WIRES[1:] for s in others(c)])
@attachments
async def test_an_attachment_in_a_result_is_neither_lost_nor_turned_to_text(sent, client, server, attach):
    history = [user("Read it"), call(client), result(client, [text(client, "Page 1"), attach(client)])]

    seen = await sent(client, server, history)

    assert seen.media == [attach(server)]
    assert seen.calls[0].result.startswith("Page 1")
    assert bodies.PIXEL not in seen.text
    assert bodies.PDF not in seen.text


@pytest.mark.parametrize("server", others("responses"))
@pytest.mark.parametrize("prefix", ["data:text/csv;base64,", ""])
async def test_a_text_file_becomes_text(sent, server, prefix):
    data = prefix + base64.b64encode("a,é".encode()).decode()

    seen = await sent(
        "responses", server, [user([{"type": "input_file", "filename": "t.csv", "file_data": data}])]
    )

    assert (seen.last_user_text, seen.media) == ("t.csv:\na,é", [])


@pytest.mark.parametrize("server", others("messages"))
async def test_an_error_flag_is_put_in_words_where_a_wire_has_none(sent, server):
    history = [user("Go"), call("messages"), result("messages", "nope", is_error=True)]

    assert (await sent("messages", server, history)).calls[0].result == "[The tool call failed.]\nnope"


async def test_a_failure_with_no_output_is_given_words_for_anthropic(sent):
    failed = {"type": "apply_patch_call_output", "call_id": "c", "status": "failed"}
    history = [user("Go"), {"type": "apply_patch_call", "call_id": "c", "operation": {}}, failed]

    [patch] = (await sent("responses", "messages", history)).calls

    assert (patch.is_error, patch.result) == (True, "[The tool call failed.]")


@translated_pairs
async def test_calls_and_results_that_lost_each_other_are_paired_or_become_text(sent, client, server):
    history = [user("Go"), call(client), user("Stop"), result(client, "stray output", "call_gone")]

    seen = await sent(client, server, history)

    assert "did not return" in seen.calls[0].result
    assert "stray output" in seen.last_user_text


@translated_pairs
async def test_a_history_that_starts_or_ends_with_the_assistant_is_accepted(sent, client, server):
    seen = await sent(client, server, [{"role": "assistant", "content": "Half an answer"}])

    assert [turn.role for turn in seen.turns] == ["user", "assistant", "user"]


@pytest.mark.parametrize("client", WIRES)
async def test_blank_text_never_reaches_anthropic(sent, client):
    blank = {"role": "assistant", "content": [text(client, " \n")]}
    empty = {"role": "assistant", "content": []}

    seen = await sent(client, "messages", [user("One"), blank, user("Two"), empty, user("Three")])

    assert [turn.texts for turn in seen.turns] == [["One", "Two", "Three"]]


@all_pairs
async def test_awkward_text_and_numbers_come_back_as_they_were(model, talk, client, server):
    words = 'data: [DONE]\n\n%s %b \0 \u2028 "q" \\u0041 😀\r\n'
    arguments = {"command": words, "big": 2**80}
    model.script("small", Say(words, calls=[Call("Bash", arguments)]))
    chat = await talk(client, server)

    answer = await chat.say(words)
    await chat.results(words)

    assert (answer.text, answer.calls[0][2]) == (words, arguments)
    seen = model.seen[-1]
    assert ([turn.text for turn in seen.turns], seen.calls[0].result) == ([words, words], words)
    assert json.dumps(seen.calls[0].arguments) == json.dumps(arguments)


@pytest.mark.parametrize(
    ("written", "read"),
    [(' {"a": "\\ud83d"}\n', {"a": "\ufffd"}), ("[1]", {}), ("null", {}), ('{"a": 1}{"a": 2}', {}), ("", {})],
)
async def test_arguments_reach_anthropic_as_an_object_whatever_a_model_wrote(sent, written, read):
    history = [user("Go"), call("responses") | {"arguments": written}, result("responses")]

    assert (await sent("responses", "messages", history)).calls[0].arguments == read
