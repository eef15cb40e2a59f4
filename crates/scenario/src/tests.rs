use super::*;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use shufflesim_testing::damaged;

pub const TEXT: &str = include_str!("../../../tests/fixtures/scenarios/every-section.toml");

fn scenario() -> Scenario {
    Scenario::parse(TEXT, "job.toml").unwrap()
}

/// All that a simulation reads.
fn meaning(s: &Scenario) -> String {
    let conf: std::collections::BTreeMap<_, _> = s.conf.entries().map(|e| (&e.name, &e.text)).collect();
    format!("{:?}", (&s.cluster, conf, &s.code, &s.profile, &s.sources, &s.steps))
}

#[test]
fn units_and_dotted_keys_are_read() {
    let s = scenario();
    assert_eq!(s.conf.int("spark.executor.cores"), Some(4));
    assert_eq!(s.sources[0].keys.distribution, Distribution::Zipf { count: 50_000, exponent: 1.1 });
    assert_eq!((s.code.task_heap_bytes, s.profile.cpu_speed), (100 << 20, 1.5));
    assert_eq!(s.study.sweep[0], ("spark.executor.memory".into(), "4g,8g".into()));
    assert_eq!((s.study.days[0].low, s.study.days[0].high), (2e6, 4e6));
    for rows in ["3e9", "3b", "3 billion", "3,000,000,000", "3_000_000_000", "3000m"] {
        assert_eq!(s.with(&[("source.orders.rows", rows)]).unwrap().sources[0].rows, 3_000_000_000);
    }
    for size in ["1.5g", "1536 MiB", "1.5GB", "1.5Gi", "1610612736"] {
        assert_eq!(s.with(&[("code.broadcast", size)]).unwrap().code.broadcast_bytes, 1536 << 20);
    }
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    let windows = Scenario::parse(&format!("\u{feff}{}", TEXT.replace('\n', "\r\n")), "job.toml").unwrap();
    assert_eq!((meaning(&windows), windows.to_toml()), (meaning(&scenario()), TEXT.into()));
}

#[test]
fn a_mistake_is_reported_with_its_line_its_text_and_what_to_do() {
    for (right, wrong, advice) in [
        ("nodes = 2", "nods = 2", "Did you mean `nodes`?"),
        ("nodes = 2", "nodes = 0", "a whole number from 1 to 100,000"),
        ("nodes = 2", "nodes\u{a0}= 2", "Type plain spaces"),
        ("nodes = 2", "```toml", "Remove Markdown's"),
        ("nodes = 2", "nodes = 2.5", "a whole number"),
        ("nodes = 2", "\"spark.task.cpus\" = 2", "belong under [conf]"),
        ("spark = \"3.5.7\"", "spark = \"1.6\"", "from 2.4 to 4.x"),
        ("node_memory = \"64g\"", "node_memory = 64", "for GiB write \"64g\""),
        ("node_memory = \"64g\"", "node_memory = 64g", "sizes in quotes"),
        ("spark.executor.cores = 4", "spark.executor.core = 4", "Did you mean spark.executor.cores?"),
        ("spark.executor.cores = 4", "spark.executor.cores = [2, 4]", "put it under [sweep]"),
        ("spark.executor.cores = 4", "spark.executor.memory = \"1g\"", "is given twice"),
        ("spark.executor.cores = 4", "spark.driver.memory = \"1.5g\"", "such as 1536m"),
        ("spark.executor.cores = 4", "spark.driver.memory = \"17t\"", "at most 16t"),
        ("spark.executor.cores = 4", "spark.memory.fraction = 1.2", "from 0 to 1"),
        ("cpu_speed = 1.5", "cpu_speed = 0", "a number from 0.001"),
        ("rows = 3_000_000", "rows = 3e14", "limit of 1.0 PiB"),
        ("rows = 3_000_000", "rows = 3.000", "a whole number"),
        ("compression_ratio = 2.0", "compression_ratio = nan", "must be a number"),
        ("compression_ratio = 2.0", "compression_ratio = \"2,5\"", "must be a number"),
        ("hot = [0.4]", "hot = [40]", "For 40% write 0.4"),
        ("hot = [0.4]", "hot = [0.6, 0.6]", "add up to 1 at most"),
        ("\"zipf\"", "\"uniform\"", "only zipf keys have an exponent"),
        ("op = \"join\"", "op = \"jion\"", "Did you mean `join`?"),
        ("with = \"users\"", "with = \"user\"", "Did you mean `users`?"),
        ("with = \"users\"", "with = \"lists\"", "a step above this one"),
        ("how = \"left\"", "wait = \"2s\"", "belongs on the last step of a job"),
        ("salt = 2", "level = \"DISK_ONLY\"", "It belongs on cache"),
        ("op = \"aggregate\"", "op = \"map_in_pandas\"", "Set language = \"python\""),
        ("name = \"lists\"", "name = \"users\"", "already names"),
        ("\"step.lists.salt\"", "\"step.list.salt\"", "Did you mean `lists`?"),
        ("\"spark.executor.cores\" = 2", "\"spark.executor.cores\" = 0", "from 1 to 4096"),
        ("[\"2m\", \"4m\"]", "[\"4m\", \"2m\"]", "[low, high]"),
        ("name = \"Orders\"", "format = 3", "Upgrade shufflesim"),
    ] {
        let line = TEXT[..TEXT.find(right).unwrap()].matches('\n').count() + 1;
        let error = Scenario::parse(&TEXT.replacen(right, wrong, 1), "job.toml").unwrap_err().to_string();
        assert!(
            error.starts_with(&format!("job.toml:{line}: ")) && error.contains(wrong) && error.contains(advice),
            "{error}"
        );
    }
}

