//! What one change does: the difference between two outlooks, noise left out.

use crate::assessment::{Outlook, Standing};
use crate::result::{FailureKind, Limit};
use serde::Serialize;

/// Changes below these sizes count as none. Both sides share their seeds, so they can be small.
const COST_SHARE: f64 = 0.03;
const SPILL_SHARE: f64 = 0.10;
const FREE_SHARE: f64 = 0.03;
/// A limit with more than this free on both sides is of no concern.
const AMPLE_FREE_SHARE: f64 = 0.5;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(tag = "figure", rename_all = "snake_case")]
pub enum Shift {
    Standing { from: Standing, to: Standing },
    FailedRuns { from: u32, to: u32 },
    Failure { from: FailureKind, to: FailureKind },
    RuntimeS { from: f64, to: f64 },
    Cost { from: f64, to: f64 },
    DiskSpillBytes { from: u64, to: u64 },
    FreeShare { limit: Limit, from: f64, to: f64 },
}

impl Shift {
    /// `None` for one failure in place of another.
    pub fn helps(&self) -> Option<bool> {
        Some(match *self {
            Self::Standing { from, to } => to > from,
            Self::FailedRuns { from, to } => to < from,
            Self::Failure { .. } => return None,
            Self::RuntimeS { from, to } | Self::Cost { from, to } => to < from,
            Self::DiskSpillBytes { from, to } => to < from,
            Self::FreeShare { from, to, .. } => to > from,
        })
    }

    pub fn is_outcome(&self) -> bool {
        matches!(self, Self::Standing { .. } | Self::FailedRuns { .. })
    }
}

fn differs(from: f64, to: f64, share: f64) -> bool {
    (to - from).abs() > share * from.max(to)
}

/// The shifts from one outlook to another, the weightiest first.
pub fn effect(from: &Outlook, to: &Outlook) -> Vec<Shift> {
    let mut shifts = Vec::new();
    if from.standing != to.standing {
        shifts.push(Shift::Standing { from: from.standing, to: to.standing });
    } else if from.failed_runs != to.failed_runs {
        shifts.push(Shift::FailedRuns { from: from.failed_runs, to: to.failed_runs });
    } else if let (Some(from), Some(to)) = (from.failure, to.failure)
        && from != to
    {
        shifts.push(Shift::Failure { from, to });
    }
    // Half a job cannot be held against a whole one.
    if from.runs == 0 || to.runs == 0 || from.ever_finishes() != to.ever_finishes() {
        return shifts;
    }
    if to.ever_finishes() {
        let is_tie = crate::tie::is_tie(from.runtime_s, to.runtime_s);
        if !is_tie {
            shifts.push(Shift::RuntimeS { from: from.runtime_s, to: to.runtime_s });
        }
        // What a tie in runtime does to the cost is no difference either.
        let per_second = |outlook: &Outlook| outlook.cost() / outlook.runtime_s.max(f64::MIN_POSITIVE);
        if differs(from.cost(), to.cost(), COST_SHARE)
            && (!is_tie || differs(per_second(from), per_second(to), COST_SHARE))
        {
            shifts.push(Shift::Cost { from: from.cost(), to: to.cost() });
        }
    }
    let spill = (from.disk_spill_bytes, to.disk_spill_bytes);
    if differs(spill.0 as f64, spill.1 as f64, SPILL_SHARE) {
        shifts.push(Shift::DiskSpillBytes { from: spill.0, to: spill.1 });
    }
    shifts.extend(from.headroom.iter().filter_map(|room| {
        let other = to.headroom.iter().find(|other| other.limit == room.limit)?;
        let (from, to) = (room.free_share, other.free_share);
        // How far a run is past a limit when it dies is an accident of its last allocation.
        let matters = from.min(to) < AMPLE_FREE_SHARE && from.max(to) > 0.0;
        (matters && (to - from).abs() > FREE_SHARE).then_some(Shift::FreeShare { limit: room.limit, from, to })
    }));
    shifts
}

/// A change's part in the difference between before and after.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// It improves the outcome alone, and the others do not do as well without it.
    Decisive,
    /// The outcome is worse without it, but alone it does not improve the outcome.
    Needed,
    /// It improves the outcome alone, and so do the others without it.
    Redundant,
    Helps,
    /// Some figures get better and others worse.
    Mixed,
    Harms,
    /// Nothing shifts, alone or with the others.
    Placebo,
    /// A setting that the model does not read, so its effect is unknown.
    NotModelled,
}

