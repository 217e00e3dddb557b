//! The positions that `kth` and the quantiles want, and the results that they make of the items there.

use std::ops::Range;

use ordina_core::{KeyType, Neighbours, Ranks, SelectJob, interpolate};

use crate::base::{BLOCK, Column, InstructionSet, blocks, store, vectorized};

/// For one target in each of up to `N` rows: the bits of its lower and upper neighbour, their indices, and the bits of
/// its fraction.
pub(super) struct Picks<const N: usize> {
    pub keys: [[u64; N]; 2],
    pub indices: [[u64; N]; 2],
    pub fractions: [u64; N],
}

impl<const N: usize> Picks<N> {
    pub fn new() -> Self {
        Self { keys: [[0; N]; 2], indices: [[0; N]; 2], fractions: [0; N] }
    }
}

pub(super) struct Results<'a> {
    ranks: &'a Ranks,
    isa: InstructionSet,
    pub key: KeyType,
    pub len: usize,
    rows: usize,
}

impl<'a> Results<'a> {
    /// # Safety
    /// The job's arrays are valid host memory for as long as this is in use.
    pub unsafe fn new(job: &SelectJob, ranks: &'a Ranks, isa: InstructionSet) -> Self {
        Self { ranks, isa, key: job.order.key(), len: job.len, rows: job.rows }
    }

    /// The number of targets.
    pub fn count(&self) -> usize {
        self.ranks.count
    }

    /// Whether a row's NaNs must be counted.
    pub fn has_nans(&self) -> bool {
        self.ranks.quantile.is_some() && self.key.is_float()
    }

    pub fn has_indices(&self) -> bool {
        !self.ranks.indices.is_null()
    }

    /// The positions for a target, in a row that has so many NaNs.
    pub fn neighbours(&self, target: usize, nans: usize) -> Neighbours {
        assert!(target < self.count());
        // SAFETY: the job has that target.
        let target = self.ranks.domain(self.len).clamp(unsafe { self.ranks.targets.read(target) });
        let exactly = Neighbours { lower: target as usize, upper: target as usize, fraction: 0.0 };
        self.ranks.quantile.map_or(exactly, |quantile| quantile.neighbours(target, self.len, nans))
    }

    /// Writes one target's results, and spoils the picks.
    ///
    /// # Safety
    /// The job has that target and those rows, and nothing else writes their results.
    pub unsafe fn write<const N: usize>(&self, target: usize, rows: Range<usize>, picks: &mut Picks<N>) {
        let (Picks { keys: [lower, upper], indices, fractions }, len) = (picks, rows.len());
        if self.ranks.quantile.is_some() && self.ranks.value.is_float() {
            self.interpolate(&mut lower[..len], upper, fractions);
        }
        // SAFETY: the caller has those results to itself.
        unsafe {
            self.store(
                target * self.rows + rows.start,
                [lower, &indices[0], &indices[1], fractions].map(|it| &it[..len]),
            )
        }
    }

    /// Writes every result of rows that have no keys.
    ///
    /// # Safety
    /// Nothing else writes them.
    pub unsafe fn write_empty(&self) {
        for part in blocks(0..self.rows * self.count()) {
            let (nans, zeros) = ([self.ranks.value.from_f64(f64::NAN); BLOCK], [0; BLOCK]);
            // SAFETY: the part is among the job's results.
            unsafe { self.store(part.start, [&nans, &zeros, &zeros, &zeros].map(|it| &it[..part.len()])) };
        }
    }

    /// Writes values, lower indices, upper indices and fractions from `start` on, to those outputs that the job has.
    unsafe fn store(&self, start: usize, columns: [&[u64]; 4]) {
        let Ranks { values, value, indices, upper_indices, index, fractions, count, .. } = *self.ranks;
        let outputs = [
            (values, value.bytes()),
            (indices, index.bytes()),
            (upper_indices, index.bytes()),
            (fractions, size_of::<f64>()),
        ];
        for (from, (address, width)) in columns.into_iter().zip(outputs).filter(|(_, (address, _))| !address.is_null())
        {
            // SAFETY: each output has a result for each target and row.
            unsafe { store(self.isa, from, Column::new(address, width, count * self.rows).skip(start)) };
        }
    }

    /// Replaces each of `lower` with its quantile. The thread must not flush subnormals.
    fn interpolate(&self, lower: &mut [u64], upper: &[u64], fractions: &[u64]) {
        #[inline(always)]
        fn each(lower: &mut [u64], upper: &[u64], fractions: &[u64], quantile: impl Fn(u64, u64, f64) -> u64) {
            for ((lower, &upper), &fraction) in lower.iter_mut().zip(upper).zip(fractions) {
                *lower = quantile(*lower, upper, f64::from_bits(fraction));
            }
        }
        let (key, value, is_mean) = (self.key, self.ranks.value, self.ranks.quantile.is_some_and(|it| it.is_mean));
        // The hardware converts the usual types, whose short rows would otherwise take longer here than to sort.
        let widen = |bits: u64| f64::from(f32::from_bits(bits as u32));
        let narrow = |it: f64| if it.is_nan() { KeyType::F32.from_f64(f64::NAN) } else { (it as f32).to_bits().into() };
        vectorized!(
            self.isa,
            match (key, value) {
                (KeyType::F32, KeyType::F32) => {
                    each(lower, upper, fractions, |a, b, t| narrow(interpolate(widen(a), widen(b), t, is_mean)))
                }
                (KeyType::F64, _) => each(lower, upper, fractions, |a, b, t| {
                    KeyType::F64.from_f64(interpolate(f64::from_bits(a), f64::from_bits(b), t, is_mean))
                }),
                _ => each(lower, upper, fractions, |a, b, t| {
                    value.from_f64(interpolate(key.to_f64(a), key.to_f64(b), t, is_mean))
                }),
            }
        );
    }
}
