"""How a command ends on an error."""

from typing import NoReturn

import typer

from turnout_gateway.analysis.text import plain


def fail(*problems: object) -> NoReturn:
    """Print each problem, and exit with status 1."""
    for problem in problems:
        typer.echo(f"{typer.style('error', fg='red')}: {plain(problem)}", err=True)
    raise typer.Exit(1)
