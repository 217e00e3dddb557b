//! `unique` and `unique_consecutive` on a GPU, into arrays whose size the caller fixes.

use ordina_core::Job;

use super::{Gpu, Launch};
use crate::unique_call::UniqueCall;
use crate::{Array, Index, Key, Result, UniqueOptions};

/// Where [`unique`] and [`unique_consecutive`] write.
pub type UniqueOutputs<'a, K, I> = crate::UniqueOutputs<'a, K, I, Gpu>;

/// Enqueues [`crate::unique()`]. The number of results stays on the GPU, so it does not wait and can be captured.
///
/// ```no_run
/// use ordina::UniqueOptions;
/// use ordina::cuda::{self, Buffer, Device, Stream, UniqueOutputs};
///
/// let stream = Stream::new(&Device::new(0)?)?;
/// let items = Buffer::from_slice(&stream, &[7, 3, 7, 9, 3])?;
/// let (mut values, mut length) = (Buffer::zeros(&stream, 5)?, Buffer::<i64>::zeros(&stream, 1)?);
/// cuda::unique(&stream, &items, UniqueOutputs::new(&mut values, &mut length).fill(-1), UniqueOptions::new())?;
/// assert_eq!((values.to_vec()?, length.to_vec()?), (vec![3, 7, 9, -1, -1], vec![3]));
/// # Ok::<(), ordina::Error>(())
/// ```
///
/// # Errors
///
/// As on the CPU and for [`sort`](super::sort), and if the values are not a whole number of slices or another output
/// has the wrong length.
pub fn unique<'a, K: Key, I: Index>(
    stream: impl Into<Launch<'a>>,
    items: &impl Array<Gpu, Item = K>,
    mut outputs: UniqueOutputs<'_, K, I>,
    options: UniqueOptions,
) -> Result<()> {
    enqueue(stream.into(), &UniqueCall::new(items, &mut outputs)?, options, false)
}

/// Enqueues [`crate::unique_consecutive`]. The outputs and the errors are as for [`unique()`].
pub fn unique_consecutive<'a, K: Key, I: Index>(
    stream: impl Into<Launch<'a>>,
    items: &impl Array<Gpu, Item = K>,
    mut outputs: UniqueOutputs<'_, K, I>,
    options: UniqueOptions,
) -> Result<()> {
    enqueue(stream.into(), &UniqueCall::new(items, &mut outputs)?, options, true)
}

fn enqueue(launch: Launch<'_>, call: &UniqueCall<'_>, options: UniqueOptions, is_consecutive: bool) -> Result<()> {
    let (job, lists) = call.job(options, is_consecutive)?;
    // SAFETY: the job and the lists are made of these arrays. Values are copies of valid items, or the fill.
    unsafe { launch.run(Job::Unique(&job, &lists), call.arrays()) }
}
