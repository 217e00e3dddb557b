//! The sort of short inputs, by comparing every key with every other. `kernels/sort/rank_sort/rank.cu` explains it.

use ordina_core::{Result, SortShape};

use super::Tuning;
use super::call::{Call, Columns};
use crate::launch::argument::mirrored;
use crate::launch::kernel::entry;
use crate::launch::order::Order;
use crate::launch::scratch::Carver;
use crate::launch::{Entry, Tile};

static RANK: Entry<Move> = entry!("sort/rank_sort/rank.cu", "rank_sort_rank");
static COPY: Entry<Move> = entry!("sort/rank_sort/copy.cu", "rank_sort_copy");

/// An item is a row of keys that a warp compares with.
const RANK_TILE: Tile = Tile::new(512, 4, 4);
const COPY_TILE: Tile = Tile::new(256, 1, 1);
const KEYS_PER_BLOCK: usize = 32;

mirrored! {
    struct Move {
        order: Order,
        from: Columns,
        to: Columns,
        len: u32,
        kept: u32,
    }
}

/// Scratch, which only a sort in place uses.
pub struct Plan(Columns);

impl Plan {
    pub fn new(shape: &SortShape, tuning: &Tuning, carver: &mut Carver) -> Self {
        Self(Columns::take(shape, tuning, carver))
    }

    /// # Safety
    ///
    /// The plan must be for the call's shape, and its scratch and the call's arrays the caller's.
    pub unsafe fn enqueue(&self, call: &Call<'_>) -> Result<()> {
        let (len, in_place) = (call.shape.len, call.columns_in_place());
        let to = call.result_avoiding_input(self.0);
        let (order, kept) = (Order::new(call.shape.order), (len - call.dropped) as u32);
        let sort = Move { order, from: call.input, to, len: len as u32, kept };
        // SAFETY: these touch only `len` items of the call's arrays and of the plan's copy.
        unsafe {
            call.launch(&call.on_items(&RANK, RANK_TILE), len.div_ceil(KEYS_PER_BLOCK), &sort)?;
            if in_place != Columns::default() {
                call.launch(
                    &call.on_items(&COPY, COPY_TILE),
                    len.div_ceil(COPY_TILE.threads),
                    &Move { from: to, to: in_place, ..sort },
                )?;
            }
        }
        Ok(())
    }
}
