//! `lexsort` against the oracle, on every back end.

use fastrand::Rng;
use ordina_core::IndexType;
use ordina_core::KeyType::{self, *};
use ordina_suite::patterns::Pattern::*;

use super::lexsort_case::Case;
use super::table::Cells::*;
use super::tunings::{add_compiling, around_thresholds, backends};
use crate::backend::Backend;
use crate::guarded::Margins;
use crate::harness::Suite;
use crate::kernels::ARCHITECTURES;
use crate::layout::Layout;
use crate::subject::Gpu;

type Group = fn(Backend, &mut Rng) -> Vec<Case>;

pub fn register(suite: &mut Suite) {
    let groups: [(_, Group); 6] = [
        ("types", types),
        ("ties", ties),
        ("thresholds", thresholds),
        ("many_keys", many_keys),
        ("sanitize", for_the_sanitizer),
        ("long", long),
    ];
    for backend in backends() {
        let chosen = |group: &str| match backend {
            Backend::Cpu(..) if backend.is_slower_set() => group == "types",
            Backend::Cpu(..) | Backend::Wgpu(_) => group != "sanitize",
            Backend::Gpu(_, true) => true,
            Backend::Gpu("tables" | "colliding", _) => false,
            Backend::Gpu("sorted" | "merged", _) => group != "long",
            Backend::Gpu(..) => matches!(group, "ties" | "thresholds"),
        };
        // These compile every kernel anew, so they keep to one index type.
        let is_costly = matches!(backend, Backend::Gpu("wide_positions" | "turing", _));
        for (group, draw) in groups.into_iter().filter(|(group, _)| chosen(group)) {
            backend.add_test(suite, format!("{}/{group}", backend.name_for("lexsort")), move |random| {
                let narrowed = |case| if is_costly { Case { index: IndexType::I32, ..case } } else { case };
                draw(backend, random).into_iter().map(narrowed).collect()
            });
        }
    }
    for device in ARCHITECTURES {
        add_compiling(suite, Gpu { device, variant: "sorted" }, "lexsort", |random| {
            for_the_sanitizer(backends()[0], random)
        });
    }
}

pub fn any_key(random: &mut Rng) -> KeyType {
    KeyType::ALL[random.usize(..KeyType::ALL.len())]
}

/// Each type alone, as the primary key, and behind keys that leave it much to settle.
fn types(_: Backend, random: &mut Rng) -> Vec<Case> {
    let mut cases = Vec::new();
    for (key, len) in KeyType::ALL.into_iter().flat_map(|key| [(key, 301), (key, 12_007)]) {
        let other = (any_key(random), Drawn(Corners));
        for columns in [
            &[(key, Drawn(Corners))][..],
            &[(key, Extremes), other],
            &[(key, Adjacent((1 << (key.bits() - 1)) - 2, 4)), (key, Drawn(Constant)), other],
            &[(any_key(random), Drawn(Below(3))), (key, Drawn(Corners))],
            &[(U64, Extremes), (F64, Extremes), (I64, Extremes), (I64, Drawn(FewValues(2))), (key, Drawn(Corners))],
        ] {
            let mut case = Case::new(columns, len, len * 2 / 3, random);
            case.keys
                .iter_mut()
                .for_each(|key| key.layout = *Layout::ALL.get(random.usize(..14)).unwrap_or(&Layout::Dense));
            // One key alone is an argsort, which compiles anew for each length and index type.
            if columns.len() > 1 || len < 1_000 {
                cases.push(if columns.len() > 1 { case } else { Case { index: IndexType::I32, ..case } });
            }
        }
    }
    cases
}

/// Rows that their first 64 bits leave tied, in groups from pairs to all the rows.
fn ties(_: Backend, random: &mut Rng) -> Vec<Case> {
    let mut cases = Vec::new();
    for (len, width, prefix) in [(40_009, 2, 1), (30_011, 4, 3), (9_001, 12, 11)] {
        for forms in [1, 3, len / 100, len / 4] {
            let columns: Vec<_> =
                [F64, I32, U64, Bf16].into_iter().cycle().take(width).map(|key| (key, Drawn(RandomBits))).collect();
            let mut case = Case::new(&columns, len, [len, len / 2][random.usize(..2)], random);
            case.table.prefix = (prefix, forms);
            cases.push(case);
        }
    }
    // Each key takes many bits and settles little.
    cases.extend([3, 9].map(|width| Case::new(&vec![(I64, Drawn(FewValues(3))); width], 30_011, 30_011, random)));
    // Ties that are in order already, or just the reverse.
    for pattern in [Sorted, Reversed, NearlySorted, Constant] {
        cases.push(Case::new(&[(U64, Extremes), (F64, Drawn(pattern))], 20_011, 20_011, random));
    }
    // Ranges that add up to 63, 64 and 65 bits.
    for bits in [22, 23, 24] {
        let columns = [(I64, Adjacent(5, 1 << 40)), (Bool, Drawn(Uniform)), (I32, Adjacent(9, 1 << bits))];
        let mut case = Case::new(&columns, 20_011, 20_011, random);
        case.table.prefix = (1, 40);
        cases.push(case);
    }
    cases
}

fn thresholds(backend: Backend, random: &mut Rng) -> Vec<Case> {
    let columns = [(I16, Drawn(Below(50))), (F64, Drawn(FewValues(9))), (F32, Drawn(Corners))];
    let lengths = (0..70).chain(around_thresholds(backend, 300_000));
    lengths.map(|len| Case::new(&columns, len, len * 2 / 3, random)).collect()
}

/// Both sides of what one launch can be told of and of the columns that are measured, where any key may decide.
fn many_keys(_: Backend, random: &mut Rng) -> Vec<Case> {
    let mut cases = Vec::new();
    for width in [7, 8, 9, 31, 32, 33, 64, 65, 127, 128, 129, 257, 511, 512, 513, 700] {
        let len = 60 + 40_000 / width;
        for (cells, prefix) in [(Drawn(Below(2)), 0), (Drawn(Corners), width - 1), (Identity, 0)] {
            let columns: Vec<_> = (0..width).map(|_| (any_key(random), cells)).collect();
            let mut case = Case::new(&columns, len, len * 2 / 3, random);
            case.table.prefix = (prefix, 3);
            cases.push(case);
        }
    }
    cases
}

fn long(_: Backend, random: &mut Rng) -> Vec<Case> {
    let wide = [(F64, Drawn(Zipf)), (I64, Drawn(FewValues(3))), (F32, Drawn(Normal))];
    vec![
        Case::new(&[(I32, Drawn(Below(1_000))); 3], 1_100_009, 1_100_009, random),
        Case::new(&wide, 400_009, 400_009, random),
    ]
}

/// Each path once, on one block and on a few.
fn for_the_sanitizer(_: Backend, random: &mut Rng) -> Vec<Case> {
    let cases = [
        Case::new(&[(U8, Extremes), (F32, Drawn(Corners))], 300, 200, random),
        Case::new(&[(I16, Drawn(Below(9))); 3], 9_001, 9_001, random),
        Case::new(&[(F64, Drawn(FewValues(3))); 6], 9_001, 5_000, random),
        Case::new(&[(I32, Identity); 130], 200, 150, random),
    ];
    cases.map(|case| Case { margins: Margins::BARE, index: IndexType::I32, ..case }).into()
}
