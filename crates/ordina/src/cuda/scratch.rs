//! Asking how much scratch a call needs, before any array exists.

use std::ptr;

use ordina_core::{AxisArguments, IndexType, KeyType, LexKey, LexsortArguments, Payload, PayloadType, RandpermJob};
use ordina_core::{Seed, ShuffleJob, SortShape, Span, Strided, UniqueArguments, error, topk_sort};
use ordina_cuda::runtime::Properties;
use ordina_cuda::sort::{self, rows, segments};
use ordina_cuda::{lexsort, partition, random, unique};

use super::Device;
use crate::{Index, Key, Result, SortOptions, TopkOptions, UniqueExtras, UniqueOptions};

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
pub struct ScratchQuery {
    call: Call,
    shape: Box<[usize]>,
    is_strided: bool,
}

#[derive(Clone, Debug)]
enum Call {
    Sort(Sort),
    Partition { item_bytes: usize },
    Unique { key: KeyType, index: IndexType, extras: UniqueExtras, options: UniqueOptions, is_consecutive: bool },
    Lexsort { keys: Vec<KeyType>, index: IndexType },
    Randperm,
    Shuffle { item_bytes: usize },
}

#[derive(Clone, Copy, Debug)]
struct Sort {
    key: KeyType,
    payload: PayloadType,
    returns_keys: bool,
    options: SortOptions,
    lines: Lines,
}

#[derive(Clone, Copy, Debug)]
enum Lines {
    Whole,
    /// Only the first so many items of each are written.
    Heads(usize),
    Segments(usize),
}

impl ScratchQuery {
    /// For [`sort`](super::sort).
    ///
    /// With one axis and no strides, the size of this query and of the next three also serves every shorter input. It
    /// is then at most one copy of the keys and values, plus 10%, plus 16 MiB, and one more copy of keys that are not
    /// written.
    pub fn sort<K: Key>(shape: &[usize], options: SortOptions) -> Self {
        Self::of_sort::<K>(shape, PayloadType::None, options, Lines::Whole)
    }

    /// For [`argsort`](super::argsort).
    pub fn argsort<K: Key, I: Index>(shape: &[usize], options: SortOptions) -> Self {
        Self::sort_with_indices::<K, I>(shape, options).keys_declined()
    }

    /// For [`sort_with_indices`](super::sort_with_indices).
    pub fn sort_with_indices<K: Key, I: Index>(shape: &[usize], options: SortOptions) -> Self {
        Self::of_sort::<K>(shape, PayloadType::Indices(I::TYPE), options, Lines::Whole)
    }

    /// For [`sort_pairs`](super::sort_pairs).
    pub fn sort_pairs<K: Key, V: Copy>(shape: &[usize], options: SortOptions) -> Self {
        Self::of_sort::<K>(shape, PayloadType::Values(size_of::<V>()), options, Lines::Whole)
    }

    /// For [`segmented_sort`](super::segmented_sort), checked or not, of `len` items in `segments` of any lengths.
    /// `V` is `()` for keys alone.
    pub fn segmented_sort<K: Key, V: Copy>(len: usize, segments: usize, options: SortOptions) -> Self {
        let payload = if size_of::<V>() == 0 { PayloadType::None } else { PayloadType::Values(size_of::<V>()) };
        Self::of_sort::<K>(&[len], payload, options, Lines::Segments(segments))
    }

    /// For [`segmented_argsort`](super::segmented_argsort), checked or not.
    pub fn segmented_argsort<K: Key, I: Index>(len: usize, segments: usize, options: SortOptions) -> Self {
        Self::of_sort::<K>(&[len], PayloadType::Indices(I::TYPE), options, Lines::Segments(segments)).keys_declined()
    }

    /// For [`topk`](super::topk).
    pub fn topk<K: Key, I: Index>(shape: &[usize], k: usize, options: TopkOptions) -> Self {
        Self::of_sort::<K>(shape, PayloadType::Indices(I::TYPE), topk_sort(options), Lines::Heads(k))
    }

