//! A change that `fleet` offered, with what it forecast and what came of it. Field names are those of
//! `fleet --json`, and of the stored track record.

use crate::assessment::Outlook;
use crate::conf::{self, Conf, Kind, SparkVersion};
use crate::units::parse_spark_size;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Settings by their current names. `None` is a setting that is taken out.
pub type NewSettings = BTreeMap<String, Option<String>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FixKind {
    /// For a job that fails, retries or is not safe.
    Cure,
    LessSpill,
    Saving,
    /// A step down that no simulation can vouch for.
    Trial,
    /// Back to the settings before a change that did not hold.
    Rollback,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ForecastOutcome {
    /// No log shows the change yet.
    Offered,
    /// Another change was made in its place.
    Lapsed,
    Held,
    /// The first run with it failed, or lost tasks to memory.
    Failed,
    /// A run did so after others had been clean.
    FailedLater,
    /// It was to save, and its runs cost more.
    Costlier,
}

impl ForecastOutcome {
    pub fn is_miss(self) -> bool {
        matches!(self, Self::Failed | Self::FailedLater | Self::Costlier)
    }
}

/// Of one run.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct RunCost {
    pub runtime_s: f64,
    pub gb_hours: f64,
    pub core_hours: f64,
    pub money: Option<f64>,
    pub disk_spill_bytes: u64,
}

impl RunCost {
    pub fn of(outlook: &Outlook) -> Self {
        let &Outlook { runtime_s, gb_hours, core_hours, money, disk_spill_bytes, .. } = outlook;
        Self { runtime_s, gb_hours, core_hours, money, disk_spill_bytes }
    }

    /// Of a real run on the same executors. A log shows how long they were held, but not what they cost.
    pub fn as_logged(&self, runtime_s: f64, core_hours: f64, disk_spill_bytes: u64) -> Option<Self> {
        let ratio = Some(core_hours / self.core_hours).filter(|ratio| ratio.is_normal())?;
        let (gb_hours, money) = (ratio * self.gb_hours, self.money.map(|money| ratio * money));
        Some(Self { runtime_s, gb_hours, core_hours, money, disk_spill_bytes })
    }

