//! What a command may replace, and what it leaves behind.

use super::desk::{Desk, log};
use std::fs;
use std::path::PathBuf;

pub const JOB: &str = r#"
[conf]
"spark.executor.memory" = "1g"

[[source]]
name = "orders"
rows = 100_000
payload_bytes = 100
partitions = 2

[[step]]
op = "repartition"
partitions = 4
"#;
const COMPARE: &str = "compare job.toml -c spark.executor.memory=2g --seeds 1 -o out";

impl Desk {
    pub fn with_job() -> Self {
        let desk = Self::new();
        desk.put("job.toml", JOB);
        desk
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn put(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    fn get(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// The exit code, standard output and standard error of a command line that runs in the folder.
    pub fn type_in(&self, line: &str) -> (i32, String, String) {
        let mut command = assert_cmd::cargo::cargo_bin_cmd!("shufflesim");
        let output = command.current_dir(self.0.path()).args(shell_words::split(line).unwrap()).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
    }

    fn names(&self, folder: &str) -> Vec<String> {
        let names =
            fs::read_dir(self.path(folder)).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
        let mut names: Vec<String> = names.filter(|name| name != ".shufflesim").collect();
        names.sort();
        names
    }
}

#[test]
fn only_force_replaces_a_file_that_is_not_our_own_result() {
    for (line, name) in [
        ("tune job.toml --seeds 1 --no-report --save mine", "mine"),
        ("lessons export lesson.toml --out mine", "mine"),
        (COMPARE, "out/report.md"),
        ("layout job.toml -o out", "out/job-layout.png"),
        ("explain job.toml -o out", "out/job-tasks.svg"),
        ("sweep job.toml --odds --seeds 2 -o out", "out/job-odds.csv"),
    ] {
        let desk = Desk::with_job();
        desk.put("lesson.toml", include_str!("../../lessons/01-container.toml"));
        desk.put(name, "my notes");
        let (code, _, errors) = desk.type_in(line);
        assert!(code == 2 && errors.contains(name) && errors.contains("--force"), "{line}: {errors}");
        assert_eq!(desk.get(name), "my notes");
        assert!(!name.starts_with("out/") || desk.names("out").len() == 1, "{line} wrote a part of its files");
        assert_eq!(desk.type_in(&format!("{line} --force")).0, 0, "{line}");
        assert_ne!(fs::read(desk.path(name)).unwrap(), b"my notes");
    }
}

#[test]
fn a_report_is_replaced_until_it_is_edited_and_the_answer_is_printed_either_way() {
    let desk = Desk::with_job();
    assert_eq!(desk.type_in(COMPARE).0, 0);
    assert_eq!(desk.type_in(&COMPARE.replace("2g", "3g")).0, 0);
    let edited = desk.get("out/report.md").replace("3g", "9g");
    desk.put("out/report.md", &edited);
    for line in [COMPARE, &COMPARE.replace("-o out", "-o job.toml/out")] {
        let (code, answer, errors) = desk.type_in(line);
        assert!(code == 2 && errors.starts_with("warning: not saved") && answer.contains("to 2g"), "{errors}");
    }
    assert_eq!(desk.get("out/report.md"), edited);
}

#[test]
fn an_input_or_an_event_log_is_not_replaced_even_by_force() {
    let desk = Desk::with_job();
    desk.put("submit.sh", "--executor-cores 2");
    fs::copy(log("standalone/group-hot-70"), desk.path("run.zstd")).unwrap();
    for (line, cause) in [
        ("tune job.toml --no-report --force --save ./job.toml", "is an input"),
        ("init --settings submit.sh --force --out submit.sh", "is an input"),
        ("init --force --out run.zstd", "is an event log"),
    ] {
        let (code, _, errors) = desk.type_in(line);
        assert!(code == 2 && errors.contains(cause), "{line}: {errors}");
    }
    assert_eq!([desk.get("job.toml"), desk.get("submit.sh")], [JOB, "--executor-cores 2"]);
}

#[test]
fn a_sweep_removes_what_the_last_one_left_and_nothing_else() {
    let desk = Desk::with_job();
    desk.put("out/job-sweep-notes.csv", "mine");
    let sweep = "sweep job.toml -o out --resolution 0 --vary spark.executor.memory=1g,2g";
    assert_eq!(desk.type_in(&format!("{sweep} --vary spark.io.compression.codec=lz4,zstd")).0, 0);
    assert!(desk.path("out/job-sweep-map.png").exists());
    assert_eq!(desk.type_in(sweep).0, 0);
    assert_eq!(
        desk.names("out"),
        ["job-sweep-notes.csv", "job-sweep.csv", "job-sweep.json", "job-sweep.png", "job-sweep.svg"]
    );
}

#[cfg(unix)]
#[test]
fn links_modes_and_streams_stay_what_they_are() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let desk = Desk::with_job();
    fs::set_permissions(desk.scenario(), fs::Permissions::from_mode(0o600)).unwrap();
    symlink("job.toml", desk.path("link")).unwrap();
    symlink("new.toml", desk.path("dangling")).unwrap();
    assert_eq!([desk.type_in("init -o link --force").0, desk.type_in("init -o dangling").0], [0, 0]);
    assert!(desk.path("link").is_symlink() && desk.path("dangling").is_symlink());
    assert_eq!(desk.get("job.toml"), desk.get("new.toml"));
    assert_eq!(desk.scenario().metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert!(desk.type_in("init -o /dev/stdout").1.starts_with(&desk.get("new.toml")));
}

#[test]
fn a_run_that_was_killed_between_its_files_leaves_a_folder_that_the_next_can_use() {
    let desk = Desk::with_job();
    assert_eq!(desk.type_in(COMPARE).0, 0);
    let (names, old) = (desk.names("out"), desk.get("out/report.md"));
    assert_eq!(desk.type_in(&COMPARE.replace("2g", "3g")).0, 0);
    // As if the second run had died before it moved this file to its place.
    fs::rename(desk.path("out/report.md"), desk.path("out/.shufflesim-new-a1b2c3")).unwrap();
    desk.put("out/report.md", &old);
    assert_eq!(desk.type_in(&COMPARE.replace("2g", "4g")).0, 0);
    assert!(desk.get("out/report.md").contains("=4g") && desk.names("out") == names);
}

#[test]
fn two_jobs_share_no_results_unless_told_to_and_then_it_is_said() {
    let desk = Desk::new();
    for file in ["a/job.toml", "b/job.toml", "a/job.toml", "etl.orders", "etl.users"] {
        desk.put(file, JOB);
        assert_eq!(desk.type_in(&format!("sweep {file} --odds --seeds 1")).0, 0);
    }
    let tables = Vec::from_iter(desk.names("output").into_iter().filter(|name| name.ends_with("odds.csv")));
    assert_eq!(tables, ["etl-orders-odds.csv", "etl-users-odds.csv", "job-2-odds.csv", "job-odds.csv"]);
    let said = ["a/", "b/"].map(|folder| desk.type_in(&COMPARE.replace("job.toml", &format!("{folder}job.toml"))).2);
    assert!(said[0].is_empty() && said[1].contains("replaces the results of a"), "{said:?}");
}
