"""Opens Claude Code and Codex as a person would, past their first-run questions and ready for a prompt."""

import json
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from .harness import Workspace
from .launchers import claude_code_settings, configure_codex
from .terminal import Terminal, open_terminal


@asynccontextmanager
async def interactive_claude_code(
    base_url: str,
    tmp_path: Path,
    *,
    key: str = "dummy",
    settings: Mapping[str, object] = {},
    env: Mapping[str, str] = {},
) -> AsyncIterator[Terminal]:
    """`settings` is the user's settings.json."""
    workspace = Workspace(tmp_path)
    answers = {
        "hasCompletedOnboarding": True,
        "customApiKeyResponses": {"approved": [key[-20:]]},
        "projects": {str(workspace.repo): {"hasTrustDialogAccepted": True}},
    }
    (workspace.home / ".claude.json").write_text(json.dumps(answers))
    (workspace.home / ".claude").mkdir()
    (workspace.home / ".claude" / "settings.json").write_text(json.dumps(settings))
    arguments = ["--permission-mode", "acceptEdits", "--allowedTools", "Bash,Read,Edit,Agent"]
    env = {**claude_code_settings(base_url, key, None), **env}
    async with open_terminal(workspace, "claude", arguments, env) as terminal:
        await terminal.shows("accept edits on")
        yield terminal


@asynccontextmanager
async def interactive_codex(
    base_url: str, tmp_path: Path, *, key: str = "dummy", arguments: Sequence[str] = ()
) -> AsyncIterator[Terminal]:
    workspace = Workspace(tmp_path)
    configure_codex(workspace, base_url, None)
    # Codex would otherwise start a background server, which outlives its terminal.
    arguments = ["--no-daemon", "-s", "danger-full-access", *arguments]
    async with open_terminal(workspace, "codex", arguments, {"TURNOUT_KEY": key}) as terminal:
        await terminal.shows("/repo")
        yield terminal
