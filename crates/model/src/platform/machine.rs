//! A type of machine, from the platform's table or from the user's own list.

use super::DriverSeat;
use super::clouds;
use crate::application::{Cluster, Manager};
use crate::units::{MIB, quote};
use crate::words::plural;

#[derive(Clone, Debug, PartialEq)]
pub struct Machine {
    pub name: String,
    pub cores: u32,
    pub memory_bytes: u64,
    /// A worker's heap with its off-heap pool, or what YARN may hand out. `None` follows the platform's rule.
    pub spark_bytes: Option<u64>,
    /// With the platform's own fee.
    pub hour_price: Option<f64>,
    /// What no document or log confirms of it, as a sentence without its stop.
    pub doubt: Option<&'static str>,
}

/// An entry of `cluster.machines`. What it leaves out comes from the platform's table.
#[derive(Clone, Debug, PartialEq)]
pub struct OwnMachine {
    pub name: String,
    pub cores: Option<u32>,
    pub memory_bytes: Option<u64>,
    pub spark_bytes: Option<u64>,
    pub hour_price: Option<f64>,
}

impl Machine {
    pub(super) fn new(name: &str, cores: u32, memory_mib: u64) -> Self {
        let memory_bytes = memory_mib * MIB;
        Self { name: name.into(), cores, memory_bytes, spark_bytes: None, hour_price: None, doubt: None }
    }
}

impl Cluster {
    pub fn machine_named(&self, name: &str) -> Option<Machine> {
        let listed = (self.rules().machine)(name, self);
        let Some(own) = self.own_machines.iter().find(|own| own.name == name) else { return listed };
        let listed = listed.as_ref();
        let of_same_size = listed.filter(|it| own.memory_bytes.is_none_or(|bytes| bytes == it.memory_bytes));
        Some(Machine {
            name: name.into(),
            cores: own.cores.or(listed.map(|it| it.cores))?,
            memory_bytes: own.memory_bytes.or(listed.map(|it| it.memory_bytes))?,
            spark_bytes: own.spark_bytes.or(of_same_size.and_then(|it| it.spark_bytes)),
            hour_price: own.hour_price.or(listed.and_then(|it| it.hour_price)),
            doubt: listed.and_then(|it| it.doubt).filter(|_| own.spark_bytes.is_none()),
        })
    }

    pub fn worker_machine(&self) -> Option<Machine> {
        self.machine_named(self.machine.as_ref()?)
    }

    /// The machine that is paid for beside those of the executors.
    pub fn machine_of_driver(&self) -> Option<Machine> {
        let named = |name: &Option<String>| self.machine_named(name.as_ref()?);
        match self.rules().driver {
            DriverSeat::Container => named(&self.driver_machine),
            DriverSeat::Primary(usual) => named(&self.driver_machine).or_else(|| self.machine_named(usual)),
            DriverSeat::Chosen if self.manager != Manager::Local => {
                named(&self.driver_machine).or_else(|| self.worker_machine())
            }
            _ => self.worker_machine(),
        }
    }

    pub fn spark_bytes(&self, machine: &Machine) -> u64 {
        machine.spark_bytes.unwrap_or_else(|| (self.rules().spark_bytes)(machine))
    }

    /// What advice chooses among, the least memory first. A user's list takes the place of the platform's.
    pub fn offered_machines(&self) -> Vec<Machine> {
        // One list may serve a team's jobs on several platforms.
        let is_of_a_cloud =
            |name: &str| [clouds::ec2, clouds::azure, clouds::google].iter().any(|it| it(name).is_some());
        let own = self.own_machines.iter().filter(|own| !(self.rules().has_own_sizes && is_of_a_cloud(&own.name)));
        let own = Vec::from_iter(own.map(|own| own.name.clone()));
        let names = if own.is_empty() { (self.rules().offered)(self) } else { own };
        let mut machines = Vec::from_iter(names.iter().chain(&self.machine).filter_map(|it| self.machine_named(it)));
        machines.sort_by_key(|it| (it.memory_bytes, it.cores, it.name.clone()));
        machines.dedup();
        machines
    }

    pub(super) fn unlisted(&self, name: &str) -> String {
        let known = Vec::from_iter(self.offered_machines().into_iter().map(|it| it.name));
        let nearest = crate::conf::nearest(name, known.iter().map(String::as_str));
        format!(
            "the size of {} on {} is not known.{} List it with its cores and memory in a file for --machines",
            quote(name),
            self.rules().title,
            nearest.map_or(String::new(), |meant| format!(" Did you mean {meant}?")),
        )
    }

    /// Such as `4 workers of i3.xlarge`, where machines are paid for.
    pub fn machines_in_words(&self) -> String {
        let count = match self.manager {
            Manager::Local => "a single node".into(),
            _ => plural(self.nodes.into(), self.rules().noun),
        };
        self.machine.as_ref().map_or(count.clone(), |name| format!("{count} of {name}"))
    }
}
