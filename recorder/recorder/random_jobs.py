"""Seeded random jobs over a few tiny tables, with thresholds scaled to match."""

from dataclasses import dataclass, replace
from random import Random

from .scenario import Json

PAYLOAD_BYTES = 96
TABLES: list[Json] = [
    {"name": "tiny", "rows": 3, "files": 1, "keys": {"distribution": "unique"}},
    {"name": "small", "rows": 60, "files": 1, "keys": {"distribution": "unique"}},
    {"name": "medium", "rows": 1200, "files": 2, "keys": {"distribution": "unique"}},
    {"name": "large", "rows": 20_000, "files": 8, "keys": {"distribution": "uniform", "count": 1200}},
    {"name": "few_keys", "rows": 20_000, "files": 4, "keys": {"distribution": "uniform", "count": 60}},
    {"name": "skewed", "rows": 20_000, "files": 8, "keys": {"distribution": "uniform", "count": 1200, "hot": [0.7]}},
]
OPS = {
    "join": 10,
    "aggregate": 3,
    "repartition": 3,
    "filter": 2,
    "window": 2,
    "sort": 2,
    "union": 1,
    "distinct": 1,
    "collect_list": 1,
    "round_robin": 1,
    "coalesce": 1,
    "sort_within_partitions": 1,
    "rekey": 1,
    "cache": 1,
}
JOIN_TYPES = {"inner": 5, "left": 3, "right": 1, "full": 1, "semi": 1, "anti": 1}
LEAST_ROWS, MOST_ROWS = 3, 50_000
# None leaves the setting at its default.
SETTINGS: dict[str, list[str | None]] = {
    "shuffle.partitions": ["8", "16", "40"],
    "autoBroadcastJoinThreshold": ["-1", "20000", "20000", "600000"],
    "join.preferSortMergeJoin": [None, None, None, "false"],
    "adaptive.enabled": ["true", "true", "false"],
    "adaptive.advisoryPartitionSizeInBytes": [None, "300k"],
    "adaptive.shuffle.targetPostShuffleInputSize": [None, "900k"],
    "adaptive.coalescePartitions.enabled": [None, None, None, None, "false"],
    "adaptive.coalescePartitions.parallelismFirst": [None, None, "false"],
    "adaptive.coalescePartitions.minPartitionSize": ["40k"],
    "adaptive.skewJoin.skewedPartitionThresholdInBytes": [None, "400k", "400k"],
    "adaptive.localShuffleReader.enabled": [None, None, None, "false"],
}


@dataclass
class Rows:
    """About what a source or step gives. It only keeps jobs from growing large or giving nothing."""

    name: str
    count: float
    keys: float
    hot_rows: float
    columns: tuple[str, ...]
    op: str = "source"


def source_rows(table: Json) -> Rows:
    keys = table["keys"].get("count", table["rows"])
    hot_share = table["keys"].get("hot", [1 / keys])[0]
    return Rows(table["name"], table["rows"], keys, table["rows"] * hot_share, ("bytes",))


def can_lose_columns(rows: Rows) -> bool:
    """A scenario's step keeps its columns until it is written otherwise, and a filter here reads them all."""
    return rows.op in ("source", "filter")


def joined(draw: Random, step: Json, left: Rows, right: Rows, release: str) -> Rows | None:
    how = step["how"] = draw.choices(list(JOIN_TYPES), list(JOIN_TYPES.values()))[0]
    if draw.random() < 0.2:
        hints = ["broadcast"] * (how != "full") + ["sort_merge", "shuffled_hash"] * (release >= "3")
        step |= {"strategy": draw.choice(hints)} if hints else {}
        step |= {"build": "left"} if how == "right" and step.get("strategy", "sort_merge") != "sort_merge" else {}
    if how in ("semi", "anti"):
        share = min(1, right.keys / left.keys)
        share = share if how == "semi" else (1 - share) * (share < 0.5)
        return replace(left, count=left.count * share, keys=left.keys * share) if can_lose_columns(right) else None
    hot_rows = left.hot_rows * right.hot_rows
    kept = [side for side, hows in ((left, "left full"), (right, "right full")) if how in hows]
    count = max([left.count * right.count / max(left.keys, right.keys) + hot_rows, *(side.count for side in kept)])
    keys = max([min(left.keys, right.keys), *(side.keys for side in kept)])
    return Rows("", count, keys, hot_rows, left.columns + right.columns)


