//! Tests of the model through the library.
mod case_studies;
mod crossovers;
mod field_reports;
mod folklore;
mod planning;
mod platforms;
mod recovery;
mod support;
mod ways_to_run_out;
mod limits;
