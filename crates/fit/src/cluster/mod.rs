//! `[cluster]` and `[conf]` from a log. Only settings that the simulator reads are copied, each
//! checked against its type, so nothing else of a job's properties can reach a scenario.

mod settings;
mod sizes;

use settings::sql_partitions;
pub use settings::{logged_conf, submitted};

use crate::conf::{Conf, SparkVersion};
use crate::draft::{Draft, MarkedValue, Provenance, set};
use crate::fragments::{FragmentEnd, Fragments};
use crate::log::EventLog;
use crate::scenario::InputError;
use std::collections::BTreeMap;

const NEWEST: SparkVersion = SparkVersion(4, 255);
const USUAL: SparkVersion = SparkVersion(3, 5);

fn conf_line(name: &str, text: &str, mark: Provenance) -> MarkedValue {
    let is_bare = ["true", "false"].contains(&text) || text.parse::<i64>().is_ok_and(|n| n.to_string() == text);
    if is_bare { MarkedValue::plain(name, text, mark) } else { MarkedValue::text(name, text, mark) }
}

fn manager(log: &EventLog) -> (&'static str, Provenance) {
    match log.property("spark.master") {
        Some(master) if master.starts_with("yarn") => ("yarn", Provenance::Measured),
        Some(master) if master.starts_with("k8s") => ("kubernetes", Provenance::Measured),
        Some(master) if master.starts_with("local") && !master.starts_with("local-cluster") => {
            ("local", Provenance::Measured)
        }
        Some(_) => ("standalone", Provenance::Measured),
        None => ("yarn", Provenance::Assumed("the log has no spark.master", "See how the job is submitted.")),
    }
}

fn is_pythons(name: &str) -> bool {
    ["Python", "InPandas", "InArrow"].iter().any(|word| name.contains(word))
}

pub fn has_python_tasks(log: &EventLog) -> bool {
    let mut rdds = log.stages.values().flat_map(|stage| &stage.rdds);
    rdds.any(|rdd| &*rdd.name == "PythonRDD" || is_pythons(&rdd.scope))
}

fn runs_python(log: &EventLog, fragments: &Fragments) -> bool {
    has_python_tasks(log) || fragments.all.iter().flat_map(|fragment| &fragment.names).any(|name| is_pythons(name))
}

/// The most frequent value, and the larger of equally frequent ones.
fn commonest<T: Ord + Copy>(values: impl Iterator<Item = T>) -> Option<T> {
    let mut counts = BTreeMap::new();
    values.for_each(|value| *counts.entry(value).or_insert(0) += 1);
    counts.into_iter().max_by_key(|(_, count)| *count).map(|(value, _)| value)
}

impl Draft {
    pub fn setting(&mut self, name: &str, text: impl ToString, mark: Provenance) {
        set(&mut self.conf, conf_line(name, &text.to_string(), mark));
    }

    pub fn for_cluster_of(log: &EventLog, fragments: &Fragments, notes: &mut Vec<String>) -> Result<Self, InputError> {
        let release = log.release();
        let version = release.unwrap_or(USUAL).clamp(SparkVersion::OLDEST, NEWEST);
        let version_mark = match release {
            None => Provenance::Assumed("the log has no version", "Run spark-submit --version."),
            Some(release) if release != version => {
                notes.push(format!("Spark {release} is simulated as {version}, whose memory management may differ."));
                Provenance::Inferred("the nearest release that is simulated")
            }
            Some(_) => Provenance::Measured,
        };
        let (conf, warnings) = logged_conf(log, version);
        notes.extend(warnings);
        let (manager, manager_mark) = manager(log);
        let mut draft = Self {
            cluster: vec![
                MarkedValue::text("spark", &version.to_string(), version_mark),
                MarkedValue::text("manager", manager, manager_mark),
            ],
            conf: conf
                .entries()
                .map(|entry| conf_line(entry.current_name(), entry.text.trim(), Provenance::Measured))
                .collect(),
            ..Self::default()
        };
        let is_python = log.property("spark.yarn.isPython") == Some("true")
            || log.property("spark.kubernetes.resource.type") == Some("python");
        if runs_python(log, fragments) || is_python {
            draft.cluster.push(MarkedValue::text("language", "python", Provenance::Measured));
        }
        let java = log
            .java_version
            .as_deref()
            .and_then(|text| text.trim_start_matches("1.").split(['.', ' ', '-']).next()?.parse::<u8>().ok());
        if let Some(java) = java {
            let simulated = [21, 17, 11].into_iter().find(|&release| java >= release).unwrap_or(8);
            draft.cluster.push(MarkedValue::plain("java", simulated, Provenance::Measured));
        }
        draft.count_executors(log, &conf, manager == "local");
        draft.match_sql(log, fragments, &conf);
        draft.match_pools(log, notes)?;
        draft.size_nodes(log)?;
        draft.take_workers(log, &conf);
        draft.match_resident_memory(log)?;
        Ok(draft)
    }

