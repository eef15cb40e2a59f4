//! Before against after, and what each change contributed, alone and left out.

mod assumptions;
mod effect;
#[cfg(test)]
mod tests;

pub use crate::scenario::{ChangeKind, ChangeSide, ScenarioChange, diff};
pub use assumptions::{Flip, Sensitivity, sensitivities};
pub use effect::{Role, Shift, effect};

use crate::assessment::{Assessment, Case, Outlook, Seeds, Standing, size, worse_first};
use crate::conf::{self, Known};
use crate::scenario::{DayRange, Scenario, Section, UnknownInput};
use rayon::prelude::*;
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};

/// Each change that the model reads costs two sets of runs.
const MOST_CHANGES: usize = 64;
/// Past this many changes, finding each one's partners would take too many pairs.
const MOST_PAIRED: usize = 12;

#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    pub name: String,
    pub seeds: Seeds,
    pub before: Outlook,
    pub after: Outlook,
    pub changes: Vec<Contribution>,
    pub readings: Vec<Reading>,
    pub assumptions: Vec<Sensitivity>,
    /// Of before and of after.
    pub assessments: [Assessment; 2],
    #[serde(skip)]
    hardest: usize,
}

#[derive(Clone, Debug, Serialize)]
pub struct Contribution {
    #[serde(flatten)]
    pub change: ScenarioChange,
    pub role: Role,
    /// From before, to before with this change.
    pub alone: Vec<Shift>,
    /// From after with this change left out, to after.
    pub with_others: Vec<Shift>,
    /// Changes beside which it helps in a way that it does not alone.
    pub partners: Vec<String>,
}

/// Both sides, if the job is really the variant that an unknown names.
#[derive(Clone, Debug, Serialize)]
pub struct Reading {
    pub name: String,
    pub before: Outlook,
    pub after: Outlook,
}

/// Both forms of a job on the same seeds, and each change's part in the difference.
pub fn compare(before: &Scenario, after: &Scenario, seeds: Seeds) -> anyhow::Result<Comparison> {
    // A change to one query is lost on a sample that leaves that query out.
    let is_of_one_query = |change: &ScenarioChange| {
        let input = before.input(&change.key).or_else(|| after.input(&change.key));
        matches!(input, None | Some(UnknownInput::Value(Section::Source(_) | Section::Step(_), _)))
    };
    let before = &match diff(before, after).iter().any(is_of_one_query) {
        true => before.sampled(size::is_large(before), None),
        false => size::sample(before),
    };
    let after = &if size::is_sample(before) { size::like(after, before) } else { after.clone() };
    compare_by(before, after, seeds, |_, side| Assessment::of(side, seeds))
}

/// `assess` is given 0 for before and 1 for after, so that it can answer with what it already knows.
pub(crate) fn compare_by(
    before: &Scenario,
    after: &Scenario,
    seeds: Seeds,
    assess: impl Fn(usize, &Scenario) -> anyhow::Result<Assessment> + Sync,
) -> anyhow::Result<Comparison> {
    let changes = diff(before, after);
    let simulated: Vec<usize> = (0..changes.len()).filter(|&i| unread_role(&changes[i]).is_none()).collect();
    anyhow::ensure!(
        simulated.len() <= MOST_CHANGES,
        "the scenarios differ in {} values, above the limit of {MOST_CHANGES}. Compare them in smaller steps",
        simulated.len()
    );
    // A value that is being compared must not be drawn anew for each day.
    let steady = |scenario: &Scenario| {
        let is_kept =
            |day: &&DayRange| changes.iter().all(|change| scenario.input(&change.key) != scenario.input(&day.key));
        scenario.with_days(scenario.study.days.iter().filter(is_kept).cloned().collect())
    };
    let (old, new) = rayon::join(|| assess(0, &steady(before)), || assess(1, &steady(after)));
    let assessments = [old?, new?];
    let mut blends = Blends { sides: &assessments, seeds, changes: &changes, outlooks: BTreeMap::new() };
    blends.outlooks.insert(Vec::new(), assessments[0].outlook.clone());
    blends.outlooks.insert(simulated.clone(), assessments[1].outlook.clone());
    Ok(Comparison {
        name: after.name.clone(),
        seeds,
        before: assessments[0].outlook.clone(),
        after: assessments[1].outlook.clone(),
        changes: blends.attribute(&simulated),
        readings: readings(before, after, seeds)?,
        assumptions: sensitivities(Some(before), after, seeds.first),
        hardest: hardest(&assessments),
        assessments,
    })
}

/// Each case of before with that of after. Only one side may have a heaviest day.
fn paired<T>([before, after]: [&[T]; 2]) -> impl Iterator<Item = [&T; 2]> {
    let count = before.len().min(after.len());
    before[before.len() - count..].iter().zip(&after[after.len() - count..]).map(Into::into)
}

/// Failures all end at a limit, so the room that is left after the change ranks them.
fn hardest([before, after]: &[Assessment; 2]) -> usize {
    let runs = paired([&before.runs, &after.runs]).enumerate();
    let worst = runs.min_by(|(_, a), (_, b)| Standing::of(a[0]).cmp(&Standing::of(b[0])).then(worse_first(a[1], b[1])));
    worst.map_or(0, |(place, _)| place)
}

