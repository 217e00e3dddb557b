//! `unique` and `unique_consecutive`, in one step or two. The device chooses the method, so a host that does not wait
//! enqueues the kernels of every one that the keys may need. `kernels/slices/groups.cuh` explains them.

mod grouping;
mod plan;
mod report;
mod steps;
mod tables;
mod windows;

pub(crate) use grouping::Mode;
use ordina_core::{IndexType, Result, UniqueJob};
pub(crate) use plan::Plan;
pub use steps::Groups;

use crate::slices::Tuning;

/// How the device grouped the keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// By a sort, or by comparing neighbours if only those merge.
    Sort,
    /// In a table with a slot for each key of their range.
    Direct,
    /// In a hash table.
    Hash,
    /// By a sort, after too many keys collided in a hash table.
    SortAfterHash,
}

impl Method {
    /// In the order of `Method` in `kernels/slices/groups.cuh`.
    const ALL: [Self; 4] = [Self::Sort, Self::Direct, Self::Hash, Self::SortAfterHash];

    fn has_table(self) -> bool {
        matches!(self, Self::Direct | Self::Hash)
    }
}

fn index_of_width(bytes: usize) -> IndexType {
    if bytes == 4 { IndexType::U32 } else { IndexType::I64 }
}

/// Enough scratch for a job like this one. Unless `is_strided`, that is for its own strides.
pub fn max_scratch_bytes(job: &UniqueJob, is_strided: bool, tuning: &Tuning) -> Result<usize> {
    if is_strided { Plan::new(job, tuning, false, 0) } else { Plan::at(job, tuning, 0) }.map(|(_, bytes)| bytes)
}
