//! Folds events into an `EventLog`, one line at a time.

mod deaths;
mod secrets;
mod tasks;
mod workloads;

use super::death::Launch;
use super::plan::Description;
use super::stage::MAX_TASKS;
use super::wire::LoggedEvent;
use super::{EventLog, LoggedJob, PlanNode, Rdd, wire};
use serde_json::value::RawValue;
use shufflesim_model::application::StorageLevel;
use std::collections::{BTreeMap, BTreeSet};

/// Past any real metric or date, and small enough that sums over a log cannot overflow.
const MAX_FIGURE: i64 = 1 << 44;

#[derive(Default)]
pub struct Folder {
    log: EventLog,
    secrets: shufflesim_model::secrets::Secrets,
    /// The latest plan of each running query. Adaptive execution replaces it many times.
    open_plans: BTreeMap<u64, (Box<RawValue>, String)>,
    launch: Launch,
    /// By executor.
    last_words: BTreeMap<String, deaths::LastWords>,
    application_end_ms: Option<i64>,
    /// By task, since when the driver has been fetching a result.
    arriving_ms: BTreeMap<i64, i64>,
    /// Databricks names a part by its hour, and numbers it from 0 only in its first event.
    numbered_parts: BTreeSet<u64>,
    pub events: u64,
}

fn figure(value: i64) -> u64 {
    value.clamp(0, MAX_FIGURE) as u64
}

/// Whether text that may stop in mid-line opens with an event.
pub fn opens_with_event(text: &str) -> bool {
    let object = text.trim_start().strip_prefix('{');
    object.is_some_and(|rest| rest.trim_start().starts_with("\"Event\""))
}

impl Folder {
    pub fn add(&mut self, event: LoggedEvent) {
        match event {
            LoggedEvent::TaskEnd(end) => self.task_end(*end),
            LoggedEvent::GettingResult(result) => {
                _ = self.arriving_ms.insert(result.info.task, result.info.since_ms.clamp(0, MAX_FIGURE))
            }
            LoggedEvent::LogStart(start) => {
                self.log.version = start.version.map(|text| self.label(&text));
                self.numbered_parts.extend(start.part);
            }
            LoggedEvent::ApplicationStart(app) => {
                self.log.start_ms = Some(app.time_ms).filter(|&ms| ms > 0);
                self.log.app_name = app.name.map(|text| self.label(&text));
                self.log.app_id = app.id.map(|text| self.label(&text));
            }
            LoggedEvent::ApplicationEnd(app) => {
                self.application_end_ms = Some(self.at(app.time_ms));
                (self.log.ended, self.log.exit_code) = (true, app.exit_code);
            }
            LoggedEvent::Environment(environment) => self.environment(environment),
            LoggedEvent::ExecutorAdded(added) => self.executor_added(added),
            LoggedEvent::ExecutorRemoved(removed) => self.executor_removed(removed),
            LoggedEvent::BlockManagerAdded(added) => {
                let executor = self.log.executors.entry(added.id.executor).or_default();
                executor.pool_bytes = Some(added.on_heap_bytes.unwrap_or(added.bytes));
                executor.off_heap_pool_bytes = added.off_heap_bytes;
            }
            LoggedEvent::Unpersist(dropped) => _ = self.log.unpersisted_ms.insert(dropped.rdd, self.log.last_ms),
            LoggedEvent::JobStart(start) => self.job_start(start),
            LoggedEvent::JobEnd(end) => self.job_end(end),
            LoggedEvent::Stage(stage) => self.stage(stage.info),
            LoggedEvent::StageExecutorMetrics(sample) if sample.executor != "driver" => self.sample(&sample.metrics),
            LoggedEvent::QueryUpdate(update) => self.query_update(update),
            LoggedEvent::QueryEnd(end) => self.query_end(end),
            LoggedEvent::ProfileAdded(added) => self.profile_added(added),
            LoggedEvent::StreamProgress(event) => self.stream_progress(event.progress),
            LoggedEvent::StageExecutorMetrics(_) | LoggedEvent::Unused => {}
        }
        self.events += 1;
    }

    /// An earlier query without an end has only lost that event, since the application went on.
    fn open_query(&self) -> Option<u64> {
        let last_job = self.log.jobs.values().next_back();
        let of_last_job = last_job.into_iter().flat_map(|job| [job.query, job.root_query]).flatten();
        let newest = self.open_plans.keys().chain(self.log.queries.keys()).max().copied();
        let open = of_last_job.chain(newest).find(|id| self.open_plans.contains_key(id));
        open.filter(|_| last_job.is_some_and(|job| job.batch.is_none()))
    }

