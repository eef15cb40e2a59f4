//! What a good run adds to the import of a failed one: what changed, and speeds.

use super::calibrate::set_speed;
use super::cluster::logged_conf;
use super::draft::Draft;
use super::forecast::setting_changes;
use super::from_log::Calibrated;
use super::graph::{Filled, Graph};
use super::log::EventLog;
use crate::units::{format_bytes, format_count};

/// Between two runs, a smaller change in a shuffle is not worth a line.
const NOTABLE_CHANGE: f64 = 0.1;

pub(super) fn times(now: f64, before: f64) -> Option<String> {
    let ratio = now / before;
    (ratio.is_finite() && (ratio - 1.0).abs() > NOTABLE_CHANGE).then(|| format!("{ratio:.2} times"))
}

/// What differs from the good run, said before its measurements fill ours.
pub(super) fn changes(
    log: &EventLog,
    graph: &Graph,
    good_log: &EventLog,
    good: &Graph,
    filled: &Filled,
) -> Vec<String> {
    let version = log.release().unwrap_or(crate::conf::SparkVersion::OLDEST).max(crate::conf::SparkVersion::OLDEST);
    let shown = |text: Option<String>| text.unwrap_or("unset".into());
    let settings = setting_changes(&logged_conf(good_log, version).0, &logged_conf(log, version).0);
    let mut changes: Vec<String> = settings
        .into_iter()
        .map(|change| format!("{} went from {} to {}.", change.name, shown(change.from), shown(change.to)))
        .collect();
    if log.version != good_log.version {
        changes.push(format!("Spark went from {} to {}.", shown(good_log.version.clone()), shown(log.version.clone())));
    }
    let executors = [good_log, log].map(|log| EventLog::most_at_once(log.workers()));
    if executors[0] != executors[1] {
        changes.push(format!("Executors went from {} to {}.", executors[0], executors[1]));
    }
    for (node, twin) in filled.twins.iter().enumerate().take(graph.nodes.len()) {
        let shuffles = graph.shuffle(node).zip(twin.and_then(|twin| good.shuffle(twin)));
        let stage = graph.nodes[node].work.as_ref().and_then(|work| work.stages.first());
        let (Some((now, before)), Some(stage)) = (shuffles, stage) else {
            continue;
        };
        let Some((load, good_load)) = now.written.zip(before.written) else {
            continue;
        };
        if let Some(ratio) = times(load.rows, good_load.rows) {
            changes.push(format!(
                "Stage {stage} shuffles {} rows, {ratio} the good run's.",
                format_count(load.rows as u64)
            ));
        }
        if let Some(ratio) = times(load.bytes / load.rows, good_load.bytes / good_load.rows) {
            changes.push(format!("Stage {stage}'s rows are {ratio} as large."));
        }
        if let [Some(bytes), Some(good_bytes)] = [now, before].map(super::infer::largest_read_bytes)
            && times(bytes, good_bytes).is_some()
            // A task that never finished may have had more than its estimate.
            && (bytes > good_bytes || now.reads.iter().all(Option::is_some))
        {
            let [bytes, good_bytes] = [bytes, good_bytes].map(|bytes| format_bytes(bytes as u64));
            changes.push(format!("The largest read of stage {stage}'s shuffle went from {good_bytes} to {bytes}."));
        }
    }
    if changes.is_empty() {
        changes.push("Nothing that both logs measured differs.".into());
    }
    changes
}

/// Stages that never finished here take the good run's speed.
pub(super) fn borrow_times(draft: &mut Draft, graph: &Graph, good: &Calibrated, filled: &Filled, speed: Option<f64>) {
    let good_speed = good.speed.unwrap_or(1.0);
    if speed.is_none() {
        set_speed(draft, good_speed);
    }
    let unfinished =
        draft.probes().filter(|(_, probe)| !graph.nodes[probe.node].work.as_ref().is_some_and(|work| work.complete));
    for (step, twin) in unfinished.map(|(step, probe)| (step, filled.twins[probe.node])).collect::<Vec<_>>() {
        if let Some((_, known)) = good.draft.probes().find(|(_, probe)| Some(probe.node) == twin)
            && let Some(probe) = draft.probe_mut(step)
        {
            let slower = speed.unwrap_or(good_speed) / good_speed;
            let slower = if (slower - 1.0).abs() > NOTABLE_CHANGE { slower } else { 1.0 };
            (probe.task_time_s, probe.time_factor) = (known.task_time_s, known.time_factor * slower);
        }
    }
}
