"""A reply means the same to a client of any wire."""

import asyncio
from itertools import groupby

import pytest

from tests.support.manifests import backend
from tests.support.running import PATHS, Result, request_body
from tests.wires.bodies import all_pairs, any_client, others, streamed_or_not, translated_pairs
from turnout_scripted import Call, Cut, ErrorEvent, Fail, Overflow, Pause, Quirks, Say, Tokens

STOPS = {
    "chat": ["stop", "tool_calls", "length", "content_filter"],
    "messages": ["end_turn", "tool_use", "max_tokens", "refusal"],
    "responses": ["completed", "completed", "max_output_tokens", "content_filter"],
}
TERMINATORS = (b"[DONE]", b"message_stop", b"response.completed")


@all_pairs
async def test_each_stop_reason_has_the_clients_own_word(model, post, client, server):
    model.script(
        "small", Say("A"), Say(calls=[Call("Bash")]), Say("A", stop="length"), Say("A", stop="refusal")
    )

    def stop(reply):
        if client == "responses":
            return (reply.get("incomplete_details") or {}).get("reason") or reply["status"]
        return reply["stop_reason"] if client == "messages" else reply["choices"][0]["finish_reason"]

    assert [stop((await post(client, server)).json) for _ in range(4)] == STOPS[client]


@any_client
@streamed_or_not
async def test_fresh_read_and_written_tokens_are_each_counted_once(model, talk, client, stream):
    model.script("small", Say("Hi", usage=Tokens(input=3, cached=500, cache_creation=12000, output=7)))

    answer = await (await talk(client, "messages", stream=stream)).say("Go")

    assert (answer.prompt_tokens, answer.output_tokens) == (12503, 7)
    if client != "messages":
        usage = answer.raw.usage
        details = usage.prompt_tokens_details if client == "chat" else usage.input_tokens_details
        assert (details.cached_tokens, usage.total_tokens) == (500, 12510)


@pytest.mark.parametrize("server", others("messages"))
async def test_usage_that_follows_the_finish_reason_reaches_a_messages_client(model, talk, server):
    model.script("small", Say("Hi", usage=Tokens(input=3, cached=500, output=7)))

    usage = (await (await talk("messages", server)).say("Go")).raw.usage

    assert (usage.input_tokens, usage.cache_read_input_tokens, usage.output_tokens) == (3, 500, 7)


@pytest.mark.parametrize("server", ["chat", "messages"])
async def test_a_chat_client_that_did_not_ask_for_usage_gets_no_chunk_without_choices(post, server):
    *chunks, done = (await post("chat", server, stream=True)).events

    assert (done, all(chunk["choices"] for chunk in chunks)) == ("[DONE]", True)


@pytest.mark.parametrize("server", others("messages"))
@pytest.mark.parametrize("quirks", [Quirks(), Quirks(interleaved_calls=True), Quirks(no_arguments=True)])
async def test_blocks_never_overlap_and_none_is_invented(model, post, server, quirks):
    calls = [Call("Bash", {"command": "ls"}), Call("Bash"), Call("Bash", {"command": "pwd"})]
    model.script("small", Say("\n", think="Hm.", calls=calls, quirks=quirks))

    events = (await post("messages", server, stream=True)).events

    steps = [key for key, _ in groupby((e["index"], e["type"][14:]) for e in events if "index" in e)]
    assert steps == [(index, step) for index in range(4) for step in ("start", "delta", "stop")]
    assert [e["content_block"]["type"] for e in events if "content_block" in e] == ["thinking"] + [
        "tool_use"
    ] * 3
    assert events[-2]["delta"]["stop_reason"] == "tool_use"


async def stream_after_early_arguments(model, gateway, client, server, *faults):
    """The model goes on only once the client has seen the first third of a call's arguments."""
    go_on = asyncio.Event()
    calls = [Call("Bash", {"command": "EARLY" + "." * 90})]
    model.script("small", Say(calls=calls, fault=[Pause("EARLY", go_on), *faults]))
    running = await gateway(backend("small", model, server))
    body = request_body(client, "small", stream=True)
    async with asyncio.timeout(20), running.http.post(running.url + PATHS[client], json=body) as response:
        early = await response.content.readuntil(b"EARLY")
        go_on.set()
        return Result(response.status, response.headers, early + await response.content.read())


@translated_pairs
async def test_arguments_reach_the_client_before_the_call_is_complete(model, gateway, client, server):
    answer = await stream_after_early_arguments(model, gateway, client, server)

    assert any(end in answer.raw for end in TERMINATORS)


@all_pairs
@pytest.mark.parametrize("fault", [Cut("EARLY", reset=False), ErrorEvent("EARLY")], ids=["cut", "error"])
async def test_a_failed_stream_ends_in_an_error_and_never_in_success(model, gateway, client, server, fault):
    answer = await stream_after_early_arguments(model, gateway, client, server, fault)

    last = answer.events[-1]
    assert last.get("response", last)["error"]["message"]
    assert not any(end in answer.raw for end in TERMINATORS)


@translated_pairs
async def test_a_silent_translated_stream_is_kept_alive_in_a_way_the_sdk_accepts(
    model, gateway, client, server
):
    model.script("small", Say("One two", delay=0.02))
    running = await gateway(backend("small", model, server), keep_alive_seconds=0.005)

    assert (await running.talk(client, "small").say("Go")).text == "One two"


@all_pairs
async def test_one_line_of_a_megabyte_passes(model, talk, client, server):
    model.script("small", Say("x" * 2**20))

    assert len((await (await talk(client, server)).say("Go")).text) == 2**20


@translated_pairs
async def test_overflow_is_worded_so_that_the_client_compacts(model, post, client, server):
    model.script("small", Overflow("sglang"))

    answer = await post(client, server)

    assert answer.status == 400
    assert (b"prompt is too long" if client == "messages" else b"context_length_exceeded") in answer.raw


async def test_output_that_missed_its_schema_is_incomplete_and_thinking_is_counted(model, post):
    usage = {"input_tokens": 1, "output_tokens": 9, "output_tokens_details": {"thinking_tokens": 4}}
    model.script(
        "small", Fail(200, body={"content": [], "stop_reason": "schema_enforcement_failed", "usage": usage})
    )

    reply = (await post("responses", "messages")).json

    assert (reply["status"], reply["usage"]["output_tokens_details"]["reasoning_tokens"]) == ("incomplete", 4)
