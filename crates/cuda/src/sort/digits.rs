//! Radix passes, for keys of up to 16 bits. `kernels/digits/pass.cuh` explains them, and documents `Pass`.

use ordina_core::{Result, SortShape};

use super::call::{Call, Columns, Order};
use super::classes::planned_len;
use super::kernels::Stage;
use super::{Tile, Tuning};
use crate::scratch::Carver;

pub const DIGIT_BITS: u32 = 8;
/// One thread sums each chunk.
pub const MOST_CHUNKS: usize = 1024;
/// One thread for each digit, and an item is a pack of 16 bytes.
pub const COUNT: Tile = Tile::new(1 << DIGIT_BITS, 5, 6);

#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Pass {
    order: Order,
    from: Columns,
    to: Columns,
    before_in_chunk: u64,
    before_chunk: u64,
    totals: u64,
    len: u64,
    digits: u32,
    tile_len: u32,
    tiles_per_chunk: u32,
    chunks: u32,
}

/// With a third pass, the sample sort would make as many trips, and faster ones.
pub fn suits(shape: &SortShape) -> bool {
    shape.order.bits() <= 2 * DIGIT_BITS
}

fn is_one_tile(shape: &SortShape, tuning: &Tuning) -> bool {
    shape.len <= tuning.scatter.capacity().min(tuning.longest_work)
}

/// Such a sort touches none of its scratch.
pub fn is_one_launch(shape: &SortShape, tuning: &Tuning) -> bool {
    scatters(shape).len() == 1 && is_one_tile(shape, tuning)
}

/// The stage that ends each pass.
fn scatters(shape: &SortShape) -> &'static [Stage] {
    &stages(shape)[2..]
}

pub fn stages(shape: &SortShape) -> &'static [Stage] {
    use Stage::*;
    if shape.order.bits() <= DIGIT_BITS { &[Count, Sum, ScatterOnly] } else { &[Count, Sum, ScatterFirst, ScatterLast] }
}

/// What all passes share, and the addresses of their scratch.
pub struct Plan {
    pass: Pass,
    columns: Columns,
}

impl Plan {
    pub fn new(shape: &SortShape, tuning: &Tuning, carver: &mut Carver) -> Self {
        let tile_len = if is_one_tile(shape, tuning) {
            shape.len
        } else {
            tuning.tile_len(tuning.scatter, planned_len(shape.len))
        };
        let tiles = shape.len.div_ceil(tile_len);
        let most_chunks = (tuning.multiprocessors * COUNT.blocks).min(MOST_CHUNKS).min(tiles);
        let tiles_per_chunk = tiles.div_ceil(most_chunks);
        let most_digits = 1 << shape.order.bits().div_ceil(scatters(shape).len() as u32);
        let pass = Pass {
            before_in_chunk: carver.take(tiles * most_digits * size_of::<u32>()),
            before_chunk: carver.take(most_chunks * most_digits * tuning.position_bytes),
            totals: carver.take(most_digits * tuning.position_bytes),
            len: shape.len as u64,
            tile_len: tile_len as u32,
            tiles_per_chunk: tiles_per_chunk as u32,
            chunks: tiles.div_ceil(tiles_per_chunk) as u32,
            ..Pass::default()
        };
        Self { pass, columns: Columns::take(shape, tuning, carver) }
    }

    /// # Safety
    ///
    /// The plan must be for the call's shape, and its scratch and the call's arrays the caller's.
    pub unsafe fn enqueue(&self, call: &mut Call<'_>) -> Result<()> {
        let (shape, input, result) = (call.shape, call.input, call.result);
        let scatters = scatters(&shape);
        // A lone tile needs no counts, and is read whole before it is written.
        let tiles = shape.len.div_ceil(self.pass.tile_len as usize);
        let last_to = if scatters.len() == 1 && tiles > 1 { call.result_avoiding_input(self.columns) } else { result };

        let (mut pass, mut shift) = (Pass { to: input, ..self.pass }, 0);
        for (index, &scatter) in scatters.iter().enumerate() {
            let passes_left = (scatters.len() - index) as u32;
            let bits = (shape.order.bits() - shift).div_ceil(passes_left);
            (pass.order, pass.digits) = (Order::of_digit(shape.order, shift, bits), 1 << bits);
            (pass.from, pass.to) = (pass.to, if passes_left == 1 { last_to } else { self.columns });
            let launches = [
                (Stage::Count, pass.chunks as usize),
                (Stage::Sum, 1 << bits),
                (scatter, tiles.next_multiple_of(call.tuning.cluster)),
            ];
            for (stage, blocks) in launches.into_iter().filter(|&(stage, _)| tiles > 1 || stage == scatter) {
                // SAFETY: `Pass` mirrors these kernels' argument, and they touch only the job's arrays and the scratch.
                unsafe { call.launch(stage, blocks, &pass) }?;
            }
            shift += bits;
        }

        let key_bytes = shape.order.key().bytes();
        for (to, from, item_bytes) in
            [(result.keys, last_to.keys, key_bytes), (result.values, last_to.values, call.tuning.payload_bytes(&shape))]
        {
            if to != from {
                // SAFETY: one is a column of the job, and the other the same column in scratch.
                unsafe { call.copy(to, from, shape.len * item_bytes) }?;
            }
        }
        Ok(())
    }
}
