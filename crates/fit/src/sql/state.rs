//! A stream's operators with state.

use crate::builder::{Builder, StepRows};
use crate::expressions::plain;
use crate::fragments::{inputs, nodes_of};
use crate::log::{Expiry, PlanNode, SqlMetric, expiry, with_state};
use crate::place::InputPlace;
use crate::scenario::{Op, State, StateKind};
use crate::state_trend::{Doubt, LoggedState};
use crate::walk::{ReaderFacts, Walk, below};

/// As good as never, and the most that a scenario takes.
const NEVER_BATCHES: f64 = 1e12;
const NO_TREND: &str = "the log has too few batches to show whether the state keeps growing";
const MORE_BATCHES: &str = "Import a log of ten batches or more.";
const FINDS_KEYS: &str = "the state's growth is slowing, but the log ends before it levels off";
const COUNT_KEYS: &str = "Count the distinct keys in a long stretch of the stream's input.";
const NOT_YET_DROPPED: &str = "a watermark or a timeout may drop old rows, but none had been dropped when the log ends";
const UNTIL_A_DROP: &str = "Import a log in which numRowsRemoved of the stream's progress is above 0.";

impl<'a> Builder<'a> {
    /// The rows that an aggregate with state merges, without the steps in which it meets the rows that it kept.
    fn merged_input(&mut self, node: &'a PlanNode, walk: &mut Walk<'a>) -> StepRows {
        let chain = std::iter::successors(Some(node), |&node| below(node)).take(4);
        let restore = chain.into_iter().find(|node| plain(&node.name).ends_with("StateStoreRestore"));
        self.input(restore.unwrap_or(node), walk, &ReaderFacts::default())
    }

    /// How many operators with state stand before this one in the stream's progress.
    fn place_in_progress(&self, node: &PlanNode, walk: &Walk) -> usize {
        let root = nodes_of(self.log, self.fragments.all[walk.fragment].query).next();
        root.into_iter().flat_map(with_state).position(|(other, _)| std::ptr::eq(other, node)).unwrap_or(0)
    }

    pub fn state(&mut self, node: &'a PlanNode, walk: &mut Walk<'a>, kind: StateKind) -> StepRows {
        let stream = self.merged_input(node, walk);
        let stream = self.sized(stream);
        // The second input of arbitrary state is its initial rows, which only the first batch reads.
        let other = inputs(node).nth(1).filter(|_| kind == StateKind::Join);
        let other = other.map(|side| self.node(side, walk, &ReaderFacts::default()));
        let rows_in = other.iter().map(|side| side.rows).fold(stream.rows, f64::max);
        let round = self.stage.and_then(|stage| self.batches.round_of(stage)).filter(|round| round.has_state);
        let is_complete = kind == StateKind::Aggregate && round.is_some() && node.text.contains(", Complete");
        let mut state = State { with: other.map(|side| side.at), adds: 0.0, is_complete, ..State::new(kind) };
        let (step, mut doubts) = (self.job.steps.len(), Vec::new());
        if let Some(round) = round {
            // Later batches then have Spark's own numbers, however many of the logged ones were left out.
            state.first_batch = (round.numbers[1] + 1).saturating_sub(round.times.into());
            state.batch_interval_s = Some((round.interval_ms / 1e3).min(crate::limits::SECONDS));
            let logged =
                self.log.states.get(&round.id.stream).and_then(|all| all.get(self.place_in_progress(node, walk)));
            let all = logged.map_or(&[][..], Vec::as_slice);
            // A sort's sampling runs the operator a second time, and Spark adds up the counts of both.
            let fragment = &self.fragments.all[walk.fragment];
            let runs = 1 + u64::from(fragment.stages.iter().any(|stage| fragment.is_sampled_in(stage)));
            let batches = &all[all.partition_point(|batch| batch.batch < round.numbers[0])..];
            let batches = &Vec::from_iter(batches.iter().map(|batch| batch.of_one_run(runs)));
            // A batch that never ended has no progress.
            let is_cut = batches.last().is_some_and(|last| last.batch < round.numbers[1])
                && batches.len() < round.times as usize;
            let simulated = f64::from(round.times - u32::from(is_cut)).max(1.0);
            doubts = self.fit_state(&mut state, node, LoggedState { batches, simulated, rows_in }, stream.tasks, step);
        }
        let stream = self.push(StepRows { rows: rows_in, ..stream }, Op::State(state), Some(plain(&node.name)));
        for (place, ends, why, measure) in doubts {
            self.unknown(place, ends, why, measure);
        }
        // What an aggregate gives is one row for each key, whatever its functions gathered.
        let rows = walk.total(node, SqlMetric::Rows).unwrap_or(rows_in);
        let stream = if is_complete { StepRows { rows, ..stream } } else { self.emits(stream, rows) };
        StepRows { partial: None, ..stream }
    }

