//! Machines and their prices in words.

use super::doc::{Doc, and_list};
use crate::compare::ScenarioChange;
use crate::scenario::{Scenario, with_cluster_changes};
use crate::units::format_bytes;

/// Whether it is to the machines, their count or a pod's limit.
pub fn is_of_machines(change: &ScenarioChange, scenario: &Scenario) -> bool {
    match change.key.as_str() {
        "cluster.machine" | "cluster.driver_machine" | "cluster.photon" | "cluster.pod_limit" => true,
        "cluster.nodes" => scenario.cluster.pays_for_machines(),
        _ => false,
    }
}

/// Such as `4 workers of r5.xlarge and a driver of r5.2xlarge`, for what these changes touch of `job`.
pub fn machines(changes: &[&ScenarioChange], job: &Scenario) -> Option<String> {
    let (cluster, touches) =
        (&job.cluster, |key: &str| changes.iter().any(|it| it.key == key && is_of_machines(it, job)));
    let driver = cluster.machine_of_driver().filter(|_| touches("cluster.driver_machine"));
    let parts = [
        (touches("cluster.machine") || touches("cluster.nodes")).then(|| cluster.machines_in_words()),
        driver.map(|driver| format!("a driver of {}", driver.name)),
        touches("cluster.photon").then(|| if cluster.photon { "Photon" } else { "no Photon" }.into()),
        cluster
            .pod_limit_bytes
            .filter(|_| touches("cluster.pod_limit"))
            .map(|it| format!("a pod limit of {}", format_bytes(it))),
    ];
    let parts = Vec::from_iter(parts.into_iter().flatten());
    (!parts.is_empty()).then(|| and_list(&parts))
}

/// A change in words, from its machines and what is said of the rest.
pub fn summary(before: &Scenario, changes: &[ScenarioChange], rest: Option<String>) -> String {
    let changes = Vec::from_iter(changes);
    let used = with_cluster_changes(before, &changes).ok().and_then(|after| machines(&changes, &after));
    match (used, rest) {
        (None, rest) => rest.unwrap_or("Change nothing".into()),
        (Some(used), None) => format!("Use {used}"),
        (Some(used), Some(rest)) => format!("{rest}, on {used}"),
    }
}

/// What the job runs on, to follow "on".
pub fn cluster(scenario: &Scenario) -> String {
    let (cluster, title) = (&scenario.cluster, scenario.cluster.rules().title);
    if cluster.serverless().is_some() {
        title.into()
    } else if cluster.pays_for_machines() {
        let place = cluster.rules().manager.map_or(String::new(), |_| format!(" on {title}"));
        cluster.machines_in_words() + &place
    } else {
        let plural = super::doc::plural;
        let memory = format_bytes(cluster.node_memory_bytes);
        format!(
            "{} of {memory} and {}",
            plural(cluster.nodes.into(), "node"),
            plural(cluster.node_cores.into(), "core")
        )
    }
}

/// What is paid for, and at whose prices. Nothing where containers are all that counts.
pub fn payment(doc: &mut Doc, scenario: &Scenario) {
    let cluster = &scenario.cluster;
    let paid = if cluster.pays_for_machines() {
        format!(
            "Whole machines are paid for, today {}. Memory that a change frees on them saves nothing.",
            self::cluster(scenario)
        )
    } else if cluster.serverless().is_some() {
        format!(
            "On {} each worker is paid for by its cores and memory, in the sizes that exist there.",
            cluster.rules().title
        )
    } else {
        return;
    };
    doc.text(match (scenario.list_prices(), scenario.currency()) {
        (Some(list), _) => format!("{paid} Money is an estimate from list prices: {list}. Your own, under [prices] or in a file for --machines, replace them."),
        (None, None) => format!("{paid} No price is known for these machines. Give yours in a file for --machines."),
        (None, Some(_)) => paid,
    });
}

/// The same in a sentence, for one screen.
pub(super) fn price_basis(scenario: &Scenario) -> Option<String> {
    let paid = match scenario.cluster.serverless() {
        Some(_) => format!("On {} each worker is paid for by its size", scenario.cluster.rules().title),
        None if scenario.cluster.pays_for_machines() => {
            format!("Costs are of whole machines, today {}", cluster(scenario))
        }
        None => return None,
    };
    Some(paid + if scenario.list_prices().is_some() { ", at list prices." } else { "." })
}
