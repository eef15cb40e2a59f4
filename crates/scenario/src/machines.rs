//! Reads `[cluster]`, `[code]` and `[profile]`.

use super::field::{FieldTable, Holds, suggestion};
use super::problem::Problem;
use super::{Cluster, Enforcement, Language, Manager, Profile, UserCode};
use crate::conf::SparkVersion;
use crate::tree::TreeNode;
use crate::units::{self, quote};
use serde_json::{Map, Value};

pub fn read_cluster(table: &FieldTable) -> Result<Cluster, Problem> {
    let release = table.text("spark").unwrap_or_default();
    let spark = SparkVersion::parse(release)
        .filter(|version| (SparkVersion::OLDEST..SparkVersion(5, 0)).contains(version))
        .ok_or_else(|| {
            table.problem(
                "spark",
                format!("spark must be a release from 2.4 to 4.x, such as \"3.5\", not {}", quote(release)),
            )
        })?;
    let manager = match table.word("manager") {
        Some("kubernetes") => Manager::Kubernetes,
        Some("standalone") => Manager::Standalone,
        Some("local") => Manager::Local,
        _ => Manager::Yarn,
    };
    let poll_interval_s = table.sure("poll_interval");
    if poll_interval_s < 0.01 {
        return Err(table.problem(
            "poll_interval",
            "poll_interval must be at least 10ms. For no delay set enforcement = \"strict\"",
        ));
    }
    let node_memory_bytes = table.sure("node_memory") as u64;
    let min_allocation_bytes = table.sure("min_allocation") as u64;
    Ok(Cluster {
        spark,
        manager,
        language: match table.word("language") {
            Some("python") => Language::Python,
            _ => Language::Jvm,
        },
        java: table.whole("java").unwrap_or(if spark < SparkVersion(3, 3) { 8 } else { 17 }) as u8,
        nodes: table.sure("nodes") as u32,
        node_cores: table.sure("node_cores") as u32,
        node_memory_bytes,
        enforcement: match (table.word("enforcement"), manager) {
            (Some("polling"), _) | (None, Manager::Yarn) => Enforcement::Polling,
            (Some("strict"), _) | (None, Manager::Kubernetes) => Enforcement::Strict,
            _ => Enforcement::None,
        },
        poll_interval_s,
        min_allocation_bytes,
        allocation_step_bytes: table.whole("allocation_step").unwrap_or(min_allocation_bytes),
        max_allocation_bytes: table.whole("max_allocation").unwrap_or(node_memory_bytes),
        disk_bytes_per_s: table.number("disk_rate"),
        network_bytes_per_s: table.number("network_rate"),
        local_disk_bytes: table.whole("local_disk"),
    })
}

pub fn read_code(table: &FieldTable) -> UserCode {
    UserCode {
        task_heap_bytes: table.sure("task_heap") as u64,
        executor_heap_bytes: table.sure("executor_heap") as u64,
        executor_native_bytes: table.sure("executor_native") as u64,
        broadcast_bytes: table.sure("broadcast") as u64,
        driver_heap_bytes: table.sure("driver_heap") as u64,
        python_worker_bytes: table.sure("python_worker") as u64,
    }
}

/// Each constant of the profile by its name.
pub fn constants(profile: &Profile) -> Map<String, Value> {
    match serde_json::to_value(profile) {
        Ok(Value::Object(constants)) => constants,
        _ => Map::new(),
    }
}

/// What a constant may be. Work is divided by speeds and rates, so those cannot be 0.
pub fn constant_holds(name: &str) -> Holds {
    match name {
        _ if name.ends_with("speed") => Holds::Number(1e-3, 1e3),
        _ if name.ends_with("bytes_per_s") => Holds::Size(units::KIB, units::TIB),
        _ if name.ends_with("_bytes") => Holds::Size(0, crate::limits::MEMORY_BYTES),
        _ if name.ends_with("_s") => Holds::Time,
        _ if name.ends_with("_ns") => Holds::Number(0.0, 1e12),
        _ if name.ends_with("_share") || name.ends_with("jitter") => Holds::Number(0.0, 1.0),
        _ => Holds::Number(0.0, 1e3),
    }
}

pub fn read_profile(node: Option<&TreeNode>) -> Result<Profile, Problem> {
    let Some(node) = node else {
        return Ok(Profile::default());
    };
    let mut constants = constants(&Profile::default());
    for entry in node.entries() {
        let Some(default) = constants.get(&*entry.key) else {
            let advice = suggestion(&entry.key, constants.keys().map(String::as_str));
            let advice = advice.as_deref().unwrap_or(". `shufflesim schema` lists them");
            return Err(Problem::at(
                &entry.key_span,
                format!("the profile has no constant {}{advice}", quote(&entry.key)),
            ));
        };
        let holds = constant_holds(&entry.key);
        holds.check(&entry.key, &entry.node)?;
        let number = entry.node.text().and_then(|text| holds.number(text)).unwrap_or_default();
        let value = if default.is_u64() { Value::from(number as u64) } else { number.into() };
        constants.insert(entry.key.to_string(), value);
    }
    serde_json::from_value(constants.into())
        .map_err(|error| Problem::at(&node.span, format!("in the profile: {error}")))
}
