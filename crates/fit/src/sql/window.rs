//! Operators that work through sorted rows: sorts, windows, limits and pandas functions.

use super::aggregate::COUNT_DISTINCT;
use crate::builder::{Builder, StepRows};
use crate::columns::Column;
use crate::expressions::{items, lists, plain};
use crate::fragments::inputs;
use crate::keys;
use crate::log::{PlanNode, SqlMetric};
use crate::place::InputPlace;
use crate::scenario::{Distribution, Function, Input, Measured, NamedKey, Op, Window, WindowFrame};
use crate::walk::{ReaderFacts, Walk, below};

/// Rows of a group for pandas, whose number the log does not give.
const USUAL_PANDAS_GROUP_ROWS: f64 = 1000.0;
const UNSEEN_DUPLICATES: &str = "the log does not show how much a window function collects";

fn is_sort(node: &PlanNode) -> bool {
    plain(&node.name) == "Sort"
}

/// The rows that `ROWS BETWEEN -5 AND 3` spans, if the frame has two such ends.
fn sliding_rows(text: &str) -> Option<u64> {
    let frame = text.split("specifiedwindowframe(").nth(1)?;
    let end = |text: &str| {
        if text.trim().starts_with("currentrow") { Some(0) } else { text.trim().split(')').next()?.parse::<i64>().ok() }
    };
    let mut ends = frame.split(',').skip(1);
    Some(end(ends.next()?)?.abs_diff(end(ends.next()?)?).saturating_add(1).min(1 << 40))
}

impl<'a> Builder<'a> {
    /// A key that the rows are not cut by has no known spread.
    fn sort_key(&mut self, stream: &StepRows, columns: &[Column]) -> NamedKey {
        let key = self.key_of(columns, None);
        let is_skewed = stream.placed_by.contains(&key.columns) && !stream.spread.hot.is_empty();
        NamedKey { keys: is_skewed.then(|| keys::of_rows(stream.rows, None, &stream.spread)), ..key }
    }

    pub fn sort(&mut self, node: &'a PlanNode, walk: &mut Walk<'a>, above: &ReaderFacts) -> StepRows {
        let stream = self.input(node, walk, &ReaderFacts { is_shuffled: false, ..above.clone() });
        let columns = self.columns.key(&items(lists(&node.text).first().unwrap_or(&"")));
        let key = self.sort_key(&stream, &columns);
        let stream = self.sized(stream);
        self.push_keyed(stream, Op::SortWithinPartitions, Some("Sort"), Some(key))
    }

    /// The rows below the operator's own sort, and whether there is one.
    fn unsorted(&mut self, node: &'a PlanNode, walk: &mut Walk<'a>) -> (StepRows, bool) {
        match below(node).filter(|child| is_sort(child)) {
            Some(sort) => (self.input(sort, walk, &ReaderFacts::default()), true),
            None => (self.input(node, walk, &ReaderFacts::default()), false),
        }
    }

    /// The rows with each key's together, the key, and the step that says how they spread over it.
    fn grouped(&mut self, stream: StepRows, columns: &[Column]) -> (StepRows, NamedKey, Option<usize>) {
        let key = self.sort_key(&stream, columns);
        let (key, when) = self.together(&stream, key);
        let mut at = stream.at;
        let keyed = std::iter::from_fn(|| match at {
            Input::Step(index) => Some(index).inspect(|&index| at = self.job.steps[index].input),
            Input::Source(_) => None,
        });
        let keyed = keyed
            .map(|index| (index, &self.job.steps[index]))
            .find(|(_, step)| step.key.is_some() || step.op.second_input().is_some());
        let keyed = keyed
            .filter(|(_, step)| step.key.as_ref().is_some_and(|own| own.columns == key.columns))
            .map(|(index, _)| index);
        let stream = if keyed.is_some() { stream } else { self.clustered(stream, key.clone(), when) };
        let has_keys = |&index: &usize| self.job.steps[index].key.as_ref().is_some_and(|key| key.keys.is_some());
        let keyed = keyed.filter(has_keys);
        let key = if keyed.is_some() { NamedKey { keys: None, ..key } } else { key };
        (self.sized(stream), key, keyed)
    }

    pub fn doubt_groups(&mut self, stream: &StepRows, keyed: Option<usize>, columns: &[Column]) {
        let step = keyed.unwrap_or(stream.step());
        if let Some(key) = &mut self.job.steps[step].key {
            key.keys.get_or_insert(crate::scenario::Keys::of(Distribution::Unique));
        }
        let table = self.table_with(columns);
        self.doubt_largest_key(step, &stream.spread, table, Vec::new());
    }

