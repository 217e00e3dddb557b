//! The array libraries. `python/ordina/_adapters/__init__.py` says what an adapter provides.

use dlpark::ffi::{DLDataType, DLDataTypeCode};
use numpy::{PyUntypedArray, PyUntypedArrayMethods};
use ordina_core::KeyType;
use ordina_dispatch::layout::{Layout, Place, c_strides};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyCapsule, PyString, PyTuple};

use crate::Object;
use crate::dlpack::{Exchange, Exported, Memory};
use crate::ndarray;

#[derive(Clone)]
pub enum Library<'py> {
    /// Also stands for lists and whatever else is read as a NumPy array.
    NumPy(Python<'py>),
    Other {
        adapter: Object<'py>,
        exchange: Option<Exchange>,
    },
}

/// An argument as it is read.
pub struct Reading<'py> {
    pub library: Library<'py>,
    pub array: Object<'py>,
    /// The argument, if it has a meaning besides its numbers that the values returned must keep, such as a unit.
    pub prototype: Option<Object<'py>>,
}

const BYTE: DLDataType = DLDataType { code: DLDataTypeCode::UINT, bits: 8, lanes: 1 };

/// The adapter of a library that has a module to itself, unless that is NumPy.
pub fn own_adapter<'py>(object: &Object<'py>) -> PyResult<Option<Object<'py>>> {
    static FIND: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    Ok(FIND.import(object.py(), "ordina._adapters", "find")?.call1((object.get_type(),))?.extract()?)
}

/// The module `ordina._inputs`, which reads the arguments that have no such adapter.
pub fn inputs(py: Python<'_>) -> PyResult<&Object<'_>> {
    static INPUTS: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    INPUTS.import(py, "ordina", "_inputs")
}

/// GPU memory from a library's allocator, which gets it back when this is dropped.
pub enum Scratch<'py> {
    Exchanged(Memory),
    Array { _owner: Object<'py>, address: usize },
}

impl Scratch<'_> {
    pub fn address(&self) -> *mut u8 {
        match self {
            Self::Exchanged(memory) => memory.address(),
            Self::Array { address, .. } => std::ptr::with_exposed_provenance_mut(*address),
        }
    }
}

impl<'py> Library<'py> {
    /// Reads the argument `object`, or refuses it.
    pub fn read(name: &str, object: &Object<'py>) -> PyResult<Reading<'py>> {
        let py = object.py();
        if object.is_exact_instance_of::<PyUntypedArray>() {
            return Ok(Reading { library: Self::NumPy(py), array: object.clone(), prototype: None });
        } else if let Some(array) = ndarray::of_number(object) {
            return Ok(Reading { library: Self::NumPy(py), array, prototype: None });
        } else if let Some(adapter) = own_adapter(object)?
            && let Some(array) = adapter.call_method1(intern!(py, "readable"), (name, object))?.extract()?
        {
            return Ok(Reading { library: Self::with(py, Some(adapter))?, array, prototype: None });
        }
        let (adapter, array, prototype) = inputs(py)?.call_method1(intern!(py, "read"), (name, object))?.extract()?;
        Ok(Reading { library: Self::with(py, adapter)?, array, prototype })
    }

    /// The library of the caller's `out`, and the array to write. It must have the unit of the input's `prototype`.
    pub fn open(name: &str, out: &Object<'py>, prototype: Option<&Object<'py>>) -> PyResult<(Self, Object<'py>)> {
        let py = out.py();
        let (adapter, array) = match own_adapter(out)? {
            None if prototype.is_some() || !out.is_exact_instance_of::<PyUntypedArray>() => {
                inputs(py)?.call_method1(intern!(py, "open_out"), (name, out, prototype))?.extract()?
            }
            adapter => (adapter, out.clone()),
        };
        let library = Self::with(py, adapter)?;
        library.adapter()?.call_method1(intern!(py, "check_writable"), (name, &array))?;
        Ok((library, array))
    }

    fn with(py: Python<'py>, adapter: Option<Object<'py>>) -> PyResult<Self> {
        let Some(adapter) = adapter else { return Ok(Self::NumPy(py)) };
        Ok(Self::Other { exchange: Exchange::new(&adapter.getattr(intern!(py, "EXCHANGE"))?), adapter })
    }

    pub fn adapter(&self) -> PyResult<&Object<'py>> {
        static NUMPY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        match self {
            Self::NumPy(py) => {
                let import = || py.import("ordina._adapters.numpy").map(|module| module.into_any().unbind());
                Ok(NUMPY.get_or_try_init(*py, import)?.bind(*py))
            }
            Self::Other { adapter, .. } => Ok(adapter),
        }
    }

