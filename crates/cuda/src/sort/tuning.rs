//! The sort's tuning table: plain data, chosen from the device and the item sizes.

use std::hash::{BuildHasher, RandomState};

use ordina_core::{IndexType, PayloadType, SortShape};

use super::kernels::{self, Stage};
use super::{Tile, digits, topk};
use crate::runtime::Properties;

/// All the choices that a sort's speed depends on. None of them changes its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tuning {
    /// The blocks that group tiles by bucket.
    pub partition: Tile,
    /// The blocks that sort groups of buckets.
    pub finish: Tile,
    /// The blocks that sort a row each in the same way, from the smallest.
    pub(super) row_finishes: [Tile; 4],
    /// The blocks of a radix pass.
    pub scatter: Tile,
    /// The largest blocks of the sorting network. Their capacity is a power of two.
    pub network: Tile,
    /// The blocks that sample a segment. Their capacity is the largest sample.
    pub(super) plan: Tile,
    /// The same for many short rows.
    pub short_plan: Tile,
    /// The longest input whose keys are all compared with each other.
    pub(super) enumerate_up_to: usize,
    /// The longest input that is sorted in runs and merged. It ends a class of lengths, as `classes` needs.
    pub merge_up_to: usize,
    /// Rows of this length are long enough to hide the launches of a sort each.
    pub(super) one_by_one_from: usize,
    /// The most items of the rows that one sample sort takes.
    pub(super) batch_len: usize,
    /// A counting sort's fixed costs pay only after this many keys.
    pub(super) census_after: usize,
    /// The counters that one block of a counting sort holds.
    pub(super) census_counters: usize,
    /// How many blocks of a radix pass write in step. Two are 11% slower than four, and eight are no faster.
    pub(super) cluster: usize,
    /// The newest architecture whose instructions the kernels may use.
    pub(super) feature_level: u32,
    pub(super) position_bytes: usize,
    pub(super) multiprocessors: usize,
    /// The most buckets that a segment is split into.
    pub(super) most_buckets: usize,
    /// The length that the last level's buckets must stay under. Only a test sets it above the finish's capacity.
    pub(super) bucket_room: usize,
    /// Shortens tiles and groups, so that a test reaches deep levels with few items.
    pub(super) longest_work: usize,
    pub(super) topk: topk::Tuning,
    /// For the tuning of a sort within this one.
    pub(super) device: Properties,
    /// Fixes the sample, so that a test can be replayed.
    pub(super) seed: Option<u64>,
}

/// A level ranks by this many bits, and keeps the highest number for a tile's padding.
pub const BUCKET_BITS: u32 = 9;
/// Each level keeps two bytes for every bucket of every tile. This holds all levels' to a tenth of the data.
const TILE_BYTES_PER_BUCKET: usize = 72;
/// Shorter work would keep more multiprocessors busy, but save less than its fixed costs.
const SHORTEST_WORK: usize = 2048;
/// Positions run past the last item by less than a tile, and must not wrap.
const LONGEST_FOR_32_BITS: usize = IndexType::MAX_U32_LEN;

impl Tuning {
    /// The best tuning known for this device and these types.
    pub fn new(device: &Properties, shape: &SortShape) -> Self {
        Self::with_positions(device, shape, if shape.len <= LONGEST_FOR_32_BITS { 4 } else { 8 })
    }

