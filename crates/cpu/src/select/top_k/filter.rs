//! Top-k with a small k: each row is read once, and only the `candidates` that pass a `bound` are sorted.
//!
//! Scratch follows k and not the length of a row. Strided rows are made contiguous a piece at a time, several
//! neighbours together.

use std::ops::Range;

use ordina_core::{Order, Result, SelectJob, TopK};

use super::SMALL_K;
use super::bound::{KEYS_PER_CANDIDATE, best_pitch};
use super::candidates::{AnyFilter, Candidates, Filter};
use crate::base::{Codec, Column, Grid, InstructionSet, Items, Regions, Scratch, Team, WORD, with_codec};
use crate::select::plan::SLOT_GAP;
use crate::sort::batch::{staggered, tasks};
use crate::sort::{Sorter, Tuning, plan_team, with_sorter};

/// A row has room for this many times [`best_pitch`] candidates, which random keys all but never fill.
const PITCHES: usize = 4;

/// A worker copies this many of the tuning's blocks of strided keys at a time, which stay in its L2 cache.
const BLOCKS_PER_TILE: usize = 8;

/// How the rows are shared out, and the memory for each that is being worked on.
struct Plan {
    /// The blocks that are worked on at one time.
    slots: usize,
    /// The rows of a block.
    block: usize,
    /// The candidates that a row has room for.
    capacity: usize,
    /// How many of a row's keys are copied at a time. It is 0 if they are contiguous already.
    piece: usize,
}

impl Plan {
    fn new(job: &SelectJob, top: &TopK, grids: &[Grid; 3], workers: usize, tuning: &Tuning) -> Self {
        let (rows, len, k, (key_bytes, index_bytes)) = (job.rows, job.len, top.k, widths(top));
        let item_bytes = key_bytes + index_bytes;
        let budget = if k <= len / SMALL_K { rows * len / 10 * key_bytes + tuning.select_bytes } else { usize::MAX };
        let is_copied = !job.keys.has_contiguous_rows();

        // The sort of the candidates needs as many spare items, which contiguous outputs can be.
        let slack = if has_contiguous_outputs(top) { k / 16 } else { k };
        let min_capacity = (k + slack + 2 * WORD).next_multiple_of(2);
        let min_piece = if is_copied { len.min(4 * WORD) } else { 0 };
        let min_bytes = min_capacity * item_bytes + min_piece * key_bytes + size_of::<Candidates>();
        let at_once = (budget / min_bytes).clamp(1, rows);
        let block = grids.iter().map(Grid::neighbours).max().unwrap_or(1).min(at_once);
        let slots = (at_once / block).min(workers);

        // What is left of a row's part of the budget goes to longer pieces, up to half of it, and to more candidates.
        let left = (budget / (slots * block)).saturating_sub(min_bytes);
        let largest_group = workers / Some(rows.div_ceil(block) % slots).filter(|&rest| rest > 0).unwrap_or(slots);
        let best_piece = (BLOCKS_PER_TILE * tuning.block * largest_group / block).max(KEYS_PER_CANDIDATE * k);
        let piece = if is_copied { best_piece.clamp(min_piece, len.max(min_piece)) } else { 0 };
        let piece = piece.min(min_piece + left / 2 / key_bytes);
        let chunks = largest_group.min(tuning.scanners(len * key_bytes));
        let best_capacity = (PITCHES * chunks * best_pitch(len, k) + WORD).min(2 * len);
        let affordable = min_capacity + (left - (piece - min_piece) * key_bytes) / item_bytes;
        Self { slots, block, capacity: best_capacity.clamp(min_capacity, affordable) / 2 * 2, piece }
    }

    /// The items from one slot to the next: among the candidates, the copied keys and the [`Candidates`].
    fn slot_steps(&self, key_bytes: usize) -> [usize; 3] {
        [(self.capacity, key_bytes), (self.piece, key_bytes), (1, size_of::<Candidates>())]
            .map(|(len, bytes)| self.block * len + SLOT_GAP.div_ceil(bytes))
    }
}

