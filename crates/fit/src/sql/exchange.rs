//! Exchanges: what each carries, and how its rows fall on the tasks that read it.

use super::{ReaderFacts, Walk, is_wrapper};
use crate::builder::{Builder, StepRows};
use crate::columns::{Column, WORD_BYTES};
use crate::expressions::{arguments, plain};
use crate::fragments::{Fragment, FragmentEnd, StageMetrics, inputs, is_cache_scan, is_shuffle};
use crate::keys::Counts;
use crate::log::{End, PlanNode, SqlMetric, Stage};
use crate::lumps::{REPORTED, ShuffleReads, completed, join_split_tasks};
use crate::plan::Codec;
use crate::scenario::{Exchange, NamedKey, Op, Partitioner, When};
use crate::unknown::{NEEDS_A_GOOD_RUN, UnknownInput};
use shufflesim_sim::keys::hash::Hasher;

pub const UNSEEN_WIDTH: &str =
    "no task that wrote these rows finished, so their width is worked out from their columns";

/// From `Exchange hashpartitioning(key#2L, 16), ENSURE_REQUIREMENTS`: how, by what, and into how many.
pub fn partitioning(node: &PlanNode) -> (Partitioner, Vec<&str>, Option<u32>) {
    let head = node.text.split(['(', ',']).next().unwrap_or_default().to_ascii_lowercase();
    if !is_shuffle(node) || head.contains("singlepartition") {
        return (Partitioner::Hash, Vec::new(), Some(1));
    }
    let at = node.text.to_ascii_lowercase().find("partitioning(").unwrap_or(0);
    let mut expressions = arguments(&node.text[at..]);
    let partitions = expressions.pop().and_then(|count| count.parse().ok());
    let partitioner = match head {
        _ if head.contains("rangepartitioning") => Partitioner::Range,
        _ if head.contains("roundrobin") => Partitioner::RoundRobin,
        _ => Partitioner::Hash,
    };
    (partitioner, expressions, partitions.map(|count: u32| count.clamp(1, crate::limits::PARTITIONS as u32)))
}

/// A shuffle that a fragment reads, with AQE's reader above it if there is one.
struct Leaf<'a> {
    fragment: usize,
    node: &'a PlanNode,
    reader: Option<&'a PlanNode>,
}

/// The task that a failed stage lost most often.
pub fn culprit(stage: &Stage) -> Option<usize> {
    let mut deaths = std::collections::BTreeMap::new();
    for task in stage.tasks.iter().filter(|task| task.end == End::Failed) {
        let (count, longest_ms) = deaths.entry(task.partition).or_insert((0, 0));
        (*count, *longest_ms) = (*count + 1 + u32::from(task.measured), task.duration_ms.max(*longest_ms));
    }
    deaths.into_iter().max_by_key(|(_, deaths)| *deaths)?.0.map(|partition| partition as usize)
}

impl<'a> Builder<'a> {
    /// The shuffles that a fragment reads, and how many other leaves it has.
    fn leaves(&self, index: usize) -> (Vec<Leaf<'a>>, usize) {
        let fragment = &self.fragments.all[index];
        let is_exchange = matches!(fragment.ending, FragmentEnd::Shuffle | FragmentEnd::Broadcast);
        let mut open: Vec<_> = if is_exchange {
            inputs(fragment.root).map(|node| (node, None)).collect()
        } else {
            vec![(fragment.root, None)]
        };
        let (mut shuffles, mut others) = (Vec::new(), 0);
        while let Some((node, reader)) = open.pop() {
            match self.fragments.rooted_at(node).map(|index| (index, self.fragments.all[index].ending)) {
                Some((fragment, FragmentEnd::Shuffle)) => shuffles.push(Leaf { fragment, node, reader }),
                Some((_, FragmentEnd::Broadcast)) => {}
                _ if is_cache_scan(node) || inputs(node).next().is_none() => others += 1,
                _ => {
                    let reader = if plain(&node.name).contains("ShuffleRead") {
                        Some(node)
                    } else {
                        reader.filter(|_| is_wrapper(node))
                    };
                    open.extend(inputs(node).map(|child| (child, reader)));
                }
            }
        }
        (shuffles, others)
    }

