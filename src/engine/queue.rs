//! Events in order of time, then of scheduling, so that ties always resolve alike.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

struct Entry<E> {
    /// Time in the high half and a sequence number in the low, so that one comparison orders them.
    order: u128,
    event: E,
}

impl<E> Ord for Entry<E> {
    fn cmp(&self, other: &Self) -> Ordering {
        other.order.cmp(&self.order)
    }
}

impl<E> PartialOrd for Entry<E> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<E> PartialEq for Entry<E> {
    fn eq(&self, other: &Self) -> bool {
        self.order == other.order
    }
}

impl<E> Eq for Entry<E> {}

/// There is no cancelling: an event carries a stamp, and its handler skips it if that is stale.
pub struct EventQueue<E> {
    now_ns: u64,
    scheduled: u64,
    entries: BinaryHeap<Entry<E>>,
}

impl<E> Default for EventQueue<E> {
    fn default() -> Self {
        Self {
            now_ns: 0,
            scheduled: 0,
            entries: BinaryHeap::new(),
        }
    }
}

impl<E> EventQueue<E> {
    pub fn now(&self) -> u64 {
        self.now_ns
    }

    pub fn scheduled(&self) -> u64 {
        self.scheduled
    }

    /// Taking a delay, not a time, makes it impossible to schedule into the past.
    pub fn after(&mut self, delay_ns: u64, event: E) {
        let time = self.now_ns.saturating_add(delay_ns);
        self.scheduled += 1;
        self.entries.push(Entry {
            order: u128::from(time) << 64 | u128::from(self.scheduled),
            event,
        });
    }

    /// The next event; the clock moves to its time.
    pub fn pop(&mut self) -> Option<E> {
        let entry = self.entries.pop()?;
        self.now_ns = (entry.order >> 64) as u64;
        Some(entry.event)
    }
}
