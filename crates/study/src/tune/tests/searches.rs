//! What a whole search finds, and the advice that is made of it.

use super::*;
use crate::advice::Advice;
use crate::assessment::{Standing, size};
use crate::fixtures::*;
use crate::result::{Ending, FailureKind, Limit};
use crate::tune::demands::Demand;
use crate::tune::{Choice, Finding, Goal, TuneRequest, Tuning, is_tighter, keeping, relieving, tune};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// With only these settings free to move, which keeps a search short.
fn only(job: &Scenario, free: &[&str]) -> Scenario {
    let keys = crate::tune::knobs::knobs(job).into_iter().map(|knob| knob.key);
    keeping(job.clone(), &Vec::from_iter(keys.filter(|key| !free.contains(&&**key)))).unwrap()
}

fn tuned_by(job: &Scenario, goal: Goal, code: bool, watch: &dyn Watch) -> Tuning {
    tune(job, TuneRequest { goal, seeds: seeds(1), code }, watch).unwrap()
}

fn tuned(job: &Scenario, free: &[&str]) -> Tuning {
    tuned_by(&only(job, free), Goal::Smallest, false, &())
}

fn changes(choice: &Choice) -> String {
    Vec::from_iter(choice.changes.iter().map(|it| format!("{}={}", it.key, it.after.value.as_ref().unwrap()))).join(" ")
}

/// One key's list holds half of so many rows of a kilobyte. Salt cures it.
fn listing(rows: &str, more: &str) -> Scenario {
    let keys = "keys = { count = 1000, hot = [0.5] }";
    let source = format!("source = [{{ name = 't', rows = '{rows}', payload_bytes = 1000, partitions = 2, {keys} }}]");
    job(&format!("{source}\nstep = [{{ op = 'group_by_key', partitions = 4 }}]\n{more}"))
}

#[test]
fn a_failing_job_gets_the_least_heap_that_is_safe() {
    let found = tuned(&holding("1200m", ""), &[HEAP]);
    assert_eq!((found.finding, found.today.standing, found.complete), (Finding::SettingsHelp, Standing::Fails, true));
    let [choice] = &found.choices[..] else { panic!("{:?}", Vec::from_iter(found.choices.iter().map(changes))) };
    assert_eq!(
        (changes(choice), choice.outlook.standing, choice.odds),
        (format!("{HEAP}=3584m"), Standing::Succeeds, None)
    );
    assert!(!assess(&set(&choice.scenario, HEAP, "3g"), 1).is_safe(found.margin));
    assert!(found.trial.is_none() && !found.held_by_assumptions);
}

#[test]
fn a_safe_job_keeps_its_settings_unless_a_saving_is_asked_for() {
    let job = only(&holding("100m", ""), &[HEAP]);
    let goals = |goal| {
        let found = tuned_by(&job, goal, false, &());
        assert_eq!(found.finding, Finding::AlreadySafe);
        Vec::from_iter(found.choices.iter().map(|choice| (choice.goal, choice.changes.len())))
    };
    assert_eq!(goals(Goal::Smallest), [(Goal::Smallest, 0), (Goal::Cheapest, 1)]);
    assert_eq!(goals(Goal::Cheapest), [(Goal::Cheapest, 1), (Goal::Smallest, 0)]);
}

#[test]
fn a_job_is_already_safe_only_within_its_margin_and_its_budgets() {
    let finding = |task_heap, more| tuned(&holding(task_heap, more), &[HEAP, CORES]).finding;
    assert_eq!(finding("600m", "limits.margin = 0.2"), Finding::AlreadySafe);
    assert_eq!(finding("600m", "limits.margin = 0.4"), Finding::SettingsHelp);
    assert_eq!(finding("100m", "limits.container = '2g'"), Finding::SettingsHelp);
    assert_eq!(finding("100m", "limits.deadline = '1ms'"), Finding::OverBudget);
    assert_eq!(finding("100g", ""), Finding::NothingHelps);
}

