//! Finished results as charts, text, Markdown and HTML.

pub mod chart;
pub mod report;

use shufflesim_model::{conf, layout, units};
use shufflesim_scenario as scenario;
use shufflesim_sim::{result, trace};
use shufflesim_study::{
    advice, assessment, check, compare, explain, fleet, lesson, review, sweep, tune, unknown_words,
};
