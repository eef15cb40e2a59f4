"""Ten jobs over eight nights of growing data: left alone, doubled after each failure, and fed by `fleet`."""

import argparse
import hashlib
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from . import install
from .command import write_json
from .corpus import CORPUS, Case, submit
from .data import data_set, duckdb
from .observe import observe, read_events
from .scenario import Json, RecordingError, mebibytes
from .submit import executor_count
from .yarn import Yarn

Conf = dict[str, str]

SPARK = "3.5.7"
HEAP, DRIVER, PARTITIONS = "spark.executor.memory", "spark.driver.memory", "spark.sql.shuffle.partitions"
#: The shop's size on each night, against the corpus's.
SCALES = [0.5, 0.57, 0.65, 0.74, 0.84, 0.96, 1.1, 1.25]
NO_BROADCAST = {"spark.sql.autoBroadcastJoinThreshold": "-1"}
#: Each team's first four jobs have settings at which the corpus's runs of them die. The rest have too much.
TEAMS: dict[str, dict[str, Conf]] = {
    "first": {
        "user-history": {HEAP: "640m", PARTITIONS: "16"},
        "device-trails": {HEAP: "600m", PARTITIONS: "16"},
        "browse-to-buy": {HEAP: "600m", PARTITIONS: "2", "spark.sql.adaptive.enabled": "false"},
        "receipts": {DRIVER: "512m", PARTITIONS: "16"},
        "sessionize": {HEAP: "4g", PARTITIONS: "16"},
        "item-revenue": {HEAP: "4g", PARTITIONS: "16"},
        "buyer-profiles": {HEAP: "4g", PARTITIONS: "16"},
        "price-percentiles": {HEAP: "4g", PARTITIONS: "8"},
        "session-report": {HEAP: "4g", PARTITIONS: "16"},
        "page-sizes": {HEAP: "4g", PARTITIONS: "8"},
    },
    "second": {
        "guest-orders": {HEAP: "480m", PARTITIONS: "16"} | NO_BROADCAST,
        "catalogue-views": {HEAP: "512m", PARTITIONS: "3"} | NO_BROADCAST,
        "cohort-rosters": {HEAP: "512m", PARTITIONS: "16"},
        "session-lookup": {HEAP: "1500m", DRIVER: "480m", PARTITIONS: "16"},
        "session-gaps": {HEAP: "4g", PARTITIONS: "16"},
        "weekly-mix": {HEAP: "4g", PARTITIONS: "16"},
        "repeat-visits": {HEAP: "4g", PARTITIONS: "16"},
        "order-extract": {HEAP: "4g", DRIVER: "2g", PARTITIONS: "16"},
        "silent-buyers": {HEAP: "4g", PARTITIONS: "16"},
        "tier-directories": {HEAP: "4g", PARTITIONS: "16"},
    },
}
JOBS = {job: conf for team in TEAMS.values() for job, conf in team.items()}
#: By job, the night from 1 on which something goes wrong, and the reason that `fleet` should give.
PLANTED = {
    "sessionize": (6, "hotter_key"),
    "item-revenue": (7, "another_plan"),
    "buyer-profiles": (8, "slower_machines"),
    "session-gaps": (7, "hotter_key"),
    "weekly-mix": (8, "another_plan"),
    "repeat-visits": (6, "slower_machines"),
}
HOT_EVENTS = "if(event_id % 2 = 0, 0, user_id) as user_id, if(event_id % 2 = 0, md5(''), session) as session"
#: The table that a reason rewrites from its night on, and how.
REWRITES = {
    "hotter_key": ("events", f"select * replace ({HOT_EVENTS}) from '{{}}'"),
    "another_plan": ("items", "select t.* replace (item_id + 10000000 * i as item_id) from '{}' t, range(20) r(i)"),
}
POLICIES = ["alone", "doubling", "loop"]
FIRST_NIGHT_MS, DAY_MS = 1_780_275_600_000, 86_400_000


def plant_of(job: str, night: int) -> str | None:
    """A key stays hot and a table large, but the machines are slow for one night."""
    first, reason = PLANTED.get(job, (0, None))
    return reason if night == first or night > first and reason in REWRITES else None


def data_of(scale: float, plant: str | None) -> Path:
    usual = data_set("shop", scale)
    if plant not in REWRITES:
        return usual
    table, query = REWRITES[plant]

    def fill(folder: Path) -> None:
        for path in usual.iterdir():
            if path.stem != table:
                (folder / path.name).symlink_to(path)
        rows = query.format(f"{usual}/{table}.parquet")
        duckdb(f"copy ({rows}) to '{table}.parquet' (row_group_size 100000)", folder)

    return install.cached(f"data-shop-{scale}-{plant}", fill)


