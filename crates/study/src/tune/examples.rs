//! A step as its owner knows it, and a few lines of PySpark for each change to it.

use crate::scenario::{Input, Scenario, Step};
use shufflesim_model::words::identifier;

/// Python's keywords, and the names that the examples use themselves.
const TAKEN: &str = "and as assert async await break class continue def del elif else except False finally for from global \
    if import in is lambda None nonlocal not or pass raise return True try while with yield \
    F how ways salt salted copies parts hottest merge summarize hash";

/// The names to write an example with.
pub struct Names {
    /// Such as `the join of orders and users on user_id (stage 5, started by etl.py:40)`.
    pub place: String,
    pub left: String,
    pub right: String,
    /// The key's columns, as arguments that Spark parses.
    pub key: String,
    /// The same for a join, which takes names as they are.
    on: String,
    /// The condition of a join of the two sides, and the same with the salt.
    joined: [String; 2],
    /// The first column, as the right side names it.
    right_column: String,
    first_column: String,
}

/// The table whose rows flow in here, along first inputs.
fn table(scenario: &Scenario, mut input: Input) -> Option<&str> {
    loop {
        match input {
            Input::Step(index) => input = scenario.steps[index].input,
            Input::Source(index) => return scenario.name_of(&scenario.sources[index]),
        }
    }
}

/// The nearest key at or before the step.
fn columns<'a>(scenario: &'a Scenario, mut step: &'a Step) -> &'a [String] {
    loop {
        match (step.key.as_ref().filter(|key| !key.columns.is_empty()), step.input) {
            (Some(key), _) => return &key.columns,
            (None, Input::Step(index)) if scenario.steps[index].op.second_input().is_none() => {
                step = &scenario.steps[index]
            }
            _ => return &[],
        }
    }
}

fn variable(name: &str) -> String {
    let word: String = name.chars().map(|c| if c.is_alphabetic() || c.is_ascii_digit() { c } else { '_' }).collect();
    if word.starts_with(char::is_alphabetic) && !TAKEN.split(' ').any(|taken| taken == word) {
        word
    } else {
        format!("df_{word}")
    }
}

