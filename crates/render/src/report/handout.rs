//! Lessons as one HTML page that loads nothing and runs nothing.

use crate::chart::{container_to_scale, memory_over_time, task_timeline};
use crate::lesson::{Changes, Illustration, Page, Sheet, Topic};
use askama::Template;
use base64::Engine;

#[derive(Template)]
#[template(path = "handout.html")]
struct Handout<'a> {
    sheets: Vec<DrawnSheet<'a>>,
}

struct DrawnSheet<'a> {
    page: &'a Page,
    /// The job as a scenario file, to run at home.
    scenario: String,
    /// What the solution moves from the challenge's start.
    moves: &'a Changes,
    pictures: [Picture; 2],
}

struct Picture {
    caption: &'static str,
    title: String,
    svg_base64: String,
}

fn drawn(sheet: &Sheet) -> DrawnSheet<'_> {
    let picture = |(caption, side): (_, usize)| {
        let chart = match &sheet.illustrations[side] {
            Illustration::Container(container) => container_to_scale(container),
            Illustration::Run(trace) if sheet.page.about == Topic::Driver => task_timeline(trace),
            Illustration::Run(trace) => memory_over_time(trace),
        };
        let svg_base64 = base64::engine::general_purpose::STANDARD.encode(chart.svg());
        Picture { caption, title: chart.title().into(), svg_base64 }
    };
    let pictures = [("Before the change", 0), ("After the change", 1)].map(picture);
    DrawnSheet { page: &sheet.page, scenario: sheet.scenario.to_toml(), moves: &sheet.moves, pictures }
}

/// Each piece of a paragraph, and whether it stood in backticks.
fn pieces(text: &str) -> impl Iterator<Item = (bool, &str)> {
    [false, true].into_iter().cycle().zip(text.split('`'))
}

/// Lessons as one HTML page that needs no server.
pub fn render(sheets: &[Sheet]) -> anyhow::Result<String> {
    Ok(Handout { sheets: sheets.iter().map(drawn).collect() }.render()?)
}
