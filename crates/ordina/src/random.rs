//! Random permutations on host memory, and what both back ends take from a shuffle's operand.

use std::ops::Range;

use ordina_core::{Backend, Job, LazyJob, RandpermJob, Seed, ShuffleJob, Strided};
use ordina_cpu::Cpu;

use crate::operand::InOut;
use crate::{ArrayMut, Key, Operand, Result};

/// Fills `output` with the numbers from 0 to its length, less one, in an order that `seed` decides.
///
/// Every order is equally likely. A length and a seed give the same one on every device, in every [`Key`] type and in
/// every release. An output with two axes gets an independent permutation in each row. Its row 0 is the permutation of
/// one axis, and no row depends on how many there are.
///
/// ```
/// let mut order = [0u32; 8];
/// ordina::randperm(&mut order, 42)?;
/// assert_eq!(order, [1, 6, 7, 5, 4, 2, 3, 0]);
/// # Ok::<(), ordina::Error>(())
/// ```
///
/// # Errors
///
/// If the type cannot hold each of those numbers exactly, `output` does not have one axis or two, or memory runs out.
/// Nothing has been written then.
pub fn randperm<K: Key>(output: &mut (impl ArrayMut<Item = K> + ?Sized), seed: u64) -> Result<()> {
    let output = output.raw_array_mut()?;
    let job = RandpermJob::new(output.strided(), K::TYPE, Seed::Value(seed))?;
    // SAFETY: the output is borrowed exclusively, from the host.
    unsafe { Cpu::default().run(Job::Randperm(&job), None) }
}

/// Writes some `positions` of a pseudo-random permutation of `0..n`, in time that depends only on how many they are.
///
/// It is another order than [`randperm`]'s, and not exactly uniform. It too is the same on every device and in every
/// release.
///
/// ```
/// let mut batch = [0u64; 3];
/// ordina::lazy_randperm(1_000_000_000_000, 500..503, &mut batch, 42)?;
/// assert_eq!(batch, [496579602194, 157268848035, 558763417881]);
/// # Ok::<(), ordina::Error>(())
/// ```
///
/// # Errors
///
/// If `n` is 2^63 or more, `positions` is reversed or reaches past it, `output` does not have one item for each, or its
/// type cannot hold every number below `n` exactly. Nothing has been written then.
pub fn lazy_randperm<K: Key>(
    n: u64,
    positions: Range<u64>,
    output: &mut (impl ArrayMut<Item = K> + ?Sized),
    seed: u64,
) -> Result<()> {
    let output = output.raw_array_mut()?;
    let job = LazyJob::new(n, positions, output.strided(), K::TYPE, Seed::Value(seed))?;
    // SAFETY: the output is borrowed exclusively, from the host.
    unsafe { Cpu::default().run(Job::LazyRandperm(&job), None) }
}

/// Reorders `items` by [`randperm`]: the result's item `i` is the input's item `permutation[i]`.
///
/// Items are any `Copy` type that has a size, along one axis. To shuffle rows of `N` numbers, take them as `[T; N]`.
///
/// ```
/// let mut letters = ['a', 'b', 'c', 'd', 'e', 'f', 'g', 'h'];
/// ordina::shuffle(&mut letters, 42)?;
/// assert_eq!(String::from_iter(letters), "bghfecda");
/// # Ok::<(), ordina::Error>(())
/// ```
///
/// # Errors
///
/// If the arrays do not have one axis and one length, or memory runs out. Nothing has been written then.
pub fn shuffle<T: Copy + Send + Sync>(mut items: impl Operand<Item = T>, seed: u64) -> Result<()> {
    let in_out = items.in_out()?;
    // SAFETY: `in_out` borrows both arrays from the host, and the output exclusively.
    unsafe { Cpu::default().run(Job::Shuffle(&shuffle_job::<T>(&in_out, Seed::Value(seed))?), None) }
}

pub(crate) fn shuffle_job<T>(in_out: &InOut<'_>, seed: Seed<Strided<'_>>) -> Result<ShuffleJob> {
    const { assert!(size_of::<T>() > 0, "items without a size cannot be shuffled") };
    let output = in_out.output().expect("an `Operand` has an output");
    ShuffleJob::new(in_out.input.strided(), output.strided(), size_of::<T>(), seed)
}
