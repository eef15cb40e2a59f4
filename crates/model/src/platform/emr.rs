//! Amazon EMR on EC2: YARN on instances that are paid for whole.

use super::{DriverSeat, Form, Machine, Order, PLAIN, Rules, Sells, clouds};
use crate::application::{Cluster, Manager};
use crate::units::MIB;
use serde_json::json;

pub const RULES: Rules = Rules {
    title: "EMR",
    manager: Some(Manager::Yarn),
    sells: Sells::Machines,
    // As in the logs of NVIDIA/spark-rapids-tools and aws-samples/aws-emr-advisor. Neither names its instance type.
    is_in: |properties| super::master(properties).starts_with("yarn") && super::has_prefix(properties, "spark.emr"),
    noun: "instance",
    machine,
    offered,
    // The least share in the table below.
    spark_bytes: |machine| machine.memory_bytes / MIB * 11 / 16 * MIB,
    driver: DriverSeat::Primary("m5.xlarge"),
    // The Release Guide, "Configure Spark", January 2022.
    defaults: &[("spark.dynamicAllocation.enabled", "true"), ("spark.shuffle.service.enabled", "true")],
    // Public guides to EMR give this default. The heap of 9,486 MiB in the advisor's log then makes a container of
    // 11 GiB to the MiB, which with the application master fills the node of 12 GiB.
    overhead_factor: Some(("spark.yarn.executor.memoryOverheadFactor", 0.1875)),
    // Both logs.
    allocation_step_bytes: Some(32 * MIB),
    prices: "EC2 on demand with EMR's fee in us-east-1, as copied in January 2027",
    form: Form {
        lead: "To apply it, merge this into the request that creates the cluster:",
        extension: "json",
        write: Some(write),
    },
    ..PLAIN
};

/// `yarn.nodemanager.resource.memory-mb` for 4, 8, 16 and 32 cores: the Release Guide, "Task configuration", January 2022.
const YARN_MIB: [(&[&str], &[u64]); 6] = [
    (&["m5", "m5d"], &[12288, 24576, 57344, 122880]),
    (&["r5", "r5d"], &[24576, 57344, 122880, 253952]),
    (&["c5"], &[6144, 12288, 24576]),
    (&["m6g"], &[11712, 23424, 54272, 116736]),
    (&["r6g", "i3"], &[23424, 54272, 116736, 241664]),
    (&["c6g"], &[5632, 11712, 23424, 54272]),
];

fn machine(name: &str, _: &Cluster) -> Option<Machine> {
    let (machine, family) = (clouds::ec2(name)?, clouds::ec2_family(name));
    let sizes = YARN_MIB.iter().find(|it| it.0.contains(&family)).map_or(&[][..], |it| it.1);
    let yarn_mib = [4, 8, 16, 32].iter().zip(sizes).find(|it| *it.0 == machine.cores).map(|it| it.1);
    Some(Machine {
        spark_bytes: yarn_mib.map(|mib| mib * MIB),
        // EMR adds a quarter, and at most 0.27 dollars.
        hour_price: machine.hour_price.map(|own| own + (own / 4.0).min(0.27)),
        doubt: yarn_mib
            .is_none()
            .then_some("the share of its memory that YARN may give to containers is not known, so 69% is assumed"),
        ..machine
    })
}

fn offered(cluster: &Cluster) -> Vec<String> {
    let own = cluster.machine.as_deref().map_or("", clouds::ec2_family);
    [clouds::ec2_names(&["m5", "r5", own]), vec!["m5.8xlarge".into(), "r5.8xlarge".into()]].concat()
}

/// The fields of `RunJobFlow`.
fn write(order: &Order) -> String {
    let (cluster, mut request) = (&order.job.cluster, json!({}));
    if let Some(name) = cluster.machine.as_ref().filter(|_| order.has_machines) {
        let group = json!({ "InstanceRole": "CORE", "InstanceType": name, "InstanceCount": cluster.nodes });
        request["Instances"] = json!({ "InstanceGroups": [group] });
    }
    if let Some(properties) = order.properties() {
        request["Configurations"] = json!([{ "Classification": "spark-defaults", "Properties": properties }]);
    }
    format!("{request:#}")
}
