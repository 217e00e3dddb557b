//! Asking how much scratch a call needs, before any array exists.

use ordina_core::{ExtentQuery, Operation, PayloadType, Query, SortQuery, UniqueQuery, kth_axes, quantile_axes};

use super::Device;
use crate::{Index, Key, KthOptions, QuantileOptions, Result, SortOptions, TopkOptions, UniqueExtras, UniqueOptions};

/// Describes a call by its types, shape and options, to size the memory for
/// [`with_scratch`](super::Stream::with_scratch).
///
/// Each constructor has the name of its call. The size is for that shape alone, except where one says otherwise, and
/// for dense row-major arrays unless [`Self::strided`] is added.
///
/// ```no_run
/// use ordina::cuda::{Device, ScratchQuery};
/// use ordina::{SortOptions, UniqueExtras, UniqueOptions};
///
/// let (device, options) = (Device::new(0)?, SortOptions::new());
/// let rows = ScratchQuery::argsort::<f32, i64>(&[256, 131_072], options).bytes(&device)?;
/// let ragged = ScratchQuery::segmented_sort::<u32, u32>(1_000_000, 2_000, options).strided().bytes(&device)?;
/// let by_two_keys = ScratchQuery::lexsort::<i64>(1_000_000).key::<f32>().key::<u8>().bytes(&device)?;
///
/// let (extras, options) = (UniqueExtras::new().inverse(), UniqueOptions::new().axis(0));
/// let voxels = ScratchQuery::unique::<i32, _>(&[1_000_000, 3], extras, options).bytes(&device)?;
/// # Ok::<(), ordina::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct ScratchQuery(Query);

impl ScratchQuery {
    /// For [`sort`](super::sort).
    ///
    /// With one axis and no strides, the size of this query and of the next three also serves every shorter input. It
    /// is then at most one copy of the keys and values, plus 10%, plus 16 MiB, and one more copy of keys that are not
    /// written.
    pub fn sort<K: Key>(shape: &[usize], options: SortOptions) -> Self {
        Self::new(shape, Operation::Sort(sort::<K>(PayloadType::None, options)))
    }

    /// For [`argsort`](super::argsort).
    pub fn argsort<K: Key, I: Index>(shape: &[usize], options: SortOptions) -> Self {
        Self::sort_with_indices::<K, I>(shape, options).keys_declined()
    }

    /// For [`sort_with_indices`](super::sort_with_indices).
    pub fn sort_with_indices<K: Key, I: Index>(shape: &[usize], options: SortOptions) -> Self {
        Self::new(shape, Operation::Sort(sort::<K>(PayloadType::Indices(I::TYPE), options)))
    }

    /// For [`sort_pairs`](super::sort_pairs).
    pub fn sort_pairs<K: Key, V: Copy>(shape: &[usize], options: SortOptions) -> Self {
        Self::new(shape, Operation::Sort(sort::<K>(PayloadType::Values(size_of::<V>()), options)))
    }

    /// For [`segmented_sort`](super::segmented_sort), checked or not, of `len` items in `segments` of any lengths.
    /// `V` is `()` for keys alone.
    pub fn segmented_sort<K: Key, V: Copy>(len: usize, segments: usize, options: SortOptions) -> Self {
        let payload = if size_of::<V>() == 0 { PayloadType::None } else { PayloadType::Values(size_of::<V>()) };
        Self::new(&[len], Operation::Segments { sort: sort::<K>(payload, options), segments })
    }

    /// For [`segmented_argsort`](super::segmented_argsort), checked or not.
    pub fn segmented_argsort<K: Key, I: Index>(len: usize, segments: usize, options: SortOptions) -> Self {
        let sort = sort::<K>(PayloadType::Indices(I::TYPE), options);
        Self::new(&[len], Operation::Segments { sort, segments }).keys_declined()
    }

    /// For [`topk`](super::topk).
    pub fn topk<K: Key, I: Index>(shape: &[usize], k: usize, options: TopkOptions) -> Self {
        Self::new(shape, top_k::<K, I>(k, options, ExtentQuery::Whole))
    }

    /// For [`topk_with_lengths`](super::topk_with_lengths).
    pub fn topk_with_lengths<K: Key, I: Index>(shape: &[usize], k: usize, options: TopkOptions) -> Self {
        Self::new(shape, top_k::<K, I>(k, options, ExtentQuery::Lengths))
    }

