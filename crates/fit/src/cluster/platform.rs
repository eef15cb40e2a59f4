//! A log's platform and its machines. What the log itself says outranks the platform's table.

use crate::draft::{Draft, Provenance};
use crate::layout::Layout;
use crate::limits;
use crate::log::EventLog;
use crate::scenario::{Application, InputError, Manager, Section, UnknownInput};
use crate::units::{MIB, quote};
use shufflesim_model::platform::{DriverSeat, Machine, Platform, Sells};
use std::collections::BTreeMap;

const OF_MACHINE: Provenance = Provenance::Inferred("from the machine's type");
const LIKELY_MACHINE: Provenance = Provenance::Assumed(
    "the log does not name the type of its machines, so this is the platform's first type with the logged memory and cores",
    "See the cluster's page, and give the type with --conf cluster.machine=TYPE.",
);
/// YARN hands out at least this share of a machine's memory on the platforms that are known.
const LEAST_USABLE_SHARE: f64 = 0.68;

/// Before the nodes are sized, since the platform bears on the containers.
pub fn recognise(draft: &mut Draft, log: &EventLog, platform: Platform) -> Result<(), InputError> {
    let rules = platform.rules();
    if platform == Platform::Plain
        || draft.setup.cluster.manager == Manager::Local && rules.driver != DriverSeat::Chosen
    {
        return Ok(());
    }
    draft.marked(Section::Cluster, "platform", Provenance::Measured).cluster.platform = platform;
    let factor = rules.overhead_factor.and_then(|(name, _)| log.property(name)?.parse::<f64>().ok());
    const OVERHEAD: &str = "spark.executor.memoryOverhead";
    if let Some(factor) = factor.filter(|it| (0.0..10.0).contains(it) && draft.setup.conf.given(OVERHEAD).is_none()) {
        let mib = ((Layout::unchecked(&draft.setup).jvm.heap_bytes / MIB) as f64 * factor).max(384.0) as u64;
        draft.setting(OVERHEAD, format!("{mib}m"), Provenance::Inferred("from the platform's own factor"))?;
    }
    Ok(())
}

/// After the executors are counted and YARN's limits taken.
pub fn take_machines(draft: &mut Draft, log: &EventLog, notes: &mut Vec<String>) -> Result<(), InputError> {
    let (rules, mut managed) = (draft.setup.cluster.rules(), draft.clone());
    match rules.sells {
        Sells::Containers => return Ok(()),
        Sells::Machines => guess_machine(&mut managed, log),
        Sells::Workers => take_workers(&mut managed, log, notes)?,
        Sells::Serverless(_) => {
            for key in ["nodes", "node_cores", "node_memory"] {
                managed.marked(Section::Cluster, key, Provenance::Inferred("each executor gets a worker of its own"));
            }
        }
    }
    // As its file will be read.
    let (mut plain, conf) = (managed.setup.clone(), managed.setup.conf.clone());
    (plain.cluster.platform, plain.cluster.machine, plain.cluster.driver_machine) = (Platform::Plain, None, None);
    managed.setup.study.measured_from = Some(String::new());
    let is_given = |key: &str| key.starts_with("cluster.") || conf.given(key).is_some();
    managed.setup.follow_cluster(&plain, &is_given).map_err(InputError)?;
    managed.setup.study.measured_from = draft.setup.study.measured_from.clone();
    plain.cluster = draft.setup.cluster.clone();
    plain.cluster.platform = Platform::Plain;
    if Layout::of(&managed.setup).is_err() && Layout::of(&plain).is_ok() {
        notes.push(format!(
            "The job ran on {}, but its executors match none of the sizes known for that platform. Advice ignores the platform's limits, so check that it offers the size advised.",
            rules.title
        ));
        draft.setup.cluster.platform = Platform::Plain;
    } else {
        *draft = managed;
    }
    Ok(())
}

