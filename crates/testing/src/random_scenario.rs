//! Random scenario files for property tests.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

/// Some cases are huge, and this ends them soon.
pub const MOST_EVENTS: u64 = 60_000;

/// A line for each key: the percentage of scenarios that set it, its name, and its values.
const CLUSTER: &str = "
    90 spark 2.4 3.0 3.2 3.3 3.5 4.0 4.1
    90 manager yarn yarn kubernetes standalone local
    20 java 17 21
    80 nodes 1 2 3 7
    100 node_cores 8 8 16 64
    100 node_memory 200g 1t
    15 enforcement polling strict none
    10 poll_interval 10ms 3s 1h
    10 min_allocation 1m 128m 4g
    10 disk_rate 64k 20m 100g
    10 network_rate 64k 10m 100g
    10 local_disk 1m 500m 20g";
const CODE: &str = "
    8 task_heap 1 50m 400m 100g
    8 executor_heap 1 200m 100g
    8 executor_native 1 300m 100g
    8 broadcast 1 60m 3g
    8 python_worker 1 300m 100g";
const PROFILE: &str = "
    5 cpu_speed 0.01 10
    5 task_jitter 0 0.5 1
    5 executor_start_s 0 100
    3 jit_work_s 0 100
    3 task_ns 0
    3 task_launch_s 0
    3 stage_start_s 0
    2 heap_usable_share 0 0.5 1
    2 idle_heap_bytes 0 10g
    8 full_gc_object_ns 0 100000";
