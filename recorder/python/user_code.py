"""The functions that run in Python workers. Each imports only what a user's own function would."""

import random
import time
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any

Json = dict[str, Any]
Pair = tuple[int, bytes]
MASK = (1 << 64) - 1


@cache
def hold(size_bytes: int) -> bytes:
    """Memory that this worker keeps for the rest of its life."""
    return b"\x01" * size_bytes


def work(step: Json, rows: int) -> None:
    until = time.thread_time_ns() + step.get("cpu_ns_per_row", 0) * rows
    while time.thread_time_ns() < until:
        pass


def key_of_rank(rank: int) -> int:
    """The first output of SplitMix64, as a signed long."""
    z = (rank + 0x9E3779B97F4A7C15) & MASK
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 & MASK
    z = (z ^ z >> 27) * 0x94D049BB133111EB & MASK
    z ^= z >> 31
    return z - (z >> 63 << 64)


def pairs(source: Json, held_bytes: int, partition: int) -> Iterator[Pair]:
    hold(held_bytes)
    draws, keys = random.Random(partition), source["keys"]
    hot = keys.get("hot", [])
    noise_bytes = int(source["payload_bytes"] / source["compression_ratio"])
    zeros = bytes(source["payload_bytes"] - noise_bytes)

    def rank(row: int) -> int:
        if keys["distribution"] == "unique":
            return row
        draw = draws.random()
        for index, share in enumerate(hot):
            if (draw := draw - share) < 0:
                return index
        return len(hot) + int(draws.random() * keys["count"])

    first, end = (source["rows"] * edge // source["partitions"] for edge in (partition, partition + 1))
    for row in range(first, end):
        yield key_of_rank(rank(row)), draws.randbytes(noise_bytes) + zeros


def count_group(values: Iterable[bytes]) -> bytes:
    return sum(1 for _ in values).to_bytes(8)


def extra_copies(frame: Any, step: Json) -> list[Any]:
    """The frame is the first copy. pandas would share the payloads between copies, so they are made anew."""
    return [
        frame.assign(payload=[memoryview(payload).tobytes() for payload in frame["payload"]])
        for _ in range(step.get("copies", 1) - 1)
    ]


def map_in_pandas(step: Json, held_bytes: int) -> Callable[[Iterable[Any]], Iterator[Any]]:
    def each_batch(batches: Iterable[Any]) -> Iterator[Any]:
        hold(held_bytes)
        for batch in batches:
            copies = extra_copies(batch, step)
            work(step, len(batch))
            del copies
            yield batch

    return each_batch


def apply_in_pandas(step: Json, held_bytes: int) -> Callable[[Any], Any]:
    def each_group(group: Any) -> Any:
        hold(held_bytes)
        copies = extra_copies(group, step)
        work(step, 1)
        del copies
        return type(group)({"key": [group["key"].iat[0]], "payload": [len(group).to_bytes(8)]})

    return each_group
