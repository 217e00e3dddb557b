//! Random permutations on a GPU.

use std::fmt;
use std::ops::Range;

use ordina_core::{Job, LazyJob, RandpermJob, Strided};

use super::{Gpu, Launch};
use crate::array::RawArray;
use crate::random::shuffle_job;
use crate::{Array, ArrayMut, Key, Operand, Result};

/// A permutation's seed: made from a `u64`, or by [`Self::on_device`].
#[derive(Clone, Copy)]
#[must_use]
pub struct Seed<'a>(ordina_core::Seed<&'a dyn Array<Gpu, Item = u64>>);

impl<'a> Seed<'a> {
    /// The only item of `array`. It is read when the stream gets there, so a graph's replays can differ.
    pub fn on_device(array: &'a impl Array<Gpu, Item = u64>) -> Self {
        Self(ordina_core::Seed::In(array))
    }
}

impl From<u64> for Seed<'_> {
    fn from(seed: u64) -> Self {
        Self(ordina_core::Seed::Value(seed))
    }
}

impl fmt::Debug for Seed<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            ordina_core::Seed::Value(seed) => write!(formatter, "Seed({seed})"),
            ordina_core::Seed::In(_) => formatter.write_str("Seed(on the device)"),
        }
    }
}

/// A seed whose array, if it has one, is borrowed for a call.
struct BorrowedSeed<'a>(ordina_core::Seed<RawArray<'a>>);

impl<'a> BorrowedSeed<'a> {
    fn new(seed: Seed<'a>) -> Result<Self> {
        Ok(Self(match seed.0 {
            ordina_core::Seed::Value(seed) => ordina_core::Seed::Value(seed),
            ordina_core::Seed::In(array) => ordina_core::Seed::In(array.raw_array()?),
        }))
    }

    fn strided(&self) -> ordina_core::Seed<Strided<'_>> {
        match &self.0 {
            ordina_core::Seed::Value(seed) => ordina_core::Seed::Value(*seed),
            ordina_core::Seed::In(raw) => ordina_core::Seed::In(raw.strided()),
        }
    }

    fn raw(&self) -> Option<(&'static str, &RawArray<'a>)> {
        if let ordina_core::Seed::In(raw) = &self.0 { Some(("seed", raw)) } else { None }
    }
}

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
