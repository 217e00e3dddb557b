//! GPUs and their streams.

use std::any::Any;
use std::ffi::c_void;
use std::sync::Arc;

use ordina_cuda::runtime;

use crate::Result;

/// A GPU on its primary context, which the CUDA runtime and most libraries share. It stays open until the process ends.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Device(pub(super) runtime::Device);

impl Device {
    /// Opens the GPU with this number, counting from 0.
    ///
    /// # Errors
    ///
    /// If there is no driver, no such GPU, or one older than sm_75.
    pub fn new(ordinal: usize) -> Result<Self> {
        runtime::Device::new(ordinal).map(Self)
    }

    /// The number that it was opened by.
    pub fn ordinal(&self) -> usize {
        self.0.ordinal()
    }

    /// The product name.
    pub fn name(&self) -> &str {
        self.0.name()
    }

    /// Hands back the memory that Ordina's pool keeps from finished calls and dropped buffers.
    ///
    /// Synchronise their streams first: until then, the driver may count that memory as in use.
    pub fn trim(&self) -> Result<()> {
        self.0.trim()
    }
}

/// A CUDA stream: a queue of work that one GPU runs in order. Clones share it.
#[derive(Clone, Debug)]
pub struct Stream {
    pub(crate) inner: runtime::Stream,
    /// Keeps another library's stream alive.
    pub(super) _owner: Option<Arc<dyn Any + Send + Sync>>,
}

impl Stream {
    /// Creates a stream that does not synchronise with the default stream.
    pub fn new(device: &Device) -> Result<Self> {
        Ok(Self { inner: runtime::Stream::new(&device.0)?, _owner: None })
    }

    /// Borrows a `CUstream` or `cudaStream_t`. Null and 1 are the legacy default stream, and 2 is the per-thread one.
    ///
    /// # Safety
    ///
    /// `raw` must belong to the primary context of `device`, and outlive the result, its clones and its buffers.
    /// With the per-thread default stream, all of those must stay on this thread.
    pub unsafe fn from_raw(device: &Device, raw: *mut c_void) -> Self {
        // SAFETY: `raw` is a stream of this device's primary context, and outlives the result.
        Self { inner: unsafe { runtime::Stream::from_raw(&device.0, raw) }, _owner: None }
    }

    /// The `CUstream`, which stays this stream's to destroy.
    pub fn as_raw(&self) -> *mut c_void {
        self.inner.as_raw()
    }

    /// The GPU that the stream runs on.
    pub fn device(&self) -> Device {
        Device(self.inner.device().clone())
    }

    /// Waits until the stream's work has finished.
    ///
    /// # Errors
    ///
    /// If that work failed, or the stream is being captured.
    pub fn synchronize(&self) -> Result<()> {
        self.inner.synchronize()
    }
}