fn take_workers(draft: &mut Draft, log: &EventLog, notes: &mut Vec<String>) -> Result<(), InputError> {
    let (rules, layout) = (draft.setup.cluster.rules(), Layout::unchecked(&draft.setup));
    let (logged, is_single) = ((rules.logged)(&log.properties), draft.setup.cluster.manager == Manager::Local);
    let by_size =
        |heap_bytes| Some((draft.setup.machine_sized(heap_bytes, None)?, Provenance::Inferred("from its heap")));
    let named = |name: Option<String>| name.map(|name| (name, Provenance::Measured));
    let driver = named(logged.driver_machine).or_else(|| by_size(layout.driver.heap_bytes));
    let worker =
        driver.clone().filter(|_| is_single).or(named(logged.machine)).or_else(|| by_size(layout.jvm.heap_bytes));
    if let Some((name, mark)) = driver.filter(|_| rules.driver == DriverSeat::Chosen && !is_single) {
        draft.marked(Section::Cluster, "driver_machine", mark).cluster.driver_machine = Some(name);
    }
    if let Some((name, mark)) = worker {
        draft.marked(Section::Cluster, "machine", mark).cluster.machine = Some(name);
    }
    draft.marked(Section::Cluster, "photon", Provenance::Measured).cluster.photon = logged.photon;
    let on_a_node = most_on_a_host(log).max(1);
    let held_bytes = layout.jvm.heap_bytes.max(layout.reserved_bytes).saturating_mul(on_a_node.into());
    let listed = draft.setup.cluster.worker_machine();
    let (cores, memory_bytes, mark) = match &listed {
        Some(machine) => (machine.cores, machine.memory_bytes, OF_MACHINE),
        None => {
            let name = draft.setup.cluster.machine.as_deref().map_or("the type of its workers".into(), quote);
            notes.push(format!(
                "The size of {name} on {} is not known, so advice changes only their count. List your machines in a file for --machines to let it choose among them.",
                rules.title
            ));
            let bytes = (held_bytes + held_bytes / 4).next_multiple_of(MIB).min(limits::MEMORY_BYTES);
            (layout.cores * on_a_node, bytes, Provenance::Inferred("from the executors on a worker"))
        }
    };
    draft.marked(Section::Cluster, "node_cores", mark).cluster.node_cores = cores.min(limits::CORES as u32);
    draft.marked(Section::Cluster, "node_memory", mark).cluster.node_memory_bytes = memory_bytes;
    draft.setup.cluster.given_max_allocation_bytes = None;
    let (most, is_dynamic) =
        (logged.nodes.filter(|_| !is_single), draft.setup.conf.flag("spark.dynamicAllocation.enabled"));
    let most = most.filter(|&count| (1..=limits::EXECUTORS as u32).contains(&count));
    if let Some((fewest, most)) = logged.fewest_nodes.zip(most) {
        let why = Provenance::Inferred("from the cluster's autoscaling");
        draft.marked(Section::Cluster, "nodes", why).cluster.nodes = most;
        draft.setup.conf.unset("spark.executor.instances");
        draft.setting("spark.dynamicAllocation.enabled", true, why)?;
        draft.setting("spark.dynamicAllocation.minExecutors", fewest.min(most) * on_a_node, why)?;
        draft.setting("spark.dynamicAllocation.maxExecutors", most * on_a_node, why)?;
    } else if let Some(count) = most.filter(|_| log.workers().next().is_none()) {
        draft.marked(Section::Cluster, "nodes", Provenance::Measured).cluster.nodes = count;
    } else if is_dynamic && layout.executors_wanted <= rules.nodes.1 {
        let nodes = layout.executors_wanted.div_ceil(on_a_node).max(1);
        draft.marked(Section::Cluster, "nodes", Provenance::Inferred("the most that it may scale to")).cluster.nodes =
            nodes;
    }
    Ok(())
}

fn most_on_a_host(log: &EventLog) -> u32 {
    let mut by_host: BTreeMap<&str, Vec<_>> = BTreeMap::new();
    log.workers().for_each(|executor| by_host.entry(&executor.host).or_default().push(executor));
    by_host.values().map(|executors| EventLog::most_at_once(executors.iter().copied())).max().unwrap_or(0)
}

/// Only YARN's limits hint at the type. A client on the primary node logs that node's memory, and the workers' as the maximum.
fn guess_machine(draft: &mut Draft, log: &EventLog) {
    let is_measured =
        |key: &str| draft.marks.contains(&(UnknownInput::Value(Section::Cluster, key.into()), Provenance::Measured));
    let cluster = &draft.setup.cluster;
    let node_bytes =
        if is_measured("node_memory") { Some(cluster.node_memory_bytes) } else { cluster.given_max_allocation_bytes };
    let (Some(node_bytes), layout) = (node_bytes, Layout::unchecked(&draft.setup)) else { return };
    let busy_cores = most_on_a_host(log) * layout.cores;
    let fits = |it: &Machine| (LEAST_USABLE_SHARE..1.0).contains(&(node_bytes as f64 / it.memory_bytes as f64));
    let rank = |it: &Machine| (it.cores < busy_cores, cluster.spark_bytes(it) != node_bytes, it.cores);
    let Some(machine) = cluster.offered_machines().into_iter().filter(fits).min_by_key(rank) else { return };
    let mut sized: Application = draft.setup.clone();
    (sized.cluster.node_cores, sized.cluster.node_memory_bytes) = (machine.cores, node_bytes);
    if Layout::of(&sized).is_ok_and(|layout| layout.executors_fit >= EventLog::most_at_once(log.workers())) {
        draft.marked(Section::Cluster, "node_memory", Provenance::Measured).cluster = sized.cluster;
        draft.marked(Section::Cluster, "node_cores", OF_MACHINE);
        draft.marked(Section::Cluster, "machine", LIKELY_MACHINE).cluster.machine = Some(machine.name);
    }
}
