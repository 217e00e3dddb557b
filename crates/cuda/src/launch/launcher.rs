//! The one launcher.
//!
//! Every kernel of a job must be loaded before an output is written, so that a failure to compile loses nothing. No
//! plan lists its kernels. Instead each is enqueued twice: a *rehearsal* launches nothing and notes the kernels that
//! are missing, which are then compiled side by side.

use std::cell::{Cell, RefCell};
use std::ptr;
use std::sync::PoisonError;

use ordina_core::Result;

use super::argument::Mirrored;
use super::kernel::{Kernel, Loaded, Variant};
use crate::runtime::{self, KernelSource, Properties, Queue, Start};

/// Is told each kernel's name once that is enqueued, so that a benchmark can time it.
pub type Observer<'a> = &'a dyn Fn(&'static str) -> Result<()>;

/// A kernel that is not loaded yet, and where it is to be kept.
type Missing = (&'static Loaded, Variant, KernelSource);

/// The kernels that some jobs may launch, each once.
#[derive(Default)]
pub struct KernelList(RefCell<Vec<Missing>>);

impl KernelList {
    /// In the order of their first launch.
    pub fn into_sources(self) -> Vec<KernelSource> {
        self.0.into_inner().into_iter().map(|(.., source)| source).collect()
    }
}

/// Puts a job's kernels, copies and fills on a stream, or rehearses that.
pub struct Launcher<'a> {
    /// The device that the plan is for. In a test that may be an older one than the stream's.
    pub device: Properties,
    /// It is `None` if the kernels are only being listed.
    queue: Option<&'a Queue<'a>>,
    /// In a rehearsal, the kernels that are not loaded yet.
    missing: Option<&'a KernelList>,
    follows_kernel: Cell<bool>,
    observer: Option<Observer<'a>>,
}

impl<'a> Launcher<'a> {
    /// One that only adds to `list` the kernels that such a device would be given.
    pub fn listing(device: Properties, list: &'a KernelList) -> Self {
        Self { device, queue: None, missing: Some(list), follows_kernel: false.into(), observer: None }
    }

    /// A launcher for `queue`, once it has loaded every kernel that `enqueue` may launch.
    pub fn new(
        queue: &'a Queue<'a>,
        device: Properties,
        observer: Option<Observer<'a>>,
        enqueue: impl Fn(&Launcher<'_>) -> Result<()>,
    ) -> Result<Self> {
        let list = KernelList::default();
        enqueue(&Launcher { queue: Some(queue), ..Launcher::listing(device, &list) })?;
        let missing = list.0.into_inner();
        if !missing.is_empty() {
            load(queue, device.architecture, missing)?;
        }
        Ok(Self { device, queue: Some(queue), missing: None, follows_kernel: false.into(), observer })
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

    /// Lets the first kernel start while the stream's earlier work ends, as the later ones do.
    pub fn start_early(&self) {
        self.follows_kernel.set(true);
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
        let tile = kernel.variant.tile;
        items.div_ceil(tile.capacity()).clamp(1, self.device.multiprocessors as usize * tile.blocks)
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
        let (architecture, Kernel { entry, variant }) = (self.device.architecture, kernel);
        let loaded = self.queue.and_then(|queue| {
            let (device, all) = ((queue.device().ordinal(), architecture), entry.loaded.read());
            let all = all.unwrap_or_else(PoisonError::into_inner);
            all.iter().find(|own| own.0 == device && own.1 == *variant).map(|own| own.2)
        });
        let as_missing = || (&entry.loaded, variant.clone(), kernel.source(architecture));
        if let Some(KernelList(missing)) = self.missing {
            let is_same = |listed: &Missing| ptr::eq(listed.0, &entry.loaded) && listed.1 == *variant;
            if loaded.is_none() && !missing.borrow().iter().any(is_same) {
                missing.borrow_mut().push(as_missing());
            }
            return Ok(());
        }
        let queue = self.queue.expect("only a rehearsal can do without a stream");
        let loaded = match loaded {
            Some(loaded) => loaded,
            // The device's answer led to a kernel of another shape than the rehearsal's.
            None => load(queue, architecture, vec![as_missing()])?[0],
        };
        let start = if self.follows_kernel.replace(true) && architecture >= 90 { Start::Early } else { Start::InOrder };
        // SAFETY: the kernel was loaded on this device, and compiling it has checked the layout of `A`. From sm_90 on,
        // every kernel of ours awaits the one before it. The caller vouches for the memory.
        unsafe { queue.launch(&loaded, blocks, variant.tile.threads, start, argument) }?;
        self.observer.map_or(Ok(()), |observer| observer(entry.name))
    }
}

#[cold]
fn load(queue: &Queue<'_>, architecture: u32, missing: Vec<Missing>) -> Result<Vec<runtime::Kernel>> {
    let kernels = queue.load(&Vec::from_iter(missing.iter().map(|(.., source)| source.clone())))?;
    for ((loaded, variant, _), &kernel) in missing.into_iter().zip(&kernels) {
        let device = (queue.device().ordinal(), architecture);
        loaded.write().unwrap_or_else(PoisonError::into_inner).push((device, variant, kernel));
    }
    Ok(kernels)
}
