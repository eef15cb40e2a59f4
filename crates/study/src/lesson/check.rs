//! Whether a lesson says what the engine does, and whether its challenge is a fair one.

use super::figure::Runs;
use super::{Changes, Lesson, Slider};
use crate::scenario::InputError;
use crate::words::and_list;
use std::fmt;

/// More task attempts than this are a blur when animated.
const MOST_TASKS: u64 = 2000;
const MOST_POSITIONS: usize = 2000;
const WINS_SHOWN: usize = 8;

/// The positions of the unlocked sliders that win, which shows a trainer any unintended answer.
pub struct Wins {
    pub tried: usize,
    pub positions: Vec<Changes>,
}

impl fmt::Display for Wins {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.tried == 0 {
            return write!(f, "Its sliders have too many positions to try them all.");
        }
        let values = |changes: &Changes| {
            let values: Vec<&str> = changes.iter().map(|(_, value)| value.as_str()).collect();
            format!("({})", values.join(", "))
        };
        let mut shown: Vec<String> = self.positions.iter().take(WINS_SHOWN).map(values).collect();
        shown.extend((self.positions.len() > WINS_SHOWN).then(|| "others".into()));
        let (wins, tried) = (self.positions.len(), self.tried);
        write!(f, "The challenge is won at {wins} of {tried} slider positions: {}.", and_list(&shown))
    }
}

impl Lesson {
    /// What is wrong with a lesson that can be read and run.
    pub fn faults(&self) -> Result<Vec<String>, InputError> {
        let mut runs = self.runs()?;
        let mut faults = Vec::new();
        for claim in &self.table.claims {
            if !claim.holds(&runs).map_err(|e| self.error(e))? {
                let sides = claim.sides(&runs).map_err(|e| self.error(e))?;
                faults.push(format!("the claim `{}` is false: {sides}", claim.text));
            }
        }
        let right = self.page()?.choices.iter().filter(|it| it.right).count();
        if right != 1 {
            faults.push(format!("{right} of the choices are right, and exactly one should be"));
        }
        for (name, played) in &runs.0 {
            let tasks = played.result.as_ref().map_or(0, |it| it.totals.metrics.tasks);
            if tasks > MOST_TASKS {
                faults.push(format!("the run `{name}` has {tasks} tasks; more than {MOST_TASKS} cannot be followed"));
            }
        }
        self.slider_faults(&runs, &mut faults)?;
        if self.judge_beside(&mut runs, &self.start()?)?.won {
            faults.push("the challenge is won at its start".into());
        }
        let verdict = self.judge_beside(&mut runs, &self.solution()?)?;
        for goal in verdict.goals.iter().filter(|goal| !goal.met) {
            faults.push(format!("the solution misses the goal \"{}\": {}", goal.text, goal.found));
        }
        for key in verdict.not_allowed {
            faults.push(format!("the solution changes `{key}`, which no unlocked slider moves"));
        }
        Ok(faults)
    }

    /// Every stop must be a valid value, and the runs that a learner is put in must be on stops.
    fn slider_faults(&self, runs: &Runs, faults: &mut Vec<String>) -> Result<(), InputError> {
        for Slider { key, values, .. } in &self.table.sliders {
            let mut stops = Vec::new();
            for value in values {
                let moved = self.scenario.with(&[(key, value)]);
                stops.push(moved.map_err(|e| self.error(e))?.value(key));
            }
            for name in ["before", "after", "start", "solution"] {
                let value = runs.named(name).map_err(|e| self.error(e))?.scenario.value(key);
                let missed = !stops.contains(&value) && !values.iter().any(|it| it == "default");
                if let Some(value) = value.filter(|_| missed) {
                    faults.push(format!("the slider for `{key}` has no stop at {value}, its value in `{name}`"));
                }
            }
        }
        Ok(())
    }

    pub fn wins(&self) -> Result<Wins, InputError> {
        let mut positions = vec![Changes::new()];
        for slider in self.table.sliders.iter().filter(|slider| !slider.locked) {
            if positions.len() * slider.values.len() > MOST_POSITIONS {
                positions.clear();
            }
            let further = |so_far: &Changes| -> Vec<Changes> {
                let stops = slider.values.iter().map(|it| (slider.key.clone(), it.clone()));
                stops.map(|stop| [so_far.as_slice(), &[stop]].concat()).collect()
            };
            positions = positions.iter().flat_map(further).collect();
        }
        let (mut runs, tried) = (self.runs()?, positions.len());
        let mut winning = Vec::new();
        for position in positions {
            if self.judge_beside(&mut runs, &self.over_start(&position)?)?.won {
                winning.push(position);
            }
        }
        Ok(Wins { tried, positions: winning })
    }
}
