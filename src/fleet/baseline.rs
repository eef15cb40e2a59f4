//! A job's latest run against its own earlier ones: what got worse, and what else changed with it.

use super::score::differences;
use crate::{BaselineFigure, Forecast, Regression, RegressionReason, WorseFigure};
use shufflesim_archive::RunFacts;
use shufflesim_model::units::{MIB, format_bytes, format_count, format_seconds};
use shufflesim_model::words::{and_list, percent, plural};
use shufflesim_study::track::is_same_value;
use std::collections::BTreeSet;

const USUAL: Thresholds = Thresholds { share: 0.2, deviations: 3.0 };
/// Fewer runs do not show a job's noise, and more reach back to another job.
const BASELINE_RUNS: std::ops::RangeInclusive<usize> = 4..=20;
/// A standard deviation in median absolute deviations, which one odd night does not move.
const DEVIATION_RATIO: f64 = 1.4826;
/// A load that has grown by this share is a reason.
const TELLING_SHARE: f64 = 0.1;
/// A task with less of the shuffled rows than this beyond its peers has no hot key.
const LEAST_SKEW_SHARE: f64 = 0.01;
const MOST_SETTINGS_NAMED: usize = 3;

/// A figure counts if it is worse by over this share, and by this many of the job's own standard deviations.
#[derive(Clone, Copy)]
pub struct Thresholds {
    share: f64,
    deviations: f64,
}

impl Thresholds {
    pub fn new(share: Option<f64>, deviations: Option<f64>) -> anyhow::Result<Self> {
        let (share, deviations) = (share.unwrap_or(USUAL.share), deviations.unwrap_or(USUAL.deviations));
        let range = 0.0..=1000.0;
        anyhow::ensure!(range.contains(&share), "a run is worse by a share from 0 to 1000, such as 0.2 for 20%");
        anyhow::ensure!(range.contains(&deviations), "a run is worse by 0 to 1000 standard deviations, such as 3");
        Ok(Self { share, deviations })
    }
}

/// One that was offered, from the start of the first run that had it.
pub struct MadeChange<'a> {
    pub forecast: &'a Forecast,
    pub at_ms: i64,
}

impl MadeChange<'_> {
    /// Turns an earlier run into what it would have been with this change, so that taking advice sets off no alarm.
    /// The forecast gives the runtime and the spill. What it does not give is taken from the first run with it.
    fn allow_for(&self, earlier: &mut RunFacts, first: &RunFacts) {
        let Forecast { simulated_before: before, simulated_after: after, settings, .. } = self.forecast;
        let (own, new) = (&mut earlier.vitals, &first.vitals);
        // A run that failed gives no measure for the whole job's time.
        earlier.runtime_s = match self.forecast.logged_before {
            Some(_) => earlier.runtime_s * (after.runtime_s / before.runtime_s).max(1.0),
            None => earlier.runtime_s.max(after.runtime_s),
        };
        earlier.disk_spill_bytes = earlier.disk_spill_bytes.max(after.disk_spill_bytes);
        (own.slowest_task_s, own.gc_s) = (own.slowest_task_s.max(new.slowest_task_s), own.gc_s.max(new.gc_s));
        (own.peak_task_bytes, own.pool_share) = (new.peak_task_bytes, new.pool_share);
        let changes = |words: &[&str]| settings.keys().any(|name| words.iter().any(|word| name.contains(word)));
        if changes(&["cores", "instances", "Executors"]) {
            own.executors = new.executors;
        }
        // AQE makes fewer tasks for fewer cores.
        if changes(&["spark.sql.", "parallelism", "cores", "instances", "spark.master"]) {
            own.largest_read_bytes = own.largest_read_bytes.max(new.largest_read_bytes);
        }
        if changes(&["Join", "adaptive.enabled", "codec", "serializer"]) {
            (own.strategies, own.shuffle_bytes, own.skew_share) =
                (new.strategies.clone(), new.shuffle_bytes, new.skew_share);
        }
        own.settings.retain(|name, _| !settings.contains_key(name));
        own.settings.extend(settings.keys().filter_map(|name| Some((name.clone(), new.settings.get(name)?.clone()))));
    }
}