const CONF: &str = "
    80 spark.executor.memory 512m 600m 1g 2g 4g 32g 100g
    90 spark.executor.cores 1 2 3 4 8
    80 spark.executor.instances 1 2 3 5 12
    30 spark.executor.memoryOverhead 1m 100m 384m 4g
    30 spark.driver.memory 512m 4g 64g
    10 spark.driver.maxResultSize 0 1k 100m
    15 spark.executor.extraJavaOptions -XX:+UseParallelGC -XX:+UseSerialGC -XX:+AlwaysPreTouch -XX:MaxDirectMemorySize=20m -XX:MaxDirectMemorySize=1 -XX:G1HeapRegionSize=32m
    4 spark.task.cpus 2
    15 spark.default.parallelism 1 5 300
    20 spark.dynamicAllocation.enabled true
    100 spark.dynamicAllocation.maxExecutors 12 30
    20 spark.dynamicAllocation.minExecutors 0 1
    30 spark.dynamicAllocation.executorIdleTimeout 0s 1s
    20 spark.dynamicAllocation.executorAllocationRatio 0.001 0.5
    40 spark.shuffle.service.enabled true
    20 spark.memory.fraction 0 0.000001 0.01 0.2 0.9 1
    20 spark.memory.storageFraction 0 0.1 0.99
    12 spark.memory.offHeap.enabled true
    100 spark.memory.offHeap.size 1 3m 200m 8g
    8 spark.buffer.pageSize 1 64k 2m 256m 16g
    5 spark.storage.unrollMemoryThreshold 1 1000000000
    30 spark.serializer org.apache.spark.serializer.KryoSerializer
    8 spark.shuffle.compress false
    8 spark.shuffle.spill.compress false
    8 spark.rdd.compress true
    20 spark.io.compression.codec lzf snappy zstd
    4 spark.io.compression.lz4.blockSize 64 32m
    4 spark.io.encryption.enabled true
    25 spark.shuffle.sort.bypassMergeThreshold 0 2 100000
    8 spark.shuffle.file.buffer 1k 1m 1g
    5 spark.shuffle.sort.initialBufferSize 1 2 3 100000000
    8 spark.shuffle.sort.useRadixSort false
    5 spark.shuffle.spill.initialMemoryThreshold 1 10g
    8 spark.shuffle.spill.numElementsForceSpillThreshold 1 1000 100000
    5 spark.shuffle.spill.maxSizeInBytesForSpillThreshold 1 5m
    5 spark.unsafe.sorter.spill.reader.buffer.size 16m
    15 spark.reducer.maxSizeInFlight 1m 500m 1t
    5 spark.reducer.maxReqsInFlight 1 3
    5 spark.reducer.maxBlocksInFlightPerAddress 1 7
    10 spark.network.maxRemoteBlockSizeFetchToMem 0 1m 2000m
    8 spark.shuffle.io.maxRetries 0 100
    8 spark.shuffle.io.retryWait 0s 600s
    8 spark.shuffle.io.connectionTimeout 0s 1s
    10 spark.network.timeout 61s 600s
    8 spark.shuffle.detectCorrupt.useExtraMemory true
    15 spark.shuffle.readHostLocalDisk false
    8 spark.shuffle.minNumPartitionsToHighlyCompress 1 10
    5 spark.shuffle.accurateBlockThreshold 0 1k
    5 spark.shuffle.accurateBlockSkewedFactor 0 5
    20 spark.task.maxFailures 1 2 20
    10 spark.stage.maxConsecutiveAttempts 1 10
    30 spark.executor.maxNumFailures 0 1 100
    20 spark.speculation true
    60 spark.speculation.multiplier 0 1 1.5
    60 spark.speculation.quantile 0 0.3 1
    90 spark.sql.shuffle.partitions 1 2 7 16 40 250
    8 spark.sql.files.maxPartitionBytes 16m 1t
    5 spark.sql.files.openCostInBytes 0 1g
    30 spark.sql.autoBroadcastJoinThreshold -1 0 1t
    15 spark.sql.join.preferSortMergeJoin false
    8 spark.sql.sort.enableRadixSort false
    5 spark.sql.execution.sortBeforeRepartition false
    5 spark.sql.execution.rangeExchange.sampleSizePerPartition 1 1000000
    10 spark.sql.objectHashAggregate.sortBased.fallbackThreshold 0 1 1000000000
    5 spark.sql.inMemoryColumnarStorage.batchSize 1 2000000000
    8 spark.sql.windowExec.buffer.in.memory.threshold 0 1 2000000000
    8 spark.sql.windowExec.buffer.spill.threshold 1 5000
    8 spark.sql.sortMergeJoinExec.buffer.in.memory.threshold 0 1 4096
    8 spark.sql.sortMergeJoinExec.buffer.spill.threshold 1 5000
    50 spark.sql.adaptive.enabled true false
    20 spark.sql.adaptive.advisoryPartitionSizeInBytes 1 1m 1t
    10 spark.sql.adaptive.coalescePartitions.enabled false
    10 spark.sql.adaptive.coalescePartitions.parallelismFirst false
    20 spark.sql.adaptive.skewJoin.skewedPartitionFactor 0 1.1
    30 spark.sql.adaptive.skewJoin.skewedPartitionThresholdInBytes 0 1m
    10 spark.sql.adaptive.forceOptimizeSkewedJoin true
    10 spark.sql.adaptive.localShuffleReader.enabled false
    10 spark.sql.adaptive.autoBroadcastJoinThreshold -1 1g
    10 spark.sql.adaptive.maxShuffledHashJoinLocalMapThreshold 1t
    20 spark.executor.pyspark.memory 1m 1g 8g
    20 spark.python.worker.memory 0 1m 64g
    20 spark.python.worker.reuse false
    20 spark.sql.execution.arrow.maxRecordsPerBatch -1 0 1 100000000";
const SOURCE: &str = "
    100 rows 1 2 100 10k 300k 1m 5m 5m 20m 100m 1000t
    100 payload_bytes 0 1 16 100 100 400 400 5k
    60 compression_ratio 1 2 5 1000
    15 key_bytes 1 16 36 2k
    10 object_bytes 1 200 100k";
const ANY_STEP: &str = "
    10 cpu_ns_per_row 1 1000 1e9
    5 task_heap 1 50m 100g
    10 garbage_bytes_per_row 1 10000 1e9";
const SHUFFLE: &str = "30 partitions 1 3 20 210 2100";
const SALT: &str = "40 salt 2 10 1000\n50 salt_hot_only true";
const JOIN: &str = "60 strategy sort_merge shuffled_hash\n50 how left right full";

