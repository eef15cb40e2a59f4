//! The rows of two inputs together. Mirrors `UnionExec` and the groups of `CoalesceShufflePartitions`.
//! It departs in taking two inputs that are hashed alike to be hashed by the same column.

use super::frame::{Branch, Frame, Partitioning};
use super::narrow::mixed_rows;
use super::planner::Planner;
use super::slice::View;
use crate::conf::SparkVersion;
use crate::keys::hash::Hasher;

impl Planner<'_> {
    pub fn union(&self, left: Frame, right: Frame) -> Frame {
        let mut sides = [left, right];
        sides.iter_mut().for_each(Frame::end_generated_code);
        let (rows, estimate) =
            (mixed_rows(&sides[0].rows, &sides[1].rows), sides[0].estimate.union(&sides[1].estimate));
        if self.settings.version >= SparkVersion(3, 3) {
            self.share_parallelism(&mut sides);
        }
        let is_zipped = self.align(&mut sides);
        let [left, right] = sides;
        if is_zipped {
            let reads = [left.reads.clone(), right.reads.clone()].concat();
            return Frame { rows, estimate, reads, sorted: false, ..left.beside(right) };
        }
        let (mut left, right) = (left.remixed(rows.count), right.remixed(rows.count));
        left.absorb(&right);
        left.branches.extend(right.branches);
        Frame { rows, estimate, key: Vec::new(), ..left }
    }

    /// Each input is merged by itself, down to its share of the cores.
    fn share_parallelism(&self, sides: &mut [Frame; 2]) {
        let regroupings = sides.iter().flat_map(|side| &side.branches).flat_map(|branch| &branch.regrouping);
        let all_bytes: f64 = regroupings.map(|regrouping| regrouping.bytes()).sum();
        for Branch { part, regrouping, .. } in sides.iter_mut().flat_map(|side| &mut side.branches) {
            if let Some(regrouping) = regrouping {
                part.tasks = regrouping.merged(regrouping.bytes() / all_bytes.max(1.0), self.settings);
            }
        }
    }

    /// From 4.1, inputs that are cut alike run in the same tasks. Gives whether these do.
    fn align(&self, sides: &mut [Frame; 2]) -> bool {
        let is_whole = |side: &Frame| matches!(side.branches[..], [Branch { view: View::Whole, .. }]) && !side.rdd;
        let is_kept = matches!(sides[0].partitioning, Partitioning::Hash(Hasher::Sql, _) | Partitioning::Single);
        if self.settings.version < SparkVersion(4, 1)
            || !is_kept
            || sides[0].partitioning != sides[1].partitioning
            || !sides.iter().all(is_whole)
        {
            return false;
        }
        let cuts = |side: &Frame| Vec::from_iter(side.branches[0].part.tasks.slices.iter().map(|it| it.partitions));
        if cuts(&sides[0]) == cuts(&sides[1]) {
            return true;
        }
        // AQE merges nothing if that would cost a later step its partitions.
        let is_counted_on = self.readers.partitioning_is_used(self.step, &sides[0].key);
        sides.iter_mut().filter(|_| is_counted_on).for_each(Frame::unmerge);
        is_counted_on
    }
}
