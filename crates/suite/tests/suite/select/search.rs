//! `searchsorted`, against the standard library's search by the oracle's comparison.

use std::cmp::Ordering;

use fastrand::Rng;
use ordina_core::IndexType::{I32, I64};
use ordina_core::{IndexType, KeyType, Operation, Result, SearchArguments, SearchOptions, Span};
use ordina_suite::oracle;

use super::case::{Answer, Call, Case, Checked, Items, Output};
use super::keys::{Keys, Lines};
use super::{Types, any_k, label, pick};
use crate::backend::Backend;
use crate::harness::Suite;
use crate::layout::{Layout, Placed};

#[derive(Debug)]
struct Search {
    values: Placed,
    is_right: bool,
    descending: bool,
}

impl Call for Search {
    fn answer(&self, keys: &Keys, lines: &Lines, _: bool) -> Answer {
        let (random, total) = (&mut Rng::with_seed(keys.seed), self.values.shape.iter().product::<usize>());
        let (count, line) = (total / lines.count.max(1), |row: usize| &lines.distinct[row % lines.distinct.len()]);
        // The values have stretches of every fill. In some stretches, most are keys or lie right beside one.
        let cuts = Vec::from_iter((1..keys.fills.len()).map(|part| total * part / keys.fills.len()));
        let mut cells = Keys { sorted: None, seed: !keys.seed, ..keys.clone() }.line(1, total, &cuts);
        for (at, cell) in cells.iter_mut().enumerate().filter(|(at, _)| keys.len() > 0 && at * 5 / total % 2 == 0) {
            let near = pick(line(at / count), random).wrapping_add_signed(pick(&[0, 0, 1, -1], random));
            *cell = pick(&[near, near, near, *cell], random);
        }
        let slot = keys.margins.input("values", &self.values, &mut cells, 0..total);
        let before = if self.descending { Ordering::Greater } else { Ordering::Less };
        let goes_before = |ordering| ordering == before || (self.is_right && ordering == Ordering::Equal);
        let index = |(at, &value): (usize, &u64)| {
            line(at / count).partition_point(|&key| goes_before(oracle::ordering(keys.key, key, value))) as u64
        };
        let items = match keys.sorted {
            Some(_) => Items::Exactly(cells.iter().enumerate().map(index).collect()),
            None => Items::AtMost(keys.len() as u64),
        };
        let placed = Placed::new(&[total], keys.index.bytes(), Layout::Dense, true, random);
        Answer {
            inputs: vec![slot],
            outputs: vec![Output { name: "indices", placed, axis: None }],
            items: Ok(vec![items]),
        }
    }

    fn job(&self, keys: &Keys, arrays: &[Span]) -> Result<Checked> {
        let arguments = SearchArguments {
            key: keys.key,
            keys: keys.placed.strided(arrays[0].address),
            values: self.values.strided(arrays[1].address),
            indices: Span { len: self.values.shape.iter().product(), ..arrays[2] },
            index: keys.index,
            options: SearchOptions::new().right(self.is_right).descending(self.descending),
        };
        arguments.check().map(Checked::Search)
    }

    fn query(&self, keys: &Keys) -> (Operation, bool) {
        (Operation::Search { key: keys.key, values: self.values.shape.iter().product() }, self.values.is_dense())
    }
}

fn case(types: Types, [keys, values]: [&[usize]; 2], layouts: [Layout; 2], random: &mut Rng) -> Case {
    let (is_right, descending) = (random.bool(), random.u8(..3) == 0);
    let keys = Keys { sorted: Some(descending), ..Keys::new(types, keys, random) }.laid_out(layouts[0], random);
    let values = Placed::new(values, types.0.bytes(), layouts[1], false, random);
    Case::new(keys, Search { values, is_right, descending })
}

/// `rows` rows of `len` keys, with `count` values for each.
pub fn dense(types: Types, [rows, len, count]: [usize; 3], random: &mut Rng) -> Case {
    let outer = if rows == 1 { &[][..] } else { &[rows] };
    case(types, [&[outer, &[len]].concat(), &[outer, &[count]].concat()], [Layout::Dense; 2], random)
}

/// Of values in this shape, which has an axis, with keys and layouts of any kind.
pub fn any(types: Types, values: &[usize], random: &mut Rng) -> Case {
    let outer = if random.bool() { &values[..values.len() - 1] } else { &[] };
    let len = any_k(
        2 * values[outer.len()..].iter().product::<usize>() + 300 / outer.iter().product::<usize>().max(1),
        random,
    );
    let layouts = [(); 2].map(|()| if random.bool() { Layout::Dense } else { Layout::any(random) });
    case(types, [&[outer, &[len]].concat(), values], layouts, random)
}

