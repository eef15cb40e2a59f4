//! Aggregates. Each half is a step, and the keys between them come from the rows that both gave.

use crate::builder::{Builder, PLAIN_EXCHANGE, StepRows};
use crate::columns::{WORD_BYTES, aggregate_keys, is_aggregate};
use crate::expressions::{arguments, function, items, named_list, plain};
use crate::keys::{Counts, in_runs};
use crate::log::{PlanNode, SqlMetric};
use crate::lumps::HotKeys;
use crate::own_code::is_aggregator;
use crate::place::{InputPlace, NEEDS_A_GOOD_RUN, UNSEEN_KEY};
use crate::scenario::{
    Aggregate, AggregateMode, AggregateUsing, Distribution, Exchange, Function, Gathering, Keys, NamedKey, Op, When,
};
use crate::walk::{ReaderFacts, Walk, below};
use shufflesim_model::words::identifier;

/// The row around a serialized list, and the list's header.
const LIST_BYTES: f64 = 40.0;
/// On the heap: a boxed number, a `UTF8String` or an `UnsafeRow` without its bytes, an array's
/// header, and a reference in a buffer that doubles.
const BOX_BYTES: f64 = 24.0;
const VIEW_BYTES: f64 = 32.0;
const HEADER_BYTES: f64 = 16.0;
const REFERENCE_BYTES: f64 = 6.0;
/// A hash set's table is between a quarter and half full.
const SET_SLOT_BYTES: f64 = 12.0;
/// Rows of a key, where nothing counted any.
const USUAL_GROUP_ROWS: f64 = 10.0;
const UNSEEN_GROUPS: &str = "no task of this aggregate finished, so the log does not show how many groups it has";
const UNSEEN_DUPLICATES: &str = "the log does not say how many of a set's elements are duplicates";
pub const COUNT_DISTINCT: &str = "Compare count(*) with count(DISTINCT) of the element, for the largest key.";
const LUMP_OR_KEY: &str = "a large partition may hold one key or several that collide, and the log cannot tell which";
const HIDDEN_KEY: &str = "the log does not show the largest key, which may have as many rows as the largest task read";
/// About the share of the hottest key in our recordings of ordinary jobs. A death can open it further,
/// and rows without a key have a range of their own.
const MOST_UNSEEN_SHARE: f64 = 0.45;

fn gathers(call: &str) -> Option<Function> {
    match function(call) {
        "collect_list" | "listagg" => Some(Function::CollectList),
        "collect_set" => Some(Function::CollectSet),
        "percentile" | "median" | "percentile_cont" | "percentile_disc" | "mode" => Some(Function::Percentile),
        _ => None,
    }
}

