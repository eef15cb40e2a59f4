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
    /// Whether the top entry was handed out. Most handlers schedule one event, which then takes
    /// its place, with one pass down the heap for both.
    top_is_spent: bool,
}

impl<E> Default for EventQueue<E> {
    fn default() -> Self {
        Self { now_ns: 0, scheduled: 0, entries: BinaryHeap::new(), top_is_spent: false }
    }
}

impl<E: Copy> EventQueue<E> {
    pub fn now(&self) -> u64 {
        self.now_ns
    }

    /// Taking a delay, not a time, makes it impossible to schedule into the past.
    pub fn after(&mut self, delay_ns: u64, event: E) {
        let time = self.now_ns.saturating_add(delay_ns);
        self.scheduled += 1;
        let entry = Entry { order: u128::from(time) << 64 | u128::from(self.scheduled), event };
        if std::mem::take(&mut self.top_is_spent) {
            *self.entries.peek_mut().expect("a spent entry is there") = entry;
        } else {
            self.entries.push(entry);
        }
    }

    /// The next event; the clock moves to its time.
    pub fn pop(&mut self) -> Option<E> {
        if std::mem::take(&mut self.top_is_spent) {
            self.entries.pop();
        }
        let entry = self.entries.peek()?;
        (self.now_ns, self.top_is_spent) = ((entry.order >> 64) as u64, true);
        Some(entry.event)
    }
}
