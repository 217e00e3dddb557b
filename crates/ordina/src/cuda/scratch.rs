//! Asking how much scratch a call needs, before any array exists.

use ordina_core::{KeyType, PayloadType, SortShape};
use ordina_cuda::sort::Tuning;

use super::Device;
use crate::{Index, Key, Result, SortOptions};

/// Describes a call by its types, length and options, to size the memory for [`with_scratch`](super::Stream::with_scratch).
///
/// The size also serves every shorter input. It is at most one copy of the keys and values, plus 10%, plus 16 MiB, and
/// one more copy of the keys if they are not written.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct ScratchQuery {
    len: usize,
    key: KeyType,
    payload: PayloadType,
    returns_keys: bool,
    options: SortOptions,
}

impl ScratchQuery {
    /// For [`sort`](super::sort).
    pub fn sort<K: Key>(len: usize, options: SortOptions) -> Self {
        Self { len, key: K::TYPE, payload: PayloadType::None, returns_keys: true, options }
    }

    /// For [`argsort`](super::argsort).
    pub fn argsort<K: Key, I: Index>(len: usize, options: SortOptions) -> Self {
        Self::sort_with_indices::<K, I>(len, options).keys_declined()
    }

    /// For [`sort_with_indices`](super::sort_with_indices).
    pub fn sort_with_indices<K: Key, I: Index>(len: usize, options: SortOptions) -> Self {
        Self { payload: PayloadType::Indices(I::TYPE), ..Self::sort::<K>(len, options) }
    }

    /// For [`sort_pairs`](super::sort_pairs).
    pub fn sort_pairs<K: Key, V: Copy>(len: usize, options: SortOptions) -> Self {
        Self { payload: PayloadType::Values(size_of::<V>()), ..Self::sort::<K>(len, options) }
    }

    /// For a [`sort_pairs`](super::sort_pairs) whose keys are given as `&array`.
    pub fn keys_declined(self) -> Self {
        Self { returns_keys: false, ..self }
    }

    /// The size on `device`, in bytes.
    ///
    /// # Errors
    ///
    /// If the call would refuse these types, this length or these options.
    pub fn bytes(self, device: &Device) -> Result<usize> {
        let shape = SortShape::new(self.len, self.key, self.payload, self.returns_keys, self.options)?;
        ordina_cuda::sort::scratch_bytes(&shape, &Tuning::new(device.0.properties(), &shape))
    }
}
