//! The tuning table of the random permutations.

use crate::launch::Tile;
use crate::runtime::Properties;

/// All the choices that their speed depends on. None of them changes a result, but for [`Self::with_word_bits`].
#[derive(Clone, Copy, Debug)]
pub struct Tuning {
    pub(crate) device: Properties,
    /// The blocks that sort rows and buckets. Their items are a multiple of 4, and best not of 8, for the banks' sake.
    pub(super) finish: Tile,
    /// The blocks that scatter items. Their shared memory has a word for each of their items.
    pub(super) scatter: Tile,
    /// The longest rows that a block takes whole.
    pub(super) max_row_len: usize,
    /// The greatest mean size of the buckets that are sorted.
    pub(super) bucket_len: usize,
    /// A bucket has room for this many standard deviations over its mean. At 8, about one in 10^15 overflows.
    pub(super) deviations: f64,
    /// The same in shared memory, where what overflows takes a slower way to its bucket.
    pub(super) tile_deviations: f64,
    /// Filtering beats a level for rows up to this long if each block has a multiprocessor, or if a row needs few
    /// blocks. It gains 1.15× to 1.35× at 7,000 to 20,000 numbers.
    pub(super) max_filtered_len: usize,
    pub(super) max_filters_per_row: usize,
    /// The most buckets of a lone level, and of each of several.
    pub(super) lone_fan: usize,
    pub(super) fan: usize,
    /// A level takes about this many items at a time, which bounds the scratch of all but the first.
    pub(super) slab_len: usize,
    /// In rows longer than this, first words tie so often that it pays to draw every second word too.
    pub(super) one_word_len: usize,
    /// Items are numbered in 32 bits up to this many. The kernels count a little past the last.
    pub(super) max_narrow: usize,
    pub(super) word_mask: u32,
}

const DEVIATIONS: f64 = 8.0;

/// The greatest mean of a Poisson count that is `deviations` standard deviations short of `room`.
pub(super) fn mean_within(room: usize, deviations: f64) -> f64 {
    ((room as f64 + deviations * deviations / 4.0).sqrt() - deviations / 2.0).powi(2)
}

impl Tuning {
    /// The best tuning known for this device.
    pub fn new(device: &Properties) -> Self {
        let (finish, scatter) = match device.shared_bytes_per_multiprocessor >> 10 {
            228.. => (Tile::new(384, 12, 3), Tile::new(1024, 27, 2)),
            164.. => (Tile::new(384, 12, 2), Tile::new(1024, 20, 2)),
            96.. => (Tile::new(256, 12, 2), Tile::new(768, 16, 2)),
            _ => (Tile::new(256, 12, 1), Tile::new(1024, 15, 1)),
        };
        Self {
            device: *device,
            finish,
            scatter,
            max_row_len: finish.capacity() - 3,
            bucket_len: mean_within(finish.capacity(), DEVIATIONS) as usize,
            deviations: DEVIATIONS,
            tile_deviations: 3.0,
            max_filtered_len: 20_480,
            max_filters_per_row: 2,
            lone_fan: 1024,
            fan: 512,
            slab_len: 1 << 26,
            one_word_len: 1 << 30,
            max_narrow: (1 << 32) - (1 << 20),
            word_mask: u32::MAX,
        }
    }

    /// Tunings that force each path on short inputs, for tests. The first is the default.
    pub fn variants(device: &Properties) -> Vec<(&'static str, Self)> {
        let default = Self::new(device);
        let scattered =
            Self { max_row_len: 40, bucket_len: 300, max_filtered_len: 0, max_filters_per_row: 0, ..default };
        let deep = Self { lone_fan: 6, fan: 5, slab_len: 5_000, ..scattered };
        vec![
            ("default", default),
            ("deep", deep),
            ("spilling", Self { tile_deviations: 0.0, scatter: Tile::new(64, 64, 1), ..scattered }),
            ("overflowing", Self { deviations: 2.0, ..deep }),
            ("wide", Self { max_narrow: 0, one_word_len: 0, lone_fan: 6, slab_len: 20_000, ..default }),
            ("turing", Self::new(&device.as_turing())),
        ]
    }

    /// Keeps only the top `bits` of each random word, so that tests meet equal ones. It gives other permutations.
    pub fn with_word_bits(self, bits: u32) -> Self {
        Self { word_mask: u32::MAX << (u32::BITS - bits), ..self }
    }

    /// The lengths of a lone permutation after which its plan changes, ascending.
    pub fn thresholds(&self) -> Vec<usize> {
        let buckets = [1, self.max_filters_per_row, self.lone_fan, self.fan.pow(2), self.fan.pow(3)];
        let lengths = [self.max_row_len, self.max_filtered_len, self.slab_len, self.one_word_len, self.max_narrow];
        let mut lengths = [&lengths[..], &buckets.map(|buckets| buckets * self.bucket_len)].concat();
        lengths.sort_unstable();
        lengths.dedup();
        lengths
    }
}
