//! Selections and searches on host memory.

use ordina_core::Backend;
use ordina_cpu::Cpu;

use crate::select_call::{Call, Extent};
use crate::sort_call::Offsets;
use crate::{Array, ArrayMut, ContiguousMut, Index, Key, KthOptions, Nucleus, QuantileOptions, Result};
use crate::{SearchOptions, TopkOptions};

/// Writes the `k` largest keys of each line, or the smallest, and their positions.
///
/// They are the first `k` of [`sort_with_indices`](crate::sort_with_indices), so of keys that tie, the earliest are
/// taken. They come best first, or in input order if the options say so. The outputs have the keys' shape, but with `k`
/// items along the axis.
///
/// ```
/// let (mut best, mut indices) = ([0; 3], [0i64; 3]);
/// ordina::topk(&[3, 8, 3, 3, 8], 3, &mut best, &mut indices, ordina::TopkOptions::new())?;
/// assert_eq!((best, indices), ([8, 8, 3], [1, 4, 0]));
/// # Ok::<(), ordina::Error>(())
/// ```
///
/// # Errors
///
/// As for [`argsort`](crate::argsort), and if `k` is more than the length of the axis.
pub fn topk<K: Key>(
    keys: &(impl Array<Item = K> + ?Sized),
    k: usize,
    sorted_keys: &mut (impl ArrayMut<Item = K> + ?Sized),
    indices: &mut (impl ArrayMut<Item: Index> + ?Sized),
    options: TopkOptions,
) -> Result<()> {
    run(&Call::topk(keys, Extent::Whole, k, sorted_keys, indices, options)?)
}

/// [`topk`] of only the first `lengths[line]` keys of each line.
///
/// `lengths` has the keys' shape without the axis, and each is clamped to the length of that axis. A line with fewer
/// than `k` keys is padded at the end with `fill`, and with the index -1, which in an unsigned type is its greatest.
///
/// ```
/// use ordina::{Strided, StridedMut, TopkOptions};
///
/// let (mut best, mut indices) = ([0; 3], [0i64; 3]);
/// let (mut row, mut row_indices) = (StridedMut::new(&mut best, &[1, 3])?, StridedMut::new(&mut indices, &[1, 3])?);
/// let keys = Strided::new(&[3, 8, 3, 3, 8], &[1, 5])?;
/// ordina::topk_with_lengths(&keys, &[2i32], 3, 0, &mut row, &mut row_indices, TopkOptions::new())?;
/// assert_eq!((best, indices), ([8, 3, 0], [1, 0, -1]));
/// # Ok::<(), ordina::Error>(())
/// ```
///
/// # Errors
///
/// As for [`topk`], and if `lengths` has another shape.
pub fn topk_with_lengths<K: Key>(
    keys: &(impl Array<Item = K> + ?Sized),
    lengths: &(impl Array<Item: Index> + ?Sized),
    k: usize,
    fill: K,
    sorted_keys: &mut (impl ArrayMut<Item = K> + ?Sized),
    indices: &mut (impl ArrayMut<Item: Index> + ?Sized),
    options: TopkOptions,
) -> Result<()> {
    run(&Call::topk(keys, Extent::lengths(lengths, fill)?, k, sorted_keys, indices, options)?)
}

/// [`topk`] of each segment of `keys`, where segment `s` is `offsets[s]..offsets[s + 1]`.
///
/// The outputs have the shape `[segments, k]`, and are padded as by [`topk_with_lengths`]. Indices point into the whole
/// array.
///
/// # Errors
///
/// As for [`segmented_argsort`](crate::segmented_argsort).
pub fn segmented_topk<K: Key>(
    keys: &(impl Array<Item = K> + ?Sized),
    offsets: &(impl Array<Item: Index> + ?Sized),
    k: usize,
    fill: K,
    sorted_keys: &mut (impl ArrayMut<Item = K> + ?Sized),
    indices: &mut (impl ArrayMut<Item: Index> + ?Sized),
    options: TopkOptions,
) -> Result<()> {
    run(&Call::topk(keys, Extent::Segments(Offsets::checked(offsets)?, fill), k, sorted_keys, indices, options)?)
}

