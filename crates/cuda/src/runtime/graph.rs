//! Lets a CUDA graph keep the allocations that its kernels use, however soon their owners drop them.
//!
//! The graph holds each as a CUDA user object, until it and its executables are destroyed and their launches have
//! ended. The driver then runs a destructor that may not call CUDA, so the memory waits in a list for a later call to
//! free it.

use std::ffi::c_void;
use std::ptr;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use ordina_core::Result;

use super::driver::{self, answer};
use super::{Allocation, Device, Event, Queue, sys};

/// Memory that graphs share with its owner. Whoever lets go last frees it.
#[derive(Debug)]
pub(super) struct Captured {
    device: Device,
    address: u64,
    /// The end of the owner's work on it, once the owner has let go.
    pub last_use: OnceLock<Event>,
}

/// The references that destroyed graphs held.
static RELEASED: Mutex<Vec<Arc<Captured>>> = Mutex::new(Vec::new());

/// # Safety
///
/// `captured` came from `Arc::into_raw`, and is not used again.
unsafe extern "C" fn release(captured: *mut c_void) {
    // SAFETY: this takes over the reference that the user object was made with.
    let captured = unsafe { Arc::from_raw(captured.cast::<Captured>()) };
    RELEASED.lock().unwrap_or_else(PoisonError::into_inner).push(captured);
}

/// Frees the memory that neither an owner, a graph nor any pending work needs any more.
pub(super) fn free_released() {
    // The driver's thread must not wait for this lock while we call the driver.
    let released = std::mem::take(&mut *RELEASED.lock().unwrap_or_else(PoisonError::into_inner));
    let busy: Vec<_> = released.into_iter().filter_map(Arc::into_inner).filter(|captured| !captured.free()).collect();
    RELEASED.lock().unwrap_or_else(PoisonError::into_inner).extend(busy.into_iter().map(Arc::new));
}

impl Captured {
    /// Frees the memory unless its owner's stream has yet to finish with it, and says whether it is done with.
    fn free(&self) -> bool {
        // Without an event, the owner could not tell when its work ends, and the memory is given up.
        let (Some(last_use), Ok(_context)) = (self.last_use.get(), self.device.enter()) else { return true };
        let free = || match last_use.is_reached()? {
            // SAFETY: the address came from the pool, nothing refers to it, and all the work on it has ended.
            true => unsafe { sys::cuMemFree_v2(self.address) }.or_failed_to("free memory").map(|()| true),
            false => Ok(false),
        };
        driver::despite_capture(free).unwrap_or(true)
    }
}

impl Queue<'_> {
    /// If the stream is being captured, makes its graph keep `allocations` for as long as it can be launched.
    pub fn retain_in_graph<'a>(&self, allocations: impl Iterator<Item = &'a Allocation>) -> Result<()> {
        let mut allocations = allocations.filter(|allocation| allocation.address() != 0).peekable();
        if allocations.peek().is_none() || !self.is_capturing()? {
            return Ok(());
        }
        // SAFETY: the stream is alive, and the outputs that are null are optional.
        let graph = answer("find the graph", |graph| unsafe {
            sys::cuStreamGetCaptureInfo_v2(self.raw(), &mut 0, ptr::null_mut(), graph, ptr::null_mut(), ptr::null_mut())
        })?;
        for allocation in allocations {
            let (device, address) = (self.device().clone(), allocation.address());
            let captured =
                allocation.captured.get_or_init(|| Arc::new(Captured { device, address, last_use: OnceLock::new() }));
            let (reference, action) =
                (Arc::into_raw(Arc::clone(captured)).cast_mut().cast(), "let a graph keep a buffer");
            // SAFETY: the object owns one reference, which only `release` takes, and the graph then owns the object. If
            // either call fails, the memory is never freed.
            unsafe {
                let object = answer(action, |object| {
                    sys::cuUserObjectCreate(object, reference, release, 1, sys::USER_OBJECT_NO_DESTRUCTOR_SYNC)
                })?;
                sys::cuGraphRetainUserObject(graph, object, 1, sys::GRAPH_USER_OBJECT_MOVE).or_failed_to(action)?;
            }
        }
        Ok(())
    }
}
