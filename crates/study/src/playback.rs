//! One run as the page plays it: an executor's moments, each with its reason.

use crate::explain::{Recording, Trace, reason};
use crate::layout::{Layout, RESERVED_BYTES};
use crate::lesson::Topic;
use crate::result::{FailureKind, RunResult};
use crate::scenario::{Enforcement, Manager, Scenario};
use crate::sim::{DEFAULT_SEED, SimError};
use crate::trace::{Event, Moment, Snapshot, TaskEnd};
use serde::Serialize;
use std::collections::BTreeMap;

/// About as many as the timeline has pixels, and few enough to send at once.
const MAX_MOMENTS: usize = 1000;
const MAX_SPANS: usize = 2000;

#[derive(Serialize)]
pub struct Playback {
    layout: Layout,
    reserved_bytes: u64,
    window_bytes: i64,
    node: NodeRoom,
    contained: bool,
    enforced: bool,
    refusal: Option<String>,
    result: Option<RunResult>,
    failure_labels: BTreeMap<FailureKind, &'static str>,
    executor: u32,
    moments: Vec<PlayedMoment>,
    moments_seen: u64,
    highlight: usize,
    tasks: Vec<TaskBar>,
}

#[derive(Serialize)]
struct NodeRoom {
    bytes: u64,
    /// How many executors it could hold, and how many it does.
    room: u32,
    executors: u32,
}

#[derive(Serialize)]
struct PlayedMoment {
    #[serde(flatten)]
    moment: Moment,
    reason: String,
    /// Playback lingers on it.
    notable: bool,
    failure: Option<FailureKind>,
    cap_bytes: u64,
}

#[derive(Serialize)]
struct TaskBar {
    slot: u32,
    start_s: f64,
    end_s: f64,
    failed: bool,
    spilled: bool,
}

impl Playback {
    /// A job that Spark would not start has one too: its layout, and the reason.
    pub fn of(scenario: &Scenario, topic: Option<Topic>) -> Result<Self, SimError> {
        let cluster = &scenario.cluster;
        let contained = matches!(cluster.manager, Manager::Yarn | Manager::Kubernetes);
        let window_bytes = scenario.conf.bytes("spark.reducer.maxSizeInFlight");
        let layout = Layout::unchecked(scenario);
        let room = match cluster.nodes {
            1 => layout.executors_on_first_node,
            _ => layout.executors_per_node,
        };
        let empty = Self {
            node: NodeRoom {
                bytes: cluster.node_memory_bytes,
                room,
                executors: room.min(layout.executors_wanted.div_ceil(cluster.nodes)),
            },
            layout,
            reserved_bytes: RESERVED_BYTES,
            window_bytes: window_bytes.unwrap_or_default(),
            contained,
            enforced: cluster.enforcement != Enforcement::None,
            refusal: None,
            result: None,
            failure_labels: BTreeMap::new(),
            executor: 0,
            moments: Vec::new(),
            moments_seen: 0,
            highlight: 0,
            tasks: Vec::new(),
        };
        let recording = Recording { max_moments: MAX_MOMENTS, max_spans: MAX_SPANS, ..Recording::default() };
        match recording.run(scenario, DEFAULT_SEED) {
            Ok(trace) => Ok(empty.showing(trace, topic)),
            Err(SimError::Refused(reason)) => Ok(Self { refusal: Some(reason), ..empty }),
            Err(error) => Err(error),
        }
    }

    fn showing(self, trace: Trace, topic: Option<Topic>) -> Self {
        let highlight = highlight(&trace, topic).unwrap_or_default();
        let failures = trace.result.failure.iter().chain(&trace.result.retried);
        let own_spans = trace.spans.iter().filter(|s| s.executor == trace.executor);
        let bars = own_spans.map(|span| TaskBar {
            slot: span.slot,
            start_s: span.start_s,
            end_s: span.end_s,
            failed: matches!(span.end, TaskEnd::Failed(_)),
            spilled: span.disk_spill_bytes > 0,
        });
        let frames = trace.moments.into_iter().map(|moment| PlayedMoment {
            reason: reason(&moment),
            notable: is_notable(&moment.event),
            failure: failure(&moment.event),
            cap_bytes: cap_bytes(&moment, &self.layout),
            moment,
        });
        Self {
            failure_labels: failures.map(|f| (f.kind, f.kind.label())).collect(),
            executor: trace.executor,
            moments: frames.collect(),
            moments_seen: trace.moments_seen,
            highlight,
            tasks: bars.collect(),
            result: Some(trace.result),
            ..self
        }
    }
}

fn failure(event: &Event) -> Option<FailureKind> {
    match *event {
        Event::ExecutorLost { failure } | Event::TaskEnded { end: TaskEnd::Failed(failure) } => Some(failure),
        _ => None,
    }
}

fn is_refusal(event: &Event) -> bool {
    matches!(event, Event::Granted { asked_bytes, granted_bytes, .. } if granted_bytes < asked_bytes)
}

fn is_notable(event: &Event) -> bool {
    is_refusal(event)
        || failure(event).is_some()
        || matches!(
            event,
            Event::Blocked { .. } | Event::AllocationFailed { .. } | Event::Spilled { .. } | Event::Evicted { .. }
        )
}

/// The most that one task may hold. A grant states it; between grants it follows from the pools.
fn cap_bytes(moment: &Moment, layout: &Layout) -> u64 {
    if let Event::Granted { cap_bytes, .. } = moment.event {
        return cap_bytes;
    }
    let memory = &moment.memory;
    let (pools, protected_bytes) = match memory.off_heap.execution_used_bytes {
        0 => (memory.on_heap, layout.storage_region_bytes),
        _ => (memory.off_heap, layout.off_heap_storage_region_bytes),
    };
    let active = memory.tasks.iter().filter(|task| task.execution_bytes > 0);
    let pool_bytes = pools.execution_pool_bytes + pools.storage_pool_bytes;
    pool_bytes.saturating_sub(pools.storage_used_bytes.min(protected_bytes)) / active.count().max(1) as u64
}

/// The moment that the page rests on: the failure, else the topic's peak, else the worst task's
/// last refusal, else the most memory in use.
fn highlight(trace: &Trace, topic: Option<Topic>) -> Option<usize> {
    let moments = &trace.moments;
    let peak = |of: fn(&Snapshot) -> u64| {
        // Reversed, since the last of equal peaks is returned and the first is wanted.
        let indices = (0..moments.len()).rev();
        indices.max_by_key(|&index| of(&moments[index].memory))
    };
    let worst = trace.task.as_ref().map(|span| span.task);
    let failed = moments.iter().position(|m| failure(&m.event).is_some());
    let ended = (trace.result.failure.as_ref()).and(moments.len().checked_sub(1));
    failed.or(ended).or_else(|| match topic {
        Some(Topic::Fetch) => peak(|m| m.tasks.iter().map(|task| task.fetch_buffer_bytes).sum()),
        Some(Topic::Resident | Topic::Container) => peak(|m| m.resident.total_bytes()),
        Some(Topic::Heap) => peak(|m| m.live_heap_bytes),
        _ => (moments.iter())
            .rposition(|moment| moment.task == worst && is_refusal(&moment.event))
            .or_else(|| peak(held_bytes)),
    })
}

fn held_bytes(memory: &Snapshot) -> u64 {
    let tasks = memory.tasks.iter();
    tasks.map(|task| task.execution_bytes + task.untracked_heap_bytes).sum()
}
