//! `unique` and `unique_consecutive` against the oracle, on every back end.

use fastrand::Rng;
use ordina_core::Grouping;
use ordina_core::IndexType::{I32 as Narrow, I64 as Wide};
use ordina_core::KeyType::*;
use ordina_cpu::unique as cpu;
use ordina_cuda::unique::Method;
use ordina_suite::patterns::Pattern::{self, *};

use super::table::Cells::{self, *};
use super::tunings::{add_compiling, around_thresholds, backends};
use super::unique_case::{Case, GROUPINGS, Kind, Size};
use crate::backend::Backend;
use crate::guarded::Margins;
use crate::harness::Suite;
use crate::kernels::{ARCHITECTURES, H100};
use crate::layout::Layout;
use crate::subject::Gpu;

pub const FLOATS: Kind = Kind(F32, Narrow, "index inverse counts");
pub const IDS: Kind = Kind(I64, Wide, "index inverse counts");
const COUNTED_IDS: Kind = Kind(I64, Wide, "inverse counts");
const COUNTED_FLOATS: Kind = Kind(F16, Narrow, "counts");
const BYTES: Kind = Kind(U8, Wide, "inverse");
const BARE_FLOATS: Kind = Kind(F32, Wide, "");

/// Each kind costs a GPU many compiles. These have every key type, and every set of lists with each index type.
const KINDS: [Kind; 16] = [
    Kind(U32, Narrow, ""),
    Kind(I16, Narrow, "index"),
    Kind(I64, Narrow, "inverse"),
    Kind(F64, Narrow, "counts"),
    Kind(Bf16, Narrow, "index inverse"),
    Kind(Bool, Narrow, "index counts"),
    Kind(I8, Narrow, "inverse counts"),
    FLOATS,
    BARE_FLOATS,
    Kind(U64, Wide, "index"),
    BYTES,
    Kind(F16, Wide, "counts"),
    Kind(I32, Wide, "index inverse"),
    Kind(U16, Wide, "index counts"),
    Kind(U32, Wide, "inverse counts"),
    IDS,
];

type Group = fn(Backend, Kind, &mut Rng) -> Vec<Case>;

pub fn register(suite: &mut Suite) {
    for backend in backends() {
        let mut add = |group: &str, kinds: &[Kind], draw: Group| {
            for &kind in kinds {
                let name = format!("{}/{group}/{:?}+{:?}", backend.name_for("unique"), kind.0, kind.1).to_lowercase();
                backend.add_test(suite, name, move |random| vary(backend, draw(backend, kind, random), random));
            }
        };
        let (main, others) = (&[FLOATS, IDS], &[FLOATS, IDS, BYTES, BARE_FLOATS]);
        match backend {
            Backend::Cpu(..) if backend.is_slower_set() => {
                add("types", &KINDS, types);
                add("widths", &[FLOATS], widths);
            }
            Backend::Cpu(..) | Backend::Gpu(_, true) | Backend::Wgpu(_) => {
                add("types", &KINDS, types);
                add("short", &[FLOATS], short);
                add("thresholds", main, thresholds);
                add("spreads", others, spreads);
                add("sizes", &[FLOATS], sizes);
                add("layouts", &[FLOATS, BYTES], layouts);
                add("widths", &[FLOATS, IDS, BYTES], widths);
                add("ties", main, ties);
                add("long_rows", &[IDS, BYTES], long_rows);
                add("long", &[IDS, BARE_FLOATS], long);
            }
            Backend::Gpu("tables" | "colliding" | "sorted", _) => {
                add("types", &KINDS, types);
                add("short", &[FLOATS], short);
                add("spreads", main, spreads);
                add("sizes", &[FLOATS], sizes);
                add("ties", main, ties);
                add("methods", main, methods);
            }
            // Keys are scattered only if nothing asks where they first occur.
            Backend::Gpu("scattered", _) => {
                add("types", &KINDS, types);
                add("spreads", &[COUNTED_IDS, COUNTED_FLOATS, BYTES, BARE_FLOATS], spreads);
                add("sizes", &[COUNTED_IDS], sizes);
                add("layouts", &[COUNTED_IDS], layouts);
                add("methods", &[COUNTED_IDS], methods);
                add("sanitize", &[COUNTED_IDS], for_the_sanitizer);
            }
            Backend::Gpu("merged", _) => {
                add("widths", main, widths);
                add("ties", main, ties);
            }
            // These compile every kernel anew.
            Backend::Gpu(..) => {
                add("types", &[FLOATS], types);
                add("spreads", &[FLOATS, COUNTED_IDS], spreads);
                add("ties", &[FLOATS], ties);
            }
        }
        if let Backend::Cpu(..) = backend {
            add("methods", main, methods);
        }
        if let Backend::Gpu("default" | "tables" | "colliding" | "sorted" | "merged", _) = backend {
            add("sanitize", &[FLOATS], for_the_sanitizer);
        }
    }

    // The whole product would take too long, so the classes of keys are scattered among the architectures.
    let kinds = [COUNTED_IDS, KINDS[5], FLOATS, COUNTED_IDS, FLOATS, KINDS[11], KINDS[3]];
    let scattered = ARCHITECTURES.into_iter().zip(kinds).map(|pair| (pair, "scattered"));
    for ((device, kind), variant) in scattered.chain([((H100, COUNTED_IDS), "wide_positions")]) {
        add_compiling(suite, Gpu { device, variant }, "unique", move |random| {
            for_the_sanitizer(backends()[0], kind, random)
        });
    }
}

