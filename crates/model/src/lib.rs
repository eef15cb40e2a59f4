//! The job, the machines and Spark's settings as typed values, and the scenario file that stores them.

pub mod conf;
mod failure;
pub mod layout;
pub mod limits;
pub mod scenario;
pub mod secrets;
pub mod units;

pub use failure::FailureKind;
