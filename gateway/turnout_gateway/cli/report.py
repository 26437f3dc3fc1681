"""The command line of `turnout report`."""

import json
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from turnout_gateway.analysis.text import plain
from turnout_gateway.cli.terminal import fail


def report(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="LOG...", help="The gateways' logs, gzipped or not. - is standard input."),
    ],
    outcomes: Annotated[
        Path | None, typer.Option(metavar="FILE", help='JSON Lines of {"session": ID, "solved": true}.')
    ] = None,
    finished: Annotated[
        bool, typer.Option("--finished", help="Also compare the sessions that were active as the logs end.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the report as JSON.")] = False,
) -> None:
    """Compare what a SplitRoute's arms cost and solved, and show spend, from the gateways' logs."""
    # Imported here, so that neither `--help` nor a serving gateway loads NumPy.
    from turnout_gateway.analysis.report.build import build_report
    from turnout_gateway.analysis.report.files import STDIN, InputError
    from turnout_gateway.analysis.report.logs import read_logs
    from turnout_gateway.analysis.report.outcomes import read_outcomes

    if [*paths, outcomes].count(STDIN) > 1:
        fail("standard input can be read only once")
    try:
        given_outcomes = read_outcomes(outcomes) if outcomes else []
        logs = read_logs(paths)
    except InputError as error:
        fail(error)
    result = build_report(logs, given_outcomes, finished=finished)
    for note in logs.skipped.notes():
        typer.echo(f"{typer.style('note', fg='yellow')}: {plain(note)}", err=True)
    typer.echo(json.dumps(msgspec.to_builtins(result), indent=2, allow_nan=False))
