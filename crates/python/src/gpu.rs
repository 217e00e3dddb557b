//! Putting a job on the caller's stream, with the caller's allocator.

use std::path::PathBuf;
use std::ptr;

use ordina_core::{Result, Span};
use ordina_cuda::runtime::{self, Device, Stream};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

use crate::array::Array;
use crate::call::{Job, Lent};
use crate::error;
use crate::library::Scratch;

/// `CU_STREAM_PER_THREAD`, for a library that hides its streams. Threads that use it do not wait for each other.
const PER_THREAD_STREAM: usize = 2;

/// Enqueues `job`, and returns its outcome with the scratch that it was given.
///
/// # Safety
///
/// The job must refer to nothing but `arrays`, which must all be on this GPU.
pub unsafe fn run<'py, Outcome: Send>(
    py: Python<'py>,
    ordinal: usize,
    job: impl Job<Outcome>,
    arrays: &[&Array<'py>],
) -> PyResult<(Outcome, Option<Scratch<'py>>)> {
    share_import_path(py)?;
    let to_python = |error| error::to_python(py, error, arrays);
    let device = Device::new(ordinal).map_err(to_python)?;

    let library = &arrays[0].library;
    let own = library.stream(py, ordinal)?;
    let (mut others, mut must_wait) = (Vec::new(), own.is_none());
    for array in arrays.iter().filter(|array| !array.library.is(library)) {
        match array.library.stream(py, ordinal)? {
            None => must_wait = true,
            Some(other) if Some(other) != own => others.push(other),
            Some(_) => {}
        }
    }

    let bytes = job.scratch_bytes(device.properties()).map_err(to_python)?;
    let scratch = if bytes == 0 { None } else { library.scratch(py, ordinal, bytes)? };
    let span = scratch.as_ref().map(|scratch| Span { address: scratch.address(), len: bytes });
    // SAFETY: a job and a span hold only plain data and addresses.
    let (job, span) = unsafe { (Lent::new(job), Lent::new(span)) };
    let outcome = py.detach(|| {
        // SAFETY: these libraries use the primary context, and keep a stream alive while it is current on this thread.
        let borrow = |handle| unsafe { Stream::from_raw(&device, ptr::with_exposed_provenance_mut(handle)) };
        let stream = borrow(own.unwrap_or(PER_THREAD_STREAM));
        // SAFETY: the allocators reuse memory in the order of the current stream, so the arrays and the scratch last
        // until the job has run even if they are freed now. The arrays of other streams are ordered or waited for.
        let enqueue = || unsafe { job.take().on_gpu(&stream, span.take()) };
        if others.is_empty() && !must_wait {
            return enqueue();
        }
        in_step(&stream, &others.into_iter().map(borrow).collect::<Vec<_>>(), must_wait, enqueue)
    });
    Ok((outcome.map_err(to_python)?, scratch))
}

/// Runs `enqueue` after the work that `others` hold now and before their later work, and waits for it if it must.
fn in_step<T>(stream: &Stream, others: &[Stream], must_wait: bool, enqueue: impl FnOnce() -> Result<T>) -> Result<T> {
    let queue = stream.enter()?;
    if must_wait {
        queue.refuse_capture("waiting for an array whose library hides its streams")?;
    }
    // A graph cannot depend on work outside it.
    let others = if queue.is_capturing()? { &[] } else { others };
    let others = others.iter().map(Stream::enter).collect::<Result<Vec<_>>>()?;
    for other in &others {
        other.refuse_capture("a call whose first array belongs to another library's stream")?;
        queue.follow(other)?;
    }
    // A call that failed may still have enqueued work.
    let enqueued = enqueue();
    let released = others.iter().try_for_each(|other| other.follow(&queue));
    let finished = released.and(if must_wait { stream.synchronize() } else { Ok(()) });
    enqueued.and_then(|outcome| finished.map(|()| outcome))
}

/// Lets the runtime find pip's NVRTC wherever this interpreter would find a package.
fn share_import_path(py: Python<'_>) -> PyResult<()> {
    static SHARED: PyOnceLock<()> = PyOnceLock::new();
    let share = || {
        let entries = py.import("sys")?.getattr("path")?.try_iter()?;
        runtime::search_python_packages(entries.filter_map(|entry| entry.ok()?.extract().ok()).collect());
        Ok(())
    };
    SHARED.get_or_try_init(py, share).copied()
}

/// The NVRTC that would compile this process's kernels.
#[pyfunction]
pub fn nvrtc_path(py: Python<'_>) -> PyResult<PathBuf> {
    share_import_path(py)?;
    runtime::nvrtc_path().map(PathBuf::from).map_err(|error| error::to_python(py, error, &[]))
}
