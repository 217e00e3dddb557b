//! Random permutations, exact and lazy, and shuffles.

mod argument;
mod plan;
mod shuffle;
mod tuning;

use argument::{Lazy, Seed};
use ordina_core::{KeyType, LazyJob, Purpose, Result};
pub(crate) use plan::Randperm;
pub(crate) use shuffle::Shuffle;
pub use tuning::Tuning;

use crate::launch::kernel::entry;
use crate::launch::{self, Entry, Kernel, Launcher, Tile};

static LAZY: Entry<Lazy> = entry!("random/lazy.cu", "random_lazy");

const LAZY_TILE: Tile = Tile::new(256, 8, 4);

/// A kernel that draws random words, and writes numbers of type `key`.
fn drawing<A>(
    entry: &'static Entry<A>,
    tile: Tile,
    key: KeyType,
    seed: ordina_core::Seed,
    position_bytes: usize,
    tuning: &Tuning,
) -> Kernel<A> {
    entry.kernel(tile, key).with([
        ("POSITION_BYTES", position_bytes),
        ("SEED_IN_ARRAY", matches!(seed, ordina_core::Seed::In(_)).into()),
        ("WORD_MASK", tuning.word_mask as usize),
    ])
}

/// The plan of a lazy permutation, which needs no scratch.
pub(crate) struct LazyRandperm(Kernel<Lazy>, Lazy);

impl LazyRandperm {
    pub fn new(job: &LazyJob, tuning: &Tuning) -> Self {
        let (seed, output, (low_bits, highs)) =
            (Seed::new(job.seed, job.len, Purpose::Lazy), job.output.into(), job.halves());
        let kernel = drawing(&LAZY, LAZY_TILE, job.output.key, job.seed, size_of::<u64>(), tuning);
        Self(kernel, Lazy { seed, output, start: job.start, count: job.count as u64, low_bits, highs })
    }
}

impl launch::Plan for LazyRandperm {
    unsafe fn enqueue(&self, launcher: &Launcher<'_>) -> Result<()> {
        let Self(kernel, argument) = self;
        // Each thread draws the round keys, so once the GPU is full, threads take more positions instead.
        let filling = launcher.device.multiprocessors as usize * LAZY_TILE.blocks * LAZY_TILE.items;
        let blocks = (argument.count as usize).div_ceil(LAZY_TILE.threads).min(filling);
        // SAFETY: the kernel reads the seed, and writes `count` numbers of the job's output.
        unsafe { launcher.launch(kernel, blocks, argument) }
    }
}
