"""Made-up log lines in the gateway's format, and a way to run `turnout report` on them."""

import json
import random
from datetime import UTC, datetime, timedelta

from typer.testing import CliRunner

from turnout_gateway.cli.main import app
from turnout_gateway.telemetry.audit import session_hash

START = datetime(2030, 1, 1, tzinfo=UTC)
_ids = random.Random(0)


def event(name, minute=0, **fields):
    time = (START + timedelta(minutes=minute)).isoformat(timespec="milliseconds")
    return {"time": time, "level": "info", "event": name, **fields}


def request(session="one", arm="strong", usd=1.0, minute=0, **fields):
    """A request that opens its session on the SplitRoute `team`, unless `fields` say otherwise."""
    line = {
        "request_id": f"req_{_ids.getrandbits(96):024x}",
        "pod": "turnout-0",
        "client": "ci",
        "session": session_hash(session),
        "route": "team",
        "requested_model": "team",
        "work": "main",
        "opens_task": True,
        "format": "anthropic_messages",
        "stream": True,
        "status": 200,
        "error": None,
        "arm": arm,
        "backend": "big" if arm == "strong" else "small",
        "tier": None,
        "decision": None,
        "reason": None,
        "score": None,
        "fallbacks": [],
        "tokens": {"input": 100, "cached": 800, "cache_creation": 0, "output": 100},
        "cost_usd": usd,
        "baseline_usd": None,
        "latency_ms": 1000.0,
        "experiment": "0a1b2c3d4e5f",
        "control": "strong",
        "arm_share": 0.5,
        "rule": None,
        "opens_session": True,
        "session_inferred": False,
    }
    return event("request", minute, **line | fields)


def later(session="one", arm="strong", usd=1.0, minute=1, **fields):
    """A request that does not open its session."""
    return request(session, arm, usd, minute, opens_session=False, **fields)


def outcome(session="one", solved=True, minute=2, client="ci"):
    return event(
        "outcome", minute, pod="turnout-0", client=client, session=session_hash(session), solved=solved
    )


def sessions(arm, costs, solved=(), **fields):
    """A session of one request for each cost. The first of them have the outcomes in `solved`."""
    lines = [request(f"{arm}-{number}", arm, usd, **fields) for number, usd in enumerate(costs)]
    return lines + [outcome(f"{arm}-{number}", each) for number, each in enumerate(solved)]


def crowded():
    """Two weeks of logs with 8 arms and 200 clients. One arm is unpriced, one fails and one is tiny."""
    chance, lines = random.Random(0), []
    names = [
        "strong",
        "planned",
        "staged",
        "advised",
        "reviewed-by-the-strong-model",
        "small",
        "local",
        "trial",
    ]
    for number in range(3000):
        arm = "trial" if number < 3 else chance.choice(names[:-1])
        session, client = (
            f"session-{number}",
            f"client-{int(200 * chance.random() ** 2) if number > 199 else number}",
        )
        price = (0.04, 0.022, 0.03, 0.039, 0.055, 0.012, None, 0.03)[names.index(arm)]
        fields = {"client": client, "arm_share": 0.001 if arm == "trial" else 0.1427, "baseline_usd": 0.3}
        minute, turns = number * 6.7, 1 + int(chance.expovariate(0.5))
        for turn in range(turns):
            usd = price and round(5 * price * chance.lognormvariate(0, 1), 6)
            status = 503 if arm == "advised" and number % 9 == 0 and turn == turns - 1 else 200
            more = {"opens_session": turn == 0, "status": status, "estimated": number % 500 == 7}
            backend = {"backend": "vllm"} if price is None else {}
            lines.append(request(session, arm, usd, minute + turn, **fields | more | backend))
        lines.append(
            outcome(session, chance.random() < (0.5 if arm == "small" else 0.72), minute + turns, client)
        )
    return lines


def with_every_name(name):
    """Logs in which `name` is in every name: of the route, digest, client, backend and arms."""
    fields = dict.fromkeys(("route", "experiment", "client", "backend", "control"), name)
    return [request("a", name, **fields), request("b", f"{name}2", None, **fields)]


def text_of(lines):
    return "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines)


def run(*arguments, lines=None, data=None):
    """Run the command, with `lines` or `data` on standard input."""
    data = data if lines is None else text_of(lines)
    command = ["report", *map(str, arguments)]
    return CliRunner().invoke(app, command, input=data, env={"COLUMNS": "80"}, catch_exceptions=False)


def report_of(lines, *arguments, finished=True):
    result = run("-", "--json", *arguments, *["--finished"] * finished, lines=lines)
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def experiment_of(lines, *arguments, **options):
    (experiment,) = report_of(lines, *arguments, **options)["experiments"]
    return experiment


def arms_of(lines, *arguments, **options):
    return {arm["name"]: arm for arm in experiment_of(lines, *arguments, **options)["arms"]}


def warnings_of(part):
    """The messages of a report's or an experiment's warnings, by code."""
    return {warning["code"]: warning["message"] for warning in part["warnings"]}
