//! What follows from a platform, a machine and a count: the nodes' size, and the settings that go with them.

use super::{DriverSeat, Machine, Platform};
use crate::application::{Application, Cluster, Manager, Section, UnknownInput};
use crate::conf::Entry;
use crate::layout::Layout;
use crate::units::{GIB, format_bytes, quote};

/// The keys from which others follow.
pub const LEADING_KEYS: [&str; 6] = [
    "cluster.platform",
    "cluster.machines",
    "cluster.photon",
    "cluster.machine",
    "cluster.driver_machine",
    "cluster.nodes",
];

const DYNAMIC: &str = "spark.dynamicAllocation.enabled";
const INSTANCES: &str = "spark.executor.instances";
const MOST_EXECUTORS: &str = "spark.dynamicAllocation.maxExecutors";
const MOST_CORES: &str = "spark.cores.max";
/// Spark does not start if any of these is above the maximum.
const UNDER_MOST_EXECUTORS: [&str; 3] =
    ["spark.dynamicAllocation.minExecutors", "spark.dynamicAllocation.initialExecutors", INSTANCES];
/// A serverless platform has no nodes, so each executor gets one of these.
const SERVERLESS_NODES: u32 = 2000;

/// Whether the user gives this key along with the change, so that it stays.
pub type IsGiven<'a> = &'a dyn Fn(&str) -> bool;

/// A platform that sizes its workers makes these.
const OF_WORKERS: [&str; 8] = [
    "spark.executor.memory",
    "spark.executor.cores",
    "spark.executor.memoryOverhead",
    "spark.memory.offHeap.size",
    "spark.memory.offHeap.enabled",
    "spark.driver.memory",
    INSTANCES,
    MOST_CORES,
];

impl Cluster {
    /// Whether the platform makes this setting from the machines, so that it is not the user's to set.
    pub fn makes_setting(&self, name: &str) -> bool {
        self.has_sized_workers() && (OF_WORKERS.contains(&name) || name.starts_with("spark.dynamicAllocation."))
    }
}

impl Application {
    fn set(&mut self, name: &str, text: &str) -> Result<(), String> {
        match text {
            "default" => self.conf.unset(name),
            _ => self.conf.overlay(vec![Entry::new(name, text)?]),
        }
        Ok(())
    }

    /// Brings the rest of the job in line with what has changed since `before`.
    #[doc(hidden)]
    pub fn follow_cluster(&mut self, before: &Self, is_given: IsGiven) -> Result<(), String> {
        if is_given("cluster.nodes") && !is_given("cluster.used_node_cores") {
            self.cluster.used_node_cores = None;
        }
        if self.cluster.platform != before.cluster.platform {
            self.move_to_platform(before, is_given)?;
        }
        if self.cluster.has_sized_workers() {
            self.take_workers_from_settings(is_given);
        }
        let (now, then) = (&self.cluster, &before.cluster);
        let size = |machine: Option<Machine>| machine.map(|it| (it.cores, it.memory_bytes, it.spark_bytes));
        let is_other = (now.platform, &now.machine, now.photon) != (then.platform, &then.machine, then.photon)
            || now.own_machines != then.own_machines && size(now.worker_machine()) != size(then.worker_machine());
        let is_recounted = now.nodes != then.nodes;
        if is_other || now.driver_machine != then.driver_machine {
            self.take_machines(before, is_other, is_given)?;
        }
        if self.cluster.has_sized_workers() {
            self.count_workers(is_recounted || is_other, is_given)?;
        } else if (is_other || is_recounted) && self.cluster.pays_for_machines() && before.cluster.pays_for_machines() {
            self.scale_executors(before, is_given)?;
        }
        Ok(())
    }

