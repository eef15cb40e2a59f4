//! An assessment's cases as single runs, each with what a choice must do in it.

use crate::assessment::{Assessment, Case, edges, is_thorough, size};
use crate::scenario::Scenario;

/// What a case asks of a run, beside losing no task.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Demand {
    /// The margin, and room for the model's error.
    Room,
    /// Nothing, as the unknowns are at their worst.
    Edge,
    /// Nothing, with a slightly larger heap than in the case at this place.
    LargerHeap(usize),
}

type DemandedCases = Vec<(Case, Demand)>;

#[derive(Clone)]
pub struct Demands {
    /// The cases themselves come first.
    pub all: DemandedCases,
    /// The place of the case that went worst today.
    worst: usize,
}

impl Demands {
    pub fn of(Assessment { cases, worst, .. }: &Assessment) -> Self {
        let mut all = Vec::from_iter(cases.iter().map(|case| (case.clone(), Demand::Room)));
        let thorough = || cases.iter().enumerate().filter(|(place, case)| is_thorough(*place, case));
        for (_, Case { scenario, seed }) in thorough() {
            let at_edges = edges(scenario, true).into_iter().map(|(_, scenario)| Case { scenario, seed: *seed });
            all.extend(at_edges.map(|case| (case, Demand::Edge)));
        }
        all.extend(thorough().map(|(place, case)| (case.clone(), Demand::LargerHeap(place))));
        Self { all, worst: worst.unwrap_or(0) }
    }

    /// What a search runs, and what then certifies its answer. `job` is what the cases are forms of.
    pub fn split(&self, job: &Scenario) -> (DemandedCases, DemandedCases) {
        let Case { scenario: first, seed } = &self.all[0].0;
        let case = |scenario, demand| (Case { scenario, seed: *seed }, demand);
        if size::is_sample(first) {
            let (all, worst) = (size::all_queries(first), &self.all[self.worst].0);
            let at_edges = if first.sample.is_some() { edges(&all, true) } else { Vec::new() };
            let at_edges = at_edges.into_iter().map(|(_, scenario)| case(scenario, Demand::Edge));
            return (
                self.all.clone(),
                [(Case { scenario: size::whole(&worst.scenario), seed: worst.seed }, Demand::Room)]
                    .into_iter()
                    .chain(at_edges)
                    .collect(),
            );
        }
        let Some(sampled) = self.changed(|scenario| Some(size::quick(scenario))).filter(|_| size::is_wide(job)) else {
            return (self.all.clone(), Vec::new());
        };
        let moved = |(case, demand): &(Case, Demand)| match demand {
            Demand::LargerHeap(usual) => (case.clone(), Demand::LargerHeap(usual + self.all.len())),
            _ => (case.clone(), *demand),
        };
        (sampled.all, self.all.iter().map(moved).collect())
    }

    /// Those beside the seeds, in words.
    pub fn names(&self, seed_count: u32) -> Vec<String> {
        let count = |wanted| self.all.iter().filter(|(_, demand)| *demand == wanted).count();
        let names = [
            (
                count(Demand::Room) > seed_count as usize,
                "a run in which all that varies between runs is at its highest",
            ),
            (count(Demand::Edge) > 0, "the worst case for everything that was not measured"),
        ];
        names.into_iter().filter(|name| name.0).map(|name| name.1.into()).collect()
    }

    /// `None` if the change does not apply to every case.
    pub fn changed(&self, change: impl Fn(&Scenario) -> Option<Scenario>) -> Option<Self> {
        let changed = |(case, demand): &(Case, Demand)| {
            Some((Case { scenario: change(&case.scenario)?, seed: case.seed }, *demand))
        };
        Some(Self { all: self.all.iter().map(changed).collect::<Option<_>>()?, worst: self.worst })
    }
}
