"""Plan trials of shufflesim's advice from recorded logs, run them on real Spark, and score them.

Plan a file, commit it, and only then run it. No trial is ever planned or run twice.
"""

import argparse
import json
import shlex
import statistics
from collections.abc import Iterator
from pathlib import Path

from recorder.corpus import CORPUS

from .forecasts import Json, call
from .trials import case_of, mib, read_lines, requested_gib, run_all

# A forecast of growth is right if the job runs at this much less data, and fails at this much more.
GROWTH_TOLERANCE = 1.3
DRIVERS_FAILURES = ("driver_oom", "result_too_large", "broadcast_too_large")


def observed(run: str) -> Json:
    return dict(json.loads((CORPUS / f"{run}.observed.json").read_text()))


def first_choice(binary: Path, run: str, *flags: str) -> Json:
    """The printed flags as settings; none if it declines, or if its first choice needs other code."""
    said = call(binary, "tune", CORPUS / f"{run}.eventlog.zstd", "--no-report", *flags)
    if not said or not said["choices"] or said["choices"][0]["code"]:
        return {"conf": None}
    words = shlex.split((said["commands"] or {"apply": ""})["apply"].replace("\\\n", ""), comments=True)
    # JVM options are printed as an edit to make, since the job may have more than the scenario knows of.
    options = {c["key"]: c["after"]["value"] for c in said["choices"][0]["changes"] if c["key"].endswith("JavaOptions")}
    return {"conf": dict(word.split("=", 1) for word in words if word != "--conf") | options}


def cures(binary: Path, run: str) -> Iterator[Json]:
    key = f"spark.{'driver' if observed(run)['failure']['kind'] in DRIVERS_FAILURES else 'executor'}.memory"
    yield {"trial": "advice"} | first_choice(binary, run)
    yield {"trial": "doubled", "conf": {key: f"{2 * mib(case_of(run).conf[key])}m"}}


def savings(binary: Path, run: str) -> Iterator[Json]:
    yield {"trial": "cheapest"} | first_choice(binary, run, "--goal", "cheapest")


def growths(binary: Path, run: str) -> Iterator[Json]:
    factor = call(binary, "sweep", CORPUS / f"{run}.eventlog.zstd", "--growth")[0]["breaks_at"]
    # Both are rounded towards the forecast, to quarters, so that trials share their data.
    below, above = -(-4 * factor // GROWTH_TOLERANCE) / 4, 4 * factor // (2 - GROWTH_TOLERANCE) / 4
    for trial, scale in (("below", max(below, 1.0)), ("above", above)):
        yield {"trial": trial, "conf": {}, "forecast": factor, "scale": scale}


def gb_hours(result: Json) -> float:
    return float(result["requested_gib"] * result["runtime_s"] / 3600)


def is_clean(result: Json) -> bool:
    return result.get("outcome") == "success" and not result["failed_tasks"]


def score(files: list[Path]) -> None:
    runs: dict[str, dict[str, Json]] = {}
    for file in files:
        for line in read_lines(file) + read_lines(file.with_suffix(".results.jsonl")):
            runs.setdefault(line["run"], {}).setdefault(line["trial"], {}).update(line)
    for run, trials in runs.items():
        for name, trial in trials.items():
            if name != "doubled" and is_clean(trial) == (name == "above"):
                print(f"{run}: {name} {trial.get('scale') or trial['conf']} gave {trial.get('outcome', 'no trial')}")
    if pairs := [(trials["advice"], trials["doubled"]) for trials in runs.values() if "advice" in trials]:
        both = [pair for pair in pairs if all(map(is_clean, pair))]
        print(f"Of {len(pairs)} failures, both cure {len(both)}:")
        for side, name in enumerate(("the advice", "doubling")):
            cured = sum(is_clean(pair[side]) for pair in pairs)
            gib, hours = (sum(of(pair[side]) for pair in both) for of in (lambda r: r["requested_gib"], gb_hours))
            print(f"  {name} cures {cured}, and for those {len(both)} takes {gib:.1f} GiB and {hours:.3f} GB-hours")
            tried = [pair[side] for pair in pairs if "runtime_s" in pair[side]]
            mean_gib, spent = statistics.mean(one["requested_gib"] for one in tried), sum(map(gb_hours, tried))
            print(
                f"    over all trials: {mean_gib:.2f} GiB on average, and {spent / max(cured, 1):.4f} GB-hours a cure"
            )
    if sized := {run: trials["cheapest"] for run, trials in runs.items() if "cheapest" in trials}:
        before = {run: observed(run) | {"requested_gib": requested_gib(observed(run)["conf"])} for run in sized}
        clean = {run: after for run, after in sized.items() if is_clean(after)}
        gib = statistics.median(
            1 - after["requested_gib"] / before[run]["requested_gib"] for run, after in clean.items()
        )
        hours = statistics.median(1 - gb_hours(after) / gb_hours(before[run]) for run, after in clean.items())
        print(f"Of {len(sized)} oversized jobs, {len(clean)} run cleanly at the cheapest choice.")
        print(f"  The median saving is {gib:.0%} of the memory and {hours:.0%} of the GB-hours")
    if grown := [trials for trials in runs.values() if "above" in trials]:
        failing = [trials for trials in grown if trials["above"].get("outcome") not in (None, "success", "no result")]
        right = sum(is_clean(trials["below"]) for trials in failing)
        print(f"Of {len(grown)} forecasts of growth, {right} are within {GROWTH_TOLERANCE - 1:.0%} of real Spark's")


def main() -> int:
    kinds = {"cure": cures, "save": savings, "grow": growths}
    parser = argparse.ArgumentParser(prog="try-advice", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    plan, run = commands.add_parser("plan"), commands.add_parser("run")
    plan.add_argument("kind", choices=kinds)
    plan.add_argument("binary", type=Path)
    plan.add_argument("file", type=Path)
    plan.add_argument("runs", nargs="+", metavar="BATCH/JOB/SETTINGS")
    run.add_argument("file", type=Path)
    run.add_argument("--parallel", type=int, default=1)
    commands.add_parser("score").add_argument("files", type=Path, nargs="+")
    arguments = parser.parse_args()
    if arguments.command == "plan":
        planned = {line["run"] for line in read_lines(arguments.file)}
        with arguments.file.open("a") as file:
            for name in (name for name in arguments.runs if name not in planned):
                for trial in kinds[arguments.kind](arguments.binary.resolve(), name):
                    print(json.dumps({"run": name} | trial), file=file)
    elif arguments.command == "run":
        run_all(arguments.file, arguments.parallel)
    else:
        score(arguments.files)
    return 0
