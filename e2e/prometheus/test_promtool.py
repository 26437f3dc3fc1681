"""Checks the metrics and the alert rules with promtool, Prometheus's own checker."""

import shutil

import pytest

from e2e.support.promtool import promtool
from tests.telemetry.screens import ALERTS_FILE, ROOT, expositions

pytestmark = pytest.mark.skipif(not shutil.which("promtool"), reason="needs promtool, from Prometheus")


@pytest.mark.parametrize("component", ["gateway", "operator"])
def test_the_metrics_pass_the_linter(component):
    promtool("check", "metrics", stdin=expositions()[component].encode())


def test_the_rules_are_well_formed():
    promtool("check", "rules", "--lint-fatal", ALERTS_FILE)


def test_each_alert_fires_and_stays_quiet_when_it_should():
    promtool("test", "rules", ROOT / "e2e/prometheus/alerts_test.yaml")
