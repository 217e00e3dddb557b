//! DLPack: its capsules, and the table of C functions through which PyTorch answers in a fraction of a microsecond.

use std::ffi::{CStr, c_char, c_void};
use std::mem::{ManuallyDrop, MaybeUninit};
use std::ptr::{self, NonNull};

use dlpark::ffi::{
    DLDataType, DLDeviceType, DLManagedTensor, DLManagedTensorVersioned, DLPACK_FLAG_BITMASK_IS_COPIED,
    DLPACK_FLAG_BITMASK_READ_ONLY, DLPACK_MAJOR_VERSION, DLPackExchangeAPI, DLPackExchangeAPIHeader, DLPackVersion,
    DLTensor,
};
use ordina_dispatch::dlpack::describe;
use ordina_dispatch::layout::{Layout, Place};
use pyo3::exceptions::{PyMemoryError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::Object;

/// The names of capsules that nobody has consumed.
pub const VERSIONED: &CStr = c"dltensor_versioned";
pub const UNVERSIONED: &CStr = c"dltensor";

/// The flags of an export that cannot be written. Writing a copy would not change the array.
const NOT_WRITABLE: u32 = DLPACK_FLAG_BITMASK_READ_ONLY | DLPACK_FLAG_BITMASK_IS_COPIED;

/// # Safety
///
/// As for [`ordina_dispatch::dlpack::layout`].
unsafe fn layout(tensor: &DLTensor) -> PyResult<Layout> {
    // SAFETY: the tensor is as its producer made it, so its shape and strides point to `ndim` numbers each.
    unsafe { ordina_dispatch::dlpack::layout(tensor) }.map_err(PyValueError::new_err)
}

/// What a capsule describes. The memory lasts as long as the capsule, which is not consumed.
pub struct Exported {
    pub layout: Layout,
    pub dtype: DLDataType,
    pub is_read_only: bool,
}

impl Exported {
    /// Reads the result of `__dlpack__()`, in either of its forms.
    pub fn new(capsule: &Bound<'_, PyCapsule>) -> PyResult<Self> {
        // SAFETY: a capsule with one of these names holds such a tensor, which nobody has consumed. Every major version
        // starts with its number.
        unsafe {
            let (tensor, is_read_only) = if capsule.is_valid_checked(Some(VERSIONED)) {
                let managed = capsule.pointer_checked(Some(VERSIONED))?;
                if managed.cast::<DLPackVersion>().as_ref().major != DLPACK_MAJOR_VERSION {
                    return Err(PyValueError::new_err("it exports another major version of DLPack than 1"));
                }
                let managed = managed.cast::<DLManagedTensorVersioned>().as_ref();
                (&managed.dl_tensor, managed.flags.bits() & u64::from(NOT_WRITABLE) != 0)
            } else {
                (&capsule.pointer_checked(Some(UNVERSIONED))?.cast::<DLManagedTensor>().as_ref().dl_tensor, false)
            };
            Ok(Self { layout: layout(tensor)?, dtype: tensor.dtype, is_read_only })
        }
    }
}

/// A library's `__dlpack_c_exchange_api__`.
#[derive(Clone, Copy)]
pub struct Exchange(&'static DLPackExchangeAPI);

// SAFETY: DLPack has the table stay unchanged for as long as the process lives, and its one pointer to data, which
// leads to an older table, is never followed.
unsafe impl Send for Exchange {}
// SAFETY: the table is never written, so threads may read it at the same time.
unsafe impl Sync for Exchange {}

impl Exchange {
    /// The table in `capsule`, if it is one, and has the version and the functions that we use.
    pub fn new(capsule: &Object<'_>) -> Option<Self> {
        let table = capsule.cast::<PyCapsule>().ok()?.pointer_checked(Some(c"dlpack_exchange_api")).ok()?;
        // SAFETY: every version of the table starts with this header, and DLPack has it live as long as the process.
        let table = unsafe {
            let major = table.cast::<DLPackExchangeAPIHeader>().as_ref().version.major;
            (major == DLPACK_MAJOR_VERSION).then(|| table.cast::<DLPackExchangeAPI>().as_ref())
        }?;
        let has_functions = table.dltensor_from_py_object_no_sync.is_some()
            && table.current_work_stream.is_some()
            && table.managed_tensor_allocator.is_some()
            && table.managed_tensor_to_py_object_no_sync.is_some();
        has_functions.then_some(Self(table))
    }

    /// # Safety
    ///
    /// `array` must be of the type that the table came from.
    pub unsafe fn layout(self, array: &Object<'_>) -> PyResult<Layout> {
        let describe = self.0.dltensor_from_py_object_no_sync.expect("`new` checked it");
        let mut tensor = MaybeUninit::uninit();
        // SAFETY: the GIL is held. The function fills in the tensor, or else sets an exception.
        unsafe {
            match describe(array.as_ptr().cast(), tensor.as_mut_ptr()) {
                0 => layout(tensor.assume_init_ref()),
                _ => Err(PyErr::fetch(array.py())),
            }
        }
    }

    pub fn current_stream(self, py: Python<'_>, gpu: usize) -> PyResult<usize> {
        let current = self.0.current_work_stream.expect("`new` checked it");
        let mut stream = ptr::null_mut();
        // SAFETY: the GIL is held. The function writes one pointer, or else sets an exception.
        match unsafe { current(DLDeviceType::CUDA, gpu as i32, &mut stream) } {
            0 => Ok(stream.expose_provenance()),
            _ => Err(PyErr::fetch(py)),
        }
    }

    /// Memory from the library's allocator, for its current stream. It gives no reason when it fails.
    pub fn allocate(self, place: Place, shape: &mut [i64], dtype: DLDataType) -> Option<Memory> {
        extern "C" fn ignore_error(_context: *mut c_void, _kind: *const c_char, _message: *const c_char) {}
        let (allocate, mut tensor) = (self.0.managed_tensor_allocator?, ptr::null_mut());
        let mut prototype = describe(place, shape, dtype);
        // SAFETY: the prototype has the type, shape and device, which is all that the allocator reads.
        let status = unsafe { allocate(&mut prototype, &mut tensor, ptr::null_mut(), Some(ignore_error)) };
        NonNull::new(tensor).filter(|_| status == 0).map(Memory)
    }

    /// As [`Self::allocate`], but returns one of the library's arrays.
    pub fn empty<'py>(
        self,
        py: Python<'py>,
        place: Place,
        shape: &mut [i64],
        dtype: DLDataType,
    ) -> PyResult<Object<'py>> {
        let out_of_memory =
            || PyMemoryError::new_err(format!("the array's library could not allocate a result on {place}"));
        let memory = ManuallyDrop::new(self.allocate(place, shape, dtype).ok_or_else(out_of_memory)?);
        let (adopt, mut array) =
            (self.0.managed_tensor_to_py_object_no_sync.expect("`new` checked it"), ptr::null_mut());
        // SAFETY: the GIL is held. The function takes over the tensor, and writes a new reference or sets an exception.
        unsafe {
            adopt(memory.0.as_ptr(), &mut array);
            Bound::from_owned_ptr_or_err(py, array.cast())
        }
    }
}

/// Memory that goes back to its library's allocator when dropped.
pub struct Memory(NonNull<DLManagedTensorVersioned>);

impl Memory {
    pub fn address(&self) -> *mut u8 {
        // SAFETY: the tensor is ours until it is dropped.
        let tensor = unsafe { &self.0.as_ref().dl_tensor };
        tensor.data.cast::<u8>().wrapping_add(tensor.byte_offset as usize)
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: the tensor is ours, and this is its last use.
        unsafe {
            if let Some(delete) = self.0.as_ref().deleter {
                delete(self.0.as_ptr());
            }
        }
    }
}