struct Figure {
    name: &'static str,
    words: &'static str,
    of: fn(&RunFacts) -> f64,
    shown: fn(f64) -> String,
    /// A smaller rise is nobody's concern, whatever its share.
    least_rise: f64,
}

const fn time(name: &'static str, words: &'static str, of: fn(&RunFacts) -> f64) -> Figure {
    Figure { name, words, of, shown: format_seconds, least_rise: 5.0 }
}

const fn size(name: &'static str, words: &'static str, of: fn(&RunFacts) -> f64) -> Figure {
    Figure { name, words, of, shown: |bytes| format_bytes(bytes as u64), least_rise: 16.0 * MIB as f64 }
}

const FIGURES: [Figure; 9] = [
    time("runtime_s", "runtime", |run| run.runtime_s),
    size("shuffle_bytes", "shuffle", |run| run.vitals.shuffle_bytes as f64),
    time("slowest_task_s", "slowest task", |run| run.vitals.slowest_task_s),
    size("largest_read_bytes", "largest task's read", |run| run.vitals.largest_read_bytes as f64),
    size("disk_spill_bytes", "spill", |run| run.disk_spill_bytes as f64),
    time("gc_s", "GC", |run| run.vitals.gc_s),
    size("peak_task_bytes", "largest task's memory", |run| run.vitals.peak_task_bytes as f64),
    Figure {
        name: "pool_share",
        words: "largest task's share of the pool",
        of: |run| run.vitals.pool_share,
        shown: percent,
        least_rise: 0.25,
    },
    Figure {
        name: "failed_tasks",
        words: "failed tasks",
        of: |run| run.vitals.failed_tasks as f64,
        shown: |count| format_count(count as u64),
        least_rise: 2.0,
    },
];

fn sorted(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    values
}

pub fn median(values: impl Iterator<Item = f64>) -> Option<f64> {
    let sorted = sorted(values);
    Some((sorted.get(sorted.len() / 2)? + sorted[(sorted.len() - 1) / 2]) / 2.0)
}

struct Baseline<'a> {
    earlier: &'a [&'a RunFacts],
    latest: &'a RunFacts,
}

