//! The tasks of a stage that reads several shuffles. Mirrors `EnsureRequirements`,
//! `CoalesceShufflePartitions` and `OptimizeSkewedJoin`, which cut all of them alike.

use super::adaptive::{self, Regrouping};
use super::exchange::Written;
use super::frame::{Frame, Partitioning};
use super::narrow::mixed_rows;
use super::planner::{Planned, Planner};
use super::slice::{Tasks, View};
use crate::application::{JoinSide, JoinStrategy, JoinType};
use crate::conf::SparkVersion;
use crate::keys::hash::Hasher;
use std::rc::Rc;

pub const LEFT: usize = 0;
pub const RIGHT: usize = 1;

pub fn preserves(how: JoinType, side: usize) -> bool {
    how.preserves([JoinSide::Left, JoinSide::Right][side])
}

/// For each partition of one side, the shares that it is cut into.
type Pieces = Vec<Vec<f64>>;

fn skewed(pieces: &Pieces) -> usize {
    pieces.iter().filter(|cuts| cuts.len() > 1).count()
}

/// Spark wants a side cut by the whole key, and not only by a part of it.
fn can_be_joined(side: &Frame) -> bool {
    let is_other_key = |(keys, _): &(Vec<Vec<String>>, _)| !keys.iter().any(|key| side.key.contains(key));
    side.branches.len() == 1 && (side.key.is_empty() || !side.placed_by.as_ref().is_some_and(is_other_key))
}

