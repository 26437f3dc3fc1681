"""Prints a report in a terminal. It reads the same without colour."""

from rich.box import SIMPLE_HEAD
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from turnout_gateway.analysis.report import tables
from turnout_gateway.analysis.report.charts import Chart, Row, chart_of
from turnout_gateway.analysis.report.numbers import interval, percent, period
from turnout_gateway.analysis.report.results import Caution, Comparison, Report
from turnout_gateway.analysis.text import plain

_SPEND_ROWS = 10
_BAR_WIDTH = 16
_NAME_WIDTH = 32


def show(console: Console, report: Report) -> None:
    for experiment in report.experiments:
        about = f"  experiment {plain(experiment.digest)}, {period(experiment.start, experiment.end)}"
        console.print(
            Text.assemble((f"Route {plain(experiment.route)}", "bold"), (about, "dim")), "", sep="\n"
        )
        for comparison, inferred in tables.comparisons_of(experiment):
            if inferred:
                console.print(Text.assemble(("Sessions with no id. ", "bold"), tables.ABOUT_INFERRED, "\n"))
            _show_comparison(console, comparison)
    if not report.experiments:
        console.print(tables.NO_EXPERIMENT, end="\n\n")
    console.print(Text.assemble(("Spend", "bold"), (f"  {period(report.start, report.end)}", "dim")))
    console.print(tables.spend_remark(report.spend))
    _show_warnings(console, report.warnings)
    console.print(_spend(tables.spend_tables(report.spend, _SPEND_ROWS)))


def _show_comparison(console: Console, comparison: Comparison) -> None:
    for arm in comparison.arms:
        # Unwrapped, so that a sentence can be copied or searched for.
        console.print(plain(arm.summary), style="bold", soft_wrap=True)
    console.print()
    console.print(tables.left_out_remark(comparison))
    _show_warnings(console, comparison.warnings)
    if any(arm.sessions for arm in comparison.arms):
        console.print(_figures(comparison))
    if any(tables.has_estimate(arm, comparison) for arm in comparison.arms):
        console.print(tables.ABOUT_ESTIMATE, style="dim")
    console.print()


def _show_warnings(console: Console, warnings: list[Caution]) -> None:
    for warning in warnings:
        console.print(Text.assemble(("Warning: ", "yellow"), plain(warning.message)))


def _table(remark_header: str = "") -> Table:
    """A table of a name, a number, a bar and a remark."""
    return Table(
        Column(overflow="fold", max_width=_NAME_WIDTH),
        Column(justify="right", no_wrap=True),
        Column(no_wrap=True),
        Column(remark_header, overflow="fold"),
        box=SIMPLE_HEAD,
        show_header=bool(remark_header),
        pad_edge=False,
        collapse_padding=True,
    )


def _figures(comparison: Comparison) -> Table:
    table = _table("95% interval")
    table.add_row("Sessions", style="bold")
    for arm in comparison.arms:
        table.add_row(f"  {plain(arm.name)}", f"{arm.sessions:,}")
    for measure in (tables.SAVING, tables.COST, tables.TURNS, tables.SOLVED, tables.COST_PER_SOLVED):
        if not (chart := chart_of(comparison, measure)):
            continue
        table.add_row(measure.title, style="bold")
        for row in chart.rows:
            value, remark = "unknown", ""
            if row.figure:
                value, remark = measure.write(row.figure.value), interval(row.figure, measure.write)
            table.add_row(f"  {plain(row.name)}", value, _interval_bar(chart, row), remark)
            if row.estimate is not None:
                table.add_row("    same-turns estimate", percent(row.estimate), style="dim")
    return table


def _interval_bar(chart: Chart, row: Row) -> Text:
    if row.figure is None:
        return Text()

    def cell(value: float) -> int:
        return round(chart.position(value) * (_BAR_WIDTH - 1))

    cells = [" "] * _BAR_WIDTH
    low, high = cell(row.figure.low), cell(row.figure.high)
    cells[low : high + 1] = "─" * (high + 1 - low)
    cells[cell(0)] = "│"
    cells[cell(row.figure.value)] = "●"
    return Text("".join(cells), "cyan")


def _spend(groups: list[tables.SpendTable]) -> Table:
    table = _table()
    for group in groups:
        table.add_row(group.title, style="bold")
        for row in group.shown:
            bar = Text("█" * round(_BAR_WIDTH * group.fill(row)), "cyan")
            table.add_row(f"  {plain(row.name)}", row.amount, bar, row.remark)
        if group.rest:
            rest = group.rest_as_one
            table.add_row(f"  {rest.name}", rest.amount, "", rest.remark, style="dim")
    return table
