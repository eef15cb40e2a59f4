//! One run of a scenario.

use crate::{layout::Refusal, result::RunResult, scenario::Scenario, trace::Observer};

/// The seed that places keys as Spark's hashes place the scenario's own.
pub const DEFAULT_SEED: u64 = 0;

/// Why a scenario could not be run at all.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SimError {
    /// Spark or the cluster manager would not start it; the text is their reason.
    #[error("Spark would not start this job: {0}")]
    Refused(String),
    /// It is past one of the simulator's stated limits.
    #[error("{0}")]
    TooLarge(String),
}

impl From<Refusal> for SimError {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal.0)
    }
}

/// Runs the scenario. The same scenario, seed and release give the same result.
pub fn simulate(scenario: &Scenario, seed: u64) -> Result<RunResult, SimError> {
    observe(scenario, seed, &mut ())
}

/// Runs the scenario and tells the observer what happens.
pub(crate) fn observe(
    _scenario: &Scenario,
    _seed: u64,
    _observer: &mut dyn Observer,
) -> Result<RunResult, SimError> {
    todo!()
}
