//! What counts as a secret, and its removal. Each reader cleans what it takes in, so no scenario,
//! logged run or message holds one, and no renderer has to know.

use regex::Regex;
use std::ops::Range;
use std::sync::LazyLock;

/// Stands where a secret stood. Spark's own mark ends the same.
pub const REDACTED: &str = "(redacted)";
/// Stands in a JVM option for a part that the text does not give, such as a log's path.
pub const UNKNOWN: &str = "(unknown)";
/// Shorter values would blank out ordinary words wherever they stand.
const MIN_TRACED_CHARS: usize = 6;
const MAX_TRACED: usize = 1_000;

/// Anywhere in a name, once its separators are gone.
const PARTS: [&str; 10] = [
    "secret",
    "password",
    "passwd",
    "passphrase",
    "token",
    "credential",
    "accesskey",
    "accountkey",
    "apikey",
    "privatekey",
];
/// As the last word of a name.
const ENDINGS: [&str; 12] =
    ["pass", "pwd", "pw", "auth", "authorization", "sas", "sig", "signature", "pat", "creds", "cookie", "dsn"];
/// Before `key`, these make it a key of data.
const DATA_KEYS: [&str; 10] = ["partition", "sort", "join", "primary", "foreign", "hot", "group", "row", "by", "null"];

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid pattern")
}

/// Such as `db`, `api` and `key` of `db.apiKey`.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut last = ' ';
    for c in name.chars() {
        if c.is_ascii_uppercase() && last.is_ascii_lowercase() {
            spaced.push(' ');
        }
        spaced.push(if c.is_ascii_alphabetic() { c.to_ascii_lowercase() } else { ' ' });
        last = c;
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}

/// Whether a setting, option, variable or parameter of this name holds a secret.
pub fn names_secret(name: &str) -> bool {
    let words = words(name.strip_prefix("-D").unwrap_or(name));
    let joined = words.concat().replace("tokeniz", "");
    PARTS.iter().any(|part| joined.contains(part))
        || match &words[..] {
            [.., before, last] if last == "key" => !DATA_KEYS.contains(&before.as_str()),
            [.., last] if last == "key" => name.starts_with("-D"),
            [.., last] => ENDINGS.contains(&last.as_str()) || words.iter().any(|word| word == "sas"),
            [] => false,
        }
}

fn is_plain(value: &str) -> bool {
    ["", "true", "false"].iter().any(|word| value.eq_ignore_ascii_case(word)) || value.ends_with(REDACTED)
}

/// The value that `rest` starts with. In a URL's query it ends at the next parameter.
fn value_at(rest: &str, in_query: bool) -> Range<usize> {
    let line = &rest[..rest.floor_char_boundary(4096)];
    let line = line.split('\n').next().unwrap_or_default();
    for quote in ["\\\"", "\"", "'"] {
        if let Some(inside) = line.strip_prefix(quote) {
            return quote.len()..quote.len() + inside.find(quote).unwrap_or(inside.len());
        }
    }
    if in_query && let Some(end) = line.strip_prefix('{').and_then(|braced| braced.find('}')) {
        return 1..end + 1;
    }
    let ends = |c: char| c.is_whitespace() || c == '`' || in_query && "&;".contains(c);
    let value = line.split(ends).next().unwrap_or_default();
    if value.starts_with(REDACTED) {
        return 0..0;
    }
    0..value.trim_end_matches([',', ';', ')', ']', '}', '"', '\'', '\\']).len()
}

