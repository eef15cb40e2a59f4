//! `shufflesim import`

use super::ExitCode;
use super::input::Overlay;
use super::inspect::read_log;
use super::output::print_doc;
use super::{files, output};
use anyhow::Context;
use shufflesim::{
    EventLog, ImportOptions, Imported, Scenario,
    describe::{self, Doc},
    import, limits,
};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  shufflesim import last-night.zstd --out job.toml\n  shufflesim import last-night.zstd --baseline last-week.zstd --out job.toml\n  shufflesim import nightly/*.zstd --out job.toml"
)]
pub struct ImportArgs {
    /// Event logs of one job, each a file in any codec, a rolling folder, a History Server zip or an application's URL. The scenario is of the latest
    #[arg(value_name = "LOG", required = true, num_args = 1..=limits::LOGS)]
    logs: Vec<PathBuf>,
    /// The scenario file to write
    #[arg(long, short, value_name = "FILE")]
    out: PathBuf,
    /// Replace that file if it exists
    #[arg(long)]
    force: bool,
    /// The log of a good run of the same job, to fill what a failed run never measured
    #[arg(long, value_name = "GOOD_LOG")]
    baseline: Option<PathBuf>,
    /// Leave out the names of the application, its tables, columns and source files
    #[arg(long)]
    anonymize: bool,
    /// Print the notes and the replay as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    overlay: Overlay,
}

/// For a command that was given the logs of one job in place of a scenario.
pub fn scenario_of(paths: &[&Path]) -> anyhow::Result<Scenario> {
    let (imported, _) = from_logs(paths)?;
    imported.notes.iter().for_each(|note| output::warn(&format!("note: {note}")));
    Ok(imported.scenario)
}

pub fn from_logs(paths: &[&Path]) -> anyhow::Result<(Imported, Vec<EventLog>)> {
    let logs = paths.iter().map(|path| read_log(path)).collect::<anyhow::Result<Vec<_>>>()?;
    let (_, path) = logs.iter().zip(paths).max_by_key(|(log, _)| log.last_ms).expect("at least one is required");
    let origin = format!("the job of {}", path.display());
    let imported = import(&logs, ImportOptions { origin: Some(&origin), ..ImportOptions::default() });
    Ok((imported.with_context(|| format!("cannot import {}", path.display()))?, logs))
}

pub fn run(args: ImportArgs) -> anyhow::Result<ExitCode> {
    let out = args.out.display().to_string();
    files::check_document(&args.out, args.force)?;
    let logs = args.logs.iter().map(|path| read_log(path)).collect::<anyhow::Result<Vec<_>>>()?;
    let (_, latest) = logs.iter().zip(&args.logs).max_by_key(|(log, _)| log.last_ms).expect("at least one is required");
    let baseline = args.baseline.as_deref().map(read_log).transpose()?;
    let options = ImportOptions {
        anonymize: args.anonymize,
        baseline: baseline.as_ref(),
        origin: Some(&out),
        ..ImportOptions::default()
    };
    let mut imported = import(&logs, options).with_context(|| format!("cannot import {}", latest.display()))?;
    if !args.overlay.is_empty() {
        imported.scenario = args.overlay.apply(&imported.scenario)?;
        // Nothing is saved that would not open.
        Scenario::parse(&imported.scenario.to_toml(), &out)?;
        imported.notes.push("The file has your changes. The replay is of the run as logged, without them.".into());
    }
    files::save_documents(&[(&args.out, imported.scenario.to_toml().as_bytes())], args.force)?;

    if args.json {
        let (notes, changes, sql, replay) = (&imported.notes, &imported.changes, &imported.questions, &imported.replay);
        output::print_json(
            &serde_json::json!({ "notes": notes, "changes": changes, "sql": sql, "opaque_share": imported.opaque_share, "replay": replay }),
        )?;
    } else {
        let mut doc = Doc::default();
        doc.text(format!("Wrote {out}."));
        doc.append(describe::imported(&imported));
        doc.text(format!("Next: shufflesim tune {}", shell_words::quote(&out)));
        print_doc(&doc)?;
    }
    Ok(ExitCode::SUCCESS)
}