#[test]
fn a_failure_that_was_not_memory_is_not_searched_and_a_cured_one_has_odds() {
    let after = |cause: &str| {
        tuned(&holding("100m", &format!("logged = [{{ ending = 'failed', cause = '{cause}', room = '1g' }}]")), &[HEAP])
    };
    let other = after("disk_full");
    assert_eq!((other.finding, other.choices.len(), other.simulations), (Finding::NotMemory, 0, 0));
    let cured = after("heap_oom");
    assert_eq!((changes(&cured.choices[0]), cured.held_by_assumptions), (format!("{HEAP}=4g"), true));
    assert!((0.69..0.70).contains(&cured.choices[0].odds.unwrap()));
}

#[test]
fn a_bounded_heap_gets_a_trial_only_if_that_saves_and_the_job_is_safe() {
    let trial = |heap, high| {
        let job = holding("100m", &format!("measured_from = 'a log'\n{}", task_heap_between("0", high)));
        tuned(&set(&job, HEAP, heap), &[HEAP]).trial.as_ref().map(changes)
    };
    assert_eq!(trial("2g", "200m"), Some(format!("{HEAP}=1536m")));
    assert_eq!(trial("1536m", "200m"), None, "YARN would grant the same container");
    assert_eq!(trial("2g", "1200m"), None);
}

#[test]
fn code_is_tried_if_asked_for_or_if_settings_fail_break_a_budget_or_more_than_double_the_container() {
    let tries_code = |job: &Scenario, code| {
        let found = tuned_by(&only(job, &[HEAP]), Goal::Smallest, code, &());
        found.choices.iter().any(|it| it.code.is_some()) || !found.code_tried_in_vain.is_empty()
    };
    let small = listing("10k", "");
    assert!(!tries_code(&small, false) && tries_code(&small, true));
    assert!(tries_code(&listing("10k", "limits.deadline = '1ms'"), false));
    // Heaps of 5g and 6g have containers of 6g and 7g.
    assert_eq!(["1900m", "2300m"].map(|bytes| tries_code(&set(&small, "code.task_heap", bytes), false)), [false, true]);
    assert!(!tries_code(&listing("10k", "limits.container = '100m'"), false), "no code makes it start");
    let found = tuned(&listing("5m", ""), &[]);
    assert!(found.finding == Finding::OnlyCodeHelps && found.choices[0].keeps_result, "{:?}", found.finding);
}

struct StopsAfter(u64, AtomicU64);

impl Watch for StopsAfter {
    fn run_started(&self) {
        self.1.fetch_add(1, Relaxed);
    }

    fn stopped(&self) -> bool {
        self.1.load(Relaxed) >= self.0
    }
}

#[test]
fn a_stopped_search_says_so_and_offers_only_what_it_had_confirmed() {
    let job = only(&holding("100m", ""), &[HEAP]);
    let stopped = |runs| {
        let found = tuned_by(&job, Goal::Cheapest, true, &StopsAfter(runs, AtomicU64::new(0)));
        (found.complete, found.finding, Vec::from_iter(found.choices.iter().map(changes)))
    };
    assert_eq!(stopped(0), (false, Finding::NothingHelps, vec![]));
    assert_eq!(stopped(2), (false, Finding::AlreadySafe, vec![String::new()]));
}

#[test]
fn a_further_choice_is_smaller_or_gains_five_percent_in_cost_or_more_than_a_tie() {
    let earlier = edited(tuned(&holding("1200m", ""), &[HEAP]).choices.remove(0), |it| {
        (it.outlook.gb_hours, it.outlook.runtime_s) = (1.0, 100.0)
    });
    let adds = |goal, change_count, gb_hours, runtime_s| {
        let mut choice = Choice { goal, ..earlier.clone() };
        choice.changes.truncate(change_count);
        (choice.outlook.gb_hours, choice.outlook.runtime_s) = (gb_hours, runtime_s);
        choice.adds_to(&earlier)
    };
    assert_eq!([0.949, 0.95].map(|cost| adds(Goal::Cheapest, 1, cost, 100.0)), [true, false]);
    assert_eq!([90.0, 91.0, 200.0].map(|seconds| adds(Goal::Fastest, 1, 1.0, seconds)), [true, false, false]);
    assert_eq!([0, 1].map(|count| adds(Goal::Smallest, count, 1.0, 100.0)), [true, false]);
    assert!(!adds(Goal::Cheapest, 0, 1.0, 100.0));
}

