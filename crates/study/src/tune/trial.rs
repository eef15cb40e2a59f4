//! One modest step down on a ledger that is only bounded. No simulation can vouch for it, so it is a
//! trial, and the log of that run then moves the bound. A log's peaks are samples, so they never show that memory was unused.

use super::lab::{Candidate, CandidateRuns, with_rung};
use crate::assessment::{Sight, Unseen, sight_of};
use crate::result::Limit;
use crate::scenario::Dimension;
use crate::units::GIB;

/// A trial keeps at least this share of the limit that it lowers.
const LEAST_KEPT_SHARE: f64 = 0.75;
/// Spark's default. Planning and listing files take an amount of it that is neither modelled nor logged.
const LEAST_DRIVER_BYTES: f64 = GIB as f64;

/// The cheapest such step at which all that is modelled is still safe.
pub fn cheapest(lab: &CandidateRuns, unseen: &[Unseen]) -> Option<Candidate> {
    let home = lab.home();
    let step = |index: usize| {
        let knob = &lab.knobs[index];
        let bytes = |rung: usize| match lab.base.with(&[(&knob.key, &knob.rungs[rung])]).ok()?.quantity(&knob.key)? {
            (Dimension::Bytes, bytes) => Some(bytes),
            _ => None,
        };
        // In local mode the driver's heap is the tasks' too, and is cut as an executor's is.
        let is_driver = knob.key == "spark.driver.memory" && !knob.economic;
        let least_bytes = (LEAST_KEPT_SHARE * bytes(knob.home)?).max(if is_driver { LEAST_DRIVER_BYTES } else { 0.0 });
        let rung = (0..knob.home).find(|&rung| bytes(rung) >= Some(least_bytes))?;
        let is_bounded = match is_driver {
            true => lab.base.study.measured_from.is_some() && sight_of(unseen, Limit::DriverHeap) != Sight::Blind,
            false => knob.economic && knob.squeezes.iter().any(|&limit| sight_of(unseen, limit) == Sight::Bounded),
        };
        Some(with_rung(&home, index, rung)).filter(|point| is_bounded && lab.holds_at_estimates(point))
    };
    (0..lab.knobs.len()).filter_map(step).min_by(|a, b| lab.glance(a).cost.total_cmp(&lab.glance(b).cost))
}
