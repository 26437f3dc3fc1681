import pytest

from turnout_gateway.telemetry.hub import Telemetry


@pytest.fixture
def settled(monkeypatch):
    """The record and the bill of each request that has been settled, on any pod."""
    found, finish = [], Telemetry.finish

    def watched(self, record, bill):
        found.append((record, bill))
        finish(self, record, bill)

    monkeypatch.setattr(Telemetry, "finish", watched)
    return found
