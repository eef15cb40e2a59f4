//! What a good run adds to the import of a failed one: the loads that it never measured, the jobs
//! that it never reached, and what changed between the two.

use crate::cluster::logged_conf;
use crate::forecast::setting_changes;
use crate::job::{Action, FittedJob, relinked};
use crate::log::{EventLog, Stage};
use crate::place::InputPlace;
use crate::scenario::{Input, Op, Splits};
use crate::units::{format_bytes, format_count};
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// Between two runs, a smaller change in a shuffle is not worth a line.
const NOTABLE_CHANGE: f64 = 0.1;

/// For each source and step, its twin in the good run.
pub struct MatchedSteps(BTreeMap<Input, Input>);

/// Numbers each source and step by what it does to what, and by how many such came before it.
fn shapes(job: &FittedJob, known: &mut HashMap<String, usize>) -> BTreeMap<Input, (usize, usize)> {
    let (mut shapes, mut counts): (BTreeMap<Input, (usize, usize)>, HashMap<usize, usize>) = Default::default();
    let places = (0..job.sources.len()).map(Input::Source).chain((0..job.steps.len()).map(Input::Step));
    for place in places {
        let text = match place {
            Input::Source(index) => format!("{:?}", job.sources[index].table),
            Input::Step(index) => {
                let step = &job.steps[index];
                let mut inputs = step.inputs().map(|input| shapes[&input].0);
                // One run may need such a step where the other does not.
                if let (Op::Project { .. } | Op::Filter(_), Some(input)) = (&step.op, inputs.next()) {
                    let is_filter = usize::from(matches!(step.op, Op::Filter(_)));
                    let count = counts.entry(usize::MAX - 2 * input - is_filter).or_default();
                    *count += 1;
                    shapes.insert(place, (input, usize::MAX / (2 + is_filter) - *count));
                    continue;
                }
                format!("{} {:?}", step.op.name(), Vec::from_iter(step.inputs().map(|input| shapes[&input].0)))
            }
        };
        let next = known.len();
        let shape = *known.entry(text).or_insert(next);
        let count = counts.entry(shape).or_default();
        *count += 1;
        shapes.insert(place, (shape, *count));
    }
    shapes
}

impl MatchedSteps {
    /// `None` if the jobs have no step that works by key or ends a job in common.
    pub fn of(job: &FittedJob, good: &FittedJob) -> Option<Self> {
        let mut known = HashMap::new();
        let theirs: HashMap<(usize, usize), Input> =
            shapes(good, &mut known).into_iter().map(|(place, shape)| (shape, place)).collect();
        let twins = Self(
            shapes(job, &mut known)
                .into_iter()
                .filter_map(|(place, shape)| Some((place, *theirs.get(&shape)?)))
                .collect(),
        );
        let tells = |step: usize| !matches!(job.steps[step].op, Op::Project { .. } | Op::Filter(_) | Op::Exchange(_));
        let has_any = (0..job.steps.len()).any(tells);
        let is_shared = twins.steps().any(|(step, _)| tells(step) || !has_any);
        is_shared.then_some(twins)
    }

    pub fn steps(&self) -> impl Iterator<Item = (usize, usize)> {
        self.0.iter().filter_map(|pair| match pair {
            (&Input::Step(own), &Input::Step(theirs)) => Some((own, theirs)),
            _ => None,
        })
    }

    pub fn sources(&self) -> impl Iterator<Item = (usize, usize)> {
        self.0.iter().filter_map(|pair| match pair {
            (&Input::Source(own), &Input::Source(theirs)) => Some((own, theirs)),
            _ => None,
        })
    }

