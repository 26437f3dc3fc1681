import json

import pytest

from tests.peers.conftest import fleet

__all__ = ["fleet"]


@pytest.fixture
def logged(capsys):
    """Returns the log lines of one event, from every pod, so far."""
    lines = []

    def logged(event="request"):
        lines.extend(map(json.loads, capsys.readouterr().out.splitlines()))
        return [line for line in lines if line["event"] == event]

    return logged
