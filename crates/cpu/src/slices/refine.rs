//! Sorts rows that are too wide for one key: by a packed prefix, and then each run of ties by what follows it.
//!
//! A long run skips the columns that all its rows share and is packed afresh, by its own ranges. Each level settles at
//! least one column, and reads a bounded number of those that it does not, so time is linear in the items.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use ordina_core::{Order, Result};

use super::bitmap::Bitmap;
use super::neighbours::mark_keys;
use super::packing::{MAX_FIELDS, Packing};
use super::table::{Picks, Table};
use super::{Setup, short_run, unsigned};
use crate::base::{AHEAD, Buffer, Column, Items, Team, WORD, for_each_chunk};
use crate::sort::{Piece, Sorter, plan_team, with_sorter};

/// Runs are shared out in this many pieces for each worker, and at most in [`MAX_PIECES`].
const PIECES_PER_WORKER: usize = 8;
const MAX_PIECES: usize = 256;

/// Measuring skips the columns that a run shares too, and for up to this many it is quicker than comparing rows.
/// It is for any number if a row's items lie far apart.
const FEW_COLUMNS: usize = 8;

struct Refiner<'a> {
    setup: Setup,
    table: &'a Table<'a>,
    sorter: &'a dyn Sorter,
    order: Order,
    /// The rows in their order so far, and their latest keys.
    items: Items,
    spare: Items,
    heads: &'a Bitmap,
}

/// Writes the table's rows to `positions` in order, and marks each that differs from the one before. It allocates
/// before it writes.
///
/// # Safety
/// The table is valid and `packing` is for all its rows. `positions` has room for them, which nothing else touches.
pub(crate) unsafe fn sort(setup: Setup, table: &Table, packing: &Packing, positions: Column) -> Result<Bitmap> {
    let (len, widths) = (table.len, (size_of::<u64>(), positions.width()));
    let (tuning, order) = ((setup.tuning)(widths.0, widths.1), unsigned(widths.0));
    let (workers, layout) = plan_team(len, len, widths, setup.team_for(table).size(), &tuning);
    let (memory, heads) = (Buffer::new(workers, layout.bytes)?, Bitmap::new(len, setup.isa)?);
    let (keys, spare_keys) = (Buffer::new(len, widths.0)?, Buffer::new(len, widths.0)?);
    let spare_positions = Buffer::new(len, widths.1)?;
    let items = Items { keys: keys.column, payload: positions };
    let spare = Items { keys: spare_keys.column, payload: spare_positions.column };
    // SAFETY: each buffer has an item for each row, and `memory` a layout for each worker. They outlive the refiner.
    with_sorter(order, setup.isa, tuning, |sorter| unsafe {
        let refiner = Refiner { setup, table, sorter, order, items, spare, heads: &heads };
        let team = Team::new(memory.column, &layout, workers);
        refiner.sort_by_keys(team, packing, 0..len, positions.declined());
        refiner.refine(team, 0..len, packing.next);
    });
    Ok(heads)
}

