//! SQL joins. Mirrors `JoinSelection`, `OptimizeSkewedJoin` and `DynamicJoinSelection`; departs
//! in estimating sizes without table statistics.

use super::exchange::Written;
use super::frame::{Frame, Partitioning};
use super::narrow::mixed_rows;
use super::planner::{Planned, Planner};
use super::rows::{Layout, Rows, Shape};
use super::slice::{Tasks, View};
use super::{Output, Side, Spec, adaptive};
use crate::conf::SparkVersion;
use crate::keys::KeyClass;
use crate::keys::hash::Hasher;
use crate::scenario::{JoinStrategy, JoinType, Salt};
use crate::units::format_bytes;
use std::rc::Rc;

const LEFT: usize = 0;
const RIGHT: usize = 1;

pub fn joined_shape(left: &Rows, right: &Rows) -> Shape {
    let (a, b) = (&left.shape, &right.shape);
    let payload_bytes = a.payload_bytes + b.payload_bytes;
    let random_bytes = a.payload_bytes * a.random_share + b.payload_bytes * b.random_share;
    Shape {
        extra_fields: a.extra_fields,
        large: a.large.clone().or(b.large.clone()),
        ..Shape::new(payload_bytes, random_bytes / payload_bytes.max(f64::MIN_POSITIVE), Layout::Bytes)
    }
}

/// Whether this side's unmatched rows are kept, which bars broadcasting it and copying it.
fn is_outer(how: JoinType, side: usize) -> bool {
    how == JoinType::Full || how == [JoinType::Left, JoinType::Right][side]
}

/// The smaller side that qualifies, the right on a tie.
fn build_side(bytes: [f64; 2], qualifies: impl Fn(usize) -> bool) -> Option<usize> {
    let order = if bytes[LEFT] < bytes[RIGHT] { [LEFT, RIGHT] } else { [RIGHT, LEFT] };
    order.into_iter().find(|&side| qualifies(side))
}

/// The frames as (build or buffered, streamed).
fn build_first([left, right]: [Frame; 2], build: usize) -> (Frame, Frame) {
    if build == LEFT { (left, right) } else { (right, left) }
}

