//! Tests that run the binary as a user would.

mod advice;
mod browser;
mod caches;
mod causes;
mod cures;
mod decisions;
mod desk;
mod doubt;
mod evidence;
mod files;
mod fleet;
mod history_server;
mod input;
mod logs;
#[cfg(unix)]
mod manual;
mod native;
mod nightly;
mod nights;
mod one_answer;
mod ordinary_jobs;
mod platforms;
mod screens;
mod secrets;
mod serve;
mod size;
mod stores;
mod streams;
mod sweep;
mod tables;
mod teaching;
mod typed;
mod workloads;
