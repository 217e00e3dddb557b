//! A random call of each operation. All but its types and its number of items is left to chance.

use std::ops::Range;

use fastrand::Rng;
use ordina_core::{IndexType, KeyType, PayloadType};
use ordina_cpu::InstructionSet;
use ordina_cuda::runtime::Properties;
use ordina_suite::patterns::Pattern;

use crate::distinct::lexsorts::any_key;
use crate::distinct::table::Cells;
use crate::distinct::unique_case::Kind;
use crate::distinct::{lexsort_case, unique_case};
use crate::layout::Layout;
use crate::partition::case::{self as partition_case, Drawn, Form};
use crate::partition::cases::{COMPARISONS, corner};
use crate::random::case::{self as random_case, Work};
use crate::random::cases::longest;
use crate::select::kinds::Kind as Selection;
use crate::select::{any_k, search};
use crate::sorts::batch::{Batch, Lines};
use crate::sorts::case::Case;
use crate::sorts::segments::{offsets_of, segmented};
use crate::subject::Subject;

/// What a GPU compiles a call's kernels for, and what lies around its arrays.
#[derive(Clone, Copy, Debug)]
pub struct Recipe {
    pub key: KeyType,
    pub payload: PayloadType,
    pub index: IndexType,
    /// Whether values lie at odd addresses.
    pub is_unaligned: bool,
    /// An older GPU, whose instructions and shared memory the real one keeps to.
    pub older: Option<Properties>,
    pub guard: usize,
}

fn pick<T: Copy>(choices: &[T], random: &mut Rng) -> T {
    choices[random.usize(..choices.len())]
}

/// From 1 to `most`, of any magnitude.
fn up_to(most: usize, random: &mut Rng) -> usize {
    any_k(most.max(1), random)
}

fn pattern(random: &mut Rng) -> Pattern {
    let counts = [Pattern::Below(up_to(1 << 40, random) as u64), Pattern::FewValues(up_to(9_999, random) as u64)];
    pick(&[&Pattern::ALL[..], &counts, &[Pattern::Logits, Pattern::Corners, Pattern::Strays]].concat(), random)
}

/// Dense half of the time.
fn layout(random: &mut Rng) -> Layout {
    if random.bool() { Layout::Dense } else { Layout::any(random) }
}

/// A shape of up to four axes and a little under `len` items, and an axis that is likely to be long.
fn shape(len: usize, random: &mut Rng) -> (Vec<usize>, usize) {
    let (mut shape, mut rest) = (Vec::new(), len);
    for _ in 0..pick(&[0, 1, 1, 1, 2, 3], random) {
        let along = up_to(rest, random).min(up_to(rest, random).max(rest.isqrt()));
        shape.push(along);
        rest /= along;
    }
    let axis = random.usize(..=shape.len());
    shape.insert(axis, rest);
    let axis = if random.u8(..4) == 0 { random.usize(..shape.len()) } else { axis };
    (shape, axis)
}

/// The axis by either of its numbers.
fn numbered(axis: usize, rank: usize, random: &mut Rng) -> isize {
    axis as isize - if random.bool() { rank as isize } else { 0 }
}

impl Recipe {
    fn bits(&self, random: &mut Rng) -> Option<Range<u32>> {
        let start = random.u32(..=self.key.bits());
        (random.u8(..8) == 0).then(|| start..random.u32(start..=self.key.bits()))
    }

    fn finish(&self, case: &mut Case) {
        let has_values = matches!(case.types.1, PayloadType::Values(_));
        (case.guard, case.skipped_bytes) = (self.guard, if self.is_unaligned && has_values { [1, 3] } else { [0; 2] });
    }

    fn laid_out(&self, mut batch: Batch, random: &mut Rng) -> Box<dyn Subject> {
        self.finish(&mut batch.case);
        let layouts = if random.bool() { [Layout::Dense; 4] } else { [(); 4].map(|()| Layout::any(random)) };
        Box::new(batch.laid_out(layouts, random))
    }

    fn selection(&self, kind: Selection, len: usize, random: &mut Rng) -> Box<dyn Subject> {
        let (shape, axis) = shape(len, random);
        Box::new(kind.any((self.key, self.index), &shape, axis, random).guarded(self.guard))
    }

