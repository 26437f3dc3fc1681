"""The console that reports are drawn on."""

from rich.console import Console


def plain_console() -> Console:
    """A console that shows users' text as it is, and reads no markup or emoji codes in it."""
    return Console(markup=False, emoji=False, highlight=False)
