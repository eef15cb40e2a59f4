//! Each number of a layout with the sum that gives it. The numbers are the layout's own.

use super::container::{Sum, mib, user_bytes};
use super::task_pool_bytes;
use crate::conf::SparkVersion;
use crate::layout::{Collector, Layout, RESERVED_BYTES};
use crate::scenario::{Manager, Scenario};

pub(super) struct Working<'a> {
    scenario: &'a Scenario,
    layout: &'a Layout,
    limited: bool,
    section: &'static str,
    pub lines: Vec<Sum>,
    pub notes: Vec<String>,
}

impl<'a> Working<'a> {
    pub fn of(scenario: &'a Scenario, layout: &'a Layout, limited: bool) -> Self {
        let mut working = Self { scenario, layout, limited, section: "", lines: Vec::new(), notes: Vec::new() };
        working.container();
        working.heap();
        working.task();
        working.node();
        working
    }

    fn line(&mut self, name: &'static str, value: u64, unit: &'static str, arithmetic: String) {
        let section = self.section;
        self.lines.push(Sum { section, name, value, unit, arithmetic });
    }

    fn size(&mut self, name: &'static str, bytes: u64, arithmetic: impl Into<String>) {
        self.line(name, bytes, "bytes", arithmetic.into());
    }

    fn count(&mut self, name: &'static str, count: u32, arithmetic: impl Into<String>) {
        self.line(name, count.into(), "count", arithmetic.into());
    }

    fn setting(&self, name: &str) -> String {
        self.scenario.value(name).unwrap_or_default()
    }

    fn container(&mut self) {
        let (layout, cluster) = (self.layout, &self.scenario.cluster);
        self.section = if self.limited { "Container" } else { "Process" };
        let heap = match cluster.manager {
            Manager::Local => "spark.driver.memory, as the driver runs the tasks",
            _ => "spark.executor.memory",
        };
        self.size("heap", layout.jvm.heap_bytes, heap);
        let mut terms = vec![layout.jvm.heap_bytes];
        if self.limited {
            let conf = &self.scenario.conf;
            let least_bytes = conf.bytes("spark.executor.minMemoryOverhead").unwrap_or(0) as u64;
            let (heap, least) = (mib(layout.jvm.heap_bytes), mib(least_bytes));
            let factor = layout.overhead_bytes as f64 / layout.jvm.heap_bytes as f64;
            let arithmetic = if conf.given("spark.executor.memoryOverhead").is_some() {
                "spark.executor.memoryOverhead".into()
            } else if layout.overhead_bytes == least_bytes {
                format!("the minimum, as {heap} × the overhead factor is no more than {least}")
            } else {
                format!("{heap} × {factor:.2} (the overhead factor), and at least {least}")
            };
            self.size("overhead", layout.overhead_bytes, arithmetic);
            terms.push(layout.overhead_bytes);
        }
        if layout.off_heap_bytes > 0 {
            self.size("off-heap", layout.off_heap_bytes, "spark.memory.offHeap.size");
            if cluster.spark >= SparkVersion(3, 0) {
                terms.push(layout.off_heap_bytes);
            } else if self.limited {
                self.notes.push(
                    "Before Spark 3.0 the request leaves out off-heap memory, which must fit in the overhead.".into(),
                );
            }
        }
        if layout.pyspark_bytes > 0 {
            self.size("PySpark", layout.pyspark_bytes, "spark.executor.pyspark.memory");
            terms.push(layout.pyspark_bytes);
        }
        if !self.limited {
            self.notes.push("This cluster manager has no containers: nothing limits memory outside the heap.".into());
            return;
        }
        let terms: Vec<String> = terms.into_iter().map(mib).collect();
        self.size("requested", layout.requested_bytes, terms.join(" + "));
        let (requested, step) = (mib(layout.requested_bytes), mib(cluster.allocation_step_bytes()));
        let granted = match layout.container_bytes {
            bytes if bytes > layout.reserved_bytes => "the pod's own limit, cluster.pod_limit".into(),
            _ if cluster.serverless().is_some() => {
                format!("the smallest worker on {} that holds it", cluster.rules().title)
            }
            _ if cluster.manager == Manager::Kubernetes => "the request, which Kubernetes does not round".into(),
            bytes if bytes > cluster.max_allocation_bytes() => {
                format!("never granted: YARN's maximum is {}", mib(cluster.max_allocation_bytes()))
            }
            bytes if bytes == cluster.max_allocation_bytes() => {
                format!("{requested} rounded up, as far as YARN's maximum")
            }
            _ if layout.requested_bytes < cluster.min_allocation_bytes => {
                format!("YARN's minimum of {}, rounded up to a multiple of {step}", mib(cluster.min_allocation_bytes))
            }
            _ => format!("{requested} rounded up to a multiple of {step}; YARN enforces this"),
        };
        self.size("container", layout.container_bytes, granted);
    }

