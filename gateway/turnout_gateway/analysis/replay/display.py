"""Prints a replay for people to read. The timeline reads the same without colour."""

from rich.box import SIMPLE_HEAD, Box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from turnout_gateway.accounting.cache import CACHE_SECONDS
from turnout_gateway.analysis.offline_route import OfflineRoute
from turnout_gateway.analysis.replay.report import Report, RunReport, Totals
from turnout_gateway.analysis.text import TIER_COLOURS, counted, dollars, plain

_MARKS = {"capable": "█", "efficient": "·"}
_NAME_WIDTH = 24
_BAR_WIDTH = 30


def show(console: Console, report: Report, route: OfflineRoute) -> None:
    legend = Text(f"Route {plain(route.name)}:")
    for tier in ("capable", "efficient"):
        legend.append(f"  {_MARKS[tier]} {tier} ({plain(route.backend_name(tier))})", TIER_COLOURS[tier])
    console.print(
        legend, _runs(report), _summary(report), _reasons(report), cost_table(report.totals), sep="\n"
    )
    if report.sweep:
        console.print(_sweep(report, route))
    console.print(report.caveat, style="bold")
    for remark in _remarks(report, route):
        console.print(remark, style="dim")


def _table(*columns: Column | str, box: Box | None = SIMPLE_HEAD) -> Table:
    return Table(*columns, box=box, collapse_padding=bool(box), pad_edge=not box)


def _number_column(header: str) -> Column:
    return Column(header, justify="right", no_wrap=True, min_width=len(header))


def _runs(report: Report) -> Table:
    timeline = Column("Turns, in order", overflow="fold")
    table = _table(
        Column("Run", no_wrap=True), timeline, *map(_number_column, ("Capable", "Cost", "Est. saving"))
    )
    for run in report.runs:
        totals = run.totals
        table.add_row(_name(run), _timeline(run), _share(totals), dollars(totals.cost), _saving(totals))
    return table


def _name(run: RunReport) -> str:
    name, half = plain(run.name), _NAME_WIDTH // 2
    return name if len(name) <= _NAME_WIDTH else f"{name[: half - 1]}…{name[-half:]}"


def _timeline(run: RunReport) -> Text:
    return Text.assemble(*((_MARKS[each.tier], TIER_COLOURS[each.tier]) for each in run.timeline))


def _summary(report: Report) -> str:
    totals = report.totals
    return (
        f"{counted(len(report.runs), 'run')}, {counted(totals.turns, 'turn')}: {_share(totals)} capable, "
        f"{1 - totals.capable_turns / totals.turns:.0%} efficient, "
        f"{counted(totals.switches, 'switch', 'switches')} "
        f"({100 * totals.switches / totals.turns:.1f} per 100 turns)"
    )


def _reasons(report: Report) -> Table:
    table = _table("Tier", "Decided by", "Because", _number_column("Turns"))
    for (tier, source, reason), turns in sorted(report.reasons().most_common(), key=lambda each: each[0][0]):
        table.add_row(Text(tier, TIER_COLOURS[tier]), source, reason, f"{turns:,}")
    return table


def cost_table(totals: Totals, box: Box | None = SIMPLE_HEAD) -> Table:
    """Compare the route's cost with that of sending every turn to one tier."""
    rows = (
        ("All capable", totals.all_capable_cost, TIER_COLOURS["capable"]),
        ("This route", totals.cost, "cyan"),
        ("All efficient", totals.all_efficient_cost, TIER_COLOURS["efficient"]),
    )
    most = max(usd or 0 for _, usd, _ in rows) or 1
    table = _table("Estimated cost", _number_column(""), "", _number_column("Saves"), box=box)
    for label, usd, colour in rows:
        bar = Text("█" * round(_BAR_WIDTH * (usd or 0) / most), colour)
        saves = "" if label == "All capable" else _percent_saved(usd, totals.all_capable_cost)
        table.add_row(label, dollars(usd), bar, saves, style="bold" if label == "This route" else "")
    return table


def _sweep(report: Report, route: OfflineRoute) -> Table:
    """Tabulate what other thresholds and holds would have cost."""
    headers = ("confidenceThreshold", "capableHoldTurns", "Capable", "Switches", "Cost", "Est. saving")
    table = _table(*map(_number_column, headers), "")
    for setting in report.sweep:
        threshold, hold, totals = setting.confidence_threshold, setting.capable_hold_turns, setting.totals
        own = (threshold, hold) == (route.spec.confidence_threshold, route.spec.capable_hold_turns)
        cells = (_share(totals), f"{totals.switches:,}", dollars(totals.cost), _saving(totals))
        table.add_row(f"{threshold:g}", str(hold), *cells, "yours" * own, style="bold" if own else "")
    return table


def _remarks(report: Report, route: OfflineRoute) -> list[str]:
    """List the assumptions and gaps behind the figures."""
    totals, guessed = report.totals, report.totals.turns - report.measured_turns
    remarks = [
        f"Each backend has its own {CACHE_SECONDS // 60}-minute prompt cache, so a switch pays to warm it."
    ]
    if guessed:
        remarks.append(f"{counted(guessed, 'turn')} had no token counts; those are estimated from the text.")
    if None in (totals.all_capable_cost, totals.all_efficient_cost):
        remarks.append("To compare costs, give both tiers' ModelBackends with a `price` or a `catalogModel`.")
    if route.spec.classifier:
        remarks.append("The classifier was not called. It would decide the fall_open turns, at its own cost.")
    if report.skipped:
        remarks.append(f"Skipped {counted(len(report.skipped), 'unreadable log')}, named above.")
    if report.other_files:
        remarks.append(f"{counted(report.other_files, 'other file')} held no conversation.")
    return remarks


def _share(totals: Totals) -> str:
    """The share of turns that went to the capable tier."""
    return f"{totals.capable_turns / totals.turns:.0%}"


def _saving(totals: Totals) -> str:
    return _percent_saved(totals.cost, totals.all_capable_cost)


def _percent_saved(usd: float | None, baseline: float | None) -> str:
    return f"{1 - usd / baseline:.0%}" if usd is not None and baseline else ""
