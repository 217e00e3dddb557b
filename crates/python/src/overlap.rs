//! The overlaps that a job's check cannot see: those of arrays that have staging buffers, and of two maps of one file.

use ordina_dispatch::layout::Place;
use pyo3::intern;
use pyo3::prelude::*;
use smallvec::SmallVec;

use crate::array::{Array, Use};

/// Refuses an `out` that overlaps another of `arrays` without being exactly its own input. An input that is exactly its
/// `out` under another address is then read through that, so that it is sorted in place.
pub fn check<'a, 'py: 'a>(arrays: impl IntoIterator<Item = &'a mut Array<'py>>) -> PyResult<()> {
    let is_given = |array: &&mut Array<'_>| array.usage != Use::NewOutput && array.layout.place == Place::Cpu;
    let mut arrays: SmallVec<[_; 4]> = arrays.into_iter().filter(is_given).collect();
    let mut is_hidden = false;
    for out in arrays.iter().filter(|array| array.usage != Use::Input) {
        let is_elsewhere = |array: &&mut Array<'_>| array.layout.address != out.layout.address;
        is_hidden |= arrays.iter().any(|array| array.staging.is_some())
            || (arrays.iter().any(is_elsewhere) && may_be_mapped(out)?);
    }
    if !is_hidden {
        return Ok(());
    }
    let described = arrays.iter().map(|array| {
        let layout = array.staging.as_ref().map_or(&array.layout, |staging| &staging.original);
        let (is_out, own_input) =
            if let Use::Out { own_input } = array.usage { (true, own_input) } else { (false, None) };
        (
            array.name.python,
            is_out,
            own_input,
            layout.address.expose_provenance(),
            &layout.shape[..],
            &layout.strides[..],
            layout.item_bytes,
        )
    });
    let py = arrays[0].object.py();
    let in_place: Vec<(usize, usize)> =
        py.import("ordina._overlap")?.call_method1("check", (described.collect::<Vec<_>>(),))?.extract()?;
    for (input, out) in in_place {
        if arrays[input].staging.is_none() && arrays[out].staging.is_none() {
            arrays[input].layout.address = arrays[out].layout.address;
        }
    }
    Ok(())
}

fn may_be_mapped(out: &Array<'_>) -> PyResult<bool> {
    Ok(!out.library.adapter()?.call_method1(intern!(out.object.py(), "owns_memory"), (&out.object,))?.is_truthy()?)
}
