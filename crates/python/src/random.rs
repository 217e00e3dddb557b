//! `randperm` and `lazy_randperm`. Their signatures and documentation are in `python/ordina/_random.py`.

use ordina_core::{KeyType, LazyJob, Seed, Strided};
use ordina_dispatch::Operation;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyInt, PyString};

use crate::array::{Array, Name};
use crate::call::{self, Call};
use crate::error::{self, must_be};
use crate::{Object, library, options};

const OUT: Name = Name { python: "out", core: "output" };
/// Errors about a new result name `like`, since its library and its device come from there.
const LIKE: Name = Name { python: "like", core: "output" };

#[pyfunction]
pub fn randperm<'py>(
    n: &Object<'py>,
    seed: Option<&Object<'py>>,
    batch: Option<&Object<'py>>,
    dtype: Option<&Object<'py>>,
    like: Option<&Object<'py>>,
    out: Option<&Object<'py>>,
) -> PyResult<Object<'py>> {
    let (py, len, seed) = (n.py(), options::count("n", n)?, SeedArgument::read_or_draw(n.py(), seed)?);
    let rows = batch.map(|batch| options::count("batch", batch)).transpose()?;
    let shape = [rows.unwrap_or(1), len];
    let shape = &shape[usize::from(rows.is_none())..];
    let output = match out {
        Some(out) => given_output(out, dtype, like)?,
        None => new_output(py, shape, len as u64, dtype, like)?,
    };
    output.strided().check_shape("output", shape).map_err(|error| error::to_python(py, error, &[&output]))?;
    seed.check_capture(&output)?;
    call::run(&Operation::Randperm { seed: seed.known() }, &[seed.array()], &[Some(&output)])?;
    output.result()
}

#[pyfunction]
pub fn lazy_randperm<'py>(
    n: &Object<'py>,
    start: &Object<'py>,
    stop: &Object<'py>,
    seed: &Object<'py>,
    dtype: Option<&Object<'py>>,
    like: Option<&Object<'py>>,
) -> PyResult<Object<'py>> {
    let (py, len, seed) = (n.py(), options::count("n", n)? as u64, SeedArgument::read(seed)?);
    let positions = options::count("start", start)? as u64..options::count("stop", stop)? as u64;
    let count = LazyJob::count(len, &positions).map_err(|error| error::to_python(py, error, &[]))?;
    let output = new_output(py, &[count], len, dtype, like)?;
    call::run(&Operation::LazyRandperm { n: len, positions, seed: seed.known() }, &[seed.array()], &[Some(&output)])?;
    output.result()
}

/// A call's `seed`.
pub struct SeedArgument<'py> {
    seed: Seed<Array<'py>>,
    /// Whether the host has just drawn it, because the caller gave none.
    is_drawn: bool,
}

impl<'py> SeedArgument<'py> {
    fn read(seed: &Object<'py>) -> PyResult<Self> {
        let py = seed.py();
        // Arrays, unlike NumPy's scalars, can be exported.
        let is_array = || library::inputs(py)?.call_method1(intern!(py, "is_exportable"), (seed,))?.is_truthy();
        if seed.is_instance_of::<PyInt>() || !(library::own_adapter(seed)?.is_some() || is_array()?) {
            let rule = "an integer from 0 to 2**64 - 1, or a 0-d array of int64 or uint64";
            let value = options::integer_as("seed", seed, rule)?;
            let value = value.ok_or_else(|| PyValueError::new_err(must_be("seed", seed, rule)))?;
            return Ok(Self { seed: Seed::Value(value), is_drawn: false });
        }
        let array = Array::opaque(Name::same("seed"), seed)?;
        if !matches!(array.layout.key, Some(KeyType::I64 | KeyType::U64)) || array.holds_times() {
            return Err(array.wrong_dtype("it must be int64 or uint64")?);
        }
        array.check_scalar("seed")?;
        Ok(Self { seed: Seed::In(array.staged_if_needed()?), is_drawn: false })
    }

