//! Arguments, files and exit codes. Nothing is computed here.

mod charts;
mod compare;
mod decision;
mod examples;
mod explain;
mod files;
mod fleet;
mod import;
mod init;
mod input;
mod inspect;
mod interrupt;
mod layout;
mod lessons;
mod output;
mod pasted;
mod record;
mod run;
mod serve;
mod size;
mod sweep;
mod tune;

use clap::{CommandFactory, Parser, Subcommand};
use shufflesim::text::redact;
use std::ffi::OsString;
use std::io::ErrorKind;
use std::sync::OnceLock;

const BAD_INPUT: u8 = 2;

/// As the program was given them, after its own name.
static ARGUMENTS: OnceLock<Vec<OsString>> = OnceLock::new();

/// Unlike the standard library's, it can be handed to Python.
#[derive(Clone, Copy, PartialEq, Eq)]
struct ExitCode(u8);

impl ExitCode {
    const SUCCESS: Self = Self(0);
}

/// Find out from a Spark job's event log why it runs out of memory, and what to change, without running it again.
#[derive(Parser)]
#[command(
    name = "shufflesim",
    bin_name = "shufflesim",
    version,
    after_help = "New here? Try it on a sample log:
  shufflesim examples --out .
  shufflesim tune logs/failed.zstd

Spark writes an event log when it runs with spark.eventLog.enabled=true, into spark.eventLog.dir.
A scenario is a file that describes a job. `import` writes one from a log, and `init` from a few facts."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

/// The commands and their flags, from which the manual's reference is written.
pub fn command() -> clap::Command {
    Cli::command()
}

#[derive(Subcommand)]
enum Command {
    /// Say what happened in a real run, from its event log
    Inspect(inspect::InspectArgs),
    /// Find a fix for a job or a stream that runs out of memory, or a saving for one that has too much
    Tune(tune::TuneArgs),
    /// Find the cheapest safe cluster for more data, from a run on a sample
    Size(size::SizeArgs),
    /// Forecast what a change would do, or check a forecast against the next real run
    Compare(compare::CompareArgs),
    /// Go through all the jobs of a log folder or a History Server, and say which need attention
    Fleet(fleet::FleetArgs),
    /// Vary settings or data, and chart where the job fails, spills and is fastest
    Sweep(sweep::SweepArgs),
    /// Open the playground and the lessons, for a browser on this computer
    Serve(serve::ServeArgs),
    /// Simulate a job once and say how it ends
    Run(run::RunArgs),
    /// Tell the story of the worst task, and chart its executor's memory over time
    Explain(explain::ExplainArgs),
    /// Draw how an executor's memory is divided, with the arithmetic
    Layout(layout::LayoutArgs),
    /// Write a scenario file from a real run's event log, to keep or to edit
    Import(import::ImportArgs),
    /// Write a first scenario file from a few facts about a job that has no log
    Init(init::InitArgs),
    /// List, check and export the lessons on Spark's memory
    Lessons(lessons::LessonsArgs),
    /// List the sample logs, scenarios and lessons, or write them out
    Examples(examples::ExamplesArgs),
    /// Print the JSON Schema of scenario files, for editors
    #[command(after_help = "Example:\n  shufflesim schema > scenario.schema.json")]
    Schema,
    /// Print a shell's completion script
    #[command(
        after_help = "Example:\n  shufflesim completions bash > ~/.local/share/bash-completion/completions/shufflesim"
    )]
    Completions {
        /// The shell to write it for
        shell: clap_complete::Shell,
    },
}

fn dispatch(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::Run(args) => run::run(args),
        Command::Sweep(args) => sweep::run(args),
        Command::Serve(args) => serve::run(args),
        Command::Init(args) => init::run(args),
        Command::Schema => init::schema(),
        Command::Inspect(args) => inspect::run(args),
        Command::Import(args) => import::run(args),
        Command::Layout(args) => layout::run(args),
        Command::Explain(args) => explain::run(args),
        Command::Lessons(args) => lessons::run(args),
        Command::Examples(args) => examples::run(args),
        Command::Compare(args) => compare::run(args),
        Command::Tune(args) => tune::run(args),
        Command::Size(args) => size::run(args),
        Command::Fleet(args) => fleet::run(args),
        Command::Completions { shell } => completions(shell),
    }
}

fn completions(shell: clap_complete::Shell) -> anyhow::Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command(), "shufflesim", &mut script);
    output::print(&String::from_utf8(script)?)?;
    Ok(ExitCode::SUCCESS)
}

/// The program, once in a process. The first argument is its name.
pub fn main(mut arguments: Vec<OsString>) -> u8 {
    // What follows a `?` may be a token, and messages and reports repeat their arguments.
    for argument in &mut arguments {
        if let Some(bare) = argument.to_str().and_then(shufflesim::bare_url) {
            *argument = bare.into();
        }
        *argument = shufflesim::local_path(argument.as_ref()).into();
    }
    ARGUMENTS.get_or_init(|| arguments.iter().skip(1).cloned().collect());
    let cli = Cli::try_parse_from(arguments).unwrap_or_else(|error| {
        // The message repeats the argument that it is about.
        let (message, clean) = (error.to_string(), redact(&error.to_string()));
        if error.use_stderr() && clean != message {
            output::warn(clean.trim_end());
            std::process::exit(BAD_INPUT.into());
        }
        error.exit()
    });
    let code = dispatch(cli.command).unwrap_or_else(|error| {
        let closed_pipe = error.downcast_ref::<std::io::Error>().is_some_and(|e| e.kind() == ErrorKind::BrokenPipe);
        if closed_pipe {
            return ExitCode::SUCCESS;
        }
        output::warn(&format!("error: {error:#}"));
        ExitCode(BAD_INPUT)
    });
    if code == ExitCode::SUCCESS && files::any_unsaved() { BAD_INPUT } else { code.0 }
}
