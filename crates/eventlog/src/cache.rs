//! How large each cache was, and whether it fitted. Default logging has no block updates, but `RDD.getOrCompute`
//! counts a block's size as the input of a task that finds it, and a task that computes the partition again reads
//! what the first one for that partition read.

use crate::{End, EventLog, Rdd, Stage, Task, seconds};
use shufflesim_model::application::StorageLevel;
use shufflesim_model::units::{format_bytes, format_seconds};
use std::collections::{BTreeMap, BTreeSet};

/// An element of an `RDD[Double]`, such as the norms and costs that MLlib caches beside its points.
const COLUMN_ROW_BYTES: f64 = 8.0;
/// The most times that one task is taken to compute one partition.
const MOST_READS: u64 = 4;
/// The share of a cache on disk from which it is a memory problem.
const HEAVY_DISK_SHARE: f64 = 0.25;

/// One cached RDD.
pub struct LoggedCache<'a> {
    rdd: &'a Rdd,
    filler: &'a Stage,
    /// For each partition the task that computed it first, where that is sure.
    firsts: Vec<Option<&'a Task>>,
    /// Whether its filler read other caches.
    is_derived: bool,
    /// The size that all of it has in memory, if any stage shows that.
    pub bytes: Option<f64>,
    /// The least that was on disk, as a share of what one stage read.
    disk_share: f64,
    /// The partitions that were computed again although no executor had gone, and the stages that did so.
    missing: BTreeSet<usize>,
    missed_in: BTreeSet<u32>,
    /// For each stage that read it, the task time that went into computing partitions again.
    pub recompute_s: BTreeMap<u32, f64>,
    /// How many partitions that was.
    pub recomputed: usize,
}

/// What the tasks of a stage read, if they find every block that has been computed.
#[derive(Default)]
struct Reads<'a> {
    /// Each with how often one task reads it.
    filled: Vec<(u32, f64)>,
    new: Vec<&'a Rdd>,
    has_sources: bool,
    has_shuffles: bool,
}

impl<'a> Reads<'a> {
    fn of(stage: &'a Stage, caches: &BTreeMap<u32, LoggedCache>) -> Self {
        let (mut reads, mut times) = (Self::default(), BTreeMap::from_iter(stage.own_rdd().map(|rdd| (rdd.id, 1.0))));
        for rdd in stage.rdds.iter().rev() {
            let Some(mut own) = times.remove(&rdd.id) else { continue };
            if rdd.level.is_some() && caches.contains_key(&rdd.id) {
                reads.filled.push((rdd.id, own));
                continue;
            }
            if rdd.level.is_some() {
                reads.new.push(rdd);
                own = 1.0;
            }
            reads.has_sources |= rdd.parents.is_empty();
            rdd.parents.iter().for_each(|&parent| *times.entry(parent).or_default() += own);
        }
        Self { has_shuffles: !times.is_empty(), ..reads }
    }
}

/// One success for each partition.
fn successes(stage: &Stage) -> Vec<Option<&Task>> {
    stage.by_partition().into_iter().map(|position| Some(&stage.tasks[position?])).collect()
}

fn runs_all(stage: &Stage) -> bool {
    stage.own_rdd().is_some_and(|own| own.partitions == stage.task_count)
}

fn mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    (count > 0.0).then(|| sum / count)
}

impl<'a> LoggedCache<'a> {
    /// A partition's size relative to the others'.
    fn load(&self, partition: usize) -> f64 {
        let rows = |task: &Task| (task.input_rows + task.read_rows).max(1) as f64;
        let own = self.firsts.get(partition).copied().flatten().or(self.firsts.iter().flatten().next().copied());
        own.map_or(1.0, rows)
    }