/// Each method needs sole use of its team and of its range of the items. Its `column` is one before which the rows of
/// each run are equal.
impl Refiner<'_> {
    fn picks(&self, range: Range<usize>) -> Picks {
        Picks { positions: self.items.payload.skip(range.start), len: range.len() }
    }

    /// Sorts the rows at `range` of `positions` by their keys, and marks where the runs start.
    unsafe fn sort_by_keys(&self, team: Team, packing: &Packing, range: Range<usize>, positions: Column) {
        let (len, home) = (range.len(), self.items.skip(range.start));
        let from = Items { payload: positions.skip(range.start), ..home };
        let scanners = self.setup.at_most(team, len);
        // SAFETY: `range` is within the items and the spare items, and only this call uses it. The positions are rows.
        unsafe {
            packing.pack_all(scanners, self.table, Picks { positions: from.payload, len }, home.keys);
            self.sorter.sort(team, Piece::new(len, from, home), self.spare.skip(range.start));
            mark_keys(self.heads, scanners, self.items.keys, self.order, true, range);
        }
    }

    /// Finishes all the runs in `range`.
    unsafe fn refine(&self, team: Team, mut range: Range<usize>, mut column: usize) {
        // Only runs of up to half the range recurse, which bounds the depth.
        // SAFETY: `longest` is a run within `range`, which only this call uses, and `column` is below the width.
        unsafe {
            while column < self.table.width
                && let Some(longest) = self.refine_lesser(team, range, column)
            {
                (column, range) = (self.split_run(team, longest.clone(), column), longest);
            }
        }
    }

    /// Finishes the runs in `range`, but for one that is more than half of it, which it returns.
    unsafe fn refine_lesser(&self, team: Team, range: Range<usize>, column: usize) -> Option<Range<usize>> {
        let team = self.setup.at_most(team, range.len().saturating_mul(self.table.width - column));
        // SAFETY: the team and the range are handed on whole, and `cuts` has one more entry than there are pieces.
        unsafe {
            match team.size() {
                1 => self.refine_pieces(team, range, column, &mut [[0; 2]; 3]),
                size => {
                    let pieces = MAX_PIECES.min(size * PIECES_PER_WORKER);
                    self.refine_pieces(team, range, column, &mut [[0; 2]; MAX_PIECES + 1][..=pieces])
                }
            }
        }
    }

    /// [`Self::refine_lesser`] in `cuts.len() - 1` pieces. Each later entry of `cuts` takes where a piece ends, without
    /// and with its last run if that is long.
    unsafe fn refine_pieces(
        &self,
        team: Team,
        range: Range<usize>,
        column: usize,
        cuts: &mut [[usize; 2]],
    ) -> Option<Range<usize>> {
        let pieces = cuts.len() - 1;
        let step = range.len().div_ceil(pieces);
        // Each piece is whole runs. Only its last can be longer than a step, and is then left to the whole team. They
        // are found first, because refining adds marks.
        cuts[0] = [range.start; 2];
        for piece in 1..=pieces {
            let start = cuts[piece - 1][1];
            let end = self.heads.next(start.max(range.start + piece * step)..range.end);
            let last = if end > start { self.heads.previous(end) } else { end };
            cuts[piece] = [if end - last > step { last } else { end }, end];
        }
        // SAFETY: the pieces are disjoint parts of `range`. The long runs are refined once those tasks have ended.
        unsafe {
            team.run(pieces, |worker, piece| self.refine_each(worker, cuts[piece][1]..cuts[piece + 1][0], column));
            let mut longest = None;
            for run in cuts[1..=pieces].iter().map(|&[start, end]| start..end).filter(|run| !run.is_empty()) {
                if run.len() > range.len() / 2 {
                    longest = Some(run);
                } else {
                    self.refine(team, run.clone(), self.split_run(team, run, column));
                }
            }
            longest
        }
    }

    /// Finishes the runs in `range`, one after another.
    unsafe fn refine_each(&self, worker: Team, range: Range<usize>, column: usize) {
        let (Range { mut start, end }, heads, all) = (range, self.heads, self.picks(0..self.table.len));
        let mut fetched = if self.table.is_cached() { end } else { start };
        loop {
            let second = heads.next_clear(start..end);
            if second == end {
                return;
            }
            let run = second - 1..heads.next(second..end);
            start = run.end;
            // SAFETY: `at` and the run are below `end`, so they are in this worker's range, whose positions are rows.
            unsafe {
                for at in fetched.max(run.end)..end.min(run.end + AHEAD) {
                    if !heads.has(at) || at + 1 < end && !heads.has(at + 1) {
                        self.table.prefetch(all.row(at), column);
                    }
                }
                fetched = fetched.max(run.end + AHEAD);
                self.refine(worker, run.clone(), self.split_run(worker, run, column));
            }
        }
    }

    /// Splits one run, and returns the column for the runs that it leaves.
    #[inline(never)]
    unsafe fn split_run(&self, team: Team, run: Range<usize>, column: usize) -> usize {
        let (table, picks) = (self.table, self.picks(run.clone()));
        // SAFETY: the picks are this run's rows, which only this call uses. `short_run` gets at most its `MAX_LEN`.
        unsafe {
            if run.len() <= short_run::MAX_LEN {
                let heads = short_run::sort(self.setup.isa, table, picks, column);
                if heads > 1 {
                    let part = |start, count| heads >> (start - run.start) & u64::MAX >> (WORD - count);
                    self.heads.set_by(run.clone(), part);
                }
                return table.width;
            }
            let compares_rows = table.width - column > FEW_COLUMNS && !table.is_by_columns();
            let column = if compares_rows { self.first_varying(team, picks, column) } else { column };
            if column == table.width {
                return column;
            }
            let packing = Packing::measure(self.setup.isa, self.setup.at_most(team, run.len()), table, column, picks);
            if packing.max_key > 0 {
                self.sort_by_keys(team, &packing, run, self.items.payload);
            }
            packing.next
        }
    }

    /// The first column from `column` on in which any two picks differ, or else the width.
    unsafe fn first_varying(&self, team: Team, picks: Picks, mut column: usize) -> usize {
        // Windows that double keep a late row that differs early from wasting more than the columns that are skipped.
        let mut window = MAX_FIELDS;
        while column < self.table.width {
            let end = self.table.width.min(column + window);
            let least = AtomicUsize::new(end);
            // SAFETY: each pick that is read is below `picks.len`, and the columns end at the table's width at most.
            for_each_chunk(self.setup.at_most(team, picks.len * (end - column)), picks.len, &|chunk| unsafe {
                for at in chunk.take_while(|_| least.load(Relaxed) > column) {
                    if at + AHEAD < picks.len && !self.table.is_cached() {
                        self.table.prefetch(picks.row(at + AHEAD), column);
                    }
                    let columns = column..least.load(Relaxed);
                    if let Some((varying, _)) = self.table.difference(picks.row(0), picks.row(at), columns) {
                        least.fetch_min(varying, Relaxed);
                    }
                }
            });
            (column, window) = (least.into_inner(), 2 * window);
            if column < end {
                break;
            }
        }
        column
    }
}
