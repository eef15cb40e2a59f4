//! The Spark settings that the search may move.
//!
//! What a knob is said to relieve only saves runs: a change counts once a simulation agrees.

use super::knob::{Direction, Today, Tunable, counts, round_counts};
use super::problem::Hazard::*;
use crate::assessment::{Sight, unseen};
use crate::layout::Layout;
use crate::result::Limit;
use crate::scenario::{Aggregate, AggregateUsing, Language, Manager, Op, Scenario, Section, Splits, UnknownInput};
use crate::units::{KIB, MIB};

pub const COALESCING: &str = "spark.sql.adaptive.coalescePartitions.enabled";

/// The knobs that this job has, the most usual first.
pub fn knobs(scenario: &Scenario) -> Vec<Tunable> {
    let today = Today(scenario);
    let mut knobs = executor_knobs(&today);
    if today.has(Op::is_rdd) {
        knobs.extend(rdd_knobs(&today));
    }
    if !today.has(Op::is_rdd) || today.has(|op| matches!(op, Op::Join(_) | Op::Aggregate(_) | Op::Window(_) | Op::Sort))
    {
        knobs.extend(sql_knobs(&today));
    }
    knobs.extend(memory_knobs(&today));
    knobs.extend(shuffle_knobs(&today));
    if scenario.cluster.language == Language::Python {
        knobs.extend(python_knobs(&today));
    }
    super::state::adapt(&today, &mut knobs);
    super::machines::on_platform(&today, &mut knobs);
    let release = scenario.cluster.spark;
    for knob in &mut knobs {
        match crate::conf::find(&knob.key) {
            Some(setting) if setting.since > release => knob.rungs.clear(),
            Some(setting) => knob.key = setting.name_in(release).into(),
            None => {}
        }
    }
    knobs.retain(|knob| knob.rungs.len() > 1);
    knobs
}

fn executor_knobs(today: &Today) -> Vec<Tunable> {
    let (cluster, layout) = (&today.0.cluster, Layout::unchecked(today.0));
    let heap =
        |key| today.limit(key, layout.jvm.heap_bytes, 512 * MIB).only_on(&[Limit::Heap]).down(&[Start]).economic();
    // An executor with more cores than its node never starts.
    let is_guess = today
        .0
        .study
        .unknowns
        .iter()
        .any(|it| matches!(&it.input, UnknownInput::Value(Section::Cluster, key) if key == "node_cores"));
    let cores = round_counts(1, if is_guess { layout.cores } else { cluster.node_cores.min(8) }.into());
    let cores = Tunable::new("spark.executor.cores", counts(layout.cores.into(), cores))
        .down(&[Start, Heap, Execution, Direct, Container, Python, Pause])
        .tightens(Direction::Up)
        .economic();
    let result_size = today.limit("spark.driver.maxResultSize", today.bytes("spark.driver.maxResultSize"), 64 * MIB);
    let mut knobs = vec![cores, result_size.up(&[ResultSize])];
    if cluster.manager == Manager::Local {
        knobs.insert(0, heap("spark.driver.memory").up(&[Heap, Execution, Direct, Driver]));
        return knobs;
    }
    let direct_limit = today.direct_limit(layout.jvm.direct_limit_bytes);
    // Unless it is capped, direct memory may be as large as the heap.
    let relieved: &[_] =
        if direct_limit.is_some() { &[Heap, Execution, Pause] } else { &[Heap, Execution, Direct, Pause] };
    knobs.insert(0, heap("spark.executor.memory").up(relieved));
    knobs.push(today.limit("spark.driver.memory", layout.driver.heap_bytes, 512 * MIB).up(&[Driver]));
    let (key, unit) = today.0.executor_count(1);
    // Workers that may not be there give no executors, and a cure must not rest on tasks spreading over them.
    let is_doubtful = cluster.manager == Manager::Standalone || today.0.logged_trouble().is_some();
    let most = if is_guess && is_doubtful { layout.executors_wanted.into() } else { u64::MAX };
    let executors = round_counts(1, most.min(u64::from(cluster.nodes) * u64::from(cluster.node_cores) / unit));
    let executors = executors.chain(today.0.study.limits.executors.map(u64::from)).map(|count| count * unit);
    let executors = Tunable::new(key, counts(u64::from(layout.executors_wanted) * unit, executors));
    knobs.push(executors.down(&[Start]).up(&[Disk]).economic());
    knobs.extend(direct_limit.map(|limit| limit.up(&[Direct, Start])));
    if cluster.manager != Manager::Standalone {
        let overhead =
            today.limit("spark.executor.memoryOverhead", layout.overhead_bytes, 384 * MIB).only_on(&[Limit::Container]);
        knobs.insert(1, Tunable { only_saves_downwards: true, ..overhead.up(&[Container]).down(&[Start]).economic() });
    }
    knobs
}

