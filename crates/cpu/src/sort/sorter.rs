//! The engine with its key type erased, so that the code that plans sorts is compiled once.

use std::ops::Range;

use ordina_core::Order;

use super::engine::{Bucket, Engine, Head};
use super::short::ShortRows;
use super::tuning::Tuning;
use crate::base::{Codec, InstructionSet, Items, Team, copy, with_codec};

/// Contiguous items to sort: a flat array, a row or a segment.
#[derive(Clone, Copy)]
pub(crate) struct Piece {
    pub len: usize,
    pub from: Items,
    /// Where they end up. Each column is `from`'s or overlaps nothing in use. Declined keys pass through here too.
    pub home: Items,
    pub returns_keys: bool,
    /// For a top-k: where the first items go from the home, unless they start it. The others need not be sorted.
    pub head: Option<Head>,
}

impl Piece {
    pub fn new(len: usize, from: Items, home: Items) -> Self {
        Self { len, from, home, returns_keys: true, head: None }
    }

    /// The columns that are wanted.
    pub fn to(self) -> Items {
        Items { keys: if self.returns_keys { self.home.keys } else { self.home.keys.declined() }, ..self.home }
    }

    /// [`Self::part`], whose indices start again.
    pub fn row(self, range: Range<usize>) -> Self {
        let mut row = self.part(range);
        row.from.payload = if self.from.payload.has_memory() { row.from.payload } else { self.from.payload };
        row
    }

    pub fn part(self, range: Range<usize>) -> Self {
        Self {
            len: range.len(),
            from: self.from.skip(range.start),
            home: self.home.skip(range.start),
            head: None,
            ..self
        }
    }
}

/// The entry points of an [`Engine`]. A method that names one of the engine's has that method's safety contract.
pub(crate) trait Sorter: Sync {
    /// [`Engine::sort_if_ordered`], with as many of the team's workers as it can use.
    unsafe fn sort_if_ordered(&self, team: Team, from: Items, to: Items, len: usize) -> bool;

    /// Sorts `piece`, with as many of the team's workers as it can use. Returns as [`Engine::sort_head`] does.
    ///
    /// # Safety
    /// The piece is not empty, the team was planned for its length, and `spare` has room for it. Nothing else is using
    /// any of them.
    unsafe fn sort_unordered(&self, team: Team, piece: Piece, spare: Items) -> usize;

    /// [`Self::sort_unordered`], but quick if the piece is in order, and it writes all of the head.
    unsafe fn sort(&self, team: Team, piece: Piece, spare: Items);

    /// Sorts the first rows of `piece`, which fits a leaf, for as long as they are in order or in reverse order. Each
    /// has `row` items. Returns the number of items that are done. Its obligations are [`Engine::sort_if_ordered`]'s.
    unsafe fn sort_ordered_rows(&self, piece: Piece, row: usize) -> usize;

    /// [`Engine::sort_leaf`] for rows of `row` items whose keys have not been measured.
    unsafe fn sort_rows(&self, worker: Team, piece: Piece, row: usize);

    /// [`Engine::sort_short`].
    unsafe fn sort_short(&self, rows: &ShortRows, from: Items, to: Items);
}

impl<C: Codec> Sorter for Engine<C> {
    #[inline(never)]
    unsafe fn sort_if_ordered(&self, team: Team, from: Items, to: Items, len: usize) -> bool {
        let scanners = team.at_most(self.tuning.scanners(len * (from.keys.width() + from.payload.width())));
        // SAFETY: `from` and `to` are passed on as they came, with `len` items, and the scan uses no worker's memory.
        unsafe { Engine::sort_if_ordered(*self, scanners, from, to, len) }
    }

    #[inline(never)]
    unsafe fn sort_unordered(&self, team: Team, piece: Piece, spare: Items) -> usize {
        let (Piece { len, from, home, .. }, to) = (piece, piece.to());
        let team = team.at_most(self.tuning.workers(len));
        // SAFETY: the contract is the same, and a merge that declines has moved nothing.
        if unsafe { self.sort_if_merged(team, piece, spare) } {
            return 0;
        }
        // A large sort scatters straight into its output where it can, so that most of its scratch is never touched.
        let next = if len > self.tuning.cached { home.unless(from, spare) } else { spare };
        let after = home.unless(next, spare);
        let all = Bucket { len, from, next, after, to, may_sample: true, is_local: false, measured_passes: 0 };
        let (tuning, chunks) =
            if team.size() > 1 { self.tuning.for_threads(len, len / team.size()) } else { (self.tuning, 1) };
        // In place, a scatter also touches all of the scratch. Several threads are still faster with it while the
        // scratch causes no page faults: on two cores of Zen 5, 3 million i64 take a fifth longer without it.
        let keeps_off_scratch = from.keys == home.keys && (team.size() == 1 || len > tuning.max_reused_scratch());
        let tuning = Tuning { avoids_scatter: tuning.avoids_scatter || keeps_off_scratch, ..tuning };
        // SAFETY: `unless` keeps `next` apart from `from` and `after`, and each has room for the piece.
        unsafe { Self { tuning, ..*self }.sort_head(team.with_chunks(chunks), all, piece.head.unwrap_or(all.head())) }
    }

    unsafe fn sort(&self, team: Team, piece: Piece, spare: Items) {
        // SAFETY: the piece is not empty, and is still in place if the first method declines it. No more than its
        // head's items go straight there.
        unsafe {
            let is_ordered = Sorter::sort_if_ordered(self, team, piece.from, piece.to(), piece.len);
            let done = if is_ordered { 0 } else { self.sort_unordered(team, piece, spare) };
            if let Some(Head { items, len }) = piece.head {
                copy(
                    team.at_most(self.tuning.counters(len - done)),
                    piece.home.skip(done),
                    items.skip(done),
                    len - done,
                );
            }
        }
    }

    unsafe fn sort_ordered_rows(&self, piece: Piece, row: usize) -> usize {
        let Piece { len, from, .. } = piece;
        // SAFETY: the piece fits a leaf, and each row is a part of it that is not empty.
        unsafe {
            if self.sort_rows_if_ordered(from, piece.to(), len, row) {
                return len;
            }
            let is_ordered = |it: Piece| {
                row > self.tuning.max_unchecked_row
                    && Sorter::sort_if_ordered(self, Team::without_memory(1), it.from, it.to(), row)
            };
            (0..len).step_by(row).find(|&start| !is_ordered(piece.row(start..start + row))).unwrap_or(len)
        }
    }

    unsafe fn sort_rows(&self, worker: Team, piece: Piece, row: usize) {
        let (Piece { len, from, .. }, to) = (piece, piece.to());
        // SAFETY: `from` has `len` keys, which fit a leaf, and are not read once they may have been replaced.
        unsafe {
            if !self.sort_whole_rows(worker, from, to, len, row) {
                let (codec, stats) = self.codec.trimmed(self.measure(worker, from.keys.slice(len)));
                Self { codec, ..*self }.sort_leaf(worker, stats, from, to, len, row);
            }
        }
    }

    unsafe fn sort_short(&self, rows: &ShortRows, from: Items, to: Items) {
        // SAFETY: the rows are in both `from` and `to`, and no other thread is using them.
        unsafe { Engine::sort_short(*self, rows, from, to) }
    }
}

/// Runs `work` with the engine for keys that have `order`.
pub(crate) fn with_sorter<R>(
    order: Order,
    isa: InstructionSet,
    tuning: Tuning,
    work: impl FnOnce(&dyn Sorter) -> R,
) -> R {
    with_codec!(order.key(), C => work(&Engine { codec: C::new(order), isa, tuning }))
}
