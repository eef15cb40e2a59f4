//! Tests that run the binary as a user would.

mod browser;
mod decisions;
mod input;
mod logs;
mod readme;
mod serve;
mod sweep;
mod teaching;
