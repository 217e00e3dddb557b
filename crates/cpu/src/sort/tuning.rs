//! The sizes at which the engine changes its method.
//!
//! Figures are nanoseconds per item on one Zen 3 core, unless they name Xeon, Ice Lake or Zen 5, which have AVX-512.
//! Keys are *alone* if they have no payload, and a *leaf* is a bucket that the sorting network finishes.

use super::blocks::MAX_BLOCK_BYTES;
use super::engine::COUNTING_DENSITY;
use super::histogram::BYTE_COUNTERS;
use super::network::MAX_LANES;
use super::short::LANES;
use crate::base::{CACHE_LINE, MAX_BINS, is_intel, pool_size};

/// The most distinct images that a histogram counts: all that a 16-bit digit can tell apart.
pub(crate) const MAX_COUNTERS: usize = 1 << 16;

/// A plain scan covers about this many bytes in the time that a pass takes for one item.
pub(crate) const SCAN_BYTES: usize = 16;

/// A histogram counts about this many keys in the time that a pass takes for one item.
pub(crate) const COUNTED_KEYS: usize = 4;

/// A thread should write this many items in a row to a bin. Threads fight over the cache lines where their pieces
/// meet: on Xeon, six of them scatter 200,000 pairs in 670 microseconds with pieces of 37, and 460 with pieces of 300.
const MIN_PIECE: usize = 300;

/// Sizes, in items unless they count bins. Tests shrink them, to reach every method with little data.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tuning {
    /// The longest rows that are ranked though they could share a leaf.
    pub max_ranked_row: usize,
    /// The longest segments that are ranked, and the longest rows that are if they are too few to share a leaf.
    pub max_short: usize,
    /// The longest rows that share a leaf. There must be room in one for a row in each lane.
    pub max_joint_row: usize,
    /// Rows up to this length are not checked one by one for order.
    pub max_unchecked_row: usize,
    /// Rows share a leaf of about this size.
    pub joint_leaf: usize,
    /// A sort this short does not look for few or heavy keys.
    pub plain_leaf: usize,
    /// Strided rows are made contiguous about this many at a time.
    pub block: usize,
    /// The most that the network sorts.
    pub max_leaf: usize,
    /// The shortest sort that looks for a run to merge the rest with.
    pub min_merged: usize,
    /// The most keys alone that a large team cuts at pivots.
    pub max_pivoted_together: usize,
    /// More keys alone are first cut into parts of up to this size, which may then be sorted by their halves.
    pub pivoted_part: usize,
    /// The quicksort hands a part to a radix pass once this many pivots have each split off less than an eighth.
    pub max_bad_pivots: u32,
    /// Neighbouring bins are joined into leaves of up to this size.
    pub leaf: usize,
    /// The least size of bin to aim for when keys are sorted by their halves.
    pub half_bin: usize,
    /// The size of bucket to aim for when one pass cannot reach the leaves.
    pub bucket: usize,
    /// The most that is treated as being in cache.
    pub cached: usize,
    /// The bytes of the shortest block of a pass in place.
    pub min_block_bytes: usize,
    /// The least work for one thread.
    pub grain: usize,
    pub min_bins: usize,
    /// The fewest bins of a pass that makes parts for a quicksort or for `halves`.
    pub min_part_bins: usize,
    /// The most bins whose ends all stay in the L1 cache.
    pub cached_bins: usize,
    /// The most bins of a pass, before two more are added for a heavy key.
    pub max_bins: usize,
    /// The most bins for evenly spread keys, which is lower when threads have little each.
    pub even_bins: usize,
    /// Whether a scatter through memory costs so much that long arrays of keys alone take the quicksort or a pass by blocks.
    pub avoids_scatter: bool,
    /// The most keys that one round of a histogram counts, in 32 bits.
    pub max_counted: usize,
    /// The bytes that a selection may take besides a tenth of its input and its workers' memory.
    pub select_bytes: usize,
    /// A selection sorts this many words, rather than sift them again.
    pub select_leaf: usize,
}

