use super::verdict::{as_doubtful_as, is_clear};
use super::*;
use crate::check::{CheckVerdict, check};
use crate::fixtures::*;
use crate::scenario::Limits;
use crate::units::{GIB, MIB};
use FailureKind::*;
use Limit::{Container, DriverHeap, Execution, Heap};

/// Of a job whose seeds ran so.
fn of_runs(runs: &[RunResult], more: &str) -> Assessment {
    Assessment::of_runs(seeds(runs.len() as u32).cases(&holding("100m", more)).unwrap(), runs.to_vec(), runs, &[])
}

#[test]
fn a_run_stands_as_the_worse_of_its_simulation_and_its_log() {
    use Standing::*;
    let simulated =
        [(failing(HeapOom, 0), Fails), (retrying(HeapOom), Retries), (marginal(), Marginal), (clean(), Succeeds)];
    let logged = [
        (Ending::Failed, Fails),
        (Ending::Retried, Retries),
        (Ending::Close, Marginal),
        (Ending::Unfinished, Marginal),
    ];
    for (run, own) in simulated {
        assert_eq!(Standing::of(&run), own);
        for (ending, bound) in logged {
            assert_eq!(Standing::of(&under_log(run.clone(), ending, None)), own.min(bound), "{own:?} {ending:?}");
        }
    }
    assert_eq!([Refused, Fails, Retries, Marginal, Succeeds].map(Standing::finishes), [false, false, true, true, true]);
}

#[test]
fn what_ends_a_run_comes_from_its_log_only_if_the_simulation_finishes_and_the_log_does_not() {
    let kind = |run, ending| fatal_kind(&under_log(run, ending, Some("direct_oom")));
    assert_eq!(kind(failing(HeapOom, 0), Ending::Failed), Some(HeapOom));
    assert_eq!(kind(clean(), Ending::Failed), Some(DirectOom));
    assert_eq!(kind(retrying(HeapOom), Ending::Retried), None);
}

#[test]
fn the_worst_run_is_the_surest_failure_and_among_equals_the_closest_to_a_limit() {
    let worst_first = [
        failing(HeapOom, 0),
        depending(failing(HeapOom, 0)),
        retrying(HeapOom),
        depending(clean()),
        marginal(),
        leaving(&[(Heap, 0.9), (Container, 0.3)]),
        leaving(&[(Heap, 0.4), (Container, 0.5)]),
    ];
    for (place, pair) in worst_first.windows(2).enumerate() {
        assert_eq!(of_runs(pair, "").worst, Some(0), "{place}");
        let found = of_runs(&[pair[1].clone(), pair[0].clone()], "");
        assert_eq!(found.worst_case().map(|case| case.seed), Some(1), "{place}");
        assert_eq!((found.standing, found.verdict), (Standing::of(&pair[0]), Some(pair[0].verdict)));
    }
}

#[test]
fn a_confirmed_run_is_shown_among_its_equals_but_never_before_a_worse_one() {
    let shown = |runs: [RunResult; 2]| {
        Assessment::of_runs(seeds(2).cases(&holding("100m", "")).unwrap(), runs.to_vec(), &runs, &[1]).worst
    };
    assert_eq!(shown([leaving(&[(Heap, 0.3)]), leaving(&[(Heap, 0.5)])]), Some(1));
    assert_eq!(shown([marginal(), clean()]), Some(0));
}

#[test]
fn figures_are_medians_of_the_runs_that_finish_or_of_all_if_none_does() {
    let died_at = |seconds| edited(failing(HeapOom, 0), |run| run.runtime_s = seconds);
    let runs = [costing(9.0, 30.0), died_at(99.0), costing(1.0, 10.0), died_at(98.0), costing(4.0, 20.0)];
    let some = of_runs(&runs, "").outlook;
    assert_eq!((some.runs, some.failed_runs, some.ever_finishes()), (5, 2, true));
    assert_eq!((some.runtime_s, some.max_runtime_s, some.cost(), some.money), (20.0, 30.0, 4.0, None));
    let none = of_runs(&[died_at(3.0), died_at(1.0), died_at(2.0)], "").outlook;
    assert_eq!((none.failed_runs, none.runtime_s, none.ever_finishes()), (3, 2.0, false));
    let priced = [3.0, 8.0, 5.0].map(|money| edited(clean(), |run| run.cost.money = Some(money)));
    assert_eq!(of_runs(&priced, "").outlook.cost(), 5.0);
}

