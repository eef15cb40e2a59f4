//! The start-up checks of `SparkConf`, `UnifiedMemoryManager`, YARN's `Client` and the executor
//! backend, with their messages. A container that fits no node makes real Spark wait forever;
//! here it is refused with the warning that Spark repeats.

use super::{Layout, MIN_HEAP_BYTES, prefers_direct_buffers, size};
use crate::application::{Application, Manager, Op, Step};
use crate::conf::SparkVersion;
use crate::units::{KIB, MIB, format_bytes};
use crate::words::{and_list, plural};

impl Layout {
    pub(super) fn refusal(&self, application: &Application) -> Option<String> {
        self.settings_refusal(application)
            .or_else(|| allocation_refusal(application))
            .or_else(|| self.worker_refusal(application))
            .or_else(|| self.cluster_refusal(application))
    }

    /// A managed platform's own limits, in our words.
    fn worker_refusal(&self, application: &Application) -> Option<String> {
        let cluster = &application.cluster;
        let title = cluster.rules().title;
        if cluster.has_sized_workers() && self.executors_fit == 0 {
            return Some(format!(
                "An executor of {} does not fit a worker of {} on {title}. Ask for less memory, or choose a larger machine with --conf cluster.machine=TYPE.",
                format_bytes(self.jvm.heap_bytes.saturating_add(self.off_heap_bytes)),
                format_bytes(cluster.node_memory_bytes),
            ));
        }
        let terms = cluster.serverless()?;
        let reason = match terms.size(self.cores) {
            Some(size) if self.reserved_bytes <= size.most_bytes => return None,
            Some(size) => format!(
                "A worker with {} on {title} has at most {}, and the executor asks for {} with its overhead.",
                plural(self.cores.into(), "core"),
                format_bytes(size.most_bytes),
                format_bytes(self.requested_bytes),
            ),
            None => format!(
                "No worker on {title} has {}. Set spark.executor.cores to one of {}.",
                plural(self.cores.into(), "core"),
                and_list(&Vec::from_iter(terms.sizes.iter().map(|size| size.cores.to_string()))),
            ),
        };
        Some(reason + " If your tier has such workers, set cluster.platform=plain.")
    }

    fn settings_refusal(&self, application: &Application) -> Option<String> {
        let conf = &application.conf;
        let options = conf.text("spark.executor.extraJavaOptions").unwrap_or("");
        // Spark reads this text a second time, as bytes.
        let executor_bytes = match conf.given("spark.executor.memory").and_then(|text| text.trim().parse().ok()) {
            Some(bare) => bare,
            None => size(conf, "spark.executor.memory").unwrap_or(u64::MAX),
        };
        let (timeout_s, heartbeat_s) =
            (conf.seconds("spark.network.timeout"), conf.seconds("spark.executor.heartbeatInterval"));
        let fetch_limit_bytes = size(conf, "spark.network.maxRemoteBlockSizeFetchToMem").unwrap_or(0);
        let smallest_jvm_bytes = self.driver.max_memory_bytes.min(self.jvm.max_memory_bytes);
        let reason = if options.contains("-Xmx") {
            format!(
                "spark.executor.extraJavaOptions is not allowed to specify max heap memory settings (was '{options}'). Use spark.executor.memory instead."
            )
        } else if options.contains("-Dspark") {
            format!(
                "spark.executor.extraJavaOptions is not allowed to set Spark options (was '{options}'). Set them directly on a SparkConf or in a properties file when using ./bin/spark-submit."
            )
        } else if timeout_s <= heartbeat_s {
            format!(
                "The value of spark.network.timeout={}s must be greater than the value of spark.executor.heartbeatInterval={}s.",
                timeout_s.unwrap_or(0.0),
                heartbeat_s.unwrap_or(0.0)
            )
        } else if application.cluster.spark >= SparkVersion(3, 0)
            && timeout_s < conf.seconds("spark.network.timeoutInterval")
        {
            "spark.network.timeoutInterval should be less than or equal to spark.network.timeout.".into()
        } else if executor_bytes < MIN_HEAP_BYTES {
            format!(
                "Executor memory {executor_bytes} must be at least {MIN_HEAP_BYTES}. Please increase executor memory using the --executor-memory option or spark.executor.memory in Spark configuration."
            )
        } else if smallest_jvm_bytes < MIN_HEAP_BYTES {
            format!(
                "System memory {smallest_jvm_bytes} must be at least {MIN_HEAP_BYTES}. Please increase heap size using the --driver-memory option or spark.driver.memory in Spark configuration."
            )
        } else if conf.flag("spark.memory.offHeap.enabled") && self.off_heap_bytes == 0 {
            "spark.memory.offHeap.size must be > 0 when spark.memory.offHeap.enabled == true".into()
        } else if application.cluster.spark >= SparkVersion(3, 0)
            && conf.float("spark.memory.storageFraction") == Some(1.0)
        {
            "spark.memory.storageFraction is invalid: Storage fraction must be in [0,1)".into()
        } else if application.cluster.spark < SparkVersion(4, 3)
            && let Some(cpus) = conf.float("spark.task.cpus").filter(|cpus| cpus.fract() != 0.0)
        {
            format!("spark.task.cpus should be int, but was {cpus}. Fractions came with Spark 4.3")
        } else if self.slots == 0 {
            format!(
                "The number of cores per executor (={}) has to be >= the number of cpus per task = {}.",
                self.cores,
                conf.float("spark.task.cpus").unwrap_or(1.0)
            )
        } else if self.executors_wanted == 0 {
            "Number of executors must be a positive number".into()
        } else if self.page_bytes < KIB {
            format!(
                "A page of {} bytes cannot hold Spark's records. Raise or unset spark.buffer.pageSize.",
                self.page_bytes
            )
        } else if application.cluster.spark >= SparkVersion(3, 0) && fetch_limit_bytes > i32::MAX as u64 - 512 {
            "maxRemoteBlockSizeFetchToMem cannot be larger than (Int.MaxValue - 512) bytes.".into()
        } else if application.cluster.spark >= SparkVersion(3, 2)
            && application.cluster.manager != Manager::Local
            && prefers_direct_buffers(conf)
            && self.jvm.direct_limit_bytes < fetch_limit_bytes
        {
            format!(
                "Netty direct memory should at least be bigger than 'spark.network.maxRemoteBlockSizeFetchToMem', but got {} bytes < {fetch_limit_bytes}",
                self.jvm.direct_limit_bytes
            )
        } else {
            return None;
        };
        Some(reason)
    }

