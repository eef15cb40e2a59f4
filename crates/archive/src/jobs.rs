//! Which runs are of one job: those with one name, less its dates and ids, that work on the same data.

use crate::RunFacts;
use regex::{Captures, Regex};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

/// Of all their tables and keys, two runs of one job share at least this much.
const LEAST_SHARED: f64 = 0.6;
const TABLES_NAMED: usize = 3;

static STAMPS: LazyLock<Regex> = LazyLock::new(|| {
    let patterns = [
        r"(application|app|local)[-_]\d{10,}([-_]\d+)*",
        r"(scheduled|manual|backfill)__",
        r"(\d{4}[-/_.]\d\d[-/_.]\d\d|\d{8,})([T _-]\d\d([:._-]?\d\d){0,2}(\.\d+)?(Z|[+-]\d\d:?\d\d)?)?\d*",
        r"\d\d?[-/.]\d\d?[-/.]\d{4}",
        r"(mon|tue|wed|thu|fri|sat|sun) [a-z]{3} +\d\d? [\d:]{8}( [a-z]{3,4})? 20\d\d",
        r"(\d\d?[ -])?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[ -](\d\d?,? )?20\d\d",
        r"20\d\d[-/_](0\d|1[012])",
        r"\d\d?:\d\d(:\d\d)?",
        r"#\d+",
        r"\d{4,}",
    ];
    Regex::new(&format!("(?i){}", patterns.join("|"))).expect("the patterns are valid")
});
static UUIDS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}").expect("the pattern is valid"));
static WORDS: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[[:alnum:]]+").expect("the pattern is valid"));
/// Whole words: a day with its month's name, and a ULID.
static STAMP_WORDS: LazyLock<Regex> = LazyLock::new(|| {
    let month = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)";
    Regex::new(&format!(r"^((?i:\d\d?{month}(\d\d){{0,2}}|{month}\d{{1,6}})|0[0-9A-HJKMNP-TV-Z]{{25}})$"))
        .expect("the pattern is valid")
});
/// A counter with its label, and the label of a stamp that is gone.
static LABELLED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)(?<before>^|[^[:alnum:]])((try|attempt|retry|run|run_?id|batch_?id)[-_ =#:]?(\d+(?<after>$|[^[:alnum:]])|\x00)|[a-z]+=\x00)")
        .expect("the pattern is valid")
});
/// Kubernetes ends a generated name with five characters, none of them a vowel.
static POD_SUFFIX: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"-[bcdfghj-np-tv-xz24-9]{5}$").expect("the pattern is valid"));
/// Stands where a stamp was, so that only the punctuation around it goes with it.
const CUT: &str = "\0";
static EMPTIED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\(\W*\x00\W*\)|\[\W*\x00\W*\]").expect("the pattern is valid"));
static AROUND_CUTS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[-_ .:=/@,]*\x00[-_ .:=/@,\x00]*").expect("the pattern is valid"));

/// `orders` of `orders_2026-11-30_7f3a9c1e`. Small numbers stay, as in `tpch-q18`.
pub fn without_ids(name: &str) -> String {
    let is_hash = |word: &str| {
        let digits = word.chars().filter(char::is_ascii_digit).count();
        word.len() >= 7
            && (1..word.len()).contains(&digits)
            && word.chars().all(|c| c.is_ascii_hexdigit())
            && word.contains(char::is_alphabetic)
    };
    let is_hash = |word: &str| is_hash(word) || STAMP_WORDS.is_match(word);
    // Without a digit it could be a word, as `tpcds` is.
    let suffix = POD_SUFFIX.find(name).filter(|suffix| suffix.as_str().contains(char::is_numeric));
    let plain = UUIDS.replace_all(&name[..suffix.map_or(name.len(), |suffix| suffix.start())], CUT);
    let plain = WORDS.replace_all(&plain, |word: &Captures| if is_hash(&word[0]) { CUT } else { &word[0] }.to_owned());
    let plain = STAMPS.replace_all(&plain, CUT);
    let plain = LABELLED.replace_all(&plain, "${before}\0${after}");
    let plain = EMPTIED.replace_all(&plain, CUT);
    let plain =
        AROUND_CUTS.replace_all(&plain, |cut: &Captures| String::from_iter(cut[0].replace(CUT, "").chars().next()));
    plain.trim_matches(|c: char| "-_ .:=/@,".contains(c)).into()
}

