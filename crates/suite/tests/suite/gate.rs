//! A kernel that runs until the host lets it end.

use std::sync::atomic::{AtomicU32, Ordering};
use std::thread;
use std::time::Duration;

use cudarc::driver::result;
use ordina::cuda::Stream;
use ordina_cuda::runtime::{self, KernelSource, Start};

use crate::harness::Outcome;

/// It gives up after some seconds, so that a wait cannot hang.
const SOURCE: &str = r#"extern "C" __global__ void gate(volatile unsigned* flags) {
    if (threadIdx.x == 0) {
        for (long long start = clock64(); !flags[0] && clock64() - start < 30'000'000'000ll;) __nanosleep(50'000);
        flags[1] = 1;
    }
    __syncthreads();
}"#;

/// Holds up a stream until it is dropped.
pub struct Gate {
    /// Page-locked words: the host's order to open, and the kernel's report that it has ended.
    flags: &'static [AtomicU32; 2],
}

impl Gate {
    pub fn close(stream: &Stream) -> Outcome<Self> {
        Self::launch(stream, [1, 1], 0)
    }

    /// Also takes three multiprocessors in four: a block with all the shared memory leaves no room for another.
    pub fn occupy(stream: &Stream) -> Outcome<Self> {
        let device = *runtime::Device::new(0)?.properties();
        Self::launch(stream, [device.multiprocessors as usize * 3 / 4, 1024], device.shared_bytes_per_block)
    }

    fn launch(stream: &Stream, [blocks, threads]: [usize; 2], shared_bytes: usize) -> Outcome<Self> {
        // SAFETY: `stream` is on the first GPU's primary context, and outlives this function.
        let stream = unsafe { runtime::Stream::from_raw(&runtime::Device::new(0)?, stream.as_raw()) };
        let queue = stream.enter()?;
        let source = KernelSource { name: "gate", source: SOURCE.into(), headers: &[], defines: vec![], shared_bytes };
        let kernel = queue.load(&[source])?[0];
        // SAFETY: the words are initialised before use and never freed, and the GPU sees them at the same address.
        unsafe {
            let flags = result::malloc_host(size_of::<[u32; 2]>(), 0)?;
            flags.cast::<[u32; 2]>().write([0; 2]);
            queue.launch(&kernel, blocks, threads, Start::InOrder, &flags)?;
            Ok(Self { flags: &*flags.cast() })
        }
    }

    /// Opens the gate after work that wrongly bypasses it has had time to run. Fails if the host has waited for it.
    pub fn open(self) {
        thread::sleep(Duration::from_millis(30));
        assert_eq!(self.flags[1].load(Ordering::SeqCst), 0, "the host waited for the gate's kernel");
    }
}

impl Drop for Gate {
    fn drop(&mut self) {
        self.flags[0].store(1, Ordering::SeqCst);
    }
}
