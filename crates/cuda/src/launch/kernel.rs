//! What a kernel is compiled from: its file, the shape of its blocks, and its macros.

use std::marker::PhantomData;
use std::sync::RwLock;

use ordina_core::{KeyClass, KeyType, Rows};
use smallvec::SmallVec;

use super::argument::{Layout, Mirrored, assertions};
use crate::runtime::{self, KernelSource, Properties};

macro_rules! kernel_file {
    ($name:literal) => {
        include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/kernels/", $name))
    };
}
pub(crate) use kernel_file;

const HEADERS: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/headers.rs"));

/// The shape of a kernel's blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tile {
    /// Threads in a block.
    pub threads: usize,
    /// Items that each thread holds. The sample sort needs an even number.
    pub items: usize,
    /// Blocks that share a multiprocessor, which limits each one's registers and shared memory.
    pub blocks: usize,
}

impl Tile {
    /// A tile of `threads` by `items`, with `blocks` of them on each multiprocessor.
    pub const fn new(threads: usize, items: usize, blocks: usize) -> Self {
        Self { threads, items, blocks }
    }

    pub(crate) const fn capacity(self) -> usize {
        self.threads * self.items
    }

    /// With no more blocks than a multiprocessor of this device has threads for.
    pub(crate) fn within(self, device: &Properties) -> Self {
        Self { blocks: self.blocks.min(device.threads_per_multiprocessor as usize / self.threads), ..self }
    }
}

/// A kernel's file and entry point. It takes one argument, of type `A`. Declare it as a `static`, with [`entry!`].
pub struct Entry<A> {
    pub name: &'static str,
    pub text: &'static str,
    /// Structs in device memory whose fields the host addresses, to be checked with the argument.
    pub others: &'static [Option<&'static Layout>],
    pub argument: PhantomData<fn(A)>,
    pub loaded: Loaded,
}

/// The variants of one entry that this process has loaded, each after its device's ordinal and its architecture. A
/// program uses few, so a search is quicker than a hash would be.
pub type Loaded = RwLock<Vec<((usize, u32), Variant, runtime::Kernel)>>;

/// An [`Entry`], from its file under `kernels/`, its name, and any other structs to check.
macro_rules! entry {
    ($file:literal, $name:literal $(, $other:ty)*) => {
        $crate::launch::Entry {
            name: $name,
            text: $crate::launch::kernel::kernel_file!($file),
            others: &[$(<$other as $crate::launch::argument::Mirrored>::LAYOUT),*],
            argument: std::marker::PhantomData,
            loaded: std::sync::RwLock::new(Vec::new()),
        }
    };
}
pub(crate) use entry;

impl<A> Entry<A> {
    /// Its kernel for keys of this type, with no dynamic shared memory and no macros of its own yet.
    #[inline]
    pub fn kernel(&'static self, tile: Tile, key: KeyType) -> Kernel<A> {
        Kernel { entry: self, variant: Variant { tile, key, shared_bytes: 0, macros: SmallVec::new(), prelude: None } }
    }
}

/// All that decides a kernel's code. It is cheap to make, so a plan makes one for each launch.
pub struct Kernel<A: 'static> {
    pub(super) entry: &'static Entry<A>,
    pub(super) variant: Variant,
}

/// What tells the kernels of one entry apart.
#[derive(Clone, PartialEq)]
pub struct Variant {
    pub(super) tile: Tile,
    key: KeyType,
    shared_bytes: usize,
    macros: SmallVec<[(&'static str, usize); 13]>,
    prelude: Option<String>,
}

impl<A> Kernel<A> {
    /// Defines more macros.
    #[inline(always)]
    pub fn with<const N: usize>(mut self, macros: [(&'static str, usize); N]) -> Self {
        self.variant.macros.extend_from_slice(&macros);
        self
    }

    /// Sets the dynamic shared memory of a block.
    #[inline(always)]
    pub fn with_shared(mut self, shared_bytes: usize) -> Self {
        self.variant.shared_bytes = shared_bytes;
        self
    }

    /// Puts C++ before the file's text.
    pub fn with_prelude(mut self, prelude: String) -> Self {
        self.variant.prelude = Some(prelude);
        self
    }
}

impl<A: Mirrored> Kernel<A> {
    /// With the macros that `base.cuh` and `key.cuh` need too.
    #[cold]
    pub(super) fn source(&self, architecture: u32) -> KernelSource {
        let Variant { tile, key, shared_bytes, ref macros, ref prelude } = self.variant;
        let Entry { name, text, others, .. } = *self.entry;
        let common = [
            ("THREADS", tile.threads),
            ("ITEMS", tile.items),
            ("BLOCKS", tile.blocks),
            ("SHARED_BYTES", shared_bytes),
            ("FEATURE_LEVEL", architecture as usize),
            ("KEY_BYTES", key.bytes()),
            ("KEY_IS_BOOL", (key == KeyType::Bool).into()),
        ];
        let defines = common.iter().chain(macros).map(|&(name, value)| (name, value as u64));
        let defines = defines.chain([("KEY_INFINITY", infinity(key))]).collect();
        let checks = assertions(name, A::LAYOUT.expect("an argument is a struct"), others.iter().flatten().copied());
        KernelSource {
            name,
            source: [prelude.as_deref().unwrap_or(""), text, &checks].concat().into(),
            headers: HEADERS,
            defines,
            shared_bytes,
        }
    }
}

/// The bits of a float's infinity, or 0 for other keys.
pub(crate) fn infinity(key: KeyType) -> u64 {
    if let KeyClass::Float { infinity } = key.class() { infinity } else { 0 }
}

/// Has every low bit that is set in the address of any of `array`'s items.
pub(crate) fn address_bits(array: &Rows) -> usize {
    let dims = array.outer.as_slice().iter().chain(array.inner.as_slice());
    dims.fold(array.address.addr(), |bits, dim| bits | dim.stride as usize)
}

/// The widest access, up to their size, that items at such addresses allow.
pub(crate) fn alignment(address_bits: usize, item_bytes: usize) -> usize {
    1 << (address_bits | item_bytes).trailing_zeros()
}
