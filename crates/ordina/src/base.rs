//! The memory under a strided view.

use std::ptr;

use crate::Result;
use crate::array::Loan;
use crate::cuda::Stream;

/// Where a view's items are. No other crate can name this type, which seals the traits that use it.
#[derive(Clone, Copy)]
pub enum Base<'a, Tracked> {
    /// At this address: on the host, or on the GPU of the stream that their owner uses.
    Raw(Address, Option<&'a Stream>),
    /// In another library's array, which must be borrowed anew for each call so that it knows who uses it.
    Tracked(Tracked),
}

#[derive(Clone, Copy)]
pub struct Address(*const u8);

// SAFETY: this is only a number. The view that holds it is `Send` and `Sync` as a reference to its items would be.
unsafe impl Send for Address {}
// SAFETY: as above.
unsafe impl Sync for Address {}

/// An [`Array`](crate::Array) with its type erased.
pub trait Lender: Send + Sync {
    fn lend_again(&self) -> Result<Loan<'_>>;
}

/// An [`ArrayMut`](crate::ArrayMut) with its type erased.
pub trait LenderMut: Lender {
    fn lend_mut_again(&mut self) -> Result<Loan<'_>>;
}

impl<'a, Tracked> Base<'a, Tracked> {
    pub(crate) fn on_host<T>(address: *const T) -> Self {
        Self::Raw(Address(address.cast()), None)
    }

    pub(crate) fn on_gpu(stream: &'a Stream, address: u64) -> Self {
        Self::Raw(Address(ptr::without_provenance(address as usize)), Some(stream))
    }
}

impl Address {
    /// A loan that has yet to be given its axes.
    pub(crate) fn lend<'a, T>(self, stream: Option<&Stream>) -> Loan<'a> {
        Loan::new(self.0.cast::<T>(), 0, stream.map(|stream| stream.inner.clone()))
    }
}
