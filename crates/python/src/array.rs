//! The arrays of a call: its inputs, and the outputs that it was given or makes.

use numpy::{PyUntypedArray, PyUntypedArrayMethods};
use ordina_core::{IndexType, KeyType, Span, Strided};
use ordina_dispatch::ask_for_huge_pages;
use ordina_dispatch::layout::{Layout, Place};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::intern;
use pyo3::prelude::*;

use crate::library::{self, Library, Reading};
use crate::{Object, error, ndarray, options};

/// An array's name in Python's messages, and the one that it has in `ordina_core`'s.
#[derive(Clone, Copy)]
pub struct Name {
    pub python: &'static str,
    pub core: &'static str,
}

impl Name {
    pub const fn same(name: &'static str) -> Self {
        Self { python: name, core: name }
    }
}

/// What a function calls its keys and its axis, for messages.
#[derive(Clone, Copy)]
pub struct Names {
    pub keys: &'static str,
    pub axis: &'static str,
}

impl Names {
    pub const X: Self = Self { keys: "x", axis: "axis" };
    pub const KEYS: Self = Self { keys: "keys", axis: "axis" };

    /// Those of a function in `ordina.torch` if `torch_names`, and otherwise [`Self::X`].
    pub const fn of(torch_names: bool) -> Self {
        if torch_names { Self { keys: "input", axis: "dim" } } else { Self::X }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    Input,
    NewOutput,
    /// The caller's `out`, with the name of the input that it may be.
    Out {
        own_input: Option<&'static str>,
    },
}

/// Where an output goes: its name, and the caller's array if there is one.
pub struct Target<'a, 'py>(pub Name, pub Option<&'a Object<'py>>);

pub struct Array<'py> {
    pub name: Name,
    pub usage: Use,
    pub library: Library<'py>,
    /// The array, in the form that its library's adapter takes.
    pub object: Object<'py>,
    /// For an input, its [`Reading::prototype`]. For an `out`, the object that the caller gave.
    given: Option<Object<'py>>,
    pub staging: Option<Box<Staging<'py>>>,
    /// The memory that the back end uses, which is the staging buffer's if there is one.
    pub layout: Layout,
    _owner: Option<Object<'py>>,
}

/// Aligned, native numbers that the back end uses in place of times, or of byte-swapped or unaligned numbers.
pub struct Staging<'py> {
    _array: Object<'py>,
    /// The layout of the array that it replaces.
    pub original: Layout,
    /// For an output, a callable that copies it back, and runs no Python code.
    copy_back: Option<Object<'py>>,
}

impl<'py> Array<'py> {
    /// An input whose items are only moved.
    pub fn opaque(name: Name, object: &Object<'py>) -> PyResult<Self> {
        let Reading { library, array, prototype } = Library::read(name.python, object)?;
        Ok(Self { given: prototype, ..Self::new(name, Use::Input, library, array)? })
    }

    /// An input whose items are compared.
    pub fn keys(name: Name, object: &Object<'py>) -> PyResult<(Self, KeyType)> {
        let array = Self::opaque(name, object)?;
        let Some(key) = array.layout.key else {
            return Err(array.wrong_dtype("only bools, integers and floats of up to 64 bits can be sorted")?);
        };
        Ok((array.staged_if_needed()?, key))
    }

    /// An input of positions.
    pub fn positions(name: Name, object: &Object<'py>) -> PyResult<Self> {
        let array = Self::opaque(name, object)?;
        array.index_type()?;
        array.staged_if_needed()
    }

    /// A new NumPy output, for a call that has no array to take a library from.
    pub fn on_host(py: Python<'py>, name: Name, shape: &[usize], key: KeyType) -> PyResult<Self> {
        check_size(shape, key.bytes())?;
        Self::new(name, Use::NewOutput, Library::NumPy(py), ndarray::empty(shape, ndarray::dtype_of(py, key)?)?)
    }

    /// The caller's `out`, in a call that has no input.
    pub fn out(name: Name, out: &Object<'py>) -> PyResult<Self> {
        let (library, array) = Library::open(name.python, out, None)?;
        Ok(Self { given: Some(out.clone()), ..Self::new(name, Use::Out { own_input: None }, library, array)? })
    }

    /// An output for items that are only moved, of this input's dtype.
    pub fn opaque_output(&self, Target(name, out): Target<'_, 'py>, shape: &[usize]) -> PyResult<Self> {
        let Some(out) = out else { return self.allocate(name, shape, None) };
        let output = self.adopt(name, out, Some(self.name.python))?;
        let dtype = self.dtype()?;
        if output.dtype()?.ne(&dtype)? {
            return Err(output.wrong_dtype(&format!("`{}` has {dtype}", self.name.python))?);
        }
        Ok(output)
    }

