//! The settings that the search may move, each with the values that it may take.
//!
//! What a knob is said to relieve only saves runs: a change counts once a simulation agrees.

use super::problem::Problem::{self, *};
use crate::layout::Layout;
use crate::scenario::{Language, Manager, Op, Scenario, Splits};
use crate::units::{GIB, KIB, MIB};

#[derive(Clone, Debug)]
pub struct Knob {
    /// A setting, or a value of a step.
    pub key: String,
    /// Values in rising order, today's among them.
    pub rungs: Vec<String>,
    pub home: usize,
    /// Problems that a higher value may relieve, and a lower one.
    pub up: &'static [Problem],
    pub down: &'static [Problem],
    /// Whether it is worth moving for cost or runtime alone.
    pub economic: bool,
    /// The direction that leaves a task less memory or more data.
    pub tightens: Option<Direction>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Up,
    Down,
}

impl Knob {
    fn new(key: &str, (rungs, home): (Vec<String>, usize)) -> Self {
        Self {
            key: key.into(),
            rungs,
            home,
            up: &[],
            down: &[],
            economic: false,
            tightens: None,
        }
    }

    /// A count in the user's code, such as a salt, which may rise from `home` to `most`.
    pub fn in_code(key: &str, home: u64, most: u64) -> Self {
        let doublings = (1..)
            .map(|shift| home << shift)
            .take_while(|&count| count <= most);
        Self::new(key, counts(home, doublings))
            .up(&[Heap, Execution, Container, Python, Row, Pause])
            .economic()
    }

    pub fn is_setting(&self) -> bool {
        self.key.starts_with("spark.")
    }

    fn up(self, up: &'static [Problem]) -> Self {
        Self { up, ..self }
    }

    fn down(self, down: &'static [Problem]) -> Self {
        Self { down, ..self }
    }

    fn economic(self) -> Self {
        Self {
            economic: true,
            ..self
        }
    }

    fn tightens(self, direction: Direction) -> Self {
        Self {
            tightens: Some(direction),
            ..self
        }
    }

    /// The rungs beyond `from` that may relieve the problem, nearest first.
    pub fn path(&self, from: usize, problem: Problem) -> Vec<usize> {
        if self.up.contains(&problem) {
            (from + 1..self.rungs.len()).collect()
        } else if self.down.contains(&problem) {
            (0..from).rev().collect()
        } else {
            Vec::new()
        }
    }

    /// Whether this rung leaves a task less memory or more data than today's.
    pub fn is_tighter(&self, rung: usize) -> bool {
        match self.tightens {
            Some(Direction::Up) => rung > self.home,
            Some(Direction::Down) => rung < self.home,
            None => false,
        }
    }
}

fn ladder(
    home: u64,
    values: impl IntoIterator<Item = u64>,
    text: impl Fn(u64) -> String,
) -> (Vec<String>, usize) {
    let mut values: Vec<u64> = values.into_iter().chain([home]).collect();
    values.sort_unstable();
    values.dedup();
    let at = values.partition_point(|&value| value < home);
    (values.into_iter().map(text).collect(), at)
}

fn size_text(bytes: u64) -> String {
    let units = [(GIB, "g"), (MIB, "m"), (KIB, "k")];
    match units.iter().find(|(unit, _)| bytes.is_multiple_of(*unit)) {
        Some((unit, suffix)) => format!("{}{suffix}", bytes / unit),
        None => format!("{bytes}b"),
    }
}

/// Round sizes, four to a doubling: 4g, 5g, 6g, 7g, 8g, 10g.
fn sizes(home: u64, least: u64, most: u64) -> (Vec<String>, usize) {
    let round = (20..44).flat_map(|shift| (4..8).map(move |quarters| quarters << shift));
    ladder(
        home,
        round.filter(|bytes| (least..=most).contains(bytes)),
        size_text,
    )
}

fn counts(home: u64, values: impl IntoIterator<Item = u64>) -> (Vec<String>, usize) {
    ladder(home, values, |count| count.to_string())
}

/// 1, 2, 3, 4, 6, 8, 10, 15, 20, 30 and so on.
fn round_counts(least: u64, most: u64) -> impl Iterator<Item = u64> {
    let decades = (0..6).flat_map(|e| [10, 15, 20, 30, 40, 60, 80].map(|n| n * 10u64.pow(e) / 10));
    decades.filter(move |count| (least..=most).contains(count))
}

/// Reads today's values.
struct Today<'a>(&'a Scenario);