#[test]
fn a_choice_must_hold_on_each_case_at_its_edges_and_with_a_larger_heap() {
    use Demand::*;
    let demands = |job: &Scenario| Demands::of(&assess(job, 2));
    let kinds = |cases: &[(_, Demand)]| Vec::from_iter(cases.iter().map(|case| case.1));
    let (plain, ranged) = (holding("100m", ""), holding("100m", &task_heap_between("0", "200m")));
    assert_eq!(kinds(&demands(&ranged).all), [Room, Room, Edge, Edge, LargerHeap(0), LargerHeap(1)]);
    let by_day = holding("100m", "[days]\n'code.task_heap' = ['0', '1m']");
    assert_eq!([&plain, &ranged, &by_day].map(|job| demands(job).names(2).len()), [0, 1, 1]);
    assert_ne!(demands(&ranged).names(2), demands(&by_day).names(2));

    let split = |job: &Scenario| {
        let (searched, certifying) = demands(job).split(job);
        assert!(certifying.iter().all(|(case, _)| case.scenario.sample.is_none()));
        (size::is_sample(&searched[0].0.scenario), kinds(&searched).len(), kinds(&certifying))
    };
    assert_eq!(split(&plain), (false, 4, vec![]));
    let wide = set(&plain, "spark.executor.instances", "16");
    assert_eq!(split(&wide), (true, 4, vec![Room, Room, LargerHeap(4), LargerHeap(5)]));
    assert_eq!(split(&size::quick(&ranged)), (true, 4, vec![Room]));
    assert_eq!(split(&notebook("assumed = [{ key = 'code.task_heap', high = '1m' }]")), (true, 4, vec![Room, Edge]));
}

#[test]
fn the_limit_that_ran_out_or_came_closest_is_the_first_setting_to_relieve_it() {
    let job = holding("100m", "");
    let keys = |run| Vec::from_iter(relieving(&job, &run).into_iter().map(|it| it.0));
    let killed = keys(failing(FailureKind::ContainerKilled, 0));
    assert!(killed[0] == OVERHEAD && killed.contains(&CORES.into()) && !killed.contains(&HEAP.into()), "{killed:?}");
    assert_eq!(keys(leaving(&[(Limit::Heap, 0.5), (Limit::Container, 0.4)])), killed);
    assert_eq!(keys(under_log(failing(FailureKind::HeapOom, 0), Ending::Close, Some("container_killed"))), killed);
    let switch = "spark.unsafe.sorter.spill.read.ahead.enabled";
    assert!(keys(failing(FailureKind::HeapOom, 0)).contains(&switch.into()), "a setting need be no number");
    let off_heap = job.with(&[("spark.memory.offHeap.enabled", "true"), ("spark.memory.offHeap.size", "1g")]).unwrap();
    let of_pool = relieving(&off_heap, &failing(FailureKind::ExecutionOom, 0));
    assert_eq!([0, 1, 2].map(|place| &*of_pool[place].0), [HEAP, "spark.memory.offHeap.size", CORES]);
}

#[test]
fn less_heap_or_more_cores_is_tighter_and_todays_value_is_not() {
    let job = holding("100m", "");
    assert_eq!(["1g", "2g", "3g"].map(|value| is_tighter(&job, HEAP, value)), [true, false, false]);
    assert_eq!(["1", "2", "3"].map(|value| is_tighter(&job, CORES, value)), [false, false, true]);
    assert_eq!(["1", "3"].map(|value| is_tighter(&job, "spark.executor.instances", value)), [false; 2]);
}

#[test]
fn only_a_setting_or_a_value_of_the_job_can_be_kept() {
    let keeps =
        |name: &str| keeping(holding("100m", ""), &[name.into()]).is_ok_and(|job| job.study.limits.keep == [name]);
    let names = [HEAP, "spark.default.parallelism", "cluster.nodes", "spark.executor.memroy"];
    assert_eq!(names.map(keeps), [true, true, true, false]);
}

