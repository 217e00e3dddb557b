//! The sort of long lines. It takes a pass for each digit of the keys, from the lowest, which counts each tile's digits,
//! sums the counts, and scatters.

use ordina_core::Result;

use super::{Columns, Lines, Sort};
use crate::plan::{Arguments, Array, Kernel, Plan, kernel};
use crate::tuning::THREADS;

static COUNT: Kernel = kernel!("key", "sort/lines", "sort/pass", "sort/count");
static GRID: Kernel = kernel!("sort/lines", "sort/grid");
/// Its positions are clamped to a line, which lies within the array whatever the offsets are. Its slots are ranks of the
/// digits that it holds.
static SCATTER: Kernel = Kernel { is_in_bounds: true, ..kernel!("key", "sort/lines", "sort/pass", "sort/scatter") };

const MAX_DIGIT_BITS: u32 = 8;
/// The scatter adds up the counts of this many chunks in less time than a dispatch takes.
const MAX_UNSUMMED_CHUNKS: usize = 48;

/// What the passes of one sort share. `sort/pass.wgsl` explains the tables, which are absent if no line leaves its tile.
struct Tiles {
    len: u32,
    count: usize,
    per_row: usize,
    chunk_bits: usize,
    chunks: usize,
    /// The width of the tables.
    digits: usize,
    coarse: Array,
    fine: Array,
    /// The scatter's grid, if the device chooses it.
    grid: Array,
}

impl Plan<'_> {
    /// Sorts the lines that are longer than `longest`. If the passes are odd in number, `spare_keys` may be the input.
    pub(crate) fn sort_long(&mut self, sort: &Sort, longest: usize, spare_keys: Option<Array>) -> Result<()> {
        let Sort { order, len, input, output, .. } = sort;
        let is_in_place = input.keys == output.keys || (input.values.is_present() && input.values == output.values);
        // The passes alternate between the spare columns and the output, in which they end. So in place, their number is
        // even. They share the bits evenly, which keeps the tables small beside the copy even of 8-bit keys.
        let bits = order.bits().max(1);
        let passes = bits.div_ceil(MAX_DIGIT_BITS).next_multiple_of(if is_in_place { 2 } else { 1 });
        let digit_bits = bits.div_ceil(passes);
        let payload_bytes = sort.payload_bytes();
        let mut take =
            |item_bytes, is_needed| if is_needed { self.take(*len, item_bytes) } else { Ok(Array::default()) };
        let spare = Columns {
            keys: spare_keys.map_or_else(|| take(input.keys.item_bytes, passes > 1), Ok)?,
            values: take(payload_bytes, passes > 1)?,
        };
        let other_keys = take(input.keys.item_bytes, !output.keys.is_present() && passes > 2)?;
        // Each width of the tables has its own pipelines, so there are only two.
        let tiles = self.tiles(sort, longest, 1 << digit_bits.next_multiple_of(MAX_DIGIT_BITS / 2))?;

        let mut from = input.clone();
        for left in (0..passes).rev() {
            let mut to = if left % 2 == 1 { spare.clone() } else { output.clone() };
            if left > 0 && !to.keys.is_present() {
                to.keys = other_keys.clone();
            }
            let low_bits = digit_bits * (passes - 1 - left);
            let digit_mask = (order.mask() >> low_bits) as usize % (1 << digit_bits);
            let arguments = sort.arguments(longest, &from, &to).param("shift", (order.begin() + low_bits) as usize);
            self.pass(&tiles, arguments.param("digit_mask", digit_mask), payload_bytes);
            from = to;
        }
        Ok(())
    }

    fn tiles(&mut self, sort: &Sort, longest: usize, digits: usize) -> Result<Tiles> {
        let (len, max_chunks) = (self.tuning.tile_len(), self.tuning.max_chunks);
        let row_len = if let Lines::Rows(row_len) = sort.lines { row_len } else { sort.len };
        let per_row = row_len.div_ceil(len);
        let count = sort.len / row_len * per_row;
        // A chunk's counts must fit half a word.
        let chunk_bits = (count / max_chunks).clamp(1, usize::from(u16::MAX) / len).ilog2() as usize;
        let chunks = if per_row > 1 { (count >> chunk_bits) + 1 } else { 0 };
        let coarse = self.take(if chunks > 0 { chunks + 1 } else { 0 }, 4 * digits)?.cast(4);
        let fine = self.take(chunks << chunk_bits, 2 * digits)?.cast(4);

        // wgpu checks an indirect dispatch with one of its own, which costs more than a few idle workgroups.
        let grid = self.take(usize::from(matches!(sort.lines, Lines::Prefix(_)) && count > max_chunks), 16)?;
        if grid.is_present() {
            let arguments =
                sort.arguments(longest, &Columns::default(), &Columns::default()).constant("TILE", len as u32);
            self.dispatch(&GRID, [1, 1], arguments.param("width", self.tuning.grid(count)[0]).output("grid", &grid));
        }
        Ok(Tiles { len: len as u32, count, per_row, chunk_bits, chunks, digits, coarse, fine, grid })
    }

    fn pass(&mut self, tiles: &Tiles, arguments: Arguments, payload_bytes: usize) {
        let Tiles { len, count, chunks, digits, ref coarse, ref fine, .. } = *tiles;
        let arguments =
            arguments.constant("TILE", len).param("row_tiles", tiles.per_row).param("chunk_bits", tiles.chunk_bits);
        let arguments = arguments.constant("COLUMNS", digits as u32);
        if chunks > 0 {
            let counting =
                arguments.clone().without_outputs().param("tiles", count).constant("ITEMS", len.div_ceil(THREADS));
            self.dispatch_groups(&COUNT, chunks, counting.output("coarse", coarse).output("fine", fine));
        }
        let is_summed = chunks > MAX_UNSUMMED_CHUNKS.min(self.tuning.max_chunks / 2);
        if is_summed {
            self.scan(coarse, chunks, digits);
        }
        let arguments = arguments.constant("IS_SUMMED", is_summed);
        let arguments = arguments.input("coarse", coarse).input("fine", fine).grid_in(&tiles.grid);
        let arguments = arguments
            .constant("ITEMS", self.tuning.scatter_items)
            .constant("PAYLOAD_WORDS", payload_bytes.div_ceil(4) as u32);
        self.dispatch(&SCATTER, [count, self.tuning.scatter_threads as usize], arguments);
    }
}