impl<'a> Builder<'a> {
    /// What these calls keep for each row. Merged elements are views into their serialized lists.
    pub fn gathering(&self, calls: &[&str], merges: bool, measured_bytes: Option<f64>) -> Gathering {
        let (mut kind, mut bytes, mut objects_bytes, mut text_bytes) = (Function::Fixed, 0.0, 0.0, 0.0);
        // An aggregator whose buffers take a word or more for each row in is taken to keep something of each.
        let grows = |call: &str| is_aggregator(call) && measured_bytes >= Some(WORD_BYTES);
        let kind_of = |call: &str| gathers(call).or(grows(call).then_some(Function::CollectList));
        for (call, own) in calls.iter().filter_map(|call| Some((call, kind_of(call)?))) {
            let argument = arguments(call).first().copied().unwrap_or_default();
            let columns = self.columns.mentioned(argument);
            let own_text_bytes: f64 = columns.iter().map(|column| self.columns.text_bytes(column)).sum();
            let is_struct = function(argument).ends_with("struct");
            let object_bytes =
                |column| if self.columns.text_bytes(column) > 0.0 { VIEW_BYTES + HEADER_BYTES } else { BOX_BYTES };
            let (serialized, objects) = match own {
                // The result sorts all entries as pairs, and makes a second pair of each for the running count.
                Function::Percentile => (28.0, if merges { 142.0 } else { 42.0 }),
                _ if is_struct && merges => {
                    (2.0 * WORD_BYTES + WORD_BYTES * columns.len() as f64, VIEW_BYTES + WORD_BYTES)
                }
                _ if is_struct => (
                    2.0 * WORD_BYTES + WORD_BYTES * columns.len() as f64,
                    2.0 * HEADER_BYTES + columns.iter().map(|column| 4.0 + object_bytes(column)).sum::<f64>(),
                ),
                _ if own_text_bytes > 0.0 => (WORD_BYTES, VIEW_BYTES + if merges { 0.0 } else { HEADER_BYTES }),
                _ => (WORD_BYTES, BOX_BYTES),
            };
            bytes += serialized;
            text_bytes += if own == Function::Percentile { 0.0 } else { own_text_bytes };
            objects_bytes += objects + if own == Function::CollectSet { SET_SLOT_BYTES } else { REFERENCE_BYTES };
            objects_bytes += if merges && (is_struct || own_text_bytes > 0.0) { serialized } else { 0.0 };
            kind = if kind == Function::Fixed || own != Function::CollectList { own } else { kind };
        }
        let mut share = 1.0;
        if let Some(measured) = measured_bytes.filter(|_| kind != Function::Fixed) {
            // A list keeps every row, so what it lacks is width; a set lacks rows.
            if measured > 1.05 * bytes && (kind == Function::CollectList || measured > bytes + text_bytes) {
                objects_bytes += if text_bytes == 0.0 { VIEW_BYTES + HEADER_BYTES - BOX_BYTES } else { 0.0 };
                text_bytes = measured - bytes;
            } else {
                share = measured / (bytes + text_bytes);
            }
        }
        match kind {
            Function::Fixed => Gathering::NOTHING,
            function => Gathering {
                function,
                share,
                element_bytes: Some(bytes + text_bytes),
                element_heap_bytes: Some(objects_bytes + text_bytes),
            },
        }
    }

    /// Opens the largest key of a step whose operator holds whole groups.
    pub fn doubt_largest_key(&mut self, step: usize, spread: &HotKeys, table: Option<String>, stages: Vec<u32>) {
        let Some(NamedKey { columns, keys: Some(keys), .. }) = &mut self.job.steps[step].key else {
            return;
        };
        if columns.is_empty()
            || self.job.unknowns.iter().rev().take(8).any(|unknown| unknown.place == InputPlace::HotShare(step))
        {
            return;
        }
        let mean = match keys.distribution {
            Distribution::Uniform { count } => 1.0 / count as f64,
            _ => 1e-6,
        };
        let room = 0.999 - keys.hot.iter().skip(1).sum::<f64>();
        let (share, ends, why) = match (keys.hot.first(), spread.most_share) {
            (Some(&lump), most) => (lump, [lump / 2.0, most.unwrap_or(lump).clamp(lump, 1.25 * lump)], LUMP_OR_KEY),
            (None, Some(most)) if spread.is_merged => (mean.min(most), [mean.min(most), most], HIDDEN_KEY),
            (None, Some(most)) => (mean.min(most), [mean.min(most), (most / 4.0).max(mean.min(most))], HIDDEN_KEY),
            (None, None) => (mean.max(0.02), [mean.min(0.02), mean.max(MOST_UNSEEN_SHARE)], UNSEEN_KEY),
        };
        if keys.hot.is_empty() {
            keys.hot.push(share.min(room));
        }
        let key = Vec::from_iter(columns.iter().map(|column| identifier(column))).join(", ");
        let n = if columns.iter().any(|column| column.eq_ignore_ascii_case("n")) { "row_count" } else { "n" };
        let table = table.map_or("rows_before_the_shuffle".into(), |table| identifier(&table));
        let sql = format!("SELECT {key}, count(*) AS {n} FROM {table} GROUP BY {key} ORDER BY {n} DESC LIMIT 20");
        self.unknown(InputPlace::HotShare(step), ends.map(|end| end.min(room)), why, &sql);
        self.job.unknowns.last_mut().expect("it was just added").stages.extend(stages);
    }

