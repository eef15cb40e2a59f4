//! Steps that do not shuffle. `coalesce` departs from Spark in running the merged partitions as
//! one, where Spark runs the chain before it once for each.

use super::estimate::Estimate;
use super::frame::{Frame, Partitioning};
use super::planner::{Planned, Planner};
use super::rows::{RowLayout, RowShape, Rows, Width};
use super::slice::Tasks;
use super::{Output, Side, Spec};
use crate::application::{Cache, Filter, Keys, Measured};
use crate::conf::SparkVersion;
use crate::keys::{KeySet, NULL_RANK};
use std::rc::Rc;

fn resize(shape: &mut RowShape, payload_bytes: Option<u64>) {
    if let Some(bytes) = payload_bytes {
        *shape = RowShape::new(bytes as f64, shape.random_share, RowLayout::Bytes);
    }
}

/// The shape of two data sets' rows taken together.
pub fn mixed_rows(left: &Rows, right: &Rows) -> Rc<Rows> {
    let items = (left.items + right.items).max(f64::MIN_POSITIVE);
    let mean = |of: fn(&Rows) -> f64| (of(left) * left.items + of(right) * right.items) / items;
    let payload_bytes = mean(|rows| rows.shape.payload_bytes);
    let stated = left.shape.object_bytes.or(right.shape.object_bytes);
    let shape = RowShape {
        payload_bytes,
        random_share: mean(|rows| rows.shape.payload_bytes * rows.shape.random_share)
            / payload_bytes.max(f64::MIN_POSITIVE),
        object_bytes: stated.map(|_| mean(|rows| rows.key_object_bytes() + rows.value_object_bytes())),
        exact: left.shape.exact.or(right.shape.exact).map(|_| Width {
            row: mean(|rows| rows.bytes(rows.unsafe_row()) / rows.count.max(f64::MIN_POSITIVE)).max(8.0),
            item: 0.0,
            large_share: 1.0,
        }),
        large: left.shape.large.clone().or(right.shape.large.clone()),
        ..left.shape.clone()
    };
    Rows::new(left.keys.union(&right.keys), shape)
}

