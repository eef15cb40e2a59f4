//! Pools and nodes, which a log shows only through the executors that registered.

use super::profiles::own_workers;
use crate::conf::SparkVersion;
use crate::draft::{Draft, Provenance};
use crate::layout::{Layout, RESERVED_BYTES};
use crate::limits;
use crate::log::{EventLog, Stage, seconds};
use crate::lumps::commonest;
use crate::scenario::{InputError, Language, Manager, Section, usual_cluster};
use crate::units::{GIB, MIB, format_bytes, format_size};
use std::collections::BTreeMap;

const ROOMY: Provenance = Provenance::Assumed(
    "a log does not give the size of the nodes, so they are assumed to have room to spare",
    "See the cluster manager's page of nodes, or the instance type.",
);
/// Platforms round containers up in steps from 1 MiB to 1 GiB, and a large one is not to be counted on.
const SMALL_STEP_MIB: u64 = 32;
const UNROUNDED: Provenance = Provenance::Assumed(
    "the log does not say how far YARN rounds containers up, so each is assumed to get little more than it asks for",
    "See yarn.scheduler.minimum-allocation-mb on the ResourceManager's page of configuration.",
);
/// Less than this may be fetch buffers, which the simulator counts itself.
const LEAST_OWN_BYTES: f64 = 128.0 * MIB as f64;
/// The share of its heap that a JVM reports. A collector may leave out a survivor space, or the fraction be inexact.
const SAME_HEAP: std::ops::Range<f64> = 0.8..1.15;
const FROM_POOL: Provenance = Provenance::Inferred("from the pool that the executors registered");
const EVERY_PEAK: Provenance = Provenance::Inferred("no log says how long a peak lasts, so YARN is taken to see each");

/// Falls back on YARN's default step, if a smaller one was only assumed.
pub fn take_larger_containers(draft: &mut Draft) -> bool {
    let was_assumed = draft.marks.extract_if(.., |(_, mark)| *mark == UNROUNDED).count() > 0;
    if was_assumed {
        draft.setup.cluster.min_allocation_bytes = usual_cluster().min_allocation_bytes;
    }
    was_assumed
}

/// With process-tree metrics, resident memory that not even a full heap explains is the job's own.
pub fn match_resident_memory(draft: &mut Draft, log: &EventLog) {
    let (layout, profile) = (Layout::unchecked(&draft.setup), &draft.setup.profile);
    let python_bytes = log.peak_python_rss_bytes.unwrap_or(0) as f64;
    let jvm_bytes = log.peak_rss_bytes.unwrap_or(0) as f64 - python_bytes;
    let full_bytes = layout.jvm.heap_bytes as f64 * (1.0 + profile.gc_native_share)
        + layout.off_heap_bytes as f64
        + profile.native_bytes;
    let worker_bytes = (python_bytes - profile.python_bytes) / f64::from(layout.slots.max(1))
        - profile.python_bytes
        - profile.pandas_bytes;
    let own = |bytes: f64| (bytes > LEAST_OWN_BYTES).then(|| (bytes / MIB as f64).round().min(1e7) as u64 * MIB);
    let why = Provenance::Inferred("from the peak of resident memory");
    if let Some(bytes) = own(jvm_bytes - full_bytes) {
        draft.marked(Section::Code, "executor_native", why).code.executor_native_bytes = bytes;
    }
    if let Some(bytes) = own(worker_bytes).filter(|_| draft.setup.cluster.language == Language::Python) {
        draft.marked(Section::Code, "python_worker", why).code.python_worker_bytes = bytes;
    }
}

