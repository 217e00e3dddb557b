//! The kernels' arguments. Each is documented where its kernel declares it, in `kernels/random/`.

use ordina_core::{self as core, Philox, Purpose};

use crate::launch::argument::mirrored;

pub const MAX_LEVELS: usize = 4;

mirrored! {
    pub struct Seed {
        address: u64,
        len: u64,
        round_keys: [[u32; 2]; Philox::ROUNDS],
    }
}

impl Seed {
    pub fn new(seed: core::Seed, len: u64, purpose: Purpose) -> Self {
        match seed {
            core::Seed::Value(value) => {
                let key = Philox::new(value, len, purpose);
                Self { address: 0, len, round_keys: std::array::from_fn(|round| key.round_key(round)) }
            }
            core::Seed::In(address) => Self { address: address.addr() as u64, len, round_keys: Default::default() },
        }
    }
}

mirrored! {
    pub struct Numbers {
        first: u64,
        row_stride: isize,
        stride: isize,
    }
}

impl From<core::Numbers> for Numbers {
    fn from(core::Numbers { address, row_stride, stride, key }: core::Numbers) -> Self {
        let bytes = key.bytes() as isize;
        Self { first: address.addr() as u64, row_stride: row_stride / bytes, stride: stride / bytes }
    }
}

mirrored! {
    #[derive(Default)]
    pub struct Level {
        pub items: u64,
        pub counts: u64,
        pub capacity: u32,
        pub fan: u32,
    }

    pub struct Scatter {
        pub seed: Seed,
        pub from: Level,
        pub to: Level,
        pub has_overflowed: u64,
        pub first_source: u32,
        pub scale: u32,
        pub tiles_per_source: u32,
        pub tile_len: u32,
        pub room: u32,
        pub crew_bits: u32,
    }

    pub struct Finish {
        pub seed: Seed,
        pub output: Numbers,
        pub levels: [Level; MAX_LEVELS],
        pub has_overflowed: u64,
        pub first_bucket: u32,
        pub buckets_per_row: u32,
        pub bins_by_two_words: u32,
    }

    pub struct Rows {
        pub seed: Seed,
        pub output: Numbers,
        pub rows: u64,
        pub rows_per_block: u32,
        pub inverse_len: u32,
    }

    pub struct Lazy {
        pub seed: Seed,
        pub output: Numbers,
        pub start: u64,
        pub count: u64,
        pub low_bits: u32,
        pub highs: u32,
    }

    pub struct Take {
        pub from: u64,
        pub from_stride: isize,
        pub to: u64,
        pub to_stride: isize,
        pub order: u64,
        pub len: u64,
        pub pieces_per_item: u64,
    }
}
