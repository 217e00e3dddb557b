//! `searchsorted` with its types erased, and the checks on its arguments.

use crate::options::Axes;
use crate::span::ByteRange;
use crate::{Error, IndexType, KeyType, Order, Result, Rows, SearchOptions, SortOptions, Span, Strided};

/// A `searchsorted` as its caller gave it.
#[derive(Clone, Copy, Debug)]
pub struct SearchArguments<'a> {
    /// The type of the keys and of the values.
    pub key: KeyType,
    /// The sorted keys: one row, or one for each row of `values`.
    pub keys: Strided<'a>,
    /// The values to look up.
    pub values: Strided<'a>,
    /// Receives an index for each value, in row-major order.
    pub indices: Span,
    /// The type of those.
    pub index: IndexType,
    /// The side and the direction.
    pub options: SearchOptions,
}

/// Counts, for each value, the keys of its row that go before it. Unsorted keys give any counts up to `len`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SearchJob {
    /// How keys and values compare. It is always on the whole key.
    pub order: Order,
    /// Whether the keys that tie with a value are counted too.
    pub is_right: bool,
    /// The number of rows. It is 0 if there is nothing to write.
    pub rows: usize,
    /// The sorted keys. A row has one axis.
    pub keys: Rows,
    /// The length of their rows, which may be 0.
    pub len: usize,
    /// The values. If there is one row of keys, they are all one row, which may have several axes.
    pub values: Rows,
    /// The length of their rows.
    pub count: usize,
    /// The counts, row after row. They overlap no input.
    pub indices: *mut u8,
    /// The type of those.
    pub index: IndexType,
}

impl SearchArguments<'_> {
    /// Checks the arguments, without touching the memory that they point to.
    pub fn check(self) -> Result<SearchJob> {
        let Self { key, index, options: SearchOptions { is_right, descending }, .. } = self;
        let (argument, bytes) = ("sorted keys", key.bytes());
        let arrays = &mut vec![self.keys.extent(argument, bytes, bytes)?, self.values.extent("values", bytes, bytes)?];
        let Some((_, outer)) = self.keys.shape.split_last() else {
            return Err(Error::Rank { argument, rank: 0, least: 1, most: crate::MAX_RANK });
        };
        if !outer.is_empty() {
            self.values.check_shape("values", &[outer, &[*self.values.shape.last().unwrap_or(&1)]].concat())?;
        }
        let (keys, rows, len) = self.keys.reduced(bytes, Axes::One(-1))?;
        let (values, _, count) =
            self.values.reduced(bytes, if outer.is_empty() { Axes::All } else { Axes::One(-1) })?;
        index.check_len(len)?;
        let indices = ByteRange::output("indices", self.indices, rows * count, index.bytes(), arrays)?;
        let (order, rows) = (Order::new(key, SortOptions::new().descending(descending))?, rows.min(rows * count));
        Ok(SearchJob { order, is_right, rows, keys, len, values, count, indices, index })
    }
}
