//! A job of very many queries by a sample of them, against the whole.

use crate::support::assert_alike;
use shufflesim_model::application::{Application, JobSample};
use shufflesim_scenario::Scenario;
use shufflesim_sim::result::{FailureKind, RunResult};
use shufflesim_sim::sample::{JobPart, choose, has_many_jobs, reached_by, widened};
use shufflesim_sim::sim::estimate;
use std::sync::Arc;

const CLUSTER: &str = r#"
format = 2
[cluster]
spark = "3.5"
manager = "yarn"
nodes = 2
node_cores = 8
node_memory = "64g"
local_disk = "2t"
[conf]
"spark.executor.instances" = 2
"spark.executor.cores" = 2
"spark.executor.memory" = "2g"
"spark.executor.memoryOverhead" = "1g"
"spark.sql.shuffle.partitions" = 8
"spark.task.maxFailures" = 1
"#;

/// Each query reads a table of its own, of an irregular size, through the steps that `steps` gives.
fn notebook(queries: u64, steps: impl Fn(u64) -> Vec<String>) -> Scenario {
    let mut text = CLUSTER.to_owned();
    for query in 0..queries {
        let rows = 200_000 + query * 7919 % 1000 * 2000;
        text += &format!("[[source]]\nname = 't{query}'\nrows = {rows}\npayload_bytes = 200\npartitions = 4\n");
        text += "keys = { count = 100_000 }\n";
        for (nth, step) in steps(query).iter().enumerate() {
            let input = if nth == 0 { format!("input = 't{query}'\n") } else { String::new() };
            text += &format!("[[step]]\nname = 'q{query}_{nth}'\n{input}{step}\n");
        }
    }
    Scenario::parse(&text, "notebook").unwrap()
}

fn op(name: &str) -> String {
    format!("op = '{name}'")
}

fn write(query: u64) -> String {
    format!("op = 'write'\nwait = '{}s'", query % 7)
}

fn mixed(query: u64) -> Vec<String> {
    vec![op(["sort", "distinct", "window"][query as usize % 3]), write(query)]
}

fn run(job: &Scenario, sample: Option<&Arc<JobSample>>) -> RunResult {
    let mut application = Application::clone(job);
    application.sample = sample.cloned();
    estimate(&application, 0).unwrap()
}

fn sample_of(job: &Scenario) -> Arc<JobSample> {
    choose(job, &run(job, None)).unwrap()
}

fn has_step(sample: &JobSample, step: usize) -> bool {
    sample.kept.iter().any(|kept| sample.queries[kept.query].steps.contains(&step))
}

/// Also under other settings than those that the sample was chosen for.
#[track_caller]
fn assert_stands_for(job: &Scenario, most_stages: usize) {
    let sample = sample_of(job);
    for (changes, share) in [(&[][..], 0.01), (&[("spark.executor.instances", "1"), ("growth.factor", "1.5")], 0.05)] {
        let job = job.with(changes).unwrap();
        let (whole, part) = (run(&job, None), run(&job, Some(&sample)));
        assert!(whole.failure.is_none() && part.stages.len() <= most_stages, "{}", part.stages.len());
        assert_alike(&part, &whole, share);
    }
}

#[test]
fn an_ordinary_job_is_not_sampled() {
    let job = notebook(150, mixed);
    assert!(!has_many_jobs(&job) && choose(&job, &run(&job, None)).is_none());
}

#[test]
fn a_few_queries_stand_for_all_with_the_ids_that_they_have_among_all() {
    let job = notebook(600, mixed);
    assert_stands_for(&job, 200);
    let (whole, part) = (run(&job, None), run(&job, Some(&sample_of(&job))));
    for stage in &part.stages {
        let same = &whole.stages[stage.id as usize];
        assert_eq!((stage.shown_id, &stage.steps, &stage.name), (same.shown_id, &same.steps, &same.name));
    }
}