impl Planner<'_> {
    /// Shuffles whichever side is not yet partitioned as the other, without AQE's cuts.
    pub fn co_partition(&mut self, sides: [Frame; 2], hasher: Hasher, partitions: u32) -> Planned<[Frame; 2]> {
        let wanted = Partitioning::Hash(hasher, partitions);
        let tasks = match sides.iter().filter(|frame| frame.partitioning == wanted).min_by_key(|it| it.reads.len()) {
            Some(frame) => frame.branches[0].part.tasks.clone(),
            None => {
                self.check_tasks(partitions.into())?;
                Rc::new(self.place_by_hash(&mixed_rows(&sides[LEFT].rows, &sides[RIGHT].rows), hasher, partitions))
            }
        };
        let [left, right] = sides.map(|frame| -> Planned<Frame> {
            if frame.partitioning == wanted {
                return Ok(frame.with_tasks(tasks.clone(), None));
            }
            Ok(self.write(frame, partitions, None)?.read(tasks.clone(), View::Whole, wanted, false))
        });
        Ok([left?, right?])
    }

    /// The count of partitions that a join of both sides has, and the sides that it must shuffle.
    pub fn join_partitions(&self, sides: &[Frame; 2]) -> (u32, [bool; 2]) {
        let existing = sides.each_ref().map(|frame| match frame.partitioning {
            _ if !can_be_joined(frame) => None,
            Partitioning::Hash(Hasher::Sql, partitions) => Some(partitions),
            _ => None,
        });
        let is_single = |side: &Frame| side.partitioning == Partitioning::Single;
        let (usual, version) = (self.sql_partitions(), self.settings.version);
        // Spark 2's `ExchangeCoordinator` shuffles both sides anew.
        let is_coordinated = version < SparkVersion(3, 0) && self.adaptive().is_some();
        if sides.iter().all(is_single) && !is_coordinated {
            return (1, [false; 2]);
        }
        let asked = sides.each_ref().map(|frame| frame.exchange.and_then(|step| self.steps[step].partitions));
        let is_logged = sides.iter().any(|side| side.exchange.is_some() && !side.is_unshuffled);
        let most = |counts: [Option<u32>; 2]| counts.into_iter().flatten().max();
        let each = [LEFT, RIGHT].map(|side| existing[side].or(asked[side]).unwrap_or(usual));
        let partitions = match () {
            () if is_logged => most(existing).or(most(asked)).unwrap_or(usual),
            // From 3.3 a side that needs no shuffle decides, and else no count below the setting does.
            () if version >= SparkVersion(3, 3) => most(existing).unwrap_or(each[LEFT].max(each[RIGHT]).max(usual)),
            () => [LEFT, RIGHT]
                .map(|side| if is_single(&sides[side]) { 1 } else { each[side] })
                .into_iter()
                .max()
                .filter(|&count| count > 1)
                .unwrap_or(usual),
        };
        if is_coordinated && !is_logged {
            return (partitions, [true; 2]);
        }
        (partitions, existing.map(|count| count != Some(partitions)))
    }

    /// Whether a later step counts on the join's partitions. Those by key and salt are of no use to one.
    pub fn join_is_counted_on(&self, sides: &[Frame; 2]) -> bool {
        let keys: Vec<Vec<String>> = sides.iter().flat_map(|side| side.key.clone()).collect();
        !sides[LEFT].rows.keys.is_salted() && self.readers.partitioning_is_used(self.step, &keys)
    }

    /// The partitions of all these shuffles, and each one's reported sizes.
    fn place_together(&self, reads: &[&Written]) -> (Tasks, Vec<Vec<f64>>) {
        let rows = reads[1..].iter().fold(reads[0].rows.clone(), |rows, read| mixed_rows(&rows, &read.rows));
        let placed = self.place_by_hash(&rows, Hasher::Sql, reads[0].shuffle.partitions);
        let sizes = reads.iter().map(|read| self.reported_sizes(read, &placed)).collect();
        (placed, sizes)
    }

    fn regroup_together(
        &self,
        partitions: Tasks,
        sizes: &[Vec<f64>],
        pieces: Vec<Pieces>,
        merges: bool,
    ) -> (Rc<Tasks>, Option<Rc<Regrouping>>) {
        let sizes = (0..partitions.slices.len()).map(|index| sizes.iter().map(|side| side[index]).sum()).collect();
        let all = Regrouping { partitions, sizes, pieces, local_maps: None };
        if merges { (all.merged(1.0, self.settings), Some(Rc::new(all))) } else { (all.unmerged(), None) }
    }

    /// Both sides in the same tasks, and the largest partition of each.
    pub fn cut_together(
        &mut self,
        sides: [Frame; 2],
        partitions: u32,
        join: (JoinType, JoinStrategy),
    ) -> Planned<([Frame; 2], [f64; 2])> {
        let wanted = Partitioning::Hash(Hasher::Sql, partitions);
        let is_fresh = sides.each_ref().map(|side| side.partitioning != wanted && !side.is_unshuffled);
        // The partitions of a cache or of a bucketed table are what they are.
        if sides.iter().any(|side| side.partitioning == wanted && side.reads.is_empty()) {
            return Ok((self.co_partition(sides, Hasher::Sql, partitions)?, [f64::INFINITY; 2]));
        }
        let is_counted_on = self.join_is_counted_on(&sides);
        let [left, right] = sides.map(|frame| -> Planned<Frame> {
            if frame.partitioning == wanted {
                return Ok(frame);
            }
            Ok(self.write(frame, partitions, None)?.read(Tasks::mixed(1), View::Whole, wanted, false))
        });
        let mut sides = [left?, right?];
        let reads: Vec<Written> = sides.iter().flat_map(|side| side.reads.clone()).collect();
        let (placed, sizes) = self.place_together(&Vec::from_iter(&reads));
        let (is_adaptive, is_plain) = (reads.iter().all(|read| read.adaptive), is_fresh == [true; 2]);
        let pieces =
            if is_adaptive && is_plain { self.skew_pieces(&reads, &sizes, join, is_counted_on)? } else { Vec::new() };
        let split: usize = pieces.iter().map(skewed).sum();
        let (tasks, regrouping) = self.regroup_together(placed, &sizes, pieces, is_adaptive);
        if split > 0 {
            let split = crate::words::plural(split as u64, "skewed partition");
            let count = crate::words::plural(tasks.slices.len() as u64, "task");
            self.note(format!("AQE split {split}, and the join runs as {count}"));
            sides = [LEFT, RIGHT]
                .map(|side| reads[side].read(tasks.clone(), View::Side(side), Partitioning::Unknown, false));
        } else {
            self.note_coalescing(partitions as usize, tasks.slices.len());
        }
        let sides = sides.map(|side| side.with_tasks(tasks.clone(), regrouping.clone()));
        let largest =
            |side: usize| if is_plain { sizes[side].iter().copied().fold(0.0, f64::max) } else { f64::INFINITY };
        Ok((sides, [LEFT, RIGHT].map(largest)))
    }

    fn skew_pieces(
        &mut self,
        reads: &[Written],
        sizes: &[Vec<f64>],
        (how, strategy): (JoinType, JoinStrategy),
        is_counted_on: bool,
    ) -> Planned<Vec<Pieces>> {
        let Some(adaptive) = &self.settings.adaptive else {
            return Ok(Vec::new());
        };
        let mut pieces =
            [LEFT, RIGHT].map(|side| adaptive::skew_pieces(&sizes[side], reads[side].shuffle.maps.into(), adaptive));
        for side in [LEFT, RIGHT] {
            let barred = match () {
                () if !adaptive.skew_join => "spark.sql.adaptive.skewJoin.enabled is false",
                () if strategy == JoinStrategy::ShuffledHash && self.settings.version < SparkVersion(3, 2) => {
                    "a shuffled hash join is split only from Spark 3.2"
                }
                () if preserves(how, 1 - side) => "the other side of an outer join cannot be read twice",
                () if is_counted_on && !adaptive.force_skew_join => {
                    "splitting it would add a shuffle, which needs spark.sql.adaptive.forceOptimizeSkewedJoin=true"
                }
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
        Ok(pieces.into())
    }

    /// Runs two chains in the same tasks, as `zipPartitions` does. The rows are the first's.
    pub fn zip(&self, mut left: Frame, right: Frame) -> Frame {
        let reads: Vec<&Written> = left.reads.iter().chain(&right.reads).collect();
        let are_alike = reads.iter().all(|read| read.shuffle.partitions == reads[0].shuffle.partitions);
        if !left.reads.is_empty() && !right.reads.is_empty() && are_alike {
            let (placed, sizes) = self.place_together(&reads);
            let merges = reads.iter().all(|read| read.adaptive);
            let (tasks, regrouping) = self.regroup_together(placed, &sizes, Vec::new(), merges);
            left = left.with_tasks(tasks, regrouping);
            left.reads.extend(right.reads.clone());
        }
        let view = left.branches[0].view.clone();
        let mut frame = left.beside(right);
        frame.branches[0].view = view;
        frame
    }
}