#[test]
fn an_outlook_keeps_the_least_room_of_any_run_on_each_limit() {
    let runs = [leaving(&[(Heap, 0.5), (Container, 0.2)]), leaving(&[(Heap, 0.3), (Container, 0.4), (Execution, 0.9)])];
    let found = of_runs(&runs, "");
    let rooms = Vec::from_iter(found.outlook.headroom.iter().map(|room| (room.limit, room.free_share)));
    assert_eq!(rooms, [(Heap, 0.3), (Container, 0.2), (Execution, 0.9)]);
    assert_eq!(found.outlook.tightest().unwrap().limit, Container);
    assert!(found.is_safe(0.2) && !found.is_safe(0.201) && !of_runs(&[marginal()], "").is_safe(0.0));
}

#[test]
fn other_failures_are_those_of_runs_that_stand_as_badly() {
    let runs = [retrying(DirectOom), failing(HeapOom, 0), failing(DiskFull, 0), failing(HeapOom, 1)];
    let outlook = of_runs(&runs, "").outlook;
    assert_eq!((outlook.failure, outlook.other_failures), (Some(HeapOom), vec![DiskFull]));
    assert_eq!(of_runs(&[clean(), retrying(DirectOom)], "").outlook.failure, Some(DirectOom));
}

#[test]
fn the_bottleneck_is_the_logs_and_else_the_first_deaths() {
    let of = |run: RunResult| Bottleneck::of(&run).map(|it| (it.limit, it.failure, it.stage));
    let simulated = Some((Some(Heap), Some(HeapOom), Some(3)));
    assert_eq!(of(edited(failing(FetchFailed, 4), |run| run.retried.push(failure(HeapOom, 3)))), simulated);
    assert_eq!(of(under_log(failing(HeapOom, 3), Ending::Unfinished, None)), simulated);
    assert_eq!(of(under_log(failing(HeapOom, 3), Ending::Failed, None)), None);
    let mut killed = under_log(failing(HeapOom, 3), Ending::Retried, Some("container_killed"));
    assert_eq!(of(killed.clone()), Some((Some(Container), Some(ContainerKilled), Some(3))));
    killed.logged.as_mut().unwrap().spark_stage_id = Some(7);
    assert_eq!(of(killed).unwrap().2, Some(7));
}

#[test]
fn without_a_failure_the_bottleneck_is_the_tightest_limit_in_its_fullest_stage() {
    for (first, second, stage) in [("700m", "0", 0), ("0", "700m", 1)] {
        let holds = |bytes| format!("{{ op = 'project', task_heap = '{bytes}' }}");
        let steps = [holds(first), "{ op = 'round_robin', partitions = 4 }".into(), holds(second)].join(", ");
        let mut run = estimate(&job(&format!("{EVENTS}\nstep = [{steps}]")), 0).unwrap();
        run.headroom = leaving(&[(Container, 0.5), (Heap, 0.3)]).headroom;
        let found = Bottleneck::of(&run).unwrap();
        assert_eq!((found.limit, found.failure, found.stage), (Some(Heap), None, Some(stage)));
    }
}

#[test]
fn evidence_is_logged_only_while_a_real_runs_trouble_stands() {
    let (imported, troubled) = ("measured_from = 'a log'", under_log(clean(), Ending::Close, None));
    assert_eq!(of_runs(&[clean()], "").evidence, Evidence::Simulated);
    assert_eq!(of_runs(&[clean()], imported).evidence, Evidence::Replayed);
    assert_eq!(of_runs(&[troubled], imported).evidence, Evidence::Logged);
}

#[test]
fn a_log_that_is_cut_short_is_about_memory_only_if_the_simulation_finds_trouble() {
    let is_not_memory = |run, ending, cause| of_runs(&[under_log(run, ending, cause)], "").is_not_memory();
    assert!(is_not_memory(clean(), Ending::Unfinished, None));
    assert!(!is_not_memory(failing(HeapOom, 0), Ending::Unfinished, None));
    assert!(!is_not_memory(depending(clean()), Ending::Unfinished, None));
    assert!(is_not_memory(failing(HeapOom, 0), Ending::Failed, Some("disk_full")));
    assert!(!is_not_memory(clean(), Ending::Failed, Some("heap_oom")));
    assert!(!of_runs(&[clean()], "").is_not_memory());
}

