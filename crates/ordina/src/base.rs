//! The memory under a strided view.

use std::ptr;

use ordina_cuda::runtime::Allocation;

use crate::Result;
use crate::array::Loan;
use crate::cuda::Stream;

/// Where a view's items are. No other crate can name this type, which seals the traits that use it.
#[derive(Clone, Copy)]
pub enum Base<'a, Tracked> {
    /// At this address: on the host, or on their owner's GPU.
    Raw(Address, Option<Owner<'a>>),
    /// In another library's array, which must be borrowed anew for each call so that it knows who uses it.
    Tracked(Tracked),
}

/// The stream on which GPU memory is used, and its allocation if that is ours.
#[derive(Clone, Copy, Debug)]
pub struct Owner<'a> {
    pub(crate) stream: &'a Stream,
    pub(crate) allocation: Option<&'a Allocation>,
}

impl<'a> Owner<'a> {
    /// Someone else, who uses the memory on `stream`.
    pub(crate) fn foreign(stream: &'a Stream) -> Self {
        Self { stream, allocation: None }
    }

    pub(crate) fn lend<T>(self, address: *const T, len: usize) -> Loan<'a> {
        let mut loan = Loan::new(address, len, Some(self.stream.inner.clone()));
        loan.allocation = self.allocation;
        loan
    }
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

    pub(crate) fn on_gpu(owner: Owner<'a>, address: u64) -> Self {
        Self::Raw(Address(ptr::without_provenance(address as usize)), Some(owner))
    }
}

impl Address {
    /// A loan that has yet to be given its axes.
    pub(crate) fn lend<T>(self, owner: Option<Owner<'_>>) -> Loan<'_> {
        let address = self.0.cast::<T>();
        owner.map_or_else(|| Loan::new(address, 0, None), |owner| owner.lend(address, 0))
    }
}