impl Planner<'_> {
    pub fn filter(&self, frame: Frame, filter: Filter) -> Frame {
        let hot_end_rank = frame.rows.keys.hot_end_rank;
        let keys = frame.rows.keys.map(|class| {
            let dropped = if class.first_rank == NULL_RANK {
                filter.drop_nulls
            } else {
                filter.drop_hot && class.first_rank < hot_end_rank
            };
            class.scaled(if dropped { 0.0 } else { filter.keep })
        });
        frame.work("filter", false).with_keys(keys).with_shape(|shape| {
            shape.large = shape.large.take().filter(|_| !filter.drop_large);
            if let Some(large) = shape.large.as_mut().filter(|_| filter.keep < 1.0) {
                (large.count, large.places) = ((large.count * filter.keep).round(), None);
            }
        })
    }

    pub fn project(&self, frame: Frame, payload_bytes: Option<u64>) -> Frame {
        let keys = frame.rows.keys.map(|class| crate::keys::KeyClass {
            items_per_row: if payload_bytes.is_some() { 1.0 } else { class.items_per_row },
            ..class
        });
        frame.with_keys(keys).with_shape(|shape| resize(shape, payload_bytes)).work("project", payload_bytes.is_some())
    }

    pub fn explode(&self, frame: Frame, factor: f64, payload_bytes: Option<u64>) -> Frame {
        let frame = frame.scaled(factor).with_shape(|shape| resize(shape, payload_bytes));
        let (given, is_generated) = (frame.rows.clone(), !frame.rdd && self.generates_code(SparkVersion(3, 2)));
        frame.stream(Spec::Explode { factor }).fanning_out(None, &given, is_generated)
    }

    pub fn rekey(&self, mut frame: Frame, keys: &Keys) -> Frame {
        let (count, text_bytes) = (frame.rows.count, frame.rows.keys.text_bytes);
        let items_per_row = frame.rows.items / count.max(f64::MIN_POSITIVE);
        let keys = KeySet::new(keys, count, text_bytes).map(|class| crate::keys::KeyClass { items_per_row, ..class });
        frame.estimate.has_distinct_keys = false;
        frame.remixed(count).with_keys(keys).work("rekey", false)
    }

    pub fn measured(&mut self, mut frame: Frame, measured: &Measured) -> Planned<Frame> {
        if let Some(with) = measured.with {
            frame = self.shuffled_input(with).map(|other| self.zip(frame, other))?;
        }
        if measured.peak_row_bytes > 0.0 {
            // It takes memory and spills as a sorter of such rows would.
            let (rows, held) =
                (frame.rows.clone(), Width { row: measured.peak_row_bytes, item: 0.0, large_share: 1.0 });
            let sorter = frame.with_shape(|shape| {
                (shape.exact, shape.packed_share) = (Some(held), measured.spill_packed_share.or(shape.packed_share));
            });
            frame = Frame { rows, ..sorter.gather(Spec::Sort { radix: false, reports_peak: true }) };
        }
        if !measured.operators.is_empty() && self.current().stage.is_none() {
            self.note(format!(
                "{} is not modelled, so it keeps its measured cost, and its own memory is not simulated",
                measured.operators
            ));
        }
        frame.task_time_s += measured.task_time_s;
        frame.time_factor *= measured.time_factor;
        let factor = measured.rows.map_or(1.0, |rows| rows as f64 / frame.rows.count.max(f64::MIN_POSITIVE));
        frame.estimate.scale(factor);
        Ok(frame.scaled(factor.min(1e15)).with_shape(|shape| {
            resize(shape, measured.payload_bytes);
            shape.random_share = measured.compression_ratio.map_or(shape.random_share, f64::recip);
        }))
    }

    pub fn coalesce(&self, mut frame: Frame) -> Frame {
        frame.end_generated_code();
        let (before, wanted) = (frame.task_count() as usize, self.current().partitions.unwrap_or(1) as usize);
        let mut passed = 0;
        for branch in &mut frame.branches {
            branch.regrouping = None;
            let tasks = &branch.part.tasks;
            let count = tasks.slices.len();
            let groups = ((passed + count) * wanted / before - passed * wanted / before).clamp(1, count);
            passed += count;
            if groups < count {
                let slices = (0..groups).map(|group| tasks.merge(group * count / groups..(group + 1) * count / groups));
                branch.part.tasks = Rc::new(Tasks { slices: slices.collect(), placement: tasks.placement.clone() });
            }
        }
        let partitioning = if wanted == 1 && !frame.rdd { Partitioning::Single } else { Partitioning::Unknown };
        let is_whole = frame.branches.len() == 1;
        frame.unordered().placed(if is_whole { partitioning } else { Partitioning::Unknown })
    }

    pub fn take(&self, mut frame: Frame, first: usize, tasks: usize) -> Frame {
        let first = first.min(frame.task_count() as usize - 1);
        let (mut to_skip, mut to_run) = (first, tasks);
        frame.end_generated_code();
        frame.branches.retain_mut(|branch| {
            let (count, part) = (branch.part.tasks.slices.len(), &mut branch.part);
            let start = to_skip.min(count);
            let end = (start + to_run).min(count);
            (to_skip, to_run) = (to_skip - start, to_run - (end - start));
            part.skipped = [part.skipped[0] + start, part.skipped[1] + count - end];
            part.tasks = Rc::new(Tasks {
                slices: part.tasks.slices.range(start..end).collect(),
                placement: part.tasks.placement.clone(),
            });
            branch.regrouping = None;
            start < end
        });
        frame.unordered()
    }

    pub fn cache(&mut self, mut frame: Frame, cache: Cache) -> Planned<Frame> {
        // AQE leaves the partitions of a cached plan's last stage alone. A logged one has its own say.
        if self.current().stage.is_none() && self.settings.version >= SparkVersion(3, 0) {
            frame.unmerge();
        }
        frame.branches.iter_mut().for_each(|branch| branch.regrouping = None);
        // Each branch of a union is a cache of its own, since tasks are numbered within branches.
        let first_id = self.plan.cache_partitions.len();
        self.plan.cache_partitions.extend(frame.branches.iter().map(|branch| branch.part.tasks.slices.len() as u32));
        let (cache, next_id) = (Cache { rdd: cache.rdd || frame.rdd, ..cache }, std::cell::Cell::new(first_id));
        frame = frame.add(&[Side::Fill, Side::Drain], |index| Spec::Cache {
            id: next_id.replace(next_id.get() + 1),
            cache,
            covers: 0..index,
        });
        frame.reads.clear();
        if let Some(jobs) = cache.kept_jobs {
            let last_job = self.job_number + u64::from(jobs) - 1;
            self.drops.entry(last_job).or_default().extend(first_id..next_id.get());
        }
        if !cache.lazy {
            let count = self.end_stage(frame.clone(), Output::Discard)?;
            frame.parents.push(count);
            frame.depth = 0;
        }
        // Columns have no null bits for each row.
        frame.estimate = Estimate::of(frame.rows.data_bytes() - 8.0 * frame.rows.count);
        Ok(frame)
    }

    pub fn unpersist(&mut self, mut frame: Frame) -> Planned<Frame> {
        let count = self.end_stage(frame.clone(), Output::Unpersist(self.plan.cache_partitions.len()))?;
        let first_new = count + 1;
        // An RDD keeps its shuffles, but a query is planned anew and runs them again.
        if !frame.rdd {
            frame = self.plan_again_uncached()?;
        }
        self.plan.stages[first_new..].iter_mut().for_each(|stage| stage.parents.push(count));
        frame.parents.push(count);
        Ok(frame)
    }
}
