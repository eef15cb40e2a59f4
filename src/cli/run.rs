//! `shufflesim run`

use super::input::ScenarioArgs;
use super::output;
use crate::report::{self, doc::Doc};
use crate::sim::{DEFAULT_SEED, simulate};
use std::io::IsTerminal;
use std::process::ExitCode;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  shufflesim run job.toml
  shufflesim run job.toml --conf spark.executor.memory=16g --conf step.1.salt=32
  shufflesim run job.toml --seed 7 --json")]
pub struct Args {
    #[command(flatten)]
    scenario: ScenarioArgs,
    /// Another seed is another day, on which heavy keys collide differently
    #[arg(long, default_value_t = DEFAULT_SEED)]
    seed: u64,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let scenario = args.scenario.load()?;
    let result = simulate(&scenario, args.seed)?;
    if args.json {
        output::print_json(&result)?;
    } else {
        print_doc(&report::run::describe(&scenario, &result))?;
    }
    Ok(ExitCode::SUCCESS)
}

pub fn print_doc(doc: &Doc) -> std::io::Result<()> {
    let no_colour = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
    let colour = !no_colour && std::io::stdout().is_terminal();
    output::print(&report::terminal::render(doc, colour))
}
