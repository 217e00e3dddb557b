//! A number that a kernel writes straight to the host. It arrives about 10 µs sooner than a copy and a wait would bring
//! it.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use ordina_core::Result;

use super::driver::{self, answer};
use super::{Queue, sys};

const EMPTY: u32 = u32::MAX;
const PAGE_BYTES: usize = 4096;
/// A cache line each, so that threads do not slow each other.
const BOX_BYTES: usize = 64;
/// After this the driver's own wait takes over, which notices faults and may put the thread to sleep.
const PATIENCE: Duration = Duration::from_millis(2);

static FREE: Mutex<Vec<&'static AtomicU32>> = Mutex::new(Vec::new());

/// Eight bytes of page-locked memory, of which the host reads the low four. If it is dropped instead of received, a
/// kernel may yet write to it, so it is never used again.
pub struct Mailbox(&'static AtomicU32);

impl Mailbox {
    /// The greatest number that it can bring.
    pub const GREATEST: usize = EMPTY as usize - 1;

    /// An empty one, which every device can write.
    pub fn new(_in_context: &Queue<'_>) -> Result<Self> {
        let mut free = FREE.lock().unwrap_or_else(PoisonError::into_inner);
        if free.is_empty() {
            let flags = sys::MEMHOSTALLOC_PORTABLE | sys::MEMHOSTALLOC_DEVICEMAP;
            // SAFETY: a context is current. The page is never freed, and each box in it is aligned and set before use.
            unsafe {
                let allocate =
                    || answer("allocate page-locked memory", |page| sys::cuMemHostAlloc(page, PAGE_BYTES, flags));
                let page = driver::despite_capture(allocate)?;
                free.extend((0..PAGE_BYTES).step_by(BOX_BYTES).map(|at| AtomicU32::from_ptr(page.byte_add(at).cast())));
            }
        }
        let word = free.pop().expect("it was refilled");
        word.store(EMPTY, Ordering::SeqCst);
        Ok(Self(word))
    }

    /// With unified addressing, this is the same on every device.
    pub fn address(&self) -> *mut u8 {
        self.0.as_ptr().cast()
    }

    /// Waits for the number, which work on `queue` must write exactly once.
    pub fn receive(self, queue: &Queue<'_>) -> Result<usize> {
        let start = Instant::now();
        while self.0.load(Ordering::Acquire) == EMPTY {
            if start.elapsed() > PATIENCE {
                queue.wait()?;
                break;
            }
            std::hint::spin_loop();
        }
        let number = self.0.load(Ordering::Acquire);
        FREE.lock().unwrap_or_else(PoisonError::into_inner).push(self.0);
        Ok(number as usize)
    }
}
