//! Random permutations on a GPU.

use std::ops::Range;

use ordina_core::{Job, LazyJob, RandpermJob};

use super::{Gpu, Launch};
use crate::random::shuffle_job;
use crate::seed::BorrowedSeed;
use crate::{ArrayMut, Key, Operand, Result};

/// A `u64`, or an array that holds one.
pub type Seed<'a> = crate::Seed<'a, Gpu>;

/// Enqueues [`crate::randperm`]. `seed` is a `u64` or a [`Seed`].
///
/// # Errors
///
/// As on the CPU and for [`sort`](super::sort), and if the seed's array does not have one item.
pub fn randperm<'a, K: Key>(
    stream: impl Into<Launch<'a>>,
    output: &mut impl ArrayMut<Gpu, Item = K>,
    seed: impl Into<Seed<'a>>,
) -> Result<()> {
    let (output, seed) = (output.raw_array_mut()?, BorrowedSeed::new(seed.into())?);
    let job = RandpermJob::new(output.strided(), K::TYPE, seed.strided())?;
    // SAFETY: the job is made of these arrays.
    unsafe { stream.into().run(Job::Randperm(&job), [("output", &output)].into_iter().chain(seed.raw())) }
}

/// Enqueues [`crate::lazy_randperm`], which needs no scratch. The seed and the errors are as for [`randperm`].
pub fn lazy_randperm<'a, K: Key>(
    stream: impl Into<Launch<'a>>,
    n: u64,
    positions: Range<u64>,
    output: &mut impl ArrayMut<Gpu, Item = K>,
    seed: impl Into<Seed<'a>>,
) -> Result<()> {
    let (output, seed) = (output.raw_array_mut()?, BorrowedSeed::new(seed.into())?);
    let job = LazyJob::new(n, positions, output.strided(), K::TYPE, seed.strided())?;
    // SAFETY: the job is made of these arrays.
    unsafe { stream.into().run(Job::LazyRandperm(&job), [("output", &output)].into_iter().chain(seed.raw())) }
}

/// Enqueues [`crate::shuffle`]. The seed and the errors are as for [`randperm`].
pub fn shuffle<'a, T: Copy>(
    stream: impl Into<Launch<'a>>,
    mut items: impl Operand<Gpu, Item = T>,
    seed: impl Into<Seed<'a>>,
) -> Result<()> {
    let (in_out, seed) = (items.in_out()?, BorrowedSeed::new(seed.into())?);
    let job = shuffle_job::<T>(&in_out, seed.strided())?;
    let arrays = [("items", &in_out.input), ("shuffled items", in_out.separate_output().unwrap_or(&in_out.input))];
    // SAFETY: the job is made of these arrays.
    unsafe { stream.into().run(Job::Shuffle(&job), arrays.into_iter().chain(seed.raw())) }
}
