use super::*;
use crate::fixtures::*;
use crate::result::FailureKind::HeapOom;
use crate::tune::tests::{CORES, HEAP, Stopped, dial, knob};
use crate::units::GIB;

/// With only its executors' count and heap free to move, which keeps a search short.
fn sized(job: &Scenario) -> Sizing {
    let keys = crate::tune::knobs::knobs(job).into_iter().map(|knob| knob.key);
    let kept = Vec::from_iter(keys.filter(|key| ![HEAP, "spark.executor.instances"].contains(&&**key)));
    size_cluster(&crate::tune::keeping(job.clone(), &kept).unwrap(), seeds(1), &()).unwrap()
}

fn sizer(job: &Scenario) -> Sizer<'_> {
    let request = TuneRequest { goal: Goal::Cheapest, seeds: seeds(1), code: false };
    Sizer { job, search: Search::new(job, &assess(job, 1), request, &()), sample: job, seed: 0, watch: &() }
}

fn tried(count: u32, runtime_s: f64, cost: f64) -> TriedCluster {
    let (runtime_s, cost) = (Some(runtime_s), Some(cost));
    TriedCluster {
        shape: String::new(),
        count,
        is_untuned: false,
        status: Status::Clean,
        runtime_s,
        cost,
        changes: Vec::new(),
    }
}

#[test]
fn the_best_count_is_the_fastest_of_the_cheapest_in_time_or_else_the_first_that_is_about_as_fast_as_any() {
    let best = |more, second_s, second_cost| {
        let ladder = [tried(1, 100.0, 1.0), tried(2, second_s, second_cost), tried(3, 40.0, 2.0)];
        sizer(&busy(4, more)).best(&ladder).unwrap().count
    };
    assert_eq!([1.1, 1.101].map(|cost| best("", 50.0, cost)), [2, 1]);
    assert_eq!([1.03, 1.031].map(|cost| best("limits.deadline = '100s'", 50.0, cost)), [2, 1]);
    assert_eq!([99.0, 99.5].map(|seconds| best("limits.deadline = '99s'", seconds, 1.5)), [2, 3]);
    assert_eq!([42.0, 42.1].map(|seconds| best("limits.deadline = '10s'", seconds, 1.5)), [2, 3]);
}

#[test]
fn counts_rise_until_they_gain_nothing_pass_a_limit_or_have_failed_four_times() {
    let counts = |job: &Scenario| Vec::from_iter(sizer(job).ladder(&[], false).iter().map(|it| it.count));
    assert_eq!(counts(&busy(8, "")), [1, 2, 3, 4, 6, 8]);
    assert_eq!(counts(&busy(8, "limits.executors = 3")), [1, 2, 3]);
    assert_eq!(counts(&busy(40, "limits.executors = 5")), [1, 2, 3, 4, 5]);
    assert_eq!(counts(&set(&busy(8, ""), "step.1.task_heap", "3g")), [1, 2, 3, 4]);
}

#[test]
fn a_tried_count_has_figures_only_if_it_loses_no_task() {
    let at = |job: &Scenario| sizer(job).try_count(&[], 2, false).unwrap();
    let (good, bad) = (at(&busy(8, "")), at(&set(&busy(8, ""), "step.1.task_heap", "3g")));
    assert!(good.status == Status::Clean && good.cost.is_some() && good.runtime_s.is_some(), "{good:?}");
    assert_eq!((bad.status, bad.runtime_s, bad.cost), (Status::Fails(HeapOom), None, None));
}

#[test]
fn a_shapes_settings_make_it_safe_and_leave_its_count_to_the_ladder() {
    let settings = |task_heap| sizer(&set(&busy(8, ""), "step.1.task_heap", task_heap)).settings_for(&Vec::new());
    assert_eq!(settings("100m"), Some(vec![]));
    assert_eq!(settings("1200m").map(|changes| changes.len()), Some(1));
    assert_eq!(settings("100g"), None);
}

#[test]
fn partitions_are_raised_to_the_fastest_safe_count_that_gains_over_five_percent() {
    let more = |first: crate::tune::knob::Tunable, runtimes_s: [f64; 3], unsafe_in: Option<usize>| {
        let script = |at: &[usize], case| match at[0] {
            6 if unsafe_in == Some(case) => failing(HeapOom, 0),
            2 | 4 | 6 => costing(1.0, runtimes_s[at[0] / 2 - 1]),
            0 => costing(1.0, 100.0),
            _ => costing(1.0, 1.0),
        };
        with_more_partitions(&mut CandidateRuns::scripted(&holding("1m", ""), 2, &[first], script), vec![0])[0]
    };
    let [sql, rdd] =
        ["spark.sql.shuffle.partitions", "spark.default.parallelism"].map(|key| knob(key, "1 2 3 4 6 8 10", 0));
    assert_eq!([95.0, 94.9].map(|seconds| more(sql.clone(), [seconds, 99.0, 99.0], None)), [0, 2]);
    assert_eq!([None, Some(0), Some(1)].map(|case| more(rdd.clone(), [90.0, 80.0, 70.0], case)), [6, 4, 0]);
    assert_eq!(more(dial(0, 0), [50.0; 3], None), 0);
}

