//! Sorting on NVIDIA GPUs, with the names and results of the CPU's functions.
//!
//! ```no_run
//! use ordina::cuda::{self, Buffer, Device, Stream};
//!
//! let stream = Stream::new(&Device::new(0)?)?;
//! let mut keys = Buffer::from_slice(&stream, &[3.0f32, 1.0, 2.0])?;
//! cuda::sort(&stream, &mut keys, ordina::SortOptions::new())?;
//! assert_eq!(keys.to_vec()?, [1.0, 2.0, 3.0]);
//! # Ok::<(), ordina::Error>(())
//! ```
//!
//! # Streams
//!
//! A call enqueues its work on the stream that it is given, and returns without waiting, except to compile or load a
//! kernel on its first use, or to check a segmented sort's offsets. It leaves the current context as it found it.
//!
//! Every array has a stream too. If that is another one, the call runs after the work that it holds, and its later
//! work runs after the call.
//!
//! # Graphs
//!
//! A call can be captured into a CUDA graph and replayed on new data. Under capture, an array's stream is left alone
//! unless it is being captured too, so order each replay against it yourself. A graph holds bare addresses, so
//! whoever launches it must keep its arrays alive and unborrowed until the last replay ends.

mod buffer;
#[cfg(feature = "cudarc-019")]
mod cudarc;
mod device;
mod launch;
mod lexsort;
mod partition;
mod random;
mod scratch;
mod topk;
mod unique;

pub use buffer::{Buffer, View, ViewMut};
pub use device::{Device, Stream};
pub use launch::Launch;
pub use lexsort::{LexsortScratchQuery, lexsort};
pub use partition::{PartitionScratchQuery, partition3, partition3_apart, partition3_with_indices};
pub use random::{RandomScratchQuery, Seed, lazy_randperm, randperm, shuffle};
pub use scratch::ScratchQuery;
pub use topk::{TopkScratchQuery, topk};
pub use unique::{UniqueOutputs, UniqueScratchQuery, unique, unique_consecutive};

use crate::call::{Offsets, SortCall};
use crate::{Array, ArrayMut, Index, Key, KeyOperand, Operand, OptionalOperand, Result, SortOptions};

/// Marks arrays in a GPU's memory, as [`Host`](crate::Host) marks those in the host's.
#[derive(Debug)]
pub enum Gpu {}

/// Enqueues [`crate::sort`] on `stream`, which is a `&Stream` or the result of [`Stream::with_scratch`].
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
