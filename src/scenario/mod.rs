//! What the user wrote, validated into typed values.

mod cluster;
mod job;
mod profile;
mod study;

pub use cluster::*;
pub use job::*;
pub use profile::Profile;
pub use study::*;

use crate::conf::Conf;

/// A job, its data, its cluster and its Spark settings.
#[derive(Clone, Debug)]
pub struct Scenario {
    pub(crate) name: String,
    pub(crate) description: String,
    pub(crate) cluster: Cluster,
    pub(crate) conf: Conf,
    pub(crate) code: UserCode,
    pub(crate) profile: Profile,
    pub(crate) sources: Vec<Source>,
    pub(crate) steps: Vec<Step>,
    pub(crate) study: Study,
}

/// Input that cannot be used. Its text names the file, the line, the cause and what to do.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct InputError(pub(crate) String);

impl Scenario {
    /// Reads a scenario from TOML text. `origin` names the text in error messages.
    pub fn parse(_text: &str, _origin: &str) -> Result<Self, InputError> {
        todo!()
    }

    /// A copy with some values changed. A key is a Spark setting or a path such as
    /// `source.orders.rows`, `source.orders.keys.hot.0`, `step.1.salt` or `cluster.nodes`.
    pub fn with<K: AsRef<str>, V: AsRef<str>>(
        &self,
        _changes: &[(K, V)],
    ) -> Result<Self, InputError> {
        todo!()
    }

    /// The value in force for such a key, defaults included, as text that `with` accepts.
    pub(crate) fn value(&self, _key: &str) -> Option<String> {
        todo!()
    }

    /// The scenario as a file, changes included and comments kept.
    pub(crate) fn to_toml(&self) -> String {
        todo!()
    }

    /// What was accepted but deserves a word, such as a setting that has no effect here.
    pub(crate) fn warnings(&self) -> Vec<String> {
        todo!()
    }
}
