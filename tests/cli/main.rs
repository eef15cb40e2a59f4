//! Tests that run the binary as a user would.

mod browser;
mod decisions;
mod desk;
mod input;
mod logs;
mod ordinary_jobs;
mod readme;
mod serve;
mod sweep;
mod teaching;
