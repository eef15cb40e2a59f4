//! Whether a scenario's assumed inputs leave a task's need of memory in doubt.

use crate::scenario::{Ending, Manager, Scenario};
use crate::units::MIB;

/// False if all that is assumed without a range is the machines' number, size and speed. A run
/// that failed never showed what its later stages need.
pub fn memory_is_in_doubt(scenario: &Scenario) -> bool {
    let bears_on_memory = |key: &str| match key {
        // Unless they are set, such an executor's task slots are the node's cores.
        "cluster.node_cores" => {
            matches!(scenario.cluster.manager, Manager::Standalone | Manager::Local)
                && scenario.conf.given("spark.executor.cores").is_none()
        }
        "cluster.nodes" | "cluster.node_memory" | "cluster.local_disk" => false,
        // A step this small promises no room that YARN might not give.
        "cluster.min_allocation" => scenario.cluster.allocation_step_bytes > 32 * MIB,
        "cluster.disk_rate" | "cluster.network_rate" | "profile.cpu_speed" => false,
        _ => !(key.starts_with("profile.") && key.ends_with("bytes_per_s")),
    };
    scenario.study.assumed.iter().any(|input| input.ends()[1].is_none() && bears_on_memory(&input.key))
        || scenario.study.logged.last().is_some_and(|run| run.ending < Ending::Succeeded)
}
