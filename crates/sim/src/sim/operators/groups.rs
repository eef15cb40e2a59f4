//! Walks a task's large keys in sort order, each in steps small enough to time a heap OOM.

use super::NEVER;
use crate::plan::Group;
use crate::sim::Env;

const STEPS_IN_A_HEAP: f64 = 32.0;
/// A key that takes less of the heap than this is not followed.
const LEAST_HEAP_SHARE: f64 = 1.0 / 400.0;

impl Env<'_> {
    /// How much a growing structure may add between two entries in the ledger.
    pub fn heap_step_bytes(&self) -> f64 {
        self.settings.layout.jvm.heap_bytes as f64 / STEPS_IN_A_HEAP
    }

    /// The payloads of this size that make a key worth following.
    pub fn least_group_items(&self, item_bytes: f64) -> f64 {
        self.settings.layout.jvm.heap_bytes as f64 * LEAST_HEAP_SHARE / item_bytes
    }
}

pub enum Visit {
    /// Nothing is due before this progress.
    Until(f64),
    /// This share of the key is about to be in memory.
    Grows(Group, f64),
    Ends(Group),
}

#[derive(Default)]
pub struct GroupWalk {
    groups: Vec<Group>,
    step_items: f64,
    index: usize,
    step: f64,
}

impl GroupWalk {
    pub fn new(groups: Vec<Group>, item_bytes: f64, env: &Env) -> Self {
        Self { groups, step_items: env.heap_step_bytes() / item_bytes, index: 0, step: 0.0 }
    }

    /// What is due; it stays due until `pass` is called.
    pub fn due(&self, progress: f64) -> Visit {
        let Some(&group) = self.groups.get(self.index) else {
            return Visit::Until(NEVER);
        };
        let steps = self.steps(&group);
        match (group.start + (group.end - group.start) * self.step / steps).min(1.0) {
            at if progress < at => Visit::Until(at),
            _ if self.step < steps => Visit::Grows(group, (self.step + 1.0) / steps),
            _ => Visit::Ends(group),
        }
    }

    fn steps(&self, group: &Group) -> f64 {
        (group.items / self.step_items).ceil().clamp(1.0, 1000.0)
    }

    pub fn pass(&mut self) {
        self.step += 1.0;
        if self.step > self.steps(&self.groups[self.index]) {
            (self.index, self.step) = (self.index + 1, 0.0);
        }
    }
}
