//! Writes the values, the index and the counts.

use std::mem::MaybeUninit;
use std::ops::Range;

use ordina_core::UniqueLists;

use super::batch::GroupBatch;
use crate::base::{AHEAD, BLOCK, Bits, Column, scatter, store, store_strided, with_bits};
use crate::slices::Setup;
use crate::slices::packing::Packing;
use crate::slices::table::{Picks, Table};

/// Contiguous pieces of a slice are copied whole from this size up.
const MIN_PIECE_BYTES: usize = 32;

/// Where the values come from.
#[derive(Clone, Copy)]
pub(super) enum Source<'a> {
    /// The groups' first rows.
    Firsts,
    /// The values have been written already, and only the other lists are left.
    Written,
    /// The groups' packed keys.
    Packed(&'a Packing),
}

/// Each method needs the table and the lists to be valid, and no other thread to be writing the same results.
pub(super) struct Writer<'a> {
    setup: Setup,
    table: &'a Table<'a>,
    trailing: usize,
    size: usize,
    pub values: Column,
    index: Option<Column>,
    counts: Option<Column>,
}

impl<'a> Writer<'a> {
    pub fn new(setup: Setup, table: &'a Table, trailing: usize, lists: &UniqueLists, bytes: [usize; 2]) -> Self {
        let (size, values) = (lists.size, Column::new(lists.values, bytes[0], lists.size * table.width));
        let [index, counts] =
            [lists.index, lists.counts].map(|list| list.map(|list| Column::new(list, bytes[1], size)));
        Self { setup, table, trailing, size, values, index, counts }
    }

    /// The place of a result's item in the values.
    fn value(&self, number: usize, column: usize) -> Column {
        self.values.skip((column / self.trailing * self.size + number) * self.trailing + column % self.trailing)
    }

    /// Writes the values and the index of neighbouring results, if there is room.
    pub unsafe fn write_slices(&self, batch: &GroupBatch, source: Source) {
        let (number, len) = (batch.number, batch.len.min(self.size.saturating_sub(batch.number)));
        let (keys, firsts) = (&batch.keys[..len], &batch.firsts[..len]);
        if len == 0 {
            return;
        }
        // SAFETY: `len` is cut to the lists' size, and the groups' first rows are rows of the table.
        unsafe {
            match source {
                Source::Firsts => self.copy_rows(number, firsts),
                Source::Written => {}
                Source::Packed(packing) => (0..self.table.width).for_each(|column| {
                    packing.unpack(self.table, column, keys, self.value(number, column), self.trailing);
                }),
            }
            self.index.inspect(|index| store(self.setup.isa, firsts, index.skip(number)));
        }
    }

    unsafe fn copy_rows(&self, number: usize, rows: &[u64]) {
        let (table, piece_bytes) = (self.table, self.trailing * self.values.width());
        // SAFETY: `rows` are at most a block of the table's, and the values have that many results from `number` on.
        unsafe {
            if piece_bytes >= MIN_PIECE_BYTES && table.has_contiguous_pieces(self.trailing) {
                // A block of results is the unit of work, and a few long slices make only one.
                let team = self.setup.team(if self.size <= BLOCK { rows.len() * self.trailing } else { 0 });
                for column in (0..table.width).step_by(self.trailing) {
                    let to = self.value(number, column);
                    team.run(rows.len(), |_, at| {
                        rows.get(at + AHEAD / 2).inspect(|&&later| table.prefetch(later as usize, column));
                        let from = table.address(rows[at] as usize, column);
                        to.skip(at * self.trailing).ptr::<u8>(piece_bytes).copy_from_nonoverlapping(from, piece_bytes);
                    });
                }
                return;
            }
            with_bits!(self.values.width(), T => {
                let mut buffer = [MaybeUninit::<T>::uninit(); BLOCK];
                for column in 0..table.width {
                    let items = Picks::listed(rows).read(table.column(column), &mut buffer);
                    store_strided::<T>(items, self.value(number, column), self.trailing);
                }
            });
        }
    }

    /// Writes the counts of neighbouring results, if there is room.
    pub unsafe fn write_counts(&self, batch: &GroupBatch) {
        let len = batch.len.min(self.size.saturating_sub(batch.number));
        if let Some(counts) = self.counts.filter(|_| len > 0) {
            // SAFETY: `len` is cut to the list's size, and no other batch has these numbers.
            unsafe { store(self.setup.isa, &batch.counts[..len], counts.skip(batch.number)) };
        }
    }

    /// Writes the counts of the results at the batch's numbers, if there is room.
    pub unsafe fn scatter_counts(&self, batch: &GroupBatch) {
        let Some(counts) = self.counts else { return };
        let ([mut kept, mut places], mut len) = ([[0; BLOCK]; 2], 0);
        for (&count, &number) in batch.counts.iter().zip(&batch.numbers[..batch.len]) {
            (kept[len], places[len]) = (count, number);
            len += usize::from(number < self.size as u64);
        }
        // SAFETY: only places below the list's size are kept, and no other batch has these numbers.
        unsafe { scatter(&kept[..len], &places[..len], counts) };
    }

    /// Fills the values of `results` with `fill`, and their other lists with zeros.
    pub unsafe fn pad(&self, results: Range<usize>, fill: u64) {
        // SAFETY: `results` end at the lists' size, and follow all that the batches have written.
        unsafe {
            for column in (0..self.table.width).step_by(self.trailing.max(1)) {
                let (to, len) = (self.value(results.start, column), results.len() * self.trailing);
                with_bits!(to.width(), T => to.room::<T>(len).fill(MaybeUninit::new(T::truncate(fill))));
            }
            for list in [self.index, self.counts].into_iter().flatten() {
                list.skip(results.start).room::<u8>(results.len() * list.width()).fill(MaybeUninit::new(0));
            }
        }
    }
}