impl Comparison {
    /// Each side on the day that shows best why the change is needed.
    pub(crate) fn hardest_cases(&self) -> [&Case; 2] {
        paired(self.assessments.each_ref().map(|side| &side.cases[..])).nth(self.hardest).expect("there is a seed")
    }
}

/// The role of a setting that no simulation reads.
fn unread_role(change: &ScenarioChange) -> Option<Role> {
    match conf::classify(&change.key) {
        _ if change.kind != ChangeKind::Setting => None,
        Known::Setting(setting) if setting.modelled => None,
        Known::Dead(_) => Some(Role::Placebo),
        _ => Some(Role::NotModelled),
    }
}

fn readings(before: &Scenario, after: &Scenario, seeds: Seeds) -> anyhow::Result<Vec<Reading>> {
    let mut readings = Vec::new();
    for unknown in &after.study.unknowns {
        let UnknownInput::Variant(name) = &unknown.input else { continue };
        let (Ok(before), Ok(after)) = (before.variant(name), after.variant(name)) else {
            continue;
        };
        let outlook = |scenario: &Scenario| Assessment::of(scenario, seeds).map(|found| found.outlook);
        readings.push(Reading { name: name.clone(), before: outlook(&before)?, after: outlook(&after)? });
    }
    Ok(readings)
}

/// Scenarios between before and after, each named by the changes made in it.
struct Blends<'a> {
    sides: &'a [Assessment; 2],
    seeds: Seeds,
    changes: &'a [ScenarioChange],
    outlooks: BTreeMap<Vec<usize>, Outlook>,
}

impl Blends<'_> {
    fn simulate(&mut self, wanted: impl Iterator<Item = Vec<usize>>) {
        let fresh: BTreeSet<_> = wanted.filter(|made| !self.outlooks.contains_key(made)).collect();
        let outlook = |made: Vec<usize>| {
            // A blend that is no valid scenario counts as one that does not start.
            let refused = || Outlook::of(&self.sides[0].cases[0].scenario, &[], &[]);
            let outlook = self.outlook(&made).unwrap_or_else(refused);
            (made, outlook)
        };
        let outlooks: Vec<_> = fresh.into_par_iter().map(outlook).collect();
        self.outlooks.extend(outlooks);
    }

    fn outlook(&self, made: &[usize]) -> Option<Outlook> {
        let made: Vec<bool> = (0..self.changes.len()).map(|i| made.contains(&i)).collect();
        let case = |[before, after]: [&Case; 2]| {
            let scenario = crate::scenario::blend(&before.scenario, &after.scenario, self.changes, &made).ok()?;
            Some(Case { scenario, seed: before.seed })
        };
        let cases: Vec<Case> =
            paired(self.sides.each_ref().map(|side| &side.cases[..])).map(case).collect::<Option<_>>()?;
        Some(Assessment::of_cases(cases, self.seeds).ok()?.outlook)
    }

    fn effect(&self, from: &[usize], to: &[usize]) -> Vec<Shift> {
        effect(&self.outlooks[from], &self.outlooks[to])
    }

    fn attribute(&mut self, simulated: &[usize]) -> Vec<Contribution> {
        let others = |i: usize| -> Vec<usize> { simulated.iter().copied().filter(|&j| j != i).collect() };
        self.simulate(simulated.iter().flat_map(|&i| [vec![i], others(i)]));
        let contribution = |(i, change): (usize, &ScenarioChange)| {
            let (alone, with_others) = match simulated.contains(&i) {
                true => (self.effect(&[], &[i]), self.effect(&others(i), simulated)),
                false => Default::default(),
            };
            let role = unread_role(change).unwrap_or(Role::of(&alone, &with_others));
            Contribution { change: change.clone(), role, alone, with_others, partners: Vec::new() }
        };
        let mut all: Vec<Contribution> = self.changes.iter().enumerate().map(contribution).collect();
        let active: Vec<usize> = simulated.iter().copied().filter(|&i| all[i].role != Role::Placebo).collect();
        for &i in &active {
            let partners = self.partners(i, &active, &all);
            all[i].partners = partners.iter().map(|&j| self.changes[j].key.clone()).collect();
        }
        all
    }

    fn partners(&mut self, i: usize, active: &[usize], all: &[Contribution]) -> Vec<usize> {
        let mut others: Vec<usize> = active.iter().copied().filter(|&j| j != i).collect();
        let helps = |shifts: &[Shift]| shifts.iter().any(|shift| shift.helps() == Some(true));
        if all[i].role == Role::Needed {
            others.retain(|&j| all[j].role <= Role::Needed);
        } else if !helps(&all[i].alone) && helps(&all[i].with_others) && active.len() <= MOST_PAIRED {
            let pair = |j: usize| vec![i.min(j), i.max(j)];
            self.simulate(others.iter().map(|&j| pair(j)));
            others.retain(|&j| helps(&self.effect(&[j], &pair(j))));
        } else {
            others.clear();
        }
        others
    }
}
