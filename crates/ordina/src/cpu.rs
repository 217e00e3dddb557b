//! The operations on host memory.

use crate::call::SortCall;
use crate::{Array, ArrayMut, Index, Key, KeyOperand, Operand, Result, SortOptions};

/// Sorts `keys`: `&mut array` in place, or `(&input, &mut output)`.
///
/// Like every sort here it is stable, takes linear time and runs in the caller's rayon pool. Its scratch is at most one
/// copy of the keys and values, plus 10%, plus 16 MiB.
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
/// If the lengths differ, the bit range does not fit the key, or memory runs out. Nothing has been written then.
pub fn sort(mut keys: impl Operand<Item: Key>, options: SortOptions) -> Result<()> {
    run(&SortCall::new(&mut keys, options)?)
}

/// Writes the positions that would sort `keys`: `keys[indices[0]]` comes first.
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
/// As for [`sort`], and if the indices are `i32` and there are more than 2^31 - 1.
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

fn run(call: &SortCall<'_>) -> Result<()> {
    let job = call.check()?;
    // SAFETY: `call` borrows every array from the host, and the outputs exclusively.
    unsafe { ordina_cpu::sort(&job) }
}
