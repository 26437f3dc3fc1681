"""The command line of `turnout explain`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from turnout_gateway.analysis import saved
from turnout_gateway.cli.routes import route_or_fail, split_manifests
from turnout_gateway.cli.terminal import fail


def explain(
    files: Annotated[
        list[Path],
        typer.Argument(metavar="REQUEST.json", help="A saved Chat Completions, Messages or Responses body."),
    ],
    paths: Annotated[
        list[Path],
        typer.Option("--file", "-f", metavar="FILE_OR_DIR", help="A manifest, or a directory of them."),
    ],
    route: Annotated[
        str | None, typer.Option(metavar="NAME", help="The StageRoute. Default: the request's model.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Show how a StageRoute decides one request, and on what evidence. Calls no model."""
    # Imported here, so that a serving gateway carries none of this.
    from turnout_gateway.analysis.console import plain_console
    from turnout_gateway.analysis.explain.display import show
    from turnout_gateway.analysis.explain.report import explanation

    *more_paths, file = files
    if split_manifests([file])[0]:
        fail("give the saved request last, after the manifests")
    try:
        body = saved.parse_json(saved.read_text(file), file)
        if not saved.is_request(body):
            raise saved.Unreadable(file, None, "is no request: it has neither `messages` nor `input`")
        request = saved.read_request(body, file, None)
    except saved.Unreadable as error:
        fail(f"{error}. For a log, use `turnout replay`" if file.suffix == ".jsonl" else error)
    report = explanation(route_or_fail([*paths, *more_paths], route, preferred=request.model), request)
    if as_json:
        typer.echo(json.dumps(report, indent=2))
    else:
        show(plain_console(), report)
