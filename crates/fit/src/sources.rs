//! Where rows enter a job: their count, their files and splits, and rows far larger than the rest.

use crate::builder::{Builder, SOURCE_ROW_BYTES, StepRows};
use crate::limits;
use crate::log::Task;
use crate::lumps::median;
use crate::plan::file_splits;
use crate::scenario::{Distribution, Input, Keys, LargeRows, Source, Splits};
use crate::units::MIB;

/// Splits that differ from what their bytes suggest by less than this are not listed.
const UNEVEN_SHARE: f64 = 0.1;
const MOST_LISTED_SPLITS: usize = 2000;

pub struct Scan {
    pub table: Option<String>,
    pub rows: f64,
    pub row_bytes: f64,
    /// Their count and size.
    pub files: Option<(u64, u64)>,
    pub tasks: Option<u32>,
    /// By task, if all of them finished.
    pub split_rows: Vec<f64>,
}

/// The bytes by which a few tasks exceed what their rows explain, where all others agree.
fn excesses(loads: impl Iterator<Item = (f64, f64)>) -> Vec<f64> {
    let loads: Vec<(f64, f64)> = loads.filter(|(rows, _)| *rows >= 100.0).collect();
    let usual_bytes = loads.iter().map(|(rows, bytes)| bytes / rows).fold(f64::INFINITY, f64::min);
    let usual_rows = median(loads.iter().map(|load| load.0).collect());
    let excess = |(rows, bytes): (f64, f64)| bytes - rows * usual_bytes;
    let stands_out = |&load: &(f64, f64)| excess(load) > (MIB as f64).max(0.1 * load.0 * usual_bytes);
    let (large, usual): (Vec<_>, Vec<_>) = loads.into_iter().partition(stands_out);
    let agree = usual.iter().all(|&load| excess(load) <= 0.03 * load.1);
    // A task with more rows as well holds a hot key whose rows are wider.
    let few = large.len() <= 3 * usual.len() && large.iter().all(|load| load.0 < 4.0 * usual_rows);
    large.into_iter().filter(|_| agree && few).map(excess).collect()
}

/// How many rows are huge, and their compressed bytes in all. Rows that are only wider in some
/// files reach every reducer, so the reading side must show them too, or die.
pub fn large_rows(writers: &[&Task], reader: Option<&crate::log::Stage>) -> Option<(f64, f64)> {
    let written = excesses(writers.iter().map(|task| (task.written_rows as f64, task.written_bytes as f64)));
    let reader = reader.filter(|stage| stage.parents.len() == 1)?;
    let readers = reader.finished();
    let read = excesses(readers.iter().map(|task| (task.read_rows as f64, task.read_bytes as f64)));
    let is_shown = !reader.succeeded || readers.len() == 1 || 2.0 * read.iter().sum::<f64>() >= written.iter().sum();
    let found = match written.is_empty() {
        false if is_shown => written,
        true if reader.succeeded && readers.len() >= 2 * read.len() => read,
        _ => return None,
    };
    let bytes: f64 = found.iter().sum();
    Some(((bytes / found.into_iter().reduce(f64::min)?).round(), bytes))
}