    fn with_positions(device: &Properties, shape: &SortShape, position_bytes: usize) -> Self {
        // Indices pass through the result as positions, so those cannot be wider.
        let position_bytes =
            if matches!(shape.payload, PayloadType::Indices(index) if index.bytes() == 4) { 4 } else { position_bytes };
        let key_bytes = shape.order.key().bytes().max(4);
        let payload_bytes = payload_bytes(shape, position_bytes).next_multiple_of(4);
        // The fastest on an H100 at 2^28 items. Three finishing blocks hide each other's barriers better than two. No
        // shape takes all the shared memory, because what is left is L1 and bounds the loads in flight: filling it
        // slows a gather by 10 to 25%.
        let (partition, finish) = match (key_bytes, payload_bytes) {
            (4, 0) => (Tile::new(512, 22, 2), Tile::new(256, 22, 3)),
            (4, 4) => (Tile::new(512, 18, 2), Tile::new(384, 14, 3)),
            (4, 8) | (8, 4) => (Tile::new(512, 12, 2), Tile::new(256, 14, 3)),
            (8, 0) => (Tile::new(512, 14, 2), Tile::new(256, 20, 3)),
            (8, 8) => (Tile::new(384, 14, 2), Tile::new(384, 10, 2)),
            (4, _) => (Tile::new(384, 12, 2), Tile::new(384, 10, 2)),
            _ => (Tile::new(384, 10, 2), Tile::new(320, 10, 2)),
        };
        let tuning = Self {
            partition,
            finish,
            row_finishes: [(256, if key_bytes == 4 { 4 } else { 3 }), (320, 3), (512, 2), (1024, 1)]
                .map(|(threads, blocks)| Tile::new(threads, if key_bytes == 4 { 18 } else { 14 }, blocks)),
            enumerate_up_to: (device.multiprocessors as usize * comparisons_per_multiprocessor(shape)).isqrt(),
            network: Tile::new(256, 32, if key_bytes == 4 { 3 } else { 2 }),
            plan: Tile::new(512, 12, 2),
            short_plan: Tile::new(256, 4, 4),
            merge_up_to: 1 << 15,
            one_by_one_from: match shape.order.bits().div_ceil(digits::DIGIT_BITS) {
                0 | 1 => 1 << 20,
                2 => 1 << 22,
                _ => 1 << 25,
            },
            batch_len: 1 << 30,
            scatter: if key_bytes + payload_bytes <= 12 { Tile::new(512, 14, 2) } else { partition },
            census_after: if shape.order.key().bytes() == 1 { 1 << 20 } else { 1 << 21 },
            census_counters: 1 << (device.shared_bytes_per_block / size_of::<u32>() - 256).ilog2(),
            cluster: if device.architecture >= 90 { 4 } else { 1 },
            feature_level: device.architecture,
            position_bytes,
            multiprocessors: device.multiprocessors as usize,
            most_buckets: 0,
            bucket_room: 0,
            longest_work: usize::MAX,
            topk: topk::Tuning::DEFAULT,
            device: *device,
            seed: None,
        };
        tuning.fitted(device, shape)
    }

    /// Makes each tile fit the device's shared memory, first with fewer blocks and then with fewer items.
    pub fn fitted(mut self, device: &Properties, shape: &SortShape) -> Self {
        let unfitted = self;
        let is_too_large = |stage, tile: Tile| {
            // What one block cannot have is reserved by the driver, and so for every block.
            let reserved = device.shared_bytes_per_multiprocessor - device.shared_bytes_per_block;
            let bytes = kernels::shared_bytes(stage, tile, shape, &unfitted).total() + reserved;
            bytes * tile.blocks > device.shared_bytes_per_multiprocessor
        };
        let fit = |stage, mut tile: Tile| {
            while tile.blocks > 1 && is_too_large(stage, tile) {
                tile.blocks -= 1;
            }
            while tile.items > 2 && is_too_large(stage, tile) {
                tile.items -= 2;
            }
            tile
        };
        [self.plan, self.partition, self.finish, self.scatter] = [
            fit(Stage::Plan, self.plan),
            fit(Stage::Partition, self.partition),
            fit(Stage::Finish, self.finish),
            fit(Stage::ScatterOnly, self.scatter),
        ];
        self.row_finishes = self.row_finishes.map(|tile| fit(Stage::FinishRows(tile), tile));
        // The network's threads always hold 32 items, so its blocks shrink by halving.
        while is_too_large(Stage::Network(Default::default()), self.network) {
            let Tile { threads, blocks, .. } = &mut self.network;
            if *blocks > 1 { *blocks -= 1 } else { *threads /= 2 }
        }
        self.bucket_room = self.finish_capacity();
        let tile_bytes = self.partition.capacity() * (shape.order.key().bytes().max(4) + self.payload_bytes(shape));
        self.most_buckets = (tile_bytes / TILE_BYTES_PER_BUCKET).min((1 << BUCKET_BITS) - 1);
        self
    }

    /// Tunings that force each path on short inputs, for tests. The first is the default with a fixed sample.
    pub fn variants(device: &Properties, shape: &SortShape) -> Vec<(&'static str, Self)> {
        let seeded = |tuning| Self { seed: Some(shape.len as u64), ..tuning };
        let short_work = |tuning, len, most_buckets| Self {
            longest_work: len,
            enumerate_up_to: len,
            bucket_room: len,
            most_buckets,
            census_after: 0,
            merge_up_to: 0,
            one_by_one_from: 400 * len,
            batch_len: 1000 * len,
            topk: topk::Tuning::FILTERING,
            ..tuning
        };
        let default = seeded(Self::new(device, shape));
        vec![
            ("default", default),
            ("unmerged", Self { merge_up_to: 0, ..default }),
            ("deep", short_work(default, 96, 9)),
            ("many_tiles", short_work(default, 40, default.most_buckets)),
            (
                "overflowing",
                Self { bucket_room: 16 * default.bucket_room, merge_up_to: 0, topk: topk::Tuning::RECKLESS, ..default },
            ),
            ("wide_positions", short_work(seeded(Self::with_positions(device, shape, 8)), 700, 30)),
            (
                "turing",
                Self {
                    most_buckets: 12,
                    enumerate_up_to: 2000,
                    merge_up_to: 5000,
                    census_after: 0,
                    ..seeded(Self::new(&device.as_turing(), shape))
                },
            ),
        ]
    }

