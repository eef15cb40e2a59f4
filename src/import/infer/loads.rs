//! Each partition's share of a shuffle, from tasks that may have been merged or never finished.

use super::median;
use crate::import::graph::{Load, Shuffle};

pub struct Loads {
    pub partitions: u32,
    /// Shares of the partitions that are known one by one, each with its number if that is known.
    pub known: Vec<(Option<u32>, f64)>,
    /// Whether the shares are counts of rows, exact enough to tell the number of keys.
    pub counted: bool,
}

/// Every reading task's load. What the finished tasks did not read belongs to the others, and
/// what those would not read on an even day belongs to the one that kept failing.
fn completed(shuffle: &Shuffle, all: Load) -> Option<Vec<Load>> {
    let finished = || shuffle.reads.iter().flatten();
    let missing: Vec<usize> = (0..shuffle.reads.len()).filter(|&task| shuffle.reads[task].is_none()).collect();
    let mut loads: Vec<Load> = shuffle.reads.iter().map(|load| load.unwrap_or_default()).collect();
    let rest = |figure: fn(&Load) -> f64| (figure(&all) - finished().map(figure).sum::<f64>()).max(0.0);
    let (rest_rows, rest_bytes) = (rest(|load| load.rows), rest(|load| load.bytes));
    let usual = finished().filter(|load| load.rows > 0.0).map(|load| load.bytes / load.rows);
    let row_bytes = median(usual.collect()).unwrap_or(all.bytes / all.rows);
    let planned = Some(&shuffle.planned_bytes).filter(|planned| planned.len() == loads.len());
    let worst = match (missing.first(), planned) {
        (None, _) => return Some(loads),
        (_, Some(planned)) => {
            let sum: f64 = missing.iter().map(|&task| planned[task]).sum();
            missing.iter().for_each(|&task| loads[task].bytes = rest_bytes * planned[task] / sum.max(1.0));
            missing.iter().copied().max_by(|&a, &b| planned[a].total_cmp(&planned[b]))?
        }
        (Some(&first), None) => {
            let even_bytes = rest_bytes / missing.len() as f64;
            let usual_bytes = median(finished().map(|load| load.bytes).collect())?;
            let bytes = if shuffle.culprit.is_some() { usual_bytes.min(even_bytes) } else { even_bytes };
            let worst = shuffle.culprit.unwrap_or(first);
            missing.iter().for_each(|&task| loads[task].bytes = bytes);
            loads[worst].bytes = rest_bytes - bytes * (missing.len() - 1) as f64;
            worst
        }
    };
    missing.iter().for_each(|&task| loads[task].rows = loads[task].bytes / row_bytes);
    let others: f64 = missing.iter().filter(|&&task| task != worst).map(|&task| loads[task].rows).sum();
    loads[worst].rows = (rest_rows - others).max(0.0);
    Some(loads)
}

pub fn largest_read_bytes(shuffle: &Shuffle) -> Option<f64> {
    let tasks = completed(shuffle, shuffle.written.filter(|all| all.rows > 0.0)?)?;
    tasks.iter().map(|load| load.bytes).reduce(f64::max)
}

impl Loads {
    fn tasks(shuffle: &Shuffle, partitions: u32) -> Option<(Vec<Load>, Load)> {
        let all = shuffle.written.filter(|all| all.rows > 0.0 && all.bytes > 0.0)?;
        let tasks = completed(shuffle, all).filter(|tasks| !tasks.is_empty() && partitions > 1)?;
        Some((tasks, all))
    }

    /// `merged_bytes` is the size up to which adaptive execution merges partitions, so a larger
    /// task read just one.
    pub fn of_rows(shuffle: &Shuffle, partitions: u32, merged_bytes: f64) -> Option<Self> {
        let (tasks, all) = Self::tasks(shuffle, partitions)?;
        let rows: f64 = tasks.iter().map(|load| load.rows).sum::<f64>().max(1.0);
        let one_each = tasks.len() == partitions as usize;
        let alone_bytes = merged_bytes.max(1.5 * all.bytes / f64::from(partitions));
        let alone = (0..).zip(&tasks).filter(|(_, load)| one_each || load.bytes > alone_bytes);
        Some(Self {
            partitions,
            known: alone.map(|(task, load)| (one_each.then_some(task), load.rows / rows)).collect(),
            counted: one_each && shuffle.reads.iter().flatten().count() + 1 >= tasks.len(),
        })
    }

    /// Where rows are lists, a hot key adds bytes to its task but hardly any rows. That shows even
    /// in a task that read several partitions.
    pub fn of_lists(shuffle: &Shuffle, partitions: u32) -> Option<Self> {
        let (tasks, all) = Self::tasks(shuffle, partitions)?;
        let filled = tasks.iter().filter(|load| load.rows > 0.0);
        let list_bytes = median(filled.map(|load| load.bytes / load.rows).collect())?;
        let even_share = all.rows * list_bytes / all.bytes / f64::from(partitions);
        let one_each = tasks.len() == partitions as usize;
        let share = |(task, load): (u32, &Load)| {
            let excess_bytes = load.bytes - load.rows * list_bytes;
            match one_each {
                true => Some((Some(task), load.bytes / all.bytes)),
                false => (excess_bytes > 0.05 * load.bytes).then_some((None, even_share + excess_bytes / all.bytes)),
            }
        };
        Some(Self { partitions, known: (0..).zip(&tasks).filter_map(share).collect(), counted: false })
    }

    /// For PySpark's RDDs, whose records are batches of any size.
    pub fn of_bytes(shuffle: &Shuffle, partitions: u32) -> Option<Self> {
        let (tasks, all) = Self::tasks(shuffle, partitions)?;
        let known = (0..).zip(tasks).map(|(task, load)| (Some(task), load.bytes / all.bytes));
        Some(Self { partitions, known: known.collect(), counted: false })
    }

    pub fn is_whole(&self) -> bool {
        self.known.len() == self.partitions as usize
    }

    /// The share of a partition without heavy keys.
    pub fn usual_share(&self) -> f64 {
        let shares = self.known.iter().map(|known| known.1);
        match self.is_whole() {
            true => median(shares.collect()).unwrap_or(0.0),
            false => {
                (1.0 - shares.sum::<f64>()).max(0.0) / (f64::from(self.partitions) - self.known.len() as f64).max(1.0)
            }
        }
    }
}
