//! One Spark setting: how its text is read, and its default in each release.

use super::SparkVersion;
use crate::units::{self, KIB, MIB, format_size, quote};

#[derive(Clone, Copy, Debug)]
pub enum Kind {
    /// `bare_bytes` is the unit of a number without one; the value is truncated to it.
    Size {
        bare_bytes: u64,
        min: i64,
        max: i64,
    },
    Time {
        bare_micros: u64,
        min_s: f64,
    },
    Int {
        min: i64,
        max: i64,
    },
    Float {
        min: f64,
        max: f64,
    },
    Flag,
    Word(&'static [&'static str]),
    Text,
}

#[derive(Clone, Debug, PartialEq)]
pub enum SettingValue {
    Bytes(i64),
    Seconds(f64),
    Int(i64),
    Float(f64),
    Flag(bool),
    Text(String),
}

#[derive(Clone, Copy, Debug)]
pub enum Fallback {
    Is(&'static str),
    /// The value of another setting.
    SameAs(&'static str),
    /// Unset, or computed from other settings.
    Unset,
}

#[derive(Debug)]
pub struct Setting {
    pub name: &'static str,
    pub kind: Kind,
    pub default: Fallback,
    /// The default before a release, or what reproduces those releases if they lack the setting.
    pub earlier: Option<(SparkVersion, &'static str)>,
    /// The first release that reads it.
    pub since: SparkVersion,
    pub old_names: &'static [&'static str],
    /// Releases before this know it only by the first of its old names.
    pub named_since: SparkVersion,
    /// Releases before this take its size only as a plain count of bytes, and its factor only as a whole number.
    pub units_since: SparkVersion,
    /// Whether a simulation reads it.
    pub modelled: bool,
    pub about: &'static str,
}

impl Setting {
    pub(super) const fn new(name: &'static str, kind: Kind, default: &'static str, about: &'static str) -> Self {
        Self {
            name,
            kind,
            default: if default.is_empty() { Fallback::Unset } else { Fallback::Is(default) },
            earlier: None,
            since: SparkVersion::OLDEST,
            old_names: &[],
            named_since: SparkVersion::OLDEST,
            units_since: SparkVersion::OLDEST,
            modelled: true,
            about,
        }
    }

    pub(super) const fn since(self, major: u8, minor: u8) -> Self {
        Self { since: SparkVersion(major, minor), ..self }
    }

    pub(super) const fn before(self, major: u8, minor: u8, default: &'static str) -> Self {
        Self { earlier: Some((SparkVersion(major, minor), default)), ..self }
    }

    pub(super) const fn same_as(self, name: &'static str) -> Self {
        Self { default: Fallback::SameAs(name), ..self }
    }

    pub(super) const fn once(self, old_names: &'static [&'static str]) -> Self {
        Self { old_names, ..self }
    }

    pub(super) const fn renamed_in(self, major: u8, minor: u8) -> Self {
        Self { named_since: SparkVersion(major, minor), ..self }
    }

    pub(super) const fn units_since(self, major: u8, minor: u8) -> Self {
        Self { units_since: SparkVersion(major, minor), ..self }
    }

    /// The name that this release reads.
    pub fn name_in(&self, version: SparkVersion) -> &'static str {
        if version < self.named_since { self.old_names[0] } else { self.name }
    }

    /// The value as this release takes it.
    pub fn text_in(&self, version: SparkVersion, text: &str) -> String {
        match self.parse(text) {
            Ok(SettingValue::Bytes(bytes)) if version < self.units_since => bytes.to_string(),
            Ok(SettingValue::Float(factor)) if version < self.units_since => factor.round().to_string(),
            _ => text.into(),
        }
    }

    pub(super) const fn ignored(self) -> Self {
        Self { modelled: false, ..self }
    }

    /// SQL settings can change between queries; the rest are read when the application starts.
    pub fn needs_restart(&self) -> bool {
        !self.name.starts_with("spark.sql.")
    }

