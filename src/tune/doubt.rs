//! Whether a scenario's assumed inputs leave a task's need of memory in doubt.

use crate::scenario::{Manager, Scenario};

/// False if all that is assumed is the machines' number, size and speed.
pub fn memory_is_in_doubt(scenario: &Scenario) -> bool {
    let bears_on_memory = |key: &str| match key {
        // Unless they are set, such an executor's task slots are the node's cores.
        "cluster.node_cores" => {
            matches!(scenario.cluster.manager, Manager::Standalone | Manager::Local)
                && scenario.conf.given("spark.executor.cores").is_none()
        }
        "cluster.nodes" | "cluster.node_memory" | "cluster.local_disk" => false,
        "cluster.disk_rate" | "cluster.network_rate" | "profile.cpu_speed" => false,
        _ => !(key.starts_with("profile.") && key.ends_with("bytes_per_s")),
    };
    scenario.study.assumed.iter().any(|assumption| bears_on_memory(&assumption.key))
}
