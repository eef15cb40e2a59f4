//! `[[logged]]`: how real runs of the job ended, which outranks any simulation of them.

use super::field::Table;
use super::format::LOGGED;
use super::tree::Node;
use super::{Input, Op, Scenario, Source, Step};
use crate::FailureKind;
use crate::conf::{self, Conf, Entry};
use crate::layout::Layout;
use serde::Serialize;

/// How much more room than in a logged run a task needs before trouble there counts as cured, where
/// the simulation cannot tell.
const ROOM_AFTER_A_DEATH: f64 = 1.75;
const ROOM_AFTER_A_CLOSE_CALL: f64 = 1.2;
/// With less than this share of a logged run's rows, the job is another case.
const LEAST_SAME_ROWS: f64 = 0.9;

/// From worst to best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Ending {
    Failed,
    /// It lost tasks to memory, and finished on retries.
    Retried,
    /// It lost nothing, but was at a limit.
    Close,
    /// It was cancelled, or its log is cut off.
    Unfinished,
    Succeeded,
}

impl Ending {
    pub(super) const WORDS: &[&str] = &["failed", "retried", "close", "unfinished", "succeeded"];

    #[doc(hidden)]
    pub fn word(self) -> &'static str {
        Self::WORDS[self as usize]
    }
}

/// A real run of the job.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct LoggedRun {
    pub ending: Ending,
    /// A kind of failure, or another cause that `inspect` names.
    pub cause: Option<String>,
    pub date: Option<String>,
    pub lost_tasks: u64,
    pub spark_stage_id: Option<u32>,
    /// Whether the simulation meets the same trouble.
    pub replays: bool,
    #[serde(skip)]
    rows: u64,
    #[serde(skip)]
    room_bytes: u64,
    #[serde(skip)]
    code: Option<String>,
    #[serde(skip)]
    conf: Vec<(String, String)>,
}

impl LoggedRun {
    pub(super) fn read(node: &Node) -> Self {
        let table = Table::new(node, LOGGED);
        let endings = [Ending::Failed, Ending::Retried, Ending::Close, Ending::Unfinished];
        let settings = table.node("conf").map(Node::flatten).unwrap_or_default();
        Self {
            ending: endings.into_iter().find(|e| table.word("ending") == Some(e.word())).unwrap_or(Ending::Succeeded),
            cause: table.string("cause"),
            date: table.string("date"),
            lost_tasks: table.whole("lost_tasks").unwrap_or(0),
            spark_stage_id: table.whole("stage").map(|id| id as u32),
            replays: table.flag("replays"),
            rows: table.whole("rows").unwrap_or(0),
            room_bytes: table.whole("room").unwrap_or(0),
            code: table.string("code"),
            conf: settings.iter().map(|entry| (entry.key.to_string(), entry.node.to_text())).collect(),
        }
    }

    /// `None` if its cause was not memory.
    pub fn memory_failure(&self) -> Option<FailureKind> {
        FailureKind::named(self.cause.as_deref()?).filter(|kind| kind.is_memory())
    }

    fn had_settings(&self, now: &Conf) -> bool {
        let mut then = Conf::new(now.version);
        then.overlay(self.conf.iter().filter_map(|(name, text)| Entry::new(name, text).ok()).collect());
        let is_same = |entry: &Entry| {
            let setting = conf::find(entry.current_name()).filter(|setting| setting.modelled);
            // More attempts cure nothing.
            let setting = setting.filter(|setting| setting.name != "spark.task.maxFailures");
            setting.is_none_or(|setting| {
                let [then, now] = [&then, now].map(|conf| conf.value(setting.name).map(|text| setting.parse(text)));
                then == now
            })
        };
        then.entries().chain(now.entries()).all(is_same)
    }

    fn bears_on(&self, scenario: &Scenario) -> bool {
        let needed = if self.ending == Ending::Close { ROOM_AFTER_A_CLOSE_CALL } else { ROOM_AFTER_A_DEATH };
        let lacks_room = |kind| (room_bytes(scenario, kind) as f64) < needed * self.room_bytes as f64;
        self.ending != Ending::Succeeded
            && total_rows(&scenario.sources) as f64 >= LEAST_SAME_ROWS * self.rows as f64
            && (!self.replays && self.memory_failure().is_some_and(lacks_room) || self.had_settings(&scenario.conf))
            && self.code.as_ref().is_none_or(|code| *code == code_digest(&scenario.steps))
    }
}

pub fn total_rows(sources: &[Source]) -> u64 {
    sources.iter().map(|source| source.rows).fold(0, u64::saturating_add)
}

/// What one task has of the memory that such a failure runs out of. 0 if no setting sizes it.
pub fn room_bytes(scenario: &Scenario, kind: FailureKind) -> u64 {
    let layout = Layout::unchecked(scenario);
    let slots = u64::from(layout.slots.max(1));
    match kind {
        FailureKind::HeapOom => layout.jvm.heap_bytes / slots,
        FailureKind::ExecutionOom => (layout.unified_bytes + layout.off_heap_bytes) / slots,
        FailureKind::DirectOom => layout.jvm.direct_limit_bytes / slots,
        FailureKind::ContainerKilled => layout.container_bytes.saturating_sub(layout.jvm.heap_bytes) / slots,
        FailureKind::PythonOom => layout.pyspark_bytes / slots,
        FailureKind::DriverOom => layout.driver.heap_bytes,
        FailureKind::ResultTooLarge => {
            let bytes = scenario.conf.bytes("spark.driver.maxResultSize").filter(|&bytes| bytes > 0);
            bytes.unwrap_or(i64::MAX) as u64
        }
        _ => 0,
    }
}

/// Tells whether the steps still do what the logged job's did. Stored scenarios hold these, so the
/// text that is hashed must never change.
pub fn code_digest(steps: &[Step]) -> String {
    let line = |step: &Step| {
        let choices = match &step.op {
            Op::Join(join) => format!("{} {}", join.salt.ways, join.strategy.map_or("", |strategy| strategy.word())),
            Op::CollectList { salt, .. } | Op::GroupByKey { salt } => salt.ways.to_string(),
            Op::Write { open_files, .. } => open_files.to_string(),
            _ => String::new(),
        };
        let (Input::Source(input) | Input::Step(input)) = step.input;
        format!("{} {input} {} {choices};", step.op.name(), step.partitions.unwrap_or(0))
    };
    let text: String = steps.iter().map(line).collect();
    format!("{:016x}", twox_hash::XxHash64::oneshot(0, text.as_bytes()))
}

impl Scenario {
    /// The worst logged run whose trouble nothing in this scenario is known to cure.
    #[doc(hidden)]
    pub fn logged_trouble(&self) -> Option<&LoggedRun> {
        self.study.logged.iter().filter(|run| run.bears_on(self)).min_by_key(|run| run.ending)
    }
}