fn widths(top: &TopK) -> (usize, usize) {
    (top.values.item_bytes, top.indices.item_bytes)
}

fn has_contiguous_outputs(top: &TopK) -> bool {
    top.values.has_contiguous_rows() && top.indices.has_contiguous_rows()
}

/// Runs `work` with the filter for keys that have `order`.
pub(super) fn with_filter<R>(
    order: Order,
    isa: InstructionSet,
    tuning: &Tuning,
    work: impl FnOnce(&dyn AnyFilter) -> R,
) -> R {
    with_codec!(order.key(), C => work(&Filter { codec: C::new(order), order, isa, tuning }))
}

/// Runs a top-k of whole rows, of which there are some.
///
/// # Safety
/// As for [`ordina_core::Backend::run`].
pub(super) unsafe fn run(job: &SelectJob, top: &TopK, isa: InstructionSet, tuning: Tuning) -> Result<()> {
    let (rows, len, k, (key_bytes, index_bytes)) = (job.rows, job.len, top.k, widths(top));
    let (keys, line_len) = Grid::of(&job.keys);
    let [values, indices] = [&top.values, &top.indices].map(|rows| Grid::of(rows).0);
    // The workers' memory gets no share of the budget, and so is planned as for no items in all.
    let team_for = |max_len| plan_team(0, max_len, (key_bytes, index_bytes), tuning.threads(rows * len), &tuning);
    let plan = Plan::new(job, top, &[keys, values, indices], team_for(len).0, &tuning);
    let (workers, layout) = team_for(k.max(plan.capacity / 2));

    let mut regions = Regions::default();
    let team = regions.add(workers, layout.bytes);
    let [room_step, tile_step, state_step] = plan.slot_steps(key_bytes);
    let room = [key_bytes, index_bytes].map(|bytes| regions.add(plan.slots * room_step, bytes));
    let tiles = regions.add(plan.slots * tile_step, key_bytes);
    let states = regions.add(plan.slots * state_step, size_of::<Candidates>());
    let scratch = if k < len / 32 { Scratch::sparse } else { Scratch::new }(regions.bytes)?;
    let [room_for_keys, room_for_indices, tiles, states] =
        [room[0], room[1], tiles, states].map(|it| scratch.column(it));
    // SAFETY: the scratch was sized for the team.
    let team = unsafe { Team::new(scratch.column(team), &layout, workers) };

    let select = |sorter: &dyn Sorter, filter: &dyn AnyFilter| {
        let selector = Selector {
            sorter,
            filter,
            tuning: &tuning,
            plan: &plan,
            len,
            k,
            keys: (keys, line_len),
            outputs: [values, indices],
            is_sorted: top.is_sorted,
            has_contiguous_outputs: has_contiguous_outputs(top),
            room: Items { keys: room_for_keys, payload: room_for_indices },
            empty: Candidates::new(plan.capacity, k, if plan.piece == 0 { len } else { plan.piece }, widths(top)),
            tiles,
            states,
            slot_steps: [room_step, tile_step, state_step],
        };
        let rows_of = |block: usize| block * plan.block..rows.min((block + 1) * plan.block);
        // The blocks that are left over from whole rounds get more workers each.
        let (blocks, slots) = (rows.div_ceil(plan.block), plan.slots);
        let (even, tasks) = (blocks - blocks % slots, tasks(rows * len, slots, &tuning));
        // SAFETY: the blocks are disjoint, and each group of workers has a slot of its own.
        unsafe {
            team.run_in_groups(slots, tasks, |group, slot, turn| {
                let task = staggered(turn, tasks, slots);
                (even * task / tasks..even * (task + 1) / tasks)
                    .for_each(|block| selector.select(group, slot, rows_of(block)));
            });
            if even < blocks {
                let rest = blocks - even;
                team.run_in_groups(rest, rest, |group, slot, turn| selector.select(group, slot, rows_of(even + turn)));
            }
        }
    };
    with_sorter(job.order, isa, tuning, |sorter| with_filter(job.order, isa, &tuning, |filter| select(sorter, filter)));
    layout.outcome()
}

