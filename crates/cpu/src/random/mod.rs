//! Random permutations, exact and lazy, and shuffles.
//!
//! An exact one is the order of its items' keys from the `generator`. `short` makes those that fit the cache, and
//! `long` scatters the others to buckets that do. Both sort `records` there.

mod generator;
mod lazy;
mod long;
mod output;
mod records;
mod short;
mod shuffle;

use ordina_core::{Job, Purpose, RandpermJob, Result};

use self::generator::Generator;
pub use self::lazy::lazy_randperm;
pub use self::shuffle::shuffle;
use crate::base::{InstructionSet, MAX_BINS};
use crate::sort;

/// The sizes at which a permutation changes its method. None changes a result, but for [`Self::with_word_bits`].
#[derive(Clone, Copy, Debug)]
pub struct Tuning {
    isa: InstructionSet,
    /// Decides the number of threads, as for a sort of records.
    sharing: sort::Tuning,
    /// The longest rows that share a leaf.
    max_joint_row: usize,
    /// The size of leaf to aim for. Half or twice this is within 5%.
    leaf: usize,
    /// Up to this size, a larger network and its ties cost less than another pass. One record in 16 then ties.
    max_leaf: usize,
    /// Up to this length, scratch for whole records costs less than drawing their keys again.
    max_in_records: usize,
    max_digit_bits: u32,
    /// A worker has room for a bucket that is this many standard deviations over the mean.
    deviations: usize,
    /// In rows longer than this, first words tie so often that it pays to draw every second word too.
    one_word_len: usize,
    word_mask: u32,
}

impl Tuning {
    /// The best tuning known.
    pub fn new(isa: InstructionSet) -> Self {
        let sharing = sort::Tuning::new(size_of::<u64>(), 0);
        Self {
            isa,
            // On two cores of Ice Lake, 50,000 items take 170 microseconds, and 240 on one.
            sharing: sort::Tuning { grain: sharing.grain.div_ceil(Job::PERMUTED_ITEMS), ..sharing },
            max_joint_row: 256,
            leaf: 1024,
            max_leaf: 16384,
            max_in_records: 1 << 19,
            max_digit_bits: MAX_BINS.ilog2(),
            deviations: 8,
            one_word_len: 1 << 27,
            word_mask: u32::MAX,
        }
    }

    /// Tunings that force each path on short inputs, for tests. The first is the default.
    pub fn variants(isa: InstructionSet) -> Vec<(&'static str, Self)> {
        let default = Self::new(isa);
        let sharing = sort::Tuning { grain: 200, ..default.sharing };
        let deep = Self {
            sharing,
            max_joint_row: 20,
            leaf: 16,
            max_leaf: 50,
            max_in_records: 100,
            max_digit_bits: 3,
            one_word_len: 3_000,
            ..default
        };
        vec![("default", default), ("deep", deep), ("overflowing", Self { deviations: 0, ..deep })]
    }

    /// Keeps only the top `bits` of each random word, so that tests meet equal ones. It gives other permutations.
    pub fn with_word_bits(self, bits: u32) -> Self {
        Self { word_mask: u32::MAX << (u32::BITS - bits), ..self }
    }

    /// The lengths of a permutation after which its plan changes, ascending.
    pub fn thresholds(&self) -> Vec<usize> {
        let [leaf, longest] = [self.leaf, self.max_leaf];
        let passes =
            [leaf * self.sharing.cached_bins, longest << self.max_digit_bits >> 1, longest << self.max_digit_bits];
        let others = [self.max_in_records, self.sharing.min_parallel() - 1, self.one_word_len];
        let mut lengths = [&[self.max_joint_row, longest][..], &passes, &others].concat();
        lengths.sort_unstable();
        lengths
    }

    fn threads(&self, items: usize) -> usize {
        self.sharing.threads(items)
    }

    /// The bits that a pass takes from `len` keys, which are more than a leaf.
    fn digit_bits(&self, len: usize) -> u32 {
        let bits_for = |leaf: usize| len.div_ceil(leaf).next_power_of_two().ilog2().min(self.max_digit_bits);
        // Longer leaves cost less than bins that leave the cache: on Ice Lake, an eighth less for 1.3 million items.
        bits_for(self.leaf).min(self.sharing.cached_bins.ilog2()).max(bits_for(self.max_leaf / 2))
    }
}

/// Writes the job's permutations, on the caller's rayon pool. It allocates once, before it writes anything.
///
/// # Safety
/// As for [`ordina_core::Backend::run`].
pub unsafe fn randperm(job: &RandpermJob, tuning: &Tuning) -> Result<()> {
    if job.rows == 0 || job.len == 0 {
        return Ok(());
    }
    // SAFETY: the job's seed and output are valid, and each method gets the lengths that it plans for.
    unsafe {
        let random = Generator::new(job.seed, job.len as u64, Purpose::Exact, tuning);
        if job.len <= tuning.max_leaf { short::run(job, random, tuning) } else { long::run(job, random, tuning) }
    }
}