#[test]
fn settings_that_spark_refuses_are_an_answer_of_an_assessment_and_an_error_of_a_check() {
    let job = set(&holding("100m", ""), "spark.executor.memory", "100m");
    let found = assess(&job, 2);
    assert_eq!((found.standing, found.verdict), (Standing::Refused, None));
    assert!(found.outlook.refusal.is_some() && found.worst_run().is_none() && found.bottleneck.is_none());
    assert_eq!(CheckVerdict::of(&found, None), CheckVerdict::Fails);
    assert!(matches!(check(&job, seeds(2)).unwrap_err().downcast_ref(), Some(SimError::Refused(_))));
}

#[test]
fn an_assessment_of_no_seeds_is_an_error() {
    assert!(Assessment::of(&holding("100m", ""), seeds(0)).is_err());
}

#[test]
fn a_budget_is_broken_only_above_its_limit_and_by_the_worst_run() {
    let mut heavy = costing(8.0, 60.0);
    (heavy.totals.executors, heavy.cost.money, heavy.totals.metrics.disk_spill_bytes) = (6, Some(2.0), 400);
    let broken = |share: f64| {
        let limits = Limits {
            container_bytes: Some((100.0 * share) as u64),
            executors: Some((6.0 * share) as u32),
            deadline_s: Some(60.0 * share),
            gb_hours: Some(8.0 * share),
            cost: Some(2.0 * share),
            disk_spill_bytes: Some((400.0 * share) as u64),
            ..Limits::default()
        };
        breaches(&limits, 100, &[&costing(1.0, 1.0), &heavy])
    };
    assert!(broken(1.0).is_empty());
    assert_eq!(Vec::from_iter(broken(0.99).iter().map(|it| it.value)), [100.0, 6.0, 60.0, 8.0, 2.0, 400.0]);
    assert_eq!([1.0, 0.5].map(|share| excess(&broken(share))), [0.0, 6.0], "a doubling of each");
}

#[test]
fn a_run_that_died_breaks_no_budget_and_a_limit_on_money_needs_prices() {
    let broken = |run| of_runs(&[costing(1.0, 10.0), run], "limits.deadline = '50s'").breaches.len();
    assert_eq!([broken(clean()), broken(failing(HeapOom, 0))], [1, 0]);
    let is_checked = |more| check(&holding("100m", more), seeds(1)).is_ok();
    assert_eq!(["", "limits.cost = 9", "limits.cost = 9\nprices.gb_hour = 1"].map(is_checked), [true, false, true]);
}

#[test]
fn a_check_asks_for_no_margin_unless_one_is_set() {
    let verdict = |free, margin| CheckVerdict::of(&of_runs(&[leaving(&[(Heap, free)])], ""), margin);
    assert_eq!([verdict(-0.1, None), verdict(0.2, Some(0.2))], [CheckVerdict::Passes; 2]);
    assert_eq!(verdict(0.199, Some(0.2)), CheckVerdict::Marginal);
    assert_eq!(CheckVerdict::of(&of_runs(&[retrying(HeapOom)], ""), None), CheckVerdict::Marginal);
}

#[test]
fn days_that_vary_double_the_seeds_and_add_the_heaviest_day_first() {
    let (steady, varying) = (holding("100m", ""), holding("100m", "[days]\n'step.1.task_heap' = ['200m', '300m']"));
    assert_eq!([&steady, &varying].map(|job| Seeds::new(job, 0, None).count), [5, 10]);
    let days = |job, count| {
        let mib = |case: &Case| case.scenario.quantity("step.1.task_heap").unwrap().1 as u64 / MIB;
        Vec::from_iter(Seeds::new(job, 7, Some(count)).cases(job).unwrap().iter().map(|it| (it.seed, mib(it))))
    };
    assert_eq!(days(&steady, 2), [(7, 100), (8, 100)]);
    assert_eq!(days(&varying, 1), [(7, 100)]);
    let many = days(&varying, 40);
    assert_eq!((many.len(), many[0], many[1].0, many[40].0), (41, (7, 300), 7, 46));
    let count_in = |mibs: std::ops::Range<u64>| many[1..].iter().filter(|day| mibs.contains(&day.1)).count();
    assert!(count_in(200..300) == 40 && (10..30).contains(&count_in(200..250)), "{many:?}");
}

