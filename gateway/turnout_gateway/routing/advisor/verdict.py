"""Reads the verdict in an advisor's review."""

import re

from turnout_gateway.conversation.parts import without_think_block
from turnout_gateway.conversation.record import Verdict

_DECORATION = r"""[\s*_#>"'(\[`]*+"""
_OPENING = re.compile(
    rf"{_DECORATION}(?:(?:final )?verdict[*_]*:{_DECORATION})?(approved?|redo)(?![^\W_])", re.IGNORECASE
)
_UNDECIDED = re.compile(rf"[*_`]*+(?:\?|\s*+(?:/|\||or\b){_DECORATION}(?:approve|redo))", re.IGNORECASE)
# Either word also occurs in ordinary prose: "undo and redo both work", "fix that and I can approve".
_SECOND_REDO = re.compile(
    r"(?P<denied>\b(?i:no|not|nothing|without)\b[A-Za-z ]{1,20}REDO\b)"
    r"|\bREDO\b|(?i:(?:[.!?\n]|\bbut|\bverdict:)[ *_]{1,8}redo\b|\nredo\b)"
)
_SECOND_APPROVAL = re.compile(
    r"(?:[.!?\n]|\bverdict:|,(?= (?-i:APPROVE)))[ *_]{0,8}approved?[ *_]{0,8}(?:[.!\n]|$)", re.IGNORECASE
)
# Punctuation that stands alone. What touches the plan's first word, as in `.env` or `--force`, is the plan's.
_BEFORE_PLAN = re.compile(r"""[*_`"')\]]*+[:,\u2013\u2014-]?(?:[*_:.,!\u2013\u2014-]*+(?:\s++|$))*+""")


def parse(reply: str) -> tuple[Verdict, str]:
    """The verdict and, for a REDO, the plan."""
    reply = without_think_block(reply)
    opening = _OPENING.match(reply)
    if opening is None:
        return "unparseable", ""
    rest = reply[opening.end() :]
    if _UNDECIDED.match(rest):
        return "unparseable", ""
    if opening[1].lower() != "redo":
        hedges = any(not mention["denied"] for mention in _SECOND_REDO.finditer(rest))
        return ("unparseable" if hedges else "approve"), ""
    if _SECOND_APPROVAL.search(rest):
        return "unparseable", ""
    return "redo", _BEFORE_PLAN.sub("", rest, count=1) or reply
