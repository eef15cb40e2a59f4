//! The parts of a scenario that ask questions of it. One run reads none of them but the prices.

#[derive(Clone, Debug, Default)]
pub struct Study {
    /// `[sweep]`: each key with its values in the text form of `--vary`, in the file's order.
    pub sweep: Vec<(String, String)>,
    /// `[[variant]]`
    pub variants: Vec<Variant>,
    /// `[days]`: inputs that are drawn anew, uniformly, for each seed of a study.
    pub days: Vec<DayRange>,
    /// `[prices]`
    pub prices: Option<Prices>,
    /// `[limits]`
    pub limits: Limits,
    /// `[[assumed]]`: inputs that nobody measured. Every other input is given, or measured if
    /// `measured_from` is set.
    pub assumed: Vec<Assumption>,
    /// Top-level `measured_from`: the run that the scenario was imported from.
    pub measured_from: Option<String>,
    /// `[[logged]]`, oldest first.
    pub logged: Vec<super::LoggedRun>,
    /// `[submitted]`: settings that import worked out, each with what the job really had.
    pub submitted: Vec<(String, String)>,
}

/// In `[submitted]`: the job sets it in its own code.
pub const IN_CODE: &str = "code";

impl Study {
    /// For each group of ranges, its inputs at one of the `Assumption::ends`.
    pub fn corners(&self, end: usize) -> Vec<Vec<(&Assumption, &str)>> {
        let mut groups: std::collections::BTreeMap<_, Vec<_>> = Default::default();
        for (input, value) in self.assumed.iter().filter_map(|input| Some((input, input.ends()[end]?))) {
            groups.entry(&input.group).or_default().push((input, value));
        }
        groups.into_values().collect()
    }
}

/// The same job with some values, or all its steps, replaced. See `Scenario::variant`.
#[derive(Clone, Debug)]
pub struct Variant {
    pub name: String,
    /// `set = { key = value }`, with keys as in `Scenario::with`.
    pub changes: Vec<(String, String)>,
    /// `reading = true`: another way to read the same evidence, which advice must also survive.
    pub reading: bool,
}

/// `"source.orders.rows" = [low, high]`
#[derive(Clone, Debug)]
pub struct DayRange {
    pub key: String,
    pub low: f64,
    pub high: f64,
}

#[derive(Clone, Debug, Default)]
pub struct Prices {
    pub currency: String,
    pub gb_hour: f64,
    pub core_hour: f64,
    pub node_hour: f64,
}

/// What advice must stay within, and what `run --check` holds a job to.
#[derive(Clone, Debug, Default)]
pub struct Limits {
    pub container_bytes: Option<u64>,
    pub executors: Option<u32>,
    /// Settings that must not change.
    pub keep: Vec<String>,
    pub deadline_s: Option<f64>,
    pub gb_hours: Option<f64>,
    pub cost: Option<f64>,
    pub disk_spill_bytes: Option<u64>,
    /// Share of each memory limit that must stay free.
    pub margin: Option<f64>,
}

#[derive(Clone, Debug)]
pub struct Assumption {
    /// A key as in `Scenario::with`.
    pub key: String,
    /// The ends of its range, where evidence gives them, as text that `Scenario::with` takes.
    pub low: Option<String>,
    pub high: Option<String>,
    pub group: Option<String>,
    pub why: String,
    /// How to measure it.
    pub measure: Option<String>,
}

impl Assumption {
    pub fn is_bounded(&self) -> bool {
        self.low.is_some() || self.high.is_some()
    }

    /// The ends of its range: the one that needs less memory, then the one that needs more.
    pub fn ends(&self) -> [Option<&str>; 2] {
        let spreads = [".count", ".partitions", ".files", ".compression_ratio", ".salt"];
        let more_eases = self.key.starts_with("cluster.")
            || self.key.starts_with("spark.")
            || spreads.iter().any(|end| self.key.ends_with(end) && !self.key.contains("large_rows"));
        let [low, high] = [self.low.as_deref(), self.high.as_deref()];
        if more_eases { [high, low] } else { [low, high] }
    }
}
