//! Which of a job's properties are settings that the simulator reads.

use crate::conf::{self, Conf, Entry, Known, SparkVersion};
use crate::log::EventLog;
use crate::scenario::{DEFAULT, IN_CODE};
use crate::units::quote;
use std::collections::BTreeMap;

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
/// The job's properties, with what its busiest query changed.
fn properties(log: &EventLog) -> BTreeMap<&str, String> {
    let mut time_by_query: BTreeMap<u64, u64> = BTreeMap::new();
    for job in log.jobs.values() {
        let tasks = job.stages.iter().filter_map(|id| log.stages.get(id)).flat_map(|stage| &stage.tasks);
        job.query.inspect(|&id| {
            *time_by_query.entry(id).or_default() += tasks.map(|task| u64::from(task.duration_ms)).sum::<u64>()
        });
    }
    let busiest = time_by_query.into_iter().max_by_key(|query| query.1).and_then(|(id, _)| log.queries.get(&id));
    let changed =
        busiest.into_iter().flat_map(|query| &query.settings).filter(|(name, _)| name.starts_with("spark.sql."));
    let mut all: BTreeMap<&str, String> =
        log.properties.iter().chain(changed).map(|(name, text)| (name.as_str(), text.clone())).collect();
    for (extra, default) in [
        ("spark.executor.extraJavaOptions", "spark.executor.defaultJavaOptions"),
        ("spark.driver.extraJavaOptions", "spark.driver.defaultJavaOptions"),
    ] {
        let words = [all.remove(default), all.remove(extra)].into_iter().flatten().collect::<Vec<_>>().join(" ");
        let words = words.split_whitespace().map(|word| word.trim_matches(['\'', '"']));
        let kept: Vec<&str> = words.filter(|word| JVM_OPTIONS.iter().any(|option| word.starts_with(option))).collect();
        if !kept.is_empty() {
            all.insert(extra, kept.join(" "));
        }
    }
    all
}

/// The logged settings that the simulator reads, and a warning for each that Spark ignored.
pub fn logged_conf(log: &EventLog, version: SparkVersion) -> (Conf, Vec<String>) {
    let (mut entries, mut warnings, mut dead) = (Vec::new(), Vec::new(), Vec::new());
    for (name, text) in properties(log) {
        match conf::classify(name) {
            Known::Setting(setting) if setting.modelled && version >= setting.since => match Entry::new(name, &text) {
                Ok(entry) => entries.push(entry),
                Err(_) => {
                    warnings.push(format!("The log's value of {name} cannot be simulated, so its default is used. To try another, add --conf {name}=VALUE."))
                }
            },
            Known::NearMiss(meant) if conf::find(&format!("spark.{meant}")).is_some() => {
                warnings.push(format!("The job sets {}, which Spark ignored. If you meant spark.{meant}, correct the name in the job.", quote(name)))
            }
            Known::Dead(_) => dead.push(name),
            _ => {}
        }
    }
    if !dead.is_empty() {
        warnings.push(format!(
            "The job sets names that today's Spark does not read, and they were left out: {}. You can remove them from the job.",
            dead.join(", ")
        ));
    }
    let mut conf = Conf::new(version);
    conf.overlay(entries);
    (conf, warnings)
}

/// The partitions of a SQL shuffle that names none.
pub fn sql_partitions(conf: &Conf, adaptive: bool) -> u32 {
    let coalesces = adaptive && conf.flag("spark.sql.adaptive.coalescePartitions.enabled");
    let initial = conf.int("spark.sql.adaptive.coalescePartitions.initialPartitionNum").filter(|_| coalesces);
    initial.or(conf.int("spark.sql.shuffle.partitions")).unwrap_or(200) as u32
}

/// For each setting of `conf` that the job was not submitted with, what it had, as `[submitted]` gives that.
pub fn submitted(log: &EventLog, conf: &Conf) -> Vec<(String, String)> {
    let differs = |entry: &Entry| {
        let setting = conf::find(entry.current_name()).filter(|setting| !setting.name.ends_with("JavaOptions"))?;
        let mut names = [entry.name.as_str(), setting.name].into_iter().chain(setting.old_names.iter().copied());
        let had = names.find_map(|name| log.property(name));
        let had = match had.filter(|text| setting.parse(text).is_ok()) {
            Some(text) if setting.parse(text) == setting.parse(&entry.text) => return None,
            _ if !setting.needs_restart() => IN_CODE,
            had => had.unwrap_or(DEFAULT),
        };
        Some((setting.name.into(), had.into()))
    };
    conf.entries().filter_map(differs).collect()
}
