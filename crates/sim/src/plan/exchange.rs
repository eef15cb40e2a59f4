//! A shuffle: the stage that writes it and the tasks that read it. Mirrors
//! `ShuffleExchangeExec` and `SortShuffleManager`'s choice of writer.

use super::adaptive::Regrouping;
use super::estimate::Estimate;
use super::frame::{Frame, Partitioning};
use super::planner::{Planned, Planner};
use super::rows::{Rows, Width};
use super::settings::{Codec, Serializer};
use super::slice::{Flow, Tasks, View};
use super::{Origin, Output, Side, Spec, map_status};
use crate::application::Op;
use crate::conf::SparkVersion;
use crate::draws::Draws;
use crate::keys::Placement;
use crate::keys::hash::Hasher;
use std::rc::Rc;

const MOST_SERIALIZED_PARTITIONS: u32 = 1 << 24;
/// A codec's header and end mark, and a first row that has nothing to match.
const BLOCK_OVERHEAD_BYTES: f64 = 50.0;
const MOST_SCATTERED_LARGE_ROWS: f64 = 4096.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Writer {
    Bypass,
    Serialized,
    Sort,
}

impl Writer {
    pub fn choose(partitions: u32, bypass_partitions: u32, combines: bool, serializer: Serializer) -> Self {
        if combines {
            Self::Sort
        } else if partitions <= bypass_partitions {
            Self::Bypass
        } else if serializer != Serializer::Java && partitions <= MOST_SERIALIZED_PARTITIONS {
            Self::Serialized
        } else {
            Self::Sort
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Bypass => "bypass",
            Self::Serialized => "serialized",
            Self::Sort => "sort",
        }
    }
}

#[derive(Debug)]
pub struct Shuffle {
    pub stage: usize,
    /// What is written, after any map-side combine.
    pub rows: Rc<Rows>,
    pub on_disk: Width,
    pub maps: u32,
    pub partitions: u32,
    pub writer: Writer,
    pub serializer: Serializer,
    pub combines: bool,
}

impl Shuffle {
    /// The driver's map statuses: a byte for each block, or a bitmap above the threshold.
    pub fn status_bytes(&self, highly_compressed_above: u32) -> u64 {
        let each =
            if self.partitions <= highly_compressed_above { self.partitions } else { self.empty_block_bitmap_bytes() };
        u64::from(self.maps) * (100 + u64::from(each))
    }

    fn empty_block_bitmap_bytes(&self) -> u32 {
        let empty = (-self.rows.count / f64::from(self.maps) / f64::from(self.partitions)).exp();
        100 + (f64::from(self.partitions) * (4.0 * empty.min(1.0 - empty)).min(0.125)) as u32
    }
}

/// A written shuffle, with what its readers inherit.
#[derive(Clone, Debug)]
pub struct Written {
    pub shuffle: Rc<Shuffle>,
    /// The rows as they are read, with large rows scattered by their keys.
    pub rows: Rc<Rows>,
    rdd: bool,
    estimate: Estimate,
    /// Whether AQE may regroup its partitions.
    pub adaptive: bool,
    key: Vec<Vec<String>>,
    tables: Vec<Rc<str>>,
    depth: u32,
}

impl Written {
    pub fn read(&self, tasks: Rc<Tasks>, view: View, partitioning: Partitioning, local: bool) -> Frame {
        let feed = Spec::ShuffleRead { shuffle: self.shuffle.clone(), local };
        let frame = Frame::new(feed, self.rows.clone(), tasks, view);
        let key_columns = self.key.first().cloned().unwrap_or_default();
        let frame = Frame {
            rdd: self.rdd,
            estimate: self.estimate.clone().measured(self.depth + 1, self.rows.data_bytes()),
            parents: vec![self.shuffle.stage],
            key: self.key.clone(),
            origin: Origin { tables: self.tables.clone(), key_columns, ..Origin::default() },
            reads: Vec::from_iter(matches!(partitioning, Partitioning::Hash(Hasher::Sql, _)).then(|| self.clone())),
            depth: self.depth + 1,
            ..frame
        };
        frame.placed(partitioning)
    }
}

