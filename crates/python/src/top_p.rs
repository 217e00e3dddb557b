//! `top_p`. Its signature and documentation are in `python/ordina/_top.py`.

use ordina_core::{Job, KeyType, TopPArguments};
use pyo3::prelude::*;

use crate::array::{Array, Name};
use crate::parameter::{Numbers, Parameter};
use crate::{Object, call};

#[pyfunction]
pub fn top_p<'py>(weights: &Object<'py>, p: &Object<'py>, k: Option<&Object<'py>>) -> PyResult<Object<'py>> {
    let weights = Array::opaque(Name::same("weights"), weights)?;
    let Some(key) = weights.layout.key.filter(|key| key.is_float()) else {
        return Err(weights.wrong_dtype("it must hold floats of up to 64 bits")?);
    };
    let (weights, p) = (weights.staged_if_needed()?, Parameter::per_row("p", p, Numbers::Real)?);
    let k = k.map(|k| Parameter::per_row("k", k, Numbers::Whole)).transpose()?;
    let mask = weights.allocate(Name::same("mask"), &weights.layout.shape, Some(KeyType::Bool))?;
    let arguments = TopPArguments {
        key,
        weights: weights.strided(),
        p: p.argument(),
        k: k.as_ref().map(Parameter::argument),
        mask: mask.span(),
    };
    let arrays = [Some(&weights), p.array(), k.as_ref().and_then(Parameter::array), Some(&mask)];
    // SAFETY: the job is made of these arrays, and writes only the mask.
    unsafe { call::run(arguments.check().as_ref().map(Job::Select), arrays) }?;
    mask.result()
}
