//! One run of a scenario: its plan, its keys, and the driver and executors that work through them.

pub mod draws;
mod engine;
pub mod keys;
pub mod plan;
pub mod result;
pub mod sim;
pub mod trace;

use shufflesim_model::{conf, layout, scenario, units};
