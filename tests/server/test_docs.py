"""The manual's tables say what the code does."""

import re
from pathlib import Path

from tests.support.manifests import backend
from tests.support.running import request_body
from turnout_gateway.agents.callers import SESSION_HEADERS
from turnout_gateway.settings import MIB, Settings

DOCS = Path(__file__).parents[2] / "docs"
SET_BY_THE_COMMAND = {"pod", "host", "peer_host", "keys_optional"}


def test_every_setting_is_listed_with_its_default():
    def value(text):
        number, _, unit = text.strip().replace(",", "").partition(" ")
        return float(number) * (MIB if unit == "MiB" else 1) if number else ""

    rows = re.findall(r"^\| `TURNOUT_(\w+)` \|([^|]*)\|", (DOCS / "faults.md").read_text(), re.MULTILINE)
    names = set(Settings.__struct_fields__) - SET_BY_THE_COMMAND
    assert {name.lower(): value(text) for name, text in rows} == {n: getattr(Settings(), n) for n in names}


def test_session_headers_are_listed_in_their_order():
    table = (DOCS / "http.md").read_text().partition("| Header | Sent by |")[2].partition("\n\n")[0]
    assert tuple(re.findall("`(.+?)`", table)) == SESSION_HEADERS


async def test_every_listed_endpoint_answers(model, gateway):
    running = await gateway(backend("name", model))
    await running.post("chat", request_body("chat", "name"), {"x-turnout-session-id": "id"})
    await running.idle()
    endpoints = re.findall(r"`(GET|POST) (/\S+)`", (DOCS / "http.md").read_text())
    assert len(endpoints) > 10
    for method, path in endpoints:
        result = await (running.get(path.lower()) if method == "GET" else running.post(path, {}))
        assert result.status == (200 if method == "GET" else 400), path
