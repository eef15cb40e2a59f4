"""Runs of the corpus's jobs under advised settings, of which only the ending and the cost are kept."""

import json
import re
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from queue import Empty, SimpleQueue

from recorder.corpus import CORPUS, Case, cases_of, submit
from recorder.observe import observe, read_events
from recorder.scenario import RecordingError
from recorder.yarn import Yarn

from .forecasts import Json

LEAST_OVERHEAD_MIB = 384


def mib(size: str) -> int:
    number, unit = re.findall(r"(\d+)([mg])", size)[0]
    return int(number) * (1024 if unit == "g" else 1)


def requested_gib(conf: dict[str, str]) -> float:
    """The executors and the driver, each with the overhead that a container would have."""

    def container(role: str) -> float:
        heap, overhead = mib(conf[f"spark.{role}.memory"]), conf.get(f"spark.{role}.memoryOverhead")
        return heap + (mib(overhead) if overhead else max(LEAST_OVERHEAD_MIB, heap / 10))

    # A cap on direct memory counts as far as it passes the heap's size, which is the JVM's own cap.
    caps = re.findall(r"MaxDirectMemorySize=(\w+)", conf.get("spark.executor.extraJavaOptions", ""))
    direct = max([0, *(mib(cap) - mib(conf["spark.executor.memory"]) for cap in caps)])
    return (int(conf["spark.executor.instances"]) * (container("executor") + direct) + container("driver")) / 1024


def case_of(run: str) -> Case:
    """`run` is BATCH/JOB/SETTINGS."""
    batch, job, settings = run.split("/")
    plan = json.loads((CORPUS / "plan.json").read_text())
    return next(case for case in cases_of(plan, batch) if (case.job, case.settings) == (job, settings))


def outcome(trial: Json, yarn: Yarn) -> Json:
    case = case_of(trial["run"])
    case = replace(case, conf=case.conf | trial["conf"], scale=trial.get("scale", 1.0))
    with tempfile.TemporaryDirectory(prefix="spark-lab-", ignore_cleanup_errors=True) as scratch:
        try:
            run = submit(case, Path(scratch), yarn)
            seen = observe(run, read_events(run))
        except RecordingError as problem:
            return {"outcome": "no result", "why": str(problem).splitlines()[0]}
    return {
        "outcome": (seen["failure"] or {"kind": "success"})["kind"],
        "failed_tasks": seen["totals"]["failed_tasks"],
        "runtime_s": seen["runtime_s"],
        "requested_gib": round(requested_gib(case.conf), 3),
    }


def read_lines(path: Path) -> list[Json]:
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def run_all(planned: Path, parallel: int) -> None:
    """Runs each trial that has no result yet, once, and appends to the file of results beside it."""
    results, waiting = planned.with_suffix(".results.jsonl"), SimpleQueue[Json]()
    done = {(line["run"], line["trial"]) for line in read_lines(results)}
    for trial in read_lines(planned):
        if (trial["run"], trial["trial"]) not in done and trial["conf"] is not None:
            waiting.put(trial)

    def work() -> None:
        with (
            tempfile.TemporaryDirectory(prefix="spark-lab-") as home,
            closing(Yarn(Path(home))) as yarn,
            suppress(Empty),
        ):
            while trial := waiting.get_nowait():
                line = json.dumps({"run": trial["run"], "trial": trial["trial"]} | outcome(trial, yarn))
                with results.open("a") as file:
                    print(line, file=file)
                print(line, flush=True)

    with ThreadPoolExecutor(parallel) as pool:
        for worker in [pool.submit(work) for _ in range(parallel)]:
            worker.result()
