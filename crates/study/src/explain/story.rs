//! One task's events as a story. The first event of each kind is told in full; its repeats are
//! added up and told together, just before the next new thing happens.

use super::reason::{own_task, reason};
use crate::trace::{Event, Moment, TaskId};
use crate::units::{format_bytes as size, format_seconds};
use crate::words::plural;
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};

/// One line of a story.
#[derive(Clone, Debug, Serialize)]
pub struct StoryLine {
    /// When its last event happened.
    pub time_s: f64,
    /// How many events it stands for.
    pub events: u64,
    pub text: String,
    /// What the task held after it: granted by the pools, and on the heap without their knowing.
    pub execution_bytes: u64,
    pub untracked_heap_bytes: u64,
}

impl StoryLine {
    fn at(moment: &Moment, events: u64, text: String) -> Self {
        let task = own_task(moment);
        Self {
            time_s: moment.time_s,
            events,
            text,
            execution_bytes: task.map_or(0, |task| task.execution_bytes),
            untracked_heap_bytes: task.map_or(0, |task| task.untracked_heap_bytes),
        }
    }
}

/// Events of one kind are alike. In the order in which their repeats are told.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum EventKind {
    Phase(String),
    Fetch,
    Grant(&'static str),
    Refusal(&'static str),
    Wait,
    FailedAllocation,
    Spill(&'static str, u8),
    Cached(bool),
    Eviction,
    Untracked(&'static str),
    Python,
    Arrow,
    FullGc,
}

#[derive(Default)]
struct Tally {
    count: u64,
    bytes: u64,
    disk_bytes: u64,
    largest_bytes: u64,
    last_bytes: u64,
    pause_s: f64,
}

/// The event's kind and its size, or `None` for one that happens once.
fn classify(event: &Event) -> Option<(EventKind, u64)> {
    Some(match *event {
        Event::Phase { ref name } => (EventKind::Phase(name.clone()), 0),
        Event::Granted { consumer, asked_bytes, granted_bytes, .. } if granted_bytes < asked_bytes => {
            (EventKind::Refusal(consumer), asked_bytes)
        }
        Event::Granted { consumer, granted_bytes, .. } => (EventKind::Grant(consumer), granted_bytes),
        Event::Blocked { .. } => (EventKind::Wait, 0),
        Event::AllocationFailed { bytes } => (EventKind::FailedAllocation, bytes),
        Event::Spilled { consumer, memory_bytes, why, .. } => (EventKind::Spill(consumer, why as u8), memory_bytes),
        Event::Untracked { what, bytes } => (EventKind::Untracked(what), bytes),
        Event::PythonWorker { bytes } => (EventKind::Python, bytes),
        Event::ArrowBuffers { bytes } => (EventKind::Arrow, bytes),
        Event::Fetching { remote_bytes, .. } => (EventKind::Fetch, remote_bytes),
        Event::Cached { bytes, in_memory } => (EventKind::Cached(in_memory), bytes),
        Event::Evicted { bytes, .. } => (EventKind::Eviction, bytes),
        Event::FullGc { .. } => (EventKind::FullGc, 0),
        _ => return None,
    })
}

fn tell_repeats(kind: &EventKind, tally: &Tally) -> Option<String> {
    let more = |noun: &str| plural(tally.count, &format!("more {noun}"));
    let (times, total) = (more("time"), size(tally.bytes));
    let largest = size(tally.largest_bytes);
    Some(match kind {
        EventKind::Phase(_) => return None,
        EventKind::Fetch if tally.bytes == 0 => return None,
        EventKind::Fetch => format!("Fetches {total} more."),
        EventKind::Grant(consumer) if tally.count == 1 => format!("The {consumer} gets {total} more."),
        EventKind::Grant(consumer) => format!("The {consumer} is granted {} of up to {largest}.", more("request")),
        EventKind::Refusal(consumer) if tally.count == 1 => {
            format!("The {consumer} is refused again, for {total}.")
        }
        EventKind::Refusal(consumer) => {
            format!("The {consumer} is refused {times}, last for {}.", size(tally.last_bytes))
        }
        EventKind::Wait => format!("Waits for memory {times}."),
        EventKind::FailedAllocation => format!("The JVM fails to allocate a grant {times}."),
        EventKind::Spill(consumer, _) => {
            format!("The {consumer} spills {times}: {total} of memory, {} on disk.", size(tally.disk_bytes))
        }
        EventKind::Cached(true) => format!("Caches {} ({total}).", more("block")),
        EventKind::Cached(false) => format!("Leaves {} ({total}) out of memory.", more("block")),
        EventKind::Eviction => format!("Evicts {} ({total}).", more("cached block")),
        EventKind::Untracked(_) if tally.largest_bytes == 0 => return None,
        EventKind::Untracked(what) => format!("Untracked heap for {what} reaches {largest}."),
        EventKind::Python => format!("The Python worker reaches {largest}."),
        EventKind::Arrow => format!("Arrow buffers in direct memory reach {largest}."),
        EventKind::FullGc => {
            format!("Is stopped for {} by {}.", format_seconds(tally.pause_s), more("full collection"))
        }
    })
}

pub(super) struct Story {
    task: Option<TaskId>,
    started: bool,
    ended: bool,
    beats: Vec<StoryLine>,
    told: BTreeSet<EventKind>,
    repeats: BTreeMap<EventKind, Tally>,
    last_repeat: Option<StoryLine>,
}

impl Story {
    pub fn of(task: Option<TaskId>) -> Self {
        Self {
            task,
            started: false,
            ended: false,
            beats: Vec::new(),
            told: BTreeSet::new(),
            repeats: BTreeMap::new(),
            last_repeat: None,
        }
    }

    pub fn hear(&mut self, moment: &Moment) {
        let own = self.task.is_some() && moment.task == self.task;
        let shared = matches!(moment.event, Event::FullGc { .. } | Event::ExecutorLost { .. });
        if self.ended {
            return;
        }
        self.started |= own;
        if self.started && (own || shared) {
            self.ended = matches!(moment.event, Event::TaskEnded { .. } | Event::ExecutorLost { .. });
            self.add(&Moment { task: self.task, ..moment.clone() });
        }
    }

    fn add(&mut self, moment: &Moment) {
        match classify(&moment.event) {
            Some((kind, bytes)) if self.told.contains(&kind) => self.repeat(kind, bytes, moment),
            new => {
                self.told.extend(new.map(|(kind, _)| kind));
                self.close_repeats();
                self.beats.push(StoryLine::at(moment, 1, reason(moment)));
            }
        }
    }

    fn repeat(&mut self, kind: EventKind, bytes: u64, moment: &Moment) {
        let tally = self.repeats.entry(kind).or_default();
        tally.count += 1;
        tally.bytes += bytes;
        tally.largest_bytes = tally.largest_bytes.max(bytes);
        tally.last_bytes = bytes;
        match moment.event {
            Event::Spilled { disk_bytes, .. } => tally.disk_bytes += disk_bytes,
            Event::FullGc { pause_s } => tally.pause_s += pause_s,
            _ => {}
        }
        let events = self.last_repeat.as_ref().map_or(0, |beat| beat.events);
        self.last_repeat = Some(StoryLine::at(moment, events + 1, String::new()));
    }

    fn close_repeats(&mut self) {
        let sentences: Vec<String> =
            std::mem::take(&mut self.repeats).iter().filter_map(|(kind, tally)| tell_repeats(kind, tally)).collect();
        if let Some(beat) = self.last_repeat.take().filter(|_| !sentences.is_empty()) {
            self.beats.push(StoryLine { text: sentences.join(" "), ..beat });
        }
    }

    pub fn finish(mut self) -> Vec<StoryLine> {
        self.close_repeats();
        self.beats
    }
}