impl Baseline<'_> {
    /// The usual value and the latest, if that is higher by over `share`.
    fn rise(&self, of: impl Fn(&RunFacts) -> f64, share: f64) -> Option<(f64, f64)> {
        let (usual, latest) = (median(self.earlier.iter().map(|run| of(run)))?, of(self.latest));
        (latest > usual * (1.0 + share)).then_some((usual, latest))
    }

    fn worse(&self, figure: &Figure, Thresholds { share, deviations }: Thresholds) -> Option<WorseFigure> {
        let (usual, latest) = self.rise(figure.of, share)?;
        let values = sorted(self.earlier.iter().map(|run| (figure.of)(run)));
        let noise = deviations * DEVIATION_RATIO * median(values.iter().map(|value| (value - usual).abs()))?;
        // What the job has reached twice before, as it may every Monday, is usual too.
        let is_new = latest > values[values.len() - 2] * (1.0 + share / 2.0);
        (is_new && latest - usual >= noise.max(figure.least_rise)).then(|| WorseFigure {
            name: figure.name.into(),
            usual,
            latest,
        })
    }

    /// What most of the earlier runs had, if the latest has something else.
    fn changed<'a, T: PartialEq>(&'a self, of: impl Fn(&'a RunFacts) -> T) -> Option<T> {
        let count = |value: &T| self.earlier.iter().filter(|run| of(run) == *value).count();
        self.earlier.iter().map(|run| of(run)).max_by_key(count).filter(|usual| *usual != of(self.latest))
    }

    fn settings(&self) -> Option<String> {
        let names =
            BTreeSet::from_iter(self.earlier.iter().chain([&self.latest]).flat_map(|run| run.vitals.settings.keys()));
        let change = |name: &String| {
            let before = self.changed(|run| run.vitals.settings.get(name))?;
            let now = self.latest.vitals.settings.get(name);
            if is_same_value(name, [before, now].map(|it| it.map(String::as_str))) {
                return None;
            }
            let [from, to] = [before, now].map(|it| it.map_or("the default", String::as_str));
            Some(format!("{name} from {from} to {to}"))
        };
        let mut changes = Vec::from_iter(names.into_iter().filter_map(change));
        if changes.len() > MOST_SETTINGS_NAMED {
            let rest = changes.split_off(MOST_SETTINGS_NAMED);
            changes.push(plural(rest.len() as u64, "other setting"));
        }
        (!changes.is_empty()).then(|| format!("It changed {}.", and_list(&changes)))
    }

    fn plan(&self) -> Option<String> {
        let (before, now) = (self.changed(|run| &run.vitals.strategies)?, &self.latest.vitals.strategies);
        let [came, gone] =
            [now.difference(before), before.difference(now)].map(|names| and_list(&Vec::from_iter(names)));
        Some(match (came.is_empty(), gone.is_empty()) {
            (false, false) => format!("Its plan has {came} in place of {gone}."),
            (false, true) => format!("Its plan now has {came}."),
            _ => format!("Its plan no longer has {gone}."),
        })
    }

    /// The tasks' time over that of the earlier runs which did the same kind of work, had they read as many rows.
    fn slowdown(&self) -> Option<f64> {
        let (latest, now) = (self.latest, &self.latest.vitals);
        let growth = |run: &RunFacts| match run.input_rows {
            0 => latest.input_bytes as f64 / run.input_bytes.max(1) as f64,
            rows => latest.input_rows as f64 / rows as f64,
        };
        let is_alike = |run: &&&RunFacts| {
            let then = &run.vitals;
            (&then.strategies, then.executors) == (&now.strategies, now.executors)
                && differences(&then.settings, &now.settings).is_empty()
                && now.skew_share < then.skew_share * (1.0 + 2.0 * TELLING_SHARE) + LEAST_SKEW_SHARE
                && now.lost_executors <= then.lost_executors
                && (run.disk_spill_bytes > 0 || latest.disk_spill_bytes == 0)
        };
        // A fuller heap is collected more often, whatever the machine.
        let work_s = |run: &RunFacts| run.vitals.task_time_s - run.vitals.gc_s;
        // Spill comes in lumps, so it can outgrow the rows. At worst all of the tasks' time grows with it.
        let spill_ratio = |run: &RunFacts| latest.disk_spill_bytes as f64 / run.disk_spill_bytes.max(1) as f64;
        let explained_s = |run: &&RunFacts| work_s(run) * growth(run).max(spill_ratio(run)).max(1.0);
        let usual_s = median(self.earlier.iter().filter(is_alike).map(explained_s))?;
        (usual_s > 0.0).then(|| work_s(latest) / usual_s)
    }

    fn reasons(&self, share: f64) -> Vec<(RegressionReason, String)> {
        let (vitals, plan) = (&self.latest.vitals, self.plan());
        let rows = self.rise(|run| run.input_rows as f64, TELLING_SHARE).map(|rise| ("rows", rise));
        let data = rows.or_else(|| Some(("bytes", self.rise(|run| run.input_bytes as f64, TELLING_SHARE)?)));
        let data = data.filter(|(_, (usual, _))| *usual > 0.0);
        // Another plan shuffles other rows, so its skew says nothing of the keys.
        let skew = self.rise(|run| run.vitals.skew_share, 2.0 * TELLING_SHARE);
        let skew = skew.filter(|(usual, latest)| plan.is_none() && latest - usual >= LEAST_SKEW_SHARE);
        let lost = self.rise(|run| run.vitals.lost_executors as f64, 0.0);
        let fewer = self.rise(|run| 1.0 / f64::from(run.vitals.executors.max(1)), TELLING_SHARE);
        let found = [
            (
                RegressionReason::MoreData,
                data.map(|(unit, (usual, latest))| format!("It read {} more {unit}.", percent(latest / usual - 1.0))),
            ),
            (
                RegressionReason::HotterKey,
                skew.map(|(usual, latest)| {
                    format!(
                        "A key is hotter: one task had {} of the shuffled rows beyond its peers, where {} is usual.",
                        percent(latest),
                        percent(usual)
                    )
                }),
            ),
            (RegressionReason::AnotherPlan, plan),
            (RegressionReason::ChangedSetting, self.settings()),
            (
                RegressionReason::LostExecutors,
                lost.map(|_| format!("It lost {}.", plural(vitals.lost_executors as u64, "executor"))),
            ),
            (
                RegressionReason::FewerExecutors,
                fewer.map(|(usual, _)| {
                    format!("It had {} of its usual {:.0} executors.", vitals.executors, 1.0 / usual)
                }),
            ),
        ];
        let mut reasons = Vec::from_iter(found.into_iter().filter_map(|(reason, text)| Some((reason, text?))));
        // Beside another change, the runs to compare with are few, and so the rise must be clearer.
        let least_share = if reasons.is_empty() { share } else { 2.0 * share };
        reasons.extend(self.slowdown().filter(|ratio| *ratio > 1.0 + least_share).map(|ratio| {
            let text = format!(
                "Row for row, its tasks took {ratio:.1} times as long as before with this plan and these settings, as on slower or busier machines."
            );
            (RegressionReason::SlowerMachines, text)
        }));
        reasons
    }
}

