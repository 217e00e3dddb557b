//! Ordina's CPU back end. Internal: use the ordina crate.

mod isa;

use std::mem::MaybeUninit;

pub use isa::InstructionSet;
use ordina_core::{Error, IndexType, PayloadType, Result, SortJob, SortShape};

/// Sorts with the best instruction set, on the caller's rayon pool.
///
/// # Safety
/// The job's arrays are in host memory and stay valid, and nothing else uses its outputs or writes its inputs.
pub unsafe fn sort(job: &SortJob) -> Result<()> {
    // SAFETY: the caller's obligations are the same.
    unsafe { sort_with(job, InstructionSet::best()) }
}

/// Sorts with `isa`, on the caller's rayon pool.
///
/// # Safety
/// As for [`sort`].
pub unsafe fn sort_with(job: &SortJob, _isa: InstructionSet) -> Result<()> {
    let SortShape { len, order, payload, .. } = job.shape;
    let width = order.key().bytes();
    let mut ranked = reserve::<(u64, usize)>(len)?;
    let mut staged = reserve::<[MaybeUninit<u8>; 16]>(len)?;
    // SAFETY: every array has `len` items, and each is staged whole before its output is written.
    unsafe {
        ranked.extend((0..len).map(|at| {
            let mut raw = [0; 8];
            job.keys.add(at * width).copy_to(raw.as_mut_ptr(), width);
            (order.image(u64::from_le_bytes(raw)), at)
        }));
        ranked.sort_unstable();
        let mut gather = |from: *const u8, to: *mut u8, bytes: usize| {
            let staged = staged.as_mut_ptr().cast::<u8>();
            for (rank, &(_, at)) in ranked.iter().enumerate() {
                from.add(at * bytes).copy_to(staged.add(rank * bytes), bytes);
            }
            staged.copy_to(to, len * bytes);
        };
        if !job.sorted_keys.is_null() {
            gather(job.keys, job.sorted_keys, width);
        }
        if let PayloadType::Values(bytes) = payload {
            gather(job.values, job.sorted_payload, bytes);
        }
        for (rank, &(_, at)) in ranked.iter().enumerate() {
            match payload {
                PayloadType::Indices(IndexType::I32) => job.sorted_payload.cast::<i32>().add(rank).write(at as i32),
                PayloadType::Indices(IndexType::I64) => job.sorted_payload.cast::<i64>().add(rank).write(at as i64),
                _ => {}
            }
        }
    }
    Ok(())
}

/// Every length at which the algorithm switches for jobs like `shape`.
pub fn thresholds(_shape: &SortShape) -> Vec<usize> {
    Vec::new()
}

fn reserve<T>(len: usize) -> Result<Vec<T>> {
    let mut items = Vec::new();
    items.try_reserve_exact(len).map_err(|_| Error::OutOfMemory { bytes: len.saturating_mul(size_of::<T>()) })?;
    Ok(items)
}
