//! Lets a CUDA graph keep the allocations that its kernels use, however soon their owners drop them.
//!
//! The graph holds each as a CUDA user object, until it and its executables are destroyed and their launches have
//! ended. The driver then runs a destructor that may not call CUDA, so the memory waits in a list for a later call to
//! free it.

use std::ffi::{c_uint, c_void};
use std::ptr;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use cudarc::driver::{result, sys};
use ordina_core::{Result, error};

use super::driver::{self, Attempt};
use super::{Allocation, Device, Event, Queue};

const NO_DESTRUCTOR_SYNC: c_uint = sys::CUuserObject_flags::CU_USER_OBJECT_NO_DESTRUCTOR_SYNC as c_uint;
const MOVE_REFERENCE: c_uint = sys::CUuserObjectRetain_flags::CU_GRAPH_USER_OBJECT_MOVE as c_uint;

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
            true => unsafe { result::free_sync(self.address) }.map(|()| true).or_failed_to("free memory"),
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
        let graph = self.captured_graph()?;
        for allocation in allocations {
            let (device, address) = (self.device().clone(), allocation.address());
            let captured =
                allocation.captured.get_or_init(|| Arc::new(Captured { device, address, last_use: OnceLock::new() }));
            let (reference, mut object) = (Arc::into_raw(Arc::clone(captured)).cast_mut().cast(), ptr::null_mut());
            // SAFETY: the object owns one reference, which only `release` takes, and the graph then owns the object. If
            // either call fails, the memory is never freed.
            unsafe {
                sys::cuUserObjectCreate(&mut object, reference, Some(release), 1, NO_DESTRUCTOR_SYNC)
                    .result()
                    .and_then(|()| sys::cuGraphRetainUserObject(graph, object, 1, MOVE_REFERENCE).result())
                    .or_failed_to("let a graph keep a buffer")?;
            }
        }
        Ok(())
    }

    /// The graph that the stream is being captured into.
    fn captured_graph(&self) -> Result<sys::CUgraph> {
        type Out = *mut c_void;
        type GetCaptureInfo =
            unsafe extern "C" fn(sys::CUstream, *mut c_uint, Out, *mut sys::CUgraph, Out, Out) -> sys::CUresult;
        let (mut status, mut graph, unwanted) = (0, ptr::null_mut(), ptr::null_mut());
        // SAFETY: the driver is loaded, and this is the function's signature, whose other outputs may be null. It is
        // looked up by name because cudarc declares it only under some of its `cuda-*` features.
        unsafe {
            let get = sys::culib().get::<GetCaptureInfo>(b"cuStreamGetCaptureInfo_v2\0");
            let get = get.map_err(|cause| error::no_driver(cause.to_string()))?;
            get(self.raw(), &mut status, unwanted, &mut graph, unwanted, unwanted)
                .result()
                .or_failed_to("find the graph")?;
        }
        Ok(graph)
    }
}
