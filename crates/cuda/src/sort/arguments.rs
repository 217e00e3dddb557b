//! The kernels' argument, laid out as in `kernels/level.cuh`, which documents the fields. Pointers are device addresses.

use ordina_core::KeyClass;

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Order {
    flip: u64,
    mask: u64,
    begin: u32,
    is_whole_key: u32,
}

impl From<ordina_core::Order> for Order {
    fn from(order: ordina_core::Order) -> Self {
        let key = order.key();
        let sign = u64::from(key.class() == KeyClass::Signed) << (key.bits() - 1);
        let flip = if order.descending() { !sign } else { sign };
        Self {
            flip: flip >> order.begin(),
            mask: order.mask(),
            begin: order.begin(),
            is_whole_key: (order.bits() == key.bits()).into(),
        }
    }
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Columns {
    pub keys: u64,
    pub values: u64,
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Level {
    pub segments: u64,
    pub splitters: u64,
    pub edges: u64,
    pub work: u64,
    pub starts: u64,
    pub bucket_len: u64,
    pub sample_stretch: u64,
    pub most_buckets: u32,
    pub row_len: u32,
    pub tile_len: u32,
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Step {
    pub order: Order,
    pub from: Columns,
    pub to: Columns,
    pub parent: Level,
    pub level: Level,
    pub tally: u64,
    pub groups: u64,
    pub overflows: u64,
    pub len: u64,
    pub seed: u64,
    pub group_len: u32,
    pub finish_capacity: u32,
    pub returns_keys: u32,
    pub experiment: u32,
}

/// The size of `Segment` with 64-bit positions and images, which is its greatest.
pub const SEGMENT_BYTES: usize = 48;
pub const TALLY_BYTES: usize = 12;

/// The size of `Work`.
pub const fn work_bytes(position_bytes: usize) -> usize {
    4 * position_bytes + 16
}
