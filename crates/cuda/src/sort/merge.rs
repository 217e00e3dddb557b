//! Sorts of middling length in two launches: the network sorts runs, and one kernel merges them all.
//! `kernels/sort/merge/runs.cuh` explains it.

use ordina_core::{Result, SortShape};

use super::call::{Call, Columns, Lines};
use super::{Tuning, network};
use crate::launch::argument::mirrored;
use crate::launch::kernel::entry;
use crate::launch::order::Order;
use crate::launch::scratch::Carver;
use crate::launch::{Entry, Tile};

static MERGE: Entry<Merge> = entry!("sort/merge/runs.cu", "merge_runs");

/// An item is a run that a thread searches.
const TILE: Tile = Tile::new(128, 4, 10);
/// The network gets a block for each this many items.
const MAX_COUNTED_LEN: usize = 128;
/// Up to this many items in all, counting within even the longest lines beats a launch to sort their runs.
const MAX_ALL_COUNTED: usize = 6144;
const MAX_TEAM_BITS: u32 = 4;
/// The merge is slowed by its latency until it has this many times the items of the longest line that it takes.
const ROWS_FOR_FREE: usize = 4;

mirrored! {
    struct Merge {
        order: Order,
        lines: Lines,
        unsorted: Columns,
        runs: Columns,
        to: Columns,
        images: u64,
        max_run_len: u32,
        max_counted_len: u32,
        team_bits: u32,
        dropped: u32,
    }
}

pub fn suits(len: usize, rows: usize, tuning: &Tuning) -> bool {
    len <= tuning.merge_up_to && len * rows <= ROWS_FOR_FREE * tuning.merge_up_to
}

/// The addresses of the sorted runs.
pub struct Plan {
    runs: Columns,
    images: u64,
}

impl Plan {
    /// For `items` in all, of the types of `shape`.
    pub fn new(shape: &SortShape, items: usize, carver: &mut Carver) -> Self {
        let key_bytes = shape.order.key().bytes();
        let runs = Columns { keys: carver.take(items * key_bytes), values: carver.take(items * shape.payload.bytes()) };
        Self { runs, images: carver.take(items * key_bytes.max(4)) }
    }

    /// # Safety
    ///
    /// The plan must be for the items of `lines`, and its scratch, the call's arrays and any offsets the caller's.
    pub unsafe fn enqueue(&self, call: &Call<'_>, lines: Lines) -> Result<()> {
        let (shape, items, in_place) = (call.shape, lines.len as usize, call.columns_in_place());
        let runs = Columns { keys: if shape.returns_keys { self.runs.keys } else { 0 }, ..self.runs };
        let max_counted_len =
            if items <= MAX_ALL_COUNTED.min(call.tuning.rank_sort_up_to) { items } else { MAX_COUNTED_LEN };
        // Short lines are read while others are written, so a column that is in place is read from a copy.
        let mut unsorted = call.input;
        for (from, copy, is_in_place, item_bytes) in [
            (&mut unsorted.keys, runs.keys, in_place.keys != 0, shape.order.key().bytes()),
            (&mut unsorted.values, runs.values, in_place.values != 0, shape.payload.bytes()),
        ] {
            if is_in_place && lines.row_len <= max_counted_len as u64 {
                // SAFETY: one is a column of the call, and the other the same column in scratch.
                unsafe { call.launcher.copy(copy, std::mem::replace(from, copy), items * item_bytes) }?;
            }
        }
        let resident_threads = call.tuning.multiprocessors * TILE.blocks * TILE.threads;
        let merge = Merge {
            order: Order::new(shape.order),
            lines,
            unsorted,
            runs,
            to: call.result,
            images: self.images,
            max_run_len: network::Variant::for_runs(&shape, &lines, call.tuning).slots() as u32,
            max_counted_len: max_counted_len as u32,
            team_bits: (resident_threads / items).max(1).ilog2().min(MAX_TEAM_BITS),
            dropped: call.dropped as u32,
        };
        // SAFETY: whatever the offsets, both kernels stay within the items of `lines`, which the scratch has room for.
        unsafe {
            if items > max_counted_len {
                network::enqueue_runs(call, lines, runs, self.images, items.div_ceil(MAX_COUNTED_LEN))?;
            }
            call.launch(&call.on_items(&MERGE, TILE), (items << merge.team_bits).div_ceil(TILE.threads), &merge)
        }
    }
}
