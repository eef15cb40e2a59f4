//! Ctrl-C during long work.

use std::sync::atomic::{AtomicBool, Ordering};

pub const EXIT_CODE: u8 = 130;

static STOP: AtomicBool = AtomicBool::new(false);

/// The first Ctrl-C lets the runs in hand and any file finish; a second does not wait.
pub fn listen() -> Result<(), ctrlc::Error> {
    ctrlc::set_handler(|| {
        if STOP.swap(true, Ordering::Relaxed) {
            std::process::exit(EXIT_CODE.into());
        }
    })
}

pub fn has_come() -> bool {
    STOP.load(Ordering::Relaxed)
}
