//! What studies find, and how that is worded and drawn.

mod explanations;
mod sweeps;
