//! The three-way partition on host memory, and its borrowed arguments for both back ends.

use ordina_core::{Backend, IndexType, Job, KeyType, PartitionArguments, PartitionJob, Parts, RawPredicate, Span};
use ordina_cpu::Cpu;

use crate::array::RawArray;
use crate::item::bits;
use crate::{Array, ArrayMut, ContiguousMut, Index, Predicate, Result};

/// Writes the items that pass the first predicate, then those that pass only the second, then the rest. Returns the
/// three lengths.
///
/// Each part keeps the input's order, which for several axes is row-major. Items are any `Copy` type that has a size.
///
/// ```
/// use ordina::{Comparison, Predicate};
///
/// let (items, mut values) = ([7, 1, 5, 9, 5, 0], [0; 6]);
/// let (below, equal) = (Predicate::compare(Comparison::Less, 5), Predicate::closure(|&item| item == 5));
/// assert_eq!(ordina::partition3(&items, [&below, &equal], &mut values)?, [2, 2, 2]);
/// assert_eq!(values, [1, 0, 5, 5, 7, 9]);
/// # Ok::<(), ordina::Error>(())
/// ```
///
/// # Errors
///
/// If a length or a mask's shape is not that of the items, or memory runs out. Nothing has been written then.
pub fn partition3<T: Copy + Send + Sync>(
    items: &(impl Array<Item = T> + ?Sized),
    predicates: [&Predicate<'_, T>; 2],
    values: &mut (impl ContiguousMut<Item = T> + ?Sized),
) -> Result<[usize; 3]> {
    let parts = Parts::Joined { values: values.raw_array_mut()?, indices: None };
    run::<i64>(&PartitionCall::new(items, predicates, parts)?)
}

/// Does [`partition3`], and writes each item's position in the input too.
///
/// # Errors
///
/// As for [`partition3`], and if the indices are `i32` and there are more than 2^31 - 1.
pub fn partition3_with_indices<T: Copy + Send + Sync, I: Index>(
    items: &(impl Array<Item = T> + ?Sized),
    predicates: [&Predicate<'_, T>; 2],
    values: &mut (impl ContiguousMut<Item = T> + ?Sized),
    indices: &mut (impl ContiguousMut<Item = I> + ?Sized),
) -> Result<[usize; 3]> {
    let parts = Parts::Joined { values: values.raw_array_mut()?, indices: Some(indices.raw_array_mut()?) };
    run::<I>(&PartitionCall::new(items, predicates, parts)?)
}

/// Does [`partition3`] in one pass through memory, by writing each part to the start of an array of its own.
///
/// Each array has the length of the input, and the items past its part are left alone.
///
/// ```
/// use ordina::Predicate;
///
/// let points = [(0.5f32, 'a'), (7.0, 'b'), (2.0, 'c'), (0.1, 'd')];
/// let within = |limit| Predicate::closure(move |point: &(f32, char)| point.0 < limit);
/// let [mut near, mut middle, mut far] = [points; 3];
/// let counts = ordina::partition3_apart(&points, [&within(1.0), &within(5.0)], [&mut near, &mut middle, &mut far])?;
/// assert_eq!(near[..counts[0]], [(0.5, 'a'), (0.1, 'd')]);
/// # Ok::<(), ordina::Error>(())
/// ```
///
/// # Errors
///
/// As for [`partition3`].
pub fn partition3_apart<T: Copy + Send + Sync>(
    items: &(impl Array<Item = T> + ?Sized),
    predicates: [&Predicate<'_, T>; 2],
    parts: [&mut (impl ContiguousMut<Item = T> + ?Sized); 3],
) -> Result<[usize; 3]> {
    run::<i64>(&PartitionCall::new(items, predicates, separate(parts)?)?)
}

fn run<I: Index>(call: &PartitionCall<'_>) -> Result<[usize; 3]> {
    let mut counts = [I::default(); 3];
    let job = call.job(counts.raw_array_mut()?.span, I::TYPE)?;
    // SAFETY: `call` borrows every array from the host, and the outputs exclusively. Its closures are for its items.
    unsafe { Cpu::default().run(Job::Partition(&job), None) }?;
    Ok(counts.map(|count| bits::<IndexType, _>(count) as usize))
}

pub(crate) fn separate<'a, M>(parts: [&'a mut (impl ContiguousMut<M> + ?Sized); 3]) -> Result<Parts<RawArray<'a>>> {
    let [first, second, rest] = parts;
    Ok(Parts::Separate([first.raw_array_mut()?, second.raw_array_mut()?, rest.raw_array_mut()?]))
}

/// A partition's borrowed arguments with their types erased.
pub(crate) struct PartitionCall<'a> {
    items: RawArray<'a>,
    item_bytes: usize,
    key: Option<KeyType>,
    tests: [RawPredicate<'a, RawArray<'a>>; 2],
    parts: Parts<RawArray<'a>>,
}

impl<'a> PartitionCall<'a> {
    pub fn new<T: Copy, M>(
        items: &'a (impl Array<M, Item = T> + ?Sized),
        [first, second]: [&'a Predicate<'_, T, M>; 2],
        parts: Parts<RawArray<'a>>,
    ) -> Result<Self> {
        const { assert!(size_of::<T>() > 0, "items without a size cannot be partitioned") };
        let (key, tests) = (first.key().or(second.key()), [first.raw_array()?, second.raw_array()?]);
        Ok(Self { items: items.raw_array()?, item_bytes: size_of::<T>(), key, tests, parts })
    }

    pub fn job(&self, counts: Span, index: IndexType) -> Result<PartitionJob<'_>> {
        let Self { item_bytes, key, .. } = *self;
        let tests = self.tests.each_ref().map(|test| test.map(RawArray::strided));
        let parts = match &self.parts {
            Parts::Joined { values, indices } => {
                Parts::Joined { values: values.span, indices: indices.as_ref().map(|indices| indices.span) }
            }
            Parts::Separate(parts) => Parts::Separate(parts.each_ref().map(|part| part.span)),
        };
        PartitionArguments { items: self.items.strided(), item_bytes, key, tests, parts, counts, index }.check()
    }

    /// Each array, under the name that errors give it.
    pub fn arrays(&self) -> Vec<(&'static str, &RawArray<'a>)> {
        let mut arrays = vec![("items", &self.items)];
        let tests = ["first", "second"].into_iter().zip(&self.tests);
        arrays.extend(tests.filter_map(|(name, test)| Some((name, test.array()?))));
        match &self.parts {
            Parts::Joined { values, indices } => {
                arrays.push(("values", values));
                arrays.extend(indices.iter().map(|indices| ("indices", indices)));
            }
            Parts::Separate(parts) => arrays.extend(["parts[0]", "parts[1]", "parts[2]"].into_iter().zip(parts)),
        }
        arrays
    }
}