#[test]
fn the_heaviest_day_decides_the_standing_but_is_not_counted_among_the_runs() {
    let found = assess(&holding("100m", "[days]\n'step.1.task_heap' = ['0', '1g']"), 3);
    assert_eq!(
        (found.standing, found.worst, found.outlook.runs, found.outlook.failed_runs),
        (Standing::Fails, Some(0), 3, 0)
    );
}

/// Each edge as its keys and values.
fn ends(job: &Scenario, at_worst: bool) -> Vec<String> {
    let end = |(it, value): &(&crate::scenario::Unknown, f64)| {
        format!("{}={}", job.key_of(&it.input), job.text_of(&it.input, *value))
    };
    edges(job, at_worst).iter().map(|(corner, _)| Vec::from_iter(corner.iter().map(end)).join(" ")).collect()
}

#[test]
fn memory_that_nothing_models_may_grow_with_the_data_but_never_shrinks_with_it() {
    let ranges = task_heap_between("50m", "200m") + "[[assumed]]\nkey = 'source.events.payload_bytes'\nhigh = 100";
    let grown = |factor| holding("100m", &format!("growth = {{ factor = {factor}, keys = 0 }}\n{ranges}"));
    let high_mib = |factor| edges(&grown(factor), true)[0].0.iter().map(|end| end.1 as u64).collect::<Vec<_>>();
    assert_eq!([0.5, 1.0, 3.0].map(high_mib), [[200 * MIB, 100], [200 * MIB, 100], [600 * MIB, 100]]);
    assert_eq!(ends(&grown(3.0), false), ["step.1.task_heap=50m"]);
    let is_unmodelled = |unknown: &str| {
        let job = job(&format!("{EVENTS}\nstep = [{{ op = 'map_partitions' }}]\n[[assumed]]\n{unknown}"));
        sight::is_unmodelled(&job, &job.study.unknowns[0])
    };
    assert!(is_unmodelled("key = 'code.executor_native'") && is_unmodelled("key = 'code.driver_heap'\nhigh = '1g'"));
    assert!(
        !is_unmodelled("key = 'code.driver_heap'") && !is_unmodelled("key = 'step.1.partition_row_bytes'\nhigh = 9")
    );
}

#[test]
fn another_size_of_data_is_tried_with_more_keys_and_with_larger_groups_and_a_larger_one_with_hints() {
    let joined = |operator: &str, growth: &str, at_worst| {
        let step = format!("step = [{{ op = 'join', with = 'events', operator = '{operator}' }}]");
        ends(&job(&format!("{EVENTS}\n{step}\ngrowth = {{ {growth} }}")), at_worst)
    };
    let [groups, keys, hints] = ["growth.keys=0", "growth.keys=1", "growth.hints=1"];
    assert_eq!(joined("BroadcastHashJoin", "factor = 2", true), [groups, keys, hints]);
    assert_eq!(joined("BroadcastHashJoin", "factor = 2, keys = 1", true), [hints]);
    assert_eq!(joined("BroadcastHashJoin", "factor = 1", true), [""; 0]);
    assert_eq!(joined("BroadcastHashJoin", "factor = 2", false), [groups, keys]);
    assert_eq!(joined("BroadcastHashJoin", "factor = 0.5", true), [groups, keys]);
    assert_eq!(joined("BroadcastHashJoin", "factor = 2, hints = 0", true), [groups, keys]);
    assert_eq!(joined("SortMergeJoin", "factor = 2", true), [groups, keys]);
}

#[test]
fn ends_that_cannot_hold_at_once_are_tried_one_by_one() {
    let hot = |high| {
        ends(&job(&format!(
            "source = [{{ name = 't', rows = 9000, payload_bytes = 8, partitions = 1, keys = {{ count = 9, hot = [0.1, 0.1] }} }}]
            step = [{{ op = 'project' }}]
            assumed = [{{ key = 'source.t.keys.hot.0', high = {high} }}, {{ key = 'source.t.keys.hot.1', high = {high} }}]"
        )), true)
    };
    assert_eq!(hot(0.4), ["source.t.keys.hot.0=0.4 source.t.keys.hot.1=0.4"]);
    assert_eq!(hot(0.6), ["source.t.keys.hot.0=0.6", "source.t.keys.hot.1=0.6"]);
}

fn sights(job: &Scenario) -> Vec<(Sight, Limit, Vec<u32>)> {
    unseen(job).into_iter().map(|it| (it.sight, it.limit, it.stages)).collect()
}

