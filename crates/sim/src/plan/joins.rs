//! SQL joins. Mirrors `JoinSelection` and `DynamicJoinSelection`; departs in estimating sizes
//! without table statistics.

use super::co_partition::{LEFT, RIGHT, preserves};
use super::exchange::Written;
use super::frame::{Frame, Partitioning};
use super::planner::{Planned, Planner};
use super::rows::{RowLayout, RowShape, Rows};
use super::settings::Adaptive;
use super::slice::{Tasks, View};
use super::{Output, Side, Spec, adaptive};
use crate::application::{Join, JoinSide, JoinStrategy, JoinType, Op, ShuffledFirst};
use crate::conf::SparkVersion;
use crate::keys::hash::Hasher;
use crate::keys::{KeyClass, NULL_RANK, Relation};
use crate::units::format_bytes;
use std::rc::Rc;

pub fn joined_shape(left: &Rows, right: &Rows) -> RowShape {
    let (a, b) = (&left.shape, &right.shape);
    let payload_bytes = a.payload_bytes + b.payload_bytes;
    let random_bytes = a.payload_bytes * a.random_share + b.payload_bytes * b.random_share;
    RowShape {
        extra_fields: a.extra_fields,
        large: a.large.clone().or(b.large.clone()),
        ..RowShape::new(payload_bytes, random_bytes / payload_bytes.max(f64::MIN_POSITIVE), RowLayout::Bytes)
    }
}

/// The smaller side that qualifies, the right on a tie.
fn build_side(bytes: [f64; 2], qualifies: impl Fn(usize) -> bool) -> Option<usize> {
    let order = if bytes[LEFT] < bytes[RIGHT] { [LEFT, RIGHT] } else { [RIGHT, LEFT] };
    order.into_iter().find(|&side| qualifies(side))
}

/// The sides as (build or buffered, streamed).
fn build_first<T>([left, right]: [T; 2], build: usize) -> (T, T) {
    if build == LEFT { (left, right) } else { (right, left) }
}

fn data_bytes(rows: &Rows) -> f64 {
    rows.bytes(rows.unsafe_row())
}

