//! `unique` and `unique_consecutive`. Their signatures and documentation are in `python/ordina/_unique.py`.

mod steps;

use std::ptr;

use ordina_core::{Grouping, IndexType, KeyType, Span, UniqueArguments, UniqueJob, UniqueLists, UniqueOptions};
use ordina_cuda::unique::MOST_AWAITED;
use pyo3::exceptions::PyValueError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyInt, PyTuple};
use smallvec::SmallVec;

use crate::array::{Array, Name, Target};
use crate::error::{self, must_be};
use crate::layout::{PerAxis, Place};
use crate::library::Library;
use crate::{Object, call, options, scalar};
use steps::{Find, Overfill, Write};

/// `flags` are `return_index`, `return_inverse`, `return_counts`, `return_length`, `equal_nan` and `sorted`.
#[pyfunction]
pub fn unique<'py>(
    x: &Object<'py>,
    is_consecutive: bool,
    axis: Option<&Object<'py>>,
    flags: [Object<'py>; 6],
    size: Option<&Object<'py>>,
    fill_value: &Object<'py>,
    index_dtype: Option<&Object<'py>>,
) -> PyResult<Object<'py>> {
    let wants = Wants {
        index: options::flag("return_index", &flags[0])?,
        inverse: options::flag("return_inverse", &flags[1])?,
        counts: options::flag("return_counts", &flags[2])?,
        length: options::flag("return_length", &flags[3])?,
    };
    let options = UniqueOptions::new()
        .equal_nan(options::flag("equal_nan", &flags[4])?)
        .sorted(options::flag("sorted", &flags[5])?);
    let size = size.map(|size| options::count("size", size)).transpose()?;
    let (items, key) = Array::keys(Name { python: "x", core: "items" }, x)?;
    let fill = fill_bits(fill_value, &items, key)?;

    let shape = &items.layout.shape[..];
    let axis = axis.map(|axis| options::axis(axis, shape.len())).transpose()?;
    let len = axis.and_then(|axis| shape.get(axis).copied()).unwrap_or(items.layout.len());
    let index = items.index_for(len, index_dtype)?;
    let inverse_shape = if axis.is_some() { &[len] } else { shape };
    let inverse = wants.inverse.then(|| items.new_indices(Name::same("inverse"), inverse_shape, index)).transpose()?;
    let arguments = UniqueArguments {
        key,
        items: items.strided(),
        options: axis.map_or(options, |axis| options.axis(axis as isize)),
        is_consecutive,
        index,
        wants_index: wants.index,
        wants_counts: wants.counts,
        inverse: inverse.as_ref().map(Array::span),
    };
    let job = &arguments.check().map_err(|error| error::to_python(x.py(), error, &[&items]))?;

    if size.is_none() && axis.is_none() && !wants.length && is_overfilled(job, &items)? {
        return overfill(job, &items, wants, inverse.as_ref());
    }
    let known: SmallVec<[_; 2]> = [&items].into_iter().chain(&inverse).collect();
    // SAFETY: the job is made of these arrays, and writes only the inverse.
    let first_step = || unsafe { call::begin(Ok(Find(job)), &known) };
    let (found, size, _scratch) = match size {
        Some(size) => (None, size, None),
        None => first_step().map(|((found, length), scratch)| (Some(found), length, scratch))?,
    };
    let lists = Lists::new(&items, axis, size, wants, index)?;
    let write = job.check_lists(lists.spans(size, found.is_none().then_some(fill)));
    let write = write.map(|lists| Write { job, found, lists });
    let results =
        [Some(&lists.values), lists.index.as_ref(), inverse.as_ref(), lists.counts.as_ref(), lists.length.as_ref()];
    // SAFETY: both steps are made of these arrays and write only the results. `_scratch` outlives the second.
    unsafe { call::run(write, [Some(&items)].into_iter().chain(results)) }?;

    alone_or_tuple(results.into_iter().flatten().map(Array::result).collect::<PyResult<_>>()?)
}

fn alone_or_tuple<'py>(results: SmallVec<[Object<'py>; 5]>) -> PyResult<Object<'py>> {
    match &results[..] {
        [values] => Ok(values.clone()),
        several => Ok(PyTuple::new(several[0].py(), several)?.into_any()),
    }
}

