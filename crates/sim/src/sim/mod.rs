//! One run of a plan. It does no I/O, and knows nothing of the wall clock or of threads.

mod acquire;
mod bounds;
mod context;
mod driver;
mod executor;
mod fault;
mod headroom;
mod memory;
mod operators;
mod outputs;
mod task;
mod verdict;
mod warm_up;

#[cfg(test)]
mod conformance;
#[cfg(test)]
mod invariants;
#[cfg(test)]
mod properties;

pub use bounds::limit_events;
pub use headroom::limit_of;
pub use verdict::with_larger_heaps;

use crate::layout::Refusal;
use crate::plan::{self, Settings};
use crate::result::RunResult;
use crate::scenario::{Enforcement, Manager, Profile, Scenario};
use crate::trace::Observer;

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
    estimate(scenario, seed)
        .map(|result| verdict::beside_larger_heaps(scenario, verdict::across_ranges(scenario, result)))
}

/// Runs the scenario at the best estimate of each input alone.
pub fn estimate(scenario: &Scenario, seed: u64) -> Result<RunResult, SimError> {
    observe(scenario, seed, &mut ())
}

/// Runs the scenario and tells the observer what happens.
pub fn observe(scenario: &Scenario, seed: u64, observer: &mut dyn Observer) -> Result<RunResult, SimError> {
    run_within(bounds::most_events(), scenario, seed, observer)
}

/// As `observe`, and gives up after this many events.
pub fn run_within(
    most_events: u64,
    scenario: &Scenario,
    seed: u64,
    observer: &mut dyn Observer,
) -> Result<RunResult, SimError> {
    let settings = Settings::of(scenario)?;
    let plan = plan::plan(scenario, &settings, seed).map_err(SimError::TooLarge)?;
    bounds::check(&plan, &settings, most_events).map_err(SimError::TooLarge)?;
    let env = Env { scenario, settings: &settings, profile: &scenario.profile, seed, most_events };
    driver::Driver::new(&env, &plan, observer).run().map(|result| verdict::under_the_log(scenario, result))
}

/// What stays the same throughout a run.
pub(crate) struct Env<'a> {
    scenario: &'a Scenario,
    settings: &'a Settings,
    profile: &'a Profile,
    seed: u64,
    most_events: u64,
}

impl Env<'_> {
    fn is_local(&self) -> bool {
        self.scenario.cluster.manager == Manager::Local
    }

    fn is_strict(&self) -> bool {
        self.scenario.cluster.enforcement == Enforcement::Strict
    }

    /// The limit on an executor's resident memory, if anything enforces one.
    fn container_limit_bytes(&self) -> Option<u64> {
        let cluster = &self.scenario.cluster;
        let contained = matches!(cluster.manager, Manager::Yarn | Manager::Kubernetes);
        (contained && cluster.enforcement != Enforcement::None).then_some(self.settings.layout.container_bytes)
    }

    fn idle_heap_bytes(&self) -> f64 {
        if self.is_local() { self.profile.idle_driver_bytes } else { self.profile.idle_heap_bytes }
    }

    fn network_bytes_per_ns(&self) -> f64 {
        self.scenario.cluster.network_bytes_per_s.unwrap_or(self.profile.network_bytes_per_s) / 1e9
    }

    fn disk_bytes_per_ns(&self) -> f64 {
        self.scenario.cluster.disk_bytes_per_s.unwrap_or(self.profile.disk_bytes_per_s) / 1e9
    }

    /// The slots of a node when all executors run.
    fn tasks_on_a_node(&self) -> f64 {
        let layout = &self.settings.layout;
        let executors = layout.executors_wanted.min(layout.executors_fit).div_ceil(self.scenario.cluster.nodes);
        f64::from(executors) * f64::from(layout.slots)
    }

    /// The setting that shrinks fetch buffers of this size: the window, unless blocks exceed it.
    fn direct_lever(&self, direct_bytes: u64, tasks: u32) -> &'static str {
        let windows_bytes = 3.0 * self.settings.fetch.window_bytes * f64::from(tasks);
        if direct_bytes as f64 > windows_bytes {
            "spark.network.maxRemoteBlockSizeFetchToMem"
        } else {
            "spark.reducer.maxSizeInFlight"
        }
    }
}
