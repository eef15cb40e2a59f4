//! Turns what users already have into scenarios and changes to them.

mod baseline;
mod calibrate;
mod cluster;
mod draft;
mod forecast;
mod from_log;
mod graph;
mod infer;
mod inspect;
pub mod key_counts;
mod log;
mod render;
mod reproduce;
pub mod settings;
mod timeline;
mod translate;

pub use forecast::{Figure, ForecastCheck, check_forecast};
pub use from_log::{ImportOptions, Imported, import};
pub use inspect::{DeathCount, Inspection, StageDetail};
pub use log::{EventLog, is_event_log};
