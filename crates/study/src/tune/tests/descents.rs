//! From a safe point to cheaper and faster ones.

use super::*;
use crate::assessment::{Sight, Unseen};
use crate::fixtures::*;
use crate::result::{FailureKind::HeapOom, Limit, RunResult};
use crate::tune::descend::descend;
use crate::tune::knob::Direction;
use crate::tune::knobs::COALESCING;
use crate::tune::lab::Screening;
use crate::tune::{Goal, front, trial};

const PARTITIONS: &str = "spark.sql.shuffle.partitions";

fn scripted(more: &str, knobs: &[Tunable], script: impl Fn(&[usize]) -> RunResult) -> CandidateRuns<'static> {
    CandidateRuns::scripted(&holding("100m", more), 1, knobs, |at, _| script(at))
}

fn cheapest(mut lab: CandidateRuns) -> Vec<usize> {
    let home = lab.home();
    descend(&mut lab, &home, None, &|probe| probe.cost, u64::MAX)
}

/// One knob with these costs at its rungs.
fn along(knob: Tunable, costs: [f64; 8]) -> usize {
    cheapest(scripted("", &[knob], |at| costing(costs[at[0]], 100.0)))[0]
}

/// Where only `best` is cheaper than the rest.
fn finds(job: &Scenario, knobs: &[Tunable], best: &[usize]) -> bool {
    cheapest(CandidateRuns::scripted(job, 1, knobs, |at, _| costing(if at == best { 1.0 } else { 2.0 }, 100.0))) == best
}

#[test]
fn a_descent_reaches_the_bottom_on_each_knob() {
    let bowl = |at: &[usize]| costing((1 + at[0].abs_diff(7) + at[1].abs_diff(2)) as f64, 100.0);
    assert_eq!(cheapest(scripted("", &[dial(0, 0), dial(1, 7)], bowl)), [7, 2]);
}

#[test]
fn a_setting_is_changed_only_for_more_than_three_percent() {
    let at_cost = |cost| along(dial(0, 0), [1.0, cost, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0]);
    assert_eq!([0.969, 0.97].map(at_cost), [1, 0]);
}

#[test]
fn a_descent_looks_one_and_three_rungs_away_on_the_knobs_that_can_save() {
    let found = |knob: Tunable| {
        Vec::from_iter(
            (0..8).filter(|&rung| rung != 4 && finds(&holding("1m", ""), std::slice::from_ref(&knob), &[rung])),
        )
    };
    assert_eq!(found(dial(0, 4)), [1, 3, 5, 7]);
    assert_eq!(found(Tunable { only_saves_downwards: true, ..dial(0, 4) }), [1, 3]);
    assert_eq!(found(Tunable { economic: false, ..dial(0, 4) }), [0; 0]);
    let blind = holding("1m", "assumed = [{ key = 'code.task_heap' }]");
    assert_eq!([3, 5].map(|rung| finds(&blind, &[dial(0, 4).tightens(Direction::Down)], &[rung])), [false, true]);
}

#[test]
fn the_heap_also_moves_with_the_partitions_the_cores_or_the_overhead() {
    let (job, heap) = (holding("1m", ""), knob(HEAP, "1g 1536m 2g 3g 4g", 2));
    assert!(finds(&job, &[heap.clone(), knob(PARTITIONS, "200 300 400", 0)], &[0, 2]));
    assert!(finds(&job, &[heap.clone(), knob(CORES, "2 3", 0)], &[4, 1]));
    assert!(finds(&job, &[heap.clone(), knob(OVERHEAD, "384m 512m 1g", 0)], &[4, 2]));
    assert!(!finds(&job, &[heap, dial(0, 0)], &[4, 2]));
}

#[test]
fn a_count_of_executors_jumps_to_below_those_that_fit() {
    // Six containers fit beside the application master.
    let job = set(&holding("1m", "cluster.node_memory = '20g'"), "spark.executor.instances", "60");
    let counts = [knob("spark.executor.instances", "1 2 3 4 6 8 10 15 20 30 40 60", 11)];
    assert_eq!(Vec::from_iter((0..8).filter(|&rung| finds(&job, &counts, &[rung]))), [1, 3]);
}

