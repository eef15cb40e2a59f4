//! Questions that take many runs. Each gives a finished result, which nothing here draws or saves.

pub mod advice;
pub mod assessment;
pub mod check;
pub mod compare;
pub mod data_size;
pub mod explain;
#[cfg(test)]
mod fixtures;
pub mod fleet;
pub mod lesson;
pub mod playback;
pub mod review;
pub mod sliders;
pub mod sweep;
pub mod tie;
pub mod track;
pub mod tune;
pub mod unknown_words;

pub use assessment::simulate;

use shufflesim_model::{conf, layout, units, words};
use shufflesim_scenario as scenario;
use shufflesim_sim::{result, sim, trace};
