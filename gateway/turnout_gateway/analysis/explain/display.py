"""Prints an explanation for people to read."""

from typing import Any

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from turnout_gateway.analysis.text import TIER_COLOURS, counted, plain

_STATUS_COLOURS = {"failed": "red", "passed": "green"}


def show(console: Console, report: dict[str, Any]) -> None:
    console.print(f"Route {plain(report['route'])}, after {counted(report['turns'], 'assistant turn')}")
    table = Table(
        *("Turn", Column("Call", overflow="fold"), "Class", "Result", "Severity"),
        Column("Evidence", overflow="fold"),
        box=box.SIMPLE_HEAD,
    )
    for step in report["window"]:
        table.add_row(
            str(step["turn"]),
            plain(f"{step['tool']} {step['subject']}"[:80]),
            step["class"],
            Text(step["status"] + " again" * step["failed_before"], _STATUS_COLOURS.get(step["status"], "")),
            f"{step['severity']:.1f}",
            plain(step["evidence"]),
        )
    console.print(table if report["window"] else "\nThere are no tool results yet.\n")
    dimensions = ", ".join(f"{name.replace('_', ' ')} {n:.2g}" for name, n in report["dimensions"].items())
    console.print(f"Dimensions  {dimensions}")
    console.print(f"Score       {report['score']:+.3f}, against a threshold of {report['threshold']:g}")
    tier = (report["tier"], f"bold {TIER_COLOURS[report['tier']]}")
    because = f" ({plain(report['backend'])}) by {report['decision']}: {report['reason']}"
    console.print(Text.assemble("Decision    ", tier, because))
    if report["asks_classifier"]:
        console.print("            The gateway would ask the classifier first, and this is its fallback.")
    if report["note"]:
        console.print(f"Note        {plain(report['note'])}")