    /// Decides a sample. No input can be built to fool it.
    pub(super) fn seed(&self) -> u64 {
        self.seed.unwrap_or_else(|| RandomState::new().hash_one(()))
    }

    /// The size of a value or an index between the first trip and the last.
    pub(super) fn payload_bytes(&self, shape: &SortShape) -> usize {
        payload_bytes(shape, self.position_bytes)
    }

    /// The items per block that spread `len` over the whole device.
    pub(super) fn share_of_block(&self, tile: Tile, len: usize) -> usize {
        len.div_ceil(self.multiprocessors * tile.blocks).max(SHORTEST_WORK)
    }

    /// A short input gets short tiles, of whole warps, so that every multiprocessor has some.
    pub(super) fn tile_len(&self, tile: Tile, len: usize) -> usize {
        self.share_of_block(tile, len).next_multiple_of(32 * tile.items).min(tile.capacity()).min(self.longest_work)
    }

    /// The most blocks that a multiprocessor runs at once, on every GPU of this feature level.
    pub(super) fn most_blocks(&self) -> usize {
        if self.feature_level >= 89 { 24 } else { 16 }
    }

    /// The longest row that the network sorts.
    pub(super) fn longest_span(&self) -> usize {
        1 << self.network.capacity().min(self.longest_work).ilog2()
    }

    /// Shorter rows would leave most of the smallest finishing block idle.
    pub(super) fn shortest_finished_row(&self) -> usize {
        self.longest_span() / 4 + 1
    }

    /// The blocks that finish rows like this one, if any should. On spread-out keys they take half to three quarters of
    /// the network's time. That wins on ties, and narrow keys tie often.
    pub(super) fn row_finish(&self, row: &SortShape) -> Option<Tile> {
        let is_suitable =
            row.order.key().bytes() >= 4 && (self.shortest_finished_row()..=self.longest_work).contains(&row.len);
        self.row_finishes.into_iter().find(|tile| is_suitable && row.len <= tile.capacity())
    }

    /// This tuning, which is for all the rows together, for sorts of `row` and of batches of them.
    pub(super) fn for_rows(self, row: &SortShape, rows: usize) -> Self {
        let is_narrow = matches!(row.payload, PayloadType::Indices(index) if index.bytes() == 4)
            || (row.len <= LONGEST_FOR_32_BITS && row.len * rows > LONGEST_FOR_32_BITS);
        Self { position_bytes: if is_narrow { 4 } else { self.position_bytes }, ..self }
    }

    /// This tuning, for a segmented sort. Its tiles may be half empty, so their tables get fewer buckets.
    pub(super) fn for_segments(self, shape: &SortShape) -> Self {
        let tuning = self.for_rows(shape, 1);
        let tile_bytes = self.partition.capacity() * (shape.order.key().bytes() + tuning.payload_bytes(shape));
        Self { most_buckets: self.most_buckets.min(tile_bytes * 2 / 3 / TILE_BYTES_PER_BUCKET), ..tuning }
    }

    pub(super) fn finish_capacity(&self) -> usize {
        self.finish.capacity().min(self.longest_work)
    }
}

fn payload_bytes(shape: &SortShape, position_bytes: usize) -> usize {
    match shape.payload {
        PayloadType::None => 0,
        PayloadType::Values(bytes) => bytes,
        PayloadType::Indices(_) => position_bytes,
    }
}

/// What enumerating may cost before the other methods' launches are cheaper. Radix passes have the fewest of those,
/// and wide keys take two instructions to compare.
fn comparisons_per_multiprocessor(shape: &SortShape) -> usize {
    match shape.order.bits().div_ceil(digits::DIGIT_BITS) {
        0 | 1 => 1 << 15,
        2 => 1 << 20,
        _ if shape.order.key().bytes() == 8 => 1 << 20,
        _ => 3 << 19,
    }
}