    pub fn table_with(&mut self, key: &[crate::columns::Column]) -> Option<String> {
        let table =
            key.first()?.table.clone().filter(|table| key.iter().all(|column| column.table.as_ref() == Some(table)))?;
        Some(self.alias("table", &table))
    }

    /// Where the log needed no exchange, another plan may. Rows that lay together only under other
    /// names get those names too.
    pub fn together(&self, stream: &StepRows, mut key: NamedKey) -> (NamedKey, When) {
        let covers = |placed: &Vec<String>| placed.iter().all(|column| key.columns.contains(column));
        match stream.placed_by.first() {
            None => return (key, When::Never),
            Some(placed) if !stream.placed_by.iter().any(covers) => {
                key.row_bytes.get_or_insert(WORD_BYTES * (1 + key.columns.len()) as f64);
                key.columns.retain(|column| !placed.contains(column));
                key.columns.splice(..0, placed.clone());
            }
            Some(_) => {}
        }
        (key, When::Needed)
    }

    /// Adds the exchange that the log did without, unless the rows come straight from one.
    pub fn clustered(&mut self, stream: StepRows, key: NamedKey, when: When) -> StepRows {
        if matches!(stream.at, crate::scenario::Input::Step(step) if matches!(self.job.steps[step].op, Op::Exchange(_)))
        {
            return stream;
        }
        let exchange = Exchange { when, ..PLAIN_EXCHANGE };
        let (columns, stream) = (key.columns.clone(), self.sized(stream));
        let mut stream = self.push_keyed(stream, Op::Exchange(exchange), None, Some(key));
        self.last(&stream).partitions = columns.is_empty().then_some(1);
        self.pack(&stream, None);
        if when == When::Never {
            stream.placed_by = vec![columns];
        }
        stream
    }

    pub fn aggregate(&mut self, node: &'a PlanNode, walk: &mut Walk<'a>, above: &ReaderFacts) -> StepRows {
        let (name, groups) = (plain(&node.name), walk.total(node, SqlMetric::Rows));
        let calls = items(named_list(&node.text, "functions").unwrap_or_default());
        let key_columns = self.columns.key(&items(aggregate_keys(node)));
        let key = self.key_of(&key_columns, None);
        let child = below(node).and_then(|child| {
            if plain(&child.name) == "Sort" && name == "SortAggregate" { below(child) } else { Some(child) }
        });
        let is_same = |other: &PlanNode| {
            is_aggregate(other) && items(aggregate_keys(other)).len() == items(aggregate_keys(node)).len()
        };
        let feeds = child.is_some_and(|child| {
            is_same(child) || self.fragments.rooted_at(child).is_some() && below(child).is_some_and(is_same)
        });
        let is_final = feeds && !calls.iter().any(|call| call.starts_with("partial_"));
        let own = ReaderFacts { groups: groups.filter(|_| is_final), ..ReaderFacts::default() };
        let stream = match child {
            Some(child) => self.node(child, walk, &own),
            None => self.input(node, walk, &own),
        };
        let using = match name {
            "ObjectHashAggregate" => AggregateUsing::Object,
            "SortAggregate" => AggregateUsing::Sort,
            _ => AggregateUsing::Hash,
        };
        let columns = self.columns.output(node);
        let state_bytes = (self.columns.row_bytes(&columns) - self.columns.row_bytes(&key_columns))
            .clamp(0.0, crate::limits::ROW_BYTES as f64) as u64;
        let keep_list = columns.iter().any(|column| column.is_list);
        let mut aggregate = Aggregate {
            state_bytes,
            mode: AggregateMode::Partial,
            using,
            gathering: Gathering::NOTHING,
            keep_list: false,
        };
        let stream = match stream.partial.clone().filter(|_| is_final) {
            Some((by, first)) => {
                let when = if stream.placed_by.is_empty() { When::Never } else { When::Needed };
                let stream = self.clustered(stream, NamedKey { columns: by, keys: None, row_bytes: None }, when);
                if let Op::Aggregate(first) = self.job.steps[first].op {
                    let merged = self.gathering(&calls, true, first.gathering.element_bytes);
                    aggregate = Aggregate {
                        mode: AggregateMode::Final,
                        keep_list,
                        gathering: Gathering { share: 1.0, ..merged },
                        ..first
                    };
                    aggregate.using = using;
                }
                let stream = self.push(stream, Op::Aggregate(aggregate), Some(name));
                if matches!(aggregate.gathering.function, Function::CollectSet | Function::Percentile) {
                    self.unknown(InputPlace::Gathers(stream.step()), [0.3, 1.0], UNSEEN_DUPLICATES, COUNT_DISTINCT);
                }
                StepRows {
                    rows: groups.unwrap_or(stream.rows),
                    partial: None,
                    has_lists: keep_list && stream.has_lists,
                    ..stream
                }
            }
            None => self.first_half(stream, node, (aggregate, key, &calls), groups, walk, above),
        };
        let estimated_bytes =
            if key_columns.is_empty() { self.columns.row_bytes(&columns) } else { stream.estimated_bytes };
        let (has_lists, row_bytes) = (stream.has_lists, stream.row_bytes);
        let stream = self.with_columns(StepRows { has_lists: false, ..stream }, node);
        let estimated_bytes = if key_columns.is_empty() { estimated_bytes } else { stream.estimated_bytes };
        let row_bytes = if has_lists { row_bytes } else { self.columns.row_bytes(&columns) };
        StepRows { has_lists, row_bytes, is_sized: has_lists, estimated_bytes, ..stream }
    }

