"""The command line of `turnout replay`."""

import json
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from turnout_gateway.analysis.text import plain
from turnout_gateway.cli.routes import route_or_fail, split_manifests
from turnout_gateway.cli.terminal import fail


def replay(
    transcripts: Annotated[
        list[Path],
        typer.Argument(
            metavar="TRANSCRIPT",
            help="Claude Code or Codex logs, saved requests, JSON Lines with `messages`, or folders of them.",
        ),
    ],
    paths: Annotated[
        list[Path],
        typer.Option("--file", "-f", metavar="FILE_OR_DIR", help="A manifest, or a directory of them."),
    ],
    route: Annotated[
        str | None, typer.Option(metavar="NAME", help="The StageRoute, if there are several.")
    ] = None,
    sweep: Annotated[bool, typer.Option("--sweep", help="Compare other thresholds and holds.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Show what a StageRoute would have done with your own agent runs, and its cost. Calls no model."""
    # Imported here, so that a serving gateway carries none of this.
    from rich.console import Console
    from rich.progress import track

    from turnout_gateway.analysis.console import plain_console
    from turnout_gateway.analysis.replay.display import show
    from turnout_gateway.analysis.replay.logs import find_files
    from turnout_gateway.analysis.replay.report import Report, settings_around

    more_paths, transcripts = split_manifests(transcripts)
    chosen = route_or_fail([*paths, *more_paths], route)
    report = Report(chosen.name, sweep=settings_around(chosen.spec) if sweep else [])
    errors, named = Console(stderr=True), set(transcripts)
    files = find_files(transcripts)
    for file in track(files, "Replaying", console=errors, transient=True, disable=not errors.is_terminal):
        report.add_file(file, chosen, named=file in named)

    for each in report.skipped:
        place = f"{each.file}:{each.line}" if each.line else each.file
        typer.echo(f"{typer.style('skipped', fg='yellow')}: {plain(place)}: {plain(each.cause)}", err=True)
    if as_json:
        typer.echo(json.dumps(msgspec.to_builtins(report), indent=2))
    if not report.runs:
        fail("found no run. Claude Code's logs are in ~/.claude/projects, Codex's in ~/.codex/sessions")
    if not as_json:
        show(plain_console(), report, chosen)
