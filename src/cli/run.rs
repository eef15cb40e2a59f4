//! `shufflesim run`

use super::ExitCode;
use super::decision::{LimitArgs, SEEDS};
use super::input::ScenarioArgs;
use super::output::{self, print_doc};
use shufflesim::{CheckVerdict, DEFAULT_SEED, Scenario, Seeds, describe, simulate};
use std::io::ErrorKind;

#[derive(clap::Args)]
#[command(mut_group("limits", |group| group.requires("check")), after_help = "Examples:
  shufflesim run job.toml
  shufflesim run job.toml --conf spark.executor.memory=16g --conf step.1.salt=32
  shufflesim run job.toml --seed 7 --json
  shufflesim run job.toml --check --seeds 20 --margin 0.15 --deadline 45min

Exit codes:
  0  the job was simulated; with --check, it passed
  2  bad input, or settings that Spark refuses
  3  with --check: the job fails, or its logged run did
  4  with --check: it breaks a limit on size, time, cost or spill
  5  with --check: it needs retries, comes too close to a memory limit, or depends on an unknown")]
pub struct RunArgs {
    #[command(flatten)]
    scenario: ScenarioArgs,
    /// Seeds the chance in the simulated run, such as which tasks run side by side
    #[arg(long, default_value_t = DEFAULT_SEED)]
    seed: u64,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    /// Exit with 3, 4 or 5 unless the job is safe, for CI
    #[arg(long)]
    check: bool,
    /// With --check, simulate this many runs and show the worst [default: 5, or 10 if the data varies from run to run]
    #[arg(long, value_name = "COUNT", requires = "check", value_parser = clap::value_parser!(u32).range(SEEDS))]
    seeds: Option<u32>,
    #[command(flatten)]
    limits: LimitArgs,
}

pub fn run(args: RunArgs) -> anyhow::Result<ExitCode> {
    let scenario = args.scenario.load()?;
    if args.check {
        return check(&args, &args.limits.apply(&scenario)?);
    }
    let result = simulate(&scenario, args.seed)?;
    if args.json {
        output::print_json(&result)?;
    } else {
        print_doc(&describe::run(&scenario, &result))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn check(args: &RunArgs, scenario: &Scenario) -> anyhow::Result<ExitCode> {
    let checked = shufflesim::check(scenario, Seeds::new(scenario, args.seed, args.seeds))?;
    let printed = if args.json {
        output::print(&(serde_json::to_string_pretty(&checked)? + "\n"))
    } else {
        print_doc(&describe::checked(scenario, &checked))
    };
    match printed {
        // A reader that leaves early, such as `head`, must not turn a failed check into a pass.
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(ExitCode(match checked.check.verdict {
            CheckVerdict::Passes => 0,
            CheckVerdict::Fails => 3,
            CheckVerdict::OverBudget => 4,
            CheckVerdict::Marginal => 5,
        })),
    }
}