    /// Platforms set these outside the job's properties, and a cluster may grant fewer than asked.
    fn count_executors(&mut self, log: &EventLog, conf: &Conf, local: bool) {
        let Some(cores) = commonest(log.workers().map(|executor| executor.cores)) else {
            return;
        };
        self.setting("spark.executor.cores", cores, Provenance::Measured);
        let most = EventLog::most_at_once(log.workers()).max(1);
        // An executor may die, or the run end, before all of them have registered.
        let of_master = log
            .property("spark.master")
            .and_then(|master| master.strip_prefix("local-cluster[")?.split(',').next()?.trim().parse().ok());
        let most = of_master
            .filter(|&count| count <= 1000 && log.failure().is_some())
            .map_or(most, |count: u32| count.max(most));
        if local {
            let retries = log
                .property("spark.master")
                .and_then(|master| master.split_once(',')?.1.trim_end_matches(']').trim().parse().ok());
            self.setting("spark.task.maxFailures", retries.unwrap_or(1u32).max(1), Provenance::Measured);
        } else if !conf.flag("spark.dynamicAllocation.enabled") {
            self.setting("spark.executor.instances", most, Provenance::Measured);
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
            let initial = ["spark.dynamicAllocation.initialExecutors", "spark.executor.instances"]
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
                    Provenance::Inferred("those that came before tasks asked for them"),
                );
            }
            let wanted_more = log.stages_run().any(|stage| stage.task_count > most.saturating_mul(cores));
            if wanted_more && conf.int("spark.dynamicAllocation.maxExecutors") > Some(most.into()) {
                self.setting(
                    "spark.dynamicAllocation.maxExecutors",
                    most,
                    Provenance::Inferred("the most that the cluster granted"),
                );
                for name in [
                    "spark.dynamicAllocation.minExecutors",
                    "spark.dynamicAllocation.initialExecutors",
                    "spark.executor.instances",
                ] {
                    if conf.given(name).is_some() && conf.int(name) > Some(most.into()) {
                        self.setting(name, most, Provenance::Inferred("the most that the cluster granted"));
                    }
                }
            }
        }
    }

    /// A standalone master gives out its workers' cores up to `spark.cores.max`, and reads no count of
    /// executors. `local-cluster` has one small worker for each, so there the count stays.
    fn take_workers(&mut self, log: &EventLog, conf: &Conf) {
        let is_masters = log.property("spark.master").is_some_and(|master| master.starts_with("spark://"));
        let cores = commonest(log.workers().map(|executor| executor.cores));
        let Some(cores) = cores.filter(|_| is_masters && !conf.flag("spark.dynamicAllocation.enabled")) else {
            return;
        };
        self.conf.retain(|line| line.key != "spark.executor.instances");
        let all_cores = EventLog::most_at_once(log.workers()).max(1).saturating_mul(cores);
        if conf.int("spark.cores.max").is_none_or(|most| most / i64::from(cores) != i64::from(all_cores / cores)) {
            self.setting("spark.cores.max", all_cores, Provenance::Inferred("all that the workers gave"));
        }
    }

    /// SQL settings may be changed in the program or by the platform, where no property shows it.
    fn match_sql(&mut self, log: &EventLog, fragments: &Fragments, conf: &Conf) {
        let shuffles = fragments
            .all
            .iter()
            .filter(|fragment| fragment.ending == FragmentEnd::Shuffle && !fragment.root.text.contains("_NUM"));
        let by_column = shuffles
            .map(|fragment| crate::sql::partitioning(fragment.root))
            .filter(|(_, columns, _)| !columns.is_empty());
        let counts: Vec<u32> = by_column.filter_map(|(_, _, partitions)| partitions).collect();
        let counts = || counts.iter().copied();
        let mut names = fragments.all.iter().flat_map(|fragment| &fragment.names).copied();
        let mut scopes = log.stages.values().flat_map(|stage| &stage.rdds).map(|rdd| &*rdd.scope);
        let adaptive =
            names.any(|name| name == "AdaptiveSparkPlan") || scopes.any(|scope| scope.contains("ShuffleRead"));
        let from_plans = Provenance::Inferred("from the plans that ran");
        if adaptive != conf.flag("spark.sql.adaptive.enabled") && (adaptive || counts().count() > 0) {
            self.setting("spark.sql.adaptive.enabled", adaptive, from_plans);
        }
        let set_partitions = sql_partitions(conf, adaptive);
        if let Some(partitions) = commonest(counts()).filter(|_| counts().all(|count| count != set_partitions)) {
            self.setting(
                "spark.sql.shuffle.partitions",
                partitions.clamp(1, crate::limits::PARTITIONS as u32),
                from_plans,
            );
        }
    }
}
