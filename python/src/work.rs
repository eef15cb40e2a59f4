//! Runs the library's calls without the GIL, and leaves them at a keyboard interrupt.

use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use shufflesim::{FleetWatch, Progress, Watch};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

const SIGNAL_INTERVAL: Duration = Duration::from_millis(40);
/// As a program's main thread has on Linux.
const STACK_BYTES: usize = 8 << 20;

pyo3::create_exception!(shufflesim, Error, PyValueError, "Input that cannot be used. Its text is the command line's.");

pub fn to_python(error: impl Into<anyhow::Error>) -> PyErr {
    error.into().downcast::<PyErr>().unwrap_or_else(|error| Error::new_err(format!("{error:#}")))
}

/// Set once the caller has left.
#[derive(Default)]
pub struct Stop(AtomicBool);

macro_rules! stops {
    ($($watch:ty),*) => {$(
        impl $watch for Stop {
            fn stopped(&self) -> bool {
                self.0.load(Relaxed)
            }
        }
    )*};
}
stops!(Watch, Progress, FleetWatch);

/// Python sees a signal only on its main thread, so that thread waits while another works. Work that
/// is left ends at its next look at the `Stop`.
pub fn patiently<T: Send + 'static>(
    python: Python,
    work: impl FnOnce(&Stop) -> anyhow::Result<T> + Send + 'static,
) -> PyResult<T> {
    let (stop, (done, result)) = (Arc::new(Stop::default()), mpsc::channel());
    let theirs = Arc::clone(&stop);
    std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || done.send(work(&theirs)).is_ok())?;
    python.detach(move || {
        loop {
            match result.recv_timeout(SIGNAL_INTERVAL) {
                Ok(result) => return result.map_err(to_python),
                Err(RecvTimeoutError::Disconnected) => return Err(PyRuntimeError::new_err("shufflesim has a bug")),
                Err(RecvTimeoutError::Timeout) => {}
            }
            Python::attach(|python| python.check_signals()).inspect_err(|_| stop.0.store(true, Relaxed))?;
        }
    })
}