impl Today<'_> {
    fn bytes(&self, key: &str) -> u64 {
        self.0.conf.bytes(key).unwrap_or(0).max(0) as u64
    }

    fn has(&self, is: impl Fn(&Op) -> bool) -> bool {
        self.0.steps.iter().any(|step| is(&step.op))
    }

    fn size(&self, key: &str, values: &[u64]) -> Knob {
        Knob::new(
            key,
            ladder(self.bytes(key), values.iter().copied(), size_text),
        )
    }

    fn limit(&self, key: &str, home: u64, least: u64) -> Knob {
        let most = self.0.cluster.node_memory_bytes;
        Knob::new(key, sizes(home, least, most)).tightens(Direction::Down)
    }

    fn count(&self, key: &str, values: &[u64]) -> Knob {
        let home = self.0.conf.int(key).unwrap_or(0).max(0) as u64;
        Knob::new(key, counts(home, values.iter().copied()))
    }

    fn share(&self, key: &str, percents: &[u64]) -> Knob {
        let home = (self.0.conf.float(key).unwrap_or(0.0) * 100.0).round() as u64;
        let text = |percent| (percent as f64 / 100.0).to_string();
        Knob::new(key, ladder(home, percents.iter().copied(), text))
    }

    /// Today's value below, and one other above it.
    fn switch(&self, key: &str, to: &str) -> Knob {
        let mut rungs = vec![self.0.value(key).unwrap_or_default(), to.to_owned()];
        rungs.dedup();
        Knob::new(key, (rungs, 0))
    }

    fn partitions(&self, key: &str, unset: u64) -> Knob {
        let home = self
            .0
            .conf
            .int(key)
            .map_or(unset, |count| count.max(1) as u64);
        let values = round_counts(home / 8, (home * 16).clamp(200, home.max(20_000)));
        Knob::new(key, counts(home, values))
            .up(&[Heap, Execution, Direct, Container, Python, Pause])
            .tightens(Direction::Down)
            .economic()
    }
}

/// The knobs that this job has, the most usual first.
pub fn knobs(scenario: &Scenario) -> Vec<Knob> {
    let today = Today(scenario);
    let mut knobs = executor_knobs(&today);
    let rdd = |op: &Op| {
        use Op::*;
        matches!(
            op,
            PartitionBy
                | SortByKey
                | ReduceByKey
                | GroupByKey { .. }
                | RddJoin { .. }
                | Cogroup { .. }
        )
    };
    if today.has(rdd) {
        knobs.extend(rdd_knobs(&today));
    }
    if !today.has(rdd)
        || today.has(|op| matches!(op, Op::Join { .. } | Op::Aggregate { .. } | Op::Sort))
    {
        knobs.extend(sql_knobs(&today));
    }
    knobs.extend(memory_knobs(&today));
    knobs.extend(shuffle_knobs(&today));
    if scenario.cluster.language == Language::Python {
        knobs.extend(python_knobs(&today));
    }
    knobs.retain(|knob| knob.rungs.len() > 1);
    knobs
}

fn executor_knobs(today: &Today) -> Vec<Knob> {
    let (cluster, layout) = (&today.0.cluster, Layout::unchecked(today.0));
    let heap = |key| {
        today
            .limit(key, layout.jvm.heap_bytes, 512 * MIB)
            .down(&[Start])
            .economic()
    };
    let cores = round_counts(1, cluster.node_cores.min(8).into());
    let cores = Knob::new("spark.executor.cores", counts(layout.cores.into(), cores))
        .down(&[Start, Heap, Execution, Direct, Container, Python, Pause])
        .tightens(Direction::Up)
        .economic();
    let result_size = today.limit(
        "spark.driver.maxResultSize",
        today.bytes("spark.driver.maxResultSize"),
        64 * MIB,
    );
    let mut knobs = vec![cores, result_size.up(&[ResultSize])];
    if cluster.manager == Manager::Local {
        knobs.insert(
            0,
            heap("spark.driver.memory").up(&[Heap, Execution, Direct, Driver]),
        );
        return knobs;
    }
    knobs.insert(
        0,
        heap("spark.executor.memory").up(&[Heap, Execution, Direct, Pause]),
    );
    knobs.push(
        today
            .limit("spark.driver.memory", layout.driver.heap_bytes, 512 * MIB)
            .up(&[Driver]),
    );
    let executors_key = match today.0.conf.flag("spark.dynamicAllocation.enabled") {
        true => "spark.dynamicAllocation.maxExecutors",
        false => "spark.executor.instances",
    };
    let executors = round_counts(1, u64::from(cluster.nodes) * u64::from(cluster.node_cores));
    let executors = executors.chain(today.0.study.limits.executors.map(u64::from));
    let executors = Knob::new(
        executors_key,
        counts(layout.executors_wanted.into(), executors),
    );
    knobs.push(executors.down(&[Start]).up(&[Disk]).economic());
    if cluster.manager != Manager::Standalone {
        let overhead = today.limit(
            "spark.executor.memoryOverhead",
            layout.overhead_bytes,
            384 * MIB,
        );
        knobs.insert(1, overhead.up(&[Container]).down(&[Start]).economic());
    }
    knobs
}

