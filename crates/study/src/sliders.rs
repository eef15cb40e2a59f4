//! The page's sliders: which keys get one, and the values that each stops at.

use crate::compare::diff;
use crate::lesson::Page;
use crate::scenario::{Distribution, Manager, Op, Scenario};
use crate::sweep::{significant, to_label};
use serde::Serialize;

/// What `Scenario::with` takes for a key that is left to Spark.
const UNSET: &str = "default";
/// Spark works these out from other settings, so while unset they follow the other sliders.
const DERIVED: [&str; 2] = ["spark.executor.memoryOverhead", "spark.buffer.pageSize"];
/// A slider reaches this many times above and below the scenario's own value.
const REACH: f64 = 8.0;

const OVERHEADS: &str = "128m 256m 384m 512m 768m 1g 1536m 2g 3g 4g 6g 8g 12g 16g";
const HEAPS: &str = "512m 768m 1g 1536m 2g 3g 4g 6g 8g 12g 16g 24g 32g 48g 64g 96g 128g";
const COUNTS: &str = "1 2 3 4 6 8 12 16 24 32 50 75 100 150 200 300 400 600 800 1200 1600 2400 3200 5000 8000";
const SHARES: &str = "0.1 0.2 0.3 0.4 0.5 0.6 0.7 0.8 0.9";
const HOT_SHARES: &str = "0 0.01 0.02 0.05 0.1 0.15 0.2 0.3 0.4 0.5 0.6 0.7 0.8 0.9";

#[derive(Serialize)]
pub struct PageSlider {
    key: String,
    label: String,
    /// The stop at which the scenario stands.
    value: String,
    stops: Vec<SliderStop>,
}

#[derive(Serialize)]
struct SliderStop {
    value: String,
    text: String,
    #[serde(skip)]
    number: Option<f64>,
}

impl SliderStop {
    /// `scenario` has the value in force.
    fn new(scenario: &Scenario, key: &str, value: &str) -> Self {
        let quantity = scenario.quantity(key).filter(|_| value != UNSET);
        let text = match (quantity, value) {
            (Some((_, share)), _) if key.contains(".hot.") => {
                format!("{}%", significant(100.0 * share, 3))
            }
            (Some((dimension, number)), _) => to_label(dimension, number),
            (None, UNSET) if key == "variant" => "as written".into(),
            (None, UNSET) if key.contains(".hot.") => "none".into(),
            (None, UNSET) => "auto".into(),
            (None, "true") => "on".into(),
            (None, "false") => "off".into(),
            (None, word) => word.replace('_', " "),
        };
        Self { value: value.into(), text, number: quantity.map(|(_, number)| number) }
    }
}

impl PageSlider {
    /// Has those of the values that the scenario accepts, and the scenario's own among them.
    fn new<V: AsRef<str>>(scenario: &Scenario, key: &str, label: &str, values: &[V]) -> Self {
        let stop = |value: &V| {
            let changed = scenario.with(&[(key, value)]).ok()?;
            Some(SliderStop::new(&changed, key, value.as_ref()))
        };
        let mut stops: Vec<SliderStop> = values.iter().filter_map(stop).collect();
        let follows = DERIVED.contains(&key) && scenario.conf.given(key).is_none();
        let own = scenario.value(key).filter(|_| !follows);
        let own = own.or_else(|| (key == "variant").then(|| plain_variant(scenario))?);
        let own = SliderStop::new(scenario, key, own.as_deref().unwrap_or(UNSET));
        let is_own = |stop: &SliderStop| stop.value == own.value || (own.number.is_some() && stop.number == own.number);
        let at = stops.iter().position(is_own).unwrap_or_else(|| {
            let at = stops.iter().take_while(|s| s.number < own.number).count();
            stops.insert(at, own);
            at
        });
        Self { key: key.into(), label: label.into(), value: stops[at].value.clone(), stops }
    }

    /// Keeps the stops that are within reach of the value in force.
    fn near(mut self, scenario: &Scenario) -> Self {
        if let Some((_, own)) = scenario.quantity(&self.key).filter(|(_, own)| *own > 0.0) {
            let reach = own / REACH..=own * REACH;
            let near = |stop: &SliderStop| stop.number.is_none_or(|number| reach.contains(&number));
            self.stops.retain(near);
        }
        self
    }
}

/// A variant that changes nothing, and so is the scenario's own name among its variants.
fn plain_variant(scenario: &Scenario) -> Option<String> {
    let changes_nothing =
        |name: &&String| (scenario.variant(name)).is_ok_and(|variant| diff(scenario, &variant).is_empty());
    let mut names = scenario.study.variants.iter().map(|variant| &variant.name);
    names.find(changes_nothing).cloned()
}

