//! Changes to the job's code, for when settings cannot help.

use super::examples::{self, Names};
use super::knob::Tunable;
use crate::scenario::{
    Distribution, Filter, Input, Join, JoinSide, JoinStrategy, JoinType, Op, Salt, Scenario, Source, Step, Typed, When,
};

const MOST_SALT: u64 = 4096;
const MOST_PARTITIONS: u64 = 20_000;
const LEAST_FILTERED_SHARE: f64 = 0.03;

#[derive(Clone, Debug)]
pub struct CodeChange {
    pub summary: String,
    /// What must be true of the job for the change to be allowed.
    pub caveat: Option<&'static str>,
    /// Whether the job's result can stay what it is.
    pub keeps_result: bool,
    /// A few lines of PySpark.
    pub example: String,
    /// The count that the search chooses, such as the salt.
    pub knob: Option<Tunable>,
    edit: Edit,
}

#[derive(Clone, Debug)]
enum Edit {
    Set(Vec<(String, String)>),
    /// Straight after a source.
    Filter {
        source: usize,
        filter: Filter,
    },
}

impl CodeChange {
    fn set(summary: String, example: String, number: usize, values: &[(&str, &str)]) -> Self {
        Self::of_steps(summary, example, &[number], values)
    }

    /// The same values for each of these steps.
    pub fn of_steps(summary: String, example: String, numbers: &[usize], values: &[(&str, &str)]) -> Self {
        let of_step = |number| values.iter().map(move |&(key, value)| (format!("step.{number}.{key}"), value.into()));
        Self::of_values(summary, example, numbers.iter().flat_map(of_step).collect())
    }

    pub fn of_values(summary: String, example: String, values: Vec<(String, String)>) -> Self {
        Self { summary, caveat: None, keeps_result: true, example, knob: None, edit: Edit::Set(values) }
    }

    pub fn only_if(self, caveat: &'static str) -> Self {
        Self { caveat: Some(caveat), ..self }
    }

    pub fn changing_result(self) -> Self {
        Self { keeps_result: false, ..self }
    }

    pub fn apply(&self, scenario: &Scenario) -> Option<Scenario> {
        match &self.edit {
            Edit::Set(changes) => scenario.with(changes).ok(),
            Edit::Filter { source, filter } => scenario.with_filter(*source, *filter),
        }
    }
}

/// `suspects` are step numbers, whose changes come first.
pub fn code_changes(scenario: &Scenario, suspects: &[u32]) -> Vec<CodeChange> {
    let mut numbers: Vec<usize> = (1..=scenario.steps.len()).collect();
    // A stage's keys are those of the exchanges that it reads.
    let inputs = suspects.iter().flat_map(|&number| scenario.steps[number as usize - 1].inputs());
    let exchanges = inputs.filter_map(|input| match input {
        Input::Step(index) if matches!(scenario.steps[index].op, Op::Exchange(_)) => Some(index as u32 + 1),
        _ => None,
    });
    let suspects = std::collections::BTreeSet::from_iter(exchanges.chain(suspects.iter().copied()));
    numbers.sort_by_key(|&number| !suspects.contains(&(number as u32)));
    let of_steps = |numbers: &[usize]| -> Vec<CodeChange> {
        numbers.iter().flat_map(|&n| of_step(scenario, n, &scenario.steps[n - 1])).collect()
    };
    let (first, rest) = numbers.split_at(suspects.len().min(numbers.len()));
    let under_profile = first.iter().map(|&n| &scenario.steps[n - 1]).find(|step| step.resources.is_some());
    let mut changes = under_profile.map_or(Vec::new(), |step| super::profiles::larger(scenario, step));
    changes.extend(super::state::code_changes(scenario));
    changes.extend(of_steps(first));
    changes.extend(scenario.sources.iter().enumerate().flat_map(filters));
    changes.extend(of_steps(rest));
    changes
}

const COMBINABLE: &str =
    "Each key's result must be one that can be folded row by row, such as a sum, a count or a top N.";
