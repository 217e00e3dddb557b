//! The CPU's worker threads. They are a pool of our own, since rayon's global one cannot be resized or survive a fork.

use std::num::NonZero;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{mem, process, thread};

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::error::must_be;
use crate::{Object, options};

/// The back end does not ask for threads below this many items, so such calls are spared the trip to the pool.
const FEWEST_SHARED_ITEMS: usize = 3 << 15;

struct Threads {
    count: Option<usize>,
    /// The pool, once a call has needed it, and the process that has its threads.
    pool: Option<(Arc<ThreadPool>, u32)>,
}

/// Asking for the GIL's token means that no other thread holds this lock when Python forks.
fn threads(_py: Python<'_>) -> MutexGuard<'static, Threads> {
    static THREADS: Mutex<Threads> = Mutex::new(Threads { count: None, pool: None });
    let mut threads = THREADS.lock().unwrap_or_else(PoisonError::into_inner);
    // A forked child has none of the threads, and stopping them would take locks that they may have held.
    mem::forget(threads.pool.take_if(|(_, owner)| *owner != process::id()));
    threads
}

impl Threads {
    fn count(&mut self) -> usize {
        *self.count.get_or_insert_with(|| thread::available_parallelism().map_or(1, NonZero::get))
    }

    /// The pool, unless there is to be one thread or they cannot all be started. The next call then tries again.
    fn pool(&mut self) -> Option<Arc<ThreadPool>> {
        if self.pool.is_none() && self.count() > 1 {
            let builder =
                ThreadPoolBuilder::new().num_threads(self.count()).thread_name(|index| format!("ordina-{index}"));
            self.pool = builder.build().ok().map(|pool| (Arc::new(pool), process::id()));
        }
        self.pool.as_ref().map(|(pool, _)| Arc::clone(pool))
    }
}

/// Runs `work` on `items` items without the GIL: on the pool if that many can use it, or else on this thread.
pub fn run<T: Send>(py: Python<'_>, items: usize, work: impl FnOnce() -> T + Send) -> T {
    let pool = if items < FEWEST_SHARED_ITEMS { None } else { threads(py).pool() };
    if let Some(pool) = pool {
        return py.detach(|| pool.install(work));
    }
    ordina_cpu::forgo_global_pool();
    py.detach(work)
}

#[pyfunction]
pub fn get_num_threads(py: Python<'_>) -> usize {
    threads(py).count()
}

#[pyfunction]
pub fn set_num_threads(n: &Object<'_>) -> PyResult<()> {
    let most = rayon::max_num_threads();
    let count = options::integer("n", n)?.and_then(|n| usize::try_from(n).ok()).filter(|n| (1..=most).contains(n));
    let count = count.ok_or_else(|| PyValueError::new_err(must_be("n", n, &format!("from 1 to {most}"))))?;
    let mut threads = threads(n.py());
    if threads.count != Some(count) {
        // Calls that are under way keep the old pool until they end.
        *threads = Threads { count: Some(count), pool: None };
    }
    Ok(())
}
