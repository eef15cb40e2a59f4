//! The arguments that name a scenario and change it.

use crate::scenario::Scenario;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct ScenarioArgs {
    /// The scenario file
    pub file: PathBuf,
    #[command(flatten)]
    pub overlay: Overlay,
}

/// Changes laid over a scenario.
#[derive(clap::Args, Default)]
pub struct Overlay {
    /// Set a Spark setting, or a value of the scenario such as step.1.salt
    #[arg(long, short, value_name = "KEY=VALUE")]
    pub conf: Vec<String>,
}

impl Overlay {
    /// The changes as `Scenario::with` takes them.
    pub fn changes(&self) -> anyhow::Result<Vec<(String, String)>> {
        todo!()
    }
}

impl ScenarioArgs {
    /// The scenario with the overlay applied. Its warnings go to standard error.
    pub fn load(&self) -> anyhow::Result<Scenario> {
        self.overlay.changes()?;
        todo!()
    }
}

/// The file alone, without printing its warnings.
pub fn read_scenario(_path: &std::path::Path) -> anyhow::Result<Scenario> {
    todo!()
}
