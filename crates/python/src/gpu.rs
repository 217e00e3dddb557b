//! Finding NVRTC among Python's packages.

use std::path::PathBuf;

use ordina_dispatch::gpu;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

use crate::error;

/// Lets the runtime find pip's NVRTC wherever this interpreter would find a package.
pub fn share_import_path(py: Python<'_>) -> PyResult<()> {
    static SHARED: PyOnceLock<()> = PyOnceLock::new();
    let share = || {
        let entries = py.import("sys")?.getattr("path")?.try_iter()?;
        gpu::search_python_packages(entries.filter_map(|entry| entry.ok()?.extract().ok()).collect());
        Ok(())
    };
    SHARED.get_or_try_init(py, share).copied()
}

/// The NVRTC that would compile this process's kernels.
#[pyfunction]
pub fn nvrtc_path(py: Python<'_>) -> PyResult<PathBuf> {
    share_import_path(py)?;
    gpu::nvrtc_path().map(PathBuf::from).map_err(|error| error::to_python(py, error, &[]))
}