#[test]
fn a_local_jvm_becomes_one_executor_like_it_on_a_node_that_holds_three() {
    assert!(on_a_cluster(&busy(4, "")).unwrap().is_none());
    for (node_memory, node_gib) in [("8g", 19), ("64g", 64)] {
        let local = busy(4, &format!("cluster = {{ manager = 'local', node_memory = '{node_memory}' }}"));
        let off_heap = [("spark.memory.offHeap.enabled", "true"), ("spark.memory.offHeap.size", "1g")];
        let local = local.with(&[("spark.driver.memory", "6g"), (CORES, "3")]).unwrap().with(&off_heap).unwrap();
        let moved = on_a_cluster(&local).unwrap().unwrap();
        let layout = Layout::of(&moved).unwrap();
        assert_eq!((moved.cluster.manager, moved.cluster.node_memory_bytes), (Manager::Yarn, node_gib * GIB));
        assert_eq!((layout.executors(), layout.cores, layout.jvm.heap_bytes), (1, 3, 6 * GIB));
    }
}

#[test]
fn the_margin_is_kept_of_the_deadline_too() {
    let runtime_s = sizer(&busy(8, "")).try_count(&[], 2, false).unwrap().runtime_s.unwrap();
    let first = |share: f64| {
        // The driver's container would make more executors the cheaper cluster.
        let found = sized(&busy(8, &format!("limits = {{ executors = 2, deadline = {} }}", runtime_s / share)));
        assert!((found.clusters[0].scenario.study.limits.deadline_s.unwrap() - runtime_s / share).abs() < 0.01);
        (found.finding, found.clusters[0].count)
    };
    assert_eq!([0.85, 0.95].map(first), [(Finding::SettingsHelp, 2), (Finding::OverBudget, 2)]);
}

#[test]
fn a_sizing_says_if_nothing_needs_to_change_nothing_helps_or_memory_was_not_the_trouble() {
    let finding = |job: &Scenario| sized(job).finding;
    let least = busy(2, "").with(&[(HEAP, "512m"), ("step.1.task_heap", "0")]).unwrap();
    assert_eq!(finding(&least), Finding::AlreadySafe);
    let hopeless = sized(&set(&busy(2, ""), "step.1.task_heap", "100g"));
    assert!(hopeless.finding == Finding::NothingHelps && hopeless.cause.is_some());
    assert!(hopeless.tried.iter().all(|it| it.is_untuned) && hopeless.tried.len() == 4);
    assert_eq!(finding(&busy(2, "logged = [{ ending = 'failed', cause = 'disk_full' }]")), Finding::NotMemory);
    assert!(size_cluster(&least, seeds(1), &Stopped).is_err());
}

#[test]
fn todays_settings_are_charted_too_where_others_were_needed() {
    let untuned = |task_heap| {
        let found = sized(&set(&busy(2, ""), "step.1.task_heap", task_heap));
        assert!(
            found.clusters.iter().all(|it| assess(&it.scenario, 1).is_safe(found.margin)) && !found.clusters.is_empty()
        );
        found.tried.iter().filter(|it| it.is_untuned).count()
    };
    assert_eq!(["100m", "1200m"].map(untuned), [0, 4]);
}

#[test]
fn the_unknown_to_measure_is_the_most_harmful_unless_all_are_noise() {
    let answer = |job: &Scenario| SizedCluster {
        shape: String::new(),
        count: 1,
        changes: Vec::new(),
        outlook: edited(assess(job, 1).outlook, |it| it.gb_hours = 1.0),
        breaches: Vec::new(),
        scenario: job.clone(),
    };
    let named = |cpu_ns: f64, task_heap: &str, hoped_cost: Option<f64>| {
        let cpu = format!("[[assumed]]\nkey = 'step.1.cpu_ns_per_row'\nhigh = {cpu_ns}\n");
        let job = busy(4, &(cpu + &task_heap_between("0", task_heap)));
        let hoped = hoped_cost.map(|cost| tried(1, 1.0, cost));
        narrowing(&job, hoped.as_ref(), Some(&answer(&job)), 0).map(|it| (it.key, it.rules_out.is_some()))
    };
    let [cpu, heap] = ["step.1.cpu_ns_per_row", "step.1.task_heap"].map(|key| Some((key.to_owned(), false)));
    assert_eq!([named(1.04e6, "100m", None), named(1.06e6, "100m", None)], [None, cpu.clone()]);
    assert_eq!([named(1.2e6, "500m", None), named(1.6e6, "500m", None)], [heap.clone(), cpu]);
    // A cheaper cluster is ruled out only by a failure, and only if it would have saved over a twentieth.
    assert_eq!(named(1.6e6, "3g", Some(0.949)), Some(("step.1.task_heap".into(), true)));
    assert_eq!([named(1.6e6, "3g", Some(0.95)), named(1e6, "500m", Some(0.5))], [heap.clone(), heap]);
}

