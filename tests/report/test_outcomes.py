import pytest

from tests.report.logs import arms_of, outcome, report_of, request, run, sessions, text_of, warnings_of
from turnout_gateway.telemetry.audit import session_hash


@pytest.fixture
def given(tmp_path):
    """Writes an outcomes file, and returns the arguments that name it."""

    def given(*outcomes):
        (tmp_path / "outcomes.jsonl").write_text(text_of(outcomes) + "\n")
        return "--outcomes", tmp_path / "outcomes.jsonl"

    return given


def test_the_last_outcome_by_time_counts():
    lines = [request(), outcome(solved=True, minute=3), outcome(solved=False, minute=2)]
    assert arms_of(lines)["strong"]["solved"]["value"] == 1


def test_a_client_cannot_give_the_outcome_of_anothers_session():
    report = report_of([request(), outcome(client="other")])
    assert report["experiments"][0]["arms"][0]["solved"] is None
    assert warnings_of(report)["unmatched_outcomes"].startswith("1 outcome matched no session")


@pytest.mark.parametrize(
    ("sent", "named"), [("one", "one"), ("one", session_hash("one")), ("0123456789abcdef",) * 2, ("7", 7)]
)
def test_the_file_names_a_session_by_its_id_or_by_its_hash(given, sent, named):
    assert (
        arms_of([request(sent)], *given({"session": named, "solved": True}))["strong"]["sessions_solved"] == 1
    )


def test_the_file_wins_over_the_logs_and_its_last_line_over_the_others(given):
    arguments = given({"session": "one", "solved": True}, {"session": "one", "solved": False})
    assert arms_of([request(), outcome(solved=True)], *arguments)["strong"]["solved"]["value"] == 0


def test_a_client_in_the_file_picks_one_of_the_sessions_that_share_an_id(given):
    lines = [request(client="a"), request(client="b")]
    arguments = given({"session": "one", "solved": True, "client": "a"}, {"session": "two", "solved": True})
    report = report_of(lines, *arguments)
    assert report["experiments"][0]["arms"][0]["sessions_with_outcome"] == 1
    assert report["outcomes"] == {"matched": 1, "unmatched": 1, "ambiguous": 0}
    assert "ambiguous_outcomes" in warnings_of(report_of(lines, *given({"session": "one", "solved": True})))


@pytest.mark.parametrize("bad", [{"session": "one", "solved": "no"}, {"solved": True}, ["one", True]])
def test_a_bad_line_of_the_file_is_an_error_that_names_it(given, bad):
    result = run("-", *given({"session": "one", "solved": True}, bad), lines=[request()])
    assert (result.exit_code, result.stdout) == (1, "")
    assert "outcomes.jsonl:2: " in result.stderr


def test_cost_per_solved_includes_failed_sessions_but_not_those_with_no_outcome():
    arm = arms_of(sessions("strong", [1, 2, 3, 100], [True, True, False]))["strong"]
    assert (arm["cost_per_solved"]["value"], arm["solved"]["value"]) == (3, 2 / 3)