fn memory_knobs(today: &Today) -> Vec<Tunable> {
    let layout = Layout::unchecked(today.0);
    let mut knobs = vec![
        today
            .share("spark.memory.fraction", &[30, 40, 50, 60, 70, 80])
            .up(&[Execution])
            .down(&[Heap, Pause])
            .only_on(&[Limit::Heap])
            .tightens(Direction::Up)
            .economic(),
        today.switch("spark.unsafe.sorter.spill.read.ahead.enabled", "false").up(&[Heap]),
    ];
    if today.has(|op| matches!(op, Op::Cache { .. })) {
        let protected = today.share("spark.memory.storageFraction", &[10, 20, 30, 50, 70]);
        knobs.push(protected.down(&[Heap, Execution]).tightens(Direction::Up).economic());
    }
    if layout.off_heap_bytes > 0 {
        let size =
            today.limit("spark.memory.offHeap.size", layout.off_heap_bytes, 256 * MIB).only_on(&[Limit::Execution]);
        knobs.push(size.up(&[Execution]).down(&[Start, Container]).economic());
        let off = today.switch("spark.memory.offHeap.enabled", "false");
        // What nothing models may work in that pool alone, as a native engine does.
        if unseen(today.0).iter().all(|it| it.limit != Limit::Execution || it.sight == Sight::Blind) {
            knobs.push(off.up(&[Start, Execution, Container]).tightens(Direction::Up).economic());
        }
    }
    const FORCED: &str = "spark.shuffle.spill.numElementsForceSpillThreshold";
    if today.0.conf.given(FORCED).is_some() {
        let never = today.switch(FORCED, &i32::MAX.to_string());
        knobs.push(never.up(&[Heap, Container]).economic());
    }
    knobs
}

fn shuffle_knobs(today: &Today) -> Vec<Tunable> {
    vec![
        today.count("spark.shuffle.sort.bypassMergeThreshold", &[0, 200]).down(&[Heap, Container]),
        today.size("spark.shuffle.file.buffer", &[32 * KIB]).down(&[Heap]),
        today
            .size("spark.reducer.maxSizeInFlight", &[12 * MIB, 24 * MIB, 48 * MIB, 96 * MIB])
            .down(&[Direct, Container]),
        today
            .size("spark.network.maxRemoteBlockSizeFetchToMem", &[32 * MIB, 64 * MIB, 200 * MIB])
            .down(&[Direct, Container]),
        today.switch("spark.io.compression.codec", "zstd").up(&[Disk]).economic(),
        today.switch("spark.io.compression.codec", "lz4").up(&[Container]).economic(),
        today.switch("spark.network.timeout", "600s").up(&[Pause]),
    ]
}

fn rdd_knobs(today: &Today) -> Vec<Tunable> {
    let input_partitions = today.0.sources.iter().map(|source| match source.splits {
        Splits::Partitions(count) => count.into(),
        Splits::Files { files, .. } => files,
    });
    vec![
        today.partitions("spark.default.parallelism", input_partitions.max().unwrap_or(1)),
        today.switch("spark.serializer", "org.apache.spark.serializer.KryoSerializer").economic(),
    ]
}

