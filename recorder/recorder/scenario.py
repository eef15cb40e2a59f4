"""A scenario file, as far as the recorder needs to understand it."""

import re
import tomllib
from pathlib import Path
from typing import Any

Json = dict[str, Any]


class RecordingError(Exception):
    """A case could not be recorded."""


def load(path: Path) -> Json:
    scenario = tomllib.loads(path.read_text())
    cluster = scenario["cluster"] = {"manager": "yarn", "language": "jvm"} | scenario["cluster"]
    if cluster["manager"] not in ("yarn", "standalone"):
        raise RecordingError(f"manager {cluster['manager']} cannot be recorded, only yarn and standalone")
    return scenario


def spark_conf(scenario: Json) -> dict[str, str]:
    return {k: str(v).lower() if isinstance(v, bool) else str(v) for k, v in scenario["conf"].items()}


def quantity(text: str, units: dict[str, int]) -> int:
    found = re.fullmatch(r"(\d+)([a-z]+)", text)
    if not found or found[2] not in units:
        raise RecordingError(f"{text!r} is not a whole number of {' or '.join(units)}")
    return int(found[1]) * units[found[2]]


def mebibytes(text: str) -> int:
    return quantity(text, {"m": 1, "g": 1024})


def milliseconds(text: str) -> int:
    return quantity(text, {"ms": 1, "s": 1000})
