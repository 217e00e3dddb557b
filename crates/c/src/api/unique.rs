//! Unique, into lists whose size is fixed.

use std::ffi::c_void;

use ordina_core::{Result, resolve_axis};
use ordina_dispatch::Operation;
use ordina_dispatch::operation::Grouping;

use crate::call::ExecutionPointer;
use crate::status::{Status, invalid, report};
use crate::tensor::{Flag, Tensor, TensorPointer, WithSize, key_bits, same_dtype, sized};

#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Options {
    has_axis: Flag,
    axis: i32,
    distinct_nans: Flag,
    unsorted: Flag,
    fill_value: *const c_void,
    index: TensorPointer,
    inverse: TensorPointer,
    counts: TensorPointer,
}

/// The number of results that `values` has room for. Along an axis, it must otherwise have the shape of the items.
fn room(items: &Option<Tensor>, values: &Option<Tensor>, axis: Option<isize>) -> Result<usize> {
    let (Some(items), Some(values)) = (items, values) else { return Ok(0) };
    let Some(axis) = axis.filter(|_| !items.layout.shape.is_empty()) else { return Ok(values.layout.len()) };
    let (axis, mut expected) = (resolve_axis(axis, items.layout.shape.len())?, items.layout.shape.clone());
    expected[axis] = values.layout.shape.get(axis).copied().unwrap_or(expected[axis]);
    values.layout.strided().check_shape("values", &expected).map(|()| expected[axis])
}

/// # Safety
///
/// The options are null or the caller's, and so is their fill value.
unsafe fn unique(
    [items, values, length]: [TensorPointer; 3],
    consecutive: bool,
    options: *const WithSize<Options>,
    execution: ExecutionPointer,
) -> Result<()> {
    // SAFETY: any bits are valid options.
    let options = unsafe { sized("options", options) }?;
    if !options.has_axis.get() && options.axis != 0 {
        return Err(invalid("has_axis", false, "true where `axis` is set"));
    }
    let (items, values, length) = (items.required("items")?, values.required("values")?, length.required("length")?);
    let (index, inverse) = (options.index.optional("index")?, options.inverse.optional("inverse")?);
    let counts = options.counts.optional("counts")?;
    same_dtype(&items, &[&values], "those of `items`")?;
    same_dtype(&length, &[&index, &inverse, &counts], "those of `length`")?;
    let axis = options.has_axis.get().then_some(options.axis as isize);
    let grouping =
        Grouping { axis, consecutive, equal_nan: !options.distinct_nans.get(), sorted: !options.unsorted.get() };
    // SAFETY: the fill value is one item.
    let (size, fill) = (room(&items, &values, axis)?, unsafe { key_bits(options.fill_value, &items) });
    execution.run(
        &Operation::Unique { grouping, size, fill },
        &mut [items],
        &mut [values, index, inverse, counts, length],
    )
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ordina_unique(
    items: TensorPointer,
    values: TensorPointer,
    length: TensorPointer,
    options: *const WithSize<Options>,
    execution: ExecutionPointer,
) -> Status {
    // SAFETY: the options are the caller's.
    report(|| unsafe { unique([items, values, length], false, options, execution) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ordina_unique_consecutive(
    items: TensorPointer,
    values: TensorPointer,
    length: TensorPointer,
    options: *const WithSize<Options>,
    execution: ExecutionPointer,
) -> Status {
    // SAFETY: the options are the caller's.
    report(|| unsafe { unique([items, values, length], true, options, execution) })
}
