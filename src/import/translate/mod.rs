//! Turns the graph of logged operators into a scenario's sources and steps.
//!
//! Only operators that hold memory become steps. Before each shuffle the rows are set to what the
//! log measured there: in the source if they come straight from one, else by `measured` and `rekey`.

mod joins;
mod shuffles;

use super::draft::{Body, Draft, JobEnd, Keyed, Line, Probe, Rows, Source, Step};
use super::graph::{Graph, Kind, Node, Scan};
use super::infer::{KeyFit, Mark, RowShape};
use super::log::{End, EventLog};
use super::timeline::Timeline;
use crate::keys::hash::Hasher;
use crate::limits;
use crate::scenario::{Input, StorageLevel};
use crate::units::{KIB, MIB};
use std::collections::BTreeMap;

/// A task's result holds this much without any rows.
const EMPTY_RESULT_BYTES: f64 = 16.0 * KIB as f64;
const FILLER_PAYLOAD_BYTES: f64 = 16.0;
const UNSEEN_ROWS: f64 = 1e6;
const NOT_COUNTED: Mark = Mark::Assumed(
    "the run never counted these rows",
    "Import with --baseline and the log of a good run.",
);

/// What the translation needs of the job's settings.
pub struct Context {
    pub sql_partitions: u32,
    pub default_parallelism: Option<u32>,
    pub advisory_bytes: f64,
    pub slots: u32,
    pub python: bool,
    pub anonymize: bool,
}

/// Rows between two steps.
#[derive(Clone)]
struct Flow {
    at: Input,
    /// How many there really were, as far as the log says.
    rows: Option<f64>,
    tasks: u32,
    /// The source whose rows these still are.
    source: Option<usize>,
    cached: bool,
    /// Whether the simulator knows that each key's rows lie in one task.
    clustered: bool,
    table: Option<String>,
    /// What ran since the stage began, and is not modelled.
    operators: Vec<String>,
}

struct Translator<'a> {
    graph: &'a Graph,
    log: &'a EventLog,
    context: &'a Context,
    draft: &'a mut Draft,
    readers: Vec<u32>,
    done: BTreeMap<usize, Flow>,
}

pub fn translate(
    graph: &Graph,
    log: &EventLog,
    timeline: &Timeline,
    context: &Context,
    draft: &mut Draft,
) {
    let mut seen = vec![false; graph.nodes.len()];
    let mut readers = vec![0; graph.nodes.len()];
    for node in timeline
        .jobs
        .iter()
        .flat_map(|job| graph.reach(job.action, &mut seen))
    {
        graph.nodes[node]
            .inputs
            .iter()
            .for_each(|&input| readers[input] += 1);
    }
    let mut translator = Translator {
        graph,
        log,
        context,
        draft,
        readers,
        done: BTreeMap::new(),
    };
    let mut last_steps = BTreeMap::new();
    for job in &timeline.jobs {
        translator.flow(job.action);
        let steps = &mut translator.draft.steps;
        let (last, after) = (
            steps.len() - 1,
            job.after
                .and_then(|action| last_steps.get(&action).copied()),
        );
        steps[last].ends_job = Some(JobEnd {
            after,
            wait_s: job.wait_s,
        });
        last_steps.insert(job.action, last);
    }
}

impl Flow {
    fn past(mut self, operator: &str) -> Self {
        if !operator.is_empty() && !self.operators.iter().any(|known| known == operator) {
            self.operators.push(operator.into());
        }
        self
    }
}

