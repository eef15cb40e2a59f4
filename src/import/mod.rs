//! Turns what users already have into scenarios and changes to them.

pub mod key_counts;

pub use shufflesim_eventlog::{DeathCount, EventLog, Inspection, StageDetail, is_event_log};
pub use shufflesim_fit::{Figure, ForecastCheck, ImportOptions, Imported, check_forecast, import};