impl Role {
    pub fn of(alone: &[Shift], with_others: &[Shift]) -> Self {
        let outcome = |shifts: &[Shift]| shifts.iter().find(|s| s.is_outcome()).and_then(Shift::helps);
        match (outcome(alone), outcome(with_others)) {
            (Some(true), Some(true)) => return Self::Decisive,
            (_, Some(true)) => return Self::Needed,
            (_, Some(false)) => return Self::Harms,
            (Some(true), None) => return Self::Redundant,
            _ => {}
        }
        // What it adds to the others is what the reader would be approving.
        let shifts = if with_others.is_empty() { alone } else { with_others };
        let all = |helps| shifts.iter().all(|shift| shift.helps() == Some(helps));
        match (all(true), all(false)) {
            (true, true) => Self::Placebo,
            (true, false) => Self::Helps,
            (false, true) => Self::Harms,
            (false, false) => Self::Mixed,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::*;
    use crate::result::RunResult;

    const FIXES: Shift = Shift::Standing { from: Standing::Fails, to: Standing::Succeeds };
    const FASTER: Shift = Shift::RuntimeS { from: 10.0, to: 5.0 };
    const DEARER: Shift = Shift::Cost { from: 1.0, to: 2.0 };

    #[test]
    fn a_role_follows_from_the_effects_alone_and_with_the_others() {
        let cases: [(&[Shift], &[Shift], Role); 7] = [
            (&[FIXES], &[FIXES], Role::Decisive),
            (&[], &[FIXES], Role::Needed),
            (&[FIXES], &[DEARER], Role::Redundant),
            (&[], &[FASTER], Role::Helps),
            (&[FASTER], &[FASTER, DEARER], Role::Mixed),
            (&[FASTER], &[DEARER], Role::Harms),
            (&[], &[], Role::Placebo),
        ];
        for (alone, with_others, role) in cases {
            assert_eq!(Role::of(alone, with_others), role);
        }
    }

    #[test]
    fn a_shift_helps_only_if_it_goes_the_right_way() {
        let standings = [Standing::Fails, Standing::Succeeds];
        let kinds: [fn(u32, u32) -> Shift; 5] = [
            |from, to| Shift::FailedRuns { from, to },
            |from, to| Shift::RuntimeS { from: from.into(), to: to.into() },
            |from, to| Shift::Cost { from: from.into(), to: to.into() },
            |from, to| Shift::DiskSpillBytes { from: from.into(), to: to.into() },
            |from, to| Shift::FreeShare { limit: Limit::Heap, from: -f64::from(from), to: -f64::from(to) },
        ];
        let ways = [Some(true), Some(false), Some(false)];
        for shift in kinds {
            assert_eq!([shift(2, 1), shift(1, 1), shift(1, 2)].map(|it| it.helps()), ways);
        }
        let moves = [(0, 1), (1, 1), (1, 0)].map(|(a, b)| Shift::Standing { from: standings[a], to: standings[b] });
        assert_eq!(moves.map(|it| it.helps()), ways);
    }

    fn shifts(runs: [RunResult; 2]) -> Vec<Shift> {
        let job = holding("100m", "");
        let [from, to] = runs.map(|run| [run]).map(|run| Outlook::of(&job, &run, &run));
        effect(&from, &to)
    }

    #[test]
    fn room_shifts_only_near_a_limit_and_by_more_than_noise() {
        let shifts = |from, to| !shifts([from, to].map(|free| leaving(&[(Limit::Heap, free)]))).is_empty();
        assert_eq!([shifts(0.2, 0.24), shifts(0.24, 0.2), shifts(0.49, 0.9), shifts(-0.1, 0.1)], [true; 4]);
        assert_eq!([shifts(0.2, 0.22), shifts(0.0, 0.03), shifts(0.5, 0.9), shifts(-0.5, 0.0)], [false; 4]);
    }

    #[test]
    fn cost_that_follows_a_tied_runtime_is_no_shift() {
        let from_usual = |gb_hours, runtime_s| shifts([costing(1.0, 100.0), costing(gb_hours, runtime_s)]);
        assert_eq!([from_usual(1.08, 108.0), from_usual(1.02, 100.0)], [[], []]);
        assert_eq!(from_usual(1.08, 100.0), [Shift::Cost { from: 1.0, to: 1.08 }]);
        let slower = Shift::RuntimeS { from: 100.0, to: 200.0 };
        assert_eq!(from_usual(1.0, 200.0), [slower]);
        assert_eq!(from_usual(2.0, 200.0), [slower, Shift::Cost { from: 1.0, to: 2.0 }]);
    }

    #[test]
    fn spill_shifts_by_more_than_a_tenth_and_not_between_half_a_job_and_a_whole_one() {
        let spilling = |run, bytes| edited(run, |run: &mut RunResult| run.totals.metrics.disk_spill_bytes = bytes);
        let to = |bytes| shifts([spilling(clean(), 1000), spilling(clean(), bytes)]);
        assert_eq!([to(899), to(900)], [vec![Shift::DiskSpillBytes { from: 1000, to: 899 }], vec![]]);
        assert_eq!(shifts([failing(FailureKind::HeapOom, 0), spilling(clean(), 1000)]), [FIXES]);
    }

    #[test]
    fn a_failure_shifts_only_to_another_kind() {
        let (from, to) = (FailureKind::HeapOom, FailureKind::DriverOom);
        assert_eq!(shifts([failing(from, 0), failing(to, 0)]), [Shift::Failure { from, to }]);
        assert_eq!(shifts([failing(from, 0), failing(from, 1)]), []);
    }
}
