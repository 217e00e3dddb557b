//! The keys of a selection or a search: their layout, and the lines that fill it.

use fastrand::Rng;
use ordina_core::{IndexType, KeyClass, KeyType};
use ordina_suite::oracle;
use ordina_suite::patterns::{Pattern, from_number, mix};

use super::{Types, pick};
use crate::guarded::{Margins, Slot};
use crate::layout::{Layout, Placed};

/// The lines repeat once they have this many items in all and have had every fill, which spares the oracle.
const DISTINCT_ITEMS: usize = 1 << 18;

/// A way to draw a line.
#[derive(Clone, Copy, Debug)]
pub enum Fill {
    Drawn(Pattern),
    /// A ramp that starts again after so many items.
    Periodic(usize),
    /// All but one item in a few hundred are -inf.
    Masked,
    /// Like probabilities: a few are large, and the rest have all magnitudes.
    Softmax,
    /// Zeros, subnormals and the least normal numbers, of both signs.
    Tiny,
    /// So many items in 64 are NaN.
    Nans(u64),
}

impl Fill {
    /// One of each kind, in a random order.
    fn all(random: &mut Rng) -> Vec<Self> {
        let periods = [pick(&[2, 3, 32], random), pick(&[128, 256, 1_024, 4_096], random)].map(Self::Periodic);
        let others = [Self::Drawn(Pattern::Logits), Self::Masked, Self::Softmax, Self::Softmax, Self::Tiny];
        let mut all =
            [&Pattern::ALL.map(Self::Drawn)[..], &periods, &others, &[Self::Nans(40), Self::Nans(64)]].concat();
        random.shuffle(&mut all);
        all
    }