/// Up to this many items, a wait between the two steps would be a good part of a call.
const MOST_OVERFILLED: usize = 1 << 24;
/// A result that would leave most of its room unused, and more than this, is copied.
const MOST_WASTED_BYTES: usize = 8 << 20;

/// Whether it is quicker to make room for every item, and shorten the results afterwards. For runs it always is, since
/// they are then read once.
fn is_overfilled(job: &UniqueJob, items: &Array<'_>) -> PyResult<bool> {
    let most = if job.grouping == Grouping::Consecutive { MOST_AWAITED } else { MOST_OVERFILLED };
    let is_suitable = items.layout.place != Place::Cpu && job.len <= most;
    Ok(is_suitable && items.library.adapter()?.hasattr(intern!(items.object.py(), "shortened"))?)
}

fn overfill<'py>(
    job: &UniqueJob,
    items: &Array<'py>,
    wants: Wants,
    inverse: Option<&Array<'py>>,
) -> PyResult<Object<'py>> {
    let lists = Lists::new(items, None, job.len, wants, job.index)?;
    let write = job.check_lists(lists.spans(job.len, None)).map(|lists| Overfill(Write { job, found: None, lists }));
    let results = [Some(&lists.values), lists.index.as_ref(), inverse, lists.counts.as_ref()];
    let arrays: SmallVec<[_; 5]> = [items].into_iter().chain(results.into_iter().flatten()).collect();
    // SAFETY: the job is made of these arrays, and writes only the results.
    let (length, _scratch) = unsafe { call::begin(write, &arrays) }?;
    let finish = |&array: &&Array<'py>| {
        if length == job.len || inverse.is_some_and(|inverse| ptr::eq(inverse, array)) {
            return Ok(array.object.clone());
        }
        let is_wasteful = (job.len - length) * array.layout.item_bytes > MOST_WASTED_BYTES && length < job.len / 8;
        items
            .library
            .adapter()?
            .call_method1(intern!(items.object.py(), "shortened"), (&array.object, length, is_wasteful))
    };
    alone_or_tuple(arrays[1..].iter().map(finish).collect::<PyResult<_>>()?)
}

/// The results that were asked for, besides the values.
#[derive(Clone, Copy)]
struct Wants {
    index: bool,
    inverse: bool,
    counts: bool,
    length: bool,
}

/// The bits that stand for `fill_value` among `items`.
fn fill_bits(fill_value: &Object<'_>, items: &Array<'_>, key: KeyType) -> PyResult<u64> {
    let is_plain = fill_value.is_instance_of::<PyInt>() || fill_value.is_instance_of::<PyFloat>();
    let number = if is_plain && !items.holds_times() {
        fill_value.clone()
    } else {
        Library::NumPy(fill_value.py()).adapter()?.call_method1("fill_number", (fill_value, &items.object))?
    };
    match scalar::key_holding(&number, key)? {
        Some(bits) => Ok(bits),
        None => {
            let rule = format!("a value that {} can hold", items.dtype()?);
            Err(PyValueError::new_err(must_be("fill_value", fill_value, &rule)))
        }
    }
}

/// The arrays that the second step writes.
struct Lists<'py> {
    values: Array<'py>,
    index: Option<Array<'py>>,
    counts: Option<Array<'py>>,
    length: Option<Array<'py>>,
}

impl<'py> Lists<'py> {
    /// Room for `size` results.
    fn new(items: &Array<'py>, axis: Option<usize>, size: usize, wants: Wants, index: IndexType) -> PyResult<Self> {
        let mut shape = items.layout.shape.clone();
        match axis.and_then(|axis| shape.get_mut(axis)) {
            Some(along) => *along = size,
            None => shape = PerAxis::from_slice(&[size]),
        }
        let numbers = |is_wanted: bool, name, shape: &[usize]| {
            is_wanted.then(|| items.new_indices(Name::same(name), shape, index)).transpose()
        };
        Ok(Self {
            values: items.keys_output(Target(Name::same("values"), None), &shape)?,
            index: numbers(wants.index, "index", &[size])?,
            counts: numbers(wants.counts, "counts", &[size])?,
            length: numbers(wants.length, "length", &[])?,
        })
    }

    fn spans(&self, size: usize, fill: Option<u64>) -> UniqueLists<Span> {
        let [index, counts, length] =
            [&self.index, &self.counts, &self.length].map(|list| list.as_ref().map(Array::span));
        UniqueLists { size, values: self.values.span(), index, counts, length, fill }
    }
}
