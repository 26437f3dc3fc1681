import gc
import tracemalloc
from types import SimpleNamespace

import msgspec
import pytest

from turnout_gateway.conversation.parts import Reasoning, Text, ToolCall, ToolResult
from turnout_gateway.sessions.entries import Entry, Spend, Splice, SplicedMessage
from turnout_gateway.sessions.ledger import Ledger, Session
from turnout_gateway.settings import Settings


@pytest.fixture
def clock():
    return SimpleNamespace(now=0.0)


def splice(text, anchor="a"):
    asked = (Reasoning(text, "anthropic_messages", "s" * 300), ToolCall("toolu_0123456789", "advisor", "{}"))
    answered = (ToolResult("toolu_0123456789", (Text(text),)),)
    return Splice(
        anchor=anchor, messages=(SplicedMessage("assistant", asked), SplicedMessage("user", answered))
    )


def use(ledger, key, *entries):
    with ledger.open(key) as session:
        for entry in entries:
            session.add(entry)


def test_the_default_bounds_are_256_mib_and_two_hours():
    assert (Settings().ledger_bytes, Settings().session_idle_seconds) == (256 * 2**20, 7200)


def test_a_session_goes_when_it_has_been_idle_too_long(clock):
    ledger = Ledger(10**6, 100, lambda: clock.now)
    use(ledger, "idle", splice("x"))
    use(ledger, "busy")
    clock.now = 99
    use(ledger, "busy")
    assert list(ledger.sessions) == ["idle", "busy"]
    clock.now = 101
    with ledger.open("idle") as session:
        assert not session.entries
    assert ledger.evictions == {"idle": 1, "size": 0}


def test_the_least_recently_used_session_makes_room():
    ledger = Ledger(70_000, 100)
    for key in "abc":
        use(ledger, key, splice("x" * 10_000))
    use(ledger, "a")
    use(ledger, "d", splice("x" * 10_000))
    assert list(ledger.sessions) == ["c", "a", "d"]
    assert ledger.size == sum(session.size for session in ledger.sessions.values()) <= 70_000


def test_a_session_in_use_outlasts_both_bounds_until_its_last_request_ends(clock):
    ledger = Ledger(5000, 100, lambda: clock.now)
    with ledger.open("a") as session:
        session.add(splice("x" * 10_000))
        clock.now = 1000
        use(ledger, "b")
        with ledger.open("a") as again:
            assert again is session
        assert "a" in ledger.sessions
    assert (ledger.size, list(ledger.sessions)) == (0, [])


def test_entries_merge_by_union_in_any_order_and_the_later_of_two_twins_wins():
    entries = [Spend(trigger="stall"), Splice(anchor="a", created=1), Splice(anchor="a", created=2)]
    one, other = Session(), Session()
    for entry in entries:
        one.add(entry)
    for entry in reversed(entries * 2):
        other.add(entry)
    assert (other.size, other.spends, other.splices) == (one.size, entries[:1], {"a": entries[2]})
    assert one.splices == other.splices


@pytest.mark.parametrize(
    "entries",
    [
        [],
        [Spend(trigger="stall", task="t" * 32) for _ in range(5)],
        [splice("Short advice.", str(n) * 32) for n in range(5)],
        [splice("plain " * 1000)],
        [splice("plain " * 1000 + "\N{WHITE HEAVY CHECK MARK}\N{ROCKET}")],
    ],
    ids=["empty", "spends", "short", "long", "emoji"],
)
def test_the_byte_count_is_near_the_memory_really_held(entries):
    packed, decoder = msgspec.msgpack.encode(entries), msgspec.msgpack.Decoder(list[Entry])
    ledger = Ledger(10**9, 100)
    gc.collect()
    tracemalloc.start()
    try:
        for number in range(300):
            use(ledger, f"{number:032}", *decoder.decode(packed))
        held = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert 0.9 < ledger.size / held < 1.5