    /// For [`segmented_topk`](super::segmented_topk), checked or not, of `len` items in `segments` of any lengths.
    pub fn segmented_topk<K: Key, I: Index>(len: usize, segments: usize, k: usize, options: TopkOptions) -> Self {
        Self::new(&[len], top_k::<K, I>(k, options, ExtentQuery::Segments(segments)))
    }

    /// For [`top_p`](super::top_p), with any p and k.
    pub fn top_p<K: Key>(shape: &[usize]) -> Self {
        Self::new(shape, Operation::TopP { key: K::TYPE })
    }

    /// For [`kth`](super::kth), of any `count` positions.
    pub fn kth<K: Key>(shape: &[usize], count: usize, options: KthOptions) -> Self {
        Self::new(shape, Operation::Ranks { key: K::TYPE, count, axes: kth_axes(options) })
    }

    /// For [`quantile`](super::quantile), of any `count` quantiles. With 1 it serves [`median`](super::median) too.
    pub fn quantile<K: Key>(shape: &[usize], count: usize, options: QuantileOptions<'_>) -> Self {
        Self::new(shape, Operation::Ranks { key: K::TYPE, count, axes: quantile_axes(options) })
    }

    /// For [`searchsorted`](super::searchsorted) of `values` in all, in sorted keys of this shape.
    pub fn searchsorted<K: Key>(shape: &[usize], values: usize) -> Self {
        Self::new(shape, Operation::Search { key: K::TYPE, values })
    }

    /// For [`partition3`](super::partition3) or its other forms, of up to `len` items.
    ///
    /// Without strides the size is under a fiftieth of a byte for each item, plus 1 KiB.
    pub fn partition3<T: Copy>(len: usize) -> Self {
        const { assert!(size_of::<T>() > 0, "items without a size cannot be partitioned") };
        Self::new(&[len], Operation::Partition { item_bytes: size_of::<T>() })
    }

    /// For [`unique`](super::unique()), whose outputs have the lists that `extras` names, with any room for results.
    pub fn unique<K: Key, I: Index>(shape: &[usize], extras: UniqueExtras<I>, options: UniqueOptions) -> Self {
        Self::new(shape, unique::<K, I>(extras, options, false))
    }

    /// The same for [`unique_consecutive`](super::unique_consecutive).
    pub fn unique_consecutive<K: Key, I: Index>(
        shape: &[usize],
        extras: UniqueExtras<I>,
        options: UniqueOptions,
    ) -> Self {
        Self::new(shape, unique::<K, I>(extras, options, true))
    }

    /// For [`lexsort`](super::lexsort()), with any strides and directions. Add each of its keys with [`Self::key`].
    pub fn lexsort<I: Index>(len: usize) -> Self {
        Self::new(&[len], Operation::Lexsort { keys: Vec::new(), index: I::TYPE })
    }

    /// For [`randperm`](super::randperm), in any type and with any strides.
    pub fn randperm(shape: &[usize]) -> Self {
        Self::new(shape, Operation::Randperm)
    }

    /// For [`shuffle`](super::shuffle), in place or not and with any strides.
    pub fn shuffle<T: Copy>(len: usize) -> Self {
        const { assert!(size_of::<T>() > 0, "items without a size cannot be shuffled") };
        Self::new(&[len], Operation::Shuffle { item_bytes: size_of::<T>() })
    }

    /// Lets every array of the call have any strides.
    pub fn strided(self) -> Self {
        Self(Query { is_strided: true, ..self.0 })
    }

    /// For a sort with values whose keys are given as `&array`. Other queries stay as they are.
    pub fn keys_declined(mut self) -> Self {
        if let Operation::Sort(sort) | Operation::Segments { sort, .. } = &mut self.0.operation {
            sort.returns_keys &= sort.payload == PayloadType::None;
        }
        self
    }

    /// Adds a lexsort's next key, of type `K`. Other queries stay as they are.
    pub fn key<K: Key>(mut self) -> Self {
        if let Operation::Lexsort { keys, .. } = &mut self.0.operation {
            keys.push(K::TYPE);
        }
        self
    }

    /// The size on `device`, in bytes.
    ///
    /// # Errors
    ///
    /// If the call would refuse these types, this shape or these options, or no GPU could hold its arrays.
    pub fn bytes(&self, device: &Device) -> Result<usize> {
        ordina_cuda::max_scratch_bytes(&self.0, device.0.properties())
    }

