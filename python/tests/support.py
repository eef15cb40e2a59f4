"""What the tests share."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[2]
CORPUS = ROOT / "tests/corpus"
FAILED = CORPUS / "first/user-paths/small.eventlog.zstd"
COMMAND = Path(sys.executable).with_name("shufflesim")


def command(*arguments: object, env: dict[str, str] | None = None) -> subprocess.CompletedProcess[str]:
    """The command that the wheel installed."""
    return subprocess.run([COMMAND, *map(str, arguments)], capture_output=True, text=True, env=env, check=False)


def command_json(*arguments: object, env: dict[str, str] | None = None) -> Any:
    done = command(*arguments, "--json", env=env)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)
