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
    assert!(lessons.len() > 10);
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
fn a_job_that_never_starts_meets_no_goal() {
    let lesson = Lesson::parse(&text_of("02-sharing"), "02-sharing.toml").unwrap();
    let changes = lesson.over_start(&[change("spark.executor.memory", "100m")]);
    let verdict = lesson.judge(&changes.unwrap()).unwrap();
    assert!(verdict.goals.iter().all(|goal| !goal.met));
    assert!(verdict.goals[0].found.contains("would not start"));
}

#[test]
fn the_course_fits_ninety_minutes_and_the_outline_has_each_lesson_with_its_minutes() {
    let (lessons, guide) = (built_in(), include_str!("../../../../docs/teaching.md"));
    assert!(lessons.iter().map(Lesson::minutes).sum::<u32>() <= 85);
    for lesson in lessons {
        let row = format!("| {} | `{}` |", lesson.minutes(), lesson.id);
        assert!(guide.contains(&row), "{row}");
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
        ("32, 64, 128]", "32, 128]", "no stop at 64"),
        (r#"partitions" = 64 }"#, r#"partitions" = 64, "cluster.nodes" = 2 }"#, "no unlocked slider"),
    ] {
        let faults = edited(from, to).unwrap().faults().unwrap();
        assert!(faults.iter().any(|it| it.contains(fault)), "{to}: {faults:?}");
    }
}

#[test]
fn a_mistake_in_the_file_is_named() {
    for (from, to, cause) in [
        ("format = 1", "format = 2\nvideo = true", "in format 2"),
        ("minutes = 6", "minuets = 6", "minuets"),
        ("{before.heap}", "{before.heep}", "`heep` is no setting"),
        ("{before.heap}", "{later.heap}", "no run is named `later`"),
        ("before.disk_spill == 0", "before.disk_spill=0", "with spaces"),
        ("before.disk_spill == 0", "before.outcome < 3", "a word with a number"),
        (r#"{ "source.events.rows" ="#, "{ source.events.rows =", "needs quotes"),
        (r#"map = ["spark.sql"#, r#"map = ["x.sql"#, "needs a [[lesson.slider]]"),
        (r#"start = "after""#, r#"start = "x""#, "starts from `x`"),
    ] {
        let error = edited(from, to).and_then(|it| it.faults()).unwrap_err();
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