    fn new(shape: &[usize], operation: Operation) -> Self {
        Self(Query { operation, shape: shape.into(), is_strided: false })
    }
}

fn sort<K: Key>(payload: PayloadType, options: SortOptions) -> SortQuery {
    SortQuery { key: K::TYPE, payload, returns_keys: true, options }
}

fn top_k<K: Key, I: Index>(k: usize, options: TopkOptions, extent: ExtentQuery) -> Operation {
    Operation::TopK { key: K::TYPE, index: I::TYPE, k, options, extent }
}

fn unique<K: Key, I: Index>(extras: UniqueExtras<I>, options: UniqueOptions, is_consecutive: bool) -> Operation {
    let (key, index, wants_index, wants_inverse, wants_counts) =
        (K::TYPE, I::TYPE, extras.index, extras.inverse, extras.counts);
    Operation::Unique(UniqueQuery { key, index, options, is_consecutive, wants_index, wants_inverse, wants_counts })
}

#[cfg(test)]
mod tests {
    use ordina_cuda::runtime::Properties;

    use super::*;
    use crate::Error;

    const H100: Properties = Properties::published(90).unwrap();

    impl ScratchQuery {
        fn bytes_on(&self, device: &Properties) -> Result<usize> {
            ordina_cuda::max_scratch_bytes(&self.0, device)
        }
    }

    #[test]
    fn only_the_last_axis_is_dense() {
        let query = |shape: &[usize], axis| ScratchQuery::sort::<f32>(shape, SortOptions::new().axis(axis));
        let (dense, strided) = (query(&[900, 2_000], 1), query(&[900, 2_000], 1).strided());
        assert_eq!(dense.bytes_on(&H100), Ok(0));
        assert_eq!(query(&[2_000, 900], 0).bytes_on(&H100), strided.bytes_on(&H100));
        assert!(strided.bytes_on(&H100).is_ok_and(|bytes| bytes >= 4 * 900 * 2_000));
        assert!(matches!(query(&[3], 1).bytes_on(&H100), Err(Error::Axis { axis: 1, rank: 1, .. })));
    }

    #[test]
    fn absurd_shapes_are_refused_and_empty_ones_are_not() {
        let (sorting, grouping, extras) = (SortOptions::new(), UniqueOptions::new(), UniqueExtras::new().inverse());
        let queries = |shape: &[usize]| {
            let len = shape.iter().fold(1usize, |all, &len| all.saturating_mul(len));
            let dense = [
                ScratchQuery::sort::<u32>(shape, sorting),
                ScratchQuery::argsort::<u8, i64>(shape, sorting.flatten()),
                ScratchQuery::segmented_sort::<u32, ()>(len, 1, sorting),
                ScratchQuery::topk::<u32, i64>(shape, len.min(1), TopkOptions::new()),
                ScratchQuery::segmented_topk::<u32, i64>(len, 1, 1, TopkOptions::new()),
                ScratchQuery::top_p::<f32>(shape),
                ScratchQuery::quantile::<f32>(shape, 1, QuantileOptions::new()),
                ScratchQuery::searchsorted::<f32>(&[len], len),
                ScratchQuery::partition3::<u32>(len),
                ScratchQuery::unique::<u32, _>(shape, extras, grouping),
                ScratchQuery::unique_consecutive::<u32, _>(shape, extras, grouping),
                ScratchQuery::lexsort::<i64>(len).key::<u32>().key::<u8>(),
                ScratchQuery::randperm(shape),
                ScratchQuery::shuffle::<u32>(len),
            ];
            dense.into_iter().flat_map(|query| [query.clone().strided(), query])
        };
        for query in
            [&[1 << 58][..], &[1 << 29, 1 << 29], &[1 << 40, 1 << 40], &[usize::MAX]].into_iter().flat_map(queries)
        {
            let bytes = query.bytes_on(&H100);
            assert!(matches!(bytes, Err(Error::TooLong { .. } | Error::OutOfMemory { .. })), "{query:?}: {bytes:?}");
        }
        for query in [&[0][..], &[usize::MAX, 0], &[0, 5]].into_iter().flat_map(queries) {
            assert!(query.bytes_on(&H100).is_ok_and(|bytes| bytes < 1 << 20), "{query:?}");
        }
    }
}
