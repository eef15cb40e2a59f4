//! `init`, `schema`, and the overlay that every command takes.

use assert_cmd::cargo::cargo_bin_cmd;

const SUBMIT: &str = "tests/fixtures/settings/submit.sh";
const COUNTS: &str = "tests/fixtures/keys/counts.csv";

/// The exit code, standard output and standard error.
fn shufflesim(args: &[&str], stdin: impl Into<Vec<u8>>) -> (i32, String, String) {
    let output = cargo_bin_cmd!("shufflesim").args(args).write_stdin(stdin).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

fn init(args: &[&str], stdin: impl Into<Vec<u8>>) -> toml::Table {
    let (code, text, errors) = shufflesim(&[&["init"], args].concat(), stdin);
    assert_eq!(code, 0, "{errors}");
    text.parse().unwrap()
}

#[test]
fn init_describes_the_data_and_sizes_a_cluster_for_the_executors() {
    let file =
        init(&["--data", "1g", "--rows", "1m", "--hot", "40%", "--executors", "20", "--executor-memory", "24g"], "");
    let source = &file["source"][0];
    assert_eq!(source["rows"].as_integer(), Some(1_000_000));
    assert_eq!(source["payload_bytes"].as_integer(), Some(1073 - 8));
    assert_eq!(source["keys"]["hot"][0].as_float(), Some(0.4));
    assert_eq!(file["cluster"]["nodes"].as_integer(), Some(10));
}

#[test]
fn init_keeps_an_existing_file_unless_forced() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let args = ["init", "--out", file.path().to_str().unwrap(), "--force"];
    assert_eq!(shufflesim(&args[..3], "").0, 2);
    assert_eq!(std::fs::read_to_string(&file).unwrap(), "");
    assert_eq!(shufflesim(&args, "").0, 0);
    assert!(std::fs::read_to_string(&file).unwrap().contains("[[step]]"));
}

#[test]
fn conf_lies_over_standard_input_which_lies_over_an_earlier_file() {
    let args = ["--conf", "spark.executor.cores=2", "--settings", SUBMIT, "--settings", "-"];
    let conf = &init(&args, "SET spark.sql.shuffle.partitions=50; SET spark.executor.cores=3;")["conf"];
    assert_eq!(conf["spark.executor.memory"].as_str(), Some("6g"));
    assert_eq!(conf["spark.sql.shuffle.partitions"].as_integer(), Some(50));
    assert_eq!(conf["spark.executor.cores"].as_integer(), Some(2));
}

#[test]
fn key_counts_in_utf_16_read_as_in_utf_8() {
    let text = format!("\u{feff}{}", std::fs::read_to_string(COUNTS).unwrap());
    let wide: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let file = init(&["--rows", "3m", "--keys", "events=-"], wide);
    assert_eq!(file, init(&["--rows", "3m", "--keys", COUNTS], ""));
    assert_eq!(file["source"][0]["keys"]["values"][1].as_str(), Some("müller"));
    assert_eq!(file["source"][0]["keys"]["hot"][0].as_float(), Some(0.4));
}

#[test]
fn bad_input_exits_with_2_and_names_the_cause() {
    for (args, stdin, cause) in [
        (&["run", "missing.toml"][..], &b""[..], "cannot read missing.toml"),
        (&["run", "-"], b"", "a scenario needs `source`"),
        (&["run", "-"], b"name = \"\xe9\"", "not UTF-8"),
        (&["run", SUBMIT], b"", "submit.sh:4: this is not valid TOML"),
        (&["init", "--conf", "spark.executor.memory"], b"", "KEY=VALUE"),
        (&["init", "--hot", "40"], b"", "For 40% write 0.4"),
        (&["init", "--keys", "nobody=-"], b"a,1", "The sources are `events`"),
        (&["init", "--settings", "-"], b"\n--num-executors x", "standard input:2: spark.executor.instances must be"),
    ] {
        let (code, output, errors) = shufflesim(args, stdin);
        assert!(code == 2 && output.is_empty() && errors.contains(cause), "{args:?}: {errors}");
    }
}

#[test]
fn schema_describes_settings_and_steps() {
    let schema: serde_json::Value = serde_json::from_str(&shufflesim(&["schema"], "").1).unwrap();
    assert!(schema["properties"]["conf"]["properties"]["spark.executor.memory"]["description"].is_string());
    assert_eq!(schema["$defs"]["step"]["anyOf"][0]["properties"]["op"]["enum"][0], "repartition");
}

#[test]
fn every_commands_help_has_an_example() {
    let help = shufflesim(&["--help"], "").1;
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let commands: Vec<&str> = listed
        .filter_map(|line| line.strip_prefix("  ")?.split(' ').next())
        .filter(|name| !["", "help"].contains(name))
        .collect();
    assert!(commands.contains(&"run"));
    for command in commands {
        let help = shufflesim(&[command, "--help"], "").1;
        assert!(help.contains("Example") && help.contains(&format!("  shufflesim {command}")), "{help}");
    }
}

#[test]
fn every_kind_of_starter_runs_without_a_warning() {
    for job in [
        "aggregate",
        "collect-list",
        "join",
        "sort",
        "window",
        "repartition",
        "group-by-key",
        "reduce-by-key",
        "apply-in-pandas",
    ] {
        let (_, starter, _) = shufflesim(&["init", "--job", job, "--data", "1g", "--hot", "0.01"], "");
        let (code, result, errors) = shufflesim(&["run", "-", "--json"], starter);
        let result: serde_json::Value = serde_json::from_str(&result).unwrap();
        assert_eq!((code, errors.as_str(), result["outcome"].as_str()), (0, "", Some("success")), "{job}");
    }
}

#[test]
fn the_settings_that_were_read_are_printed_with_their_places() {
    let desk = super::desk::Desk::with_job();
    desk.put("submit.sh", "spark-submit \\\n  --executor-memory 2g job.py");
    desk.put("job.py", "b.config('spark.driver.memory', '9g').config('spark.task.cpus', 1)");
    let (code, _, errors) = desk.type_in("run job.toml --settings job.py --settings submit.sh");
    assert!(code == 0 && errors.contains("spark.executor.memory=2g  (line 2, --executor-memory)"), "{errors}");
    assert!(errors.contains("job.py:1: spark.driver.memory has no effect"), "{errors}");
}