    pub fn window(&mut self, node: &'a PlanNode, walk: &mut Walk<'a>) -> StepRows {
        let (stream, sorts) = self.unsorted(node, walk);
        let lists = lists(&node.text);
        let is_order = |list: &str| list.contains(" ASC") || list.contains(" DESC");
        let list = |orders: bool| items(lists.iter().skip(1).find(|list| is_order(list) == orders).unwrap_or(&""));
        let (columns, order) = (self.columns.key(&list(false)), self.columns.key(&list(true)));
        let (stream, key, keyed) = self.grouped(stream, &columns);
        let gathering = self.gathering(&items(lists.first().unwrap_or(&"")), false, None);
        let sliding = sliding_rows(&node.text);
        let frame = match sliding {
            Some(_) => WindowFrame::Sliding,
            None if node.text.contains("unboundedfollowing") => WindowFrame::Whole,
            None => WindowFrame::Running,
        };
        let gathering = if sliding.is_some() { crate::scenario::Gathering::NOTHING } else { gathering };
        let order_by = if sorts { self.names(&order) } else { Vec::new() };
        let window = Window { order_by, frame, frame_rows: sliding.unwrap_or(1), gathering };
        let stream = self.push_keyed(stream, Op::Window(window), Some("Window"), Some(key));
        if gathering.function != Function::Fixed || stream.spread.is_skewed() || stream.spread.may_hide_skew() {
            self.doubt_groups(&stream, keyed, &columns);
        }
        if matches!(gathering.function, Function::CollectSet | Function::Percentile) {
            self.unknown(InputPlace::Gathers(stream.step()), [0.1, 1.0], UNSEEN_DUPLICATES, COUNT_DISTINCT);
        }
        stream
    }

    pub fn group_limit(&mut self, node: &'a PlanNode, walk: &mut Walk<'a>) -> StepRows {
        let (stream, _) = self.unsorted(node, walk);
        let list = lists(&node.text).first().copied().filter(|list| !list.contains(" ASC") && !list.contains(" DESC"));
        let key = self.key_of(&self.columns.key(&items(list.unwrap_or_default())), None);
        let rows = items(&node.text).into_iter().rev().find_map(|item| item.parse().ok()).unwrap_or(1_u64).min(1 << 40);
        let stream = self.sized(stream);
        let stream = self.push_keyed(
            stream,
            Op::listed("group_limit", &[("limit", rows as f64)]),
            Some("WindowGroupLimit"),
            Some(key),
        );
        self.logged_or(stream, walk.total(node, SqlMetric::Rows), 0.5, [0.05, 1.0])
    }

    pub fn python_operator(&mut self, node: &'a PlanNode, walk: &mut Walk<'a>) -> StepRows {
        let name = plain(&node.name);
        let rows = walk.total(node, SqlMetric::Rows).filter(|&rows| rows > 0.0);
        let is_grouped = ["Groups", "Aggregate", "Window"].iter().any(|word| name.contains(word));
        if !is_grouped {
            let mut stream = self.input(node, walk, &ReaderFacts::default());
            stream = self.sized(stream);
            let op = if name.starts_with("Batch") { Op::PythonUdf } else { Op::MapInPandas { copies: 1.0 } };
            stream = self.push(stream, op, Some(name));
            stream.placed_by.retain(|_| name.contains("Eval"));
            let rows = rows.unwrap_or(stream.rows);
            return self.emits(stream, rows);
        }
        let (mut stream, _) = self.unsorted(node, walk);
        // The second input of a cogroup is sorted and sent beside the first.
        if let Some(second) = inputs(node).nth(1) {
            let other = self.node(second, walk, &ReaderFacts::default());
            let bytes = stream.row_bytes + other.rows * other.row_bytes / stream.rows.max(1.0);
            stream = self.push(stream, Op::Measured(Measured { with: Some(other.at), ..Measured::named(name) }), None);
            (stream.row_bytes, stream.is_sized) = (bytes, false);
        }
        let list = lists(&node.text).get(usize::from(name.contains("Window"))).copied();
        let columns = self.columns.key(&items(list.unwrap_or_default()));
        let (stream, key, keyed) = self.grouped(stream, &columns);
        let groups =
            if name.contains("Aggregate") { rows } else { None }.unwrap_or(stream.rows / USUAL_PANDAS_GROUP_ROWS);
        let texts = stream.columns.iter().filter(|column| self.columns.text_bytes(column) > 0.0).count();
        let stream = self.push_keyed(
            stream,
            Op::ApplyInPandas { copies: 1.0, wide_columns: texts.clamp(1, 10_000) as u32 },
            Some(name),
            Some(key),
        );
        if let Some(key) =
            self.job.steps[keyed.unwrap_or(stream.step())].key.as_mut().filter(|key| !key.columns.is_empty())
        {
            key.keys = Some(keys::of_rows(stream.rows, Some(groups), &stream.spread));
        }
        self.doubt_groups(&stream, keyed, &columns);
        let stream = self.logged_or(stream, rows, 0.1, [0.0; 2]);
        StepRows { placed_by: Vec::new(), is_sized: false, ..stream }
    }
}
