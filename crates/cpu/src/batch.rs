//! Sorts of rows and of segments, one at a time.

use ordina_core::{IndexType, PayloadType, Result, Rows, RowsJob, SegmentsJob};

use crate::InstructionSet;
use crate::plan::widths;

/// Sorts `len` items of `row` from `start` on, through contiguous copies. Indices count from `start`.
unsafe fn sort_range(job: &RowsJob, row: usize, start: usize, len: usize, isa: InstructionSet) -> Result<()> {
    let (key_bytes, payload_bytes) = widths(&job.shape);
    let (mut keys, mut payload) = (vec![0u64; len], vec![0u128; len]);
    let (keys, payload) = (keys.as_mut_ptr().cast::<u8>(), payload.as_mut_ptr().cast::<u8>());
    let mut dense = job.clone();
    dense.shape.len = len;
    dense.keys = Rows::dense(keys, key_bytes, 1, len);
    dense.sorted_keys = job.sorted_keys.as_ref().map(|_| dense.keys.clone());
    dense.sorted_payload = job.sorted_payload.as_ref().map(|_| Rows::dense(payload, payload_bytes, 1, len));
    dense.values = job.values.as_ref().and(dense.sorted_payload.clone());
    let item = |rows: &Rows, at: usize| rows.row(row).wrapping_offset(rows.inner.offset(start + at));
    // SAFETY: the caller's obligation, and the copies have room for `len` items.
    unsafe {
        for (rows, copy) in [(Some(&job.keys), keys), (job.values.as_ref(), payload)] {
            let Some(rows) = rows else { continue };
            (0..len).for_each(|at| copy.add(at * rows.item_bytes).copy_from(item(rows, at), rows.item_bytes));
        }
        crate::sort_with(&dense.flat(0).expect("the copies are contiguous"), isa)?;
        match job.shape.payload {
            PayloadType::Indices(IndexType::I32) => {
                (0..len).for_each(|at| *payload.cast::<u32>().add(at) += start as u32)
            }
            PayloadType::Indices(IndexType::I64) => {
                (0..len).for_each(|at| *payload.cast::<u64>().add(at) += start as u64)
            }
            _ => {}
        }
        for (rows, copy) in [(job.sorted_keys.as_ref(), keys), (job.sorted_payload.as_ref(), payload)] {
            let Some(rows) = rows else { continue };
            (0..len).for_each(|at| item(rows, at).copy_from(copy.add(at * rows.item_bytes), rows.item_bytes));
        }
    }
    Ok(())
}

/// Sorts each row with `isa`, on the caller's rayon pool.
///
/// # Safety
/// As for [`crate::sort`].
pub unsafe fn sort_rows(job: &RowsJob, isa: InstructionSet) -> Result<()> {
    // SAFETY: the caller's obligations are the same.
    (0..job.rows).try_for_each(|row| unsafe {
        match job.flat(row) {
            Some(flat) => crate::sort_with(&flat, isa),
            None => sort_range(job, row, 0, job.shape.len, isa),
        }
    })
}

/// Checks the offsets, then sorts each segment with `isa`, on the caller's rayon pool.
///
/// # Safety
/// As for [`crate::sort`].
pub unsafe fn sort_segments(job: &SegmentsJob, isa: InstructionSet) -> Result<()> {
    // SAFETY: the caller's obligation, and there is one more offset than segments.
    let offset = |index: usize| unsafe {
        let address = job.offsets.address.offset(job.offsets.inner.offset(index));
        match job.offset_type {
            IndexType::I32 => i64::from(*address.cast::<i32>()),
            IndexType::I64 => *address.cast::<i64>(),
        }
    };
    let (len, mut least) = (job.arrays.shape.len, 0);
    for index in 0..=job.segments {
        if !(least..=len as i64).contains(&offset(index)) {
            return Err(job.bad_offset(index, offset(index)));
        }
        least = offset(index);
    }
    let segments = (0..job.segments).map(|index| offset(index) as usize..offset(index + 1) as usize);
    let outside = (0..offset(0) as usize).chain(least as usize..len).map(|at| at..at + 1);
    let mut ranges = segments.chain(outside).filter(|range| !range.is_empty());
    // SAFETY: the caller's obligation, and the ranges are within the arrays.
    ranges.try_for_each(|range| unsafe { sort_range(&job.arrays, 0, range.start, range.len(), isa) })
}
