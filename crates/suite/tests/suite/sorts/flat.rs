//! The flat sort against the oracle, on every back end.

use std::ops::Range;

use fastrand::Rng;
use ordina_core::IndexType;
use ordina_core::KeyType::{self, *};
use ordina_core::PayloadType::{self, Indices, Values};
use ordina_cuda::sort;
use ordina_suite::patterns::Pattern;

use super::case::{Case, Place, Types, label};
use crate::backend::Backend;
use crate::harness::Suite;

pub const PAYLOADS: [PayloadType; 8] = [
    PayloadType::None,
    Values(1),
    Values(2),
    Values(4),
    Values(8),
    Values(16),
    Indices(IndexType::I32),
    Indices(IndexType::I64),
];

/// The types that meet every tuning. Each pair costs a GPU several compiles, so they are few and unlike each other.
const MAIN_TYPES: [Types; 6] = [
    (U32, PayloadType::None),
    (F32, Values(4)),
    (I64, Indices(IndexType::I64)),
    (Bf16, Values(16)),
    (F16, PayloadType::None),
    (U8, Indices(IndexType::I32)),
];

/// Thresholds above this are reached through the tunings that lower them.
const LONGEST: usize = 5_000_000;
/// One length for a single block or leaf, and two that need partitioning.
const LENGTHS: [usize; 3] = [777, 30_011, 150_001];

pub fn register(suite: &mut Suite) {
    for backend in Backend::all() {
        let mut add = |group: &str, types: Types, cases: fn(Backend, Types, &mut Rng) -> Vec<Case>| {
            let name = format!("{}/{group}/{}", backend.name(), label(types));
            backend.add_test(suite, name, move |random| cases(backend, types, random));
        };
        for types in MAIN_TYPES {
            add("thresholds", types, thresholds);
            add("patterns", types, patterns);
            add("placements", types, placements);
        }
        if matches!(backend, Backend::Gpu(..)) {
            MAIN_TYPES.iter().for_each(|&types| add("sanitize", types, for_the_sanitizer));
            add("strays", MAIN_TYPES[2], strays);
            if !backend.is_variant() {
                [(U64, PayloadType::None), (U64, Values(8))].into_iter().for_each(|types| add("strays", types, strays));
            }
        }
        if backend.is_variant() {
            add("bits", MAIN_TYPES[2], bit_ranges);
            continue;
        }
        for types in MAIN_TYPES {
            if !backend.is_slower_set() || types == MAIN_TYPES[1] {
                add("long", types, long);
            }
            add("short", types, short);
        }
        for (key_rank, key) in KeyType::ALL.into_iter().enumerate() {
            let companion = PAYLOADS[1 + key_rank % 7];
            add("bits", (key, PayloadType::None), bit_ranges);
            add("bits", (key, companion), bit_ranges);
            for payload in PAYLOADS {
                let on_gpu = matches!(key, U32 | U64) || payload == PayloadType::None || payload == companion;
                let on_cpu = matches!(key, U8 | U16) || !backend.is_slower_set();
                if on_gpu || (on_cpu && matches!(backend, Backend::Cpu(..))) {
                    add("types", (key, payload), corners);
                }
            }
        }
        [2, 4, 8, 16].into_iter().for_each(|bytes| add("odd_addresses", (U32, Values(bytes)), odd_addresses));
    }
}

/// Every length with every pattern.
fn cross(types: Types, lengths: impl IntoIterator<Item = usize>, patterns: &[Pattern], random: &mut Rng) -> Vec<Case> {
    let pairs = lengths.into_iter().flat_map(|len| patterns.iter().map(move |&pattern| (len, pattern)));
    pairs.map(|(len, pattern)| Case::new(types, len, pattern, random)).collect()
}

/// Each case in both directions.
fn both_ways(cases: Vec<Case>) -> Vec<Case> {
    cases.into_iter().flat_map(|case| [false, true].map(|descending| Case { descending, ..case.clone() })).collect()
}

fn corners(_: Backend, types: Types, random: &mut Rng) -> Vec<Case> {
    let mut cases = both_ways(cross(types, LENGTHS, &[Pattern::Corners], random));
    cases.extend(cross(types, LENGTHS, &[Pattern::RandomBits, Pattern::Normal], random));
    cases
}

fn patterns(_: Backend, types: Types, random: &mut Rng) -> Vec<Case> {
    let mut cases = both_ways(cross(types, [3_001, 40_009], &Pattern::ALL, random));
    cases.extend(cross(types, [190_001], &Pattern::ALL, random));
    cases
}

fn thresholds(backend: Backend, types: Types, random: &mut Rng) -> Vec<Case> {
    let mut cases = Vec::new();
    let longest = if backend.is_slower_set() { LONGEST / 10 } else { LONGEST };
    for threshold in backend.thresholds(types, sort::thresholds).into_iter().filter(|&threshold| threshold <= longest) {
        let patterns = [Pattern::Corners, Pattern::Uniform, Pattern::Zipf, Pattern::Reversed];
        let count = if threshold < 200_000 { patterns.len() } else { 1 };
        cases.extend(cross(types, threshold.saturating_sub(1)..=threshold + 1, &patterns[..count], random));
    }
    cases
}

