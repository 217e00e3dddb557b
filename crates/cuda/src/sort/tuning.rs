//! The sort's tuning table: plain data, chosen from the device and the item sizes.

use ordina_core::{PayloadType, SortShape};

use super::kernels::{self, Stage};
use crate::runtime::Properties;

/// The shape of a kernel's blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tile {
    /// Threads in a block.
    pub threads: usize,
    /// Items that each thread holds.
    pub items: usize,
    /// Blocks that share a multiprocessor, which limits each one's registers and shared memory.
    pub blocks: usize,
}

impl Tile {
    /// A tile of `threads` by `items`, with `blocks` of them on each multiprocessor.
    pub const fn new(threads: usize, items: usize, blocks: usize) -> Self {
        Self { threads, items, blocks }
    }

    pub(super) const fn capacity(self) -> usize {
        self.threads * self.items
    }
}

/// All the choices that a sort's speed depends on. None of them changes its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tuning {
    /// The blocks that group tiles by bucket.
    pub partition: Tile,
    /// The blocks that sort groups of buckets. Their `items` must be even.
    pub finish: Tile,
    pub(super) plan: Tile,
    pub digit_bits: u32,
    pub experiment: u32,
    /// The newest architecture whose instructions the kernels may use.
    pub(super) feature_level: u32,
    pub(super) position_bytes: usize,
    pub(super) multiprocessors: usize,
    /// The most buckets that a segment is split into.
    pub most_buckets: usize,
    /// The length that the last level's buckets must stay under. Only a test sets it above the finish's capacity.
    pub bucket_room: usize,
    /// Shortens tiles and groups, so that a test reaches deep levels with few items.
    pub(super) longest_work: usize,
    /// Fixes the sample, so that a test can be replayed.
    pub(super) seed: Option<u64>,
}

/// Positions run past the last item by less than a tile, and must not wrap.
const LONGEST_FOR_32_BITS: usize = u32::MAX as usize - (1 << 16);
/// With less shared memory than this on a multiprocessor, one large block beats two small ones.
const ROOM_FOR_TWO_BLOCKS: usize = 160 << 10;

impl Tuning {
    /// The best tuning known for this device and these types.
    pub fn new(device: &Properties, shape: &SortShape) -> Self {
        Self::with_positions(device, shape, if shape.len <= LONGEST_FOR_32_BITS { 4 } else { 8 })
    }

    fn with_positions(device: &Properties, shape: &SortShape, position_bytes: usize) -> Self {
        let key_bytes = shape.order.key().bytes().max(4);
        let payload_bytes = match shape.payload {
            PayloadType::None => 0,
            PayloadType::Values(bytes) => bytes.max(4),
            PayloadType::Indices(_) => position_bytes,
        };
        let (partition, finish) = match (key_bytes, payload_bytes) {
            (4, 0) => (Tile::new(512, 18, 2), Tile::new(512, 18, 2)),
            (4, 4) => (Tile::new(512, 18, 2), Tile::new(512, 18, 2)),
            (4, 8) => (Tile::new(512, 14, 2), Tile::new(512, 12, 2)),
            (8, 0) => (Tile::new(512, 14, 2), Tile::new(512, 14, 2)),
            (8, 4) => (Tile::new(512, 14, 2), Tile::new(512, 12, 2)),
            (8, 8) => (Tile::new(512, 12, 2), Tile::new(512, 10, 2)),
            _ => (Tile::new(384, 12, 2), Tile::new(384, 12, 2)),
        };
        let digit_bits = 9;
        let tuning = Self {
            partition,
            finish,
            plan: Tile::new(512, 12, 2),
            digit_bits,
            experiment: 0,
            feature_level: device.architecture,
            position_bytes,
            multiprocessors: device.multiprocessors as usize,
            most_buckets: (1 << digit_bits) - 1,
            bucket_room: 0,
            longest_work: usize::MAX,
            seed: None,
        };
        tuning.fitted(device, shape)
    }

    /// Shrinks each tile until its blocks fit the device's shared memory.
    pub fn fitted(mut self, device: &Properties, shape: &SortShape) -> Self {
        let fit = |stage, mut tile: Tile| {
            if device.shared_bytes_per_multiprocessor < ROOM_FOR_TWO_BLOCKS {
                tile.blocks = 1;
            }
            // The driver reserves 1 KiB of each block's share.
            let room = (device.shared_bytes_per_multiprocessor / tile.blocks - 1024).min(device.shared_bytes_per_block);
            while tile.items > 2 && kernels::shared_bytes(stage, tile, shape, &self).total() > room {
                tile.items -= 2;
            }
            tile
        };
        (self.plan, self.partition, self.finish) =
            (fit(Stage::Plan, self.plan), fit(Stage::Partition, self.partition), fit(Stage::Finish, self.finish));
        self.bucket_room = self.finish_capacity();
        self
    }

    /// Tunings that force each path on short inputs, for tests. The first is the default with a fixed sample.
    pub fn variants(device: &Properties, shape: &SortShape) -> Vec<(&'static str, Self)> {
        let seeded = |tuning| Self { seed: Some(shape.len as u64), ..tuning };
        let short_work = |tuning, len, most_buckets| Self { longest_work: len, bucket_room: len, most_buckets, ..tuning };
        let default = seeded(Self::new(device, shape));
        let turing = Properties {
            architecture: 75,
            shared_bytes_per_block: 64 << 10,
            shared_bytes_per_multiprocessor: 65 << 10,
            ..*device
        };
        vec![
            ("default", default),
            ("deep", short_work(default, 96, 9)),
            ("many_tiles", short_work(default, 40, default.most_buckets)),
            ("overflowing", Self { bucket_room: 16 * default.bucket_room, ..default }),
            ("wide_positions", short_work(seeded(Self::with_positions(device, shape, 8)), 700, 30)),
            ("turing", Self { most_buckets: 12, ..seeded(Self::new(&turing, shape)) }),
        ]
    }

    pub(super) fn tile_capacity(&self) -> usize {
        self.partition.capacity().min(self.longest_work)
    }

    pub(super) fn finish_capacity(&self) -> usize {
        self.finish.capacity().min(self.longest_work)
    }
}
