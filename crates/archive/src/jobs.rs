//! Which runs are of one job: those with one name, less its dates and ids, that work on the same data.

use crate::RunFacts;
use crate::names::{ids_in, without_ids};
use std::collections::{BTreeMap, BTreeSet};

/// Of all their tables and keys, two runs of one job share at least this much.
const LEAST_SHARED: f64 = 0.6;
const TABLES_NAMED: usize = 3;
/// Runs this far apart in rows, with none between them, need settings of their own.
const SIZE_GAP: u64 = 8;

pub struct JobRuns {
    pub name: String,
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

/// A run that is not whole shows only what it reached, so it joins any job that has its tables and keys.
fn likeness(whole: &RunFacts, run: &RunFacts) -> f64 {
    let (theirs, own) = (features(whole), features(run));
    let share = |count: usize, of: usize| if of == 0 { 1.0 } else { count as f64 / of as f64 };
    let shared = own.intersection(&theirs).count();
    let of_all = share(shared, own.union(&theirs).count());
    let is_elsewhere = !run.tables.is_empty() && !whole.tables.is_empty() && run.tables.is_disjoint(&whole.tables);
    match !run.is_whole() {
        _ if is_elsewhere => 0.0,
        // Among jobs that hold all of it, the most alike wins.
        true => share(shared, own.len()) + of_all / 100.0,
        false => of_all,
    }
}

/// The runs by the ids in their names that are somebody's. Such an id comes back on another day, with a
/// run that lacks it in between. A counter never does, and neither does a version.
fn by_owner(runs: &[&RunFacts], namesakes: &[usize]) -> BTreeMap<String, Vec<usize>> {
    let ids = Vec::from_iter(namesakes.iter().map(|&at| ids_in(&runs[at].name)));
    let mut uses: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    for (nth, own) in ids.iter().enumerate() {
        own.iter().for_each(|id| uses.entry(id).or_default().push(nth));
    }
    let date = |nth: usize| &runs[namesakes[nth]].date;
    uses.retain(|_, nths| nths.windows(2).any(|pair| pair[1] > pair[0] + 1 && date(pair[0]) != date(pair[1])));
    let mut owners: BTreeMap<String, Vec<usize>> = BTreeMap::new();
    for (&at, own) in namesakes.iter().zip(&ids) {
        let owner = own.iter().filter(|id| uses.contains_key(id.as_str())).map(|id| format!(" {id}"));
        owners.entry(owner.collect()).or_default().push(at);
    }
    owners
}

/// Each group is known by its first member, so the whole and the recent runs come first.
fn by_data(runs: &[&RunFacts], mut namesakes: Vec<usize>) -> Vec<Vec<usize>> {
    namesakes.reverse();
    namesakes.sort_by_key(|&at| (!runs[at].is_whole()).then(|| std::cmp::Reverse(features(runs[at]).len())));
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for at in namesakes {
        let scored = groups.iter_mut().map(|group| (likeness(runs[group[0]], runs[at]), group));
        match scored.filter(|(score, _)| *score >= LEAST_SHARED).max_by(|a, b| a.0.total_cmp(&b.0)) {
            Some((_, group)) => group.push(at),
            None => groups.push(vec![at]),
        }
    }
    groups
}

/// A job's usual runs, and its samples or backfills with a word for them. Small runs that all came first are growth.
fn by_size(runs: &[&RunFacts], group: Vec<usize>) -> Vec<(&'static str, Vec<usize>)> {
    let rows = |at: &usize| runs[*at].input_rows;
    let whole = || group.iter().filter(|&&at| runs[at].is_whole());
    // Any other run had at least the rows that it read.
    let most = whole().map(rows).max().unwrap_or(0);
    let mut sizes = Vec::from_iter(whole().map(rows).chain(group.iter().map(rows).filter(|&rows| rows > most)));
    sizes.sort_unstable();
    let gap = sizes.windows(2).rfind(|pair| pair[1] > pair[0].saturating_mul(SIZE_GAP));
    let Some(&[most_small, _]) = gap else { return vec![("", group)] };
    let (mut large, rest): (Vec<usize>, Vec<usize>) = group.iter().partition(|&at| rows(at) > most_small);
    let (mut small, unsure): (Vec<_>, Vec<_>) = rest.into_iter().partition(|&at| runs[at].is_whole());
    let time = |at: &usize| runs[*at].last_ms;
    if small.iter().map(time).max() < large.iter().map(time).min() {
        return vec![("", group)];
    }
    let is_usually_small = small.len() > large.len() + unsure.len();
    if is_usually_small { &mut small } else { &mut large }.extend(unsure);
    match is_usually_small {
        true => vec![("", small), (" (large runs)", large)],
        false => vec![("", large), (" (small runs)", small)],
    }
}

/// The same runs give the same jobs in any order.
pub fn group_runs(runs: &[&RunFacts]) -> Vec<JobRuns> {
    let time = |at: &usize| (runs[*at].last_ms, &runs[*at].application);
    let mut by_name: BTreeMap<String, Vec<usize>> = BTreeMap::new();
    for (at, run) in runs.iter().enumerate() {
        by_name.entry(without_ids(&run.name).to_lowercase()).or_default().push(at);
    }
    by_name.values_mut().for_each(|namesakes| namesakes.sort_by_key(time));
    let (mut jobs, mut taken) = (Vec::new(), BTreeMap::<String, u32>::new());
    for (owner, namesakes) in by_name.values().flat_map(|namesakes| by_owner(runs, namesakes)) {
        let groups = by_data(runs, namesakes);
        let count = groups.len();
        for group in groups {
            let first = runs[group[0]];
            let mut name = Some(without_ids(&first.name)).filter(|name| !name.is_empty()).unwrap_or("unnamed".into());
            name += &owner;
            if count > 1 && !first.tables.is_empty() {
                name += &format!(" ({})", Vec::from_iter(first.tables.iter().take(TABLES_NAMED).cloned()).join(", "));
            }
            for (size, mut group) in by_size(runs, group) {
                let name = format!("{name}{size}");
                let nth = *taken.entry(name.clone()).and_modify(|nth| *nth += 1).or_insert(1);
                group.sort_by_key(time);
                jobs.push(JobRuns { name: if nth > 1 { format!("{name} {nth}") } else { name }, runs: group });
            }
        }
    }
    jobs
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::RunEnd;

    fn run(name: &str, tables: &[&str], keys: &[&str], failed: bool, last_ms: i64) -> RunFacts {
        let set = |names: &[&str]| names.iter().map(ToString::to_string).collect();
        RunFacts {
            name: name.into(),
            application: last_ms.to_string(),
            start_ms: last_ms,
            last_ms,
            date: last_ms.to_string(),
            end: if failed { RunEnd::Failed } else { RunEnd::Succeeded },
            has_jobs: true,
            tables: set(tables),
            keys: set(keys),
            ..RunFacts::default()
        }
    }

    /// Each run is a name, its rows and whether it failed, one a day.
    fn jobs_of(runs: &[(&str, u64, bool)]) -> Vec<String> {
        let facts = |(day, &(name, input_rows, failed))| RunFacts { input_rows, ..run(name, &["t"], &[], failed, day) };
        let runs = Vec::from_iter((1..).zip(runs).map(facts));
        group_runs(&Vec::from_iter(&runs)).iter().map(|job| format!("{} {:?}", job.name, job.runs)).collect()
    }

    #[test]
    fn an_id_that_keeps_coming_back_is_a_job_and_a_counter_or_a_version_is_not() {
        let named = |names: [&str; 4]| jobs_of(&names.map(|name| (name, 1, false)));
        assert_eq!(named(["etl-7001", "etl-7002", "etl-7001", "etl-7002"]), ["etl 7001 [0, 2]", "etl 7002 [1, 3]"]);
        assert_eq!(named(["etl-7001", "etl-7002", "etl-7003", "etl-7004"]), ["etl [0, 1, 2, 3]"]);
        assert_eq!(named(["etl-a1b2c3d", "etl-a1b2c3d", "etl-e4f5a6b", "etl-e4f5a6b"]), ["etl [0, 1, 2, 3]"]);
    }

    #[test]
    fn a_sample_or_a_backfill_is_apart_and_growth_is_not() {
        let sized = |runs: [(u64, bool); 3]| jobs_of(&runs.map(|(rows, failed)| ("etl", rows, failed)));
        assert_eq!(sized([(1000, false), (5, true), (10, false)]), ["etl [0, 1]", "etl (small runs) [2]"]);
        assert_eq!(sized([(10, false), (500, true), (11, false)]), ["etl [0, 2]", "etl (large runs) [1]"]);
        assert_eq!(sized([(10, false), (11, false), (1000, true)]), ["etl [0, 1, 2]"]);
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