impl Tuning {
    /// For keys and payload of these sizes.
    pub fn new(key_bytes: usize, payload_bytes: usize) -> Self {
        let item_bytes = key_bytes + payload_bytes;
        Self {
            // Wide keys with a payload need gathering and mending in a leaf: on Ice Lake with AVX2, rows of 8 f64 with
            // indices take 3.5 there, and 2.5 ranked. Other keys are quicker in a leaf: rows of 8 i16 take 0.7 and 1.7.
            max_ranked_row: if key_bytes >= 4 && payload_bytes > 0 { 16 } else { 1 },
            // On Ice Lake, f32 segments of up to 32 take 2.5 ranked and 20 in a leaf each, which draws level by 48.
            max_short: 32,
            // On Ice Lake, rows of 128 f32 take 0.9 in a shared leaf and 3.0 in their own. On Xeon, rows of 300 take
            // 3.7 and 6.3. At 256, wider items gain nothing.
            max_joint_row: if payload_bytes == 0 && key_bytes <= 4 { 512 } else { 256 },
            // A check costs about 90 nanoseconds a row. On Ice Lake, descending rows of 512 bf16 with ties take 0.6
            // with it and 1.1 without.
            max_unchecked_row: if item_bytes <= 4 { 128 } else { 48 },
            // Larger leaves spread their fixed cost, but leave fewer bits of a word to the key.
            joint_leaf: 1024,
            // On a shorter input, the tests for few or heavy keys would cost up to a quarter of the sort.
            plain_leaf: 256,
            // The block stays in L2. Four times as much is no faster, and 64 times is slower by a fifth.
            block: 1 << 14,
            // Its words fill a 32 KiB L1 cache. On Xeon, u32 takes 2.3 in a leaf of half this and 5.5 in one of twice.
            max_leaf: 8192,
            // Looking takes about 50 nanoseconds.
            min_merged: 2048,
            // Sides wake the threads once, where a pass would three times.
            max_pivoted_together: 3 << 16,
            // Such a part and its halves stay in L2. Half of this size is within 5%.
            pivoted_part: 3 << 15,
            // By chance, about one pivot in a thousand is that bad.
            max_bad_pivots: 3,
            // The network costs more per item above this, and a leaf's fixed costs do below it.
            leaf: 512,
            // On Ice Lake with AVX2, 10^7 u32 take 5.2 by halves and 6.4 by a second radix pass. Half or twice this
            // size is within 5%.
            half_bin: 96,
            // Fewer bins in the pass through memory outweigh leaving L2: an argsort takes a fifth less than at 256 KiB.
            bucket: (768 << 10) / item_bytes,
            // A core's share of the L3 cache. Within it, keeping the digits between count and scatter saves up to 0.8.
            cached: (4 << 20) / item_bytes,
            // Shorter ones change places too slowly to beat counting.
            min_block_bytes: 512,
            // About 100 microseconds, which is several times the cost of waking a thread.
            grain: 1 << 15,
            // Fewer are no cheaper to scatter to, and split skewed keys badly.
            min_bins: 128,
            // On two cores of Ice Lake, 4 million u32 take 2.4 in this many bins, and 3.0 in 1,000 that are leaves.
            min_part_bins: 64,
            // On Ice Lake, 16-bit words scatter in 0.8 to this many, 1.1 to twice as many and 1.6 to four times.
            cached_bins: 256,
            max_bins: MAX_BINS - 2,
            even_bins: MAX_BINS,
            // On two Xeon cores, 3 million u32 into a new array take 2.9 without the scatter and 4.3 with it. On two of
            // Zen 5, they take 2.4 without it and 1.8 with it.
            avoids_scatter: is_intel(),
            max_counted: u32::MAX as usize,
            // With the workers' 13 MiB, this stays within 16.
            select_bytes: 2 << 20,
            select_leaf: 256,
        }
    }

    /// The bytes that a selection may take besides a tenth of its input, if it has no sort's workers to pay for.
    pub fn unsorted_bytes(&self) -> usize {
        6 * self.select_bytes
    }

    /// Up to this length, a radix pass's fixed costs exceed what it could save a crowded leaf.
    pub fn always_leaf(&self) -> usize {
        self.max_leaf / 4
    }

    /// The longest leaf of 64-bit words that hold a key and its position. They then fill a 48 KiB L1 cache.
    pub fn max_wide_leaf(&self) -> usize {
        self.max_leaf / 4 * 3
    }

    /// The most 64-bit keys alone that are cut at pivots though their range fits 32 bits. A pass is quicker for more.
    pub fn max_pivoted_in_narrow_range(&self) -> usize {
        8 * self.cached
    }

    /// The most items in scratch that glibc's allocator reuses, which is 32 MiB. More come as fresh pages each time.
    pub fn max_reused_scratch(&self) -> usize {
        8 * self.cached
    }

    /// How many short rows of `len` items share a leaf.
    pub fn joint_rows(&self, len: usize) -> usize {
        (self.joint_leaf / len / MAX_LANES).max(1) * MAX_LANES
    }