    /// An output for items that are compared, and so may need a staging buffer.
    pub fn keys_output(&self, target: Target<'_, 'py>, shape: &[usize]) -> PyResult<Self> {
        self.opaque_output(target, shape)?.staged_if_needed()
    }

    /// An output for indices into `len` of this input's items, of the type asked for, else that of `out`.
    pub fn index_output(
        &self,
        Target(name, out): Target<'_, 'py>,
        shape: &[usize],
        len: usize,
        index_dtype: Option<&Object<'py>>,
    ) -> PyResult<Self> {
        let Some(out) = out else { return self.new_indices(name, shape, self.index_for(len, index_dtype)?) };
        let asked = index_dtype.map(options::index_type).transpose()?;
        let output = self.adopt(name, out, None)?;
        let index = output.index_type()?;
        if let Some(dtype) = index_dtype.filter(|_| asked != Some(index)) {
            return Err(output.wrong_dtype(&format!("`index_dtype` is {}", dtype.repr()?))?);
        }
        output.staged_if_needed()
    }

    /// The type of new indices into `len` of this input's items: the one asked for, else the widest there is.
    pub fn index_for(&self, len: usize, index_dtype: Option<&Object<'py>>) -> PyResult<IndexType> {
        let asked = index_dtype.map(options::index_type).transpose()?;
        let index = match (asked, self.library.has_int64()?) {
            (Some(IndexType::I64), false) => {
                return Err(PyValueError::new_err("`index_dtype` is int64, which needs `jax_enable_x64`"));
            }
            (None, true) => IndexType::I64,
            _ => asked.unwrap_or(IndexType::I32),
        };
        index.check_len(len).map_err(|error| error::to_python(self.object.py(), error, &[self]))?;
        Ok(index)
    }

    /// A new array of indices, of this input's library and device.
    pub fn new_indices(&self, name: Name, shape: &[usize], index: IndexType) -> PyResult<Self> {
        self.allocate(name, shape, Some(index.key()))
    }

    /// A new output of this array's library and device. It holds numbers of `key`, or else items like these.
    pub fn allocate(&self, name: Name, shape: &[usize], key: Option<KeyType>) -> PyResult<Self> {
        self.allocate_like(self.given.as_ref().filter(|_| key.is_none()), name, shape, key)
    }

    /// A new output for numbers of `key` that mean what this input's items do, and so keep their unit.
    pub fn allocate_values(&self, name: Name, shape: &[usize], key: KeyType) -> PyResult<Self> {
        self.allocate_like(self.given.as_ref(), name, shape, Some(key))
    }

    fn allocate_like(
        &self,
        prototype: Option<&Object<'py>>,
        name: Name,
        shape: &[usize],
        key: Option<KeyType>,
    ) -> PyResult<Self> {
        check_size(shape, key.map_or(self.layout.item_bytes, KeyType::bytes))?;
        let object = match prototype {
            None => self.library.empty(&self.object, self.layout.place, shape, key)?,
            Some(prototype) => {
                let arguments = (self.name.python, prototype, shape, key.map(KeyType::name));
                library::inputs(prototype.py())?.call_method1("empty_like", arguments)?
            }
        };
        let output = Self::new(name, Use::NewOutput, self.library.clone(), object)?;
        // NumPy does this itself. It takes a fifth off a sort of 2^24 keys on 16 threads.
        if let (Library::Other { .. }, Layout { place: Place::Cpu, address, item_bytes, .. }) =
            (&output.library, &output.layout)
        {
            ask_for_huge_pages(*address, output.layout.len() * item_bytes);
        }
        Ok(output)
    }

