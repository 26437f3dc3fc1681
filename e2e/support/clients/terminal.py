"""Runs a client's interactive interface in tmux, so that a test can type into it and read its screen."""

import asyncio
import contextlib
import os
import shutil
import signal
import time
from collections.abc import AsyncIterator, Callable, Mapping, Sequence

from .harness import Workspace

HANG_SECONDS = 120


class Terminal:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace

    async def screen(self) -> str:
        return await self.tmux("capture-pane", "-p", "-J")

    async def shows(self, text: str) -> None:
        """Waits until `text` is on the screen."""
        await self.until(lambda screen: text in screen)

    async def until(self, check: Callable[[str], object]) -> None:
        """Waits until `check(screen)` is truthy. The timeout only ends a hang."""
        deadline = time.monotonic() + HANG_SECONDS
        while not check(screen := await self.screen()):
            assert time.monotonic() < deadline, f"Still waiting, with this on the screen:\n{screen}"
            await asyncio.sleep(0.1)

    async def press(self, *keys: str) -> None:
        await self.tmux("send-keys", *keys)

    async def enter(self, line: str) -> None:
        """Types a line and submits it."""
        # A bracketed paste has a marked end. Without one, a client may take the Enter for more pasted text.
        await self.tmux("set-buffer", line, ";", "paste-buffer", "-p")
        await self.shows(line)
        await self.press("Enter")

    async def tmux(self, *arguments: str, env: Mapping[str, str] = {}) -> str:
        # The socket is this terminal's own. Its path is relative, as a socket's path must be short.
        process = await asyncio.create_subprocess_exec(
            *(shutil.which("tmux") or "tmux", "-S", "tmux.socket", "-f", "/dev/null", *arguments),
            cwd=self.workspace.root,
            env={**self.workspace.env, **env},
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
        )
        output, _ = await process.communicate()
        assert process.returncode == 0, f"tmux {arguments[0]} failed"
        return output.decode(errors="replace")


@contextlib.asynccontextmanager
async def open_terminal(
    workspace: Workspace, program: str, arguments: Sequence[str], env: Mapping[str, str]
) -> AsyncIterator[Terminal]:
    terminal, command = Terminal(workspace), [await workspace.prepare(program), *arguments]
    pid = await terminal.tmux(
        # If the client exits, its last screen stays to say why.
        *("set-option", "-g", "remain-on-exit", "on", ";"),
        *("new-session", "-d", "-x", "160", "-y", "60", "-c", str(workspace.repo), "-P", "-F", "#{pane_pid}"),
        *command,
        env=env,
    )
    try:
        yield terminal
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(int(pid), signal.SIGKILL)
        await terminal.tmux("kill-server")
