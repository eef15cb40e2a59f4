use super::*;
use crate::application::Profile;
use crate::layout::{Collector, Jvm};
use crate::result::{FailureKind, Headroom, Limit};
use crate::sim::headroom::{is_marginal, limit_of};
use crate::trace::{Resident, TaskId};
use crate::units::{GIB, MIB};

fn heap(collector: Collector, initial_heap_bytes: u64) -> Heap {
    let jvm = Jvm {
        heap_bytes: 8 * GIB,
        collector,
        max_memory_bytes: 8 * GIB,
        region_bytes: if collector == Collector::G1 { 4 * MIB } else { 0 },
        initial_heap_bytes,
        pre_touch: false,
        direct_limit_bytes: GIB,
    };
    Heap::new(jvm, 0.0, 4, 17, &Profile { heap_usable_share: 1.0, ..Profile::default() })
}

#[test]
fn only_g1_leaves_an_array_of_over_a_region_where_it_is() {
    let unmovable = |collector, mib: u64| heap(collector, GIB).is_unmovable((mib * MIB) as f64);
    assert!(unmovable(Collector::G1, 5) && !unmovable(Collector::G1, 3) && !unmovable(Collector::Parallel, 500));
}

#[test]
fn g1_gives_back_a_mostly_free_heap_unless_it_started_whole() {
    let committed_gib = |initial_gib: u64, live_gib: u64| {
        let mut heap = heap(Collector::G1, initial_gib * GIB);
        heap.change_pages(0, 6 * GIB);
        heap.change_pages(6 * GIB, live_gib * GIB);
        heap.shrink();
        heap.committed_live_bytes / GIB
    };
    assert_eq!([committed_gib(1, 1), committed_gib(1, 3), committed_gib(8, 1)], [1, 6, 6]);
}

#[test]
fn a_young_collection_costs_its_garbage_and_survivors_over_the_threads() {
    let profile = Profile { gc_garbage_ns: 2.0, gc_survivor_ns: 10.0, ..Profile::default() };
    let mut heap = heap(Collector::G1, GIB);
    heap.change((0, 0), (1000, 10));
    assert_eq!(heap.collect(4000.0, &profile).total_ns, (4000.0 * 2.0 + 1000.0 * 10.0) / 4.0);
    assert!(heap.with_young_bytes > 1000.0 && heap.with_young_bytes <= 1000.0 * (1.0 + profile.young_to_live));
}

#[test]
fn g1_stops_for_a_full_collection_only_when_nearly_full() {
    let full_ns = |collector, live_gib: f64| {
        let mut heap = heap(collector, GIB);
        heap.change((0, 0), ((live_gib * GIB as f64) as u64, 1_000_000));
        heap.collect(1.0, &Profile::default()).full_ns
    };
    assert_eq!(full_ns(Collector::G1, 5.0), 0.0);
    assert!(full_ns(Collector::G1, 7.5) > 1e8 && full_ns(Collector::Parallel, 5.0) > 1e8);
}

#[test]
fn resident_memory_adds_its_shares_to_the_live_heap_and_the_buffers() {
    let profile = Profile { touched_by_live: 0.5, young_bytes: 0.0, direct_slack_share: 0.25, ..Profile::default() };
    let mut heap = heap(Collector::G1, GIB);
    heap.change_pages(0, 2 * GIB);
    let now = ResidentLedger { direct_bytes: 400 * MIB, ..ResidentLedger::default() }.now(&heap, &profile);
    assert_eq!((now.heap_touched_bytes, now.direct_bytes), (3 * GIB, 500 * MIB));
}

#[test]
fn a_task_tells_unspillable_and_untracked_memory_from_the_rest() {
    let consumer = |mode, granted_bytes, spills| Consumer {
        name: "",
        owner: 0,
        mode,
        granted_bytes,
        allocated_bytes: 0,
        pages: 0,
        spills_for_itself: spills,
        spills_for_others: spills,
    };
    let holding = |bytes, tracked| Holding { owner: 0, what: "", bytes, objects: 0, tracked };
    let memory = TaskMemory {
        task: Some(TaskId { stage: 0, shown_stage: 0, index: 0, attempt: 0 }),
        consumers: vec![
            consumer(Mode::OnHeap, 1, false),
            consumer(Mode::OnHeap, 2, true),
            consumer(Mode::OffHeap, 4, false),
        ],
        holdings: vec![holding(8, true), holding(16, false)],
        ..TaskMemory::default()
    };
    assert_eq!((memory.unspillable_bytes(Mode::OnHeap), memory.snapshot(0, 0).unwrap().untracked_heap_bytes), (1, 16));
}

#[test]
fn a_container_is_marginal_by_the_error_of_what_is_not_capped() {
    // 15% of the 1000 bytes beside the heap and the off-heap pool, and nothing of a heap that is all touched.
    let resident =
        Resident { heap_touched_bytes: 4000, off_heap_bytes: 2000, native_bytes: 1000, ..Resident::default() };
    let marginal = |limit_bytes| {
        let room = Headroom { limit: Limit::Container, peak_bytes: 7000, limit_bytes, executor: None, free_share: 0.0 };
        is_marginal(&room, &resident, 4000, 0)
    };
    assert!(marginal(7140) && !marginal(7160));
    assert_eq!(limit_of(FailureKind::DirectOom), Some(Limit::Direct));
}
