//! Typed sources, steps and stages as the keys and values of their tables. Defaults are left out.

use super::field::Holds;
use super::{Literal, step_list};
use shufflesim_model::application::*;

/// Keys with their values.
#[derive(Debug, Default)]
pub struct Saved(pub Vec<(&'static str, Literal)>);

impl Saved {
    fn put(&mut self, key: &'static str, value: impl Into<Option<Literal>>) {
        self.0.extend(value.into().map(|value| (key, value)));
    }

    fn text<'t>(&mut self, key: &'static str, text: impl Into<Option<&'t str>>) {
        self.put(key, text.into().map(Literal::text));
    }

    fn count(&mut self, key: &'static str, count: Option<impl Into<u64>>) {
        self.put(key, count.map(|count| Literal::count(count.into())));
    }

    fn number(&mut self, key: &'static str, number: impl Into<Option<f64>>) {
        self.put(key, number.into().map(Literal::figure));
    }

    fn seconds(&mut self, key: &'static str, seconds: f64) {
        self.text(key, (seconds > 0.0).then(|| format!("{}s", (seconds * 1e6).round() / 1e6)).as_deref());
    }

    fn keys(&mut self, keys: &Keys) {
        match keys.distribution {
            Distribution::Unique => self.text("keys.distribution", "unique"),
            Distribution::Uniform { count } => self.count("keys.count", Some(count)),
            Distribution::Zipf { count, exponent } => {
                self.count("keys.count", Some(count));
                self.number("keys.exponent", exponent);
            }
        }
        let needs_run = keys.run != 1.0 || keys.distribution == Distribution::Unique && !keys.hot.is_empty();
        self.number("keys.run", needs_run.then_some(keys.run));
        self.number("keys.nulls", (keys.nulls > 0.0).then_some(keys.nulls));
        // Rounded down, so that shares never add up to more than the whole.
        let shares = keys.hot.iter().map(|share| Literal::figure(share * (1.0 - 5e-6)));
        self.put("keys.hot", (!keys.hot.is_empty()).then(|| Literal::List(shares.collect())));
        let value = |value: &KeyValue| match value {
            KeyValue::Int(value) => Literal::plain(value),
            KeyValue::Long(value) | KeyValue::StandIn(value) => Literal::plain(value),
            KeyValue::Text(text) => Literal::text(text),
        };
        self.put(
            "keys.values",
            (!keys.values.is_empty()).then(|| Literal::List(keys.values.iter().map(value).collect())),
        );
        match keys.values.first() {
            Some(KeyValue::Int(_)) => self.text("keys.type", "int"),
            Some(KeyValue::StandIn(_)) => self.text("keys.type", "stand_in"),
            Some(KeyValue::Text(_)) => self.text("keys.type", "string"),
            _ => {}
        }
    }

    fn gathering(&mut self, gathering: &Gathering) {
        self.text("function", gathering.function.word());
        self.number("gathers", gathering.share);
        self.number("element_bytes", gathering.element_bytes);
        self.number("element_heap_bytes", gathering.element_heap_bytes);
    }

    fn salt(&mut self, salt: Salt) {
        self.count("salt", Some(salt.ways));
        self.put("salt_hot_only", Literal::plain(salt.hot_only));
    }

    /// Puts the operation's own keys, and gives its name.
    fn op(&mut self, op: &Op) -> &'static str {
        match op {
            Op::Exchange(exchange) => {
                self.text("partitioner", exchange.partitioner.word());
                self.text("when", exchange.when.word());
                self.put("adaptive", exchange.adaptive.map(Literal::plain));
                self.number("estimate_factor", exchange.estimate_factor);
                self.number("replanned_factor", exchange.replanned_factor);
                self.put("dense", Literal::plain(exchange.dense));
                self.put("long_key", Literal::plain(exchange.long_key));
            }
            Op::Window(window) => {
                self.put("order_by", (!window.order_by.is_empty()).then(|| Literal::texts(&window.order_by)));
                self.text("frame", window.frame.word());
                self.count("frame_rows", Some(window.frame_rows));
                self.gathering(&window.gathering);
            }
            Op::Aggregate(aggregate) => {
                self.text("mode", aggregate.mode.word());
                self.text("using", aggregate.using.word());
                self.count("state_bytes", Some(aggregate.state_bytes));
                self.gathering(&aggregate.gathering);
                self.put("keep_list", Literal::plain(aggregate.keep_list));
            }
            Op::Join(join) => {
                self.text("how", join.how.word());
                self.text("strategy", join.strategy.map(JoinStrategy::word));
                self.text("build", join.build.word());
                self.text("shuffled_first", join.shuffled_first.map(ShuffledFirst::word));
                self.salt(join.salt);
            }
            Op::Measured(measured) => {
                self.text("operators", &*measured.operators);
                self.number("peak_row_bytes", measured.peak_row_bytes);
                self.count("rows", measured.rows);
                self.count("payload_bytes", measured.payload_bytes);
                self.number("compression_ratio", measured.compression_ratio);
                self.seconds("task_time", measured.task_time_s);
                self.number("time_factor", measured.time_factor);
            }
            Op::Filter(filter) => {
                self.number("keep", filter.keep);
                self.put("drop_hot", Literal::plain(filter.drop_hot));
                self.put("drop_large", Literal::plain(filter.drop_large));
                self.put("drop_nulls", Literal::plain(filter.drop_nulls));
            }
            &Op::CollectList { salt, keep_list } => {
                self.salt(salt);
                self.put("keep_list", Literal::plain(keep_list));
            }
            &Op::Cache { level, lazy, row_bytes, kept_jobs } => {
                self.count("kept_jobs", kept_jobs);
                self.text("level", level.word());
                self.put("lazy", Literal::plain(lazy));
                self.number("cached_row_bytes", row_bytes);
            }
            &Op::Write { format, open_files, buffer_bytes } => {
                self.text("format", format.word());
                self.count("open_files", Some(open_files));
                self.count("buffer", (buffer_bytes != format.buffer_bytes()).then_some(buffer_bytes));
            }
            &Op::Take { first, tasks } => {
                self.count("tasks", Some(tasks));
                self.count("skip", Some(first));
            }
            &Op::Explode { factor, payload_bytes } => {
                self.number("factor", factor);
                self.count("payload_bytes", payload_bytes);
            }
            &Op::Project { payload_bytes } => self.count("payload_bytes", payload_bytes),
            Op::Listed(listed) => {
                for field in step_list::find(listed.name).map_or(&[][..], |op| op.fields) {
                    match (listed.get(field.name), field.holds) {
                        (Some(number), Holds::Number(..)) => self.number(field.name, number),
                        (count, _) => self.count(field.name, count.map(|count| count as u64)),
                    }
                }
            }
            &Op::MapInPandas { copies } => self.number("copies", copies),
            &Op::ApplyInPandas { copies, wide_columns } => {
                self.number("copies", copies);
                self.number("wide_columns", f64::from(wide_columns));
            }
            &Op::GroupByKey { salt } => self.salt(salt),
            Op::Collect { to } => self.text("to", to.word()),
            Op::Rekey { keys } => self.keys(keys),
            _ => {}
        }
        op.name()
    }

    /// `name_of` gives what the scenario calls a source or an earlier step, unless it is the step before.
    pub fn step(step: &Step, is_next: bool, name_of: impl Fn(Input) -> String) -> Self {
        let mut saved = Self::default();
        saved.text("op", step.op.name());
        saved.text("name", step.name.as_deref());
        saved.text("operator", step.operator.as_deref());
        saved.count("stage", step.stage);
        saved.text("input", (!is_next).then(|| name_of(step.input)).as_deref());
        saved.text("with", step.op.second_input().map(&name_of).as_deref());
        if let Some(key) = &step.key {
            saved.put("by", Literal::texts(&key.columns));
            saved.number("key_row_bytes", key.row_bytes);
            key.keys.iter().for_each(|keys| saved.keys(keys));
        }
        saved.count("partitions", step.partitions);
        let own = step_list::find(saved.op(&step.op)).map_or(&[][..], |op| op.fields);
        saved.number("emits", step.load.emits);
        saved.number("row_bytes", step.load.row_bytes);
        saved.number("packed", step.load.packed_share);
        saved.number("cpu_ns_per_row", step.code.cpu_ns_per_row);
        saved.number("garbage_bytes_per_row", step.code.garbage_bytes_per_row);
        saved.count("task_heap", Some(step.code.task_heap_bytes as u64));
        let after = |steps: &Vec<usize>| Literal::texts(steps.iter().map(|&step| name_of(Input::Step(step))));
        saved.put("after", step.after.as_ref().map(after));
        saved.seconds("wait", step.wait_s);
        let Repeat { times, jobs, stage_stride } = step.repeat;
        for (key, count) in [("repeat", times), ("repeat_jobs", jobs), ("stage_stride", stage_stride)] {
            saved.count(key, Some(count));
        }
        saved.without_defaults(&[step_list::STEP, own])
    }

    pub fn source(source: &Source) -> Self {
        let mut saved = Self::default();
        saved.text("name", &*source.name);
        saved.text("table", source.table.as_deref());
        saved.count("stage", source.stage);
        saved.count("rows", Some(source.rows));
        saved.count("payload_bytes", Some(source.payload_bytes));
        saved.number("compression_ratio", source.compression_ratio);
        match source.splits {
            Splits::Partitions(count) => saved.count("partitions", Some(count)),
            Splits::Files { files, bytes } => {
                saved.count("files", Some(files));
                saved.count("bytes", Some(bytes));
            }
        }
        let weights = source.split_weights.iter().map(Literal::plain);
        saved.put("splits", (!source.split_weights.is_empty()).then(|| Literal::List(weights.collect())));
        saved.count("key_bytes", source.key_bytes);
        saved.count("object_bytes", source.object_bytes);
        saved.count("reader_heap", Some(source.reader_heap_bytes).filter(|&bytes| bytes > 0));
        saved.count("large_rows.count", source.large_rows.map(|large| large.count));
        saved.count("large_rows.payload_bytes", source.large_rows.map(|large| large.payload_bytes));
        if source.keys != Keys::of(Distribution::Unique) {
            saved.keys(&source.keys);
        }
        saved.without_defaults(&[super::format::SOURCE])
    }

    pub fn stage(stage: &LoggedStage) -> Self {
        let mut saved = Self::default();
        saved.put("id", Literal::plain(stage.id));
        saved.text("line", stage.line.as_deref());
        saved.count("sampled_in", stage.sampled_in);
        saved.count("broadcast_in", stage.broadcast_in);
        saved.number("time_factor", stage.time_factor);
        saved.seconds("task_time", stage.task_time_s);
        saved.number("memory_factor", stage.memory_factor);
        saved.without_defaults(&[super::format::STAGE])
    }

    fn without_defaults(mut self, fields: &[&[super::field::Field]]) -> Self {
        self.0.retain(|(key, value)| {
            let default =
                fields.iter().copied().flatten().find(|field| field.name == *key).and_then(|field| field.default);
            value.scalar().is_none_or(|text| default != Some(text.trim_end_matches(".0")) && default != Some(text))
        });
        self
    }
}