    fn move_to_platform(&mut self, before: &Self, is_given: IsGiven) -> Result<(), String> {
        let (rules, cluster) = (self.cluster.rules(), &mut self.cluster);
        if before.cluster.platform != Platform::Plain {
            cluster.machine.take_if(|_| !is_given("cluster.machine"));
            cluster.driver_machine.take_if(|_| !is_given("cluster.driver_machine"));
            cluster.photon &= is_given("cluster.photon");
        }
        cluster.manager = rules.manager.filter(|_| !is_given("cluster.manager")).unwrap_or(cluster.manager);
        if let Some(bytes) = rules.allocation_step_bytes.filter(|_| !is_given("cluster.min_allocation")) {
            cluster.min_allocation_bytes = bytes;
        }
        if let Some(largest) = cluster.serverless().and_then(|terms| terms.sizes.last()) {
            (cluster.nodes, cluster.node_cores) = (SERVERLESS_NODES, largest.cores);
            cluster.node_memory_bytes = largest.most_bytes.next_multiple_of(GIB);
            self.forget_unknowns(&["node_cores", "node_memory"]);
        }
        if before.cluster.has_sized_workers() && !self.conf.flag(DYNAMIC) && !is_given(INSTANCES) {
            self.set(INSTANCES, &Layout::unchecked(before).executors_wanted.to_string())?;
        }
        // A log lists every default of its platform that was in force.
        for (name, text) in rules.defaults {
            if self.study.measured_from.is_none() && self.conf.given(name).is_none() {
                self.set(name, text)?;
            }
        }
        Ok(())
    }

    fn forget_unknowns(&mut self, keys: &[&str]) {
        let is_known = |input: &UnknownInput| matches!(input, UnknownInput::Value(Section::Cluster, key) if keys.contains(&key.as_str()));
        if self.study.unknowns.iter().any(|it| is_known(&it.input)) {
            self.study.unknowns.retain(|it| !is_known(&it.input));
        }
    }

    /// The machine whose executor has this heap and these cores.
    #[doc(hidden)]
    pub fn machine_sized(&self, heap_bytes: u64, cores: Option<u32>) -> Option<String> {
        let cluster = &self.cluster;
        let fits = |it: &Machine| cluster.spark_bytes(it) == heap_bytes && cores.is_none_or(|cores| cores == it.cores);
        cluster.offered_machines().into_iter().find(fits).map(|it| it.name)
    }

    /// A count of executors is one of workers here. Synapse and Fabric also name a size by its cores and heap.
    fn take_workers_from_settings(&mut self, is_given: IsGiven) {
        let counted = if self.conf.flag(DYNAMIC) { MOST_EXECUTORS } else { INSTANCES };
        let count = self.conf.given(counted).and(self.conf.int(counted)).filter(|_| is_given(counted));
        if let Some(count) = count.filter(|&count| count > 0 && !is_given("cluster.nodes")) {
            self.cluster.nodes = count.min(crate::limits::EXECUTORS as i64) as u32;
        }
        if matches!(self.cluster.platform, Platform::Synapse | Platform::Fabric) {
            let layout = Layout::unchecked(self);
            let is_named = |heap, machine| is_given(heap) && !is_given(machine);
            let worker = self.machine_sized(layout.jvm.heap_bytes, Some(layout.cores));
            if worker.is_some() && is_named("spark.executor.memory", "cluster.machine") {
                self.cluster.machine = worker;
            }
            let driver = self.machine_sized(layout.driver.heap_bytes, None);
            let driver = driver.filter(|name| self.cluster.machine_of_driver().is_none_or(|it| it.name != *name));
            if driver.is_some() && is_named("spark.driver.memory", "cluster.driver_machine") {
                self.cluster.driver_machine = driver;
            }
        }
    }