/// Values that follow a secret's name: `-Ddb.pass=x`, `"token": "x"`, `?sig=x`, `--password x`.
fn named(text: &str) -> Vec<Range<usize>> {
    static HINT: LazyLock<Regex> =
        LazyLock::new(|| regex("(?i-u)secret|pass|pw|token|cred|key|auth|sas|sig|pat|cookie|dsn"));
    let in_name = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    let (mut found, mut next) = (Vec::new(), 0);
    while let Some(hint) = HINT.find_at(text, next) {
        let before = text[..hint.start()].trim_end_matches(in_name);
        let after = text[hint.end()..].trim_start_matches(in_name);
        next = text.len() - after.len();
        let name = &text[before.len()..next];
        let unquoted = after.trim_start_matches(['"', '\'', '\\']);
        let is_quoted = unquoted.len() < after.len();
        let spaced = unquoted.trim_start_matches([' ', '\t']);
        // In prose a bare word before a colon or a space introduces no value.
        let is_option = name.starts_with("--") || name.starts_with("spark.") && before.ends_with('\n');
        let lower = name.to_ascii_lowercase();
        let is_api_key =
            lower == "key" && ["API ", "api ", "Api ", "access ", "secret "].iter().any(|word| before.ends_with(word));
        let word = spaced.trim_start_matches([':', ' ']).split(char::is_whitespace).next().unwrap_or_default();
        let is_no_prose = word.len() >= 8 && word.contains(|c: char| c.is_ascii_digit());
        let is_label =
            is_quoted || is_no_prose || is_api_key || name.contains(['.', '_', '-']) || lower.contains("passw");
        let rest = match spaced.as_bytes().first() {
            Some(b'=') => spaced[1..].trim_start_matches('>'),
            Some(b':') if is_label => &spaced[1..],
            Some(b',') if is_quoted && name.contains('.') => &spaced[1..],
            Some(first) if is_option && *first != b'-' && spaced.len() < unquoted.len() => spaced,
            // As in SQL's `OPTIONS (password 'x')`, or a message's `API key 4f3a`.
            Some(b'\'' | b'"') if ["password", "secret"].contains(&lower.as_str()) && !is_quoted => spaced,
            Some(_) if is_api_key && is_no_prose => spaced,
            _ => continue,
        };
        if is_api_key || names_secret(name) {
            // `-Dpassword= -Dother` has none.
            let rest = if after.starts_with('=') { rest } else { rest.trim_start_matches([' ', '\t']) };
            let (start, value) = (text.len() - rest.len(), value_at(rest, before.ends_with(['?', '&', ';'])));
            next = start + value.end;
            found.push(start + value.start..next);
        }
    }
    found
}

