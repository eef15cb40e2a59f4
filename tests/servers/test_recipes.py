"""The recipes of docs/guides/nightly.md, as they are printed there, on real Spark."""

import json
import re
import sys
from pathlib import Path

import pytest

from tools import BARE, PROGRAM, ROOT, SPARK, TOOLS, night, run

JOB = """
import json, pathlib
from pyspark import SparkContext
with SparkContext(appName="probe") as spark:
    spark._jsc.parallelize(spark._jvm.java.util.ArrayList([1]), 1).count()
    pathlib.Path(__file__).with_name("had.json").write_text(json.dumps(dict(spark.getConf().getAll())))
"""


@pytest.fixture
def site(tmp_path: Path) -> Path:
    """The recipes' folders, with a job that failed last night."""
    for folder in ["opt/spark/conf", "opt/spark/bin", "var/log/spark-events", "srv/shufflesim", "srv/jobs"]:
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "opt/spark/bin/shufflesim").symlink_to(PROGRAM)
    (tmp_path / "var/log/spark-events/first").write_text(night("first/user-paths/small", "orders", 0))
    (tmp_path / "srv/jobs/orders.py").write_text(JOB)
    # Without a last newline, as some editors leave it.
    (tmp_path / "opt/spark/conf/spark-defaults.conf").write_text(
        "spark.master local[1]\nspark.ui.enabled false\nspark.executor.memory 1m\nspark.eventLog.enabled true\n"
        f"spark.eventLog.dir {tmp_path}/var/log/spark-events"
    )
    return tmp_path


def recipe(language: str, site: Path) -> str:
    block = re.search(rf"```{language}\n(.*?)```", (ROOT / "docs/guides/nightly.md").read_text(), re.DOTALL)
    assert block
    return re.sub(r"(?=/opt/|/var/|/srv/)", str(site), block[1])


def machine(site: Path) -> dict[str, str]:
    path = f"{site}/opt/spark/bin:{SPARK}/bin:{BARE['PATH']}"
    spark = {"SPARK_HOME": str(SPARK), "SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    return {"HOME": str(site), "PATH": path, "SPARK_SUBMIT_OPTS": "-XX:TieredStopAtLevel=1", **spark}


def assert_the_job_took_its_cure(site: Path) -> None:
    had = json.loads((site / "srv/jobs/had.json").read_text())
    lines = (site / "srv/shufflesim/next/orders/next.properties").read_text().splitlines()
    written = dict(line.split(" ", 1) for line in lines if line.startswith("spark."))
    fleet = json.loads((site / "srv/shufflesim/fleet.json").read_text())
    assert written.items() <= had.items()
    assert fleet["forecasts"][-1]["settings"].items() & written.items()
    # The defaults held too, so the run left a log for the next morning.
    assert sorted(job["name"] for job in fleet["jobs"]) == ["orders", "probe"]


def test_cron_mails_a_failure_and_gives_the_job_its_cure(site: Path) -> None:
    table = recipe("crontab", site)
    # As crontab(5) has it: a command goes to /bin/sh, a % would end it, and no variable's value is expanded.
    assert "%" not in table
    variables = dict(re.findall(r"^(\w+)=(.*)", table, re.MULTILINE))
    env = machine(site) | variables | {"PATH": f"{variables['PATH']}:{machine(site)['PATH']}"}
    job, fleet = re.findall(r"^\d+ \d+ \* \* \* (.*)", table, re.MULTILINE)

    def mail(command: str) -> str:
        done = run("/bin/sh", "-c", command, env=env)
        return done.stdout + done.stderr

    assert mail(fleet).startswith("1 job needs a person today.")
    assert mail(job) == ""
    mail(fleet)
    assert_the_job_took_its_cure(site)
    (site / "var/log/spark-events/first").unlink()
    assert mail(fleet) == ""


def test_airflow_runs_the_job_with_its_cure_and_fails_while_a_job_does(site: Path) -> None:
    (site / "dags").mkdir()
    (site / "dags/nightly.py").write_text(recipe("python", site))
    env = machine(site) | {"AIRFLOW_HOME": str(site), "AIRFLOW__CORE__LOAD_EXAMPLES": "false"}
    run(PROGRAM, "fleet", site / "var/log/spark-events", "--out", site / "srv/shufflesim")
    airflow = TOOLS / "airflow/bin/airflow"
    migrated = run(airflow, "db", "migrate", env=env)
    assert migrated.returncode == 0, migrated.stderr
    done = run(airflow, "dags", "test", "nightly", env=env)
    assert done.returncode == 1 and "exit code 3" in done.stdout + done.stderr, (
        done.stdout[-3000:] + done.stderr[-3000:]
    )
    assert_the_job_took_its_cure(site)
