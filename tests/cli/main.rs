//! Tests that run the binary as a user would.

mod input;
mod logs;
mod sweep;