    fn take_machines(&mut self, before: &Self, is_other_worker: bool, is_given: IsGiven) -> Result<(), String> {
        let Some(name) = self.cluster.machine.clone() else { return Ok(()) };
        if self.cluster.serverless().is_some() {
            return Err(format!(
                "{} has no machines to choose. Set spark.executor.cores and spark.executor.memory",
                self.cluster.rules().title
            ));
        }
        let unlisted = self.cluster.driver_machine.as_ref().filter(|it| self.cluster.machine_named(it).is_none());
        if let Some(driver) =
            unlisted.filter(|_| is_given("cluster.driver_machine") && !is_given("spark.driver.memory"))
        {
            return Err(self.cluster.unlisted(driver));
        }
        let has_driver = unlisted.is_none();
        let Some(worker) = self.cluster.worker_machine() else {
            let is_sized = !is_other_worker || is_given("cluster.node_memory") || is_given("spark.executor.memory");
            return if is_sized { Ok(()) } else { Err(self.cluster.unlisted(&name)) };
        };
        if is_other_worker {
            self.take_node(before, &worker, is_given);
        }
        let (cluster, rules) = (&self.cluster, self.cluster.rules());
        let driver = cluster.machine_of_driver().unwrap_or(worker.clone());
        let is_own_driver = rules.driver == DriverSeat::Chosen && cluster.manager != Manager::Local;
        let has_same_driver = is_own_driver
            && cluster.driver_machine.is_some()
            && cluster.driver_machine == before.cluster.driver_machine;
        // A heap that is given was not split by the platform, unless Photon needs its pool.
        let keeps_pools = is_given("spark.executor.memory") && !cluster.photon;
        for (name, text) in (rules.sized)(cluster, &worker, &driver) {
            let follows = match name {
                "spark.driver.memory" => has_driver && !has_same_driver,
                _ => is_other_worker && !(keeps_pools && name.contains("offHeap")),
            };
            if follows && !is_given(name) {
                self.set(name, &text)?;
            }
        }
        Ok(())
    }

    fn take_node(&mut self, before: &Self, worker: &Machine, is_given: IsGiven) {
        let cluster = &mut self.cluster;
        if !is_given("cluster.node_cores") {
            cluster.node_cores = worker.cores;
        }
        if !is_given("cluster.node_memory") {
            cluster.node_memory_bytes =
                if cluster.has_sized_workers() { worker.memory_bytes } else { cluster.spark_bytes(worker) };
            cluster.given_max_allocation_bytes.take_if(|_| !is_given("cluster.max_allocation"));
        }
        // How many of its cores the logged node really gave says nothing of one that had no type.
        if !is_given("profile.usable_cores") && self.profile.usable_cores >= 1.0 && !is_given("cluster.node_cores") {
            let share = before.cluster.worker_machine().map(|it| self.profile.usable_cores / f64::from(it.cores));
            self.profile.usable_cores = share.map_or(0.0, |share| (share * f64::from(worker.cores)).ceil());
        }
        // The user's price was that of the former machine.
        let former = before.cluster.worker_machine().filter(|_| !is_given("prices.node_hour"));
        if let Some((prices, former)) = self.study.prices.as_mut().zip(former) {
            let listed = worker.hour_price.zip(former.hour_price).filter(|it| it.1 > 0.0).map(|(new, old)| new / old);
            prices.node_hour *= listed.unwrap_or(worker.memory_bytes as f64 / former.memory_bytes as f64);
        }
        if before.cluster.machine.is_some() || !is_given("cluster.node_memory") {
            self.forget_unknowns(&["machine", "node_cores", "node_memory"]);
        }
    }

    fn count_workers(&mut self, is_changed: bool, is_given: IsGiven) -> Result<(), String> {
        self.conf.unset(MOST_CORES);
        if !self.conf.flag(DYNAMIC) {
            self.conf.unset(INSTANCES);
        } else if is_changed && !is_given(MOST_EXECUTORS) {
            self.limit_executors(Layout::unchecked(self).executors_fit.max(1), is_given)?;
        }
        Ok(())
    }

