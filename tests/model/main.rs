//! Tests of the model through the library.
