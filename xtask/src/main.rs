//! The project's chores: `cargo xtask --help`.

mod docs;
mod gallery;
mod refit;
mod score;

use clap::Parser;
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(Parser)]
#[command(name = "cargo xtask")]
enum Chore {
    /// Rewrite the generated parts of the manual, and the figures that reports quote
    Docs,
    /// Redraw the README's pictures and its report; the playground's needs the tools of `.ci/web`
    Gallery,
    /// Fit the profile's constants to the recordings, and rewrite them in the source
    Refit {
        /// Only these constants
        #[arg(value_parser = ["times", "memory"])]
        only: Option<String>,
    },
    /// Hold the simulator against real Spark; exits with 1 where a target is missed
    #[command(subcommand)]
    Score(score::ScoreSubject),
    /// Store forecasts of a batch's unrecorded runs, to commit before recording them
    Forecast { batch: String },
    /// Store the advice for recorded runs, to commit before trying it
    Advise {
        kind: score::advice::TrialKind,
        /// The file of trials to add to
        file: PathBuf,
        #[arg(value_name = "BATCH/JOB/SETTINGS", required = true)]
        runs: Vec<String>,
    },
}

fn main() -> anyhow::Result<ExitCode> {
    match Chore::parse() {
        Chore::Docs => docs::write()?,
        Chore::Gallery => gallery::redraw()?,
        Chore::Refit { only } => refit::refit(only.as_deref())?,
        Chore::Score(subject) => return score::print(subject),
        Chore::Forecast { batch } => println!("{} forecasts stored", score::corpus::store_ahead(&batch)?),
        Chore::Advise { kind, file, runs } => score::advice::plan(kind, &file, &runs)?,
    }
    Ok(ExitCode::SUCCESS)
}
