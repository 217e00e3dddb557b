//! The selections that every back end must get right.
//!
//! A GPU compiles kernels for each kind, pair of types and class of lengths. So few types meet every length, and every
//! type meets a few.

use std::ops::RangeInclusive;

use fastrand::Rng;
use ordina_core::IndexType;
use ordina_core::KeyType::{self, *};

use super::case::Case;
use super::keys::Keys;
use super::kinds::{Kind, any_shape, offsets};
use super::parameter::Parameter;
use super::ranks::{Kth, METHODS, Quantiles};
use super::top_p::TopP;
use super::topk::{Extent, TopK};
use super::{Types, any_k, label, pick};
use crate::backend::Backend;
use crate::harness::Suite;
use crate::layout::Layout;
use crate::sorts::batch::Offsets;
use crate::sorts::segments::{bad_lists, pareto};

pub const MAIN_TYPES: [Types; 3] = [(F32, IndexType::I64), (Bf16, IndexType::I32), (I64, IndexType::I64)];

/// The lengths beside which some back end changes its method, up to the long ones.
pub const EDGES: [usize; 17] = [1, 4, 8, 12, 16, 24, 32, 64, 128, 192, 256, 512, 1_024, 2_048, 4_096, 8_192, 16_384];
/// Tests of lengths are split by these, so that each waits for few kernels.
const BANDS: [RangeInclusive<usize>; 3] = [0..=20, 21..=300, 301..=20_000];
/// The numbers of rows at which a GPU shares them out differently.
pub const ROWS: [usize; 6] = [1, 3, 40, 140, 600, 5_000];

/// What one test is about.
#[derive(Clone, Copy)]
struct Topic {
    backend: Backend,
    kind: Kind,
    types: Types,
}

pub fn register(suite: &mut Suite) {
    for (backend, kind) in Backend::all().into_iter().flat_map(|backend| Kind::ALL.map(|kind| (backend, kind))) {
        let is_wgpu = matches!(backend, Backend::Wgpu(_));
        if is_wgpu && !matches!(kind, Kind::Sorted | Kind::Unsorted | Kind::Kth) {
            continue;
        }
        let is_gpu = matches!(backend, Backend::Gpu(..));
        type Draw = Box<dyn FnOnce(Topic, &mut Rng) -> Vec<Case> + Send>;
        let mut add = |group: &str, types: Types, draw: Draw| {
            let topic = Topic { backend, kind, types: kind.types(types) };
            let name = format!("{}/{}/{group}/{}", backend.name_for("select"), kind.name(), label(topic.types));
            backend.add_test(suite, name, move |random| draw(topic, random));
        };
        let [usual, narrow, wide] = MAIN_TYPES;
        if is_gpu {
            add("sanitize", usual, Box::new(Topic::for_the_sanitizer));
        }
        if backend.is_variant() {
            add("middling", usual, Box::new(Topic::middling));
            continue;
        }
        // Each type meets one kind of top-k, since they share most of their code.
        let meets = |key: KeyType| match kind {
            Kind::TopP => key.is_float(),
            _ => !is_gpu || !kind.is_top_k() || key as usize % 4 == kind as usize,
        };
        for key in KeyType::ALL.into_iter().filter(|&key| meets(key)) {
            add(
                "types",
                (key, if key as usize % 3 == 1 { IndexType::U32 } else { IndexType::I64 }),
                Box::new(Topic::fills),
            );
        }
        let is_thorough = is_gpu && !matches!(kind, Kind::Lengths | Kind::Segments);
        for band in BANDS {
            for types in [usual, narrow].into_iter().take(if is_thorough { 2 } else { 1 }) {
                let (group, band) = (format!("lengths_to_{}", band.end()), band.clone());
                add(&group, types, Box::new(|topic, random| topic.lengths(band, random)));
            }
        }
        let has_cpu_methods = !is_gpu && matches!(kind, Kind::Sorted | Kind::Unsorted | Kind::Kth | Kind::Quantile);
        for types in MAIN_TYPES.into_iter().filter(|_| has_cpu_methods) {
            add("short_rows", types, Box::new(Topic::short_rows));
        }
        if backend.is_slower_set() {
            continue;
        }
        for types in MAIN_TYPES.into_iter().filter(|_| has_cpu_methods) {
            add("ordered", types, Box::new(Topic::ordered));
            if kind == Kind::Sorted {
                add("most_of_each_row", types, Box::new(Topic::most_of_each_row));
            }
        }
        add("sizes", usual, Box::new(Topic::sizes));
        add("layouts", usual, Box::new(Topic::layouts));
        if matches!(kind, Kind::Sorted | Kind::Unsorted | Kind::Lengths) {
            add("columns", usual, Box::new(Topic::columns));
        }
        add("long", wide, Box::new(Topic::long));
        for power in (15..=22).filter(|_| is_gpu) {
            let types = if is_thorough && power % 3 == 2 { narrow } else { usual };
            add(&format!("about_2^{power}"), types, Box::new(move |topic, random| topic.about(1 << power, random)));
        }
        match kind {
            _ if is_wgpu => {}
            Kind::Segments => {
                add("mixed", usual, Box::new(Topic::mixed_segments));
                add("bad_offsets", usual, Box::new(Topic::bad_offsets));
            }
            Kind::Kth | Kind::Quantile | Kind::TopP => add("out_of_range", usual, Box::new(Topic::out_of_range)),
            _ => {}
        }
    }
}

