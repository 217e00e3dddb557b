//! The sorts that ours is compared with. They sort in place, need not be stable, and take pairs as records.

use std::cmp::Ordering;

use bytemuck::Pod;
use ordina_core::KeyType;
use rayon::prelude::*;
use rdst::RadixKey;
use voracious_radix_sort::Radixable;

/// The peers' names, in the order of [`Record::sort`]'s `peer`.
pub const NAMES: [&str; 4] = ["std", "rayon", "rdst", "voracious"];

/// A key type that every peer can sort.
pub trait Key: Pod + Send + Sync + PartialOrd + RadixKey {
    const TYPE: KeyType;

    fn compare(&self, other: &Self) -> Ordering;
}

macro_rules! keys {
    ($($key:ty: $name:ident by $compare:ident),*) => {$(
        impl Key for $key {
            const TYPE: KeyType = KeyType::$name;

            #[inline]
            fn compare(&self, other: &Self) -> Ordering {
                self.$compare(other)
            }
        }
    )*};
}
keys!(u8: U8 by cmp, u16: U16 by cmp, u32: U32 by cmp, u64: U64 by cmp, i64: I64 by cmp);
keys!(f32: F32 by total_cmp, f64: F64 by total_cmp);

/// What a peer sorts: a key, alone or with a value.
pub trait Record: Copy + Send + Sync {
    type Key: Key;
    const VALUE_BYTES: usize;

    fn new(key: Self::Key, position: usize) -> Self;
    fn sort_key(&self) -> Self::Key;
    fn sort(peer: usize, records: &mut [Self], threads: usize);
}

/// A key with a 32-bit value.
#[derive(Clone, Copy)]
pub struct Pair<K> {
    key: K,
    _value: u32,
}

impl<K: Key> PartialEq for Pair<K> {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key
    }
}

impl<K: Key> PartialOrd for Pair<K> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        self.key.partial_cmp(&other.key)
    }
}

impl<K: Key> RadixKey for Pair<K> {
    const LEVELS: usize = K::LEVELS;

    #[inline]
    fn get_level(&self, level: usize) -> u8 {
        self.key.get_level(level)
    }
}

macro_rules! record {
    ($record:ty, $key:ty, $value_bytes:literal, $new:expr, $sort_key:expr) => {
        impl Record for $record {
            type Key = $key;
            const VALUE_BYTES: usize = $value_bytes;

            fn new(key: $key, position: usize) -> Self {
                $new(key, position)
            }

            #[inline]
            fn sort_key(&self) -> $key {
                $sort_key(self)
            }

            fn sort(peer: usize, records: &mut [Self], threads: usize) {
                use voracious_radix_sort::RadixSort;
                let compare = |a: &Self, b: &Self| a.sort_key().compare(&b.sort_key());
                match (peer, threads) {
                    (0, _) => records.sort_unstable_by(compare),
                    (1, _) => records.par_sort_unstable_by(compare),
                    (2, 1) => {
                        let builder = rdst::RadixSort::radix_sort_builder(records);
                        builder.with_parallel(false).with_single_threaded_tuner().sort();
                    }
                    (2, _) => rdst::RadixSort::radix_sort_unstable(records),
                    // Its documentation recommends the parallel sort from a million items up.
                    _ if threads == 1 || records.len() < 1_000_000 => records.voracious_sort(),
                    _ => records.voracious_mt_sort(threads),
                }
            }
        }
    };
}

macro_rules! records {
    (alone: $($alone:ty),*; paired: $($paired:ty),*) => {
        $(record!($alone, $alone, 0, |key, _| key, |key: &$alone| *key);)*
        $(
            record!(Pair<$paired>, $paired, 4, |key, at| Pair { key, _value: at as u32 }, |pair: &Self| pair.key);

            impl Radixable<$paired> for Pair<$paired> {
                type Key = $paired;

                #[inline]
                fn key(&self) -> $paired {
                    self.key
                }
            }
        )*
    };
}
records!(alone: u8, u16, u32, f32, u64, i64, f64; paired: u32, f32, u64);
