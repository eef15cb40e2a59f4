//! Azure Synapse and Microsoft Fabric: YARN with one executor on each node, in five sizes.
//!
//! From Synapse's "Apache Spark pool configurations", and the cores and heaps that Fabric's API for an
//! environment's compute allows. No public log was found, and no price.

use super::{DriverSeat, Form, Machine, Order, PLAIN, Rules, Sells, Settings};
use crate::application::{Cluster, Manager};
use crate::units::{GIB, format_size};
use serde_json::json;

pub const SYNAPSE: Rules = Rules {
    title: "Synapse",
    manager: Some(Manager::Yarn),
    sells: Sells::Workers,
    // As public connectors tell it. Fabric has these properties too.
    is_in: |properties| super::has_prefix(properties, "spark.synapse.") && !(FABRIC.is_in)(properties),
    // A pool has a head node and two workers or more.
    nodes: (2, PLAIN.nodes.1),
    ..FABRIC
};

pub const FABRIC: Rules = Rules {
    title: "Fabric",
    manager: Some(Manager::Yarn),
    sells: Sells::Workers,
    is_in: |properties| ["spark.fabric.", "spark.trident."].iter().any(|start| super::has_prefix(properties, start)),
    noun: "executor",
    machine,
    offered: |_| SIZES.iter().map(|it| it.0.into()).collect(),
    has_own_sizes: true,
    spark_bytes: |machine| machine.memory_bytes / 8 * 7,
    sized,
    driver: DriverSeat::Chosen,
    form: Form {
        lead: "To apply it, start the session with %%configure -f and this, on a pool whose nodes are at least that large:",
        extension: "json",
        write: Some(write),
    },
    ..PLAIN
};

/// With their cores and their heap in GiB. A node has 8 GiB for each core.
const SIZES: [(&str, u32, u64); 5] =
    [("Small", 4, 28), ("Medium", 8, 56), ("Large", 16, 112), ("XLarge", 32, 224), ("XXLarge", 64, 400)];

fn machine(name: &str, _: &Cluster) -> Option<Machine> {
    let &(_, cores, heap_gib) = SIZES.iter().find(|it| it.0 == name)?;
    Some(Machine { spark_bytes: Some(heap_gib * GIB), ..Machine::new(name, cores, 8 * 1024 * u64::from(cores)) })
}

fn sized(cluster: &Cluster, worker: &Machine, driver: &Machine) -> Settings {
    vec![
        ("spark.executor.cores", worker.cores.to_string()),
        ("spark.executor.memory", format_size(cluster.spark_bytes(worker))),
        ("spark.driver.memory", format_size(cluster.spark_bytes(driver))),
    ]
}

/// The fields of a request to Livy.
fn write(order: &Order) -> String {
    let (cluster, mut session) = (&order.job.cluster, json!({}));
    for (role, machine) in [("driver", cluster.machine_of_driver()), ("executor", cluster.worker_machine())] {
        let Some(machine) = machine else { continue };
        session[format!("{role}Cores")] = json!(machine.cores);
        session[format!("{role}Memory")] = json!(format_size(cluster.spark_bytes(&machine)));
    }
    order.properties().into_iter().for_each(|conf| session["conf"] = conf);
    match order.fewest_nodes() {
        Some(fewest) => {
            session["conf"]["spark.dynamicAllocation.minExecutors"] = json!(fewest.to_string());
            session["conf"]["spark.dynamicAllocation.maxExecutors"] = json!(cluster.nodes.to_string());
        }
        None => session["numExecutors"] = json!(cluster.nodes),
    }
    format!("{session:#}")
}