#[test]
fn partitions_are_unmerged_and_raised_together_only_to_meet_a_budget() {
    let knobs =
        [knob(PARTITIONS, "1 2 3 4 6 8 10", 0), Tunable { economic: false, ..knob(COALESCING, "true false", 0) }];
    let found = |more| [0, 3, 6].map(|rung| finds(&holding("1m", more), &knobs, &[rung, 1]));
    assert_eq!([found("limits.deadline = '99s'"), found("limits.deadline = '100s'")], [[true; 3], [false; 3]]);
}

#[test]
fn a_descent_stops_at_the_last_rung_that_is_safe_on_every_seed() {
    let script = |at: &[usize], case: usize| match at[0] <= [7, 5, 2][case % 3] {
        true => costing(10.0 - at[0] as f64, 100.0),
        false => edited(failing(HeapOom, 0), |run| run.cost.gb_hours = 0.1),
    };
    assert_eq!(cheapest(CandidateRuns::scripted(&holding("100m", ""), 3, &[dial(0, 0)], script)), [2]);
}

#[test]
fn a_setting_that_a_later_move_made_needless_is_taken_back() {
    let cost = |at: &[usize]| match at {
        [_, 6..=7] => 1.0,
        [1..=7, 3..=7] => 6.0,
        [1..=7, _] => 7.0,
        _ => 10.0,
    };
    assert_eq!(cheapest(scripted("", &[dial(0, 0), dial(1, 0)], |at| costing(cost(at), 100.0))), [0, 6]);
}

#[test]
fn a_descent_without_an_allowance_takes_only_a_shortcut_that_gains() {
    let reached = |shortcut: Option<usize>| {
        let mut lab = scripted("", &[dial(0, 3)], |at| costing(10.0 - at[0] as f64, 100.0));
        let spent = lab.work_tasks();
        descend(&mut lab, &vec![3], shortcut.map(|rung| vec![rung]), &|probe| probe.cost, spent)[0]
    };
    assert_eq!([None, Some(5), Some(1)].map(reached), [3, 5, 3]);
}

/// Each rung's cost and runtime. The first is today's.
fn trading(more: &str, figures: &[(f64, f64)]) -> CandidateRuns<'static> {
    let figures = |rung| figures.get(rung).copied();
    scripted(more, &[dial(0, 0)], |at| {
        figures(at[0]).map_or(failing(HeapOom, 0), |(cost, seconds)| costing(cost, seconds))
    })
}

#[test]
fn each_goal_gets_its_own_best_point_and_the_one_asked_for_comes_first() {
    let mut lab = trading("", &[(10.0, 100.0), (4.0, 150.0), (30.0, 20.0), (6.0, 50.0)]);
    let found = Vec::from_iter(front::front(&mut lab, &vec![0], Goal::Fastest).into_iter().map(|it| (it.0, it.1[0])));
    assert_eq!(found, [(Goal::Fastest, 2), (Goal::Smallest, 0), (Goal::Cheapest, 1), (Goal::Balanced, 3)]);
}

#[test]
fn a_saving_may_take_twice_as_long_or_up_to_the_deadline_and_breaks_no_budget() {
    let best = |more, goal, other| front::best_for(&mut trading(more, &[(10.0, 100.0), other]), &vec![0], goal, 1)[0];
    assert_eq!([200.0, 201.0].map(|seconds| best("", Goal::Cheapest, (1.0, seconds))), [1, 0]);
    assert_eq!([300.0, 301.0].map(|seconds| best("limits.deadline = '300s'", Goal::Cheapest, (1.0, seconds))), [1, 0]);
    assert_eq!([20.0, 21.0].map(|cost| best("limits.gb_hours = 20", Goal::Fastest, (cost, 10.0))), [1, 0]);
    assert_eq!([90.0, 92.0].map(|seconds| best("", Goal::Fastest, (10.0, seconds))), [1, 0], "a tie is no gain");
}

