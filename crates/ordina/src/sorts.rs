//! Sorts on host memory.

use ordina_core::{Backend, Job};
use ordina_cpu::Cpu;

use crate::sort_call::{Offsets, SortCall};
use crate::{Array, ArrayMut, Index, Key, KeyOperand, Operand, OptionalOperand, Result, SortOptions};

/// Sorts `keys`: `&mut array` in place, or `(&input, &mut output)`.
///
/// An array with several axes is sorted along the one that `options` names, by default the last.
///
/// Like every sort here it is stable, takes linear time and runs in the caller's rayon pool. Its scratch is at most one
/// copy of the keys and values, plus 10%, plus 16 MiB. Strided arrays can take another copy.
///
/// ```
/// let mut keys = [3, -1, 2];
/// ordina::sort(&mut keys, ordina::SortOptions::new())?;
/// assert_eq!(keys, [-1, 2, 3]);
/// # Ok::<(), ordina::Error>(())
/// ```
///
/// # Errors
///
/// If the shapes differ, there is no such axis, the bit range does not fit the key, an output overlaps itself or
/// another array, or memory runs out. Nothing has been written then.
pub fn sort(mut keys: impl Operand<Item: Key>, options: SortOptions) -> Result<()> {
    run(&SortCall::new(&mut keys, options)?)
}

/// Writes the positions that would sort `keys`: `keys[indices[0]]` comes first. They count along the sorted axis.
///
/// Its scratch can be larger than [`sort`]'s by a copy of the indices and a second one of the keys.
///
/// ```
/// let mut indices = [0i64; 3];
/// ordina::argsort(&[0.5, f32::NAN, -2.0], &mut indices, ordina::SortOptions::new())?;
/// assert_eq!(indices, [2, 0, 1]);
/// # Ok::<(), ordina::Error>(())
/// ```
///
/// # Errors
///
/// As for [`sort`], and if the indices are `i32` and the axis is longer than 2^31 - 1.
pub fn argsort(
    mut keys: &(impl Array<Item: Key> + ?Sized),
    indices: &mut (impl ArrayMut<Item: Index> + ?Sized),
    options: SortOptions,
) -> Result<()> {
    run(&SortCall::new(&mut keys, options)?.with_indices(indices)?)
}

/// Does [`sort`] and [`argsort`] at once.
///
/// ```
/// let (keys, mut sorted, mut indices) = ([30u8, 10, 20], [0; 3], [0i32; 3]);
/// ordina::sort_with_indices((&keys, &mut sorted), &mut indices, ordina::SortOptions::new())?;
/// assert_eq!((sorted, indices), ([10, 20, 30], [1, 2, 0]));
/// # Ok::<(), ordina::Error>(())
/// ```
///
/// # Errors
///
/// As for [`argsort`].
pub fn sort_with_indices(
    mut keys: impl Operand<Item: Key>,
    indices: &mut (impl ArrayMut<Item: Index> + ?Sized),
    options: SortOptions,
) -> Result<()> {
    run(&SortCall::new(&mut keys, options)?.with_indices(indices)?)
}

/// Sorts `keys`, and moves each of `values` with its key.
///
/// Each is in place or not on its own. Keys given as `&array` are not written, which takes one more copy of them in
/// scratch. Values are any `Copy` type of 1, 2, 4, 8 or 16 bytes.
///
/// ```
/// let mut letters = ['a', 'b', 'c'];
/// ordina::sort_pairs(&[true, false, true], &mut letters, ordina::SortOptions::new())?;
/// assert_eq!(letters, ['b', 'a', 'c']);
/// # Ok::<(), ordina::Error>(())
/// ```
///
/// # Errors
///
/// As for [`sort`], and if the values have another size.
pub fn sort_pairs(mut keys: impl KeyOperand<Item: Key>, mut values: impl Operand, options: SortOptions) -> Result<()> {
    run(&SortCall::new(&mut keys, options)?.with_values(&mut values)?)
}

/// Sorts each segment `offsets[s]..offsets[s + 1]` of `keys` on its own, and moves `values` with them.
///
/// The arrays have one axis, and take the forms that they do in [`sort_pairs`]. `values` is `()` to sort keys alone.
/// Items before the first offset and after the last stay where they are, in separate outputs too.
///
/// ```
/// use ordina::SortOptions;
///
/// let mut keys = [5, 3, 9, 8, 7, 0];
/// ordina::segmented_sort(&mut keys, &[0, 2, 2, 5], (), SortOptions::new())?;
/// assert_eq!(keys, [3, 5, 7, 8, 9, 0]);
///
/// let mut letters = ['a', 'b', 'c', 'd', 'e', 'f'];
/// ordina::segmented_sort(&keys, &[0, 3, 6], &mut letters, SortOptions::new().descending(true))?;
/// assert_eq!(letters, ['c', 'b', 'a', 'e', 'd', 'f']);
/// # Ok::<(), ordina::Error>(())
/// ```
///
/// With neither keys nor values to write, a call does not compile:
///
/// ```compile_fail,E0277
/// ordina::segmented_sort(&[2, 1], &[0, 2], (), ordina::SortOptions::new());
/// ```
///
/// # Errors
///
/// As for [`sort_pairs`], and if there are no offsets, or one is negative, past the end or less than the one before.
pub fn segmented_sort<Keys: KeyOperand<Item: Key>>(
    mut keys: Keys,
    offsets: &(impl Array<Item: Index> + ?Sized),
    mut values: impl OptionalOperand<Keys>,
    options: SortOptions,
) -> Result<()> {
    run_segments(&SortCall::new(&mut keys, options)?.with_any_values(&mut values)?, &Offsets::checked(offsets)?)
}

/// Writes the positions that would sort each segment of `keys`. They point into the whole array.
///
/// ```
/// let mut indices = [0i64; 5];
/// ordina::segmented_argsort(&[5, 3, 9, 8, 7], &[0, 2, 5], &mut indices, ordina::SortOptions::new())?;
/// assert_eq!(indices, [1, 0, 4, 3, 2]);
/// # Ok::<(), ordina::Error>(())
/// ```
///
/// # Errors
///
/// As for [`argsort`] and [`segmented_sort`].
pub fn segmented_argsort(
    mut keys: &(impl Array<Item: Key> + ?Sized),
    offsets: &(impl Array<Item: Index> + ?Sized),
    indices: &mut (impl ArrayMut<Item: Index> + ?Sized),
    options: SortOptions,
) -> Result<()> {
    run_segments(&SortCall::new(&mut keys, options)?.with_indices(indices)?, &Offsets::checked(offsets)?)
}

fn run(call: &SortCall<'_>) -> Result<()> {
    // SAFETY: `call` borrows every array from the host, and the outputs exclusively.
    unsafe {
        if call.is_flat() {
            Cpu::default().run(Job::Sort(&call.flat()?), None)
        } else {
            Cpu::default().run(Job::Rows(&call.rows()?), None)
        }
    }
}

fn run_segments(call: &SortCall<'_>, offsets: &Offsets<'_>) -> Result<()> {
    // SAFETY: as in `run`, and the offsets are borrowed too.
    unsafe { Cpu::default().run(Job::Segments(&call.segments(offsets)?), None) }
}
