//! Device memory: a stream-ordered pool, and fills and copies on a stream.

use std::ffi::c_int;
use std::sync::{Arc, OnceLock};

use ordina_core::{Result, error};

use super::driver::{self, answer};
use super::graph::{self, Captured};
use super::{Queue, Stream, sys};

/// A pool that keeps freed memory. The device's default pool gives it back at every wait, and is not ours to configure.
pub(super) struct Pool(sys::Handle);

impl Pool {
    pub fn new(device: c_int) -> Result<Self> {
        let properties = sys::MemPoolProps {
            allocation_type: sys::MEM_ALLOCATION_TYPE_PINNED,
            location_type: sys::MEM_LOCATION_TYPE_DEVICE,
            location: device,
            ..Default::default()
        };
        // SAFETY: it writes one handle, and zero is the default of every other property.
        let pool = answer("create a memory pool", |pool| unsafe { sys::cuMemPoolCreate(pool, &properties) })?;
        let mut keep_everything = u64::MAX;
        // SAFETY: the pool is alive, and this attribute is a `u64`.
        unsafe { sys::cuMemPoolSetAttribute(pool, sys::MEMPOOL_ATTR_RELEASE_THRESHOLD, &mut keep_everything) }
            .or_failed_to("configure the memory pool")?;
        Ok(Self(pool))
    }

    pub fn trim(&self) -> Result<()> {
        graph::free_released();
        // SAFETY: the pool is never destroyed.
        driver::despite_capture(|| unsafe { sys::cuMemPoolTrimTo(self.0, 0) }.or_failed_to("trim the memory pool"))
    }
}

/// Uninitialised device memory, aligned to 256 bytes. Dropping it frees it after the work that its stream then holds,
/// unless a graph keeps it.
#[derive(Debug)]
pub struct Allocation {
    stream: Stream,
    address: u64,
    /// Set by [`Queue::retain_in_graph`].
    pub(super) captured: OnceLock<Arc<Captured>>,
}

impl Allocation {
    /// The address of the first byte, or 0 if there are none.
    pub fn address(&self) -> u64 {
        self.address
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        if self.address != 0
            && let Ok(queue) = self.stream.enter()
        {
            if let Some(captured) = self.captured.take() {
                // An event of a stream that is being captured could never be queried.
                if let Ok(last_use) = queue.refuse_capture("dropping a buffer").and_then(|()| queue.mark()) {
                    captured.last_use.get_or_init(|| last_use);
                }
                if Arc::into_inner(captured).is_none() {
                    return;
                }
            }
            // SAFETY: the address came from the pool, on this stream, and is freed once.
            let free = || unsafe { sys::cuMemFreeAsync(self.address, queue.raw()) }.or_failed_to("free memory");
            let _ = driver::despite_capture(free);
        }
    }
}

impl Queue<'_> {
    /// Takes memory from the pool for this stream's later work. Under capture, the graph allocates it at each replay.
    pub fn allocate(&self, bytes: usize) -> Result<Allocation> {
        let address = if bytes == 0 { 0 } else { driver::despite_capture(|| self.take_from_pool(bytes))? };
        Ok(Allocation { stream: self.stream().clone(), address, captured: OnceLock::new() })
    }

    fn take_from_pool(&self, bytes: usize) -> Result<u64> {
        // The driver rounds sizes up, which would wrap near the top of the range.
        if isize::try_from(bytes).is_err() {
            return Err(error::out_of_memory(bytes));
        }
        let pool = self.device().pool()?;
        graph::free_released();
        let mut address = 0;
        // SAFETY: the pool and the stream are alive.
        let mut take = || unsafe { sys::cuMemAllocFromPoolAsync(&mut address, bytes, pool.0, self.raw()) };
        let mut taken = take();
        if taken == sys::ERROR_OUT_OF_MEMORY {
            pool.trim()?;
            taken = take();
        }
        if taken == sys::ERROR_OUT_OF_MEMORY {
            // A failed request can leave the pool holding all that it gathered on the way.
            pool.trim()?;
            return Err(error::out_of_memory(bytes));
        }
        taken.or_failed_to("allocate memory").map(|()| address)
    }

    /// Enqueues a fill with zeros.
    ///
    /// # Safety
    ///
    /// The range must be device memory that is the caller's to write when the stream gets there.
    pub unsafe fn zero(&self, address: u64, bytes: usize) -> Result<()> {
        if bytes == 0 {
            return Ok(());
        }
        // SAFETY: the caller vouches for the range.
        unsafe { sys::cuMemsetD8Async(address, 0, bytes, self.raw()) }.or_failed_to("zero memory")
    }

    /// Enqueues a copy within the device.
    ///
    /// # Safety
    ///
    /// The ranges must be disjoint device memory, the caller's to write and to read when the stream gets there.
    pub unsafe fn copy(&self, to: u64, from: u64, bytes: usize) -> Result<()> {
        if bytes == 0 {
            return Ok(());
        }
        // SAFETY: the caller vouches for the ranges.
        unsafe { sys::cuMemcpyDtoDAsync_v2(to, from, bytes, self.raw()) }.or_failed_to("copy memory")
    }

    /// Copies `from` to the device after the stream's earlier work, and waits for the copy.
    ///
    /// # Safety
    ///
    /// `to` must start `size_of_val(from)` bytes of device memory that are the caller's to write.
    pub unsafe fn upload<T: Copy>(&self, to: u64, from: &[T]) -> Result<()> {
        // SAFETY: the caller vouches for `to`, and `from` stays borrowed until the copy ends.
        self.transfer(size_of_val(from), |bytes| unsafe {
            sys::cuMemcpyHtoDAsync_v2(to, from.as_ptr().cast(), bytes, self.raw())
        })
    }

    /// Fills `to` from the device after the stream's earlier work, and waits for the copy.
    ///
    /// # Safety
    ///
    /// `from` must start `to.len()` valid items in device memory that are the caller's to read.
    pub unsafe fn download<T: Copy>(&self, to: &mut [T], from: u64) -> Result<()> {
        // SAFETY: the caller vouches for `from`, and `to` stays borrowed until the copy ends.
        self.transfer(size_of_val(to), |bytes| unsafe {
            sys::cuMemcpyDtoHAsync_v2(to.as_mut_ptr().cast(), from, bytes, self.raw())
        })
    }

    /// Waits because a copy of page-locked host memory would outlive the borrow of its slice.
    fn transfer(&self, bytes: usize, enqueue: impl FnOnce(usize) -> sys::Status) -> Result<()> {
        self.refuse_capture("a copy between the host and the GPU")?;
        if bytes > 0 {
            enqueue(bytes).or_failed_to("copy between the host and the GPU")?;
        }
        self.wait()
    }
}
