//! `init` and `schema`, which help to write a scenario.

use super::ExitCode;
use super::input::Overlay;
use super::{files, output};
use shufflesim::{Container, Starter, json_schema};
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  shufflesim init --job join --data 500g --hot 40% --executors 20 --out job.toml
  shufflesim init --job collect-list --rows 3b --settings submit.sh --keys top-keys.csv")]
pub struct InitArgs {
    #[command(flatten)]
    starter: Starter,
    /// Write the scenario to this file instead of printing it
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Replace that file if it exists
    #[arg(long, requires = "out")]
    force: bool,
    #[command(flatten)]
    overlay: Overlay,
}

pub fn run(args: InitArgs) -> anyhow::Result<ExitCode> {
    let changed = args.overlay.apply(&args.starter.scenario()?)?;
    // The user's own word on the cluster beats the one that is fitted to the executors.
    let mut cluster = args.overlay.changes()?;
    cluster.retain(|(key, _)| key.starts_with("cluster.node"));
    let scenario = changed.fit_cluster()?.with(&cluster)?;
    if let Some(refusal) = Container::of(&scenario).refusal {
        output::warn(&format!("warning: Spark would not start this job: {refusal}"));
    }
    match &args.out {
        Some(path) => {
            files::save_documents(&[(path, scenario.to_toml().as_bytes())], args.force)?;
            let shown = path.to_string_lossy();
            output::print(&format!("Wrote {shown}. Next: shufflesim run {}\n", shell_words::quote(&shown)))?;
        }
        None => output::print(&scenario.to_toml())?,
    }
    Ok(ExitCode::SUCCESS)
}

pub fn schema() -> anyhow::Result<ExitCode> {
    output::print_json(&json_schema())?;
    Ok(ExitCode::SUCCESS)
}
