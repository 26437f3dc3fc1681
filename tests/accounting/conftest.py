import json

import pytest


@pytest.fixture
def billed(capsys):
    """Gives a gateway's `request` log lines since the last call, once it has settled every request."""

    async def lines(running):
        await running.idle()
        logged = map(json.loads, capsys.readouterr().out.splitlines())
        return [line for line in logged if line["event"] == "request"]

    return lines
