//! What `python/ordina/_adapters/foreign.py` cannot do in Python: DLPack's structs, and GPU memory for results.

use std::ffi::CStr;
use std::ptr;

use dlpark::DlpackFlags;
use dlpark::ffi::{DLDataType, DLDataTypeCode, DLManagedTensor, DLManagedTensorVersioned, DLPackVersion, DLTensor};
use ordina_dispatch::dlpack::describe;
use ordina_dispatch::gpu;
use ordina_dispatch::layout::{Place, c_strides};
use pyo3::ffi::{PyCapsule_GetPointer, PyCapsule_IsValid, PyCapsule_New, PyObject};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::dlpack::{Exchange, Exported, UNVERSIONED, VERSIONED};
use crate::{Object, error};

/// DLPack's code, bits and lanes.
type DataType = (u8, u8, u16);
/// The address, the shape, the strides in bytes, the type, the GPU, and whether the array is read-only.
type Description = (usize, Vec<usize>, Vec<isize>, DataType, Option<usize>, bool);

fn data_type((code, bits, lanes): DataType) -> DLDataType {
    DLDataType { code: DLDataTypeCode(code), bits, lanes }
}

#[pyfunction]
pub fn read_capsule(capsule: &Bound<'_, PyCapsule>) -> PyResult<Description> {
    let Exported { layout, dtype, is_read_only } = Exported::new(capsule)?;
    let (address, dtype) = (layout.address.expose_provenance(), (dtype.code.0, dtype.bits, dtype.lanes));
    Ok((address, layout.shape.to_vec(), layout.strides.to_vec(), dtype, layout.place.gpu(), is_read_only))
}

/// A managed tensor of either form, and what it borrows.
#[repr(C)]
struct Export<Managed> {
    managed: Managed,
    _axes: [Vec<i64>; 2],
    _owner: Py<PyAny>,
}

/// The two forms of managed tensor.
trait Managed: Sized {
    const NAME: &CStr;

    fn new(dl_tensor: DLTensor) -> Self;
}

impl Managed for DLManagedTensor {
    const NAME: &CStr = UNVERSIONED;

    fn new(dl_tensor: DLTensor) -> Self {
        Self { dl_tensor, manager_ctx: ptr::null_mut(), deleter: Some(delete) }
    }
}

impl Managed for DLManagedTensorVersioned {
    const NAME: &CStr = VERSIONED;

    fn new(dl_tensor: DLTensor) -> Self {
        let (version, flags) = (DLPackVersion { major: 1, minor: 0 }, DlpackFlags::empty());
        Self { version, manager_ctx: ptr::null_mut(), deleter: Some(delete), flags, dl_tensor }
    }
}

/// # Safety
///
/// `managed` starts a boxed [`Export`], and is not used again.
unsafe extern "C" fn delete<M>(managed: *mut M) {
    // SAFETY: the tensor is the first field of a `repr(C)` box that `export` leaked.
    let export = unsafe { Box::from_raw(managed.cast::<Export<M>>()) };
    // A consumer may call this on any thread. Once Python has ended, the owner is only queued for release.
    Python::try_attach(move |_| drop(export));
}

/// # Safety
///
/// `capsule` came from `export`, and is being destroyed.
unsafe extern "C" fn delete_unless_consumed<M: Managed>(capsule: *mut PyObject) {
    // SAFETY: a consumer renames the capsule when it takes the tensor, so under its first name that is still ours.
    unsafe {
        if PyCapsule_IsValid(capsule, M::NAME.as_ptr()) == 1 {
            delete(PyCapsule_GetPointer(capsule, M::NAME.as_ptr()).cast::<M>());
        }
    }
}

fn export<'py, M: Managed>(owner: Object<'py>, tensor: DLTensor, _axes: [Vec<i64>; 2]) -> PyResult<Object<'py>> {
    let (py, export) = (owner.py(), Box::new(Export { managed: M::new(tensor), _axes, _owner: owner.unbind() }));
    // SAFETY: the GIL is held, the name is static, and the destructor is for this form. It returns a new reference or
    // sets an exception.
    unsafe {
        let capsule = PyCapsule_New(Box::into_raw(export).cast(), M::NAME.as_ptr(), Some(delete_unless_consumed::<M>));
        Bound::from_owned_ptr_or_err(py, capsule)
    }
}

/// The capsule of a C-contiguous array at `address`, whose memory `owner` keeps.
#[pyfunction]
pub fn make_capsule<'py>(
    owner: Object<'py>,
    address: usize,
    shape: Vec<usize>,
    dtype: DataType,
    gpu: Option<usize>,
    is_versioned: bool,
) -> PyResult<Object<'py>> {
    let mut strides: Vec<_> = c_strides(&shape, 1).into_iter().map(|stride| stride as i64).collect();
    let mut shape: Vec<_> = shape.into_iter().map(|len| len as i64).collect();
    let described = describe(Place::of(gpu), &mut shape, data_type(dtype));
    let tensor =
        DLTensor { data: ptr::with_exposed_provenance_mut(address), strides: strides.as_mut_ptr(), ..described };
    let export = if is_versioned { export::<DLManagedTensorVersioned> } else { export::<DLManagedTensor> };
    export(owner, tensor, [shape, strides])
}

/// A library's `__dlpack_c_exchange_api__`.
#[pyclass(frozen, module = "ordina._native")]
pub struct ExchangeTable(Exchange);

#[pymethods]
impl ExchangeTable {
    /// `None` unless `capsule` holds a table that we can use.
    #[staticmethod]
    fn of(capsule: &Object<'_>) -> Option<Self> {
        Exchange::new(capsule).map(Self)
    }

    fn stream(&self, py: Python<'_>, gpu: usize) -> PyResult<usize> {
        self.0.current_stream(py, gpu)
    }

    fn empty<'py>(
        &self,
        py: Python<'py>,
        gpu: Option<usize>,
        mut shape: Vec<i64>,
        dtype: DataType,
    ) -> PyResult<Object<'py>> {
        self.0.empty(py, Place::of(gpu), &mut shape, data_type(dtype))
    }
}

/// Bytes from Ordina's pool, which any stream may use at once. The next [`synchronize`] after its end frees them.
#[pyclass(module = "ordina._native")]
pub struct GpuMemory(gpu::Memory);

#[pymethods]
impl GpuMemory {
    #[new]
    fn new(py: Python<'_>, gpu: usize, bytes: usize) -> PyResult<Self> {
        py.detach(|| gpu::Memory::new(gpu, bytes)).map(Self).map_err(|error| error::to_python(py, error, &[]))
    }

    #[getter]
    fn address(&self) -> u64 {
        self.0.address()
    }
}

/// Waits for all the work on a GPU.
#[pyfunction]
pub fn synchronize(py: Python<'_>, gpu: usize) -> PyResult<()> {
    py.detach(|| gpu::synchronize(gpu)).map_err(|error| error::to_python(py, error, &[]))
}

#[pyfunction]
pub fn gpu_of(py: Python<'_>, address: u64) -> PyResult<usize> {
    gpu::ordinal_of(address).map_err(|error| error::to_python(py, error, &[]))
}