def given(draw: Random, step: Json, rows: Rows, other: Rows, release: str) -> Rows | None:
    """Completes the step. None if it cannot follow these rows."""
    match step["op"]:
        case "join":
            step["with"] = other.name
            return joined(draw, step, rows, other, release)
        case "union":
            step["with"] = other.name
            both = (rows.count + other.count, max(rows.keys, other.keys), rows.hot_rows + other.hot_rows)
            return Rows("", *both, rows.columns) if rows.columns == other.columns else None
        case "aggregate" | "collect_list":
            return Rows("", rows.keys, rows.keys, 1, ("long",))
        case "distinct":
            return Rows("", rows.keys, rows.keys, 1, ()) if can_lose_columns(rows) else None
        case "filter":
            keep = step["keep"] = draw.choice([0.03, 0.9])
            count = rows.count * keep
            kept = replace(rows, count=count, keys=min(rows.keys, count), hot_rows=rows.hot_rows * keep)
            return kept if count > 20 else None
        case "rekey":
            step["keys"] = {"distribution": "uniform", "count": 1200}
            return replace(rows, keys=1200, hot_rows=rows.count / 1200) if rows.count > 5000 else None
        case "window":
            return rows if rows.columns else None
        case "repartition" if draw.random() < 0.5:
            return rows
        case "repartition" | "round_robin":
            step["partitions"] = draw.choice([5, 16, 24])
        case "coalesce":
            step["partitions"] = draw.choice([1, 3])
    return rows


def random_steps(draw: Random, release: str) -> list[Json]:
    """One main line, which side lines and its own earlier steps may join. Steps that it does not need are left out."""
    known = [source_rows(table) for table in draw.sample(TABLES, draw.randint(1, 4))]
    steps: list[Json] = []
    main, wanted = known[0], draw.randint(2, 8)
    for _ in range(200):
        op = draw.choices(list(OPS), list(OPS.values()))[0]
        is_side = draw.random() < 0.3 and len(steps) + 2 < wanted and op != "cache"
        rows, other = draw.choice(known) if is_side else main, draw.choice(known[-2:] + known)
        if op == "join" and draw.random() < 0.3:
            rows, other = other, rows
        step: Json = {"name": f"s{len(steps) + 1}", "op": op, "input": rows.name}
        # Spark finds a cache by its plan, so any other reader of those rows would read the cache too.
        is_shared = rows.op in ("source", "cache") or any(rows.name in (s["input"], s.get("with")) for s in steps)
        new = None if op == "cache" and is_shared else given(draw, step, rows, other, release)
        if new and LEAST_ROWS <= new.count <= MOST_ROWS and len(new.columns) <= 5:
            steps.append(step)
            known = [it for it in known if op != "cache" or it.name != rows.name]
            known.append(replace(new, name=step["name"], op=op))
            main = main if is_side else known[-1]
        if len(steps) == wanted:
            break
    needed = {main.name}
    for step in reversed(steps):
        needed |= {step["input"], step.get("with", "")} if step["name"] in needed else set()
    return [step for step in steps if step["name"] in needed]


def random_job(seed: int, release: str) -> Json:
    draw, steps = Random(seed), list[Json]()
    while len(steps) < 2:
        steps = random_steps(draw, release)
    conf = {f"spark.sql.{name}": value for name, values in SETTINGS.items() if (value := draw.choice(values))}
    if release < "3":
        # Its adaptive execution was an experiment, which few turned on.
        conf["spark.sql.adaptive.enabled"] = draw.choice(["true", "false", "false", "false"])
    # One setting has both these names.
    unused = "advisoryPartitionSizeInBytes" if release < "3" else "shuffle.targetPostShuffleInputSize"
    conf.pop(f"spark.sql.adaptive.{unused}", None)
    return {"conf": conf, "step": steps}