const STREAMABLE: &str = "The function's result must be one that can be worked out without all its rows at once.";
const MERGEABLE: &str = "The results for the parts of a key must be small, and possible to merge.";
const DISPENSABLE: &str = "The job must not need those rows, or must handle them separately.";

/// Makes the changes to one step, each with its place in the job and its example.
struct Editor<'a> {
    scenario: &'a Scenario,
    number: usize,
    names: Names,
}

impl Editor<'_> {
    /// `PLACE` in the summary stands for the step.
    fn set(&self, summary: &str, example: &str, values: &[(&str, &str)]) -> CodeChange {
        CodeChange::set(summary.replace("PLACE", &self.names.place), self.names.fill(example), self.number, values)
    }

    fn salted(&self, salt: Salt, examples: [&str; 2]) -> CodeChange {
        let only_hot_keys = |source: &Source| !matches!(source.keys.distribution, Distribution::Zipf { .. });
        let sources = &self.scenario.sources;
        // Salting every key multiplies the small ones' work, so it is kept for a tail that is skewed too.
        let hot_only = sources.iter().all(only_hot_keys) && sources.iter().any(|s| !s.keys.hot.is_empty());
        let ways = u64::from(salt.ways) * 2;
        let summary = if hot_only { "Salt the hot keys of PLACE" } else { "Salt the keys of PLACE" };
        let values = [("salt", &*ways.to_string()), ("salt_hot_only", &*hot_only.to_string())];
        let values = &values[..if hot_only == salt.hot_only { 1 } else { 2 }];
        let knob = Some(Tunable::in_code(&format!("step.{}.salt", self.number), ways, MOST_SALT));
        CodeChange { knob, ..self.set(summary, examples[usize::from(hot_only)], values) }
    }

    fn of_join(&self, step: &Step, join: &Join) -> Vec<CodeChange> {
        let Join { strategy, how, salt, with, build, .. } = *join;
        let (mut changes, is_broadcast) = (Vec::new(), strategy == Some(JoinStrategy::Broadcast));
        // Only an inner join gives the same rows with its sides swapped. A measured share is of its left side.
        if how == JoinType::Inner && salt.ways == 1 && !is_broadcast && step.load.emits.is_none() {
            let name = |input: Input| match input {
                Input::Source(index) => self.scenario.sources[index].name.clone(),
                Input::Step(index) => (index + 1).to_string(),
            };
            let summary = "Swap the sides of PLACE, as Spark holds the right one's rows";
            changes.push(self.set(summary, examples::SWAP, &[("input", &name(with)), ("with", &name(step.input))]));
        }
        if strategy != Some(JoinStrategy::SortMerge) && step.operator.as_deref() != Some("SortMergeJoin") {
            changes.push(self.set("Make PLACE a sort-merge join", examples::SORT_MERGE, &[("strategy", "sort_merge")]));
        }
        if !is_broadcast && matches!(how, JoinType::Inner | JoinType::Left) {
            let values = [("strategy", "broadcast"), ("build", "right")];
            let values = &values[..if build == JoinSide::Right { 1 } else { 2 }];
            changes.push(self.set("Broadcast the right side of PLACE", examples::BROADCAST, values));
            changes.push(self.salted(salt, [examples::SALTED_JOIN, examples::SALTED_JOIN_OF_HOT_KEYS]));
        }
        changes
    }
}

