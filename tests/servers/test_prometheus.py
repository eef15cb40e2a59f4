"""`fleet.prom` and docs/alerts.yml, before Prometheus' own promtool."""

import json
from pathlib import Path

import pytest

from tools import ROOT, TOOLS, night, program_json, run

PROMTOOL = TOOLS / "debian/usr/bin/promtool"
ODD_NAME = 'a "b" \\ c}'


@pytest.fixture(scope="module")
def metrics(tmp_path_factory: pytest.TempPathFactory) -> str:
    """Of a job that fails, one whose plan flips, one that retries, and a log that is damaged."""
    logs, out = tmp_path_factory.mktemp("logs"), tmp_path_factory.mktemp("out")
    (logs / "failed").write_text(night("first/user-paths/small", ODD_NAME, 0))
    (logs / "retried").write_text(night("first/country-audience/first", "audience", 0))
    for day, settings in enumerate(["broadcast"] * 5 + ["shuffled"]):
        (logs / str(day)).write_text(night(f"blind-5/item-revenue/{settings}", "revenue", day))
    (logs / "application_1700000000000_0001").touch()
    program_json("fleet", logs, "--out", out, "--conf", "prices.gb_hour=1")
    return (out / "fleet.prom").read_text()


def test_promtool_finds_no_fault_and_the_manual_names_every_metric(metrics: str) -> None:
    done = run(PROMTOOL, "check", "metrics", given=metrics)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")
    names = {line.split()[2].removeprefix("shufflesim_") for line in metrics.splitlines() if line.startswith("# TYPE")}
    manual = (ROOT / "docs/reference/outputs.md").read_text()
    assert [name for name in names if f"`{name.replace('usual_', '')}`" not in manual] == []


def test_the_alerts_fire_on_those_metrics(metrics: str, tmp_path: Path) -> None:
    samples = dict(line.rsplit(" ", 1) for line in metrics.splitlines() if not line.startswith("#"))
    # promtool's clock starts at 0.
    samples["shufflesim_fleet_timestamp_seconds"] = "0"
    samples['shufflesim_job_rollback_due{spark_job="revenue"}'] = "1"

    def firing(time: str, selector: str, *alerts: str) -> dict[str, object]:
        expression = f"count by (alertname, spark_job, reason) (ALERTS{{{selector}}})"
        expected = [{"labels": f"{{{alert}}}", "value": 1} for alert in alerts]
        return {"expr": expression, "eval_time": time, "exp_samples": expected}

    checks = [
        firing(
            "1h",
            'alertstate="firing", reason!="changed_setting"',
            f'alertname="SparkJobFailing", spark_job={json.dumps(ODD_NAME)}',
            'alertname="SparkJobAtRisk", spark_job="audience"',
            'alertname="SparkJobWorseThanUsual", spark_job="revenue", reason="another_plan"',
            'alertname="SparkChangeDidNotHold", spark_job="revenue"',
            'alertname="SparkLogsUnread"',
        ),
        firing("27h", 'alertstate="firing", alertname="SparkFleetStale"', 'alertname="SparkFleetStale"'),
    ]
    series = [{"series": name, "values": f"{value}+0x420"} for name, value in samples.items()]
    test = {"interval": "4m", "input_series": series, "promql_expr_test": checks}
    rules = {"rule_files": [str(ROOT / "docs/alerts.yml")], "evaluation_interval": "4m", "tests": [test]}
    (tmp_path / "test.yml").write_text(json.dumps(rules))
    done = run(PROMTOOL, "test", "rules", tmp_path / "test.yml")
    assert done.returncode == 0, done.stdout + done.stderr
