//! A draft into a scenario, whose file will say how each value is known.

use crate::draft::{Draft, Provenance};
use crate::place::{InputPlace, OpenInput, UNSEEN_KEY, figure};
use crate::scenario::{Comments, Input, InputError, LoggedRun, RangeEnd, Scenario, Section, Unknown, UnknownInput};
use std::collections::{BTreeSet, HashSet};

const HEADER: &str = "Imported from a Spark event log. Each value is measured (read from the log), inferred (worked\nout from measurements) or assumed (not in the log; [[assumed]] has the ranges that matter).";

/// Rows without a key make one group, and in the field they reach this share.
const MOST_NULL_SHARE: f64 = 0.9;

struct Marks {
    of_setup: Vec<(UnknownInput, Provenance)>,
    unmeasured: BTreeSet<Input>,
    open: HashSet<(Section, &'static str)>,
}

/// Of a source's, a step's or a stage's key that has no range.
fn mark_of(key: &str, is_measured: bool) -> Option<Provenance> {
    let is_derived = key.ends_with("_bytes")
        || key.contains('.')
        || ["packed", "spill_packed", "gathers", "reader_heap", "estimate_factor", "replanned_factor"].contains(&key);
    let if_measured = |mark| if is_measured { mark } else { Provenance::Ranged };
    Some(match key {
        "files" | "bytes" | "partitions" | "after" | "wait" | "first_batch" | "batch_interval" | "complete" => {
            Provenance::Measured
        }
        "strategy" => Provenance::Inferred("Spark would not have planned it by itself"),
        "keys.values" => Provenance::Inferred("stand-ins that land in the logged partitions"),
        "time_factor" | "task_time" | "recompute_factor" => Provenance::Inferred("to match the logged task time"),
        "adds" | "updates" | "initial_rows" | "most_rows" | "kept_batches" | "row_growth_bytes" => {
            Provenance::Inferred("from the stream's progress")
        }
        "compression_ratio" => Provenance::Incidental,
        "rows" | "emits" | "splits" | "cached_row_bytes" => if_measured(Provenance::Measured),
        _ if is_derived => if_measured(Provenance::Inferred("")),
        _ => return None,
    })
}

fn comment(mark: Provenance) -> String {
    match mark {
        Provenance::Measured => "measured".into(),
        Provenance::Inferred("") => "inferred".into(),
        Provenance::Inferred(how) => format!("inferred: {how}"),
        Provenance::Incidental => "assumed; it hardly matters".into(),
        Provenance::Assumed(..) | Provenance::Ranged => "assumed".into(),
    }
}

impl Marks {
    fn on_input(&self, input: &UnknownInput) -> Option<String> {
        self.of_setup.iter().find(|(own, _)| own == input).map(|(_, mark)| comment(*mark))
    }
}

impl Comments for Marks {
    fn header(&self) -> &str {
        HEADER
    }

    fn on_value(&self, section: Section, key: &str) -> Option<String> {
        let open: &HashSet<(Section, &str)> = &self.open;
        let mark = match section {
            _ if open.contains(&(section, key)) => Some(Provenance::Ranged),
            Section::Source(index) => mark_of(key, !self.unmeasured.contains(&Input::Source(index))),
            Section::Step(index) => mark_of(key, !self.unmeasured.contains(&Input::Step(index))),
            Section::Stage(_) => mark_of(key, true),
            _ => return self.on_input(&UnknownInput::Value(section, key.into())),
        };
        mark.map(comment)
    }

    fn on_setting(&self, name: &str) -> Option<String> {
        self.on_input(&UnknownInput::Setting(name.into()))
    }
}

fn ranged(open: &OpenInput) -> Unknown {
    let (place, [a, b]) = (open.place, open.ends);
    // The files' size is known, so the most rows do not come with the widest rows and the hottest key.
    let group = open.group.or(matches!(place, InputPlace::SourceRows(_)).then_some("rows"));
    Unknown {
        input: UnknownInput::Value(place.section(), place.full_key().into()),
        low: Some(place.rounded(a.min(b))),
        high: Some(place.rounded(a.max(b))),
        // Fewer keys make larger groups.
        worse: if let InputPlace::KeyCount(_) = place { RangeEnd::Low } else { RangeEnd::High },
        beyond: crate::bounds::chance_beyond(open),
        group: group.map(Into::into),
        why: open.why.into(),
        measure: Some(open.measure.clone()),
    }
}

/// The nulls of a key that no task measured. So many are rare, so they are not tried on top of the other unknowns' worst.
fn nulls(draft: &Draft, open: &OpenInput) -> Option<Unknown> {
    let InputPlace::HotShare(step) = open.place else { return None };
    let keys = draft.job.steps[step].key.as_ref()?.keys.as_ref().filter(|_| open.why == UNSEEN_KEY)?;
    // A death may have opened the hot key that far already.
    let hot_share = Some(keys.hot.iter().sum::<f64>()).filter(|&share| share.max(open.ends[1]) < MOST_NULL_SHARE)?;
    Some(Unknown {
        input: UnknownInput::Value(Section::Step(step), "keys.nulls".into()),
        low: Some(0.0),
        high: Some(figure(MOST_NULL_SHARE - hot_share)),
        group: Some("nulls".into()),
        why: "no task finished reading these partitions, so most of their rows may have a null key".into(),
        ..ranged(open)
    })
}

fn assumed((input, mark): &(UnknownInput, Provenance)) -> Option<Unknown> {
    let &Provenance::Assumed(why, measure) = mark else { return None };
    // A smaller cluster is the worse one.
    let worse = if let UnknownInput::Value(Section::Cluster, _) = input { RangeEnd::Low } else { RangeEnd::High };
    let (input, why, measure) = (input.clone(), why.into(), Some(measure.into()));
    Some(Unknown { input, low: None, high: None, worse, beyond: None, group: None, why, measure })
}

pub fn scenario(draft: &Draft, logged: Vec<LoggedRun>) -> Result<Scenario, InputError> {
    let mut open = Vec::from_iter(&draft.job.unknowns);
    open.sort_by_key(|open| open.group.is_some());
    let mut of_setup = draft.marks.clone();
    of_setup.sort_by_key(|(input, _)| !matches!(input, UnknownInput::Value(Section::Profile, _)));
    let days = draft.setup.study.days.iter();
    of_setup.extend(days.map(|day| (UnknownInput::Setting(day.key.clone()), Provenance::Measured)));
    let mut job = draft.application();
    let of_nulls = open.iter().filter_map(|open| nulls(draft, open));
    job.study.unknowns =
        open.iter().copied().map(ranged).chain(of_nulls).chain(of_setup.iter().filter_map(assumed)).collect();
    (job.study.logged, job.is_sampled) = (logged.into(), false);
    let open = open.iter().map(|open| (open.place.section(), open.place.key())).collect();
    Scenario::of(job, Marks { of_setup, unmeasured: draft.job.unmeasured.clone(), open })
}
