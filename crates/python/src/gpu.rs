//! Finding NVRTC among Python's packages, and compiling with it ahead of time.

use std::ffi::OsString;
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

/// Runs `python -m ordina precompile`, and returns its exit status.
#[pyfunction]
pub fn precompile(py: Python<'_>, arguments: Vec<OsString>) -> PyResult<u8> {
    share_import_path(py)?;
    Ok(py.detach(|| ordina_precompile::main("python -m ordina precompile", arguments)))
}

/// The NVRTC that would compile this process's kernels.
#[pyfunction]
pub fn nvrtc_path(py: Python<'_>) -> PyResult<PathBuf> {
    share_import_path(py)?;
    gpu::nvrtc_path().map(PathBuf::from).map_err(|error| error::to_python(py, error, &[]))
}
