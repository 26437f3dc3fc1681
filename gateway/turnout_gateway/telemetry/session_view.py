"""The body of `GET /v1/sessions/ID`: a session's tallies, added up."""

from collections.abc import Collection
from typing import Any

from msgspec import structs

from turnout_gateway.telemetry.audit import rounded_usd
from turnout_gateway.telemetry.tallies import MAX_TURNS, Tally, TurnSummary


def session_view(tallies: Collection[Tally]) -> dict[str, Any]:
    cost = None if any(tally.unpriced for tally in tallies) else sum(tally.cost_usd for tally in tallies)
    saved = [tally.saved_usd for tally in tallies if tally.saved_usd is not None]
    turns = sorted((turn for tally in tallies for turn in tally.latest), key=lambda turn: turn.time)
    return {
        "turns": sum(tally.turns for tally in tallies),
        "cost_usd": rounded_usd(cost),
        "estimated": any(tally.estimated for tally in tallies),
        "baseline_usd": rounded_usd(cost + sum(saved)) if saved and cost is not None else None,
        "arm": max(tallies, key=lambda tally: tally.arm_time).arm,
        "decisions": list(map(_decision, turns[-MAX_TURNS:])),
    }


def _decision(turn: TurnSummary) -> dict[str, Any]:
    fields = structs.asdict(turn) | {"cost_usd": rounded_usd(turn.cost_usd)}
    del fields["time"]
    return fields


def status_line(view: dict[str, Any]) -> str:
    """The view as one line, such as `claude-haiku-5-5 (no strong signal) | $0.105 | 12 turns`."""
    parts = []
    # The user wants to know who is doing their work, and not who wrote the session's title.
    if turns := [turn for turn in view["decisions"] if turn["work"] == "main"] or view["decisions"]:
        model, reason = turns[-1]["model"], turns[-1]["reason"]
        parts.append(f"{model} ({reason})" if reason else model)
    cost, baseline = view["cost_usd"], view["baseline_usd"]
    parts.append("cost unknown" if cost is None else f"{'~' if view['estimated'] else ''}{_dollars(cost)}")
    parts.append("1 turn" if view["turns"] == 1 else f"{view['turns']} turns")
    if baseline is not None and round(saved := baseline - cost, 3):
        parts.append(f"est. {_dollars(abs(saved))} {'saved' if saved > 0 else 'lost'}")
    if view["arm"]:
        parts.append(f"arm {view['arm']}")
    return " | ".join(parts)


def _dollars(usd: float) -> str:
    return f"${usd:.3f}" if usd < 1 else f"${usd:,.2f}"
