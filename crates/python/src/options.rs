//! The arguments that are not arrays.

use numpy::{PyArrayDescr, PyArrayDescrMethods};
use ordina_core::{Error, IndexType, KeyType, SortOptions};
use pyo3::exceptions::{PyOverflowError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyTuple};

use crate::Object;
use crate::error::{self, must_be};
use crate::ndarray;

pub fn flag(name: &str, value: &Object<'_>) -> PyResult<bool> {
    value.extract().map_err(|_| PyTypeError::new_err(must_be(name, value, "True or False")))
}

/// An integer, or `None` if `T` cannot hold it. `rule` says what it must be.
///
/// A bool is refused, since `sort(x, True)` is far more likely a misplaced `descending` than axis 1.
pub fn integer_as<'py, T>(name: &str, value: &Object<'py>, rule: &str) -> PyResult<Option<T>>
where
    T: for<'a> FromPyObject<'a, 'py, Error = PyErr>,
{
    let wrong_type = || PyTypeError::new_err(must_be(name, value, rule));
    match value.extract::<T>() {
        Ok(_) if value.is_instance_of::<PyBool>() => Err(wrong_type()),
        Ok(integer) => Ok(Some(integer)),
        Err(error) if error.is_instance_of::<PyOverflowError>(value.py()) => Ok(None),
        Err(error) if error.is_instance_of::<PyTypeError>(value.py()) => Err(wrong_type()),
        Err(error) => Err(error),
    }
}

/// An integer, or `None` if it is too large for any use.
pub fn integer(name: &str, value: &Object<'_>) -> PyResult<Option<isize>> {
    integer_as(name, value, "an integer")
}

/// A number of items.
pub fn count(name: &str, value: &Object<'_>) -> PyResult<usize> {
    let count = integer(name, value)?.and_then(|count| usize::try_from(count).ok());
    count.ok_or_else(|| PyValueError::new_err(must_be(name, value, &format!("from 0 to {}", isize::MAX))))
}

/// One of the axes of an array with `rank` of them.
pub fn axis(name: &str, axis: &Object<'_>, rank: usize) -> PyResult<usize> {
    let resolved = integer(name, axis)?.and_then(|axis| ordina_core::resolve_axis(axis, rank).ok());
    resolved.ok_or_else(|| error::no_such_axis(axis.py(), name, axis, rank))
}

pub fn bits(bits: &Object<'_>, key: KeyType) -> PyResult<std::ops::Range<u32>> {
    let not_a_pair = || PyTypeError::new_err(must_be("bits", bits, "a pair of integers, (begin, end)"));
    let ends: [Object<'_>; 2] = bits.extract().map_err(|_| not_a_pair())?;
    let [begin, end] = ends.map(|end| integer("bits", &end).map(|end| end.and_then(|end| u32::try_from(end).ok())));
    match (begin.map_err(|_| not_a_pair())?, end.map_err(|_| not_a_pair())?) {
        (Some(begin), Some(end)) if ordina_core::Order::new(key, SortOptions::new().bits(begin..end)).is_ok() => {
            Ok(begin..end)
        }
        _ => {
            let rule = format!("(begin, end) with 0 <= begin <= end <= {}, the width of the keys", key.bits());
            Err(PyValueError::new_err(must_be("bits", bits, &rule)))
        }
    }
}

/// The type that a name or any library's dtype object stands for, if it is a key type.
pub fn dtype(dtype: &Object<'_>) -> PyResult<Option<KeyType>> {
    // Other libraries' dtypes print as "torch.int32" does.
    let as_printed = || Ok(dtype.str()?.to_str()?.rsplit_once('.').and_then(|(_, name)| KeyType::named(name)));
    if let Ok(name) = dtype.extract() {
        if let Some(key) = KeyType::named(name) {
            return Ok(Some(key));
        }
    } else if dtype.get_type().module()? == "torch" {
        return as_printed();
    }
    match PyArrayDescr::new(dtype.py(), dtype) {
        Ok(dtype) if dtype.is_native_byteorder() == Some(false) => Ok(None),
        Ok(dtype) => ndarray::key(&dtype),
        Err(_) => as_printed(),
    }
}

pub fn index_type(index_dtype: &Object<'_>) -> PyResult<IndexType> {
    match dtype(index_dtype)? {
        Some(KeyType::I32) => Ok(IndexType::I32),
        Some(KeyType::U32) => Ok(IndexType::U32),
        Some(KeyType::I64) => Ok(IndexType::I64),
        _ => Err(PyValueError::new_err(must_be("index_dtype", index_dtype, "int64, int32 or uint32"))),
    }
}

/// The two arrays of an `out`. As in NumPy, either may be `None`.
pub fn out_pair<'py>(out: Option<&Object<'py>>) -> PyResult<[Option<Object<'py>>; 2]> {
    let Some(out) = out else { return Ok([None, None]) };
    if let Ok((first, second)) = out.extract() {
        return Ok([first, second]);
    }
    let given = match out.cast::<PyTuple>() {
        Ok(tuple) => format!("a tuple of {}", tuple.len()),
        Err(_) => format!("of type {}", out.get_type().name()?),
    };
    Err(PyTypeError::new_err(format!("`out` is {given}, but it must be a tuple of two arrays")))
}

/// Refuses an array that does not have exactly one axis.
pub fn one_axis(argument: &'static str, rank: usize) -> Result<(), Error> {
    if rank == 1 { Ok(()) } else { Err(ordina_core::error::rank(argument, rank, 1, 1)) }
}
