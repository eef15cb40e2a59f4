//! Turns the graph of logged operators into a scenario's sources and steps.
//!
//! Only operators that hold memory become steps. Before each shuffle the rows are set to what the
//! log measured there: in the source if they come straight from one, else by `measured` and `rekey`.

mod ends;
mod joins;
mod keyed;
mod shuffles;

use super::draft::{Body, Draft, JobEnd, Keyed, Line, Probe, Rows, Source, Step};
use super::graph::{Graph, Kind, Node, Scan};
use super::infer::{KeyFit, Mark, RowShape};
use super::log::EventLog;
use super::timeline::Timeline;
use crate::keys::hash::Hasher;

use crate::scenario::Input;

use std::collections::BTreeMap;

const UNSEEN_ROWS: f64 = 1e6;
const NOT_COUNTED: Mark =
    Mark::Assumed("the run never counted these rows", "Import with --baseline and the log of a good run.");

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

pub fn translate(graph: &Graph, log: &EventLog, timeline: &Timeline, context: &Context, draft: &mut Draft) {
    let mut seen = vec![false; graph.nodes.len()];
    let mut readers = vec![0; graph.nodes.len()];
    for node in timeline.jobs.iter().flat_map(|job| graph.reach(job.action, &mut seen)) {
        graph.nodes[node].inputs.iter().for_each(|&input| readers[input] += 1);
    }
    let mut translator = Translator { graph, log, context, draft, readers, done: BTreeMap::new() };
    let mut last_steps = BTreeMap::new();
    for job in &timeline.jobs {
        let mut after = job.after.and_then(|action| last_steps.get(&action).copied());
        if job.drops_caches {
            after = Some(translator.drop_caches(after));
        }
        translator.flow(job.action);
        let steps = &mut translator.draft.steps;
        let last = steps.len() - 1;
        steps[last].ends_job = Some(JobEnd { after, wait_s: job.wait_s });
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
            held: None,
        });
        Flow { at: Input::Step(self.draft.steps.len() - 1), ..flow }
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
            (Kind::Sort, &[input]) => self.sort(index, input),
            (Kind::Window, &[input]) => self.by_key(node, input, "window"),
            (Kind::ApplyInPandas, &[input]) => self.by_key(node, input, "apply_in_pandas"),
            (Kind::Aggregate(buffers), &[input]) => self.aggregate(node, *buffers, input),
            (kind, &[input]) => {
                let flow = self.flow(input);
                match *kind {
                    Kind::Cache(level, bytes) => self.cache(index, flow, level, bytes),
                    Kind::Broadcast(bytes) => self.broadcast(index, flow, bytes),
                    Kind::Action { writes_parquet } => self.action(index, flow, writes_parquet),
                    Kind::MapInPandas => Flow { clustered: false, ..self.step(flow, "map_in_pandas", Vec::new()) },
                    Kind::Coalesce(partitions) => {
                        let tasks = partitions.clamp(1, flow.tasks);
                        let flow = self.step(flow, "coalesce", vec![Line::new("partitions", tasks, Mark::Measured)]);
                        Flow { tasks, clustered: false, ..flow }
                    }
                    _ => flow.past(&node.operator),
                }
            }
        };
        flow.rows = node.rows.or(flow.rows);
        self.done.insert(index, flow.clone());
        flow
    }

    fn union(&mut self, node: &Node) -> Flow {
        let flows: Vec<Flow> = node.inputs.iter().map(|&input| self.flow(input)).collect();
        let mut flows = flows.into_iter();
        let first = flows.next().expect("a union has inputs");
        let flow = flows.fold(first, |flow, other| self.united(flow, other));
        if matches!(node.kind, Kind::Union) { flow } else { flow.past(&node.operator) }
    }

    fn united(&mut self, flow: Flow, other: Flow) -> Flow {
        let (rows, tasks) = (flow.rows.zip(other.rows).map(|(a, b)| a + b), flow.tasks.saturating_add(other.tasks));
        let flow = self.push(flow, Body::Plain("union", Vec::new()), Some(other.at));
        let flow = other.operators.iter().fold(flow, |flow, operator| flow.past(operator));
        Flow { rows, tasks, source: None, clustered: false, table: None, ..flow }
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
            let same_width =
                old.shape.payload_mark == Mark::Filler || near(old.shape.payload_bytes, new.shape.payload_bytes, 0.1);
            !source.settled && (!flow.cached || near(old.count, new.count, 0.02) && same_width)
        };
        if let Some(index) = flow.source
            && let Some(rows) = rows.take_if(|rows| is_free(&self.draft.sources[index], rows))
        {
            let source = &mut self.draft.sources[index];
            (source.rows, source.settled, place) = (rows, true, Input::Source(index));
            if let Some(keys) = keys.take() {
                source.keys = keys;
            }
        }
        let probe = Probe {
            node: end,
            operators: std::mem::take(&mut flow.operators),
            rows,
            compression: payload_in_row.map(|bytes| (place, bytes)),
            task_time_s: 0.0,
            time_factor: 1.0,
        };
        let flow = self.push(Flow { source: None, ..flow }, Body::Probe(probe), None);
        self.comment("The rest of", end);
        match keys {
            Some(keys) => self.push(flow, Body::Rekey(keys), None),
            None => flow,
        }
    }

    /// Says above the last step which logged stage `node` ends.
    fn comment(&mut self, opening: &str, node: usize) {
        let stage = self.node(node).work.as_ref().and_then(|work| self.log.stages.get(work.stages.first()?));
        if let (Some(stage), Some(step)) = (stage, self.draft.steps.last_mut()) {
            let is_users =
                !self.context.anonymize && !stage.name.starts_with('$') && !stage.name.contains("NativeMethodAccessor");
            let site = if is_users { format!(" ({})", stage.name) } else { String::new() };
            step.comment = Some(format!("{opening} stage {}{site}", stage.id));
        }
    }

    fn counted(flow: &Flow, shape: RowShape) -> Rows {
        Rows { count: flow.rows.unwrap_or(UNSEEN_ROWS), mark: flow.rows.map_or(NOT_COUNTED, |_| Mark::Measured), shape }
    }
}

/// Keys that no shuffle was seen to place.
fn unkeyed(fit: KeyFit) -> Keyed {
    Keyed { fit, hasher: Hasher::Sql, partitions: None, paired: false, seen: false, columns: Vec::new(), table: None }
}
