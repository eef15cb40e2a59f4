"""Score forecasts of ordinary jobs against their recordings, beside the guess that nothing changes.

A failure is right only with its kind. Exits 1 where a target is missed.
"""

import argparse
import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .forecasts import FIGURES, Json, jobs_in, of_every_pair, recorded, store_ahead, stored, summary

# The least share of right outcomes, and the largest median error of a figure.
TARGETS = {"replay": (1.0, 0.10), "from a success": (0.90, 0.20), "from a failure": (0.80, 0.35)}
MOST_CALLED_SAFE = 0.10
MOST_CALLED_MARGINAL = 0.25
MOST_OPAQUE = 0.05
# A figure under this on both sides is not scored.
NOISE_BYTES = 32 << 20


@dataclass
class Pair:
    guess: Json
    start: Json
    real: Json

    @property
    def group(self) -> str:
        if self.guess["from"] == self.guess["to"]:
            return "replay"
        return "from a failure" if self.start["failure"] else "from a success"

    def said(self, unchanged: bool) -> Json:
        return summary(self.start) if unchanged else self.guess

    def is_right(self, unchanged: bool) -> bool:
        return bool(self.said(unchanged)["outcome"] == summary(self.real)["outcome"])

    def errors(self, figure: str, unchanged: bool) -> Iterator[float]:
        """Of a run that really succeeded. A wrong outcome is an error of 100%."""
        truth, said = summary(self.real).get(figure), self.said(unchanged).get(figure)
        if truth is not None and max(truth, said or 0) >= NOISE_BYTES:
            yield abs(said / truth - 1) if truth and said is not None else 1.0


def pairs_of(job: Path, guesses: list[Json]) -> list[Pair]:
    runs = recorded(job)
    return [Pair(one, runs[one["from"]], runs[one["to"]]) for one in guesses if one["to"] in runs]


def median_error(pairs: list[Pair], figure: str, unchanged: bool) -> float:
    return statistics.median([error for pair in pairs for error in pair.errors(figure, unchanged)] or [0.0])


def report(pairs: list[Pair]) -> bool:
    """Prints the misses and the table, and gives whether every target is met."""
    for pair in pairs:
        if not pair.is_right(False):
            guess, real = pair.guess, summary(pair.real)["outcome"]
            said = guess["outcome"] + " (marginal)" * guess["marginal"]
            print(f"{guess['job']}: {guess['from']} -> {guess['to']}: {said}, not {real}")
    print("\n| Forecast (in brackets: nothing changes) | Outcomes | Shuffle | Spill | Task's peak |")
    print("| --- | --: | --: | --: | --: |")
    met = bool(pairs)
    for group, (least, most) in TARGETS.items():
        if own := [pair for pair in pairs if pair.group == group]:
            right = [sum(pair.is_right(unchanged) for pair in own) for unchanged in (False, True)]
            errors = [[median_error(own, figure, unchanged) for unchanged in (False, True)] for figure in FIGURES]
            cells = [(f"{right[0]} of {len(own)}", f"{right[1]}"), *((f"{a:.0%}", f"{b:.0%}") for a, b in errors)]
            shown = [ours if group == "replay" else f"{ours} ({baseline})" for ours, baseline in cells]
            print(f"| {group} | {' | '.join(shown)} |")
            met &= right[0] >= least * len(own) and all(error[0] <= most for error in errors)
    print()
    for what, failed, most in (
        ("failures called safe", True, MOST_CALLED_SAFE),
        ("successes called marginal", False, MOST_CALLED_MARGINAL),
    ):
        own = [pair for pair in pairs if bool(pair.real["failure"]) == failed]
        counts = [
            sum(said["outcome"] == "success" and said["marginal"] != failed for said in (p.said(same) for p in own))
            for same in (False, True)
        ]
        print(f"{counts[0]} of {len(own)} real {what} ({counts[1]})")
        met &= counts[0] <= most * len(own)
    replays = [pair for pair in pairs if "opaque_share" in pair.guess]
    times_s = [(pair.guess["opaque_share"], pair.real["totals"]["task_time_s"]) for pair in replays]
    opaque = sum(share * time_s for share, time_s in times_s) / max(sum(time_s for _, time_s in times_s), 1)
    print(f"{opaque:.1%} of task time is in stages with an opaque operator")
    print("Every target is met" if met and opaque < MOST_OPAQUE else "A target is missed")
    return met and opaque < MOST_OPAQUE


def main() -> int:
    parser = argparse.ArgumentParser(prog="score-jobs", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    now = commands.add_parser("now", help="forecast every run from the log of every other, with this program")
    ahead = commands.add_parser(
        "ahead", help="store forecasts of a batch's unrecorded runs, to commit before recording"
    )
    blind = commands.add_parser("blind", help="score the stored forecasts")
    for command in (now, ahead):
        command.add_argument("binary", type=Path)
    for command in (now, blind):
        command.add_argument("folders", type=Path, nargs="+")
    ahead.add_argument("batch")
    arguments = parser.parse_args()
    if arguments.command == "ahead":
        print(f"{store_ahead(arguments.binary.resolve(), arguments.batch)} forecasts stored")
        return 0
    pairs = []
    for folder in arguments.folders:
        for job in jobs_in(folder):
            if arguments.command == "now":
                pairs += pairs_of(job, list(of_every_pair(arguments.binary.resolve(), job)))
            else:
                pairs += pairs_of(job, [line for line in stored(folder) if line["job"] == job.name])
    return 0 if report(pairs) else 1
