//! cudarc's streams and arrays as ours.
//!
//! cudarc tracks each array's readers and writers with events. An array is borrowed on its own stream, which waits for
//! those events first and records them again at the end, so the call only has to order itself against that stream.

use std::ptr;
use std::sync::Arc;

use cudarc::driver::{CudaSlice, CudaStream, CudaView, CudaViewMut, DevicePtr, DevicePtrMut, DeviceSlice, SyncOnDrop};
use ordina_core::error;

use super::owner::{GpuUse, UseGuard};
use super::{Device, Gpu, Stream};
use crate::array::RawArray;
use crate::base::{AsRawArray, AsRawArrayMut, Base};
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

impl UseGuard for Tracking<'_> {}

impl Drop for Tracking<'_> {
    fn drop(&mut self) {
        // cudarc makes its context current and leaves it so.
        let _restores_context = self.stream.inner.enter();
        self.record = None;
    }
}

fn raw_array<'a, T>(
    owner: Arc<CudaStream>,
    len: usize,
    borrow: impl FnOnce(&'a CudaStream) -> (u64, SyncOnDrop<'a>),
) -> Result<RawArray<'a>> {
    let stream = Stream::try_from(&owner)?;
    let restores_context = stream.inner.enter()?;
    // SAFETY: only `record` keeps this reference, and the guard drops it before `stream`, which shares `owner`.
    let (address, record) = borrow(unsafe { &*Arc::as_ptr(&owner) });
    drop(restores_context);
    let (inner, tracking) = (stream.inner.clone(), Tracking { record: Some(record), stream });
    let gpu = GpuUse { stream: inner, allocation: None, _guard: Some(Box::new(tracking)) };
    let raw = RawArray::new(ptr::without_provenance::<T>(address as usize), len, Some(gpu));
    // cudarc notes a failure to wait for the array's earlier users, and carries on.
    owner
        .context()
        .check_err()
        .map_err(|error| error::cuda("wait for a cudarc array's earlier users", error.0 as u32, error.to_string()))?;
    Ok(raw)
}

macro_rules! readable {
    ($($array:ty),*) => {$(
        impl<T: Copy> Array<Gpu> for $array {
            type Item = T;

            fn raw_array(&self) -> Result<RawArray<'_>> {
                raw_array::<T>(DeviceSlice::stream(self).clone(), self.len(), |stream| self.device_ptr(stream))
            }
        }

        impl<T: Copy + Send + Sync> AsRawArray for $array {
            fn as_raw_array(&self) -> Result<RawArray<'_>> {
                self.raw_array()
            }
        }

        impl<T: Copy + Send + Sync> Contiguous<Gpu> for $array {
            fn base(&self) -> (Base<'_, &dyn AsRawArray>, usize) {
                (Base::Tracked(self), self.len())
            }
        }
    )*};
}

macro_rules! writable {
    ($($array:ty),*) => {$(
        impl<T: Copy> ArrayMut<Gpu> for $array {
            fn raw_array_mut(&mut self) -> Result<RawArray<'_>> {
                raw_array::<T>(DeviceSlice::stream(self).clone(), self.len(), |stream| self.device_ptr_mut(stream))
            }
        }

        impl<T: Copy + Send + Sync> AsRawArrayMut for $array {
            fn as_raw_array_mut(&mut self) -> Result<RawArray<'_>> {
                self.raw_array_mut()
            }
        }

        impl<T: Copy + Send + Sync> ContiguousMut<Gpu> for $array {
            fn base_mut(&mut self) -> Base<'_, &mut dyn AsRawArrayMut> {
                Base::Tracked(self)
            }
        }
    )*};
}

readable!(CudaSlice<T>, CudaView<'_, T>, CudaViewMut<'_, T>);
writable!(CudaSlice<T>, CudaViewMut<'_, T>);
