from tests.report.logs import event, report_of, request, run, warnings_of


def call(backend, usd, tokens=10):
    return {"backend": backend, "purpose": "answer", "error": None, "tokens": tokens, "cost_usd": usd}


def spend_of(*lines):
    return report_of(lines)["spend"]


def test_spend_is_given_by_utc_day_client_route_and_backend():
    late = request(arm="cheap", usd=0.2, client="b", route="coder") | {"time": "2030-01-01T23:30:00-02:00"}
    spend = spend_of(request(usd=0.1, client="a"), late)
    assert spend["total_usd"] == 0.3
    assert spend["by_day"] == {"2030-01-01": 0.1, "2030-01-02": 0.2}
    assert list(spend["by_client"].items()) == [("b", 0.2), ("a", 0.1)]
    assert (spend["by_route"], spend["by_backend"]) == (
        {"coder": 0.2, "team": 0.1},
        {"small": 0.2, "big": 0.1},
    )


def test_an_advisors_cost_is_not_booked_on_the_executor():
    line = request(usd=7, backend="small", calls=[call("small", 1), call("big", 5), call("small", 1)])
    assert spend_of(line)["by_backend"] == {"big": 5, "small": 2}


def test_unpriced_spend_is_null_and_a_free_backends_is_zero():
    lines = [request(usd=None, client="a", backend="vllm"), request(usd=0, client="b", backend="free")]
    report = report_of(lines)
    assert report["spend"]["by_client"] == {"a": None, "b": 0}
    assert report["spend"]["unpriced"]["by_backend"] == {"vllm": 1000}
    assert "vllm" in warnings_of(report)["unpriced_spend"]


def test_the_priced_calls_of_a_partly_unpriced_request_count_and_are_shown_as_a_least_amount():
    line = request(usd=None, calls=[call("vllm", None), call("big", 5)])
    spend = spend_of(line)
    assert (spend["by_client"], spend["unpriced"]["by_client"]) == ({"ci": 5}, {"ci": 10})
    assert spend["by_backend"] == {"big": 5, "vllm": None}
    assert "≥ $5.00" in run("-", lines=[line]).stdout


def test_a_refused_call_to_an_unpriced_backend_leaves_nothing_unknown():
    assert (
        spend_of(request(calls=[call("vllm", None, tokens=0), call("big", 1)]))["unpriced"]["by_client"] == {}
    )


def test_the_estimated_part_is_said():
    lines = [request(usd=3), request(usd=2, estimated=True)]
    assert (spend_of(*lines)["estimated_usd"], spend_of(*lines)["estimated_requests"]) == (2, 1)
    assert "$5.00 for 2 requests. Of that, $2.00 is estimated" in run("-", lines=lines).stdout


def test_a_request_that_was_refused_at_the_door_adds_no_name():
    refused = request(usd=0, status=401, client=None, route=None, backend=None, arm=None, calls=[])
    spend = spend_of(request(), refused)
    assert (spend["requests"], spend["by_client"], spend["by_backend"]) == (2, {"ci": 1}, {"big": 1})


def test_lines_of_the_first_release_give_spend():
    old = {"request_id": "req_1", "client": "ci", "session": None, "route": "coder", "status": 200}
    lines = [event("request", backend="big", tokens={"input": 5}, cost_usd=0.25, latency_ms=3.5, **old)]
    report = report_of(lines)
    assert (report["experiments"], report["spend"]["by_client"]) == ([], {"ci": 0.25})
    assert "no comparison" in run("-", lines=lines).stdout
