//! Settings that are accepted but do not do what their author may think.

use super::{Conf, Entry, Known};
use crate::units::{MIB, quote};

/// A small bare number for one of these was meant as MiB.
const LARGE_SIZES_IN_BYTES: [&str; 6] = [
    "spark.driver.maxResultSize",
    "spark.network.maxRemoteBlockSizeFetchToMem",
    "spark.sql.autoBroadcastJoinThreshold",
    "spark.sql.files.maxPartitionBytes",
    "spark.sql.adaptive.advisoryPartitionSizeInBytes",
    "spark.sql.adaptive.skewJoin.skewedPartitionThresholdInBytes",
];

/// A bare size from here up may be meant as bytes, unless it is a whole memory pool's.
pub const LEAST_MEANT_BYTES: u64 = 1 << 17;

/// The warning for a size without a unit that is too small to be meant as bytes.
pub fn lacks_its_unit(key: &str, text: &str, least_bytes: u64) -> Option<String> {
    let bytes = text.trim().parse::<u64>().ok().filter(|bytes| (1..least_bytes).contains(bytes))?;
    Some(format!("{key}={bytes} is in bytes; for MiB write {bytes}m"))
}

impl Conf {
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings: Vec<String> = self.entries().filter_map(|e| self.warning(e)).collect();
        if self.bytes("spark.memory.offHeap.size") > Some(0) && !self.flag("spark.memory.offHeap.enabled") {
            warnings.push("spark.memory.offHeap.size does nothing without spark.memory.offHeap.enabled=true".into());
        }
        let unused = self.entries().filter(|entry| match entry.known {
            Known::Setting(setting) => !setting.modelled,
            known => matches!(known, Known::Real),
        });
        let unused: Vec<String> = unused.map(|entry| entry.name.escape_debug().to_string()).collect();
        if !unused.is_empty() {
            warnings.push(format!(
                "these Spark settings are not simulated, so they have no effect here: {}",
                unused.join(", ")
            ));
        }
        warnings
    }

    fn warning(&self, entry: &Entry) -> Option<String> {
        let name = &entry.name;
        let bare = entry.text.trim().parse::<u64>().ok();
        Some(match entry.known {
            Known::Dead(why) => format!("{name} {why}"),
            Known::Unknown => format!(
                "{} is not a setting of Apache Spark, and has no effect here. Check its spelling, unless it is your platform's own",
                quote(name)
            ),
            Known::Setting(setting) if self.version < setting.since => {
                format!(
                    "{name} came with Spark {}, and does nothing in {}. Remove it, or upgrade Spark",
                    setting.since, self.version
                )
            }
            Known::Setting(setting) if entry.is_too_new_for(self.version) => {
                format!(
                    "{name} does nothing in Spark {}, which calls it {}. Use that name",
                    self.version,
                    setting.name_in(self.version)
                )
            }
            Known::Setting(setting) if setting.name_in(self.version) != name && self.version.0 >= 3 => {
                format!("{name} is an old name of {}, and still works", setting.name)
            }
            _ if name == "spark.driver.memory" => format!(
                "{name}={0} has no unit. It is read as MiB here, but as bytes by a driver in client mode; write {0}m",
                bare?
            ),
            _ if name.ends_with(".extraJavaOptions") => {
                let mut sizes =
                    entry.text.split_whitespace().filter_map(|o| o.strip_prefix("-XX:MaxDirectMemorySize="));
                let bytes = sizes.next_back()?.parse::<u32>().ok().filter(|n| (1..1 << 20).contains(n))?;
                format!("-XX:MaxDirectMemorySize={bytes} is {bytes} bytes; for MiB write {bytes}m")
            }
            Known::Setting(_) if name == "spark.memory.offHeap.size" => lacks_its_unit(name, &entry.text, MIB)?,
            Known::Setting(setting) if LARGE_SIZES_IN_BYTES.contains(&setting.name) => {
                lacks_its_unit(name, &entry.text, LEAST_MEANT_BYTES)?
            }
            _ => return None,
        })
    }
}