impl Builder<'_> {
    pub fn split_count(&self, files: u64, bytes: u64) -> f64 {
        file_splits(files, bytes, self.settings).iter().map(|(_, tasks)| tasks).sum()
    }

    /// The size of files that no plan lists, from the splits that they made and the bytes read.
    pub fn filed_bytes(&self, splits: u32, read_bytes: f64) -> u64 {
        let sql = &self.settings.sql;
        let least_bytes =
            if splits > self.settings.parallelism() { sql.max_partition_bytes } else { sql.open_cost_bytes };
        read_bytes.max((f64::from(splits) - 0.5) * least_bytes) as u64
    }

    /// Files follow spark.sql.files.maxPartitionBytes and the cores in a what-if. The simulator's
    /// are equal, so of unequal ones it takes as many as split the way the logged ones did.
    fn splits(&self, scan: &Scan) -> Splits {
        let files = scan.files.filter(|&(files, bytes)| files > 0 && (1..=limits::DATA_BYTES).contains(&bytes));
        let alike = files.and_then(|(files, bytes)| {
            let Some(tasks) = scan.tasks.map(f64::from) else {
                return Some(Splits::Files { files, bytes });
            };
            let nearby = (0..40)
                .flat_map(|step| [1.1_f64.powi(-step), 1.1_f64.powi(step)])
                .map(|factor| (files as f64 * factor).round() as u64);
            let mut counts = nearby.chain([tasks as u64, 1]).filter(|count| (1..=100_000_000).contains(count));
            counts
                .find(|&files| (self.split_count(files, bytes) / tasks - 1.0).abs() <= 0.02)
                .map(|files| Splits::Files { files, bytes })
        });
        alike.unwrap_or(Splits::Partitions(
            scan.tasks.unwrap_or(self.settings.parallelism()).clamp(1, limits::PARTITIONS as u32),
        ))
    }

    pub fn source(&mut self, scan: Scan) -> StepRows {
        let splits = self.splits(&scan);
        let expected: Vec<f64> = match splits {
            Splits::Files { files, bytes } if self.split_count(files, bytes) <= limits::PARTITIONS as f64 => {
                file_splits(files, bytes, self.settings)
                    .iter()
                    .flat_map(|&(bytes, tasks)| vec![bytes; tasks as usize])
                    .collect()
            }
            Splits::Files { .. } => vec![1.0],
            Splits::Partitions(count) => vec![1.0; count as usize],
        };
        let (logged_sum, expected_sum) = (scan.split_rows.iter().sum::<f64>(), expected.iter().sum::<f64>());
        let differs = |(rows, bytes): (&f64, &f64)| {
            (rows / logged_sum - bytes / expected_sum).abs() * expected.len() as f64 > UNEVEN_SHARE
        };
        let is_uneven = logged_sum >= 1000.0
            && scan.split_rows.len() == expected.len()
            && expected.len() <= MOST_LISTED_SPLITS
            && scan.split_rows.iter().zip(&expected).any(differs);
        let percent = |rows: &f64| (100.0 * rows / logged_sum * expected.len() as f64).ceil();
        let table = scan.table.map(|table| self.alias("table", &table));
        let payload_bytes = ((scan.row_bytes - SOURCE_ROW_BYTES).max(0.0) / 8.0).round() * 8.0;
        let rows = scan.rows.round().min(limits::DATA_BYTES as f64 / (payload_bytes + 9.0));
        let source = Source {
            name: self.fresh_name(table.clone().unwrap_or("rows".into())),
            rows: rows as u64,
            payload_bytes: payload_bytes as u64,
            compression_ratio: 2.0,
            splits,
            keys: Keys::of(Distribution::Unique),
            key_bytes: None,
            object_bytes: None,
            reader_heap_bytes: 0,
            large_rows: None,
            split_weights: if is_uneven { scan.split_rows.iter().map(percent).collect() } else { Vec::new() },
            table,
            stage: self.stage,
        };
        let at = Input::Source(self.job.sources.len());
        self.job.sources.push(source);
        if !self.is_measured {
            self.job.unmeasured.insert(at);
        }
        StepRows { is_sized: false, ..StepRows::new(at, rows, expected.len() as f64, scan.row_bytes) }
    }

    /// What the huge rows that were just added come to for each row.
    pub fn large_bytes_for_each(&self, stream: &StepRows) -> f64 {
        let large = self.job.sources.last().and_then(|source| source.large_rows);
        large.map_or(0.0, |large| large.count as f64 * large.payload_bytes as f64 / stream.rows.max(1.0))
    }

    /// Gives the source of these rows its few huge ones, if they come straight from one.
    pub fn add_large_rows(&mut self, stream: &StepRows, count: f64, each_bytes: f64) {
        let mut at = stream.at;
        while let Input::Step(index) = at {
            let step = &self.job.steps[index];
            if step.stage != self.stage || step.op.second_input().is_some() {
                return;
            }
            at = step.input;
        }
        if let Input::Source(index) = at {
            let source = &mut self.job.sources[index];
            let payload_bytes = (each_bytes as u64).min(limits::ROW_BYTES);
            source.large_rows = Some(LargeRows { count: (count as u64).min(source.rows), payload_bytes });
        }
    }
}
