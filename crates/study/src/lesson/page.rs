//! A lesson as the learner reads it, with its figures filled in from its runs.

use super::condition::all_hold;
use super::{Changes, Lesson, Slider, Topic};
use crate::scenario::InputError;
use serde::Serialize;

/// Texts are plain. An empty line parts paragraphs, and `backticks` mark code.
/// Every list of changes is laid over the lesson's own scenario.
#[derive(Clone, Debug, Serialize)]
pub struct Page {
    pub id: String,
    pub title: String,
    pub summary: String,
    pub minutes: u32,
    pub about: Topic,
    pub setup: String,
    pub change: Changes,
    pub question: String,
    pub choices: Vec<Prediction>,
    pub why: String,
    pub takeaway: String,
    pub sliders: Vec<Slider>,
    /// The keys of the two sliders that span the map, across and then up.
    pub map: Option<[String; 2]>,
    pub challenge: Challenge,
}

#[derive(Clone, Debug, Serialize)]
pub struct Prediction {
    pub text: String,
    pub right: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Challenge {
    pub text: String,
    pub start: Changes,
    pub goals: Vec<String>,
    pub hint: String,
    pub solution: Changes,
    /// Why the solution works.
    pub answer: String,
}

impl Lesson {
    /// Runs the lesson's few scenarios.
    pub fn page(&self) -> Result<Page, InputError> {
        let (table, runs) = (&self.table, self.runs()?);
        let fill = |template: &str| runs.fill(template).map_err(|e| self.error(e));
        let choices = table.choices.iter().map(|choice| {
            Ok(Prediction {
                text: fill(&choice.text)?,
                right: all_hold(&choice.when, &runs).map_err(|e| self.error(e))?,
            })
        });
        let challenge = &table.challenge;
        let goals = challenge.goals.iter().map(|goal| fill(&goal.text));
        Ok(Page {
            id: self.id.clone(),
            title: self.title().into(),
            summary: self.scenario.description.clone(),
            minutes: table.minutes,
            about: table.about,
            setup: fill(&table.setup)?,
            change: table.change.clone(),
            question: fill(&table.question)?,
            choices: choices.collect::<Result<_, InputError>>()?,
            why: fill(&table.why)?,
            takeaway: fill(&table.takeaway)?,
            sliders: table.sliders.clone(),
            map: table.map.clone(),
            challenge: Challenge {
                text: fill(&challenge.text)?,
                start: self.start()?,
                goals: goals.collect::<Result<_, _>>()?,
                hint: fill(&challenge.hint)?,
                solution: self.solution()?,
                answer: fill(&challenge.answer)?,
            },
        })
    }
}
