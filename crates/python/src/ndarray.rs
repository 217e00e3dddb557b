//! NumPy arrays through NumPy's C interface, since a short sort takes less time than a call of a Python function.

use std::ffi::c_int;

use numpy::ndarray::arr0;
use numpy::npyffi::{NPY_TYPES, PY_ARRAY_API};
use numpy::{IntoPyArray, PyArrayDescr, PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use ordina_core::KeyType;
use ordina_dispatch::layout::{Layout, PerAxis, Place, key_of_kind};
use pyo3::exceptions::PyTypeError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyInt, PyString};

use crate::Object;

pub fn layout(array: &Bound<'_, PyUntypedArray>) -> PyResult<Layout> {
    let dtype = array.dtype();
    if dtype.has_object() {
        return Err(PyTypeError::new_err(format!("its dtype is {dtype}, whose items refer to other memory")));
    }
    let item_bytes = dtype.itemsize();
    let key = if is_time(&dtype) { Some(KeyType::I64) } else { key(&dtype)? };
    // SAFETY: the object is an array, and the GIL is held.
    let address = unsafe { (*array.as_array_ptr()).fields.data }.cast();
    let (shape, strides) = (PerAxis::from_slice(array.shape()), PerAxis::from_slice(array.strides()));
    Ok(Layout { address, shape, strides, item_bytes, key, place: Place::Cpu })
}

/// The key type that holds numbers of this type, in either byte order.
pub fn key(dtype: &Bound<'_, PyArrayDescr>) -> PyResult<Option<KeyType>> {
    if dtype.num() <= NPY_TYPES::NPY_HALF as c_int {
        return Ok(key_of_kind(dtype.kind(), dtype.itemsize()));
    }
    // Another package's type, such as ml_dtypes' bfloat16, whose kind says nothing.
    Ok(KeyType::named(dtype.typeobj().getattr(intern!(dtype.py(), "__name__"))?.cast::<PyString>()?.to_str()?))
}

pub fn dtype_of(py: Python<'_>, key: KeyType) -> PyResult<Bound<'_, PyArrayDescr>> {
    match key {
        KeyType::I32 => Ok(numpy::dtype::<i32>(py)),
        KeyType::I64 => Ok(numpy::dtype::<i64>(py)),
        _ => PyArrayDescr::new(py, key.name()).map_err(|_| {
            PyTypeError::new_err(format!("`dtype` is {}, which NumPy has only once ml_dtypes is imported", key.name()))
        }),
    }
}

pub fn is_time(dtype: &Bound<'_, PyArrayDescr>) -> bool {
    matches!(dtype.kind(), b'M' | b'm')
}

/// Whether a back end can compare the items where they are.
pub fn is_plain(array: &Bound<'_, PyUntypedArray>) -> bool {
    let dtype = array.dtype();
    array.is_aligned() && dtype.is_native_byteorder() != Some(false) && !is_time(&dtype)
}

/// An array without axes for one of Python's own numbers, if float64 or int64 holds it, with no check in Python.
pub fn of_number<'py>(number: &Object<'py>) -> Option<Object<'py>> {
    if let Ok(float) = number.cast_exact::<PyFloat>() {
        return Some(arr0(float.value()).into_pyarray(number.py()).into_any());
    }
    let integer: i64 = number.cast_exact::<PyInt>().ok()?.extract().ok()?;
    Some(arr0(integer).into_pyarray(number.py()).into_any())
}

pub fn empty<'py>(shape: &[usize], dtype: Bound<'py, PyArrayDescr>) -> PyResult<Object<'py>> {
    let (py, rank, lens) = (dtype.py(), shape.len() as c_int, shape.as_ptr().cast_mut().cast());
    // SAFETY: NumPy reads and checks `rank` lengths, takes over our reference to the dtype, and returns a new one to
    // the array or sets an exception.
    unsafe { Bound::from_owned_ptr_or_err(py, PY_ARRAY_API.PyArray_Empty(py, rank, lens, dtype.into_dtype_ptr(), 0)) }
}
