//! Top-k on a GPU.

use ordina_core::{IndexType, KeyType, PayloadType, SortShape};
use ordina_cuda::sort::{Tuning, rows};

use super::scratch::fitting;
use super::{Device, Gpu, Launch};
use crate::call::SortCall;
use crate::{Array, ArrayMut, Error, Index, Key, Result, SortOptions, TopkOptions};

/// Enqueues [`crate::topk`]. `stream` and the errors are as for [`sort`](super::sort).
pub fn topk<'a, K: Key>(
    stream: impl Into<Launch<'a>>,
    keys: &impl Array<Gpu, Item = K>,
    k: usize,
    sorted_keys: &mut impl ArrayMut<Gpu, Item = K>,
    indices: &mut impl ArrayMut<Gpu, Item: Index>,
    options: TopkOptions,
) -> Result<()> {
    stream.into().sort(&SortCall::new(&mut (keys, sorted_keys), options.into())?.with_indices(indices)?.head(k))
}

/// Describes a [`topk`], to size the memory for [`with_scratch`](super::Stream::with_scratch).
///
/// The size serves the largest keys and the smallest, but only these lengths.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct TopkScratchQuery {
    key: KeyType,
    index: IndexType,
    len: usize,
    k: usize,
    rows: usize,
    is_strided: bool,
}

impl TopkScratchQuery {
    /// For the top `k` of one contiguous line of `len` keys.
    pub fn new<K: Key, I: Index>(len: usize, k: usize) -> Self {
        Self { key: K::TYPE, index: I::TYPE, len, k, rows: 1, is_strided: false }
    }

    /// For `count` lines, each of the query's length.
    pub fn rows(self, count: usize) -> Self {
        Self { rows: count, ..self }
    }

    /// For any strides and any axis. Without it, every array must be dense and row-major, and the axis the last.
    pub fn strided(self) -> Self {
        Self { is_strided: true, ..self }
    }

    /// The size on `device`, in bytes.
    ///
    /// # Errors
    ///
    /// If the call would refuse these types or these lengths.
    pub fn bytes(self, device: &Device) -> Result<usize> {
        let Self { key, index, len, k, rows, is_strided } = self;
        if k > len {
            return Err(Error::TopkCount { k, len });
        }
        let row = SortShape::new(len, key, PayloadType::Indices(index), true, SortOptions::new())?;
        let mut whole = row;
        whole.len = fitting("keys", rows.saturating_mul(len), key.bytes())?;
        rows::most_head_scratch_bytes(&row, rows, k, is_strided, &Tuning::new(device.0.properties(), &whole))
    }
}
