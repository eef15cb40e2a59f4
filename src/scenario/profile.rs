//! The fitted constants, which a scenario's `[profile]` can override.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Profile {
    /// CPU speed relative to the computer that made the recordings.
    pub cpu_speed: f64,
}

impl Default for Profile {
    fn default() -> Self {
        Self { cpu_speed: 1.0 }
    }
}
