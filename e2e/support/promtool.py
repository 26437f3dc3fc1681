"""Runs promtool, Prometheus's checker, and fails the test if it objects."""

import subprocess


def promtool(*arguments, stdin=b""):
    done = subprocess.run(["promtool", *arguments], input=stdin, capture_output=True)
    assert done.returncode == 0, (done.stdout + done.stderr).decode()
