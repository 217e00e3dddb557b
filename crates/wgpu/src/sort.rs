//! The one sort. Short lines are merged in workgroup memory, in one trip, and long ones take radix passes.

mod merge;
mod radix;

use std::ops::Range;

use ordina_core::{IndexType, Order, Result, RowsJob, SegmentsJob};

use crate::plan::{Arguments, Array, Kernel, Plan, kernel};
use crate::tuning::THREADS;

/// Its positions are clamped to the array. Its slots stay within two runs, since a line holds the position that it was found
/// by, whatever the offsets are.
static SHORT: Kernel = Kernel { is_in_bounds: true, ..kernel!("key", "sort/lines", "sort/short") };

/// Rows are sorted in batches, since one that just overflows a tile has large tables for its length.
const MAX_BATCH_LEN: usize = 1 << 25;

/// What is sorted on its own.
pub enum Lines {
    /// Rows of this length.
    Rows(usize),
    /// So many segments, by their offsets. The items outside all are copied.
    Segments(Array, usize),
    /// The first items, whose number is in the array. Nothing after them is written.
    Prefix(Array),
}

/// Keys, and what travels with them.
#[derive(Clone, Default)]
pub struct Columns {
    pub keys: Array,
    pub values: Array,
}

impl Columns {
    /// Without their first items.
    pub fn skip(&self, items: usize) -> Self {
        Self { keys: self.keys.skip(items), values: self.values.skip(items) }
    }
}

/// A sort of `len` items in all. If only the output has values, those are indices. An output may be its own input, and
/// sorted keys that are absent are declined.
pub struct Sort {
    pub order: Order,
    pub lines: Lines,
    pub len: usize,
    pub input: Columns,
    pub output: Columns,
}

impl Sort {
    /// Its lines up to `longest` are short.
    fn arguments(&self, longest: usize, input: &Columns, output: &Columns) -> Arguments {
        let (kind, offsets, row_len, segments) = match &self.lines {
            Lines::Rows(len) => (0u32, &Array::default(), *len, 0),
            Lines::Segments(offsets, count) => (1, offsets, self.len, *count),
            Lines::Prefix(length) => (2, length, self.len, 0),
        };
        let arguments = self.moving(input, output).constant("LINES", kind).input("offsets", offsets);
        arguments.param("len", self.len).param("row_len", row_len).param("segments", segments).param("longest", longest)
    }

    fn moving(&self, input: &Columns, output: &Columns) -> Arguments {
        let arguments = Arguments::new().order(self.order).input("keys", &input.keys).input("values", &input.values);
        arguments.output("sorted_keys", &output.keys).output("sorted_values", &output.values)
    }

    /// Indices travel as words.
    fn payload_bytes(&self) -> usize {
        let bytes = self.output.values.item_bytes;
        if self.input.values.is_present() { bytes } else { bytes.min(4) }
    }
}

impl Plan<'_> {
    /// The longest row that [`Self::sort_short_rows`] takes.
    pub(crate) fn max_short_len(&self) -> usize {
        (THREADS * self.tuning.short_items) as usize
    }

    pub(crate) fn sort(&mut self, sort: &Sort) -> Result<()> {
        let slots = self.max_short_len();
        let longest = match sort.lines {
            _ if sort.len == 0 => return Ok(()),
            Lines::Rows(len) if len <= slots => {
                self.sort_short_rows(sort, len, 0..len);
                return Ok(());
            }
            Lines::Rows(len) if len == sort.len && self.merges(sort) => {
                return self.scoped(|plan| plan.sort_by_merging(sort));
            }
            Lines::Rows(len) => return self.sort_long_rows(sort, len),
            Lines::Segments(..) => {
                self.sort_short(sort, [slots / 2, slots / 2, sort.len.div_ceil(slots / 2)], 0..0);
                slots / 2
            }
            Lines::Prefix(_) => {
                self.sort_short(sort, [1, slots, 1], 0..0);
                slots
            }
        };
        if sort.len > longest { self.scoped(|plan| plan.sort_long(sort, longest, None)) } else { Ok(()) }
    }

    fn sort_long_rows(&mut self, sort: &Sort, row_len: usize) -> Result<()> {
        let batch_len = (MAX_BATCH_LEN / row_len).max(1) * row_len;
        (0..sort.len).step_by(batch_len).try_for_each(|first| {
            let [input, output] = [&sort.input, &sort.output].map(|columns| columns.skip(first));
            let (lines, len) = (Lines::Rows(row_len), batch_len.min(sort.len - first));
            self.scoped(|plan| plan.sort_long(&Sort { order: sort.order, lines, len, input, output }, 0, None))
        })
    }

    /// Writes only these columns of each sorted row, with no gaps between rows.
    pub(crate) fn sort_short_rows(&mut self, sort: &Sort, row_len: usize, kept: Range<usize>) {
        // A small window takes fewer rounds, and spreads a small array over more workgroups.
        let window = (sort.len / self.tuning.max_chunks).clamp(row_len, self.max_short_len()) / row_len * row_len;
        self.sort_short(sort, [window, row_len, sort.len.div_ceil(window)], kept);
    }

    fn sort_short(&mut self, sort: &Sort, [window, longest, windows]: [usize; 3], kept: Range<usize>) {
        let arguments =
            sort.arguments(longest.min(sort.len), &sort.input, &sort.output).constant("ITEMS", self.tuning.short_items);
        // No line crosses the end of a run this long.
        let last_run = match sort.lines {
            Lines::Rows(len) if len.is_power_of_two() => len,
            Lines::Rows(_) => window,
            _ => self.max_short_len(),
        };
        let arguments = arguments.param("last_run", last_run).param("window", window).param("windows", windows);
        self.dispatch_groups(&SHORT, windows, arguments.param("first_kept", kept.start).param("kept", kept.len()));
    }

    fn sort_job(&mut self, job: &RowsJob, lines: Lines) -> Result<()> {
        let len = if job.is_idle() { 0 } else { job.rows * job.shape.len };
        let input = Columns { keys: self.given(&job.keys, len)?, values: self.optional(job.values.as_ref(), len)? };
        let [keys, values] = [&job.sorted_keys, &job.sorted_payload].map(|array| self.optional(array.as_ref(), len));
        self.sort(&Sort { order: job.shape.order, lines, len, input, output: Columns { keys: keys?, values: values? } })
    }

    pub(crate) fn rows(&mut self, job: &RowsJob) -> Result<()> {
        self.sort_job(job, Lines::Rows(job.shape.len))
    }

    pub(crate) fn segments(&mut self, SegmentsJob { arrays, offsets, .. }: &SegmentsJob) -> Result<()> {
        self.sort_job(arrays, Lines::Segments(self.given(&offsets.array, offsets.segments + 1)?, offsets.segments))
    }

    /// The flat sort of as many of the job's first items as the `u32` at `length` says.
    pub(crate) fn prefix(&mut self, job: &RowsJob, length: *mut u8) -> Result<()> {
        self.sort_job(job, Lines::Prefix(self.dense(Some(length), IndexType::U32.bytes(), 1)?))
    }
}

/// Ascending, for positions below `len` that have this size.
pub fn order_of_positions(len: usize, item_bytes: usize) -> Order {
    let (key, bits) = (if item_bytes == 8 { IndexType::I64 } else { IndexType::U32 }.key(), len.max(1).ilog2() + 1);
    Order::new(key, ordina_core::SortOptions::new().bits(0..bits)).expect("a length fits a word")
}
