//! The operations. Each only names the types: the back end's checks and shaders are those of every type.

use std::ops::Range;

use ordina_core::{Job, LazyJob, Parts, RandpermJob, error};

use super::{Launch, Seed, UniqueOutputs, Wgpu};
use crate::lexsort::LexsortCall;
use crate::partition::{PartitionCall, separate};
use crate::random::shuffle_job;
use crate::seed::BorrowedSeed;
use crate::select_call::{Call, Extent};
use crate::sort_call::{Offsets, SortCall};
use crate::unique_call::UniqueCall;
use crate::{Array, ArrayMut, ContiguousMut, Index, Key, KeyOperand, KthOptions, LexKey, Operand, OptionalOperand};
use crate::{Predicate, Result, SearchOptions, SortOptions, TopkOptions, UniqueOptions};

/// Records [`sort`](crate::sort).
pub fn sort(launch: Launch<'_>, mut keys: impl Operand<Wgpu, Item: Key>, options: SortOptions) -> Result<()> {
    launch.sort(&SortCall::new(&mut keys, options)?)
}

/// Records [`argsort`](crate::argsort).
pub fn argsort(
    launch: Launch<'_>,
    mut keys: &impl Array<Wgpu, Item: Key>,
    indices: &mut impl ArrayMut<Wgpu, Item: Index>,
    options: SortOptions,
) -> Result<()> {
    launch.sort(&SortCall::new(&mut keys, options)?.with_indices(indices)?)
}

/// Records [`sort_with_indices`](crate::sort_with_indices).
pub fn sort_with_indices(
    launch: Launch<'_>,
    mut keys: impl Operand<Wgpu, Item: Key>,
    indices: &mut impl ArrayMut<Wgpu, Item: Index>,
    options: SortOptions,
) -> Result<()> {
    launch.sort(&SortCall::new(&mut keys, options)?.with_indices(indices)?)
}

/// Records [`sort_pairs`](crate::sort_pairs).
pub fn sort_pairs(
    launch: Launch<'_>,
    mut keys: impl KeyOperand<Wgpu, Item: Key>,
    mut values: impl Operand<Wgpu>,
    options: SortOptions,
) -> Result<()> {
    launch.sort(&SortCall::new(&mut keys, options)?.with_values(&mut values)?)
}

/// Records a sort of only the first keys, and of their values unless those are `()`. The arrays have one axis.
///
/// Their number is the only item of `length`, which is read when the commands run. More than the arrays hold counts as
/// all. Nothing after those items is written.
pub fn sort_prefix<Keys: KeyOperand<Wgpu, Item: Key>>(
    launch: Launch<'_>,
    mut keys: Keys,
    length: &impl Array<Wgpu, Item = u32>,
    mut values: impl OptionalOperand<Keys, Wgpu>,
    options: SortOptions,
) -> Result<()> {
    let (call, length) = (SortCall::new(&mut keys, options)?.with_any_values(&mut values)?, length.raw_array()?);
    length.strided().check_shape("length", &[1])?;
    if let Some((name, array)) = call.arrays().find(|(_, array)| array.strided().shape.len() != 1) {
        return Err(error::rank(name, array.strided().shape.len(), 1, 1));
    }
    let (job, arrays) = (call.rows()?, call.arrays().chain([("length", &length)]));
    launch.with_backend(arrays, |backend| backend.record_prefix(&job, length.span.address))
}

/// Records [`segmented_sort`](crate::segmented_sort). Checking the offsets would need a wait, so bad ones give unspecified
/// results, within the outputs.
pub fn segmented_sort<Keys: KeyOperand<Wgpu, Item: Key>>(
    launch: Launch<'_>,
    mut keys: Keys,
    offsets: &impl Array<Wgpu, Item: Index>,
    mut values: impl OptionalOperand<Keys, Wgpu>,
    options: SortOptions,
) -> Result<()> {
    launch
        .sort_segments(&SortCall::new(&mut keys, options)?.with_any_values(&mut values)?, &Offsets::unchecked(offsets)?)
}

