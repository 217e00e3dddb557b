//! The part of the driver's C interface that Ordina uses, under the names and with the values of `cuda.h`.
//!
//! cudarc's binding would make our choice of its features that of the whole program, and it opens `libcuda.so`, which
//! may be the toolkit's stub.

#![allow(non_snake_case)]

use std::ffi::{c_char, c_int, c_uint, c_void};
use std::sync::OnceLock;

use libloading::Library;

/// The name that a driver installs.
const LIBRARY: &str = "libcuda.so.1";

/// A `CUresult`.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
#[must_use]
pub struct Status(pub u32);

pub const SUCCESS: Status = Status(0);
pub const ERROR_OUT_OF_MEMORY: Status = Status(2);
pub const ERROR_NOT_INITIALIZED: Status = Status(3);
pub const ERROR_NO_DEVICE: Status = Status(100);
pub const ERROR_NOT_READY: Status = Status(600);
pub const ERROR_STREAM_CAPTURE_IMPLICIT: Status = Status(906);

pub const DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: c_int = 16;
pub const DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR: c_int = 39;
pub const DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: c_int = 75;
pub const DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: c_int = 76;
pub const DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR: c_int = 81;
pub const DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: c_int = 97;
pub const DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR: c_int = 106;
pub const POINTER_ATTRIBUTE_DEVICE_ORDINAL: c_int = 9;
pub const FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES: c_int = 8;
pub const FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE: c_int = 15;
pub const CLUSTER_SCHEDULING_POLICY_LOAD_BALANCING: c_int = 2;
pub const LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION: c_int = 6;
pub const STREAM_NON_BLOCKING: c_uint = 1;
pub const STREAM_CAPTURE_MODE_RELAXED: c_int = 2;
pub const STREAM_CAPTURE_STATUS_NONE: c_int = 0;
pub const EVENT_DEFAULT: c_uint = 0;
pub const EVENT_DISABLE_TIMING: c_uint = 2;
pub const MEM_ALLOCATION_TYPE_PINNED: c_int = 1;
pub const MEM_LOCATION_TYPE_DEVICE: c_int = 1;
pub const MEMPOOL_ATTR_RELEASE_THRESHOLD: c_int = 4;
pub const MEMHOSTALLOC_PORTABLE: c_uint = 1;
pub const MEMHOSTALLOC_DEVICEMAP: c_uint = 2;
pub const USER_OBJECT_NO_DESTRUCTOR_SYNC: c_uint = 1;
pub const GRAPH_USER_OBJECT_MOVE: c_uint = 1;

/// A context, a stream, an event or another of the driver's objects.
pub type Handle = *mut c_void;

#[derive(Default)]
#[repr(C)]
pub struct MemPoolProps {
    pub allocation_type: c_int,
    pub handle_types: c_int,
    pub location_type: c_int,
    pub location: c_int,
    pub rest: [u64; 9],
}

#[repr(C, align(8))]
pub struct LaunchAttribute {
    pub id: c_int,
    pub padding: c_int,
    pub value: [c_int; 16],
}

#[repr(C)]
pub struct LaunchConfig {
    pub grid: [c_uint; 3],
    pub block: [c_uint; 3],
    pub shared_bytes: c_uint,
    pub stream: Handle,
    pub attributes: *const LaunchAttribute,
    pub attribute_count: c_uint,
}

static FUNCTIONS: OnceLock<Functions> = OnceLock::new();

macro_rules! functions {
    ($($name:ident($($argument:ident: $kind:ty),*);)*) => {
        struct Functions {
            $($name: unsafe extern "C" fn($($kind),*) -> Status,)*
            _library: Library,
        }

        /// Until this has succeeded, every function answers [`ERROR_NOT_INITIALIZED`].
        pub fn load() -> Result<(), libloading::Error> {
            // SAFETY: NVIDIA's library has no preconditions for loading. The signatures are those of cuda.h, and the
            // pointers live beside the library that they point into.
            let functions = unsafe {
                let library = Library::new(LIBRARY)?;
                Functions { $($name: *library.get(stringify!($name))?,)* _library: library }
            };
            FUNCTIONS.get_or_init(|| functions);
            Ok(())
        }

        $(
            #[inline]
            pub unsafe fn $name($($argument: $kind),*) -> Status {
                // SAFETY: it has the driver's own contract.
                FUNCTIONS.get().map_or(ERROR_NOT_INITIALIZED, |functions| unsafe { (functions.$name)($($argument),*) })
            }
        )*
    };
}

