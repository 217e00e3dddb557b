//! Sorts along an axis against the oracle, on every back end.
//!
//! A GPU compiles kernels for each pair of types and each class of lengths. So a few types meet every length, and every
//! type meets a few.

use std::ops::RangeInclusive;

use fastrand::Rng;
use ordina_core::IndexType;
use ordina_core::KeyType::{self, *};
use ordina_core::PayloadType::{self, Indices, Values};
use ordina_cuda::sort::rows;
use ordina_suite::patterns::Pattern;

use super::batch::{Batch, Lines};
use super::case::{Case, Place, Types, label};
use super::flat::{PAYLOADS, bit_ranges_of};
use crate::backend::{Backend, Thresholds};
use crate::harness::Suite;
use crate::layout::Layout;

pub const ARGSORT: Types = (F32, Indices(IndexType::I64));
pub const PAIRS: Types = (U32, Values(4));

/// The types that meet every length. The first three meet every layout too, and the first two every tuning.
pub const MAIN_TYPES: [Types; 7] = [
    ARGSORT,
    PAIRS,
    (F32, PayloadType::None),
    (I64, Indices(IndexType::I64)),
    (F64, PayloadType::None),
    (Bf16, Indices(IndexType::I64)),
    (U8, Indices(IndexType::I32)),
];

/// For a warp, for a block, and for several blocks.
pub const LENGTHS: [usize; 3] = [27, 1_531, 70_001];
/// Tests of lengths are split by these, so that each waits for few kernels.
const BANDS: [RangeInclusive<usize>; 5] = [0..=70, 71..=1_100, 1_101..=9_000, 9_001..=70_000, 70_001..=270_000];

pub type Draw = fn(Backend, Types, &mut Rng) -> Vec<Batch>;

pub fn register(suite: &mut Suite) {
    for backend in Backend::all() {
        for band in BANDS {
            // Long rows are flat sorts on the CPU.
            let is_brief = backend.is_variant() || (backend.is_slower_set() && *band.start() > 9_000);
            for &types in &MAIN_TYPES[..if is_brief { 1 } else { MAIN_TYPES.len() }] {
                let name = format!("{}/lengths_to_{}/{}", backend.name_for("rows"), band.end(), label(types));
                let band = band.clone();
                backend.add_test(suite, name, move |random| lengths(backend, types, band, random));
            }
        }
        let mut add = |group, types: &[Types], draw: Draw| add_tests(suite, backend, "rows", group, types, draw);
        add("thresholds", &[PAIRS], thresholds);
        if matches!(backend, Backend::Gpu(..)) {
            add("sanitize", &MAIN_TYPES[..if backend.is_variant() { 1 } else { 3 }], for_the_sanitizer);
        }
        if matches!(backend, Backend::Gpu(..)) && !backend.is_variant() {
            add("16_bits", &[MAIN_TYPES[5], (F16, PayloadType::None), (I16, Indices(IndexType::I32))], sixteen_bits);
            add("sanitize", &[MAIN_TYPES[5]], for_the_sanitizer);
        }
        if backend.is_variant() {
            add("patterns", &[ARGSORT], patterns);
            add("random_layouts", &[PAIRS], random_layouts);
            continue;
        }
        add("types", &other_types(backend), corners);
        add("patterns", &MAIN_TYPES, patterns);
        if backend.is_slower_set() {
            add("bits", &[PAIRS], bit_ranges);
            add("columns", &[ARGSORT], columns);
            add("random_layouts", &MAIN_TYPES[..3], random_layouts);
            continue;
        }
        add("long", &[ARGSORT], long);
        add("counts", &MAIN_TYPES[..3], counts);
        add("logits", &[ARGSORT, MAIN_TYPES[2], MAIN_TYPES[5]], logits);
        add("placements", &MAIN_TYPES[..3], placements);
        add("bits", &MAIN_TYPES[1..4], bit_ranges);
        add("columns", &MAIN_TYPES[..3], columns);
        add("layouts", &MAIN_TYPES[..3], layouts);
        add("random_layouts", &MAIN_TYPES[..3], random_layouts);
        add("ranks", &MAIN_TYPES[..3], ranks);
        add("odd_addresses", &[PAIRS, (U32, Values(16))], odd_addresses);
    }
}

pub fn add_tests(suite: &mut Suite, backend: Backend, kind: &str, group: &str, types: &[Types], draw: Draw) {
    for &types in types {
        let name = format!("{}/{group}/{}", backend.name_for(kind), label(types));
        backend.add_test(suite, name, move |random| draw(backend, types, random));
    }
}

