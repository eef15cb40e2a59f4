//! What must hold at every moment of any run, checked on random scenarios.

use super::observe;
use crate::layout::Layout;
use crate::trace::{Event, Moment, Observer, Pools, TaskEnd, TaskSpan};
use shufflesim_scenario::Scenario;
use shufflesim_testing::random_scenario::{MOST_EVENTS, Reads, for_cases};
use std::collections::BTreeMap;

/// Snapshots are slow, so a long run is watched only this far.
const MOST_MOMENTS: u64 = 5000;

struct Checker {
    layout: Layout,
    moments: u64,
    time_s: f64,
    /// When each executor's slot was last given back.
    free_since_s: BTreeMap<(u32, u32), f64>,
    successes: u64,
}

fn check_pools(pools: Pools, whole_bytes: u64) {
    assert!(pools.execution_used_bytes <= pools.execution_pool_bytes);
    assert!(pools.storage_used_bytes <= pools.storage_pool_bytes);
    assert_eq!(pools.execution_pool_bytes + pools.storage_pool_bytes, whole_bytes);
}

impl Observer for Checker {
    fn watches(&self, _: u32) -> bool {
        self.moments < MOST_MOMENTS
    }

    fn moment(&mut self, Moment { time_s, event, memory, .. }: Moment) {
        assert!(time_s >= self.time_s, "time went back");
        (self.time_s, self.moments) = (time_s, self.moments + 1);
        check_pools(memory.on_heap, self.layout.unified_bytes);
        check_pools(memory.off_heap, self.layout.off_heap_bytes);
        let granted_bytes = memory.on_heap.execution_used_bytes + memory.off_heap.execution_used_bytes;
        let held_bytes: u64 = memory.tasks.iter().map(|task| task.execution_bytes).sum();
        match event {
            Event::Granted { asked_bytes, granted_bytes, .. } => assert!(granted_bytes <= asked_bytes),
            // Blocks are evicted for a grant that the task has not yet been handed.
            Event::Evicted { .. } => return,
            _ => {}
        }
        assert_eq!(granted_bytes, held_bytes, "the pools and the tasks disagree at {event:?}");
        assert!(memory.resident.direct_bytes <= self.layout.jvm.direct_limit_bytes);
        if memory.tasks.is_empty() {
            let cached_bytes = memory.live_heap_bytes - memory.executor_untracked_bytes;
            assert!(cached_bytes <= memory.on_heap.storage_used_bytes, "heap was not returned");
            assert_eq!(memory.resident.off_heap_bytes, memory.off_heap.storage_used_bytes);
        }
    }

    fn task_ended(&mut self, span: &TaskSpan) {
        let before_s = self.free_since_s.insert((span.executor, span.slot), span.end_s);
        assert!(before_s.unwrap_or(0.0) <= span.start_s, "two tasks shared a slot");
        assert!(span.slot < self.layout.slots && span.start_s <= span.end_s);
        self.successes += u64::from(span.end == TaskEnd::Success);
    }
}

#[test]
fn grants_stay_within_the_pools_and_all_memory_is_returned() {
    let mut moments = 0;
    for_cases(150, Reads::Freely, |text, seed| {
        let scenario = Scenario::parse(text, "random").unwrap();
        let mut checker = Checker {
            layout: Layout::unchecked(&scenario),
            moments: 0,
            time_s: 0.0,
            free_since_s: BTreeMap::new(),
            successes: 0,
        };
        if let Ok(result) = observe(&scenario.clone().limited_to(MOST_EVENTS), seed, &mut checker) {
            assert_eq!(result.totals.metrics.tasks, checker.successes);
            let unwatched = observe(&scenario.clone().limited_to(MOST_EVENTS), seed, &mut ());
            assert_eq!(format!("{result:?}"), format!("{:?}", unwatched.unwrap()), "watching changed the run");
        }
        moments += checker.moments;
    });
    assert!(moments > MOST_MOMENTS, "hardly anything ran");
}
