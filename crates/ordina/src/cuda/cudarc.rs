//! cudarc's streams and arrays as ours.
//!
//! cudarc tracks each array's readers and writers with events. An array is lent on its own stream, which waits for those
//! events first and records them again at the end, so the call only has to order itself against that stream.

use std::ptr;
use std::sync::Arc;

use cudarc::driver::{CudaSlice, CudaStream, CudaView, CudaViewMut, DevicePtr, DevicePtrMut, DeviceSlice, SyncOnDrop};
use ordina_core::error;

use super::{Device, Gpu, Stream};
use crate::array::{Loan, Receipt};
use crate::base::{Base, Lender, LenderMut};
use crate::{Array, ArrayMut, Contiguous, ContiguousMut, Error, Result};

const PER_THREAD_STREAM: usize = 2;

/// Shares the stream, and keeps it alive. It must be on a primary context, as those of `CudaContext::new` are, and
/// not the per-thread default stream.
impl TryFrom<&Arc<CudaStream>> for Stream {
    type Error = Error;

    fn try_from(stream: &Arc<CudaStream>) -> Result<Self> {
        let context = stream.context();
        if !context.is_primary() {
            return Err(error::foreign_context(context.ordinal()));
        }
        if stream.cu_stream().addr() == PER_THREAD_STREAM {
            return Err(error::per_thread_stream());
        }
        // SAFETY: the stream is the same on every thread and on the primary context, and `_owner` keeps it alive.
        let borrowed = unsafe { Self::from_raw(&Device::new(context.ordinal())?, stream.cu_stream().cast()) };
        Ok(Self { _owner: Some(stream.clone()), ..borrowed })
    }
}

/// Has cudarc record an array's event when dropped.
struct Tracking<'a> {
    record: Option<SyncOnDrop<'a>>,
    stream: Stream,
}

impl Receipt for Tracking<'_> {}

impl Drop for Tracking<'_> {
    fn drop(&mut self) {
        // cudarc makes its context current and leaves it so.
        let _restores_context = self.stream.inner.enter();
        self.record = None;
    }
}

fn lend<'a, T>(
    owner: Arc<CudaStream>,
    len: usize,
    borrow: impl FnOnce(&'a CudaStream) -> (u64, SyncOnDrop<'a>),
) -> Result<Loan<'a>> {
    let stream = Stream::try_from(&owner)?;
    let restores_context = stream.inner.enter()?;
    // SAFETY: only `record` keeps this reference, and the receipt drops it before `stream`, which shares `owner`.
    let (address, record) = borrow(unsafe { &*Arc::as_ptr(&owner) });
    drop(restores_context);
    let mut loan = Loan::new(ptr::without_provenance::<T>(address as usize), len, Some(stream.inner.clone()));
    loan._receipt = Some(Box::new(Tracking { record: Some(record), stream }));
    // cudarc notes a failure to wait for the array's earlier users, and carries on.
    owner
        .context()
        .check_err()
        .map_err(|error| error::cuda("wait for a cudarc array's earlier users", error.0 as u32, error.to_string()))?;
    Ok(loan)
}

macro_rules! readable {
    ($($array:ty),*) => {$(
        impl<T: Copy> Array<Gpu> for $array {
            type Item = T;

            fn lend(&self) -> Result<Loan<'_>> {
                lend::<T>(DeviceSlice::stream(self).clone(), self.len(), |stream| self.device_ptr(stream))
            }
        }

        impl<T: Copy + Send + Sync> Lender for $array {
            fn lend_again(&self) -> Result<Loan<'_>> {
                self.lend()
            }
        }

        impl<T: Copy + Send + Sync> Contiguous<Gpu> for $array {
            fn base(&self) -> (Base<'_, &dyn Lender>, usize) {
                (Base::Tracked(self), self.len())
            }
        }
    )*};
}

macro_rules! writable {
    ($($array:ty),*) => {$(
        impl<T: Copy> ArrayMut<Gpu> for $array {
            fn lend_mut(&mut self) -> Result<Loan<'_>> {
                lend::<T>(DeviceSlice::stream(self).clone(), self.len(), |stream| self.device_ptr_mut(stream))
            }
        }

        impl<T: Copy + Send + Sync> LenderMut for $array {
            fn lend_mut_again(&mut self) -> Result<Loan<'_>> {
                self.lend_mut()
            }
        }

        impl<T: Copy + Send + Sync> ContiguousMut<Gpu> for $array {
            fn base_mut(&mut self) -> Base<'_, &mut dyn LenderMut> {
                Base::Tracked(self)
            }
        }
    )*};
}

readable!(CudaSlice<T>, CudaView<'_, T>, CudaViewMut<'_, T>);
writable!(CudaSlice<T>, CudaViewMut<'_, T>);