#[inline(always)]
fn for_each_row(team: Team, rows: &Range<usize>, task: impl Fn(Team, usize) + Sync) {
    match rows.len() {
        1 => task(team, rows.start),
        count => team.run_in_groups(count.min(team.size()), count, |group, _, row| task(group, rows.start + row)),
    }
}

/// What the blocks of one call share.
struct Selector<'a> {
    sorter: &'a dyn Sorter,
    filter: &'a dyn AnyFilter,
    tuning: &'a Tuning,
    plan: &'a Plan,
    len: usize,
    k: usize,
    /// With the length of its lines, which is less than a row's only in a flattened input.
    keys: (Grid<'a>, usize),
    outputs: [Grid<'a>; 2],
    is_sorted: bool,
    has_contiguous_outputs: bool,
    empty: Candidates,
    /// For each row of each slot: its candidates, a piece of its keys, and its [`Candidates`].
    room: Items,
    tiles: Column,
    states: Column,
    slot_steps: [usize; 3],
}

impl Selector<'_> {
    /// Writes the top k of a block of `rows`.
    ///
    /// # Safety
    /// Nothing else is using the team, the slot or those rows of the outputs.
    unsafe fn select(&self, team: Team, slot: usize, rows: Range<usize>) {
        let (&Self { sorter, len, k, keys: (keys, line_len), .. }, &Plan { capacity, piece, .. }) = (self, self.plan);
        let [first_room, first_tile, first_state] = self.slot_steps.map(|step| slot * step);
        let (room, tile) = (self.room.skip(first_room), self.tiles.skip(first_tile));
        let state = |row: usize| self.states.skip(first_state + row - rows.start).ptr::<Candidates>(1);
        let indices = Column::indices(room.payload.width());
        // SAFETY: each row has its own state, room and line of the tile in the slot, and one task at a time uses them.
        // The plan gave rows whose outputs are not contiguous room for 2k.
        unsafe {
            for row in rows.clone() {
                state(row).write(self.empty.within(room.skip((row - rows.start) * capacity)));
            }
            let step = if piece == 0 { len } else { piece };
            for start in (0..len).step_by(step) {
                let count = step.min(len - start);
                let copiers = || team.at_most(self.tuning.counters(rows.len() * count));
                if piece > 0 && line_len == len {
                    keys.skip(start).copy(copiers(), &Grid::dense(tile, rows.start, piece), rows.clone(), count);
                } else if piece > 0 {
                    keys.flatten(copiers(), line_len, start..start + count, tile);
                }
                for_each_row(team, &rows, |team, row| {
                    let keys = if piece == 0 { keys.line(row) } else { tile.skip((row - rows.start) * piece) };
                    let from = Items { keys, payload: indices.skip(start) };
                    self.filter.add(team, from, count, &mut *state(row));
                });
            }
            for_each_row(team, &rows, |team, row| {
                let [keys, payload] = [self.outputs[0].line(row), self.outputs[1].line(row)];
                let (output, candidates) =
                    (self.has_contiguous_outputs.then_some(Items { keys, payload }), &mut *state(row));
                self.filter.finish(self.is_sorted.then_some(sorter), team, candidates, output);
            });
            if !self.has_contiguous_outputs && !team.has_input_changed() {
                let copiers = team.at_most(self.tuning.counters(rows.len() * k));
                for (best, output) in [room.keys, room.payload].into_iter().zip(&self.outputs) {
                    Grid::dense(best, rows.start, capacity).copy(copiers, output, rows.clone(), k);
                }
            }
        }
    }
}
