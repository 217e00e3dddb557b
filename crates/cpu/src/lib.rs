//! Ordina's CPU back end. Internal: use the ordina crate.
//!
//! A stable most-significant-digit radix sort, and the operations that are built on it.
//!
//! Each folder depends only on those above it in this table. Its `mod.rs` lists what the others may use.
//!
//! | folder | job |
//! |---|---|
//! | `base` | instruction sets, threads, scratch, keys, and ways to move untyped items |
//! | `sort` | the sort of flat arrays, rows and segments |
//! | `select` | top-k |
//! | `slices` | the order of whole slices, and lexsort |
//! | `unique` | the distinct slices |
//! | `partition` | the three-way partition |
//! | `random` | permutations and shuffles |

mod base;
mod partition;
pub mod random;
mod select;
mod slices;
mod sort;
#[cfg(test)]
mod tests;
pub mod unique;

use ordina_core::{LexsortJob, PartitionJob, Result, RowsJob, SegmentsJob, SortJob, SortShape};

pub use self::base::{InstructionSet, bit_mask, forgo_global_pool};
use self::sort::{Tuning, batch};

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
/// As for [`sort()`].
pub unsafe fn sort_with(job: &SortJob, isa: InstructionSet) -> Result<()> {
    // SAFETY: the job's arrays are valid host memory, and the tuning is for its widths.
    unsafe { sort::run(job, isa, tuning(&job.shape)) }
}

/// Sorts each row with `isa`, on the caller's rayon pool.
///
/// It allocates as [`sort()`] does for all the rows together, and one more copy at most of each output that is
/// strided or holds only the rows' heads. A top-k of up to a hundredth of each row takes at most a tenth of its input,
/// plus 16 MiB.
///
/// # Safety
/// As for [`sort()`].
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
/// As for [`sort()`].
pub unsafe fn sort_segments(job: &SegmentsJob, isa: InstructionSet) -> Result<()> {
    // SAFETY: the job's arrays and offsets are valid host memory, and the tuning is for its widths.
    unsafe { batch::sort_segments(job, isa, tuning(&job.arrays.shape)) }
}

/// Partitions with `isa`, on the caller's rayon pool.
///
/// It allocates once, before it writes anything: two bits for each item at most, and a copy of each strided array.
///
/// # Safety
/// As for [`sort()`]. A closure must be sound to call on the job's items.
pub unsafe fn partition3(job: &PartitionJob<'_>, isa: InstructionSet) -> Result<()> {
    // SAFETY: the job's arrays are valid host memory, and its closures can be called on its items.
    unsafe { partition::run(job, isa) }
}

/// Writes the positions that put the job's columns in order, with `isa`, on the caller's rayon pool.
///
/// It makes every allocation before it writes anything.
///
/// # Safety
/// As for [`sort()`].
pub unsafe fn lexsort(job: &LexsortJob, isa: InstructionSet) -> Result<()> {
    // SAFETY: the job's columns and its output are valid host memory.
    unsafe { slices::lexsort(job, slices::Setup::new(isa)) }
}

/// Every length at which the algorithm switches for jobs like `shape`, in ascending order.
pub fn thresholds(shape: &SortShape) -> Vec<usize> {
    tuning(shape).thresholds(sort::widths(shape))
}

fn tuning(shape: &SortShape) -> Tuning {
    let (key_bytes, payload_bytes) = sort::widths(shape);
    Tuning::new(key_bytes, payload_bytes)
}

#[cfg(test)]
fn main() -> std::process::ExitCode {
    tests::run()
}
