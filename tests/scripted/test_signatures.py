"""Reasoning is accepted back only by its issuer and, on Messages, only after the same prefix."""

import pytest

from turnout_scripted import Say, ScriptedModel

THINK = Say("Done", think="hm")


@pytest.fixture
def grow(model, post):
    """Add one signed reply and the next user message to a history."""
    model.default = THINK

    async def grow(history, **fields):
        reply = await (await post("messages", messages=history, **fields)).json()
        return [
            *history,
            {"role": "assistant", "content": reply["content"]},
            {"role": "user", "content": "On"},
        ]

    return grow


@pytest.fixture
async def history(grow):
    return await grow(await grow(await grow([{"role": "user", "content": "Go"}])))


def strip(history, *turns):
    return [
        {**message, "content": message["content"][1:]} if index in turns else message
        for index, message in enumerate(history)
    ]


@pytest.mark.parametrize("turns", [(), (1,), (5,), (1, 3, 5)])
async def test_thinking_may_be_removed_from_the_start_the_end_or_everywhere(post, history, turns):
    assert (await post("messages", messages=strip(history, *turns))).status == 200


async def test_thinking_may_not_be_removed_from_the_middle(post, history):
    assert "different conversation" in await (await post("messages", messages=strip(history, 3))).text()


async def test_removed_thinking_may_not_come_back(post, grow, history):
    later = await grow(strip(history, 1, 3, 5))
    assert "different conversation" in await (await post("messages", messages=history + later[7:])).text()


async def test_markers_spelling_and_limits_are_not_part_of_the_prefix(post, history):
    history[0]["content"] = [{"type": "text", "text": "Go", "cache_control": {"type": "ephemeral"}}]
    assert (await post("messages", messages=history, max_tokens=7)).status == 200


@pytest.mark.parametrize(
    "edit", [{"system": "New"}, {"tools": [{"name": "sh", "input_schema": {"type": "object"}}]}]
)
async def test_a_changed_system_prompt_or_tool_list_breaks_the_signature(post, history, edit):
    assert "different conversation" in await (await post("messages", messages=history, **edit)).text()


async def test_an_edited_message_breaks_the_signature_unless_such_blocks_are_to_be_dropped(post, history):
    history[2]["content"] = "Edited"
    assert "different conversation" in await (await post("messages", messages=history)).text()
    thinking = {"type": "adaptive", "block_binding": {"prefix_mismatch_behavior": "drop_block"}}
    beta = {"anthropic-beta": "thinking-binding-controls-2026-08-01"}
    assert (await post("messages", messages=history, thinking=thinking)).status == 400
    assert (await post("messages", beta, messages=history, thinking=thinking)).status == 200


async def test_edited_thinking_is_refused(post, history):
    history[1]["content"][0]["thinking"] = "Something else"
    assert "Invalid `signature`" in await (await post("messages", messages=history)).text()


async def test_another_models_thinking_is_dropped_and_works_again_on_the_way_back(post, grow, history):
    later = await grow(history, model="other", system="Another prompt")
    assert (await post("messages", messages=later)).status == 200


@pytest.mark.parametrize("wire", ["messages", "responses"])
@pytest.mark.parametrize(("issuer", "status"), [("same", 200), ("other", 400)])
async def test_only_the_issuer_accepts_its_reasoning(post, wire, issuer, status):
    user = {"role": "user", "content": "Hello"}
    say = Say("Done", think="", redacted=True)
    async with ScriptedModel(issuer="same", default=say) as first, ScriptedModel(issuer=issuer) as second:
        reply = await (await post(wire, url=first.url)).json()
        if wire == "messages":
            fields = {"messages": [user, {"role": "assistant", "content": reply["content"]}, user]}
        else:
            fields = {"input": [user, *reply["output"], user]}
        assert (await post(wire, url=second.url, **fields)).status == status


async def test_a_recorded_request_can_be_replayed_with_any_signature(model, post, history):
    history[1]["content"][0]["signature"] = "recorded"
    model.configure("m", any_signature=True)
    assert (await post("messages", messages=history)).status == 200
