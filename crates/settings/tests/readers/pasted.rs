//! Text from a chat, a wiki or a web page, in any form or a mix of them.

use super::{assert_none, check, read, refused, warnings, words};
use shufflesim_settings::Context;

#[test]
fn every_way_of_typing_the_same_two_settings_reads_the_same() {
    let texts = [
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
        "--executor-memory 6G\nset spark.sql.shuffle.partitions=8; SET spark.sql.shuffle.partitions = 800; -- set spark.task.cpus=2",
        "/* SET spark.task.cpus=2;\n*/\n--set spark.task.cpus=2\nspark.executor.memory 6G\nSET `spark.sql.shuffle.partitions`=8;\nspark.sql(\"SET spark.sql.shuffle.partitions=800\")",
        "b.config(\"spark.executor.memory\", \"6G\").config('spark.sql.shuffle.partitions', 800).getOrCreate()",
        "conf.set(\"spark.executor.memory\",\n  \"6G\")\nspark.conf.set(\"spark.sql.shuffle.partitions\", 800)\ndf = spark.read.parquet(p)",
        "| Setting | Value |\n|---|---|\n| `spark.executor.memory` | 6G |\n| spark.sql.shuffle.partitions | 800 |",
        "gcloud dataproc jobs submit spark --properties=spark.executor.memory=6G,spark.sql.shuffle.partitions=800",
        "spark-submit ^\n  --executor-memory 6G ^\n  --conf spark.sql.shuffle.partitions=800 ^\n  C:\\jobs\\a.jar",
        "[me@edge ~]$ spark-submit --name <your name> --executor-memory 6G --conf spark.sql.shuffle.partitions=800 <app-jar>",
        "We run it so:\n\n```\nspark-submit --executor-memory 6G a.jar\n```\n\nThen:\n\n```sql\nSET spark.sql.shuffle.partitions=800;\n```",
        "spark-shell --executor-memory 6G\n\nfor (t <- tables) {\n  println(t)\n}\nspark.conf.set(\"spark.sql.shuffle.partitions\", 800)",
        "    executor_memory=\"6G\",\n    conf={\"spark.sql.shuffle.partitions\": 800},",
        "{\"executorMemory\": \"6G\"}\n--conf spark.sql.shuffle.partitions=800",
        "We pass --executor-memory 6G and --conf spark.sql.shuffle.partitions=800 to it.",
        "spark-submit --executor-memory 6G `# was --executor-memory 1g` \\\n --conf spark.sql.shuffle.partitions=800",
        "spark.executor.memory=6G, spark.sql.shuffle.partitions=800",
        "Name,Value\nspark.executor.memory,6G\n\"spark.sql.shuffle.partitions\",\"800\"",
        "\"spark.executor.memory\": \"6G\",\n\"spark.sql.shuffle.partitions\": \"800\",",
        "[('spark.executor.memory', '6G'), (u'spark.sql.shuffle.partitions', u'800')]",
        "  .config(\"spark.executor.memory\", \"6G\") \\\n  .config('spark.sql.shuffle.partitions', 800) \\",
        "spark:\n  executor:\n    memory: 6G\n  sql.shuffle.partitions: 800",
        "%%configure -f\n{\"executorMemory\": \"6G\", \"conf\": {\"spark.sql.shuffle.partitions\": 800}}",
    ];
    let of_spark = |text| {
        Vec::from_iter(words("pasted", text).split(' ').filter(|word| !word.starts_with("cluster.")).map(str::to_owned))
    };
    let wrong = texts.into_iter().filter(|text| of_spark(text) != ["executor.memory=6G", "sql.shuffle.partitions=800"]);
    assert_none(wrong.map(|text| format!("{text}\n  gave {}", words("pasted", text))));
}

#[test]
fn values_keep_their_spaces_and_special_meanings() {
    let options = "executor.extraJavaOptions=-XX:+UseG1GC -Da=b";
    check(
        "pasted",
        &[
            ("--conf \"spark.executor.extraJavaOptions -XX:+UseG1GC -Da=b\"", options),
            ("--conf spark.executor.extraJavaOptions='-XX:+UseG1GC \\\n-Da=b' \\\n", options),
            ("spark.executor.extraJavaOptions -XX:+UseG1GC \\\n  -Da\\=b", options),
            ("spark.executor.defaultJavaOptions -XX:+UseG1GC\nspark.executor.extraJavaOptions -Da=b", options),
            ("--conf spark.sql.autoBroadcastJoinThreshold=-1", "sql.autoBroadcastJoinThreshold=-1"),
            ("spark.sql.autoBroadcastJoinThreshold -1", "sql.autoBroadcastJoinThreshold=-1"),
            ("--master 'local[3]' --executor-cores 8", "cluster.manager=local executor.cores=3"),
            ("--master yarn-cluster a.py", "cluster.manager=yarn submit.deployMode=cluster cluster.language=python"),
            ("--master k8s://https://$HOST:443", "cluster.manager=kubernetes"),
        ],
    );
}

