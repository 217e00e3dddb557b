//! The outputs of a `unique` on a GPU, whose size the caller fixes, and such a call with its types erased.

use std::fmt;

use ordina_core::{IndexType, KeyType, UniqueArguments, UniqueJob, UniqueLists};

use crate::array::RawArray;
use crate::item::bits;
use crate::{Array, ArrayMut, ContiguousMut, Index, Key, Result, UniqueOptions};

type Output<'a, T, M> = &'a mut dyn ArrayMut<M, Item = T>;

/// Where `unique` on a GPU writes the lists that [`Unique`](crate::Unique) describes. It computes only those that are given.
///
/// The values decide the *size*, which is the number of results that there is room for. Any more are left out, but the
/// length counts them and the inverse refers to them.
#[must_use]
pub struct UniqueOutputs<'a, K, I, M> {
    values: Output<'a, K, M>,
    length: Output<'a, I, M>,
    index: Option<Output<'a, I, M>>,
    inverse: Option<Output<'a, I, M>>,
    counts: Option<Output<'a, I, M>>,
    fill: Option<K>,
}

impl<'a, K: Key, I: Index, M> UniqueOutputs<'a, K, I, M> {
    /// `length` has one item, which receives the number of results.
    ///
    /// With an axis, `values` is a row-major array of the input's shape, but with the size along that axis. If the
    /// slices are empty, so is `values`, and the size is the length of the index or the counts.
    pub fn new(
        values: &'a mut impl ContiguousMut<M, Item = K>,
        length: &'a mut impl ContiguousMut<M, Item = I>,
    ) -> Self {
        Self { values, length, index: None, inverse: None, counts: None, fill: None }
    }

    /// Also writes where each result first occurs. Its length is the size.
    pub fn index(self, index: &'a mut impl ContiguousMut<M, Item = I>) -> Self {
        Self { index: Some(index), ..self }
    }

    /// Also writes which result each item or slice of the input is. It has one item for each.
    pub fn inverse(self, inverse: &'a mut impl ContiguousMut<M, Item = I>) -> Self {
        Self { inverse: Some(inverse), ..self }
    }

    /// Also writes how often each result occurs. Its length is the size.
    pub fn counts(self, counts: &'a mut impl ContiguousMut<M, Item = I>) -> Self {
        Self { counts: Some(counts), ..self }
    }

    /// Pads the values with `fill`, and the index and the counts with zeros. Without it, spare room is left alone.
    pub fn fill(self, fill: K) -> Self {
        Self { fill: Some(fill), ..self }
    }
}

impl<K, I, M> fmt::Debug for UniqueOutputs<'_, K, I, M> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("UniqueOutputs").finish_non_exhaustive()
    }
}

/// The borrowed arguments with their types erased.
pub(crate) struct UniqueCall<'a> {
    types: (KeyType, IndexType),
    items: RawArray<'a>,
    values: RawArray<'a>,
    /// In the order of [`LIST_NAMES`].
    lists: [Option<RawArray<'a>>; 4],
    fill: Option<u64>,
}

const LIST_NAMES: [&str; 4] = ["index", "inverse", "counts", "length"];

impl<'a> UniqueCall<'a> {
    pub fn new<K: Key, I: Index, M>(
        items: &'a impl Array<M, Item = K>,
        outputs: &'a mut UniqueOutputs<'_, K, I, M>,
    ) -> Result<Self> {
        let UniqueOutputs { values, length, index, inverse, counts, fill } = outputs;
        let raw_array =
            |list: &'a mut Option<Output<'_, I, M>>| list.as_mut().map(|list| list.raw_array_mut()).transpose();
        let lists = [raw_array(index)?, raw_array(inverse)?, raw_array(counts)?, Some(length.raw_array_mut()?)];
        Ok(Self {
            types: (K::TYPE, I::TYPE),
            items: items.raw_array()?,
            values: values.raw_array_mut()?,
            lists,
            fill: fill.map(bits::<KeyType, _>),
        })
    }

    pub fn job(&self, options: UniqueOptions, is_consecutive: bool) -> Result<(UniqueJob, UniqueLists)> {
        let [index, inverse, counts, length] = self.lists.each_ref().map(|list| list.as_ref().map(|raw| raw.span));
        let job = UniqueArguments {
            key: self.types.0,
            items: self.items.strided(),
            options,
            is_consecutive,
            index: self.types.1,
            wants_index: index.is_some(),
            wants_counts: counts.is_some(),
            inverse,
        }
        .check()?;
        let values = self.values.span;
        let size = values.len.checked_div(job.width).unwrap_or(index.or(counts).map_or(0, |list| list.len));
        let lists = job.check_lists(UniqueLists { size, values, index, counts, length, fill: self.fill })?;
        Ok((job, lists))
    }

    /// Each array, under the name that errors give it.
    pub fn arrays(&self) -> impl Iterator<Item = (&'static str, &RawArray<'a>)> + Clone {
        let named = LIST_NAMES.into_iter().zip(&self.lists).filter_map(|(name, list)| Some((name, list.as_ref()?)));
        [("items", &self.items), ("values", &self.values)].into_iter().chain(named)
    }
}
