//! The three-way partition.

use std::ffi::c_void;

use ordina_core::{Comparison, Interval, KeyType, Result, error};
use ordina_dispatch::Operation;
use ordina_dispatch::operation::Test;

use super::choice;
use crate::call::ExecutionPointer;
use crate::status::{Status, invalid, report};
use crate::tensor::{Tensor, TensorPointer, WithSize, key_bits, one_of, same_dtype, sized};

#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Predicate {
    test: i32,
    bound: *const c_void,
    tensor: TensorPointer,
}

/// # Safety
///
/// The predicate is null or the caller's, and so is its bound.
unsafe fn read(
    name: &'static str,
    predicate: *const WithSize<Predicate>,
    items: &Option<Tensor>,
) -> Result<(Test, Option<Tensor>)> {
    use Comparison::*;
    // SAFETY: any bits are a valid predicate.
    let Predicate { test, bound, tensor } = unsafe { sized(name, predicate) }?;
    let tests = [None, Some(Less), Some(LessOrEqual), Some(Greater), Some(GreaterOrEqual), Some(Equal), Some(NotEqual)];
    let (key, tensor) = (items.as_ref().and_then(|items| items.layout.key), tensor.optional(name)?);
    let test = match (choice("test", test, &tests)?, key, tensor.is_some(), !bound.is_null()) {
        (None, _, true, false) => one_of(&tensor, &[KeyType::Bool], "bools").map(|()| Test::Mask),
        (Some(_), None, ..) => Err(error::item_type("items", "bools, integers or floats, to be compared")),
        (Some(comparison), _, true, false) => {
            same_dtype(items, &[&tensor], "those of `items`").map(|()| Test::Compare(comparison))
        }
        (Some(comparison), Some(key), false, true) => {
            // SAFETY: the bound is one item.
            Ok(Test::Within(Interval::for_key(key, comparison, unsafe { key_bits(bound, items) })))
        }
        _ => Err(invalid(name, "incomplete or ambiguous", "a mask, or a comparison with either `bound` or `tensor`")),
    };
    Ok((test?, tensor))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ordina_partition3(
    items: TensorPointer,
    first: *const WithSize<Predicate>,
    second: *const WithSize<Predicate>,
    values: TensorPointer,
    counts: TensorPointer,
    indices: TensorPointer,
    execution: ExecutionPointer,
) -> Status {
    report(|| {
        let (items, values) = (items.required("items")?, values.required("values")?);
        let (counts, indices) = (counts.required("counts")?, indices.optional("indices")?);
        same_dtype(&items, &[&values], "those of `items`")?;
        same_dtype(&counts, &[&indices], "those of `counts`")?;
        // SAFETY: the predicates are the caller's.
        let (first, second) = unsafe { (read("first", first, &items)?, read("second", second, &items)?) };
        let operation = Operation::Partition { tests: [first.0, second.0] };
        execution.run(&operation, &mut [items, first.1, second.1], &mut [values, counts, indices])
    })
}
