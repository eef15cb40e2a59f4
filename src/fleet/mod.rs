//! All the jobs of a folder or a History Server: each log is summarised once, and each job fitted once.

mod ahead;
mod baseline;
mod doubt;
mod gather;
mod judge;
mod next_run;
mod record;
mod schedule;
mod score;
mod triage;
mod work;

pub use gather::{summarize, summarize_files};
pub use work::fit_and_tune;

use crate::{Fleet, Scenario, SkipKind, Skipped};
use anyhow::{Context, Result, ensure};
use judge::Job;
use record::TrackRecord;
use shufflesim_archive::{Period, Store, group_runs};
use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, SystemTime, UNIX_EPOCH};
use work::Judged;

const BUILD: &str = env!("SHUFFLESIM_BUILD");
const CACHE: &str = ".cache";
const REPORTS: &str = "reports";
/// How long the cache keeps what the latest run did not ask for.
const CACHE_LIFETIME: Duration = Duration::from_secs(30 * 86_400);
const LOCK_POLL: Duration = Duration::from_millis(100);
/// Jobs are handed to other machines in batches of about this size, which bounds this one's memory.
const BATCH_BYTES: usize = 256 << 20;
const BATCH_JOBS: usize = 500;

/// Where the logs are.
pub enum FleetSource<'a> {
    /// A folder of logs or of summaries, here, in an object store or on HDFS, or a History Server's URL.
    Place(&'a Path),
    /// What [`summarize`] gave, wherever it ran.
    Summaries(&'a mut dyn Iterator<Item = Result<Vec<u8>>>),
}

/// Which runs to look at, and where to keep the work.
#[derive(Clone, Debug, Default)]
pub struct FleetOptions {
    /// For the jobs' reports and next settings, the track record, and what a later call need not do again.
    pub folder: PathBuf,
    /// The first day on which a run may have started, such as `2026-11-30`, in UTC.
    pub since: Option<String>,
    /// The last such day.
    pub until: Option<String>,
    /// Only this many of the latest applications.
    pub limit: Option<usize>,
    /// By what share a run must be worse than usual to be a regression. It is 0.2 unless given.
    pub worse_share: Option<f64>,
    /// By how many of its job's standard deviations it must be worse too. It is 3 unless given.
    pub worse_deviations: Option<f64>,
    /// Offer no change that only a real run can vouch for.
    pub no_trials: bool,
    /// Values of `[prices]` and `[limits]` for every job, such as `prices.node_hour`, and what [`crate::machine_changes`] gives.
    pub changes: Vec<(String, String)>,
}

/// Gives what [`fit_and_tune`] gives for each of these jobs, in their order, wherever it runs that.
pub type FleetWorkers<'a> = &'a dyn Fn(Vec<Vec<u8>>) -> Result<Vec<Vec<u8>>>;

/// Hears how far a fleet is, and can stop it.
pub trait FleetWatch: Sync {
    /// `things` is `logs`, and later `jobs`.
    fn progress(&self, _things: &'static str, _done: usize, _all: usize) {}

    /// What is finished by then is kept for the next call.
    fn stopped(&self) -> bool {
        false
    }

    /// Another call is at work in the same folder, and this one waits for its turn.
    fn waiting(&self) {}

    /// The place to save a page of the fleet: the folder is still this call's alone, and the reports that an
    /// earlier page links are still there. `false` keeps them.
    fn finished(&self, _fleet: &Fleet) -> bool {
        true
    }
}

impl FleetWatch for () {}

struct Stores {
    summaries: Store,
    rows: Store,
    reports: Store,
}

/// A panic is this work's error alone.
fn guarded<R>(work: impl FnOnce() -> Result<R>) -> Result<R> {
    let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
    result.unwrap_or_else(|_| Err(anyhow::anyhow!("shufflesim has a bug. Please report it, with this job's log")))
}

/// One item to a core at a time, which bounds the memory.
fn on_every_core<T: Sync, R: Send>(
    items: (&'static str, &[T]),
    watch: &dyn FleetWatch,
    work: impl Fn(&T) -> Result<R> + Sync,
) -> Result<Vec<Result<R>>> {
    on_threads(rayon::current_num_threads(), items, watch, work)
}

fn on_threads<T: Sync, R: Send>(
    threads: usize,
    (things, items): (&'static str, &[T]),
    watch: &dyn FleetWatch,
    work: impl Fn(&T) -> Result<R> + Sync,
) -> Result<Vec<Result<R>>> {
    let (next, done) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let worker = || {
        let places = std::iter::repeat_with(|| next.fetch_add(1, Relaxed))
            .take_while(|&at| at < items.len() && !watch.stopped());
        let each = places.map(|at| {
            let result = guarded(|| work(&items[at]));
            watch.progress(things, done.fetch_add(1, Relaxed) + 1, items.len());
            (at, result)
        });
        Vec::from_iter(each)
    };
    watch.progress(things, 0, items.len());
    // A pool of its own, since the caller may be one of the usual pool's threads and would then wait for itself.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build()?;
    let mut results = Vec::from_iter(pool.broadcast(|_| worker()).into_iter().flatten());
    ensure!(!watch.stopped(), "interrupted");
    results.sort_by_key(|result| result.0);
    Ok(results.into_iter().map(|result| result.1).collect())
}

/// The folder is this call's until the file is dropped, or its process dies.
fn take_turn(folder: &Path, watch: &dyn FleetWatch) -> Result<File> {
    let file = File::options().create(true).write(true).truncate(false).open(folder.join(CACHE).join("lock"))?;
    let has_told = std::sync::Once::new();
    // Any other error is from a file system without locks.
    while let Err(TryLockError::WouldBlock) = file.try_lock() {
        ensure!(!watch.stopped(), "interrupted");
        has_told.call_once(|| watch.waiting());
        std::thread::sleep(LOCK_POLL);
    }
    Ok(file)
}

fn on_workers(
    jobs: &[&Job],
    stores: &Stores,
    watch: &dyn FleetWatch,
    workers: FleetWorkers,
) -> Result<Vec<Result<Judged>>> {
    let mut results = Vec::new();
    while results.len() < jobs.len() {
        ensure!(!watch.stopped(), "interrupted");
        watch.progress("jobs", results.len(), jobs.len());
        let (mut batch, mut errors, mut bytes) = (Vec::new(), Vec::new(), 0);
        for job in jobs[results.len()..].iter().take(BATCH_JOBS) {
            errors.push(job.packed().map(|packed| batch.push(packed)).err());
            bytes += batch.last().map_or(0, Vec::len);
            if bytes > BATCH_BYTES {
                break;
            }
        }
        let (count, mut answers) = (batch.len(), workers(batch)?.into_iter());
        ensure!(answers.len() == count, "the workers gave {} answers for {count} jobs", answers.len());
        for (job, error) in jobs[results.len()..].iter().zip(errors) {
            let done = error.map_or_else(|| work::unpacked(&answers.next().unwrap_or_default()), |it| Ok(Err(it)))?;
            results.push(done.and_then(|done| job.keep(stores, done)));
        }
    }
    Ok(results)
}

fn judge_all(
    jobs: &[Job],
    stores: &Stores,
    watch: &dyn FleetWatch,
    workers: Option<FleetWorkers>,
) -> Result<Vec<Result<Judged>>> {
    let known = Vec::from_iter(jobs.iter().map(|job| job.known(stores)));
    let new = Vec::from_iter(jobs.iter().zip(&known).filter(|it| it.1.is_none()).map(|it| it.0));
    let simulated = match workers {
        Some(workers) => on_workers(&new, stores, watch, workers)?,
        None => on_every_core(("jobs", &new), watch, |job| job.keep(stores, job.simulate(watch)?))?,
    };
    let mut simulated = simulated.into_iter();
    Ok(known.into_iter().filter_map(|known| known.map(Ok).or_else(|| simulated.next())).collect())
}

fn check_changes(changes: &[(String, String)]) -> Result<()> {
    let is_shared = |key: &str| key.starts_with("prices.") || key.starts_with("limits.") || key == "cluster.machines";
    if let Some((key, _)) = changes.iter().find(|(key, _)| !is_shared(key)) {
        anyhow::bail!("{} cannot be set for a fleet, only keys of prices and limits", crate::text::quote(key));
    }
    Ok(Scenario::of_defaults().with(changes).map(drop)?)
}

/// Groups the runs into jobs, and fits and tunes each. A log that cannot be used is among the
/// `skipped`; the error is for a source or a folder that cannot be. `watch` may be `&()`.
pub fn fleet(source: FleetSource, options: &FleetOptions, watch: &dyn FleetWatch) -> Result<Fleet> {
    fleet_on(source, options, watch, None)
}

/// As [`fleet`], with the fitting and tuning left to `workers`, if there are any.
pub fn fleet_on(
    source: FleetSource,
    options: &FleetOptions,
    watch: &dyn FleetWatch,
    workers: Option<FleetWorkers>,
) -> Result<Fleet> {
    let period = Period::new(options.since.as_deref(), options.until.as_deref(), options.limit)?;
    let thresholds = baseline::Thresholds::new(options.worse_share, options.worse_deviations)?;
    check_changes(&options.changes)?;
    let listing = gather::list(source, &period, &options.folder)?;
    let cannot = || format!("cannot write in {}", options.folder.display());
    let store = |name, extension| Store::open(options.folder.join(name), extension).with_context(cannot);
    let stores =
        Stores { summaries: store(CACHE, "summary")?, rows: store(CACHE, "json")?, reports: store(REPORTS, "html")? };
    let _turn = take_turn(&options.folder, watch).with_context(cannot)?;
    let mut record = TrackRecord::read(&options.folder)?;
    let (found, logs_read) = listing.gather(&stores.summaries, watch)?;
    let summaries = Vec::from_iter(found.iter().filter_map(|it| Some((it.heading.source.clone(), it.kept.clone()?))));
    let now_ms = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as i64;
    let (runs, mut skipped) = triage::sort_out(found, &period, now_ms);

    let groups = group_runs(&Vec::from_iter(runs.iter().map(|run| &run.facts)));
    let mut jobs = Vec::from_iter(
        groups.iter().filter_map(|job| Job::new(&job.name, job.runs.iter().map(|&at| &runs[at]), &options.changes)),
    );
    let places = record.places(&Vec::from_iter(jobs.iter().map(|job| (job.name, job.all_facts()))));
    for (job, &at) in jobs.iter_mut().zip(&places) {
        record.jobs[at].score(&job.tests());
        job.restraint = record.jobs[at].restraint(options.no_trials);
    }
    let latest_ms = runs.iter().map(|run| run.facts.start_ms).max().unwrap_or(0);
    let (mut rows, mut files) = (Vec::new(), next_run::Announced::default());
    for ((job, &at), judged) in jobs.iter().zip(&places).zip(judge_all(&jobs, &stores, watch, workers)?) {
        let judged = match judged {
            Ok(judged) => judged,
            Err(error) if error.is::<std::io::Error>() => return Err(error.context(cannot())),
            Err(error) => {
                let cause = format!("{error:#}");
                skipped.push(Skipped { name: job.name.into(), kind: SkipKind::NotSimulated, cause });
                job.unsimulated()
            }
        };
        let record = &mut record.jobs[at];
        let (mut row, next) = next_run::decide(record, job, judged);
        next.into_iter().for_each(|next| files.add(&options.folder, record, &mut row, next));
        row.notes.extend(job.notes.iter().cloned());
        (row.baseline, row.regression) = baseline::of(&job.facts(), &record.made_changes(), thresholds);
        row.runs_per_month = schedule::runs_per_month(row.history.iter().map(|run| run.start_ms).collect(), latest_ms);
        rows.push(row);
    }
    let fleet = Fleet::of(rows, skipped, logs_read, record.forecasts());
    if !fleet.jobs.is_empty() {
        record.save().and_then(|()| Ok(files.write()?)).with_context(cannot)?;
    }
    // A mistyped folder or date must not cost the results of the run before.
    if !fleet.jobs.is_empty() && watch.finished(&fleet) {
        let summaries = summaries.iter().map(|(source, path)| (source.as_str(), path.clone()));
        stores.summaries.keep(summaries, CACHE_LIFETIME).with_context(cannot)?;
        stores
            .rows
            .keep(jobs.iter().map(|job| (job.name, job.paths(&stores).0)), CACHE_LIFETIME)
            .with_context(cannot)?;
        stores
            .reports
            .keep(jobs.iter().map(|job| (job.name, job.paths(&stores).1)), Duration::MAX)
            .with_context(cannot)?;
    }
    Ok(fleet)
}