/// The CPU compiles nothing for a kind, so half of its cases take any index type and lists.
fn vary(backend: Backend, mut cases: Vec<Case>, random: &mut Rng) -> Vec<Case> {
    if let Backend::Cpu(..) = backend {
        for case in cases.iter_mut().filter(|case| case.on_cpu.is_none()) {
            if let Some(&Kind(_, index, lists)) = KINDS.get(random.usize(..2 * KINDS.len())) {
                case.kind = Kind(case.kind.0, index, lists);
            }
        }
    }
    cases
}

pub fn flat(kind: Kind, len: usize, cells: Cells, stock: usize, random: &mut Rng) -> Case {
    Case::new(kind, &[len], None, cells, stock, random)
}

pub fn rows(kind: Kind, shape: [usize; 2], cells: Cells, stock: usize, random: &mut Rng) -> Case {
    Case::new(kind, &shape, Some(0), cells, stock, random)
}

fn each_grouping(cases: Vec<Case>, random: &mut Rng) -> Vec<Case> {
    let pairs = cases.iter().flat_map(|case| GROUPINGS.map(|grouping| (case.clone(), grouping)));
    pairs.map(|(case, grouping)| case.grouped(grouping, random)).collect()
}

/// The corners of the key type, in narrow and wide ranges, alone and in rows.
fn types(_: Backend, kind: Kind, random: &mut Rng) -> Vec<Case> {
    let top = 1u64 << (kind.0.bits() - 1);
    // Ranges that end at all ones, that cross it and that cross the sign. For floats, they hold NaNs and zeros.
    let narrow = [Adjacent(50u64.wrapping_neg(), 50), Adjacent(20u64.wrapping_neg(), 50), Adjacent(top - 20, 50)];
    let mut cases = Vec::new();
    for len in [301, 12_007] {
        for cells in narrow.into_iter().chain([Extremes, Drawn(Below(9)), Drawn(Corners), Drawn(RandomBits), Crowded]) {
            cases.push(flat(kind, len, cells, [len / 3, 150][random.usize(..2)], random));
        }
        for (width, cells) in [(2, Extremes), (3, Drawn(Below(4))), (3, narrow[2]), (11, Drawn(Corners))] {
            cases.push(rows(kind, [len / 2, width], cells, len / 5, random));
        }
    }
    each_grouping(cases, random)
}

fn short(_: Backend, kind: Kind, random: &mut Rng) -> Vec<Case> {
    let both =
        |len: usize| [flat(kind, len, Drawn(Corners), len, random), rows(kind, [len, 3], Extremes, len / 2, random)];
    let cases = (0..70).flat_map(both).collect();
    each_grouping(cases, random)
}

fn thresholds(backend: Backend, kind: Kind, random: &mut Rng) -> Vec<Case> {
    let mut cases = Vec::new();
    for len in around_thresholds(backend, if kind == IDS { 2_000_000 } else { 5_000_000 }) {
        cases.push(flat(kind, len, Drawn(Corners), len / 2, random).grouped(GROUPINGS[random.usize(..2)], random));
        if len < 300_000 {
            cases.push(flat(kind, len, [Drawn(FewValues(99)), Drawn(Below(99))][len % 2], len, random));
            cases.push(rows(kind, [len, 3], Drawn(FewValues(9)), len / 2, random));
        }
    }
    cases
}

