//! Selections and searches on a GPU.

use super::{Gpu, Launch};
use crate::select_call::{Call, Extent};
use crate::sort_call::Offsets;
use crate::{Array, ArrayMut, ContiguousMut, Index, Key, KthOptions, Nucleus, QuantileOptions, Result};
use crate::{SearchOptions, TopkOptions};

/// Enqueues [`crate::topk`]. `stream` and the errors are as for [`sort`](super::sort).
pub fn topk<'a, K: Key>(
    stream: impl Into<Launch<'a>>,
    keys: &impl Array<Gpu, Item = K>,
    k: usize,
    sorted_keys: &mut impl ArrayMut<Gpu, Item = K>,
    indices: &mut impl ArrayMut<Gpu, Item: Index>,
    options: TopkOptions,
) -> Result<()> {
    stream.into().select(&Call::topk(keys, Extent::Whole, k, sorted_keys, indices, options)?)
}

/// Enqueues [`crate::topk_with_lengths`]. `stream` and the errors are as for [`topk`].
#[expect(clippy::too_many_arguments, reason = "they are those of the function on the host, and a stream")]
pub fn topk_with_lengths<'a, K: Key>(
    stream: impl Into<Launch<'a>>,
    keys: &impl Array<Gpu, Item = K>,
    lengths: &impl Array<Gpu, Item: Index>,
    k: usize,
    fill: K,
    sorted_keys: &mut impl ArrayMut<Gpu, Item = K>,
    indices: &mut impl ArrayMut<Gpu, Item: Index>,
    options: TopkOptions,
) -> Result<()> {
    stream.into().select(&Call::topk(keys, Extent::lengths(lengths, fill)?, k, sorted_keys, indices, options)?)
}

/// Enqueues [`crate::segmented_topk`], after waiting for the stream to check the offsets. The errors are as for
/// [`segmented_sort`](super::segmented_sort).
#[expect(clippy::too_many_arguments, reason = "they are those of the function on the host, and a stream")]
pub fn segmented_topk<'a, K: Key>(
    stream: impl Into<Launch<'a>>,
    keys: &impl Array<Gpu, Item = K>,
    offsets: &impl Array<Gpu, Item: Index>,
    k: usize,
    fill: K,
    sorted_keys: &mut impl ArrayMut<Gpu, Item = K>,
    indices: &mut impl ArrayMut<Gpu, Item: Index>,
    options: TopkOptions,
) -> Result<()> {
    stream.into().select(&Call::topk(
        keys,
        Extent::Segments(Offsets::checked(offsets)?, fill),
        k,
        sorted_keys,
        indices,
        options,
    )?)
}

/// [`segmented_topk`] without the check of the offsets' values, so it does not wait and can be captured.
///
/// Bad offsets touch no memory but the outputs, which may then hold any of the keys and any indices.
#[expect(clippy::too_many_arguments, reason = "they are those of the function on the host, and a stream")]
pub fn segmented_topk_unchecked<'a, K: Key>(
    stream: impl Into<Launch<'a>>,
    keys: &impl Array<Gpu, Item = K>,
    offsets: &impl Array<Gpu, Item: Index>,
    k: usize,
    fill: K,
    sorted_keys: &mut impl ArrayMut<Gpu, Item = K>,
    indices: &mut impl ArrayMut<Gpu, Item: Index>,
    options: TopkOptions,
) -> Result<()> {
    stream.into().select(&Call::topk(
        keys,
        Extent::Segments(Offsets::unchecked(offsets)?, fill),
        k,
        sorted_keys,
        indices,
        options,
    )?)
}

/// Enqueues [`crate::top_p`]. `stream` and the errors are as for [`topk`].
pub fn top_p<'a>(
    stream: impl Into<Launch<'a>>,
    weights: &impl Array<Gpu, Item: Key>,
    nucleus: &Nucleus<'_, Gpu>,
    mask: &mut impl ContiguousMut<Gpu, Item = bool>,
) -> Result<()> {
    stream.into().select(&Call::top_p(weights, nucleus, mask)?)
}

/// Enqueues [`crate::kth`]. `stream` and the errors are as for [`topk`].
pub fn kth<'a, K: Key>(
    stream: impl Into<Launch<'a>>,
    keys: &impl Array<Gpu, Item = K>,
    positions: &[usize],
    values: &mut impl ContiguousMut<Gpu, Item = K>,
    indices: &mut impl ContiguousMut<Gpu, Item: Index>,
    options: KthOptions,
) -> Result<()> {
    stream.into().select(&Call::kth(keys, positions, values, indices, options)?)
}

/// Enqueues [`crate::quantile`]. `stream` and the errors are as for [`topk`].
pub fn quantile<'a>(
    stream: impl Into<Launch<'a>>,
    keys: &impl Array<Gpu, Item: Key>,
    q: &[f64],
    values: &mut impl ContiguousMut<Gpu, Item: Key>,
    options: QuantileOptions<'_>,
) -> Result<()> {
    stream.into().select(&Call::quantile(keys, Some(q), values, options)?)
}

/// Enqueues [`crate::median`]. `stream` and the errors are as for [`topk`].
pub fn median<'a>(
    stream: impl Into<Launch<'a>>,
    keys: &impl Array<Gpu, Item: Key>,
    values: &mut impl ContiguousMut<Gpu, Item: Key>,
    options: QuantileOptions<'_>,
) -> Result<()> {
    stream.into().select(&Call::quantile(keys, None, values, options)?)
}

/// Enqueues [`crate::searchsorted`]. `stream` and the errors are as for [`topk`].
pub fn searchsorted<'a, K: Key>(
    stream: impl Into<Launch<'a>>,
    sorted_keys: &impl Array<Gpu, Item = K>,
    values: &impl Array<Gpu, Item = K>,
    indices: &mut impl ContiguousMut<Gpu, Item: Index>,
    options: SearchOptions,
) -> Result<()> {
    stream.into().select(&Call::searchsorted(sorted_keys, values, indices, options)?)
}

impl Launch<'_> {
    fn select(self, call: &Call<'_>) -> Result<()> {
        // SAFETY: the job is made of these arrays.
        unsafe { self.run(call.job(), call.arrays()) }
    }
}
