//! Groups that are runs of neighbours: in the input, or once it is sorted.

use std::ops::Range;

use ordina_core::{Order, Result};

use super::batch::{GroupBatch, Visit, Wants};
use super::entries::Entries;
use crate::base::{
    BLOCK, Buffer, Column, Compressor, Items, blocks, for_each_chunk, gather, load, scatter, store, vectorized,
    with_bits,
};
use crate::slices::bitmap::Bitmap;
use crate::slices::neighbours::{mark_keys, mark_rows, separate_nans};
use crate::slices::packing::Packing;
use crate::slices::table::{Keys, Picks, Table};
use crate::slices::{Setup, refine, unsigned};

/// The constructors need their table or keys to be valid. Those that sort need a row at least.
pub(super) struct Runs {
    /// Where each run starts.
    pub heads: Bitmap,
    /// The row at each place in sorted order. It is `None` if the rows are in input order, or are not wanted.
    positions: Option<Buffer>,
    /// The key at each place, unless it has no memory.
    keys: Column,
    _sorted_keys: Option<Buffer>,
}

impl Runs {
    /// The runs of the table as it is.
    pub unsafe fn in_place(setup: Setup, table: &Table, equal_nan: bool) -> Result<Self> {
        let heads = Bitmap::new(table.len, setup.isa)?;
        // SAFETY: the table is valid, and its keys have the ascending order that `unique` gives them.
        unsafe { mark_rows(&heads, setup.team_for(table), table, equal_nan) };
        let keys = table.flat().map_or(Column::NONE, Keys::column);
        Ok(Self { heads: heads.numbered(), positions: None, keys, _sorted_keys: None })
    }

    /// The runs of contiguous keys, once they are sorted as they are.
    pub unsafe fn of_items(setup: Setup, keys: Keys, len: usize, equal_nan: bool, wants: Wants) -> Result<Self> {
        let sorted = Buffer::new(len, keys.order.key().bytes())?;
        // SAFETY: there are `len` contiguous keys, and the new buffer has room for them.
        unsafe { Self::sort(setup, (keys.order, keys.column()), sorted, len, equal_nan, wants.positions()) }
    }

    /// The runs of `len` packed keys, which are sorted in place.
    pub unsafe fn of_packed(setup: Setup, keys: Buffer, len: usize, wants_positions: bool) -> Result<Self> {
        let from = (unsigned(keys.column.width()), keys.column);
        // SAFETY: the buffer holds `len` keys, and a sort may write over its own input.
        unsafe { Self::sort(setup, from, keys, len, true, wants_positions) }
    }

    unsafe fn sort(
        setup: Setup,
        (order, from): (Order, Column),
        sorted: Buffer,
        len: usize,
        equal_nan: bool,
        wants_positions: bool,
    ) -> Result<Self> {
        let positions = wants_positions.then(|| setup.positions(len)).transpose()?;
        let (heads, keys) = (Bitmap::new(len, setup.isa)?, sorted.column);
        // SAFETY: each buffer has room for `len` items, and the sort has written the keys before they are compared.
        unsafe {
            setup.sort(order, from, Items { keys, payload: Buffer::column_of(&positions) }, len)?;
            mark_keys(&heads, setup.team(len), keys, order, equal_nan, 0..len);
        }
        Ok(Self { heads: heads.numbered(), positions, keys, _sorted_keys: Some(sorted) })
    }

    /// The runs of any table, once it is sorted. They have no keys.
    pub unsafe fn of_rows(setup: Setup, table: &Table, packing: &Packing, equal_nan: bool) -> Result<Self> {
        let positions = setup.positions(table.len)?;
        // SAFETY: the packing was measured on all the table's rows, and the new buffer has a position for each.
        let heads = unsafe { refine::sort(setup, table, packing, positions.column) }?;
        if !equal_nan {
            let picks = Picks { positions: positions.column, len: table.len };
            // SAFETY: the sort has written a row of the table to every position.
            unsafe { separate_nans(&heads, setup.team_for(table), table, picks) };
        }
        let keys = Column::NONE;
        Ok(Self { heads: heads.numbered(), positions: Some(positions), keys, _sorted_keys: None })
    }