    pub fn finish(mut self) -> EventLog {
        self.log.open_query = self.open_query();
        while let Some(&id) = self.open_plans.keys().next() {
            self.close_plan(id);
        }
        for stage in self.log.stages.values().filter(|stage| stage.wrote_a_shuffle()) {
            if let Some(rdd) = stage.own_rdd() {
                self.log.writers.entry(rdd.id).or_insert(stage.id);
            }
        }
        self.join_last_words();
        self.log.awaited_result_since_ms = self.arriving_ms.values().copied().max();
        self.log.drop_interrupted_batches();
        crate::commas::mark(&mut self.log);
        if let Some((missing, _)) = (0..).zip(&self.numbered_parts).find(|(nth, number)| nth != *number) {
            self.log.flaws.insert(crate::LogFlaw::PartsMissing);
            self.log.warnings.push(format!("The part with the rollover number {missing} is missing, so totals are too low. Give the folder with all of the log's files."));
        }
        self.log
    }

    fn at(&mut self, time_ms: i64) -> i64 {
        let time_ms = time_ms.clamp(0, MAX_FIGURE);
        self.log.last_ms = self.log.last_ms.max(time_ms);
        time_ms
    }

    fn environment(&mut self, mut environment: wire::Environment) {
        let hadoop = self.without_secrets(environment.hadoop);
        let system = self.without_secrets(environment.system);
        self.log.properties = self.without_secrets(environment.spark);
        let command = system.get("sun.java.command").map_or("", String::as_str);
        self.log.overridden = crate::overridden::in_command(command, &self.log.properties);
        let java = environment.jvm.remove("Java Version").flatten();
        self.log.java_version = java.map(|text| self.label(&text));
        let mib = |name: &str| hadoop.get(name).and_then(|text| text.parse().ok());
        self.log.yarn_min_allocation_mib = mib("yarn.scheduler.minimum-allocation-mb");
        self.log.yarn_max_allocation_mib = mib("yarn.scheduler.maximum-allocation-mb");
        self.log.yarn_node_mib = mib("yarn.nodemanager.resource.memory-mb");
        self.launch = Launch::of(&self.log);
    }

    fn executor_added(&mut self, added: wire::ExecutorEvent) {
        let time_ms = self.at(added.time_ms);
        let executor = self.log.executors.entry(added.id).or_default();
        (executor.host, executor.cores) = (added.info.host, added.info.cores.min(4096));
        (executor.added_ms, executor.profile) = (time_ms, added.info.profile);
    }

    fn job_start(&mut self, start: wire::JobStart) {
        let properties = start.properties.unwrap_or_default();
        let job = LoggedJob {
            start_ms: self.at(start.time_ms),
            stages: start.stages.iter().map(|stage| stage.id).collect(),
            query: properties.query.and_then(|id| id.parse().ok()),
            batch: properties.stream.map(|stream| crate::BatchId {
                stream: self.label(&stream),
                number: properties.batch.and_then(|number| number.parse().ok()).map_or(0, figure),
            }),
            statement: properties.description.as_deref().and_then(crate::statement::described),
            root_query: properties.root_query.and_then(|id| id.parse().ok()),
            call_site: properties.call_site.map(|text| self.label(&text)),
            ..LoggedJob::default()
        };
        self.log.jobs.insert(start.id, job);
        for info in start.stages {
            if !self.log.stages.contains_key(&info.id) {
                self.stage(info);
            }
        }
    }

    /// Its stages are those that no other job has.
    fn job_without_start(&mut self, end: &wire::JobEnd) {
        let taken: BTreeSet<u32> = self.log.jobs.values().flat_map(|job| job.stages.iter().copied()).collect();
        let stages: Vec<u32> = self.log.stages.keys().copied().filter(|id| !taken.contains(id)).collect();
        let start_ms =
            stages.iter().filter_map(|id| self.log.stages[id].start_ms).min().unwrap_or(self.at(end.time_ms));
        self.log.jobs.insert(end.id, LoggedJob { start_ms, stages, ..LoggedJob::default() });
        self.log.flaws.insert(crate::LogFlaw::EventsDropped);
    }

    fn job_end(&mut self, end: wire::JobEnd) {
        if !self.log.jobs.contains_key(&end.id) {
            self.job_without_start(&end);
        }
        let job = &self.log.jobs[&end.id];
        let broken = |id: &&u32| {
            let stage = self.log.stages.get(id);
            stage.is_some_and(|stage| stage.start_ms.is_some() && !stage.succeeded)
        };
        let stage = job.stages.iter().filter(broken).max().copied();
        let text = end.result.exception.map(|exception| exception.message.unwrap_or_default());
        let failure = text.map(|text| self.job_death(&text, end.time_ms, stage));
        let end_ms = Some(self.at(end.time_ms));
        self.log.jobs.entry(end.id).and_modify(|job| (job.end_ms, job.failure) = (end_ms, failure));
    }