    /// The rows and the compressed bytes of a fragment's shuffle.
    fn written(&self, index: usize) -> Option<(f64, f64)> {
        let witness = StageMetrics::new(
            self.fragments.all[index].witness().filter(|stage| !self.fragments.all[index].is_sampled_in(stage))?,
        );
        let whole = |figure| witness.sum(figure) / witness.coverage;
        (witness.coverage > 0.0).then(|| (whole(|task| task.written_rows), whole(|task| task.written_bytes)))
    }

    /// AQE's target and least size for the tasks that read this many bytes.
    pub fn coalescing(&self, total_bytes: f64) -> Option<(f64, f64)> {
        let adaptive = self.settings.adaptive.as_ref()?;
        Some((
            crate::plan::target_bytes(total_bytes * REPORTED, 1.0, adaptive, self.settings),
            adaptive.min_partition_bytes,
        ))
    }

    /// AQE leaves no trace where no two neighbours fit in one task, yet would merge more partitions.
    fn had_nothing_to_merge(&self, fragment: &Fragment, written_bytes: f64, reader: &Stage) -> bool {
        let mut sizes = Vec::from_iter(reader.finished().iter().map(|task| task.read_bytes as f64));
        let unread = (reader.task_count as usize).saturating_sub(sizes.len());
        let unread_bytes = (written_bytes - sizes.iter().sum::<f64>()).max(0.0);
        sizes.extend(std::iter::repeat_n(unread_bytes / unread as f64, unread));
        let Some((target_bytes, _)) = self.coalescing(sizes.iter().sum()) else {
            return false;
        };
        // Only a shuffle that AQE planned stands under a query stage.
        let mut open = Vec::from_iter(self.log.queries.get(&fragment.query).and_then(|query| query.plan.as_ref()));
        let mut nodes = std::iter::from_fn(|| open.pop().inspect(|node| open.extend(&node.children)));
        let is_its_stage = |node: &PlanNode| {
            node.name.contains("QueryStage") && node.children.iter().any(|child| std::ptr::eq(child, fragment.root))
        };
        sizes.windows(2).all(|pair| (pair[0] + pair[1]) * REPORTED > target_bytes) && nodes.any(is_its_stage)
    }

