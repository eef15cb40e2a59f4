//! Where rows come from and where they stay: scans, caches and the ends of jobs.

use super::{Flow, Translator, UNSEEN_ROWS, unkeyed};
use crate::import::draft::{JobEnd, Line, Rows, Source};
use crate::import::graph::Scan;
use crate::import::infer::{KeyFit, Mark, RowShape};
use crate::import::log::End;
use crate::limits;
use crate::scenario::{Input, StorageLevel};
use crate::units::{KIB, MIB};

/// A task's result holds this much without any rows.
const EMPTY_RESULT_BYTES: f64 = 16.0 * KIB as f64;
const FILLER_PAYLOAD_BYTES: f64 = 16.0;

impl Translator<'_> {
    pub(super) fn scan(&mut self, scan: &Scan, rows: Option<f64>) -> Flow {
        let table = scan.table.clone().filter(|_| !self.context.anonymize);
        let index = self.draft.sources.len();
        let is_taken =
            |name: &String| self.draft.sources.iter().any(|source| source.name == *name) || name.starts_with("step_");
        let stem = table.as_deref().filter(|name| !name.starts_with("step_")).unwrap_or("source");
        let name = table.clone().filter(|name| !is_taken(name));
        let name = name.or_else(|| (index + 1..).map(|number| format!("{stem}_{number}")).find(|name| !is_taken(name)));
        let logged = scan.tasks.filter(|&tasks| tasks > 0);
        let tasks = logged.unwrap_or(self.context.slots).min(limits::PARTITIONS as u32);
        // The simulator's tasks are equal, so where a few did most of the work only those few count.
        let busy = scan.largest_share.map(|share| share.recip().round() as u32);
        let (tasks, partitions_mark) =
            match busy.filter(|&busy| busy > 0 && 2 * busy < tasks && busy < self.context.slots) {
                Some(busy) => (busy, Mark::Inferred("the tasks that did most of the work")),
                None => (tasks, logged.map_or(Mark::Filler, |_| Mark::Measured)),
            };
        let count = rows.unwrap_or(tasks.into());
        let payload_bytes =
            scan.bytes.zip(rows).map_or(FILLER_PAYLOAD_BYTES, |(bytes, rows)| (bytes / rows.max(1.0)).min(KIB as f64));
        self.draft.sources.push(Source {
            name: name.unwrap_or_default(),
            rows: Rows {
                count,
                mark: rows.map_or(Mark::Filler, |_| Mark::Measured),
                shape: RowShape::filler(payload_bytes),
            },
            partitions: tasks,
            partitions_mark,
            files: scan.files.filter(|&(files, bytes)| {
                (1..=100_000_000).contains(&files) && (1..limits::DATA_BYTES).contains(&bytes) && Some(tasks) == logged
            }),
            keys: unkeyed(KeyFit::unique(Mark::Filler)),
            settled: false,
        });
        let at = Input::Source(index);
        Flow { at, rows, tasks, source: Some(index), cached: false, clustered: false, table, operators: Vec::new() }
    }

    pub(super) fn cache(&mut self, index: usize, mut flow: Flow, level: StorageLevel, bytes: Option<f64>) -> Flow {
        // Only an RDD's cache counts its own rows.
        let is_objects =
            self.node(index).rows.is_some() && matches!(level, StorageLevel::MemoryOnly | StorageLevel::MemoryAndDisk);
        flow.rows = self.node(index).rows.or(flow.rows);
        let rows = bytes.zip(flow.rows).map(|(bytes, rows)| {
            // Beside its payload a row has a key and a length, or as objects a pair, a key and headers.
            let beside_bytes = if is_objects { 68.0 } else { 12.0 };
            let shape = RowShape::sized(
                bytes / rows.max(1.0) - beside_bytes,
                Mark::Inferred("from the bytes read from the cache"),
                None,
            );
            Self::counted(&flow, shape)
        });
        let source = flow.source.filter(|&source| !self.draft.sources[source].settled && !flow.cached);
        match (source, rows) {
            (Some(source), Some(rows)) => self.draft.sources[source].rows = rows,
            (None, rows @ Some(_)) => flow = self.close(index, flow, rows, None, None),
            (_, None) => {}
        }
        if self.node(index).work.is_some() && !self.draft.probes().any(|(_, probe)| probe.node == index) {
            flow = Flow { source, ..self.close(index, flow, None, None, None) };
        }
        let level = match level {
            StorageLevel::MemoryOnly => "MEMORY_ONLY",
            StorageLevel::MemoryOnlySer => "MEMORY_ONLY_SER",
            StorageLevel::MemoryAndDisk => "MEMORY_AND_DISK",
            StorageLevel::MemoryAndDiskSer => "MEMORY_AND_DISK_SER",
            StorageLevel::DiskOnly => "DISK_ONLY",
            StorageLevel::OffHeap => "OFF_HEAP",
        };
        let flow = self.step(flow, "cache", vec![Line::text("level", level, Mark::Measured)]);
        Flow { source, cached: true, operators: Vec::new(), ..flow }
    }

    /// `unpersist` first counts its input, so it gets a source of one row. Returns its step.
    pub(super) fn drop_caches(&mut self, after: Option<usize>) -> usize {
        let nothing = self.scan(&Scan { tasks: Some(1), ..Scan::default() }, None);
        self.step(nothing, "unpersist", Vec::new());
        let last = self.draft.steps.len() - 1;
        self.draft.steps[last].ends_job = Some(JobEnd { after, wait_s: 0.0 });
        last
    }

    /// The compressed bytes of rows that a stage sent to the driver.
    pub(super) fn result_bytes(&self, node: usize) -> Option<f64> {
        let work = self.node(node).work.as_ref()?;
        Some(work.result_bytes? - (EMPTY_RESULT_BYTES * f64::from(work.tasks)).min(work.result_bytes? * 0.99))
    }

    pub(super) fn action(&mut self, index: usize, flow: Flow, writes_parquet: bool) -> Flow {
        let stage = self.node(index).work.as_ref().and_then(|work| self.log.stages.get(work.stages.first()?));
        let is_lost_collect = stage.is_some_and(|stage| {
            stage.tasks.iter().all(|task| !task.succeeded() && task.end != End::Threw)
                && (stage.name.starts_with("collect") || stage.name.starts_with("toPandas"))
        });
        let bytes = self.result_bytes(index).filter(|&bytes| bytes > MIB as f64);
        if writes_parquet || bytes.is_none() && !is_lost_collect {
            let flow = self.close(index, flow, None, None, None);
            return if writes_parquet { self.step(flow, "write", Vec::new()) } else { flow };
        }
        // More rows than their bytes allow were cut by a limit, which counts none.
        let fits = |&rows: &f64| rows > 0.0 && bytes.is_none_or(|bytes| bytes >= 2.0 * rows);
        let count = flow.rows.filter(fits).or(bytes.map(|bytes| bytes / 100.0));
        let shape = RowShape::packed(bytes.zip(count).map(|(bytes, rows)| bytes / rows));
        let rows = Rows { count: count.unwrap_or(UNSEEN_ROWS), ..Self::counted(&flow, shape) };
        let flow = self.close(index, flow, Some(rows), None, None);
        self.step(flow, "collect", Vec::new())
    }
}