    fn rdd(&self, rdd: &wire::Rdd) -> Rdd {
        let scope = rdd.scope();
        let short = |text: &str| self.clean(text).trim().chars().take(80).collect();
        let level = &rdd.level;
        Rdd {
            id: rdd.id,
            name: short(&rdd.name),
            scope: short(&scope.unwrap_or_default().name),
            parents: rdd.parents[..].into(),
            partitions: rdd.partitions.min(MAX_TASKS),
            level: match (level.memory, level.disk, level.deserialized) {
                _ if level.off_heap => Some(StorageLevel::OffHeap),
                (true, true, true) => Some(StorageLevel::MemoryAndDisk),
                (true, true, false) => Some(StorageLevel::MemoryAndDiskSer),
                (true, false, true) => Some(StorageLevel::MemoryOnly),
                (true, false, false) => Some(StorageLevel::MemoryOnlySer),
                (false, disk, _) => disk.then_some(StorageLevel::DiskOnly),
            },
        }
    }

    fn stage(&mut self, info: wire::StageInfo) {
        let (start_ms, end_ms) = (info.start_ms.map(|ms| self.at(ms)), info.end_ms.map(|ms| self.at(ms)));
        let mut stage = self.log.stages.remove(&info.id).unwrap_or_default();
        if stage.rdds.is_empty() {
            stage.name = self.label(&info.name);
            stage.parents = info.parents.clone();
            stage.rdds = info.rdds.iter().map(|rdd| self.rdd(rdd)).collect();
            stage.rdds.sort_by_key(|rdd| rdd.id);
        }
        if info.attempt == 0 || stage.task_count == 0 {
            stage.task_count = info.tasks.min(MAX_TASKS);
        }
        (stage.id, stage.profile) = (info.id, info.profile);
        for (bytes, name) in stage.summed_spill_bytes.iter_mut().zip(["memoryBytesSpilled", "diskBytesSpilled"]) {
            *bytes = info.sum(name).map_or(0, figure).max(*bytes);
        }
        stage.attempts = stage.attempts.max(info.attempt.saturating_add(1));
        stage.start_ms = stage.start_ms.or(start_ms);
        stage.end_ms = end_ms;
        stage.succeeded = end_ms.is_some() && info.failure.is_none();
        stage.tasks.shrink_to_fit();
        self.log.stages.insert(info.id, stage);
    }

    fn query_update(&mut self, update: wire::Query) {
        if let Some(plan) = update.plan {
            self.open_plans.insert(update.id, (plan.to_owned(), update.description.unwrap_or_default()));
        }
        if let Some(settings) = update.settings {
            let settings = self.without_secrets(settings);
            self.log.queries.entry(update.id).or_default().settings = settings;
        }
        let mut values: BTreeMap<u64, Vec<u64>> = BTreeMap::new();
        for (id, value) in update.updates {
            values.entry(id).or_default().push(figure(value));
        }
        self.log.driver_metrics.extend(values);
    }

    fn query_end(&mut self, end: wire::Query) {
        self.close_plan(end.id);
        if let Some(text) = end.error.filter(|text| !text.is_empty()) {
            let death = self.query_death(&text, end.time_ms);
            self.log.queries.entry(end.id).or_default().failure = Some(death);
        }
    }

    fn clean_lines(&self, text: &str) -> String {
        let telling = ["Functions", "Results", "(", "Arguments"];
        let lines = text.lines().filter(|line| telling.iter().any(|start| line.starts_with(start)));
        lines.map(|line| self.clean(line) + "\n").collect()
    }

    fn close_plan(&mut self, id: u64) {
        if let Some((raw, description)) = self.open_plans.remove(&id) {
            let plan = PlanNode::parse(&raw, 0, &|text| self.clean(text));
            let warning = format!(
                "A SQL plan is damaged or has over {} levels, so its stages are read without their operators. Their totals still count, but advice cannot name their tables or columns.",
                crate::plan::MAX_DEPTH
            );
            if plan.is_none() && !self.log.warnings.contains(&warning) {
                self.log.warnings.push(warning);
            }
            let description = self.clean_lines(&description);
            let Description { relations, results } = Description::parse(&description);
            self.log.relations.extend(relations.into_iter().map(Into::into));
            let query = self.log.queries.entry(id).or_default();
            query.plan = plan;
            query.results =
                results.into_iter().map(|(functions, results)| (functions.into(), results.into())).collect();
        }
    }
}
