//! The setting for the CPU's worker threads.

use std::sync::{Mutex, MutexGuard, PoisonError};

use ordina_dispatch::Threads;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::error::must_be;
use crate::{Object, options};

/// The setting and its pool. Taking the GIL's token ensures that no other thread holds this lock when Python forks.
pub fn threads(_py: Python<'_>) -> MutexGuard<'static, Threads> {
    static THREADS: Mutex<Threads> = Mutex::new(Threads::new());
    THREADS.lock().unwrap_or_else(PoisonError::into_inner)
}

#[pyfunction]
pub fn get_num_threads(py: Python<'_>) -> usize {
    threads(py).count()
}

#[pyfunction]
pub fn set_num_threads(n: &Object<'_>) -> PyResult<()> {
    let max = Threads::max_count();
    let count = options::integer("n", n)?.and_then(|n| usize::try_from(n).ok()).filter(|n| (1..=max).contains(n));
    let count = count.ok_or_else(|| PyValueError::new_err(must_be("n", n, &format!("from 1 to {max}"))))?;
    threads(n.py()).set_count(count);
    Ok(())
}