fn memory_knobs(today: &Today) -> Vec<Knob> {
    let layout = Layout::unchecked(today.0);
    let mut knobs = vec![
        today
            .share("spark.memory.fraction", &[30, 40, 50, 60, 70, 80])
            .up(&[Execution])
            .down(&[Heap, Pause])
            .tightens(Direction::Up)
            .economic(),
        today
            .switch("spark.unsafe.sorter.spill.read.ahead.enabled", "false")
            .up(&[Heap]),
    ];
    if today.has(|op| matches!(op, Op::Cache { .. })) {
        let protected = today.share("spark.memory.storageFraction", &[10, 20, 30, 50, 70]);
        knobs.push(
            protected
                .down(&[Heap, Execution])
                .tightens(Direction::Up)
                .economic(),
        );
    }
    if layout.off_heap_bytes > 0 {
        let size = today.limit(
            "spark.memory.offHeap.size",
            layout.off_heap_bytes,
            256 * MIB,
        );
        knobs.push(size.up(&[Execution]).down(&[Start, Container]).economic());
        let off = today.switch("spark.memory.offHeap.enabled", "false");
        knobs.push(
            off.up(&[Start, Execution, Container])
                .tightens(Direction::Up)
                .economic(),
        );
    }
    const FORCED: &str = "spark.shuffle.spill.numElementsForceSpillThreshold";
    if today.0.conf.given(FORCED).is_some() {
        let never = today.switch(FORCED, &i32::MAX.to_string());
        knobs.push(never.up(&[Heap, Container]).economic());
    }
    knobs
}

fn shuffle_knobs(today: &Today) -> Vec<Knob> {
    vec![
        today
            .count("spark.shuffle.sort.bypassMergeThreshold", &[0, 200])
            .down(&[Heap, Container]),
        today
            .size("spark.shuffle.file.buffer", &[32 * KIB])
            .down(&[Heap]),
        today
            .size(
                "spark.reducer.maxSizeInFlight",
                &[12 * MIB, 24 * MIB, 48 * MIB, 96 * MIB],
            )
            .down(&[Direct, Container]),
        today
            .size(
                "spark.network.maxRemoteBlockSizeFetchToMem",
                &[32 * MIB, 64 * MIB, 200 * MIB],
            )
            .down(&[Direct, Container]),
        today
            .switch("spark.io.compression.codec", "zstd")
            .up(&[Disk])
            .economic(),
        today
            .switch("spark.io.compression.codec", "lz4")
            .up(&[Container])
            .economic(),
        today.switch("spark.network.timeout", "600s").up(&[Pause]),
    ]
}

fn rdd_knobs(today: &Today) -> Vec<Knob> {
    let input_partitions = today.0.sources.iter().map(|source| match source.splits {
        Splits::Partitions(count) => count.into(),
        Splits::Files { files, .. } => files,
    });
    vec![
        today.partitions(
            "spark.default.parallelism",
            input_partitions.max().unwrap_or(1),
        ),
        today
            .switch(
                "spark.serializer",
                "org.apache.spark.serializer.KryoSerializer",
            )
            .economic(),
    ]
}

fn sql_knobs(today: &Today) -> Vec<Knob> {
    let mut knobs = vec![
        today.partitions("spark.sql.shuffle.partitions", 200),
        today
            .switch("spark.sql.adaptive.enabled", "true")
            .up(&[Heap, Execution])
            .economic(),
        today
            .size(
                "spark.sql.adaptive.advisoryPartitionSizeInBytes",
                &[16 * MIB, 32 * MIB, 64 * MIB],
            )
            .down(&[Heap, Execution]),
    ];
    if today
        .0
        .sources
        .iter()
        .any(|source| matches!(source.splits, Splits::Files { .. }))
    {
        let split = today.size(
            "spark.sql.files.maxPartitionBytes",
            &[32 * MIB, 64 * MIB, 128 * MIB],
        );
        knobs.push(split.down(&[Heap, Execution, Row]));
    }
    if today.has(|op| matches!(op, Op::Join { .. })) {
        knobs.extend([
            today
                .count(
                    "spark.sql.sortMergeJoinExec.buffer.in.memory.threshold",
                    &[4096],
                )
                .down(&[Heap]),
            today
                .switch("spark.sql.adaptive.skewJoin.enabled", "true")
                .up(&[Heap, Execution])
                .economic(),
            today
                .switch("spark.sql.autoBroadcastJoinThreshold", "-1")
                .up(&[Heap, Driver, ResultSize, Broadcast]),
            today
                .switch("spark.sql.join.preferSortMergeJoin", "true")
                .up(&[Execution]),
        ]);
    }
    if today.has(|op| matches!(op, Op::CollectList { .. })) {
        let keys = today.count(
            "spark.sql.objectHashAggregate.sortBased.fallbackThreshold",
            &[1, 16, 128],
        );
        knobs.push(keys.down(&[Heap]));
    }
    knobs
}

fn python_knobs(today: &Today) -> Vec<Knob> {
    let mut knobs = vec![
        today
            .count(
                "spark.sql.execution.arrow.maxRecordsPerBatch",
                &[100, 300, 1000, 3000, 10_000],
            )
            .down(&[Container, Python, Direct]),
        today
            .size(
                "spark.python.worker.memory",
                &[64 * MIB, 128 * MIB, 256 * MIB, 512 * MIB],
            )
            .down(&[Container, Python]),
    ];
    let limit_bytes = today.bytes("spark.executor.pyspark.memory");
    if limit_bytes > 0 {
        let limit = today.limit("spark.executor.pyspark.memory", limit_bytes, 256 * MIB);
        knobs.push(limit.up(&[Python, Container]).down(&[Start]).economic());
    }
    knobs
}
