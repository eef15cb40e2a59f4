//! A copy of each row for each projection. Mirrors `ExpandExec`, and departs in giving every copy
//! the row's own width.

use crate::application::Listed;
use crate::plan::{Frame, Planner};

pub fn plan(_: &Planner, frame: Frame, step: &Listed) -> Frame {
    frame.scaled(step.number("projections")).work("expand", true)
}
