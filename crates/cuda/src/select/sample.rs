//! How to take a bound from a sample so that it almost surely admits enough items, and how many it may admit.

use crate::launch::argument::mirrored;
use crate::sort::Tuning;

/// The most items that each thread draws. Mirrors `HELD` in `kernels/select/bound.cuh`.
pub const HELD: usize = 8;

mirrored! {
    #[derive(Default)]
    pub struct Sample {
        seed: u32,
        bits: u32,
        rank: u32,
        slack: u32,
        run_bits: u32,
    }
}

impl Sample {
    /// A sample of `size` out of `len` items, for the first `k`, and the most that its bound is likely to admit. There
    /// is none if that is all of them. `size` is a power of two.
    pub fn new(size: usize, len: usize, k: usize, tuning: &Tuning) -> Option<(Self, usize)> {
        // The number of draws among any items is nearly Poisson, so its square root has a deviation of a half.
        let safely_above = |count: f64| (count.sqrt() + f64::from(tuning.topk.margin) / 20.0).powi(2);
        let step = len as f64 / size as f64;
        let rank = safely_above(k as f64 / step).ceil() as usize;
        // It lets the first histogram suffice, mostly.
        let slack = rank.isqrt() + 1;
        let most = (safely_above((rank + slack + 1) as f64) * step).ceil() as usize;
        let (seed, bits) = (tuning.seed() as u32, size.ilog2());
        (most < len).then_some((Self { seed, bits, rank: rank as u32, slack: slack as u32, run_bits: 0 }, most))
    }

    /// The sample for when this many blocks each draw one. Then their trips to memory matter, and one miss does not.
    pub fn for_blocks(self, blocks: usize, tuning: &Tuning) -> Self {
        Self { run_bits: if 2 * blocks >= tuning.multiprocessors { 2 } else { 0 }, ..self }
    }
}
