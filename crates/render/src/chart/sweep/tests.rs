//! Set `SHUFFLESIM_DRAW` to a folder to look at these charts.

use super::regions::Regions;
use super::ruler::Ruler;
use super::{Mark, Panel, sweep_chart, sweep_charts};
use crate::chart::{Chart, Fonts, Plot, Rect};
use crate::sweep::invented::{HEAP, LONG_NAME, SALT, sweep};

fn check(name: &str, chart: &Chart) {
    if let Some(folder) = std::env::var_os("SHUFFLESIM_DRAW") {
        let path = std::path::Path::new(&folder).join(format!("{name}.png"));
        std::fs::write(path, chart.png(&Fonts::default()).unwrap().bytes).unwrap();
    }
    chart.assert_legible();
    assert!(!chart.svg().contains("<b>"), "a name became markup in {name}");
}

#[test]
fn no_text_is_clipped_or_collides_in_awkward_sweeps() {
    let variants = format!("base,lean,{LONG_NAME}");
    type Axes<'a> = &'a [(&'a str, &'a str)];
    let cases: &[(&str, Axes, u32)] = &[
        ("one-axis", &[(HEAP, "2g..128g:x2")], 1),
        ("odds", &[(HEAP, "8g..32g:2g")], 20),
        ("one-value", &[(HEAP, "16g")], 1),
        ("forty-values", &[(SALT, "1..40:1")], 1),
        ("all-fail", &[(HEAP, "1g..4g:1g")], 1),
        ("all-refused", &[(HEAP, "100g,200g")], 1),
        ("none-fail", &[(HEAP, "32g..64g:8g")], 1),
        ("words", &[("variant", &variants)], 5),
        ("variants", &[(HEAP, "4g..64g:x2"), ("variant", &variants)], 1),
        ("map", &[(SALT, "1..256:x2"), (HEAP, "2g..128g:x2")], 1),
        ("map-odds", &[(SALT, "1..64:x2"), (HEAP, "4g..32g:4g")], 10),
        ("map-dense", &[(SALT, "1..40:1"), (HEAP, "1g..40g:1g")], 1),
        ("map-all-fail", &[(SALT, "1,2"), (HEAP, "1g,2g")], 1),
        ("map-one-cell", &[(SALT, "64"), (HEAP, "8g")], 1),
        ("map-of-words", &[("spark.io.compression.codec", "lz4,zstd"), ("variant", &variants)], 1),
    ];
    for (name, axes, seeds) in cases {
        for (ending, chart) in sweep_charts(&sweep(axes, *seeds), &[]) {
            check(&format!("{name}{ending}"), &chart);
        }
    }
}

#[test]
fn marks_off_the_grid_and_chosen_panels_are_drawn() {
    let panels = [Panel::Cost, Panel::Runtime, Panel::Memory, Panel::Spill];
    let axes = [(HEAP, "4g..64g:x2"), (SALT, "1..64:x2")];
    for count in [1, 2] {
        let marks = [("before", ["6g", "3"]), ("after", ["24g", "20"])]
            .map(|(label, values)| Mark { label: label.into(), values: values.map(String::from).into() });
        let chart = sweep_chart(&sweep(&axes[..count], 1), &marks, &panels);
        check(&format!("marks-{count}"), &chart);
        for words in ["\nbefore\n", "\nafter\n", "Cost (GB-hours)"] {
            assert!(chart.svg().contains(words), "{words}");
        }
    }
}

#[test]
fn the_regions_of_a_map_cover_it_exactly() {
    for (salts, heaps) in [("1..256:x2", "2g..128g:x2"), ("1,200", "1g,128g"), ("8", "4g,64g")] {
        let sweep = sweep(&[(SALT, salts), (HEAP, heaps)], 3);
        let rulers = [0, 1].map(|axis| Ruler::new(&sweep.axes[axis]));
        let plot = Plot::new(Rect::new(0.0, 0.0, 600.0, 500.0), rulers[0].scale(""), rulers[1].scale(""));
        let patches = Regions::of(&sweep, &rulers, &plot).patches;
        let areas = patches.iter().map(|patch| {
            let sides = patch.corners.iter().zip(patch.corners.iter().cycle().skip(1));
            sides.map(|(a, b)| (a.0 * b.1 - b.0 * a.1) / 2.0).sum::<f64>().abs()
        });
        let whole = plot.area.width() * plot.area.height();
        assert!((areas.sum::<f64>() / whole - 1.0).abs() < 1e-9);
    }
}
