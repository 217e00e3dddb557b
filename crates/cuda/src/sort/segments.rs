//! Entry points for sorts of segments. Their kernels are not written yet.
#![allow(unused_variables)]

use ordina_core::{Result, SegmentsJob, SortShape, Span};

use super::Tuning;
use crate::runtime::{KernelSource, Stream};

/// The scratch that this job needs, which is often none. Every `tuning` here is made for `job.arrays.whole()`.
pub fn scratch_bytes(job: &SegmentsJob, tuning: &Tuning) -> Result<usize> {
    todo!()
}

/// Enough scratch for any job with `count` segments, where `shape` is the job's own. Unless `is_strided`, every
/// array must be dense and sorted along its last axis.
pub fn most_scratch_bytes(shape: &SortShape, count: usize, is_strided: bool, tuning: &Tuning) -> Result<usize> {
    todo!()
}

/// The kernels that this job launches.
pub fn kernels(job: &SegmentsJob, tuning: &Tuning) -> Vec<KernelSource> {
    todo!()
}

/// The lengths after which segments of these types take another path, ascending.
pub fn thresholds(shape: &SortShape, tuning: &Tuning) -> Vec<usize> {
    todo!()
}

/// Enqueues `job` on `stream`, with scratch from the pool unless it is given.
///
/// # Safety
///
/// As for [`super::sort`].
pub unsafe fn sort(stream: &Stream, job: &SegmentsJob, tuning: &Tuning, scratch: Option<Span>) -> Result<()> {
    todo!()
}
