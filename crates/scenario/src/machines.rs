//! Reads `[cluster]`, `[code]` and `[profile]`.

use super::field::{FieldTable, Holds, suggestion};
use super::format::{CLUSTER, MACHINE, MACHINE_FILE};
use super::problem::Problem;
use super::tree::{TreeEntry, TreeNode};
use crate::conf::SparkVersion;
use crate::units::{self, quote};
use crate::{InputError, Scenario, save::Saved};
use shufflesim_model::application::{Cluster, Enforcement, Language, Manager, Profile, UserCode};
use shufflesim_model::platform::{OwnMachine, Platform};

pub fn read_cluster(table: &FieldTable) -> Result<Cluster, Problem> {
    let release = table.text("spark").unwrap_or_default();
    let spark = SparkVersion::parse(release)
        .filter(|version| (SparkVersion::OLDEST..SparkVersion(5, 0)).contains(version))
        .ok_or_else(|| {
            table.problem(
                "spark",
                format!("spark must be a release from 2.4 to 4.x, such as \"3.5\", not {}", quote(release)),
            )
        })?;
    let poll_interval_s = table.sure("poll_interval");
    if poll_interval_s < 0.01 {
        return Err(table.problem(
            "poll_interval",
            "poll_interval must be at least 10ms. For no delay set enforcement = \"strict\"",
        ));
    }
    Ok(Cluster {
        spark,
        manager: table.choice("manager", Manager::named).unwrap_or(Manager::Yarn),
        language: table.choice("language", Language::named).unwrap_or(Language::Jvm),
        given_java: table.whole("java").map(|release| release as u8),
        platform: table.choice("platform", Platform::named).unwrap_or(Platform::Plain),
        machine: table.string("machine"),
        driver_machine: table.string("driver_machine"),
        photon: table.flag("photon"),
        own_machines: read_machines(table.items("machines"))?.into(),
        nodes: table.sure("nodes") as u32,
        node_cores: table.sure("node_cores") as u32,
        used_node_cores: table.whole("used_node_cores").map(|cores| cores as u32),
        node_memory_bytes: table.sure("node_memory") as u64,
        given_enforcement: table.choice("enforcement", Enforcement::named),
        poll_interval_s,
        min_allocation_bytes: table.sure("min_allocation") as u64,
        given_allocation_step_bytes: table.whole("allocation_step"),
        given_max_allocation_bytes: table.whole("max_allocation"),
        pod_limit_bytes: table.whole("pod_limit"),
        disk_bytes_per_s: table.number("disk_rate"),
        network_bytes_per_s: table.number("network_rate"),
        local_disk_bytes: table.whole("local_disk"),
    })
}

fn read_machines(nodes: &[TreeNode]) -> Result<Vec<OwnMachine>, Problem> {
    let mut machines: Vec<OwnMachine> = Vec::new();
    for table in nodes.iter().map(|node| FieldTable::new(node, MACHINE)) {
        let machine = OwnMachine {
            name: table.string("name").unwrap_or_default(),
            cores: table.whole("cores").map(|cores| cores as u32),
            memory_bytes: table.whole("memory"),
            spark_bytes: table.whole("spark_memory"),
            hour_price: table.number("price"),
        };
        if machines.iter().any(|earlier| earlier.name == machine.name) {
            return Err(table.problem("name", format!("{} is listed twice. Keep one", quote(&machine.name))));
        }
        if machine.memory_bytes.is_some_and(|bytes| machine.spark_bytes > Some(bytes)) {
            return Err(table.problem(
                "spark_memory",
                "spark_memory is a part of memory, and cannot be more. Lower it, or raise `memory`",
            ));
        }
        machines.push(machine);
    }
    Ok(machines)
}

impl Scenario {
    /// A copy with the machines and prices of a TOML file, each under `[[machine]]`. `origin` names it in messages.
    pub fn with_machines(&self, text: &str, origin: &str) -> Result<Self, InputError> {
        let changes = machine_changes(text, origin)?;
        self.with(&changes).map_err(|error| InputError(format!("with the machines of {origin}: {error}")))
    }
}

/// A file of machines and their prices, as the changes that [`Scenario::with`] and a fleet take.
pub fn machine_changes(text: &str, origin: &str) -> Result<Vec<(String, String)>, InputError> {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let read = || {
        let root = TreeNode::parse(&text)?;
        let file = FieldTable::new(&root, MACHINE_FILE);
        file.check("a list of machines")?;
        let list = ("cluster.machines".into(), Saved::machines(&read_machines(file.items("machine"))?).to_toml());
        Ok(Vec::from_iter([list].into_iter().chain(file.string("currency").map(|it| ("prices.currency".into(), it)))))
    };
    read().map_err(|problem: Problem| problem.report(&text, origin))
}

/// That of a file which says nothing of it.
pub fn usual_cluster() -> Cluster {
    read_cluster(&FieldTable::new(&TreeNode::table(Vec::new()), CLUSTER)).expect("the defaults are valid")
}

pub fn read_code(table: &FieldTable) -> UserCode {
    UserCode {
        task_heap_bytes: table.sure("task_heap") as u64,
        executor_heap_bytes: table.sure("executor_heap") as u64,
        executor_native_bytes: table.sure("executor_native") as u64,
        broadcast_bytes: table.sure("broadcast") as u64,
        driver_heap_bytes: table.sure("driver_heap") as u64,
        python_worker_bytes: table.sure("python_worker") as u64,
    }
}

/// What a constant may be. Work is divided by speeds and rates, so those cannot be 0.
pub fn constant_holds(name: &str) -> Holds {
    match name {
        _ if name.ends_with("speed") => Holds::Number(1e-3, 1e3),
        _ if name.ends_with("bytes_per_s") => Holds::Size(units::KIB, units::TIB),
        _ if name.ends_with("_bytes") => Holds::Size(0, crate::limits::MEMORY_BYTES),
        _ if name.ends_with("_s") => Holds::Time,
        _ if name.ends_with("_ns") => Holds::Number(0.0, 1e12),
        _ if name == "array_gap_share" => Holds::Number(0.0, 10.0),
        _ if name.ends_with("_share") || name.ends_with("jitter") => Holds::Number(0.0, 1.0),
        _ => Holds::Number(0.0, 1e3),
    }
}

pub fn read_profile(entries: &[TreeEntry]) -> Result<Profile, Problem> {
    let mut profile = Profile::default();
    for entry in entries {
        let Some(constant) = profile.constant_mut(&entry.key) else {
            let advice = suggestion(&entry.key, Profile::default().constants().into_iter().map(|(name, _)| name));
            let advice = advice.as_deref().unwrap_or(". `shufflesim schema` lists them");
            let message = format!("the profile has no constant {}{advice}", quote(&entry.key));
            return Err(Problem::at(&entry.key_span, message));
        };
        let holds = constant_holds(&entry.key);
        holds.check(&entry.key, &entry.node)?;
        *constant = entry.node.text().and_then(|text| holds.number(text)).unwrap_or_default();
    }
    Ok(profile)
}
