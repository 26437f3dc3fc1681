"""Opens the report's page in headless Chromium, and checks what a reader would see.

With E2E_SCREENSHOTS set to a folder, each page's screenshot is saved there.
"""

import html
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.report.logs import arms_of, crowded, run, with_every_name

CHROMIUM = shutil.which("chromium")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="chromium is not on the PATH")
FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-first-run",
    "--hide-scrollbars",
    # So that the frame's script may measure the page in it.
    "--allow-file-access-from-files",
    # Chromium does not start as root with its sandbox.
    *(["--no-sandbox"] if os.geteuid() == 0 else []),
]
FRAME = Path(__file__).with_name("frame.html")


@pytest.fixture
def look(tmp_path, request):
    """Returns what `frame.html` measured on the report of some lines, at one width."""

    def look(lines, width):
        run("-", "--finished", "--html", tmp_path / "report.html", lines=lines)
        frame = Path(shutil.copy(FRAME, tmp_path))
        command = [CHROMIUM, *FLAGS, f"--user-data-dir={tmp_path / 'profile'}", f"--window-size={width},7000"]
        if folder := os.environ.get("E2E_SCREENSHOTS"):
            command.append(f"--screenshot={Path(folder, request.node.name)}.png")
        command += ["--dump-dom", f"{frame.as_uri()}?{width}"]
        dom = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True).stdout
        return json.loads(html.unescape(re.search(r"<pre hidden[^>]*>(.+?)</pre>", dom, re.DOTALL)[1]))

    return look


@pytest.mark.parametrize("width", [1200, 1000, 680, 360])
def test_eight_arms_and_200_clients_fit_the_width_and_each_dot_is_where_its_axis_says(look, width):
    lines = crowded()
    seen, arms = look(lines, width), arms_of(lines).values()

    assert seen["summaries"] == [arm["summary"] for arm in arms]
    assert seen["width"] <= width
    assert seen["fetched"] == []
    assert "186 more" in seen["text"]
    assert "client-199" not in seen["text"]
    assert len(seen["charts"]) == 5
    for chart in seen["charts"].values():
        assert chart["plotWidth"] >= 120
        assert chart["leastTickGap"] > 2
    solved = [arm["solved"]["value"] for arm in arms]
    assert seen["charts"]["Solved"]["dots"] == pytest.approx(solved, abs=0.01)


def test_a_name_that_looks_like_markup_is_shown_as_text_and_wraps(look):
    name = "</style></title><img src=x><script>1</script>" + "w" * 200
    seen = look(with_every_name(name), 360)
    assert seen["summaries"][0].startswith(name)
    assert not {"img", "script"} & set(seen["tags"])
    assert seen["width"] <= 360
