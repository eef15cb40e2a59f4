//! Keeps secrets and control characters out of every text that is taken from a log.

use super::{Folder, wire};
use std::collections::BTreeMap;

/// Spark's own `spark.redaction.regex`, and the words that it misses.
const SECRET_WORDS: [&str; 10] = [
    "secret",
    "password",
    "passwd",
    "token",
    "credential",
    "accesskey",
    "access.key",
    "access_key",
    "account.key",
    "apikey",
];
/// Shorter values, such as `true`, would blank out ordinary words.
const MIN_SECRET_CHARS: usize = 6;
const MAX_MESSAGE_CHARS: usize = 450;

pub(super) fn names_secret(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    SECRET_WORDS.iter().any(|word| text.contains(word))
}

impl Folder {
    pub(super) fn clean(&self, text: &str) -> String {
        let hidden = |text: String, secret: &String| text.replace(secret, "(redacted)");
        let text = self.secrets.iter().fold(text.to_owned(), hidden);
        text.replace(char::is_control, " ")
    }

    /// One short line, without the stack trace.
    pub(super) fn message<'t>(&self, text: &'t str) -> String {
        let before = |text: &'t str, mark| text.split(mark).next().unwrap_or_default();
        let text = before(before(text, "\n\tat "), "Driver stacktrace:");
        // A Python traceback ends with what went wrong.
        let text = match text.split_once("Traceback (most recent") {
            Some((head, trace)) => {
                self.clean(&format!("{head} {}", trace.trim_end().lines().last().unwrap_or_default()))
            }
            None => self.clean(text),
        };
        let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
        match line.char_indices().nth(MAX_MESSAGE_CHARS) {
            Some((end, _)) => format!("{} …", &line[..line[..end].rfind(' ').unwrap_or(end)]),
            None => line,
        }
    }

    /// The properties that hold no secret. The secrets are kept to be cut from other texts.
    pub(super) fn without_secrets(&mut self, properties: wire::Properties) -> BTreeMap<String, String> {
        let mut kept = BTreeMap::new();
        let mut secrets = Vec::new();
        for (key, value) in properties {
            let Some(value) = value else { continue };
            if names_secret(&key) {
                secrets.push(value);
            } else if names_secret(&value) {
                // JVM options and URLs hold secrets among other things.
                let pairs = value.split([' ', '&', ';', '?']).filter_map(|word| word.split_once('='));
                secrets.extend(pairs.filter(|pair| names_secret(pair.0)).map(|pair| pair.1.to_owned()));
                let rest: Vec<&str> = value.split(' ').filter(|word| !names_secret(word)).collect();
                kept.insert(key, rest.join(" "));
            } else {
                kept.insert(key, value);
            }
        }
        for secret in secrets {
            if secret.len() >= MIN_SECRET_CHARS && !self.secrets.contains(&secret) {
                self.secrets.push(secret);
            }
        }
        kept.iter().map(|(key, value)| (self.clean(key), self.clean(value))).collect()
    }
}