    /// Hands over each run, and gives each of its rows the run's number in `inverse`. If the rows are `entries`, each
    /// stands for some of the input's.
    ///
    /// # Safety
    /// The runs were made for what the visit wants. `inverse` has room for each row, which nothing else touches.
    pub unsafe fn visit(&self, visit: &Visit, entries: Option<&Entries>, inverse: Option<Column>) {
        let (len, positions) = (self.heads.len(), Buffer::column_of(&self.positions));
        if let Some(inverse) = inverse.filter(|_| positions.has_memory() && visit.team.size() > 1) {
            // Otherwise all threads would fault on the same pages at once.
            // SAFETY: each task touches its own chunk of `inverse`, none of which has been written yet.
            for_each_chunk(visit.team, len, &|chunk| unsafe { inverse.touch(chunk) });
        }
        // SAFETY: the positions are a permutation of the rows, so each item of `inverse` is written by one task.
        for_each_chunk(visit.team, len, &|chunk| unsafe {
            let (mut batch, [mut starts, mut numbers, mut rows]) = (GroupBatch::new(), [[0; BLOCK]; 3]);
            // In the order of first appearance: the number of the run that reaches into the block, and then those of
            // the runs that start in it.
            let mut labels = [0; BLOCK + 1];
            if inverse.is_some() && visit.first_seen.is_some() && chunk.start > 0 {
                let head = self.heads.previous(chunk.start);
                self.describe(visit, entries, &[head as u64], head + 1, &mut batch);
                labels[0] = visit.numbers(&mut batch)[0];
            }
            for block in blocks(chunk) {
                let starts = if visit.wants.lists() { self.heads.list(&mut block.clone(), &mut starts) } else { &[] };
                if !starts.is_empty() {
                    let end = if visit.wants.counts { self.heads.next(block.end..len) } else { block.end };
                    self.describe(visit, entries, starts, end, &mut batch);
                    visit.hand_over(&mut batch);
                }
                let Some(inverse) = inverse else { continue };
                let numbers = if visit.first_seen.is_some() {
                    labels[1..=starts.len()].copy_from_slice(&batch.numbers[..starts.len()]);
                    let runs = self.heads.running_counts(block.clone(), 0, &mut rows);
                    numbers.iter_mut().zip(runs).for_each(|(number, &run)| *number = labels[run as usize]);
                    labels[0] = labels[starts.len()];
                    &numbers[..block.len()]
                } else {
                    let origin = (self.heads.rank(block.start) as u64).wrapping_sub(1);
                    if !positions.has_memory() && block.len() == BLOCK {
                        let to = inverse.skip(block.start);
                        with_bits!(to.width(), T => self.heads.write_running_counts::<T>(block, origin, to.ptr(BLOCK)));
                        continue;
                    }
                    self.heads.running_counts(block.clone(), origin, &mut numbers)
                };
                if positions.has_memory() {
                    load(visit.isa, positions.skip(block.start), &mut rows[..block.len()]);
                    scatter(numbers, &rows[..block.len()], inverse);
                } else {
                    store(visit.isa, numbers, inverse.skip(block.start));
                }
            }
        });
    }

    /// Fills `batch` with the runs at `starts`, the last of which stops at `end`.
    unsafe fn describe(
        &self,
        visit: &Visit,
        entries: Option<&Entries>,
        starts: &[u64],
        end: usize,
        batch: &mut GroupBatch,
    ) {
        let (len, positions) = (starts.len(), Buffer::column_of(&self.positions));
        (batch.number, batch.len) = (self.heads.rank(starts[0] as usize), len);
        // SAFETY: the starts are places, and the runs have the keys and the positions that the visit wants.
        unsafe {
            if visit.wants.keys {
                gather(self.keys, starts, &mut batch.keys[..len]);
            }
            if visit.wants.firsts {
                gather(positions, starts, &mut batch.firsts[..len]);
                entries.inspect(|entries| entries.find_firsts(&mut batch.firsts[..len]));
            }
            if visit.wants.counts {
                let counts = &mut batch.counts[..len];
                let (gaps, pairs) = (counts.iter_mut(), starts.iter().zip(&starts[1..]));
                vectorized!(visit.isa, gaps.zip(pairs).for_each(|(count, (a, b))| *count = b - a));
                counts[len - 1] = end as u64 - starts[len - 1];
                let picks = Picks { positions, len: end }.part(starts[0] as usize..end);
                entries.inspect(|entries| entries.add_counts(picks, counts));
            }
        }
    }

    /// Copies the key of each run to `to`, as far as there is room for `size` of them.
    ///
    /// # Safety
    /// The runs have keys, as wide as `to`'s items. Nothing else touches its room.
    pub unsafe fn copy_keys(&self, setup: Setup, to: Column, size: usize) {
        let (heads, len) = (&self.heads, self.heads.select(size));
        let compressor = Compressor::new(to.width(), 0, setup.isa);
        for_each_chunk(setup.team(len), len, &|Range { start, end }| {
            let last = if end < heads.len() { heads.rank(end) } else { heads.count() };
            let first = heads.rank(start);
            // SAFETY: the ranks give each chunk a place for each of its marks, and all are below `size`.
            unsafe { compressor.select(self.keys, start..end, |at| heads.word(at), to.skip(first), last - first) };
        });
    }
}
