//! Loading the driver, reading its errors, and guards for its per-thread state.

use std::error::Error as _;
use std::ffi::CStr;
use std::ptr;
use std::sync::LazyLock;

use ordina_core::{Error, Result, error};

use super::sys::{self, Handle, Status};

/// The oldest CUDA that Ordina works with, in a driver or in NVRTC.
pub(super) const OLDEST_MAJOR_VERSION: u32 = 12;

/// The newest CUDA that the driver supports, as 12030 for 12.3. The first call loads the driver.
pub(super) fn version() -> Result<u32> {
    static VERSION: LazyLock<Result<u32>> = LazyLock::new(|| {
        sys::load().map_err(|cause| error::no_driver(cause.source().unwrap_or(&cause).to_string()))?;
        let mut version = 0;
        // SAFETY: it writes one integer, and needs no `cuInit`.
        unsafe { sys::cuDriverGetVersion(&mut version) }.check(unusable)?;
        match version as u32 / 1000 {
            OLDEST_MAJOR_VERSION.. => Ok(version as u32),
            major => Err(error::no_driver(format!("the installed one stops at CUDA {major}"))),
        }
    });
    VERSION.clone()
}

/// Starts the driver and counts the GPUs that it sees.
pub(super) fn device_count() -> Result<usize> {
    version()?;
    // SAFETY: it has no preconditions.
    match unsafe { sys::cuInit(0) } {
        sys::ERROR_NO_DEVICE => return Ok(0),
        status => status.check(unusable)?,
    }
    // SAFETY: it writes one integer.
    answer("count the GPUs", |count| unsafe { sys::cuDeviceGetCount(count) }).map(|count| count as usize)
}

fn unusable(status: Status) -> Error {
    error::no_driver(format!("{} (error {})", status.describe(), status.0))
}

impl Status {
    /// `action` completes the sentence "CUDA failed to".
    #[inline]
    pub(super) fn or_failed_to(self, action: &'static str) -> Result<()> {
        self.check(|status| error::cuda(action, status.0, status.describe()))
    }

    #[inline]
    fn check(self, as_error: impl FnOnce(Self) -> Error) -> Result<()> {
        if self == sys::SUCCESS { Ok(()) } else { Err(as_error(self)) }
    }

    #[cold]
    fn describe(self) -> String {
        let mut text = ptr::null();
        // SAFETY: on success the driver has pointed `text` at a static string.
        unsafe {
            match sys::cuGetErrorString(self, &mut text) {
                sys::SUCCESS => CStr::from_ptr(text).to_string_lossy().into_owned(),
                _ => "unknown failure".into(),
            }
        }
    }
}

/// What a driver call writes through the pointer that it is given.
#[inline]
pub(super) fn answer<T: Default>(action: &'static str, call: impl FnOnce(*mut T) -> Status) -> Result<T> {
    let mut value = T::default();
    call(&mut value).or_failed_to(action).map(|()| value)
}

/// Keeps a context current on this thread, then restores the one that it found.
pub(super) struct CurrentContext {
    displaced: Option<Handle>,
}

impl CurrentContext {
    /// # Safety
    ///
    /// `context` must outlive the guard.
    #[inline]
    pub unsafe fn set(context: Handle) -> Result<Self> {
        // SAFETY: it writes one handle.
        let found = answer("read the current context", |found| unsafe { sys::cuCtxGetCurrent(found) })?;
        if found == context {
            return Ok(Self { displaced: None });
        }
        // SAFETY: the caller vouches for the context.
        unsafe { sys::cuCtxSetCurrent(context) }.or_failed_to("make the context current")?;
        Ok(Self { displaced: Some(found) })
    }
}

impl Drop for CurrentContext {
    #[inline]
    fn drop(&mut self) {
        if let Some(context) = self.displaced {
            // SAFETY: this context was current on this thread a moment ago, or is null, which leaves none current.
            let _ = unsafe { sys::cuCtxSetCurrent(context) };
        }
    }
}

/// Runs `setup`, whose driver calls a graph capture on any thread would otherwise refuse.
///
/// Capture forbids calls whose effect a replay would miss. Ours make things that outlive every replay, or are in
/// stream order, where they join that stream's capture or concern none.
pub(super) fn despite_capture<T>(setup: impl FnOnce() -> Result<T>) -> Result<T> {
    let mut mode = sys::STREAM_CAPTURE_MODE_RELAXED;
    // SAFETY: `mode` is a valid mode, and the driver writes another.
    let mut swap = || unsafe { sys::cuThreadExchangeStreamCaptureMode(&mut mode) };
    swap().or_failed_to("relax the capture mode")?;
    let outcome = setup();
    swap().or_failed_to("restore the capture mode")?;
    outcome
}
