//! Segmented sorts against the oracle, on every back end.

use fastrand::Rng;
use ordina_core::IndexType;
use ordina_cuda::sort::segments;
use ordina_suite::patterns::Pattern;

use super::batch::{Batch, Lines, Offsets};
use super::case::Types;
use super::flat::bit_ranges_of;
use super::rows::{ARGSORT, Draw, LENGTHS, MAIN_TYPES, PAIRS, add_tests, edges, in_every_place, other_types};
use crate::backend::Backend;
use crate::harness::Suite;
use crate::layout::Layout;

pub fn register(suite: &mut Suite) {
    for backend in Backend::all() {
        let mut add = |group, types: &[Types], draw: Draw| add_tests(suite, backend, "segments", group, types, draw);
        // By default a GPU merges short arrays, so this tuning is what takes most cases through the lists.
        let is_variant = backend.is_variant() && !matches!(backend, Backend::Gpu("unmerged", _));
        let is_brief = is_variant || backend.is_slower_set();
        let (main, few) = if is_brief { (&[PAIRS][..], &[PAIRS][..]) } else { (&MAIN_TYPES[..], &MAIN_TYPES[..3]) };
        add("lengths", main, lengths);
        if !is_variant {
            // Every call may launch the kernels for all lengths, so each type costs a GPU many compiles.
            let step = if matches!(backend, Backend::Gpu(..)) { 2 } else { 1 };
            add("types", &other_types(backend).into_iter().step_by(step).collect::<Vec<_>>(), corners);
            add("long", &[PAIRS], long);
            add("placements", few, placements);
            add("bits", &[PAIRS, MAIN_TYPES[3]], bit_ranges);
        }
        add("mixes", few, mixes);
        add("patterns", few, patterns);
        add("degenerate", few, degenerate);
        add("layouts", few, layouts);
        if !matches!(backend, Backend::Wgpu(_)) {
            add("bad_offsets", few, |_, types, random| bad_offsets(types, true, random));
        }
        if matches!(backend, Backend::Gpu(..)) {
            add("unchecked_bad_offsets", few, |_, types, random| bad_offsets(types, false, random));
            add("sanitize", if is_variant { &[PAIRS] } else { &[PAIRS, ARGSORT] }, for_the_sanitizer);
        }
    }
}

/// Segments of these lengths, with so many items before the first and after the last.
pub fn segmented(types: Types, lengths: &[usize], [before, after]: [usize; 2], random: &mut Rng) -> Batch {
    let mut values = vec![before as i64];
    lengths.iter().for_each(|&len| values.push(values[values.len() - 1] + len as i64));
    with_offsets(types, before + lengths.iter().sum::<usize>() + after, values, random)
}

pub fn with_offsets(types: Types, len: usize, values: Vec<i64>, random: &mut Rng) -> Batch {
    let fits_32_bits = values.iter().all(|&offset| i32::try_from(offset).is_ok());
    let narrow =
        if random.bool() && values.iter().all(|&offset| offset >= 0) { IndexType::U32 } else { IndexType::I32 };
    let index = if fits_32_bits && random.bool() { narrow } else { IndexType::I64 };
    let offsets = Offsets { values, index, stride: 1, checked: random.bool() };
    Batch::new(types, &[len], Lines::Segments(offsets), random)
}

pub fn offsets_of(batch: &mut Batch) -> &mut Offsets {
    let Lines::Segments(offsets) = &mut batch.lines else { unreachable!("the batch has segments") };
    offsets
}

/// Segments of these lengths in a random order, sometimes with items around them.
fn shuffled(types: Types, mut lengths: Vec<usize>, random: &mut Rng) -> Batch {
    random.shuffle(&mut lengths);
    let margins = [(); 2].map(|()| [0, 0, 1, 77][random.usize(..4)]);
    segmented(types, &lengths, margins, random)
}

