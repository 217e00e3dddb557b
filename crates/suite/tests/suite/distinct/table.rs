//! Seeded tables whose rows repeat and tie in chosen ways.

use fastrand::Rng;
use ordina_core::{KeyClass, KeyType};
use ordina_suite::patterns::{Pattern, mix};

/// A way to fill a column.
#[derive(Clone, Copy, Debug)]
pub enum Cells {
    Drawn(Pattern),
    /// This many neighbouring bit patterns from the first on, wrapping round.
    Adjacent(u64, u64),
    /// No bit, one bit or all bits set, and the two patterns at which the sign changes.
    Extremes,
    /// Neighbours, which share their top bits, and a few distant keys that make their range wide.
    Crowded,
    /// Keys that differ only in their top half.
    Lofty,
    /// The rows of an identity matrix.
    Identity,
}

/// Rows are picked from a stock of originals.
#[derive(Clone, Copy, Debug)]
pub struct Table {
    pub len: usize,
    /// The size of the stock. With `len` or more, each row is an original of its own, unless it is in a run.
    pub stock: usize,
    /// A row repeats the one before it this many times on average.
    pub run: usize,
    /// This many leading columns have only that many forms among them, so later columns settle their ties.
    pub prefix: (usize, usize),
    /// Whether equal items differ in their bits where they can.
    pub twins: bool,
    pub seed: u64,
}

impl Table {
    pub fn new(len: usize, stock: usize, random: &mut Rng) -> Self {
        Self { len, stock: stock.max(1), run: 0, prefix: (0, 1), twins: random.u8(..4) > 0, seed: random.u64(..) }
    }

    /// The bits of the items, row by row.
    pub fn cells(&self, columns: &[(KeyType, Cells)]) -> Vec<u64> {
        let (random, width) = (&mut Rng::with_seed(self.seed), columns.len());
        let (mut cells, mut original) = (Vec::with_capacity(self.len * width), 0);
        for row in 0..self.len {
            if self.run == 0 || random.usize(..=self.run) == 0 {
                original = if self.stock >= self.len { row } else { random.usize(..self.stock) };
            }
            cells.extend(columns.iter().enumerate().map(|(column, &(key, kind))| {
                let form = if column < self.prefix.0 { original % self.prefix.1 } else { original };
                let bits = self.item(key, kind, form, column, width) & u64::MAX >> (64 - key.bits());
                if self.twins { twin(key, bits, random) } else { bits }
            }));
        }
        cells
    }

    fn item(&self, key: KeyType, kind: Cells, form: usize, column: usize, width: usize) -> u64 {
        let (seed, top) = (mix(self.seed ^ column as u64), 1u64 << (key.bits() - 1));
        let random = mix(seed.wrapping_add(form as u64));
        match kind {
            Cells::Drawn(pattern) => pattern.draw(key, seed, form, self.stock.max(self.prefix.1)),
            Cells::Adjacent(first, count) => first.wrapping_add(random % count),
            Cells::Extremes => [0, 1, top - 1, top, u64::MAX - 1, u64::MAX][random as usize % 6],
            Cells::Crowded if random.is_multiple_of(64) => mix(random),
            Cells::Crowded => top / 4 + form as u64,
            Cells::Lofty => (form as u64) << (key.bits() / 2),
            Cells::Identity => (form % width == column).into(),
        }
    }
}

/// Any bits that tie with `bits`.
fn twin(key: KeyType, bits: u64, random: &mut Rng) -> u64 {
    let top = 1u64 << (key.bits() - 1);
    match (key.class(), bits & (top - 1)) {
        (KeyClass::Bool, _) if bits != 0 => random.u64(1..256),
        (KeyClass::Float { .. }, 0) => random.u64(..) & top,
        (KeyClass::Float { infinity }, magnitude) if magnitude > infinity => {
            random.u64(..) & top | random.u64(infinity + 1..top)
        }
        _ => bits,
    }
}