/// The latest run's figures, and how it is worse than usual. `runs` and `changes` are a job's, oldest first.
pub fn of(
    runs: &[&RunFacts],
    changes: &[MadeChange],
    thresholds: Thresholds,
) -> (Vec<BaselineFigure>, Option<Regression>) {
    let Some((&latest, earlier)) = runs.split_last() else { return (Vec::new(), None) };
    let mut earlier = Vec::from_iter(
        earlier.iter().rev().filter(|run| run.is_whole()).take(*BASELINE_RUNS.end()).map(|&run| run.clone()),
    );
    earlier.reverse();
    for change in changes {
        // One that failed at once was rolled back or replaced.
        if let Some(first) = runs.iter().find(|run| run.start_ms == change.at_ms && change.forecast.clean_runs > 0) {
            earlier.iter_mut().filter(|run| run.start_ms < change.at_ms).for_each(|run| change.allow_for(run, first));
        }
    }
    let earlier = Vec::from_iter(earlier.iter().filter(|_| BASELINE_RUNS.contains(&earlier.len())));
    let figure = |figure: &Figure| BaselineFigure {
        name: figure.name.into(),
        usual: median(earlier.iter().map(|run| (figure.of)(run))),
        latest: (figure.of)(latest),
    };
    let mut regression = regression(Baseline { earlier: &earlier, latest }, thresholds).filter(|_| latest.is_whole());
    if let Some(regression) = regression.as_mut().filter(|_| changes.iter().any(|it| it.at_ms == latest.start_ms)) {
        regression.text += " It was also the first run with the advised change, whose forecast is allowed for.";
    }
    (FIGURES.iter().map(figure).collect(), regression)
}

fn regression(baseline: Baseline, thresholds: Thresholds) -> Option<Regression> {
    let worse = Vec::from_iter(FIGURES.iter().filter_map(|figure| Some((figure, baseline.worse(figure, thresholds)?))));
    if worse.is_empty() {
        return None;
    }
    let words = worse.iter().map(|(figure, it)| {
        format!("{} {} against {}", figure.words, (figure.shown)(it.latest), (figure.shown)(it.usual))
    });
    let (reasons, texts): (Vec<_>, Vec<_>) = baseline.reasons(thresholds.share).into_iter().unzip();
    let why = if texts.is_empty() {
        "Its log shows no change of data, plan, settings or executors.".into()
    } else {
        texts.join(" ")
    };
    let text = format!(
        "The run of {} was worse than usual: {}. {why}",
        baseline.latest.date,
        and_list(&Vec::from_iter(words))
    );
    Some(Regression { figures: worse.into_iter().map(|it| it.1).collect(), reasons, text })
}

#[cfg(test)]
mod tests {
    use super::*;
    use RegressionReason::*;
    use shufflesim_archive::{RunEnd, Vitals};