@contextmanager
def neighbours(count: int) -> Iterator[None]:
    """Processes that only take the processors' time."""
    with ExitStack() as stack:
        for _ in range(count):
            stack.callback(stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"])).kill)
        yield


def on_night(log: str, job: str, night: int) -> str:
    """The log with its times moved to that night, and an id of its own."""
    start = re.search(r'"App ID":"([^"]*)","Timestamp":(\d+)', log)
    if not start:
        return log
    shift_ms = FIRST_NIGHT_MS + night * DAY_MS - int(start[2])
    log = log.replace(start[1], f"app-{job}-{night}")
    return re.sub(r'(?:(?<=ime":)|(?<=Timestamp":))\d{13}', lambda ms: str(int(ms[0]) + shift_ms), log)


def gb_hours(conf: Conf, runtime_s: float) -> float:
    """Heaps with Spark's usual overhead, for as long as the jobs ran."""

    def container_mib(role: str) -> float:
        heap_mib = mebibytes(conf[f"spark.{role}.memory"])
        overhead = conf.get(f"spark.{role}.memoryOverhead")
        return heap_mib + (mebibytes(overhead) if overhead else max(384, heap_mib / 10))

    return (executor_count(conf) * container_mib("executor") + container_mib("driver")) / 1024 * runtime_s / 3600


def run(job: str, night: int, scale: float, conf: Conf, folder: Path) -> tuple[Json, str]:
    """Its result and its log. Policies that give a job the same settings on a night share one run."""
    digest = hashlib.sha256(json.dumps([scale, conf], sort_keys=True).encode()).hexdigest()[:12]
    kept = folder / "runs" / f"{job}-{night}-{digest}.json"
    if not kept.exists():
        plant, cluster = plant_of(job, night), {"manager": "standalone", "spark": SPARK, "language": "python"}
        case = Case(job, "nightly", night, cluster, "default", [], conf, data=data_of(scale, plant))
        busy = (os.cpu_count() or 1) if plant == "slower_machines" else 0
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch, closing(Yarn(Path(scratch))) as yarn:
            try:
                with neighbours(busy):
                    done = submit(case, Path(scratch), yarn)
                seen = observe(done, read_events(done))
                failure, runtime_s, log = (seen["failure"] or {}).get("kind"), seen["runtime_s"], done.event_log
            except RecordingError as problem:
                # It counts as a failed night, and is not run again for a better result.
                log = "".join(path.read_text() for path in Path(scratch).glob("events/app*"))
                times_ms = [int(ms) for ms in re.findall(r'ime":(\d{13})', log)] or [0]
                failure, runtime_s = str(problem).splitlines()[0], (max(times_ms) - min(times_ms)) / 1e3
        kept.parent.mkdir(parents=True, exist_ok=True)
        kept.with_suffix(".log").write_text(on_night(log, job, night))
        write_json(kept, {"conf": conf, "failure": failure, "runtime_s": runtime_s})
    return json.loads(kept.read_text()), kept.with_suffix(".log").read_text()


def doubled(conf: Conf, failure: str) -> Conf:
    """As someone would who reads the error: the driver's heap if the driver failed, and else the executors'."""
    key = DRIVER if failure.startswith("driver") else HEAP
    return conf | {key: f"{2 * mebibytes(conf[key])}m"}


def joins_in(log: str) -> list[str]:
    """The kinds of join that it ran, by the last plan of each query."""
    events = [json.loads(line) for line in log.splitlines() if '"sparkPlanInfo"' in line]
    plans = {event["executionId"]: json.dumps(event["sparkPlanInfo"]) for event in events}
    return sorted({name for plan in plans.values() for name in re.findall(r'"nodeName": "(\w+Join)', plan)})


def morning(program: Path, folder: Path) -> dict[str, Json]:
    command: list[str | Path] = [program, "fleet", folder / "logs", "--out", folder / "fleet", "--json"]
    fleet = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    return {row["name"]: row for row in fleet["jobs"]}


def properties(path: Path) -> Conf:
    return dict(line.split(" ", 1) for line in path.read_text().splitlines() if line.startswith("spark."))


def simulate(program: Path, folder: Path, jobs: list[str], scales: list[float], policies: list[str]) -> list[Json]:
    """A line for each policy, job and night."""
    defaults = json.loads((CORPUS / "plan.json").read_text())["conf"]
    confs = {(policy, job): defaults | JOBS[job] for policy in policies for job in jobs}
    # The loop starts anew each time, on the runs that are kept.
    loop = Path(tempfile.mkdtemp(prefix="loop-", dir=folder))
    (loop / "logs").mkdir()
    lines: list[Json] = []
    for night, scale in enumerate(scales, 1):
        tonight = {}
        for (policy, job), conf in confs.items():
            result, log = run(job, night, scale, conf, folder)
            tonight[policy, job] = {"policy": policy, "job": job, "night": night, "joins": joins_in(log)} | result
            print(f"night {night}, {policy}, {job}: {result['failure'] or 'success'} at {conf[HEAP]}", flush=True)
            if policy == "loop":
                (loop / f"logs/{job}-{night}").write_text(log)
            elif policy == "doubling" and result["failure"]:
                confs[policy, job] = doubled(conf, result["failure"])
        for job, row in morning(program, loop).items() if "loop" in policies else []:
            if job in jobs:
                tonight["loop", job] |= {key: row[key] for key in ("standing", "fix", "fix_kind", "regression")}
                written = properties(loop / "fleet" / row["next_file"]) if row["next_file"] else {}
                confs["loop", job] = defaults | JOBS[job] | written
        lines += tonight.values()
    print(f"The loop's logs and page are in {loop}.")
    return lines


def verdicts(lines: list[Json]) -> list[tuple[bool, str]]:
    def total(policy: str) -> tuple[int, float]:
        own = [line for line in lines if line["policy"] == policy]
        return sum(bool(it["failure"]) for it in own), sum(gb_hours(it["conf"], it["runtime_s"]) for it in own)

    (alone, _), (doubling, doubling_gb), (loop, loop_gb) = map(total, POLICIES)
    found = [
        (4 * loop <= alone, f"Failed nights: {loop} in the loop, {alone} left alone and {doubling} with doubling."),
        (loop_gb <= 0.7 * doubling_gb, f"GB-hours: {loop_gb:.2f} in the loop and {doubling_gb:.2f} with doubling."),
    ]
    # A policy that was not run is no measure.
    if {line["policy"] for line in lines} != set(POLICIES):
        found.clear()
    alarms = {(it["job"], it["night"]): it["regression"]["reasons"] for it in lines if it.get("regression")}
    for job, (night, reason) in PLANTED.items():
        if any((line["job"], line["night"]) == (job, night) for line in lines):
            given = alarms.get((job, night), [])
            found.append((reason in given, f"{job} on night {night} has {reason}, and was given {given or 'nothing'}."))
    joins = {(it["job"], it["night"]): it["joins"] for it in lines if it["policy"] == "loop"}

    def truths(job: str, night: int) -> set[str | None]:
        """The data does grow, and a table that grows can flip a join by itself."""
        return {"more_data", plant_of(job, night), "another_plan" if joins[job, night] != joins[job, 1] else None}

    false = {at: reasons for at, reasons in alarms.items() if not reasons or not truths(*at).issuperset(reasons)}
    unplanted = sum(plant_of(*at) is None for at in alarms.keys() - false.keys())
    return [*found, (len(false) <= 1, f"False alarms: {false or 'none'}. True but not planted: {unplanted}.")]


def main() -> int:
    parser = argparse.ArgumentParser(prog="try-nightly", description=__doc__)
    parser.add_argument("program", type=Path, help="the shufflesim to try")
    parser.add_argument("folder", type=Path, help="for the runs, which a second call does not repeat, and the results")
    parser.add_argument("--team", choices=TEAMS, default="second", help="which ten jobs")
    parser.add_argument("--job", action="append", choices=JOBS, help="only this one; may be repeated")
    parser.add_argument("--scale", action="append", type=float, help="the size of a night, in place of the eight")
    parser.add_argument("--policy", action="append", choices=POLICIES, help="only this one; may be repeated")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    chosen = arguments.job or list(TEAMS[arguments.team]), arguments.scale or SCALES, arguments.policy or POLICIES
    lines = simulate(arguments.program.resolve(), arguments.folder, *chosen)
    (arguments.folder / "nights.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    found = verdicts(lines)
    for is_met, text in found:
        print("met:   " if is_met else "missed:", text)
    return 0 if all(is_met for is_met, _ in found) else 1
