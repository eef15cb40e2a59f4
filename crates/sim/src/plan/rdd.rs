//! RDD steps. Mirrors `PairRDDFunctions`, `OrderedRDDFunctions`, `CoGroupedRDD` and PySpark's
//! `RDD`. `cogroup` departs in reading its two inputs together instead of in turn.

use super::frame::{Frame, Partitioning};
use super::joins::joined_shape;
use super::narrow::mixed_rows;
use super::planner::{Planned, Planner};
use super::rows::Rows;
use super::{Collecting, PythonWork, Spec};
use crate::application::{JoinType, Salt};
use crate::keys::hash::Hasher;

const RANGE_SAMPLES: f64 = 20.0;

impl Planner<'_> {
    fn hasher(&self) -> Hasher {
        if self.python { Hasher::Python } else { Hasher::Rdd }
    }

    fn rdd_partitions(&self, inputs: &[&Frame]) -> u32 {
        let inherited = inputs.iter().map(|frame| frame.task_count()).max();
        self.current().partitions.or(self.settings.default_parallelism).or(inherited).unwrap_or(1)
    }

    fn collecting(&self, frame: Frame, kind: Collecting) -> Frame {
        frame.gather(if self.python { Spec::Python(PythonWork::Merge(kind)) } else { Spec::Collection(kind) })
    }

    fn before_shuffle(&self, frame: Frame) -> Frame {
        let (exchange, frame) = (frame.exchange, Frame { rdd: true, ..frame });
        if self.python { Frame { exchange, ..frame.stream(Spec::Python(PythonWork::Buckets)) } } else { frame }
    }

    fn partitioned(&mut self, frame: Frame, partitions: u32) -> Planned<Frame> {
        if frame.partitioning == Partitioning::Hash(self.hasher(), partitions) {
            return Ok(frame);
        }
        self.hash_exchange(self.before_shuffle(frame), self.hasher(), partitions, None)
    }

    pub fn partition_by(&mut self, frame: Frame) -> Planned<Frame> {
        let partitions = self.rdd_partitions(&[&frame]);
        let frame = self.partitioned(frame, partitions)?;
        Ok(if self.python { frame.stream(Spec::Python(PythonWork::Rows)) } else { frame })
    }

    pub fn sort_by_key(&mut self, frame: Frame) -> Planned<Frame> {
        let partitions = self.rdd_partitions(&[&frame]);
        let frame = self.range_exchange(self.before_shuffle(frame), partitions, RANGE_SAMPLES)?;
        Ok(self.collecting(frame, Collecting::Records))
    }

    pub fn reduce_by_key(&mut self, frame: Frame) -> Planned<Frame> {
        let partitions = self.rdd_partitions(&[&frame]);
        self.reduce(frame, partitions)
    }

    fn reduce(&mut self, mut frame: Frame, partitions: u32) -> Planned<Frame> {
        if frame.partitioning != Partitioning::Hash(self.hasher(), partitions) {
            let keys = frame.rows.keys.map(|class| class.combined(frame.tasks_with_a_key(), false));
            frame = if self.python {
                self.partitioned(self.collecting(frame, Collecting::Combined).with_keys(keys), partitions)?
            } else {
                let combined = Rows::new(keys, frame.rows.shape.clone());
                self.hash_exchange(self.before_shuffle(frame), Hasher::Rdd, partitions, Some(combined))?
            };
        }
        let keys = frame.rows.keys.map(|class| class.combined(1.0, false));
        Ok(self.collecting(frame, Collecting::Combined).with_keys(keys))
    }

    pub fn group_by_key(&mut self, mut frame: Frame, salt: Salt) -> Planned<Frame> {
        let (partitions, hot_end_rank) = (self.rdd_partitions(&[&frame]), frame.rows.keys.hot_end_rank);
        if salt.ways > 1 {
            frame = frame.salted(salt, hot_end_rank, |class| class.salted(salt.ways)).unordered();
        }
        // Unlike Scala's, PySpark's `groupByKey` gathers each task's values before the shuffle.
        if self.python {
            frame = self.collecting(frame, Collecting::Groups);
        }
        let frame = self.partitioned(frame, partitions)?;
        let frame = self.collecting(frame, Collecting::Groups).counted();
        if salt.ways > 1 { self.reduce(frame.unsalted(), partitions) } else { Ok(frame) }
    }

    pub fn cogroup(&mut self, left: Frame, right: Frame, joins: bool) -> Planned<Frame> {
        let partitions = self.rdd_partitions(&[&left, &right]);
        let (left_rows, right_rows) = (left.rows.clone(), right.rows.clone());
        let wanted = Partitioning::Hash(self.hasher(), partitions);
        let [left, right] =
            [left, right].map(|frame| if frame.partitioning == wanted { frame } else { self.before_shuffle(frame) });
        let [left, right] = self.co_partition([left, right], self.hasher(), partitions)?;
        let frame = Frame { rows: mixed_rows(&left_rows, &right_rows), ..left.beside(right) };
        let frame = self.collecting(frame, Collecting::Groups);
        Ok(match joins {
            true if self.current().load.emits.is_some() => frame.work("join", false),
            true => frame
                .giving(
                    left_rows.keys.join(&right_rows.keys, JoinType::Inner),
                    joined_shape([&left_rows, &right_rows], [1.0; 2]),
                )
                .work("join", false),
            false => frame.counted(),
        })
    }
}
