//! Sorts of middling length in two launches: the network sorts runs, and one kernel merges them all.
//! `kernels/runs/runs.cuh` explains it.

use ordina_core::{Result, SortShape};

use super::call::{Call, Columns, Lines, Order};
use super::kernels::Stage;
use super::{Tile, Tuning, network};
use crate::scratch::Carver;

/// An item is a run that a thread searches.
pub const MERGE: Tile = Tile::new(128, 4, 10);
/// The network gets a block for each this many items.
const LONGEST_COUNTED: usize = 128;
/// Up to this many items in all, counting within even the longest lines beats a launch to sort their runs.
const MOST_ALL_COUNTED: usize = 6144;
const MOST_TEAM_BITS: u32 = 4;
/// The merge is slowed by its latency until it has this many times the items of the longest line that it takes.
const ROWS_FOR_FREE: usize = 4;

/// Mirrors `Merge` in `kernels/runs/merge.cu`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Merge {
    order: Order,
    lines: Lines,
    unsorted: Columns,
    runs: Columns,
    to: Columns,
    images: u64,
    longest_run: u32,
    longest_counted: u32,
    team_bits: u32,
    dropped: u32,
}

pub fn suits(len: usize, rows: usize, tuning: &Tuning) -> bool {
    len <= tuning.merge_up_to && len * rows <= ROWS_FOR_FREE * tuning.merge_up_to
}

pub fn stages(shape: &SortShape, tuning: &Tuning) -> [Stage; 2] {
    [Stage::Network(network::Form::for_runs(shape, tuning)), Stage::Merge]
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
    pub unsafe fn enqueue(&self, call: &mut Call<'_>, lines: Lines) -> Result<()> {
        let (shape, items, in_place) = (call.shape, lines.len as usize, call.columns_in_place());
        let runs = Columns { keys: if shape.returns_keys { self.runs.keys } else { 0 }, ..self.runs };
        let longest_counted =
            if items <= MOST_ALL_COUNTED.min(call.tuning.enumerate_up_to) { items } else { LONGEST_COUNTED };
        // Short lines are read while others are written, so a column that is in place is read from a copy.
        let mut unsorted = call.input;
        for (from, copy, is_in_place, item_bytes) in [
            (&mut unsorted.keys, runs.keys, in_place.keys != 0, shape.order.key().bytes()),
            (&mut unsorted.values, runs.values, in_place.values != 0, shape.payload.bytes()),
        ] {
            if is_in_place && lines.row_len <= longest_counted as u64 {
                // SAFETY: one is a column of the call, and the other the same column in scratch.
                unsafe { call.copy(copy, std::mem::replace(from, copy), items * item_bytes) }?;
            }
        }
        let resident_threads = call.tuning.multiprocessors * MERGE.blocks * MERGE.threads;
        let merge = Merge {
            order: Order::new(shape.order),
            lines,
            unsorted,
            runs,
            to: call.result,
            images: self.images,
            longest_run: network::Form::for_runs(&shape, call.tuning).slots() as u32,
            longest_counted: longest_counted as u32,
            team_bits: (resident_threads / items).max(1).ilog2().min(MOST_TEAM_BITS),
            dropped: call.dropped as u32,
        };
        // SAFETY: the caller's obligation, and `Merge` mirrors the kernel's argument. Whatever the offsets, both
        // kernels stay within the arrays and the scratch.
        unsafe {
            if items > longest_counted {
                network::enqueue_runs(call, lines, runs, self.images, items.div_ceil(LONGEST_COUNTED))?;
            }
            call.launch(Stage::Merge, (items << merge.team_bits).div_ceil(MERGE.threads), &merge)
        }
    }
}