    fn draw(self, key: KeyType, seed: u64, at: usize, len: usize) -> u64 {
        let (random, normal) = (mix(!seed ^ at as u64), |key| Pattern::Normal.draw(key, seed, at, len));
        let least_normal =
            if let KeyClass::Float { infinity } = key.class() { 1 << infinity.trailing_zeros() } else { 4 };
        match self {
            Self::Drawn(pattern) => pattern.draw(key, seed, at, len),
            Self::Periodic(period) => Pattern::Sorted.draw(key, seed, at % period, period),
            Self::Masked if !random.is_multiple_of(300) => from_number(key, f64::NEG_INFINITY),
            Self::Softmax => from_number(key, (3.0 * f64::from_bits(normal(KeyType::F64))).exp() / 90.0),
            Self::Tiny => (random % (2 * least_normal)) >> (mix(random) % 12) | random >> 63 << (key.bits() - 1),
            Self::Nans(share) if random % 64 < share => u64::MAX >> (65 - key.bits() - (random >> 63) as u32),
            Self::Masked | Self::Nans(_) => normal(key),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Keys {
    pub key: KeyType,
    /// The type of the call's indices.
    pub index: IndexType,
    pub placed: Placed,
    /// The axes that a line runs along, or `None` for all.
    pub axes: Option<Vec<isize>>,
    /// If each line is sorted, whether it descends.
    pub sorted: Option<bool>,
    /// It decides the contents of every input, and no layout.
    pub seed: u64,
    pub margins: Margins,
    /// The lines take these in turn.
    pub fills: Vec<Fill>,
}

/// The bits of the keys, line by line in row-major order.
pub struct Lines {
    pub count: usize,
    /// Those after these repeat them.
    pub distinct: Vec<Vec<u64>>,
}

impl Lines {
    /// Each line, with what `work` makes of it.
    pub fn each<T>(&self, work: impl Fn(&[u64]) -> T, mut visit: impl FnMut(usize, &[u64], &T)) {
        let worked: Vec<_> = self.distinct.iter().map(|line| (line, work(line))).collect();
        (0..self.count).zip(worked.iter().cycle()).for_each(|(row, (line, result))| visit(row, line, result));
    }
}

/// The input position of each sorted key.
pub fn argsort(key: KeyType, line: &[u64], descending: bool) -> Vec<usize> {
    let bytes: Vec<_> = line.iter().flat_map(|bits| bits.to_le_bytes().into_iter().take(key.bytes())).collect();
    oracle::argsort(key, &bytes, descending, None)
}

impl Keys {
    /// Dense lines along the last axis.
    pub fn new((key, index): Types, shape: &[usize], random: &mut Rng) -> Self {
        let placed = Placed::new(shape, key.bytes(), Layout::Dense, false, random);
        let (seed, margins, fills) = (random.u64(..), Margins::new(random), Fill::all(random));
        Self { key, index, placed, axes: Some(vec![-1]), sorted: None, seed, margins, fills }
    }

    pub fn along(self, axes: Option<Vec<isize>>) -> Self {
        Self { axes, ..self }
    }

    pub fn laid_out(self, layout: Layout, random: &mut Rng) -> Self {
        Self { placed: Placed::new(&self.placed.shape, self.key.bytes(), layout, false, random), ..self }
    }

    /// The axis of a call that takes only one, unless it flattens or the keys have none.
    pub fn axis(&self) -> Option<usize> {
        Some(self.axes.as_ref()?[0].checked_rem_euclid(self.placed.shape.len() as isize)? as usize)
    }

    /// The axes that a line runs along, or else the others.
    fn part(&self, is_along: bool) -> Placed {
        let (Placed { shape, strides, item_bytes }, rank) = (&self.placed, self.placed.shape.len() as isize);
        let is_named = |axis| self.axes.as_ref().is_none_or(|axes| axes.iter().any(|it| it.rem_euclid(rank) == axis));
        let axes = (0..rank).filter(|&axis| is_named(axis) == is_along).map(|axis| axis as usize);
        let (shape, strides) = axes.map(|axis| (shape[axis], strides[axis])).unzip();
        Placed { shape, strides, item_bytes: *item_bytes }
    }

    /// The shape without the axes of a line.
    pub fn outer_shape(&self) -> Vec<usize> {
        self.part(false).shape
    }

    pub fn rows(&self) -> usize {
        self.outer_shape().iter().product()
    }

    pub fn len(&self) -> usize {
        self.part(true).shape.iter().product()
    }

    /// Line number `row`, which starts anew with the next fill at each of `cuts`.
    pub fn line(&self, row: usize, len: usize, cuts: &[usize]) -> Vec<u64> {
        let (ends, mut line) = ([&[0], cuts, &[len]].concat(), Vec::with_capacity(len));
        for (turn, ends) in (row..).zip(ends.windows(2)) {
            let (fill, seed, len) =
                (self.fills[turn % self.fills.len()], mix(mix(self.seed) ^ turn as u64), ends[1] - ends[0]);
            line.extend((0..len).map(|at| fill.draw(self.key, seed, at, len) & u64::MAX >> (64 - self.key.bits())));
        }
        match self.sorted {
            Some(descending) => argsort(self.key, &line, descending).into_iter().map(|at| line[at]).collect(),
            None => line,
        }
    }

    pub fn draw(&self, cuts: &[usize]) -> (Slot, Lines) {
        let (count, len, width) = (self.rows(), self.len(), self.key.bytes());
        let distinct = count.min((DISTINCT_ITEMS / len.max(1)).max(self.fills.len()) | 1);
        let mut lines = Lines { count, distinct: (0..distinct).map(|row| self.line(row, len, cuts)).collect() };
        let mut slot = self.margins.slot("keys", self.placed.bytes() / width, width);
        let ([starts, steps], memory) =
            ([false, true].map(|it| self.part(it).positions(None)), slot.before.inside_mut());
        for (start, line) in starts.iter().zip(lines.distinct.iter().cycle()) {
            for (step, bits) in steps.iter().zip(line) {
                memory[start + step..][..width].copy_from_slice(&bits.to_le_bytes()[..width]);
            }
        }
        // A broadcast array cannot hold them all.
        if self.placed.strides.contains(&0) {
            let line = |start| steps.iter().map(|step| oracle::bits(&memory[start + step..][..width])).collect();
            lines.distinct = starts.into_iter().map(line).collect();
        }
        (slot, lines)
    }
}
