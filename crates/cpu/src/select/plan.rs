//! Shares out the rows of a selection, and lays out its scratch.
//!
//! Rows are worked on in *blocks*, each by a group of workers in a *slot* of the scratch. Strided rows are first copied
//! to their slot, several neighbours together, unless they are so long that this would take too much memory.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use ordina_core::{Result, SelectJob, error};

use super::find::MIN_ROOM;
use super::row::{ALIGNED, Room};
use crate::base::{CACHE_LINE, Column, Grid, Line, Regions, Scratch, Team, with_subnormals};
use crate::sort::batch::{Offsets, staggered, tasks};
use crate::sort::{Tuning, plan_team};

/// Slots are at least so many bytes apart. Workers that write to neighbouring cache lines double the time of short
/// rows.
pub(super) const SLOT_GAP: usize = 512;

/// A long row gets room for one word in this many of its keys, which is twice what its bounds usually keep.
const KEYS_PER_WORD: usize = 12;

#[derive(Clone, Copy)]
pub(super) struct Segments<'a> {
    pub offsets: &'a Offsets,
    /// Shorter ones are left to `first`, which is called once the scratch is there and before any other work.
    pub min_len: usize,
    pub first: &'a dyn Fn() -> Result<()>,
}

/// What an operation needs besides the room for a search.
#[derive(Default)]
pub(super) struct Needs<'a> {
    /// The rows, if they are segments of the job's only one.
    pub segments: Option<Segments<'a>>,
    /// The most items that it sorts at once, and the size of their indices. They are as many spare ones in the room.
    pub sorted: Option<(usize, usize)>,
    /// The bytes in which a row's results wait for its neighbours', and the most of those that are written together.
    pub staged: Option<(usize, usize)>,
    /// Whether the scratch may be more than a tenth of the input.
    pub is_unlimited: bool,
}

/// Neighbouring rows, and the memory for working on them.
pub(super) struct Block<'a> {
    pub rows: Range<usize>,
    pub team: Team<'a>,
    /// Bytes that start at a cache line: for one row at a time, and for the results of all.
    pub room: Column,
    pub stage: Column,
    room_bytes: usize,
    job: &'a SelectJob,
    segments: Option<&'a Offsets>,
    /// The copy of the rows, if they have one.
    tile: Option<Column>,
}

impl<'a> Block<'a> {
    /// One of its rows, and the index of that row's first key.
    #[inline]
    pub fn line(&self, row: usize) -> (Line<'a>, usize) {
        assert!(self.rows.contains(&row));
        let SelectJob { ref keys, len, .. } = *self.job;
        // SAFETY: the job has the row, and so has the tile, for as long as the block is worked on.
        unsafe {
            match (self.segments.map(|offsets| offsets.segment(row)), self.tile) {
                (Some(segment), _) => (Line::of(keys, 0, len).part(segment.clone()), segment.start),
                (_, Some(tile)) => (Line::contiguous(tile.skip((row - self.rows.start) * len), len), 0),
                _ => (Line::of(keys, row, len), 0),
            }
        }
    }

    #[inline]
    pub fn words<W>(&mut self) -> Room<'_, W> {
        // SAFETY: the room belongs to this block, which is borrowed exclusively.
        unsafe { self.room.room(self.room_bytes / size_of::<W>()) }
    }
}

struct Plan {
    slots: usize,
    /// The rows of a block.
    block: usize,
    /// The keys of each row that are copied: all or none.
    copied: usize,
    room_bytes: usize,
}

impl Plan {
    fn new(job: &SelectJob, needs: &Needs, len: usize, [workers, worker_bytes]: [usize; 2], tuning: &Tuning) -> Self {
        let key_bytes = job.order.key().bytes();
        let word_bytes = key_bytes.max(size_of::<u32>());
        let allowance = tuning.unsorted_bytes().saturating_sub(workers * worker_bytes) + tuning.select_bytes / 4;
        let budget = if needs.is_unlimited { usize::MAX } else { job.keys_len() / 10 * key_bytes + allowance };

        let cached = len.min(tuning.block).next_multiple_of(ALIGNED);
        let spare = needs.sorted.map_or(0, |(items, index_bytes)| items * (key_bytes + index_bytes) + CACHE_LINE);
        let min_room = spare.max((cached + MIN_ROOM) * word_bytes);
        let best_room = (3 * cached + 2 * MIN_ROOM + len / KEYS_PER_WORD) * word_bytes;
        let (staged, written_together) = needs.staged.unwrap_or((0, 1));

        // Copies leave a quarter of the budget to the search.
        let is_strided = !job.keys.has_contiguous_rows() && needs.segments.is_none();
        let copied = if is_strided && len * key_bytes + staged + min_room <= budget / 4 * 3 { len } else { 0 };
        let read_together = if copied > 0 && has_one_axis(job) { Grid::of(&job.keys).0.neighbours() } else { 1 };
        let (together, row_bytes) = (read_together.max(written_together), copied * key_bytes + staged);
        let share = if copied > 0 { budget / 4 * 3 } else { budget };
        // Workers that can share a row do so if that leaves room for more neighbours.
        let group = if together > 1 { tuning.scanners(len * word_bytes).min(workers) } else { 1 };
        let slots = (share / (min_room + row_bytes)).min(workers / group).clamp(1, job.rows);
        let affordable = (share / slots).saturating_sub(min_room) / row_bytes.max(1);
        let wanted = (tuning.block / len.max(staged).max(1)).max(1).next_multiple_of(together);
        let block =
            if needs.segments.is_some() { 1 } else { wanted.min(affordable).clamp(1, job.rows.div_ceil(slots)) };
        let room_bytes = best_room.min((budget / slots).saturating_sub(block * row_bytes)).max(min_room);
        Self { slots: slots.min(job.rows.div_ceil(block)), block, copied, room_bytes }
    }
}

