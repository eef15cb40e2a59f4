use super::*;
use crate::fixtures::*;
use crate::tune::tests::{HEAP, OVERHEAD, Stopped, dial, knob, lab};
use crate::units::GIB;
use FailureKind::*;

impl CandidateRuns<'static> {
    /// With these knobs alone, and for each point and case the run that `script` gives in place of a simulation.
    /// The seeds are the first cases.
    pub(in crate::tune) fn scripted(
        job: &Scenario,
        seed_count: u32,
        knobs: &[Tunable],
        script: impl Fn(&[usize], usize) -> RunResult,
    ) -> Self {
        let lab = Self { knobs: knobs.to_vec(), ..lab(job, seed_count) };
        let longer = |points: Vec<Candidate>, knob: &Tunable| {
            points
                .iter()
                .flat_map(|point| (0..knob.rungs.len()).map(move |rung| [&point[..], &[rung]].concat()))
                .collect()
        };
        for point in knobs.iter().fold(vec![Vec::new()], longer) {
            let slot = |case| ((point.clone(), case), Arc::new(Some(script(&point, case)).into()));
            lock(&lab.runs).extend((0..lab.cases.len()).map(slot));
        }
        lab
    }
}

fn with_knobs(job: &Scenario, knobs: &[Tunable]) -> CandidateRuns<'static> {
    CandidateRuns { knobs: knobs.to_vec(), ..lab(job, 1) }
}

/// With no knob, and these runs as its first cases.
fn of_runs(more: &str, seed_count: u32, runs: &[RunResult]) -> CandidateRuns<'static> {
    CandidateRuns::scripted(&holding("100m", more), seed_count, &[], |_, case| {
        runs.get(case).cloned().unwrap_or(clean())
    })
}

#[test]
fn a_seed_must_keep_the_margin_and_the_models_error_but_an_edge_need_only_finish() {
    let problems = |run: RunResult| {
        let lab = of_runs(&task_heap_between("0", "200m"), 1, &[run.clone(), run.clone(), run]);
        [0, 1, 2].map(|case| lab.probe_cases(&vec![], &[case]).problems.len())
    };
    assert_eq!(problems(leaving(&[(Limit::Heap, 0.1)])), [0, 0, 0]);
    assert_eq!(problems(leaving(&[(Limit::Heap, 0.099)])), [1, 0, 0]);
    assert_eq!(problems(edited(leaving(&[(Limit::Heap, 0.2)]), |run| run.marginal.push(Limit::Heap))), [1, 0, 0]);
    assert_eq!(problems(retrying(HeapOom)), [1, 1, 1]);
}

#[test]
fn after_results_were_cut_off_half_of_their_limit_must_stay_free() {
    let problems = |cause: &str, free| {
        let run = leaving(&[(Limit::ResultSize, free), (Limit::Heap, 0.2)]);
        of_runs(&format!("logged = [{{ ending = 'failed', cause = '{cause}' }}]"), 1, &[run]).glance(&vec![]).problems
    };
    assert_eq!(problems("result_too_large", 0.499), [Hazard::ResultSize]);
    assert_eq!([problems("result_too_large", 0.5), problems("heap_oom", 0.2)], [[]; 2]);
}

#[test]
fn a_screening_stops_at_the_first_failure_puts_it_first_and_keeps_the_first_cases_figures() {
    let tight = edited(leaving(&[(Limit::Container, 0.0)]), |run| (run.runtime_s, run.cost.money) = (7.0, Some(3.0)));
    let found = of_runs("", 3, &[tight, failing(DiskFull, 4), failing(HeapOom, 1)]).probe_cases(&vec![], &[0, 1, 2]);
    assert_eq!((found.problems, found.fails_in), (vec![Hazard::Disk, Hazard::Container], Some(4)));
    assert_eq!((found.runtime_s, found.cost), (7.0, 3.0));
}

#[test]
fn budgets_bind_the_worst_seed_and_not_the_ends_of_the_ranges() {
    let more = format!("limits.deadline = '100s'\n{}", task_heap_between("0", "200m"));
    let lab = |runtimes_s: [f64; 3]| of_runs(&more, 2, &runtimes_s.map(|seconds| costing(1.0, seconds)));
    assert_eq!(lab([400.0, 200.0, 800.0]).probe_cases(&vec![], &[0, 1, 2]).excess, 2.0);
    assert!(
        lab([100.0, 100.0, 800.0]).holds_at_estimates(&vec![]) && !lab([100.0, 101.0, 1.0]).holds_at_estimates(&vec![])
    );
    let holds = |runs: &[RunResult]| of_runs(&more, 1, runs).holds_at_estimates(&vec![]);
    assert!(holds(&[clean(), failing(HeapOom, 0)]) && !holds(&[failing(HeapOom, 0), clean()]));
}

#[test]
fn the_first_case_that_breaks_a_point_becomes_a_suspect_once() {
    let script = |at: &[usize], case| if at[0] == 0 && case > 0 { failing(HeapOom, 0) } else { clean() };
    let mut lab = CandidateRuns::scripted(&holding("100m", ""), 3, &[dial(0, 0)], script);
    assert!(lab.probe(&vec![0]).is_safe());
    assert!(!lab.confirm(&vec![0], Screening::is_safe) && !lab.confirm(&vec![0], Screening::is_safe));
    assert!(lab.confirm(&vec![1], Screening::is_safe));
    assert_eq!((&lab.suspects[..], &lab.confirmed[..]), (&[0, 1][..], &[vec![1]][..]));
    assert!(lab.glance(&vec![0]).is_safe() && !lab.probe(&vec![0]).is_safe());
}

