//! Each key's first rows in each task. Mirrors `WindowGroupLimitExec`, and departs in keeping no ties.

use crate::application::Listed;
use crate::plan::{Frame, Planner};

pub fn plan(planner: &Planner, frame: Frame, step: &Listed) -> Frame {
    let most = step.number("limit") * frame.tasks_with_a_key();
    let keys = frame.rows.keys.map(|class| class.scaled((most / class.rows_per_key()).min(1.0)));
    // It follows the window's own sort, by more than the key.
    let frame = if frame.sorted { frame } else { planner.sorted_further(frame, &[String::new()]) };
    frame.work("group limit", false).with_keys(keys)
}
