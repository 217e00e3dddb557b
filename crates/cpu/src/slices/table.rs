//! Slices to compare, as a table with a row for each: those of an array along an axis, or the keys of a lexsort.

use std::cmp::Ordering;
use std::mem::MaybeUninit;
use std::ops::Range;

use ordina_core::{Dims, Order};

use crate::base::{BLOCK, CACHE_LINE, Column, prefetch, with_bits};

/// The hardware follows a row once this many of its bytes have been asked for.
const PREFETCHED_BYTES: usize = 4 * CACHE_LINE;

/// This many items are so near in the caches that asking for them early costs more than it saves.
const CACHED_ITEMS: usize = 1 << 18;

/// One column of a table.
#[derive(Clone, Copy)]
pub(crate) struct Keys {
    pub address: *const u8,
    /// From row to row, in bytes.
    pub stride: isize,
    pub order: Order,
    pub len: usize,
}

impl Keys {
    /// The address of the item in `row`. Debug builds check that there is one.
    #[inline(always)]
    pub fn item(self, row: usize) -> *const u8 {
        debug_assert!(row < self.len, "an access leaves its table");
        self.address.wrapping_offset(row as isize * self.stride)
    }

    /// The items, if they are contiguous.
    pub fn column(self) -> Column {
        Column::new(self.address, self.order.key().bytes(), self.len)
    }

    /// # Safety
    /// There is such a row.
    #[inline(always)]
    pub unsafe fn bits(self, row: usize) -> u64 {
        // SAFETY: the row has an aligned item of the key's width.
        with_bits!(self.order.key().bytes(), T => Into::<u64>::into(unsafe { *self.item(row).cast::<T>() }))
    }
}

/// Some rows of a table. Positions without memory stand for consecutive rows.
#[derive(Clone, Copy)]
pub(crate) struct Picks {
    pub positions: Column,
    pub len: usize,
}

impl Picks {
    pub fn range(rows: Range<usize>) -> Self {
        Self { positions: Column::NONE.skip(rows.start), len: rows.len() }
    }

    pub fn listed(rows: &[u64]) -> Self {
        Self { positions: Column::of(rows), len: rows.len() }
    }

    pub fn part(self, range: Range<usize>) -> Self {
        Self { positions: self.positions.skip(range.start), len: range.len() }
    }

    /// # Safety
    /// There is a pick `at`, and nothing is writing it.
    #[inline(always)]
    pub unsafe fn row(self, at: usize) -> usize {
        // SAFETY: positions in memory have an item for each pick, of their width.
        unsafe {
            match (self.positions.has_memory(), self.positions.width()) {
                (false, _) => self.positions.start() + at,
                (_, 4) => *self.positions.at::<u32>(at) as usize,
                _ => *self.positions.at::<u64>(at) as usize,
            }
        }
    }

    /// The same picks as a range, if they are consecutive rows. Ties keep their order, so they often are in a run that
    /// has lost few rows.
    ///
    /// # Safety
    /// There is a pick at least, and nothing is writing them.
    pub unsafe fn simplified(self) -> Self {
        // SAFETY: every place that is read is below the length.
        unsafe {
            let first = self.row(0);
            let is_next = |at: usize| self.row(at) == first + at;
            let is_range = self.positions.has_memory() && is_next(self.len - 1) && (1..self.len).all(is_next);
            if is_range { Self::range(first..first + self.len) } else { self }
        }
    }

    /// The picked items of `keys`, in `buffer` unless they are contiguous already.
    ///
    /// # Safety
    /// The keys are `T`s and have these rows, which are a block at most.
    #[inline(never)]
    pub unsafe fn read<T: Copy>(self, keys: Keys, buffer: &mut [MaybeUninit<T>; BLOCK]) -> &[T] {
        // SAFETY: each pick is a row of the keys. The loop initialises the items that are returned.
        unsafe {
            if !self.positions.has_memory() && keys.stride == size_of::<T>() as isize {
                return keys.column().skip(self.positions.start()).slice(self.len);
            }
            buffer[..self.len]
                .iter_mut()
                .enumerate()
                .for_each(|(at, to)| _ = to.write(*keys.item(self.row(at)).cast()));
            std::slice::from_raw_parts(buffer.as_ptr().cast(), self.len)
        }
    }
}

enum Columns<'a> {
    Listed(&'a [ordina_core::Column]),
    /// The first, and the distances from it to the others.
    Spaced(Keys, Dims),
}

/// It owns no items. Its unsafe methods need them to be valid, and their rows and columns to be in the table.
pub(crate) struct Table<'a> {
    pub len: usize,
    pub width: usize,
    columns: Columns<'a>,
    /// Whether each row's items follow each other in memory.
    is_dense: bool,
}

// SAFETY: it holds only addresses; every access is unsafe, and only reads.
unsafe impl Send for Table<'_> {}
// SAFETY: no method writes through those addresses, so threads cannot race on them.
unsafe impl Sync for Table<'_> {}

