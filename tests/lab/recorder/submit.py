"""Submits one scenario and gathers what the run left behind."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from . import install
from .scenario import Json, RecordingError, spark_conf
from .watch import Executor, Watch
from .yarn import Yarn

TIME_LIMIT_S = 240
SAMPLE_INTERVAL_S = 0.2
STARVED = "Initial job has not accepted any resources"
LAB_CONF = {
    "spark.ui.enabled": "false",
    "spark.driver.host": "127.0.0.1",
    "spark.eventLog.enabled": "true",
    "spark.eventLog.compress": "false",
    "spark.eventLog.rolling.enabled": "false",
    "spark.eventLog.logStageExecutorMetrics": "true",
    "spark.executor.metrics.pollingInterval": "200ms",
}


@dataclass
class Run:
    """The texts hold none of this computer's paths."""

    exit_code: int
    event_log: str
    driver_log: str
    executor_log: str
    yarn_log: str
    executors: list[Executor]


def launch_settings(scenario: Json, scratch: Path, yarn: Yarn) -> tuple[dict[str, str], dict[str, str]]:
    """Spark's properties and the driver's environment."""
    cluster = scenario["cluster"]
    home = install.spark_home(cluster["spark"])
    conf = spark_conf(scenario) | LAB_CONF
    conf |= {"spark.eventLog.dir": f"file:{scratch}/events", "spark.local.dir": str(scratch)}
    env = {
        "PATH": os.environ["PATH"],
        "SPARK_HOME": str(home),
        "SPARK_LOCAL_DIRS": str(scratch),
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_LOCAL_HOSTNAME": "localhost",
        "SPARK_SCALA_VERSION": "2.12" if cluster["spark"] < "4" else "2.13",
        "PYSPARK_PYTHON": sys.executable,
    }
    if cluster["manager"] == "yarn":
        conf |= {
            "spark.master": "yarn",
            "spark.yarn.jars": f"local:{home}/jars/*",
            "spark.yarn.stagingDir": f"file:{scratch}",
            "spark.yarn.report.interval": "200ms",
            "spark.yarn.am.extraJavaOptions": "-XX:+UseSerialGC -XX:TieredStopAtLevel=1",
            "spark.yarn.appMasterEnv.SPARK_LOCAL_IP": "127.0.0.1",
            "spark.executorEnv.SPARK_LOCAL_IP": "127.0.0.1",
            "spark.scheduler.minRegisteredResourcesRatio": "1",
        }
        env |= {
            "HADOOP_CONF_DIR": str(yarn.folder / "conf"),
            "HADOOP_USER_NAME": "spark",
            "PYSPARK_ARCHIVES_PATH": ",".join(f"local:{archive}" for archive in home.glob("python/lib/*.zip")),
        }
    else:
        conf["spark.master"] = f"local-cluster[{conf['spark.executor.instances']},{conf['spark.executor.cores']},16384]"
    if cluster["language"] == "python":
        env["PYTHONPATH"] = conf["spark.executorEnv.PYTHONPATH"] = f"{install.python_packages()}:{install.LAB}/python"
        env["PYTHONDONTWRITEBYTECODE"] = conf["spark.executorEnv.PYTHONDONTWRITEBYTECODE"] = "1"
    return conf, env


def application(cluster: Json) -> list[str]:
    jar = f"local:{install.job_jar(cluster['spark'])}"
    if cluster["language"] == "python":
        return [
            "--jars",
            jar,
            "--driver-class-path",
            jar.removeprefix("local:"),
            str(install.LAB / "python/scenario_job.py"),
        ]
    return ["--class", "ScenarioJob", jar]


def follow(driver: subprocess.Popen[bytes], watch: Watch, log: Path) -> int:
    """Samples until the driver ends. A job that will never get an executor is stopped."""
    deadline = time.monotonic() + TIME_LIMIT_S
    try:
        while driver.poll() is None and (watch.executors or STARVED not in log.read_text(errors="replace")):
            if time.monotonic() > deadline:
                raise RecordingError(f"no result in {TIME_LIMIT_S} s")
            watch.sample()
            time.sleep(SAMPLE_INTERVAL_S)
    finally:
        driver.terminate()
    return driver.wait()


def without_paths(text: str, scratch: Path, yarn: Yarn) -> str:
    places = {scratch: "/scratch", yarn.folder: "/yarn", install.HOME: "/spark", install.LAB: "/lab"}
    places |= {install.JAVA_HOME: "/java", Path(sys.executable): "python"}
    for place, name in places.items():
        text = text.replace(str(place), name)
    return text.replace(f"{sys.base_prefix}/lib/python", "/python")


def submit(scenario: Json, scratch: Path, yarn: Yarn) -> Run:
    cluster = scenario["cluster"]
    yarn_pid = yarn.start(cluster) if cluster["manager"] == "yarn" else None
    conf, env = launch_settings(scenario, scratch, yarn)
    (scratch / "events").mkdir()
    (scratch / "job.json").write_text(json.dumps(scenario))
    command = [f"{env['SPARK_HOME']}/bin/spark-submit", "--master", conf.pop("spark.master")]
    command += [word for item in conf.items() for word in ("--conf", "=".join(item))]
    command += [*application(cluster), str(scratch / "job.json")]
    log = scratch / "driver.log"
    with log.open("w") as output:
        driver = subprocess.Popen(command, stdout=output, stderr=output, env=env, cwd=scratch)
    watch = Watch(yarn_pid or driver.pid)
    exit_code = follow(driver, watch, log)

    driver_log = log.read_text(errors="replace")
    event_log = executor_log = yarn_log = ""
    if events := next((scratch / "events").glob("app*"), None):
        event_log = events.read_text()
    if yarn_pid and (found := re.search(r"application(_\d+_\d+)", driver_log)):
        executor_log = yarn.container_logs(found[0])
        yarn_log = "".join(line for line in yarn.log().splitlines(keepends=True) if found[1] in line)
    elif events:
        work = Path(env["SPARK_HOME"]) / "work" / events.stem
        executor_log = "".join(path.read_text(errors="replace") for path in sorted(work.glob("*/stderr")))
        shutil.rmtree(work, ignore_errors=True)
    event_log, driver_log, executor_log, yarn_log = (
        without_paths(text, scratch, yarn) for text in (event_log, driver_log, executor_log, yarn_log)
    )
    return Run(exit_code, event_log, driver_log, executor_log, yarn_log, list(watch.executors.values()))