impl Planner<'_> {
    /// Ends the frame's stage with a shuffle write. `combined` is the output of a map-side combine.
    pub fn write(&mut self, frame: Frame, partitions: u32, combined: Option<Rc<Rows>>) -> Planned<Written> {
        let reuse_key = frame.exchange.filter(|_| combined.is_none()).map(|step| (step, partitions));
        if let Some(written) = reuse_key.and_then(|key| self.reused_shuffles.get(&key)) {
            return Ok(written.clone());
        }
        self.check_tasks(partitions.into())?;
        let (write, maps, combines) = (&self.settings.write, frame.task_count(), combined.is_some());
        let serializer = match frame.rdd {
            // PySpark shuffles byte arrays, for which Spark picks Kryo by itself.
            true if self.python => Serializer::Kryo,
            true => self.settings.rdd_serializer,
            false => Serializer::UnsafeRow,
        };
        let rows = combined.unwrap_or(frame.rows.clone());
        let blocks = f64::from(maps) * f64::from(partitions);
        let filled_blocks_per_row = -(-rows.count / blocks).exp_m1() * blocks / rows.count.max(f64::MIN_POSITIVE);
        // A measured share has the overhead in it.
        let is_bare = write.shuffle_codec == Codec::None || rows.shape.packed_share.is_some();
        let overhead = if is_bare { 0.0 } else { BLOCK_OVERHEAD_BYTES * filled_blocks_per_row };
        let shuffle = Rc::new(Shuffle {
            stage: self.plan.stages.len(),
            on_disk: rows.in_shuffle(serializer, write.shuffle_codec, partitions).plus(overhead),
            rows: rows.clone(),
            maps,
            partitions,
            writer: Writer::choose(partitions, write.bypass_partitions, combines, serializer),
            serializer,
            combines,
        });
        let written = Written {
            rows: self.scatter_large_rows(rows),
            shuffle: shuffle.clone(),
            rdd: frame.rdd,
            estimate: frame.estimate.clone(),
            adaptive: self.is_adaptive(&frame),
            key: frame.key.clone(),
            tables: frame.origin.tables.clone(),
            depth: frame.depth,
        };
        let frame = frame.add(&[Side::Fill], |_| Spec::ShuffleWrite(shuffle.clone()));
        self.end_stage(frame, Output::Shuffle(shuffle))?;
        self.reused_shuffles.extend(reuse_key.map(|key| (key, written.clone())));
        Ok(written)
    }

    /// Sorts the rows first, so that a retry deals them out alike.
    pub fn write_in_turn(&mut self, mut frame: Frame, partitions: u32) -> Planned<Written> {
        if self.settings.sql.sort_before_repartition && partitions > 1 && !frame.rdd {
            let exchange = frame.exchange;
            frame = Frame { exchange, ..frame.gather(Spec::Sort { radix: false, reports_peak: false }) };
        }
        self.write(frame, partitions, None)
    }

    fn draws(&self, purpose: u64) -> Draws {
        Draws::new(self.seed, &[purpose, u64::from(self.number() - 1)])
    }

    fn scatter_large_rows(&self, rows: Rc<Rows>) -> Rc<Rows> {
        let mut shape = rows.shape.clone();
        let Some(large) = shape.large.as_mut().filter(|large| large.count <= MOST_SCATTERED_LARGE_ROWS) else {
            return rows;
        };
        let mut draws = self.draws(1);
        let mut places: Vec<f64> = (0..large.count as usize).map(|_| draws.uniform()).collect();
        places.sort_by(f64::total_cmp);
        large.places = Some(places.into());
        Rows::new(rows.keys.clone(), shape)
    }

    pub fn place_by_hash(&self, rows: &Rc<Rows>, hasher: Hasher, partitions: u32) -> Tasks {
        Tasks::placed(Placement::by_hash(&rows.keys, hasher, partitions, self.seed, &mut self.draws(2)), rows)
    }

    /// Each partition's size as the map statuses give it.
    pub fn reported_sizes(&self, written: &Written, partitions: &Tasks) -> Vec<f64> {
        let flow = Flow::new(written.rows.clone());
        let parts = (0..partitions.slices.len()).map(|index| flow.of(partitions, index));
        let sizes: Vec<(f64, f64)> = parts.map(|part| (part.bytes(written.shuffle.on_disk), part.rows)).collect();
        map_status::reported_sizes(&sizes, written.shuffle.maps.into(), &self.settings.write)
    }

    /// Whether AQE may regroup the shuffle of these rows.
    pub fn is_adaptive(&self, frame: &Frame) -> bool {
        let step = &self.steps[frame.exchange.unwrap_or(self.step)];
        let allowed = match step.op {
            Op::Exchange(exchange) => exchange.adaptive.unwrap_or(step.partitions.is_none()),
            // Spark 2's `ExchangeCoordinator` does not ask where a count came from, but needs an operator above it.
            Op::Repartition if self.settings.version < SparkVersion(3, 0) => {
                let is_read = |op: &Op| !matches!(op, Op::Sort | Op::Cache { .. } | Op::Join(_) | Op::Union { .. });
                frame.exchange.is_some_and(|step| step != self.step) || self.readers.only_read_by(self.step, is_read)
            }
            _ => step.partitions.is_none(),
        };
        self.adaptive().is_some() && !frame.rdd && allowed
    }

    pub fn read_whole(&mut self, written: &Written, partitions: Tasks, partitioning: Partitioning) -> Frame {
        let is_hashed = matches!(partitioning, Partitioning::Hash(..));
        if !written.adaptive || !(is_hashed || self.settings.version >= SparkVersion(3, 0)) {
            return written.read(Rc::new(partitions), View::Whole, partitioning, false);
        }
        let sizes = self.reported_sizes(written, &partitions);
        let regrouping = Regrouping { partitions, sizes, pieces: Vec::new(), local_maps: None };
        let tasks = regrouping.merged(1.0, self.settings);
        self.note_coalescing(regrouping.sizes.len(), tasks.slices.len());
        written.read(tasks.clone(), View::Whole, partitioning, false).with_tasks(tasks, Some(Rc::new(regrouping)))
    }

    pub fn note_coalescing(&mut self, partitions: usize, tasks: usize) {
        if tasks < partitions {
            self.note(format!("AQE coalesced {partitions} shuffle partitions into {tasks}"));
        }
    }

    pub fn hash_exchange(
        &mut self,
        frame: Frame,
        hasher: Hasher,
        partitions: u32,
        combined: Option<Rc<Rows>>,
    ) -> Planned<Frame> {
        let written = self.write(frame, partitions, combined)?;
        let tasks = self.place_by_hash(&written.rows, hasher, partitions);
        Ok(self.read_whole(&written, tasks, Partitioning::Hash(hasher, partitions)))
    }

    /// A sampling job runs the frame once more before the shuffle does.
    pub fn range_exchange(&mut self, mut frame: Frame, partitions: u32, samples_each: f64) -> Planned<Frame> {
        if partitions > 1 {
            let mut sampled = frame.clone().work("sample keys", false);
            let logged = sampled.origin.spark_stage_id.and_then(|id| self.application.logged_stage(id));
            sampled.origin.spark_stage_id = logged.and_then(|logged| logged.sampled_in);
            let sampling = self.end_stage(sampled, Output::Discard)?;
            frame.parents.push(sampling);
        }
        let written = self.write(frame, partitions, None)?;
        let samples = 3.0 * (samples_each * f64::from(partitions)).min(1e6);
        let placement = Placement::by_range(&written.rows.keys, partitions, samples, self.seed, &mut self.draws(3));
        let tasks = Tasks::placed(placement, &written.rows);
        Ok(self.read_whole(&written, tasks, Partitioning::Range))
    }
}
