use super::{Job, assert_has};

#[test]
fn a_report_has_every_section_and_the_command_that_makes_it_again() {
    let assumed = "\n[[assumed]]\nkey = 'source.events.keys.hot.0'\nwhy = 'a guess'\n";
    let job = Job::edited("group-hot-70", |text| text + assumed);
    let text = job.text("tune job.toml --seeds 2");
    assert_has(&text, &["output/job-tune/report.html"]);
    let (html, markdown) = (job.read("output/job-tune/report.html"), job.read("output/job-tune/report.md"));
    let sections = [
        "The change",
        "Before and after",
        "Where the outcome turns",
        "Memory over time",
        "Assumptions",
        "How far to trust this",
        "shufflesim tune job.toml --seeds 2",
    ];
    assert_has(&html, &sections);
    assert_has(&markdown, &sections);
    assert_eq!(html.matches("src=").count(), html.matches("src=\"data:").count());
    for name in ["crossover.png", "memory-before.png", "memory-after.png"] {
        assert_has(&markdown, &[name]);
        assert!(std::fs::read(job.path("output/job-tune").join(name)).unwrap().starts_with(b"\x89PNG"));
    }
    job.text("tune job.toml --seeds 2");
    assert_eq!(html, job.read("output/job-tune/report.html"));
}

#[test]
fn names_stay_text_and_secrets_stay_out() {
    let job = Job::edited("group-hot-70", |text| text.replace("group-hot-70", "<b>R&D</b> | [x](y)"));
    job.text("compare job.toml --seeds 1 -o out -c spark.executor.memory=2g -c spark.hadoop.fs.s3a.secret.key=hunter2");
    let (html, markdown) = (job.read("out/report.html"), job.read("out/report.md"));
    assert!(!html.contains("<b>") && !html.contains("hunter2") && !markdown.contains("hunter2"));
    assert_has(&markdown, &[r"\<b\>R\&D\</b\> \| \[x\](y)"]);
}

#[test]
fn the_crossover_chart_shows_the_day_that_fails() {
    let job = Job::edited("group-hot-70", |text| text + "\n[days]\n'source.events.rows' = [400_000, 3_000_000]\n");
    let light = "-c source.events.rows=400000";
    assert_eq!(job.code(&format!("run job.toml --check --seeds 1 {light}")), 0);
    job.text(&format!("tune job.toml --seeds 4 {light}"));
    let markdown = job.read("output/job-tune/report.md");
    assert_has(&markdown, &["fails (heap OOM) below", "on the input that went worst"]);
}