    /// Whether this task computed its partition again. `reads` are its stage's.
    fn is_missed_by(&self, partition: usize, task: &Task, reads: &Reads) -> bool {
        let Some(&Some(first)) = self.firsts.get(partition) else { return false };
        match () {
            () if first.read_bytes > 0 => {
                task.read_bytes == first.read_bytes || task.read_bytes > 0 && !reads.has_shuffles
            }
            () if self.is_derived || first.input_bytes == 0 => {
                (task.input_bytes, task.input_rows) == (first.input_bytes, first.input_rows) && task.input_rows > 0
            }
            // A file's reader puts its own count in place of the blocks' before it, and may run several times.
            () => (1..=MOST_READS)
                .any(|own| (1..=MOST_READS).any(|other| own * task.input_bytes == other * first.input_bytes)),
        }
    }

    /// The time that computing a partition again would take, as a share of its filler's mean, which
    /// includes loading and compiling the code.
    pub fn warm_share(&self) -> f64 {
        let each =
            |(partition, task): (usize, &Option<&Task>)| Some(f64::from((*task)?.duration_ms) / self.load(partition));
        let mut times = Vec::from_iter(self.firsts.iter().enumerate().filter_map(each));
        times.sort_by(f64::total_cmp);
        let mean = mean(times.iter().copied()).filter(|&mean| mean > 0.0);
        mean.map_or(1.0, |mean| (times[times.len() / 2] / mean).clamp(0.1, 1.0))
    }

    pub fn partitions(&self) -> u32 {
        self.rdd.partitions
    }

    /// The task time that it lost by not fitting.
    pub(crate) fn lost_s(&self) -> f64 {
        self.missed_in.iter().map(|stage| self.recompute_s[stage]).sum()
    }

    pub(crate) fn is_much_on_disk(&self) -> bool {
        self.disk_share >= HEAVY_DISK_SHARE
    }

    /// `None` if it fitted.
    pub(crate) fn sentence(&self) -> Option<String> {
        let size = self.bytes.map_or(String::new(), |bytes| format!(" of {}", format_bytes(bytes as u64)));
        let opening = format!("The cache{size} that stage {} filled does not fit", self.filler.id);
        if self.missing.is_empty() {
            return (self.disk_share > 0.0).then(|| {
                format!(
                    "{opening} in memory. At least {:.0}% of it lay on disk, and was read from there each time. Give it more memory or executors.",
                    (100.0 * self.disk_share).floor().max(1.0)
                )
            });
        }
        Some(format!(
            "{opening}. {} of its {} partitions had to be computed again in {} later stage{}, which took {} of task time. Give it more memory or executors, or persist it serialized or with MEMORY_AND_DISK.",
            self.missing.len(),
            self.rdd.partitions,
            self.missed_in.len(),
            if self.missed_in.len() == 1 { "" } else { "s" },
            format_seconds(self.lost_s())
        ))
    }
}

/// The caches so far, as the stages are met in the order of their start.
struct Survey<'a> {
    log: &'a EventLog,
    caches: BTreeMap<u32, LoggedCache<'a>>,
    /// How many partitions of a cache the jobs of a `take` have computed. They start at the first.
    taken: BTreeMap<u32, usize>,
    /// All executors' pools.
    room_bytes: f64,
    removals_ms: BTreeSet<i64>,
}

impl<'a> Survey<'a> {
    fn meet(&mut self, stage: &'a Stage) {
        let reads = Reads::of(stage, &self.caches);
        if !runs_all(stage) {
            return reads
                .new
                .iter()
                .for_each(|rdd| *self.taken.entry(rdd.id).or_default() += stage.task_count as usize);
        }
        if reads.filled.is_empty() && reads.new.is_empty() {
            return;
        }
        let tasks = successes(stage);
        // A stage that runs beside a filler may compute a block or find it, and so may that filler.
        let is_filling = |id: &u32| self.caches[id].filler.end_ms.is_none_or(|ms| stage.start_ms < Some(ms));
        let beside = Vec::from_iter(reads.filled.iter().map(|read| read.0).filter(is_filling));
        beside.iter().for_each(|id| self.caches.get_mut(id).expect("it was filled").firsts.clear());
        if beside.is_empty() && !reads.filled.is_empty() {
            let hits = self.find_misses(stage, &reads, &tasks);
            if !reads.has_sources {
                self.weigh(stage, &reads, &hits);
            }
        }
        for &rdd in &reads.new {
            let is_sure = rdd.partitions == stage.task_count && stage.tasks.iter().all(|task| task.end == End::Success);
            let mut firsts = if is_sure { tasks.clone() } else { Vec::new() };
            firsts.iter_mut().take(self.taken.get(&rdd.id).copied().unwrap_or(0)).for_each(|first| *first = None);
            let cache = LoggedCache {
                rdd,
                filler: stage,
                firsts,
                is_derived: !reads.filled.is_empty(),
                bytes: None,
                disk_share: 0.0,
                missing: BTreeSet::new(),
                missed_in: BTreeSet::new(),
                recompute_s: BTreeMap::new(),
                recomputed: 0,
            };
            self.caches.insert(rdd.id, cache);
        }
    }