/// Each step, with the keys that it takes.
const STEPS: &[(&str, &[&str])] = &[
    ("repartition", &[SHUFFLE]),
    ("round_robin", &["100 partitions 1 5 300"]),
    ("coalesce", &["100 partitions 1 3 1000"]),
    ("sort_within_partitions", &[]),
    ("window", &[SHUFFLE]),
    ("aggregate", &[SHUFFLE, "40 state_bytes 1 200 1m"]),
    ("distinct", &[SHUFFLE]),
    ("collect_list", &[SHUFFLE, SALT, "40 keep_list true"]),
    ("join", &[SHUFFLE, SALT, JOIN]),
    ("join", &[JOIN]),
    ("join", &[SALT, "100 strategy broadcast\n50 how left"]),
    ("union", &[]),
    ("filter", &["100 keep 0 0 0.000001 0.3 1", "40 drop_hot true", "30 drop_large true", "30 drop_nulls true"]),
    ("project", &["70 payload_bytes 0 1 2k"]),
    ("explode", &["100 factor 1 2.5 10 1000000", "40 payload_bytes 0 50"]),
    ("rekey", &[]),
    ("measured", &["50 rows 0 1 1m", "50 payload_bytes 0 300", "50 task_time 1ms 1h", "50 time_factor 0.01 50"]),
    ("partition_by", &[SHUFFLE]),
    ("reduce_by_key", &[SHUFFLE]),
    ("group_by_key", &[SHUFFLE, SALT]),
    ("rdd_join", &[SHUFFLE]),
    ("cogroup", &[SHUFFLE]),
];
const PYTHON_STEPS: &[(&str, &[&str])] =
    &[("map_in_pandas", &["50 copies 0 3 100"]), ("apply_in_pandas", &[SHUFFLE, "50 copies 0 3 100"])];
/// These run a job of their own over their input, or spare a later job from reading it.
const REREADING_STEPS: &[(&str, &[&str])] = &[
    ("sort", &[SHUFFLE]),
    ("sort_by_key", &[SHUFFLE]),
    ("cache", &["100 level MEMORY_ONLY MEMORY_ONLY_SER MEMORY_AND_DISK"]),
    ("cache", &["100 level MEMORY_AND_DISK_SER DISK_ONLY OFF_HEAP"]),
    ("unpersist", &[]),
];
const LAST_STEPS: &[(&str, &[&str])] =
    &[("collect", &["30 wait 1s 1h"]), ("write", &["50 open_files 2 40 10000", "50 buffer 1k 1m 1g"])];

/// Whether a job may read a shuffle other than exactly once.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reads {
    Once,
    Freely,
}

struct ScenarioWriter {
    random: Xoshiro256PlusPlus,
    text: String,
}

