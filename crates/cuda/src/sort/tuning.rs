//! The sort's tuning table: plain data, chosen from the device and the item sizes. A gain that is quoted here or beside
//! a method's `suits` is the time of a call from Python without the method over its time with it, on an H200.

use std::hash::{BuildHasher, RandomState};

use ordina_core::{IndexType, PayloadType, SortShape};

use super::radix;
use super::shared_memory::{Phase, SharedBytes, shared_bytes};
use crate::launch::Tile;
use crate::runtime::Properties;

/// All the choices that a sort's speed depends on. None of them changes its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tuning {
    /// The blocks that group tiles by bucket.
    pub partition: Tile,
    /// The blocks that sort groups of buckets.
    pub finish: Tile,
    /// The blocks that sort a row each in the same way, from the smallest. They gain 1.45× on rows of 4,096 or 16,384.
    pub(crate) row_finishes: [Tile; 4],
    /// The blocks that hold rows of 16-bit keys, and how many of them can share a row. Larger ones, alone on their
    /// multiprocessors, lose to the sample sort.
    pub resident: Tile,
    pub(crate) max_resident_blocks: usize,
    /// The blocks of a radix pass.
    pub scatter: Tile,
    /// The largest blocks of the sorting network. Their capacity is a power of two.
    pub network: Tile,
    /// The blocks that sample a segment, from the smallest. Their capacity is the largest sample. On an H100 the smaller
    /// ones gain 1.02× to 1.12× on up to 2^24 items, and 1.06× on rows of 20,000.
    pub plans: [Tile; 3],
    /// The longest input whose keys are all compared with each other. That gains 1.3× at 8,000 keys.
    pub(crate) rank_sort_up_to: usize,
    /// The longest input that is sorted in runs and merged. That gains 1.3× at 30,000 keys, and 1.4× on 65,536 in
    /// segments. It ends a class of lengths, as `classes` needs.
    pub merge_up_to: usize,
    /// Rows of this length are long enough to hide the launches of a sort each. Bytes gain 1.8× by their radix pass.
    /// Wide keys lose 6%, and need scratch for only one row.
    pub(crate) one_by_one_from: usize,
    /// The most items of the rows that one sample sort takes.
    pub(crate) batch_len: usize,
    /// A counting sort's fixed costs pay only after this many keys. At 2^26 it gains 3.6× on `u8` and 4.3× on `bf16`.
    pub(crate) counting_after: usize,
    /// The counters that one block of a counting sort holds.
    pub(crate) counters_per_block: usize,
    /// How many blocks of a radix pass write in step. Two are 11% slower than four, and eight are no faster.
    pub(crate) cluster: usize,
    pub(crate) position_bytes: usize,
    pub(crate) multiprocessors: usize,
    /// The most buckets that a segment is split into.
    pub(crate) max_buckets: usize,
    /// The length that the last level's buckets must stay under. Only a test sets it above the finish's capacity.
    pub(crate) bucket_room: usize,
    /// Shortens tiles and groups, so that a test reaches deep levels with few items.
    pub(crate) max_work_len: usize,
    pub(crate) select: SelectTuning,
    /// The kernels use no instruction that it lacks.
    pub(crate) device: Properties,
    /// Fixes the sample, so that a test can be replayed.
    pub(crate) seed: Option<u64>,
}

/// The choices of a selection that tests need to change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct SelectTuning {
    /// A bracket misses only if its sample is this many tenths of a standard deviation off: once in 15,000 rows.
    pub margin: u32,
    /// The most items that a block lists.
    pub max_room: usize,
    /// A row is shared out only in parts of at least this many bytes.
    pub min_shared_bytes: usize,
    /// A block reads this many bytes in the time that making shortlists takes.
    pub max_block_bytes: usize,
    pub has_wide_positions: bool,
}

impl SelectTuning {
    const DEFAULT: Self = Self {
        margin: 40,
        max_room: usize::MAX,
        min_shared_bytes: 32 << 10,
        max_block_bytes: 1 << 20,
        has_wide_positions: false,
    };

    /// For tests: short rows take the paths of long ones.
    const CRAMPED: Self = Self { max_room: 1024, min_shared_bytes: 1 << 10, max_block_bytes: 2 << 10, ..Self::DEFAULT };

    /// For tests: most brackets miss.
    const RECKLESS: Self = Self { margin: 3, max_block_bytes: 8 << 10, ..Self::CRAMPED };
}

/// A level ranks by this many bits, and keeps the highest number for a tile's padding.
pub const BUCKET_BITS: u32 = 9;
/// Each level keeps two bytes for every bucket of every tile. This holds all levels' to a tenth of the data.
const TILE_BYTES_PER_BUCKET: usize = 72;
/// Shorter work would keep more multiprocessors busy, but save less than its fixed costs.
const MIN_WORK_LEN: usize = 2048;
/// Positions run past the last item by less than a tile, and must not wrap.
const MAX_U32_LEN: usize = IndexType::MAX_U32_LEN;

