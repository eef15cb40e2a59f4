//! Tests that run the binary as a user would.

mod decisions;
mod input;
mod logs;
mod sweep;
mod teaching;
