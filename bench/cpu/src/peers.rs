//! The sorts that ours is compared with. They sort in place, need not be stable, and take pairs as records.

use std::cmp::Ordering;
use std::sync::LazyLock;

use bytemuck::Pod;
use ordina_core::KeyType;
use rayon::prelude::*;
use rdst::RadixKey;
use voracious_radix_sort::Radixable;

use crate::vqsort;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Peer {
    Std,
    Rayon,
    Rdst,
    Voracious,
    Vqsort,
}

impl Peer {
    pub const ALL: [Self; 5] = [Self::Std, Self::Rayon, Self::Rdst, Self::Voracious, Self::Vqsort];

    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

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
    /// The mangled name of the type with the same layout and order that vqsort takes, if there is one.
    const VQSORT_ITEM: Option<&str>;

    fn new(key: Self::Key, position: usize) -> Self;
    fn sort_key(&self) -> Self::Key;
    /// Sorts each `len` of the records.
    fn sort(peer: Peer, records: &mut [Self], len: usize, threads: usize);
}

/// A key with a 32-bit value, laid out as vqsort's pairs are.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Pair<K> {
    _value: u32,
    key: K,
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
    ($record:ty, $key:ty, $value_bytes:literal, $vqsort:expr, $new:expr, $sort_key:expr) => {
        impl Record for $record {
            type Key = $key;
            const VALUE_BYTES: usize = $value_bytes;
            const VQSORT_ITEM: Option<&str> = $vqsort;

            fn new(key: $key, position: usize) -> Self {
                $new(key, position)
            }

            #[inline]
            fn sort_key(&self) -> $key {
                $sort_key(self)
            }

            fn sort(peer: Peer, records: &mut [Self], len: usize, threads: usize) {
                use voracious_radix_sort::RadixSort;
                static VQSORT: LazyLock<vqsort::Sort<$record>> =
                    LazyLock::new(|| vqsort::overload(<$record>::VQSORT_ITEM.expect("it is asked only if it has one")));
                let compare = |a: &Self, b: &Self| a.sort_key().compare(&b.sort_key());
                records.chunks_mut(len).for_each(|records| match (peer, threads) {
                    (Peer::Std, _) => records.sort_unstable_by(compare),
                    (Peer::Rayon, _) => records.par_sort_unstable_by(compare),
                    (Peer::Rdst, 1) => {
                        let builder = rdst::RadixSort::radix_sort_builder(records);
                        builder.with_parallel(false).with_single_threaded_tuner().sort();
                    }
                    (Peer::Rdst, _) => rdst::RadixSort::radix_sort_unstable(records),
                    // Its documentation recommends the parallel sort from a million items up.
                    (Peer::Voracious, _) if threads == 1 || len < 1_000_000 => records.voracious_sort(),
                    (Peer::Voracious, _) => records.voracious_mt_sort(threads),
                    // SAFETY: the overload takes items of this layout, and is given the slice's own length.
                    (Peer::Vqsort, _) => unsafe { VQSORT(records.as_mut_ptr(), records.len()) },
                });
            }
        }
    };
}

macro_rules! records {
    (alone: $($alone:ty: $item:expr),*; paired: $($paired:ty: $pair:expr),*) => {
        $(record!($alone, $alone, 0, $item, |key, _| key, |key: &$alone| *key);)*
        $(
            record!(Pair<$paired>, $paired, 4, $pair, |key, at| Pair { key, _value: at as u32 }, |pair: &Self| pair.key);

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
records!(
    alone: u8: None, u16: Some("t"), u32: Some("j"), f32: Some("f"), u64: Some("m"), i64: Some("l"), f64: Some("d");
    paired: u32: Some("NS_6K32V32E"), f32: None, u64: Some("NS_6K64V64E")
);