#[test]
fn a_range_from_a_log_is_bounded_one_written_down_is_seen_and_an_open_one_is_blind() {
    for (key, limit) in [
        ("step.1.task_heap", Heap),
        ("code.executor_heap", Heap),
        ("code.executor_native", Container),
        ("code.python_worker", Container),
        ("code.driver_heap", DriverHeap),
    ] {
        let sights = |top, end| sights(&holding("100m", &format!("{top}\n[[assumed]]\nkey = '{key}'\n{end} = '100m'")));
        assert_eq!(sights("measured_from = 'a log'", "high"), [(Sight::Bounded, limit, vec![])], "{key}");
        assert_eq!(sights("", "high"), [], "{key}");
        assert_eq!(sights("", "low"), [(Sight::Blind, limit, vec![])], "{key}");
    }
    let of_rows =
        |end| holding("100m", &format!("measured_from = 'a log'\n[[assumed]]\nkey = 'source.events.rows'\n{end}"));
    assert_eq!(sights(&of_rows("")), [(Sight::Blind, Heap, vec![])]);
    assert!(assess(&of_rows(""), 1).is_blind() && !assess(&of_rows("high = 500_000"), 1).is_blind());
}

#[test]
fn an_opaque_operator_of_a_log_bounds_the_heap_and_any_pool_off_it() {
    let steps = "step = [
          { op = 'measured', operator = 'Photon', stage = 2 },
          { op = 'project', operator = 'Project', stage = 3 },
          { op = 'project', operator = 'Project', stage = 4 },
          { op = 'map_partitions', operator = 'MapPartitions', stage = 4 },
        ]
        stage = [{ id = 2 }, { id = 3 }, { id = 4, line = 'Job.java:18' }]
        assumed = [{ key = 'step.1.task_heap', high = '1m' }, { key = 'step.2.task_heap', high = '1m' }, { key = 'step.4.task_heap', high = '1m' }]";
    assert_eq!(sights(&job(&format!("{EVENTS}\n{steps}"))), []);
    let imported = job(&format!("measured_from = 'a log'\n{EVENTS}\n{steps}"));
    let in_stage = |job: &Scenario, id| Vec::from_iter(unseen(job).into_iter().filter(|it| it.stages == [id]));
    let [opaque, own, typed] = [2, 3, 4].map(|id| in_stage(&imported, id));
    assert_eq!(
        (opaque.len(), &*opaque[0].holder, opaque[0].limit, opaque[0].sight),
        (1, "Photon", Heap, Sight::Bounded)
    );
    assert!(typed[0].holder.contains("MapPartitions") && typed[0].holder.contains("Job.java:18"), "{typed:?}");
    assert!(!own[0].holder.contains("Project"), "{own:?}");
    let off_heap =
        imported.with(&[("spark.memory.offHeap.enabled", "true"), ("spark.memory.offHeap.size", "1g")]).unwrap();
    assert_eq!(Vec::from_iter(in_stage(&off_heap, 2).iter().map(|it| it.limit)), [Heap, Execution]);
}

#[test]
fn trouble_in_the_latest_run_alone_blinds_every_ledger() {
    let after = |runs: [&str; 2]| holding("100m", &format!("logged = [{}]", runs.join(", ")));
    let (killed, good) = ("{ ending = 'close', cause = 'container_killed', stage = 5 }", "{ ending = 'succeeded' }");
    assert_eq!(sights(&after([killed, good])), []);
    assert_eq!(sights(&after([good, killed])), [(Sight::Blind, Container, vec![5])]);
    assert_eq!(sights(&after([good, "{ ending = 'unfinished' }"])), [(Sight::Blind, Heap, vec![])]);
    let on = |limit, sight| Unseen { limit, sight, holder: String::new(), stages: Vec::new() };
    let seen = |unseen: &[Unseen]| [Heap, Container].map(|limit| sight_of(unseen, limit));
    assert_eq!(seen(&[on(Heap, Sight::Bounded)]), [Sight::Bounded, Sight::Seen]);
    assert_eq!(seen(&[on(Heap, Sight::Bounded), on(Execution, Sight::Blind)]), [Sight::Blind; 2]);
}

