use super::read;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

const SCRIPT: &str = include_str!("../../../tests/fixtures/settings/submit.sh");

/// The changes as `key=value` words, without `spark.`.
fn changes(text: &str) -> String {
    let settings = read(text, "pasted", &[]).unwrap_or_else(|error| panic!("{text}: {error}"));
    let pairs = settings.changes.iter().map(|(k, v)| format!("{}={v}", k.trim_start_matches("spark.")));
    pairs.collect::<Vec<_>>().join(" ")
}

fn message(text: &str) -> String {
    read(text, "pasted", &[]).map_or_else(|error| error.to_string(), |settings| settings.warnings.join("\n"))
}

#[test]
fn every_way_of_typing_the_same_two_settings_reads_the_same() {
    for text in [
        "spark-submit --executor-memory 6G --conf spark.sql.shuffle.partitions=800 app.jar",
        "$SPARK_HOME/bin/spark-submit --executor-memory=6G --conf=spark.sql.shuffle.partitions=800",
        "nohup spark-submit --executor-memory '6G' -c \"spark.sql.shuffle.partitions=800\" a.jar > log 2>&1 &",
        "docker run --name a -v x.jar img bash ./bin/spark-submit --executor-memory 6G --conf spark.sql.shuffle.partitions=800",
        "bash -c \"spark-shell --executor-memory 6G --conf spark.sql.shuffle.partitions=800\"",
        "OPTS=\"--executor-memory 6G --conf spark.sql.shuffle.partitions=800\"\nspark-submit $OPTS a.jar",
        "OPTS=\"--executor-memory 6G \\\n  --conf spark.sql.shuffle.partitions=800\"",
        "OPTS=\"\n--executor-memory 6G\n--conf spark.sql.shuffle.partitions=800\n\"",
        "OPTS=(--executor-memory 6G --conf spark.sql.shuffle.partitions=800)",
        "--executor-memory 6G --conf \"spark.sql.shuffle.partitions 800\"",
        "--executor-memory 6G --conf spark.sql.shuffle.partitions = 800",
        "\"--conf\": \"spark.executor.memory=6G --conf spark.sql.shuffle.partitions=800\",",
        "{\"--conf\": \"spark.executor.memory=6G --conf spark.sql.shuffle.partitions=800\"}",
        "['spark-submit', '--executor-memory', '6G', '--conf', 'spark.sql.shuffle.partitions=800']",
        "spark-submit \\\n--executor-memory 6G \\ # it's big\n--conf spark.sql.shuffle.partitions=800 \\#分区数\napp.jar",
        "spark-submit \\ \r\n# --executor-memory 1g \\\r\n--executor-memory \\\r\n 6G\r\n--conf \\\r\n spark.sql.shuffle.partitions=800\r\n...",
        "spark-submit --jars a.jar, b.jar –executor-memory 6G —conf “spark.sql.shuffle.partitions=800”",
        "Here's mine: `spark-submit **--executor-memory 6G** --conf spark.sql.shuffle.partitions=800 ...`",
        "```bash\nspark-submit --executor-memory\u{a0}6G --conf spark.sql.shuffle.partitions=800\n```",
        "mem=6\nexport PARTS=${P:-800}\nspark-submit --executor-memory=${mem}G --conf spark.sql.shuffle.partitions=$PARTS",
        "spark.executor.memory = 6G (GiB)\n- spark.sql.shuffle.partitions: 800 (was 200)",
        "# defaults\nspark.executor.memory \t 6G  \n! old\nspark.sql.shuffle.partitions:8\\\n   00",
        "export SPARK_EXECUTOR_MEMORY=6G\nspark.sql.shuffle.partitions 800",
        "sparkConf:\n  \"spark.executor.memory\": \"6G\"\n  spark.sql.shuffle.partitions: 800",
        "executor:\n  memory: \"6G\"\nsparkConf:\n  spark.sql.shuffle.partitions: '800'",
        "{\"executorMemory\": \"6G\", \"conf\": {\"spark.sql.shuffle.partitions\": 800}}",
        "set spark.executor.memory=6G; SET spark.sql.shuffle.partitions = 800; -- set spark.task.cpus=2",
        "/* SET spark.task.cpus=2;\n*/\n--set spark.task.cpus=2\nSET `spark.executor.memory`=6G;\nspark.sql(\"SET spark.sql.shuffle.partitions=800\")",
        "b.config(\"spark.executor.memory\", \"6G\").config('spark.sql.shuffle.partitions', 800).getOrCreate()",
        "conf.set(\"spark.executor.memory\",\n  \"6G\")\nspark.conf.set(\"spark.sql.shuffle.partitions\", 800)\ndf = spark.read.parquet(p)",
        "| Setting | Value |\n|---|---|\n| `spark.executor.memory` | 6G |\n| spark.sql.shuffle.partitions | 800 |",
        "gcloud dataproc jobs submit spark --properties=spark.executor.memory=6G,spark.sql.shuffle.partitions=800",
    ] {
        assert_eq!(changes(text), "executor.memory=6G sql.shuffle.partitions=800", "{text}");
    }
}

