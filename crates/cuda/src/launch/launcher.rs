//! The one launcher.
//!
//! Every kernel of a job must be loaded before an output is written, so that a failure to compile loses nothing. No
//! plan lists its kernels. Instead each is enqueued twice: a *rehearsal* launches nothing and notes the kernels that
//! are missing, which are then compiled side by side.

use std::cell::{Cell, RefCell};
use std::sync::{LazyLock, PoisonError, RwLock};

use ordina_core::Result;
use rustc_hash::FxHashMap;

use super::argument::Mirrored;
use super::kernel::{Kernel, Key};
use crate::runtime::{self, KernelSource, Properties, Queue, Start};

/// Is told each kernel's name once that is enqueued, so that a benchmark can time it.
pub type Observer<'a> = &'a dyn Fn(&'static str) -> Result<()>;

/// Every kernel that this process has loaded.
static LOADED: LazyLock<RwLock<FxHashMap<Key, runtime::Kernel>>> = LazyLock::new(RwLock::default);

/// Puts a job's kernels, copies and fills on a stream, or rehearses that.
pub struct Launcher<'a> {
    /// The device that the plan is for. In a test that may be an older one than the stream's.
    pub device: Properties,
    /// It is `None` if the kernels are only being listed.
    queue: Option<&'a Queue<'a>>,
    /// In a rehearsal, the kernels that are not loaded yet.
    missing: Option<RefCell<Vec<(Key, KernelSource)>>>,
    follows_kernel: Cell<bool>,
    observer: Option<Observer<'a>>,
}

impl<'a> Launcher<'a> {
    /// The kernels that `enqueue` may launch on such a device.
    pub fn list(device: Properties, enqueue: impl Fn(&Launcher<'_>) -> Result<()>) -> Result<Vec<KernelSource>> {
        Ok(Self::rehearse(device, None, enqueue)?.into_iter().map(|(_, source)| source).collect())
    }

    /// A launcher for `queue`, once it has loaded every kernel that `enqueue` may launch.
    pub fn new(
        queue: &'a Queue<'a>,
        device: Properties,
        observer: Option<Observer<'a>>,
        enqueue: impl Fn(&Launcher<'_>) -> Result<()>,
    ) -> Result<Self> {
        let missing = Self::rehearse(device, Some(queue), enqueue)?;
        if !missing.is_empty() {
            load(queue, missing)?;
        }
        Ok(Self { device, queue: Some(queue), missing: None, follows_kernel: false.into(), observer })
    }

    fn rehearse(
        device: Properties,
        queue: Option<&'a Queue<'a>>,
        enqueue: impl Fn(&Launcher<'_>) -> Result<()>,
    ) -> Result<Vec<(Key, KernelSource)>> {
        let rehearsal =
            Self { device, queue, missing: Some(vec![].into()), follows_kernel: false.into(), observer: None };
        enqueue(&rehearsal)?;
        Ok(rehearsal.missing.unwrap_or_default().into_inner())
    }

    /// The stream, unless this is a rehearsal. A plan that asks the device a question gets no answer in one, and must
    /// then take the way that launches every kernel which any answer could need.
    pub fn queue(&self) -> Option<&'a Queue<'a>> {
        self.queue.filter(|_| self.missing.is_none())
    }

    /// The same, for work other than a kernel. The next kernel then waits for it to end.
    pub fn transfer(&self) -> Option<&'a Queue<'a>> {
        self.follows_kernel.set(false);
        self.queue()
    }

    /// # Safety
    ///
    /// As for [`Queue::zero`].
    pub unsafe fn zero(&self, address: u64, bytes: usize) -> Result<()> {
        // SAFETY: the caller owns those bytes when the stream gets there.
        self.transfer().map_or(Ok(()), |queue| unsafe { queue.zero(address, bytes) })
    }

    /// # Safety
    ///
    /// As for [`Queue::copy`].
    pub unsafe fn copy(&self, to: u64, from: u64, bytes: usize) -> Result<()> {
        // SAFETY: the caller owns both ranges when the stream gets there.
        self.transfer().map_or(Ok(()), |queue| unsafe { queue.copy(to, from, bytes) })
    }

    /// Enough blocks for `items`, or as many as the device holds at once.
    pub fn blocks_for<A>(&self, kernel: &Kernel<A>, items: usize) -> usize {
        items.div_ceil(kernel.tile.capacity()).clamp(1, self.device.multiprocessors as usize * kernel.tile.blocks)
    }

    /// Launches a kernel whose blocks loop over their share of `items`.
    ///
    /// # Safety
    ///
    /// As for [`Self::launch`].
    pub unsafe fn launch_over<A: Mirrored>(&self, kernel: &Kernel<A>, items: usize, argument: &A) -> Result<()> {
        // SAFETY: such a kernel touches the same memory with any number of blocks.
        unsafe { self.launch(kernel, self.blocks_for(kernel, items), argument) }
    }

    /// # Safety
    ///
    /// All the memory that the kernel touches with this argument and so many blocks is the caller's when the stream
    /// gets there.
    pub unsafe fn launch<A: Mirrored>(&self, kernel: &Kernel<A>, blocks: usize, argument: &A) -> Result<()> {
        let architecture = self.device.architecture;
        let key = kernel.key(self.queue.map(|queue| queue.device().ordinal()), architecture);
        let loaded = LOADED.read().unwrap_or_else(PoisonError::into_inner).get(&key).copied();
        if let Some(missing) = &self.missing {
            if loaded.is_none() && missing.borrow().iter().all(|(listed, _)| *listed != key) {
                missing.borrow_mut().push((key, kernel.source(architecture)));
            }
            return Ok(());
        }
        let queue = self.queue.expect("only a rehearsal can do without a stream");
        let loaded = match loaded {
            Some(loaded) => loaded,
            // The device's answer led to a kernel of another shape than the rehearsal's.
            None => load(queue, vec![(key, kernel.source(architecture))])?[0],
        };
        let start = if self.follows_kernel.replace(true) && architecture >= 90 { Start::Early } else { Start::InOrder };
        // SAFETY: the kernel was loaded on this device, and compiling it has checked the layout of `A`. From sm_90 on,
        // every kernel of ours awaits the one before it. The caller vouches for the memory.
        unsafe { queue.launch(&loaded, blocks, kernel.tile.threads, start, argument) }?;
        self.observer.map_or(Ok(()), |observer| observer(kernel.name()))
    }
}

#[cold]
fn load(queue: &Queue<'_>, missing: Vec<(Key, KernelSource)>) -> Result<Vec<runtime::Kernel>> {
    let (keys, sources): (Vec<_>, Vec<_>) = missing.into_iter().unzip();
    let kernels = queue.load(&sources)?;
    LOADED.write().unwrap_or_else(PoisonError::into_inner).extend(keys.into_iter().zip(kernels.iter().copied()));
    Ok(kernels)
}
