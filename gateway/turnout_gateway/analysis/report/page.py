"""Writes a report as one HTML page, which needs no network and no script."""

from collections.abc import Sequence
from pathlib import Path

import jinja2

from turnout_api.text import printable
from turnout_gateway.analysis.report import numbers, sentences, tables
from turnout_gateway.analysis.report.charts import chart_of
from turnout_gateway.analysis.report.results import Report

_SPEND_ROWS = 14


def _visible(value: object) -> object:
    """Escape the characters of a name that would hide or reorder the text around it."""
    return printable(value) if type(value) is str else value


def render_page(report: Report, notes: Sequence[str] = (), banner: str = "") -> str:
    """The page. `notes` say what input was skipped, and `banner` stands above everything else."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(numbers=numbers, sentences=sentences, tables=tables, chart_of=chart_of)
    return environment.get_template("report.html").render(
        report=report, spend_tables=tables.spend_tables(report.spend, _SPEND_ROWS), notes=notes, banner=banner
    )
