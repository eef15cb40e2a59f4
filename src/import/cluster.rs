//! `[cluster]` and `[conf]` from a log. Only settings that the simulator reads are copied, each
//! checked against its type, so nothing else of a job's properties can reach a scenario.

use super::draft::{Draft, Line, set};
use super::graph::{By, Graph};
use super::infer::Mark;
use super::log::EventLog;
use crate::conf::{self, Conf, Entry, Known, SparkVersion};
use crate::layout::{Layout, RESERVED_BYTES};
use crate::scenario::{InputError, Manager, Scenario};
use crate::units::{GIB, MIB, format_bytes, format_size, quote};
use std::collections::BTreeMap;

const NEWEST: SparkVersion = SparkVersion(4, 255);
const USUAL: SparkVersion = SparkVersion(3, 5);
/// The JVM options that the simulator reads. Others may hold paths and secrets.
const JVM_OPTIONS: [&str; 9] = [
    "-XX:+UseG1GC",
    "-XX:+UseParallelGC",
    "-XX:+UseParallelOldGC",
    "-XX:+UseSerialGC",
    "-XX:+AlwaysPreTouch",
    "-XX:G1HeapRegionSize=",
    "-XX:MaxDirectMemorySize=",
    "-Xms",
    "-Dio.netty.tryReflectionSetAccessible=",
];
const ROOMY: Mark = Mark::Assumed(
    "a log does not give the size of the nodes, so they were given room to spare",
    "See the cluster manager's page of nodes, or the instance type.",
);
const FROM_POOL: Mark = Mark::Inferred("from the pool that the executors registered");

/// The job's properties, with what its busiest query changed.
fn properties(log: &EventLog) -> BTreeMap<&str, String> {
    let mut time_by_query: BTreeMap<u64, u64> = BTreeMap::new();
    for job in log.jobs.values() {
        let tasks = job
            .stages
            .iter()
            .filter_map(|id| log.stages.get(id))
            .flat_map(|stage| &stage.tasks);
        job.query.inspect(|&id| {
            *time_by_query.entry(id).or_default() +=
                tasks.map(|task| u64::from(task.duration_ms)).sum::<u64>()
        });
    }
    let busiest = time_by_query
        .into_iter()
        .max_by_key(|query| query.1)
        .and_then(|(id, _)| log.queries.get(&id));
    let changed = busiest
        .into_iter()
        .flat_map(|query| &query.settings)
        .filter(|(name, _)| name.starts_with("spark.sql."));
    let mut all: BTreeMap<&str, String> = log
        .properties
        .iter()
        .chain(changed)
        .map(|(name, text)| (name.as_str(), text.clone()))
        .collect();
    for (extra, default) in [
        (
            "spark.executor.extraJavaOptions",
            "spark.executor.defaultJavaOptions",
        ),
        (
            "spark.driver.extraJavaOptions",
            "spark.driver.defaultJavaOptions",
        ),
    ] {
        let words = [all.remove(default), all.remove(extra)]
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join(" ");
        let words = words
            .split_whitespace()
            .map(|word| word.trim_matches(['\'', '"']));
        let kept: Vec<&str> = words
            .filter(|word| JVM_OPTIONS.iter().any(|option| word.starts_with(option)))
            .collect();
        if !kept.is_empty() {
            all.insert(extra, kept.join(" "));
        }
    }
    all
}

/// The logged settings that the simulator reads, and a warning for each that Spark ignored.
pub fn logged_conf(log: &EventLog, version: SparkVersion) -> (Conf, Vec<String>) {
    let (mut entries, mut warnings) = (Vec::new(), Vec::new());
    for (name, text) in properties(log) {
        match conf::classify(name) {
            Known::Setting(setting) if setting.modelled && version >= setting.since => {
                match Entry::new(name, &text) {
                    Ok(entry) => entries.push(entry),
                    Err(_) => warnings.push(format!(
                        "The log's value of {name} cannot be simulated, so its default is used."
                    )),
                }
            }
            Known::NearMiss(meant) if conf::find(&format!("spark.{meant}")).is_some() => warnings
                .push(format!(
                    "The job sets {}, which Spark ignored. Was spark.{meant} meant?",
                    quote(name)
                )),
            Known::Dead(why) => warnings.push(format!("The job sets {name}, which {why}.")),
            _ => {}
        }
    }
    let mut conf = Conf::new(version);
    conf.overlay(entries);
    (conf, warnings)
}

