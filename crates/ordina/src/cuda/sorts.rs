//! Sorts on a GPU.

use ordina_core::Job;

use super::{Gpu, Launch};
use crate::sort_call::{Offsets, SortCall};
use crate::{Array, ArrayMut, Index, Key, KeyOperand, Operand, OptionalOperand, Result, SortOptions};

/// Enqueues [`crate::sort`] on `stream`, which is a `&Stream` or the result of
/// [`Stream::with_scratch`](super::Stream::with_scratch).
///
/// # Errors
///
/// As on the CPU, and if an array is on another GPU, the scratch is too small, NVRTC is missing or CUDA fails. Only the
/// last can come after a write.
pub fn sort<'a>(
    stream: impl Into<Launch<'a>>,
    mut keys: impl Operand<Gpu, Item: Key>,
    options: SortOptions,
) -> Result<()> {
    stream.into().sort(&SortCall::new(&mut keys, options)?)
}

/// Enqueues [`crate::argsort`]. `stream` and the errors are as for [`sort`].
pub fn argsort<'a>(
    stream: impl Into<Launch<'a>>,
    mut keys: &impl Array<Gpu, Item: Key>,
    indices: &mut impl ArrayMut<Gpu, Item: Index>,
    options: SortOptions,
) -> Result<()> {
    stream.into().sort(&SortCall::new(&mut keys, options)?.with_indices(indices)?)
}

/// Enqueues [`crate::sort_with_indices`]. `stream` and the errors are as for [`sort`].
pub fn sort_with_indices<'a>(
    stream: impl Into<Launch<'a>>,
    mut keys: impl Operand<Gpu, Item: Key>,
    indices: &mut impl ArrayMut<Gpu, Item: Index>,
    options: SortOptions,
) -> Result<()> {
    stream.into().sort(&SortCall::new(&mut keys, options)?.with_indices(indices)?)
}

/// Enqueues [`crate::sort_pairs`]. `stream` and the errors are as for [`sort`].
pub fn sort_pairs<'a>(
    stream: impl Into<Launch<'a>>,
    mut keys: impl KeyOperand<Gpu, Item: Key>,
    mut values: impl Operand<Gpu>,
    options: SortOptions,
) -> Result<()> {
    stream.into().sort(&SortCall::new(&mut keys, options)?.with_values(&mut values)?)
}

/// Enqueues [`crate::segmented_sort`], after waiting for the stream to check the offsets.
///
/// ```no_run
/// use ordina::cuda::{self, Buffer, Device, Stream};
///
/// let stream = Stream::new(&Device::new(0)?)?;
/// let mut keys = Buffer::from_slice(&stream, &[5u32, 3, 9, 8, 7])?;
/// let offsets = Buffer::from_slice(&stream, &[0i32, 2, 5])?;
/// cuda::segmented_sort(&stream, &mut keys, &offsets, (), ordina::SortOptions::new())?;
/// assert_eq!(keys.to_vec()?, [3, 5, 7, 8, 9]);
/// # Ok::<(), ordina::Error>(())
/// ```
///
/// # Errors
///
/// As on the CPU and for [`sort`], and if the stream is being captured. [`segmented_sort_unchecked`] can be captured.
pub fn segmented_sort<'a, Keys: KeyOperand<Gpu, Item: Key>>(
    stream: impl Into<Launch<'a>>,
    mut keys: Keys,
    offsets: &impl Array<Gpu, Item: Index>,
    mut values: impl OptionalOperand<Keys, Gpu>,
    options: SortOptions,
) -> Result<()> {
    let call = SortCall::new(&mut keys, options)?.with_any_values(&mut values)?;
    stream.into().sort_segments(&call, &Offsets::checked(offsets)?)
}

/// Enqueues [`crate::segmented_argsort`]. The wait and the errors are as for [`segmented_sort`].
pub fn segmented_argsort<'a>(
    stream: impl Into<Launch<'a>>,
    mut keys: &impl Array<Gpu, Item: Key>,
    offsets: &impl Array<Gpu, Item: Index>,
    indices: &mut impl ArrayMut<Gpu, Item: Index>,
    options: SortOptions,
) -> Result<()> {
    stream.into().sort_segments(&SortCall::new(&mut keys, options)?.with_indices(indices)?, &Offsets::checked(offsets)?)
}

/// [`segmented_sort`] without the check of the offsets' values, so it does not wait and can be captured.
///
/// # Safety
///
/// Bad offsets touch no memory but the outputs, and leave any bits in those. So either the offsets are good, at every
/// replay too, or all bit patterns are valid for the keys and values that are written, as they are for numbers.
pub unsafe fn segmented_sort_unchecked<'a, Keys: KeyOperand<Gpu, Item: Key>>(
    stream: impl Into<Launch<'a>>,
    mut keys: Keys,
    offsets: &impl Array<Gpu, Item: Index>,
    mut values: impl OptionalOperand<Keys, Gpu>,
    options: SortOptions,
) -> Result<()> {
    let call = SortCall::new(&mut keys, options)?.with_any_values(&mut values)?;
    stream.into().sort_segments(&call, &Offsets::unchecked(offsets)?)
}

/// [`segmented_argsort`] without the check of the offsets' values, so it does not wait and can be captured.
///
/// Bad offsets touch no memory but `indices`, which may then hold any numbers.
pub fn segmented_argsort_unchecked<'a>(
    stream: impl Into<Launch<'a>>,
    mut keys: &impl Array<Gpu, Item: Key>,
    offsets: &impl Array<Gpu, Item: Index>,
    indices: &mut impl ArrayMut<Gpu, Item: Index>,
    options: SortOptions,
) -> Result<()> {
    let call = SortCall::new(&mut keys, options)?.with_indices(indices)?;
    stream.into().sort_segments(&call, &Offsets::unchecked(offsets)?)
}

impl Launch<'_> {
    fn sort(self, call: &SortCall<'_>) -> Result<()> {
        // SAFETY: the job is made of these arrays.
        unsafe { self.run(Job::Rows(&call.rows()?), call.arrays()) }
    }

    fn sort_segments(self, call: &SortCall<'_>, offsets: &Offsets<'_>) -> Result<()> {
        let arrays = call.arrays().chain([("offsets", &offsets.raw)]);
        // SAFETY: the job is made of these arrays.
        unsafe { self.run(Job::Segments(&call.segments(offsets)?), arrays) }
    }
}
