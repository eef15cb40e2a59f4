"""Forecasts of one run of a job from the log of another, and their file."""

import json
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from recorder.corpus import CORPUS, cases_of

Json = dict[str, Any]
FIGURES = ["shuffle_write_bytes", "memory_spill_bytes", "max_task_peak_execution_bytes"]


def call(*command: str | Path) -> Any:
    """What the program prints as JSON, or None if it gives no answer."""
    done = subprocess.run([*command, "--json"], capture_output=True, text=True, check=False)
    return json.loads(done.stdout) if done.stdout else None


def recorded(job: Path) -> dict[str, Json]:
    return {path.name.split(".")[0]: json.loads(path.read_text()) for path in sorted(job.glob("*.observed.json"))}


def jobs_in(folder: Path) -> list[Path]:
    return sorted({path.parent for path in folder.rglob("*.observed.json")})


def summary(run: Json | None) -> Json:
    """The scored part of a simulated or a recorded run."""
    if not run:
        return {"outcome": "no answer", "marginal": False}
    if run["failure"]:
        return {"outcome": run["failure"]["kind"], "marginal": bool(run.get("marginal"))}
    return {"outcome": "success", "marginal": bool(run.get("marginal"))} | {n: run["totals"][n] for n in FIGURES}


def flags(before: dict[str, str], after: dict[str, str]) -> list[str]:
    return [word for key, value in after.items() if before.get(key) != value for word in ("--conf", f"{key}={value}")]


def forecast(binary: Path, job: Path, start: str, confs: dict[str, dict[str, str]]) -> Iterator[Json]:
    """From one run's log, a forecast for each of these settings."""
    with tempfile.TemporaryDirectory() as scratch:
        scenario, conf = Path(scratch) / "job.toml", recorded(job)[start]["conf"]
        said = call(binary, "import", job / f"{start}.eventlog.zstd", "--out", scenario)
        for end, other in confs.items():
            guess = summary(call(binary, "run", scenario, *flags(conf, other)))
            opaque = {"opaque_share": said["opaque_share"]} if said and end == start else {}
            yield {"job": job.name, "from": start, "to": end} | guess | opaque


def of_every_pair(binary: Path, job: Path) -> Iterator[Json]:
    confs = {name: run["conf"] for name, run in recorded(job).items()}
    for start in confs:
        yield from forecast(binary, job, start, confs)


def stored(folder: Path) -> list[Json]:
    path = folder / "forecasts.jsonl"
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def store_ahead(binary: Path, batch: str) -> int:
    """Adds the replay of each new log, and its forecast of each run to come. Nothing stored is ever replaced."""
    folder, plan = CORPUS / batch, json.loads((CORPUS / "plan.json").read_text())
    used, lines = {(line["job"], line["from"]) for line in stored(folder)}, list[Json]()
    for job in jobs_in(folder):
        runs, planned = recorded(job), [case for case in cases_of(plan, batch) if case.job == job.name]
        for start in runs:
            if (job.name, start) not in used:
                confs = {case.settings: case.conf for case in planned if case.settings not in runs.keys() - {start}}
                lines += forecast(binary, job, start, confs)
    with (folder / "forecasts.jsonl").open("a") as file:
        file.writelines(f"{json.dumps(line)}\n" for line in lines)
    return len(lines)