impl ScenarioWriter {
    fn chance(&mut self, percent: u32) -> bool {
        self.random.random_range(0..100) < percent
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.random_range(0..choices.len())]
    }

    fn line(&mut self, line: &str) {
        self.text += line;
        self.text += "\n";
    }

    fn some_of(&mut self, table: &str) {
        for line in table.trim().lines() {
            let words: Vec<&str> = line.split_whitespace().collect();
            if self.chance(words[0].parse().unwrap()) {
                let value = self.pick(&words[2..]);
                let quote = if value == "true" { "" } else { "\"" };
                self.line(&format!("\"{}\" = {quote}{value}{quote}", words[1]));
            }
        }
    }

    fn keys(&mut self) {
        let count = self.pick(&["1", "3", "200", "50k", "10m", "1000t"]);
        let exponent = self.pick(&["0.01", "0.7", "1", "1.3", "8"]);
        let tail = match self.pick(&["unique", "uniform", "zipf"]) {
            "unique" => return self.line("keys = { distribution = \"unique\" }"),
            "uniform" => format!("count = \"{count}\""),
            _ => format!("count = \"{count}\", exponent = {exponent}"),
        };
        let head = self.pick(&[
            "",
            "",
            "",
            ", hot = [0.4]",
            ", hot = [1.0]",
            ", hot = [0.3, 0.2, 1e-9]",
            ", nulls = 1.0",
            ", nulls = 0.3, hot = [0.1]",
            ", hot = [0.5, 0.1], values = [\"guest\", \"\"]",
        ]);
        self.line(&format!("keys = {{ {tail}{head} }}"));
    }

    fn source(&mut self, name: &str) {
        self.line(&format!("[[source]]\nname = \"{name}\""));
        let start = self.text.len();
        self.some_of(SOURCE);
        // The most rows that a source may have are within the limit on its bytes only if empty.
        if self.text[start..].contains("1000t") {
            self.text.truncate(start);
            self.line("rows = \"10t\"\npayload_bytes = 50");
        }
        match self.chance(85) {
            true => self.some_of("100 partitions 1 2 5 16 60"),
            false => self.some_of("100 files 1 7 300\n100 bytes 1k 50m 4g"),
        }
        self.keys();
        if self.chance(12) {
            let width = self.pick(&["1", "2m", "100m", "3g"]);
            self.line(&format!("large_rows = {{ count = 1, payload_bytes = \"{width}\" }}"));
        }
    }

    /// `earlier` names the sources and steps that it may read.
    fn step(&mut self, (op, tables): (&str, &[&str]), earlier: &[String]) {
        self.line(&format!("[[step]]\nop = \"{op}\""));
        tables.iter().for_each(|table| self.some_of(table));
        self.some_of(ANY_STEP);
        match op {
            "rekey" => self.keys(),
            "join" | "union" | "rdd_join" | "cogroup" => {
                let other = &earlier[self.random.random_range(0..earlier.len())];
                self.line(&format!("with = \"{other}\""));
            }
            _ => {}
        }
    }
}

/// The text of a scenario: any steps on any cluster, with odd settings and sizes.
pub fn random_scenario(case: u64, reads: Reads) -> String {
    let mut out = ScenarioWriter { random: Xoshiro256PlusPlus::seed_from_u64(case), text: "[cluster]\n".into() };
    let mut kinds = STEPS.to_vec();
    if out.chance(25) {
        out.line("language = \"python\"");
        kinds.extend(PYTHON_STEPS.repeat(3));
    }
    if reads == Reads::Freely {
        kinds.extend(REREADING_STEPS);
    }
    out.some_of(CLUSTER);
    for (section, table) in [("[code]", CODE), ("[profile]", PROFILE), ("[conf]", CONF)] {
        out.line(section);
        out.some_of(table);
    }
    let mut earlier = vec!["left".to_string(), "right".to_string()];
    earlier.iter().for_each(|name| out.source(name));
    for number in 1..=out.pick(&[1, 1, 2, 2, 3, 4, 6]) {
        let kind = out.pick(&kinds);
        out.step(kind, &earlier);
        out.line(&format!("name = \"step {number}\""));
        if reads == Reads::Freely {
            if out.chance(15) {
                let input = &earlier[out.random.random_range(0..earlier.len())];
                out.line(&format!("input = \"{input}\""));
            }
            earlier.push(format!("step {number}"));
        }
    }
    if out.chance(30) {
        let kind = out.pick(LAST_STEPS);
        out.step(kind, &earlier);
        if out.chance(50) {
            out.line("after = []");
        }
    }
    out.text
}

/// Checks each case, and names every one that fails. `CASES=1000..9000` picks other cases.
pub fn for_cases(count: u64, reads: Reads, mut check: impl FnMut(&str, u64)) {
    let cases = std::env::var("CASES").map_or(0..count, |range| {
        let (first, end) = range.split_once("..").expect("CASES is FIRST..END");
        first.parse().unwrap()..end.parse().unwrap()
    });
    let failed: Vec<u64> = cases
        .filter(|&case| {
            let text = random_scenario(case, reads);
            let run = std::panic::AssertUnwindSafe(|| check(&text, case % 3));
            let failed = std::panic::catch_unwind(run).is_err();
            if failed {
                eprintln!("# Case {case}, with --seed {}\n{text}", case % 3);
            }
            failed
        })
        .collect();
    assert!(failed.is_empty(), "these cases failed: {failed:?}");
}
