//! `lexsort` with its types erased, and the checks on its arguments.

use crate::span::ByteRange;
use crate::{Error, IndexType, KeyType, Order, Result, SortOptions, Span, Strided};

/// One key of a lexsort as its caller gave it.
#[derive(Clone, Copy, Debug)]
pub struct LexKey<'a> {
    /// The type of the items.
    pub key: KeyType,
    /// The items: one axis, each aligned to its size.
    pub items: Strided<'a>,
    /// Whether the greatest comes first.
    pub descending: bool,
}

/// A lexsort as its caller gave it.
#[derive(Clone, Copy, Debug)]
pub struct LexsortArguments<'a> {
    /// The keys, with the primary one last.
    pub keys: &'a [LexKey<'a>],
    /// Receives the positions in sorted order.
    pub indices: Span,
    /// Their type.
    pub index: IndexType,
}

/// One checked key.
#[derive(Clone, Copy, Debug)]
pub struct Column {
    /// The address of its first item.
    pub address: *const u8,
    /// The distance between its items, in bytes. It may be zero or negative.
    pub stride: isize,
    /// How they compare, on all their bits.
    pub order: Order,
}

/// A lexsort whose arguments have passed every check.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LexsortJob {
    /// The number of items in each column.
    pub len: usize,
    /// At least one, with the primary one *first*.
    pub columns: Vec<Column>,
    /// Has room for `len` indices, and overlaps no column.
    pub indices: *mut u8,
    /// Their type.
    pub index: IndexType,
}

impl LexsortArguments<'_> {
    /// Checks the arguments, without touching the memory that they point to.
    pub fn check(self) -> Result<LexsortJob> {
        let Self { keys, index, .. } = self;
        let len = keys.first().ok_or(Error::NoKeys {})?.items.shape.first().copied().unwrap_or(0);
        let mut extents = Vec::with_capacity(keys.len() + 1);
        let columns = keys.iter().rev().map(|&LexKey { key, items, descending }| {
            items.only_len("keys")?;
            items.check_shape("keys", &[len])?;
            extents.push(items.extent("keys", key.bytes(), key.bytes())?);
            let order = Order::new(key, SortOptions::new().descending(descending))?;
            Ok(Column { address: items.address, stride: if len > 1 { items.strides[0] } else { 0 }, order })
        });
        let columns = columns.collect::<Result<_>>()?;
        index.check_len(len)?;
        let indices = ByteRange::output("indices", self.indices, len, index.bytes(), &mut extents)?;
        Ok(LexsortJob { len, columns, indices, index })
    }
}