impl Topic {
    fn is_gpu(self) -> bool {
        matches!(self.backend, Backend::Gpu(..))
    }

    /// Rows of these numbers and lengths, with any size.
    fn each(self, shapes: impl IntoIterator<Item = [usize; 2]>, random: &mut Rng) -> Vec<Case> {
        let case =
            |[rows, len]: [usize; 2]| self.kind.dense(self.types, [rows, len, self.kind.any_size(len, random)], random);
        shapes.into_iter().map(case).collect()
    }

    /// Every fill, in short rows and in longer ones.
    fn fills(self, random: &mut Rng) -> Vec<Case> {
        let shapes = [[60, 23], [60, 23], [27, 3_001], [27, 3_001], [if self.is_gpu() { 27 } else { 5 }, 40_003]];
        self.each(shapes, random)
    }

    fn lengths(self, band: RangeInclusive<usize>, random: &mut Rng) -> Vec<Case> {
        let (items, mut shapes) = (if self.is_gpu() { 1_000_000 } else { 50_000 }, Vec::new());
        for len in EDGES.into_iter().flat_map(|len| len - 1..=len + 1).filter(|len| band.contains(len)) {
            let most = (items / len.max(20)).max(3);
            shapes.extend(
                [pick(&ROWS[..2], random), pick(&ROWS[2..], random).min(most), most.min(61)].map(|rows| [rows, len]),
            );
        }
        self.each(shapes, random)
    }

    /// Both sides of each switch that k or the number of positions decides.
    fn sizes(self, random: &mut Rng) -> Vec<Case> {
        let mut cases = Vec::new();
        for len in [30, 200, 1_000, 5_000, 16_000, 40_000, 300_000] {
            let edges = match self.kind {
                Kind::Kth | Kind::Quantile => vec![0, 2, 4, 8, 32, 99, 700],
                _ => vec![0, 16, 32, 96, 256, 1_024, 2_048, 4_096, 8_192, len / 24, len / 8, len / 4, len / 2, len - 1],
            };
            let may_pass_len = !matches!(self.kind, Kind::Sorted | Kind::Unsorted | Kind::Lengths);
            let most = if may_pass_len { 4 * len } else { len };
            for size in edges.into_iter().flat_map(|size| [size, size + 1]).filter(|&size| size <= most) {
                let rows = pick(&ROWS, random).min(if self.is_gpu() { 900_000 } else { 40_000 } / len.max(size));
                if rows > 0 || random.u8(..4) == 0 {
                    cases.push(self.kind.dense(self.types, [rows.max(1), len, size], random));
                }
            }
        }
        cases
    }

    /// Both sides of each switch between the CPU's methods for short rows: by length, k, rows, order and layout.
    fn short_rows(self, random: &mut Rng) -> Vec<Case> {
        let mut cases = Vec::new();
        for len in [2, 6, 12, 16, 22, 24, 28, 32, 48, 127, 128, 256, 512].into_iter().flat_map(|len| [len, len + 1]) {
            let sizes = match self.kind.is_top_k() {
                true => vec![1, 2, 3, 4, 5, 8, 9, 32, 33, len / 2, len - 1, len],
                false => vec![1, 2, 3],
            };
            for size in sizes.into_iter().filter(|&size| size <= len) {
                for rows in [15, 16, 17 + random.usize(..9_000 / len)] {
                    let sorted = (random.u8(..4) == 0).then(|| random.bool());
                    let keys = Keys { sorted, ..Keys::new(self.kind.types(self.types), &[rows, len], random) };
                    let layout = if random.u8(..3) == 0 { Layout::any } else { |_: &mut Rng| Layout::Dense };
                    cases.push(self.kind.on(keys.laid_out(layout(random), random), size, layout, random));
                }
            }
        }
        cases
    }

