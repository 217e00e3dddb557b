//! `lexsort`. Its signature and documentation are in `python/ordina/_lexsort.py`.

use ordina_core::{Job, KeyType, LexKey, LexsortArguments, Result, Strided};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PySequence;

use crate::array::{Array, Name};
use crate::call;
use crate::error::{self, must_be};
use crate::{Object, options};

/// How messages name the arrays of a sequence. The last name serves for all the rest.
const NAMES: [&str; 9] =
    ["keys[0]", "keys[1]", "keys[2]", "keys[3]", "keys[4]", "keys[5]", "keys[6]", "keys[7]", "keys[8:]"];

#[pyfunction]
pub fn lexsort<'py>(
    keys: &Object<'py>,
    descending: &Object<'py>,
    index_dtype: Option<&Object<'py>>,
) -> PyResult<Object<'py>> {
    let is_array = keys.hasattr(pyo3::intern!(keys.py(), "ndim"))? || keys.cast::<PySequence>().is_err();
    let arrays = if is_array { vec![Array::keys(Name::same("keys"), keys)?] } else { read_sequence(keys)? };
    let columns = if is_array { keys_of_rows(&arrays[0]) } else { keys_of_arrays(&arrays) };
    let mut columns = columns.map_err(|error| error::to_python(keys.py(), error, &[]))?;
    set_directions(&mut columns, descending)?;

    let (first, len) = (&arrays[0].0, columns[0].items.shape[0]);
    let index = first.index_for(len, index_dtype)?;
    let indices = first.new_indices(Name::same("indices"), &[len], index)?;
    let job = LexsortArguments { keys: &columns, indices: indices.span(), index }.check();
    // SAFETY: the job is made of these arrays, and writes only the new one.
    unsafe {
        call::run(job.as_ref().map(Job::Lexsort), arrays.iter().map(|(array, _)| array).chain([&indices]).map(Some))
    }?;
    indices.result()
}

fn read_sequence<'py>(keys: &Object<'py>) -> PyResult<Vec<(Array<'py>, KeyType)>> {
    let name = |number: usize| Name::same(NAMES[number.min(NAMES.len() - 1)]);
    keys.try_iter()?.enumerate().map(|(number, key)| Array::keys(name(number), &key?)).collect()
}

/// A key for each array. There is at least one, and they have one axis and one length.
fn keys_of_arrays<'a>(arrays: &'a [(Array<'_>, KeyType)]) -> Result<Vec<LexKey<'a>>> {
    let expected = arrays.first().ok_or(ordina_core::error::no_keys())?.0.layout.len();
    let key_of = |(array, key): &'a (Array<'_>, KeyType)| {
        let (argument, len) = (array.name.python, array.layout.len());
        options::one_axis(argument, array.layout.shape.len())?;
        if len != expected {
            return Err(ordina_core::error::length_mismatch(argument, len, expected));
        }
        Ok(LexKey { key: *key, items: array.strided(), descending: false })
    };
    arrays.iter().map(key_of).collect()
}

/// A key for each row. There is at least one.
fn keys_of_rows<'a>((array, key): &'a (Array<'_>, KeyType)) -> Result<Vec<LexKey<'a>>> {
    let Strided { address, shape, strides } = array.strided();
    let count = match *shape {
        [0, _] => return Err(ordina_core::error::no_keys()),
        [count, _] => count,
        _ => return Err(ordina_core::error::rank("keys", shape.len(), 2, 2)),
    };
    // A broadcast array can have any number of rows.
    let mut rows = Vec::new();
    rows.try_reserve_exact(count).map_err(|_| ordina_core::error::too_long("keys", count))?;
    rows.extend((0..count as isize).map(|row| {
        let address = address.wrapping_offset(row.wrapping_mul(strides[0]));
        LexKey { key: *key, items: Strided { address, shape: &shape[1..], strides: &strides[1..] }, descending: false }
    }));
    Ok(rows)
}

fn set_directions(keys: &mut [LexKey<'_>], descending: &Object<'_>) -> PyResult<()> {
    if let Ok(descending) = descending.extract() {
        keys.iter_mut().for_each(|key| key.descending = descending);
        return Ok(());
    }
    let rule = format!("True, False, or one of those for each of the {} keys", keys.len());
    let flags: Vec<bool> =
        descending.extract().map_err(|_| PyTypeError::new_err(must_be("descending", descending, &rule)))?;
    if flags.len() != keys.len() {
        return Err(PyValueError::new_err(must_be("descending", descending, &rule)));
    }
    keys.iter_mut().zip(flags).for_each(|(key, descending)| key.descending = descending);
    Ok(())
}
