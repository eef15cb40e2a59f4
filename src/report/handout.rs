//! Lessons as one HTML page that loads nothing and runs nothing.

use crate::chart::{Chart, container_to_scale, memory_over_time, task_timeline};
use crate::explain::{Container, Recording};
use crate::lesson::{Changes, Lesson, Page, Topic};
use crate::scenario::Scenario;
use crate::sim::{DEFAULT_SEED, SimError};
use askama::Template;
use base64::Engine;

#[derive(Template)]
#[template(path = "handout.html")]
struct Handout {
    sheets: Vec<Sheet>,
}

struct Sheet {
    page: Page,
    /// The job as a scenario file, to run at home.
    scenario: String,
    /// What the solution moves from the challenge's start.
    moves: Changes,
    pictures: [Picture; 2],
}

struct Picture {
    caption: &'static str,
    title: String,
    svg_base64: String,
}

fn chart(topic: Topic, scenario: &Scenario) -> Result<Chart, SimError> {
    let container = Container::of(scenario);
    if topic == Topic::Container || container.refusal.is_some() {
        return Ok(container_to_scale(&container));
    }
    let trace = Recording::default().run(scenario, DEFAULT_SEED)?;
    Ok(match topic {
        Topic::Driver => task_timeline(&trace),
        _ => memory_over_time(&trace),
    })
}

fn sheet(lesson: &Lesson) -> anyhow::Result<Sheet> {
    let page = lesson.page()?;
    let picture = |caption, scenario: &Scenario| -> anyhow::Result<Picture> {
        let chart = chart(page.about, scenario)?;
        Ok(Picture {
            caption,
            title: chart.title().into(),
            svg_base64: base64::engine::general_purpose::STANDARD.encode(chart.svg()),
        })
    };
    let mut moves = page.challenge.solution.clone();
    moves.retain(|change| !page.challenge.start.contains(change));
    Ok(Sheet {
        pictures: [
            picture("Before the change", &lesson.scenario)?,
            picture("After the change", &lesson.scenario.with(&page.change)?)?,
        ],
        scenario: lesson.scenario.to_toml(),
        moves,
        page,
    })
}

/// Each piece of a paragraph, and whether it stood in backticks.
fn pieces(text: &str) -> impl Iterator<Item = (bool, &str)> {
    [false, true].into_iter().cycle().zip(text.split('`'))
}

pub fn render(lessons: &[Lesson]) -> anyhow::Result<String> {
    let sheets = lessons.iter().map(sheet).collect::<Result<_, _>>()?;
    Ok(Handout { sheets }.render()?)
}