#[test]
fn a_setting_made_twice_follows_sparks_precedence_and_says_so() {
    for text in [
        "SPARK_EXECUTOR_MEMORY=10G\nspark-submit --executor-memory 6g",
        "--conf spark.executor.memory=10G\n--executor-memory 6g",
        "spark.executor.memory 10G\nspark.executor.memory 6g",
        "--executor-memory 10G\n.config(\"spark.executor.memory\", \"6g\")",
    ] {
        assert_eq!(words("pasted", text), "executor.memory=6g");
        assert!(
            warnings("pasted", text).contains("pasted:1: spark.executor.memory is `10G` here but `6g` on line 2"),
            "{text}"
        );
    }
    assert_eq!(words("pasted", "--executor-memory 6g --conf spark.executor.memory=1g"), "executor.memory=6g");
}

#[test]
fn a_running_session_changes_only_sql_settings() {
    let submit = "spark-submit --executor-memory 4g --driver-memory 2g\n";
    for late in [
        "spark.conf.set(\"spark.executor.memory\", \"16g\")",
        "SET spark.executor.memory=16g;",
        "spark.sql('set spark.executor.memory=16g')",
        "SparkSession.builder.config('spark.driver.memory', '16g').getOrCreate()",
    ] {
        let text = format!("{submit}{late}");
        assert_eq!(words("pasted", &text), "executor.memory=4g driver.memory=2g");
        assert!(warnings("pasted", &text).contains("pasted:2: spark."), "{late}");
    }
}

#[test]
fn sql_gives_the_values_that_stand_at_its_end() {
    check(
        "job.sql",
        &[
            (
                "SET hivevar:n=800;\nset spark.sql.shuffle.partitions = ${hivevar:n}\nSELECT 'it''s; SET a=1' FROM t;",
                "sql.shuffle.partitions=800",
            ),
            (
                "SET spark.sql.shuffle.partitions=8;\nRESET spark.sql.shuffle.partitions;",
                "sql.shuffle.partitions=default",
            ),
            (
                "SET spark.sql.files.maxPartitionBytes=\n  256MB; SET spark.sql.shuffle.partitions;",
                "sql.files.maxPartitionBytes=256MB",
            ),
            ("SET mapreduce.job.reduces=50;", "sql.shuffle.partitions=50"),
        ],
    );
    refused("job.sql", &[("SET spark.sql.shuffle.partitions=${n};", "`${n}` is a variable")]);
}

#[test]
fn the_environment_tab_gives_its_spark_properties_alone() {
    let tab = "Runtime Information\nName\tValue\nJava Version\t17\nSpark Properties\nName\tValue\n\
        spark.executor.memory\t6g\nspark.local.dir\tC:\\users\nspark.master\tyarn\nResource Profiles\n\tmemory: [amount: 6144]\n\
        System Properties\nspark.executor.cores\t9\nsun.java.command\tSparkSubmit --executor-memory 2g a.jar";
    let expected = "executor.memory=6g cluster.manager=yarn";
    check("tab.txt", &[(tab, expected), (&tab.replace('\t', "\n"), expected), (&tab.replace('\t', "    "), expected)]);
}

#[test]
fn what_is_ambiguous_or_wrong_is_named_with_its_line() {
    refused(
        "pasted",
        &[
            (
                "\n--executor-memory=${execMem}",
                "pasted:2: cannot read spark.executor.memory: `${execMem}` is a variable",
            ),
            ("--executor-memory\n--executor-cores 2", "pasted:1: cannot read spark.executor.memory: it has no value"),
            ("--executor-memmory 6g", "Did you mean --executor-memory?"),
            ("--executor-memory 1.5g", "such as 1536m"),
            ("spark.executor.memory = 20 (GiB)", "cannot read `20 (GiB)` as a size"),
            ("spark.sql.shuffle.partitions 1,000", "not `1,000`"),
            ("| spark.executor.memory | 4g | 8g |", "several values"),
            ("--conf spark.memory.offheap.size=1g", "Did you mean spark.memory.offHeap.size?"),
            ("set spark.sql.shuffle.partitons=8", "Did you mean spark.sql.shuffle.partitions?"),
            ("--properties-file other.conf --executor-cores 2", "`other.conf` holds settings too"),
            ("spark.task.cpus 2\n<name>spark.executor.memory</name>", "pasted:2: spark.executor.memory stands here"),
            ("[test]\nspark.task.cpus = 1\n[live]\nspark.task.cpus = 2", "does not say which"),
            ("ls -l", "holds no Spark settings"),
        ],
    );
    for (text, warning) in [
        ("spark-submit a.jar --executor-memory 6g", "comes after `a.jar`"),
        ("spark.executor.memory 4g # heap", "would be part of the value"),
        ("--conf executor.memory=2g", "Spark drops `executor.memory`"),
    ] {
        assert!(warnings("pasted", text).contains(warning), "{text}");
    }
}

#[test]
fn a_value_given_elsewhere_need_not_be_readable() {
    let context = Context { overridden: &["spark.executor.memory", "cluster.manager"], ..Context::default() };
    let settings = shufflesim_settings::read("--master $A --executor-memory $M --executor-cores 2", context).unwrap();
    assert_eq!(Vec::from_iter(settings.read.iter().map(|it| &it.name)), ["spark.executor.cores"]);
}

#[test]
fn each_setting_says_where_it_came_from() {
    let settings = read("pasted", "spark.task.cpus 2\nspark-submit \\\n  --num-executors 3").unwrap();
    assert_eq!(Vec::from_iter(settings.read.iter().map(|it| &it.source)), ["line 1", "line 3, --num-executors"]);
}