#[test]
fn input_past_a_limit_is_refused_by_name() {
    for (more, expected) in [
        ("#".repeat(limits::SCENARIO_BYTES as usize), "larger than the limit"),
        (format!("measure = {}", "[".repeat(100_000)), "nest 80 deep"),
        ("[[step]]\nop = 'sort'\n".repeat(limits::STEPS), "at most 200,000"),
    ] {
        let error = Scenario::parse(&(TEXT.to_owned() + &more), "job.toml").unwrap_err().to_string();
        assert!(error.contains(expected) && error.len() < 1000, "{error}");
    }
}

#[test]
fn changes_reach_the_typed_values_and_the_written_file() {
    for (key, value) in [
        ("spark.executor.memory", "3g"),
        ("spark.executor.cores", "7"),
        ("spark.yarn.executor.memoryOverhead", "900"),
        ("spark.executor.extraJavaOptions", "-Da=\"b\" -XX:+UseG1GC"),
        ("cluster.spark", "2.4"),
        ("cluster.local_disk", "10g"),
        ("profile.cpu_speed", "2"),
        ("source.orders.keys.hot.0", "0.1"),
        ("source.orders.keys.hot.1", "0.1"),
        ("source.orders.keys.nulls", "0.1"),
        ("source.orders.keys.distribution", "unique"),
        ("source.2.keys.count", "9"),
        ("source.users.partitions", "3"),
        ("step.1.strategy", "broadcast"),
        ("step.lists.salt", "9"),
        ("heap_share", "0.7500"),
        ("variant", "Counted"),
    ] {
        let changed = scenario().with(&[(key, value)]).unwrap();
        assert_eq!(changed.value(key).as_deref(), Some(value));
        assert_ne!(meaning(&changed), meaning(&scenario()), "{key}");
        let text = changed.to_toml();
        assert_eq!(meaning(&Scenario::parse(&text, "saved.toml").unwrap()), meaning(&changed), "{text}");
        assert!(
            text.contains("# for containers") && text.contains("# the heap") && text.contains("rows = 3_000_000"),
            "{text}"
        );
    }
}

#[test]
fn a_variant_lies_under_the_other_changes_and_the_heap_share_over_them() {
    let changes = [
        ("heap_share", "0.75"),
        ("spark.executor.cores", "3"),
        ("spark.executor.memoryOverhead", "4g"),
        ("variant", "Counted"),
    ];
    let changed = scenario().with(&changes).unwrap();
    assert!(matches!(changed.steps[..], [Step { op: Op::Aggregate { .. }, .. }]));
    assert_eq!(changed.conf.int("spark.executor.cores"), Some(3));
    assert_eq!(changed.quantity("spark.executor.memory"), Some((Dimension::Bytes, (9u64 << 30) as f64)));
    assert_eq!(changed.quantity("spark.executor.memoryOverhead"), Some((Dimension::Bytes, (3u64 << 30) as f64)));
}

#[test]
fn a_changed_value_is_no_longer_marked_as_measured() {
    let imported = Scenario::parse(&TEXT.replace("# the heap", "# measured"), "job.toml").unwrap();
    let changed = imported.with(&[("spark.executor.memory", "3g")]).unwrap();
    assert!(changed.to_toml().contains("= \"3g\" # given\n"));
}

#[test]
fn a_key_that_is_taken_out_has_its_default() {
    let plain = scenario().with(&[("spark.executor.memory", "default"), ("step.2.salt", "default")]).unwrap();
    let values = ["spark.executor.memory", "step.2.salt", "spark.executor.memoryOverhead", "cluster.max_allocation"];
    assert_eq!(values.map(|key| plain.value(key).unwrap()), ["1g", "1", "384m", "64g"]);
}

#[test]
fn a_change_that_names_nothing_is_refused() {
    for (key, advice) in [
        ("salt", "such as cluster.nodes"),
        ("steps.1.salt", "Did you mean `step`?"),
        ("step.3.salt", "from 1 to 2"),
        ("step.1.level", "join has no key `level`"),
        ("source.orders.keys.hot.5", "from 0 to 1"),
        ("profile.cpu_sped", "Did you mean `cpu_speed`?"),
        ("variant", "there is no variant"),
    ] {
        let error = scenario().with(&[(key, "1")]).unwrap_err().to_string();
        assert!(error.contains(advice), "{error}");
    }
}

#[test]
fn a_scenario_can_be_shared_between_threads() {
    let s = scenario();
    assert_eq!(std::thread::scope(|scope| scope.spawn(|| s.name()).join().unwrap()), "Orders");
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::with_cases(600) })]

    #[test]
    fn a_damaged_file_gives_a_scenario_or_an_error_about_the_file(text in damaged(TEXT)) {
        match Scenario::parse(&text, "job.toml") {
            Ok(read) => prop_assert_eq!(meaning(&Scenario::parse(&read.to_toml(), "job.toml").unwrap()), meaning(&read)),
            Err(error) => prop_assert!(error.to_string().starts_with("job.toml")),
        }
    }

    #[test]
    fn a_damaged_change_is_refused_or_survives_saving(
        change in prop_oneof![damaged("source.orders.keys.hot.0=0.25"), damaged("step.1.partitions=12"), damaged("source.users.keys={ count = 5, hot = [0.5] }"), damaged("spark.executor.memory=8g")]
    ) {
        if let Ok(changed) = scenario().with(&[change.split_once('=').unwrap_or((&change, ""))]) {
            prop_assert_eq!(meaning(&Scenario::parse(&changed.to_toml(), "job.toml").unwrap()), meaning(&changed));
        }
    }
}