/// After a run with half of today's heap.
fn odds(run: &str, range: &str) -> Option<f64> {
    odds_of_cure(
        &holding("100m", &format!("[[logged]]\n{run}\nconf = {{ 'spark.executor.memory' = '1g' }}\n{range}")),
        0,
    )
}

#[test]
fn only_a_cured_death_or_loss_of_memory_has_odds() {
    let of = |ending, rest| odds(&format!("ending = '{ending}'\n{rest}"), "");
    let replayed = "cause = 'heap_oom'\nreplays = true";
    assert_eq!(["failed", "retried", "close"].map(|ending| of(ending, replayed)), [Some(0.97), Some(0.97), None]);
    assert_eq!(of("failed", "cause = 'disk_full'"), None);
    assert_eq!(of("failed", "cause = 'heap_oom'\nroom = '1g'"), None, "a task has no more room than it had");
    let with_twice_the_room = of("failed", "cause = 'heap_oom'\nroom = '512m'").unwrap();
    assert!((with_twice_the_room - 0.97 * (1.0 - 2f64.powf(-1.8))).abs() < 1e-9, "{with_twice_the_room}");
}

#[test]
fn the_odds_of_a_cure_rise_with_how_far_past_its_range_the_job_holds() {
    // It fails at about 975m, which is 1.1, 1.6 and 3.3 lengths along these ranges. A quarter's middle stands for it.
    for (high, lengths) in [("800m", 1.125), ("400m", 1.625), ("200m", 2.0)] {
        let range = task_heap_between("100m", high) + "beyond = 0.05";
        let found = odds("ending = 'failed'\ncause = 'heap_oom'\nreplays = true", &range).unwrap();
        assert!((found - 0.97 * (1.0 - 0.05f64.powf(lengths))).abs() < 1e-9, "{high}: {found}");
    }
}

#[test]
fn the_quick_test_of_a_success_agrees_with_the_assessment() {
    let (narrow, wide) = (task_heap_between("50m", "200m"), task_heap_between("50m", "3g"));
    for (task_heap, range, succeeds) in
        [("100m", &*narrow, true), ("100m", &wide, false), ("900m", "", false), ("3g", "", false)]
    {
        let job = holding(task_heap, range);
        let found = assess(&job, 2);
        let answers = [found.standing == Standing::Succeeds, is_clear(&job, 0), all_succeed(&found.cases)];
        assert_eq!(answers, [succeeds; 3], "{task_heap} {range}");
    }
    let sampled = |task_heap| seeds(1).cases(&size::quick(&holding(task_heap, ""))).unwrap();
    assert_eq!(["100m", "900m"].map(|later| all_succeed(&[sampled("100m"), sampled(later)].concat())), [true, false]);
}

#[test]
fn a_logged_failure_depends_on_no_unknown_but_a_logged_loss_may() {
    let verdict = |ending| {
        let more = format!("[[logged]]\nending = '{ending}'\ncause = 'heap_oom'\nroom = '1g'\n")
            + &task_heap_between("0", "3g");
        simulate(&holding("100m", &more), 0).unwrap().verdict
    };
    assert_eq!(["failed", "retried"].map(verdict), [Verdict::Fails, Verdict::Depends]);
}

#[test]
fn a_turning_value_is_rounded_as_its_kind_is_written() {
    let turn = |step: &str, key: &str, high: &str| {
        let more = format!("assumed = [{{ key = '{key}', high = '{high}', worse = 'high' }}]");
        let job = set(&job(&format!("{EVENTS}\nstep = [{{ {step} }}]\n{more}")), "source.events.partitions", "8");
        strictly(&job, 0).unwrap().depends_on.expect(high).turns_at
    };
    // Four halvings on a logarithmic scale: 640m holds, 1619m and 1017m fail, and 807m holds.
    assert_eq!(turn("op = 'project', task_heap = '100m'", "step.1.task_heap", "4g"), "1017m");
    assert_eq!(
        turn("op = 'project', task_heap = '100m'", "step.1.task_heap", "1041409k"),
        "1041409k",
        "only the end fails"
    );
    assert_eq!(turn("op = 'project', task_heap = '450m', cpu_ns_per_row = 1e5", "spark.executor.cores", "16"), "5");
    assert_eq!(
        turn("op = 'map_partitions', partition_row_bytes = 200", "step.1.partition_row_bytes", "200000"),
        "23100"
    );
    let few_bytes = crate::units::parse_bytes(&turn("op = 'collect'", "source.events.payload_bytes", "9600")).unwrap();
    assert!((500.0..3000.0).contains(&few_bytes), "{few_bytes}");
    // Towards zero the halvings are even: 1536m fails and 768m holds. Then 1086m fails and 913m holds.
    let failing = simulate(&holding("3g", &task_heap_between("0", "3g")), 0).unwrap();
    assert_eq!(failing.depends_on.unwrap().turns_at, "913m");
}

