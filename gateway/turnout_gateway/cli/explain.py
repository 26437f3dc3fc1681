"""`turnout explain`: why one request goes to the tier that it does."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from turnout_gateway.agents.calls import tool_families
from turnout_gateway.analysis import saved
from turnout_gateway.analysis.offline_route import OfflineRoute, load_route, split_manifests
from turnout_gateway.cli.terminal import TIER_COLOURS, counted, fail, plain
from turnout_gateway.conversation.request import Request
from turnout_gateway.routing.stage.cascade import Cascade, note_for
from turnout_gateway.routing.stage.timeline import Timeline

_STATUS_COLOURS = {"failed": "red", "passed": "green"}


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
    report = _report(load_route([*paths, *more_paths], route, preferred=request.model), request)
    if as_json:
        typer.echo(json.dumps(report, indent=2))
    else:
        _show(report)


def _report(route: OfflineRoute, request: Request) -> dict[str, Any]:
    timeline = Timeline(request.items, tool_families(route.spec.tool_semantics))
    cascade, turns = Cascade(route.spec, timeline), len(timeline)
    decision, signals = cascade.decide(turns), cascade.signals(turns)
    again = set(timeline.failed_again(signals.window))
    return {
        "route": route.name,
        "format": request.format,
        "turns": turns,
        "window": [
            {
                "turn": step.turn + 1,
                "tool": step.action.call.name,
                "subject": step.action.subject[:500],
                "class": step.action.kind,
                "status": step.outcome.status,
                "severity": step.outcome.severity,
                "evidence": ": ".join(filter(None, (step.outcome.cause, step.outcome.line))),
                "failed_before": step in again,
            }
            for step in signals.window
        ],
        "dimensions": asdict(signals.dimensions),
        "score": round(decision.score, 4),
        "threshold": route.spec.confidence_threshold,
        "tier": decision.tier,
        "backend": route.backend_name(decision.tier),
        "decision": decision.source,
        "reason": decision.reason,
        "asks_classifier": bool(route.spec.classifier) and decision.source == "fall_open",
        "note": note_for(route.spec, decision),
    }


def _show(report: dict[str, Any]) -> None:
    # Imported here, because a serving gateway never draws a table.
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    console = Console(markup=False, emoji=False, highlight=False)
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
