//! The sort of short inputs, by comparing every key with every other. `kernels/enumerate/enumerate.cu` explains it.

use ordina_core::{Result, SortShape};

use super::call::{Call, Columns, Order};
use super::kernels::Stage;
use super::{Tile, Tuning};
use crate::scratch::Carver;

pub const STAGES: &[Stage] = &[Stage::Enumerate, Stage::Copy];

/// An item is a row of keys that a warp compares with.
pub const ENUMERATE: Tile = Tile::new(512, 4, 4);
pub const COPY: Tile = Tile::new(256, 1, 1);
const KEYS_PER_BLOCK: usize = 32;

/// Mirrors `Move` in `kernels/enumerate/move.cuh`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Move {
    order: Order,
    from: Columns,
    to: Columns,
    len: u32,
    kept: u32,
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
    pub unsafe fn enqueue(&self, call: &mut Call<'_>) -> Result<()> {
        let (len, in_place) = (call.shape.len, call.columns_in_place());
        let to = call.result_avoiding_input(self.0);
        let (order, kept) = (Order::new(call.shape.order), (len - call.dropped) as u32);
        let sort = Move { order, from: call.input, to, len: len as u32, kept };
        // SAFETY: `Move` mirrors these kernels' argument, and they touch only the job's arrays and the plan's scratch.
        unsafe {
            call.launch(Stage::Enumerate, len.div_ceil(KEYS_PER_BLOCK), &sort)?;
            if in_place != Columns::default() {
                call.launch(Stage::Copy, len.div_ceil(COPY.threads), &Move { from: to, to: in_place, ..sort })?;
            }
        }
        Ok(())
    }
}
