"""Run scenarios on real Spark; write NAME.observed.json and NAME.eventlog.zstd beside each."""

import argparse
import json
import re
import statistics
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import zstandard

from . import install
from .observe import observe, read_events
from .scenario import Json, RecordingError, load
from .submit import Run, submit
from .yarn import Yarn

REFERENCES = ["sort-12-partitions", "write-bypass", "group-hot-10"]


def run_case(path: Path, yarn: Yarn) -> Run:
    with tempfile.TemporaryDirectory(prefix="spark-lab-") as scratch:
        return submit(load(path), Path(scratch), yarn)


def write_json(path: Path, value: Json) -> None:
    """One field a line, but a series of numbers stays on its line."""
    text = re.sub(r"\[\n[-\d.,\s]+\]", lambda found: json.dumps(json.loads(found[0])), json.dumps(value, indent=1))
    path.write_text(text + "\n")


def record(path: Path, yarn: Yarn, logs: Path | None) -> None:
    save(run_case(path, yarn), path, logs, {})


def save(run: Run, path: Path, logs: Path | None, header: Json) -> None:
    """Writes the recording beside `path`. The header's fields come first in it."""
    if logs:
        logs.mkdir(parents=True, exist_ok=True)
        for name, text in (("driver", run.driver_log), ("executors", run.executor_log), ("yarn", run.yarn_log)):
            (logs / f"{path.stem}.{name}.log").write_text(text)
    events = read_events(run)
    observed = header | observe(run, events)
    path.parent.mkdir(parents=True, exist_ok=True)
    if events:
        log = "".join(json.dumps(event, separators=(",", ":")) + "\n" for event in events)
        path.with_suffix(".eventlog.zstd").write_bytes(zstandard.compress(log.encode(), 12))
    write_json(path.with_suffix(".observed.json"), observed)
    totals = observed["totals"]
    print(
        f"{path.parent.name}/{path.stem}:",
        f"{(observed['failure'] or {'kind': 'success'})['kind']}, {observed['runtime_s']} s,",
        f"shuffled {totals['shuffle_write_bytes'] >> 20} MiB, spilled {totals['memory_spill_bytes'] >> 20} MiB,",
        f"RSS {totals['peak_executor_rss_bytes'] >> 20} MiB",
        flush=True,
    )


def calibrate(folder: Path, yarn: Yarn) -> None:
    """Writes how fast this computer is, compared with the one that made the standalone recordings."""
    references = {}
    for name in REFERENCES:
        path = install.LAB.parent / f"tests/recordings/standalone/{name}.toml"
        run = run_case(path, yarn)
        rerun = observe(run, read_events(run))
        if rerun["failure"]:
            raise RecordingError(f"the reference case {name} failed: {rerun['failure']['message'][0]}")
        original = json.loads(path.with_suffix(".observed.json").read_text())
        references[name] = {"original_s": original["runtime_s"], "rerun_s": rerun["runtime_s"]}
    factor = round(statistics.median(r["original_s"] / r["rerun_s"] for r in references.values()), 3)
    folder.mkdir(parents=True, exist_ok=True)
    write_json(folder / "batch.json", {"speed_factor": factor, "references": references})
    print(f"{folder}: speed factor {factor}", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(prog="record", description=__doc__)
    parser.add_argument("scenarios", nargs="*", type=Path, metavar="SCENARIO.toml")
    parser.add_argument("--batch", type=Path, metavar="FOLDER", help="rerun the reference cases for FOLDER/batch.json")
    parser.add_argument("--logs", type=Path, metavar="FOLDER", help="keep the driver's, executors' and YARN's logs")
    arguments = parser.parse_args()
    if not arguments.scenarios and not arguments.batch:
        parser.error("name a scenario or --batch")
    missed = 0
    with tempfile.TemporaryDirectory(prefix="spark-lab-") as scratch, closing(Yarn(Path(scratch))) as yarn:
        if arguments.batch:
            calibrate(arguments.batch, yarn)
        for path in arguments.scenarios:
            try:
                record(path, yarn, arguments.logs)
            except (RecordingError, OSError) as problem:
                print(f"{path}: not recorded: {problem}", file=sys.stderr, flush=True)
                missed += 1
    return 1 if missed else 0
