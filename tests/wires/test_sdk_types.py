"""What the gateway writes fits the types that the official SDKs declare."""

from collections.abc import Iterable
from functools import cache
from types import UnionType
from typing import Annotated, Literal, Required, Union, get_args, get_origin

import pytest
from anthropic.types import Message, MessageCreateParams, RawMessageStreamEvent
from openai.types.chat import ChatCompletion, ChatCompletionChunk, CompletionCreateParams
from openai.types.responses import Response, ResponseCreateParams, ResponseStreamEvent
from pydantic import TypeAdapter
from typing_extensions import get_type_hints, is_typeddict

from tests.wires import bodies
from tests.wires.bodies import call, document, image, result, text, tool, translated_pairs, user
from turnout_scripted import Call, Say

REQUESTS = {
    "chat": CompletionCreateParams,
    "messages": MessageCreateParams,
    "responses": ResponseCreateParams,
}
REPLIES = {"chat": ChatCompletion, "messages": Message, "responses": Response}
EVENTS = {"chat": ChatCompletionChunk, "messages": RawMessageStreamEvent, "responses": ResponseStreamEvent}

adapter = cache(TypeAdapter)
hints = cache(lambda kind: get_type_hints(kind, include_extras=True))


def fits(value, kind):
    """pydantic would check the SDKs' `Iterable` fields lazily, and pass keys that it does not know."""
    origin, inner = get_origin(kind), get_args(kind)
    if origin in (Required, Annotated):
        return fits(value, inner[0])
    if origin in (Union, UnionType):
        return any(fits(value, member) for member in inner)
    if origin is Literal:
        return value in inner
    if is_typeddict(kind):
        fields = hints(kind)
        required = {name for name, hint in fields.items() if get_origin(hint) is Required}
        known = isinstance(value, dict) and required <= value.keys() <= fields.keys()
        return known and all(fits(item, fields[name]) for name, item in value.items())
    if origin is dict:
        return isinstance(value, dict)
    if isinstance(origin, type) and issubclass(origin, Iterable):
        return isinstance(value, list) and all(fits(item, inner[0]) for item in value)
    return isinstance(value, origin or kind)


@translated_pairs
async def test_a_translated_request_fits_the_providers_type(sent, client, server):
    opening = user([text(client, "Look"), image(client), document(client)])
    history = [{"role": "system", "content": "Be brief."}, opening, {"role": "assistant", "content": "Yes"}]
    history += call(client), result(client, "ok" if client == "chat" else [image(client)])
    fields = {"tools": [tool(client)], "stream": True} | bodies.effort(client, "high")
    forced = (
        fields
        | bodies.json_output(client, {"type": "object"})
        | {"tool_choice": bodies.choice(client, "Bash")}
    )

    for settings in (fields, forced):
        body = (await sent(client, server, history, **settings)).body

        assert fits(body, REQUESTS[server]), body
        assert not fits(body | {"novel": 1}, REQUESTS[server])


@translated_pairs
@pytest.mark.parametrize("stop", [None, "length"])
async def test_a_translated_reply_and_its_events_fit_the_clients_types(model, post, client, server, stop):
    calls = [Call(name, {"input": "x"}) for name in ("Bash", "patch", "tool_search")]
    model.script("small", lambda seen: Say("Hi", think="Hm.", redacted=True, calls=calls, stop=stop))
    codex = [{"type": "custom", "name": "patch"}, {"type": "tool_search", "execution": "client"}]
    tools = [tool(client), *(codex if client == "responses" else ())]

    whole = await post(client, server, tools=tools)
    events = [e for e in (await post(client, server, tools=tools, stream=True)).events if e != "[DONE]"]

    assert adapter(REPLIES[client]).validate_python(whole.json).model == "small"
    assert len([adapter(EVENTS[client]).validate_python(event) for event in events]) > 5
    if client == "responses":
        assert [event["sequence_number"] for event in events] == list(range(len(events)))
