//! `shufflesim fleet`

use super::files::{Results, or_warn};
use super::{
    BAD_INPUT, ExitCode, input, interrupt,
    output::{self, print_doc},
};
use indicatif::{ProgressBar, ProgressStyle};
use shufflesim::{
    FixKind, Fleet, FleetOptions, FleetSource, FleetStanding, FleetWatch, SkipKind, describe, fleet, limits,
    machine_changes,
};
use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::UNIX_EPOCH;

const PAGE: &str = "fleet.html";
const FILES: [&str; 4] = [PAGE, "fleet.csv", "fleet.json", "fleet.prom"];

#[derive(clap::Args)]
#[command(after_help = "Examples:
  shufflesim fleet /var/log/spark-events
  shufflesim fleet s3://acme-spark/events
  shufflesim fleet https://history.example.com/spark --since 2026-11-01 --check

If the History Server needs a token, put it in SHUFFLESIM_TOKEN, and the server's address in SHUFFLESIM_TOKEN_URL.

Exit codes:
  0  the logs were read; with --check, no job is at risk
  2  bad input, or no log of a job was found
  3  with --check: a job is failing
  5  with --check: a job needs retries, is near a limit, cannot be judged, is to be rolled back or has an edited
     settings file, or a log could not be read whole")]
pub struct FleetArgs {
    /// A folder of event logs or of their summaries, which may be on s3://, gs://, abfss:// or hdfs://, or a History Server's URL
    source: PathBuf,
    /// Read only runs that started on this day or later, in UTC
    #[arg(long, value_name = "YYYY-MM-DD")]
    since: Option<String>,
    /// Read only runs that started on this day or earlier
    #[arg(long, value_name = "YYYY-MM-DD")]
    until: Option<String>,
    /// Read only this many of the latest applications
    #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(u32).range(1..))]
    limit: Option<u32>,
    /// The folder for the page, the reports and each job's next settings. Use the same one every night, since it keeps the history
    #[arg(long, short, value_name = "FOLDER", default_value = "output/fleet")]
    out: PathBuf,
    /// Replace files there that shufflesim did not write
    #[arg(long)]
    force: bool,
    /// Print a table of every job, with the notes and the files that were skipped
    #[arg(long, short)]
    verbose: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    /// Exit with 3 or 5 if any job needs attention, for a scheduler or CI
    #[arg(long)]
    check: bool,
    /// Report a run that is this much worse than the job's usual, where 0.2 is 20% [default: 0.2]
    #[arg(long, value_name = "SHARE")]
    worse_by: Option<f64>,
    /// Report it only if it is also this many of the job's standard deviations worse [default: 3]
    #[arg(long, value_name = "COUNT")]
    worse_deviations: Option<f64>,
    /// With --check, also exit with 5 if a run is worse than usual
    #[arg(long, requires = "check")]
    fail_on_regression: bool,
    /// Offer no trial, which is a step down in memory that may fail
    #[arg(long)]
    no_trials: bool,
    /// Set a price or a limit for every job, such as prices.node_hour=0.35 or limits.margin=0.2
    #[arg(long, short, value_name = "KEY=VALUE")]
    conf: Vec<String>,
    /// Take machine types and their prices from a TOML file, each under [[machine]]
    #[arg(long, value_name = "FILE")]
    machines: Option<PathBuf>,
}

struct FleetProgress {
    bar: ProgressBar,
    results: Results,
    /// Those of `FILES` that may be replaced.
    names: Vec<&'static str>,
    written: OnceLock<Vec<PathBuf>>,
}

fn json(fleet: &Fleet) -> anyhow::Result<String> {
    Ok(serde_json::to_string_pretty(fleet)? + "\n")
}

fn save(fleet: &Fleet, results: &Results, names: &[&str]) -> anyhow::Result<Vec<PathBuf>> {
    let metrics = describe::fleet_metrics(fleet, UNIX_EPOCH.elapsed().unwrap_or_default().as_secs());
    let contents =
        [describe::fleet_page(fleet)?.into(), describe::fleet_csv(fleet)?, json(fleet)?.into(), metrics.into()];
    let files = FILES.into_iter().zip(contents).filter(|(name, _)| names.contains(name));
    results.save(&Vec::from_iter(files.map(|(name, bytes)| (name.into(), bytes))))
}

