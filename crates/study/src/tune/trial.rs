//! One modest step down on a ledger that is only bounded. No simulation can vouch for it, so it is a
//! trial, and the log of that run then moves the bound. A log's peaks are samples, so they never show that memory was unused.

use super::lab::{Candidate, CandidateRuns, with_rung};
use crate::assessment::{Sight, Unseen, sight_of};
use crate::scenario::Dimension;

/// A trial keeps at least this share of the limit that it lowers.
const LEAST_KEPT_SHARE: f64 = 0.75;

/// The cheapest such step at which all that is modelled is still safe.
pub fn cheapest(lab: &CandidateRuns, unseen: &[Unseen]) -> Option<Candidate> {
    let home = lab.home();
    let step = |index: usize| {
        let knob = &lab.knobs[index];
        let bytes = |rung: usize| match lab.base.with(&[(&knob.key, &knob.rungs[rung])]).ok()?.quantity(&knob.key)? {
            (Dimension::Bytes, bytes) => Some(bytes),
            _ => None,
        };
        let least_bytes = LEAST_KEPT_SHARE * bytes(knob.home)?;
        let rung = (0..knob.home).find(|&rung| bytes(rung) >= Some(least_bytes))?;
        let is_bounded = knob.squeezes.iter().any(|&limit| sight_of(unseen, limit) == Sight::Bounded);
        Some(with_rung(&home, index, rung)).filter(|point| knob.economic && is_bounded && lab.holds_at_estimates(point))
    };
    (0..lab.knobs.len()).filter_map(step).min_by(|a, b| lab.glance(a).cost.total_cmp(&lab.glance(b).cost))
}
