//! The generated parts of the manual. A test fails while any is out of date.

pub mod accuracy;
mod advice_record;
mod commands;
mod plot;

use anyhow::Result;
use shufflesim::draw::Fonts;
use shufflesim_testing::{in_workspace, read};

const MARK: &str = "<!-- Generated: cargo xtask docs -->\n";
const END: &str = "\n<!-- End of generated text -->";

/// The page with these texts, each from its mark to the end mark or the page's end.
fn page(path: &'static str, texts: &[String]) -> (&'static str, String) {
    let old = read(path);
    let parts = Vec::from_iter(old.split(MARK));
    assert_eq!(parts.len(), texts.len() + 1, "{path} has another number of marks");
    let filled =
        |(text, part): (&String, &&str)| format!("{MARK}{text}{}", part.find(END).map_or("", |end| &part[end..]));
    (path, parts[0].to_owned() + &String::from_iter(texts.iter().zip(&parts[1..]).map(filled)))
}

fn profile() -> String {
    let schema = shufflesim::json_schema();
    let constants = schema["properties"]["profile"]["properties"].as_object().into_iter().flatten();
    let row = |(name, field): (&String, &serde_json::Value)| {
        vec![
            format!("`{name}`"),
            field["default"].as_f64().unwrap().to_string(),
            field["description"].as_str().unwrap().into(),
        ]
    };
    format!("\n{}", crate::score::table(&["Constant", "Value", "Meaning"], constants.map(row)))
}

fn files() -> [(&'static str, String); 7] {
    [
        page("docs/reference/scenario.md", &[shufflesim_scenario::reference::page()]),
        page("docs/reference/settings.md", &[shufflesim_model::conf::reference::page()]),
        page("docs/reference/commands.md", &[commands::page()]),
        page("docs/model.md", &[profile()]),
        page("docs/accuracy.md", &accuracy::sections()),
        ("crates/render/src/report/first-tries.json", accuracy::for_reports()),
        ("crates/render/src/report/screen/advice-record.json", advice_record::json()),
    ]
}

pub fn write() -> Result<()> {
    files().iter().try_for_each(|(path, text)| std::fs::write(in_workspace(path), text))?;
    Ok(std::fs::write(in_workspace("docs/accuracy.png"), plot::predicted_against_real().png(&Fonts::default())?.bytes)?)
}

#[test]
fn the_generated_pages_are_current() {
    for (path, text) in files() {
        assert!(read(path) == text, "{path} is out of date. Run: cargo xtask docs");
    }
    plot::predicted_against_real().assert_legible();
}
