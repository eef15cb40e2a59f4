//! The observer that keeps one executor's moments and the task spans, within bounds.

use super::driver::DriverStory;
use super::{Recording, story::Story, thinned::Thinned};
use crate::trace::{DriverMoment, Event, Moment, Observer, TaskEnd, TaskId, TaskSpan};
use std::ops::RangeInclusive;

pub(super) struct Recorder {
    executor: u32,
    /// The attempt whose failure ends the job.
    fatal: Option<TaskId>,
    /// After a death memory is only given back, which would hide what killed it.
    has_died: bool,
    window_s: RangeInclusive<f64>,
    pub moments: Thinned<Moment>,
    pub spans: Spans,
    pub story: Story,
    pub driver_moments: Thinned<DriverMoment>,
    pub driver_story: DriverStory,
}

impl Recorder {
    pub fn new(
        recording: &Recording,
        executor: u32,
        (task, is_fatal): (Option<TaskId>, bool),
        window_s: RangeInclusive<f64>,
    ) -> Self {
        Self {
            executor,
            fatal: task.filter(|_| is_fatal),
            has_died: false,
            window_s,
            moments: Thinned::new(recording.max_moments),
            spans: Spans {
                limit: recording.max_spans.max(2),
                executor,
                others_below: u32::MAX,
                kept: Vec::new(),
                seen: 0,
            },
            story: Story::of(task),
            driver_moments: Thinned::new(recording.max_moments),
            driver_story: DriverStory::default(),
        }
    }
}

impl Observer for Recorder {
    fn watches(&self, executor: u32) -> bool {
        executor == self.executor && !self.has_died
    }

    fn moment(&mut self, moment: Moment) {
        self.has_died = match moment.event {
            Event::ExecutorLost { .. } => true,
            Event::TaskEnded { end: TaskEnd::Failed(_) } => moment.task == self.fatal,
            _ => false,
        };
        self.story.hear(&moment);
        if self.window_s.contains(&moment.time_s) {
            self.moments.push(moment);
        }
    }

    fn watches_driver(&self) -> bool {
        true
    }

    fn driver_moment(&mut self, moment: DriverMoment) {
        self.driver_story.hear(&moment);
        self.driver_moments.push(moment);
    }

    fn task_ended(&mut self, span: &TaskSpan) {
        if span.end_s >= *self.window_s.start() && span.start_s <= *self.window_s.end() {
            self.spans.push(span);
        }
    }
}

/// Drops whole executors first, so that a timeline shows no idle slot that was really busy.
pub(super) struct Spans {
    limit: usize,
    executor: u32,
    others_below: u32,
    kept: Vec<TaskSpan>,
    pub seen: u64,
}

impl Spans {
    fn push(&mut self, span: &TaskSpan) {
        self.seen += 1;
        if span.executor == self.executor || span.executor < self.others_below {
            self.kept.push(span.clone());
        }
        if self.kept.len() > self.limit {
            self.make_room();
        }
    }

    fn make_room(&mut self) {
        let others = self.kept.iter().map(|span| span.executor);
        if let Some(last) = others.filter(|&id| id != self.executor).max() {
            self.others_below = last * 3 / 4;
            self.kept.retain(|span| span.executor == self.executor || span.executor < self.others_below);
        } else {
            let length_s = |span: &TaskSpan| span.end_s - span.start_s;
            self.kept.sort_by(|a, b| length_s(b).total_cmp(&length_s(a)));
            self.kept.truncate(self.limit * 3 / 4);
        }
    }

    pub fn finish(mut self) -> Vec<TaskSpan> {
        self.kept.sort_by(|a, b| a.start_s.total_cmp(&b.start_s));
        self.kept
    }
}
