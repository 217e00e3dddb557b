//! `unique` and `unique_consecutive` on a GPU, into arrays whose size the caller fixes.

use std::fmt;

use ordina_core::{IndexType, Job, KeyType, UniqueArguments, UniqueLists};

use super::{Gpu, Launch};
use crate::array::RawArray;
use crate::item::bits;
use crate::{Array, ArrayMut, ContiguousMut, Index, Key, Result, UniqueOptions};

type Output<'a, T> = &'a mut dyn ArrayMut<Gpu, Item = T>;

/// Where [`unique()`] writes the lists that [`Unique`](crate::Unique) describes. It computes only those that are given.
///
/// The values decide the *size*, which is the number of results that there is room for. Any more are left out, but the
/// length counts them and the inverse refers to them.
#[must_use]
pub struct UniqueOutputs<'a, K, I> {
    values: Output<'a, K>,
    length: Output<'a, I>,
    index: Option<Output<'a, I>>,
    inverse: Option<Output<'a, I>>,
    counts: Option<Output<'a, I>>,
    fill: Option<K>,
}

impl<'a, K: Key, I: Index> UniqueOutputs<'a, K, I> {
    /// `length` has one item, which receives the number of results.
    ///
    /// With an axis, `values` is a row-major array of the input's shape, but with the size along that axis. If the
    /// slices are empty, so is `values`, and the size is the length of the index or the counts.
    pub fn new(
        values: &'a mut impl ContiguousMut<Gpu, Item = K>,
        length: &'a mut impl ContiguousMut<Gpu, Item = I>,
    ) -> Self {
        Self { values, length, index: None, inverse: None, counts: None, fill: None }
    }

    /// Also writes where each result first occurs. Its length is the size.
    pub fn index(self, index: &'a mut impl ContiguousMut<Gpu, Item = I>) -> Self {
        Self { index: Some(index), ..self }
    }

    /// Also writes which result each item or slice of the input is. It has one item for each.
    pub fn inverse(self, inverse: &'a mut impl ContiguousMut<Gpu, Item = I>) -> Self {
        Self { inverse: Some(inverse), ..self }
    }

    /// Also writes how often each result occurs. Its length is the size.
    pub fn counts(self, counts: &'a mut impl ContiguousMut<Gpu, Item = I>) -> Self {
        Self { counts: Some(counts), ..self }
    }

    /// Pads the values with `fill`, and the index and the counts with zeros. Without it, spare room is left alone.
    pub fn fill(self, fill: K) -> Self {
        Self { fill: Some(fill), ..self }
    }
}

impl<K, I> fmt::Debug for UniqueOutputs<'_, K, I> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("UniqueOutputs").finish_non_exhaustive()
    }
}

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
    UniqueCall::new(items, &mut outputs)?.enqueue(stream.into(), options, false)
}

/// Enqueues [`crate::unique_consecutive`]. The outputs and the errors are as for [`unique()`].
pub fn unique_consecutive<'a, K: Key, I: Index>(
    stream: impl Into<Launch<'a>>,
    items: &impl Array<Gpu, Item = K>,
    mut outputs: UniqueOutputs<'_, K, I>,
    options: UniqueOptions,
) -> Result<()> {
    UniqueCall::new(items, &mut outputs)?.enqueue(stream.into(), options, true)
}

/// The borrowed arguments with their types erased.
struct UniqueCall<'a> {
    types: (KeyType, IndexType),
    items: RawArray<'a>,
    values: RawArray<'a>,
    /// In the order of [`LIST_NAMES`].
    lists: [Option<RawArray<'a>>; 4],
    fill: Option<u64>,
}

const LIST_NAMES: [&str; 4] = ["index", "inverse", "counts", "length"];

impl<'a> UniqueCall<'a> {
    fn new<K: Key, I: Index>(
        items: &'a impl Array<Gpu, Item = K>,
        outputs: &'a mut UniqueOutputs<'_, K, I>,
    ) -> Result<Self> {
        let UniqueOutputs { values, length, index, inverse, counts, fill } = outputs;
        let raw_array =
            |list: &'a mut Option<Output<'_, I>>| list.as_mut().map(|list| list.raw_array_mut()).transpose();
        let lists = [raw_array(index)?, raw_array(inverse)?, raw_array(counts)?, Some(length.raw_array_mut()?)];
        Ok(Self {
            types: (K::TYPE, I::TYPE),
            items: items.raw_array()?,
            values: values.raw_array_mut()?,
            lists,
            fill: fill.map(bits::<KeyType, _>),
        })
    }

    fn enqueue(&self, launch: Launch<'_>, options: UniqueOptions, is_consecutive: bool) -> Result<()> {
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

        let named = LIST_NAMES.into_iter().zip(&self.lists).filter_map(|(name, list)| Some((name, list.as_ref()?)));
        let arrays = [("items", &self.items), ("values", &self.values)].into_iter().chain(named);
        // SAFETY: the job and the lists are made of these arrays. Values are copies of valid items, or the fill.
        unsafe { launch.run(Job::Unique(&job, &lists), arrays) }
    }
}