fn conf_line(name: &str, text: &str, mark: Mark) -> Line {
    let is_bare = ["true", "false"].contains(&text)
        || text.parse::<i64>().is_ok_and(|n| n.to_string() == text);
    if is_bare {
        Line::new(name, text, mark)
    } else {
        Line::text(name, text, mark)
    }
}

fn manager(log: &EventLog) -> (&'static str, Mark) {
    match log.property("spark.master") {
        Some(master) if master.starts_with("yarn") => ("yarn", Mark::Measured),
        Some(master) if master.starts_with("k8s") => ("kubernetes", Mark::Measured),
        Some(master) if master.starts_with("local") && !master.starts_with("local-cluster") => {
            ("local", Mark::Measured)
        }
        Some(_) => ("standalone", Mark::Measured),
        None => (
            "yarn",
            Mark::Assumed(
                "the log has no spark.master",
                "See how the job is submitted.",
            ),
        ),
    }
}

/// The most frequent value, and the larger of equally frequent ones.
fn commonest<T: Ord + Copy>(values: impl Iterator<Item = T>) -> Option<T> {
    let mut counts = BTreeMap::new();
    values.for_each(|value| *counts.entry(value).or_insert(0) += 1);
    counts
        .into_iter()
        .max_by_key(|(_, count)| *count)
        .map(|(value, _)| value)
}

/// The `Y` of YARN's `X GB of Y GB physical memory used`, which is the container that it granted.
fn killed_container_bytes(log: &EventLog) -> Option<f64> {
    let mut removals = log
        .executors
        .values()
        .filter_map(|executor| executor.removed.as_ref());
    removals.find_map(|death| {
        let (before, _) = death.message.split_once(" physical memory used")?;
        crate::units::parse_bytes(&before.rsplit_once(" of ")?.1.replace(' ', ""))
    })
}

impl Draft {
    /// The cluster and settings so far, around a job that does nothing.
    pub fn machines(&self) -> Result<Scenario, InputError> {
        let bare = Self {
            cluster: self.cluster.clone(),
            conf: self.conf.clone(),
            ..Self::default()
        };
        let job = "[[source]]\nname = \"rows\"\nrows = 1\npayload_bytes = 0\npartitions = 1\n[[step]]\nop = \"measured\"\n";
        Scenario::parse(&(bare.to_toml() + job), "the imported settings")
    }

    fn setting(&mut self, name: &str, text: impl ToString, mark: Mark) {
        set(&mut self.conf, conf_line(name, &text.to_string(), mark));
    }

    pub fn for_cluster_of(
        log: &EventLog,
        graph: &Graph,
        notes: &mut Vec<String>,
    ) -> Result<Self, InputError> {
        let release = log.release();
        let version = release.unwrap_or(USUAL).clamp(SparkVersion::OLDEST, NEWEST);
        let version_mark = match release {
            None => Mark::Assumed("the log has no version", "Run spark-submit --version."),
            Some(release) if release != version => {
                notes.push(format!(
                    "Spark {release} is simulated as {version}, whose memory management may differ."
                ));
                Mark::Inferred("the nearest release that is simulated")
            }
            Some(_) => Mark::Measured,
        };
        let (conf, warnings) = logged_conf(log, version);
        notes.extend(warnings);
        let (manager, manager_mark) = manager(log);
        let mut draft = Self {
            cluster: vec![
                Line::text("spark", &version.to_string(), version_mark),
                Line::text("manager", manager, manager_mark),
            ],
            conf: conf
                .entries()
                .map(|entry| conf_line(entry.current_name(), entry.text.trim(), Mark::Measured))
                .collect(),
            ..Self::default()
        };
        let is_python = log.property("spark.yarn.isPython") == Some("true")
            || log.property("spark.kubernetes.resource.type") == Some("python");
        if graph.python || is_python {
            draft
                .cluster
                .push(Line::text("language", "python", Mark::Measured));
        }
        let java = log.java_version.as_deref().and_then(|text| {
            text.trim_start_matches("1.")
                .split(['.', ' ', '-'])
                .next()?
                .parse::<u8>()
                .ok()
        });
        if let Some(java) = java {
            let simulated = [21, 17, 11]
                .into_iter()
                .find(|&release| java >= release)
                .unwrap_or(8);
            draft
                .cluster
                .push(Line::new("java", simulated, Mark::Measured));
        }
        draft.count_executors(log, &conf, manager == "local");
        draft.match_sql(graph, &conf);
        draft.match_pools(log, notes)?;
        draft.size_nodes(log)?;
        Ok(draft)
    }