#[test]
fn only_a_strict_run_depends_on_a_range_at_whose_end_retries_save_the_job() {
    let job = holding("450m", "assumed = [{ key = 'spark.executor.cores', high = 16, worse = 'high' }]");
    let job = set(&job, "source.events.partitions", "8");
    assert_eq!(Standing::of(&estimate(&edges(&job, true)[0].1, 0).unwrap()), Standing::Retries);
    assert_eq!([simulate, strictly].map(|run| run(&job, 0).unwrap().verdict), [Verdict::Works, Verdict::Depends]);
    let harmless = holding("450m", "assumed = [{ key = 'code.driver_heap', high = '1m' }]");
    let retrying = harmless.with(&[("source.events.partitions", "8"), ("spark.executor.cores", "16")]).unwrap();
    let run = strictly(&retrying, 0).unwrap();
    assert_eq!((Standing::of(&run), run.verdict), (Standing::Retries, Verdict::Works), "it needs them at both ends");
}

#[test]
fn unknowns_that_turn_a_run_only_together_are_named_by_the_last_with_the_others_at_their_ends() {
    let dependence = |executor_heap, task_heap| {
        let first =
            format!("code.executor_heap = '1m'\n[[assumed]]\nkey = 'code.executor_heap'\nhigh = '{executor_heap}'\n");
        let found =
            simulate(&holding("100m", &(first + &task_heap_between("0", task_heap))), 0).unwrap().depends_on.unwrap();
        (found.key, crate::units::parse_bytes(&found.turns_at).unwrap() as u64 / MIB)
    };
    let (key, together_mib) = dependence("1g", "800m");
    assert!(key == "step.1.task_heap" && (450..550).contains(&together_mib), "{key} {together_mib}");
    assert_eq!(dependence("1g", "4g"), ("step.1.task_heap".into(), 1017), "it turns the run alone");
    assert_eq!(dependence("4g", "4g").0, "code.executor_heap");
}

#[test]
fn a_whole_run_takes_its_samples_doubts_only_if_both_end_alike() {
    let sampled = edited(depending(clean()), |run| run.fails_at_heap_bytes = Some(GIB));
    let doubts = |run: RunResult| (run.verdict, run.fails_at_heap_bytes, run.marginal);
    assert_eq!(doubts(as_doubtful_as(clean(), &sampled)), (Verdict::Depends, Some(GIB), vec![Heap]));
    assert_eq!(doubts(as_doubtful_as(failing(HeapOom, 0), &sampled)), (Verdict::Fails, None, vec![]));
    let fragile = edited(clean(), |run| run.fails_at_heap_bytes = Some(GIB));
    assert_eq!(doubts(as_doubtful_as(clean(), &fragile)), (Verdict::Works, Some(GIB), vec![Heap]));
}

#[test]
fn a_heap_is_fragile_only_if_the_run_finished_spilled_and_filled_45_percent_of_it() {
    let larger_mib = |job: &Scenario, limit, free, spill_bytes, fails: bool| {
        let mut run = estimate(job, 0).unwrap();
        (run.headroom, run.totals.metrics.memory_spill_bytes) = (leaving(&[(limit, free)]).headroom, spill_bytes);
        run.failure = fails.then(|| failure(HeapOom, 0));
        let heap_mib = |job: &Scenario| crate::layout::Layout::unchecked(job).jvm.heap_bytes / MIB;
        Vec::from_iter(with_larger_heaps(job, &run).iter().map(|(bytes, job)| [bytes / MIB, heap_mib(job)]))
    };
    let job = holding("600m", "");
    let local = job.with(&[("cluster.manager", "local"), ("spark.driver.memory", "2g")]).unwrap();
    assert_eq!([&job, &local].map(|job| larger_mib(job, Heap, 0.549, 1, false)), [[[2191; 2], [2341; 2]]; 2]);
    for (limit, free, spill_bytes, fails) in
        [(Heap, 0.55, 1, false), (Container, 0.1, 1, false), (Heap, 0.1, 0, false), (Heap, 0.1, 1, true)]
    {
        assert!(larger_mib(&job, limit, free, spill_bytes, fails).is_empty(), "{limit:?} {free} {spill_bytes} {fails}");
    }
}

