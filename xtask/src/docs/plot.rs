//! Predicted against real, a dot for each recording.

use crate::score::quantile;
use crate::score::scenarios::{FIGURES, ScoredRecording, cases, errors, value};
use shufflesim_render::chart::{Canvas, Chart, MARGIN, Plot, Rect, Scale, Stroke, Swatch, Unit, palette};

const PANELS: [(&str, Unit); 4] = [
    ("memory_spill_bytes", Unit::Bytes),
    ("max_task_peak_execution_bytes", Unit::Bytes),
    ("peak_executor_rss_bytes", Unit::Bytes),
    ("runtime_s", Unit::Seconds),
];
const PANEL_HEIGHT: f64 = 340.0;
const GAP: f64 = 36.0;

pub fn predicted_against_real() -> Chart {
    let all: Vec<&ScoredRecording> = cases().iter().collect();
    let [spill, _, resident, runtime] = PANELS.map(|(field, _)| 100.0 * quantile(&errors(&all, field), 0.5));
    let mut canvas = Canvas::new(1000.0);
    let title = format!(
        "Over all recordings, the median error is {spill:.0}% for spill, {resident:.0}% for resident memory and {runtime:.0}% for runtime"
    );
    let top = canvas.heading(
        &title,
        "Jobs that succeeded both on real Spark and in the simulator, where both figures are above zero",
    );
    let (fitted, other, equal) = (palette::RESERVED.tint(0.6), palette::RUNTIME, Stroke::dashed(palette::MUTED, 1.0));
    let width = (canvas.inner_width() - GAP) / 2.0;
    for (index, (field, unit)) in PANELS.into_iter().enumerate() {
        let dots: Vec<(f64, f64, bool)> =
            (cases().iter().filter(|case| case.real["outcome"] == "success" && case.simulated["outcome"] == "success"))
                .map(|case| (value(&case.real, field), value(&case.simulated, field), case.is_after_the_fit))
                .filter(|dot| dot.0 > 0.0 && dot.1 > 0.0)
                .collect();
        let values = || dots.iter().flat_map(|dot| [dot.0, dot.1]);
        let (low, high) = (values().fold(f64::INFINITY, f64::min) / 1.2, values().fold(0.0, f64::max) * 1.2);
        let label = FIGURES.iter().find(|figure| figure.field == field).unwrap().label;
        let scale = |side: &str| Scale::log(&format!("{label}, {side}"), low, high, unit);
        let frame = Rect::new(
            MARGIN + (index % 2) as f64 * (width + GAP),
            top + (index / 2) as f64 * (PANEL_HEIGHT + GAP / 2.0),
            width,
            PANEL_HEIGHT,
        );
        let plot = Plot::new(frame, scale("real"), scale("simulated"));
        plot.grid(&mut canvas);
        canvas.line(&[plot.at(low, low), plot.at(high, high)], equal);
        for (real, simulated, is_after_the_fit) in dots {
            canvas.dot(plot.at(real, simulated), 3.5, if is_after_the_fit { other } else { fitted });
        }
        plot.axes(&mut canvas);
    }
    let entries = [
        (Swatch::Dot(other), "recorded after the constants were fitted"),
        (Swatch::Dot(fitted), "recorded before"),
        (Swatch::Line(equal), "simulated equals real"),
    ];
    let bottom =
        canvas.legend(top + 2.0 * PANEL_HEIGHT + GAP, &entries.map(|(swatch, name)| (swatch, name.to_owned())));
    canvas.finish(bottom)
}