    fn heap(&mut self) {
        let (layout, jvm) = (self.layout, self.layout.jvm);
        self.section = "Heap";
        let (usable, pool) = (mib(jvm.max_memory_bytes), mib(layout.unified_bytes));
        let arithmetic = match jvm.collector {
            Collector::G1 => "all of the heap, under G1".into(),
            other => format!(
                "{} − {} for a survivor space, under the {other:?} collector",
                mib(jvm.heap_bytes),
                mib(jvm.heap_bytes - jvm.max_memory_bytes)
            ),
        };
        self.size("usable", jvm.max_memory_bytes, arithmetic);
        self.size("reserved", RESERVED_BYTES, "a constant of Spark's");
        let fraction = self.setting("spark.memory.fraction");
        let arithmetic = format!("({usable} − 300) × {fraction} (spark.memory.fraction)");
        self.size("pool", layout.unified_bytes, arithmetic);
        let fraction = self.setting("spark.memory.storageFraction");
        let protected = layout.storage_region_bytes;
        let arithmetic =
            format!("{pool} × {fraction} (spark.memory.storageFraction); cached blocks are safe up to this");
        self.size("storage", protected, arithmetic);
        let arithmetic = format!("{pool} − {}, and all of storage that holds no blocks", mib(protected));
        self.size("execution", layout.unified_bytes.saturating_sub(protected), arithmetic);
        let arithmetic = format!("{usable} − 300 − {pool}; Spark neither tracks nor limits it");
        self.size("user", user_bytes(layout), arithmetic);
    }

    fn task(&mut self) {
        let layout = self.layout;
        self.section = "A task's share";
        let (cores, cpus) = (layout.cores, self.setting("spark.task.cpus"));
        self.count("slots", layout.slots, format!("{cores} / {cpus} (executor cores / spark.task.cpus)"));
        let pool_bytes = task_pool_bytes(layout);
        let protected = match layout.off_heap_bytes {
            0 => layout.storage_region_bytes,
            _ => {
                self.notes.push("With off-heap on, SQL sorts and hash aggregates draw on the off-heap pool alone, so the shares are of that pool. RDD collections still use the one on the heap.".into());
                layout.off_heap_storage_region_bytes
            }
        };
        let (pool, slots) = (mib(pool_bytes), u64::from(layout.slots.max(1)));
        let beside_cache = format!("({pool} − {})", mib(protected));
        self.size("alone", pool_bytes, "the whole pool, if no other task holds memory and nothing is cached");
        self.size("greatest", pool_bytes / slots, format!("{pool} / {slots}, with every slot busy"));
        self.size(
            "least",
            pool_bytes / slots / 2,
            format!("{pool} / (2 × {slots}); below this a task waits for memory"),
        );
        let rest_bytes = pool_bytes.saturating_sub(protected);
        self.size("greatest, storage full", rest_bytes / slots, format!("{beside_cache} / {slots}"));
        self.size("least, storage full", rest_bytes / slots / 2, format!("{beside_cache} / (2 × {slots})"));
        let arithmetic = match self.scenario.conf.given("spark.buffer.pageSize") {
            Some(_) => "spark.buffer.pageSize".into(),
            None => {
                format!("{beside_cache} / {cores} / 16, rounded up to a power of two from 1 to 64")
            }
        };
        self.size("page", layout.page_bytes, arithmetic);
    }

    fn node(&mut self) {
        let (layout, cluster) = (self.layout, &self.scenario.cluster);
        if cluster.manager == Manager::Local || cluster.serverless().is_some() {
            return;
        }
        self.section = "Cluster";
        let (node, cores) = (mib(cluster.node_memory_bytes), cluster.node_cores);
        let container = mib(layout.reserved_bytes);
        let arithmetic = match cluster.manager {
            _ if cluster.has_sized_workers() => format!("as many as a worker's {node} and {cores} cores hold"),
            Manager::Yarn => {
                format!("{node} / {container}, rounded down; YARN counts memory, not cores")
            }
            Manager::Kubernetes => {
                format!("the lower of {node} / {container} and {cores} / {} cores, rounded down", layout.cores)
            }
            _ => format!("{node} / {}, rounded down; a worker counts only heaps", mib(layout.jvm.heap_bytes)),
        };
        let (each, first) = (layout.executors_per_node, layout.executors_on_first_node);
        self.count("executors on a node", each, arithmetic);
        let arithmetic = match each - first {
            0 => format!("{each} × {} (nodes)", layout.nodes),
            lost => format!("{each} × {} (nodes) − {lost}, whose room the application master takes", layout.nodes),
        };
        self.count("executors in all", layout.executors_fit, arithmetic);
        let (wanted, fit) = (layout.executors_wanted, layout.executors_fit);
        if wanted > fit && wanted < i32::MAX as u32 && fit > 0 {
            self.notes.push(format!("The job asks for {wanted} executors, and only {fit} can start. Add nodes, or ask for smaller executors."));
        }
        let most_on_a_node = each.min(wanted.div_ceil(layout.nodes.max(1)));
        let tasks = u64::from(most_on_a_node) * u64::from(layout.slots);
        if tasks > u64::from(cores) {
            self.notes.push(format!(
                "A node would run {tasks} tasks on its {}, so each task would be slower.",
                crate::words::plural(u64::from(cores), "core")
            ));
        }
    }
}
