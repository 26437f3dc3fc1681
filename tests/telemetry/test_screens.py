"""The dashboard, the alerts and the manual all speak of the metrics that exist."""

import re

import pytest
import yaml

from tests.telemetry.records import Scrape
from tests.telemetry.screens import ALERTS, DASHBOARD, DASHBOARD_FILE, PANELS, ROOT, expositions
from tools import dashboard

MANUAL = (ROOT / "docs/monitoring.md").read_text()
EVERY_GEN_AI_METRIC = {"gen_ai_operation_name", "gen_ai_provider_name", "gen_ai_request_model"}
QUERIES = [target["expr"] for panel in PANELS for target in panel["targets"]] + [a["expr"] for a in ALERTS]


@pytest.fixture(scope="module")
def scrape():
    return Scrape("".join(expositions().values()))


def test_the_manual_lists_every_metric_with_its_labels_and_no_other(scrape):
    rows = re.findall(r"^\| `((?:turnout|gen_ai)_\w+)` \|(.*?)\|", MANUAL, re.MULTILINE)
    exported = {
        family.name + "_total" * (family.type == "counter"): (
            set(family.samples[0].labels) - {"le"} - EVERY_GEN_AI_METRIC
        )
        for family in scrape.families
        if not family.name.startswith(("process_", "python_"))
    }
    assert {name: set(re.findall(r"\w+", labels)) for name, labels in rows} == exported


def test_the_manual_lists_every_alert():
    rows = re.findall(r"^\| `(Turnout\w+)` \|.*\| (\w+) \|$", MANUAL, re.MULTILINE)
    assert rows == [(alert["alert"], alert["for"]) for alert in ALERTS]


@pytest.mark.parametrize("query", QUERIES)
def test_a_query_asks_only_for_series_that_exist(scrape, query):
    selectors = re.findall(r"(\w+)\{(.*?)\}", query)
    assert selectors
    for name, matchers in selectors:
        assert "namespace=~" in matchers
        assert scrape.total(name) is not None
        for label, values in re.findall(r'(\w+)[=!~]+"([\w|]+)"', matchers):
            assert all(scrape.total(name, **{label: value}) is not None for value in values.split("|"))


def test_every_alert_is_tested_both_firing_and_quiet():
    groups = yaml.safe_load((ROOT / "e2e/prometheus/alerts_test.yaml").read_text())["tests"]
    cases = {
        (case["alertname"], "exp_alerts" in case) for group in groups for case in group["alert_rule_test"]
    }
    assert cases == {(alert["alert"], firing) for alert in ALERTS for firing in (True, False)}


def test_the_dashboard_in_the_chart_is_the_generated_one():
    assert DASHBOARD_FILE.read_text() == dashboard.render(), "run: python -m tools.dashboard"


def test_every_panel_explains_itself_and_follows_the_variables():
    assert [v["name"] for v in DASHBOARD["templating"]["list"]] == ["datasource", "namespace", "route"]
    for panel in PANELS:
        assert panel["description"]
        assert panel["fieldConfig"]["defaults"]["unit"]
        assert panel["datasource"]["uid"] == "${datasource}"
