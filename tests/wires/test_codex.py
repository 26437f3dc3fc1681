"""What Codex sends beyond the plain Responses API."""

import pytest

from tests.support.manifests import backend, stage_route
from tests.support.running import request_body
from tests.wires.bodies import call, others, result, streamed_or_not, text, tool, user
from turnout_scripted import Call, Say

PATCH = {"type": "custom", "name": "apply_patch", "format": {"type": "grammar", "definition": "start: hunk+"}}
DOCS = {"type": "namespace", "name": "docs", "tools": [tool("responses", "find")]}
SEARCH = {"type": "tool_search", "execution": "client", "parameters": {"type": "object", "properties": {}}}
translated = pytest.mark.parametrize("server", others("responses"))


def items(answer, stream):
    """Codex reads a stream's finished items, and nothing else."""
    if stream:
        return [event["item"] for event in answer.events if event["type"] == "response.output_item.done"]
    return answer.json["output"]


def task(payload):
    content = [text("responses", "Payload:"), {"type": "encrypted_content", "encrypted_content": payload}]
    return {"type": "agent_message", "author": "/root", "recipient": "/root/sub", "content": content}


@translated
@streamed_or_not
@pytest.mark.parametrize(
    "arguments", [{"input": 'a "b"\n'}, {"patch": 'a "b"\n'}, {"why": "x", "input": 'a "b"\n'}], ids=str
)
async def test_a_custom_tool_is_a_one_string_function(model, post, sent, server, stream, arguments):
    model.script("small", Say(calls=[Call("apply_patch", arguments, id="call_1")]))

    [item] = items(await post("responses", server, tools=[PATCH], stream=stream), stream)
    output = result("responses") | {"type": "custom_tool_call_output"}
    seen = await sent("responses", server, [user("Go"), item, output], tools=[PATCH])

    assert (item["type"], item["input"]) == ("custom_tool_call", 'a "b"\n')
    assert (seen.calls[0].arguments, seen.calls[0].result) == ({"input": 'a "b"\n'}, "done")
    assert "start: hunk+" in seen.tools[0].description


@translated
@streamed_or_not
async def test_a_namespace_is_flattened_and_restored_even_when_its_name_is_taken(model, post, server, stream):
    model.script("small", lambda seen: Say(calls=[Call(name) for name in seen.tool_names]))

    answer = await post("responses", server, tools=[tool("responses", "docs__find"), DOCS], stream=stream)

    called = [(item.get("namespace"), item["name"]) for item in items(answer, stream)]
    assert called == [(None, "docs__find"), ("docs", "find")]


@translated
async def test_text_between_a_call_and_its_output_joins_the_calling_message(sent, server):
    history = [
        user("Go"),
        call("responses"),
        {"role": "assistant", "content": "Running"},
        result("responses"),
    ]

    turn = (await sent("responses", server, history)).turns[1]

    assert (turn.text, turn.calls[0].result) == ("Running", "done")


@translated
async def test_tools_and_instructions_are_read_from_the_input(sent, server):
    opening = [{"type": "additional_tools", "role": "developer", "tools": [DOCS]}]
    opening += [{"role": "developer", "content": words} for words in ("One.", "Two.")]

    seen = await sent("responses", server, [*opening, user("Go")], tools=[{"type": "web_search"}])

    assert (seen.tool_names, seen.system.split()) == (["docs__find"], ["One.", "Two."])


@translated
@streamed_or_not
async def test_a_tool_search_that_the_client_runs_reveals_tools(model, post, sent, server, stream):
    model.script("small", Say(calls=[Call("tool_search", '{\n\n"query": "docs"\r\n}')]))

    [item] = items(await post("responses", server, tools=[SEARCH], stream=stream), stream)
    found = {"type": "tool_search_output", "call_id": item["call_id"], "execution": "client", "tools": [DOCS]}
    seen = await sent("responses", server, [user("Go"), item, found], tools=[SEARCH])

    assert (item["type"], item["arguments"]) == ("tool_search_call", {"query": "docs"})
    assert seen.tool_names == ["tool_search", "docs__find"]
    assert seen.calls[0].result == "The tool docs__find is now available."


@translated
async def test_a_sub_agents_task_is_read_unless_it_really_is_encrypted(post, sent, server):
    assert "List the files" in (await sent("responses", server, [task("List the files")])).last_user_text

    sealed = await post("responses", server, [task("gAAAAABsealed")])

    assert sealed.status == 400
    assert "encrypted_content" in sealed.json["error"]["message"]


async def test_openai_is_not_asked_to_decrypt_a_task_that_another_vendor_wrote(model, gateway):
    running = await gateway(backend("small", model, "responses"), backend("big", model), stage_route())

    await running.post("responses", request_body("responses", "coder", input=[task("List"), task("gAAAAAB")]))

    plain, sealed = model.seen[0].body["input"]
    assert (plain["content"][1], sealed) == (text("responses", "List"), task("gAAAAAB"))


@translated
async def test_a_reminder_of_the_time_becomes_text(sent, server):
    reminder = {"type": "current_time_reminder", "id": "t", "current_time": "2030-01-01T00:00:00Z"}

    assert "2030-01-01" in (await sent("responses", server, [user("Go"), reminder])).last_user_text