    fn cluster_refusal(&self, application: &Application) -> Option<String> {
        let cluster = &application.cluster;
        if cluster.manager == Manager::Yarn && self.requested_bytes > cluster.max_allocation_bytes() {
            return Some(format!(
                "Required executor memory ({} MB), offHeap memory ({}) MB, overhead ({} MB), and PySpark memory ({} MB) is above the max threshold ({} MB) of this cluster! Please check the values of 'yarn.scheduler.maximum-allocation-mb' and/or 'yarn.nodemanager.resource.memory-mb'.",
                self.jvm.heap_bytes / MIB,
                self.off_heap_bytes / MIB,
                self.overhead_bytes / MIB,
                self.pyspark_bytes / MIB,
                cluster.max_allocation_bytes() / MIB
            ));
        }
        let is_passed = |&bytes: &u64| cluster.manager == Manager::Kubernetes && bytes < self.requested_bytes;
        if let Some(limit_bytes) = cluster.pod_limit_bytes.filter(is_passed) {
            return Some(format!(
                "Kubernetes refuses the executor's pod: its request of {} must be less than or equal to its memory limit of {}. Raise the operator's executor.memoryLimit (cluster.pod_limit).",
                format_bytes(self.requested_bytes),
                format_bytes(limit_bytes)
            ));
        }
        let is_in_cluster = application.conf.text("spark.submit.deployMode") == Some("cluster");
        if cluster.manager == Manager::Yarn
            && is_in_cluster
            && self.driver_container_bytes > cluster.max_allocation_bytes()
        {
            return Some(format!(
                "Required AM memory ({}+{} MB) is above the max threshold ({} MB) of this cluster! Please check the values of 'yarn.scheduler.maximum-allocation-mb' and/or 'yarn.nodemanager.resource.memory-mb'.",
                self.driver.heap_bytes / MIB,
                (self.driver_container_bytes - self.driver.heap_bytes) / MIB,
                cluster.max_allocation_bytes() / MIB
            ));
        }
        (self.executors_fit == 0).then(|| {
            format!(
                "Initial job has not accepted any resources; check your cluster UI to ensure that workers are registered and have sufficient resources (an executor of {} and {} fits no node of {} and {}{})",
                format_bytes(self.reserved_bytes),
                plural(self.cores.into(), "core"),
                format_bytes(cluster.node_memory_bytes),
                plural(cluster.node_cores.into(), "core"),
                if self.executors_per_node > 0 { " beside the application master" } else { "" }
            )
        })
    }
}

/// `ExecutorAllocationManager.validateSettings`, and `SchedulerBackendUtils` on YARN and Kubernetes.
fn allocation_refusal(application: &Application) -> Option<String> {
    let (conf, manager) = (&application.conf, application.cluster.manager);
    let count = |name| conf.int(name).unwrap_or(0);
    let (least, most) = (count("spark.dynamicAllocation.minExecutors"), count("spark.dynamicAllocation.maxExecutors"));
    let initial = count("spark.dynamicAllocation.initialExecutors").max(count("spark.executor.instances")).max(least);
    if !conf.flag("spark.dynamicAllocation.enabled") || manager == Manager::Local {
        None
    } else if least > most {
        Some(format!(
            "spark.dynamicAllocation.minExecutors ({least}) must be less than or equal to spark.dynamicAllocation.maxExecutors ({most})!"
        ))
    } else if !keeps_shuffle_files(application) {
        Some("Dynamic allocation of executors requires the external shuffle service. You may enable this through spark.shuffle.service.enabled.".into())
    } else {
        (initial > most && manager != Manager::Standalone).then(|| {
            format!("initial executor number {initial} must between min executor number {least} and max executor number {most}")
        })
    }
}

fn keeps_shuffle_files(application: &Application) -> bool {
    const TRACKING: &str = "spark.dynamicAllocation.shuffleTracking.enabled";
    let conf = &application.conf;
    // A job from a log did start, whichever of these its scenario lacks.
    let is_logged = |step: &Step| step.stage.is_some() || matches!(step.op, Op::Measured(_));
    // A platform that scales its workers keeps their files in its own way.
    application.cluster.has_sized_workers()
        || application.cluster.serverless().is_some()
        || ["spark.shuffle.service.enabled", TRACKING, "spark.decommission.enabled"].iter().any(|name| conf.flag(name))
        || conf
            .text("spark.shuffle.sort.io.plugin.class")
            .is_some_and(|class| !class.ends_with("LocalDiskShuffleDataIO"))
        || application.steps.iter().any(is_logged)
}