/// Every length across the first few vectors and warps, then both sides of each power of two.
fn short(_: Backend, types: Types, random: &mut Rng) -> Vec<Case> {
    let powers = (8..16).flat_map(|power| (1 << power) - 1..=(1 << power) + 1);
    cross(types, (0..140).chain(powers), &[Pattern::Corners, Pattern::FewValues(5)], random)
}

/// Skewed inputs. On the CPU, where the tests of thresholds are as long, each type meets one of them.
fn long(backend: Backend, types: Types, random: &mut Rng) -> Vec<Case> {
    let patterns = [Pattern::Normal, Pattern::Zipf, Pattern::SparseBits];
    let turn = MAIN_TYPES.iter().position(|&main| main == types).unwrap_or(0) % patterns.len();
    let patterns = if let Backend::Cpu(..) = backend { &patterns[turn..=turn] } else { &patterns };
    patterns.iter().map(|&pattern| Case::new(types, random.usize(3_000_000..LONGEST), pattern, random)).collect()
}

/// Wide keys travel as their low words if the sample spans few bits, in a sort of two levels or more.
fn strays(backend: Backend, types: Types, random: &mut Rng) -> Vec<Case> {
    let (lengths, count) = if backend.is_variant() { (30_000..200_000, 40) } else { (1_500_000..2_500_000, 12) };
    (0..count).map(|_| Case::new(types, random.usize(lengths.clone()), Pattern::Strays, random)).collect()
}

fn placements(_: Backend, types: Types, random: &mut Rng) -> Vec<Case> {
    let mut cases = Vec::new();
    for case in cross(types, [0, 1, 777, 30_011], &[Pattern::Corners], random) {
        for sorted_keys in [Place::Input, Place::Separate, Place::Declined] {
            for (values_in_place, skipped) in [(true, 0), (false, 0), (true, 1), (false, 3)] {
                if sorted_keys != Place::Declined || types.1 != PayloadType::None {
                    let drawn = Case::new(types, case.len, case.pattern, random);
                    cases.push(Case { sorted_keys, values_in_place, skipped_items: [skipped; 4], ..drawn });
                }
            }
        }
    }
    cases
}

/// Empty ranges, those that touch an end of the key, and inner ones.
pub fn bit_ranges_of(key: KeyType, random: &mut Rng) -> Vec<Range<u32>> {
    let width = key.bits();
    let start = random.u32(..width);
    let empty = [0..0, 3..3, width..width];
    let ends = [0..width, 0..1, width - 1..width, 0..width - 1, 1..width];
    let inner = [0..width * 45 / 64, 2..7, width / 2..width, start..random.u32(start..=width)];
    empty.into_iter().chain(ends).chain(inner).collect()
}

fn bit_ranges(_: Backend, types: Types, random: &mut Rng) -> Vec<Case> {
    let ranges = bit_ranges_of(types.0, random);
    let cases = |bits: Range<u32>| {
        let cases = cross(types, [777, 70_001], &[Pattern::Corners, Pattern::RandomBits], random);
        cases.into_iter().map(move |case| Case { bits: Some(bits.clone()), ..case })
    };
    ranges.into_iter().flat_map(cases).collect()
}

/// Values whose type is less aligned than it is large, such as `[u8; 8]` or `[u64; 2]`.
fn odd_addresses(_: Backend, types: Types, random: &mut Rng) -> Vec<Case> {
    let Values(bytes) = types.1 else { unreachable!("only values can be unaligned") };
    let mut cases = Vec::new();
    for (skipped_bytes, values_in_place) in [([1, 0], true), ([1, 0], false), ([0, 3], false), ([bytes / 2; 2], false)]
    {
        let drawn = cross(types, LENGTHS, &[Pattern::Zipf], random);
        cases.extend(drawn.into_iter().map(|case| Case { skipped_bytes, values_in_place, ..case }));
    }
    cases
}

/// Few blocks on every path. There are no guards, so that a stray read leaves its allocation.
fn for_the_sanitizer(backend: Backend, types: Types, random: &mut Rng) -> Vec<Case> {
    let thresholds = backend.thresholds(types, sort::thresholds);
    let deeper = thresholds[1..].iter().copied().filter(|&len| len < 40_000.min(200 * thresholds[0]));
    let lengths = [thresholds[0].min(700) - 1, thresholds[0] + 105].into_iter().chain(deeper.map(|len| len + 1));
    let mut patterns = vec![Pattern::Corners, Pattern::Clusters];
    patterns.extend((types.0 == I64).then_some(Pattern::Strays));
    let cases = cross(types, lengths, &patterns, random);
    cases.into_iter().map(|case| Case { guard: 0, ..case }).collect()
}
