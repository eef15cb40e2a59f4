//! The tasks of a stage that reads several shuffles. Mirrors `EnsureRequirements`,
//! `CoalesceShufflePartitions` and `OptimizeSkewedJoin`, which cut all of them alike.

use super::adaptive;
use super::exchange::Written;
use super::frame::{Frame, Partitioning};
use super::narrow::mixed_rows;
use super::planner::{Planned, Planner};
use super::slice::{Tasks, View};
use crate::application::{JoinSide, JoinType};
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

impl Planner<'_> {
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

    /// Those of a side that is partitioned already, or else those that its `exchange` or the join asks for.
    pub fn join_partitions(&self, sides: &[Frame; 2]) -> u32 {
        let existing = sides.iter().filter_map(|frame| match frame.partitioning {
            Partitioning::Hash(Hasher::Sql, partitions) => Some(partitions),
            _ => None,
        });
        let asked = sides.iter().filter_map(|frame| self.application.steps[frame.exchange?].partitions);
        existing.max().or(asked.max()).unwrap_or(self.sql_partitions())
    }

    /// The partitions of all these shuffles, and each one's reported sizes.
    fn place_together(&self, reads: &[&Written]) -> (Tasks, Vec<Vec<f64>>) {
        let rows = reads[1..].iter().fold(reads[0].rows.clone(), |rows, read| mixed_rows(&rows, &read.rows));
        let placed = self.place_by_hash(&rows, Hasher::Sql, reads[0].shuffle.partitions);
        let sizes = reads.iter().map(|read| self.reported_sizes(read, &placed)).collect();
        (placed, sizes)
    }

    fn regroup_together(&self, placed: &Tasks, sizes: &[Vec<f64>], pieces: &[Pieces], coalesces: bool) -> Rc<Tasks> {
        let all: Vec<f64> = (0..placed.slices.len()).map(|index| sizes.iter().map(|side| side[index]).sum()).collect();
        Rc::new(adaptive::regroup(placed, &all, pieces, coalesces, self.settings))
    }

    /// Both sides in the same tasks, and the largest partition of each.
    pub fn cut_together(
        &mut self,
        sides: [Frame; 2],
        partitions: u32,
        how: JoinType,
    ) -> Planned<([Frame; 2], [f64; 2])> {
        let wanted = Partitioning::Hash(Hasher::Sql, partitions);
        let is_fresh = sides.each_ref().map(|side| side.partitioning != wanted);
        // The partitions of a cache or of a bucketed table are what they are.
        if sides.iter().any(|side| side.partitioning == wanted && side.reads.is_empty()) {
            return Ok((self.co_partition(sides, Hasher::Sql, partitions)?, [f64::INFINITY; 2]));
        }
        let keys: Vec<Vec<String>> = sides.iter().flat_map(|side| side.key.clone()).collect();
        // Partitions by key and salt are of no use to a later step, which shuffles in any case.
        let is_counted_on = !sides[LEFT].rows.keys.is_salted() && self.readers.partitioning_is_used(self.step, &keys);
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
            if is_adaptive && is_plain { self.skew_pieces(&reads, &sizes, how, is_counted_on)? } else { Vec::new() };
        let tasks = self.regroup_together(&placed, &sizes, &pieces, is_adaptive);
        let split: usize = pieces.iter().map(skewed).sum();
        if split > 0 {
            let (plural, count) = (if split == 1 { "" } else { "s" }, tasks.slices.len());
            self.note(format!("AQE split {split} skewed partition{plural}, and the join runs as {count} tasks"));
            sides = [LEFT, RIGHT]
                .map(|side| reads[side].read(tasks.clone(), View::Side(side), Partitioning::Unknown, false));
        } else {
            self.note_coalescing(partitions as usize, tasks.slices.len());
            sides.iter_mut().for_each(|side| side.branches[0].part.tasks = tasks.clone());
        }
        let largest =
            |side: usize| if is_plain { sizes[side].iter().copied().fold(0.0, f64::max) } else { f64::INFINITY };
        Ok((sides, [LEFT, RIGHT].map(largest)))
    }

    fn skew_pieces(
        &mut self,
        reads: &[Written],
        sizes: &[Vec<f64>],
        how: JoinType,
        is_counted_on: bool,
    ) -> Planned<Vec<Pieces>> {
        let Some(adaptive) = &self.settings.adaptive else {
            return Ok(Vec::new());
        };
        let mut pieces =
            [LEFT, RIGHT].map(|side| adaptive::skew_pieces(&sizes[side], reads[side].shuffle.maps.into(), adaptive));
        for side in [LEFT, RIGHT] {
            let barred = match () {
                () if !adaptive.skew_join => "skew joins are off",
                () if preserves(how, 1 - side) => "the other side of an outer join cannot be read twice",
                () if is_counted_on && !adaptive.force_skew_join => "a later step counts on the join's partitions",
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
            let tasks = self.regroup_together(&placed, &sizes, &[], reads.iter().all(|read| read.adaptive));
            left.branches[0].part.tasks = tasks;
            left.reads.extend(right.reads.clone());
        }
        let view = left.branches[0].view.clone();
        let mut frame = left.beside(right);
        frame.branches[0].view = view;
        frame
    }
}
