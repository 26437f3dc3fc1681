"""The terminal's text and the page's source. `e2e/chromium/` checks what a browser makes of the page."""

import re

import pytest

from tests.report.logs import arms_of, crowded, outcome, request, run, sessions, with_every_name

LINES = sessions("strong", [1, 3] * 20) + sessions("cheap", [2, 4] * 20, baseline_usd=6)


@pytest.fixture
def page_of(tmp_path):
    def page_of(lines, *arguments):
        assert run("-", "--html", tmp_path / "report.html", *arguments, lines=lines).stdout == ""
        return (tmp_path / "report.html").read_text("utf-8")

    return page_of


def test_the_terminal_leads_with_the_sentences_and_puts_the_estimate_beside_the_measured_saving():
    output = run("-", "--finished", lines=LINES).stdout
    assert output.splitlines()[2:4] == [arm["summary"] for arm in arms_of(LINES).values()]
    assert re.search(r"Measured saving *\n +cheap +−50% .*\n +same-turns estimate +50%", output)


def test_the_terminal_sums_up_the_clients_that_it_does_not_list():
    assert re.search(r"190 more +≥ \$[\d,.]+ +[\d,]+ unpriced", run("-", lines=crowded()).stdout)


def test_names_stay_text_in_the_terminal():
    output = run("-", "--finished", lines=with_every_name("[red]:smile:\x1b[2J\u202e")).stdout
    assert r"[red]:smile:\x1b[2J\u202e" in output
    assert not {"\x1b", "\u202e"} & set(output)


def test_names_stay_text_in_the_page(page_of):
    page = page_of(with_every_name("<x>\"'{{ 1 }}\u202e\ud800"), "--finished")
    assert r"&lt;x&gt;&#34;&#39;{{ 1 }}\u202e\ud800" in page
    assert "<x>" not in page
    assert "\u202e" not in page


def test_the_page_has_sentences_then_charts_then_spend_and_refers_to_nothing_outside_it(page_of):
    page = page_of(LINES, "--finished")
    parts = ["50% more expensive per session", "<svg", "same-turns estimate 50%", "By day", "By backend"]
    assert sorted(parts, key=page.index) == parts
    assert not re.search(r"<script|<link|src=|href=|url\(|@import", page)


def test_the_page_says_what_was_skipped(page_of):
    assert "Skipped 80 lines that repeated a request." in page_of(LINES + LINES)


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ([request(arm=None)], "no comparison"),
        ([request(usd=None)], "none with a price"),
        ([request(usd=0, status=503)], "answered no request"),
        ([request(session_inferred=True)], "Sessions with no id"),
        ([request(), request("two", experiment="other", minute=1)], "experiment other"),
        ([request(), outcome("other")], "1 outcome matched no session"),
        ([request(rule=1)], "1 served only by rules"),
    ],
)
def test_both_displays_explain_a_report_that_has_little_in_it(page_of, lines, words):
    assert words in page_of(lines, "--finished")
    assert words in " ".join(run("-", "--finished", lines=lines).stdout.split())