/// From one distinct value to all, in a narrow range and scattered, and then each pattern.
fn spreads(_: Backend, kind: Kind, random: &mut Rng) -> Vec<Case> {
    const LEN: usize = 150_001;
    let mut cases = Vec::new();
    for stock in [1, 2, 30, 1_000, 5_000, 40_000, LEN] {
        for cells in [Adjacent(random.u64(..), stock as u64), Drawn(RandomBits), [Crowded, Lofty][random.usize(..2)]] {
            cases.push(flat(kind, LEN, cells, stock, random));
        }
    }
    // A sample may see only the long runs, and miss the rest.
    let mut streaky = flat(kind, LEN, Drawn(RandomBits), LEN, random).grouped(Grouping::Sorted, random);
    streaky.table.run = 500;
    cases.push(streaky);
    cases.extend(Pattern::ALL.map(|pattern| flat(kind, 40_009, Drawn(pattern), 40_009, random)));
    cases
}

/// Each kind of room, with and without padding, after each method and along a middle axis.
fn sizes(_: Backend, kind: Kind, random: &mut Rng) -> Vec<Case> {
    let mut cases = Vec::new();
    for size in [Size::Fixed(0), Size::Fixed(1), Size::Half, Size::Beyond(-1), Size::Beyond(0), Size::Beyond(9_001)] {
        for fill in [None, Some(0xbf80_0000)] {
            let drawn = [
                flat(kind, 0, Extremes, 1, random),
                flat(kind, 9_001, Adjacent(7, 300), 9_001, random),
                flat(kind, 9_001, Drawn(RandomBits), 300, random),
                flat(kind, 9_001, Drawn(Corners), 9_001, random),
                Case::new(kind, &[2, 501, 3], Some(1), Drawn(Corners), 200, random),
            ];
            cases.extend(drawn.map(|case| Case { size, fill, wants_length: true, ..case }));
        }
    }
    each_grouping(cases, random)
}

fn layouts(_: Backend, kind: Kind, random: &mut Rng) -> Vec<Case> {
    let empty: [&[usize]; 5] = [&[0], &[3, 0], &[0, 0], &[3, 0, 5], &[5_001, 0]];
    let full: [&[usize]; 7] = [&[], &[1, 1], &[1_009], &[301, 7], &[3, 5_003], &[4, 601, 3], &[5, 2, 67, 1, 3]];
    let mut cases = Vec::new();
    for shape in empty.into_iter().chain(full) {
        let axes = (0..shape.len().max(1) as isize).map(Some).chain([None, Some(-1)]);
        for (axis, layout) in axes.flat_map(|axis| Layout::ALL.map(|layout| (axis, layout))) {
            let cells = [Drawn(Corners), Drawn(Below(3))][random.usize(..2)];
            cases.push(Case { layout, ..Case::new(kind, shape, axis, cells, [2, 40, 900][random.usize(..3)], random) });
        }
    }
    cases
}

/// Both sides of a packed key, a warp and the columns that are measured, where any column may decide.
fn widths(_: Backend, kind: Kind, random: &mut Rng) -> Vec<Case> {
    let mut cases = Vec::new();
    for width in [1, 2, 3, 4, 7, 8, 9, 16, 31, 32, 33, 63, 64, 65, 129, 511, 512, 513, 1_030] {
        let len = 30 + 30_000 / width;
        for (cells, prefix) in [(Drawn(Below(2)), 0), (Drawn(Corners), 0), (Drawn(Below(5)), width - 1), (Identity, 0)]
        {
            let mut case = rows(kind, [len, width], cells, len * 2 / 3, random);
            case.table.prefix = (prefix, 3);
            cases.push(case);
        }
    }
    cases
}

/// Rows that their first 64 bits leave tied, in groups from pairs to all the rows.
fn ties(_: Backend, kind: Kind, random: &mut Rng) -> Vec<Case> {
    let mut cases = Vec::new();
    for (len, width, prefix) in [(30_011, 3, 2), (20_011, 5, 1), (9_001, 12, 11), (700, 140, 139), (150, 600, 520)] {
        for forms in [1, 3, len / 100, len / 4] {
            let mut case = rows(kind, [len, width], Drawn(RandomBits), [len, len / 2][random.usize(..2)], random);
            case.table.prefix = (prefix, forms);
            cases.push(case);
        }
    }
    // Each column takes many bits and settles little.
    cases.extend(
        [[30_011, 4], [20_011, 9], [5_003, 30]].map(|shape| rows(kind, shape, Drawn(FewValues(3)), 99_999, random)),
    );
    cases.extend([600, 400].map(|stock| rows(kind, [600, 600], Identity, stock, random)));
    cases.into_iter().map(|case| case.grouped(GROUPINGS[usize::from(random.u8(..4) == 0)], random)).collect()
}