    fn cells(&self, key: KeyType, random: &mut Rng) -> Cells {
        let adjacent = Cells::Adjacent(corner(key, random).wrapping_sub(20), up_to(100_000, random) as u64);
        let drawn = Cells::Drawn(pattern(random));
        pick(&[drawn, drawn, drawn, adjacent, Cells::Extremes, Cells::Crowded, Cells::Lofty, Cells::Identity], random)
    }

    fn unique(&self, shape: &[usize], axis: Option<isize>, slices: usize, random: &mut Rng) -> unique_case::Case {
        let lists = ["", "index", "inverse", "counts", "inverse counts", "index inverse", "index inverse counts"];
        let kind =
            Kind(self.key, pick(&[IndexType::I32, IndexType::U32, IndexType::I64], random), pick(&lists, random));
        let (cells, stock) = (self.cells(self.key, random), up_to(2 * slices, random));
        let mut case = unique_case::Case::new(kind, shape, axis, cells, stock, random);
        (case.layout, case.margins.guard) = (layout(random), self.guard);
        case
    }

    fn permutation(&self, work: Work, len: usize, random: &mut Rng) -> Box<dyn Subject> {
        let on_cpu = pick(&ordina_cpu::random::Tuning::variants(InstructionSet::best()), random).0;
        Box::new(random_case::Case { guard: self.guard, on_cpu, ..random_case::Case::new(work, len, random) })
    }

    /// The key's type if it holds the numbers below `len`, and otherwise the index's.
    fn numbers(&self, len: usize) -> KeyType {
        [self.key, self.index.key()].into_iter().find(|&key| longest(key, len) == len).unwrap_or(KeyType::I64)
    }
}

pub fn flat(recipe: &Recipe, len: usize, random: &mut Rng) -> Box<dyn Subject> {
    let mut case = Case::new((recipe.key, recipe.payload), len, pattern(random), random);
    case.bits = recipe.bits(random);
    recipe.finish(&mut case);
    Box::new(case)
}

pub fn rows(recipe: &Recipe, len: usize, random: &mut Rng) -> Box<dyn Subject> {
    let (shape, axis) = shape(len, random);
    let lines = if random.u8(..8) == 0 { Lines::Flattened } else { Lines::Axis(numbered(axis, shape.len(), random)) };
    let mut batch = Batch::new((recipe.key, recipe.payload), &shape, lines, random);
    batch.case.bits = recipe.bits(random);
    recipe.laid_out(batch, random)
}

pub fn topk(recipe: &Recipe, len: usize, random: &mut Rng) -> Box<dyn Subject> {
    recipe.selection(
        pick(&[Selection::Sorted, Selection::Sorted, Selection::Unsorted, Selection::Lengths], random),
        len,
        random,
    )
}

pub fn segmented_topk(recipe: &Recipe, len: usize, random: &mut Rng) -> Box<dyn Subject> {
    recipe.selection(Selection::Segments, len, random)
}

pub fn kth(recipe: &Recipe, len: usize, random: &mut Rng) -> Box<dyn Subject> {
    recipe.selection(Selection::Kth, len, random)
}

pub fn quantile(recipe: &Recipe, len: usize, random: &mut Rng) -> Box<dyn Subject> {
    recipe.selection(Selection::Quantile, len, random)
}

pub fn top_p(recipe: &Recipe, len: usize, random: &mut Rng) -> Box<dyn Subject> {
    recipe.selection(Selection::TopP, len, random)
}

pub fn searchsorted(recipe: &Recipe, len: usize, random: &mut Rng) -> Box<dyn Subject> {
    Box::new(search::any((recipe.key, recipe.index), &shape(len, random).0, random).guarded(recipe.guard))
}

