//! Tests of studies on the simulator itself.

mod crossovers;
mod stored;
mod verdicts;
