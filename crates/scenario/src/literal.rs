//! A value on its way into a scenario.

use super::{InputError, Scenario};
use crate::units::format_count;
use std::fmt;

#[derive(Clone, Debug, PartialEq)]
pub enum Literal {
    Text(String),
    /// A number or a flag, spelt as the file will have it.
    Plain(String),
    List(Vec<Literal>),
    Table(Vec<(String, Literal)>),
}

impl Literal {
    pub fn text(text: &str) -> Self {
        Self::Text(text.into())
    }

    pub fn plain(value: impl fmt::Display) -> Self {
        Self::Plain(value.to_string())
    }

    /// With its thousands set apart.
    pub fn count(count: u64) -> Self {
        Self::Plain(format_count(count).replace(',', "_"))
    }

    /// With six significant digits, and always a decimal point or an exponent.
    pub fn figure(value: f64) -> Self {
        Self::Plain(format!("{:?}", format!("{value:.5e}").parse().unwrap_or(value)))
    }

    /// With all its digits.
    pub fn exact(value: f64) -> Self {
        Self::plain(toml_edit::Value::from(value))
    }

    pub fn texts(texts: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self::List(texts.into_iter().map(|text| Self::text(text.as_ref())).collect())
    }

    /// Without quotes; `None` for a list or a table.
    pub fn scalar(&self) -> Option<&str> {
        match self {
            Self::Text(text) | Self::Plain(text) => Some(text),
            _ => None,
        }
    }

    pub(crate) fn to_toml(&self) -> String {
        match self {
            Self::Text(text) => quoted(text),
            Self::Plain(text) => text.clone(),
            Self::List(items) => format!("[{}]", Vec::from_iter(items.iter().map(Self::to_toml)).join(", ")),
            Self::Table(entries) => {
                let entry = |(key, value): &(String, Self)| format!("{} = {}", quoted(key), value.to_toml());
                format!("{{ {} }}", Vec::from_iter(entries.iter().map(entry)).join(", "))
            }
        }
    }
}

pub(crate) fn quoted(text: &str) -> String {
    toml::Value::from(text).to_string()
}

impl Scenario {
    /// As `with`, for one list or table that goes to each of these paths.
    #[doc(hidden)]
    pub fn with_literal(&self, paths: &[String], value: &Literal) -> Result<Self, InputError> {
        let text = value.to_toml();
        self.with(&Vec::from_iter(paths.iter().map(|path| (path, &text))))
    }
}