/// Mostly short or empty, with a heavy tail.
pub fn pareto(count: usize, longest: usize, random: &mut Rng) -> Vec<usize> {
    (0..count).map(|_| ((5.0 * (1.0 - random.f64()).powf(-0.9)) as usize - 5).min(longest)).collect()
}

/// Some for each way to sort a segment.
fn ragged(types: Types, random: &mut Rng) -> Batch {
    let lengths = [&pareto(300, 9_000, random)[..], &LENGTHS, &[6_007]].concat();
    shuffled(types, lengths, random)
}

/// Each edge among the others, and among its like, since a back end bins segments by length.
fn lengths(backend: Backend, types: Types, random: &mut Rng) -> Vec<Batch> {
    let all = edges(backend, types, segments::thresholds, 0..=270_000);
    let alike = all.iter().filter(|&&len| len < 20_000).map(|&len| vec![len; (2_000 / len.max(1)).max(2) + 1]);
    alike.chain([all.clone()]).map(|lengths| shuffled(types, lengths, random)).collect()
}

fn long(backend: Backend, types: Types, random: &mut Rng) -> Vec<Batch> {
    let mut edges = edges(backend, types, segments::thresholds, 270_001..=2_500_000);
    edges.push(3_000_017);
    edges.into_iter().map(|len| shuffled(types, vec![len, 0, 5, 3_001], random)).collect()
}

fn mixes(_: Backend, types: Types, random: &mut Rng) -> Vec<Batch> {
    let mut uniform = |count, range: std::ops::Range<usize>| (0..count).map(|_| random.usize(range.clone())).collect();
    let tiny = [uniform(100_003, 0..2), uniform(70_001, 0..5), uniform(9_001, 0..34)];
    let longer = [uniform(1_009, 30..600), uniform(149, 600..6_000), uniform(41, 17_000..45_000)];
    let one_long = [pareto(3_001, 300, random), vec![250_007]].concat();
    let mostly_empty = [vec![0; 50_021], LENGTHS.into()].concat();
    let skewed = [pareto(20_011, 120_000, random), one_long, mostly_empty];
    tiny.into_iter().chain(longer).chain(skewed).map(|lengths| shuffled(types, lengths, random)).collect()
}

/// Every pattern in one call, at a length of each class.
fn patterns(_: Backend, types: Types, random: &mut Rng) -> Vec<Batch> {
    let near = |len: usize| shuffled(types, (len..len + 23).collect(), random);
    [7, 101, 777, 4_001, 16_001, 40_009].map(near).into()
}

fn corners(_: Backend, types: Types, random: &mut Rng) -> Vec<Batch> {
    let draw = |descending| {
        let mut batch = ragged(types, random).with_patterns(&[Pattern::Corners, Pattern::RandomBits, Pattern::Corners]);
        batch.case.descending = descending;
        batch
    };
    [false, true].map(draw).into()
}

/// No items, no segments, only empty ones, a single one, and long stretches outside them.
fn degenerate(_: Backend, types: Types, random: &mut Rng) -> Vec<Batch> {
    let mut cases = Vec::new();
    let lengths: [&[usize]; 9] = [&[], &[0], &[0; 700], &[1], &[2], &[3, 3], &[27], &[1_531], &[70_001]];
    for lengths in lengths {
        for margins in [[0, 0], [5, 0], [0, 5], [20_011, 30_011]] {
            cases.push(segmented(types, lengths, margins, random));
        }
    }
    // Equal offsets can be one that is broadcast.
    let mut broadcast = segmented(types, &[0; 50], [9, 9], random);
    offsets_of(&mut broadcast).stride = 0;
    cases.push(broadcast);
    cases
}

fn placements(_: Backend, types: Types, random: &mut Rng) -> Vec<Batch> {
    let batch = segmented(types, &[&pareto(300, 9_000, random)[..], &LENGTHS].concat(), [3, 1_001], random);
    [Layout::Dense, Layout::Stepped].into_iter().flat_map(|layout| in_every_place(&batch, layout, random)).collect()
}

