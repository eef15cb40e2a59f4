//! A stream's operators with state, and when its plan lets their rows go.

use crate::PlanNode;
use crate::expressions::{lists, plain};
use shufflesim_model::application::StateKind;

/// Each of these has an entry in the stream's progress.
pub fn state_kind(node: &PlanNode) -> Option<StateKind> {
    Some(match plain(&node.name) {
        "StreamingDeduplicate" | "StreamingDeduplicateWithinWatermark" => StateKind::Deduplicate,
        "StateStoreSave" | "SessionWindowStateStoreSave" => StateKind::Aggregate,
        "StreamingSymmetricHashJoin" => StateKind::Join,
        "StreamingGlobalLimit" => StateKind::Arbitrary,
        name if name.contains("WithState") => StateKind::Arbitrary,
        _ => return None,
    })
}

/// The longest delay of the watermarks under it, from `EventTimeWatermark at#4: timestamp, 2 minutes`.
fn watermark_ms(node: &PlanNode) -> Option<f64> {
    let delay_ms = |mark: &PlanNode| {
        let text = mark.text.rsplit(", ").next()?.trim_start_matches("interval ").replace("milliseconds", "ms");
        Some(humantime::parse_duration(&text).ok()?.as_secs_f64() * 1e3)
    };
    node.and_all_below().filter(|node| plain(&node.name) == "EventTimeWatermark").filter_map(delay_ms).reduce(f64::max)
}

/// `TimeWindowing` adds a window's length, in microseconds, to its start.
fn window_ms(node: &PlanNode) -> f64 {
    let texts = node.and_all_below().filter(|node| node.text.contains("precisetimestampconversion"));
    let added = texts.flat_map(|node| node.text.split(") + ").skip(1));
    added.filter_map(|rest| rest.split(')').next()?.parse::<f64>().ok()).fold(0.0, f64::max) / 1e3
}

/// When the plan lets a row go.
pub enum Expiry {
    Never,
    /// This long after its event time.
    After(f64),
    /// By a condition or a timeout whose length the plan does not give.
    Sometime,
}

pub fn expiry(node: &PlanNode, kind: StateKind) -> Expiry {
    // The column of a watermark is marked with its delay, as in `at#4-T120000ms`.
    let is_marked = lists(&node.text).first().is_some_and(|key| key.contains("-T") && key.contains("ms"));
    match (kind, watermark_ms(node)) {
        (StateKind::Arbitrary, _) if !node.text.contains("NoTimeout") => Expiry::Sometime,
        (StateKind::Arbitrary, _) | (_, None) => Expiry::Never,
        (StateKind::Join, _) if node.text.contains("left = null, right = null") => Expiry::Never,
        (StateKind::Join, _) => Expiry::Sometime,
        (StateKind::Aggregate, _) if node.text.contains(", Complete") => Expiry::Never,
        _ if node.name.starts_with("Session") => Expiry::Sometime,
        // It expires by the delay, and goes when the watermark has passed that.
        (_, Some(delay_ms)) if node.name.contains("WithinWatermark") => Expiry::After(2.0 * delay_ms),
        (_, Some(delay_ms)) if is_marked => Expiry::After(delay_ms + window_ms(node)),
        _ => Expiry::Never,
    }
}

/// In the order of the stream's progress.
pub fn with_state(root: &PlanNode) -> impl Iterator<Item = (&PlanNode, StateKind)> {
    root.and_all_below().filter_map(|node| Some((node, state_kind(node)?)))
}
