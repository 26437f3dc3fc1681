"""However a reply is cut up or delivered, it is the same reply."""

import json
import urllib.request

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import structs

from tests.support.manifests import FORMATS, backend
from tests.support.manifests import WIRES as NAMES
from tests.support.running import PATHS, request_body
from turnout_api import manifests
from turnout_gateway.conversation.parts import Reasoning, Text
from turnout_gateway.wires import sse
from turnout_gateway.wires.codec import encode
from turnout_gateway.wires.destination import Destination
from turnout_gateway.wires.names import ToolNames
from turnout_gateway.wires.reading import ReplyContext
from turnout_gateway.wires.registry import WIRES
from turnout_scripted import Call, Quirks, Say, ScriptedModel, Tokens

words = st.text(st.sampled_from('ab \n\r"\\%é設😀\u2028:'), max_size=12)
values = st.recursive(st.none() | st.integers() | words, st.lists, max_leaves=3)
counts = st.integers(0, 10**6)
says = st.builds(
    Say,
    words,
    think=st.none() | words,
    redacted=st.booleans(),
    calls=st.lists(st.dictionaries(words, values, max_size=2), max_size=3).map(
        lambda each: [Call("Bash", arguments, id=f"call_{n}") for n, arguments in enumerate(each)]
    ),
    stop=st.sampled_from([None, None, "length", "refusal"]),
    usage=st.builds(Tokens, counts, counts, counts, counts).filter(lambda usage: usage != Tokens()),
    quirks=st.builds(
        Quirks,
        **dict.fromkeys(
            ("crlf", "no_space", "whole_calls", "interleaved_calls", "no_arguments"), st.booleans()
        ),
    ),
)


class Provider:
    """The scripted model's bytes, and the gateway's readers for them."""

    def __init__(self, model, directory):
        self._model, self._http = model, urllib.request.build_opener(urllib.request.ProxyHandler({}))
        path = directory / "backends.json"
        path.write_text("\n---\n".join(json.dumps(backend(wire, model, wire)) for wire in NAMES))
        self._routes = manifests.load([path], {"PROVIDER_API_KEY": "any"}).config.routes

    def fetch(self, wire, say, stream):
        self._model.default = say
        usage = {"stream_options": {"include_usage": True}} if stream and wire == "chat" else {}
        body = json.dumps(request_body(wire, wire, stream=stream, **usage)).encode()
        request = urllib.request.Request(self._model.origin + PATHS[wire], body, {"anthropic-version": "1"})
        with self._http.open(request) as response:
            return response.read()

    def reader(self, wire):
        [found] = self._routes[wire].backends.values()
        return WIRES[FORMATS[wire]].reader(
            ReplyContext(
                Destination(found, *found.endpoints, found.spec.compat, "issuer", False), ToolNames(), "\n"
            )
        )

    def read_stream(self, wire, chunks):
        reader, splitter = self.reader(wire), sse.Splitter(2**20)
        pieces = [reader.read_frame(frame) for chunk in chunks for frame in splitter.feed(chunk)]
        return reader.reply, pieces

    def read_whole(self, wire, body):
        reader = self.reader(wire)
        reader.read_body(body)
        return reader.reply


@pytest.fixture(scope="module")
def provider(tmp_path_factory):
    with ScriptedModel(keep_seen=False) as model:
        yield Provider(model, tmp_path_factory.mktemp("properties"))


def meaning(reply):
    """Without what differs from one call of a model to the next."""

    def plain(part):
        if isinstance(part, Reasoning):
            return structs.replace(part, signature=str(bool(part.signature)))
        return part if isinstance(part, Text) else (part.id, part.name, json.loads(part.arguments))

    return list(map(plain, reply.parts)), reply.stop, reply.usage


@pytest.mark.parametrize("wire", NAMES)
@settings(max_examples=40)
@given(say=says, data=st.data())
def test_a_stream_cut_at_any_bytes_reads_as_the_whole(provider, wire, say, data):
    stream = provider.fetch(wire, say, stream=True)
    cuts = sorted(int(share * len(stream)) for share in data.draw(st.lists(st.floats(0, 1), max_size=20)))
    pieces = [stream[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]

    whole = provider.read_stream(wire, [stream])

    assert whole[0] is not None
    assert provider.read_stream(wire, pieces)[0] == whole[0]
    reply, read = provider.read_stream(wire, [stream[n : n + 1] for n in range(len(stream))])
    assert (reply, [piece.events for piece in read]) == (whole[0], [piece.events for piece in whole[1]])


@pytest.mark.parametrize("server", NAMES)
@settings(max_examples=60)
@given(say=says)
def test_streamed_and_whole_replies_agree_on_every_pair(provider, server, say):
    streamed, pieces = provider.read_stream(server, [provider.fetch(server, say, stream=True)])
    whole = provider.read_whole(server, provider.fetch(server, say, stream=False))

    assert meaning(streamed) == meaning(whole)
    for client in NAMES:
        wire = WIRES[FORMATS[client]]
        written = wire.writer("model", True).write(event for piece in pieces for event in piece.events)
        as_stream, _ = provider.read_stream(client, [written])
        as_whole = provider.read_whole(client, encode(wire.write_reply(whole)))
        assert meaning(as_stream) == meaning(as_whole), client
        said = "".join(part.text for part in as_stream.parts if isinstance(part, Text))
        assert said == say.text or (client == "messages" and say.text.isspace())
