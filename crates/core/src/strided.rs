//! Strided arrays with their type erased, and the form in which back ends walk them.

use smallvec::SmallVec;

use crate::options::Axes;
use crate::span::ByteRange;
use crate::{Error, Result, Span, resolve_axis};

/// The most axes that an array can have.
pub const MAX_RANK: usize = 64;

/// An array in host or device memory, as its owner describes it. It owns nothing, and its item size comes from the
/// call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Strided<'a> {
    /// The address of the item whose indices are all zero.
    pub address: *mut u8,
    /// The length of each axis.
    pub shape: &'a [usize],
    /// The distance between neighbours along each axis, in bytes. It may be zero or negative.
    pub strides: &'a [isize],
}

/// One axis of an array, or several that continue each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dim {
    /// The number of items along it.
    pub len: usize,
    /// The distance between them, in bytes.
    pub stride: isize,
}

/// Axes that are counted through like the digits of one number, the last one fastest.
///
/// Axes of length 1 are left out and neighbours are merged where they can be, so equal walks have equal `Dims`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Dims(SmallVec<[Dim; 1]>);

impl FromIterator<Dim> for Dims {
    fn from_iter<I: IntoIterator<Item = Dim>>(dims: I) -> Self {
        let mut merged = SmallVec::<[Dim; 1]>::new();
        for dim in dims.into_iter().filter(|dim| dim.len > 1) {
            match merged.last_mut() {
                Some(slower) if dim.stride.checked_mul(dim.len as isize) == Some(slower.stride) => {
                    *slower = Dim { len: slower.len * dim.len, ..dim };
                }
                _ => merged.push(dim),
            }
        }
        Self(merged)
    }
}

impl Dims {
    /// The axes, slowest first. Each has at least two items.
    pub fn as_slice(&self) -> &[Dim] {
        &self.0
    }

    /// The distance in bytes from step 0 of the walk to step `index`.
    #[inline]
    pub fn offset(&self, mut index: usize) -> isize {
        let Some((slowest, faster)) = self.0.split_first() else { return 0 };
        let mut offset = 0;
        for dim in faster.iter().rev() {
            offset += (index % dim.len) as isize * dim.stride;
            index /= dim.len;
        }
        offset + index as isize * slowest.stride
    }

    /// The distance between steps, if it is always the same. A walk of one step is taken to have `otherwise`.
    pub fn even_stride(&self, otherwise: isize) -> Option<isize> {
        match self.0[..] {
            [] => Some(otherwise),
            [only] => Some(only.stride),
            _ => None,
        }
    }
}

/// An array seen as rows. Item `i` of row `r` is at `address + outer.offset(r) + inner.offset(i)`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rows {
    /// The address of the first row's first item.
    pub address: *mut u8,
    /// The size of an item.
    pub item_bytes: usize,
    /// From row to row.
    pub outer: Dims,
    /// Along a row. It has several axes only in an input that is flattened, or whose quantiles are taken over several.
    pub inner: Dims,
}

impl Rows {
    /// `rows` rows of `len` items, with no gaps.
    pub fn dense(address: *mut u8, item_bytes: usize, rows: usize, len: usize) -> Self {
        let dims = |len, stride| Dims::from_iter([Dim { len, stride: stride as isize }]);
        Self { address, item_bytes, outer: dims(rows, len * item_bytes), inner: dims(len, item_bytes) }
    }

    /// Whether each row's items follow each other in memory.
    pub fn has_contiguous_rows(&self) -> bool {
        self.inner.even_stride(self.item_bytes as isize) == Some(self.item_bytes as isize)
    }

    /// The same bytes as items of 1, 2, 4, 8 or 16, which are all that a copy handles.
    pub fn in_pieces(&self) -> Self {
        let item_bytes = 1 << (self.item_bytes | 16).trailing_zeros();
        let pieces = Dim { len: self.item_bytes / item_bytes, stride: item_bytes as isize };
        Self { item_bytes, inner: self.inner.0.iter().copied().chain([pieces]).collect(), ..self.clone() }
    }

    /// The address of the first item of `row`.
    #[inline]
    pub fn row(&self, row: usize) -> *mut u8 {
        self.address.wrapping_offset(self.outer.offset(row))
    }
}

