//! Where a job runs, what can be chosen there, and what is paid for.
//!
//! Each platform is one file with its [`Rules`], and each rule has its source beside it. A date is
//! that of the source; a page that bears none was read in January 2027.

mod bill;
mod clouds;
mod databricks;
mod dataproc;
mod dataproc_serverless;
mod emr;
mod emr_serverless;
mod follow;
mod glue;
mod machine;
mod order;
mod spark_operator;
mod synapse;
#[cfg(test)]
mod tests;

pub use bill::Usage;
pub use follow::LEADING_KEYS;
pub use machine::{Machine, OwnMachine};
pub use order::{Form, Order};

use crate::application::{Cluster, Manager, choice};
use crate::units::MIB;
use std::collections::BTreeMap;

choice! {
    Platform {
        /// A cluster manager with no service on top of it.
        Plain = "plain",
        Databricks = "databricks",
        Emr = "emr",
        EmrServerless = "emr_serverless",
        Glue = "glue",
        Dataproc = "dataproc",
        DataprocServerless = "dataproc_serverless",
        Synapse = "synapse",
        Fabric = "fabric",
        SparkOperator = "spark_operator",
    }
}

/// A job's Spark properties.
pub type Properties = BTreeMap<String, String>;
type Settings = Vec<(&'static str, String)>;

pub struct Rules {
    pub title: &'static str,
    /// The cluster manager whose containers and kills are most like the platform's. `None` keeps the job's.
    pub manager: Option<Manager>,
    pub sells: Sells,
    /// Whether a job with these properties ran here.
    is_in: fn(&Properties) -> bool,
    pub logged: fn(&Properties) -> LoggedCluster,
    /// What one of its machines is called, in the singular.
    pub noun: &'static str,
    machine: fn(&str, &Cluster) -> Option<Machine>,
    /// The names that advice chooses among.
    offered: fn(&Cluster) -> Vec<String>,
    /// Whether it sells sizes of its own, and no cloud's instance types.
    has_own_sizes: bool,
    /// The heap of a worker, or what YARN may hand out on a machine, where no table gives it.
    spark_bytes: fn(&Machine) -> u64,
    /// The settings that the platform makes from the machines.
    sized: fn(&Cluster, &Machine, &Machine) -> Settings,
    pub driver: DriverSeat,
    /// The fewest and the most machines that run executors.
    pub nodes: (u32, u32),
    /// Where they differ from Spark's.
    defaults: &'static [(&'static str, &'static str)],
    /// The platform's own setting for the overhead's share of the heap, and its default.
    pub overhead_factor: Option<(&'static str, f64)>,
    allocation_step_bytes: Option<u64>,
    /// Whose list prices are built in, and of when.
    pub prices: &'static str,
    pub form: Form,
}

#[derive(Clone, Copy)]
pub enum Sells {
    /// Containers on a cluster that is there anyway.
    Containers,
    /// Whole machines, on which the user sizes the executors.
    Machines,
    /// Whole machines, each with an executor that the platform sizes.
    Workers,
    /// A worker for each executor, paid by its cores and memory.
    Serverless(&'static Serverless),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DriverSeat {
    /// `cluster.driver_machine`, whose size decides the driver's heap.
    Chosen,
    /// One more machine like the workers.
    LikeWorkers,
    /// A machine of the cluster's own, of this type unless another is given.
    Primary(&'static str),
    /// Nothing beside its container is paid for.
    Container,
}

pub struct Serverless {
    pub sizes: &'static [WorkerSize],
    pub core_hour: f64,
    pub gb_hour: f64,
}

/// The memory that a worker with these cores may have, heap and overhead together.
pub struct WorkerSize {
    pub cores: u32,
    pub least_bytes: u64,
    pub most_bytes: u64,
    pub step_bytes: u64,
}

impl Serverless {
    pub fn size(&self, cores: u32) -> Option<&WorkerSize> {
        self.sizes.iter().find(|size| size.cores == cores)
    }

    /// A driver has 4 cores on both services unless it needs a larger worker.
    pub fn of_driver(&self, requested_bytes: u64) -> &WorkerSize {
        let holds = |size: &&WorkerSize| size.cores >= 4 && size.most_bytes >= requested_bytes;
        self.sizes.iter().find(holds).unwrap_or(&self.sizes[self.sizes.len() - 1])
    }
}

impl WorkerSize {
    pub fn granted_bytes(&self, requested_bytes: u64) -> u64 {
        requested_bytes.max(self.least_bytes).checked_next_multiple_of(self.step_bytes).unwrap_or(u64::MAX)
    }
}

/// What a job's properties say of its machines.
#[derive(Default)]
pub struct LoggedCluster {
    pub machine: Option<String>,
    pub driver_machine: Option<String>,
    pub photon: bool,
    /// The count that was asked for, or the most under autoscaling.
    pub nodes: Option<u32>,
    /// The fewest under autoscaling.
    pub fewest_nodes: Option<u32>,
}

const PLAIN: Rules = Rules {
    title: "this cluster",
    manager: None,
    sells: Sells::Containers,
    is_in: |_| false,
    logged: |_| LoggedCluster::default(),
    noun: "machine",
    machine: |_, _| None,
    offered: |_| Vec::new(),
    has_own_sizes: false,
    spark_bytes: |machine| machine.memory_bytes / MIB * MIB,
    sized: |_, _, _| Vec::new(),
    driver: DriverSeat::Container,
    nodes: (1, crate::limits::EXECUTORS as u32),
    defaults: &[],
    overhead_factor: None,
    allocation_step_bytes: None,
    prices: "",
    form: Form::flags("To apply it, give spark-submit:"),
};

fn has_prefix(properties: &Properties, prefix: &str) -> bool {
    properties.keys().any(|name| name.starts_with(prefix))
}

fn master(properties: &Properties) -> &str {
    properties.get("spark.master").map_or("", String::as_str)
}

impl Platform {
    pub fn rules(self) -> &'static Rules {
        match self {
            Self::Plain => &PLAIN,
            Self::Databricks => &databricks::RULES,
            Self::Emr => &emr::RULES,
            Self::EmrServerless => &emr_serverless::RULES,
            Self::Glue => &glue::RULES,
            Self::Dataproc => &dataproc::RULES,
            Self::DataprocServerless => &dataproc_serverless::RULES,
            Self::Synapse => &synapse::SYNAPSE,
            Self::Fabric => &synapse::FABRIC,
            Self::SparkOperator => &spark_operator::RULES,
        }
    }

    pub fn all() -> impl Iterator<Item = Self> {
        Self::WORDS.iter().filter_map(|word| Self::named(word))
    }

    /// Where a job with these properties ran.
    pub fn of(properties: &Properties) -> Self {
        Self::all().find(|platform| (platform.rules().is_in)(properties)).unwrap_or(Self::Plain)
    }
}

impl Cluster {
    pub fn rules(&self) -> &'static Rules {
        self.platform.rules()
    }

    /// Whether the platform sizes the executors from the machine, so that no setting does.
    pub fn has_sized_workers(&self) -> bool {
        matches!(self.rules().sells, Sells::Workers)
    }

    pub fn serverless(&self) -> Option<&'static Serverless> {
        if let Sells::Serverless(terms) = self.rules().sells { Some(terms) } else { None }
    }

    /// Whether whole machines are paid for, whatever the executors take of them.
    pub fn pays_for_machines(&self) -> bool {
        self.has_sized_workers() || self.machine.is_some() && self.serverless().is_none()
    }
}
