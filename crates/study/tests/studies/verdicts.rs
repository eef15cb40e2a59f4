//! What several runs say that one cannot.

use shufflesim_scenario::Scenario;
use shufflesim_sim::result::{FailureKind, Limit, RunResult, Verdict};
use shufflesim_sim::sim::DEFAULT_SEED;
use shufflesim_study::assessment::Seeds;
use shufflesim_study::check::{CheckVerdict, check};
use shufflesim_study::simulate;
use shufflesim_study::sweep::SweepPlan;
use shufflesim_testing::random_scenario::{MOST_EVENTS, Reads, for_cases};
use shufflesim_testing::read;

/// Two tasks in a heap of 2 GiB, which each hold this much.
fn holding(task_heap: &str, more: &str) -> Scenario {
    let job = format!(
        "conf = {{ 'spark.executor.memory' = '2g', 'spark.executor.cores' = 2, 'spark.executor.instances' = 1 }}
        source = [{{ name = 'events', rows = 4_000_000, payload_bytes = 96, partitions = 4 }}]
        step = [{{ op = 'project', task_heap = '{task_heap}' }}]
        {more}"
    );
    Scenario::parse(&job, "job").unwrap()
}

fn run(scenario: &Scenario) -> RunResult {
    simulate(scenario, DEFAULT_SEED).unwrap()
}

#[test]
fn a_verdict_works_fails_or_names_the_unknown_that_it_depends_on() {
    let with_range = |value: &str, low: &str, high: &str| {
        let range = format!(
            "[[assumed]]\nkey = 'step.1.task_heap'\nlow = '{low}'\nhigh = '{high}'\nmeasure = 'Dump the heap.'"
        );
        holding(value, &range)
    };
    assert_eq!(run(&with_range("100m", "50m", "200m")).verdict, Verdict::Works);
    assert_eq!(run(&with_range("3g", "2g", "4g")).verdict, Verdict::Fails);
    let open = with_range("100m", "50m", "4g");
    let result = run(&open);
    let input = result.depends_on.unwrap();
    assert!(result.failure.is_none() && !result.marginal.is_empty() && result.verdict == Verdict::Depends);
    assert_eq!(
        (&*input.key, input.failure, input.measure.as_deref()),
        ("step.1.task_heap", FailureKind::HeapOom, Some("Dump the heap."))
    );
    // Two tasks share a heap of 2 GiB.
    assert!((950..1300).contains(&input.turns_at.trim_end_matches('m').parse().unwrap()), "{}", input.turns_at);
    assert_eq!(run(&open.with(&[("step.1.task_heap", "100m")]).unwrap()).verdict, Verdict::Works);
}

#[test]
fn a_failure_depends_on_an_unknown_whose_low_end_works() {
    let result = run(&holding("3g", "[[assumed]]\nkey = 'step.1.task_heap'\nlow = '100m'\nhigh = '4g'"));
    let input = result.depends_on.unwrap();
    assert_eq!((result.verdict, result.marginal, &*input.value), (Verdict::Depends, vec![Limit::Heap], "3g"));
    assert!((750..1000).contains(&input.turns_at.trim_end_matches('m').parse().unwrap()), "{}", input.turns_at);
}

#[test]
fn the_turning_value_is_found_across_a_wide_range_and_from_zero() {
    // Two tasks fill the heap at about 975m each.
    for (value, high, most_mib) in [("10m", "64g", 1700), ("0", "4g", 1200)] {
        let result = run(&holding(value, &format!("[[assumed]]\nkey = 'step.1.task_heap'\nhigh = '{high}'")));
        let mib = shufflesim_model::units::parse_bytes(&result.depends_on.unwrap().turns_at).unwrap() as u32 >> 20;
        assert!((950..most_mib).contains(&mib), "{value} to {high}: {mib}");
    }
}

#[test]
fn among_several_unknowns_the_one_that_turns_the_run_is_named_with_its_own_turning_value() {
    let harmless = |key| format!("[[assumed]]\nkey = '{key}'\nhigh = 200\n");
    let wide =
        "[[assumed]]\nkey = 'code.executor_heap'\nhigh = '50m'\n[[assumed]]\nkey = 'step.1.task_heap'\nhigh = '4g'\n";
    let ranges = [&harmless("source.events.payload_bytes"), wide, &harmless("step.1.cpu_ns_per_row")].concat();
    let job = holding("700m", &format!("code.executor_heap = '1m'\n{ranges}"));
    let input = run(&job).depends_on.unwrap();
    assert_eq!(input.key, "step.1.task_heap");
    assert!((950..1100).contains(&input.turns_at.trim_end_matches('m').parse().unwrap()), "{}", input.turns_at);
}