/// Every key and every payload at least once. The CPU meets each pair of their widths, and its fastest set every pair.
pub fn other_types(backend: Backend) -> Vec<Types> {
    let scattered: Vec<_> = KeyType::ALL.into_iter().zip(PAYLOADS.into_iter().cycle().skip(1)).collect();
    let pairs = KeyType::ALL.into_iter().flat_map(|key| PAYLOADS.map(|payload| (key, payload)));
    match backend {
        Backend::Gpu(..) | Backend::Wgpu(_) => scattered,
        Backend::Cpu(..) if backend.is_slower_set() => {
            pairs.filter(|types| matches!(types.0, U8 | U16 | U32 | U64) || scattered.contains(types)).collect()
        }
        Backend::Cpu(..) => pairs.collect(),
    }
}

/// Both sides of each power of two and of each of the back end's thresholds, ascending.
pub fn edges(backend: Backend, types: Types, on_gpu: Thresholds, band: RangeInclusive<usize>) -> Vec<usize> {
    let edges = (0..=18).map(|power| 1 << power).chain(backend.thresholds(types, on_gpu));
    let sides = edges.flat_map(|edge: usize| edge.saturating_sub(1)..=edge.saturating_add(1));
    let mut lengths: Vec<_> = sides.chain(0..=70).filter(|len| band.contains(len)).collect();
    lengths.sort_unstable();
    lengths.dedup();
    lengths
}

pub fn dense(types: Types, count: usize, len: usize, random: &mut Rng) -> Batch {
    Batch::new(types, &[count, len], Lines::Axis(-1), random)
}

/// At least two rows, and about this many items.
fn count_for(items: usize, len: usize, random: &mut Rng) -> usize {
    let count = (items / len.max(1)).max(2);
    count + random.usize(..=count / 2)
}

fn about(types: Types, items: usize, len: usize, random: &mut Rng) -> Batch {
    dense(types, count_for(items, len, random), len, random)
}

fn lengths(backend: Backend, types: Types, band: RangeInclusive<usize>, random: &mut Rng) -> Vec<Batch> {
    let mut lengths = edges(backend, types, rows::thresholds, band.clone());
    lengths.extend([(); 3].map(|()| random.usize(band.clone())));
    lengths.into_iter().map(|len| about(types, (len * 300).clamp(3_000, 50_000), len, random)).collect()
}

/// The back end's own thresholds again, with strided arrays and with one row.
fn thresholds(backend: Backend, types: Types, random: &mut Rng) -> Vec<Batch> {
    let thresholds = backend.thresholds(types, rows::thresholds).into_iter().filter(|&len| len < 140_000);
    let cases = |len| [dense(types, 1, len, random), about(types, 20_000, len, random).scrambled(random)];
    thresholds.flat_map(|len| [len, len + 1]).flat_map(cases).collect()
}

/// A cluster holds such a row, with its last block full or nearly empty.
fn sixteen_bits(backend: Backend, types: Types, random: &mut Rng) -> Vec<Batch> {
    let patterns = [Pattern::Corners, Pattern::RandomBits, Pattern::Logits, Pattern::Constant, Pattern::Below(256)];
    let thresholds = backend.thresholds(types, rows::thresholds).into_iter().filter(|&len| len < 270_000);
    let lengths = thresholds.flat_map(|len| [len, len + 1]).chain([30_522, 65_537, 128_256]);
    let mut cases =
        Vec::from_iter(lengths.map(|len| dense(types, patterns.len(), len, random).with_patterns(&patterns)));
    cases.extend(in_every_place(&dense(types, 2, 30_001, random).with_patterns(&patterns), Layout::Dense, random));
    cases
}

fn long(backend: Backend, types: Types, random: &mut Rng) -> Vec<Batch> {
    let thresholds = backend.thresholds(types, rows::thresholds).into_iter();
    let lengths = thresholds.filter(|len| (270_000..2_500_000).contains(len)).flat_map(|len| [len, len + 1]);
    let mut cases: Vec<_> = lengths.map(|len| dense(types, 2, len, random)).collect();
    // Rows that fill one block are merged instead, unless there are enough of them.
    let filling = backend.thresholds(types, rows::thresholds).into_iter().filter(|len| (4097..20_000).contains(len));
    cases.extend(filling.map(|len| dense(types, Pattern::ALL.len(), len, random).with_patterns(&Pattern::ALL)));
    cases.push(dense(types, 3, 1_000_003, random).with_patterns(&[Pattern::Normal, Pattern::Zipf, Pattern::Logits]));
    cases
}