    /// Fills what `job` never measured, and gives how many times the good run's rows it has.
    pub fn fill(&self, job: &mut FittedJob, good: &FittedJob, was_cut_short: bool) -> f64 {
        let growth_of = |(own, theirs): (usize, usize)| match (job.sources[own].splits, good.sources[theirs].splits) {
            _ if !job.unmeasured.contains(&Input::Source(own)) => {
                Some(job.sources[own].rows as f64 / good.sources[theirs].rows.max(1) as f64)
            }
            (Splits::Files { bytes, .. }, Splits::Files { bytes: before, .. }) if job.sources[own].stage.is_some() => {
                Some(bytes as f64 / before as f64)
            }
            _ => None,
        };
        let growths: Vec<Option<f64>> = self.sources().map(growth_of).collect();
        let known = self
            .sources()
            .zip(&growths)
            .filter_map(|((_, theirs), growth)| Some((good.sources[theirs].rows, (*growth)?)));
        let growth = known.max_by_key(|(rows, _)| *rows).map_or(1.0, |(_, growth)| growth);
        let (mut counted, mut filled, unseen_keys) = (BTreeSet::new(), BTreeSet::new(), job.steps_with_unseen_keys());
        for ((own, theirs), own_growth) in self.sources().zip(growths) {
            if job.unmeasured.remove(&Input::Source(own)) {
                let (source, twin) = (&mut job.sources[own], &good.sources[theirs]);
                (source.rows, source.payload_bytes) =
                    ((twin.rows as f64 * own_growth.unwrap_or(growth)) as u64, twin.payload_bytes);
                if source.stage.is_none() {
                    source.splits = twin.splits;
                }
                counted.insert(own);
            }
        }
        for (own, theirs) in self.steps() {
            let is_unseen = job.unmeasured.remove(&Input::Step(own));
            let (stage, twin) = (job.steps[own].stage, &good.steps[theirs]);
            if let Some(before) = twin.stage.and_then(|id| good.known_stage(id))
                && let Some(stage) = stage.and_then(|id| job.known_stage_mut(id))
            {
                (stage.time_factor, stage.task_time_s) = (before.time_factor, before.task_time_s);
            }
            let step = &mut job.steps[own];
            if is_unseen || unseen_keys.contains(&own) {
                step.key = step
                    .key
                    .take()
                    .zip(twin.key.clone())
                    .map(|(own, twin)| crate::scenario::NamedKey { columns: own.columns, ..twin });
                filled.insert(own);
            }
            if is_unseen {
                step.load = twin.load;
                if matches!(step.op, Op::Aggregate(_) | Op::Window(_) | Op::Explode { .. }) {
                    step.op = twin.op.clone();
                }
            }
        }
        job.unknowns.retain(|unknown| match unknown.place {
            InputPlace::SourceRows(source) => !counted.contains(&source),
            place => place.step().is_none_or(|step| !filled.contains(&step)),
        });
        if was_cut_short {
            self.add_later_jobs(job, good, growth);
        }
        growth
    }

    fn add_later_jobs(&self, job: &mut FittedJob, good: &FittedJob, growth: f64) {
        let mut places: BTreeMap<Input, Input> = self.0.iter().map(|(own, theirs)| (*theirs, *own)).collect();
        let reached = self.steps().map(|(_, theirs)| theirs).max().unwrap_or(0);
        let start = good
            .actions
            .iter()
            .map(|action| action.step)
            .find(|&step| step >= reached)
            .map_or(good.steps.len(), |end| end + 1);
        let ends = BTreeSet::from_iter(good.actions.iter().map(|action| action.step));
        for (index, step) in good.steps.iter().enumerate().skip(start) {
            for input in step.inputs() {
                if let (Input::Source(source), None) = (input, places.get(&input)) {
                    let mut source = good.sources[source].clone();
                    (source.name, source.rows, source.stage) =
                        (format!("later_{}", source.name), (source.rows as f64 * growth) as u64, None);
                    places.insert(input, Input::Source(job.sources.len()));
                    job.sources.push(source);
                }
            }
            if step.inputs().all(|input| places.contains_key(&input)) {
                let mut step = relinked(step.clone(), |input| places[&input]);
                (step.name, step.stage, step.after) = (step.name.map(|name| format!("later_{name}")), None, None);
                places.insert(Input::Step(index), Input::Step(job.steps.len()));
                if ends.contains(&index) {
                    job.actions.push(Action { step: job.steps.len(), stages: Vec::new() });
                }
                job.steps.push(step);
            }
        }
    }
}

fn times(now: f64, before: f64) -> Option<String> {
    let ratio = now / before;
    (ratio.is_finite() && (ratio - 1.0).abs() > NOTABLE_CHANGE).then(|| format!("{ratio:.2} times"))
}