    /// Platforms set these outside the job's properties, and a cluster may grant fewer than asked.
    fn count_executors(&mut self, log: &EventLog, conf: &Conf, local: bool) {
        let Some(cores) = commonest(log.workers().map(|executor| executor.cores)) else {
            return;
        };
        self.setting("spark.executor.cores", cores, Mark::Measured);
        let most = EventLog::most_at_once(log.workers()).max(1);
        if local {
            let retries = log.property("spark.master").and_then(|master| {
                master
                    .split_once(',')?
                    .1
                    .trim_end_matches(']')
                    .trim()
                    .parse()
                    .ok()
            });
            self.setting(
                "spark.task.maxFailures",
                retries.unwrap_or(1u32).max(1),
                Mark::Measured,
            );
        } else if !conf.flag("spark.dynamicAllocation.enabled") {
            self.setting("spark.executor.instances", most, Mark::Measured);
        } else {
            // Executors that came before any stage had the tasks for them were asked for at the start.
            let wanted_at = |ms: i64| {
                log.stages_run()
                    .filter(|stage| stage.start_ms < Some(ms))
                    .map(|stage| stage.task_count.div_ceil(cores))
                    .fold(0, u32::saturating_add)
            };
            let mut added: Vec<i64> = log.workers().map(|executor| executor.added_ms).collect();
            added.sort_unstable();
            let unasked = (1..=most)
                .zip(added)
                .filter(|&(count, ms)| count > wanted_at(ms))
                .map(|(count, _)| count)
                .max()
                .unwrap_or(0);
            let initial = [
                "spark.dynamicAllocation.initialExecutors",
                "spark.executor.instances",
            ]
            .map(|name| conf.given(name).and(conf.int(name)));
            if i64::from(unasked)
                > initial
                    .into_iter()
                    .chain([conf.int("spark.dynamicAllocation.minExecutors")])
                    .flatten()
                    .max()
                    .unwrap_or(0)
            {
                self.setting(
                    "spark.dynamicAllocation.initialExecutors",
                    unasked,
                    Mark::Inferred("those that came before tasks asked for them"),
                );
            }
            let wanted_more = log
                .stages_run()
                .any(|stage| stage.task_count > most.saturating_mul(cores));
            if wanted_more && conf.int("spark.dynamicAllocation.maxExecutors") > Some(most.into()) {
                self.setting(
                    "spark.dynamicAllocation.maxExecutors",
                    most,
                    Mark::Inferred("the most that the cluster granted"),
                );
                for name in [
                    "spark.dynamicAllocation.minExecutors",
                    "spark.dynamicAllocation.initialExecutors",
                    "spark.executor.instances",
                ] {
                    if conf.given(name).is_some() && conf.int(name) > Some(most.into()) {
                        self.setting(
                            name,
                            most,
                            Mark::Inferred("the most that the cluster granted"),
                        );
                    }
                }
            }
        }
    }

