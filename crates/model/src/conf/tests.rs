use super::*;
use crate::units::{KIB, MIB, parse_spark_size, parse_spark_time};

fn conf(version: (u8, u8), given: &[(&str, &str)]) -> Conf {
    let mut conf = Conf::new(SparkVersion(version.0, version.1));
    conf.overlay(given.iter().map(|(name, text)| Entry::new(name, text).unwrap()).collect());
    conf
}

#[test]
fn sizes_and_times_are_read_as_real_spark_read_them() {
    let trace = shufflesim_testing::read("tests/conformance/units.tsv");
    assert!(trace.lines().count() > 100);
    for line in trace.lines().skip(1) {
        let [_, unit, text, expected] = line.split('\t').collect::<Vec<_>>()[..] else { panic!("{line}") };
        let value = match unit {
            "b" => parse_spark_size(text, 1),
            "k" => parse_spark_size(text, KIB),
            "m" => parse_spark_size(text, MIB),
            "ms" => parse_spark_time(text, 1_000),
            _ => parse_spark_time(text, 1_000_000),
        };
        assert_eq!(value.map_or("refused".into(), |n| n.to_string()), expected, "{line:?}");
    }
}

#[test]
fn a_bare_number_is_in_the_settings_own_unit() {
    for (name, bytes) in [
        ("spark.executor.memoryOverhead", 2048 << 20),
        ("spark.shuffle.file.buffer", 2048 << 10),
        ("spark.memory.offHeap.size", 2048),
    ] {
        assert_eq!(conf((3, 5), &[(name, "2048")]).bytes(name), Some(bytes));
    }
    let cut = conf((3, 5), &[("spark.reducer.maxSizeInFlight", "1536k"), ("spark.shuffle.io.retryWait", "2500ms")]);
    assert_eq!(cut.bytes("spark.reducer.maxSizeInFlight"), Some(1 << 20));
    assert_eq!(cut.seconds("spark.shuffle.io.retryWait"), Some(2.0));
}

#[test]
fn defaults_follow_the_release() {
    assert!(
        !conf((3, 1), &[]).flag("spark.sql.adaptive.enabled") && conf((3, 2), &[]).flag("spark.sql.adaptive.enabled")
    );
    assert_eq!(conf((3, 5), &[]).float("spark.speculation.multiplier"), Some(1.5));
    assert_eq!(conf((4, 0), &[]).float("spark.speculation.multiplier"), Some(3.0));
    assert_eq!(conf((2, 4), &[]).bytes("spark.network.maxRemoteBlockSizeFetchToMem"), Some(i64::from(i32::MAX) - 512));
    assert_eq!(conf((3, 5), &[]).bytes("spark.buffer.pageSize"), None);
    assert_eq!(
        conf((4, 0), &[("spark.shuffle.file.buffer", "1m")]).bytes("spark.shuffle.file.merge.buffer"),
        Some(1 << 20)
    );
}

#[test]
fn a_setting_newer_than_the_release_does_nothing_and_says_so() {
    let name = "spark.executor.memoryOverheadFactor";
    let old = conf((3, 2), &[(name, "0.3")]);
    assert_eq!((old.float(name), old.given(name)), (Some(0.1), None));
    assert!(old.warnings()[0].contains("came with Spark 3.3"));
    assert_eq!(conf((3, 3), &[(name, "0.3")]).float(name), Some(0.3));
}

#[test]
fn an_old_name_works_but_yields_to_the_current_one() {
    let (old, new) = ("spark.yarn.executor.memoryOverhead", "spark.executor.memoryOverhead");
    assert_eq!(conf((3, 5), &[(old, "1g")]).bytes(new), Some(1 << 30));
    assert_eq!(conf((3, 5), &[(new, "2g"), (old, "1g")]).bytes(new), Some(2 << 30));
    assert_eq!(
        conf((3, 5), &[("spark.kryoserializer.buffer.mb", "0.064")]).bytes("spark.kryoserializer.buffer"),
        Some(64 << 10)
    );
}

#[test]
fn near_misses_name_the_setting_that_was_meant() {
    for (typed, meant) in [
        ("spark.sql.shuffle.partitons", "sql.shuffle.partitions"),
        ("spark.shuffle.partitions", "sql.shuffle.partitions"),
        ("sql.shuffle.partitions", "sql.shuffle.partitions"),
        ("sprak.executor.memory", "executor.memory"),
        ("spark.memory.offheap.size", "memory.offHeap.size"),
        ("spark.executor.memory.overhead", "executor.memoryOverhead"),
        ("spark.memory.memoryOverhead", "executor.memoryOverhead"),
        ("spark.shuffle.io.maxRetry", "shuffle.io.maxRetries"),
        ("spark.eventlog.enabled", "eventLog.enabled"),
    ] {
        assert!(matches!(classify(typed), Known::NearMiss(found) if found == meant), "{typed}: {:?}", classify(typed));
    }
}

#[test]
fn real_removed_and_vendors_settings_are_accepted_with_a_word() {
    for (name, expected) in [
        ("spark.eventLog.enabled", "no effect here: spark.eventLog.enabled"),
        ("spark.hadoop.fs.s3a.fast.upload", "are not simulated"),
        ("spark.shuffle.io.serverThreads", "are not simulated"),
        ("spark.sql.adaptive.rebalancePartitionsSmallPartitionFactor", "are not simulated"),
        ("spark.shuffle.memoryFraction", "removed in 3.0"),
        ("spark.shuffle.consolidateFiles", "since Spark 1.6"),
        ("spark.databricks.io.cache.enabled", "not a setting of Apache Spark"),
        ("spark.rapids.sql.enabled", "not a setting of Apache Spark"),
        ("hive.exec.dynamic.partition", "not a setting of Apache Spark"),
    ] {
        let warnings = conf((3, 5), &[(name, "true")]).warnings().join("\n");
        assert!(warnings.contains(expected), "{name}: {warnings}");
    }
}

#[test]
fn a_bare_off_heap_size_below_a_mib_gets_a_warning() {
    let warnings = conf((3, 5), &[("spark.memory.offHeap.size", "200000")]).warnings();
    assert!(warnings[0].contains("write 200000m"), "{warnings:?}");
}

#[test]
fn exactly_the_settings_that_the_engine_reads_are_marked_as_modelled() {
    let paths = ["crates/sim/src", "crates/model/src/layout"].map(|folder| shufflesim_testing::files(folder, "rs"));
    let engine = paths.concat().into_iter().filter(|path| !path.ends_with("tests.rs"));
    let engine = engine.chain([shufflesim_testing::in_workspace("crates/model/src/application/state.rs")]);
    let code: String = engine.map(|path| std::fs::read_to_string(path).unwrap()).collect();
    let named = |setting: &Setting| {
        let for_either_role = setting.name.replace(".executor.", ".{role}.").replace(".driver.", ".{role}.");
        [setting.name, &for_either_role].iter().any(|name| code.contains(&format!("\"{name}\"")))
    };
    let lends_its_value =
        |name| settings().any(|s| matches!(s.default, Fallback::SameAs(other) if other == name) && named(s));
    let wrong = settings().filter(|s| s.modelled != (named(s) || lends_its_value(s.name)));
    assert_eq!(wrong.map(|s| s.name).collect::<Vec<_>>(), [""; 0], "add or remove `.ignored()` in table.rs");
}