    /// Every fill in order and in reverse order, where the runs of ties, zeros and NaNs are found by bisection.
    fn ordered(self, random: &mut Rng) -> Vec<Case> {
        let mut cases = Vec::new();
        for (shape, descending) in
            [[30, 600], [30, 3_001], [30, 9_001]].into_iter().flat_map(|it| [(it, false), (it, true)])
        {
            for turn in 1..=4 {
                let size = if self.kind.is_top_k() { shape[1] * turn / 9 } else { turn };
                let keys = Keys { sorted: Some(descending), ..Keys::new(self.kind.types(self.types), &shape, random) };
                cases.push(self.kind.on(keys, size, |_| Layout::Dense, random));
            }
        }
        cases
    }

    /// The CPU sorts such rows straight into the outputs, over the places of later rows, and skips their last bins.
    fn most_of_each_row(self, random: &mut Rng) -> Vec<Case> {
        let shapes = [[14_001, 9], [1_301, 100], [130, 1_001], [35, 8_193], [17, 20_011], [3, 120_001], [1, 700_001]];
        let sizes = |[rows, len]: [usize; 2]| [len * 5 / 9, len - 1].map(|k| [rows, len, k]);
        shapes.into_iter().flat_map(sizes).map(|size| self.kind.dense(self.types, size, random)).collect()
    }

    /// Rows of about `len` items, in each number that is not too much for the oracle.
    fn about(self, len: usize, random: &mut Rng) -> Vec<Case> {
        let most = if matches!(self.kind, Kind::Segments | Kind::TopP) { 7_000_000 } else { 21_000_000 };
        let rows = ROWS.into_iter().filter(|rows| rows * len <= most && (*rows <= 3 || len <= 1 << 17));
        let shapes: Vec<_> = [1].into_iter().chain(rows).zip([len, len + 1].into_iter().cycle()).collect();
        let case = |(rows, len): (usize, usize)| {
            let size = self.kind.any_size(if rows > 3 { 9_000 } else { len }, random);
            self.kind.dense(self.types, [rows, len, size], random)
        };
        shapes.into_iter().map(case).collect()
    }

    /// Enough items for threads to share a row, along either axis.
    fn long(self, random: &mut Rng) -> Vec<Case> {
        let mut cases = self.each([[1, 900_001], [3, 300_000], [600, 1_500]], random);
        if self.is_gpu() {
            let sizes = if self.kind.is_top_k() { [2_048, 2_500_000] } else { [1, 5] };
            cases.extend(sizes.map(|size| self.kind.dense(self.types, [1, 5_000_003, size], random)));
        }
        for shape in [[200_001, 3], [64, 9_001], [5_000, 70]] {
            let keys = Keys::new(self.types, &[shape[1], shape[0]], random).laid_out(Layout::Transposed, random);
            cases.push(self.kind.on(keys, self.kind.any_size(shape[0], random), |_| Layout::Dense, random));
        }
        cases
    }

    /// The short columns of dense matrices, whose results lie side by side.
    fn columns(self, random: &mut Rng) -> Vec<Case> {
        let case = |len: usize| {
            let keys = Keys::new(self.types, &[len, random.usize(2..700)], random).along(Some(vec![0]));
            self.kind.on(keys, self.kind.any_size(len, random), |_| Layout::Dense, random)
        };
        [2, 9, 17, 33, 100, 256, 257].repeat(4).into_iter().map(case).collect()
    }

    /// What a GPU's other tunings change.
    fn middling(self, random: &mut Rng) -> Vec<Case> {
        let shapes =
            [[40, 100], [27, 700], [1, 3_001], [27, 5_000], [3, 20_011], [27, 40_003], [140, 9_001], [1, 600_001]];
        let mut cases = self.each([shapes; 2].concat(), random);
        cases.extend([[9_001, 5], [3, 30_000]].map(|shape| self.kind.any(self.types, &shape, 0, random)));
        cases
    }

    fn layouts(self, random: &mut Rng) -> Vec<Case> {
        let draw = |_| {
            let (shape, axis) = any_shape(60_000, random);
            self.kind.any(self.types, &shape, axis, random)
        };
        let mut cases: Vec<_> = (0..80).map(draw).collect();
        let odd: [&[usize]; 5] = [&[], &[0], &[0, 4], &[3, 0], &[2, 0, 3]];
        cases.extend(odd.repeat(4).into_iter().map(|shape| self.kind.any(self.types, shape, 0, random)));
        cases
    }