    /// Whether ranking `count` rows of `len` items beats a leaf for each. Idle lanes cost as much as the others.
    pub fn ranks(&self, count: usize, len: usize) -> bool {
        len <= self.max_short && count * self.max_short > len * LANES / 2
    }

    /// The shortest bucket that threads share. On Xeon, two grains take longer in parallel than on one thread.
    pub fn min_parallel(&self) -> usize {
        3 * self.grain
    }

    /// The most workers that `len` items can keep busy.
    pub fn workers(&self, len: usize) -> usize {
        if len < self.min_parallel() { 1 } else { len / self.grain }
    }

    /// The threads of the caller's pool that `len` items can keep busy. A short sort does not start the global pool.
    pub fn threads(&self, len: usize) -> usize {
        if self.workers(len) > 1 { self.workers(len).min(pool_size()) } else { 1 }
    }

    /// The most workers that counting `len` keys can keep busy.
    pub fn counters(&self, len: usize) -> usize {
        self.workers(len / COUNTED_KEYS)
    }

    /// The most workers that a plain scan of `bytes` can keep busy.
    pub fn scanners(&self, bytes: usize) -> usize {
        self.workers(bytes / SCAN_BYTES)
    }

    /// The longest bucket that one pass turns into leaves, even if some bins get twice their share.
    pub fn max_single_pass(&self) -> usize {
        self.max_bins * self.max_leaf / 2
    }

    /// How many bins to split `len` evenly spread keys into.
    pub fn bins(&self, len: usize) -> usize {
        // More bins slow the scatter and longer leaves slow the network, so both grow with the square root.
        let bins = if len <= self.max_single_pass() { len.isqrt() / 2 } else { len / self.bucket };
        bins.clamp(self.min_bins, self.max_bins).min(self.even_bins)
    }

    /// [`Self::bins`] for many keys alone. If they can be `pivoted`, a few more splits cost less than more bins: on two
    /// cores of Ice Lake, 2^27 u32 take 2.6 in 256 bins and 3.0 in 1,022, but with AVX2 3.8 and 3.4.
    pub fn part_bins(&self, len: usize, is_pivoted: bool) -> usize {
        let (part, largest) = (self.pivoted_part * 2 / 3, self.pivoted_part * if is_pivoted { 16 } else { 4 } / 3);
        let bins = (len / part).min(self.cached_bins).max(len / largest).max(self.min_part_bins);
        bins.min(self.max_bins).min(self.even_bins)
    }

    /// The keys in a block of a pass in place over a worker's `share`, unless its buffers would hold too much of that.
    pub fn block_len(&self, share: usize, bins: usize, key_bytes: usize) -> Option<usize> {
        let bytes = (share * key_bytes / (8 * bins)).min(MAX_BLOCK_BYTES) / CACHE_LINE * CACHE_LINE;
        (bytes >= self.min_block_bytes).then_some(bytes / key_bytes)
    }

    /// The tuning for threads that each have `share` of `len` items, and the number of chunks to cut a share into.
    pub fn for_threads(self, len: usize, share: usize) -> (Self, usize) {
        let pieces = share / MIN_PIECE;
        // Several parts for each thread even out their loads.
        let min_part_bins = self.min_part_bins.max(8 * len / share);
        let tuning = Self { even_bins: pieces.max(self.min_bins / 2), min_part_bins, ..self };
        (tuning, pieces / tuning.bins(len))
    }

    /// Every length at which a sort of keys and payload of these sizes changes its method, in ascending order.
    pub fn thresholds(&self, (key_bytes, payload_bytes): (usize, usize)) -> Vec<usize> {
        let leaves = [
            self.max_ranked_row,
            self.max_short,
            self.max_unchecked_row,
            self.max_joint_row,
            self.plain_leaf,
            self.always_leaf(),
            self.max_leaf / 2,
            self.max_wide_leaf(),
            self.max_leaf,
            self.min_merged,
            self.pivoted_part,
            self.max_pivoted_together,
        ];
        let scans = [key_bytes, key_bytes + payload_bytes].map(|bytes| self.min_parallel() * SCAN_BYTES / bytes);
        let passes = [
            self.min_parallel(),
            self.min_parallel() * COUNTED_KEYS,
            self.cached / 2,
            self.cached,
            self.max_single_pass(),
        ];
        // The lengths from which 8-bit and 16-bit keys that take every value are counted.
        let counted = [1 << u8::BITS, COUNTING_DENSITY << u8::BITS, BYTE_COUNTERS, MAX_COUNTERS];
        let mut lengths = [&leaves[..], &scans, &passes, &counted].concat();
        lengths.sort_unstable();
        lengths.dedup();
        lengths
    }
}