pub fn match_pools(draft: &mut Draft, log: &EventLog, notes: &mut Vec<String>) -> Result<(), InputError> {
    let pools = own_workers(log).filter_map(|executor| Some((executor.pool_bytes?, executor.off_heap_pool_bytes)));
    let Some((pool_bytes, off_heap_bytes)) = commonest(pools).filter(|pools| pools.0 > 0) else {
        return Ok(());
    };
    // Nodes are sized later; until then they must not make the JVM choose its serial collector.
    let on_large_nodes = |draft: &Draft| {
        let mut setup = draft.setup.clone();
        (setup.cluster.node_cores, setup.cluster.node_memory_bytes) = (limits::CORES as u32, limits::MEMORY_BYTES);
        Layout::unchecked(&setup)
    };
    let (layout, conf) = (on_large_nodes(draft), draft.setup.conf.clone());
    if off_heap_bytes > 0 && off_heap_bytes != layout.off_heap_bytes {
        draft.setting("spark.memory.offHeap.enabled", true, FROM_POOL)?;
        draft.setting("spark.memory.offHeap.size", format_size(off_heap_bytes), FROM_POOL)?;
    }
    let agrees = |layout: &Layout| layout.unified_bytes.abs_diff(pool_bytes) <= pool_bytes / 50;
    if agrees(&layout) || log.release() < Some(SparkVersion(1, 6)) {
        return Ok(());
    }
    let role = if draft.setup.cluster.manager == Manager::Local { "driver" } else { "executor" };
    let (options_name, heap_name) = (format!("spark.{role}.extraJavaOptions"), format!("spark.{role}.memory"));
    let options = conf.given(&options_name).unwrap_or_default();
    for collector in
        ["-XX:+UseG1GC", "-XX:+UseParallelGC", "-XX:+UseSerialGC"].into_iter().filter(|_| !options.contains("-XX:+Use"))
    {
        let mut trial = draft.clone();
        trial.setting(&options_name, format!("{options} {collector}").trim(), FROM_POOL)?;
        if agrees(&on_large_nodes(&trial)) {
            *draft = trial;
            return Ok(());
        }
    }
    let usable_bytes = layout.jvm.max_memory_bytes.saturating_sub(RESERVED_BYTES).max(1) as f64;
    let (fraction, set_fraction) =
        (pool_bytes as f64 / usable_bytes, conf.float("spark.memory.fraction").unwrap_or(0.6));
    // A survivor space or an older default explains a small gap. A large one is another heap.
    if (0.75..1.45).contains(&(fraction / set_fraction)) && fraction <= 1.0 {
        draft.setting("spark.memory.fraction", format!("{fraction:.3}"), FROM_POOL)?;
        draft.keep("spark.memory.fraction", "the job never had this value, so a change could not be rolled back to it");
    } else {
        let max_memory_bytes = pool_bytes as f64 / set_fraction.max(0.01) + RESERVED_BYTES as f64;
        let heap_bytes = max_memory_bytes * layout.jvm.heap_bytes as f64 / layout.jvm.max_memory_bytes as f64;
        draft.setting(&heap_name, format!("{}m", (heap_bytes / MIB as f64).round().min(1e7)), FROM_POOL)?;
    }
    notes.push(format!(
        "The executors reported {} for execution and storage, but the job's settings would give {}. The simulation uses what they reported. Check whether your platform overrides spark.executor.memory or spark.memory.fraction.",
        format_bytes(pool_bytes),
        format_bytes(layout.unified_bytes)
    ));
    Ok(())
}

/// A platform may size the driver outside the job's properties, and a setting in code comes too late for its JVM.
pub fn match_driver_pool(draft: &mut Draft, log: &EventLog, notes: &mut Vec<String>) -> Result<(), InputError> {
    let pool_bytes = log.executors.get("driver").and_then(|driver| driver.pool_bytes).filter(|&bytes| bytes > 0);
    let is_own = draft.setup.cluster.manager != Manager::Local && log.release() >= Some(SparkVersion(1, 6));
    let Some(pool_bytes) = pool_bytes.filter(|_| is_own) else {
        return Ok(());
    };
    let driver = Layout::unchecked(&draft.setup).driver;
    let fraction = draft.setup.conf.float("spark.memory.fraction").unwrap_or(0.6).max(0.01);
    let max_memory_bytes = pool_bytes as f64 / fraction + RESERVED_BYTES as f64;
    if SAME_HEAP.contains(&(max_memory_bytes / driver.heap_bytes as f64)) {
        return Ok(());
    }
    let heap_bytes = max_memory_bytes * driver.heap_bytes as f64 / driver.max_memory_bytes as f64;
    let why = Provenance::Inferred("from the pool that the driver registered");
    draft.setting("spark.driver.memory", format!("{}m", (heap_bytes / MIB as f64).round().min(1e7)), why)?;
    notes.push(format!(
        "The driver reported {} for execution and storage, so its heap is about {} and not the {} that the job's settings give. The simulation uses the real size. To change it, set spark.driver.memory when the job is submitted, not in its code.",
        format_bytes(pool_bytes),
        format_bytes(heap_bytes as u64),
        format_bytes(driver.heap_bytes)
    ));
    Ok(())
}

