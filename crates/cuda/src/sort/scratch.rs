//! The sort's scratch. One computation gives its size and the address of each part.

use ordina_core::{Error, PayloadType, Result, SortShape};

use super::Tuning;
use super::arguments::{Columns, Level, SEGMENT_BYTES, TALLY_BYTES, work_bytes};
use super::geometry::{self, Geometry};

const ALIGNMENT: u64 = 256;
/// No device has this much memory. Below it, no size here can overflow.
const LONGEST: usize = 1 << 48;

/// The parts of the scratch, as device addresses.
#[derive(Default)]
pub struct Scratch {
    pub bytes: usize,
    /// One copy of the keys and of what travels with them.
    pub columns: Columns,
    /// Stands in for the sorted keys where the caller declined them.
    pub declined_keys: u64,
    pub levels: Vec<Level>,
    pub tally: u64,
    pub groups: u64,
    pub overflows: u64,
}

impl Scratch {
    /// Lays the parts out from `address`, which may have any alignment.
    pub fn new(shape: &SortShape, tuning: &Tuning, geometry: &Geometry, address: u64) -> Result<Self> {
        if shape.len > LONGEST {
            return Err(Error::OutOfMemory { bytes: shape.len.saturating_mul(shape.order.key().bytes()) });
        }
        if geometry.levels.is_empty() {
            return Ok(Self::default());
        }
        let (key_bytes, position_bytes) = (shape.order.key().bytes(), tuning.position_bytes);
        let payload_bytes = match shape.payload {
            PayloadType::None => 0,
            PayloadType::Values(bytes) => bytes,
            PayloadType::Indices(_) => position_bytes,
        };
        let first = address.next_multiple_of(ALIGNMENT);
        let mut next = first;
        let mut take = |bytes: usize| {
            let end = (next + bytes as u64).next_multiple_of(ALIGNMENT);
            std::mem::replace(&mut next, end)
        };

        let columns = Columns { keys: take(shape.len * key_bytes), values: take(shape.len * payload_bytes) };
        let declined_keys = take(if shape.returns_keys { 0 } else { shape.len * key_bytes });
        let levels = geometry.levels.iter().enumerate().map(|(depth, level)| {
            let row_len = (level.most_buckets + 1).next_multiple_of(2);
            Level {
                segments: take(level.segments * SEGMENT_BYTES),
                splitters: take(level.segments * row_len * key_bytes.max(4)),
                edges: take(level.segments * row_len * position_bytes),
                work: take(if depth == 0 { 0 } else { level.tiles * work_bytes(position_bytes) }),
                starts: take(level.tiles * row_len * size_of::<u16>()),
                bucket_len: level.bucket_len as u64,
                sample_stretch: level.sample_stretch as u64,
                most_buckets: level.most_buckets as u32,
                row_len: row_len as u32,
                tile_len: geometry.tile_len as u32,
            }
        });
        let levels = levels.collect();
        let tally = take(TALLY_BYTES);
        let groups = take(geometry.most_groups * work_bytes(position_bytes));
        let overflows = take(geometry.most_overflows * 2 * position_bytes);
        let bytes = (next - first + ALIGNMENT) as usize;
        Ok(Self { bytes, columns, declined_keys, levels, tally, groups, overflows })
    }

    /// The most scratch that any length up to `shape`'s needs.
    pub fn bytes_up_to(shape: &SortShape, tuning: &Tuning) -> Result<usize> {
        let bytes_for = |len| {
            let mut shorter = *shape;
            shorter.len = len;
            Ok(Self::new(&shorter, tuning, &Geometry::new(len.min(LONGEST), tuning), 0)?.bytes)
        };
        let shallower = (0..).map(|levels| geometry::reach(levels, tuning)).take_while(|&len| len < shape.len);
        shallower.chain([shape.len]).try_fold(0, |most, len| Ok(most.max(bytes_for(len)?)))
    }
}