    /// For [`partition3`](super::partition3) or its other forms, of up to `len` items.
    ///
    /// Without strides the size is under a fiftieth of a byte for each item, plus 1 KiB.
    pub fn partition3<T: Copy>(len: usize) -> Self {
        const { assert!(size_of::<T>() > 0, "items without a size cannot be partitioned") };
        Self::new(&[len], Call::Partition { item_bytes: size_of::<T>() })
    }

    /// For [`unique`](super::unique()), whose outputs have the lists that `extras` names, with any room for results.
    pub fn unique<K: Key, I: Index>(shape: &[usize], extras: UniqueExtras<I>, options: UniqueOptions) -> Self {
        let (key, index, extras) = (K::TYPE, I::TYPE, extras.index_type());
        Self::new(shape, Call::Unique { key, index, extras, options, is_consecutive: false })
    }

    /// The same for [`unique_consecutive`](super::unique_consecutive).
    pub fn unique_consecutive<K: Key, I: Index>(
        shape: &[usize],
        extras: UniqueExtras<I>,
        options: UniqueOptions,
    ) -> Self {
        let (key, index, extras) = (K::TYPE, I::TYPE, extras.index_type());
        Self::new(shape, Call::Unique { key, index, extras, options, is_consecutive: true })
    }

    /// For [`lexsort`](super::lexsort()), with any strides and directions. Add each of its keys with [`Self::key`].
    pub fn lexsort<I: Index>(len: usize) -> Self {
        Self::new(&[len], Call::Lexsort { keys: Vec::new(), index: I::TYPE })
    }

    /// For [`randperm`](super::randperm), in any type and with any strides.
    pub fn randperm(shape: &[usize]) -> Self {
        Self::new(shape, Call::Randperm)
    }

    /// For [`shuffle`](super::shuffle), in place or not and with any strides.
    pub fn shuffle<T: Copy>(len: usize) -> Self {
        const { assert!(size_of::<T>() > 0, "items without a size cannot be shuffled") };
        Self::new(&[len], Call::Shuffle { item_bytes: size_of::<T>() })
    }

    /// Lets every array of the call have any strides.
    pub fn strided(self) -> Self {
        Self { is_strided: true, ..self }
    }

    /// For a sort with values whose keys are given as `&array`. Other queries stay as they are.
    pub fn keys_declined(mut self) -> Self {
        if let Call::Sort(sort) = &mut self.call {
            sort.returns_keys &= sort.payload == PayloadType::None || matches!(sort.lines, Lines::Heads(_));
        }
        self
    }

