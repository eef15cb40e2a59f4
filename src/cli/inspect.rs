//! `shufflesim inspect`

use super::ExitCode;
use super::output;
use shufflesim::{EventLog, Inspection, describe, text::shell_word};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  shufflesim inspect eventLogs-application_1700000000000_0042.zip")]
pub struct InspectArgs {
    /// A Spark event log: a file (compressed or not), a rolling log's folder, a History Server zip, or a URL
    log: PathBuf,
    /// Print everything: the totals, the stages that matter and every cause of loss
    #[arg(long, short)]
    verbose: bool,
    /// Print JSON, with every stage
    #[arg(long)]
    json: bool,
}

/// The log, with its warnings sent to standard error.
pub fn read_log(path: &Path) -> anyhow::Result<EventLog> {
    super::files::note_input(path);
    let log = shufflesim::read_log(path)?;
    super::input::note_application(path, log.app_name.as_deref().unwrap_or_default());
    for warning in &log.warnings {
        output::warn(&format!("warning: {warning}"));
    }
    Ok(log)
}

pub fn run(args: InspectArgs) -> anyhow::Result<ExitCode> {
    let inspection = Inspection::of(&read_log(&args.log)?);
    if args.json {
        output::print_json(&inspection)?;
    } else if args.verbose {
        output::print_doc(&describe::inspection(&inspection))?;
    } else {
        let mut screen = describe::screen::inspection(&inspection, &shell_word(&args.log.to_string_lossy()));
        screen.below("Add --verbose for the totals and the stages.");
        output::print_screen(&screen)?;
    }
    Ok(ExitCode::SUCCESS)
}
