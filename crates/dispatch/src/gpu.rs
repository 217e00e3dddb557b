//! What a front end needs of a GPU besides running jobs.

use std::ptr;
use std::sync::{Mutex, PoisonError};

use ordina_core::{Job, Result};
use ordina_cuda::Planner;
use ordina_cuda::runtime::{Allocation, Device, Stream};
pub use ordina_cuda::runtime::{nvrtc_path, search_python_packages};

/// Memory that has been dropped, with the number of its GPU. Streams that we cannot see may still be using it.
static DROPPED: Mutex<Vec<(usize, Allocation)>> = Mutex::new(Vec::new());

/// Bytes from Ordina's pool, which any stream may use at once. The next [`synchronize`] after their drop frees them.
pub struct Memory(Option<(usize, Allocation)>);

impl Memory {
    /// Allocates on GPU `ordinal`, and waits for that.
    pub fn new(ordinal: usize, bytes: usize) -> Result<Self> {
        // SAFETY: the legacy default stream belongs to every context, and is never destroyed.
        let stream = unsafe { Stream::from_raw(&Device::new(ordinal)?, ptr::null_mut()) };
        let allocation = stream.enter()?.allocate(bytes)?;
        stream.synchronize().map(|()| Self(Some((ordinal, allocation))))
    }

    /// The device address of the first byte.
    pub fn address(&self) -> u64 {
        self.0.as_ref().map_or(0, |(_, allocation)| allocation.address())
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        DROPPED.lock().unwrap_or_else(PoisonError::into_inner).extend(self.0.take());
    }
}

/// Waits for all the work on a GPU.
pub fn synchronize(ordinal: usize) -> Result<()> {
    let mut dropped = DROPPED.lock().unwrap_or_else(PoisonError::into_inner);
    let idle_afterwards: Vec<_> = dropped.extract_if(.., |(own, _)| *own == ordinal).collect();
    drop(dropped);
    Device::new(ordinal)?.synchronize().map(|()| drop(idle_afterwards))
}

/// Enough scratch for `job` on GPU `ordinal`, wherever its arrays are.
pub fn reusable_scratch_bytes(ordinal: usize, job: Job<'_>) -> Result<usize> {
    Planner::Default(*Device::new(ordinal)?.properties()).reusable_scratch_bytes(job)
}

/// The number of the GPU that has this device address.
pub fn ordinal_of(address: u64) -> Result<usize> {
    Device::of_address(address).map(|device| device.ordinal())
}
