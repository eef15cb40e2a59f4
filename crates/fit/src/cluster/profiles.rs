//! Stage-level scheduling. The steps of a stage that ran under a resource profile get its requests, and the
//! job's settings are those of its own executors.

use crate::draft::{Draft, Provenance};
use crate::layout::Layout;
use crate::log::{EventLog, LoggedExecutor};
use crate::scenario::{Resources, Section};
use std::collections::BTreeSet;

const MOST_NAMED_STAGES: usize = 10;
const FOR_A_PROFILE: Provenance = Provenance::Inferred("room for the executors of a resource profile");

/// The executors that the job's settings size.
pub fn own_workers(log: &EventLog) -> impl Iterator<Item = &LoggedExecutor> + Clone {
    log.workers().filter(|executor| executor.profile == 0)
}

/// Makes the nodes large enough for a profile's executors, since they did start.
fn make_room(draft: &mut Draft, resources: &Resources) {
    let Ok(layout) = draft.setup.under(resources).map(|own| Layout::unchecked(&own)) else { return };
    let (cluster, bytes) = (draft.setup.cluster.clone(), layout.reserved_bytes + layout.driver_container_bytes);
    if cluster.node_cores < layout.cores {
        draft.marked(Section::Cluster, "node_cores", FOR_A_PROFILE).cluster.node_cores = layout.cores;
    }
    if cluster.node_memory_bytes < bytes {
        draft.marked(Section::Cluster, "node_memory", FOR_A_PROFILE).cluster.node_memory_bytes = bytes;
    }
}

/// Called once the draft has its job.
pub fn follow_profiles(draft: &mut Draft, log: &EventLog, notes: &mut Vec<String>) {
    for (&id, resources) in log.profiles.iter().filter(|(_, resources)| **resources != Resources::default()) {
        let stages = BTreeSet::from_iter(log.stages.values().filter(|stage| stage.profile == id).map(|stage| stage.id));
        let (mut met, settings) = (BTreeSet::new(), resources.settings());
        for step in draft.job.steps.iter_mut().rev() {
            if step.stage.is_some_and(|stage| stages.contains(&stage) && met.insert(stage)) {
                step.resources = Some(Box::new(*resources));
            }
        }
        if met.is_empty() {
            continue;
        }
        make_room(draft, resources);
        if log.failure().and_then(|death| death.stage).is_some_and(|stage| stages.contains(&stage)) {
            settings
                .iter()
                .for_each(|(name, _)| draft.keep(name, "the stage that failed takes these from its resource profile"));
        }
        notes.push(format!(
            "Stage{} {} ran under a resource profile, in which the job's code asks for the equivalent of {}. Spark settings do not override a profile, so change these sizes in the code that builds it.",
            if met.len() > 1 { "s" } else { "" },
            Vec::from_iter(met.iter().take(MOST_NAMED_STAGES).map(u32::to_string)).join(", "),
            Vec::from_iter(settings.iter().map(|(name, text)| format!("{name}={text}"))).join(", "),
        ));
    }
}
