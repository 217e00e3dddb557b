//! Python's exceptions, worded in terms of Python's arguments.

use std::fmt::Display;

use ordina_core::Error;
use pyo3::exceptions::{PyMemoryError, PyRuntimeError, PyTypeError, PyValueError};
use pyo3::prelude::*;

use crate::Object;
use crate::array::{Array, Name};

/// The exception for an error of a call with these arrays.
#[cold]
pub fn to_python(py: Python<'_>, error: Error, arrays: &[&Array<'_>]) -> PyErr {
    let message = match &error {
        Error::Axis { axis, rank, .. } => return no_such_axis(py, axis, *rank),
        Error::ShapeMismatch { argument, shape, expected, .. } => {
            format!("`{argument}` has shape {}, but {} is needed", tuple(shape), tuple(expected))
        }
        Error::Rank { argument, rank, least: 1, most: 1, .. } => {
            format!("`{argument}` has {rank} axes, but it needs one")
        }
        Error::Rank { argument, rank, least: 2, most: 2, .. } => {
            format!("`{argument}` has {rank} axes, but it needs two")
        }
        Error::Rank { argument, rank, least: 0, most, .. } => {
            format!("`{argument}` has {rank} axes, but it may have at most {most}")
        }
        Error::Offset { index, offset, len, .. } => {
            format!("`offsets[{index}]` is {offset}, but offsets must not decrease and must lie within [0, {len}]")
        }
        Error::Positions { start, end, len, .. } => {
            format!("`start` is {start}, `stop` is {end} and `n` is {len}, but they need start <= stop <= n")
        }
        Error::NarrowType { len, longest, .. } => {
            format!(
                "`n` is {len}, but the result's `dtype` holds the numbers of a permutation only up to n = {longest}"
            )
        }
        // With no array of indices yet, the type can only have been asked for or be the default.
        Error::IndexOverflow { len, .. } if arrays.iter().all(|array| array.name.core != "indices") => {
            format!("`index_dtype` is int32, which cannot index {len} items; use int64")
        }
        Error::Capturing { operation, .. } => format!(
            "{operation} is not possible while the stream is being captured into a CUDA graph{}",
            if operation.contains("offsets") { "; pass `check=False`" } else { "" }
        ),
        error => error.to_string(),
    };
    let message = arrays.iter().fold(message, |message, Array { name, .. }| {
        message.replace(&format!("`{}`", name.core), &format!("`{}`", name.python))
    });
    match error {
        Error::OutOfMemory { .. } | Error::TooLong { .. } => PyMemoryError::new_err(message),
        Error::ValueSize { .. } | Error::ItemSize { .. } => PyTypeError::new_err(message),
        Error::InputChanged { .. }
        | Error::Capturing { .. }
        | Error::NoDriver { .. }
        | Error::NoDevice { .. }
        | Error::UnsupportedDevice { .. }
        | Error::NoCompiler { .. }
        | Error::Compile { .. }
        | Error::ScratchTooSmall { .. }
        | Error::Cuda { .. } => PyRuntimeError::new_err(message),
        _ => PyValueError::new_err(message),
    }
}

#[cold]
pub fn no_such_axis(py: Python<'_>, axis: &impl Display, rank: usize) -> PyErr {
    let message = format!("`axis` is {axis}, which is out of range for an array with {rank} axes");
    let error = py.import("numpy.exceptions").and_then(|module| module.call_method1("AxisError", (message,)));
    error.map_or_else(|failure| failure, PyErr::from_value)
}

/// The exception for an array whose memory is out of reach, for the reason that `cause` gives.
#[cold]
pub fn unusable(name: Name, array: &Object<'_>, cause: PyErr) -> PyErr {
    let py = array.py();
    if cause.is_instance_of::<PyMemoryError>(py) || !cause.is_instance_of::<pyo3::exceptions::PyException>(py) {
        return cause;
    }
    // PyTorch's messages go on with a C++ backtrace.
    let reason = cause.value(py).to_string();
    let message = format!("`{}` cannot be used: {}", name.python, reason.lines().next().unwrap_or_default());
    if cause.is_instance_of::<PyValueError>(py) {
        PyValueError::new_err(message)
    } else {
        PyTypeError::new_err(message)
    }
}

#[cold]
pub fn too_large(shape: &[usize]) -> PyErr {
    PyMemoryError::new_err(format!("out of memory: no array can have a result's shape, {}", tuple(shape)))
}

#[cold]
pub fn must_be(name: &str, value: &Object<'_>, rule: &str) -> String {
    format!("`{name}` is {value:?}, but it must be {rule}")
}

fn tuple(shape: &[usize]) -> String {
    let lens: Vec<_> = shape.iter().map(usize::to_string).collect();
    format!("({}{})", lens.join(", "), if lens.len() == 1 { "," } else { "" })
}