/// A lesson's sliders, and the keys that span its map.
pub fn of_lesson(scenario: &Scenario, page: &Page) -> (Vec<PageSlider>, Vec<String>) {
    let sliders = page.sliders.iter();
    let knobs: Vec<_> =
        sliders.map(|slider| PageSlider::new(scenario, &slider.key, &slider.label, &slider.values)).collect();
    let axes = page.map.clone().map_or_else(|| first_two(&knobs), Vec::from);
    (knobs, axes)
}

fn first_two(knobs: &[PageSlider]) -> Vec<String> {
    knobs.iter().take(2).map(|knob| knob.key.clone()).collect()
}

/// Sliders for any scenario, the most telling first, and the keys that span its map.
pub fn of_scenario(scenario: &Scenario) -> (Vec<PageSlider>, Vec<String>) {
    let knob = |key: &str, label: &str, values: &str| {
        PageSlider::new(scenario, key, label, &values.split(' ').collect::<Vec<_>>())
    };
    let near = |key: &str, label: &str, values: &str| Some(knob(key, label, values).near(scenario));
    let manager = scenario.cluster.manager;
    let local = manager == Manager::Local;
    let contained = matches!(manager, Manager::Yarn | Manager::Kubernetes);
    let heap_key = if local { "spark.driver.memory" } else { "spark.executor.memory" };
    let source = scenario.sources.iter().max_by_key(|source| source.rows);
    let path = |key: &str| Some(format!("source.{}.{key}", source?.name));
    let rows = [0.1, 0.25, 0.5, 0.75, 1.5, 2.0, 3.0, 4.0].map(|factor| {
        let rows = source.map_or(1, |source| source.rows) as f64;
        significant(rows * factor, 3).ceil().to_string()
    });
    let zipf = source.is_some_and(|s| matches!(s.keys.distribution, Distribution::Zipf { .. }));
    let salt_key = (1..=scenario.steps.len())
        .map(|number| format!("step.{number}.salt"))
        .find(|key| scenario.dimension(key).is_some());
    let variants: Vec<_> = scenario.study.variants.iter().map(|v| &v.name).collect();

    let knobs = [
        near(heap_key, "Heap", HEAPS),
        near(&partitions_key(scenario), "Partitions", COUNTS),
        path("keys.hot.0").map(|key| knob(&key, "Hot key's share", HOT_SHARES)),
        near("spark.executor.cores", "Cores", "1 2 3 4 5 6 8 12 16 24 32"),
        near("spark.executor.memoryOverhead", "Overhead", OVERHEADS).filter(|_| contained),
        path("rows").map(|key| PageSlider::new(scenario, &key, "Rows", &rows)),
        Some(PageSlider::new(scenario, "variant", "Variant", &variants)),
        salt_key.map(|key| knob(&key, "Salt", "1 2 4 8 16 32 64 128")),
        near("spark.executor.instances", "Executors", COUNTS).filter(|_| !local),
        (path("keys.exponent").filter(|_| zipf))
            .map(|key| knob(&key, "Zipf exponent", "0.2 0.4 0.6 0.8 1 1.1 1.2 1.4 1.6 2")),
        Some(knob("spark.memory.fraction", "Pool fraction", SHARES)),
        Some(knob("spark.memory.storageFraction", "Storage fraction", SHARES)),
        near("spark.reducer.maxSizeInFlight", "Fetch window", "6m 12m 24m 48m 96m 192m 384m"),
        Some(knob("spark.sql.adaptive.enabled", "AQE", "false true")),
        near("spark.driver.memory", "Driver heap", HEAPS).filter(|_| !local),
    ];
    let movable = |knob: &PageSlider| knob.stops.len() > 1;
    let knobs: Vec<_> = knobs.into_iter().flatten().filter(movable).collect();
    let axes = first_two(&knobs);
    (knobs, axes)
}

/// The key that decides how many partitions the job's first shuffle has.
fn partitions_key(scenario: &Scenario) -> String {
    let steps = &scenario.steps;
    let overriding = steps.iter().position(|step| step.partitions.is_some() && !matches!(step.op, Op::Coalesce));
    match overriding {
        Some(index) => format!("step.{}.partitions", index + 1),
        None if steps.iter().any(|step| step.op.is_rdd()) => "spark.default.parallelism".into(),
        None => "spark.sql.shuffle.partitions".into(),
    }
}