pub struct JobRuns {
    pub name: String,
    /// What its namesakes have too.
    shared_name: String,
    /// Places among the runs that were grouped, oldest first.
    pub runs: Vec<usize>,
}

fn features(run: &RunFacts) -> BTreeSet<(bool, &str)> {
    run.tables
        .iter()
        .map(|table| (true, table.as_str()))
        .chain(run.keys.iter().map(|key| (false, key.as_str())))
        .collect()
}

/// A run that failed shows only what it reached, so it need not have all that the other has.
fn likeness(whole: &RunFacts, run: &RunFacts) -> f64 {
    let (theirs, own) = (features(whole), features(run));
    let share = |count: usize, of: usize| if of == 0 { 1.0 } else { count as f64 / of as f64 };
    let shared = own.intersection(&theirs).count();
    let of_all = share(shared, own.union(&theirs).count());
    let is_elsewhere = !run.tables.is_empty() && !whole.tables.is_empty() && run.tables.is_disjoint(&whole.tables);
    match run.failed {
        _ if is_elsewhere => 0.0,
        // Among jobs that hold all of it, the most alike wins.
        true => share(shared, own.len()) + of_all / 100.0,
        false => of_all,
    }
}

/// The place of the job that a run without an end belongs to, if it has one.
pub fn job_of(jobs: &[JobRuns], runs: &[&RunFacts], unfinished: &RunFacts) -> Option<usize> {
    let (name, own) = (without_ids(&unfinished.name).to_lowercase(), RunFacts { failed: true, ..unfinished.clone() });
    let namesakes = jobs.iter().enumerate().filter(|(_, job)| job.shared_name == name);
    let scores = namesakes.flat_map(|(at, job)| job.runs.iter().map(move |&run| (at, run)));
    let scores = scores.map(|(at, run)| (likeness(runs[run], &own), at));
    scores.filter(|(score, _)| *score >= LEAST_SHARED).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, at)| at)
}

