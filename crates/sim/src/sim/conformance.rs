//! Replays the answers of Spark's own classes, which `tests/conformance/README.md` describes.

use super::memory::{Block, Mode, UnifiedMemory};
use crate::keys::hash::{self, Hasher};
use crate::layout::{Jvm, Layout, PoolSizes};
use crate::plan::{Serializer, Writer, rounded_block};
use shufflesim_scenario::{KeyValue, Scenario};
use std::fmt::Debug;
use std::str::FromStr;

const MODES: [Mode; 2] = [Mode::OnHeap, Mode::OffHeap];

/// Gives each line's first fields to `ours`, whose answer must be the rest of the line.
fn replay<const N: usize>(trace: &str, least_lines: usize, mut ours: impl FnMut([&str; N]) -> String) {
    let path = format!("tests/conformance/{trace}.tsv");
    let text = shufflesim_testing::read(&path);
    assert!(text.lines().count() > least_lines, "{path} is cut short");
    for (number, line) in (1..).zip(text.lines()).skip(1) {
        let fields: Vec<&str> = line.splitn(N + 1, '\t').collect();
        let question = fields[..N].try_into().unwrap();
        assert_eq!(ours(question), fields[N], "{path}:{number}: {question:?}");
    }
}

fn number<T: FromStr<Err: Debug>>(text: &str) -> T {
    text.parse().unwrap()
}

/// `heap` is `Runtime.maxMemory`.
fn pool_sizes(collector: &str, [heap, fraction, storage_fraction, off_heap, cores]: [&str; 5]) -> PoolSizes {
    let option = if collector == "g1" { "G1" } else { "Parallel" };
    let text = format!(
        r#"
        cluster.spark = "3.5.7"
        source = [{{ name = "rows", rows = 1, payload_bytes = 1, partitions = 1 }}]
        step = [{{ op = "sort" }}]
        [conf]
        spark.memory.fraction = {fraction}
        spark.memory.storageFraction = {storage_fraction}
        spark.executor.extraJavaOptions = "-XX:+Use{option}GC"
        "#
    );
    let scenario = Scenario::parse(&text, "trace").unwrap();
    let jvm = Jvm { max_memory_bytes: number(heap), ..Layout::unchecked(&scenario).jvm };
    PoolSizes::of(&scenario, &jvm, number(off_heap), number(cores))
}

fn block(mode: Mode, name: &str, bytes: u64) -> Block {
    let (rdd, partition) = name.split_once(':').unwrap();
    Block { rdd: number(rdd), partition: number(partition), mode, bytes, objects: 0, readers: 0 }
}

/// Does one operation. Gives its answer, if it has one, and the modes whose pools the trace shows.
fn operate(memory: &mut UnifiedMemory, operation: &str) -> (Option<String>, &'static [Mode]) {
    let words: Vec<&str> = operation.split(' ').collect();
    let modes = match words[1] {
        "on" => &MODES[..1],
        "off" => &MODES[1..],
        _ => &MODES[..],
    };
    let mode = modes[0];
    let answer = match words[..] {
        ["manager", heap, fraction, storage_fraction, off_heap] => {
            let sizes = pool_sizes("g1", [heap, fraction, storage_fraction, off_heap, "1"]);
            *memory = UnifiedMemory::new(sizes.on_heap, sizes.off_heap);
            None
        }
        ["acquire", _, task, bytes] => {
            let grant = memory.acquire_execution(mode, number(task), number(bytes));
            Some(grant.map_or("blocked".into(), |bytes| bytes.to_string()))
        }
        ["release", _, task, bytes] => {
            memory.release_execution(mode, number(task), number(bytes));
            None
        }
        ["finish", task] => {
            let freed = MODES.map(|mode| memory.release_execution(mode, number(task), u64::MAX));
            Some((freed[0] + freed[1]).to_string())
        }
        ["cache", _, name, bytes] => {
            let stored = memory.put(block(mode, name, number(bytes)));
            Some(if stored { "stored" } else { "refused" }.into())
        }
        ["touch", _, name] => {
            let Block { rdd, partition, .. } = block(mode, name, 0);
            memory.touch(rdd, partition).expect("the block is stored");
            None
        }
        ["remove", _, name] => {
            let Block { rdd, partition, .. } = block(mode, name, 0);
            memory.remove(|block| (block.rdd, block.partition) == (rdd, partition));
            None
        }
        _ => panic!("unknown operation: {operation}"),
    };
    (answer, modes)
}

#[test]
fn every_grant_and_eviction_equals_sparks_to_the_byte() {
    let mut memory = UnifiedMemory::new((0, 0), (0, 0));
    replay("memory-manager", 10_000, |[operation]| {
        let (answer, modes) = operate(&mut memory, operation);
        let pools: Vec<String> = modes
            .iter()
            .map(|&mode| memory.sizes(mode))
            .flat_map(|pools| {
                [
                    pools.execution_pool_bytes,
                    pools.execution_used_bytes,
                    pools.storage_pool_bytes,
                    pools.storage_used_bytes,
                ]
            })
            .map(|bytes| bytes.to_string())
            .collect();
        let name = |block: Block| format!("{}:{}", block.rdd, block.partition);
        let evicted: Vec<String> = memory.evicted.drain(..).map(name).collect();
        let evicted = (!evicted.is_empty()).then(|| evicted.join(" "));
        [answer, Some(pools.join(" ")), evicted].map(|field| field.unwrap_or("-".into())).join("\t")
    });
}

#[test]
fn pools_and_pages_have_sparks_sizes() {
    replay::<6>("page-sizes", 300, |[collector, settings @ ..]| {
        let PoolSizes { on_heap, off_heap, page_bytes } = pool_sizes(collector, settings);
        format!("{}\t{}\t{}\t{page_bytes}", on_heap.0, on_heap.1, off_heap.1)
    });
}

#[test]
fn keys_get_sparks_hashes_and_partitions() {
    replay("partition-hashes", 1000, |[api, kind, text, partitions]| {
        let hasher = if api == "sql" { Hasher::Sql } else { Hasher::Rdd };
        let (key, salt) = match kind {
            "null" => (None, None),
            "long" => (Some(KeyValue::Long(number(text))), None),
            "int" => (Some(KeyValue::Int(number(text))), None),
            "string" => (Some(KeyValue::Text(text.into())), None),
            _ => {
                let (key, salt) = text.split_once(',').unwrap();
                (Some(KeyValue::Long(number(key))), Some(number(salt)))
            }
        };
        let partition = hash::partition(hasher, key.as_ref(), salt, number(partitions));
        format!("{}\t{partition}", hash::hash(hasher, key.as_ref(), salt))
    });
}

#[test]
fn shuffles_get_the_writer_that_spark_chooses() {
    replay("writer-choices", 200, |[partitions, threshold, combines, serializer]| {
        let serializer = match serializer {
            "java" => Serializer::Java,
            "kryo" => Serializer::Kryo,
            _ => Serializer::UnsafeRow,
        };
        Writer::choose(number(partitions), number(threshold), number(combines), serializer).name().into()
    });
}

#[test]
fn block_sizes_are_rounded_as_map_statuses_round_them() {
    replay("map-status-sizes", 700, |[size, _code]| (rounded_block(number(size)) as u64).to_string());
}
