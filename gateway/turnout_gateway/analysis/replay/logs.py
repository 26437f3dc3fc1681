"""Finds the runs in users' files."""

from collections.abc import Iterator, Sequence
from io import StringIO
from pathlib import Path
from typing import Any

from turnout_gateway.analysis.replay.claude_code import ClaudeCodeLog
from turnout_gateway.analysis.replay.codex import CodexLog
from turnout_gateway.analysis.replay.runs import Run, Segment
from turnout_gateway.analysis.saved import Unreadable, is_request, parse_json, read_text
from turnout_gateway.wires.codec import Json

_SUFFIXES = (".jsonl", ".json", ".ndjson")

Rows = list[tuple[int, Any]]


def find_files(paths: Sequence[Path]) -> list[Path]:
    """List the named files and every JSON file under the named folders, each once."""
    found: dict[Path, Path] = {}
    for path in paths:
        inside = (file for file in path.rglob("*") if file.suffix.lower() in _SUFFIXES and file.is_file())
        for file in sorted(inside) if path.is_dir() else [path]:
            found.setdefault(file.resolve(), file)
    return list(found.values())


def read_runs(file: Path) -> Iterator[Run | Unreadable]:
    """Yield a file's runs, and an `Unreadable` for each fault. JSON that is not a log yields nothing."""
    try:
        rows, faults = _rows(file)
        objects = [(line, row) for line, row in rows if isinstance(row, dict)]
        for kind in (ClaudeCodeLog, CodexLog):
            if any(kind.recognises(row) for _, row in objects):
                # Refuse a log with a bad line in the middle, since every later turn would be misjudged.
                # A bad last line only means that the session is still being written.
                if faults and (faults[0].line or 0) < rows[-1][0]:
                    raise faults[0]
                yield from _runs_of_log(kind(file.stem), objects, file)
                yield from faults
                return
    except Unreadable as error:
        yield error
        return
    if any(is_request(row) for _, row in rows):
        for line, row in rows:
            if is_request(row):
                yield _saved_request(row, f"{file.stem}:{line}" if len(rows) > 1 else file.stem, line)
            else:
                yield Unreadable(file, line, "has neither `messages` nor `input`")
    elif objects and all("role" in row for _, row in objects) and not faults:
        yield _saved_request({"messages": [row for _, row in objects]}, file.stem, 1)
    else:
        del faults[1:]
    yield from faults


def _rows(file: Path) -> tuple[Rows, list[Unreadable]]:
    """Parse a file into values with their line numbers, and a fault for each line that is not JSON.

    The values are the lines of JSON Lines, the items of an array, or the one value of any other JSON.
    """
    text = read_text(file)
    try:
        document = parse_json(text, file)
    except Unreadable as error:
        document_error = error
    else:
        return [(1, each) for each in (document if isinstance(document, list) else [document])], []
    rows: Rows = []
    faults = []
    for number, line in enumerate(StringIO(text, newline=None), 1):
        if line.strip() in ("{", "[") and not rows:
            raise document_error  # It is one indented document, whose lines mean nothing alone.
        if line.strip():
            try:
                rows.append((number, parse_json(line.rstrip(), file, number)))
            except Unreadable as error:
                faults.append(error)
    return rows, faults


def _runs_of_log(log: ClaudeCodeLog | CodexLog, rows: list[tuple[int, Json]], file: Path) -> list[Run]:
    for line, row in rows:
        try:
            log.add(row, line)
        except KeyError as error:
            raise Unreadable(file, line, f"lacks the field {error}") from None
        except (TypeError, AttributeError, ValueError, OverflowError):
            raise Unreadable(file, line, "has a field of the wrong type for this client's log") from None
    return log.runs()


def _saved_request(body: Json, name: str, line: int) -> Run:
    """Make a run of a request body's history. It is called `name` unless the body has an id."""
    history = body["messages"] if isinstance(body.get("messages"), list) else body["input"]
    messages = [{"role": "user", "content": history}] if isinstance(history, str) else history
    if messages and isinstance(messages[-1], dict) and messages[-1].get("role") == "exit":
        messages = messages[:-1]  # mini-swe-agent's record of how the run ended, which no model saw.
    own = body.get("id") or body.get("instance_id")
    format = "" if history is body.get("messages") else "openai_responses"
    return Run(own if isinstance(own, str) else name, format, [Segment(messages, line=line)], body)