    pub fn strided(&self) -> Strided<'_> {
        self.layout.strided()
    }

    /// The items of a new output.
    pub fn span(&self) -> Span {
        Span { address: self.layout.address, len: self.layout.len() }
    }

    pub fn holds_times(&self) -> bool {
        self.object.cast::<PyUntypedArray>().is_ok_and(|array| ndarray::is_time(&array.dtype()))
    }

    /// The error for this array's dtype. `rule` follows "but".
    pub fn wrong_dtype(&self, rule: &str) -> PyResult<PyErr> {
        Ok(PyTypeError::new_err(format!("`{}` has dtype {}, but {rule}", self.name.python, self.dtype()?)))
    }

    /// Refuses an array that stands for one number but has axes. `argument` is its name.
    pub fn check_scalar(&self, argument: &str) -> PyResult<()> {
        match self.layout.shape.len() {
            0 => Ok(()),
            rank => Err(PyValueError::new_err(format!("`{argument}` has {rank} axes, but it must have none"))),
        }
    }

    /// Refuses an input unless it has the unit of `other`, or none if there is no other.
    pub fn check_unit(&self, other: Option<&Self>) -> PyResult<()> {
        let needed = other.and_then(|other| other.given.as_ref());
        if self.given.is_some() || needed.is_some() {
            let owner = other.map_or("a plain number".into(), |other| format!("`{}`", other.name.python));
            let arguments = (self.name.python, self.given.as_ref(), needed, owner);
            library::inputs(self.object.py())?.call_method1("check_same_unit", arguments)?;
        }
        Ok(())
    }

    /// Keeps this temporary array for as long as `result`, if a graph that is being captured would otherwise lose it.
    pub fn keep_for_replays(&self, result: &Self) -> PyResult<()> {
        if self.layout.place != Place::Cpu
            && let Some(keep) = self.library.adapter()?.getattr_opt(intern!(self.object.py(), "keep_for_replays"))?
        {
            keep.call1((&self.object, &result.object))?;
        }
        Ok(())
    }

    /// Completes an output that the back end has written.
    ///
    /// It runs no Python code, so a signal's handler cannot raise between one output and the next.
    pub fn deliver(&self) -> PyResult<()> {
        match self.staging.as_ref().and_then(|staging| staging.copy_back.as_ref()) {
            Some(copy_back) => copy_back.call0().map(drop),
            None => Ok(()),
        }
    }

    /// What the caller gets for an output that is complete.
    pub fn result(&self) -> PyResult<Object<'py>> {
        self.given.clone().map_or_else(|| self.library.finish(&self.object), Ok)
    }

    /// The same, but a scalar in place of a plain NumPy array without axes, as NumPy's own reductions give.
    pub fn result_or_scalar(&self) -> PyResult<Object<'py>> {
        let result = self.result()?;
        let is_scalar = self.layout.shape.is_empty() && result.is_exact_instance_of::<PyUntypedArray>();
        if is_scalar { result.get_item(()) } else { Ok(result) }
    }

    fn new(name: Name, usage: Use, library: Library<'py>, object: Object<'py>) -> PyResult<Self> {
        let (layout, _owner) = library.layout(&object).map_err(|cause| error::unusable(name, &object, cause))?;
        if layout.address.is_null() && layout.len() > 0 {
            return Err(error::unusable(name, &object, PyTypeError::new_err("it has no memory of its own")));
        }
        Ok(Self { name, usage, library, object, given: None, staging: None, layout, _owner })
    }

    /// The caller's `out`, which must be of this array's library. With an `own_input`, it takes this array's items.
    pub fn adopt(&self, name: Name, out: &Object<'py>, own_input: Option<&'static str>) -> PyResult<Self> {
        let (library, array) = Library::open(name.python, out, own_input.and(self.given.as_ref()))?;
        if !library.is(&self.library) {
            let (out, input, kind, expected) = (name.python, self.name.python, library.name()?, self.library.name()?);
            return Err(PyTypeError::new_err(format!("`{out}` is a {kind} array, but `{input}` is a {expected} one")));
        }
        Ok(Self { given: Some(out.clone()), ..Self::new(name, Use::Out { own_input }, library, array)? })
    }

    /// The same array, with a staging buffer if the back end cannot use its numbers where they are.
    pub fn staged_if_needed(mut self) -> PyResult<Self> {
        let (is_input, Layout { address, item_bytes, place, .. }) = (self.usage == Use::Input, &self.layout);
        let needs_staging = match self.library {
            Library::NumPy(_) => !ndarray::is_plain(self.object.cast()?),
            Library::Other { .. } => is_input && *place == Place::Cpu && !address.addr().is_multiple_of(*item_bytes),
        };
        if needs_staging {
            let adapter = self.library.adapter()?;
            let (array, copy_back) = match is_input {
                true => (adapter.call_method1("stage_input", (&self.object,))?, None),
                false => adapter.call_method1("stage_output", (&self.object,))?.extract()?,
            };
            let layout;
            (layout, self._owner) = self.library.layout(&array)?;
            let original = std::mem::replace(&mut self.layout, layout);
            self.staging = Some(Box::new(Staging { _array: array, original, copy_back }));
        }
        Ok(self)
    }

    pub fn dtype(&self) -> PyResult<Object<'py>> {
        self.object.getattr(intern!(self.object.py(), "dtype"))
    }

    fn index_type(&self) -> PyResult<IndexType> {
        match self.layout.index_type() {
            Some(index) if !self.holds_times() => Ok(index),
            _ => Err(self.wrong_dtype("it must be int64, int32 or uint32")?),
        }
    }
}

/// Refuses a new array whose size or strides overflow, on which each library would fail in its own way.
fn check_size(shape: &[usize], item_bytes: usize) -> PyResult<()> {
    let bytes = shape.iter().fold(item_bytes.max(1), |bytes, &len| bytes.saturating_mul(len.max(1)));
    isize::try_from(bytes).map(drop).map_err(|_| error::too_large(shape))
}