/// The same runs give the same jobs in any order.
pub fn group_runs(runs: &[&RunFacts]) -> Vec<JobRuns> {
    let mut by_name: BTreeMap<String, Vec<usize>> = BTreeMap::new();
    for (at, run) in runs.iter().enumerate() {
        by_name.entry(without_ids(&run.name).to_lowercase()).or_default().push(at);
    }
    let time = |at: usize| (runs[at].last_ms, &runs[at].application);
    let mut jobs = Vec::new();
    for (shared_name, mut namesakes) in by_name {
        // Each job is known by its first member, so the whole and the recent runs come first.
        namesakes.sort_by_key(|&at| {
            (runs[at].failed, std::cmp::Reverse((runs[at].failed.then(|| features(runs[at]).len()), time(at))))
        });
        let mut groups: Vec<Vec<usize>> = Vec::new();
        for at in namesakes {
            let scored = groups.iter_mut().map(|group| (likeness(runs[group[0]], runs[at]), group));
            match scored.filter(|(score, _)| *score >= LEAST_SHARED).max_by(|a, b| a.0.total_cmp(&b.0)) {
                Some((_, group)) => group.push(at),
                None => groups.push(vec![at]),
            }
        }
        let (count, mut taken) = (groups.len(), BTreeMap::<String, u32>::new());
        for mut group in groups {
            let first = runs[group[0]];
            let mut name = Some(without_ids(&first.name)).filter(|name| !name.is_empty()).unwrap_or("unnamed".into());
            if count > 1 && !first.tables.is_empty() {
                name += &format!(" ({})", Vec::from_iter(first.tables.iter().take(TABLES_NAMED).cloned()).join(", "));
            }
            let nth = *taken.entry(name.clone()).and_modify(|nth| *nth += 1).or_insert(1);
            group.sort_by_key(|&at| time(at));
            let name = if nth > 1 { format!("{name} {nth}") } else { name };
            jobs.push(JobRuns { name, shared_name: shared_name.clone(), runs: group });
        }
    }
    jobs
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dates_and_ids_go_and_the_rest_of_a_name_stays() {
        for (name, plain) in [
            ("orders_2026-11-30", "orders"),
            ("orders-20261130-0215", "orders"),
            ("orders 2026/11/30 02:15:00", "orders"),
            ("DwTraffic: 20200813", "DwTraffic"),
            ("etl.load.scheduled__2026-11-30T02:00:00+00:00", "etl.load"),
            ("etl.load.manual__2026-12-01T09:13:44.123456+00:00", "etl.load"),
            ("sessions [30 Nov 2026]", "sessions"),
            ("sessions (Dec 1, 2026)", "sessions"),
            ("daily_20261130_users", "daily_users"),
            ("rollup-3f2b8c1e-9a4d-4c6b-8e2f-0a1b2c3d4e5f", "rollup"),
            ("rollup-1234567a", "rollup"),
            ("build #42", "build"),
            ("invoices 2026-11", "invoices"),
            ("export-1764468000000", "export"),
            ("ledger dt=2027-01-01 try 2", "ledger"),
            ("sessionize-20261231-run-b41d07aa", "sessionize"),
            ("etl_run_98", "etl"),
            ("orders_Dec30_full", "orders_full"),
            ("etl_01Jan2027", "etl"),
            ("etl-x7k2p", "etl"),
            ("etl Wed Dec 30 02:00:00 UTC 2026", "etl"),
            ("etl-01ARZ3NDEKTSV4RRFFQ69G5FAV", "etl"),
            ("bench-tpcds", "bench-tpcds"),
            ("country 2 dry run", "country 2 dry run"),
            ("tpch-q18", "tpch-q18"),
            ("etl::load() - s3://raw", "etl::load() - s3://raw"),
            ("s3-to-db2 stage 2", "s3-to-db2 stage 2"),
            ("订单-20261130", "订单"),
        ] {
            assert_eq!(without_ids(name), plain, "{name}");
        }
    }

    fn run(name: &str, tables: &[&str], keys: &[&str], failed: bool, last_ms: i64) -> RunFacts {
        let set = |names: &[&str]| names.iter().map(ToString::to_string).collect();
        RunFacts {
            name: name.into(),
            application: last_ms.to_string(),
            start_ms: last_ms,
            last_ms,
            date: String::new(),
            failed,
            tables: set(tables),
            keys: set(keys),
            input_bytes: 0,
            runtime_s: 0.0,
            disk_spill_bytes: 0,
        }
    }

    #[test]
    fn namesakes_part_by_their_data_and_a_run_that_died_early_finds_its_job() {
        let runs = [
            run("shell 2026-11-01", &["orders", "users"], &["user_id", "day"], false, 1),
            run("shell 2026-11-02", &["clicks"], &["user_id"], false, 2),
            run("shell 2026-11-03", &["orders"], &[], true, 3),
            run("Shell 2026-11-04", &["orders", "users"], &["user_id", "day", "tier"], false, 4),
            run("shell 2026-11-05", &["orders"], &["sku"], false, 5),
            run("other", &["clicks"], &["user_id"], false, 6),
        ];
        let jobs = group_runs(&Vec::from_iter(&runs));
        let found = Vec::from_iter(jobs.iter().map(|job| (job.name.as_str(), &job.runs[..])));
        let expected: [(&str, &[usize]); 4] = [
            ("other", &[5]),
            ("shell (orders)", &[2, 4]),
            ("Shell (orders, users)", &[0, 3]),
            ("shell (clicks)", &[1]),
        ];
        assert_eq!(found, expected);
    }
}