pub fn size_nodes(draft: &mut Draft, log: &EventLog) {
    let mut by_host: BTreeMap<&str, Vec<_>> = BTreeMap::new();
    log.workers().for_each(|executor| by_host.entry(&executor.host).or_default().push(executor));
    let most = EventLog::most_at_once(log.workers()).max(1);
    let on_a_node =
        by_host.values().map(|executors| EventLog::most_at_once(executors.iter().copied())).max().unwrap_or(1).max(1);
    let nodes = (by_host.len() as u32).min(most).max(1);
    if draft.setup.cluster.manager == Manager::Yarn {
        let requested_bytes = Layout::unchecked(&draft.setup).requested_bytes;
        // YARN prints a size with one decimal.
        let grants = |step_mib: &u64| {
            let granted_bytes = requested_bytes.next_multiple_of(step_mib * MIB) as f64;
            log.killed_container_bytes.is_none_or(|bytes| {
                (granted_bytes - bytes).abs() <= if bytes < GIB as f64 { MIB } else { 52 * MIB } as f64
            })
        };
        let configured = log.yarn_min_allocation_mib.filter(|mib| (1..=65536).contains(mib));
        let is_known = configured.is_some() || log.killed_container_bytes.is_some();
        // Of the steps that fit, the smallest promises least at other sizes.
        let step = configured.into_iter().chain([32, 64, 128, 256, 512, 1024, 1]).find(grants).filter(|_| is_known);
        let (mib, mark) = step.map_or((SMALL_STEP_MIB, UNROUNDED), |mib| {
            (mib, Provenance::Inferred("from YARN's settings and messages"))
        });
        draft.marked(Section::Cluster, "poll_interval", EVERY_PEAK).cluster.poll_interval_s = 0.01;
        draft.marked(Section::Cluster, "min_allocation", mark).cluster.min_allocation_bytes = mib * MIB;
    }
    let layout = Layout::unchecked(&draft.setup);
    let cores = log.workers().map(|executor| executor.cores).max().unwrap_or(1);
    let on_a_node = if by_host.is_empty() { layout.executors_wanted.clamp(1, 64) } else { on_a_node };
    let held_bytes =
        (layout.container_bytes.saturating_mul(2 * u64::from(on_a_node))).saturating_add(layout.driver_container_bytes);
    let node_bytes = held_bytes.clamp(32 * GIB, limits::MEMORY_BYTES).next_power_of_two();
    let counted = if by_host.is_empty() { Provenance::Incidental } else { Provenance::Measured };
    draft.marked(Section::Cluster, "nodes", counted).cluster.nodes = nodes;
    // Only `local` and `local-cluster` are bound to one computer.
    if !by_host.is_empty() && log.property("spark.master").is_none_or(|master| !master.starts_with("local")) {
        let used_cores = (most.div_ceil(nodes) * cores).clamp(1, limits::CORES as u32);
        draft.marked(Section::Cluster, "used_node_cores", Provenance::Measured).cluster.used_node_cores =
            Some(used_cores);
    }
    let node_cores = (2 * on_a_node * cores).clamp(8, limits::CORES as u32);
    draft.marked(Section::Cluster, "node_cores", ROOMY).cluster.node_cores = node_cores;
    draft.marked(Section::Cluster, "node_memory", ROOMY).cluster.node_memory_bytes = node_bytes;
    let read_rate = |stage: &Stage| {
        let bytes: f64 = stage.successes().map(|task| task.read_bytes as f64).sum();
        Some(bytes / f64::from(nodes) / seconds(stage.end_ms? - stage.start_ms?).max(1.0))
    };
    // Tasks fetch in bursts, so the link is faster than their mean rate.
    let rate = 3.0 * log.stages_run().filter_map(read_rate).fold(0.0, f64::max);
    if rate > draft.setup.profile.network_bytes_per_s && log.workers().count() > 1 {
        let (why, mib) =
            (Provenance::Inferred("fast enough for the logged fetches"), (rate / MIB as f64).ceil().min(1e6));
        draft.marked(Section::Cluster, "network_rate", why).cluster.network_bytes_per_s = Some(mib * MIB as f64);
    }
}