/// Secrets that their own form gives away: in a URL, after `Bearer`, or with an issuer's prefix.
fn shaped(text: &str) -> impl Iterator<Item = Range<usize>> {
    static SHAPES: LazyLock<Regex> = LazyLock::new(|| {
        regex(
            r#"(?x)
            ://[^\x00-\x20/:@"']*:([^\x00-\x20"]+)@ | https?://([0-9A-Za-z_-]{16,})@ | :thin:[0-9A-Za-z_]+/([!-~]+)@
            | (?:Bearer|Basic)\x20([0-9A-Za-z._~+/=-]*[0-9=][0-9A-Za-z._~+/=-]*)
            | hooks\.slack\.com/services/([0-9A-Za-z/]+)
            | (-----BEGIN[A-Z\x20]*PRIVATE\x20KEY-----[^-"]*)
            | (?-u:\b)(A[KS]IA[0-9A-Z]{16} | eyJ[0-9A-Za-z_-]{8,}\.[0-9A-Za-z._-]{8,} | dapi[0-9a-f]{32}
              | (?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-|sk-|[sr]k_live_|sk_test_|AIza|hf_|ya29\.)[0-9A-Za-z_-]{16,})"#,
        )
    });
    SHAPES.captures_iter(text).filter_map(|found| Some(found.iter().skip(1).flatten().next()?.range()))
}

/// Long runs of mixed letters and digits, which in a setting's value are keys more often than not.
fn random(value: &str) -> impl Iterator<Item = Range<usize>> {
    static RUN: LazyLock<Regex> = LazyLock::new(|| regex("[0-9A-Za-z+]{20,}"));
    let is_mixed = |run: &str| {
        run.as_bytes().windows(2).filter(|pair| pair[0].is_ascii_digit() != pair[1].is_ascii_digit()).count() >= 5
    };
    RUN.find_iter(value).filter(move |run| is_mixed(run.as_str())).map(|run| run.range())
}

fn in_text(text: &str) -> Vec<Range<usize>> {
    named(text).into_iter().chain(shaped(text)).filter(|range| !is_plain(&text[range.clone()])).collect()
}

fn in_setting(name: &str, value: &str) -> Vec<Range<usize>> {
    match names_secret(name) && !is_plain(value.trim()) {
        true => std::iter::once(0..value.len()).collect(),
        false => in_text(value).into_iter().chain(random(value)).collect(),
    }
}

/// The secrets met so far. Each is cut out wherever else it turns up, as in an error's message.
#[derive(Debug, Default)]
pub struct Secrets(Vec<String>);

impl Secrets {
    pub fn learn_text(&mut self, text: &str) {
        self.learn(text, in_text(text));
    }

    pub fn learn_setting(&mut self, name: &str, value: &str) {
        // A random run alone may be an id, which other texts need.
        match names_secret(name) {
            true => self.learn(value, in_setting(name, value)),
            false => self.learn_text(value),
        }
    }

    fn learn(&mut self, text: &str, ranges: Vec<Range<usize>>) {
        for secret in ranges.into_iter().map(|range| text[range].trim()) {
            let is_new = self.0.len() < MAX_TRACED && !self.0.iter().any(|known| known == secret);
            if secret.len() >= MIN_TRACED_CHARS && is_new && !REDACTED.contains(secret) {
                self.0.push(secret.into());
            }
        }
    }

    /// Any text, without its secrets.
    pub fn text(&self, text: &str) -> String {
        self.cut(text, in_text(text))
    }

    /// A setting's value, without its secrets.
    pub fn value(&self, name: &str, value: &str) -> String {
        self.cut(value, in_setting(name, value))
    }

    fn cut(&self, text: &str, mut ranges: Vec<Range<usize>>) -> String {
        for secret in self.0.iter().filter(|secret| text.contains(*secret)) {
            ranges.extend(text.match_indices(secret).map(|(at, _)| at..at + secret.len()));
        }
        ranges.sort_by_key(|range| range.start);
        let (mut kept, mut next) = (String::new(), 0);
        for range in ranges {
            if range.start >= next {
                kept += &text[next..range.start];
                kept += REDACTED;
            }
            next = next.max(range.end);
        }
        kept + &text[next..]
    }
}

/// False for most texts, which then need no closer look.
pub fn may_hold_secret(text: &str) -> bool {
    !in_text(text).is_empty() || random(text).next().is_some()
}

/// The text without the secrets that it shows to be such.
pub fn redact(text: &str) -> String {
    Secrets::default().text(text)
}

/// The setting's value without the secrets that it or its name shows to be such.
pub fn redact_value(name: &str, value: &str) -> String {
    Secrets::default().value(name, value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_cut_out_and_its_neighbours_stay() {
        for text in [
            "-XX:+UseG1GC -Ddb.password=§ -Da=b",
            "-Ddb.pass=\"§\" -Dservice.apiKey='§'",
            "jdbc:postgresql://u:§@h/db",
            "jdbc:sqlserver://h;user=u;pwd=§;ssl=true",
            "https://h/c?sv=1&sig=§&se=2",
            "jdbc:oracle:thin:scott/§@h:1521",
            "run --api-key § --day 1",
            "{\"access_token\": \"§\"}",
            "Authorization: Bearer §",
            "401: invalid API key § for token: §",
            "USING jdbc OPTIONS (user 'me', password '§')",
            "conf.set(\"fs.azure.account.key.a\", \"§\")",
        ] {
            let redacted = redact(&text.replace('§', "hu#nt3r/2").replace("Bearer hu#", "Bearer hu"));
            assert_eq!(redacted, text.replace('§', REDACTED));
            assert_eq!(redact(&redacted), redacted);
        }
        assert_eq!(redact(&format!("key AKIA{} was refused", "Q7".repeat(8))), "key (redacted) was refused");
    }

    #[test]
    fn ordinary_text_is_left_alone() {
        for text in [
            "HashAggregate(keys=[token#1], functions=[count(1)])",
            "spark.shuffle.sort.bypassMergeThreshold=200 -Dtokenizer=bert -Dpath=/a partition_key=day",
            "The hot key: one user. A second pass: none. Each token, once.",
            "abfss://data@account.dfs.core.windows.net/a spark://host:7077 spark.authenticate.secret=true",
        ] {
            assert_eq!(redact(text), text);
        }
    }

    #[test]
    fn a_value_known_by_its_name_is_cut_from_other_texts() {
        let mut secrets = Secrets::default();
        secrets.learn_setting("spark.executorEnv.MAPS_KEY", "open sesame");
        assert_eq!(secrets.text("`open sesame` was refused"), "`(redacted)` was refused");
    }
}
