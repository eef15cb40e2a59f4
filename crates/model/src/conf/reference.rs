//! Generates the tables of docs/reference/settings.md.

use super::SparkVersion;
use super::names::DEAD;
use super::setting::{Fallback, Setting};
use super::table::TOPICS;

fn row(setting: &Setting) -> String {
    let shown = |text: &str| match text {
        "2147483647" | "9223372036854775807" => "no limit".into(),
        _ => format!("`{}`", text.trim_start_matches("org.apache.spark.serializer.")),
    };
    let mut default = match setting.default {
        Fallback::Is(text) => shown(text),
        Fallback::SameAs(other) => format!("as `{other}`"),
        Fallback::Unset => "unset".into(),
    };
    if let Some((until, text)) = setting.earlier.filter(|(until, _)| *until > setting.since) {
        default += &format!("; {} before {until}", shown(text));
    }
    let mut about = format!("{}.", setting.about);
    if setting.since > SparkVersion::OLDEST {
        about += &format!(" From Spark {}.", setting.since);
    }
    if !setting.old_names.is_empty() {
        about += &format!(" Once `{}`.", setting.old_names.join("`, `"));
    }
    if !setting.modelled {
        about += " **No effect here.**";
    }
    format!("| `{}` | {default} | {} | {about} |\n", setting.name, setting.bare_unit())
}

pub fn page() -> String {
    let mut page = String::new();
    for (topic, settings) in TOPICS {
        page += &format!("\n## {topic}\n\n| Setting | Default | Bare unit | Meaning |\n| --- | --- | --- | --- |\n");
        page.extend(settings.iter().map(row));
    }
    page += "\n## Settings that do nothing in Spark\n\n| Setting | Status |\n| --- | --- |\n";
    page.extend(DEAD.iter().map(|(name, why)| format!("| `{name}` | It {why}. |\n")));
    page
}