fn bit_ranges(_: Backend, types: Types, random: &mut Rng) -> Vec<Batch> {
    let draw = |(bits, mut random): (_, Rng)| {
        let mut batch = ragged(types, &mut random).with_patterns(&[Pattern::Corners, Pattern::RandomBits]);
        batch.case.bits = Some(bits);
        batch
    };
    bit_ranges_of(types.0, random).into_iter().map(|bits| (bits, random.fork())).map(draw).collect()
}

fn layouts(_: Backend, types: Types, random: &mut Rng) -> Vec<Batch> {
    let draw = |stride| {
        let mut batch = ragged(types, random).scrambled(random);
        offsets_of(&mut batch).stride = stride;
        batch
    };
    [1, 1, 1, 1, 2, 3, -1, -2].repeat(2).into_iter().map(draw).collect()
}

/// Lengths of arrays, each with offsets that do not suit it.
pub fn bad_lists(random: &mut Rng) -> Vec<(i64, Vec<i64>)> {
    const LEN: i64 = 50_000;
    let mut lists = vec![
        (0, vec![1]),
        (0, vec![0, 3]),
        (0, vec![-1, 0]),
        (10, vec![11]),
        (10, vec![-1]),
        (10, vec![0, 11]),
        (10, vec![0, 7, 6, 10]),
        (LEN, vec![LEN, 0]),
        // The low half alone would be good.
        (LEN, vec![0, (1 << 32) + 5, LEN]),
        (LEN, vec![i64::MIN, i64::MAX, i64::MIN]),
        (LEN, vec![i32::MIN.into(), i32::MAX.into()]),
        // These overlap, and so add up to far more than there are items.
        (LEN, [0, LEN].repeat(60)),
        (LEN, [0, 3_000].repeat(700)),
        (LEN, [40, 60].repeat(9_000)),
        (LEN, (0..300).map(|_| random.i64(-99..LEN + 99)).collect()),
    ];
    for first in [0, 1, 31, 32, 1_024, 19_999, 20_000] {
        let mut values: Vec<_> = (0..=20_000).map(|index| index * LEN / 20_000).collect();
        for index in [first, random.usize(first..values.len()), values.len() - 1] {
            values[index] = [-1, LEN + 1, (index as i64 - 1) * LEN / 20_000 - 1][random.usize(..3)];
        }
        lists.push((LEN, values));
    }
    lists
}

/// Checked, the error names the first and nothing is written. Unchecked, nothing but the outputs' items is.
fn bad_offsets(types: Types, checked: bool, random: &mut Rng) -> Vec<Batch> {
    let lists = bad_lists(random);
    let draw = |(len, values)| {
        let mut batch = with_offsets(types, len as usize, values, random);
        offsets_of(&mut batch).checked = checked;
        if random.u8(..4) == 0 { batch.scrambled(random) } else { batch }
    };
    lists.into_iter().map(draw).collect()
}

/// Few blocks on every path. There are no guards, so that a stray read leaves its allocation.
fn for_the_sanitizer(backend: Backend, types: Types, random: &mut Rng) -> Vec<Batch> {
    let thresholds = backend.thresholds(types, segments::thresholds).into_iter().filter(|&len| len < 70_000);
    let lengths = thresholds.map(|len| len + 1).chain(pareto(40, 300, random)).collect();
    // Overlapping segments would race, so these only leave the array.
    let mut bad = with_offsets(types, 3_000, vec![-70, 20, 900, 3_001, 90_000], random);
    offsets_of(&mut bad).checked = false;
    let mut cases = vec![shuffled(types, lengths, random), segmented(types, &[3, 0, 50], [2, 2], random), bad];
    cases.iter_mut().for_each(|batch| batch.case.guard = 0);
    cases
}
