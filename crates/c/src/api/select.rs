//! Top-k, top-p, ranks and searches.

use std::ffi::c_void;

use ordina_core::{KeyType, QuantileMethod, Result, error};
use ordina_dispatch::Operation;
use ordina_dispatch::operation::Known;

use super::{axis_of, choice};
use crate::call::ExecutionPointer;
use crate::status::{Status, invalid, report};
use crate::tensor::{Flag, Tensor, TensorPointer, WithSize, key_bits, list, one_of, same_dtype, sized};

#[derive(Clone, Copy, Default)]
#[repr(C)]
struct TopkOptions {
    smallest: Flag,
    unsorted: Flag,
    unchecked: Flag,
    lengths: TensorPointer,
    fill_value: *const c_void,
}

/// # Safety
///
/// The options are null or the caller's, and so is their fill value.
unsafe fn topk(
    [keys, values, indices]: [TensorPointer; 3],
    (k, axis, offsets): (usize, i32, Option<Tensor>),
    options: *const WithSize<TopkOptions>,
    execution: ExecutionPointer,
) -> Result<()> {
    // SAFETY: any bits are valid options.
    let options = unsafe { sized("options", options) }?;
    let (keys, values, lengths) =
        (keys.required("keys")?, values.required("values")?, options.lengths.optional("lengths")?);
    if offsets.is_some() && lengths.is_some() {
        return Err(invalid("lengths", "a tensor", "NULL where there are offsets"));
    }
    same_dtype(&keys, &[&values], "those of `keys`")?;
    // SAFETY: the fill value is one key.
    let fill = unsafe { key_bits(options.fill_value, &keys) };
    let [largest, sorted, check] = [options.smallest, options.unsorted, options.unchecked].map(|flag| !flag.get());
    let operation = Operation::Topk { k, axis: axis_of(axis), largest, sorted, fill, check };
    let outcome = execution.run(&operation, &mut [keys, lengths, offsets], &mut [values, indices.required("indices")?]);
    outcome.map_err(|failure| error::renamed(failure, |name| if name == "sorted keys" { "values" } else { name }))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ordina_topk(
    keys: TensorPointer,
    k: usize,
    axis: i32,
    values: TensorPointer,
    indices: TensorPointer,
    options: *const WithSize<TopkOptions>,
    execution: ExecutionPointer,
) -> Status {
    // SAFETY: the options are the caller's.
    report(|| unsafe { topk([keys, values, indices], (k, axis, None), options, execution) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ordina_segmented_topk(
    keys: TensorPointer,
    offsets: TensorPointer,
    k: usize,
    values: TensorPointer,
    indices: TensorPointer,
    options: *const WithSize<TopkOptions>,
    execution: ExecutionPointer,
) -> Status {
    // SAFETY: the options are the caller's.
    report(|| unsafe { topk([keys, values, indices], (k, -1, offsets.required("offsets")?), options, execution) })
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
struct TopPOptions {
    k: usize,
    p_tensor: TensorPointer,
    k_tensor: TensorPointer,
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ordina_top_p(
    weights: TensorPointer,
    p: f64,
    mask: TensorPointer,
    options: *const WithSize<TopPOptions>,
    execution: ExecutionPointer,
) -> Status {
    report(|| {
        // SAFETY: the options are the caller's, and any bits are valid ones.
        let TopPOptions { k, p_tensor, k_tensor } = unsafe { sized("options", options) }?;
        let mask = mask.required("mask")?;
        one_of(&mask, &[KeyType::Bool], "bools")?;
        let known = |number: f64| [number].as_slice().into();
        let operation = Operation::TopP { p: Some(known(p)), k: (k > 0).then(|| known(k as f64)) };
        let inputs =
            &mut [weights.required("weights")?, p_tensor.optional("p_tensor")?, k_tensor.optional("k_tensor")?];
        execution.run(&operation, inputs, &mut [mask])
    })
}

/// The numbers that the host has, unless a tensor stands in for them.
///
/// # Safety
///
/// As for [`list`].
unsafe fn known<T: Copy>(
    name: &'static str,
    (first, count): (*const T, usize),
    tensor: TensorPointer,
    widen: fn(T) -> f64,
) -> Result<Known> {
    // SAFETY: this function has that one's contract.
    tensor.is_null().then(|| Ok(unsafe { list(name, first, count) }?.iter().copied().map(widen).collect())).transpose()
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
struct KthOptions {
    descending: Flag,
    k_tensor: TensorPointer,
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ordina_kth(
    keys: TensorPointer,
    k: *const usize,
    count: usize,
    axis: i32,
    values: TensorPointer,
    indices: TensorPointer,
    options: *const WithSize<KthOptions>,
    execution: ExecutionPointer,
) -> Status {
    report(|| {
        // SAFETY: the options are the caller's, and any bits are valid ones.
        let KthOptions { descending, k_tensor } = unsafe { sized("options", options) }?;
        // SAFETY: the caller has that many positions.
        let k = unsafe { known("k", (k, count), k_tensor, |k| k as f64) }?;
        let (keys, values) = (keys.required("keys")?, values.required("values")?);
        same_dtype(&keys, &[&values], "those of `keys`")?;
        let operation = Operation::Kth { k, axis: axis_of(axis), descending: descending.get() };
        execution.run(
            &operation,
            &mut [keys, k_tensor.optional("k_tensor")?],
            &mut [values, indices.required("indices")?],
        )
    })
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
struct QuantileOptions {
    method: i32,
    ignore_nan: Flag,
    axes: *const i32,
    axis_count: usize,
    q_tensor: TensorPointer,
}

/// # Safety
///
/// The options have as many axes as they say.
unsafe fn quantile(
    [keys, values]: [TensorPointer; 2],
    q: Known,
    options: QuantileOptions,
    execution: ExecutionPointer,
) -> Result<()> {
    use QuantileMethod::*;
    let method = choice("method", options.method, &[Linear, Lower, Higher, Nearest, Midpoint])?;
    // SAFETY: there are that many axes.
    let axes = unsafe { list("axes", options.axes, options.axis_count) }?;
    let axes = (!options.axes.is_null()).then(|| axes.iter().map(|&axis| axis as isize).collect());
    let operation = Operation::Quantile { q, axes, method, ignore_nan: options.ignore_nan.get() };
    let inputs = &mut [keys.required("keys")?, options.q_tensor.optional("q_tensor")?];
    execution.run(&operation, inputs, &mut [values.required("values")?])
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ordina_quantile(
    keys: TensorPointer,
    q: *const f64,
    count: usize,
    values: TensorPointer,
    options: *const WithSize<QuantileOptions>,
    execution: ExecutionPointer,
) -> Status {
    // SAFETY: the options and both lists are the caller's, and any bits are valid options.
    report(|| unsafe {
        let options = sized("options", options)?;
        quantile([keys, values], known("q", (q, count), options.q_tensor, |q| q)?, options, execution)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ordina_median(
    keys: TensorPointer,
    values: TensorPointer,
    options: *const WithSize<QuantileOptions>,
    execution: ExecutionPointer,
) -> Status {
    // SAFETY: the options and their axes are the caller's, and any bits are valid options.
    report(|| unsafe {
        match sized("options", options)? {
            options if options.method == 0 && options.q_tensor.is_null() => {
                quantile([keys, values], None, options, execution)
            }
            _ => Err(invalid("options", "a quantile's", "without `method` and `q_tensor` for a median")),
        }
    })
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
struct SearchOptions {
    right: Flag,
    descending: Flag,
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ordina_searchsorted(
    sorted_keys: TensorPointer,
    values: TensorPointer,
    indices: TensorPointer,
    options: *const WithSize<SearchOptions>,
    execution: ExecutionPointer,
) -> Status {
    report(|| {
        // SAFETY: the options are the caller's, and any bits are valid ones.
        let SearchOptions { right, descending } = unsafe { sized("options", options) }?;
        let (keys, values) = (sorted_keys.required("sorted_keys")?, values.required("values")?);
        same_dtype(&keys, &[&values], "those of `sorted_keys`")?;
        let operation = Operation::Searchsorted { right: right.get(), descending: descending.get() };
        execution.run(&operation, &mut [keys, values], &mut [indices.required("indices")?])
    })
}
