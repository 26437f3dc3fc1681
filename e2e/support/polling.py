"""Waits for something that another process does."""

import time


def eventually(check, timeout=60, every=0.1):
    """Polls until `check()` is truthy, and returns what it gave. The timeout only ends a hang."""
    deadline = time.monotonic() + timeout
    while not (result := check()):
        assert time.monotonic() < deadline, f"Still {result!r} after {timeout} s"
        time.sleep(every)
    return result
