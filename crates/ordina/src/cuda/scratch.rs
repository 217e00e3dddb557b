//! Asking how much scratch a call needs, before any array exists.

use ordina_core::{Error, KeyType, PayloadType, SortShape};
use ordina_cuda::runtime::Properties;
use ordina_cuda::sort::{self, Tuning, rows, segments};

use super::Device;
use crate::{Index, Key, Result, SortOptions};

/// Describes a call by its types, length and options, to size the memory for
/// [`with_scratch`](super::Stream::with_scratch).
///
/// For a sort of one contiguous line, the size also serves every shorter input. It is at most one copy of the keys
/// and values, plus 10%, plus 16 MiB, and one more copy of the keys if they are not written.
///
/// ```no_run
/// use ordina::SortOptions;
/// use ordina::cuda::{Device, ScratchQuery};
///
/// let (device, options) = (Device::new(0)?, SortOptions::new());
/// // A dense array of shape (256, 131072), along its last axis and along its first.
/// let rows = ScratchQuery::argsort::<f32, i64>(131_072, options).rows(256).bytes(&device)?;
/// let columns = ScratchQuery::argsort::<f32, i64>(256, options).rows(131_072).strided().bytes(&device)?;
/// // A million keys and values in 2,000 segments.
/// let ragged = ScratchQuery::sort_pairs::<u32, u32>(1_000_000, options).segments(2_000).bytes(&device)?;
/// # Ok::<(), ordina::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct ScratchQuery {
    len: usize,
    key: KeyType,
    payload: PayloadType,
    returns_keys: bool,
    options: SortOptions,
    lines: Lines,
    is_strided: bool,
}

#[derive(Clone, Copy, Debug)]
enum Lines {
    Flat,
    Rows(usize),
    Segments(usize),
}

impl ScratchQuery {
    /// For [`sort`](super::sort).
    pub fn sort<K: Key>(len: usize, options: SortOptions) -> Self {
        let (payload, lines) = (PayloadType::None, Lines::Flat);
        Self { len, key: K::TYPE, payload, returns_keys: true, options, lines, is_strided: false }
    }

    /// For [`argsort`](super::argsort).
    pub fn argsort<K: Key, I: Index>(len: usize, options: SortOptions) -> Self {
        Self::sort_with_indices::<K, I>(len, options).keys_declined()
    }

    /// For [`sort_with_indices`](super::sort_with_indices).
    pub fn sort_with_indices<K: Key, I: Index>(len: usize, options: SortOptions) -> Self {
        Self { payload: PayloadType::Indices(I::TYPE), ..Self::sort::<K>(len, options) }
    }

    /// For [`sort_pairs`](super::sort_pairs).
    pub fn sort_pairs<K: Key, V: Copy>(len: usize, options: SortOptions) -> Self {
        Self { payload: PayloadType::Values(size_of::<V>()), ..Self::sort::<K>(len, options) }
    }

    /// For a call with values whose keys are given as `&array`.
    pub fn keys_declined(self) -> Self {
        Self { returns_keys: false, ..self }
    }

    /// For arrays that do not have one axis: `count` lines are sorted, each of the query's length.
    ///
    /// A sort that flattens has one line.
    pub fn rows(self, count: usize) -> Self {
        Self { lines: Lines::Rows(count), ..self }
    }

    /// For [`segmented_sort`](super::segmented_sort) or [`segmented_argsort`](super::segmented_argsort), with `count`
    /// segments of any lengths. The query's length is that of the whole array.
    pub fn segments(self, count: usize) -> Self {
        Self { lines: Lines::Segments(count), ..self }
    }

    /// For any strides and any axis. Without it, every array must be dense, row-major and sorted along its last axis.
    pub fn strided(self) -> Self {
        Self { is_strided: true, ..self }
    }

    /// The size on `device`, in bytes.
    ///
    /// # Errors
    ///
    /// If the call would refuse these types, this length or these options.
    pub fn bytes(self, device: &Device) -> Result<usize> {
        let shape = SortShape::new(self.len, self.key, self.payload, self.returns_keys, self.options)?;
        let device = device.0.properties();
        let tuning = Tuning::new(device, &shape);
        match self.lines {
            Lines::Flat if !self.is_strided => sort::scratch_bytes(&shape, &tuning),
            // The arrays of one line may or may not make a flat sort.
            Lines::Flat | Lines::Rows(1) => {
                Ok(sort::scratch_bytes(&shape, &tuning)?.max(self.for_rows(shape, 1, device)?))
            }
            Lines::Rows(count) => self.for_rows(shape, count, device),
            Lines::Segments(count) => {
                fitting("offsets", count.saturating_add(1), size_of::<i64>())?;
                fitting("keys", self.len, self.key.bytes())?;
                segments::most_scratch_bytes(&shape, count, self.is_strided, &tuning)
            }
        }
    }

    fn for_rows(self, shape: SortShape, count: usize, device: &Properties) -> Result<usize> {
        let mut whole = shape;
        whole.len = fitting("keys", count.saturating_mul(self.len), self.key.bytes())?;
        if whole.len == 0 {
            return Ok(0);
        }
        rows::most_scratch_bytes(&shape, count, self.is_strided, &Tuning::new(device, &whole))
    }
}

/// `len`, if an array could be that long.
pub(super) fn fitting(argument: &'static str, len: usize, item_bytes: usize) -> Result<usize> {
    isize::try_from(len.saturating_mul(item_bytes)).map(|_| len).map_err(|_| Error::TooLong { argument, len })
}