fn of_step(scenario: &Scenario, number: usize, step: &Step) -> Vec<CodeChange> {
    if let Some(statement) = &step.statement {
        return super::table_options::of_statement(scenario, step, statement);
    }
    let what = if matches!(step.op, Op::GroupByKey { .. }) { "groupByKey" } else { step.op.name() };
    let editor = Editor { scenario, number, names: Names::of(scenario, number, what) };
    let mut changes = match &step.op {
        &Op::GroupByKey { salt } => {
            let summary = "Combine on the map side: reduceByKey in place of PLACE";
            let combined = editor.set(summary, examples::REDUCE, &[("op", "reduce_by_key")]);
            let salted = editor.salted(salt, [examples::SALTED_GROUPS; 2]);
            vec![salted.only_if(MERGEABLE), combined.only_if(COMBINABLE).changing_result()]
        }
        &Op::CollectList { salt, keep_list } => {
            let summary = "Combine on the map side: a plain aggregate in place of PLACE";
            let combined = editor.set(summary, examples::AGGREGATE, &[("op", "aggregate")]);
            let salted = CodeChange { keeps_result: !keep_list, ..editor.salted(salt, [examples::SALTED_LIST; 2]) };
            vec![salted.only_if(MERGEABLE), combined.only_if(COMBINABLE).changing_result()]
        }
        Op::Join(Join { strategy: Some(JoinStrategy::NestedLoop | JoinStrategy::Cartesian), .. }) => Vec::new(),
        Op::Join(join) => editor.of_join(step, join),
        Op::Typed(Typed { is_grouped, with: None, .. }) => {
            let (summary, example, op) = match is_grouped {
                true => {
                    ("Fold each group's rows as they come in PLACE, and hold none", examples::FOLD_GROUPS, "aggregate")
                }
                false => ("Pass the rows on one by one in PLACE, and hold none", examples::LAZY_PARTITIONS, "project"),
            };
            let line = step.stage.and_then(|id| scenario.logged_stage(id)?.line.as_ref());
            let example = example[usize::from(line.is_some_and(|line| line.contains(".java:")))];
            vec![editor.set(summary, example, &[("op", op), ("task_heap", "0")]).only_if(STREAMABLE)]
        }
        Op::Collect { .. } => {
            let written = editor.set("Write the rows out in place of PLACE", examples::WRITE, &[("op", "write")]);
            vec![written.only_if("Whatever used the rows on the driver must read the files.")]
        }
        Op::Write(crate::scenario::Write { open_files: 2.., .. }) => {
            let sorted =
                editor.set("Keep one file open at a time in PLACE", examples::ONE_FILE, &[("open_files", "1")]);
            vec![sorted.only_if("The rows must reach the writer sorted by their output partition.")]
        }
        _ => Vec::new(),
    };
    // Such a count is not the code's. It is that of a setting which cannot change, as in a stream's checkpoint.
    let is_kept = matches!(step.op, Op::Exchange(exchange) if exchange.when == When::Needed)
        && scenario.study.limits.keep.iter().any(|name| name == "spark.sql.shuffle.partitions");
    if let Some(count) = step.partitions.map(u64::from).filter(|_| !is_kept && !matches!(step.op, Op::State(_))) {
        let knob = Tunable::in_code(&format!("step.{number}.partitions"), count * 2, (count * 64).min(MOST_PARTITIONS));
        let values = [("partitions", &*(count * 2).to_string())];
        let raised = editor.set("Raise the partition count that PLACE sets", examples::PARTITIONS, &values);
        changes.push(CodeChange { knob: Some(knob), ..raised });
    }
    let hot = step.key.iter().flat_map(|key| &key.keys).find_map(|keys| keys.hot.first());
    if hot.is_some_and(|&share| share >= LEAST_FILTERED_SHARE) {
        // Its rows stay in the simulation, spread over the other keys, which errs on the safe side.
        let filtered = editor.set(
            "Filter out the hottest key before PLACE",
            examples::WITHOUT_HOTTEST_KEY,
            &[("keys.hot.0", "0.0001")],
        );
        changes.push(filtered.only_if(DISPENSABLE).changing_result());
    }
    changes
}