    /// Works out how much of the fragment its stage finished, and the hot keys of what it reads.
    pub fn read_shuffles(&self, walk: &mut Walk<'a>) {
        let (fragment, (leaves, others)) = (&self.fragments.all[walk.fragment], self.leaves(walk.fragment));
        let Some(witness) = &mut walk.witness else {
            return;
        };
        let stage = witness.stage;
        let roots = stage.rdds.iter().filter(|rdd| rdd.parents.is_empty());
        walk.leaf_partitions = roots.rev().map(|rdd| rdd.partitions).collect();
        let partitions = stage.own_rdd().map_or(stage.task_count, |rdd| rdd.partitions).max(stage.task_count).max(1);
        if walk.leaf_partitions.len() != others {
            walk.leaf_partitions = Vec::from_iter((others == 1 && leaves.is_empty()).then_some(partitions));
        }
        let ran = if fragment.ending == FragmentEnd::Cache {
            fragment.partitions_run_in(stage)
        } else {
            witness.tasks().count()
        };
        let all = match (fragment.ending, &walk.leaf_partitions[..]) {
            (FragmentEnd::Cache, &[only]) if leaves.is_empty() => only.min(partitions),
            _ => partitions,
        };
        witness.coverage = (ran as f64 / f64::from(all.max(1))).min(1.0);
        let Some(written) = leaves.iter().map(|leaf| self.written(leaf.fragment)).collect::<Option<Vec<_>>>() else {
            return;
        };
        let total_bytes: f64 = written.iter().map(|(_, bytes)| bytes).sum();
        if witness.coverage < 1.0 && others == 0 && total_bytes > 0.0 {
            witness.coverage = (witness.sum(|task| task.read_bytes) / total_bytes).min(1.0);
        }
        let counts: Vec<Option<u32>> = leaves.iter().map(|leaf| partitioning(leaf.node).2).collect();
        let is_local = |leaf: &Leaf| leaf.reader.is_some_and(|reader| reader.text.contains("local"));
        let is_union = stage
            .rdds
            .iter()
            .any(|rdd| rdd.name.contains("UnionRDD") || &*rdd.name == "CoalescedRDD" || rdd.name.contains("Cartesian"));
        let Some(&Some(count)) = counts
            .first()
            .filter(|_| counts.iter().all(|count| *count == counts[0]) && !is_union && !leaves.iter().any(is_local))
        else {
            return;
        };
        if stage.task_count < partitions {
            return;
        }
        // Such rows make a task large without any key being hot.
        let has_large_rows = |leaf: &Leaf| {
            let writers = self.fragments.all[leaf.fragment].witness().map_or(Vec::new(), Stage::finished);
            self.columns.output(leaf.node).iter().all(|column| !column.is_list)
                && crate::sources::large_rows(&writers, Some(stage)).is_some()
        };
        let side = |(leaf, &(rows, bytes)): (&Leaf, &(f64, f64))| {
            let of_task = |position: &Option<usize>| {
                position.map(|position| stage.tasks[position].read_bytes as f64 * bytes / total_bytes.max(1.0))
            };
            let counted = witness
                .each(leaf.node, SqlMetric::RowsRead)
                .filter(|_| leaves.len() > 1 || has_large_rows(leaf))
                .map(|counts| {
                    // A reused exchange counts every reader's rows.
                    let readers = leaves.iter().filter(|other| other.fragment == leaf.fragment).count() as f64;
                    counts.into_iter().map(|count| count.map(|count| count * bytes / rows.max(1.0) / readers)).collect()
                });
            let reads: Vec<Option<f64>> = counted.unwrap_or_else(|| witness.positions.iter().map(of_task).collect());
            let planned = leaf
                .reader
                .and_then(|reader| self.log.driver_metrics.get(&reader.accumulator(SqlMetric::PartitionBytes)?));
            match planned.filter(|planned| planned.len() == reads.len()) {
                Some(planned) => Some(
                    reads
                        .iter()
                        .zip(planned)
                        .map(|(read, &planned)| read.unwrap_or(planned as f64 / REPORTED))
                        .collect(),
                ),
                None => reads.iter().any(Option::is_some).then(|| completed(&reads, bytes, culprit(stage))),
            }
        };
        let Some(mut sides) = leaves.iter().zip(&written).map(side).collect::<Option<Vec<Vec<f64>>>>() else {
            return;
        };
        let is_split = leaves.iter().any(|leaf| leaf.reader.is_some_and(|reader| reader.text.contains("skewed")));
        let was_split = if is_split { join_split_tasks(&mut sides) } else { Vec::new() };
        let coalesced = self.coalescing(total_bytes).filter(|_| leaves.iter().any(|leaf| leaf.reader.is_some()));
        if sides[0].len() <= count as usize && (coalesced.is_some() || sides[0].len() == count as usize) {
            let has_lists =
                leaves.len() == 1 && self.columns.output(leaves[0].node).iter().any(|column| column.is_list);
            let rows = |position: &Option<usize>| position.map(|position| stage.tasks[position].read_rows as f64);
            let rows = completed(&Vec::from_iter(witness.positions.iter().map(rows)), written[0].0, None);
            // Beside huge rows, a task of many rows that AQE could have merged is many partitions.
            let fullest = witness.tasks().max_by_key(|task| task.read_rows);
            let is_merged = fullest.zip(coalesced).is_some_and(|(task, (target, _))| task.read_bytes as f64 <= target);
            let tells = (has_lists || is_merged && leaves.len() == 1 && has_large_rows(&leaves[0]))
                && written[0].0 >= 20.0 * f64::from(count)
                && witness.tasks().count() + 1 >= rows.len();
            let partition_shares = tells.then(|| rows.iter().map(|rows| rows / written[0].0).collect());
            let strain = |task: &usize| {
                witness.positions[*task]
                    .map_or((u64::MAX, 0), |at| (stage.tasks[at].memory_spill_bytes, stage.tasks[at].run_ms))
            };
            let hardest = culprit(stage).filter(|_| !stage.succeeded).or((0..rows.len()).max_by_key(strain));
            let spreads =
                ShuffleReads { sides, partitions: count, hasher: Hasher::Sql, coalesced, partition_shares, hardest }
                    .spreads(&was_split);
            walk.spreads = leaves.iter().map(|leaf| leaf.fragment).zip(spreads).collect();
        }
    }

