"""Runs a scenario, given as a JSON file, as a PySpark job. Refuses what it cannot run as written."""

import json
import sys
from pathlib import Path
from typing import Any

import user_code
from pyspark.sql import DataFrame, SparkSession
from user_code import Json

STEP_KEYS = {
    "repartition": {"partitions"},
    "map_in_pandas": {"copies", "cpu_ns_per_row"},
    "apply_in_pandas": {"copies", "cpu_ns_per_row"},
    "partition_by": {"partitions"},
    "reduce_by_key": {"partitions"},
    "group_by_key": {"partitions"},
}
RDD_OPS = {"partition_by", "reduce_by_key", "group_by_key"}
RDD_SOURCE_KEYS = {"name", "rows", "payload_bytes", "compression_ratio", "partitions", "keys"}


def run_sql(spark: Any, source: Json, steps: list[Json], held_bytes: int) -> None:
    rows = DataFrame(spark._jvm.ScenarioJob.source(spark._jsparkSession, json.dumps(source)), spark)
    for step in steps:
        if step["op"] == "repartition":
            rows = rows.repartition(step["partitions"], "key") if "partitions" in step else rows.repartition("key")
        elif step["op"] == "map_in_pandas":
            rows = rows.mapInPandas(user_code.map_in_pandas(step, held_bytes), rows.schema)
        else:
            rows = rows.groupBy("key").applyInPandas(user_code.apply_in_pandas(step, held_bytes), rows.schema)
    rows.write.format("noop").mode("overwrite").save()


def run_rdd(spark: Any, source: Json, steps: list[Json], held_bytes: int) -> None:
    keys = source["keys"]
    if source.keys() - RDD_SOURCE_KEYS or keys["distribution"] == "zipf" or "nulls" in keys:
        sys.exit(f"Python cannot make the pairs of {source}")
    rows = spark.sparkContext.parallelize([], source["partitions"])
    rows = rows.mapPartitionsWithIndex(lambda index, _: user_code.pairs(source, held_bytes, index))
    for step in steps:
        if step["op"] == "partition_by":
            rows = rows.partitionBy(step.get("partitions"))
        elif step["op"] == "reduce_by_key":
            rows = rows.reduceByKey(lambda kept, _: kept, step.get("partitions"))
        else:
            rows = rows.groupByKey(step.get("partitions")).mapValues(user_code.count_group)
    rows.count()


def main() -> None:
    scenario = json.loads(Path(sys.argv[1]).read_text())
    steps, code = scenario["step"], scenario.get("code", {})
    for step in steps:
        if step["op"] not in STEP_KEYS or step.keys() - {"op", "name"} - STEP_KEYS[step["op"]]:
            sys.exit(f"the PySpark job cannot run {step}")
    on_rdds = {step["op"] in RDD_OPS for step in steps}
    if len(on_rdds) > 1:
        sys.exit("the PySpark job cannot mix RDD and SQL steps")
    python_worker = code.pop("python_worker", "0m")
    builder = SparkSession.builder.appName(scenario["name"])
    with (builder.config("spark.plugins", "HeldMemory") if code else builder).getOrCreate() as spark:
        if code:
            spark._jvm.HeldMemory.announce(spark._jsparkSession, json.dumps(code))
        held_bytes = spark._jvm.org.apache.spark.network.util.JavaUtils.byteStringAsBytes(python_worker)
        (run_rdd if True in on_rdds else run_sql)(spark, scenario["source"][0], steps, held_bytes)


if __name__ == "__main__":
    main()
