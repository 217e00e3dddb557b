//! Streams, and the guard through which work is put on one.

use std::ffi::c_void;
use std::sync::Arc;

use ordina_core::{Result, error};

use super::driver::{CurrentContext, answer};
use super::{Device, sys};

/// A CUDA stream, ours or borrowed. Clones share it, and streams are equal if they are the same stream.
#[derive(Clone, Debug)]
pub struct Stream(Arc<Handle>);

#[derive(Debug)]
struct Handle {
    device: Device,
    raw: sys::Handle,
    owned: bool,
}

// SAFETY: the driver lets any thread use or destroy a stream.
unsafe impl Send for Handle {}
// SAFETY: the driver serialises concurrent calls on a stream.
unsafe impl Sync for Handle {}

impl Stream {
    /// Creates a stream that does not synchronise with the default stream.
    pub fn new(device: &Device) -> Result<Self> {
        let _context = device.enter()?;
        // SAFETY: it writes one handle.
        let raw = answer("create a stream", |raw| unsafe { sys::cuStreamCreate(raw, sys::STREAM_NON_BLOCKING) })?;
        Ok(Self(Arc::new(Handle { device: device.clone(), raw, owned: true })))
    }

    /// Borrows a `CUstream`. Null and 1 are the legacy default stream, and 2 is the per-thread one.
    ///
    /// # Safety
    ///
    /// `raw` must belong to the primary context of `device`, and outlive the result, its clones and its allocations.
    /// The per-thread default stream must stay on this thread.
    pub unsafe fn from_raw(device: &Device, raw: *mut c_void) -> Self {
        Self(Arc::new(Handle { device: device.clone(), raw, owned: false }))
    }

    /// The GPU that the stream runs on.
    pub fn device(&self) -> &Device {
        &self.0.device
    }

    /// The `CUstream`.
    pub fn as_raw(&self) -> *mut c_void {
        self.0.raw
    }

    /// Waits until the stream's work has finished.
    pub fn synchronize(&self) -> Result<()> {
        let queue = self.enter()?;
        queue.refuse_capture("waiting for the GPU")?;
        queue.wait()
    }

    /// Makes the stream's context current until the result is dropped.
    #[inline]
    pub fn enter(&self) -> Result<Queue<'_>> {
        Ok(Queue { stream: self, _context: self.device().enter()? })
    }
}

impl PartialEq for Stream {
    fn eq(&self, other: &Self) -> bool {
        self.0.raw == other.0.raw && self.device() == other.device()
    }
}

impl Eq for Stream {}

impl Drop for Handle {
    fn drop(&mut self) {
        if self.owned
            && let Ok(_context) = self.device.enter()
        {
            // SAFETY: the stream is ours and this was its last holder. The driver lets pending work finish.
            let _ = unsafe { sys::cuStreamDestroy_v2(self.raw) };
        }
    }
}

/// A stream whose context is current on this thread. Dropping it restores the context that was current before.
pub struct Queue<'a> {
    stream: &'a Stream,
    _context: CurrentContext,
}

impl Queue<'_> {
    /// The stream that work goes to.
    pub fn stream(&self) -> &Stream {
        self.stream
    }

    /// The GPU that the stream runs on.
    pub fn device(&self) -> &Device {
        self.stream.device()
    }

    /// Whether work is being recorded into a graph instead of run.
    pub fn is_capturing(&self) -> Result<bool> {
        let mut capture = sys::STREAM_CAPTURE_STATUS_NONE;
        // SAFETY: the stream is alive.
        match unsafe { sys::cuStreamIsCapturing(self.raw(), &mut capture) } {
            // The legacy stream, which cannot be captured, answers so while a blocking stream is.
            sys::ERROR_STREAM_CAPTURE_IMPLICIT => Ok(false),
            status => status
                .or_failed_to("read the stream's capture status")
                .map(|()| capture != sys::STREAM_CAPTURE_STATUS_NONE),
        }
    }

    /// Fails under capture, where trying `operation` would also ruin the graph.
    pub fn refuse_capture(&self, operation: &'static str) -> Result<()> {
        if self.is_capturing()? { Err(error::capturing(operation, None)) } else { Ok(()) }
    }

    /// The same for an operation that `argument` has asked for.
    pub fn refuse_capture_for(&self, argument: &'static str, operation: &'static str) -> Result<()> {
        if self.is_capturing()? { Err(error::capturing(operation, Some(argument))) } else { Ok(()) }
    }

    pub(super) fn wait(&self) -> Result<()> {
        // SAFETY: the stream is alive.
        unsafe { sys::cuStreamSynchronize(self.raw()) }.or_failed_to("finish the stream's work")
    }

    pub(super) fn raw(&self) -> sys::Handle {
        self.stream.0.raw
    }
}
