//! The three-way partition on a GPU.

use ordina_core::Parts;
use ordina_cuda::partition;

use super::{Device, Gpu, Launch};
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
    let parts = Parts::Joined { values: values.lend_mut()?, indices: None };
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
    let parts = Parts::Joined { values: values.lend_mut()?, indices: Some(indices.lend_mut()?) };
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
    let counts = counts.lend_mut()?;
    let job = call.job(counts.span, I::TYPE)?;
    launch.enqueue(call.loans().into_iter().chain([("counts", &counts)]), |stream, scratch| {
        // SAFETY: the job is made of these loans, and whoever made an expression has vouched for it.
        unsafe { partition::partition3(stream, &job, stream.device().properties(), scratch) }
    })
}

/// Describes a partition, to size the memory for [`with_scratch`](super::Stream::with_scratch).
///
/// The size serves every form of partition and every shorter input. For contiguous arrays it is under a fiftieth of a
/// byte for each item, plus 1 KiB.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct PartitionScratchQuery {
    len: usize,
    item_bytes: usize,
    is_strided: bool,
}

impl PartitionScratchQuery {
    /// For `len` items of type `T`.
    pub fn new<T: Copy>(len: usize) -> Self {
        Self { len, item_bytes: size_of::<T>(), is_strided: false }
    }

    /// For items and masks with any strides, which are copied first.
    pub fn strided(self) -> Self {
        Self { is_strided: true, ..self }
    }

    /// The size on a device, in bytes.
    ///
    /// # Errors
    ///
    /// If no GPU could hold the items.
    pub fn bytes(self, _device: &Device) -> Result<usize> {
        partition::most_scratch_bytes(self.len, self.item_bytes, self.is_strided)
    }
}