    fn run(runtime_s: f64) -> RunFacts {
        let vitals = Vitals {
            task_time_s: 8.0 * runtime_s,
            executors: 4,
            strategies: ["BroadcastHashJoin".into()].into(),
            ..Vitals::default()
        };
        RunFacts { end: RunEnd::Succeeded, has_jobs: true, input_rows: 1000, runtime_s, vitals, ..RunFacts::default() }
    }

    fn after(earlier_s: &[f64], latest: RunFacts) -> Option<Vec<RegressionReason>> {
        let runs = Vec::from_iter(earlier_s.iter().copied().map(run).chain([latest]));
        Some(of(&Vec::from_iter(&runs), &[], USUAL).1?.reasons)
    }

    #[test]
    fn a_run_is_reported_only_beyond_the_threshold_and_the_jobs_own_noise() {
        for (earlier_s, latest_s, is_reported) in [
            (&[100.0, 102.0, 98.0, 101.0][..], 130.0, true),
            (&[100.0, 102.0, 98.0, 101.0], 115.0, false),
            (&[100.0, 102.0, 98.0], 200.0, false),
            (&[80.0, 120.0, 90.0, 110.0, 100.0], 140.0, false),
            (&[100.0, 300.0, 100.0, 100.0, 100.0], 200.0, true),
            (&[100.0, 200.0, 100.0, 100.0, 200.0, 100.0], 205.0, false),
            (&[2.0; 4], 4.0, false),
        ] {
            assert_eq!(after(earlier_s, run(latest_s)).is_some(), is_reported, "{latest_s} after {earlier_s:?}");
        }
    }

    #[test]
    fn each_change_is_its_own_reason() {
        type Change = fn(&mut RunFacts);
        let changes: [(Change, _); 7] = [
            (|run| run.input_rows = 2000, MoreData),
            (|run| run.vitals.skew_share = 0.3, HotterKey),
            (
                |run| (run.vitals.strategies, run.vitals.skew_share) = (["SortMergeJoin".into()].into(), 0.3),
                AnotherPlan,
            ),
            (|run| run.vitals.settings = [("spark.executor.memory".into(), "2g".into())].into(), ChangedSetting),
            (|run| run.vitals.lost_executors = 1, LostExecutors),
            (|run| run.vitals.executors = 2, FewerExecutors),
            (|_| (), SlowerMachines),
        ];
        for (change, reason) in changes {
            let mut latest = run(200.0);
            change(&mut latest);
            assert_eq!(after(&[100.0; 5], latest), Some(vec![reason]));
        }
    }

    #[test]
    fn slower_machines_are_named_beside_a_change_that_does_not_explain_the_time() {
        let grown = |runtime_s| RunFacts { input_rows: 1500, ..run(runtime_s) };
        assert_eq!(after(&[100.0; 5], grown(180.0)), Some(vec![MoreData]));
        assert_eq!(after(&[100.0; 5], grown(300.0)), Some(vec![MoreData, SlowerMachines]));
        let spilling = RunFacts { disk_spill_bytes: 1 << 30, ..grown(300.0) };
        assert_eq!(after(&[100.0; 5], spilling), Some(vec![MoreData]));
        let spilled = |mib: u64, run| RunFacts { disk_spill_bytes: mib * MIB, ..run };
        for (latest_s, reasons) in [(250.0, vec![MoreData]), (400.0, vec![MoreData, SlowerMachines])] {
            let (usual, latest) = (spilled(100, run(100.0)), spilled(200, grown(latest_s)));
            assert_eq!(of(&[&usual, &usual, &usual, &usual, &latest], &[], USUAL).1.unwrap().reasons, reasons);
        }

        let replanned = |runtime_s| {
            let mut run = run(runtime_s);
            run.vitals.strategies = ["SortMergeJoin".into()].into();
            run
        };
        for (latest_s, reasons) in [(190.0, vec![AnotherPlan]), (400.0, vec![AnotherPlan, SlowerMachines])] {
            let runs = [run(100.0), run(100.0), run(100.0), run(100.0), replanned(180.0), replanned(latest_s)];
            assert_eq!(of(&Vec::from_iter(&runs), &[], USUAL).1.unwrap().reasons, reasons);
        }
    }
}