    pub fn above_exchange(&self, index: usize, walk: &Walk, groups: Option<f64>) -> ReaderFacts {
        let spread = walk.spreads.get(&index).cloned().unwrap_or_default();
        ReaderFacts { spread, groups, is_shuffled: true, is_joined: false, reader: walk.stage().map(|stage| stage.id) }
    }

    pub fn key_of(&mut self, columns: &[Column], keys: Option<crate::scenario::Keys>) -> NamedKey {
        let row_bytes = self.columns.row_bytes(columns).round();
        let is_usual = row_bytes == WORD_BYTES * (1 + columns.len()) as f64;
        NamedKey { columns: self.names(columns), keys, row_bytes: (!is_usual).then_some(row_bytes) }
    }

    /// The `exchange` step of a fragment that ends in a shuffle or a broadcast.
    pub fn exchange(&mut self, index: usize, above: ReaderFacts) -> StepRows {
        self.exchange_by(index, above, None)
    }

    /// A join gives the key where the exchange itself names none.
    pub fn exchange_by(&mut self, index: usize, above: ReaderFacts, join_key: Option<&[Column]>) -> StepRows {
        if let Some(stream) = self.by_fragment.get(&index) {
            return stream.clone();
        }
        let fragment = &self.fragments.all[index];
        let (node, stage) = (fragment.root, fragment.witness());
        let mut stream = self.fragment_rows(index, stage, above.clone());
        if plain(&node.name) == "TakeOrderedAndProject" {
            stream = self.top_n(stream, node);
        }
        let stream = match fragment.ending {
            FragmentEnd::Broadcast => self.broadcast_exchange(stream, node, stage, join_key.unwrap_or_default()),
            _ => self.shuffle_exchange(stream, index, &above),
        };
        if let Some((stage, sampler)) = stage.zip(fragment.stages.iter().find(|stage| fragment.is_sampled_in(stage))) {
            self.claim(sampler);
            self.job.stage(stage.id).sampled_in = Some(sampler.id);
        }
        let stream = StepRows { is_shared: true, is_sized: true, ..stream };
        self.by_fragment.insert(index, stream.clone());
        stream
    }