    /// The stream's own plan, where `foreachBatch` hands its rows to another query as an RDD.
    pub fn batch_rows(&mut self, node: &PlanNode, walk: &Walk<'a>) -> Option<StepRows> {
        let stage = walk.stage().filter(|_| node.name.contains("ExistingRDD"))?;
        let outer = *self.fragments.of_stream_in.get(&stage.id).filter(|&&outer| outer != walk.fragment)?;
        if !self.by_fragment.contains_key(&outer) {
            let stream = self.fragment_rows(outer, Some(stage), ReaderFacts::default());
            let stream = self.sized(stream);
            self.by_fragment.insert(outer, StepRows { is_shared: true, ..stream });
        }
        Some(StepRows { columns: self.columns.output(node), placed_by: Vec::new(), ..self.by_fragment[&outer].clone() })
    }

    /// Gives the ranges that stay open.
    fn fit_state(
        &self,
        state: &mut State,
        node: &PlanNode,
        logged: LoggedState,
        partitions: f64,
        step: usize,
    ) -> Vec<(InputPlace, [f64; 2], &'static str, &'static str)> {
        let adds = |most: f64| (InputPlace::StateAdds(step), [0.0, most], NO_TREND, MORE_BATCHES);
        let kept = |ends: [f64; 2]| (InputPlace::KeptBatches(step), ends, NOT_YET_DROPPED, UNTIL_A_DROP);
        if logged.batches.is_empty() {
            state.adds = state.kind.entries_per_row();
            return vec![adds(state.adds)];
        }
        logged.fit_row_bytes(state, partitions.max(1.0), self.settings.layout.jvm.heap_bytes);
        // None has gone yet, so a row stays for at least as many batches as it took to gather them.
        let (doubt, rows) = (logged.fit(state), logged.batches[logged.batches.len() - 1].rows as f64);
        let least_kept = (rows / (state.adds * logged.rows_in).max(1.0)).clamp(1.0, NEVER_BATCHES);
        match (doubt, expiry(node, state.kind), logged.event_ms_per_batch()) {
            (None, ..) | (Some(Doubt::NoDrop), Expiry::Never, _) => Vec::new(),
            (Some(Doubt::OneBatch(most)), ..) => vec![adds(most)],
            (Some(Doubt::StillFindsKeys), ..) => {
                vec![(InputPlace::MostStateRows(step), [rows, crate::limits::ROWS as f64], FINDS_KEYS, COUNT_KEYS)]
            }
            (Some(Doubt::NoDrop), Expiry::After(after_ms), Some(batch_ms)) => {
                // A batch drops by the watermark that the one before it left.
                state.kept_batches = Some((after_ms / batch_ms + 1.0).clamp(least_kept, NEVER_BATCHES));
                Vec::new()
            }
            (Some(Doubt::NoDrop), ..) => {
                state.kept_batches = Some(NEVER_BATCHES);
                vec![kept([least_kept, NEVER_BATCHES])]
            }
        }
    }
}