impl Planner<'_> {
    pub fn join(
        &mut self,
        left: Frame,
        right: Frame,
        hint: Option<JoinStrategy>,
        how: JoinType,
        salt: Salt,
    ) -> Planned<Frame> {
        let hot_end_rank = left.rows.keys.hot_end_rank;
        let mut sides = [
            left.salted(salt, hot_end_rank, |class| class.salted(salt.ways)),
            right.salted(salt, hot_end_rank, |class| KeyClass { salts: salt.ways, ..class }),
        ]
        .map(|frame| Frame { rdd: false, ..if salt.ways > 1 { frame.unordered() } else { frame } });
        // The optimizer filters out null keys that can have no match.
        for side in [LEFT, RIGHT].into_iter().filter(|&side| !is_outer(how, side)) {
            let keys = sides[side]
                .rows
                .keys
                .map(|class| class.scaled(f64::from(u8::from(class.first_rank != crate::keys::NULL_RANK))));
            sides[side].rows = Rows::new(keys, sides[side].rows.shape.clone());
        }
        let joined = Rows::new(
            sides[LEFT].rows.keys.join(&sides[RIGHT].rows.keys, how),
            joined_shape(&sides[LEFT].rows, &sides[RIGHT].rows),
        );
        let frame = match self.choose(&sides, hint, how) {
            (JoinStrategy::Broadcast, build) => self.broadcast_join(sides, build, &joined)?,
            (strategy, build) => self.shuffled_join(sides, strategy, build, how, hint.is_none(), &joined)?,
        };
        let frame = Frame { rows: joined, estimated_bytes: f64::INFINITY, ..frame }.work("joined rows", true);
        Ok(match (salt.ways, how) {
            (1, JoinType::Full) => frame.unordered(),
            (1, _) => frame,
            _ => frame.unsalted(),
        })
    }

    fn choose(&mut self, sides: &[Frame; 2], hint: Option<JoinStrategy>, how: JoinType) -> (JoinStrategy, usize) {
        let buffered = if how == JoinType::Right { LEFT } else { RIGHT };
        match hint {
            Some(JoinStrategy::Broadcast) if is_outer(how, RIGHT) => {
                self.note("Spark ignores the broadcast hint, as the outer side of a join cannot be broadcast".into())
            }
            Some(JoinStrategy::SortMerge) => return (JoinStrategy::SortMerge, buffered),
            Some(strategy) => return (strategy, RIGHT),
            None => {}
        }
        let (sql, bytes) = (&self.settings.sql, sides.each_ref().map(|frame| frame.estimated_bytes));
        let fits_a_map = |side: usize| {
            !sql.prefer_sort_merge
                && bytes[side] < sql.broadcast_threshold_bytes * f64::from(sql.shuffle_partitions)
                && bytes[side] * sql.hash_join_factor <= bytes[1 - side]
        };
        let (strategy, side, name) = if let Some(side) =
            build_side(bytes, |side| !is_outer(how, side) && bytes[side] <= sql.broadcast_threshold_bytes)
        {
            (JoinStrategy::Broadcast, side, "broadcast")
        } else if let Some(side) = build_side(bytes, fits_a_map) {
            (JoinStrategy::ShuffledHash, side, "shuffled hash")
        } else {
            (JoinStrategy::SortMerge, buffered, "sort-merge")
        };
        self.note(format!("Spark plans a {name} join"));
        (strategy, side)
    }

    fn broadcast_join(&mut self, sides: [Frame; 2], build: usize, joined: &Rc<Rows>) -> Planned<Frame> {
        let (build, mut streamed) = build_first(sides, build);
        let rows = build.rows.clone();
        let stage = self
            .end_stage(build.add(&[Side::Fill], |_| Spec::Collect { rdd: false }), Output::Broadcast(rows.clone()))?;
        streamed.parents.push(stage);
        let is_generated = self.generates_code(SparkVersion::OLDEST);
        Ok(streamed.stream(Spec::BroadcastJoin { build: rows, stage }).fanning_out(None, joined, is_generated))
    }

    /// Shuffles whichever side is not yet partitioned as the other, without AQE's cuts.
    pub fn co_partition(&mut self, sides: [Frame; 2], hasher: Hasher, partitions: u32) -> Planned<[Frame; 2]> {
        let wanted = Partitioning::Hash(hasher, partitions);
        let tasks = match sides.iter().find(|frame| frame.partitioning == wanted) {
            Some(frame) => frame.branches[0].part.tasks.clone(),
            None => {
                self.check_tasks(partitions.into())?;
                Rc::new(self.place_by_hash(&mixed_rows(&sides[LEFT].rows, &sides[RIGHT].rows), hasher, partitions))
            }
        };
        let [left, right] = sides.map(|mut frame| -> Planned<Frame> {
            if frame.partitioning == wanted {
                frame.branches[0].part.tasks = tasks.clone();
                return Ok(frame);
            }
            Ok(self.write(frame, partitions, None)?.read(tasks.clone(), View::Whole, wanted, false))
        });
        Ok([left?, right?])
    }

    fn shuffled_join(
        &mut self,
        sides: [Frame; 2],
        mut strategy: JoinStrategy,
        mut build: usize,
        how: JoinType,
        may_switch: bool,
        joined: &Rc<Rows>,
    ) -> Planned<Frame> {
        let existing = sides.iter().filter_map(|frame| match frame.partitioning {
            Partitioning::Hash(Hasher::Sql, partitions) => Some(partitions),
            _ => None,
        });
        let (existing, settings) = (existing.max(), self.settings);
        let partitions = existing.unwrap_or(self.sql_partitions());
        let Some(adaptive) = settings.adaptive.as_ref().filter(|_| existing.is_none() && self.is_adaptive(false))
        else {
            let sides = self.co_partition(sides, Hasher::Sql, partitions)?;
            return Ok(self.join_operators(sides, strategy, build, how, joined));
        };
        // Partitions by key and salt are of no use to a later step, which shuffles in any case.
        let is_counted_on = !sides[LEFT].rows.keys.is_salted() && self.partitioning_is_used();
        let [left, right] = sides.map(|frame| self.write(frame, partitions, None));
        let written = [left?, right?];
        let placed =
            self.place_by_hash(&mixed_rows(&written[LEFT].rows, &written[RIGHT].rows), Hasher::Sql, partitions);
        let sizes = written.each_ref().map(|side| self.reported_sizes(side, &placed));

        let data_bytes = written.each_ref().map(|side| side.rows.bytes(side.rows.unsafe_row()));
        let well_filled =
            |side: usize| sizes[side].iter().filter(|&&bytes| bytes >= 1.0).count() * 5 >= sizes[side].len();
        let small = |side: usize| {
            may_switch
                && !is_outer(how, side)
                && data_bytes[side] <= adaptive.broadcast_threshold_bytes
                && well_filled(side)
        };
        if let Some(side) = build_side(data_bytes, small) {
            self.note(format!(
                "AQE switched to a broadcast join, as one side came to {}",
                format_bytes(data_bytes[side] as u64)
            ));
            let local = adaptive.local_read && !is_counted_on;
            let read = |side: &Written, tasks: Option<Rc<Tasks>>| match tasks {
                Some(tasks) => side.read(tasks, View::Whole, Partitioning::Hash(Hasher::Sql, partitions), false),
                None => side.read(Tasks::mixed(side.shuffle.maps), View::Whole, Partitioning::Unknown, true),
            };
            let streamed = (!local).then(|| Rc::new(adaptive::regroup(&placed, &sizes[1 - side], &[], true, settings)));
            let frames = [LEFT, RIGHT].map(|each| read(&written[each], streamed.clone().filter(|_| each != side)));
            return self.broadcast_join(frames, side, joined);
        }
        let limit = adaptive.hash_join_threshold_bytes;
        let fits_a_map = |side: usize| {
            may_switch && limit >= adaptive.advisory_bytes && sizes[side].iter().all(|&bytes| bytes <= limit)
        };
        if let Some(side) = build_side(data_bytes, fits_a_map) {
            self.note("AQE switched to a shuffled hash join".into());
            (strategy, build) = (JoinStrategy::ShuffledHash, side);
        }

        let mut pieces =
            [LEFT, RIGHT].map(|side| adaptive::skew_pieces(&sizes[side], written[side].shuffle.maps.into(), adaptive));
        let skewed = |pieces: &[Vec<f64>]| pieces.iter().filter(|cuts| cuts.len() > 1).count();
        let needs_partitions = is_counted_on && !adaptive.force_skew_join;
        for side in [LEFT, RIGHT] {
            let barred = match () {
                () if !adaptive.skew_join => "skew joins are off",
                () if is_outer(how, 1 - side) => "the other side of an outer join cannot be read twice",
                () if needs_partitions => "a later step counts on the join's partitions",
                () => continue,
            };
            if skewed(&pieces[side]) > 0 {
                self.note(format!("AQE leaves a skewed partition whole, as {barred}"));
            }
            pieces[side].fill(vec![1.0]);
        }
        self.check_tasks(
            pieces[LEFT].iter().zip(&pieces[RIGHT]).map(|(left, right)| left.len() as f64 * right.len() as f64).sum(),
        )?;
        let both: Vec<f64> = sizes[LEFT].iter().zip(&sizes[RIGHT]).map(|(left, right)| left + right).collect();
        let tasks = Rc::new(adaptive::regroup(&placed, &both, &pieces, true, settings));
        let split = skewed(&pieces[LEFT]) + skewed(&pieces[RIGHT]);
        if split > 0 {
            let plural = if split == 1 { "" } else { "s" };
            self.note(format!(
                "AQE split {split} skewed partition{plural}, and the join runs as {} tasks",
                tasks.slices.len()
            ));
        } else {
            self.note_coalescing(partitions as usize, tasks.slices.len());
        }
        let partitioning = if split > 0 { Partitioning::Unknown } else { Partitioning::Hash(Hasher::Sql, partitions) };
        let sides = [LEFT, RIGHT].map(|side| written[side].read(tasks.clone(), View::Side(side), partitioning, false));
        Ok(self.join_operators(sides, strategy, build, how, joined))
    }

    fn join_operators(
        &self,
        sides: [Frame; 2],
        strategy: JoinStrategy,
        build: usize,
        how: JoinType,
        joined: &Rc<Rows>,
    ) -> Frame {
        let is_generated = self.generates_code(match (strategy, how) {
            (_, JoinType::Full) => SparkVersion(3, 3),
            (JoinStrategy::ShuffledHash, _) => SparkVersion(3, 1),
            (_, JoinType::Inner) => SparkVersion::OLDEST,
            _ => SparkVersion(3, 2),
        });
        let flows = sides.each_ref().map(Frame::flow);
        let streamed = flows[1 - build].clone();
        if strategy == JoinStrategy::ShuffledHash {
            let (build, probe) = build_first(sides, build);
            let (sorted, node) = (probe.sorted, build.branches[0].part.nodes.len());
            let frame = Frame { sorted, ..build.gather(Spec::ShuffledHashJoin { streamed }).beside(probe) };
            return frame.fanning_out(Some(node), joined, is_generated);
        }
        let [left, right] = sides.map(|frame| self.sorted(frame));
        let mut frame = left.beside(right).stream(Spec::SortMergeJoin { streamed, full_outer: how == JoinType::Full });
        frame.branches[0].part.nodes.last_mut().expect("the join was just added").input = flows[build].clone();
        frame.fanning_out(None, joined, is_generated)
    }
}
