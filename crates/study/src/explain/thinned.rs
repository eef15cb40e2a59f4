//! A bounded list of moments that keeps the shape of a long run.
//!
//! Moments fall into buckets of equal length, which doubles whenever the list is full. A bucket
//! keeps its peak, its trough and its last moment, so a chart still shows every height reached.

use crate::trace::{DriverChange, DriverMoment, Event, Moment, TaskEnd};

const KEPT_PER_BUCKET: usize = 4;

pub(super) struct Thinned<M> {
    limit: usize,
    /// Each with its position among all the moments seen.
    kept: Vec<(u64, M)>,
    bucket_length: u64,
    seen: u64,
}

pub(super) trait Weighed {
    fn held_bytes(&self) -> u64;

    /// What a bucket should keep besides its extremes.
    fn weight(&self) -> u8;
}

impl Weighed for Moment {
    fn held_bytes(&self) -> u64 {
        let memory = &self.memory;
        memory.live_heap_bytes
            + memory.resident.direct_bytes
            + memory.resident.python_bytes
            + memory.off_heap.execution_used_bytes
    }

    fn weight(&self) -> u8 {
        match self.event {
            Event::ExecutorLost { .. } => 4,
            Event::TaskEnded { end: TaskEnd::Failed(_) } => 3,
            Event::ExecutorStarted => 2,
            Event::Spilled { .. } | Event::Evicted { .. } => 1,
            _ => 0,
        }
    }
}

impl Weighed for DriverMoment {
    fn held_bytes(&self) -> u64 {
        self.memory.live_heap_bytes
    }

    fn weight(&self) -> u8 {
        u8::from(matches!(self.change, DriverChange::Started | DriverChange::Failed { .. }))
    }
}

impl<M: Weighed> Thinned<M> {
    pub fn new(limit: usize) -> Self {
        Self { limit: limit.max(4 * KEPT_PER_BUCKET), kept: Vec::new(), bucket_length: KEPT_PER_BUCKET as u64, seen: 0 }
    }

    pub fn push(&mut self, moment: M) {
        if self.kept.len() == self.limit {
            self.thin();
            while self.kept.len() > self.limit * 3 / 4 {
                self.bucket_length *= 2;
                self.thin();
            }
        }
        self.kept.push((self.seen, moment));
        self.seen += 1;
    }

    fn thin(&mut self) {
        let length = self.bucket_length;
        let mut wanted = Vec::new();
        for bucket in self.kept.chunk_by(|a, b| a.0 / length == b.0 / length) {
            let picks = [
                bucket.iter().max_by_key(|(_, moment)| moment.held_bytes()),
                bucket.iter().min_by_key(|(_, moment)| moment.held_bytes()),
                bucket.iter().max_by_key(|(_, m)| m.weight()),
                bucket.last(),
            ];
            wanted.extend(picks.into_iter().flatten().map(|(position, _)| *position));
        }
        wanted.sort_unstable();
        self.kept.retain(|(position, _)| wanted.binary_search(position).is_ok());
    }

    pub fn seen(&self) -> u64 {
        self.seen
    }

    pub fn finish(self) -> Vec<M> {
        self.kept.into_iter().map(|(_, moment)| moment).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::result::FailureKind;
    use crate::trace::Snapshot;

    fn thinned(count: u64, limit: usize) -> Vec<Moment> {
        let mut moments = Thinned::new(limit);
        for n in 0..count {
            let failed = TaskEnd::Failed(FailureKind::ExecutionOom);
            moments.push(Moment {
                time_s: n as f64,
                executor: 0,
                task: None,
                event: match n {
                    777 => Event::TaskEnded { end: failed },
                    _ => Event::FullGc { pause_s: 0.1 },
                },
                memory: Snapshot { live_heap_bytes: if n == 12_345 { 5000 } else { n % 100 }, ..Snapshot::default() },
            });
        }
        moments.finish()
    }

    #[test]
    fn keeps_everything_up_to_the_limit() {
        assert_eq!(thinned(200, 200).len(), 200);
    }

    #[test]
    fn a_long_run_keeps_its_order_its_peak_its_failure_and_its_end() {
        let kept = thinned(100_000, 200);
        assert!((50..=200).contains(&kept.len()), "{}", kept.len());
        assert!(kept.is_sorted_by(|a, b| a.time_s < b.time_s));
        for time_s in [777.0, 12_345.0, 99_999.0] {
            assert!(kept.iter().any(|m| m.time_s == time_s), "{time_s}");
        }
    }
}
