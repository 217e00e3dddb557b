//! The three-way partition on a GPU.

use ordina_core::{Job, Parts};

use super::{Gpu, Launch};
use crate::partition::{PartitionCall, separate};
use crate::{Array, ContiguousMut, Index, Predicate, Result};

/// Enqueues [`crate::partition3`]. The three lengths go to `counts`, on the GPU.
///
/// It reads the items twice, to learn where the parts start. [`partition3_apart`] reads them once.
///
/// # Errors
///
/// As on the CPU and for [`sort`](super::sort), and if the counts are `i32` and there are more than 2^31 - 1 items.
pub fn partition3<'a, T: Copy, I: Index>(
    stream: impl Into<Launch<'a>>,
    items: &impl Array<Gpu, Item = T>,
    predicates: [&Predicate<'_, T, Gpu>; 2],
    values: &mut impl ContiguousMut<Gpu, Item = T>,
    counts: &mut impl ContiguousMut<Gpu, Item = I>,
) -> Result<()> {
    let parts = Parts::Joined { values: values.raw_array_mut()?, indices: None };
    enqueue(stream.into(), &PartitionCall::new(items, predicates, parts)?, counts)
}

/// Enqueues [`crate::partition3_with_indices`]. The counts and the errors are as for [`partition3`].
pub fn partition3_with_indices<'a, T: Copy, I: Index>(
    stream: impl Into<Launch<'a>>,
    items: &impl Array<Gpu, Item = T>,
    predicates: [&Predicate<'_, T, Gpu>; 2],
    values: &mut impl ContiguousMut<Gpu, Item = T>,
    indices: &mut impl ContiguousMut<Gpu, Item = I>,
    counts: &mut impl ContiguousMut<Gpu, Item = I>,
) -> Result<()> {
    let parts = Parts::Joined { values: values.raw_array_mut()?, indices: Some(indices.raw_array_mut()?) };
    enqueue(stream.into(), &PartitionCall::new(items, predicates, parts)?, counts)
}

/// Enqueues [`crate::partition3_apart`]. The counts and the errors are as for [`partition3`].
pub fn partition3_apart<'a, T: Copy, I: Index>(
    stream: impl Into<Launch<'a>>,
    items: &impl Array<Gpu, Item = T>,
    predicates: [&Predicate<'_, T, Gpu>; 2],
    parts: [&mut impl ContiguousMut<Gpu, Item = T>; 3],
    counts: &mut impl ContiguousMut<Gpu, Item = I>,
) -> Result<()> {
    enqueue(stream.into(), &PartitionCall::new(items, predicates, separate(parts)?)?, counts)
}

fn enqueue<I: Index>(
    launch: Launch<'_>,
    call: &PartitionCall<'_>,
    counts: &mut impl ContiguousMut<Gpu, Item = I>,
) -> Result<()> {
    let counts = counts.raw_array_mut()?;
    let job = call.job(counts.span, I::TYPE)?;
    // SAFETY: the job is made of these arrays, and `Predicate::expression` is `unsafe`.
    unsafe { launch.run(Job::Partition(&job), call.arrays().into_iter().chain([("counts", &counts)])) }
}
