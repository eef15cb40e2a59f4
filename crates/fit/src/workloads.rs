//! What a stream's checkpoint or a shuffle plug-in takes out of the reach of Spark's settings.

use crate::draft::{Draft, Provenance};
use crate::log::{EventLog, Stage};
use crate::plan::Settings;
use crate::scenario::{Op, ROCKSDB_STORE, STATE_STORE, uses_rocksdb};
use crate::units::quote;

/// The names that `ShuffleManager.getShuffleManagerClassName` knows, with Spark 1's `hash`.
const OWN_MANAGERS: [&str; 4] = ["sort", "tungsten-sort", "hash", "org.apache.spark.shuffle.sort.SortShuffleManager"];
/// Celeborn's and Uniffle's, also behind a native engine's manager.
const REMOTE_MANAGERS: [&str; 2] = ["celeborn", "rssshufflemanager"];
const SERVICE: &str = "spark.shuffle.service.enabled";
/// What advice may change of Spark's own shuffle writer and reader.
const OWN_SHUFFLE_SETTINGS: [&str; 5] = [
    "spark.shuffle.sort.bypassMergeThreshold",
    "spark.shuffle.file.buffer",
    "spark.reducer.maxSizeInFlight",
    "spark.network.maxRemoteBlockSizeFetchToMem",
    "spark.io.compression.codec",
];

/// Gives a stream's shuffles the count that its checkpoint restores, whatever the setting.
pub fn follow_checkpoints(draft: &mut Draft, log: &EventLog, settings: &Settings, notes: &mut Vec<String>) {
    notes.extend(log.growing_states().into_iter().chain(log.filling_states()));
    // The checkpoint restores the store too, whatever the setting.
    if let Some(batch) = log.states.values().flatten().flatten().next()
        && let in_rocksdb = batch.rocksdb_written_bytes.is_some()
        && in_rocksdb != uses_rocksdb(&draft.setup.conf)
    {
        match in_rocksdb {
            true => draft.setting(STATE_STORE, ROCKSDB_STORE, Provenance::Measured).expect("it is text"),
            false => draft.setup.conf.unset(STATE_STORE),
        }
    }
    let (stages, partitions) = (log.checkpointed_stages(), settings.sql.shuffle_partitions);
    let mut is_fixed = false;
    for step in draft.job.steps.iter_mut().filter(|step| step.stage.is_some_and(|id| stages.contains(&id))) {
        if let (Op::Exchange(exchange), None) = (&mut step.op, step.partitions)
            && step.operator.as_ref().is_none_or(|name| !name.contains("Broadcast"))
        {
            // AQE can run only in the queries of `foreachBatch`, and did if it was on.
            exchange.adaptive = (settings.adaptive.is_some() && exchange.adaptive != Some(false)).then_some(true);
            (step.partitions, is_fixed) = (Some(partitions), true);
        }
    }
    if is_fixed {
        draft.keep("spark.sql.shuffle.partitions", "a stream restores its partition count from its checkpoint");
        notes.push(format!(
            "This is a stream, which restores its number of shuffle partitions, {partitions}, from its checkpoint. A change of spark.sql.shuffle.partitions does nothing without a new checkpoint, which starts with no state."
        ));
    }
}

/// A plug-in has buffers of its own, so all that is known of a stage that shuffles is what fitted.
pub fn doubt_shuffle_plugin(draft: &mut Draft, log: &EventLog, notes: &mut Vec<String>) {
    let is_plugin = |class: &&str| !OWN_MANAGERS.iter().any(|own| own.eq_ignore_ascii_case(class.trim()));
    let Some(class) = log.property("spark.shuffle.manager").filter(is_plugin) else { return };
    let shuffles = |stage: &&Stage| stage.tasks.iter().any(|task| task.written_bytes > 0 || task.read_bytes > 0);
    draft.job.unseen.extend(log.stages_run().filter(shuffles).map(|stage| stage.id));
    for name in OWN_SHUFFLE_SETTINGS {
        draft.keep(name, "a shuffle plug-in has settings of its own");
    }
    if REMOTE_MANAGERS.iter().any(|word| class.to_ascii_lowercase().contains(word)) {
        let why = Provenance::Inferred("map output outlives its executor on the remote shuffle's servers");
        draft.setting(SERVICE, true, why).expect("it is a flag");
        draft.keep(SERVICE, "it stands for the remote shuffle");
    }
    notes.push(format!(
        "The job shuffles through a plug-in, {} in spark.shuffle.manager. Spark's own shuffle is simulated in its place, and the plug-in's memory is counted as if the job's own code held it. Check any advice on the shuffle with a real run.",
        quote(class.trim_start_matches("org.apache.spark.shuffle."))
    ));
}