#[test]
fn only_a_variant_that_is_a_reading_makes_the_verdict_depend() {
    let with_variant = |reading| {
        let variant =
            format!("[[variant]]\nname = 'heavy'\nreading = {reading}\nset = {{ 'step.1.task_heap' = '3g' }}");
        run(&holding("100m", &variant)).verdict
    };
    assert_eq!([with_variant(true), with_variant(false)], [Verdict::Depends, Verdict::Works]);
}

#[test]
fn larger_heaps_are_tried_only_beside_a_full_heap_that_spilled() {
    let larger_mib = |changes: &[(&str, &str)]| {
        let job = Scenario::parse(&read("tests/fixtures/jobs/sort.toml"), "sort").unwrap().with(changes).unwrap();
        let larger = shufflesim_study::assessment::with_larger_heaps(&job, &run(&job));
        Vec::from_iter(larger.iter().map(|(_, job)| job.conf.bytes("spark.executor.memory").unwrap() >> 20))
    };
    assert_eq!(larger_mib(&[("code.executor_heap", "850m")]), [2191, 2341]);
    assert_eq!(larger_mib(&[]), [0; 0], "a full pool fits beside all else");
    assert_eq!(larger_mib(&[("spark.memory.fraction", "0.2")]), [0; 0]);
    assert_eq!(larger_mib(&[("spark.sql.shuffle.partitions", "24"), ("code.executor_heap", "400m")]), [0; 0]);
}

#[test]
fn a_check_gives_the_worst_verdict_that_applies() {
    let verdict = |task_heap, more| {
        let job = holding(task_heap, more);
        check(&job, Seeds::new(&job, DEFAULT_SEED, None)).unwrap().check.verdict
    };
    assert_eq!(verdict("100m", ""), CheckVerdict::Passes);
    assert_eq!(verdict("600m", "limits.margin = 0.2"), CheckVerdict::Passes);
    assert_eq!(verdict("600m", "limits.margin = 0.5"), CheckVerdict::Marginal);
    assert_eq!(verdict("900m", ""), CheckVerdict::Marginal);
    assert_eq!(verdict("900m", "limits.deadline = '1s'"), CheckVerdict::OverBudget);
    assert_eq!(verdict("3g", "limits.deadline = '1s'"), CheckVerdict::Fails);
    assert_eq!(verdict("3g", "[[assumed]]\nkey = 'step.1.task_heap'\nlow = '100m'"), CheckVerdict::Marginal);
}

#[test]
fn case_5_fails_on_about_half_of_the_days_unless_it_is_salted() {
    let guest = Scenario::parse(&read("scenarios/case-5-guest-account.toml"), "guest").unwrap();
    assert_eq!(run(&guest).failure.unwrap().kind, FailureKind::HeapOom);
    let plan = SweepPlan::new(&guest).vary("variant", "base,unsalted,salted,after").unwrap();
    let points = plan.seeds(40).run().unwrap().points;
    let chances: Vec<_> = points.iter().map(|point| point.odds.probability).collect();
    assert!((0.3..=0.7).contains(&chances[0]), "{chances:?}");
    assert!((chances[1] - chances[0]).abs() <= 0.15, "{chances:?}");
    assert_eq!(chances[2..], [0.0, 0.0]);
}

#[test]
fn a_sweep_gives_the_same_bytes_on_any_number_of_threads() {
    let mut ran = 0;
    for_cases(15, Reads::Freely, |text, seed| {
        let scenario = Scenario::parse(text, "random").unwrap().limited_to(MOST_EVENTS);
        let sweep = |threads| {
            let plan = SweepPlan::new(&scenario).vary("profile.cpu_speed", "1,2,4").unwrap();
            let sweep = plan.seed(seed).resolution(0.0).threads(threads).run();
            sweep.map(|sweep| serde_json::to_string(&sweep).unwrap()).map_err(|error| error.to_string())
        };
        assert_eq!(sweep(1), sweep(3));
        ran += u32::from(simulate(&scenario, seed).is_ok());
    });
    assert!(ran >= 8, "only {ran} cases ran");
}