/// JSON's strings are Python's too.
fn literal(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

impl Names {
    pub fn of(scenario: &Scenario, number: usize, what: &str) -> Self {
        let step = &scenario.steps[number - 1];
        let (left, right) =
            (table(scenario, step.input), step.op.second_input().and_then(|input| table(scenario, input)));
        let columns = columns(scenario, step);
        let place = match step.stage {
            None if columns.is_empty() => format!("the {what} in step {number}"),
            _ => {
                let tables = Vec::from_iter(left.into_iter().chain(right)).join(" and ");
                let of = if tables.is_empty() { tables } else { format!(" of {tables}") };
                let is_keyed = !columns.is_empty() && !step.op.is_action();
                let by = if is_keyed { format!(" by {}", columns.join(", ")) } else { String::new() };
                let line = step.stage.and_then(|id| scenario.logged_stage(id)?.line.as_ref());
                let line = line.map_or(String::new(), |line| format!(", started by {line}"));
                let at = match step.stage {
                    Some(id) => format!(" (stage {id}{line})"),
                    // The log's run never got there, and its owner has not seen our steps.
                    None if scenario.study.measured_from.is_some() => String::new(),
                    None => format!(" (step {number})"),
                };
                format!("the {what}{of}{by}{at}")
            }
        };
        let names = if columns.is_empty() { &["key".into()] } else { columns };
        let quoted = Vec::from_iter(names.iter().map(|name| literal(&identifier(name))));
        let (left, right) = (variable(left.unwrap_or("rows")), variable(right.unwrap_or("other")));
        let on = Vec::from_iter(names.iter().map(|name| literal(name))).join(", ");
        let others = match step.op.second_input() {
            Some(Input::Step(index)) => self::columns(scenario, &scenario.steps[index]),
            _ => &[],
        };
        let others = if others.len() == names.len() { others } else { names };
        let column = |frame: &str, name: &str| format!("{frame}[{}]", literal(&identifier(name)));
        let equal = |a: &str, b: &str| {
            Vec::from_iter(names.iter().zip(others).map(|(x, y)| format!("{} == {}", column(a, x), column(b, y))))
                .join(", ")
        };
        Self {
            place,
            joined: match others == names {
                true => [on.clone(), format!("{on}, \"salt\"")],
                false => [equal(&left, &right), equal("salted", "copies") + ", salted.salt == copies.salt"],
            },
            right_column: literal(&identifier(&others[0])),
            left,
            right,
            key: quoted.join(", "),
            on,
            first_column: quoted[0].clone(),
        }
    }

    pub fn of_source(name: &str) -> Self {
        let key = literal("key");
        Self {
            place: name.into(),
            left: variable(name),
            right: String::new(),
            first_column: key.clone(),
            on: key.clone(),
            joined: Default::default(),
            right_column: String::new(),
            key,
        }
    }

    /// Fills a template's names, such as `LEFT` and `KEY`, which stand between `<` and `>`.
    pub fn fill(&self, template: &str) -> String {
        let names = [
            ("LEFT>", &self.left),
            ("RIGHT>", &self.right),
            ("KEY>", &self.key),
            ("ON>", &self.on),
            ("JOINED>", &self.joined[0]),
            ("SALTED>", &self.joined[1]),
            ("RIGHT_COLUMN>", &self.right_column),
            ("COLUMN>", &self.first_column),
        ];
        let mut pieces = template.split('<');
        let first = pieces.next().unwrap_or_default().to_owned();
        pieces.fold(first, |text, piece| {
            match names.iter().find_map(|(word, name)| Some((name, piece.strip_prefix(word)?))) {
                Some((name, rest)) => text + name + rest,
                None => text + "<" + piece,
            }
        })
    }
}

pub const SWAP: &str = "<RIGHT>.join(<LEFT>, [<JOINED>])  # then select the columns in their old order";
pub const SORT_MERGE: &str =
    "<LEFT>.join(<RIGHT>.hint(\"merge\"), [<JOINED>], how)  # and take out any F.broadcast or other hint";
pub const BROADCAST: &str = "<LEFT>.join(F.broadcast(<RIGHT>), [<JOINED>], how)";
pub const SALTED_JOIN: &str = "salted = <LEFT>.withColumn(\"salt\", F.pmod(F.xxhash64(\"*\"), F.lit(SALT)))
copies = <RIGHT>.withColumn(\"salt\", F.explode(F.sequence(F.lit(0), F.lit(SALT - 1))))
salted.join(copies, [<SALTED>], how).drop(\"salt\")";
pub const SALTED_JOIN_OF_HOT_KEYS: &str =
    "ways = lambda column: F.when(F.col(column).isin(HOT_KEYS), SALT).otherwise(1)
salted = <LEFT>.withColumn(\"salt\", F.pmod(F.xxhash64(\"*\"), ways(<COLUMN>)))
copies = <RIGHT>.withColumn(\"salt\", F.explode(F.sequence(F.lit(0), ways(<RIGHT_COLUMN>) - 1)))
salted.join(copies, [<SALTED>], how).drop(\"salt\")";
pub const SALTED_LIST: &str = "salt = F.pmod(F.xxhash64(\"*\"), F.lit(SALT)).alias(\"salt\")
parts = <LEFT>.groupBy(<KEY>, salt).agg(F.collect_list(\"value\"))  # shrink each part, then merge them by key";
pub const SALTED_GROUPS: &str =
    "parts = <LEFT>.map(lambda pair: ((pair[0], hash(pair[1]) % SALT), pair[1])).groupByKey().mapValues(summarize)
parts.map(lambda pair: (pair[0][0], pair[1])).reduceByKey(merge)";
pub const REDUCE: &str = "<LEFT>.reduceByKey(merge)";
pub const AGGREGATE: &str = "<LEFT>.groupBy(<KEY>).agg(F.count(\"*\"), F.sum(\"value\"))";
/// Typed code is in Scala or in Java.
pub const FOLD_GROUPS: [&str; 2] = [
    "<LEFT>.groupByKey(key).mapValues(start).reduceGroups(merge)  // Scala; or an Aggregator with a small buffer",
    "<LEFT>.groupByKey(key, keyEncoder).mapValues(start, encoder).reduceGroups(merge)  // Java; merge is a ReduceFunction",
];
pub const LAZY_PARTITIONS: [&str; 2] = [
    "<LEFT>.mapPartitions(rows => rows.grouped(1000).flatMap(work))  // Scala; no toList or toArray",
    "<LEFT>.flatMap(work, encoder)  // Java; work is a FlatMapFunction of one row, and keeps no list",
];
pub const WRITE: &str = "result.write.parquet(path)  # in place of collect() or toPandas()";
pub const ONE_FILE: &str = "result.sortWithinPartitions(*columns).write.partitionBy(*columns).parquet(path)";
pub const PARTITIONS: &str = "<LEFT>.repartition(PARTITIONS, <KEY>)  # or the count that this call takes";
pub const WITHOUT_HOT_KEYS: &str = "<LEFT>.where(~F.col(<COLUMN>).isin(HOT_KEYS) | F.col(<COLUMN>).isNull())";
pub const WITHOUT_HOTTEST_KEY: &str = "hottest = <LEFT>.groupBy(<KEY>).count().orderBy(F.desc(\"count\")).limit(1)
<LEFT>.join(F.broadcast(hottest), [<ON>], \"anti\")";
pub const WITHOUT_NULLS: &str = "<LEFT>.where(F.col(<COLUMN>).isNotNull())";
pub const WITHOUT_LARGE_ROWS: &str = "<LEFT>.where(F.octet_length(\"payload\") < MOST_BYTES)";

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_join_names_each_sides_own_column() {
        let outline = |column: &str, template| {
            let job = format!(
                "source = [{{ name = 'a', rows = 9, payload_bytes = 8, partitions = 1 }}, {{ name = 'b', rows = 9, payload_bytes = 8, partitions = 1 }}]
                step = [
                  {{ op = 'exchange', name = 'of_b', input = 'b', by = ['{column}'] }},
                  {{ op = 'exchange', input = 'a', by = ['x'] }},
                  {{ op = 'join', with = 'of_b' }},
                ]"
            );
            Names::of(&Scenario::parse(&job, "join").unwrap(), 3, "join").fill(template)
        };
        assert_eq!(outline("x", BROADCAST), r#"a.join(F.broadcast(b), ["x"], how)"#);
        assert_eq!(outline("y", BROADCAST), r#"a.join(F.broadcast(b), [a["x"] == b["y"]], how)"#);
        let salted = outline("y", SALTED_JOIN_OF_HOT_KEYS);
        assert!(salted.contains(r#"ways("y") - 1"#) && salted.contains(r#"salted["x"] == copies["y"]"#), "{salted}");
    }
}