    /// SQL settings may be changed in the program or by the platform, where no property shows it.
    fn match_sql(&mut self, graph: &Graph, conf: &Conf) {
        let planned = (0..graph.nodes.len()).filter_map(|node| graph.shuffle(node));
        let planned = planned.filter(|shuffle| {
            shuffle.rdd_step.is_none()
                && !shuffle.fixed
                && matches!(shuffle.by, By::Hash | By::Range)
        });
        let by_column = planned
            .clone()
            .filter(|shuffle| !shuffle.columns.is_empty());
        let counts = || by_column.clone().filter_map(|shuffle| shuffle.partitions);
        let from_plans = Mark::Inferred("from the plans that ran");
        if planned.count() > 0
            && graph.adaptive != conf.flag("spark.sql.adaptive.enabled")
            && (graph.adaptive || counts().count() > 0)
        {
            self.setting("spark.sql.adaptive.enabled", graph.adaptive, from_plans);
        }
        let set_partitions = sql_partitions(conf, graph.adaptive);
        if let Some(partitions) =
            commonest(counts()).filter(|_| counts().all(|count| count != set_partitions))
        {
            self.setting(
                "spark.sql.shuffle.partitions",
                partitions.clamp(1, crate::limits::PARTITIONS as u32),
                from_plans,
            );
        }
    }

    fn match_pools(&mut self, log: &EventLog, notes: &mut Vec<String>) -> Result<(), InputError> {
        let pools = log
            .workers()
            .filter_map(|executor| Some((executor.pool_bytes?, executor.off_heap_pool_bytes)));
        let Some((pool_bytes, off_heap_bytes)) = commonest(pools).filter(|pools| pools.0 > 0)
        else {
            return Ok(());
        };
        // Nodes are sized later; until then they must not make the JVM choose its serial collector.
        let probe = |draft: &Self| {
            draft.machines()?.with(&[
                ("cluster.node_cores", "4096"),
                ("cluster.node_memory", "16t"),
            ])
        };
        let scenario = probe(self)?;
        let layout = Layout::unchecked(&scenario);
        if off_heap_bytes > 0 && off_heap_bytes != layout.off_heap_bytes {
            self.setting("spark.memory.offHeap.enabled", true, FROM_POOL);
            self.setting(
                "spark.memory.offHeap.size",
                format_size(off_heap_bytes),
                FROM_POOL,
            );
        }
        let agrees = |layout: &Layout| layout.unified_bytes.abs_diff(pool_bytes) <= pool_bytes / 50;
        if agrees(&layout) || log.release() < Some(SparkVersion(1, 6)) {
            return Ok(());
        }
        let role = if scenario.cluster.manager == Manager::Local {
            "driver"
        } else {
            "executor"
        };
        let (options_name, heap_name) = (
            format!("spark.{role}.extraJavaOptions"),
            format!("spark.{role}.memory"),
        );
        let options = scenario.conf.given(&options_name).unwrap_or_default();
        for collector in ["-XX:+UseG1GC", "-XX:+UseParallelGC", "-XX:+UseSerialGC"]
            .into_iter()
            .filter(|_| !options.contains("-XX:+Use"))
        {
            let mut trial = self.clone();
            trial.setting(
                &options_name,
                format!("{options} {collector}").trim(),
                FROM_POOL,
            );
            if agrees(&Layout::unchecked(&probe(&trial)?)) {
                *self = trial;
                return Ok(());
            }
        }
        let usable_bytes = layout
            .jvm
            .max_memory_bytes
            .saturating_sub(RESERVED_BYTES)
            .max(1) as f64;
        let (fraction, set_fraction) = (
            pool_bytes as f64 / usable_bytes,
            scenario.conf.float("spark.memory.fraction").unwrap_or(0.6),
        );
        // A survivor space or an older default explains a small gap. A large one is another heap.
        if (0.75..1.45).contains(&(fraction / set_fraction)) && fraction <= 1.0 {
            self.setting("spark.memory.fraction", format!("{fraction:.3}"), FROM_POOL);
        } else {
            let max_memory_bytes =
                pool_bytes as f64 / set_fraction.max(0.01) + RESERVED_BYTES as f64;
            let heap_bytes = max_memory_bytes * layout.jvm.heap_bytes as f64
                / layout.jvm.max_memory_bytes as f64;
            self.setting(
                &heap_name,
                format!("{}m", (heap_bytes / MIB as f64).round().min(1e7)),
                FROM_POOL,
            );
        }
        notes.push(format!(
            "The executors registered a pool of {}, where the job's settings give {}. The scenario follows the executors.",
            format_bytes(pool_bytes),
            format_bytes(layout.unified_bytes)
        ));
        Ok(())
    }

