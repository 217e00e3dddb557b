//! The shared memory of the kernels whose tiles are cut to fit the device.

use ordina_core::{PayloadType, SortShape};

use super::tuning::BUCKET_BITS;
use super::{Tuning, radix};
use crate::launch::Tile;

#[derive(Clone, Copy)]
pub enum Phase {
    /// Of the sample sort, as the next three are.
    Plan,
    Partition,
    Finish,
    /// The finish as the only trip, which needs no room for indices.
    FinishRows,
    /// Of a radix pass.
    Scatter,
    Network,
    Resident,
}

/// A block's shared memory.
pub struct SharedBytes {
    /// The kernel's `Shared`. It checks this against its layout when it is compiled.
    pub dynamic: usize,
    /// At least the size of its `__shared__` variables.
    pub fixed: usize,
}

pub fn shared_bytes(phase: Phase, tile: Tile, shape: &SortShape, tuning: &Tuning) -> SharedBytes {
    let digit_bits = if let Phase::Scatter | Phase::Resident = phase { radix::DIGIT_BITS } else { BUCKET_BITS };
    let (capacity, radix, key) = (tile.capacity(), 1 << digit_bits, shape.order.key());
    let [keys, values, positions] =
        [key.bytes(), tuning.payload_bytes(shape), tuning.position_bytes].map(|bytes| capacity * bytes);
    let given_values = if let PayloadType::Values(_) = shape.payload { values } else { 0 };
    let ranker = tile.threads / 32 * radix * size_of::<u16>();
    let (line, gather, block_sort) = (128, capacity / 8 + 160, 2 * tile.threads + 256);
    let (dynamic, fixed) = match phase {
        Phase::Plan => (ranker.max(positions) + keys.max(capacity * size_of::<u32>()), block_sort + 1024),
        Phase::Partition => {
            (ranker.max(keys + line) + positions.max(values) + line, gather + radix * key.bytes().max(4) + 288)
        }
        Phase::Finish => (ranker.max(positions) + keys + values.max(16), gather + block_sort),
        Phase::FinishRows => (ranker.max(positions) + keys + given_values.max(16), block_sort),
        Phase::Scatter => (ranker.max(keys) + values.max(16), 2 * radix * tuning.position_bytes + 512),
        Phase::Resident => (
            capacity * (size_of::<u32>() + size_of::<u16>()) + ranker,
            2 * radix * (size_of::<u16>() + size_of::<u32>()) + 256,
        ),
        Phase::Network => (
            capacity * size_of::<u32>() + keys.max(given_values) + 2 * 16 * tile.threads,
            2 * tuning.position_bytes * tile.threads + 512,
        ),
    };
    SharedBytes { dynamic, fixed }
}
