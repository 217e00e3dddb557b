//! `unique` and `unique_consecutive` with their types erased, and the checks on their arguments.
//!
//! A back end works in two steps, so that a caller can size its results in between: it finds the distinct slices of a
//! [`UniqueJob`], and then writes [`UniqueLists`]. A flat call's slices are single items.

use crate::span::ByteRange;
use crate::{Dims, Error, IndexType, KeyType, Result, Rows, Span, Strided, UniqueOptions, resolve_axis};

/// Which slices make one result, and the order of the results.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Grouping {
    /// All equal slices, ascending.
    Sorted,
    /// All equal slices, in the order of their first appearance.
    FirstSeen,
    /// Equal neighbours.
    Consecutive,
}

/// The first step as its caller gave it.
#[derive(Clone, Copy, Debug)]
pub struct UniqueArguments<'a> {
    /// The type of the items.
    pub key: KeyType,
    /// The items, each aligned to its size.
    pub items: Strided<'a>,
    /// The axis, and how slices compare.
    pub options: UniqueOptions,
    /// Whether only neighbours merge.
    pub is_consecutive: bool,
    /// The type of the index, the inverse, the counts and the length.
    pub index: IndexType,
    /// Whether the second step will be given room for the index.
    pub wants_index: bool,
    /// The same for the counts.
    pub wants_counts: bool,
    /// Receives each slice's number among the results.
    pub inverse: Option<Span>,
}

/// A first step whose arguments have passed every check.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct UniqueJob {
    /// The type of the items.
    pub key: KeyType,
    /// The number of slices.
    pub len: usize,
    /// The items in each. It may be 0.
    pub width: usize,
    /// A row for each slice. If there are no items, it has no axes.
    pub slices: Rows,
    /// The number of items behind the axis. Item `c` of result `r` belongs at
    /// `(c / trailing * size + r) * trailing + c % trailing` in the values. It is 0 only if `width` is.
    pub trailing: usize,
    /// Which slices make one result.
    pub grouping: Grouping,
    /// Whether a slice that holds a NaN can equal another. It is true unless the items are floats.
    pub equal_nan: bool,
    /// The type of the index, the inverse, the counts and the length.
    pub index: IndexType,
    /// Whether the lists will have an index.
    pub wants_index: bool,
    /// Whether the lists will have counts.
    pub wants_counts: bool,
    /// Has room for `len` numbers. Either step may write it.
    pub inverse: Option<*mut u8>,
    extents: Vec<ByteRange>,
}

/// The results of the second step. Every array is contiguous.
#[derive(Clone, Copy, Debug)]
pub struct UniqueLists<Array = *mut u8> {
    /// The number of results that there is room for. Any more are left out.
    pub size: usize,
    /// The input's shape with `size` along the axis, in row-major order.
    pub values: Array,
    /// Where each result first occurs.
    pub index: Option<Array>,
    /// How often each occurs.
    pub counts: Option<Array>,
    /// One number: how many results there are, with those left out.
    pub length: Option<Array>,
    /// The bits of the item that pads the values, while zeros pad the other lists. Without it, spare room is left
    /// alone.
    pub fill: Option<u64>,
}

impl UniqueArguments<'_> {
    /// Checks the arguments, without touching the memory that they point to.
    pub fn check(self) -> Result<UniqueJob> {
        let Self { key, items, options, index, wants_index, wants_counts, .. } = self;
        let (item_bytes, shape) = (key.bytes(), items.shape);
        let extents = vec![items.extent("items", item_bytes, item_bytes)?];
        let axis = options.axis.map(|axis| resolve_axis(axis, shape.len())).transpose()?.filter(|_| !shape.is_empty());
        let product = |lens: &[usize]| lens.iter().fold(1usize, |product, &len| product.saturating_mul(len));
        let (len, width, trailing) = match axis {
            None => (product(shape), 1, 1),
            Some(axis) => {
                let trailing = product(&shape[axis + 1..]);
                (shape[axis], product(&shape[..axis]).saturating_mul(trailing), trailing)
            }
        };
        // An empty array's other axes have passed no check.
        for (len, bytes) in [(len, index.bytes()), (width, item_bytes)] {
            isize::try_from(len.saturating_mul(bytes)).map_err(|_| Error::TooLong { argument: "items", len })?;
        }
        index.check_len(len)?;

        let dims = |is_along_axis: bool| -> Dims {
            let axes = (0..shape.len()).filter(|&own| axis.is_none_or(|axis| own == axis) == is_along_axis);
            axes.filter(|_| len > 0 && width > 0).map(|axis| items.dim(axis)).collect()
        };
        let grouping = match (self.is_consecutive, options.sorted) {
            (true, _) => Grouping::Consecutive,
            (false, true) => Grouping::Sorted,
            (false, false) => Grouping::FirstSeen,
        };
        let job = UniqueJob {
            key,
            len,
            width,
            slices: Rows { address: items.address, item_bytes, outer: dims(true), inner: dims(false) },
            trailing,
            grouping,
            equal_nan: options.equal_nan || !key.is_float(),
            index,
            wants_index,
            wants_counts,
            inverse: None,
            extents,
        };
        job.with_inverse(self.inverse)
    }
}

impl UniqueJob {
    /// The number of items in its longest array, if the lists have room for `size` results.
    pub fn items(&self, size: usize) -> usize {
        self.len.max(size).saturating_mul(self.width.max(1))
    }

    /// Adds the inverse, for a caller that needed [`Self::len`] to make it.
    pub fn with_inverse(mut self, inverse: Option<Span>) -> Result<Self> {
        let check = |span| ByteRange::output("inverse", span, self.len, self.index.bytes(), &mut self.extents);
        self.inverse = inverse.map(check).transpose()?;
        Ok(self)
    }

    /// Checks that `lists` are the ones that the job wants, have their lengths and overlap nothing.
    pub fn check_lists(&self, lists: UniqueLists<Span>) -> Result<UniqueLists> {
        let UniqueLists { size, values, index, counts, length, fill } = lists;
        if index.is_some() != self.wants_index || counts.is_some() != self.wants_counts {
            return Err(Error::Unsupported { what: "writing other lists than the first step was asked for" });
        }
        let mut extents = self.extents.clone();
        let values =
            ByteRange::output("values", values, size.saturating_mul(self.width), self.key.bytes(), &mut extents)?;
        let mut numbers = |name, span: Option<Span>, len| {
            span.map(|span| ByteRange::output(name, span, len, self.index.bytes(), &mut extents)).transpose()
        };
        let (index, counts) = (numbers("index", index, size)?, numbers("counts", counts, size)?);
        Ok(UniqueLists { size, values, index, counts, length: numbers("length", length, 1)?, fill })
    }
}
