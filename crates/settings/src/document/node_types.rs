//! The size of a cloud's machine, for the families whose names give it.

use regex::Regex;
use std::sync::LazyLock;

/// Its cores and its memory in MiB.
pub fn size(name: &str) -> Option<(u32, u32)> {
    let (cores, gib_per_core) = aws(name).or_else(|| azure(name)).or_else(|| google(name))?;
    Some((cores, (f64::from(cores) * gib_per_core * 1024.0) as u32))
}

/// Such as `r5d.2xlarge`.
fn aws(name: &str) -> Option<(u32, f64)> {
    let (family, size) = name.split_once('.')?;
    let cores = match size {
        "large" => 2,
        "xlarge" => 4,
        _ => 4 * u32::from(size.strip_suffix("xlarge")?.parse::<u8>().ok()?),
    };
    let gib_per_core = match family.as_bytes() {
        b"i3" | b"r3" | b"r4" => 7.625,
        b"i3en" | b"i4i" | [b'r', b'5'..=b'8', ..] => 8.0,
        [b'm', b'4'..=b'8', ..] => 4.0,
        b"c5" | b"c5d" | b"c5a" | [b'c', b'6'..=b'8', ..] => 2.0,
        _ => return None,
    };
    Some((cores, gib_per_core))
}

/// Such as `Standard_E8ds_v4`. In the second generation the number is not that of the cores.
fn azure(name: &str) -> Option<(u32, f64)> {
    static NAME: LazyLock<Regex> =
        LazyLock::new(|| crate::syntax::regex("^Standard_([DEFL])S?([0-9]{1,2})[ads]*(?:_v([2-6]))?$"));
    let parts = NAME.captures(name)?;
    let number: u32 = parts[2].parse().ok()?;
    match (&parts[1], parts.get(3).map_or("1", |it| it.as_str()), number) {
        ("D", "2", 3..=5) => Some((1 << (number - 1), 3.5)),
        ("D", "2", 12..=14) => Some((1 << (number - 10), 7.0)),
        ("D", "1" | "2", _) => None,
        ("D", ..) => Some((number, 4.0)),
        ("F", ..) => Some((number, 2.0)),
        (_, _, ..=48) => Some((number, 8.0)),
        _ => None,
    }
}

/// Such as `n2-highmem-8`.
fn google(name: &str) -> Option<(u32, f64)> {
    let [family, kind, cores] = name.split('-').collect::<Vec<_>>()[..] else { return None };
    let gib_per_core = match (family, kind) {
        ("n1", "standard") => 3.75,
        ("n1", "highmem") => 6.5,
        ("n2" | "n2d" | "e2" | "c2", "standard") => 4.0,
        ("n2" | "n2d" | "e2", "highmem") => 8.0,
        _ => return None,
    };
    Some((cores.parse::<u8>().ok()?.into(), gib_per_core))
}