impl<'a> Translator<'a> {
    fn node(&self, index: usize) -> &'a Node {
        &self.graph.nodes[index]
    }

    fn push(&mut self, flow: Flow, body: Body, with: Option<Input>) -> Flow {
        self.draft.steps.push(Step {
            input: flow.at,
            with,
            body,
            comment: None,
            ends_job: None,
            suspect: false,
        });
        Flow {
            at: Input::Step(self.draft.steps.len() - 1),
            ..flow
        }
    }

    fn step(&mut self, flow: Flow, op: &'static str, lines: Vec<Line>) -> Flow {
        self.push(flow, Body::Plain(op, lines), None)
    }

    fn flow(&mut self, index: usize) -> Flow {
        if let Some(flow) = self.done.get(&index) {
            return flow.clone();
        }
        let node = self.node(index);
        let mut flow = match (&node.kind, &node.inputs[..]) {
            (Kind::Scan(scan), _) => self.scan(scan, node.rows),
            (_, []) => self.scan(&Scan::default(), node.rows),
            (Kind::Join(..) | Kind::Cogroup, &[left, right]) => self.join(node, [left, right]),
            (_, [_, _, ..]) => self.union(node),
            (Kind::Shuffle(_), _) => self.plain_shuffle(index),
            (Kind::Sort, &[input]) => self.sort(input),
            (Kind::Window, &[input]) => self.by_key(node, input, "window"),
            (Kind::ApplyInPandas, &[input]) => self.by_key(node, input, "apply_in_pandas"),
            (Kind::Aggregate(buffers), &[input]) => self.aggregate(node, *buffers, input),
            (kind, &[input]) => {
                let flow = self.flow(input);
                match *kind {
                    Kind::Cache(level, bytes) => self.cache(index, flow, level, bytes),
                    Kind::Broadcast(bytes) => self.broadcast(index, flow, bytes),
                    Kind::Action { writes_parquet } => self.action(index, flow, writes_parquet),
                    Kind::MapInPandas => Flow {
                        clustered: false,
                        ..self.step(flow, "map_in_pandas", Vec::new())
                    },
                    Kind::Coalesce(partitions) => {
                        let tasks = partitions.clamp(1, flow.tasks);
                        let flow = self.step(
                            flow,
                            "coalesce",
                            vec![Line::new("partitions", tasks, Mark::Measured)],
                        );
                        Flow {
                            tasks,
                            clustered: false,
                            ..flow
                        }
                    }
                    _ => flow.past(&node.operator),
                }
            }
        };
        flow.rows = node.rows.or(flow.rows);
        self.done.insert(index, flow.clone());
        flow
    }

    fn scan(&mut self, scan: &Scan, rows: Option<f64>) -> Flow {
        let table = scan.table.clone().filter(|_| !self.context.anonymize);
        let index = self.draft.sources.len();
        let is_taken = |name: &String| {
            self.draft.sources.iter().any(|source| source.name == *name)
                || name.starts_with("step_")
        };
        let stem = table
            .as_deref()
            .filter(|name| !name.starts_with("step_"))
            .unwrap_or("source");
        let name = table.clone().filter(|name| !is_taken(name));
        let name = name.or_else(|| {
            (index + 1..)
                .map(|number| format!("{stem}_{number}"))
                .find(|name| !is_taken(name))
        });
        let logged = scan.tasks.filter(|&tasks| tasks > 0);
        let tasks = logged
            .unwrap_or(self.context.slots)
            .min(limits::PARTITIONS as u32);
        // The simulator's tasks are equal, so where a few did most of the work only those few count.
        let busy = scan.largest_share.map(|share| share.recip().round() as u32);
        let (tasks, partitions_mark) =
            match busy.filter(|&busy| busy > 0 && 2 * busy < tasks && busy < self.context.slots) {
                Some(busy) => (busy, Mark::Inferred("the tasks that did most of the work")),
                None => (tasks, logged.map_or(Mark::Filler, |_| Mark::Measured)),
            };
        let count = rows.unwrap_or(tasks.into());
        let payload_bytes = scan
            .bytes
            .zip(rows)
            .map_or(FILLER_PAYLOAD_BYTES, |(bytes, rows)| {
                (bytes / rows.max(1.0)).min(KIB as f64)
            });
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
                (1..=100_000_000).contains(&files)
                    && (1..limits::DATA_BYTES).contains(&bytes)
                    && Some(tasks) == logged
            }),
            keys: unkeyed(KeyFit::unique(Mark::Filler)),
            settled: false,
        });
        let at = Input::Source(index);
        Flow {
            at,
            rows,
            tasks,
            source: Some(index),
            cached: false,
            clustered: false,
            table,
            operators: Vec::new(),
        }
    }

    fn union(&mut self, node: &Node) -> Flow {
        let flows: Vec<Flow> = node.inputs.iter().map(|&input| self.flow(input)).collect();
        let mut flows = flows.into_iter();
        let first = flows.next().expect("a union has inputs");
        let flow = flows.fold(first, |flow, other| self.united(flow, other));
        if matches!(node.kind, Kind::Union) {
            flow
        } else {
            flow.past(&node.operator)
        }
    }

    fn united(&mut self, flow: Flow, other: Flow) -> Flow {
        let (rows, tasks) = (
            flow.rows.zip(other.rows).map(|(a, b)| a + b),
            flow.tasks.saturating_add(other.tasks),
        );
        let flow = self.push(flow, Body::Plain("union", Vec::new()), Some(other.at));
        let flow = other
            .operators
            .iter()
            .fold(flow, |flow, operator| flow.past(operator));
        Flow {
            rows,
            tasks,
            source: None,
            clustered: false,
            table: None,
            ..flow
        }
    }

    /// Closes the stage that `end` ends, first making its rows and keys these.
    fn close(
        &mut self,
        end: usize,
        mut flow: Flow,
        mut rows: Option<Rows>,
        mut keys: Option<Keyed>,
        payload_in_row: Option<f64>,
    ) -> Flow {
        let mut place = Input::Step(self.draft.steps.len());
        // Cached rows keep their number and about their width, since the cache holds them too.
        let is_free = |source: &Source, rows: &Rows| {
            let near = |a: f64, b: f64, share: f64| (a - b).abs() <= share * a.max(b) + 16.0;
            let (old, new) = (&source.rows, rows);
            let same_width = old.shape.payload_mark == Mark::Filler
                || near(old.shape.payload_bytes, new.shape.payload_bytes, 0.1);
            !source.settled && (!flow.cached || near(old.count, new.count, 0.02) && same_width)
        };
        if let Some(index) = flow.source
            && let Some(rows) = rows.take_if(|rows| is_free(&self.draft.sources[index], rows))
        {
            let source = &mut self.draft.sources[index];
            (source.rows, source.settled, place) = (rows, true, Input::Source(index));
            keys.take().map(|keys| source.keys = keys);
        }
        let probe = Probe {
            node: end,
            operators: std::mem::take(&mut flow.operators),
            rows,
            compression: payload_in_row.map(|bytes| (place, bytes)),
            task_time_s: 0.0,
            time_factor: 1.0,
        };
        let flow = self.push(
            Flow {
                source: None,
                ..flow
            },
            Body::Probe(probe),
            None,
        );
        self.comment("The rest of", end);
        match keys {
            Some(keys) => self.push(flow, Body::Rekey(keys), None),
            None => flow,
        }
    }

    /// Says above the last step which logged stage `node` ends.
    fn comment(&mut self, opening: &str, node: usize) {
        let stage = self
            .node(node)
            .work
            .as_ref()
            .and_then(|work| self.log.stages.get(work.stages.first()?));
        if let (Some(stage), Some(step)) = (stage, self.draft.steps.last_mut()) {
            let is_users = !self.context.anonymize
                && !stage.name.starts_with('$')
                && !stage.name.contains("NativeMethodAccessor");
            let site = if is_users {
                format!(" ({})", stage.name)
            } else {
                String::new()
            };
            step.comment = Some(format!("{opening} stage {}{site}", stage.id));
        }
    }

    fn counted(flow: &Flow, shape: RowShape) -> Rows {
        Rows {
            count: flow.rows.unwrap_or(UNSEEN_ROWS),
            mark: flow.rows.map_or(NOT_COUNTED, |_| Mark::Measured),
            shape,
        }
    }

    fn cache(
        &mut self,
        index: usize,
        mut flow: Flow,
        level: StorageLevel,
        bytes: Option<f64>,
    ) -> Flow {
        let rows = bytes.zip(flow.rows).map(|(bytes, rows)| {
            // A cached column spends 12 bytes a row on the key and a length.
            let shape = RowShape::sized(
                bytes / rows.max(1.0) - 12.0,
                Mark::Inferred("from the bytes read from the cache"),
                None,
            );
            Self::counted(&flow, shape)
        });
        let source = flow
            .source
            .filter(|&source| !self.draft.sources[source].settled && !flow.cached);
        match (source, rows) {
            (Some(source), Some(rows)) => self.draft.sources[source].rows = rows,
            (None, rows @ Some(_)) => flow = self.close(index, flow, rows, None, None),
            (_, None) => {}
        }
        if self.node(index).work.is_some()
            && !self.draft.probes().any(|(_, probe)| probe.node == index)
        {
            flow = Flow {
                source,
                ..self.close(index, flow, None, None, None)
            };
        }
        let level = match level {
            StorageLevel::MemoryOnly => "MEMORY_ONLY",
            StorageLevel::MemoryOnlySer => "MEMORY_ONLY_SER",
            StorageLevel::MemoryAndDisk => "MEMORY_AND_DISK",
            StorageLevel::MemoryAndDiskSer => "MEMORY_AND_DISK_SER",
            StorageLevel::DiskOnly => "DISK_ONLY",
            StorageLevel::OffHeap => "OFF_HEAP",
        };
        let flow = self.step(
            flow,
            "cache",
            vec![Line::text("level", level, Mark::Measured)],
        );
        Flow {
            source,
            cached: true,
            operators: Vec::new(),
            ..flow
        }
    }

    /// The compressed bytes of rows that a stage sent to the driver.
    fn result_bytes(&self, node: usize) -> Option<f64> {
        let work = self.node(node).work.as_ref()?;
        Some(
            work.result_bytes?
                - (EMPTY_RESULT_BYTES * f64::from(work.tasks)).min(work.result_bytes? * 0.99),
        )
    }

    fn action(&mut self, index: usize, flow: Flow, writes_parquet: bool) -> Flow {
        let stage = self
            .node(index)
            .work
            .as_ref()
            .and_then(|work| self.log.stages.get(work.stages.first()?));
        let is_lost_collect = stage.is_some_and(|stage| {
            stage
                .tasks
                .iter()
                .all(|task| !task.succeeded() && task.end != End::Threw)
                && (stage.name.starts_with("collect") || stage.name.starts_with("toPandas"))
        });
        let bytes = self.result_bytes(index).filter(|&bytes| bytes > MIB as f64);
        if writes_parquet || bytes.is_none() && !is_lost_collect {
            let flow = self.close(index, flow, None, None, None);
            return if writes_parquet {
                self.step(flow, "write", Vec::new())
            } else {
                flow
            };
        }
        // More rows than their bytes allow were cut by a limit, which counts none.
        let fits = |&rows: &f64| rows > 0.0 && bytes.is_none_or(|bytes| bytes >= 2.0 * rows);
        let count = flow.rows.filter(fits).or(bytes.map(|bytes| bytes / 100.0));
        let shape = RowShape::packed(bytes.zip(count).map(|(bytes, rows)| bytes / rows));
        let rows = Rows {
            count: count.unwrap_or(UNSEEN_ROWS),
            ..Self::counted(&flow, shape)
        };
        let flow = self.close(index, flow, Some(rows), None, None);
        self.step(flow, "collect", Vec::new())
    }
}

/// Keys that no shuffle was seen to place.
fn unkeyed(fit: KeyFit) -> Keyed {
    Keyed {
        fit,
        hasher: Hasher::Sql,
        partitions: None,
        paired: false,
        seen: false,
        columns: Vec::new(),
        table: None,
    }
}