#[test]
fn a_sample_cannot_overrule_whole_runs_of_todays_settings_but_judges_any_others() {
    let mut lab = CandidateRuns::scripted(&holding("100m", ""), 1, &[dial(0, 0)], |_, _| failing(HeapOom, 0));
    lab.is_home_safe = true;
    assert!(lab.probe(&vec![0]).is_safe() && !lab.probe(&vec![1]).is_safe());
}

#[test]
fn a_container_of_three_times_the_size_counts_as_a_setting_and_so_does_each_doubling() {
    let knobs = [knob(OVERHEAD, "1g 6g 7g 15g 16g", 0), knob("step.1.task_heap", "100m 1m", 0)];
    let lab = with_knobs(&holding("100m", ""), &knobs);
    assert_eq!([0, 1, 2, 3, 4].map(|rung| lab.settings_moved(&vec![rung, 1])), [0, 1, 2, 2, 3]);
}

#[test]
fn a_point_must_start_keep_the_users_limits_and_ask_for_no_cores_that_do_not_exist() {
    let heaps = with_knobs(&holding("100m", "limits.container = '4g'"), &[knob(HEAP, "100m 2g 3g 4g", 1)]);
    assert_eq!([0, 1, 2, 3].map(|rung| heaps.admit(&vec![rung])), [None, Some(3 * GIB), Some(4 * GIB), None]);
    assert_eq!(heaps.glance(&vec![3]).problems, [Hazard::Start]);
    let most_executors = |job: &Scenario| {
        let lab = with_knobs(job, &[knob("spark.executor.instances", "0 1 2 3 4 5 6 7 8 9 10 11", 0)]);
        (1..12).rfind(|&count| lab.admit(&vec![count]).is_some())
    };
    assert_eq!(most_executors(&holding("100m", "limits.executors = 3")), Some(3));
    assert_eq!(most_executors(&holding("100m", "")), Some(8), "a node has 16 cores");
    assert_eq!(most_executors(&holding("100m", "cluster = { nodes = 2, node_cores = 5 }")), Some(5));
    assert_eq!(
        most_executors(&set(&holding("100m", ""), "spark.executor.instances", "10")),
        Some(10),
        "as many as today"
    );
}

#[test]
fn a_kept_setting_is_no_knob_and_a_ledger_that_is_not_seen_is_not_squeezed() {
    let place = |lab: &CandidateRuns, key| lab.knobs.iter().position(|knob| knob.key == key);
    let keeping = lab(&holding("100m", "limits.keep = ['spark.executor.memory']"), 1);
    assert!(place(&keeping, HEAP).is_none() && place(&keeping, OVERHEAD).is_some());
    let bounded = lab(&holding("100m", &format!("measured_from = 'a log'\n{}", task_heap_between("0", "200m"))), 1);
    let [heap, result] = [HEAP, OVERHEAD].map(|key| place(&bounded, key).unwrap());
    let home = bounded.knobs[heap].home;
    assert_eq!([home - 1, home, home + 1].map(|rung| bounded.is_barred(heap, rung)), [true, false, false]);
    let roomy = with_knobs(&bounded.base, &[Tunable { home: 1, ..bounded.knobs[result].clone() }]);
    assert!(!roomy.is_barred(0, 0), "the container is seen");
}

#[test]
fn a_lower_maximum_of_executors_takes_the_counts_above_it_along() {
    let least = "spark.dynamicAllocation.minExecutors";
    let dynamic = [("spark.dynamicAllocation.enabled", "true"), (least, "4"), (MOST_EXECUTORS, "8")];
    let lab = with_knobs(&holding("100m", "").with(&dynamic).unwrap(), &[knob(MOST_EXECUTORS, "3 4 8", 2)]);
    assert_eq!(lab.changes(&vec![0]), [(MOST_EXECUTORS, "3".into()), (least, "3".into())]);
    assert_eq!(lab.changes(&vec![1]), [(MOST_EXECUTORS, "4".into())]);
}

#[test]
fn each_run_is_made_and_counted_once_and_none_after_a_stop() {
    let mut lab = with_knobs(&holding("100m", ""), &[dial(0, 0)]);
    lab.glance(&vec![2]);
    lab.probe(&vec![2]);
    assert_eq!((lab.run_count(), lab.work_tasks()), (1, 4 + TASKS_PER_RUN));
    assert!(lab.confirm(&vec![3], Screening::is_safe));
    assert_eq!((lab.visited(), lab.runs_of(&vec![3]).map(|runs| runs.len())), (vec![vec![2], vec![3]], [1, 0]));
    lab.watch = &Stopped;
    assert!(!lab.confirm(&vec![2], Screening::is_safe) && !lab.glance(&vec![4]).is_safe());
    assert_eq!(lab.suspect_count(), 1, "a case that was never run is no suspect");
}

#[test]
fn a_whole_run_that_breaks_a_samples_answer_widens_the_sample() {
    let sample = size::sample(&notebook(""));
    let mut lab = with_knobs(&sample, &[knob("step.77.task_heap", "0 1m 3g", 0)]);
    assert!(lab.confirm(&vec![2], Screening::is_safe) && lab.certify(&vec![1]) && !lab.certify(&vec![2]));
    let suspect = &lab.cases[lab.suspects[1]].0.scenario;
    assert!(suspect.sample.is_some() && !lab.probe(&vec![2]).is_safe());
    // If the same whole run breaks an answer again, it is itself the suspect.
    assert!(!lab.certify(&vec![2]));
    assert_eq!(lab.suspects[2..], [lab.searched]);
}

#[test]
fn a_point_is_not_confirmed_if_a_slightly_larger_heap_fails() {
    let mut lab = with_knobs(&fragile(), &[]);
    assert!(lab.glance(&vec![]).is_safe() && !lab.confirm(&vec![], Screening::is_safe));
    assert_eq!(lab.probe(&vec![]).problems, [Hazard::Heap]);
}