/// A back end may choose by the number of rows too: few leave the device idle, and many outnumber a grid.
fn counts(_: Backend, types: Types, random: &mut Rng) -> Vec<Batch> {
    let few = [1, 2, 3, 7, 31, 33, 67, 131, 133, 265, 1_021].into_iter();
    let few = few.flat_map(|count| [2, 27, 200, 1_531, 9_001, 33_001].map(|len| (count, len)));
    let many = [(300_007, 1), (300_007, 2), (70_001, 5), (70_001, 33), (9_001, 130), (271, 9_001), (137, 20_011)];
    let shapes = few.filter(|(count, len)| count * len < 400_000).chain(many);
    shapes.map(|(count, len)| dense(types, count, len, random)).collect()
}

fn corners(_: Backend, types: Types, random: &mut Rng) -> Vec<Batch> {
    let patterns = [Pattern::Corners, Pattern::RandomBits, Pattern::Normal, Pattern::Logits];
    let mut cases = Vec::new();
    for (len, descending) in LENGTHS.into_iter().flat_map(|len| [(len, false), (len, true)]) {
        let mut batch = about(types, 6_000, len, random).with_patterns(&patterns);
        batch.case.descending = descending;
        cases.push(if descending { batch.scrambled(random) } else { batch });
    }
    cases
}

/// Every pattern in one call, at a length of each class.
fn patterns(_: Backend, types: Types, random: &mut Rng) -> Vec<Batch> {
    [7, 27, 101, 251, 777, 1_531, 4_001, 8_009, 16_001, 40_009].map(|len| dense(types, 23, len, random)).into()
}

fn logits(_: Backend, types: Types, random: &mut Rng) -> Vec<Batch> {
    let mut cases = Vec::new();
    for (count, len) in [(1, 32_000), (1, 262_144), (17, 4_096), (9, 16_384), (9, 50_257), (5, 128_256), (3, 150_000)] {
        let mut batch = dense(types, count, len, random).with_patterns(&[Pattern::Logits]);
        batch.case.descending = true;
        cases.push(batch);
    }
    cases
}

/// `batch` with its outputs in every place that they can be.
pub fn in_every_place(batch: &Batch, layout: Layout, random: &mut Rng) -> Vec<Batch> {
    let payload = batch.case.types.1;
    let mut cases = Vec::new();
    for sorted_keys in [Place::Input, Place::Separate, Place::Declined] {
        for values_in_place in [false, true] {
            let is_idle = sorted_keys == Place::Declined && payload == PayloadType::None;
            if !is_idle && (!values_in_place || matches!(payload, Values(_))) {
                let mut batch = batch.clone();
                let drawn = Case::new(batch.case.types, batch.case.len, batch.case.pattern, random);
                batch.case = Case { sorted_keys, values_in_place, ..drawn };
                cases.push(batch.laid_out([layout; 4], random));
            }
        }
    }
    cases
}

fn placements(_: Backend, types: Types, random: &mut Rng) -> Vec<Batch> {
    let mut cases = Vec::new();
    for len in [0, 1, 32, 256, 4_096].into_iter().chain(LENGTHS) {
        let batch = about(types, 8_000, len, random);
        for layout in [Layout::Dense, Layout::Transposed] {
            cases.extend(in_every_place(&batch, layout, random));
        }
    }
    cases
}

fn bit_ranges(_: Backend, types: Types, random: &mut Rng) -> Vec<Batch> {
    let mut cases = Vec::new();
    for bits in bit_ranges_of(types.0, random) {
        for len in LENGTHS {
            let mut batch = about(types, 5_000, len, random).with_patterns(&[Pattern::Corners, Pattern::RandomBits]);
            batch.case.bits = Some(bits.clone());
            cases.push(batch);
        }
    }
    cases
}

/// Dense arrays along an axis other than the last.
fn columns(_: Backend, types: Types, random: &mut Rng) -> Vec<Batch> {
    let mut cases = Vec::new();
    for len in [2, 3, 27, 32, 101, 256, 777, 1_531, 4_096, 8_192, 16_001, 70_001] {
        for count in [2, 33, count_for(50_000, len, random)].into_iter().filter(|count| count * len < 600_000) {
            cases.push(Batch::new(types, &[len, count], Lines::Axis(0), random));
        }
        if (100..5_000).contains(&len) {
            // Enough items to be worth transposing first.
            cases.push(Batch::new(types, &[len, count_for(270_000, len, random) + 1], Lines::Axis(0), random));
        }
        cases.push(Batch::new(types, &[2, len, count_for(10_000, len, random)], Lines::Axis(1), random));
    }
    cases
}

