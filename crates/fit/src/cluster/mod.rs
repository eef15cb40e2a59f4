//! `[cluster]` and `[conf]` from a log. Only settings that the simulator reads are copied, each
//! checked against its type, so nothing else of a job's properties can reach a scenario.

mod executors;
mod platform;
mod profiles;
mod settings;
mod sizes;
mod yarn;

pub use profiles::follow_profiles;
pub use settings::{logged_conf, submitted};
pub use sizes::take_larger_containers;

use crate::conf::{Conf, SparkVersion};
use crate::draft::{Draft, Provenance};
use crate::fragments::{FragmentEnd, Fragments};
use crate::log::EventLog;
use crate::lumps::commonest;
use crate::own_code::runs_python;
use crate::scenario::{Application, Cluster, InputError, Language, Manager, Section, usual_cluster};
use settings::sql_partitions;
use shufflesim_model::platform::Platform;

const NEWEST: SparkVersion = SparkVersion(4, 255);
const USUAL: SparkVersion = SparkVersion(3, 5);

fn manager(log: &EventLog, platform: Platform) -> (Manager, Provenance) {
    match log.property("spark.master") {
        Some(master) if master.starts_with("yarn") => (Manager::Yarn, Provenance::Measured),
        Some(master) if master.starts_with("k8s") => (Manager::Kubernetes, Provenance::Measured),
        Some(master) if master.starts_with("local") && !master.starts_with("local-cluster") => {
            (Manager::Local, Provenance::Measured)
        }
        Some(master) if master.starts_with("local") => (Manager::Standalone, Provenance::Measured),
        _ if let Some(manager) = platform.rules().manager => {
            (manager, Provenance::Inferred("the nearest to the platform's own"))
        }
        Some(master) if master.starts_with("spark:") => (Manager::Standalone, Provenance::Measured),
        Some(_) => (Manager::Standalone, Provenance::Inferred("the master is of no kind that is known")),
        None => (
            Manager::Yarn,
            Provenance::Assumed("the log has no spark.master", "Look at --master in the command that submits the job."),
        ),
    }
}

/// A draft without a job.
pub fn of(log: &EventLog, fragments: &Fragments, notes: &mut Vec<String>) -> Result<Draft, InputError> {
    let release = log.release();
    let version = release.unwrap_or(USUAL).clamp(SparkVersion::OLDEST, NEWEST);
    let version_mark = match release {
        None => Provenance::Assumed("the log does not give Spark's version", "Run spark-submit --version."),
        Some(release) if release != version => {
            notes.push(format!("Spark {release} is simulated as {version}, whose memory management may differ. Check any advice with a real run."));
            Provenance::Inferred("the nearest release that is simulated")
        }
        Some(_) => Provenance::Measured,
    };
    let platform = Platform::of(&log.properties);
    let ((conf, warnings), (manager, manager_mark)) = (logged_conf(log, version), manager(log, platform));
    notes.extend(warnings);
    let mut draft = Draft::of(Application::on(Cluster { spark: version, manager, ..usual_cluster() }));
    draft.marked(Section::Cluster, "spark", version_mark);
    draft.marked(Section::Cluster, "manager", manager_mark);
    for entry in conf.entries() {
        draft.setting(entry.current_name(), entry.text.trim(), Provenance::Measured)?;
    }
    let is_python = log.property("spark.yarn.isPython") == Some("true")
        || log.property("spark.kubernetes.resource.type") == Some("python");
    if runs_python(log, fragments) || is_python {
        draft.marked(Section::Cluster, "language", Provenance::Measured).cluster.language = Language::Python;
    }
    let major = |text: &str| text.trim_start_matches("1.").split(['.', ' ', '-']).next()?.parse::<u8>().ok();
    if let Some(java) = log.java_version.as_deref().and_then(major) {
        let simulated = [21, 17, 11].into_iter().find(|&release| java >= release).unwrap_or(8);
        draft.marked(Section::Cluster, "java", Provenance::Measured).cluster.given_java = Some(simulated);
    }
    executors::count(&mut draft, log, &conf)?;
    match_sql(&mut draft, log, fragments, &conf)?;
    sizes::match_pools(&mut draft, log, notes)?;
    sizes::match_driver_pool(&mut draft, log, notes)?;
    platform::recognise(&mut draft, log, platform)?;
    sizes::size_nodes(&mut draft, log);
    yarn::take_limits(&mut draft, log);
    executors::take_workers(&mut draft, log, &conf)?;
    platform::take_machines(&mut draft, log, notes)?;
    sizes::match_resident_memory(&mut draft, log);
    Ok(draft)
}

/// SQL settings may be changed in the program or by the platform, where no property shows it.
fn match_sql(draft: &mut Draft, log: &EventLog, fragments: &Fragments, conf: &Conf) -> Result<(), InputError> {
    let shuffles =
        fragments.all.iter().filter(|it| it.ending == FragmentEnd::Shuffle && !it.root.text.contains("_NUM"));
    let by_column = shuffles.map(|it| crate::sql::partitioning(it.root)).filter(|(_, columns, _)| !columns.is_empty());
    let counts: Vec<u32> = by_column.filter_map(|(_, _, partitions)| partitions).collect();
    let mut names = fragments.all.iter().flat_map(|fragment| &fragment.names).copied();
    let mut scopes = log.stages.values().flat_map(|stage| &stage.rdds).map(|rdd| &*rdd.scope);
    let adaptive = names.any(|name| name == "AdaptiveSparkPlan") || scopes.any(|scope| scope.contains("ShuffleRead"));
    let from_plans = Provenance::Inferred("from the plans that ran");
    if adaptive != conf.flag("spark.sql.adaptive.enabled") && (adaptive || !counts.is_empty()) {
        draft.setting("spark.sql.adaptive.enabled", adaptive, from_plans)?;
    }
    if let Some(partitions) = commonest(counts.iter()).filter(|_| !counts.contains(&sql_partitions(conf, adaptive))) {
        draft.setting("spark.sql.shuffle.partitions", partitions, from_plans)?;
    }
    Ok(())
}