/// Marks the largest weights of each row, up to a share of their sum. Rows run along the last axis.
///
/// The mask is in row-major order. It marks the shortest prefix of the row's descending stable sort that reaches `p`
/// times the sum, and always at least one weight. Negative and NaN weights count as zero. Sums are taken in fixed
/// point, so the mask is the same on every device.
///
/// ```
/// let mut mask = [false; 4];
/// ordina::top_p(&[0.1f32, 0.5, 0.1, 0.3], &ordina::Nucleus::new(0.75), &mut mask)?;
/// assert_eq!(mask, [false, true, false, true]);
/// # Ok::<(), ordina::Error>(())
/// ```
///
/// # Errors
///
/// If the weights are not floats, a `p` is not from 0 to 1, a `k` is less than 1, or an array has the wrong shape.
pub fn top_p(
    weights: &(impl Array<Item: Key> + ?Sized),
    nucleus: &Nucleus<'_>,
    mask: &mut (impl ContiguousMut<Item = bool> + ?Sized),
) -> Result<()> {
    run(&Call::top_p(weights, nucleus, mask)?)
}

/// Writes the keys that the stable sort of each line would put at `positions`, which count from 0, and their indices.
///
/// Each output has the results of all the lines for the first position, in row-major order, then those for the next.
///
/// ```
/// let (mut values, mut indices) = ([0; 2], [0i64; 2]);
/// ordina::kth(&[30, 10, 20, 10], &[1, 3], &mut values, &mut indices, ordina::KthOptions::new())?;
/// assert_eq!((values, indices), ([10, 30], [3, 0]));
/// # Ok::<(), ordina::Error>(())
/// ```
///
/// # Errors
///
/// As for [`argsort`](crate::argsort), and if a position is not less than the length of the axis.
pub fn kth<K: Key>(
    keys: &(impl Array<Item = K> + ?Sized),
    positions: &[usize],
    values: &mut (impl ContiguousMut<Item = K> + ?Sized),
    indices: &mut (impl ContiguousMut<Item: Index> + ?Sized),
    options: KthOptions,
) -> Result<()> {
    run(&Call::kth(keys, positions, values, indices, options)?)
}

/// Writes the quantiles `q` of all the keys, or of each line, as NumPy defines them. They are laid out as by [`kth`].
///
/// `values` holds `f64`, or the keys' own type if they are floats or the method picks an item. Interpolation is done in
/// `f64` and rounded once. A line with no keys gives NaN.
///
/// ```
/// let mut quartiles = [0.0f64; 2];
/// ordina::quantile(&[4, 1, 3, 2], &[0.25, 0.75], &mut quartiles, ordina::QuantileOptions::new())?;
/// assert_eq!(quartiles, [1.75, 3.25]);
/// # Ok::<(), ordina::Error>(())
/// ```
///
/// # Errors
///
/// If a `q` is not from 0 to 1, an axis is out of range or repeated, or `values` has the wrong type or length.
pub fn quantile(
    keys: &(impl Array<Item: Key> + ?Sized),
    q: &[f64],
    values: &mut (impl ContiguousMut<Item: Key> + ?Sized),
    options: QuantileOptions<'_>,
) -> Result<()> {
    run(&Call::quantile(keys, Some(q), values, options)?)
}

/// The [`quantile`] 0.5. Unless the method picks an item, an even number of keys gives the mean of the middle two.
///
/// # Errors
///
/// As for [`quantile`].
pub fn median(
    keys: &(impl Array<Item: Key> + ?Sized),
    values: &mut (impl ContiguousMut<Item: Key> + ?Sized),
    options: QuantileOptions<'_>,
) -> Result<()> {
    run(&Call::quantile(keys, None, values, options)?)
}

/// Writes the index at which each value would be inserted into `sorted_keys`, in row-major order.
///
/// `sorted_keys` has one axis, or one row for each row of `values`. It must be in the order of Ordina's sorts, with
/// NaNs greatest. If it is not, each index is unspecified, but no more than the length of a row.
///
/// ```
/// let mut indices = [0i64; 3];
/// ordina::searchsorted(&[1, 4, 4, 9], &[4, 0, 5], &mut indices, ordina::SearchOptions::new())?;
/// assert_eq!(indices, [1, 0, 3]);
/// # Ok::<(), ordina::Error>(())
/// ```
///
/// # Errors
///
/// If the shapes do not match, or the type of the indices cannot hold the length of a row.
pub fn searchsorted<K: Key>(
    sorted_keys: &(impl Array<Item = K> + ?Sized),
    values: &(impl Array<Item = K> + ?Sized),
    indices: &mut (impl ContiguousMut<Item: Index> + ?Sized),
    options: SearchOptions,
) -> Result<()> {
    run(&Call::searchsorted(sorted_keys, values, indices, options)?)
}

fn run(call: &Call<'_>) -> Result<()> {
    // SAFETY: `call` borrows every array from the host, and the outputs exclusively.
    unsafe { Cpu::default().run(call.job(), None) }
}