impl FleetWatch for FleetProgress {
    fn progress(&self, things: &'static str, done: usize, all: usize) {
        self.bar.set_message(things);
        self.bar.set_length(all as u64);
        self.bar.set_position(done as u64);
    }

    fn stopped(&self) -> bool {
        interrupt::has_come()
    }

    fn waiting(&self) {
        output::warn(&format!("Waiting for another fleet to finish in {}.", self.results.folder.display()));
    }

    fn finished(&self, fleet: &Fleet) -> bool {
        self.bar.finish_and_clear();
        let is_saved = or_warn(save(fleet, &self.results, &self.names)).is_some_and(|it| self.written.set(it).is_ok());
        is_saved && self.names.contains(&PAGE)
    }
}

fn exit_code(fleet: &Fleet, is_check: bool, fails_on_regression: bool) -> u8 {
    let has_regressed = fails_on_regression && fleet.jobs.iter().any(|job| job.regression.is_some());
    let has_blind_spot = fleet.skipped.iter().any(|skipped| skipped.kind <= SkipKind::Damaged);
    let needs_a_hand =
        fleet.jobs.iter().any(|job| job.fix_kind == Some(FixKind::Rollback) || !job.edited_files.is_empty());
    match fleet.jobs.first().map(|job| job.standing) {
        None => BAD_INPUT,
        Some(_) if !is_check => 0,
        Some(FleetStanding::Failing) => 3,
        Some(worst) if worst <= FleetStanding::Unknown || has_blind_spot || has_regressed || needs_a_hand => 5,
        Some(_) => 0,
    }
}

pub fn run(args: FleetArgs) -> anyhow::Result<ExitCode> {
    let limit = args.limit.map(|count| count as usize);
    let machines = args.machines.as_deref().map(|path| {
        anyhow::Ok(machine_changes(&input::read_text(path, limits::SCENARIO_BYTES)?, &input::origin(path))?)
    });
    let options = FleetOptions {
        folder: args.out.clone(),
        since: args.since,
        until: args.until,
        limit,
        worse_share: args.worse_by,
        worse_deviations: args.worse_deviations,
        no_trials: args.no_trials,
        changes: [machines.transpose()?.unwrap_or_default(), input::changes_in(&args.conf)?].concat(),
    };
    let results = Results::new(args.out, "fleet", args.force);
    let mut names = Vec::from(FILES);
    // Before the long work. One file that somebody has edited must not hold up the night's settings and alerts.
    if results.folder.is_dir() {
        results.check(&FILES[..0])?;
        names.retain(|name| or_warn(results.check(&[name])).is_some());
    }
    interrupt::listen()?;
    let bar =
        ProgressBar::no_length().with_style(ProgressStyle::with_template("{bar:40} {pos}/{len} {msg}, {elapsed}")?);
    let watch = FleetProgress { bar, results, names, written: OnceLock::new() };
    let fleet = fleet(FleetSource::Place(&args.source), &options, &watch);
    watch.bar.finish_and_clear();
    if interrupt::has_come() {
        output::warn("Interrupted. The same command carries on from here.");
        return Ok(ExitCode(interrupt::EXIT_CODE));
    }
    let fleet = fleet?;
    let written = watch.written.get().map_or(&[][..], Vec::as_slice);
    let next = fleet.jobs.iter().any(|job| job.next_file.is_some()).then(|| {
        format!(
            "Each job's settings for its next run, and their rollback, are in {}.",
            options.folder.join("next").display()
        )
    });
    let printed = if args.json {
        output::print(&json(&fleet)?)
    } else if args.verbose {
        let mut doc = describe::fleet(&fleet);
        doc.titled_list("Wrote", written.iter().map(|path| path.display().to_string()).collect());
        next.into_iter().for_each(|text| doc.text(text));
        print_doc(&doc)
    } else {
        let mut screen = describe::screen::fleet(&fleet);
        let page = written
            .iter()
            .find(|path| path.ends_with(PAGE))
            .map(|path| format!("The page with every job: {}", path.display()));
        page.into_iter().chain(next).for_each(|text| screen.below(text));
        screen.below("Add --verbose for a table of every job.");
        output::print_screen(&screen)
    };
    match printed {
        // A reader that leaves early must not turn a failed check into a pass.
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(ExitCode(exit_code(&fleet, args.check, args.fail_on_regression))),
    }
}