    /// Reads `seed`, or without one draws from the operating system.
    pub fn read_or_draw(py: Python<'py>, seed: Option<&Object<'py>>) -> PyResult<Self> {
        static URANDOM: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        if let Some(seed) = seed {
            return Self::read(seed);
        }
        let bytes = URANDOM.import(py, "os", "urandom")?.call1((size_of::<u64>(),))?.extract()?;
        Ok(Self { seed: Seed::Value(u64::from_le_bytes(bytes)), is_drawn: true })
    }

    /// Refuses a drawn seed under graph capture, where every replay would give the same permutation.
    pub fn check_capture(&self, output: &Array<'_>) -> PyResult<()> {
        if !self.is_drawn {
            return Ok(());
        }
        let call = Call::new(0, [Some(output)])?;
        call.checked(call.executor.refuse_capture("seed", "drawing a seed for `seed=None`"))
    }

    /// Its value, unless it is an array.
    fn known(&self) -> u64 {
        if let Seed::Value(value) = self.seed { value } else { 0 }
    }

    pub fn array(&self) -> Option<&Array<'py>> {
        if let Seed::In(array) = &self.seed { Some(array) } else { None }
    }

    /// The seed as a job's arguments take it.
    pub fn strided(&self) -> Seed<Strided<'_>> {
        match &self.seed {
            Seed::Value(value) => Seed::Value(*value),
            Seed::In(array) => Seed::In(array.strided()),
        }
    }
}

fn number_type(dtype: &Object<'_>) -> PyResult<KeyType> {
    let rule = "bool, or an integer or a float of up to 64 bits";
    options::dtype(dtype)?.ok_or_else(|| PyTypeError::new_err(must_be("dtype", dtype, rule)))
}

/// The array whose library and device a result takes.
fn read_like<'py>(like: &Object<'py>) -> PyResult<Array<'py>> {
    // NumPy would make an array of the name of a device too.
    if like.is_instance_of::<PyString>() {
        return Err(PyTypeError::new_err(must_be("like", like, "an array")));
    }
    Array::opaque(LIKE, like)
}

/// A new array of the library and device of `like`, for numbers below `len`.
fn new_output<'py>(
    py: Python<'py>,
    shape: &[usize],
    len: u64,
    dtype: Option<&Object<'py>>,
    like: Option<&Object<'py>>,
) -> PyResult<Array<'py>> {
    let like = like.map(read_like).transpose()?;
    let has_int64 = like.as_ref().map_or(Ok(true), |like| like.library.has_int64())?;
    let key = match (dtype.map(number_type).transpose()?, has_int64) {
        (Some(key), false) if key.bits() == 64 => {
            return Err(PyValueError::new_err(format!("`dtype` is {}, which needs `jax_enable_x64`", key.name())));
        }
        (key, has_int64) => key.unwrap_or(if has_int64 { KeyType::I64 } else { KeyType::I32 }),
    };
    key.check_holds(len).map_err(|error| error::to_python(py, error, &[]))?;
    like.map_or_else(|| Array::on_host(py, LIKE, shape, key), |like| like.allocate(LIKE, shape, Some(key)))
}

fn given_output<'py>(
    out: &Object<'py>,
    dtype: Option<&Object<'py>>,
    like: Option<&Object<'py>>,
) -> PyResult<Array<'py>> {
    let output = match like {
        None => Array::out(OUT, out)?,
        Some(like) => {
            let like = read_like(like)?;
            let output = like.adopt(OUT, out, None)?;
            call::common_place(&[&like, &output])?;
            output
        }
    };
    let Some(key) = output.layout.key.filter(|_| !output.holds_times()) else {
        return Err(output.wrong_dtype("it must hold bools, integers or floats of up to 64 bits")?);
    };
    if let Some(dtype) = dtype
        && number_type(dtype)? != key
    {
        return Err(output.wrong_dtype(&format!("`dtype` is {}", dtype.repr()?))?);
    }
    output.staged_if_needed()
}