    /// The rows and bytes of the exchange that this fragment ends in.
    fn shuffled_here(&self, walk: &Walk) -> Option<(f64, f64)> {
        let (root, witness) = (self.fragments.all[walk.fragment].root, walk.witness.as_ref()?);
        let rows = witness.whole(|task| task.written_rows)?;
        Some((rows, witness.total(root, SqlMetric::DataBytes)?)).filter(|_| rows > 0.0)
    }

    /// With many keys an object aggregate sorts its rows, so a task that read more than its pool
    /// holds and spilled nothing had few.
    fn never_fell_back(&self, walk: &Walk, stream: &StepRows) -> bool {
        let layout = &self.settings.layout;
        let share_bytes = (layout.unified_bytes + layout.off_heap_bytes) as f64 / stream.tasks.min(layout.slots.into());
        let tasks = walk.stage().map_or(&[][..], |stage| &stage.tasks);
        let most_rows = tasks.iter().map(|task| task.input_rows + task.read_rows).max().unwrap_or(0) as f64;
        most_rows.min(stream.rows / stream.tasks) * stream.row_bytes > share_bytes
            && tasks.iter().all(|task| task.memory_spill_bytes == 0)
    }

    /// The groups of an earlier aggregate by the same columns.
    fn counted_keys(&self, key: &NamedKey) -> Option<f64> {
        let aggregates = self.job.steps.iter().rev().filter(|step| matches!(step.op, Op::Aggregate(_)));
        let mut alike = aggregates.filter_map(|step| step.key.as_ref()).filter(|other| other.columns == key.columns);
        alike.find_map(|other| match other.keys.as_ref()?.distribution {
            Distribution::Uniform { count } => Some(count as f64),
            _ => None,
        })
    }

