//! Sorts along an axis, of segments, and by several keys.

use dlpark::ffi::DLTensor;
use ordina_core::{Result, error};
use ordina_dispatch::Operation;

use super::axis_of;
use crate::call::ExecutionPointer;
use crate::status::{Status, invalid, report};
use crate::tensor::{Flag, Tensor, TensorPointer, WithSize, list, same_dtype, sized};

#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Options {
    descending: Flag,
    unchecked: Flag,
    has_bits: Flag,
    begin_bit: u32,
    end_bit: u32,
}

/// What travels with the keys.
enum Payload {
    Indices(TensorPointer),
    Values([TensorPointer; 2]),
}

/// What is sorted on its own.
enum Lines {
    Along(i32),
    Segments(TensorPointer),
}

/// # Safety
///
/// The options are null or the caller's.
unsafe fn sort(
    [keys, sorted_keys]: [TensorPointer; 2],
    payload: Payload,
    lines: Lines,
    options: *const WithSize<Options>,
    execution: ExecutionPointer,
) -> Result<()> {
    // SAFETY: any bits are valid options.
    let Options { descending, unchecked, has_bits, begin_bit, end_bit } = unsafe { sized("options", options) }?;
    if !has_bits.get() && (begin_bit, end_bit) != (0, 0) {
        return Err(invalid("has_bits", false, "true where `begin_bit` or `end_bit` is set"));
    }
    let (keys, sorted_keys) = (keys.required("keys")?, sorted_keys.optional("sorted_keys")?);
    let (values, sorted_payload) = match payload {
        Payload::Indices(indices) if indices.is_null() && sorted_keys.is_none() => {
            return Err(invalid("sorted_keys", "NULL", "a tensor where `indices` is NULL"));
        }
        Payload::Indices(indices) => (None, indices.optional("indices")?),
        Payload::Values([values, sorted]) => (values.required("values")?, sorted.required("sorted_values")?),
    };
    same_dtype(&keys, &[&sorted_keys], "those of `keys`")?;
    same_dtype(&values, &[&sorted_payload], "those of `values`")?;
    let (axis, offsets) = match lines {
        Lines::Along(axis) => (axis_of(axis), None),
        Lines::Segments(offsets) => (Some(-1), offsets.required("offsets")?),
    };
    let bits = has_bits.get().then_some(begin_bit..end_bit);
    let operation = Operation::Sort { axis, descending: descending.get(), bits, check: !unchecked.get() };
    execution.run(&operation, &mut [keys, values, offsets], &mut [sorted_keys, sorted_payload])
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ordina_sort(
    keys: TensorPointer,
    axis: i32,
    sorted_keys: TensorPointer,
    indices: TensorPointer,
    options: *const WithSize<Options>,
    execution: ExecutionPointer,
) -> Status {
    // SAFETY: the options are the caller's.
    report(|| unsafe { sort([keys, sorted_keys], Payload::Indices(indices), Lines::Along(axis), options, execution) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ordina_sort_pairs(
    keys: TensorPointer,
    values: TensorPointer,
    axis: i32,
    sorted_keys: TensorPointer,
    sorted_values: TensorPointer,
    options: *const WithSize<Options>,
    execution: ExecutionPointer,
) -> Status {
    let payload = Payload::Values([values, sorted_values]);
    // SAFETY: the options are the caller's.
    report(|| unsafe { sort([keys, sorted_keys], payload, Lines::Along(axis), options, execution) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ordina_segmented_sort(
    keys: TensorPointer,
    offsets: TensorPointer,
    sorted_keys: TensorPointer,
    indices: TensorPointer,
    options: *const WithSize<Options>,
    execution: ExecutionPointer,
) -> Status {
    let payload = Payload::Indices(indices);
    // SAFETY: the options are the caller's.
    report(|| unsafe { sort([keys, sorted_keys], payload, Lines::Segments(offsets), options, execution) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ordina_segmented_sort_pairs(
    keys: TensorPointer,
    values: TensorPointer,
    offsets: TensorPointer,
    sorted_keys: TensorPointer,
    sorted_values: TensorPointer,
    options: *const WithSize<Options>,
    execution: ExecutionPointer,
) -> Status {
    let payload = Payload::Values([values, sorted_values]);
    // SAFETY: the options are the caller's.
    report(|| unsafe { sort([keys, sorted_keys], payload, Lines::Segments(offsets), options, execution) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ordina_lexsort(
    keys: *const DLTensor,
    descending: *const Flag,
    count: usize,
    indices: TensorPointer,
    execution: ExecutionPointer,
) -> Status {
    report(|| {
        // SAFETY: the caller has filled in that many tensors, and as many flags if it has any.
        let (mut keys, descending) = unsafe {
            let read = |key| Tensor::new("keys", key).map(Some);
            let keys: Vec<_> = list("keys", keys, count)?.iter().map(read).collect::<Result<_>>()?;
            (keys, if descending.is_null() { &[Flag::default()] } else { list("descending", descending, count)? })
        };
        match keys.iter().flatten().map(|key| key.layout.shape.len()).find(|&rank| rank != 1) {
            Some(rank) => return Err(error::rank("keys", rank, 1, 1)),
            None if count == 0 => return Err(error::no_keys()),
            None => {}
        }
        let operation = Operation::Lexsort { descending: descending.iter().map(|flag| flag.get()).collect() };
        execution.run(&operation, &mut keys, &mut [indices.required("indices")?])
    })
}