fn has_one_axis(job: &SelectJob) -> bool {
    job.keys.inner.as_slice().len() <= 1
}

/// Allocates the scratch, and gives `work` every block of the job, which has rows. It fails if the keys have changed.
///
/// # Safety
/// The job's keys are valid.
pub(super) unsafe fn for_each_block(
    job: &SelectJob,
    needs: Needs,
    tuning: &Tuning,
    work: &(dyn Fn(&mut Block) -> Option<()> + Sync),
) -> Result<()> {
    let (rows, key_bytes, segments) = (job.rows, job.order.key().bytes(), needs.segments.map(|it| it.offsets));
    let (len, threads) = (segments.map_or(job.len, |offsets| offsets.max_len), tuning.threads(job.items()));
    // The workers' memory gets no share of the budget, and so is planned as for no items in all.
    let sorters =
        needs.sorted.map(|(items, index_bytes)| plan_team(0, items, (key_bytes, index_bytes), threads, tuning));
    let [workers, worker_bytes] = sorters.as_ref().map_or([threads, 0], |(workers, layout)| [*workers, layout.bytes]);
    let Plan { slots, block, copied, room_bytes } = Plan::new(job, &needs, len, [workers, worker_bytes], tuning);

    let (mut slot, mut regions) = (Regions::default(), Regions::default());
    let staged = needs.staged.map_or(0, |(bytes, _)| block * bytes + CACHE_LINE);
    let [room, stage, tile, _] = [(room_bytes, 1), (staged, 1), (block * copied, key_bytes), (SLOT_GAP, 1)]
        .map(|(len, width)| slot.add(len, width));
    let memory = regions.add(workers, worker_bytes);
    let all_slots = regions.add(slots, slot.bytes);
    // The blocks that are left over from whole rounds get more workers each, and so do the longest segments.
    let blocks = rows.div_ceil(block);
    let shared: Vec<_> = match segments {
        Some(offsets) => {
            let share = (offsets.covered.len() / workers).max(tuning.min_parallel());
            (0..if len > share { rows } else { 0 })
                .filter(|&row| offsets.segment(row).len() > share)
                .take(workers)
                .collect()
        }
        None => (blocks - blocks % slots..blocks).collect(),
    };
    let scratch = Scratch::new(regions.bytes)?;
    let all_slots = scratch.column(all_slots);
    let team = match &sorters {
        // SAFETY: the scratch was sized for the team.
        Some((_, layout)) => unsafe { Team::new(scratch.column(memory), layout, workers) },
        None => Team::without_memory(workers),
    };

    let min_len = needs.segments.map_or(Ok(0), |it| (it.first)().map(|()| it.min_len))?;
    let is_left = |index: &usize| {
        !shared.contains(index) && (min_len == 0 || segments.is_none_or(|it| it.segment(*index).len() >= min_len))
    };
    let has_failed = AtomicBool::new(false);
    let run = |team: Team, slot: usize, blocks: &mut dyn Iterator<Item = usize>| {
        let [room, stage, tile] = [room, stage, tile].map(|region| region.within(all_slots.skip(slot)));
        let mut own =
            Block { rows: 0..0, team, room, stage, room_bytes, job, segments, tile: (copied > 0).then_some(tile) };
        with_subnormals(|| {
            for index in blocks {
                own.rows = index * block..rows.min((index + 1) * block);
                if copied > 0 {
                    // SAFETY: the tile has room for a block, and one group at a time has the slot.
                    unsafe { copy(job, team.at_most(tuning.counters(own.rows.len() * len)), own.rows.clone(), tile) };
                }
                if work(&mut own).is_none() {
                    has_failed.store(true, Relaxed);
                }
            }
        });
    };
    let (even, tasks) =
        (if segments.is_some() { blocks } else { blocks - shared.len() }, tasks(job.items(), slots, tuning));
    team.run_in_groups(slots, tasks, |group, slot, turn| {
        let task = staggered(turn, tasks, slots);
        run(group, slot, &mut (even * task / tasks..even * (task + 1) / tasks).filter(is_left));
    });
    if !shared.is_empty() {
        let groups = shared.len().min(slots);
        team.run_in_groups(groups, shared.len(), |group, slot, turn| run(group, slot, &mut [shared[turn]].into_iter()));
    }
    if has_failed.into_inner() {
        Err(error::input_changed())
    } else {
        sorters.map_or(Ok(()), |(_, layout)| layout.outcome())
    }
}

/// # Safety
/// The job has these rows, and `tile` has room for them that nothing else is using.
unsafe fn copy(job: &SelectJob, team: Team, rows: Range<usize>, tile: Column) {
    let len = job.len;
    // SAFETY: each row goes to its own place in the tile.
    unsafe {
        if has_one_axis(job) {
            return Grid::of(&job.keys).0.copy(team, &Grid::dense(tile, rows.start, len), rows, len);
        }
        rows.enumerate().for_each(|(at, row)| Line::of(&job.keys, row, len).copy(team, 0..len, tile.skip(at * len)));
    }
}
