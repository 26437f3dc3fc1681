"""What of a pass may go to the client, as a table.

A string stands for the waiting pieces, a letter for each one's phase: `o` opening, `t` text, `c` calls,
`e` ending.
"""

from itertools import combinations_with_replacement, product

import pytest

from turnout_gateway.conversation.parts import Text
from turnout_gateway.conversation.reply import Opened, Started, Usage
from turnout_gateway.exchange.holding import due, opening_length
from turnout_gateway.routing.seam import Hold
from turnout_gateway.wires.reading import Phase, Piece

PHASES = {"o": Phase.OPENING, "t": Phase.CONTENT, "e": Phase.ENDING, "c": Phase.CALLS}
NOTHING, TEXT, CALLS, WHOLE = Hold.NOTHING, Hold.TEXT, Hold.CALLS, Hold.WHOLE
RUNNING, COMPLETE = False, True
OPENED, STARTED = Opened("id", "model", Usage()), Started(Text(""))


def sent(waiting, hold, last, spilled=False):
    held = [Piece(b"", [], PHASES[letter]) for letter in waiting]
    return waiting[: due(held, hold, last=last, spilled=spilled)]


@pytest.mark.parametrize(
    ("hold", "waiting", "last", "expected"),
    [
        (NOTHING, "", RUNNING, ""),
        (NOTHING, "oo", RUNNING, ""),
        (NOTHING, "ot", RUNNING, "ot"),
        (NOTHING, "oc", RUNNING, "oc"),
        (NOTHING, "oe", COMPLETE, "oe"),
        (NOTHING, "otcc", COMPLETE, "otcc"),
        (CALLS, "o", RUNNING, ""),
        (CALLS, "ott", RUNNING, "ott"),
        (CALLS, "otc", RUNNING, "ot"),
        (CALLS, "oc", RUNNING, ""),
        (CALLS, "cc", COMPLETE, ""),
        (CALLS, "ote", COMPLETE, "ot"),
        (CALLS, "oe", COMPLETE, ""),
        (TEXT, "ott", RUNNING, ""),
        (TEXT, "ote", COMPLETE, ""),
        (TEXT, "otc", RUNNING, "otc"),
        (TEXT, "cc", RUNNING, "cc"),
        (TEXT, "otcc", COMPLETE, "ot"),
        (TEXT, "cc", COMPLETE, ""),
        (TEXT | CALLS, "ott", RUNNING, ""),
        (TEXT | CALLS, "otc", RUNNING, "ot"),
        (TEXT | CALLS, "oc", RUNNING, ""),
        (TEXT | Hold.MAY_SPILL, "ott", RUNNING, ""),
        (WHOLE, "otc", RUNNING, ""),
        (WHOLE, "ote", COMPLETE, ""),
    ],
)
def test_each_hold_lets_through_what_it_says(hold, waiting, last, expected):
    assert sent(waiting, hold, last) == expected


@pytest.mark.parametrize("hold", [TEXT, TEXT | CALLS, WHOLE])
def test_a_pass_that_has_spilled_holds_only_its_last_batch(hold):
    assert sent("ott", hold | Hold.MAY_SPILL, RUNNING, spilled=True) == "ott"
    assert sent("te", hold | Hold.MAY_SPILL, COMPLETE, spilled=True) == ""


def test_no_hold_lets_the_end_through_and_no_held_call_is_sent():
    runs = ["".join(letters) for letters in combinations_with_replacement("otec", 4)]
    for waiting, hold in product(runs, [TEXT, CALLS, TEXT | CALLS, WHOLE]):
        if waiting[-1] in "ec":
            assert sent(waiting, hold, COMPLETE) != waiting
        if hold != TEXT:
            assert "c" not in sent(waiting, hold, RUNNING) + sent(waiting, hold, COMPLETE)


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ([], 0),
        ([[]], 0),
        ([[OPENED]], 1),
        ([[], [OPENED], [STARTED]], 2),
        ([[OPENED, STARTED]], 0),
        ([[STARTED]], 0),
    ],
)
def test_an_opening_can_go_ahead_only_if_it_brings_nothing_else(events, expected):
    assert opening_length([Piece(b"", each, Phase.OPENING) for each in events]) == expected
