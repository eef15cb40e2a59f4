//! One run of an application: its plan, its keys, and the driver and executors that work through them.

pub mod draws;
pub mod keys;
mod listed;
pub mod plan;
pub mod result;
pub mod sample;
pub mod sim;
pub mod trace;

use shufflesim_engine as engine;
use shufflesim_model::{application, conf, layout, limits, units, words};