#[test]
fn executors_that_dynamic_allocation_releases_between_queries_are_not_paid_for() {
    let pause = |query: u64| if query % 50 == 7 { "op = 'write'\nwait = '3000s'".into() } else { write(query) };
    let job = notebook(600, |query| vec![op("distinct"), pause(query)]);
    let dynamic = [("spark.dynamicAllocation.enabled", "true"), ("spark.shuffle.service.enabled", "true")];
    let job = job.with(&dynamic).unwrap();
    assert_alike(&run(&job, Some(&sample_of(&job))), &run(&job, None), 0.05);
}

#[test]
fn a_sample_stays_small_when_no_two_queries_are_alike() {
    let shape =
        |query: u64| (0..9).map(move |bit| op(["distinct", "coalesce'\npartitions = 4 #"][query as usize >> bit & 1]));
    assert_stands_for(&notebook(500, |query| shape(query).chain([write(query)]).collect()), 800);
}

#[test]
fn a_few_rounds_stand_for_a_long_repeat() {
    assert_stands_for(&notebook(1, |_| vec![op("sort"), op("write") + "\nwait = '3s'\nrepeat = 2000"]), 12);
}

#[test]
fn queries_that_overlap_without_end_are_kept_in_stretches() {
    let after = |query: u64| query.checked_sub(3).map_or(String::new(), |earlier| format!("'q{earlier}_1'"));
    assert_stands_for(
        &notebook(3000, |query| vec![op("distinct"), format!("op = 'write'\nafter = [{}]", after(query))]),
        3000,
    );
}

#[test]
fn a_cache_is_kept_for_the_queries_that_read_it_or_run_beside_it() {
    let job = notebook(600, |query| match query {
        100 | 200 => vec![op("cache"), write(query)],
        300.. => vec![op("union") + "\nwith = 'q100_0'", op("distinct"), write(query)],
        _ => mixed(query),
    });
    let sample = sample_of(&job);
    assert!(has_step(&sample, 200) && has_step(&sample, 400));
    assert_stands_for(&job, 200);
}

#[test]
fn files_of_queries_that_are_left_out_still_fill_the_disk() {
    let job = notebook(600, mixed);
    let small = job.with(&[("cluster.local_disk", "5g")]).unwrap();
    for sample in [None, Some(&sample_of(&job))] {
        assert_eq!(run(&small, sample).failure.map(|failure| failure.kind), Some(FailureKind::DiskFull));
    }
}

#[test]
fn a_query_that_is_left_out_can_be_added_when_it_fails_or_be_run_alone() {
    let job = notebook(600, mixed);
    let sample = sample_of(&job);
    let query = (300..600).find(|query| !has_step(&sample, 2 * query)).unwrap();
    let broken = job.with(&[(format!("step.q{query}_0.task_heap"), "3g")]).unwrap();
    let stage = |sample| run(&broken, sample).failure.map(|failure| (failure.kind, failure.stage, failure.shown_id));
    let whole = run(&broken, None);
    assert!(stage(None).is_some() && stage(Some(&sample)).is_none());

    let wider = widened(&sample, &whole).unwrap();
    assert!(widened(&wider, &whole).is_none());
    assert_alike(&run(&job, Some(&wider)), &run(&job, None), 0.01);
    let [by_step, by_source] =
        [JobPart::Step(2 * query), JobPart::Source(query)].map(|part| reached_by(&job, &sample, &[part]).unwrap());
    assert_eq!([by_step.kept.len(), by_source.kept.len()], [2, 2]);
    let of_the_failure = choose(&broken, &whole).unwrap();
    for sample in [&wider, &by_step, &by_source, &of_the_failure] {
        assert_eq!(stage(Some(sample)), stage(None));
    }
    // Once cured, the job goes on into queries that no run had reached.
    assert_alike(&run(&job, Some(&of_the_failure)), &run(&job, None), 0.1);
}
