//! A comparison of two figures, such as `after.disk_spill > 2 * before.disk_spill`.

use super::figure::{LessonFigure, Runs};
use crate::result::FailureKind;
use crate::units::{GIB, KIB, MIB};
use std::cmp::Ordering;

#[derive(Clone, Debug, serde::Deserialize)]
#[serde(try_from = "String")]
pub struct Condition {
    pub text: String,
    left: String,
    /// Empty for `has`, which looks for a word within a text.
    accepted: &'static [Ordering],
    factor: f64,
    right: String,
}

impl TryFrom<String> for Condition {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        use Ordering::{Equal, Greater, Less};
        let malformed = || {
            format!(
                "`{text}` should read like `after.disk_spill == 0` or `after.runtime < 0.5 * before.runtime`, with spaces, and one of == != < <= > >= has"
            )
        };
        let (left, sign, factor, right) = match text.split_whitespace().collect::<Vec<_>>()[..] {
            [left, sign, right] => (left, sign, "1", right),
            [left, sign, factor, "*", right] => (left, sign, factor, right),
            _ => return Err(malformed()),
        };
        Ok(Self {
            left: left.into(),
            accepted: match sign {
                "==" => &[Equal],
                "!=" => &[Less, Greater],
                "<" => &[Less],
                "<=" => &[Less, Equal],
                ">" => &[Greater],
                ">=" => &[Greater, Equal],
                "has" => &[],
                _ => return Err(malformed()),
            },
            factor: factor.parse().map_err(|_| malformed())?,
            right: right.into(),
            text,
        })
    }
}

/// A number, a size such as `512m`, a figure of a run, or a word.
fn term(text: &str, runs: &Runs) -> Result<LessonFigure, String> {
    if text.starts_with(|c: char| c.is_ascii_digit()) {
        let number = text.trim_end_matches(char::is_alphabetic);
        let unit = match &text[number.len()..] {
            "" => Some(1),
            "k" => Some(KIB),
            "m" => Some(MIB),
            "g" => Some(GIB),
            _ => None,
        };
        return match (number.parse::<f64>(), unit) {
            (Ok(number), Some(unit)) => Ok(LessonFigure::Number(number * unit as f64)),
            _ => Err(format!("`{text}` is no number, or size in k, m or g")),
        };
    }
    if text.contains('.') {
        return runs.value(text);
    }
    Ok(LessonFigure::Word(text.into()))
}

impl Condition {
    /// A misspelt word equals nothing, so it would pass for a wrong choice or a true `!=`.
    fn check_word(&self, right: &LessonFigure) -> Result<(), String> {
        let LessonFigure::Word(word) = right else { return Ok(()) };
        let (is_known, examples) = match self.left.split_once('.').map(|(_, figure)| figure) {
            Some("outcome") => (
                ["success", "refused"].contains(&word.as_str()) || FailureKind::named(word).is_some(),
                "success, refused, or a failure such as heap_oom",
            ),
            Some("writer") => {
                (["bypass", "serialized", "sort", "none"].contains(&word.as_str()), "bypass, serialized, sort or none")
            }
            Some("standing") => (
                ["succeeds", "marginal", "retries", "fails"].contains(&word.as_str()),
                "succeeds, marginal, retries or fails",
            ),
            _ => return Ok(()),
        };
        if is_known { Ok(()) } else { Err(format!("in `{}`, `{word}` should be {examples}", self.text)) }
    }

    /// Whether it is about the settings alone, and so means the same of a job that dies.
    pub fn needs_no_result(&self) -> bool {
        self.left.split_once('.').is_some_and(|(_, figure)| super::figure::is_of_settings(figure))
    }

    pub fn holds(&self, runs: &Runs) -> Result<bool, String> {
        let left = runs.value(&self.left)?;
        if self.accepted.is_empty() {
            return Ok(left.to_string().contains(&self.right));
        }
        let right = term(&self.right, runs)?;
        self.check_word(&right)?;
        let order = match (&left, &right, left.number().zip(right.number())) {
            (_, _, Some((left, right))) => left.total_cmp(&(right * self.factor)),
            (LessonFigure::Word(left), LessonFigure::Word(right), _) => left.cmp(right),
            _ => return Err(format!("`{}` compares a word with a number", self.text)),
        };
        Ok(self.accepted.contains(&order))
    }

    /// Such as `1.2 GiB against 800 MiB`, before any factor.
    pub fn sides(&self, runs: &Runs) -> Result<String, String> {
        let left = self.found(runs)?;
        Ok(match runs.value(&self.right) {
            Ok(right) => format!("{left} against {right}"),
            Err(_) => format!("it is {left}"),
        })
    }

    /// The value of its left side, to show beside the verdict.
    pub fn found(&self, runs: &Runs) -> Result<LessonFigure, String> {
        runs.value(&self.left)
    }
}

pub fn all_hold(conditions: &[Condition], runs: &Runs) -> Result<bool, String> {
    let mut each = conditions.iter();
    each.try_fold(true, |all, condition| Ok(condition.holds(runs)? && all))
}
