//! Ordina's CPU back end. Internal: use the ordina crate.
//!
//! A stable most-significant-digit radix sort, and the operations that are built on it.
//!
//! | modules | job |
//! |---|---|
//! | `plan`, `sorter`, `engine` | allocate, erase the key type, and recurse |
//! | `pass`, `cursors`, `digit`, `extent`, `records` | split a bucket in one radix pass |
//! | `leaf`, `network`, `mend` | finish a short bucket |
//! | `shortcuts`, `ties` | sort the keys that need no pass, and give zeros and NaNs their own bits back |
//! | `batch`, `grid`, `short` | share out rows and segments, copy strided ones, and rank the shortest |
//! | `select` | narrow a row down for a top-k |
//! | `slices`, `unique` | order whole slices, for a lexsort too, and find the distinct ones |
//! | `split` | the three-way partition |
//! | `random` | permutations |
//! | `key`, `items`, `moves`, `opaque`, `matches`, `block` | order and move untyped items |
//! | `isa`, `team`, `scratch`, `tuning` | vectors, threads, memory and thresholds |

mod batch;
mod block;
mod cursors;
mod digit;
mod engine;
mod extent;
mod grid;
mod isa;
mod items;
mod key;
mod leaf;
mod matches;
mod mend;
mod moves;
mod network;
#[cfg(target_arch = "x86_64")]
mod opaque;
mod pass;
mod plan;
pub mod random;
mod records;
mod scratch;
mod select;
mod short;
mod shortcuts;
mod slices;
mod sorter;
mod split;
mod team;
#[cfg(test)]
mod tests;
mod ties;
mod tuning;
pub mod unique;

use engine::COUNTING_DENSITY;
pub use isa::{InstructionSet, bit_mask};
use ordina_core::{LexsortJob, PartitionJob, Result, RowsJob, SegmentsJob, SortJob, SortShape};
pub use team::forgo_global_pool;
use tuning::{COUNTED_KEYS, MAX_TALLY, SCAN_BYTES, Tuning};

/// Sorts with the best instruction set, on the caller's rayon pool.
///
/// The sort is stable and takes linear time. It allocates once, before it writes anything: at most one copy of the keys
/// and payload, plus 10%, plus 16 MiB, and one more copy of the keys if they are declined.
///
/// # Safety
/// The job's arrays are in host memory and stay valid, and nothing else uses an output that is not also an input. If
/// another thread writes an input, the call gives unspecified values or `InputChanged`, and touches no other memory.
pub unsafe fn sort(job: &SortJob) -> Result<()> {
    // SAFETY: the job's arrays are valid host memory, and `best` gives an instruction set that this CPU has.
    unsafe { sort_with(job, InstructionSet::best()) }
}

/// Sorts with `isa`, on the caller's rayon pool.
///
/// # Safety
/// As for [`sort`].
pub unsafe fn sort_with(job: &SortJob, isa: InstructionSet) -> Result<()> {
    // SAFETY: the job's arrays are valid host memory, and the tuning is for its widths.
    unsafe { plan::run(job, isa, tuning(&job.shape)) }
}

/// Sorts each row with `isa`, on the caller's rayon pool.
///
/// It allocates as [`sort`] does for all the rows together, and one more copy at most of each output that is
/// strided or holds only the rows' heads. A top-k of up to a hundredth of each row takes at most a tenth of its input,
/// plus 16 MiB.
///
/// # Safety
/// As for [`sort`].
pub unsafe fn sort_rows(job: &RowsJob, isa: InstructionSet) -> Result<()> {
    // SAFETY: the job's arrays are valid host memory, and the tuning is for its widths.
    unsafe { sort_rows_tuned(job, isa, tuning(&job.shape)) }
}

unsafe fn sort_rows_tuned(job: &RowsJob, isa: InstructionSet, tuning: Tuning) -> Result<()> {
    let run = if select::suits(job.shape.len, job.kept) { select::run } else { batch::sort_rows };
    // SAFETY: the job's arrays are valid host memory, and `select` gets only the jobs that it suits.
    unsafe { run(job, isa, tuning) }
}

/// Checks the offsets, then sorts each segment with `isa`, on the caller's rayon pool. It allocates as [`sort_rows`]
/// does.
///
/// # Safety
/// As for [`sort`].
pub unsafe fn sort_segments(job: &SegmentsJob, isa: InstructionSet) -> Result<()> {
    // SAFETY: the job's arrays and offsets are valid host memory, and the tuning is for its widths.
    unsafe { batch::sort_segments(job, isa, tuning(&job.arrays.shape)) }
}

/// Partitions with `isa`, on the caller's rayon pool.
///
/// It allocates once, before it writes anything: two bits for each item at most, and a copy of each strided array.
///
/// # Safety
/// As for [`sort`]. A closure must be sound to call on the job's items.
pub unsafe fn partition3(job: &PartitionJob<'_>, isa: InstructionSet) -> Result<()> {
    // SAFETY: the job's arrays are valid host memory, and its closures can be called on its items.
    unsafe { split::run(job, isa) }
}

/// Writes the positions that put the job's columns in order, with `isa`, on the caller's rayon pool.
///
/// It makes every allocation before it writes anything.
///
/// # Safety
/// As for [`sort`].
pub unsafe fn lexsort(job: &LexsortJob, isa: InstructionSet) -> Result<()> {
    // SAFETY: the job's columns and its output are valid host memory.
    unsafe { slices::lexsort(job, slices::Setup::new(isa)) }
}

/// Every length at which the algorithm switches for jobs like `shape`, in ascending order.
pub fn thresholds(shape: &SortShape) -> Vec<usize> {
    let tuning = tuning(shape);
    let leaves = [
        tuning.max_ranked_row,
        tuning.max_short,
        tuning.max_unchecked_row,
        tuning.max_joint_row,
        tuning.plain_leaf,
        tuning.always_leaf(),
        tuning.max_leaf / 2,
        tuning.max_wide_leaf(),
        tuning.max_leaf,
        tuning.max_pivoted,
    ];
    let (key_bytes, payload_bytes) = plan::widths(shape);
    let scans = [key_bytes, key_bytes + payload_bytes].map(|bytes| tuning.min_parallel() * SCAN_BYTES / bytes);
    let passes = [tuning.min_parallel(), tuning.min_parallel() * COUNTED_KEYS, tuning.cached, tuning.max_single_pass()];
    // The lengths from which 8-bit and 16-bit keys that take every value are counted.
    let counted = [1 << u8::BITS, COUNTING_DENSITY << u8::BITS, shortcuts::tally::BYTE_COUNTERS, MAX_TALLY];
    let mut lengths = [&leaves[..], &scans, &passes, &counted].concat();
    lengths.sort_unstable();
    lengths.dedup();
    lengths
}

fn tuning(shape: &SortShape) -> Tuning {
    let (key_bytes, payload_bytes) = plan::widths(shape);
    Tuning::new(key_bytes, payload_bytes)
}

#[cfg(test)]
fn main() -> std::process::ExitCode {
    tests::run()
}