// Every driver has these from CUDA 12.0 on.
functions! {
    cuInit(flags: c_uint);
    cuDriverGetVersion(version: *mut c_int);
    cuGetErrorString(status: Status, text: *mut *const c_char);
    cuDeviceGetCount(count: *mut c_int);
    cuDeviceGet(device: *mut c_int, ordinal: c_int);
    cuDeviceGetName(name: *mut c_char, room: c_int, device: c_int);
    cuDeviceGetAttribute(value: *mut c_int, attribute: c_int, device: c_int);
    cuDevicePrimaryCtxRetain(context: *mut Handle, device: c_int);
    cuPointerGetAttribute(value: *mut c_int, attribute: c_int, address: u64);
    cuCtxGetCurrent(context: *mut Handle);
    cuCtxSetCurrent(context: Handle);
    cuCtxSynchronize();
    cuThreadExchangeStreamCaptureMode(mode: *mut c_int);
    cuStreamCreate(stream: *mut Handle, flags: c_uint);
    cuStreamDestroy_v2(stream: Handle);
    cuStreamSynchronize(stream: Handle);
    cuStreamWaitEvent(stream: Handle, event: Handle, flags: c_uint);
    cuStreamIsCapturing(stream: Handle, status: *mut c_int);
    cuStreamGetCaptureInfo_v2(
        stream: Handle, status: *mut c_int, id: *mut u64, graph: *mut Handle, nodes: *mut Handle, count: *mut usize
    );
    cuEventCreate(event: *mut Handle, flags: c_uint);
    cuEventDestroy_v2(event: Handle);
    cuEventRecord(event: Handle, stream: Handle);
    cuEventQuery(event: Handle);
    cuEventSynchronize(event: Handle);
    cuEventElapsedTime(milliseconds: *mut f32, start: Handle, end: Handle);
    cuMemPoolCreate(pool: *mut Handle, properties: *const MemPoolProps);
    cuMemPoolSetAttribute(pool: Handle, attribute: c_int, value: *mut u64);
    cuMemPoolTrimTo(pool: Handle, bytes: usize);
    cuMemAllocFromPoolAsync(address: *mut u64, bytes: usize, pool: Handle, stream: Handle);
    cuMemFreeAsync(address: u64, stream: Handle);
    cuMemFree_v2(address: u64);
    cuMemHostAlloc(address: *mut *mut c_void, bytes: usize, flags: c_uint);
    cuMemsetD8Async(address: u64, value: u8, bytes: usize, stream: Handle);
    cuMemcpyDtoDAsync_v2(to: u64, from: u64, bytes: usize, stream: Handle);
    cuMemcpyHtoDAsync_v2(to: u64, from: *const c_void, bytes: usize, stream: Handle);
    cuMemcpyDtoHAsync_v2(to: *mut c_void, from: u64, bytes: usize, stream: Handle);
    cuModuleLoadData(module: *mut Handle, image: *const u8);
    cuModuleGetFunction(function: *mut Handle, module: Handle, name: *const c_char);
    cuFuncSetAttribute(function: Handle, attribute: c_int, value: c_int);
    cuLaunchKernelEx(config: *const LaunchConfig, function: Handle, parameters: *mut *mut c_void, extra: *mut Handle);
    cuUserObjectCreate(
        object: *mut Handle, data: *mut c_void, destroy: unsafe extern "C" fn(*mut c_void), count: c_uint, flags: c_uint
    );
    cuGraphRetainUserObject(graph: Handle, object: Handle, count: c_uint, flags: c_uint);
}
