"""Reads an `--outcomes` file, and gives each session its outcome."""

from collections import defaultdict
from pathlib import Path

import msgspec

from turnout_gateway.analysis.report.files import InputError, name_of, read_lines
from turnout_gateway.analysis.report.logs import Logs
from turnout_gateway.analysis.report.results import OutcomeCounts
from turnout_gateway.analysis.report.sessions import SessionKey
from turnout_gateway.telemetry.audit import session_hash


class GivenOutcome(msgspec.Struct):
    """A line of an outcomes file. `session` is the id that the client sent, or the hash in the logs."""

    session: str | int
    solved: bool
    client: str | None = None


def read_outcomes(path: Path) -> list[GivenOutcome]:
    """Read the file. A bad line raises `InputError`, because skipping it would change what was solved."""
    outcomes = []
    for number, line in enumerate(read_lines(path), 1):
        if line.isspace():
            continue
        try:
            outcomes.append(msgspec.json.decode(line, type=GivenOutcome))
        except (ValueError, RecursionError) as error:
            example = '{"session": "ID", "solved": true}'
            raise InputError(f"{name_of(path)}:{number}: {error}. Each line must be like {example}") from None
    return outcomes


def apply_outcomes(logs: Logs, from_file: list[GivenOutcome]) -> OutcomeCounts:
    """Set `solved` on the sessions. The file wins over the logs, and its later lines over earlier ones."""
    counts = OutcomeCounts()
    if not (logs.outcomes or from_file):
        return counts
    keys_by_hash: dict[str | None, list[SessionKey]] = defaultdict(list)
    for key in logs.sessions:
        keys_by_hash[key.session].append(key)

    def find(hashed: str | None, client: str | None) -> list[SessionKey]:
        return [key for key in keys_by_hash.get(hashed, ()) if client in (None, key.client)]

    def apply(keys: list[SessionKey], solved: bool) -> None:
        for key in keys:
            logs.sessions[key].solved = solved
        counts.matched += bool(keys)
        counts.unmatched += not keys
        counts.ambiguous += len({key.client for key in keys}) > 1

    for (client, hashed), logged in logs.outcomes.items():
        apply(find(hashed, client), not logged.unsolved)
    for outcome in from_file:
        given = str(outcome.session)
        apply(find(session_hash(given), outcome.client) or find(given, outcome.client), outcome.solved)
    return counts