    /// Reads text as Spark does. The error says what is wrong with it and what to write.
    pub fn parse(&self, text: &str) -> Result<SettingValue, String> {
        let (name, shown, trimmed) = (self.name, quote(text), text.trim());
        let not = |wanted: &str| format!("{name} must be {wanted}, not {shown}");
        match self.kind {
            Kind::Size { bare_bytes, min, max } => {
                let units = units::parse_spark_size(text, bare_bytes).ok_or_else(|| {
                    let meant = units::parse_bytes(text)
                        .filter(|bytes| (1.0..1e18).contains(bytes) && trimmed.ends_with(char::is_alphabetic))
                        .map(|bytes| if bytes >= 1e7 { bytes as u64 / MIB * MIB } else { bytes as u64 });
                    format!(
                        "Spark cannot read {shown} as a size for {name}. Write a whole number and k, m, g or t, such as {}",
                        meant.map_or("512m".into(), format_size)
                    )
                })?;
                let bytes = i128::from(units) * i128::from(bare_bytes);
                if (i128::from(min)..=i128::from(max)).contains(&bytes) {
                    return Ok(SettingValue::Bytes(bytes as i64));
                }
                let bound = match bytes < i128::from(min) {
                    true if min < 0 => format!("at least {min}"),
                    true => format!("at least {}", format_size(min as u64)),
                    false => format!("at most {}", format_size(max as u64)),
                };
                Err(format!("{} (a number without a unit is in {})", not(&bound), self.bare_unit()))
            }
            Kind::Time { bare_micros, min_s } => {
                let units = units::parse_spark_time(text, bare_micros).ok_or_else(|| {
                    format!("Spark cannot read {shown} as a time for {name}. Write a whole number and ms, s, min or h, such as 90s")
                })?;
                let seconds = units as f64 * bare_micros as f64 / 1e6;
                if seconds < min_s {
                    let least = not(&format!("at least {min_s}s"));
                    return Err(format!("{least} (a number without a unit is in {})", self.bare_unit()));
                }
                // People write huge timeouts to mean "never", which a year is to any job.
                Ok(SettingValue::Seconds(seconds.min(crate::limits::SECONDS)))
            }
            Kind::Int { min, max } => trimmed
                .parse()
                .ok()
                .filter(|n| (min..=max).contains(n))
                .map(SettingValue::Int)
                .ok_or_else(|| not(&format!("a whole number from {min} to {max}"))),
            Kind::Float { min, max } => trimmed
                .parse()
                .ok()
                .filter(|n| (min..=max).contains(n))
                .map(SettingValue::Float)
                .ok_or_else(|| not(&format!("a number from {min} to {max}"))),
            Kind::Flag => {
                trimmed.to_ascii_lowercase().parse().map(SettingValue::Flag).map_err(|_| not("true or false"))
            }
            Kind::Word(words) => {
                // A codec may be named by its class.
                let short = trimmed
                    .strip_prefix("org.apache.spark.io.")
                    .and_then(|class| class.strip_suffix("CompressionCodec"));
                words
                    .iter()
                    .find(|word| word.eq_ignore_ascii_case(short.unwrap_or(trimmed)))
                    .map(|word| SettingValue::Text((*word).into()))
                    .ok_or_else(|| not(&words.join(" or ")))
            }
            Kind::Text => Ok(SettingValue::Text(trimmed.into())),
        }
    }

    /// The unit of a number without one; empty for a setting that takes no unit.
    pub fn bare_unit(&self) -> &'static str {
        match self.kind {
            Kind::Size { bare_bytes: KIB, .. } => "KiB",
            Kind::Size { bare_bytes: MIB, .. } => "MiB",
            Kind::Size { .. } => "bytes",
            Kind::Time { bare_micros: 1_000, .. } => "milliseconds",
            Kind::Time { .. } => "seconds",
            _ => "",
        }
    }
}
