"""A request for a backend of its own wire keeps its bytes."""

import json

import pytest

from tests.support.manifests import FORMATS, backend, stage_route
from tests.support.running import request_body
from tests.wires.bodies import HISTORY, any_client, call, result, user
from turnout_gateway.wires.registry import WIRES
from turnout_scripted import Say

# Spacing, escapes and numbers that decoding and encoding again would change or refuse.
ODD = '{ "é\\u00e9\\/" : [1.10, 1E+400, -0, 123456789012345678901234567890, ' + "9" * 5000 + "] }"
TURNS = {
    "chat": '{"role": "assistant", "content": "Hm", "reasoning_content": "Well", "novel": %s}',
    "messages": '{"role": "assistant", "content": [{"type": "thinking", "thinking": "", "signature": "s"}, '
    '{"type": "novel", "data": %s}]}',
    "responses": '{"type": "reasoning", "encrypted_content": "s", "summary": [], "novel": %s}',
}


def accept_anything(model, monkeypatch):
    model.configure("small", strict=False)
    loads = json.loads
    monkeypatch.setattr(json, "loads", lambda data, **options: loads(data, parse_int=str, **options))


@any_client
async def test_unknown_fields_spacing_and_huge_numbers_survive(model, gateway, client, monkeypatch):
    turn = TURNS[client] % ODD
    hello = '{"role":"user","content":"Hi"}'
    body = f'{{"model":"alias","novel":{ODD},"store":false,"{HISTORY[client]}":[{hello},{turn},{hello}]}}'
    running = await gateway(backend("small", model, client, exposeAs="alias"))
    accept_anything(model, monkeypatch)

    answer = await running.post(client, body.encode())

    assert answer.status == 200, answer.raw
    assert model.seen[0].raw == body.replace("alias", "small").encode()


@any_client
@pytest.mark.parametrize("place", ["before", "after", "both"])
@pytest.mark.parametrize("times", [1, 2, 40])
async def test_a_copy_of_a_message_elsewhere_disturbs_nothing(model, gateway, client, place, times):
    hello = {"role": "user", "content": "Hi"}
    before = {"first": [hello]} if place != "after" else {}
    after = {"last": [hello]} if place != "before" else {}
    body = {**before, "model": "small", "store": False, HISTORY[client]: [hello] * times, "seed": 1, **after}
    model.configure("small", strict=False)

    await (await gateway(backend("small", model, client))).post(client, body)

    assert model.seen[0].body == body


async def test_removing_one_block_leaves_its_neighbours_bytes(model, gateway, monkeypatch):
    use = f'{{"type": "tool_use", "id": "call_1", "name": "Bash", "input": {ODD}}}'
    turn = (
        f'{{"role":"assistant","content":[{{"type":"thinking","thinking":"","signature":"tn1.x..s"}},{use}]}}'
    )
    body = request_body("messages", "coder", messages=[user("Hi"), "TURN", result("messages")])
    running = await gateway(backend("small", model, "messages"), backend("big", model, "chat"), stage_route())
    accept_anything(model, monkeypatch)

    await running.post("messages", json.dumps(body).replace('"TURN"', turn).encode())

    assert f'"content":[{use}]'.encode() in model.seen[0].raw


@any_client
@pytest.mark.parametrize("server", ["chat", "messages"])
async def test_half_an_emoji_becomes_the_replacement_character(sent, client, server):
    seen = await sent(client, server, [user("Hi"), call(client), result(client, "cut \ud83d, whole 😀")])

    assert seen.calls[0].result == "cut \ufffd, whole 😀"


@any_client
def test_half_an_emoji_is_mended_once_for_all_that_read_the_body(client):
    body = json.dumps(request_body(client, "small", "cut \ud83d")).encode()

    assert WIRES[FORMATS[client]].read_request(body).body == body.replace(b"\\ud83d", b"\\ufffd")


async def test_an_unknown_input_item_passes_unchanged(sent):
    nested = {"type": "namespace", "name": "ns", "tools": [{"type": "custom", "name": "exec", "novel": [1]}]}
    history = [
        {"type": "additional_tools", "role": "developer", "tools": [nested]},
        {"type": "novel"},
        user("Hi"),
    ]

    assert (await sent("responses", "responses", history)).body["input"] == history


async def test_a_system_message_of_settings_alone_passes(model, sent):
    model.configure("small", strict=False)
    history = [user("Hi"), {"role": "system", "output_config": {"effort": "low"}}]

    assert (await sent("messages", "messages", history)).body["messages"] == history


async def test_a_beta_header_and_its_field_go_together_or_not_at_all(sent):
    headers = {"anthropic-beta": "context-management-2025-06-27"}
    edits = {"edits": [{"type": "clear_tool_uses_20250919"}]}

    same = await sent("messages", "messages", headers=headers, context_management=edits)
    other = await sent("messages", "chat", headers=headers, context_management=edits)

    assert (same.headers["anthropic-beta"], same.body["context_management"]) == (*headers.values(), edits)
    assert "anthropic-beta" not in other.headers
    assert "context_management" not in other.body


@any_client
@pytest.mark.parametrize("stream", [True, False])
async def test_a_reply_keeps_fields_that_the_gateway_does_not_know(model, post, client, stream):
    model.script("small", Say("Hi", extra={"novel": [1]}))

    assert b'"novel":[1]' in (await post(client, client, stream=stream)).raw


@any_client
async def test_a_body_saved_on_windows_is_read(model, gateway, client):
    body = json.dumps(request_body(client, "small", "é"), indent=2, ensure_ascii=False).replace("\n", "\r\n")

    await (await gateway(backend("small", model, client))).post(client, body.encode("utf-8-sig"))

    assert (model.seen[0].last_user_text, model.refused) == ("é", [])
