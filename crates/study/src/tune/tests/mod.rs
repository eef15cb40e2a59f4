//! The steps of a search are tested on scripted runs, whose best point is known. Whole searches run on tiny jobs.

mod descents;
mod repairs;
mod searches;

use super::Watch;
use super::demands::Demands;
use super::knob::Tunable;
use super::lab::CandidateRuns;
use super::problem::Hazard;
use crate::fixtures::assess;
use crate::scenario::Scenario;

pub const HEAP: &str = "spark.executor.memory";
pub const OVERHEAD: &str = "spark.executor.memoryOverhead";
pub const CORES: &str = "spark.executor.cores";

pub struct Stopped;

impl Watch for Stopped {
    fn stopped(&self) -> bool {
        true
    }
}

pub fn lab(job: &Scenario, seed_count: u32) -> CandidateRuns<'static> {
    CandidateRuns::new(job.clone(), &Demands::of(&assess(job, seed_count)), 0.1, None, &())
}

pub fn knob(key: &str, rungs: &str, home: usize) -> Tunable {
    Tunable::new(key, (rungs.split(' ').map(Into::into).collect(), home)).up(&[Hazard::Heap]).economic()
}

/// One of three settings with eight rungs, which the search has no rule of its own for.
pub fn dial(nth: usize, home: usize) -> Tunable {
    let keys = ["spark.shuffle.sort.bypassMergeThreshold", "spark.shuffle.io.maxRetries", "spark.sql.broadcastTimeout"];
    knob(keys[nth], "1 2 3 4 5 6 7 8", home)
}
