"""Usage follows a prompt cache, and the books hold what went out on the wire."""

from turnout_scripted import Cut, Quirks, Say, Tokens

MARK = {"cache_control": {"type": "ephemeral"}}
FIXED = Tokens(input=3, cached=20, cache_creation=100, output=7)


def turns(count):
    return [{"role": "user", "content": f"Turn {number}"} for number in range(count)]


async def test_chat_caches_every_prefix_for_each_model_apart(model, post):
    for name, count in [("m", 2), ("m", 3), ("other", 3)]:
        await (await post("chat", model=name, messages=turns(count))).read()
    first, second, other = (seen.reported for seen in model.seen)
    assert (first.cached, second.cached, other.cached) == (0, first.prompt, 0)
    assert model.books["m"] == first + second


async def test_messages_caches_only_up_to_a_breakpoint_and_looks_back_twenty_blocks(model, post):
    for count, mark in [(2, {}), (2, MARK), (3, MARK), (30, MARK)]:
        await (await post("messages", messages=turns(count), **mark)).read()
    unmarked, written, read, far = (seen.reported for seen in model.seen)
    assert unmarked.input == unmarked.prompt == written.cache_creation == read.cached
    assert read.cache_creation == read.prompt - read.cached > 0
    assert far.cached == 0


async def test_fixed_usage_is_reported_in_each_wires_own_terms(model, post, wire):
    model.script("m", Say("Hi", usage=FIXED))
    usage = (await (await post(wire)).json())["usage"]
    assert usage["prompt_tokens" if wire == "chat" else "input_tokens"] == (3 if wire == "messages" else 123)
    assert model.books == {"m": FIXED}


async def test_a_cut_stream_books_only_what_it_reported(model, post, wire):
    model.script("m", Say("One two", usage=FIXED, fault=Cut(after="One", reset=False)))
    await (await post(wire, stream=True)).read()
    assert model.books["m"] == (Tokens(3, 20, 100, output=1) if wire == "messages" else Tokens())


async def test_usage_that_is_not_sent_is_not_booked(model, post, wire):
    model.script("m", Say("Hi", quirks=Quirks(no_usage=True)))
    assert "_tokens" not in await (await post(wire, stream=True)).text()
    assert "_tokens" not in await (await post("chat", stream=True)).text()
    assert not model.books