/// As `busy`, and then its executors wait for the driver, so that many of them cost more than a few.
fn waiting(tasks: u32, wait_s: u32, more: &str) -> Scenario {
    let sources = format!(
        "source = [
          {{ name = 'events', rows = 800_000, payload_bytes = 8, partitions = {tasks} }},
          {{ name = 'few', rows = 9, payload_bytes = 8, partitions = 1 }},
        ]"
    );
    let steps = format!(
        "step = [{{ op = 'project', cpu_ns_per_row = 1e6 }}, {{ op = 'project', input = 'few', wait = {wait_s} }}]"
    );
    job(&format!("{sources}\n{steps}\n{more}"))
}

#[test]
fn counts_stop_at_a_third_of_the_deadline_once_they_cost_more() {
    let last = |job: Scenario| sizer(&job).ladder(&[], false).last().unwrap().count;
    // Three, four and six executors take about 335, 300 and 270 s.
    assert_eq!([960, 870].map(|seconds| last(waiting(48, 200, &format!("limits.deadline = {seconds}")))), [4, 6]);
    assert!(last(busy(48, "limits.deadline = '9h'")) > 3, "each still saves on the driver");
}

/// It writes about 40 MiB of shuffle files.
fn shuffling(local_disk: &str, more: &str) -> Scenario {
    let rest = "step = [{ op = 'repartition', partitions = 32 }]\nlimits.keep = ['spark.io.compression.codec']";
    let job = job(&format!("{EVENTS}\n{rest}\ncluster.local_disk = '{local_disk}'\n{more}"));
    set(&job, "source.events.partitions", "32")
}

#[test]
fn more_machines_cure_a_full_disk_and_are_no_part_of_a_shapes_settings() {
    let tried = sizer(&shuffling("10m", "")).ladder(&[], false);
    assert!(tried[..4].iter().all(|it| !it.status.is_safe()) && tried.last().unwrap().status.is_safe(), "{tried:?}");
    let settings = |job: Scenario| sizer(&job).settings_for(&Vec::new());
    assert_eq!(
        settings(shuffling("60m", "growth = { factor = 4, keys = 1 }")),
        Some(vec![]),
        "its nodes grow with the data"
    );
    assert_eq!(settings(set(&on_glue(&shuffling("1g", "")), "cluster.local_disk", "12m")), Some(vec![]));
}

#[test]
fn with_one_shape_clearly_faster_counts_fill_the_three_answers() {
    let job = waiting(240, 1, "limits.keep = ['spark.executor.memory']");
    let found =
        Vec::from_iter(sized(&job).clusters.iter().map(|it| (it.count, it.outlook.runtime_s, it.outlook.cost())));
    assert!(found.len() == 3 && found.windows(2).all(|it| it[1].1 < 0.7 * it[0].1 && it[1].2 > it[0].2), "{found:?}");
}

#[test]
fn shapes_that_are_in_time_come_first_and_of_late_ones_only_the_fastest_is_given() {
    let shapes = |deadline| {
        let job = on_glue(&busy(64, &format!("limits = {{ executors = 3, deadline = '{deadline}' }}")));
        let found = size_cluster(&job, seeds(1), &()).unwrap();
        let fastest_s = found.tried.iter().filter_map(|it| it.runtime_s).fold(f64::INFINITY, f64::min);
        let is_fastest = crate::tie::is_tie(found.clusters[0].outlook.runtime_s, fastest_s);
        (found.finding, Vec::from_iter(found.clusters.into_iter().map(|it| it.shape)), is_fastest)
    };
    let (finding, in_time, _) = shapes("40s");
    assert!(
        finding == Finding::SettingsHelp && in_time.iter().all(|shape| !["G.1X", "G.2X"].contains(&&**shape)),
        "{in_time:?}"
    );
    assert!(["G.4X", "G.8X"].iter().all(|shape| in_time.contains(&shape.to_string())), "{in_time:?}");
    let (finding, late, is_fastest) = shapes("1s");
    assert_eq!((finding, late.len(), is_fastest), (Finding::OverBudget, 1, true));
}

#[test]
fn the_cluster_that_an_unknown_rules_out_is_the_cheapest_of_all_that_were_tried() {
    let found = sized(&busy(2, &task_heap_between("0", "3g")));
    let least = found.tried.iter().filter_map(|it| it.cost).reduce(f64::min);
    assert_eq!(found.measure.unwrap().rules_out.unwrap().cost, least);
}

#[test]
fn an_unknown_that_can_only_make_the_job_late_does_not_keep_its_heap_large() {
    let slower = "[[assumed]]\nkey = 'step.1.cpu_ns_per_row'\nlow = 1e6\nhigh = 1e8\nworse = 'high'";
    let heap = |more: &str| {
        let found = sized(&busy(8, &format!("limits.deadline = '300s'\n{more}")));
        Layout::unchecked(&found.clusters[0].scenario).jvm.heap_bytes
    };
    assert!(heap("") < 2 * GIB && heap(slower) == heap(""), "{} and {}", heap(""), heap(slower));
}
