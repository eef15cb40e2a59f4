//! All the jobs of a folder or a History Server: each log is summarised once, and each job fitted once.

mod gather;
mod judge;

pub use gather::{summarize, summarize_files};

use crate::{Fleet, SkipKind, Skipped};
use anyhow::{Context, ensure};
use shufflesim_archive::{Period, Store, group_runs, job_of};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::SystemTime;

const BUILD: &str = env!("SHUFFLESIM_BUILD");
const CACHE: &str = ".cache";
const REPORTS: &str = "reports";

/// Where the logs are.
pub enum FleetSource<'a> {
    /// A folder of logs or of summaries, or a History Server's URL.
    Place(&'a Path),
    /// What [`summarize`] gave, wherever it ran.
    Summaries(&'a mut dyn Iterator<Item = anyhow::Result<Vec<u8>>>),
}

/// Which runs to look at, and where to keep the work.
#[derive(Clone, Debug, Default)]
pub struct FleetOptions {
    /// For the jobs' reports, and for what a later call need not do again.
    pub folder: PathBuf,
    /// The first day on which a run may have started, such as `2026-11-30`, in UTC.
    pub since: Option<String>,
    /// The last such day.
    pub until: Option<String>,
    /// Only this many of the latest applications.
    pub limit: Option<usize>,
}

/// Hears how far a fleet is, and can stop it.
pub trait FleetWatch: Sync {
    /// `things` is `logs`, and later `jobs`.
    fn progress(&self, _things: &'static str, _done: usize, _all: usize) {}

    /// What is finished by then is kept for the next call.
    fn stopped(&self) -> bool {
        false
    }
}

impl FleetWatch for () {}

struct Stores {
    summaries: Store,
    rows: Store,
    reports: Store,
}

/// One item to a core at a time, which bounds the memory. A panic is that item's error alone.
fn on_every_core<T: Sync, R: Send>(
    (things, items): (&'static str, &[T]),
    watch: &dyn FleetWatch,
    work: impl Fn(&T) -> anyhow::Result<R> + Sync,
) -> anyhow::Result<Vec<anyhow::Result<R>>> {
    let (next, done) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let worker = || {
        let places = std::iter::repeat_with(|| next.fetch_add(1, Relaxed))
            .take_while(|&at| at < items.len() && !watch.stopped());
        let each = places.map(|at| {
            let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| work(&items[at])));
            watch.progress(things, done.fetch_add(1, Relaxed) + 1, items.len());
            (at, result.unwrap_or_else(|_| Err(anyhow::anyhow!("shufflesim has a bug"))))
        });
        Vec::from_iter(each)
    };
    watch.progress(things, 0, items.len());
    let mut results = std::thread::scope(|scope| {
        let workers = Vec::from_iter((0..rayon::current_num_threads()).map(|_| scope.spawn(worker)));
        Vec::from_iter(workers.into_iter().flat_map(|worker| worker.join().expect("a worker catches its panics")))
    });
    ensure!(!watch.stopped(), "interrupted");
    results.sort_by_key(|result| result.0);
    Ok(results.into_iter().map(|result| result.1).collect())
}

/// Groups the runs into jobs, and fits and tunes each. A log that cannot be used is among the
/// `skipped`; the error is for a source or a folder that cannot be. `watch` may be `&()`.
pub fn fleet(source: FleetSource, options: &FleetOptions, watch: &dyn FleetWatch) -> anyhow::Result<Fleet> {
    let period = Period::new(options.since.as_deref(), options.until.as_deref(), options.limit)?;
    let listing = gather::list(source, &period, &options.folder)?;
    let cannot = || format!("cannot write in {}", options.folder.display());
    let store = |name, extension| Store::open(options.folder.join(name), extension).with_context(cannot);
    let stores =
        Stores { summaries: store(CACHE, "summary")?, rows: store(CACHE, "json")?, reports: store(REPORTS, "html")? };
    let gather::Gathered { runs, unfinished, mut skipped, keys, logs_read } =
        listing.gather(&period, &stores.summaries, watch)?;

    let facts = Vec::from_iter(runs.iter().map(|run| &run.facts));
    let groups = group_runs(&facts);
    let mut jobs = Vec::from_iter(
        groups.iter().map(|job| judge::Job::new(&job.name, job.runs.iter().map(|&at| &runs[at]).collect())),
    );
    for run in &unfinished {
        if let Some(at) = job_of(&groups, &facts, run) {
            jobs[at].unfinished.push(run);
        }
    }
    let mut rows = Vec::new();
    for (job, row) in jobs.iter().zip(on_every_core(("jobs", &jobs), watch, |job| job.row(&stores, watch))?) {
        match row {
            Ok(row) => rows.push(job.after_unfinished(row, SystemTime::now())),
            Err(error) if error.is::<std::io::Error>() => return Err(error.context(cannot())),
            Err(error) => skipped.push(Skipped {
                name: job.name.into(),
                kind: SkipKind::NotSimulated,
                cause: format!("{error:#}"),
            }),
        }
    }
    // A mistyped folder or date must not cost the reports of the run before.
    if rows.is_empty() {
        return Ok(Fleet::of(rows, skipped, logs_read));
    }
    let job_keys = BTreeSet::from_iter(jobs.iter().map(|job| job.key));
    for (store, keys) in [(&stores.summaries, &keys), (&stores.rows, &job_keys), (&stores.reports, &job_keys)] {
        store.keep_only(keys).with_context(cannot)?;
    }
    Ok(Fleet::of(rows, skipped, logs_read))
}
