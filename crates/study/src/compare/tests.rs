use super::*;
use crate::fixtures::*;
use crate::result::FailureKind::HeapOom;
use crate::result::{Limit, RunResult};

const HEAP: &str = "spark.executor.memory";
const CORES: &str = "spark.executor.cores";
const TASK_HEAP: &str = "step.1.task_heap";
/// It is simulated, and this job has no shuffle for it to bear on.
const IDLE: (&str, &str) = ("spark.sql.shuffle.partitions", "7");

fn changing(job: &Scenario, changes: &[(&str, &str)]) -> Comparison {
    compare(job, &job.with(changes).unwrap(), seeds(2)).unwrap()
}

/// The role and partners of each of these changes.
fn parts(job: &Scenario, changes: &[(&str, &str)]) -> Vec<(Role, Vec<String>)> {
    let found = changing(job, changes).changes;
    let part = |change: &(&str, &str)| found.iter().find(|it| it.change.key == change.0).unwrap();
    changes.iter().map(part).map(|it| (it.role, it.partners.clone())).collect()
}

#[test]
fn a_cure_is_decisive_beside_changes_that_do_nothing_or_are_not_simulated() {
    let changes = [(HEAP, "4g"), IDLE, ("spark.shuffle.memoryFraction", "0.5"), ("spark.ui.port", "4041")];
    let roles = [Role::Decisive, Role::Placebo, Role::Placebo, Role::NotModelled];
    assert_eq!(parts(&holding("1200m", ""), &changes), roles.map(|role| (role, Vec::new())));
}

#[test]
fn a_setting_that_we_know_and_do_not_simulate_is_not_called_a_placebo() {
    let ignored = conf::settings().find(|it| !it.modelled && matches!(it.kind, conf::Kind::Size { .. })).unwrap();
    assert_eq!(parts(&holding("100m", ""), &[(ignored.name, "3m")]), [(Role::NotModelled, Vec::new())]);
}

#[test]
fn changes_that_cure_only_together_name_each_other_and_two_cures_are_both_redundant() {
    let needed = |partner: &str| (Role::Needed, vec![partner.to_owned()]);
    let found = parts(&holding("2200m", ""), &[(HEAP, "4g"), (CORES, "1"), ("spark.driver.memory", "4g")]);
    assert_eq!(found[..2], [needed(CORES), needed(HEAP)]);
    let found = parts(&holding("1200m", ""), &[(HEAP, "4g"), (TASK_HEAP, "100m")]);
    assert_eq!(found, [(Role::Redundant, vec![]), (Role::Redundant, vec![])]);
}

#[test]
fn a_change_that_helps_only_beside_another_names_that_one_alone() {
    // A second executor has nothing to do while one has a core for every task.
    let slow = set(&set(&holding("1m", ""), "step.1.cpu_ns_per_row", "1000000"), "source.events.partitions", "2");
    let changes = [("spark.executor.instances", "2"), ("source.events.partitions", "4"), ("spark.driver.memory", "4g")];
    let partners = Vec::from_iter(parts(&slow, &changes).into_iter().map(|part| part.1));
    assert_eq!(partners, [vec![changes[1].0], vec![changes[0].0], vec![]]);
}

#[test]
fn a_blend_that_spark_refuses_counts_as_worse_than_either_side() {
    let found = changing(&holding("100m", ""), &[("spark.task.cpus", "4"), (CORES, "4")]).changes;
    let cpus = found.iter().find(|it| it.change.key == "spark.task.cpus").unwrap();
    assert_eq!(cpus.alone, [Shift::Standing { from: Standing::Succeeds, to: Standing::Refused }]);
}

#[test]
fn a_value_that_is_compared_is_not_drawn_for_each_day_but_the_others_are() {
    let job = holding("100m", "[days]\n'step.1.task_heap' = ['2g', '3g']");
    assert_eq!(changing(&job, &[(TASK_HEAP, "200m")]).before.standing, Standing::Succeeds);
    assert_eq!(changing(&job, &[IDLE]).before.standing, Standing::Fails);
}

#[test]
fn sixty_four_changes_are_compared_and_one_more_is_refused() {
    let job = job(&format!("{EVENTS}\nstep = [{}]", ["{ op = 'project' }"; 65].join(", ")));
    let changed = |count| {
        let changes = Vec::from_iter((1..=count).map(|step| (format!("step.{step}.cpu_ns_per_row"), "1")));
        // The count is checked before either side is assessed.
        let stop = |_, _: &Scenario| Err(std::fmt::Error.into());
        compare_by(&job, &job.with(&changes).unwrap(), seeds(1), stop).unwrap_err().is::<std::fmt::Error>()
    };
    assert_eq!([changed(64), changed(65)], [true, false]);
}

#[test]
fn each_variant_that_the_job_may_be_is_compared_on_both_sides() {
    let variant = "variant = [{ name = 'heavy', set = { 'step.1.task_heap' = '1200m' } }]";
    let job = holding("100m", &format!("{variant}\nassumed = [{{ key = 'variant', high = 'heavy' }}]"));
    let [reading] = &changing(&job, &[(HEAP, "4g")]).readings[..] else { panic!("one reading") };
    let standings = [reading.before.standing, reading.after.standing];
    assert_eq!((&*reading.name, standings), ("heavy", [Standing::Fails, Standing::Succeeds]));
}

#[test]
fn the_hardest_day_is_the_worst_before_and_among_those_the_tightest_after() {
    let side = |runs: &[RunResult]| edited(assess(&holding("100m", ""), 1), |it| it.runs = runs.to_vec());
    let after = [0.1, 0.5, 0.3].map(|free| leaving(&[(Limit::Heap, free)]));
    let before = [clean(), failing(HeapOom, 0), failing(HeapOom, 0)];
    assert_eq!(hardest(&[side(&before), side(&after)]), 2);
    assert_eq!(hardest(&[side(&[]), side(&after)]), 0);
    // A heaviest day comes first, and has no partner.
    assert_eq!(Vec::from_iter(paired([&[9, 1, 2], &[3, 4]])), [[&1, &3], [&2, &4]]);
    assert_eq!(Vec::from_iter(paired([&[1, 2], &[9, 3, 4]])), [[&1, &3], [&2, &4]]);
}

#[test]
fn a_change_to_one_query_is_compared_on_all_queries_and_a_setting_on_a_sample() {
    let job = notebook("");
    let sampled = |change| {
        let found = compare(&job, &job.with(&[change]).unwrap(), seeds(1)).unwrap();
        found.hardest_cases().map(|case| (case.scenario.is_sampled, case.scenario.sample.is_some()))
    };
    assert_eq!([sampled(IDLE), sampled(("step.77.task_heap", "1m"))], [[(true, true); 2], [(true, false); 2]]);
}