fn filters((index, source): (usize, &Source)) -> impl Iterator<Item = CodeChange> {
    let none = Filter { keep: 1.0, drop_hot: false, drop_large: false, drop_nulls: false };
    let kinds = [
        (source.keys.nulls > 0.0, Filter { drop_nulls: true, ..none }, "null keys", examples::WITHOUT_NULLS),
        (
            source.large_rows.is_some(),
            Filter { drop_large: true, ..none },
            "oversized rows",
            examples::WITHOUT_LARGE_ROWS,
        ),
        (!source.keys.hot.is_empty(), Filter { drop_hot: true, ..none }, "hot keys", examples::WITHOUT_HOT_KEYS),
    ];
    let names = Names::of_source(source.table.as_ref().unwrap_or(&source.name));
    kinds.into_iter().filter(|(present, ..)| *present).map(move |(_, filter, rows, example)| CodeChange {
        summary: format!("Filter the {rows} out of {}", names.place),
        caveat: Some(DISPENSABLE),
        keeps_result: false,
        example: names.fill(example),
        knob: None,
        edit: Edit::Filter { source: index, filter },
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{EVENTS, job};

    /// The values that each change sets in the only step, for the changes whose summary starts so.
    fn edits(step: &str, keys: &str, start: &str) -> Vec<String> {
        let source = |name| format!("{{ name = '{name}', rows = 1000, payload_bytes = 8, partitions = 2{keys} }}");
        let job = job(&format!("source = [{}, {}]\nstep = [{{ input = 'a', {step} }}]", source("a"), source("b")));
        let values = |change: CodeChange| match change.edit {
            Edit::Set(values) => {
                Some(Vec::from_iter(values.iter().map(|(key, it)| format!("{}={it}", &key[7..]))).join(" "))
            }
            Edit::Filter { .. } => None,
        };
        code_changes(&job, &[]).into_iter().filter(|it| it.summary.starts_with(start)).filter_map(values).collect()
    }

    #[test]
    fn a_salt_is_doubled_and_kept_to_the_hot_keys_unless_the_tail_is_skewed() {
        let salts = |step, keys| edits(&format!("op = 'group_by_key'{step}"), keys, "Salt");
        assert_eq!(salts("", ""), ["salt=2"]);
        assert_eq!(salts(", salt = 8", ""), ["salt=16"]);
        assert_eq!(salts("", ", keys = { count = 100, hot = [0.3] }"), ["salt=2 salt_hot_only=true"]);
        assert_eq!(
            salts("", ", keys = { count = 100, hot = [0.3], distribution = 'zipf', exponent = 1.1 }"),
            ["salt=2"]
        );
    }

    #[test]
    fn a_join_is_offered_only_the_changes_that_keep_its_rows() {
        let of = |more: &str| edits(&format!("op = 'join', with = 'b'{more}"), "", "");
        let [swap, merge, broadcast] = ["input=b with=a", "strategy=sort_merge", "strategy=broadcast"];
        assert_eq!(of(""), [swap, merge, broadcast, "salt=2"]);
        assert_eq!(of(", build = 'left'"), [swap, merge, "strategy=broadcast build=right", "salt=2"]);
        assert_eq!(of(", how = 'left', strategy = 'sort_merge'"), [broadcast, "salt=2"]);
        assert_eq!(of(", salt = 3"), [merge, broadcast, "salt=6"]);
        assert_eq!([of(", how = 'full'"), of(", strategy = 'broadcast'")], [[merge], [merge]]);
    }

    #[test]
    fn a_partition_count_in_the_code_is_doubled_and_searched_from_there() {
        assert_eq!(edits("op = 'repartition', partitions = 5", "", ""), ["partitions=10"]);
        let job = job(&format!("{EVENTS}\nstep = [{{ op = 'repartition', partitions = 5 }}]"));
        let knob = code_changes(&job, &[]).remove(0).knob.unwrap();
        assert_eq!(knob.rungs, ["10", "20", "40", "80", "160", "320"]);
    }

    #[test]
    fn swapping_the_sides_of_a_join_cures_a_hot_key_on_its_right() {
        let text = include_str!("../../../../scenarios/ways-to-run-out/hot-key-in-join-buffer.toml");
        let scenario = Scenario::parse(text, "job").unwrap();
        let swap = code_changes(&scenario, &[1]).into_iter().find(|change| change.summary.starts_with("Swap"));
        let fails = |job: &Scenario| crate::simulate(job, crate::sim::DEFAULT_SEED).unwrap().failure.is_some();
        assert!(fails(&scenario) && !fails(&swap.unwrap().apply(&scenario).unwrap()));
    }
}
