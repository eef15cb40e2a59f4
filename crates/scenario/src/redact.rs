//! A scenario's text without secrets. All that is read, shown or saved comes from this text.

use super::literal::quoted;
use crate::conf::{self, Kind};
use crate::secrets::{Secrets, may_hold_secret, redact};
use std::ops::Range;
use toml::de::{DeTable, DeValue};

/// Keys whose text means nothing to the simulation, so that a known secret can be cut from it.
const PROSE: [&str; 6] = ["description", "why", "measure", "line", "table", "operator"];

struct Scalar<'a> {
    span: Range<usize>,
    text: &'a str,
    /// Its dotted key, from the top of the file.
    path: String,
}

impl Scalar<'_> {
    /// The Spark setting that it is a value of, in `[conf]`, `[sweep]` or a variant.
    fn setting(&self) -> Option<&str> {
        let named = self.path.find(".spark.").map(|at| &self.path[at + 1..]);
        self.path.strip_prefix(".conf.").or(named.filter(|_| !self.path.contains(".source.")))
    }
}

fn gather<'a>(value: &'a DeValue, span: Range<usize>, path: &str, file: &'a str, into: &mut Vec<Scalar<'a>>) {
    match value {
        DeValue::Table(table) => {
            for (key, value) in table {
                gather(value.get_ref(), value.span(), &format!("{path}.{}", key.get_ref()), file, into);
            }
        }
        DeValue::Array(items) => items.iter().for_each(|item| gather(item.get_ref(), item.span(), path, file, into)),
        DeValue::String(text) => into.push(Scalar { span, text, path: path.into() }),
        _ if path.starts_with(".conf.") => into.push(Scalar { text: &file[span.clone()], span, path: path.into() }),
        _ => {}
    }
}

/// The same TOML, but for the values and comments that held secrets.
pub fn without_secrets(file: &str) -> String {
    if !may_hold_secret(file) {
        return file.into();
    }
    let mut secrets = Secrets::default();
    let Ok(table) = DeTable::parse(file) else {
        // Its error will show a line of it.
        secrets.learn_text(file);
        return secrets.text(file);
    };
    let (root, mut scalars) = (DeValue::Table(table.into_inner()), Vec::new());
    gather(&root, 0..0, "", file, &mut scalars);
    scalars.sort_by_key(|scalar| scalar.span.start);
    for scalar in &scalars {
        secrets.learn_setting(scalar.setting().unwrap_or_default(), scalar.text);
    }
    let comments = |between: &str| -> String {
        let clean = |line: &str| match line.split_once('#') {
            Some((code, comment)) if code.matches(['"', '\'']).count() % 2 == 0 => {
                format!("{code}#{}", secrets.text(comment))
            }
            _ => line.into(),
        };
        between.split('\n').map(clean).collect::<Vec<_>>().join("\n")
    };
    let (mut kept, mut next) = (String::new(), 0);
    for scalar in &scalars {
        let is_prose = scalar.path == ".name" || PROSE.contains(&scalar.path.rsplit('.').next().unwrap_or_default());
        let clean = match scalar.setting() {
            Some(name) if conf::find(name).is_none_or(|it| matches!(it.kind, Kind::Text)) => {
                secrets.value(name, scalar.text)
            }
            _ if is_prose => secrets.text(scalar.text),
            _ => redact(scalar.text),
        };
        kept += &comments(&file[next..scalar.span.start]);
        kept += &if clean == scalar.text { file[scalar.span.clone()].into() } else { quoted(&clean) };
        next = scalar.span.end;
    }
    kept + &comments(&file[next..])
}