#[test]
fn advice_compares_today_with_a_choice_that_exists_and_changes_something() {
    let job = only(&holding("100m", &task_heap_between("50m", "110m")), &[HEAP]);
    let found = tuned_by(&job, Goal::Smallest, false, &());
    assert_eq!([0, 1, 2, 3].map(|number| Advice::of(&job, &found, number).is_ok()), [false, true, true, false]);
    let [keep, save] = [1, 2].map(|number| Advice::of(&job, &found, number).unwrap());
    assert!(keep.change.is_none() && keep.choice().unwrap().changes.is_empty());
    assert_eq!((save.choice().unwrap().goal, keep.assumptions.len(), save.assumptions.len()), (Goal::Cheapest, 1, 1));
    let (_, comparison) = save.change.unwrap();
    assert_eq!(
        [comparison.before.cost(), comparison.after.cost()],
        [found.today.cost(), found.choices[1].outlook.cost()]
    );

    let in_vain = Tuning { choices: Vec::new(), ..found };
    assert!(Advice::of(&job, &in_vain, 1).unwrap().choice().is_none() && Advice::of(&job, &in_vain, 2).is_err());
}

#[test]
fn a_safe_job_that_is_late_is_helped_by_settings_or_else_by_code() {
    let late = busy(4, "limits.deadline = '300s'");
    let found = tuned(&late, &[CORES]);
    assert_eq!((found.finding, changes(&found.choices[0])), (Finding::SettingsHelp, format!("{CORES}=4")));
    let steps = "step = [{ op = 'repartition', partitions = 1 }, { op = 'project', cpu_ns_per_row = 1e6 }]";
    let found = tuned(&job(&format!("{EVENTS}\n{steps}\nlimits.deadline = '300s'")), &[]);
    let in_time = Vec::from_iter(found.choices.iter().map(|it| it.breaches.is_empty()));
    assert_eq!((found.finding, in_time), (Finding::OnlyCodeHelps, vec![true, false]));
}

#[test]
fn a_larger_machine_cures_what_no_setting_of_todays_can() {
    let found = tuned_by(&on_glue(&holding("12g", "")), Goal::Smallest, false, &());
    assert_eq!(found.finding, Finding::SettingsHelp);
    assert!(changes(&found.choices[0]).contains("cluster.machine=G.2X"), "{}", changes(&found.choices[0]));
}

#[test]
fn a_safe_job_that_computes_its_cache_again_is_given_room_for_it() {
    let steps = "step = [
      { op = 'project', cpu_ns_per_row = 1e5 },
      { op = 'cache', level = 'MEMORY_ONLY', rdd = true, cached_row_bytes = 5000 },
      { op = 'project', repeat = 3 },
    ]";
    let found = tuned(&set(&job(&format!("{EVENTS}\n{steps}")), "source.events.partitions", "16"), &[HEAP]);
    let advice = &found.choices[0];
    assert!(found.finding == Finding::AlreadySafe && changes(advice).starts_with(HEAP), "{:?}", found.finding);
    assert!(advice.outlook.runtime_s < 0.8 * found.today.runtime_s);
}

#[test]
fn code_is_tried_for_a_stream_that_settings_can_save_only_if_its_state_grows_for_ever() {
    let tries_code = |kept: &str| {
        let step = format!("step = [{{ op = 'state', partitions = 2, batch_interval = '60s', repeat = 2 {kept} }}]");
        let found = tuned(&job(&format!("{EVENTS}\n{step}\nlimits.lifetime = '30min'")), &[HEAP]);
        assert!(
            found.today.state.unwrap().death.is_some() && found.finding == Finding::SettingsHelp,
            "{:?}",
            found.finding
        );
        found.choices.iter().any(|it| it.code.is_some()) || !found.code_tried_in_vain.is_empty()
    };
    assert_eq!(["", ", kept_batches = 28"].map(tries_code), [true, false]);
}