    /// Gives the partitions whose tasks found all their blocks, with those tasks.
    fn find_misses(&mut self, stage: &Stage, reads: &Reads, tasks: &[Option<&'a Task>]) -> Vec<(usize, &'a Task)> {
        let mut hits =
            Vec::from_iter(tasks.iter().enumerate().filter_map(|(partition, task)| Some((partition, (*task)?))));
        for (id, _) in &reads.filled {
            let cache = self.caches.get_mut(id).expect("it was filled");
            // Blocks also go with their executor, and when the job drops them.
            let removed_ms = self.removals_ms.range(cache.filler.start_ms.unwrap_or(0)..).next();
            let lost_ms =
                removed_ms.into_iter().chain(self.log.unpersisted_ms.get(id)).min().copied().unwrap_or(i64::MAX);
            let has_disk = cache.rdd.level.is_some_and(StorageLevel::uses_disk);
            let is_missed = |&(partition, task): &(usize, &Task)| {
                cache.rdd.partitions == stage.task_count
                    && (!has_disk || task.launch_ms >= lost_ms)
                    && cache.is_missed_by(partition, task, reads)
            };
            let (mut misses, mut found): (Vec<_>, Vec<_>) = hits.iter().copied().partition(is_missed);
            // A cache may just be as large as the one that it was made from.
            if cache.is_derived && found.is_empty() && cache.firsts.iter().flatten().all(|first| first.read_bytes == 0)
            {
                std::mem::swap(&mut misses, &mut found);
            }
            let hit_ms = mean(found.iter().map(|(_, task)| f64::from(task.duration_ms)));
            let lost =
                |task: &Task| hit_ms.map_or(0.9 * f64::from(task.duration_ms), |ms| f64::from(task.duration_ms) - ms);
            let lost_ms_in_all = misses.iter().map(|(_, task)| lost(task)).sum::<f64>().max(0.0);
            cache.recompute_s.insert(stage.id, seconds(lost_ms_in_all as i64));
            cache.recomputed += misses.len();
            for &(partition, _) in misses.iter().filter(|(_, task)| task.launch_ms < lost_ms) {
                cache.missing.insert(partition);
                cache.missed_in.insert(stage.id);
            }
            hits = found;
        }
        hits
    }

    /// Gives what the tasks read, less the caches of known size, to the others.
    fn weigh(&mut self, stage: &Stage, reads: &Reads, hits: &[(usize, &Task)]) {
        let of = |id: u32| &self.caches[&id];
        let is_aligned = reads.filled.iter().all(|&(id, _)| of(id).rdd.partitions == stage.task_count);
        // A Cartesian product reads each block many times.
        let blocks: u64 = reads.filled.iter().map(|&(id, _)| u64::from(of(id).rdd.partitions)).sum();
        if hits.is_empty()
            || !is_aligned && (hits.len() < stage.task_count as usize || blocks < stage.task_count.into())
        {
            return;
        }
        let (oldest, times) = *reads.filled.last().expect("it reads a cache");
        let load = |partition: usize| if is_aligned { of(oldest).load(partition) } else { 1.0 };
        let all_load: f64 = (0..stage.task_count as usize).map(load).sum();
        let whole = |figure: fn(&Task) -> u64| {
            hits.iter().map(|(_, task)| figure(task) as f64).sum::<f64>() * all_load
                / hits.iter().map(|hit| load(hit.0)).sum::<f64>()
        };
        let (mut read_bytes, read_rows) = (whole(|task| task.input_bytes), whole(|task| task.input_rows));
        let most_times = reads.filled.iter().map(|read| read.1).fold(times, f64::max);
        let is_backed = |&(id, _): &(u32, f64)| of(id).rdd.level.is_some_and(StorageLevel::uses_disk);
        let is_in_memory = |&(id, _): &(u32, f64)| of(id).rdd.level != Some(StorageLevel::DiskOnly);
        let mut disk_share = 0.0;
        if self.room_bytes > 0.0 && reads.filled.iter().all(|read| is_backed(read) && is_in_memory(read)) {
            disk_share = (1.0 - self.room_bytes * most_times / read_bytes).max(0.0);
        }
        if disk_share > 0.0 && is_aligned {
            // A block that went straight to disk counts with its size there, which is smaller.
            let mut sizes =
                Vec::from_iter(hits.iter().map(|&(partition, task)| task.input_bytes as f64 / load(partition)));
            sizes.sort_by(|a, b| b.total_cmp(a));
            read_bytes = read_bytes.max(all_load * sizes[(sizes.len() as f64 * (1.0 - disk_share) / 4.0) as usize]);
        }
        let open = Vec::from_iter(reads.filled.iter().copied().filter(|&(id, _)| of(id).bytes.is_none()));
        let known_bytes: f64 = reads.filled.iter().filter_map(|&(id, times)| Some(times * of(id).bytes?)).sum();
        let (mut left_bytes, all_times) =
            (read_bytes - known_bytes, reads.filled.iter().map(|read| read.1).sum::<f64>());
        // Of caches that are only ever read together, the log gives the sum. The first is taken to be the data,
        // and those that were computed with it to be columns beside it.
        let first_filler = open.last().map(|&(id, _)| (id, of(id).filler.id));
        let is_column = |id: u32| first_filler.is_some_and(|(first, filler)| id != first && of(id).filler.id == filler);
        let (columns, tables): (Vec<_>, Vec<_>) = open.iter().partition(|&&(id, _)| is_column(id));
        let column_bytes = (COLUMN_ROW_BYTES * read_rows).min(left_bytes).max(0.0) / all_times;
        left_bytes -= column_bytes * columns.iter().map(|read: &(u32, f64)| read.1).sum::<f64>();
        let table_bytes = left_bytes / tables.iter().map(|read| read.1).sum::<f64>();
        for (caches, bytes) in [(columns, column_bytes), (tables, table_bytes)] {
            for (id, _) in caches.into_iter().filter(|_| read_bytes > 0.0) {
                self.caches.get_mut(&id).expect("it was filled").bytes = Some(bytes.max(1.0));
            }
        }
        let size = |id: &u32| self.caches[id].bytes.unwrap_or(0.0);
        let largest = reads.filled.iter().map(|read| read.0).max_by(|a, b| size(a).total_cmp(&size(b)));
        if let Some(cache) = largest.and_then(|id| self.caches.get_mut(&id)) {
            cache.disk_share = cache.disk_share.max(disk_share);
        }
    }
}

impl EventLog {
    /// By the id of their RDDs.
    pub fn caches(&self) -> BTreeMap<u32, LoggedCache<'_>> {
        let pool_bytes = self.workers().filter_map(|it| Some(it.pool_bytes? + it.off_heap_pool_bytes)).max();
        let mut survey = Survey {
            log: self,
            caches: BTreeMap::new(),
            taken: BTreeMap::new(),
            room_bytes: pool_bytes.unwrap_or(0) as f64 * f64::from(Self::most_at_once(self.workers())),
            removals_ms: self.workers().filter_map(|executor| Some(executor.removed.as_ref()?.time_ms)).collect(),
        };
        let mut stages =
            Vec::from_iter(self.stages_run().filter(|stage| stage.rdds.iter().any(|rdd| rdd.level.is_some())));
        stages.sort_by_key(|stage| stage.start_ms);
        stages.into_iter().for_each(|stage| survey.meet(stage));
        survey.caches
    }
}
