//! AWS Glue: one executor on each worker but the driver's, sized from the worker type.
//!
//! From the Developer Guide: "Worker types", and "How development endpoints work" of July 2022 for the heaps.
//! No public log was found.

use super::{DriverSeat, Form, Machine, Order, PLAIN, Rules, Sells, Settings};
use crate::application::{Cluster, Manager};
use crate::conf::SparkVersion;
use crate::units::format_size;
use serde_json::json;

pub const RULES: Rules = Rules {
    title: "Glue",
    // Since Glue 2.0 there is no YARN, and no limit is documented but the worker's memory.
    manager: Some(Manager::Standalone),
    sells: Sells::Workers,
    // awslabs/aws-glue-libs reads the first. Users set other `spark.glue` names on any platform.
    is_in: |properties| {
        ["spark.glue.GLUE_VERSION", "spark.glue.JOB_RUN_ID"].iter().any(|it| properties.contains_key(*it))
    },
    noun: "executor",
    machine,
    offered: |_| TYPES.iter().map(|it| it.0.into()).collect(),
    has_own_sizes: true,
    // G.1X has a heap of 10g and G.2X one of 20g.
    spark_bytes: |machine| machine.memory_bytes / 16 * 10,
    sized,
    driver: DriverSeat::LikeWorkers,
    // The guide allows 299 workers of G.1X and 149 of G.2X. Advice keeps to the lower, less the driver's.
    nodes: (1, 148),
    prices: "0.44 dollars for a DPU in us-east-1, as copied in January 2027",
    form: Form {
        lead: "To apply it, merge this into the Glue job's definition. NumberOfWorkers counts the driver, and a --conf that the job has already must be joined with this one:",
        extension: "json",
        write: Some(write),
    },
    ..PLAIN
};

/// With their DPUs, each of 4 cores and 16 GB.
const TYPES: [(&str, u32); 4] = [("G.1X", 1), ("G.2X", 2), ("G.4X", 4), ("G.8X", 8)];

fn machine(name: &str, _: &Cluster) -> Option<Machine> {
    let &(_, dpus) = TYPES.iter().find(|it| it.0 == name)?;
    Some(Machine {
        // Amazon's price list, as GoogleCloudPlatform/PerfKitBenchmarker keeps it.
        hour_price: Some(0.44 * f64::from(dpus)),
        doubt: (dpus > 2)
            .then_some("its heap is not documented, and is assumed to be 10 GiB for each DPU, as on G.1X and G.2X"),
        ..Machine::new(name, 4 * dpus, 16 * 1024 * u64::from(dpus))
    })
}

fn sized(cluster: &Cluster, worker: &Machine, _: &Machine) -> Settings {
    // The guide gives two tasks to a core for Spark 2.4. A public listing of Glue 3.0's settings has one.
    let cores = if cluster.spark < SparkVersion(3, 0) { 2 * worker.cores } else { worker.cores };
    let heap = format_size(cluster.spark_bytes(worker));
    vec![
        ("spark.executor.cores", cores.to_string()),
        ("spark.executor.memory", heap.clone()),
        ("spark.driver.memory", heap),
    ]
}

/// An argument has one value, so further settings follow the first within it.
fn write(order: &Order) -> String {
    let (cluster, mut job) = (&order.job.cluster, json!({}));
    cluster.machine.iter().for_each(|name| job["WorkerType"] = json!(name));
    job["NumberOfWorkers"] = json!(cluster.nodes + 1);
    if !order.settings.is_empty() {
        job["DefaultArguments"] = json!({ "--conf": order.pairs().join(" --conf ") });
    }
    format!("{job:#}")
}