    /// Few blocks on every path. There are no guards, so that a stray read leaves its allocation.
    fn for_the_sanitizer(self, random: &mut Rng) -> Vec<Case> {
        let shapes = [
            [70, 9, 3],
            [9, 100, 7],
            [1, 2_000, 900],
            [3, 9_001, 50],
            [1, 40_003, 300],
            [2, 70_001, 2_100],
            [2, 33_000, 32_000],
        ];
        let case = |[rows, len, k]: [usize; 3]| {
            let size = if self.kind.is_top_k() { k } else { self.kind.any_size(len, random) };
            self.kind.dense(self.types, [rows, len, size], random).guarded(0)
        };
        shapes.into_iter().skip(if self.backend.is_variant() { 3 } else { 0 }).map(case).collect()
    }

    fn segmented(self, len: usize, offsets: Offsets, k: usize, random: &mut Rng) -> Case {
        let keys = Keys::new(self.types, &[len], random);
        let call = TopK::new(&keys, Extent::segments(offsets), k, random.bool(), [Layout::Dense; 2], random);
        Case { is_for_gpu: self.is_gpu(), ..Case::new(keys, call) }
    }

    /// Empty, tiny and giant segments, alone and together, with items before and after them.
    fn mixed_segments(self, random: &mut Rng) -> Vec<Case> {
        let (giant, edges) =
            (if self.is_gpu() { 3_000_001 } else { 400_001 }, EDGES.map(|len| [len, len + 1]).concat());
        let lists = [
            (vec![], vec![0, 3]),
            (vec![0; 300], vec![1, 40]),
            ((0..20_000).map(|_| random.usize(..4)).collect(), vec![1, 2, 5]),
            (pareto(3_000, 20_000, random), vec![1, 16, 33, 100]),
            (edges.clone(), vec![8, 32, 257, 2_049, 8_193, 20_000]),
            ([&pareto(200, 9_000, random)[..], &edges, &[giant, 70_001]].concat(), vec![16, 3_000]),
            (vec![0, giant, 2], vec![50, 100_000]),
        ];
        let mut cases = Vec::new();
        for (mut lengths, ks) in lists {
            for k in ks {
                random.shuffle(&mut lengths);
                let [first, after] = [(); 2].map(|()| any_k(3_000, random) - 1);
                let len = first + lengths.iter().sum::<usize>() + after;
                cases.push(self.segmented(len, offsets(first, &lengths, random), k, random));
            }
        }
        cases
    }

    /// Checked, the error names the first and nothing is written. Unchecked on a GPU, nothing but the outputs is.
    fn bad_offsets(self, random: &mut Rng) -> Vec<Case> {
        let mut cases = Vec::new();
        for ((len, values), checked) in
            bad_lists(random).into_iter().flat_map(|list| [(list.clone(), true), (list, false)])
        {
            let is_narrow = values.iter().all(|&offset| i32::try_from(offset).is_ok()) && random.bool();
            let (index, k) =
                (if is_narrow { IndexType::I32 } else { IndexType::I64 }, any_k(600_000 / values.len(), random));
            cases.push(self.segmented(
                len as usize,
                Offsets { values, index, stride: 1, checked },
                k.min(5_000),
                random,
            ));
        }
        cases
    }

    /// The CPU refuses such an entry of an array before it writes, and a GPU clamps it.
    fn out_of_range(self, random: &mut Rng) -> Vec<Case> {
        let mut cases = Vec::new();
        for (len, count) in [(9, 1), (200, 3), (3_001, 5), (40_003, 2), (3_001, 40)] {
            let shares = [-0.25, 1.5, f64::NAN, f64::INFINITY];
            for (share, whole) in shares.into_iter().zip([-1.0, len as f64, 4_294_967_297.0, -1e15]) {
                let keys = Keys::new(self.types, &[count, len], random);
                let [share, position, cut] = [(F32, share), (I64, whole), (I64, whole.min(0.0))]
                    .map(|(kind, stray)| Parameter::astray(kind, &[count], stray, random));
                let (method, value) = (pick(&METHODS, random), keys.key);
                let case = match self.kind {
                    Kind::Kth => Case::new(keys, Kth { descending: random.bool(), positions: position }),
                    Kind::TopP if random.bool() => Case::new(keys, TopP { p: share, k: None }),
                    Kind::TopP => Case::new(keys, TopP { p: Parameter::Known(vec![0.9]), k: Some(cut) }),
                    _ => Case::new(keys, Quantiles { method, ignores_nan: true, value, outputs: 4, q: Some(share) }),
                };
                cases.push(Case { is_for_gpu: self.is_gpu(), ..case });
            }
        }
        cases
    }
}