    fn shuffle_exchange(&mut self, mut stream: StepRows, index: usize, above: &ReaderFacts) -> StepRows {
        let fragment = &self.fragments.all[index];
        let (node, witness) = (fragment.root, fragment.witness().map(StageMetrics::new));
        let (partitioner, expressions, partitions) = partitioning(node);
        let written = self.written(index);
        let rows = written.map_or(stream.rows, |(rows, _)| rows);
        let key = match (&stream.partial, partitioner) {
            (_, Partitioner::RoundRobin) => None,
            (Some((columns, _)), Partitioner::Hash) if expressions.len() >= columns.len() => {
                Some(NamedKey { columns: columns.clone(), keys: None, row_bytes: None })
            }
            _ => {
                let counts = Counts { rows, tasks: 1.0, in_tasks: None, distinct: above.groups };
                let keys = (!expressions.is_empty()).then(|| counts.keys(&above.spread));
                stream.partial = None;
                Some(self.key_of(&self.columns.key(&expressions), keys))
            }
        };
        let columns = key.as_ref().map(|key| key.columns.clone());
        let is_together = columns
            .as_ref()
            .is_some_and(|by| stream.placed_by.iter().any(|placed| placed.iter().all(|column| by.contains(column))));
        let is_asked =
            node.text.contains("REPARTITION") || node.text.contains("REBALANCE") || partitioner != Partitioner::Hash;
        let is_fixed = node.text.contains("REPARTITION_BY_NUM") || node.text.contains("REPARTITION_WITH_NUM");
        let own_partitions = partitions
            .filter(|&count| is_fixed || count != self.settings.sql.shuffle_partitions || expressions.is_empty());
        let reader = above.reader.and_then(|id| self.log.stages.get(&id));
        let is_regrouped = reader.is_none_or(|stage| {
            stage.rdds.iter().any(|rdd| rdd.scope.contains("ShuffleRead"))
                || stage.task_count != partitions.unwrap_or(0)
                || self.had_nothing_to_merge(fragment, written.map_or(0.0, |(_, bytes)| bytes), stage)
        });
        let adaptive = !is_fixed && partitions != Some(1) && (self.settings.adaptive.is_none() || is_regrouped);
        let is_one_word = key.as_ref().is_some_and(|key| key.columns.len() == 1 && key.row_bytes.is_none())
            && stream.partial.is_none();
        let exchange = Exchange {
            partitioner,
            when: if is_together || is_asked { When::Always } else { When::Needed },
            adaptive: (adaptive != own_partitions.is_none()).then_some(adaptive),
            estimate_factor: None,
            replanned_factor: None,
            dense: is_one_word && above.is_joined,
            long_key: false,
        };
        let data_bytes = witness
            .as_ref()
            .and_then(|witness| witness.total(node, SqlMetric::DataBytes))
            .filter(|&bytes| bytes > 0.0 && rows > 0.0);
        stream.has_lists &= stream.partial.is_some() || key.as_ref().is_none_or(|key| key.keys.is_none());
        (stream.row_bytes, stream.is_weighed) =
            data_bytes.map_or((stream.row_bytes, stream.is_weighed), |bytes| (bytes / rows, true));
        let writers: Vec<_> = witness.iter().flat_map(StageMetrics::tasks).collect();
        if let Some(((count, bytes), (_, packed_bytes))) =
            crate::sources::large_rows(&writers, reader).zip(written).filter(|_| stream.partial.is_none())
        {
            // They are taken to compress as the others do.
            self.add_large_rows(&stream, count, bytes / count * (rows * stream.row_bytes / packed_bytes).max(1.0));
        }
        let mut stream = self.push_keyed(stream, Op::Exchange(exchange), Some(plain(&node.name)), key);
        if (rows - stream.rows).abs() > 0.005 * rows
            && (stream.partial.is_none() || (rows - stream.rows).abs() > 0.05 * rows)
        {
            stream = self.emits(stream, rows);
        }
        let step = self.last(&stream);
        (step.partitions, step.load.row_bytes) =
            (own_partitions, (!stream.has_lists).then_some(stream.row_bytes.min(crate::limits::ROW_BYTES as f64)));
        if !stream.is_weighed && !stream.has_lists {
            let ends = [stream.row_bytes / 1.5, stream.row_bytes * 1.5];
            self.unknown(UnknownInput::RowBytes(stream.step()), ends, UNSEEN_WIDTH, NEEDS_A_GOOD_RUN);
        }
        self.pack(
            &stream,
            written.map(|(_, bytes)| bytes).filter(|_| self.settings.write.shuffle_codec != Codec::None),
        );
        self.job.packing.extend(self.stage.filter(|_| written.is_some()).map(|stage| (stage, stream.step())));
        if rows >= 1e4 {
            stream.packed_share = self.last(&stream).load.packed_share.unwrap_or(stream.packed_share);
        }
        if !above.is_joined {
            stream.replanned_bytes = rows * stream.row_bytes;
        }
        let tasks = partitions.map_or(1.0, f64::from);
        let tasks = self
            .coalescing(rows * stream.row_bytes / 2.0)
            .filter(|_| adaptive)
            .map_or(tasks, |(target, _)| (rows * stream.row_bytes / 2.0 / target).ceil().clamp(1.0, tasks));
        StepRows { placed_by: Vec::from_iter(columns), spread: above.spread.clone(), tasks, ..stream }
    }
}
