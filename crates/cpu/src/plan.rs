//! The decisions that do not depend on the data: how many workers a job gets, and where its items travel.

use std::ops::Range;

use ordina_core::{KeyClass, Order, PayloadType, Result, SortJob, SortShape};

use crate::engine::{Bucket, Engine};
use crate::isa::InstructionSet;
use crate::items::{Column, Items};
use crate::key::{Bool, Codec, Float, Integer};
use crate::presorted::{PROBE, copy_rows};
use crate::scratch::{Regions, Scratch};
use crate::short::ShortRows;
use crate::team::{Team, WorkerLayout};
use crate::tuning::Tuning;

/// All workers' memory together stays within this many bytes and a tenth of the items. The rest of the 16 MiB that a
/// sort may add to one copy goes on aligning the scratch to huge pages.
const WORKER_BYTES: usize = 13 << 20;

/// Few buckets have more than one in this many of the items, so no room is kept in the cache for those.
const LARGE_BUCKET_SHARE: usize = 16;

/// The sizes of a key and of its payload.
pub(crate) fn widths(shape: &SortShape) -> (usize, usize) {
    let payload = match shape.payload {
        PayloadType::None => 0,
        PayloadType::Values(bytes) => bytes,
        PayloadType::Indices(index) => index.bytes(),
    };
    (shape.order.key().bytes(), payload)
}

/// The number of workers and the memory of each, for sorts of up to `longest` items that have `total` in all.
pub(crate) fn plan_team(
    total: usize,
    longest: usize,
    (key_bytes, payload_bytes): (usize, usize),
    threads: usize,
    tuning: &Tuning,
) -> (usize, WorkerLayout) {
    let layout = |cached| WorkerLayout::new(longest, cached, key_bytes, payload_bytes, tuning);
    if threads == 1 && longest <= tuning.cached {
        return (1, layout(longest));
    }
    let item_bytes = key_bytes + payload_bytes;
    let (budget, least) = (WORKER_BYTES + total / 10 * item_bytes, layout(0).bytes);
    let workers = threads.min(budget / least);
    let room = budget / workers - least;
    if longest <= tuning.cached.min(total / workers).min(room / size_of::<u16>()) {
        return (workers, layout(longest));
    }
    let affordable = room / (item_bytes + size_of::<u16>());
    (workers, layout(tuning.cached.min(affordable).min(longest / LARGE_BUCKET_SHARE)))
}

/// Contiguous items to sort: a flat array, a row or a segment.
#[derive(Clone, Copy)]
pub(crate) struct Piece {
    pub len: usize,
    pub from: Items,
    /// Where they end up. Each column is `from`'s or overlaps nothing in use. Declined keys pass through here too.
    pub home: Items,
    pub returns_keys: bool,
}

impl Piece {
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
        Self { len: range.len(), from: self.from.skip(range.start), home: self.home.skip(range.start), ..self }
    }
}

/// An engine with its key type erased, so that what calls it is compiled once.
pub(crate) trait Sorter: Sync {
    /// [`Engine::sort_if_ordered`], with as many of the team's workers as it can use.
    unsafe fn sort_if_ordered(&self, team: Team, from: Items, to: Items, len: usize) -> bool;

    /// Sorts `piece`, with as many of the team's workers as it can use.
    ///
    /// # Safety
    /// The piece is not empty, the team was planned for its length, and `spare` has room for it. Nothing else is using
    /// any of them.
    unsafe fn sort_unordered(&self, team: Team, piece: Piece, spare: Items);

    /// [`Self::sort_unordered`], but quick if the piece is in order.
    unsafe fn sort(&self, team: Team, piece: Piece, spare: Items);

    /// Sorts the first rows of `piece`, which fits a leaf, for as long as they are in order or in reverse order. Each
    /// has `row` items. Returns the number of items that are done.
    unsafe fn sort_ordered_rows(&self, piece: Piece, row: usize) -> usize;

    /// [`Engine::sort_leaf`] for rows of `row` items.
    unsafe fn sort_rows(&self, worker: Team, piece: Piece, row: usize);

    /// [`Engine::sort_short`].
    unsafe fn sort_short(&self, rows: &ShortRows, from: Items, to: Items);
}

impl<C: Codec> Sorter for Engine<C> {
    #[inline(never)]
    unsafe fn sort_if_ordered(&self, team: Team, from: Items, to: Items, len: usize) -> bool {
        let scanners = team.at_most(self.tuning.scanners(len * (from.keys.width() + from.payload.width())));
        // SAFETY: the caller's obligations are the same.
        unsafe { Engine::sort_if_ordered(*self, scanners, from, to, len) }
    }

