import asyncio
import subprocess
import sys
import time

import pytest

from tests.telemetry.collector import attributes, collector
from tests.telemetry.records import BIG, SMALL, finish, record, stage_route, telemetry
from turnout_gateway.conversation.record import Attempt
from turnout_gateway.conversation.reply import Usage

TRACE, PARENT = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"


async def traced(monkeypatch, finished):
    async with collector() as collected:
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collected.url)
        hub = telemetry(finished.route)
        finish(hub, finished)
        await asyncio.to_thread(hub.close)
    return collected


async def test_each_upstream_call_is_a_span_in_the_callers_trace(monkeypatch):
    now = time.monotonic()
    calls = [
        Attempt(SMALL, "answer", started=now - 3, ended=now - 2, error="timeout"),
        Attempt(BIG, "answer", Usage(input=10, cached=90, output=5), started=now - 2, ended=now),
    ]
    finished = record(stage_route(), *calls, started=now - 3, traceparent=f"00-{TRACE}-{PARENT}-01")
    collected = await traced(monkeypatch, finished)
    failed, answered, request = collected.spans
    assert attributes(collected[0].resource)["service.name"] == "turnout-gateway"
    assert (request.trace_id.hex(), request.parent_span_id.hex()) == (TRACE, PARENT)
    assert failed.parent_span_id == answered.parent_span_id == request.span_id
    assert (attributes(failed)["error.type"], failed.status.code) == (
        "timeout",
        failed.status.STATUS_CODE_ERROR,
    )
    assert answered.name == "chat big-model"
    assert attributes(answered)["gen_ai.usage.input_tokens"] == 100
    assert (answered.end_time_unix_nano - answered.start_time_unix_nano) / 1e9 == pytest.approx(2)
    assert answered.end_time_unix_nano / 1e9 == pytest.approx(time.time(), abs=600)


async def test_the_standard_variables_are_obeyed_and_a_bad_traceparent_is_not(monkeypatch):
    monkeypatch.setenv("OTEL_SERVICE_NAME", "llm")
    collected = await traced(monkeypatch, record(stage_route(), traceparent="nonsense"))
    assert attributes(collected[0].resource)["service.name"] == "llm"
    assert [span.parent_span_id for span in collected.spans] == [b""]


@pytest.mark.parametrize(
    "setting", ["OTEL_TRACES_EXPORTER=none", "OTEL_SDK_DISABLED=true", "OTEL_EXPORTER_OTLP_PROTOCOL=grpc"]
)
async def test_nothing_is_sent_when_it_is_turned_off_or_cannot_be_understood(monkeypatch, capsys, setting):
    monkeypatch.setenv(*setting.split("="))
    assert not await traced(monkeypatch, record(stage_route()))
    assert ("http/protobuf" in capsys.readouterr().out) == ("grpc" in setting)


def test_opentelemetry_is_not_imported_unless_asked_for():
    script = (
        "import sys; from turnout_gateway.telemetry.hub import Ledger, Telemetry;"
        "Telemetry('pod', Ledger(1, 1), 1); sys.exit('opentelemetry' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], env={}).returncode == 0