    fn first_half(
        &mut self,
        stream: StepRows,
        node: &PlanNode,
        (mut aggregate, mut key, calls): (Aggregate, NamedKey, &[&str]),
        groups: Option<f64>,
        walk: &Walk,
        above: &ReaderFacts,
    ) -> StepRows {
        let key_columns = self.columns.key(&items(aggregate_keys(node)));
        let key_bytes = self.columns.row_bytes(&key_columns);
        let shuffled = self.shuffled_here(walk).filter(|_| above.is_shuffled);
        let listed_bytes =
            shuffled.map(|(rows, bytes)| (bytes - rows * (key_bytes + LIST_BYTES)).max(0.0) / stream.rows.max(1.0));
        aggregate.gathering = self.gathering(calls, false, listed_bytes);
        let has_lists = aggregate.gathering.function != Function::Fixed;
        if let Some((rows, bytes)) = shuffled.filter(|_| !has_lists) {
            aggregate.state_bytes = (((bytes / rows - key_bytes) / WORD_BYTES).round() * WORD_BYTES)
                .clamp(0.0, crate::limits::ROW_BYTES as f64) as u64;
        }
        let is_placed = stream.placed_by.contains(&key.columns);
        let is_cut = stream.placed_by.iter().any(|placed| placed.iter().all(|column| key.columns.contains(column)));
        let spread = match above.is_shuffled {
            true if has_lists => above.spread.clone(),
            false if is_placed => stream.spread.clone(),
            // Rows that lie together by some of its columns: a key is within one task, and may be all of a lump.
            false if is_cut => HotKeys {
                most_share: stream.spread.most_share,
                is_merged: stream.spread.is_merged || !stream.spread.hot.is_empty(),
                ..HotKeys::default()
            },
            _ => HotKeys::default(),
        };
        let is_unseen = groups.is_none() && !key.columns.is_empty();
        let usual = || match aggregate.using {
            AggregateUsing::Object if self.never_fell_back(walk, &stream) => {
                self.settings.sql.object_aggregate_keys / 2.0
            }
            _ => self.counted_keys(&key).map_or(stream.rows / USUAL_GROUP_ROWS, |count| count.min(stream.rows)),
        };
        let distinct = above.groups.or_else(|| is_unseen.then(|| usual().max(1.0)));
        let counts = Counts { rows: stream.rows, tasks: stream.tasks, in_tasks: groups, distinct };
        let keys = match groups.filter(|_| !above.is_shuffled || is_cut) {
            Some(groups) if spread.hot.is_empty() => in_runs(stream.rows, groups),
            Some(_) => Counts { tasks: 1.0, ..counts }.keys(&spread),
            None => counts.keys(&spread),
        };
        key.keys = Some(if key.columns.is_empty() { Keys::of(Distribution::Uniform { count: 1 }) } else { keys });
        if !above.is_shuffled {
            key = self.together(&stream, key).0;
        }
        let (columns, rows_in) = (key.columns.clone(), stream.rows);
        let mut stream = stream;
        // A row has its element in it.
        let least_bytes = key_bytes + aggregate.gathering.element_bytes.unwrap_or(0.0) - 2.0 * WORD_BYTES;
        if aggregate.gathering.function == Function::CollectList && stream.row_bytes < least_bytes {
            (stream.row_bytes, stream.is_sized) = (least_bytes + 2.0 * WORD_BYTES, false);
        }
        let stream = if aggregate.using == AggregateUsing::Hash { stream } else { self.sized(stream) };
        let stream = self.push_keyed(stream, Op::Aggregate(aggregate), Some(plain(&node.name)), Some(key));
        if let Some(count) = distinct.filter(|_| is_unseen && !has_lists) {
            self.unknown(InputPlace::KeyCount(stream.step()), [count, count], UNSEEN_GROUPS, NEEDS_A_GOOD_RUN);
        }
        if has_lists {
            let table = self.table_with(&key_columns);
            self.doubt_largest_key(stream.step(), &spread, table, Vec::from_iter(above.reader));
            if listed_bytes.is_none() && aggregate.gathering.function != Function::CollectList {
                self.unknown(InputPlace::Gathers(stream.step()), [0.1, 1.0], UNSEEN_DUPLICATES, NEEDS_A_GOOD_RUN);
            }
        }
        let unseen_rows = || {
            if columns.is_empty() { stream.tasks } else { (distinct.unwrap_or(rows_in) * stream.tasks).min(rows_in) }
        };
        let rows = groups.unwrap_or_else(unseen_rows);
        let element_bytes = aggregate.gathering.share * aggregate.gathering.element_bytes.unwrap_or(0.0);
        let row_bytes = key_bytes + LIST_BYTES + element_bytes * rows_in / rows.max(1.0);
        StepRows { rows, row_bytes, has_lists, partial: Some((columns, stream.step())), ..stream }
    }
}
