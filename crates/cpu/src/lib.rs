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
//! | `select` | top-k, kth, the quantiles and top-p |
//! | `search` | searchsorted |
//! | `slices` | the order of whole slices, and lexsort |
//! | `unique` | the distinct slices |
//! | `partition` | the three-way partition |
//! | `random` | permutations and shuffles |

mod backend;
mod base;
mod partition;
pub mod random;
mod search;
mod select;
mod slices;
mod sort;
#[cfg(test)]
mod tests;
pub mod unique;

use ordina_core::SortShape;

pub use self::backend::Cpu;
pub use self::base::{Crew, InstructionSet, ask_for_huge_pages, forgo_global_pool};

/// Every length at which the algorithm switches for jobs like `shape`, in ascending order.
pub fn thresholds(shape: &SortShape) -> Vec<usize> {
    sort::tuning(shape).thresholds(sort::widths(shape))
}

#[cfg(test)]
fn main() -> std::process::ExitCode {
    tests::run()
}
