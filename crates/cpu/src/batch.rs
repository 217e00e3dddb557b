//! Entry points for sorts of rows and of segments. They are not written yet.
#![allow(unused_variables)]

use ordina_core::{Result, RowsJob, SegmentsJob};

use crate::InstructionSet;

/// Sorts each row with `isa`, on the caller's rayon pool.
///
/// # Safety
/// As for [`crate::sort`].
pub unsafe fn sort_rows(job: &RowsJob, isa: InstructionSet) -> Result<()> {
    // SAFETY: the caller's obligations are the same.
    (0..job.rows).try_for_each(|row| unsafe { crate::sort_with(&job.flat(row).expect("contiguous rows"), isa) })
}

/// Checks the offsets, then sorts each segment with `isa`, on the caller's rayon pool.
///
/// # Safety
/// As for [`crate::sort`].
pub unsafe fn sort_segments(job: &SegmentsJob, isa: InstructionSet) -> Result<()> {
    todo!()
}
