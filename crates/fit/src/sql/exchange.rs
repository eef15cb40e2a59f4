//! Exchanges: what each carries, and how its rows fall on the tasks that read it.

use super::reads::partitioning;
use crate::builder::{Builder, PLAIN_EXCHANGE, StepRows};
use crate::columns::{Column, WORD_BYTES};
use crate::expressions::plain;
use crate::fragments::{Fragment, FragmentEnd, StageMetrics, nodes_of};
use crate::keys;
use crate::log::{PlanNode, SqlMetric, Stage};
use crate::lumps::REPORTED;
use crate::place::{InputPlace, NEEDS_A_GOOD_RUN};
use crate::plan::Codec;
use crate::scenario::{Exchange, NamedKey, Op, Partitioner, When};
use crate::units::MIB;
use crate::walk::{ReaderFacts, Walk};

const ONLY_A_PAGE: &str = "the log gives the size of this broadcast only to within a factor of two";
const WEIGH_THE_ROWS: &str = "Shuffle the broadcast rows once, and divide the exchange's data size by its rows.";
const UNSEEN_WIDTH: &str =
    "the stage that wrote these rows never finished, so their width is worked out from their columns";

impl<'a> Builder<'a> {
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
        let mut nodes = nodes_of(self.log, fragment.query);
        let is_its_stage = |node: &PlanNode| {
            node.name.contains("QueryStage") && node.children.iter().any(|child| std::ptr::eq(child, fragment.root))
        };
        sizes.windows(2).all(|pair| (pair[0] + pair[1]) * REPORTED > target_bytes) && nodes.any(is_its_stage)
    }

    pub fn above_exchange(&self, index: usize, walk: &Walk, groups: Option<f64>) -> ReaderFacts {
        let spread = walk.spreads.get(&index).cloned().unwrap_or_default();
        ReaderFacts { spread, groups, is_shuffled: true, is_joined: false, reader: walk.stage().map(|stage| stage.id) }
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
                let keys = (!expressions.is_empty()).then(|| keys::of_rows(rows, above.groups, &above.spread));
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
            dense: is_one_word && above.is_joined,
            ..PLAIN_EXCHANGE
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
        let stream = self.native_writer(stream, node, witness.as_ref());
        let mut stream = self.push_keyed(stream, Op::Exchange(exchange), Some(plain(&node.name)), key);
        if (rows - stream.rows).abs() > 0.005 * rows
            && (stream.partial.is_none() || (rows - stream.rows).abs() > 0.05 * rows)
        {
            stream = self.emits(stream, rows);
        }
        let step = self.last(&stream);
        (step.partitions, step.load.row_bytes) =
            (own_partitions, (!stream.has_lists).then_some(stream.row_bytes.min(crate::limits::ROW_BYTES as f64)));
        self.doubt_width(&stream);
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

    fn broadcast_exchange(
        &mut self,
        mut stream: StepRows,
        node: &PlanNode,
        stage: Option<&Stage>,
        key: &[Column],
    ) -> StepRows {
        let rows = self.on_driver(node, SqlMetric::Rows).map_or(stream.rows, |rows| rows as f64);
        let packed_bytes = stage.and_then(|stage| StageMetrics::new(stage).whole(|task| task.result_bytes));
        let packed_bytes = stage.and_then(|stage| self.refused_result_bytes(stage)).or(packed_bytes);
        let key = self.key_of(key, None);
        let is_long = key.columns.len() == 1 && key.row_bytes.is_none();
        let (mut dense, mut widths) = (is_long, None);
        // A long-keyed relation is one page, which doubles, beside its array.
        if let Some(bytes) = self
            .on_driver(node, SqlMetric::DataBytes)
            .map(|bytes| bytes as f64)
            .filter(|&bytes| is_long && bytes > 4.0 * MIB as f64)
        {
            let hashed_bytes = 16.0 * (2.0 * rows).log2().ceil().exp2();
            dense = bytes <= hashed_bytes || (bytes - hashed_bytes).log2().fract() != 0.0;
            let page_bytes =
                (if dense { bytes - WORD_BYTES * rows } else { bytes - hashed_bytes }).max(1.0).log2().floor().exp2();
            let [least, most] = [0.5, 1.0].map(|share| share * page_bytes / rows.max(1.0) - WORD_BYTES);
            if !stream.is_weighed && most >= WORD_BYTES * (1 + stream.columns.len()) as f64 {
                (stream.row_bytes, widths) = (stream.row_bytes.clamp(least, most), Some([least.max(WORD_BYTES), most]));
            }
        }
        let mut stream = self.push_keyed(
            stream,
            Op::Exchange(Exchange { dense, ..PLAIN_EXCHANGE }),
            Some(plain(&node.name)),
            Some(key),
        );
        if (rows - stream.rows).abs() > 0.005 * rows {
            stream = self.emits(stream, rows);
        }
        self.last(&stream).load.row_bytes = (!stream.has_lists).then_some(stream.row_bytes);
        // The relation's page doubles, so a little more width can need twice the heap.
        if self.on_driver(node, SqlMetric::DataBytes).is_none() {
            self.doubt_width(&stream);
        } else if let Some(ends) = widths.filter(|_| !stream.has_lists) {
            self.unknown(InputPlace::RowBytes(stream.step()), ends, ONLY_A_PAGE, WEIGH_THE_ROWS);
        }
        self.pack(&stream, packed_bytes.filter(|&bytes| bytes > MIB as f64 / 4.0));
        stream
    }

    fn doubt_width(&mut self, stream: &StepRows) {
        if !stream.is_weighed && !stream.has_lists {
            let ends = [stream.row_bytes / 1.5, stream.row_bytes * 1.5];
            self.unknown(InputPlace::RowBytes(stream.step()), ends, UNSEEN_WIDTH, NEEDS_A_GOOD_RUN);
        }
    }
}