/// For each stage that wrote a shuffle, the first that read it and no other.
fn sole_readers(log: &EventLog) -> HashMap<u32, &Stage> {
    let readers = log.stages.values().rev().filter(|stage| !stage.tasks.is_empty() && stage.parents.len() == 1);
    readers.filter_map(|reader| Some((log.writer_of(reader.parents[0])?.id, reader))).collect()
}

/// What the largest task read of the stage's shuffle. One that never finished had what the others left.
fn largest_read_bytes(readers: &HashMap<u32, &Stage>, writer: &Stage) -> Option<(f64, bool)> {
    let reader = readers.get(&writer.id)?;
    let reads: Vec<Option<f64>> =
        reader.by_partition().iter().map(|at| at.map(|at| reader.tasks[at].read_bytes as f64)).collect();
    let total = writer.finished().iter().map(|task| task.written_bytes as f64).sum();
    let reads = crate::lumps::completed(&reads, total, crate::fragments::culprit(reader));
    Some((reads.into_iter().fold(0.0, f64::max), reader.succeeded))
}

/// What differs from the good run.
pub fn changes(
    (log, job): (&EventLog, &FittedJob),
    (good_log, good): (&EventLog, &FittedJob),
    twins: &MatchedSteps,
) -> Vec<String> {
    let version = log.release().unwrap_or(crate::conf::SparkVersion::OLDEST).max(crate::conf::SparkVersion::OLDEST);
    let shown = |text: Option<String>| text.unwrap_or("unset".into());
    let settings = setting_changes(&logged_conf(good_log, version).0, &logged_conf(log, version).0);
    let mut changes: Vec<String> = settings
        .into_iter()
        .map(|change| format!("{} went from {} to {}.", change.name, shown(change.from), shown(change.to)))
        .collect();
    if log.version != good_log.version {
        changes.push(format!("Spark went from {} to {}.", shown(good_log.version.clone()), shown(log.version.clone())));
    }
    let executors = [good_log, log].map(|log| EventLog::most_at_once(log.workers()));
    if executors[0] != executors[1] {
        changes.push(format!("The number of executors went from {} to {}.", executors[0], executors[1]));
    }
    let [readers, good_readers] = [log, good_log].map(sole_readers);
    for (own, theirs) in twins.steps() {
        let writer = |log: &'_ EventLog, job: &FittedJob, step: usize| {
            job.steps[step].stage.filter(|id| job.packing.get(id) == Some(&step) && log.stages[id].succeeded)
        };
        let Some((id, good_id)) = writer(log, job, own).zip(writer(good_log, good, theirs)) else {
            continue;
        };
        let (now, before) = (&log.stages[&id], &good_log.stages[&good_id]);
        let [(rows, bytes), (good_rows, good_bytes)] = [now, before].map(|stage| {
            stage
                .finished()
                .iter()
                .fold((0.0, 0.0), |sums, task| (sums.0 + task.written_rows as f64, sums.1 + task.written_bytes as f64))
        });
        if let Some(ratio) = times(rows, good_rows) {
            changes.push(format!("Stage {id} shuffles {} rows, {ratio} the good run's.", format_count(rows as u64)));
        }
        if let Some(ratio) = times(bytes / rows, good_bytes / good_rows) {
            changes.push(format!("Stage {id}'s rows are {ratio} as large."));
        }
        if let Some(((bytes, is_whole), (good_bytes, _))) = largest_read_bytes(&readers, now).zip(largest_read_bytes(&good_readers, before))
            && times(bytes, good_bytes).is_some()
            // A task that never finished may have had more than its estimate.
            && (bytes > good_bytes || is_whole)
        {
            let [bytes, good_bytes] = [bytes, good_bytes].map(|bytes| format_bytes(bytes as u64));
            changes.push(format!("The largest read of stage {id}'s shuffle went from {good_bytes} to {bytes}."));
        }
    }
    if changes.is_empty() {
        changes.push("The two logs show no difference in settings, executors or the sizes of their shuffles.".into());
    }
    changes
}
