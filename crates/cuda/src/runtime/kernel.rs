//! Loading kernels onto a device, once each, and launching them.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::{panic, ptr, thread};

use ordina_core::{Result, error};

use super::compiler::{KernelSource, c_string, find_or_compile};
use super::driver::{self, answer};
use super::{Device, Queue, sys};

/// The compiler recurses deeply, so its threads get what a main thread has.
pub const COMPILER_STACK_BYTES: usize = 8 << 20;

/// Graphs can record an early start from CUDA 12.3 on.
const EARLY_STARTS_SINCE: u32 = 12030;

/// When a kernel may start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    /// After the stream's earlier work.
    InOrder,
    /// While the kernel before it ends, which hides part of the launch. It needs sm_90, and the kernel must run
    /// `griddepcontrol.wait` before it touches memory.
    Early,
}

/// A kernel on one device, valid for the life of the process.
#[derive(Clone, Copy, Debug)]
pub struct Kernel {
    function: sys::Handle,
    shared_bytes: u32,
}

// SAFETY: the driver lets any thread launch a function, and its module is never unloaded.
unsafe impl Send for Kernel {}
// SAFETY: a kernel is immutable.
unsafe impl Sync for Kernel {}

/// A device's kernels. Each has its own lock, so threads that want the same one compile it once and block no other.
#[derive(Default)]
pub(super) struct LoadedKernels(Mutex<HashMap<KernelSource, Arc<Mutex<Option<Kernel>>>>>);

impl Kernel {
    fn get_or_load(device: &Device, source: &KernelSource) -> Result<Self> {
        let mut slots = device.kernels().0.lock().unwrap_or_else(PoisonError::into_inner);
        let slot = Arc::clone(slots.entry(source.clone()).or_default());
        drop(slots);
        let mut slot = slot.lock().unwrap_or_else(PoisonError::into_inner);
        match *slot {
            Some(kernel) => Ok(kernel),
            None => Ok(*slot.insert(Self::load(device, source)?)),
        }
    }

    fn load(device: &Device, source: &KernelSource) -> Result<Self> {
        let cubin = find_or_compile(source, device.properties().architecture, driver::version()? / 1000)?;
        let shared_bytes = i32::try_from(source.shared_bytes).unwrap_or(i32::MAX);
        let _context = device.enter()?;
        // SAFETY: the image is a whole cubin, which the driver copies, and the module is never unloaded.
        driver::despite_capture(|| unsafe {
            let module = answer("load a kernel", |module| sys::cuModuleLoadData(module, cubin.as_ptr()))?;
            let name = c_string(source.name);
            let function =
                answer("find a kernel", |function| sys::cuModuleGetFunction(function, module, name.as_ptr()))?;
            let set = |attribute, value| sys::cuFuncSetAttribute(function, attribute, value);
            set(sys::FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, shared_bytes)
                .or_failed_to("grant a kernel its shared memory")?;
            // By default each block of a cluster waits for a multiprocessor of its own, and so for other kernels to
            // end.
            if source.defines.iter().any(|&(name, blocks)| name == "CLUSTER" && blocks > 1) {
                set(
                    sys::FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE,
                    sys::CLUSTER_SCHEDULING_POLICY_LOAD_BALANCING,
                )
                .or_failed_to("let a cluster's blocks share multiprocessors")?;
            }
            Ok(Self { function, shared_bytes: shared_bytes as u32 })
        })
    }
}

impl Queue<'_> {
    /// Finds each kernel on the device, else in the disk cache, else compiles it. It works under capture.
    ///
    /// Each kernel gets a thread if one can be started, so keep the result rather than calling this before every
    /// launch.
    pub fn load(&self, sources: &[KernelSource]) -> Result<Vec<Kernel>> {
        let device = self.device();
        thread::scope(|scope| {
            let spawn = |source| {
                let builder = thread::Builder::new().stack_size(COMPILER_STACK_BYTES);
                builder.spawn_scoped(scope, move || Kernel::get_or_load(device, source)).map_err(|_| source)
            };
            let workers: Vec<_> = sources.iter().map(spawn).collect();
            let finish = |worker: Result<thread::ScopedJoinHandle<_>, _>| match worker {
                Ok(worker) => worker.join().unwrap_or_else(|bug| panic::resume_unwind(bug)),
                Err(source) => Kernel::get_or_load(device, source),
            };
            workers.into_iter().map(finish).collect()
        })
    }

    /// Enqueues `kernel` on a one-dimensional grid, with `argument` as its only parameter.
    ///
    /// # Safety
    ///
    /// `kernel` must come from this device, `T` must have the layout of its parameter, and the memory that it will
    /// touch must be the caller's when the stream gets there. To start early, it must keep [`Start::Early`]'s rule.
    #[inline]
    pub unsafe fn launch<T: Copy>(
        &self,
        kernel: &Kernel,
        blocks: usize,
        threads: usize,
        start: Start,
        argument: &T,
    ) -> Result<()> {
        let blocks = i32::try_from(blocks).map_err(|_| error::unsupported("a grid of 2^31 blocks or more"))?;
        let (id, mut value) = (sys::LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, [0; _]);
        value[0] = 1;
        let early = sys::LaunchAttribute { id, padding: 0, value };
        let config = sys::LaunchConfig {
            grid: [blocks as u32, 1, 1],
            block: [threads as u32, 1, 1],
            shared_bytes: kernel.shared_bytes,
            stream: self.raw(),
            attributes: &early,
            attribute_count: (start == Start::Early && driver::version()? >= EARLY_STARTS_SINCE).into(),
        };
        let mut parameters = [ptr::from_ref(argument).cast_mut().cast()];
        // SAFETY: the caller vouches for the kernel and its argument, which the driver copies before it returns.
        unsafe { sys::cuLaunchKernelEx(&config, kernel.function, parameters.as_mut_ptr(), ptr::null_mut()) }
            .or_failed_to("launch a kernel")
    }
}