#[test]
fn a_run_is_marginal_if_a_slightly_larger_heap_fails() {
    let job = fragile();
    let run = simulate(&job, 0).unwrap();
    assert!(run.marginal == [Heap] && Standing::of(&estimate(&job, 0).unwrap()) == Standing::Succeeds);
    let there = estimate(&set(&job, "spark.executor.memory", &format!("{}b", run.fails_at_heap_bytes.unwrap())), 0);
    assert_eq!(there.unwrap().root_failure().unwrap().kind, HeapOom);
    assert!(!is_clear(&job, 0));
}

#[test]
fn a_job_is_sampled_from_ten_thousand_tasks_and_searched_on_a_sample_from_sixteen_executors() {
    let small = holding("100m", "");
    let is_sampled = |tasks| size::is_sample(&size::sample(&set(&small, "source.events.partitions", tasks)));
    assert_eq!(["9999", "10000"].map(is_sampled), [false, true]);
    assert_eq!(["15", "16"].map(|count| size::is_wide(&set(&small, "spark.executor.instances", count))), [false, true]);
    let thorough = |job: &Scenario| [0, 1].map(|place| is_thorough(place, &Case { scenario: job.clone(), seed: 0 }));
    assert_eq!([thorough(&small), thorough(&size::quick(&small))], [[true, true], [true, false]]);
}

#[test]
fn a_sample_of_queries_has_only_their_unknowns_and_holds_for_jobs_with_the_same_steps() {
    let unknown = |key| format!("{{ key = '{key}', high = 1000 }}");
    let keys =
        ["step.1.cpu_ns_per_row", "step.77.cpu_ns_per_row", "source.t0.rows", "source.t76.rows", "code.task_heap"];
    let job = notebook(&format!("assumed = [{}]", keys.map(unknown).join(", ")));
    let sample = size::sample(&job);
    let in_reach = |job: &Scenario| Vec::from_iter(size::unknowns_in_reach(job).map(|it| job.key_of(&it.input)));
    assert_eq!(in_reach(&sample), [keys[0], keys[2], keys[4]]);
    assert_eq!(in_reach(&size::all_queries(&sample)), keys);
    let is_like = |job: &Scenario, other: &Scenario| {
        let found = size::like(job, other);
        (found.is_sampled, found.sample.is_some())
    };
    assert_eq!(is_like(&job, &sample), (true, true));
    assert_eq!(is_like(&holding("1m", ""), &sample), (false, false));
    assert_eq!(is_like(&holding("1m", ""), &size::all_queries(&sample)), (true, false));
    assert!(size::is_sample(&sample.sampled(false, sample.sample.clone())) && !size::is_sample(&size::whole(&sample)));
}

#[test]
fn a_whole_run_finds_the_failure_that_a_sample_left_out() {
    let sample = size::sample(&notebook(""));
    let kept = |found: &Assessment| found.cases[0].scenario.sample.as_ref().unwrap().kept.len();
    let good = assess(&sample, 2);
    assert_eq!(
        (good.standing, good.outlook.runs, good.worst_run().unwrap().stages.len()),
        (Standing::Succeeds, 2, 200)
    );
    let failing = set(&sample, "step.77.task_heap", "3g");
    assert!(estimate(&failing, 0).unwrap().failure.is_none());
    let bad = assess(&failing, 2);
    assert_eq!((bad.standing, bad.outlook.failed_runs), (Standing::Fails, 2));
    assert!(kept(&bad) > kept(&good));
    assert_eq!(kept(&assess(&set(&sample, "step.77.task_heap", "300m"), 2)), kept(&good), "it stands no worse");
}

#[test]
fn a_job_that_may_be_its_variant_turns_from_the_base_to_that() {
    let variant = "variant = [{ name = 'heavy', set = { 'step.1.task_heap' = '3g' } }]";
    let job = holding("100m", &format!("{variant}\nassumed = [{{ key = 'variant', high = 'heavy' }}]"));
    let found = assess(&job, 1).depends_on.unwrap();
    assert_eq!([found.key, found.value, found.turns_at], ["variant", crate::scenario::BASE, "heavy"]);
}