    /// The settings that must come down for Spark to start with this as its most executors.
    #[doc(hidden)]
    pub fn above_most_executors(&self, most: u32) -> impl Iterator<Item = &'static str> {
        let is_above = move |name: &&str| self.conf.given(name).is_some() && self.conf.int(name) > Some(most.into());
        UNDER_MOST_EXECUTORS.into_iter().filter(|_| self.conf.flag(DYNAMIC)).filter(is_above)
    }

    fn limit_executors(&mut self, most: u32, is_given: IsGiven) -> Result<(), String> {
        let above = self.above_most_executors(most).filter(|name| !is_given(name));
        Vec::from_iter([MOST_EXECUTORS].into_iter().chain(above))
            .iter()
            .try_for_each(|name| self.set(name, &most.to_string()))
    }

    /// The setting that counts the executors, with its value for so many.
    #[doc(hidden)]
    pub fn executor_count(&self, executors: u32) -> (&'static str, u64) {
        match () {
            () if self.conf.flag(DYNAMIC) => (MOST_EXECUTORS, executors.into()),
            () if self.counts_cores() => (MOST_CORES, u64::from(executors) * u64::from(Layout::unchecked(self).cores)),
            () => (INSTANCES, executors.into()),
        }
    }

    /// The executors keep their share of the machines.
    fn scale_executors(&mut self, before: &Self, is_given: IsGiven) -> Result<(), String> {
        let room = |job: &Self| {
            let layout = Layout::unchecked(job);
            let by_cores = job.cluster.nodes.saturating_mul((job.cluster.node_cores / layout.cores).max(1));
            (u64::from(layout.executors_wanted), u64::from(layout.executors_fit.min(by_cores)))
        };
        let ((wanted, had_room), (_, has_room)) = (room(before), room(self));
        let executors = (wanted.min(had_room) * has_room).div_ceil(had_room.max(1)).max(1) as u32;
        match self.executor_count(executors) {
            (name, _) if is_given(name) || has_room == had_room || had_room == 0 => Ok(()),
            (name, _) if name != INSTANCES && self.conf.given(name).is_none() => Ok(()),
            (MOST_EXECUTORS, _) => self.limit_executors(executors, is_given),
            (name, value) => self.set(name, &value.to_string()),
        }
    }

    /// Whether the executors have other memory than their platform would give them.
    #[doc(hidden)]
    pub fn has_own_heap(&self) -> bool {
        let (cluster, layout) = (&self.cluster, Layout::unchecked(self));
        let worker =
            cluster.worker_machine().filter(|_| cluster.has_sized_workers() && cluster.manager != Manager::Local);
        let given_bytes = worker.map(|it| cluster.spark_bytes(&it));
        given_bytes.is_some_and(|bytes| bytes.abs_diff(layout.jvm.heap_bytes + layout.off_heap_bytes) > bytes / 50)
    }

    /// What the platform makes of the job that its author may not expect.
    pub(crate) fn platform_warnings(&self) -> Vec<String> {
        let (cluster, layout) = (&self.cluster, Layout::unchecked(self));
        let sizeless = cluster.own_machines.iter().filter(|own| cluster.machine_named(&own.name).is_none());
        let sizeless = sizeless.map(|own| {
            format!("{} is left out, since its size is not built in. Give its cores and memory", quote(&own.name))
        });
        let sizeless = sizeless.chain(self.currency_warning());
        let Some(worker) = cluster.worker_machine() else { return sizeless.collect() };
        let (given_bytes, asked_bytes) = (cluster.spark_bytes(&worker), layout.jvm.heap_bytes + layout.off_heap_bytes);
        let is_above = self.has_own_heap() && asked_bytes > given_bytes;
        Vec::from_iter(sizeless.chain(is_above.then(|| {
            format!(
                "{} gives an executor {} on {}, and may not start one of {}. For more memory, choose a larger machine with --conf cluster.machine=TYPE",
                cluster.rules().title,
                format_bytes(given_bytes),
                worker.name,
                format_bytes(asked_bytes),
            )
        })))
    }
}
