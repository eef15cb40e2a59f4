//! SQL steps that shuffle by key. Mirrors `AggUtils` and `EnsureRequirements`.

use super::frame::{Frame, Partitioning};
use super::planner::{Planned, Planner};
use super::rows::{Layout, Rows, Shape};
use super::slice::{Tasks, View};
use super::{PythonWork, Spec};
use crate::keys::KeyClass;
use crate::keys::hash::Hasher;
use crate::scenario::{Op, Salt};

impl Frame {
    /// Each row draws a salt, which becomes part of its key.
    pub fn salted(self, salt: Salt, hot_end_rank: u64, class: impl Fn(KeyClass) -> KeyClass) -> Self {
        if salt.ways == 1 {
            return self;
        }
        let keys = self.rows.keys.map_salted(salt, hot_end_rank, class);
        self.with_keys(keys).with_shape(|shape| shape.extra_fields += 1.0)
    }

    pub fn unsalted(self) -> Self {
        let keys = self.rows.keys.map(KeyClass::unsalted);
        self.with_keys(keys).with_shape(|shape| shape.extra_fields = 0.0).unordered()
    }

    /// Over how many tasks each key's rows lie.
    pub fn tasks_with_a_key(&self) -> f64 {
        let by_key = self.partitioning != Partitioning::Unknown;
        if by_key { 1.0 } else { self.task_count().into() }
    }

    /// One row for each key, with a count for its payload.
    pub fn counted(self) -> Self {
        let keys = self.rows.keys.map(|class| class.combined(1.0, false));
        let shape = Shape { extra_fields: self.rows.shape.extra_fields, ..Shape::new(8.0, 0.0, Layout::Bytes) };
        self.giving(keys, shape)
    }
}

impl Planner<'_> {
    pub fn sql_partitions(&self) -> u32 {
        self.current().partitions.unwrap_or(self.settings.sql.shuffle_partitions)
    }

    /// Brings each key's rows into one task, unless they already are.
    fn clustered(&mut self, frame: Frame) -> Planned<Frame> {
        match frame.partitioning {
            Partitioning::Hash(Hasher::Sql, _) | Partitioning::Range if !frame.rdd => Ok(frame),
            _ => self.hash_exchange(Frame { rdd: false, ..frame }, Hasher::Sql, self.sql_partitions(), None),
        }
    }

    pub fn sorted(&self, frame: Frame) -> Frame {
        if frame.sorted {
            return frame;
        }
        // Radix sort needs a key that its 8-byte prefix orders fully.
        let radix =
            self.settings.sql.radix_sort && frame.rows.keys.text_bytes.is_none() && !frame.rows.keys.is_salted();
        Frame { sorted: true, ..frame.gather(Spec::Sort { radix, reports_peak: true }) }
    }

    pub fn repartition(&mut self, frame: Frame) -> Planned<Frame> {
        let partitions = self.sql_partitions();
        if frame.partitioning == Partitioning::Hash(Hasher::Sql, partitions)
            || self.only_read_by(|op| matches!(op, Op::Repartition | Op::RoundRobin))
        {
            return Ok(frame);
        }
        self.hash_exchange(Frame { rdd: false, ..frame }, Hasher::Sql, partitions, None)
    }

    pub fn round_robin(&mut self, mut frame: Frame) -> Planned<Frame> {
        let partitions = self.sql_partitions();
        if self.settings.sql.sort_before_repartition && partitions > 1 && !frame.rdd {
            frame = frame.gather(Spec::Sort { radix: false, reports_peak: false });
        }
        let written = self.write(frame, partitions, None)?;
        Ok(written.read(Tasks::mixed(partitions), View::Whole, Partitioning::Unknown, false))
    }

    pub fn sort(&mut self, frame: Frame) -> Planned<Frame> {
        if self.only_read_by(|op| {
            matches!(
                op,
                Op::Repartition | Op::RoundRobin | Op::Sort | Op::Join { .. } | Op::Aggregate { .. } | Op::Distinct
            )
        }) {
            self.note("Spark drops this sort, as the next step does not keep its order".into());
            return Ok(frame);
        }
        let frame = match frame.partitioning {
            Partitioning::Range if !frame.rdd => frame,
            _ => self.range_exchange(
                Frame { rdd: false, ..frame },
                self.sql_partitions(),
                self.settings.sql.range_samples,
            )?,
        };
        Ok(self.sorted(frame))
    }

    pub fn window(&mut self, frame: Frame) -> Planned<Frame> {
        let frame = self.clustered(frame.with_shape(|shape| shape.extra_fields += 1.0))?;
        Ok(self.sorted(frame).stream(Spec::Window).with_shape(|shape| shape.extra_fields -= 1.0))
    }

    pub fn aggregate(&mut self, frame: Frame, state_bytes: f64, random_share: f64) -> Planned<Frame> {
        let combine = |frame: Frame, partial: bool| {
            let keys = frame.rows.keys.map(|class| class.combined(frame.tasks_with_a_key(), false));
            let shape = Shape::new(state_bytes, random_share, Layout::Fields);
            let spec = Spec::HashAggregate {
                output: Rows::new(keys.clone(), shape.clone()),
                partial,
                sorted_input: frame.sorted,
            };
            Frame { sorted: false, ..frame.gather(spec).giving(keys, shape) }
        };
        let frame = combine(self.clustered(combine(frame, true))?, false);
        Ok(frame.with_shape(|shape| shape.layout = if state_bytes > 0.0 { Layout::Bytes } else { Layout::Fields }))
    }

    pub fn collect_list(&mut self, frame: Frame, salt: Salt, keep_list: bool) -> Planned<Frame> {
        let lists = |frame: Frame, spec: Spec| {
            let keys = frame.rows.keys.map(|class| class.combined(frame.tasks_with_a_key(), true));
            Frame {
                sorted: false,
                ..frame.gather(spec).with_keys(keys).with_shape(|shape| shape.layout = Layout::List)
            }
        };
        // Rows that are already together by key are together by key and salt, so Spark does not
        // shuffle them; the salts then only cut the lists shorter.
        let hot_end_rank = frame.rows.keys.hot_end_rank;
        let was_clustered = frame.partitioning != Partitioning::Unknown;
        let frame = frame.salted(salt, hot_end_rank, |class| class.salted(salt.ways));
        let frame = self.clustered(lists(frame, Spec::ObjectAggregate { emits_lists: true, merges_lists: false }))?;
        let frame = lists(frame, Spec::ObjectAggregate { emits_lists: keep_list, merges_lists: true });
        match (salt.ways, keep_list) {
            (1, true) => Ok(frame),
            (1, false) => Ok(frame.counted()),
            (_, true) => Ok(frame.unsalted()),
            (_, false) => {
                let partitioning = if was_clustered { frame.partitioning } else { Partitioning::Unknown };
                self.aggregate(Frame { partitioning, ..frame.counted().unsalted() }, 8.0, 0.0)
            }
        }
    }

    pub fn apply_in_pandas(&mut self, frame: Frame, copies: f64) -> Planned<Frame> {
        let frame = self.clustered(frame)?;
        Ok(self.sorted(frame).stream(Spec::Python(PythonWork::ArrowGroups { copies })).counted().unordered())
    }
}
