use shufflesim_model::units::format_bytes;
use shufflesim_render::chart::{container_to_scale, memory_over_time, task_timeline};
use shufflesim_scenario::Scenario;
use shufflesim_sim::sim::DEFAULT_SEED;
use shufflesim_sim::trace::Event;
use shufflesim_study::explain::*;
use shufflesim_study::lesson::Lesson;
use shufflesim_testing::{files, read};

fn scenario(id: &str, changes: &[(&str, &str)]) -> Scenario {
    let scenario = Scenario::parse(&read(format!("lessons/{id}.toml")), id).unwrap();
    scenario.with(changes).unwrap()
}

fn trace(scenario: &Scenario) -> Trace {
    Recording::default().run(scenario, DEFAULT_SEED).unwrap()
}

fn texts(trace: &Trace) -> Vec<&str> {
    trace.story.iter().map(|beat| beat.text.as_str()).collect()
}

#[test]
fn the_worst_task_of_a_failed_job_is_the_one_that_the_failure_names() {
    let trace = trace(&scenario("07-hot-key", &[("spark.task.maxFailures", "4")]));
    let failure = trace.result.failure.as_ref().unwrap();
    let span = trace.task.as_ref().unwrap();
    assert_eq!((Some(span.task.index), Some(span.executor)), (failure.task, failure.executor));
    let story = texts(&trace);
    assert!(story[0].contains("hot key 0"), "{story:#?}");
    assert_eq!(story.iter().filter(|it| it.contains("heap OOM")).count(), 1);
    assert!(story.last().unwrap().contains("heap OOM"));
}

#[test]
fn a_story_folds_its_repeats_and_loses_no_spill() {
    let trace = trace(&scenario("04-spill", &[("source.events.rows", "40000000")]));
    let span = trace.task.as_ref().unwrap();
    assert!(trace.spans.iter().all(|it| it.disk_spill_bytes <= span.disk_spill_bytes));
    let own = trace.moments.iter().filter(|m| m.task == Some(span.task));
    let spills: Vec<u64> = (own.clone())
        .filter_map(|moment| match moment.event {
            Event::Spilled { memory_bytes, .. } => Some(memory_bytes),
            _ => None,
        })
        .collect();
    let story = texts(&trace);
    assert!(own.count() > 200 && story.len() < 20, "{story:#?}");
    let (count, size) = (spills.len() - 1, format_bytes(spills[1..].iter().sum()));
    let folded = format!("spills {count} more times: {size} of memory");
    assert!(story.iter().any(|it| it.contains(&folded)), "{folded}: {story:#?}");
}

#[test]
fn a_small_recording_keeps_its_bounds_its_executor_and_the_whole_story() {
    let scenario = scenario("09-joins", &[]);
    let small = Recording { max_moments: 60, max_spans: 50, ..Recording::default() };
    let (small, whole) = (small.run(&scenario, DEFAULT_SEED).unwrap(), trace(&scenario));
    assert!(small.moments.len() <= 60 && small.moments_seen > 200);
    assert!(small.spans.len() <= 50 && small.spans_seen == whole.spans.len() as u64);
    let own = |trace: &Trace| trace.spans.iter().filter(|s| s.executor == trace.executor).count();
    assert_eq!(own(&small), own(&whole));
    assert_eq!(texts(&small), texts(&whole));
}

#[test]
fn every_lesson_draws_legibly_before_and_after_its_change() {
    for path in files("lessons", "toml") {
        let lesson = Lesson::parse(&read(&path), &path.to_string_lossy()).unwrap();
        let after = lesson.scenario.with(&lesson.page().unwrap().change).unwrap();
        for scenario in [&lesson.scenario, &after] {
            let trace = trace(scenario);
            assert_eq!(trace.moments.len() as u64, trace.moments_seen, "{}", lesson.id);
            memory_over_time(&trace).assert_legible();
            task_timeline(&trace).assert_legible();
            container_to_scale(&Container::of(scenario)).assert_legible();
        }
    }
}

#[test]
fn the_parts_fill_the_container_exactly_and_draw_legibly_even_when_refused() {
    let off_heap = [("spark.memory.offHeap.enabled", "true"), ("spark.memory.offHeap.size", "6g")];
    let python = [("cluster.language", "python"), ("spark.executor.pyspark.memory", "1500m")];
    let cases: [&[(&str, &str)]; 8] = [
        &off_heap,
        &python,
        &[("cluster.java", "8")],
        &[("cluster.manager", "kubernetes")],
        &[("cluster.manager", "standalone")],
        &[("spark.executor.memory", "200m")],
        &[("spark.executor.memory", "900g")],
        &[("spark.executor.cores", "500")],
    ];
    for changes in cases {
        let container = Container::of(&scenario("04-spill", changes));
        let bytes: u64 = container.parts.iter().map(|part| part.1).sum();
        assert_eq!(bytes, container.layout.container_bytes, "{changes:?}");
        container_to_scale(&container).assert_legible();
    }
}

#[test]
fn a_story_tells_of_arrows_buffers() {
    let text = include_str!("../../../../tests/recordings/yarn/python-apply-hot-heap-1g.toml");
    let trace = trace(&Scenario::parse(text, "pandas").unwrap());
    assert!(texts(&trace).iter().any(|text| text.starts_with("Arrow buffers")), "{:#?}", texts(&trace));
}