    pub fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::NumPy(_), Self::NumPy(_)) => true,
            (Self::Other { adapter, .. }, Self::Other { adapter: other, .. }) => adapter.is(other),
            _ => false,
        }
    }

    pub fn name(&self) -> PyResult<String> {
        self.adapter()?.getattr("NAME")?.extract()
    }

    /// Tells the library that the caller's `array` is about to get new contents.
    pub fn will_write(&self, array: &Object<'py>) -> PyResult<()> {
        match self {
            Self::NumPy(_) => Ok(()),
            Self::Other { adapter, .. } => adapter.call_method1(intern!(array.py(), "will_write"), (array,)).map(drop),
        }
    }

    /// What the caller gets for a new array that has been filled.
    pub fn finish(&self, array: &Object<'py>) -> PyResult<Object<'py>> {
        match self {
            // A library with a table makes its results itself, and asking would slow a short call.
            Self::NumPy(_) | Self::Other { exchange: Some(_), .. } => Ok(array.clone()),
            Self::Other { adapter, .. } => adapter.call_method1(intern!(array.py(), "finish"), (array,)),
        }
    }

    /// The layout of one of this library's arrays, and an object that must outlive its use, if the array is not enough.
    pub fn layout(&self, array: &Object<'py>) -> PyResult<(Layout, Option<Object<'py>>)> {
        let adapter = match self {
            Self::NumPy(_) => return Ok((ndarray::layout(array.cast()?)?, None)),
            // SAFETY: the table is that of the array's type, since that type chose the adapter, or the adapter made it.
            Self::Other { exchange: Some(exchange), .. } => return Ok((unsafe { exchange.layout(array) }?, None)),
            Self::Other { adapter, .. } => adapter,
        };
        let description = adapter.call_method1(intern!(array.py(), "describe"), (array,))?;
        if let Ok(capsule) = description.cast::<PyCapsule>() {
            return Ok((Exported::new(capsule)?.layout, Some(description)));
        }
        let (address, shape, strides, dtype, item_bytes, gpu): (_, Vec<_>, Vec<_>, Bound<PyString>, _, Option<isize>) =
            description.extract()?;
        let layout = Layout {
            address: std::ptr::with_exposed_provenance_mut(address),
            shape: shape.into(),
            strides: strides.into(),
            item_bytes,
            key: KeyType::named(dtype.to_str()?),
            place: gpu.map_or(Place::Cpu, |gpu| usize::try_from(gpu).map_or(Place::Traced, Place::Gpu)),
        };
        Ok((layout, None))
    }

    /// A new C-contiguous array on `place`, the device of `like`. It holds `key`, or else items like those of `like`.
    pub fn empty(
        &self,
        like: &Object<'py>,
        place: Place,
        shape: &[usize],
        key: Option<KeyType>,
    ) -> PyResult<Object<'py>> {
        let py = like.py();
        let Self::Other { adapter, .. } = self else {
            let like = like.cast::<PyUntypedArray>()?;
            return ndarray::empty(shape, key.map_or_else(|| Ok(like.dtype()), |key| ndarray::dtype_of(py, key))?);
        };
        let (lens, strides) = (PyTuple::new(py, shape)?, PyTuple::new(py, c_strides(shape, 1))?);
        adapter.call_method1(intern!(py, "empty"), (like, place.gpu(), lens, strides, key.map(KeyType::name)))
    }

    pub fn has_int64(&self) -> PyResult<bool> {
        match self {
            Self::NumPy(_) => Ok(true),
            Self::Other { adapter, .. } => adapter.call_method0(intern!(adapter.py(), "has_int64"))?.is_truthy(),
        }
    }

    /// The handle of the caller's current stream on this GPU, unless the library hides its streams.
    pub fn stream(&self, py: Python<'py>, gpu: usize) -> PyResult<Option<usize>> {
        match self {
            Self::Other { exchange: Some(exchange), .. } => exchange.current_stream(py, gpu).map(Some),
            _ => self.adapter()?.call_method1(intern!(py, "stream"), (gpu,))?.extract(),
        }
    }

    /// Scratch for the current stream of this GPU, unless the library leaves that to our pool.
    pub fn scratch(&self, py: Python<'py>, gpu: usize, bytes: usize) -> PyResult<Option<Scratch<'py>>> {
        // If this fails, so will the adapter, and it raises the error that the library's users know to catch.
        if let Self::Other { exchange: Some(exchange), .. } = self
            && let Some(memory) = exchange.allocate(Place::Gpu(gpu), &mut [bytes as i64], BYTE)
        {
            return Ok(Some(Scratch::Exchanged(memory)));
        }
        let scratch: Option<_> = self.adapter()?.call_method1(intern!(py, "scratch"), (gpu, bytes))?.extract()?;
        Ok(scratch.map(|(_owner, address)| Scratch::Array { _owner, address }))
    }
}
