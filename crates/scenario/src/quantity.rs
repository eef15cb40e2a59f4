//! The values of keys as numbers, for whoever varies them.

use super::Scenario;
use super::field::Holds;
use super::path::{self, KeyPath};
use super::tree::TreeNode;
use crate::conf::{self, Kind};
use crate::units::{parse_number, parse_spark_size, parse_spark_time};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dimension {
    Bytes,
    Seconds,
    Whole,
    Real,
}

/// What a numeric key measures, and `text` as such a number if it is one.
pub fn read(root: &TreeNode, key: &str, text: Option<&str>) -> Option<(Dimension, Option<f64>)> {
    if key == "heap_share" {
        return Some((Dimension::Real, text.and_then(parse_number)));
    }
    if path::is_path(key) {
        let holds = match KeyPath::resolve(root, key).ok()?.holds {
            Holds::List(item, _) => *item,
            holds => holds,
        };
        let dimension = match holds {
            Holds::Size(..) => Dimension::Bytes,
            Holds::Time => Dimension::Seconds,
            Holds::Count(..) => Dimension::Whole,
            Holds::Number(..) => Dimension::Real,
            _ => return None,
        };
        return Some((dimension, text.and_then(|text| holds.number(text.trim_matches(['[', ']'])))));
    }
    let text = text.unwrap_or_default();
    Some(match conf::find(key)?.kind {
        Kind::Size { bare_bytes, .. } => {
            (Dimension::Bytes, parse_spark_size(text, bare_bytes).map(|n| n as f64 * bare_bytes as f64))
        }
        Kind::Time { bare_micros, .. } => {
            (Dimension::Seconds, parse_spark_time(text, bare_micros).map(|n| n as f64 * bare_micros as f64 / 1e6))
        }
        Kind::Int { .. } => (Dimension::Whole, parse_number(text)),
        Kind::Float { .. } => (Dimension::Real, parse_number(text)),
        _ => return None,
    })
}

impl Scenario {
    /// What a key of `with` measures, whether or not it is set; `None` for words.
    pub fn dimension(&self, key: &str) -> Option<Dimension> {
        Some(read(&self.root, key, None)?.0)
    }

    /// The value in force, in bytes, in seconds or as a plain number.
    pub fn quantity(&self, key: &str) -> Option<(Dimension, f64)> {
        let (dimension, number) = read(&self.root, key, Some(&self.value(key)?))?;
        Some((dimension, number?))
    }
}