    /// Adds a lexsort's next key, of type `K`. Other queries stay as they are.
    pub fn key<K: Key>(mut self) -> Self {
        if let Call::Lexsort { keys, .. } = &mut self.call {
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
        self.bytes_on(device.0.properties())
    }

    fn new(shape: &[usize], call: Call) -> Self {
        Self { call, shape: shape.into(), is_strided: false }
    }

    fn of_sort<K: Key>(shape: &[usize], payload: PayloadType, options: SortOptions, lines: Lines) -> Self {
        Self::new(shape, Call::Sort(Sort { key: K::TYPE, payload, returns_keys: true, options, lines }))
    }

    /// Plans the call on arrays whose addresses are never used.
    fn bytes_on(&self, device: &Properties) -> Result<usize> {
        let seed = Seed::Value(0);
        match self.call {
            Call::Sort(sort) => self.with_dense(sort.key.bytes(), |keys| sort.bytes(keys, self.is_strided, device)),
            Call::Partition { item_bytes } => partition::most_scratch_bytes(self.shape[0], item_bytes, self.is_strided),
            Call::Unique { key, index, extras, options, is_consecutive } => self.with_dense(key.bytes(), |items| {
                let (wants_index, wants_counts, inverse) = (extras.index, extras.counts, None);
                let arguments =
                    UniqueArguments { key, items, options, is_consecutive, index, wants_index, wants_counts, inverse };
                let job = arguments.check()?;
                // The items are in the lower half of the address space.
                let inverse = Span { address: ptr::without_provenance_mut(isize::MIN as usize), len: job.len };
                let job = job.with_inverse(extras.inverse.then_some(inverse))?;
                let bytes = if self.is_strided { unique::most_scratch_bytes } else { unique::scratch_bytes };
                bytes(&job, &unique::Tuning::new(device))
            }),
            Call::Lexsort { ref keys, index } => {
                // Each key repeats one item, and the indices come after it.
                let items = Strided { address: ptr::null_mut(), shape: &self.shape, strides: &[0] };
                let indices = Span { address: ptr::without_provenance_mut(size_of::<u64>()), len: self.shape[0] };
                let keys: Vec<_> = keys.iter().map(|&key| LexKey { key, items, descending: false }).collect();
                let job = LexsortArguments { keys: &keys, indices, index }.check()?;
                lexsort::scratch_bytes(&job, &unique::Tuning::new(device))
            }
            Call::Randperm => self.with_dense(size_of::<u64>(), |output| {
                let job = RandpermJob::new(output, KeyType::U64, seed)?;
                random::randperm_scratch_bytes(&job, &random::Tuning::new(device))
            }),
            Call::Shuffle { item_bytes } => self.with_dense(item_bytes, |items| {
                let job = ShuffleJob::new(items, items, item_bytes, seed)?;
                random::shuffle_scratch_bytes(&job, &random::Tuning::new(device))
            }),
        }
    }

    /// Gives `plan` a row-major array of the query's shape.
    fn with_dense(&self, item_bytes: usize, plan: impl FnOnce(Strided<'_>) -> Result<usize>) -> Result<usize> {
        // A stride that saturates is either never stepped along, or fails the checks.
        let stride = |axis: usize| self.shape[axis + 1..].iter().fold(item_bytes, |all, &len| all.saturating_mul(len));
        let strides: Vec<_> = (0..self.shape.len()).map(|axis| stride(axis).try_into().unwrap_or(isize::MAX)).collect();
        plan(Strided { address: ptr::null_mut(), shape: &self.shape, strides: &strides })
    }
}

impl Sort {
    fn bytes(self, keys: Strided<'_>, is_strided: bool, device: &Properties) -> Result<usize> {
        let Self { key, payload, returns_keys, options, lines } = self;
        let job = AxisArguments { key, keys, sorted_keys: None, payload: Payload::None, options }.check()?;
        let line = &SortShape::new(job.shape.len, key, payload, returns_keys, options)?;
        let tuning = &sort::Tuning::new(device, &line.times(job.rows));
        // Along any axis but the last, the lines of dense arrays are strided.
        let is_strided = is_strided || !job.keys.has_contiguous_rows();
        match lines {
            Lines::Segments(count) if count >= isize::MAX as usize / size_of::<i64>() => {
                Err(error::too_long("offsets", count.saturating_add(1)))
            }
            Lines::Segments(count) => segments::most_scratch_bytes(line, count, is_strided, tuning),
            Lines::Heads(k) if k > line.len => Err(error::topk_count(k, line.len)),
            Lines::Heads(0) => Ok(0),
            Lines::Heads(k) => rows::most_head_scratch_bytes(line, job.rows, k, is_strided, tuning),
            Lines::Whole if job.rows == 0 => Ok(0),
            Lines::Whole if keys.shape.len() == 1 && !is_strided => sort::scratch_bytes(line, tuning),
            // The arrays of one line may or may not make a flat sort.
            Lines::Whole if job.rows == 1 => {
                Ok(sort::scratch_bytes(line, tuning)?.max(rows::most_scratch_bytes(line, 1, is_strided, tuning)?))
            }
            Lines::Whole => rows::most_scratch_bytes(line, job.rows, is_strided, tuning),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Error;

    const H100: Properties = Properties {
        architecture: 90,
        multiprocessors: 132,
        shared_bytes_per_block: 227 << 10,
        shared_bytes_per_multiprocessor: 228 << 10,
    };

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