fn long_rows(_: Backend, kind: Kind, random: &mut Rng) -> Vec<Case> {
    let mut last_decides = rows(kind, [12, 80_000], Drawn(Below(8)), 9, random);
    last_decides.table.prefix = (79_999, 2);
    let narrow = match kind.0 {
        U8 => rows(kind, [600_000, 6], Drawn(Below(3)), 600_000, random),
        _ => rows(kind, [1_100_009, 2], Drawn(Below(700)), 1_100_009, random),
    };
    let cases = [rows(kind, [12, 80_000], Drawn(Below(8)), 12, random), last_decides, narrow];
    cases.map(|case| Case { size: Size::Exact, ..case.grouped(Grouping::Sorted, random) }).into()
}

/// Long enough for the default tuning to choose each method by itself.
fn long(_: Backend, kind: Kind, random: &mut Rng) -> Vec<Case> {
    const LEN: usize = 1_100_009;
    let choices = [
        (Adjacent(7, 300_000), LEN, Grouping::Sorted, Method::Direct),
        (Drawn(RandomBits), 5_000, GROUPINGS[random.usize(..2)], Method::Hash),
        (Drawn(RandomBits), LEN, Grouping::FirstSeen, Method::Sort),
        (Drawn(RandomBits), LEN, Grouping::Consecutive, Method::Sort),
    ];
    let case = |(cells, stock, grouping, method)| Case {
        equal_nan: true,
        on_gpu: Some(method),
        ..flat(kind, LEN, cells, stock, random).grouped(grouping, random)
    };
    choices.map(case).into()
}

/// Items and rows for a direct table and for a hash table, and keys to overflow one whose slots are their top bits.
fn methods(backend: Backend, kind: Kind, random: &mut Rng) -> Vec<Case> {
    use cpu::Method as Cpu;
    let on_crowded = if let Backend::Gpu("colliding", _) = backend { Method::SortAfterHash } else { Method::Hash };
    let inputs = [
        (1, Adjacent(1 << 20, 200), 5_000, Method::Direct, (Cpu::Direct, Cpu::Direct)),
        (3, Adjacent(1 << 20, 9), 5_000, Method::Direct, (Cpu::Direct, Cpu::Direct)),
        (1, Drawn(FewValues(5)), 99, Method::Hash, (Cpu::Hash, Cpu::Hash)),
        (3, Adjacent(1 << 20, 1 << 18), 5, Method::Hash, (Cpu::Hash, Cpu::Hash)),
        (1, Crowded, 2_000, on_crowded, (Cpu::Direct, Cpu::Sort)),
        (5, Drawn(RandomBits), 99, Method::Sort, (Cpu::Hash, Cpu::Sort)),
        (1, Drawn(Constant), 1, Method::Direct, (Cpu::Sort, Cpu::Sort)),
    ];
    let mut cases = Vec::new();
    for (width, cells, stock, on_gpu, on_cpu) in inputs {
        let on_gpu = if let Backend::Gpu("sorted", _) = backend { Method::Sort } else { on_gpu };
        for &grouping in &GROUPINGS[..2] {
            let case = rows(kind, [50_021, width], cells, stock, random).grouped(grouping, random);
            cases.push(Case { equal_nan: true, on_gpu: Some(on_gpu), on_cpu: Some(on_cpu), ..case });
        }
    }
    cases
}

/// Each path once, on one block and on a few.
fn for_the_sanitizer(_: Backend, kind: Kind, random: &mut Rng) -> Vec<Case> {
    let mut tied = rows(kind, [5_003, 9], Drawn(FewValues(3)), 3_000, random);
    tied.layout = Layout::Transposed;
    let sorted = [
        flat(kind, 300, Drawn(Corners), 100, random),
        flat(kind, 20_011, Adjacent(9, 200), 5_000, random),
        flat(kind, 20_011, Crowded, 2_000, random),
        rows(kind, [20, 600], Identity, 15, random),
        tied,
    ];
    let mut cases = Vec::from(sorted.map(|case| Case { equal_nan: true, ..case.grouped(Grouping::Sorted, random) }));
    let others = vec![flat(kind, 9_001, Drawn(Corners), 5_000, random), rows(kind, [3_001, 2], Extremes, 99, random)];
    cases.extend(each_grouping(others, random));
    cases.into_iter().map(|case| Case { margins: Margins::BARE, ..case }).collect()
}
