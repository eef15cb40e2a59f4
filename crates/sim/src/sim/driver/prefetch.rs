//! Asks the CPU for the state that the next events will need. A large cluster's tasks do not fit its
//! cache, and each event is for another task.

use super::{Driver, DriverEvent};
use crate::engine::prefetch;

/// The state of fewer running tasks stays in the cache.
const LEAST_TASKS: usize = 512;

impl Driver<'_> {
    /// Each pointer is followed one event after what holds it was asked for.
    pub(super) fn prefetch_from(&self, current: DriverEvent) {
        let Some([next, after_next]) = (self.tasks.len() >= LEAST_TASKS).then(|| self.queue.upcoming()).flatten()
        else {
            return;
        };
        let [current, next, after_next] = [current, next, after_next].map(|event| match event {
            DriverEvent::Resume(handle) => Some(&self.tasks[handle.place as usize]),
            _ => None,
        });
        if let Some((_, Some(task))) = current {
            let executor = &self.executors[task.executor];
            let memory = &executor.slots[task.slot];
            prefetch(&memory.consumers[..]);
            prefetch(&memory.holdings[..]);
            prefetch(&self.cluster.nodes[executor.node].tasks);
        }
        if let Some((_, Some(task))) = next {
            let executor = &self.executors[task.executor];
            prefetch(executor);
            task.chain.next_operator().into_iter().for_each(prefetch);
            prefetch(&executor.slots[task.slot]);
        }
        after_next.into_iter().for_each(prefetch);
    }
}
