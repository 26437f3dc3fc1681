"""However the logs were saved, they give the same report."""

import gzip
import json
import zlib

import pytest

from tests.report.logs import event, report_of, request, run, sessions, text_of
from turnout_gateway.analysis.report import files

CALLS = [
    {"backend": "big", "tokens": 5, "cost_usd": 0.25},
    {"backend": "small", "tokens": 5, "cost_usd": 0.75},
]
LINES = [
    *sessions("strong", [1.5, 2.5, 4], [True, False]),
    *sessions("cheap", [0.5, 1], [True], client="ci"),
    request("advised", client='zoë {"a"}', calls=CALLS),
    event("draining", minute=45),
]
PLAIN = text_of(LINES)
STAMP = "2030-01-01T00:00:00.123456789Z"


def otlp(value):
    if isinstance(value, dict):
        return {"kvlistValue": {"values": [{"key": key, "value": otlp(each)} for key, each in value.items()]}}
    if isinstance(value, list):
        return {"arrayValue": {"values": [otlp(each) for each in value]}}
    kinds = {str: "stringValue", bool: "boolValue", int: "intValue", float: "doubleValue"}
    return {} if value is None else {kinds[type(value)]: str(value) if type(value) is int else value}


def otlp_batch(bodies):
    return {"resourceLogs": [{"scopeLogs": [{"logRecords": [{"body": otlp(body)} for body in bodies]}]}]}


def cloud_logging(line):
    """It moves `time` out of the line, and makes every number a float."""
    payload = json.loads(line, parse_int=float)
    return {"timestamp": payload.pop("time"), "jsonPayload": payload}


def each_line(write):
    written = map(write, PLAIN.splitlines())
    return "".join((line if isinstance(line, str) else json.dumps(line)) + "\n" for line in written)


FORMS = {
    "kubectl --prefix --timestamps": each_line(lambda line: f"[pod/turnout-0/gateway] {STAMP} {line}"),
    "CRI": each_line(lambda line: f"{STAMP} stdout F {line}"),
    "CRI in parts": each_line(lambda line: f"{STAMP} stdout P {line[:50]}\n{STAMP} stdout F {line[50:]}"),
    "Docker": each_line(lambda line: {"log": line + "\n", "stream": "stdout", "time": STAMP}),
    "Fluent Bit": each_line(
        lambda line: f"kube.log: {json.dumps([1.5, {'log': f'{STAMP} stdout F {line}'}])}"
    ),
    "Fluent Bit, merged": each_line(
        lambda line: json.loads(line) | {"log": line, "kubernetes": {"pod": "a"}}
    ),
    "Vector": each_line(lambda line: {"message": line, "timestamp": STAMP}),
    "logcli": each_line(lambda line: f'{STAMP} {{app="turnout"}} {line}'),
    "logcli as JSON": each_line(lambda line: {"labels": {}, "line": line, "timestamp": STAMP}),
    "Loki's API": json.dumps(
        {"data": {"result": [{"values": [["1", line] for line in PLAIN.splitlines()]}]}}
    ),
    "OTLP": json.dumps(otlp_batch(PLAIN.splitlines())),
    "OTLP, parsed": json.dumps(otlp_batch(LINES)),
    "Cloud Logging": each_line(cloud_logging),
    "gcloud": json.dumps([cloud_logging(line) for line in PLAIN.splitlines()], indent=2),
    "Elastic": each_line(lambda line: {"_source": {"event": {"dataset": "logs"}, "message": line}}),
    "wrapped twice": each_line(lambda line: {"message": json.dumps({"log": line})}),
    "no nulls": each_line(lambda line: {k: v for k, v in json.loads(line).items() if v is not None}),
    "jq": each_line(lambda line: json.dumps(json.loads(line), indent=2, ensure_ascii=False)),
    "Windows": "\ufeff" + PLAIN.replace("\n", "\r\n"),
}


@pytest.fixture(scope="module")
def expected():
    return report_of(LINES, finished=False)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_report_and_skips_nothing(form, expected):
    result = run("-", "--json", data=FORMS[form].encode())
    assert (json.loads(result.stdout), result.stderr) == (expected, "")


