//! What the log measured of one shuffle, on the writing and on the reading side.

use super::total;
use crate::import::log::{End, Stage, Task};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum By {
    #[default]
    Hash,
    Range,
    RoundRobin,
    Single,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Load {
    pub rows: f64,
    /// Compressed.
    pub bytes: f64,
}

#[derive(Clone, Default)]
pub struct Shuffle {
    pub by: By,
    pub columns: Vec<String>,
    pub partitions: Option<u32>,
    /// Whether the job named the number of partitions itself.
    pub fixed: bool,
    /// The step that stands for its RDD call; `None` in SQL.
    pub rdd_step: Option<&'static str>,
    pub written: Option<Load>,
    /// The finished map tasks.
    pub writes: Vec<Load>,
    pub map_tasks: Option<u32>,
    /// SQL's `data size`: the rows before compression.
    pub data_bytes: Option<f64>,
    pub narrowest_row_bytes: Option<f64>,
    /// What a row took in a collection or sorter, from peaks and spills.
    pub held_row_bytes: Option<f64>,
    /// For each reading task in order; `None` if it never finished.
    pub reads: Vec<Option<Load>>,
    /// Adaptive execution's estimate of each reading task's bytes.
    pub planned_bytes: Vec<f64>,
    /// Whether adaptive execution merged or split partitions, so that tasks are not partitions.
    pub regrouped: bool,
    /// The reading task that never finished and failed most, or ran longest before it did.
    pub culprit: Option<usize>,
}

/// Bytes in memory for each of the `rows` that these tasks put through one collection.
fn held_row_bytes(tasks: &[&Task], load: fn(&Task) -> Load) -> Option<f64> {
    let sum = |tasks: &[&Task], figure: &dyn Fn(&Task) -> f64| tasks.iter().map(|task| figure(task)).sum::<f64>();
    let (spilled, whole): (Vec<&Task>, Vec<&Task>) = tasks
        .iter()
        .filter(|task| load(task).rows >= 1000.0 && (task.peak_bytes > 0 || task.memory_spill_bytes > 0))
        .partition(|task| task.memory_spill_bytes > 0);
    if !whole.is_empty() && whole.len() >= spilled.len() {
        // The median leaves out a task whose estimate missed a hot key.
        let mut sizes: Vec<f64> = whole.iter().map(|task| task.peak_bytes as f64 / load(task).rows).collect();
        sizes.sort_by(f64::total_cmp);
        return Some(sizes[sizes.len() / 2]);
    }
    let (rows, bytes) = (sum(&spilled, &|task| load(task).rows), sum(&spilled, &|task| load(task).bytes));
    let memory_bytes = sum(&spilled, &|task| task.memory_spill_bytes as f64);
    let disk_share = sum(&spilled, &|task| task.disk_spill_bytes as f64) / bytes;
    // A row takes as much in a spill file as in the shuffle, so the files tell how many rows
    // spilled. The serialized writer counts its last batch too, which is half a batch on average.
    (rows > 0.0).then(|| match disk_share {
        0.01..0.97 => memory_bytes / (rows * disk_share),
        _ => {
            let peak_bytes = sum(&spilled, &|task| task.peak_bytes as f64);
            // Spark 1 logs no peak, so a task is taken to have spilled twice.
            let batch_bytes = if peak_bytes > 0.0 { peak_bytes } else { memory_bytes / 2.0 };
            (memory_bytes + batch_bytes / 2.0) / rows
        }
    })
}

fn written(task: &Task) -> Load {
    Load { rows: task.written_rows as f64, bytes: task.written_bytes as f64 }
}

fn read(task: &Task) -> Load {
    Load { rows: task.read_rows as f64, bytes: task.read_bytes as f64 }
}

fn culprit(stage: &Stage, reads: &[Option<Load>]) -> Option<usize> {
    let mut failures = std::collections::BTreeMap::<usize, (u32, u32)>::new();
    for task in stage.tasks.iter().filter(|task| task.end == End::Failed) {
        if let Some(index) = task.partition.map(|index| index as usize)
            && reads.get(index).is_some_and(Option::is_none)
        {
            let (count, longest_ms) = failures.entry(index).or_default();
            (*count, *longest_ms) = (*count + 1, task.duration_ms.max(*longest_ms));
        }
    }
    failures.into_iter().max_by_key(|(_, failures)| *failures).map(|(index, _)| index)
}

impl Shuffle {
    pub(super) fn written_by(&mut self, stage: &Stage) {
        let finished = stage.finished();
        let (rows, bytes) = (total(stage, |task| task.written_rows), total(stage, |task| task.written_bytes));
        self.written = rows.zip(bytes).map(|(rows, bytes)| Load { rows, bytes });
        self.writes = finished.iter().map(|task| written(task)).collect();
        self.map_tasks = Some(stage.task_count);
        self.narrowest_row_bytes = stage.narrowest_row_bytes;
        // Elsewhere the stage's memory may be an earlier operator's.
        if self.rdd_step.is_some() && stage.parents.is_empty() {
            self.held_row_bytes = held_row_bytes(&finished, written);
        }
    }

    /// `side` is the accumulator that counts this shuffle's rows among several, and `others` is
    /// what the stage's other shuffles hold.
    pub(super) fn read_by(&mut self, stage: &Stage, side: Option<u64>, others: Load) {
        let Some(own) = self.written.filter(|own| own.rows > 0.0) else {
            return;
        };
        let partial = stage.rdds.last().is_some_and(|rdd| stage.task_count < rdd.partitions);
        if partial || !self.reads.is_empty() {
            return;
        }
        let tasks = f64::from(stage.task_count.max(1));
        let of_rows = |rows: f64| Load { rows, bytes: rows * own.bytes / own.rows };
        let counted = side.and_then(|id| stage.rows_by_side.get(&id));
        let load = |position: usize| {
            let all = read(&stage.tasks[position]);
            match counted {
                _ if stage.parents.len() < 2 => all,
                Some(counts) => {
                    let found = counts.binary_search_by_key(&(position as u32), |count| count.0);
                    of_rows(found.map_or(0.0, |index| counts[index].1 as f64))
                }
                // Without a count for each side, the larger is taken to hold the skew.
                None if own.bytes >= others.bytes => of_rows((all.rows - others.rows / tasks).max(0.0)),
                None => of_rows(own.rows / tasks),
            }
        };
        self.reads = stage.by_partition().into_iter().map(|position| position.map(load)).collect();
        self.culprit = culprit(stage, &self.reads).filter(|_| counted.is_some() || own.bytes >= others.bytes);
        self.regrouped = self.partitions.is_some_and(|count| count != stage.task_count);
        // A map-side combine leaves one row a key and task, so it is the better witness.
        let combined = self.rdd_step == Some("reduce_by_key");
        if let Some(held) =
            held_row_bytes(&stage.finished(), read).filter(|_| !combined || self.held_row_bytes.is_none())
        {
            let share = own.bytes / (own.bytes + others.bytes).max(1.0);
            self.held_row_bytes = Some(held * share * (own.rows + others.rows) / own.rows);
        }
    }
}

/// Adaptive execution cuts a skewed partition into neighbouring tasks that each read the whole
/// partition of the other side. This makes one task of them again.
pub fn join_split_tasks(skewed: &mut Shuffle, other: &mut Shuffle) {
    if skewed.reads.len() != other.reads.len() {
        return;
    }
    let (mut own, mut others): (Vec<Option<Load>>, Vec<Option<Load>>) = Default::default();
    for (piece, beside) in skewed.reads.iter().zip(&other.reads) {
        match (own.last_mut(), others.last(), piece, beside) {
            (Some(Some(whole)), Some(Some(before)), Some(piece), Some(beside))
                if before.rows == beside.rows && piece.rows > beside.rows =>
            {
                (whole.rows, whole.bytes) = (whole.rows + piece.rows, whole.bytes + piece.bytes);
            }
            _ => {
                own.push(*piece);
                others.push(*beside);
            }
        }
    }
    for (side, reads) in [(skewed, own), (other, others)] {
        if reads.len() < side.reads.len() {
            side.regrouped = side.partitions != Some(reads.len() as u32);
            (side.planned_bytes, side.culprit) = (Vec::new(), reads.iter().position(Option::is_none));
            side.reads = reads;
        }
    }
}