pub fn segments(recipe: &Recipe, len: usize, random: &mut Rng) -> Box<dyn Subject> {
    let margins = [(); 2].map(|()| if random.u8(..4) == 0 { random.usize(..=len / 4) } else { 0 });
    let (mut lengths, mut rest) = (Vec::new(), len - margins[0] - margins[1]);
    let (most, is_skewed) = (up_to(2 * len, random) + 1, random.bool());
    while rest > 0 {
        let next = if is_skewed { up_to(most + 1, random) - 1 } else { random.usize(..=most) };
        lengths.push(next.min(rest));
        rest -= next.min(rest);
    }
    let mut batch = segmented((recipe.key, recipe.payload), &lengths, margins, random);
    offsets_of(&mut batch).stride = pick(&[1, 1, 1, 2, -1], random);
    batch.case.bits = recipe.bits(random);
    recipe.laid_out(batch, random)
}

/// Either `unique` or `unique_consecutive`.
pub fn unique(recipe: &Recipe, len: usize, random: &mut Rng) -> Box<dyn Subject> {
    Box::new(recipe.unique(&shape(len, random).0, None, len, random))
}

pub fn unique_slices(recipe: &Recipe, len: usize, random: &mut Rng) -> Box<dyn Subject> {
    let (mut shape, axis) = shape(len, random);
    if shape.len() == 1 {
        let width = random.usize(2..6);
        shape = vec![len.div_ceil(width), width];
    }
    let mut case = recipe.unique(&shape, Some(numbered(axis, shape.len(), random)), shape[axis], random);
    case.table.prefix = (random.usize(..=len / shape[axis].max(1)), up_to(shape[axis], random));
    Box::new(case)
}

pub fn lexsort(recipe: &Recipe, len: usize, random: &mut Rng) -> Box<dyn Subject> {
    let width = up_to(pick(&[4, 4, 12, 200], random), random);
    // One key alone is an argsort, which is compiled for its type.
    let key = |random: &mut Rng| if width == 1 { recipe.key } else { any_key(random) };
    let column = |_| {
        let key = key(random);
        (key, recipe.cells(key, random))
    };
    let (columns, len): (Vec<_>, _) = ((0..width).map(column).collect(), len.div_ceil(width.div_ceil(2)));
    let mut case = lexsort_case::Case::new(&columns, len, up_to(2 * len, random), random);
    case.keys.iter_mut().for_each(|key| key.layout = layout(random));
    case.table.prefix = (random.usize(..width), up_to(len, random));
    (case.index, case.margins.guard) = (recipe.index, recipe.guard);
    Box::new(case)
}

/// Keys by comparisons and masks, or other items by masks.
pub fn partition3(recipe: &Recipe, len: usize, random: &mut Rng) -> Box<dyn Subject> {
    let (key, form) = (recipe.key, pick(&[Form::Joined, Form::Apart, Form::Indexed(recipe.index)], random));
    let has_keys = random.u8(..4) > 0;
    let item_bytes = if has_keys { key.bytes() } else { 3 * key.bytes() };
    let mut case = partition_case::Case::new(item_bytes, &shape(len, random).0, form, random);
    if has_keys {
        case.key = Some(key);
        for test in &mut case.tests[pick(&[0, 0, 1], random)..] {
            *test = Drawn::Compare(pick(&COMPARISONS, random), corner(key, random), random.bool());
        }
    }
    (case.layouts, case.guard) = ([(); 3].map(|()| layout(random)), recipe.guard);
    Box::new(case)
}

pub fn randperm(recipe: &Recipe, len: usize, random: &mut Rng) -> Box<dyn Subject> {
    let batch = random.bool().then(|| up_to(len, random));
    let len = len / batch.unwrap_or(1);
    recipe.permutation(Work::Exact { key: recipe.numbers(len), batch }, len, random)
}

pub fn lazy_randperm(recipe: &Recipe, count: usize, random: &mut Rng) -> Box<dyn Subject> {
    let len = count + if random.bool() { 0 } else { random.usize(..1 << 62) >> random.u32(..62) };
    let start = random.usize(..=len - count) as u64;
    recipe.permutation(Work::Lazy { key: recipe.numbers(len), start, count }, len, random)
}

pub fn shuffle(recipe: &Recipe, len: usize, random: &mut Rng) -> Box<dyn Subject> {
    let item_bytes = recipe.key.bytes() * pick(&[1, 1, 2, 3, 5], random);
    recipe.permutation(Work::Shuffle { item_bytes, is_in_place: random.bool() }, len, random)
}