    /// Money if there are prices, else GB-hours.
    pub fn cost(&self) -> f64 {
        self.money.unwrap_or(self.gb_hours)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Forecast {
    pub job: String,
    pub kind: FixKind,
    /// The change in words.
    pub fix: String,
    pub settings: NewSettings,
    /// The date of the run after which it was first offered.
    pub offered: String,
    pub currency: Option<String>,
    pub simulated_before: RunCost,
    pub simulated_after: RunCost,
    /// The median of the latest clean runs before it. `None` if the last of them was in trouble.
    pub logged_before: Option<RunCost>,
    /// The median of the clean runs with it. `None` if their executors were changed in other ways too.
    pub logged_after: Option<RunCost>,
    pub outcome: ForecastOutcome,
    /// The date of the first run with it.
    pub made: Option<String>,
    pub clean_runs: u32,
    /// Other settings that changed with it.
    pub also_changed: Vec<String>,
}

impl Forecast {
    /// What a run was to save and what it did, by this measure. Both are negative for a change that costs more.
    pub fn savings(&self, of: impl Fn(&RunCost) -> Option<f64>) -> Option<[f64; 2]> {
        let saved = |before, after| Some(of(before)? - of(after)?);
        let logged = saved(self.logged_before.as_ref()?, self.logged_after.as_ref()?)?;
        Some([saved(&self.simulated_before, &self.simulated_after)?, logged])
    }
}

/// Whether Spark takes both alike. `None` is the default.
pub fn is_same_value(name: &str, values: [Option<&str>; 2]) -> bool {
    let Some(setting) = conf::find(name) else { return values[0] == values[1] };
    let defaults = Conf::new(SparkVersion::NEWEST_CHECKED);
    let [a, b] = values.map(|text| text.or(defaults.value(setting.name)).map(|text| setting.parse(text).or(Err(text))));
    a == b
}

fn is_less_memory(name: &str, values: [Option<&str>; 2]) -> bool {
    let Some(Kind::Size { bare_bytes, .. }) = conf::find(name).map(|setting| setting.kind) else { return false };
    let bytes = values.map(|text| parse_spark_size(text?, bare_bytes));
    name.contains("memory") && matches!(bytes, [Some(a), Some(b)] if a < b)
}

/// What a job's track record, and its owner, rule out.
#[derive(Clone, Debug, Default, Hash, Serialize, Deserialize)]
pub struct Restraint {
    pub missed: Vec<(FixKind, NewSettings)>,
    /// The last saving has yet to show that it saves.
    pub is_waiting: bool,
    pub no_trials: bool,
    /// A saving was made, with the spill that it brings. Buying that back, the two would take turns every night.
    pub has_saved: bool,
}

impl Restraint {
    /// No change that missed is offered again. Nor is a saving that takes any of its steps, or a longer one.
    pub fn allows(&self, kind: FixKind, settings: &NewSettings) -> bool {
        let repeats = |(missed_kind, missed): &(FixKind, NewSettings)| {
            let mut pairs = missed
                .iter()
                .filter_map(|(name, then)| Some((name, [settings.get(name)?.as_deref(), then.as_deref()])));
            match kind == FixKind::Cure || *missed_kind == FixKind::Cure {
                true => settings.keys().eq(missed.keys()) && pairs.all(|(name, both)| is_same_value(name, both)),
                false => pairs.any(|(name, both)| is_same_value(name, both) || is_less_memory(name, both)),
            }
        };
        let is_held_back = self.is_waiting && kind != FixKind::Cure
            || self.no_trials && kind == FixKind::Trial
            || self.has_saved && kind == FixKind::LessSpill;
        !is_held_back && !self.missed.iter().any(repeats)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use FixKind::*;

    fn settings(text: &str) -> NewSettings {
        let pairs = text.split(' ').filter_map(|pair| pair.split_once('='));
        pairs.map(|(name, value)| (format!("spark.executor.{name}"), Some(value.into()))).collect()
    }

    #[test]
    fn a_miss_rules_out_itself_and_the_savings_that_go_as_far() {
        for (missed_kind, missed, kind, offered, is_allowed) in [
            (Trial, "memory=3g", Trial, "memory=3072m", false),
            (Trial, "memory=3g", Saving, "memory=2g cores=1", false),
            (Trial, "memory=3g", Trial, "memory=3584m", true),
            (Trial, "memory=3g", Trial, "memoryOverhead=512m", true),
            (Saving, "memory=1g cores=1", Saving, "cores=1", false),
            (Saving, "memory=1g cores=1", Cure, "cores=1", true),
            (Cure, "memory=2g", Cure, "memory=2048m", false),
            (Cure, "memory=2g", Cure, "memory=2g cores=1", true),
            (Cure, "memory=2g cores=1", Cure, "memory=2g cores=2", true),
            (Cure, "memory=2g", Saving, "memory=1g", true),
            (Saving, "memory=2g", Cure, "memory=1g", true),
            (Saving, "memory=2g cores=1", Saving, "memory=3g cores=1", false),
        ] {
            let restraint = Restraint { missed: vec![(missed_kind, settings(missed))], ..Restraint::default() };
            assert_eq!(restraint.allows(kind, &settings(offered)), is_allowed, "{offered} after {missed}");
        }
    }

    #[test]
    fn a_default_is_the_same_whether_or_not_it_is_spelt_out() {
        assert!(is_same_value("spark.sql.shuffle.partitions", [None, Some("200")]));
        assert!(!is_same_value("spark.sql.shuffle.partitions", [None, Some("20")]));
        assert!(!is_same_value("spark.executor.memory", [Some("lots"), Some("more")]));
    }

    #[test]
    fn only_a_size_of_memory_can_go_further_than_a_miss() {
        assert!(is_less_memory("spark.executor.memory", [Some("2047m"), Some("2g")]));
        assert!(!is_less_memory("spark.executor.memory", [Some("2048m"), Some("2g")]));
        assert!(!is_less_memory("spark.reducer.maxSizeInFlight", [Some("1m"), Some("2m")]));
        assert!(!is_less_memory("spark.memory.fraction", [Some("0.1"), Some("0.2")]));
    }

    #[test]
    fn a_setting_that_we_do_not_know_is_the_same_only_to_the_letter() {
        assert!(is_same_value("our.own", [Some("1g"), Some("1g")]));
        assert!(!is_same_value("our.own", [Some("1g"), Some("1024m")]));
    }

    #[test]
    fn a_wait_allows_only_cures_and_an_owner_may_forbid_trials() {
        let allowed = |is_waiting, no_trials| {
            let restraint = Restraint { is_waiting, no_trials, ..Restraint::default() };
            [Cure, Saving, Trial].map(|kind| restraint.allows(kind, &settings("memory=1g")))
        };
        assert_eq!(allowed(false, false), [true, true, true]);
        assert_eq!(allowed(true, false), [true, false, false]);
        assert_eq!(allowed(false, true), [true, true, false]);
    }

    #[test]
    fn spill_is_not_bought_back_after_a_saving() {
        let allowed = |has_saved| {
            let restraint = Restraint { has_saved, ..Restraint::default() };
            [LessSpill, Saving, Cure].map(|kind| restraint.allows(kind, &settings("memory=1g")))
        };
        assert_eq!([allowed(false), allowed(true)], [[true; 3], [false, true, true]]);
    }

    #[test]
    fn a_forecast_misses_if_a_run_failed_or_cost_more() {
        use ForecastOutcome::*;
        assert_eq!([Offered, Lapsed, Held].map(ForecastOutcome::is_miss), [false; 3]);
        assert_eq!([Failed, FailedLater, Costlier].map(ForecastOutcome::is_miss), [true; 3]);
    }

    fn cost(gb_hours: f64, money: Option<f64>) -> RunCost {
        RunCost { runtime_s: 60.0, gb_hours, core_hours: 4.0, money, disk_spill_bytes: 0 }
    }

    #[test]
    fn a_logged_run_costs_what_the_simulated_one_does_for_each_core_hour() {
        let logged = cost(10.0, Some(2.0)).as_logged(90.0, 12.0, 7).unwrap();
        assert_eq!((logged.gb_hours, logged.cost(), logged.runtime_s, logged.disk_spill_bytes), (30.0, 6.0, 90.0, 7));
        assert_eq!(cost(10.0, None).as_logged(90.0, 2.0, 0).unwrap().cost(), 5.0);
        assert!(cost(10.0, None).as_logged(90.0, 0.0, 0).is_none());
    }

    #[test]
    fn savings_need_a_logged_run_on_each_side_and_are_negative_for_a_dearer_change() {
        let mut forecast = Forecast {
            job: String::new(),
            kind: Saving,
            fix: String::new(),
            settings: settings("memory=1g"),
            offered: String::new(),
            currency: None,
            simulated_before: cost(10.0, None),
            simulated_after: cost(6.0, None),
            logged_before: Some(cost(9.0, None)),
            logged_after: Some(cost(12.0, None)),
            outcome: ForecastOutcome::Costlier,
            made: None,
            clean_runs: 1,
            also_changed: Vec::new(),
        };
        assert_eq!(forecast.savings(|run| Some(run.gb_hours)), Some([4.0, -3.0]));
        assert_eq!(forecast.savings(|run| run.money), None);
        forecast.logged_after = None;
        assert_eq!(forecast.savings(|run| Some(run.gb_hours)), None);
    }
}