impl Tuning {
    /// The best tuning known for this device and these types.
    pub fn new(device: &Properties, shape: &SortShape) -> Self {
        Self::with_positions(device, shape, if shape.len <= MAX_U32_LEN { 4 } else { 8 })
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
            (8, 8) => (Tile::new(416, 14, 2), Tile::new(384, 10, 2)),
            (4, _) => (Tile::new(384, 12, 2), Tile::new(384, 10, 2)),
            _ => (Tile::new(384, 10, 2), Tile::new(320, 10, 2)),
        };
        let tuning = Self {
            partition,
            finish,
            row_finishes: [(256, if key_bytes == 4 { 4 } else { 3 }), (320, 3), (512, 2), (1024, 1)]
                .map(|(threads, blocks)| Tile::new(threads, if key_bytes == 4 { 18 } else { 14 }, blocks)),
            resident: Tile::new(512, 32, 2),
            max_resident_blocks: if device.architecture >= 90 { 8 } else { 1 },
            rank_sort_up_to: (device.multiprocessors as usize * comparisons_per_multiprocessor(shape)).isqrt(),
            network: Tile::new(256, 32, if key_bytes == 4 { 3 } else { 2 }),
            plans: [Tile::new(256, 4, 4), Tile::new(384, 6, 3), Tile::new(512, 12, 2)],
            merge_up_to: 1 << 15,
            one_by_one_from: match shape.order.bits().div_ceil(radix::DIGIT_BITS) {
                0 | 1 => 1 << 20,
                2 => 1 << 22,
                _ => 1 << 25,
            },
            batch_len: 1 << 30,
            scatter: if key_bytes + payload_bytes <= 12 { Tile::new(512, 14, 2) } else { partition },
            counting_after: if shape.order.key().bytes() == 1 { 1 << 20 } else { 1 << 21 },
            counters_per_block: 1 << (device.shared_bytes_per_block / size_of::<u32>() - 256).ilog2(),
            cluster: if device.architecture >= 90 { 4 } else { 1 },
            position_bytes,
            multiprocessors: device.multiprocessors as usize,
            max_buckets: 0,
            bucket_room: 0,
            max_work_len: usize::MAX,
            select: SelectTuning::DEFAULT,
            device: *device,
            seed: None,
        };
        tuning.fitted(device, shape)
    }

    /// Makes each tile fit the device's threads and shared memory, first with fewer blocks and then with fewer items.
    pub fn fitted(mut self, device: &Properties, shape: &SortShape) -> Self {
        let unfitted = self;
        let is_too_large = |phase, tile: Tile| {
            // What one block cannot have is reserved by the driver, and so for every block.
            let reserved = device.shared_bytes_per_multiprocessor - device.shared_bytes_per_block;
            let SharedBytes { dynamic, fixed } = shared_bytes(phase, tile, shape, &unfitted);
            (dynamic + fixed + reserved) * tile.blocks > device.shared_bytes_per_multiprocessor
        };
        let fit = |phase, tile: Tile| {
            let mut tile = tile.within(device);
            while tile.blocks > 1 && is_too_large(phase, tile) {
                tile.blocks -= 1;
            }
            while tile.items > 2 && is_too_large(phase, tile) {
                tile.items -= 2;
            }
            tile
        };
        self.plans = self.plans.map(|tile| fit(Phase::Plan, tile));
        [self.partition, self.finish, self.scatter] =
            [fit(Phase::Partition, self.partition), fit(Phase::Finish, self.finish), fit(Phase::Scatter, self.scatter)];
        self.row_finishes = self.row_finishes.map(|tile| fit(Phase::FinishRows, tile));
        self.resident = fit(Phase::Resident, self.resident);
        // The network's threads always hold 32 items, so its blocks shrink by halving.
        while is_too_large(Phase::Network, self.network) {
            let Tile { threads, blocks, .. } = &mut self.network;
            if *blocks > 1 { *blocks -= 1 } else { *threads /= 2 }
        }
        self.bucket_room = self.finish_capacity();
        let tile_bytes = self.partition.capacity() * (shape.order.key().bytes().max(4) + self.payload_bytes(shape));
        self.max_buckets = (tile_bytes / TILE_BYTES_PER_BUCKET).min((1 << BUCKET_BITS) - 1);
        self
    }

    /// Tunings that force each path on short inputs, for tests. The first is the default with a fixed sample.
    pub fn variants(device: &Properties, shape: &SortShape) -> Vec<(&'static str, Self)> {
        let seeded = |tuning| Self { seed: Some(shape.len as u64), ..tuning };
        let short_work = |tuning: Self, len, max_buckets| Self {
            max_work_len: len,
            rank_sort_up_to: len,
            bucket_room: len,
            max_buckets,
            counting_after: 0,
            merge_up_to: 0,
            max_resident_blocks: 0,
            one_by_one_from: 400 * len,
            batch_len: 1000 * len,
            select: SelectTuning { has_wide_positions: tuning.position_bytes == 8, ..SelectTuning::CRAMPED },
            ..tuning
        };
        let default = seeded(Self::new(device, shape));
        let with_plan = |size: usize, tuning: Self| Self { plans: [tuning.plans[size]; 3], ..tuning };
        vec![
            ("default", default),
            ("unmerged", Self { merge_up_to: 0, ..default }),
            ("deep", with_plan(2, short_work(default, 96, 9))),
            ("many_tiles", short_work(default, 40, default.max_buckets)),
            (
                "overflowing",
                Self {
                    bucket_room: 16 * default.bucket_room,
                    merge_up_to: 0,
                    select: SelectTuning::RECKLESS,
                    ..default
                },
            ),
            ("wide_positions", with_plan(1, short_work(seeded(Self::with_positions(device, shape, 8)), 700, 30))),
            (
                "turing",
                Self {
                    max_buckets: 12,
                    rank_sort_up_to: 2000,
                    merge_up_to: 5000,
                    counting_after: 0,
                    ..seeded(Self::new(&device.as_turing(), shape))
                },
            ),
        ]
    }

    /// Decides a sample. No input can be built to fool it.
    pub(crate) fn seed(&self) -> u64 {
        self.seed.unwrap_or_else(|| RandomState::new().hash_one(()))
    }

    /// The size of a value or an index between the first trip and the last.
    pub(crate) fn payload_bytes(&self, shape: &SortShape) -> usize {
        payload_bytes(shape, self.position_bytes)
    }

    /// The items per block that spread `len` over the whole device.
    pub(crate) fn share_of_block(&self, tile: Tile, len: usize) -> usize {
        len.div_ceil(self.multiprocessors * tile.blocks).max(MIN_WORK_LEN)
    }

    /// A short input gets short tiles, of whole warps, so that every multiprocessor has some.
    pub(crate) fn tile_len(&self, tile: Tile, len: usize) -> usize {
        self.share_of_block(tile, len).next_multiple_of(32 * tile.items).min(tile.capacity()).min(self.max_work_len)
    }

    /// The most blocks that are planned for a multiprocessor. Any more would have too few registers.
    pub(crate) fn max_blocks(&self) -> usize {
        self.device.blocks_per_multiprocessor.min(24) as usize
    }

    /// The longest row that the network sorts.
    pub(crate) fn max_network_len(&self) -> usize {
        1 << self.network.capacity().min(self.max_work_len).ilog2()
    }

    /// Shorter rows would leave most of the smallest finishing block idle.
    pub(crate) fn min_finished_row_len(&self) -> usize {
        self.max_network_len() / 4 + 1
    }

    /// The blocks that finish rows like this one, if any should. On spread-out keys they take half to three quarters of
    /// the network's time. That wins on ties, and narrow keys tie often.
    pub(crate) fn row_finish(&self, row: &SortShape) -> Option<Tile> {
        let is_suitable =
            row.order.key().bytes() >= 4 && (self.min_finished_row_len()..=self.max_work_len).contains(&row.len);
        self.row_finishes.into_iter().find(|tile| is_suitable && row.len <= tile.capacity())
    }

    /// This tuning, which is for all the rows together, for sorts of `row` and of batches of them.
    pub(crate) fn for_rows(self, row: &SortShape, rows: usize) -> Self {
        let is_narrow = matches!(row.payload, PayloadType::Indices(index) if index.bytes() == 4)
            || (row.len <= MAX_U32_LEN && row.len * rows > MAX_U32_LEN);
        Self { position_bytes: if is_narrow { 4 } else { self.position_bytes }, ..self }
    }

    /// This tuning, for a segmented sort. Its tiles may be half empty, so their tables get fewer buckets.
    pub(crate) fn for_segments(self, shape: &SortShape) -> Self {
        let tuning = self.for_rows(shape, 1);
        let tile_bytes = self.partition.capacity() * (shape.order.key().bytes() + tuning.payload_bytes(shape));
        Self { max_buckets: self.max_buckets.min(tile_bytes * 2 / 3 / TILE_BYTES_PER_BUCKET), ..tuning }
    }

    pub(crate) fn finish_capacity(&self) -> usize {
        self.finish.capacity().min(self.max_work_len)
    }
}

fn payload_bytes(shape: &SortShape, position_bytes: usize) -> usize {
    match shape.payload {
        PayloadType::None => 0,
        PayloadType::Values(bytes) => bytes,
        PayloadType::Indices(_) => position_bytes,
    }
}

/// What a rank sort may cost before the other methods' launches are cheaper. Radix passes have the fewest of those,
/// and wide keys take two instructions to compare.
fn comparisons_per_multiprocessor(shape: &SortShape) -> usize {
    match shape.order.bits().div_ceil(radix::DIGIT_BITS) {
        0 | 1 => 1 << 17,
        2 => 1 << 20,
        _ if shape.order.key().bytes() == 8 => 1 << 20,
        _ => 3 << 19,
    }
}