fn sql_knobs(today: &Today) -> Vec<Tunable> {
    let mut knobs = vec![
        today.partitions("spark.sql.shuffle.partitions", 200),
        today.switch("spark.sql.adaptive.enabled", "true").up(&[Heap, Execution]).economic(),
        today
            .size("spark.sql.adaptive.advisoryPartitionSizeInBytes", &[16 * MIB, 32 * MIB, 64 * MIB])
            .down(&[Heap, Execution]),
    ];
    if today.0.conf.flag("spark.sql.adaptive.enabled") {
        knobs.push(today.switch(COALESCING, "false").up(&[Heap, Execution]));
    }
    if today.0.sources.iter().any(|source| matches!(source.splits, Splits::Files { .. })) {
        let split = today.size("spark.sql.files.maxPartitionBytes", &[32 * MIB, 64 * MIB, 128 * MIB]);
        knobs.push(split.down(&[Heap, Execution, Row]));
    }
    if today.has(|op| matches!(op, Op::Join(_))) {
        knobs.extend([
            today.count("spark.sql.sortMergeJoinExec.buffer.in.memory.threshold", &[4096]).down(&[Heap]),
            today.switch("spark.sql.adaptive.skewJoin.enabled", "true").up(&[Heap, Execution]).economic(),
            today.switch("spark.sql.autoBroadcastJoinThreshold", "-1").up(&[
                Heap,
                Driver,
                ResultSize,
                Broadcast,
                BroadcastWait,
            ]),
            today.switch("spark.sql.broadcastTimeout", "3600").up(&[BroadcastWait]),
            today.switch("spark.sql.join.preferSortMergeJoin", "true").up(&[Execution]),
        ]);
    }
    const REPLANNED: &str = "spark.sql.adaptive.autoBroadcastJoinThreshold";
    if today.0.conf.given(REPLANNED).is_some() {
        knobs.push(today.switch(REPLANNED, "-1").up(&[Heap, Driver, ResultSize, Broadcast]));
    }
    if today
        .has(|op| matches!(op, Op::CollectList { .. } | Op::Aggregate(Aggregate { using: AggregateUsing::Object, .. })))
    {
        let keys = today.count("spark.sql.objectHashAggregate.sortBased.fallbackThreshold", &[1, 16, 128]);
        knobs.push(keys.down(&[Heap]));
    }
    knobs
}

fn python_knobs(today: &Today) -> Vec<Tunable> {
    let mut knobs = vec![
        today
            .count("spark.sql.execution.arrow.maxRecordsPerBatch", &[100, 300, 1000, 3000, 10_000])
            .down(&[Container, Python, Direct]),
        today
            .size("spark.python.worker.memory", &[64 * MIB, 128 * MIB, 256 * MIB, 512 * MIB])
            .down(&[Container, Python]),
    ];
    let limit_bytes = today.bytes("spark.executor.pyspark.memory");
    if limit_bytes > 0 {
        let limit = today.limit("spark.executor.pyspark.memory", limit_bytes, 256 * MIB).only_on(&[Limit::Container]);
        knobs.push(limit.up(&[Python, Container]).down(&[Start]).economic());
    }
    knobs
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::*;

    fn rungs(job: &Scenario, key: &str) -> Option<Vec<String>> {
        knobs(job).into_iter().find(|knob| knob.key == key).map(|knob| knob.rungs)
    }

    #[test]
    fn a_cap_on_direct_memory_is_raised_within_the_other_options() {
        let key = "spark.executor.extraJavaOptions";
        let options = |size| format!("-Xss4m -XX:MaxDirectMemorySize={size} -Dx=y");
        let found = rungs(&set(&holding("100m", ""), key, &options("1g")), key).unwrap();
        assert_eq!(found[..2], [options("1g"), options("1280m")]);
        assert_eq!(rungs(&holding("100m", ""), key), None);
    }

    #[test]
    fn executors_are_not_added_on_standalone_workers_that_are_only_assumed() {
        let can_grow = |manager: &str, assumed: &str| {
            let job = holding("100m", &format!("cluster = {{ manager = '{manager}', node_cores = 8 }}\n{assumed}"));
            rungs(&job, job.executor_count(1).0).is_some()
        };
        let guess = "assumed = [{ key = 'cluster.node_cores' }]";
        assert_eq!(
            [can_grow("standalone", guess), can_grow("standalone", ""), can_grow("yarn", guess)],
            [false, true, true]
        );
    }

    #[test]
    fn pythons_limit_is_moved_only_where_one_is_set() {
        let (key, job) = ("spark.executor.pyspark.memory", holding("100m", "cluster.language = 'python'"));
        assert_eq!([&job, &set(&job, key, "1g")].map(|job| rungs(job, key).is_some()), [false, true]);
    }
}