pub fn register(suite: &mut Suite) {
    type Draw = fn(Backend, Types, &mut Rng) -> Vec<Case>;
    const MAIN_TYPES: [Types; 3] = [(KeyType::F32, I64), (KeyType::I64, I32), (KeyType::Bf16, IndexType::U32)];
    for backend in Backend::all() {
        let mut add = |group: &str, types: &[Types], draw: Draw| {
            for &types in types {
                let name = format!("{}/{group}/{}", backend.name_for("search"), label(types));
                backend.add_test(suite, name, move |random| draw(backend, types, random));
            }
        };
        if backend.is_variant() || backend.is_slower_set() {
            add("lengths", &MAIN_TYPES[..1], lengths);
        } else {
            add("lengths", &MAIN_TYPES, lengths);
            add("long", &MAIN_TYPES[..2], long);
            add("layouts", &MAIN_TYPES[..1], layouts);
            add("unsorted_keys", &MAIN_TYPES[..1], unsorted_keys);
        }
        if !backend.is_variant() {
            add("types", &KeyType::ALL.map(|key| (key, I64)), few_shapes);
        }
        if matches!(backend, Backend::Gpu(_, true)) {
            add("sanitize", &MAIN_TYPES[..1], for_the_sanitizer);
        }
    }
}

fn lengths(_: Backend, types: Types, random: &mut Rng) -> Vec<Case> {
    let mut cases = Vec::new();
    for len in (0..=16).flat_map(|power| [-1, 0, 1].map(|step| (1usize << power).wrapping_add_signed(step))) {
        let rows = any_k(100_000 / (len + 20), random) + 1;
        let shapes = [
            [1, len, any_k(100, random)],
            [1, len, any_k(9_000, random) + len / 2],
            [rows, len, any_k(20_000 / rows, random)],
        ];
        cases.extend(shapes.map(|shape| dense(types, shape, random)));
    }
    cases
}

fn few_shapes(_: Backend, types: Types, random: &mut Rng) -> Vec<Case> {
    [[30, 200, 900], [27, 3_001, 40], [1, 20_011, 30_000]].map(|shape| dense(types, shape, random)).into()
}

fn long(backend: Backend, types: Types, random: &mut Rng) -> Vec<Case> {
    let mut shapes = vec![[1, 256, 400_001], [1, 600_001, 300_000], [3, 100_000, 50_001], [40_000, 5, 3]];
    if matches!(backend, Backend::Gpu(..)) {
        shapes.extend([[1, 256, 5_000_003], [1, 5_000_003, 9], [1, 1 << 22, 1 << 22], [1, 9_000_001, 2_000_003]]);
        shapes.extend([
            [1, 1 << 20, 5_000_003],
            [1, 30_000, 3_000_000],
            [3, 1_500_001, 1_100_000],
            [600, 5_000, 5_001],
        ]);
    }
    shapes.into_iter().map(|shape| dense(types, shape, random)).collect()
}

fn layouts(_: Backend, types: Types, random: &mut Rng) -> Vec<Case> {
    let draw = |_| any(types, &super::kinds::any_shape(30_000, random).0, random);
    let mut cases: Vec<_> = (0..80).map(draw).collect();
    let odd: [[&[usize]; 2]; 5] = [[&[5], &[]], [&[0], &[]], [&[5], &[0, 3]], [&[3, 0], &[3, 4]], [&[0, 4], &[0, 2]]];
    cases.extend(odd.map(|shapes| case(types, shapes, [Layout::Dense; 2], random)));
    cases
}

fn unsorted_keys(backend: Backend, types: Types, random: &mut Rng) -> Vec<Case> {
    let mut cases = few_shapes(backend, types, random);
    cases.extend((0..6).map(|_| dense(types, [1, any_k(1_000_000, random) + 300, 200_000], random)));
    cases.iter_mut().for_each(|case| case.keys.sorted = None);
    cases
}

/// There are no guards, so that a stray read leaves its allocation.
fn for_the_sanitizer(_: Backend, types: Types, random: &mut Rng) -> Vec<Case> {
    let shapes = [[1, 0, 5], [1, 255, 3_001], [9, 100, 7], [1, 70_001, 90_001], [2, 9_001, 5_000], [1, 70_001, 90_001]];
    let mut cases = shapes.map(|shape| dense(types, shape, random).guarded(0));
    cases[5].keys.sorted = None;
    cases.into()
}
