"""Samples the resident memory of executors and their Python workers from /proc."""

import os
import re
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from .scenario import Json

PAGE_BYTES = os.sysconf("SC_PAGE_SIZE")
# With compressed pointers the JVM maps its heap, and nothing else, below this address.
HEAP_END = 32 << 30


class Process(NamedTuple):
    pid: int
    parent: int
    name: str
    rss_bytes: int


def processes() -> Iterator[Process]:
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError):  # the process ended while it was read
            name, _, rest = Path(f"/proc/{pid}/stat").read_text().partition("(")[2].rpartition(")")
            fields = rest.split()
            yield Process(int(pid), int(fields[1]), name, int(fields[21]) * PAGE_BYTES)


def high_water_bytes(pid: int, name: str = "VmHWM") -> int:
    mark = re.search(rf"{name}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(mark[1]) << 10 if mark else 0


def resident_heap_bytes(pid: int) -> int:
    mappings = re.findall(r"^([0-9a-f]+)-.*\n(?:.*\n){3}Rss:\s+(\d+)", Path(f"/proc/{pid}/smaps").read_text(), re.M)
    # A mapping that grows while the file is read is listed again.
    return sum(int(kib) << 10 for start, kib in dict(mappings).items() if int(start, 16) < HEAP_END)


class Sample(NamedTuple):
    epoch_s: float
    jvm_bytes: int
    heap_bytes: int
    python_bytes: list[int]


@dataclass
class Executor:
    id: str
    container: str | None
    peak_bytes: int = 0
    peak_jvm_bytes: int = 0
    peak_python_bytes: int = 0
    peak_worker_bytes: int = 0
    peak_worker_virtual_bytes: int = 0
    samples: list[Sample] = field(default_factory=list)

    def measure(self, jvm: Process, python: list[Process], shell_bytes: int) -> None:
        """Adds up as YARN does: a page that forked workers share counts once for each."""
        python_bytes = [process.rss_bytes for process in python]
        self.peak_jvm_bytes = max(self.peak_jvm_bytes, high_water_bytes(jvm.pid))
        self.peak_python_bytes = max(self.peak_python_bytes, sum(python_bytes))
        self.peak_bytes = max(
            self.peak_bytes, shell_bytes + max(self.peak_jvm_bytes, jvm.rss_bytes + sum(python_bytes))
        )
        for worker in python:
            self.peak_worker_bytes = max(self.peak_worker_bytes, high_water_bytes(worker.pid))
            self.peak_worker_virtual_bytes = max(self.peak_worker_virtual_bytes, high_water_bytes(worker.pid, "VmPeak"))
        if jvm.rss_bytes and (not self.samples or int(time.time()) > int(self.samples[-1].epoch_s)):
            self.samples.append(Sample(time.time(), jvm.rss_bytes, resident_heap_bytes(jvm.pid), python_bytes))

    def report(self, start_epoch_s: float) -> Json:
        return {
            "id": self.id,
            "peak_rss_bytes": self.peak_bytes,
            "peak_jvm_rss_bytes": self.peak_jvm_bytes,
            "peak_python_rss_bytes": self.peak_python_bytes,
            "peak_python_worker_rss_bytes": self.peak_worker_bytes,
            "peak_python_worker_virtual_bytes": self.peak_worker_virtual_bytes,
            "series": {
                "time_s": [round(s.epoch_s - start_epoch_s, 1) for s in self.samples],
                "jvm_mib": [s.jvm_bytes >> 20 for s in self.samples],
                "heap_mib": [s.heap_bytes >> 20 for s in self.samples],
                "python_mib": [sum(s.python_bytes) >> 20 for s in self.samples],
                "python_daemon_mib": [sum(s.python_bytes[:1]) >> 20 for s in self.samples],
                "python_processes": [len(s.python_bytes) for s in self.samples],
            },
        }


class Watch:
    """Follows every executor that descends from one process: the NodeManager, or a standalone driver."""

    def __init__(self, root_pid: int) -> None:
        self._root_pid = root_pid
        self.executors: dict[int, Executor] = {}

    def sample(self) -> None:
        children: dict[int, list[Process]] = defaultdict(list)
        for process in processes():
            children[process.parent].append(process)

        def below(pid: int) -> Iterator[Process]:
            for child in children[pid]:
                yield child
                yield from below(child.pid)

        tree = {process.pid: process for process in below(self._root_pid)}
        for jvm in tree.values():
            with suppress(OSError):  # the process ended while it was read
                if executor := self._executor(jvm):
                    python = [process for process in below(jvm.pid) if process.name.startswith("python")]
                    executor.measure(jvm, python, tree[jvm.parent].rss_bytes if jvm.parent in tree else 0)

    def _executor(self, process: Process) -> Executor | None:
        if process.name == "java" and process.pid not in self.executors and process.parent not in self.executors:
            command = Path(f"/proc/{process.pid}/cmdline").read_text()
            if found := re.search("--executor-id\0(\\d+)", command):
                container = re.search(r"container(_\d+)+", command)
                self.executors[process.pid] = Executor(found[1], container[0] if container else None)
        return self.executors.get(process.pid)
