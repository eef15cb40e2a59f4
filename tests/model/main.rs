//! Tests of the model through the library.
mod case_studies;
mod crossovers;
mod edges;
mod fan_out;
mod field_reports;
mod folklore;
mod limits;
mod planning;
mod platforms;
mod recovery;
mod sampling;
mod sql_steps;
mod stored;
mod support;
mod ways_to_run_out;