#[test]
fn values_keep_their_spaces_and_special_meanings() {
    let options = "executor.extraJavaOptions=-XX:+UseG1GC -Da=b";
    for (text, expected) in [
        ("--conf \"spark.executor.extraJavaOptions -XX:+UseG1GC -Da=b\"", options),
        ("--conf spark.executor.extraJavaOptions='-XX:+UseG1GC \\\n  -Da=b' \\\n a.jar", options),
        ("spark.executor.extraJavaOptions -XX:+UseG1GC \\\n  -Da\\=b", options),
        ("--conf spark.sql.autoBroadcastJoinThreshold=-1", "sql.autoBroadcastJoinThreshold=-1"),
        ("spark.sql.autoBroadcastJoinThreshold -1", "sql.autoBroadcastJoinThreshold=-1"),
        ("spark.driver.maxResultSize=0g", "driver.maxResultSize=0g"),
        ("--master 'local[3]' --executor-cores 8", "cluster.manager=local executor.cores=3"),
        ("--master yarn-cluster a.py", "cluster.manager=yarn submit.deployMode=cluster cluster.language=python"),
        ("--master k8s://https://example.com:443", "cluster.manager=kubernetes"),
    ] {
        assert_eq!(changes(text), expected, "{text}");
    }
}

#[test]
fn a_setting_made_twice_follows_sparks_precedence_and_says_so() {
    for text in [
        "SPARK_EXECUTOR_MEMORY=10G\nspark-submit --executor-memory 6g",
        "--conf spark.executor.memory=10G\n--executor-memory 6g",
        "spark.executor.memory 10G\nspark.executor.memory 6g",
        "--executor-memory 10G\n.config(\"spark.executor.memory\", \"6g\")",
    ] {
        assert_eq!(changes(text), "executor.memory=6g");
        assert!(message(text).contains("pasted:1: spark.executor.memory is `10G` here but `6g` on line 2"), "{text}");
    }
    assert_eq!(changes("--executor-memory 6g --conf spark.executor.memory=1g"), "executor.memory=6g");
}

#[test]
fn what_is_ambiguous_or_wrong_is_named_with_its_line() {
    for (text, expected) in [
        (
            "\n--executor-memory=${execMem}",
            "pasted:2: cannot read spark.executor.memory: `${execMem}` depends on a variable",
        ),
        ("--executor-memory $(touch x)", "depends on a variable or command"),
        ("M=1g\nM=2g\n--executor-memory $M", "`M` has no single, plain value"),
        ("spark-submit a.jar --executor-memory 6g", "comes after `a.jar`"),
        ("--executor-memory\n--executor-cores 2", "pasted:1: cannot read spark.executor.memory: it has no value"),
        ("--executor-memmory 6g", "Did you mean --executor-memory?"),
        ("--executor-memory 1.5g", "such as 1536m"),
        ("spark.executor.memory = 20 (GiB)", "cannot read `20 (GiB)` as a size"),
        ("spark.sql.shuffle.partitions 1,000", "not `1,000`"),
        ("spark.executor.memory 4g # heap", "would be part of the value"),
        ("--conf spark.memory.offheap.size=1g", "Did you mean spark.memory.offHeap.size?"),
        ("set spark.sql.shuffle.partitons=8", "Did you mean spark.sql.shuffle.partitions?"),
        ("--conf spark.memory.memoryOverhead=0.2", "Did you mean spark.executor.memoryOverhead?"),
        ("--conf executor.memory=2g", "Spark drops `executor.memory`"),
        ("--properties-file other.conf", "is not opened"),
        ("<name>spark.executor.memory</name>", "is not read as a setting"),
        ("ls -l", "holds no Spark settings"),
    ] {
        assert!(message(text).contains(expected), "{text}: {}", message(text));
    }
}

#[test]
fn a_value_given_elsewhere_need_not_be_readable() {
    let settings = read("--executor-memory $M --executor-cores 2", "", &["spark.executor.memory"]).unwrap();
    assert_eq!(settings.changes, [("spark.executor.cores".into(), "2".into())]);
}

#[test]
fn secrets_reach_neither_the_changes_nor_the_warnings() {
    let text = "--conf spark.hadoop.fs.s3a.secret.key=hunter2 --conf spark.acme.key=hunter2 \
        --conf 'spark.executor.extraJavaOptions=-Ddb.password=hunter2 -XX:+UseG1GC'";
    assert_eq!(changes(text), "executor.extraJavaOptions=-Ddb.password=redacted -XX:+UseG1GC");
    assert!(message(text).contains("spark.hadoop.fs.s3a.secret.key") && !message(text).contains("hunter2"));
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::with_cases(400) })]

    #[test]
    fn damaged_text_gives_valid_settings_or_a_located_error(text in shufflesim_testing::damaged(SCRIPT)) {
        match read(&text, "pasted", &[]) {
            Ok(settings) => for (name, value) in settings.changes.iter().filter(|(name, _)| name.starts_with("spark.")) {
                prop_assert!(crate::conf::Entry::new(name, value).is_ok());
            },
            Err(error) => prop_assert!(error.to_string().starts_with("pasted")),
        }
    }
}
