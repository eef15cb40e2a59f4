//! A lesson's part of the handout.

use super::{Changes, Lesson, Page, Topic};
use crate::explain::{Container, Recording, Trace};
use crate::scenario::Scenario;
use crate::sim::{DEFAULT_SEED, SimError};

/// A lesson with its figures filled in, and the runs that its pictures show.
pub struct Sheet {
    pub page: Page,
    pub scenario: Scenario,
    /// What the solution moves from the challenge's start.
    pub moves: Changes,
    /// Before the change, and after it.
    pub illustrations: [Illustration; 2],
    /// One for each of the page's `quoted_runs`.
    pub further: Vec<Illustration>,
}

pub enum Illustration {
    Container(Box<Container>),
    Run(Box<Trace>),
}

fn illustration(topic: Topic, scenario: &Scenario) -> Result<Illustration, SimError> {
    let container = Container::of(scenario);
    if topic == Topic::Container || container.refusal.is_some() {
        return Ok(Illustration::Container(container.into()));
    }
    Ok(Illustration::Run(Recording::default().run(scenario, DEFAULT_SEED)?.into()))
}

impl Lesson {
    /// Runs all that the handout shows of it.
    pub fn sheet(&self) -> anyhow::Result<Sheet> {
        let page = self.page()?;
        let mut moves = page.challenge.solution.clone();
        moves.retain(|change| !page.challenge.start.contains(change));
        let after = self.scenario.with(&page.change)?;
        let illustrations = [illustration(page.about, &self.scenario)?, illustration(page.about, &after)?];
        let quoted =
            page.quoted_runs.iter().map(|run| Ok(illustration(page.about, &self.scenario.with(&run.changes)?)?));
        let further = quoted.collect::<anyhow::Result<_>>()?;
        Ok(Sheet { page, scenario: self.scenario.clone(), moves, illustrations, further })
    }
}
