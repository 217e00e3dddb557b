//! The memory under a strided view.

use std::ptr;

use crate::Result;
use crate::array::RawArray;
#[cfg(feature = "cuda")]
use crate::cuda::Owner;

/// Where a view's items are. No other crate can name this type, which seals the traits that use it.
#[derive(Clone, Copy)]
pub enum Base<'a, Tracked> {
    /// At this address: on the host, or on their owner's GPU.
    Raw(Address, Option<Owner<'a>>),
    /// In another library's array, which must be borrowed anew for each call so that it knows who uses it.
    Tracked(Tracked),
}

/// Without CUDA, no array has an owner on a GPU.
#[cfg(not(feature = "cuda"))]
type Owner<'a> = &'a std::convert::Infallible;

#[derive(Clone, Copy)]
pub struct Address(*const u8);

// SAFETY: this is only a number. The view that holds it is `Send` and `Sync` as a reference to its items would be.
unsafe impl Send for Address {}
// SAFETY: a shared number is as harmless as a sent one.
unsafe impl Sync for Address {}

/// An [`Array`](crate::Array) with its type erased.
pub trait AsRawArray: Send + Sync {
    fn as_raw_array(&self) -> Result<RawArray<'_>>;
}

/// An [`ArrayMut`](crate::ArrayMut) with its type erased.
pub trait AsRawArrayMut: AsRawArray {
    fn as_raw_array_mut(&mut self) -> Result<RawArray<'_>>;
}

impl<'a, Tracked> Base<'a, Tracked> {
    pub(crate) fn on_host<T>(address: *const T) -> Self {
        Self::Raw(Address(address.cast()), None)
    }

    pub(crate) fn on_gpu(owner: Owner<'a>, address: u64) -> Self {
        Self::Raw(Address(ptr::without_provenance(address as usize)), Some(owner))
    }
}

impl Address {
    /// An array that has yet to be given its axes.
    pub(crate) fn raw_array<T>(self, owner: Option<Owner<'_>>) -> RawArray<'_> {
        #[cfg(feature = "cuda")]
        let owner = owner.map(Into::into);
        RawArray::new(self.0.cast::<T>(), 0, owner)
    }
}
