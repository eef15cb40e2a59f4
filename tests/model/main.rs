//! Tests of the model through the library.
mod crossovers;