impl<'a> Table<'a> {
    pub fn listed(len: usize, columns: &'a [ordina_core::Column]) -> Self {
        Self { len, width: columns.len(), columns: Columns::Listed(columns), is_dense: false }
    }

    pub fn spaced(len: usize, width: usize, first: Keys, offsets: Dims) -> Self {
        let bytes = first.order.key().bytes() as isize;
        let is_dense = width > 0 && offsets.even_stride(bytes) == Some(bytes);
        Self { len, width, columns: Columns::Spaced(first, offsets), is_dense }
    }

    #[inline]
    pub fn column(&self, column: usize) -> Keys {
        debug_assert!(column < self.width, "an access leaves its table");
        match &self.columns {
            Columns::Listed(columns) => {
                let ordina_core::Column { address, stride, order } = columns[column];
                Keys { address, stride, order, len: self.len }
            }
            Columns::Spaced(first, offsets) => {
                Keys { address: first.address.wrapping_offset(offsets.offset(column)), ..*first }
            }
        }
    }

    /// Its only column, if that is contiguous.
    pub fn flat(&self) -> Option<Keys> {
        (self.width == 1).then(|| self.column(0)).filter(|keys| keys.stride == keys.order.key().bytes() as isize)
    }

    /// Whether a column's items follow each other in memory, to judge by the first.
    pub fn is_by_columns(&self) -> bool {
        self.column(0).stride == self.column(0).order.key().bytes() as isize
    }

    /// Whether each `count` columns, from the first on, follow each other in memory.
    pub fn has_contiguous_pieces(&self, count: usize) -> bool {
        let Columns::Spaced(first, offsets) = &self.columns else { return false };
        let bytes = first.order.key().bytes() as isize;
        offsets.as_slice().last().is_some_and(|last| last.stride == bytes && last.len.is_multiple_of(count))
    }

    #[inline]
    pub fn address(&self, row: usize, column: usize) -> *const u8 {
        self.column(column).item(row)
    }

    /// Whether it is so small that prefetching would only cost time.
    pub fn is_cached(&self) -> bool {
        self.len.saturating_mul(self.width) <= CACHED_ITEMS
    }

    /// Asks for the start of a row, from `column` on.
    #[inline]
    pub fn prefetch(&self, row: usize, column: usize) {
        let bytes = if self.is_dense { (self.width - column) * self.column(0).order.key().bytes() } else { 1 };
        let (start, bytes) = (self.address(row, column), bytes.min(PREFETCHED_BYTES));
        (0..bytes.div_ceil(CACHE_LINE)).for_each(|line| prefetch(start.wrapping_add(line * CACHE_LINE)));
        prefetch(start.wrapping_add(bytes - 1));
    }

    /// The first of `columns` in which two rows differ, and how they compare there.
    #[inline]
    pub unsafe fn difference(&self, a: usize, b: usize, columns: Range<usize>) -> Option<(usize, Ordering)> {
        let Range { start: mut column, end } = columns;
        // SAFETY: both rows are in the table, and `column` is below `end`. A dense row has all its bytes up to `end`.
        unsafe {
            while column < end {
                let keys = self.column(column);
                let shift = keys.order.key().bytes().trailing_zeros();
                if self.is_dense {
                    let [a, b] = [a, b].map(|row| keys.item(row));
                    let same = common_bytes(a, b, (end - column) << shift) >> shift;
                    if same > 0 {
                        column += same;
                        continue;
                    }
                }
                let (a, b) = (keys.bits(a), keys.bits(b));
                if a != b && keys.order.image(a) != keys.order.image(b) {
                    return Some((column, keys.order.image(a).cmp(&keys.order.image(b))));
                }
                column += 1;
            }
        }
        None
    }

    /// Whether a row of ascending floats has a NaN.
    pub unsafe fn holds_nan(&self, row: usize) -> bool {
        (0..self.width).map(|column| self.column(column)).any(|keys| {
            // SAFETY: `row` is in the table, and so is each column below its width.
            keys.order.image(unsafe { keys.bits(row) }) == keys.order.mask()
        })
    }
}

/// How many of the first `len` bytes are equal. It may leave out the last seven.
///
/// # Safety
/// Both have that many.
#[inline(always)]
unsafe fn common_bytes(a: *const u8, b: *const u8, len: usize) -> usize {
    const STEP: usize = size_of::<u64>();
    // SAFETY: both have `len` bytes, and the loops below ask only for words that end within those.
    let changes = |at: usize| unsafe {
        u64::from_le(a.add(at).cast::<u64>().read_unaligned() ^ b.add(at).cast::<u64>().read_unaligned())
    };
    let mut at = 0;
    while at + 4 * STEP <= len && (0..4).fold(0, |all, word| all | changes(at + word * STEP)) == 0 {
        at += 4 * STEP;
    }
    while at + STEP <= len {
        if changes(at) != 0 {
            return at + changes(at).trailing_zeros() as usize / 8;
        }
        at += STEP;
    }
    at
}