impl Planner<'_> {
    pub fn join(&mut self, left: Frame, right: Frame, join: Join) -> Planned<Frame> {
        let Join { how, salt, .. } = join;
        let hot_end_rank = left.rows.keys.hot_end_rank;
        let mut sides = [
            left.salted(salt, hot_end_rank, |class| class.salted(salt.ways)),
            right.salted(salt, hot_end_rank, |class| KeyClass { salts: salt.ways, ..class }),
        ]
        .map(|frame| Frame { rdd: false, ..if salt.ways > 1 { frame.unordered() } else { frame } });
        // The optimizer filters out null keys that can have no match.
        for side in [LEFT, RIGHT].into_iter().filter(|&side| !preserves(how, side) || how == JoinType::Semi) {
            let keys =
                sides[side].rows.keys.map(|class| class.scaled(f64::from(u8::from(class.first_rank != NULL_RANK))));
            sides[side].rows = Rows::new(keys, sides[side].rows.shape.clone());
        }
        let estimated_bytes = if how.only_tests() { sides[LEFT].estimated_bytes } else { f64::INFINITY };
        let frame = match self.choose(&sides, join) {
            (JoinStrategy::Broadcast, build) if join.strategy.is_none() || join.shuffled_first.is_none() => {
                self.broadcast_join(sides, build, join)?
            }
            (JoinStrategy::NestedLoop, build) => self.broadcast_join(sides, build, join)?,
            (JoinStrategy::Cartesian, _) => self.product(sides)?,
            (strategy, build) => self.shuffled_join(sides, strategy, build, join)?,
        };
        let frame = Frame { estimated_bytes, ..frame }.work("joined rows", true);
        Ok(match (salt.ways, how) {
            (1, JoinType::Full) => frame.unordered(),
            (1, _) => frame,
            _ => frame.unsalted(),
        })
    }

    /// The join's rows. A measured share of the input follows the keys of the side at `lead`.
    fn joined(&self, sides: [&Rows; 2], lead: usize, join: Join) -> Rc<Rows> {
        let shape =
            if join.how.only_tests() { sides[LEFT].shape.clone() } else { joined_shape(sides[LEFT], sides[RIGHT]) };
        let pairs = (join.strategy == Some(JoinStrategy::NestedLoop) && !join.how.only_tests())
            .then(|| sides[LEFT].count * sides[RIGHT].count);
        let measured = self.current().load.emits.map(|emits| emits * sides[LEFT].count.max(sides[RIGHT].count));
        let keys = match measured.or(pairs) {
            Some(rows) => sides[lead].keys.map(|class| class.scaled(rows / sides[lead].count.max(f64::MIN_POSITIVE))),
            None => sides[LEFT].keys.join(&sides[RIGHT].keys, join.how),
        };
        Rows::new(keys, shape)
    }

    fn choose(&mut self, sides: &[Frame; 2], join: Join) -> (JoinStrategy, usize) {
        let (how, hinted) = (join.how, if join.build == JoinSide::Left { LEFT } else { RIGHT });
        let buffered = if how == JoinType::Right { LEFT } else { RIGHT };
        match join.strategy {
            Some(JoinStrategy::SortMerge) => return (JoinStrategy::SortMerge, buffered),
            Some(strategy) => return (strategy, hinted),
            None => {}
        }
        let (sql, bytes) = (&self.settings.sql, sides.each_ref().map(|frame| frame.estimated_bytes));
        let fits_a_map = |side: usize| {
            !sql.prefer_sort_merge
                && (side == RIGHT || !how.only_tests())
                && bytes[side] < sql.broadcast_threshold_bytes * f64::from(sql.shuffle_partitions)
                && bytes[side] * sql.hash_join_factor <= bytes[1 - side]
        };
        let (strategy, side, name) = if let Some(side) =
            build_side(bytes, |side| !preserves(how, side) && bytes[side] <= sql.broadcast_threshold_bytes)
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

    fn broadcast_join(&mut self, sides: [Frame; 2], side: usize, join: Join) -> Planned<Frame> {
        let reuse_key = sides[side].exchange;
        let (mut build, mut streamed) = build_first(sides, side);
        let is_measured = self.current().load.emits.is_some();
        // Rows that are not shuffled stay as they lie, whatever key the join is on.
        if let Some(unkeyed) = streamed.exchange.and_then(|step| self.unkeyed.get(&step)).filter(|_| is_measured) {
            streamed = Frame { rdd: false, ..unkeyed.clone() };
        }
        if join.strategy == Some(JoinStrategy::NestedLoop) {
            let mut keys = build.rows.keys.clone();
            keys.relation = Relation::Plain;
            build = build.with_keys(keys);
        }
        let rows = build.rows.clone();
        let joined = self.joined(build_first([&*rows, &*streamed.rows], side).into(), 1 - side, join);
        streamed.depth = streamed.depth.max(build.depth + 1);
        streamed.add_tables(&build.origin);
        let stage = match reuse_key.and_then(|step| self.reused_broadcasts.get(&step)) {
            Some(&stage) => stage,
            None => {
                let collected = build.add(&[Side::Fill], |_| Spec::Collect { rdd: false, arrow: false });
                self.end_stage(collected, Output::Broadcast(rows.clone()))?
            }
        };
        self.reused_broadcasts.extend(reuse_key.map(|step| (step, stage)));
        streamed.parents.push(stage);
        let (factor, is_generated) =
            (joined.count / streamed.rows.count.max(1.0), self.generates_code(SparkVersion::OLDEST));
        let frame = streamed.stream(Spec::BroadcastJoin { build: rows, stage });
        let frame = match (is_measured || join.strategy == Some(JoinStrategy::NestedLoop), join.how.only_tests()) {
            // The sides' keys are not matched up, so every row meets the mean number of partners.
            (true, _) if factor > 2.0 => Frame { rows: joined.clone(), ..frame }
                .stream(Spec::Explode { factor })
                .fanning_out(None, &joined, is_generated),
            (false, false) => frame.fanning_out(None, &joined, is_generated),
            _ => frame,
        };
        Ok(Frame { rows: joined, ..frame })
    }

    /// The side that AQE broadcasts before it is shuffled, from the size of the shuffles below it.
    fn guessed_small(&self, sides: &[Frame; 2], how: JoinType) -> Option<usize> {
        let guess = |side: &Frame| match self.application.steps[side.exchange?].op {
            Op::Exchange(exchange) => {
                Some(exchange.replanned_factor? * data_bytes(&side.rows).max(1.0)).filter(|_| side.depth > 0)
            }
            _ => None,
        };
        let bytes = sides.each_ref().map(|side| guess(side).unwrap_or(f64::INFINITY));
        let limit_bytes = self.settings.adaptive.as_ref()?.broadcast_threshold_bytes;
        build_side(bytes, |side| !preserves(how, side) && bytes[side] <= limit_bytes)
    }

    /// The side that AQE broadcasts once it knows its size.
    fn found_small(&self, sides: &[Frame; 2], partitions: u32, how: JoinType, adaptive: &Adaptive) -> Option<usize> {
        let bytes = sides.each_ref().map(|side| data_bytes(&side.rows));
        let well_filled = |side: usize| {
            let keys = sides[side].rows.curve().keys_in(1.0);
            -(-keys / f64::from(partitions)).exp_m1() >= 0.2
        };
        build_side(bytes, |side| {
            sides[side].partitioning == Partitioning::Unknown
                && !preserves(how, side)
                && bytes[side] <= adaptive.broadcast_threshold_bytes
                && well_filled(side)
        })
    }

    /// `OptimizeShuffleWithLocalRead`: about as many tasks as coalescing leaves, cut by map task.
    fn read_locally(&mut self, written: &Written, is_counted_on: bool) -> Frame {
        let partitions = written.shuffle.partitions;
        let placed = self.place_by_hash(&written.rows, Hasher::Sql, partitions);
        let tasks = adaptive::regroup(&placed, &self.reported_sizes(written, &placed), &[], true, self.settings);
        if is_counted_on || !self.settings.adaptive.as_ref().is_some_and(|adaptive| adaptive.local_read) {
            return written.read(Rc::new(tasks), View::Whole, Partitioning::Hash(Hasher::Sql, partitions), false);
        }
        let (wanted, maps) = (tasks.slices.len() as u32, written.shuffle.maps);
        let merges = self.settings.version >= SparkVersion(3, 2);
        let tasks = if wanted < maps && merges { wanted } else { maps * (wanted / maps).max(1) };
        written.read(Tasks::mixed(tasks), View::Whole, Partitioning::Unknown, true)
    }

    fn switch_to_broadcast(
        &mut self,
        sides: [Frame; 2],
        (build, is_guessed): (usize, bool),
        partitions: u32,
        join: Join,
    ) -> Planned<Frame> {
        let size = format_bytes(data_bytes(&sides[build].rows) as u64);
        self.note(format!("AQE switched to a broadcast join, as one side came to {size}"));
        let keys: Vec<Vec<String>> = sides.iter().flat_map(|side| side.key.clone()).collect();
        let is_counted_on = !sides[LEFT].rows.keys.is_salted() && self.readers.partitioning_is_used(self.step, &keys);
        // A side that still waits for stages of its own has not been shuffled yet, and never is.
        let started = sides[1 - build].depth + u32::from(is_guessed) <= sides[build].depth;
        let (shuffles_build, shuffles_streamed) = match join.shuffled_first {
            Some(first) => (
                matches!(first, ShuffledFirst::Both | ShuffledFirst::Build),
                matches!(first, ShuffledFirst::Both | ShuffledFirst::Streamed),
            ),
            None => (!is_guessed, started),
        };
        let mut side = LEFT;
        let [left, right] = sides.map(|frame| -> Planned<Frame> {
            let is_build = std::mem::replace(&mut side, RIGHT) == build;
            if frame.partitioning != Partitioning::Unknown || !if is_build { shuffles_build } else { shuffles_streamed }
            {
                return Ok(frame);
            }
            let exchange = frame.exchange.filter(|_| is_build);
            let written = self.write(frame, partitions, None)?;
            let mut read = Frame { exchange, ..self.read_locally(&written, is_counted_on && !is_build) };
            let logged = self.plan.stages[written.shuffle.stage]
                .origin
                .spark_stage_id
                .and_then(|id| self.application.logged_stage(id));
            read.origin.spark_stage_id = logged.and_then(|logged| logged.broadcast_in);
            Ok(read)
        });
        self.broadcast_join([left?, right?], build, join)
    }

    fn shuffled_join(
        &mut self,
        sides: [Frame; 2],
        mut strategy: JoinStrategy,
        mut build: usize,
        join: Join,
    ) -> Planned<Frame> {
        // Spark wants both sides cut by the whole key, and not only by a part of it.
        let sides = sides.map(|side| match &side.placed_by {
            Some((keys, _)) if !side.key.is_empty() && !keys.iter().any(|key| side.key.contains(key)) => {
                side.unordered()
            }
            _ if side.partitioning == Partitioning::Range || side.branches.len() > 1 => side.unordered(),
            _ => side,
        });
        let partitions = self.join_partitions(&sides);
        let is_adaptive = sides.iter().all(|side| self.is_adaptive(side));
        let adaptive = self.settings.adaptive.as_ref().filter(|_| is_adaptive && join.strategy.is_none());
        let small = adaptive.and_then(|adaptive| self.found_small(&sides, partitions, join.how, adaptive));
        let guessed = adaptive.and_then(|_| self.guessed_small(&sides, join.how)).map(|side| (side, true));
        if let Some(side) =
            guessed.or(small.or((strategy == JoinStrategy::Broadcast).then_some(build)).map(|side| (side, false)))
        {
            return self.switch_to_broadcast(sides, side, partitions, join);
        }
        let (sides, largest_bytes) = self.cut_together(sides, partitions, join.how)?;
        let fits_a_map = |side: usize| {
            let limit = adaptive.map(|adaptive| (adaptive.hash_join_threshold_bytes, adaptive.advisory_bytes));
            limit.is_some_and(|(limit, advisory)| limit >= advisory && largest_bytes[side] <= limit)
                && (side == RIGHT || !join.how.only_tests())
        };
        if let Some(side) = build_side(sides.each_ref().map(|side| data_bytes(&side.rows)), fits_a_map) {
            self.note("AQE switched to a shuffled hash join".into());
            (strategy, build) = (JoinStrategy::ShuffledHash, side);
        }
        let lead =
            if sides[LEFT].rows.count >= sides[RIGHT].rows.count || join.how.only_tests() { LEFT } else { RIGHT };
        let joined = self.joined([&sides[LEFT].rows, &sides[RIGHT].rows], lead, join);
        let keys: Vec<Vec<String>> = sides.iter().flat_map(|side| side.key.clone()).collect();
        let reads: Vec<Written> = sides.iter().flat_map(|side| side.reads.clone()).collect();
        let partitioning = sides[LEFT].partitioning;
        let frame = self.join_operators(sides, strategy, build, join.how, &joined);
        Ok(Frame { rows: joined, key: keys, reads, ..frame }.placed(partitioning))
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
        let is_generated = is_generated && !how.only_tests();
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
        let buffered = &mut frame.branches[0].part.nodes.last_mut().expect("the join was just added").input;
        *buffered = flows[build].clone();
        // Without a further condition, one buffered row of a key answers for all.
        if how.only_tests() && self.settings.version >= SparkVersion(3, 2) {
            buffered.rows =
                Rows::new(buffered.rows.keys.map(|class| class.combined(1.0, false)), buffered.rows.shape.clone());
        }
        frame.fanning_out(None, joined, is_generated)
    }
}
