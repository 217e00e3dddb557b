//! `lexsort` on a GPU.

use std::ptr;

use ordina_core::{IndexType, KeyType, LexsortArguments, Span, Strided};
use ordina_cuda::lexsort;
use ordina_cuda::unique::Tuning;

use super::{Device, Gpu, Launch};
use crate::lexsort::LexsortCall;
use crate::{ContiguousMut, Index, Key, LexKey, Result};

/// Enqueues [`crate::lexsort()`]. The last key is the primary one.
///
/// # Errors
///
/// As on the CPU and for [`sort`](super::sort).
pub fn lexsort<'a>(
    stream: impl Into<Launch<'a>>,
    keys: &[LexKey<'_, Gpu>],
    indices: &mut impl ContiguousMut<Gpu, Item: Index>,
) -> Result<()> {
    let call = LexsortCall::new(keys, indices)?;
    stream.into().enqueue(call.loans(), |stream, scratch| {
        // SAFETY: the job is made of these loans.
        unsafe { lexsort::lexsort(stream, &call.job, &Tuning::new(stream.device().properties()), scratch) }
    })
}

/// Describes a [`lexsort()`], to size the memory for [`with_scratch`](super::Stream::with_scratch).
///
/// The size serves any strides and directions, but only this length.
///
/// ```no_run
/// use ordina::cuda::{Device, LexsortScratchQuery};
///
/// let bytes = LexsortScratchQuery::new::<i64>(1_000_000).key::<f32>().key::<u8>().bytes(&Device::new(0)?)?;
/// # Ok::<(), ordina::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct LexsortScratchQuery {
    len: usize,
    index: IndexType,
    keys: Vec<KeyType>,
}

impl LexsortScratchQuery {
    /// For `len` indices of type `I`, and as yet no keys.
    pub fn new<I: Index>(len: usize) -> Self {
        Self { len, index: I::TYPE, keys: Vec::new() }
    }

    /// Adds the call's next key, of type `K`.
    pub fn key<K: Key>(mut self) -> Self {
        self.keys.push(K::TYPE);
        self
    }

    /// The size on `device`, in bytes.
    ///
    /// # Errors
    ///
    /// If the call would refuse these keys or this length.
    pub fn bytes(&self, device: &Device) -> Result<usize> {
        // The addresses are never used. Each key repeats one item, and the indices come after it.
        let items = Strided { address: ptr::null_mut(), shape: &[self.len], strides: &[0] };
        let indices = Span { address: ptr::without_provenance_mut(size_of::<u64>()), len: self.len };
        let keys: Vec<_> = self.keys.iter().map(|&key| ordina_core::LexKey { key, items, descending: false }).collect();
        let job = LexsortArguments { keys: &keys, indices, index: self.index }.check()?;
        lexsort::scratch_bytes(&job, &Tuning::new(device.0.properties()))
    }
}