impl Strided<'_> {
    pub(crate) fn dim(&self, axis: usize) -> Dim {
        Dim { len: self.shape[axis], stride: self.strides[axis] }
    }

    pub(crate) fn dims(&self) -> impl Iterator<Item = Dim> {
        (0..self.shape.len()).map(|axis| self.dim(axis))
    }

    /// All the items as one row. The array must have passed [`Self::extent`].
    pub(crate) fn flattened(&self, item_bytes: usize) -> Rows {
        let inner = if self.shape.contains(&0) { Dims::default() } else { self.dims().collect() };
        Rows { address: self.address, item_bytes, outer: Dims::default(), inner }
    }

    /// As rows that run along `axes`, with their number and length. Both the rows and their items are in row-major
    /// order. The array must have passed [`Self::extent`].
    pub(crate) fn reduced(&self, item_bytes: usize, axes: Axes<'_>) -> Result<(Rows, usize, usize)> {
        let (rank, mut along) = (self.shape.len(), if axes == Axes::All { u64::MAX } else { 0 });
        for &axis in axes.listed() {
            let bit = 1 << resolve_axis(axis, rank)?;
            if along & bit != 0 {
                let (value, rule) = (format!("{:?}", axes.listed()), "a list that names no axis twice".into());
                return Err(Error::InvalidValue { argument: "axis", value, rule });
            }
            along |= bit;
        }
        let dims =
            |is_along| (0..rank).filter(move |axis| (along >> axis & 1 == 1) == is_along).map(|axis| self.dim(axis));
        let [rows, len] =
            [false, true].map(|is_along| dims(is_along).fold(1usize, |all, dim| all.saturating_mul(dim.len)));
        let [outer, inner] = [false, true].map(|is_along| dims(is_along).filter(|_| rows > 0 && len > 0).collect());
        Ok((Rows { address: self.address, item_bytes, outer, inner }, rows, len))
    }

    /// Its length, if it has one axis.
    pub(crate) fn only_len(&self, argument: &'static str) -> Result<usize> {
        match *self.shape {
            [len] => Ok(len),
            _ => Err(Error::Rank { argument, rank: self.shape.len(), least: 1, most: 1 }),
        }
    }

    /// Checks that it has the shape `expected`.
    pub fn check_shape(&self, argument: &'static str, expected: &[usize]) -> Result<()> {
        match (self.shape, expected) {
            (shape, expected) if shape == expected => Ok(()),
            (&[len], &[expected]) => Err(Error::LengthMismatch { argument, len, expected }),
            (shape, _) => Err(Error::ShapeMismatch { argument, shape: shape.into(), expected: expected.into() }),
        }
    }

    /// The number of items, once the rank is checked and that many are known to fit in memory.
    pub(crate) fn len(&self, argument: &'static str, item_bytes: usize) -> Result<usize> {
        if self.strides.len() != self.shape.len() {
            return Err(Error::LengthMismatch {
                argument: "strides",
                len: self.strides.len(),
                expected: self.shape.len(),
            });
        } else if self.shape.len() > MAX_RANK {
            return Err(Error::Rank { argument, rank: self.shape.len(), least: 0, most: MAX_RANK });
        }
        let len = self.shape.iter().fold(1usize, |len, &along| len.saturating_mul(along));
        let fits = isize::try_from(len.saturating_mul(item_bytes)).is_ok();
        if fits { Ok(len) } else { Err(Error::TooLong { argument, len }) }
    }

    /// Checks that every item is aligned and within the address space, and returns the bytes from first to last.
    pub(crate) fn extent(&self, argument: &'static str, item_bytes: usize, alignment: usize) -> Result<ByteRange> {
        let (len, address) = (self.len(argument, item_bytes)?, self.address.addr());
        if len == 0 {
            return Ok(ByteRange::of_bytes(argument, 0..0));
        }
        let too_long = || Error::TooLong { argument, len };
        let (mut start, mut end) = (address, address.checked_add(item_bytes).ok_or_else(too_long)?);
        let steps = || self.dims().filter(|dim| dim.len > 1);
        for Dim { len, stride } in steps() {
            let reach = stride.checked_mul(len as isize - 1).ok_or_else(too_long)?;
            let moved = if reach < 0 { &mut start } else { &mut end };
            *moved = moved.checked_add_signed(reach).ok_or_else(too_long)?;
        }
        let mut probes = std::iter::once(address).chain(steps().map(|dim| address.wrapping_add_signed(dim.stride)));
        if let Some(address) = probes.find(|address| !address.is_multiple_of(alignment)) {
            return Err(Error::Misaligned { argument, address, alignment });
        }
        isize::try_from(end - start).map_err(|_| too_long())?;
        Ok(ByteRange::of_bytes(argument, start..end))
    }

    /// Checks that it shares no bytes with the caller's scratch.
    pub fn check_apart(&self, argument: &'static str, item_bytes: usize, scratch: Span) -> Result<()> {
        self.extent(argument, item_bytes, 1)?.check_apart(scratch)
    }

    /// Checks that no two items share memory: each axis must step over all of those with shorter strides.
    ///
    /// The array must have passed [`Self::extent`].
    pub(crate) fn check_writable(&self, argument: &'static str, item_bytes: usize) -> Result<()> {
        if self.shape.contains(&0) {
            return Ok(());
        }
        let mut axes: SmallVec<[_; 4]> = self.dims().enumerate().filter(|(_, dim)| dim.len > 1).collect();
        axes.sort_unstable_by_key(|(_, dim)| dim.stride.unsigned_abs());
        let mut covered = item_bytes;
        for (axis, Dim { len, stride }) in axes {
            if stride.unsigned_abs() < covered {
                return Err(Error::SelfOverlap { argument, axis, stride });
            }
            covered += stride.unsigned_abs() * (len - 1);
        }
        Ok(())
    }
}