    fn size_nodes(&mut self, log: &EventLog) -> Result<(), InputError> {
        let mut by_host: BTreeMap<&str, Vec<_>> = BTreeMap::new();
        log.workers()
            .for_each(|executor| by_host.entry(&executor.host).or_default().push(executor));
        let most = EventLog::most_at_once(log.workers()).max(1);
        let on_a_node = by_host
            .values()
            .map(|executors| EventLog::most_at_once(executors.iter().copied()))
            .max()
            .unwrap_or(1)
            .max(1);
        let nodes = (by_host.len() as u32).min(most).max(1);
        let scenario = self.machines()?;
        if scenario.cluster.manager == Manager::Yarn {
            let requested_bytes = Layout::unchecked(&scenario).requested_bytes;
            // YARN prints a size with one decimal.
            let grants = |step_mib: &u64| {
                let granted_bytes = requested_bytes.next_multiple_of(step_mib * MIB) as f64;
                killed_container_bytes(log).is_none_or(|bytes| {
                    (granted_bytes - bytes).abs()
                        <= if bytes < GIB as f64 { MIB } else { 52 * MIB } as f64
                })
            };
            let configured = log
                .yarn_min_allocation_mib
                .filter(|mib| (1..=65536).contains(mib));
            let step = configured
                .into_iter()
                .chain([1024, 512, 256, 128, 64, 32, 1])
                .find(grants);
            if let Some(mib) = step.filter(|&mib| mib != 1024) {
                self.cluster.push(Line::text(
                    "min_allocation",
                    &format!("{mib}m"),
                    Mark::Inferred("from YARN's settings and messages"),
                ));
            }
        }
        let layout = Layout::unchecked(&self.machines()?);
        let cores = log
            .workers()
            .map(|executor| executor.cores)
            .max()
            .unwrap_or(1);
        let on_a_node = if by_host.is_empty() {
            layout.executors_wanted.clamp(1, 64)
        } else {
            on_a_node
        };
        let held_bytes = (layout
            .container_bytes
            .saturating_mul(2 * u64::from(on_a_node)))
        .saturating_add(layout.driver_container_bytes);
        let node_bytes = held_bytes
            .clamp(32 * GIB, crate::limits::MEMORY_BYTES)
            .next_power_of_two();
        self.cluster.extend([
            Line::new(
                "nodes",
                nodes,
                if by_host.is_empty() {
                    Mark::Filler
                } else {
                    Mark::Measured
                },
            ),
            Line::new(
                "node_cores",
                (2 * on_a_node * cores).clamp(8, crate::limits::CORES as u32),
                ROOMY,
            ),
            Line::text("node_memory", &format_size(node_bytes), ROOMY),
        ]);
        let read_rate = |stage: &super::log::Stage| {
            let bytes: f64 = stage.successes().map(|task| task.read_bytes as f64).sum();
            Some(
                bytes
                    / f64::from(nodes)
                    / super::log::seconds(stage.end_ms? - stage.start_ms?).max(1.0),
            )
        };
        // Tasks fetch in bursts, so the link is faster than their mean rate.
        let rate = 3.0 * log.stages_run().filter_map(read_rate).fold(0.0, f64::max);
        if rate > scenario.profile.network_bytes_per_s && log.workers().count() > 1 {
            let mib = (rate / MIB as f64).ceil().min(1e6);
            self.cluster.push(Line::text(
                "network_rate",
                &format!("{mib}m"),
                Mark::Inferred("fast enough for the logged fetches"),
            ));
        }
        Ok(())
    }
}

/// The partitions of a SQL shuffle that names none.
pub fn sql_partitions(conf: &Conf, adaptive: bool) -> u32 {
    let coalesces = adaptive && conf.flag("spark.sql.adaptive.coalescePartitions.enabled");
    let initial = conf
        .int("spark.sql.adaptive.coalescePartitions.initialPartitionNum")
        .filter(|_| coalesces);
    initial
        .or(conf.int("spark.sql.shuffle.partitions"))
        .unwrap_or(200) as u32
}
