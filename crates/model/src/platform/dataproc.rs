//! Google's Dataproc on Compute Engine: YARN on machines that are paid for whole.

use super::{DriverSeat, Form, Machine, Order, PLAIN, Rules, Sells, clouds};
use crate::application::{Cluster, Language, Manager};
use crate::units::MIB;
use crate::words::shell_word;

pub const RULES: Rules = Rules {
    title: "Dataproc",
    manager: Some(Manager::Yarn),
    sells: Sells::Machines,
    // As in two logs of NVIDIA/spark-rapids-tools, of which neither names its machine type.
    is_in: |properties| {
        super::master(properties).starts_with("yarn") && super::has_prefix(properties, "spark.dataproc.")
    },
    noun: "worker",
    machine,
    offered: |cluster| clouds::google_names(cluster.machine.as_deref()),
    // Those logs have 117,664 MiB on 32 cores, which is 90% or 96% of a standard machine. No rule was found.
    spark_bytes: |machine| machine.memory_bytes / MIB * 4 / 5 * MIB,
    driver: DriverSeat::Primary("n2-standard-4"),
    // A cluster that is not a single node has two workers or more.
    nodes: (2, PLAIN.nodes.1),
    defaults: &[("spark.dynamicAllocation.enabled", "true"), ("spark.shuffle.service.enabled", "true")],
    // Both logs.
    allocation_step_bytes: Some(MIB),
    prices: "Compute Engine on demand with Dataproc's fee in us-central1, of November 2022",
    form: Form { lead: "To apply it, give your gcloud commands these options:", extension: "sh", write: Some(write) },
    ..PLAIN
};

fn machine(name: &str, _: &Cluster) -> Option<Machine> {
    let machine = clouds::google(name)?;
    Some(Machine {
        // Dataproc adds a cent for each core: Google's price list of 16 November 2022.
        hour_price: machine.hour_price.map(|own| own + 0.01 * f64::from(machine.cores)),
        doubt: Some(
            "the share of its memory that YARN may give to containers is not documented, so 80% is assumed, which is less than public logs show",
        ),
        ..machine
    })
}

/// `gcloud dataproc GROUP submit` with the settings, if there are any.
pub fn submit(group: &str, order: &Order) -> Option<String> {
    let kind = if order.job.cluster.language == Language::Python { "pyspark" } else { "spark" };
    let pairs = order.pairs();
    // `^SEPARATOR^` at the start replaces the comma, as `gcloud topic escaping` has it.
    let list =
        if pairs.iter().any(|it| it.contains(',')) { format!("^##^{}", pairs.join("##")) } else { pairs.join(",") };
    (!pairs.is_empty()).then(|| format!("gcloud dataproc {group} submit {kind} --properties={}", shell_word(&list)))
}

fn write(order: &Order) -> String {
    let cluster = &order.job.cluster;
    let create = cluster.machine.as_ref().filter(|_| order.has_machines).map(|name| {
        let (name, count) = (shell_word(name), cluster.nodes);
        format!("gcloud dataproc clusters create CLUSTER --worker-machine-type={name} --num-workers={count}")
    });
    Vec::from_iter(create.into_iter().chain(submit("jobs", order))).join("\n")
}
