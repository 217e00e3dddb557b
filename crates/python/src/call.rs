//! Running a checked job where its arrays are.

use ordina_core::{Result, Span};
use ordina_cuda::runtime::{Properties, Stream};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use smallvec::SmallVec;

use crate::array::{Array, Use};
use crate::layout::Place;
use crate::library::Scratch;
use crate::{error, gpu, threads};

/// An operation's checked arguments, and its entry points in the back ends. Only a first step has an `Outcome`.
pub trait Job<Outcome = ()> {
    /// The number of items in its longest array, which decides whether the CPU needs threads.
    fn items(&self) -> usize;

    /// # Safety
    ///
    /// The job's arrays must be in host memory, and stay valid.
    unsafe fn on_cpu(self) -> Result<Outcome>;

    fn scratch_bytes(&self, device: &Properties) -> Result<usize>;

    /// # Safety
    ///
    /// The job's arrays and the scratch must be on the stream's device, and be valid when the stream gets there.
    unsafe fn on_gpu(self, stream: &Stream, scratch: Option<Span>) -> Result<Outcome>;
}

/// Carries addresses to where the GIL is released.
pub struct Lent<T>(T);

// SAFETY: whoever called `new` has vouched for it.
unsafe impl<T> Send for Lent<T> {}

impl<T> Lent<T> {
    /// # Safety
    ///
    /// `value` must be `Send` but for addresses, every use of which is `unsafe` itself.
    pub unsafe fn new(value: T) -> Self {
        Self(value)
    }

    pub fn take(self) -> T {
        self.0
    }
}

/// Runs `job` without the GIL, and completes its outputs. The first array's library gives the stream and the scratch.
///
/// # Safety
///
/// The job must refer to nothing but the layouts of `arrays`, and write only those that are outputs.
pub unsafe fn run<'a, 'py: 'a>(
    job: Result<impl Job>,
    arrays: impl IntoIterator<Item = Option<&'a Array<'py>>>,
) -> PyResult<()> {
    let arrays: SmallVec<[_; 6]> = arrays.into_iter().flatten().collect();
    // SAFETY: the obligations are the same.
    unsafe { begin(job, &arrays) }?;
    arrays.iter().try_for_each(|array| array.deliver())
}

/// Runs a first step. Its outputs are left to the next, which may use its scratch until the result is dropped.
///
/// # Safety
///
/// As for [`run`].
pub unsafe fn begin<'py, Outcome: Send>(
    job: Result<impl Job<Outcome>>,
    arrays: &[&Array<'py>],
) -> PyResult<(Outcome, Option<Scratch<'py>>)> {
    let (py, place) = (arrays[0].object.py(), common_place(arrays)?);
    let to_python = |error| error::to_python(py, error, arrays);
    let job = job.map_err(to_python)?;
    for out in arrays.iter().filter(|array| matches!(array.usage, Use::Out { .. })) {
        out.library.will_write(&out.object)?;
    }
    match place {
        Place::Cpu => {
            // SAFETY: a job holds only plain data and addresses.
            let (items, job) = (job.items(), unsafe { Lent::new(job) });
            // SAFETY: `arrays` keeps the memory alive, and the back end stays in bounds if another thread writes it.
            let outcome = threads::run(py, items, || unsafe { job.take().on_cpu() });
            Ok((outcome.map_err(to_python)?, None))
        }
        // SAFETY: the caller's obligation, and all the arrays are on this GPU.
        Place::Gpu(ordinal) => unsafe { gpu::run(py, ordinal, job, arrays) },
    }
}

/// The device that all of `arrays` must share.
pub fn common_place(arrays: &[&Array<'_>]) -> PyResult<Place> {
    let (first, place) = (arrays[0].name.python, arrays[0].layout.place);
    match arrays.iter().find(|array| array.layout.place != place) {
        None => Ok(place),
        Some(Array { name, layout, .. }) => {
            Err(PyValueError::new_err(format!("`{}` is on {}, but `{first}` is on {place}", name.python, layout.place)))
        }
    }
}