    #[inline(never)]
    unsafe fn sort_unordered(&self, team: Team, piece: Piece, spare: Items) {
        let (Piece { len, from, home, .. }, to) = (piece, piece.to());
        let team = team.at_most(self.tuning.workers(len));
        // A large sort partitions straight into its output where it can, so that most of its scratch is never touched.
        let next = if len > self.tuning.cached { home.unless(from, spare) } else { spare };
        let all = Bucket { len, from, next, after: home.unless(next, spare), to, may_sample: true, is_local: false };
        let (tuning, chunks) =
            if team.size() > 1 { self.tuning.shared(len, len / team.size()) } else { (self.tuning, 1) };
        // SAFETY: the caller's obligation.
        unsafe { Self { tuning, ..*self }.sort_bucket(team.with_chunks(chunks), all) }
    }

    unsafe fn sort(&self, team: Team, piece: Piece, spare: Items) {
        // SAFETY: the caller's obligation.
        unsafe {
            if !Sorter::sort_if_ordered(self, team, piece.from, piece.to(), piece.len) {
                self.sort_unordered(team, piece, spare);
            }
        }
    }

    unsafe fn sort_ordered_rows(&self, piece: Piece, row: usize) -> usize {
        let Piece { len, from, .. } = piece;
        // SAFETY: the caller's obligation.
        unsafe {
            if self.are_rows_sorted(from.keys.slice(len), row) {
                copy_rows(from, piece.to(), len, row);
                return len;
            }
            // Shorter rows are often ordered by chance, and take less time to sort than to look at one by one.
            let is_ordered = |it: Piece| {
                row >= PROBE && Sorter::sort_if_ordered(self, Team::without_memory(1), it.from, it.to(), row)
            };
            (0..len).step_by(row).find(|&start| !is_ordered(piece.row(start..start + row))).unwrap_or(len)
        }
    }

    unsafe fn sort_rows(&self, worker: Team, piece: Piece, row: usize) {
        let Piece { len, from, .. } = piece;
        // SAFETY: the caller's obligation.
        unsafe { self.sort_leaf(worker, self.extent(worker, from.keys.slice(len)), from, piece.to(), len, row) }
    }

    unsafe fn sort_short(&self, rows: &ShortRows, from: Items, to: Items) {
        // SAFETY: the caller's obligations are the same.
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
    macro_rules! work_as {
        ($codec:ty) => {
            work(&Engine { codec: <$codec>::new(order), isa, tuning })
        };
    }
    match (order.key().class(), order.key().bytes()) {
        (KeyClass::Bool, _) => work_as!(Bool),
        (KeyClass::Float { .. }, 2) => work_as!(Float<u16>),
        (KeyClass::Float { .. }, 4) => work_as!(Float<u32>),
        (KeyClass::Float { .. }, _) => work_as!(Float<u64>),
        (_, 1) => work_as!(Integer<u8>),
        (_, 2) => work_as!(Integer<u16>),
        (_, 4) => work_as!(Integer<u32>),
        _ => work_as!(Integer<u64>),
    }
}

/// Runs a flat sort.
///
/// # Safety
/// As for [`crate::sort`].
pub(crate) unsafe fn run(job: &SortJob, isa: InstructionSet, tuning: Tuning) -> Result<()> {
    let SortShape { len, returns_keys, order, .. } = job.shape;
    let (key_bytes, payload_bytes) = widths(&job.shape);
    if len == 0 || (!returns_keys && payload_bytes == 0) {
        return Ok(());
    }
    let items =
        |keys, payload| Items { keys: Column::new(keys, key_bytes), payload: Column::new(payload, payload_bytes) };
    let (from, to) = (items(job.keys, job.values), items(job.sorted_keys, job.sorted_payload));
    let threads = tuning.threads(len);
    with_sorter(order, isa, tuning, |sorter| {
        // SAFETY: the job's checks make each output its own input or disjoint from every array.
        if unsafe { sorter.sort_if_ordered(Team::without_memory(threads), from, to, len) } {
            return Ok(());
        }
        let (workers, layout) = plan_team(len, len, (key_bytes, payload_bytes), threads, &tuning);
        let mut regions = Regions::default();
        let team = regions.add(workers, layout.bytes);
        let spare_keys = regions.add(len, key_bytes);
        let spare_payload = regions.add(len, payload_bytes);
        let declined_keys = regions.add(if returns_keys { 0 } else { len }, key_bytes);
        let scratch = Scratch::new(regions.bytes)?;

        let spare = items(scratch.at(spare_keys), scratch.at(spare_payload));
        let home = if returns_keys { to } else { items(scratch.at(declined_keys), job.sorted_payload) };
        // SAFETY: as above, and the scratch was sized for the team and the spare columns.
        unsafe {
            let team = Team::new(scratch.at(team), &layout, workers);
            sorter.sort_unordered(team, Piece { len, from, home, returns_keys }, spare);
        }
        Ok(())
    })
}
