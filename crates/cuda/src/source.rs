//! What the kernels of every operation share: their headers, the shape of their blocks, and being loaded once.

use std::hash::Hash;
use std::sync::{Arc, LazyLock, PoisonError, RwLock};

use ordina_core::{KeyClass, KeyType, Result, Rows};
use rustc_hash::FxHashMap;

use crate::runtime::{Kernel, KernelSource, Queue};

macro_rules! kernel_file {
    ($name:literal) => {
        include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/kernels/", $name))
    };
}
pub(crate) use kernel_file;

macro_rules! headers {
    ($($name:literal),*) => { &[$(($name, kernel_file!($name))),*] };
}

const HEADERS: &[(&str, &str)] = headers![
    "base.cuh",
    "block_sort.cuh",
    "columns.cuh",
    "key.cuh",
    "lines.cuh",
    "look_back.cuh",
    "packs.cuh",
    "rank.cuh",
    "reduce.cuh",
    "stage.cuh",
    "ties.cuh",
    "census/census.cuh",
    "digits/pass.cuh",
    "enumerate/move.cuh",
    "levels/choose.cuh",
    "levels/gather.cuh",
    "levels/level.cuh",
    "levels/split.cuh",
    "levels/staging.cuh",
    "network/bitonic.cuh",
    "network/grid.cuh",
    "network/groups.cuh",
    "network/prefix.cuh",
    "network/tile.cuh",
    "partition/test.cuh",
    "random/arrange.cuh",
    "random/level.cuh",
    "random/numbers.cuh",
    "random/philox.cuh",
    "runs/runs.cuh",
    "segments/survey.cuh",
    "segments/tiny.cuh",
    "slices/comparison.cuh",
    "slices/slices.cuh",
    "topk/bound.cuh",
    "topk/filter.cuh",
    "topk/finalists.cuh",
    "unique/survey.cuh",
    "unique/unique.cuh"
];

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

    /// With no more blocks than a multiprocessor of this architecture has threads for.
    pub(crate) fn within(self, architecture: u32) -> Self {
        let most_threads = match architecture {
            75 => 1024,
            _ if is_for_data_centres(architecture) => 2048,
            _ => 1536,
        };
        Self { blocks: self.blocks.min(most_threads / self.threads), ..self }
    }
}

/// These have more threads and shared memory than their generation's other GPUs.
pub(crate) fn is_for_data_centres(architecture: u32) -> bool {
    matches!(architecture, 80 | 90 | 100..110)
}

/// A kernel with the macros that `base.cuh` and `key.cuh` need, and `more` of its own.
pub(crate) fn source(
    (name, text): (&'static str, &'static str),
    tile: Tile,
    shared_bytes: usize,
    key: KeyType,
    feature_level: u32,
    more: &[(&'static str, usize)],
) -> KernelSource {
    let common = [
        ("THREADS", tile.threads),
        ("ITEMS", tile.items),
        ("BLOCKS", tile.blocks),
        ("SHARED_BYTES", shared_bytes),
        ("FEATURE_LEVEL", feature_level as usize),
        ("KEY_BYTES", key.bytes()),
        ("KEY_IS_BOOL", (key == KeyType::Bool).into()),
    ];
    let defines = common.iter().chain(more).map(|&(name, value)| (name, value as u64));
    let defines = defines.chain([("KEY_INFINITY", infinity(key))]).collect();
    KernelSource { name, source: text.into(), headers: HEADERS, defines, shared_bytes }
}

/// The bits of a float's infinity, or 0 for other keys.
pub(crate) fn infinity(key: KeyType) -> u64 {
    if let KeyClass::Float { infinity } = key.class() { infinity } else { 0 }
}

/// Sets of kernels, each under a key that is quicker to make and to hash than their sources.
pub(crate) struct Loaded<Key>(LazyLock<RwLock<FxHashMap<(usize, Key), Kernels>>>);

pub(crate) type Kernels = Arc<[Kernel]>;

impl<Key: Hash + Eq> Loaded<Key> {
    pub const fn new() -> Self {
        Self(LazyLock::new(RwLock::default))
    }

    /// The kernels of `sources`, which are compiled or read from disk only the first time that a device meets `key`.
    pub fn get(&self, queue: &Queue<'_>, key: Key, sources: impl FnOnce() -> Vec<KernelSource>) -> Result<Kernels> {
        let key = (queue.device().ordinal(), key);
        if let Some(kernels) = self.0.read().unwrap_or_else(PoisonError::into_inner).get(&key) {
            return Ok(Arc::clone(kernels));
        }
        let kernels: Kernels = queue.load(&sources())?.into();
        self.0.write().unwrap_or_else(PoisonError::into_inner).insert(key, Arc::clone(&kernels));
        Ok(kernels)
    }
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