#[test]
fn a_descent_sets_out_from_the_best_point_seen_unless_that_has_more_overhead() {
    let best = |only_saves_downwards, rung| {
        let knobs = [Tunable { only_saves_downwards, ..dial(0, 2) }, dial(1, 0)];
        let mut lab = scripted("", &knobs, |at| costing(if at == [rung, 7] { 1.0 } else { 2.0 }, 100.0));
        front::best_for(&mut lab, &vec![2, 0], Goal::Cheapest, 0) == [rung, 7]
    };
    assert_eq!([best(false, 3), best(true, 3), best(true, 2), best(true, 1)], [true, false, true, true]);
}

#[test]
fn the_smallest_change_keeps_the_budgets_or_comes_closest_to_them() {
    let smallest = |deadline: &str| {
        let figures = [400.0, 300.0, 200.0, 101.0, 100.0, 99.0, 80.0].map(|seconds| (1.0, seconds));
        front::smallest_certified(&mut trading(&format!("limits.deadline = '{deadline}'"), &figures)).unwrap()[0]
    };
    assert_eq!(["400s", "399s", "200s", "100s", "10s"].map(smallest), [0, 1, 2, 4, 6]);
    // A last small step counts although it gains little.
    let mut lab = trading("limits.deadline = '100s'", &[(1.0, 100.001), (1.0, 100.0)]);
    assert_eq!(front::smallest(&mut lab), Ok(vec![1]));
}

#[test]
fn an_answer_that_a_whole_run_breaks_is_searched_for_again() {
    // On a wide cluster, the cases after the first two are whole runs.
    let wide = holding("100m", "cluster.nodes = 2").with(&[("spark.executor.instances", "16")]).unwrap();
    let script = |at: &[usize], case| if at[0] >= if case < 2 { 2 } else { 4 } { clean() } else { failing(HeapOom, 0) };
    assert_eq!(front::smallest_certified(&mut CandidateRuns::scripted(&wide, 1, &[dial(0, 0)], script)), Ok(vec![4]));
}

#[test]
fn a_stopped_search_gives_the_best_that_it_confirmed_within_the_budgets() {
    let mut lab = trading("limits.deadline = '200s'", &[(10.0, 100.0), (4.0, 150.0), (30.0, 20.0), (1.0, 201.0)]);
    assert_eq!(front::best_so_far(&lab, Goal::Cheapest), None);
    assert!((0..4).all(|rung| lab.confirm(&vec![rung], Screening::is_safe)));
    let best = [Goal::Smallest, Goal::Cheapest, Goal::Fastest].map(|goal| front::best_so_far(&lab, goal).unwrap()[0]);
    assert_eq!(best, [0, 1, 2]);
}

#[test]
fn a_trial_lowers_the_bounded_limit_that_saves_most_by_up_to_a_quarter() {
    let job = set(&holding("100m", ""), OVERHEAD, "1g");
    let heap = knob(HEAP, "1535m 1536m 1792m 2g", 3).only_on(&[Limit::Heap]);
    let knobs = [heap.clone(), knob(OVERHEAD, "512m 896m 1g", 2).only_on(&[Limit::Container])];
    let trial = |knobs: &[Tunable], bounded: &[Limit], least_safe| {
        let script = |at: &[usize], _| match at[0] >= least_safe {
            true => costing(at.iter().sum::<usize>() as f64, 100.0),
            false => failing(HeapOom, 0),
        };
        let unseen =
            |&limit: &Limit| Unseen { limit, sight: Sight::Bounded, holder: String::new(), stages: Vec::new() };
        trial::cheapest(&CandidateRuns::scripted(&job, 1, knobs, script), &Vec::from_iter(bounded.iter().map(unseen)))
    };
    assert_eq!(trial(&knobs, &[Limit::Heap, Limit::Container], 0), Some(vec![1, 2]));
    assert_eq!(trial(&knobs, &[Limit::Container], 0), Some(vec![3, 1]));
    assert_eq!(trial(&knobs, &[Limit::Heap], 2), None, "what is modelled would not fit");
    assert_eq!(trial(&knobs, &[], 0), None);
    assert_eq!(trial(&[Tunable { economic: false, ..heap }], &[Limit::Heap], 0), None);
    assert_eq!(trial(&[knob(PARTITIONS, "180 200", 1)], &[Limit::Heap], 0), None, "a count is no limit");
}