def test_overlapping_files_in_any_form_and_order_count_no_request_twice(tmp_path, expected):
    first, second = tmp_path / "first.log", tmp_path / "second"
    first.write_text(text_of(LINES[:4]))
    second.write_bytes(gzip.compress(FORMS["Docker"].encode()))
    for paths in ((first, second, "-"), ("-", second, first)):
        result = run(*paths, "--json", data=gzip.compress(PLAIN.encode()))
        assert json.loads(result.stdout) == expected
        assert result.stderr == "note: Skipped 9 lines that repeated a request.\n"


@pytest.mark.parametrize("form", ["CRI", "Docker", "jq"])
@pytest.mark.parametrize("between", ["", "\n"])
def test_a_copy_that_is_cut_short_is_counted_and_harms_nothing_after_it(form, between, expected):
    cut = FORMS[form][:120] + between
    result = run("-", "--json", data=cut + PLAIN)
    assert json.loads(result.stdout) == expected
    assert "Skipped 1 line that could not be read" in result.stderr


def test_a_gzip_that_is_cut_short_is_read_up_to_the_cut(expected):
    packer = zlib.compressobj(wbits=31)
    result = run(
        "-", "--json", data=packer.compress(f'{PLAIN}{{"ti'.encode()) + packer.flush(zlib.Z_SYNC_FLUSH)
    )
    assert json.loads(result.stdout) == expected
    assert "standard input is cut short or damaged" in result.stderr


@pytest.mark.parametrize(
    "wrong",
    [
        {"cost_usd": float("nan")},
        {"cost_usd": -1},
        {"time": "yesterday"},
        {"time": "0001-01-01T00:00:00Z"},
        {"client": []},
        {"status": None},
    ],
)
def test_a_line_with_a_wrong_field_is_skipped_and_counted(wrong, expected):
    result = run("-", "--json", lines=[*LINES, request() | wrong])
    assert json.loads(result.stdout) == expected
    assert "Skipped 1 line that could not be read" in result.stderr


def test_other_programs_lines_are_skipped_and_counted(expected):
    others = b'Defaulted container "gateway"\n\n{"msg": "hello"}\n\xff\x00\n' + b'{"a":' * 100_000 + b"\n"
    result = run("-", "--json", data=others + PLAIN.encode())
    assert json.loads(result.stdout) == expected
    assert "Skipped 3 lines that a gateway did not write" in result.stderr


@pytest.mark.parametrize("data", [b"", b"hello\n", b"\x1f\x8bnot gzip", PLAIN.encode("utf-16")])
def test_no_usable_line_is_an_error(data):
    result = run("-", "--json", data=data)
    assert (result.exit_code, result.stdout) == (1, "")
    assert result.stderr.startswith("error: found no request line in standard input.")


@pytest.mark.parametrize(
    "data", ["x" * 2000, "{\n" + '  "a": 1,\n' * 200, f"{STAMP} stdout P 0123456789\n" * 200]
)
def test_a_record_past_the_limit_is_refused(monkeypatch, data):
    monkeypatch.setattr(files, "MAX_RECORD_CHARACTERS", 1000)
    assert "has a record of more than 1,000 characters" in run("-", data=data).stderr


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        (["missing.log"], "cannot read missing.log: No such file or directory"),
        (["."], "cannot read .: Is a directory"),
        (["-", "--outcomes", "-"], "standard input can be read only once"),
        (
            ["-", "--html", "missing/report.html"],
            "cannot write missing/report.html: No such file or directory",
        ),
        (["a.log", "--html", "./a.log"], "--html would overwrite a.log, which is one of the inputs"),
    ],
)
def test_a_wrong_path_is_an_error_of_one_line(tmp_path, monkeypatch, arguments, error):
    monkeypatch.chdir(tmp_path)
    result = run(*arguments, data=PLAIN)
    assert (result.exit_code, result.stderr) == (1, f"error: {error}\n")


@pytest.mark.parametrize("indent", [None, 2])
def test_a_cut_export_that_holds_lines_as_strings_is_read_up_to_the_cut(indent):
    values = [["1", line] for line in text_of([request(f"s{n}") for n in range(40)]).splitlines()]
    export = json.dumps(
        {"data": {"result": [{"stream": {"app": "turnout"}, "values": values}]}}, indent=indent
    )
    result = run("-", "--json", data=export[:-300])
    assert (json.loads(result.stdout)["spend"]["requests"], "repeated" in result.stderr) == (39, False)