/// Records [`segmented_argsort`](crate::segmented_argsort). As in [`segmented_sort`], the offsets are not checked.
pub fn segmented_argsort(
    launch: Launch<'_>,
    mut keys: &impl Array<Wgpu, Item: Key>,
    offsets: &impl Array<Wgpu, Item: Index>,
    indices: &mut impl ArrayMut<Wgpu, Item: Index>,
    options: SortOptions,
) -> Result<()> {
    launch.sort_segments(&SortCall::new(&mut keys, options)?.with_indices(indices)?, &Offsets::unchecked(offsets)?)
}

/// Records [`lexsort`](crate::lexsort()).
pub fn lexsort(
    launch: Launch<'_>,
    keys: &[LexKey<'_, Wgpu>],
    indices: &mut impl ContiguousMut<Wgpu, Item: Index>,
) -> Result<()> {
    let call = LexsortCall::new(keys, indices)?;
    launch.run(Job::Lexsort(&call.job), call.arrays())
}

/// Records [`topk`](crate::topk).
pub fn topk<K: Key>(
    launch: Launch<'_>,
    keys: &impl Array<Wgpu, Item = K>,
    k: usize,
    sorted_keys: &mut impl ArrayMut<Wgpu, Item = K>,
    indices: &mut impl ArrayMut<Wgpu, Item: Index>,
    options: TopkOptions,
) -> Result<()> {
    launch.select(&Call::topk(keys, Extent::Whole, k, sorted_keys, indices, options)?)
}

/// Records [`kth`](crate::kth).
pub fn kth<K: Key>(
    launch: Launch<'_>,
    keys: &impl Array<Wgpu, Item = K>,
    positions: &[usize],
    values: &mut impl ContiguousMut<Wgpu, Item = K>,
    indices: &mut impl ContiguousMut<Wgpu, Item: Index>,
    options: KthOptions,
) -> Result<()> {
    launch.select(&Call::kth(keys, positions, values, indices, options)?)
}

/// Records [`searchsorted`](crate::searchsorted).
pub fn searchsorted<K: Key>(
    launch: Launch<'_>,
    sorted_keys: &impl Array<Wgpu, Item = K>,
    values: &impl Array<Wgpu, Item = K>,
    indices: &mut impl ContiguousMut<Wgpu, Item: Index>,
    options: SearchOptions,
) -> Result<()> {
    launch.select(&Call::searchsorted(sorted_keys, values, indices, options)?)
}

/// Records [`partition3`](crate::partition3), which writes the parts' three lengths to `counts`.
pub fn partition3<T: Copy>(
    launch: Launch<'_>,
    items: &impl Array<Wgpu, Item = T>,
    predicates: [&Predicate<'_, T, Wgpu>; 2],
    values: &mut impl ContiguousMut<Wgpu, Item = T>,
    counts: &mut impl ContiguousMut<Wgpu, Item: Index>,
) -> Result<()> {
    let parts = Parts::Joined { values: values.raw_array_mut()?, indices: None };
    launch.partition(&PartitionCall::new(items, predicates, parts)?, counts)
}

/// The same with each item's position in the input.
pub fn partition3_with_indices<T: Copy, I: Index>(
    launch: Launch<'_>,
    items: &impl Array<Wgpu, Item = T>,
    predicates: [&Predicate<'_, T, Wgpu>; 2],
    values: &mut impl ContiguousMut<Wgpu, Item = T>,
    indices: &mut impl ContiguousMut<Wgpu, Item = I>,
    counts: &mut impl ContiguousMut<Wgpu, Item = I>,
) -> Result<()> {
    let parts = Parts::Joined { values: values.raw_array_mut()?, indices: Some(indices.raw_array_mut()?) };
    launch.partition(&PartitionCall::new(items, predicates, parts)?, counts)
}

/// The same into three arrays, each with room for all the items.
pub fn partition3_apart<T: Copy>(
    launch: Launch<'_>,
    items: &impl Array<Wgpu, Item = T>,
    predicates: [&Predicate<'_, T, Wgpu>; 2],
    parts: [&mut impl ContiguousMut<Wgpu, Item = T>; 3],
    counts: &mut impl ContiguousMut<Wgpu, Item: Index>,
) -> Result<()> {
    launch.partition(&PartitionCall::new(items, predicates, separate(parts)?)?, counts)
}

/// Records [`unique`](crate::unique()), into outputs whose size is fixed.
pub fn unique<K: Key, I: Index>(
    launch: Launch<'_>,
    items: &impl Array<Wgpu, Item = K>,
    mut outputs: UniqueOutputs<'_, K, I>,
    options: UniqueOptions,
) -> Result<()> {
    launch.unique(&UniqueCall::new(items, &mut outputs)?, options, false)
}

/// Records [`unique_consecutive`](crate::unique_consecutive), into outputs whose size is fixed.
pub fn unique_consecutive<K: Key, I: Index>(
    launch: Launch<'_>,
    items: &impl Array<Wgpu, Item = K>,
    mut outputs: UniqueOutputs<'_, K, I>,
    options: UniqueOptions,
) -> Result<()> {
    launch.unique(&UniqueCall::new(items, &mut outputs)?, options, true)
}

/// Records [`randperm`](crate::randperm).
pub fn randperm<'a, K: Key>(
    launch: Launch<'_>,
    output: &mut impl ArrayMut<Wgpu, Item = K>,
    seed: impl Into<Seed<'a>>,
) -> Result<()> {
    let (output, seed) = (output.raw_array_mut()?, BorrowedSeed::new(seed.into())?);
    let job = RandpermJob::new(output.strided(), K::TYPE, seed.strided())?;
    launch.run(Job::Randperm(&job), [("output", &output)].into_iter().chain(seed.raw()))
}

/// Records [`lazy_randperm`](crate::lazy_randperm).
pub fn lazy_randperm<'a, K: Key>(
    launch: Launch<'_>,
    n: u64,
    positions: Range<u64>,
    output: &mut impl ArrayMut<Wgpu, Item = K>,
    seed: impl Into<Seed<'a>>,
) -> Result<()> {
    let (output, seed) = (output.raw_array_mut()?, BorrowedSeed::new(seed.into())?);
    let job = LazyJob::new(n, positions, output.strided(), K::TYPE, seed.strided())?;
    launch.run(Job::LazyRandperm(&job), [("output", &output)].into_iter().chain(seed.raw()))
}

/// Records [`shuffle`](crate::shuffle).
pub fn shuffle<'a, T: Copy>(
    launch: Launch<'_>,
    mut items: impl Operand<Wgpu, Item = T>,
    seed: impl Into<Seed<'a>>,
) -> Result<()> {
    let (in_out, seed) = (items.in_out()?, BorrowedSeed::new(seed.into())?);
    let job = shuffle_job::<T>(&in_out, seed.strided())?;
    let arrays = [("items", &in_out.input), ("shuffled items", in_out.separate_output().unwrap_or(&in_out.input))];
    launch.run(Job::Shuffle(&job), arrays.into_iter().chain(seed.raw()))
}

impl Launch<'_> {
    fn sort(self, call: &SortCall<'_>) -> Result<()> {
        self.run(Job::Rows(&call.rows()?), call.arrays())
    }

    fn sort_segments(self, call: &SortCall<'_>, offsets: &Offsets<'_>) -> Result<()> {
        self.run(Job::Segments(&call.segments(offsets)?), call.arrays().chain([("offsets", &offsets.raw)]))
    }

    fn select(self, call: &Call<'_>) -> Result<()> {
        self.run(call.job(), call.arrays())
    }

    fn partition<I: Index>(
        self,
        call: &PartitionCall<'_>,
        counts: &mut impl ContiguousMut<Wgpu, Item = I>,
    ) -> Result<()> {
        let counts = counts.raw_array_mut()?;
        self.run(
            Job::Partition(&call.job(counts.span, I::TYPE)?),
            call.arrays().into_iter().chain([("counts", &counts)]),
        )
    }

    fn unique(self, call: &UniqueCall<'_>, options: UniqueOptions, is_consecutive: bool) -> Result<()> {
        let (job, lists) = call.job(options, is_consecutive)?;
        self.run(Job::Unique(&job, &lists), call.arrays())
    }
}