/// Each layout on the inputs alone, on the outputs alone and on both.
fn layouts(_: Backend, types: Types, random: &mut Rng) -> Vec<Batch> {
    let mut cases = Vec::new();
    for (len, layout) in LENGTHS.into_iter().flat_map(|len| Layout::ALL[1..].iter().map(move |&layout| (len, layout))) {
        for (input, output) in [(layout, Layout::Dense), (Layout::Dense, layout), (layout, layout)] {
            let mut batch = about(types, 9_000, len, random);
            if input != output {
                batch.case = Case { sorted_keys: Place::Separate, values_in_place: false, ..batch.case };
            }
            cases.push(batch.laid_out([input, output, input, output], random));
        }
    }
    cases
}

fn random_layouts(_: Backend, types: Types, random: &mut Rng) -> Vec<Batch> {
    let draw = |_| {
        let power = random.u32(1..=16);
        let (len, mut shape) = (random.usize(1 << (power - 1)..1 << power), Vec::new());
        for _ in 0..random.usize(..4) {
            let room = 60_000 / len / shape.iter().product::<usize>();
            shape.push(random.usize(1..=room.clamp(2, 40)));
        }
        let axis = random.usize(..=shape.len());
        shape.insert(axis, len);
        let lines = if random.u8(..6) == 0 { Lines::Flattened } else { Lines::Axis(axis as isize) };
        Batch::new(types, &shape, lines, random).scrambled(random)
    };
    (0..60).map(draw).collect()
}

/// Every axis by both of its numbers, and flattening.
fn ranks(_: Backend, types: Types, random: &mut Rng) -> Vec<Batch> {
    let highest: Vec<_> = (0..64).map(|axis| if axis % 7 == 0 { 2 + axis / 63 } else { 1 }).collect();
    let empty: [&[usize]; 4] = [&[0], &[0, 4], &[3, 0, 5], &[0, 0]];
    let full: [&[usize]; 9] =
        [&[], &[1], &[301], &[1, 1], &[37, 5], &[6, 1, 41], &[3, 4, 5, 6], &[4, 3, 2, 5, 7], &highest];
    let mut cases = Vec::new();
    for shape in empty.into_iter().chain(full) {
        let rank = shape.len().max(1) as isize;
        for lines in (-rank..rank).step_by(shape.len() / 10 + 1).map(Lines::Axis).chain([Lines::Flattened]) {
            cases.push(Batch::new(types, shape, lines.clone(), random));
            cases.push(Batch::new(types, shape, lines, random).scrambled(random));
        }
    }
    cases
}

/// Values whose type is less aligned than it is large, in dense arrays and as a field of packed records.
fn odd_addresses(_: Backend, types: Types, random: &mut Rng) -> Vec<Batch> {
    let mut cases = Vec::new();
    for len in LENGTHS {
        for (skipped_bytes, values_in_place, layout) in
            [([1, 0], true, Layout::Dense), ([0, 3], false, Layout::Dense), ([1, 1], false, Layout::Padded)]
        {
            let mut batch = about(types, 5_000, len, random);
            batch.case = Case { skipped_bytes, values_in_place, ..batch.case };
            cases.push(batch.laid_out([Layout::Dense, Layout::Dense, layout, layout], random));
        }
    }
    cases
}

/// Few blocks on every path. There are no guards, so that a stray read leaves its allocation.
fn for_the_sanitizer(backend: Backend, types: Types, random: &mut Rng) -> Vec<Batch> {
    let thresholds = backend.thresholds(types, rows::thresholds);
    let mut cases = Vec::new();
    for len in [1, 3, 27, 200, 1_000, 3_000]
        .into_iter()
        .chain(thresholds.into_iter().filter(|&len| len < 70_000).map(|len| len + 1))
    {
        let patterns = [Pattern::Corners, Pattern::Logits, Pattern::Clusters];
        cases.push(about(types, 700, len, random).with_patterns(&patterns));
    }
    cases.extend([27, 1_531].map(|len| Batch::new(types, &[len, 5], Lines::Axis(0), random)));
    if types.0.bytes() == 2 {
        // One block holds the first of these, and a cluster the second, unless they are sorted in place.
        for mut batch in [16_001, 30_522].map(|len| dense(types, 2, len, random)) {
            batch.case.sorted_keys = Place::Separate;
            cases.push(batch.laid_out([Layout::Dense; 4], random));
        }
    }
    cases.iter_mut().for_each(|batch| batch.case.guard = 0);
    cases
}
