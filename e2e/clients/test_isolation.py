"""The harness starts no client where a default route exists. The route here leads nowhere."""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
LAUNCH = """
import asyncio, pathlib, sys
from e2e.support.clients import codex
asyncio.run(codex("http://127.0.0.1:1", pathlib.Path(sys.argv[1]), arguments=["--help"]))
"""


def test_a_default_route_is_refused(tmp_path):
    with_route = ["sh", "-c", 'ip route add default dev lo && exec "$@"', "sh"]
    command = [ROOT / "e2e/support/isolated", *with_route, sys.executable, "-c", LAUNCH, tmp_path]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert "must have no route out" in result.stderr
    assert not list(tmp_path.rglob("client.out"))
