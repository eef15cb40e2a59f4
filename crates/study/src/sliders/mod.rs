//! The page's sliders: which keys get one, and the values that each stops at.

mod boundary;
mod candidates;

use crate::compare::diff;
use crate::lesson::Page;
use crate::scenario::{Dimension, InputError, Scenario};
use crate::sweep::{significant, to_label};
use crate::units::format_bytes;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

/// What `Scenario::with` takes for a key that is left to Spark.
const UNSET: &str = "default";
const VARIANT: &str = "variant";
/// Spark works these out from other settings, so while unset they follow the other sliders.
const DERIVED: [&str; 2] = ["spark.executor.memoryOverhead", "spark.buffer.pageSize"];

/// What a job's page offers. Choosing them takes runs, so a page asks once and keeps them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Controls {
    /// The most telling first.
    pub sliders: Vec<Control>,
    /// The keys that span the map, across and then up.
    pub axes: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Control {
    pub key: String,
    pub label: String,
    pub values: Vec<String>,
    pub kind: ControlKind,
    /// For an unknown, why it is one.
    pub why: String,
    /// For an unknown, the one stage that it bears on.
    pub stage: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ControlKind {
    Free,
    /// Moving it cannot win the challenge.
    Locked,
    /// An input that nobody measured.
    Unknown,
}

impl Control {
    fn new<V: ToString>(key: &str, label: &str, values: impl IntoIterator<Item = V>) -> Self {
        let values = values.into_iter().map(|value| value.to_string()).collect();
        Self { key: key.into(), label: label.into(), values, kind: ControlKind::Free, why: String::new(), stage: None }
    }
}

impl Controls {
    pub fn of_lesson(page: &Page) -> Self {
        let control = |slider: &crate::lesson::Slider| Control {
            kind: if slider.locked { ControlKind::Locked } else { ControlKind::Free },
            ..Control::new(&slider.key, &slider.label, &slider.values)
        };
        let sliders = Vec::from_iter(page.sliders.iter().map(control));
        let first_two = || sliders.iter().take(2).map(|slider| slider.key.clone()).collect();
        Self { axes: page.map.clone().map_or_else(first_two, Vec::from), sliders }
    }

    /// Those that bear on the job's trouble come first, with ranges that reach across its boundary.
    pub fn of_scenario(scenario: &Scenario) -> Self {
        let mut controls = boundary::ranked(scenario);
        for unknown in candidates::unknowns(scenario) {
            // One that is also a usual slider, such as a hot key's share, keeps the range that shows the boundary.
            match controls.sliders.iter_mut().find(|control| control.key == unknown.key) {
                Some(usual) => *usual = Control { values: std::mem::take(&mut usual.values), ..unknown },
                None => controls.sliders.push(unknown),
            }
        }
        controls
    }

    /// The sliders as they rest under the variant of these changes, with a stop for each other change.
    pub fn sliders(&self, scenario: &Scenario, changes: &[(String, String)]) -> Result<Vec<PageSlider>, InputError> {
        let resting = scenario.with(&Vec::from_iter(changes.iter().filter(|change| change.0 == VARIANT).cloned()))?;
        let mut controls = self.sliders.clone();
        for (key, value) in changes {
            match controls.iter_mut().find(|control| control.key == *key) {
                Some(control) if control.values.contains(value) => {}
                Some(control) => control.values.push(value.clone()),
                None => controls.push(Control::new(key, &candidates::label(key), [value])),
            }
        }
        let slider =
            |control: &Control| PageSlider::new(if control.key == VARIANT { scenario } else { &resting }, control);
        Ok(controls.par_iter().map(slider).filter(|slider| slider.stops.len() > 1).collect())
    }
}

#[derive(Serialize)]
pub struct PageSlider {
    key: String,
    label: String,
    kind: ControlKind,
    why: String,
    stage: Option<u32>,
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
            (Some((_, factor)), _) if key == "growth.factor" => format!("{factor}×"),
            (Some((Dimension::Bytes, bytes)), _) if bytes > 1024.0 && bytes % 1024.0 > 0.0 => {
                format_bytes(bytes as u64)
            }
            (Some((dimension, number)), _) => to_label(dimension, number),
            (None, UNSET) if key == "variant" => "as written".into(),
            (None, UNSET) if key.contains(".hot.") => "none".into(),
            (None, UNSET) => "auto".into(),
            (None, "true") => "on".into(),
            (None, "false") => "off".into(),
            (None, options) if key.ends_with("JavaOptions") => options
                .rsplit("MaxDirectMemorySize=")
                .next()
                .and_then(|rest| rest.split(' ').next())
                .unwrap_or("")
                .into(),
            (None, word) => word.replace('_', " "),
        };
        Self { value: value.into(), text, number: quantity.map(|(_, number)| number) }
    }
}

impl PageSlider {
    /// Has those of the values that the scenario accepts, and the scenario's own among them.
    fn new(scenario: &Scenario, Control { key, label, values, kind, why, stage }: &Control) -> Self {
        let stop = |value: &String| Some(SliderStop::new(&scenario.with(&[(key, value)]).ok()?, key, value));
        let mut stops: Vec<SliderStop> = values.iter().filter_map(stop).collect();
        if stops.iter().all(|stop| stop.number.is_some()) {
            stops.sort_by(|a, b| a.number.unwrap_or(0.0).total_cmp(&b.number.unwrap_or(0.0)));
        }
        let follows = DERIVED.contains(&key.as_str()) && scenario.conf.given(key).is_none();
        let own = scenario.value(key).filter(|_| !follows);
        let own = own.or_else(|| (key == VARIANT).then(|| plain_variant(scenario))?);
        let own = SliderStop::new(scenario, key, own.as_deref().unwrap_or(UNSET));
        let is_own = |stop: &SliderStop| stop.value == own.value || (own.number.is_some() && stop.number == own.number);
        let at = stops.iter().position(is_own).unwrap_or_else(|| {
            let at = stops.iter().take_while(|s| s.number < own.number).count();
            stops.insert(at, own);
            at
        });
        Self {
            key: key.clone(),
            label: label.clone(),
            kind: *kind,
            why: why.clone(),
            stage: *stage,
            value: stops[at].value.clone(),
            stops,
        }
    }

    fn home(&self) -> usize {
        self.stops.iter().position(|stop| stop.value == self.value).unwrap_or(0)
    }
}

/// A variant that changes nothing, and so is the scenario's own name among its variants.
fn plain_variant(scenario: &Scenario) -> Option<String> {
    let changes_nothing =
        |name: &&String| (scenario.variant(name)).is_ok_and(|variant| diff(scenario, &variant).is_empty());
    let mut names = scenario.study.variants.iter().map(|variant| &variant.name);
    names.find(changes_nothing).cloned()
}
