use super::*;
use shufflesim_testing::{files, read};

fn built_in() -> Vec<Lesson> {
    let mut paths = files("lessons", "toml");
    paths.sort();
    paths.iter().map(|path| Lesson::parse(&read(path), &path.to_string_lossy()).unwrap()).collect()
}

fn text_of(id: &str) -> String {
    read(format!("lessons/{id}.toml"))
}

/// The spill lesson with one piece of its text replaced.
fn edited(from: &str, to: &str) -> Result<Lesson, InputError> {
    let text = text_of("04-spill");
    assert!(text.contains(from), "{from}");
    Lesson::parse(&text.replacen(from, to, 1), "mine.toml")
}

fn change(key: &str, value: &str) -> (String, String) {
    (key.into(), value.into())
}

#[test]
fn every_claim_holds_and_every_challenge_is_won_by_its_solution_but_not_at_its_start() {
    let lessons = built_in();
    assert_eq!(lessons.len(), 18);
    assert!(lessons.iter().all(|lesson| !lesson.table.rules.is_empty()));
    let faults = lessons.iter().map(|it| (&it.id, it.faults().unwrap()));
    let faults: Vec<_> = faults.filter(|(_, faults)| !faults.is_empty()).collect();
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn no_challenge_is_won_by_shrinking_the_data_or_adding_machines() {
    for lesson in built_in() {
        let rows = format!("source.{}.rows", lesson.scenario.sources[0].name);
        for cheat in [change(&rows, "1000"), change("cluster.nodes", "50")] {
            let mut changes = lesson.solution().unwrap();
            changes.push(cheat.clone());
            let verdict = lesson.judge(&changes).unwrap();
            assert!(!verdict.won, "{}", lesson.id);
            assert_eq!(verdict.not_allowed, [cheat.0], "{}", lesson.id);
        }
    }
}

#[test]
fn leaving_out_the_change_that_the_challenge_starts_from_is_a_cheat() {
    let lesson = Lesson::parse(&text_of("04-spill"), "04-spill.toml").unwrap();
    let verdict = lesson.judge(&[]).unwrap();
    assert!(verdict.goals.iter().all(|goal| goal.met));
    assert_eq!(verdict.not_allowed, ["source.events.rows"]);
    assert!(!verdict.won);
}

#[test]
fn a_job_that_never_starts_meets_no_goal_that_needs_a_run() {
    let lesson = Lesson::parse(&text_of("02-sharing"), "02-sharing.toml").unwrap();
    let changes = lesson.over_start(&[change("spark.executor.memory", "100m")]);
    let verdict = lesson.judge(&changes.unwrap()).unwrap();
    // Its slots are a matter of settings alone.
    assert_eq!(Vec::from_iter(verdict.goals.iter().map(|goal| goal.met)), [false, false, true, false]);
    assert!(verdict.goals[0].found.contains("would not start"));
}

#[test]
fn each_outline_takes_the_time_that_it_says_with_the_lessons_own_minutes() {
    let (lessons, guide) = (built_in(), include_str!("../../../../docs/reference/lessons.md"));
    let rows = guide
        .lines()
        .skip_while(|line| !line.starts_with("| Lesson | 2 h"))
        .skip(2)
        .take_while(|line| !line.is_empty());
    let rows = Vec::from_iter(rows.map(|row| Vec::from_iter(row.split('|').map(str::trim))));
    for (column, minutes) in [(2, 120), (3, 90), (4, 60)] {
        assert_eq!(rows.iter().filter_map(|row| row[column].parse::<u32>().ok()).sum::<u32>(), minutes);
    }
    for lesson in lessons {
        let (row, own) =
            (rows.iter().find(|row| row[1] == format!("`{}`", lesson.id)).unwrap(), lesson.minutes().to_string());
        assert!(row[2..5].iter().all(|cell| cell.is_empty() || *cell == own), "{row:?}");
    }
    let names = figure::OF_LAYOUT.iter().map(|it| it.0);
    for name in names.chain(figure::OF_RESULT.iter().map(|it| it.0)) {
        assert!(guide.contains(&format!("`{name}`")), "{name}");
    }
}

#[test]
fn the_text_and_the_right_choice_follow_the_run() {
    let right = |page: &Page| page.choices.iter().position(|choice| choice.right);
    let text = text_of("02-sharing");
    let page = Lesson::parse(&text, "a.toml").unwrap().page().unwrap();
    assert!(page.why.contains("With 8 it is 131.1 MiB"), "{}", page.why);
    assert_eq!(right(&page), Some(1));

    let roomy = text.replacen(r#"memory" = "2g""#, r#"memory" = "8g""#, 1);
    let page = Lesson::parse(&roomy, "a.toml").unwrap().page().unwrap();
    assert!(page.why.contains("With 8 it is 591.9 MiB"), "{}", page.why);
    assert_eq!(right(&page), Some(0));
}

#[test]
fn a_broken_lesson_is_told_what_is_broken() {
    for (from, to, fault) in [
        ("before.disk_spill == 0", "before.disk_spill > 1g", "is false: it is 0 B"),
        ("after.outcome == heap_oom", "after.outcome == success", "2 of the choices"),
        (r#"start = "after""#, r#"start = "before""#, "won at its start"),
        (r#"partitions" = 64 }"#, r#"partitions" = 16 }"#, "misses the goal"),
        ("after.outcome == heap_oom", "after.outcome == heap_ooom", "`heap_ooom` should be"),
        ("{before.heap}", "{after.disk_spill}", "its picture shows the run `before`"),
        ("yours.outcome == success", "yours.disk_spill == 0", "the rule `yours.disk_spill == 0` is false at"),
        ("{ then =", "{ when = [\"yours.slots > 99\"], then =", "never put to the test"),
        ("That is a spill.", "The sorter is the largest holder.", "no claim checks it"),
        ("You can give it", "That alone is not enough. You can give it", "nothing checks it"),
        ("hint =", "not_alone = ['spark.executor.cores']\nhint =", "is enough alone at"),
        ("32, 64, 128]", "32, 128]", "no stop at 64"),
        (r#"partitions" = 64 }"#, r#"partitions" = 64, "cluster.nodes" = 2 }"#, "no unlocked slider"),
    ] {
        let faults = edited(from, to).unwrap().faults().unwrap();
        assert!(faults.iter().any(|it| it.contains(fault)), "{to}: {faults:?}");
    }
}

#[test]
fn a_claim_about_the_holders_is_held_against_the_failure() {
    let text = text_of("14-reading-a-log").replace("largest_holder has sorter", "largest_holder has list");
    let faults = Lesson::parse(&text, "a.toml").unwrap().faults().unwrap();
    assert!(faults[0].contains("is false: it is aggregation sorter pages"), "{faults:?}");
}

#[test]
fn a_mistake_in_the_file_is_named() {
    for (from, to, cause) in [
        ("format = 2", "format = 3\nvideo = true", "in format 3"),
        ("minutes = 6", "minuets = 6", "minuets"),
        ("{before.heap}", "{before.heep}", "`heep` is no setting"),
        ("{before.heap}", "{later.heap}", "no run is named `later`"),
        ("before.disk_spill == 0", "before.disk_spill=0", "with spaces"),
        ("after.outcome == heap_oom", "before.outcome < 3", "a word with a number"),
        (r#"{ "source.events.rows" ="#, "{ source.events.rows =", "needs quotes"),
        (r#"map = ["spark.sql"#, r#"map = ["x.sql"#, "needs a [[lesson.slider]]"),
        (r#"start = "after""#, r#"start = "x""#, "starts from `x`"),
    ] {
        let error = edited(from, to).and_then(|it| it.page()).unwrap_err();
        let text = error.to_string();
        assert!(text.contains("mine.toml") && text.contains(cause), "{text}");
    }
}

#[test]
fn a_file_saved_on_windows_gives_the_same_page() {
    let page = |text: &str| {
        let page = Lesson::parse(text, "a.toml").unwrap().page().unwrap();
        serde_json::to_string(&page).unwrap()
    };
    let text = text_of("04-spill");
    assert_eq!(page(&format!("\u{feff}{}", text.replace('\n', "\r\n"))), page(&text));
}

#[test]
fn every_fault_of_a_lesson_is_listed_at_once() {
    let text = text_of("04-spill")
        .replace("{before.heap}", "{before.heep}")
        .replace("{after.disk_spill}", "{later.disk_spill}");
    let faults =
        Lesson::parse(&text.replace("after.failed_tasks == 0", "after.failed_tasks > 0"), "a.toml").unwrap().faults();
    let faults = faults.unwrap().join("\n");
    assert!(["`heep`", "`later`", "failed_tasks > 0` is false"].iter().all(|fault| faults.contains(fault)), "{faults}");
}

#[test]
fn two_braces_are_one_and_a_lone_closing_one_stays() {
    let page = edited("An executor", r#"{{"a": {before.slots}}} }} An executor"#).unwrap().page().unwrap();
    assert!(page.setup.starts_with(r#"{"a": 4} }} An executor"#), "{}", page.setup);
}

#[test]
fn a_run_that_the_text_quotes_can_be_shown() {
    let page = Lesson::parse(&text_of("07-hot-key"), "a.toml").unwrap().page().unwrap();
    let labels = Vec::from_iter(page.quoted_runs.iter().map(|run| run.label.as_str()));
    assert_eq!(labels, ["Heap 16g", "Heap 16g, Partitions 128"]);
}
