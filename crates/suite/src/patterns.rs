//! Seeded inputs, shared by the tests and the benchmarks.

use ordina_core::{KeyClass, KeyType};
use rayon::prelude::*;

/// A way to draw keys. Each one works for every key type and length.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pattern {
    /// Integers with every bit random; floats spread evenly over `[0, 1)`.
    Uniform,
    /// Every bit random, so floats include NaNs with payloads, infinities and subnormals.
    RandomBits,
    /// A bell curve: standard for floats, and scaled to a sixteenth of the range for integers.
    Normal,
    /// `exp(2 * normal)`, a long tail to the right.
    LogNormal,
    /// The AND of three random words: few bits are set, at every scale.
    SparseBits,
    /// Whole numbers below this bound.
    Below(u64),
    /// This many distinct keys, scattered over the type's range.
    FewValues(u64),
    /// Zipf-distributed draws from 2^22 scattered keys.
    Zipf,
    /// Tight clusters of about 24 keys, scattered over the type's range: only their lowest bits tell them apart.
    Clusters,
    /// One key.
    Constant,
    /// Ascending.
    Sorted,
    /// Descending.
    Reversed,
    /// Ascending, with one key in a hundred replaced at random.
    NearlySorted,
    /// A 13-bit screen tile above the bits of an f32 depth, as in Gaussian splatting. Narrow keys keep the depth.
    Splats,
    /// Graph edges: a source above bit 32 and a target below it, both under 2^20.
    Edges,
    /// Half normal, half from the type's corners: both zeros, NaNs of both signs, infinities and extremes.
    Corners,
    /// A language model's scores: coarse enough to tie, with long runs masked to -inf and a rare corner. Which share is
    /// masked depends on the seed.
    Logits,
    /// Integers near each other, with one in 3,000 further off on either side. Where they lie and how far they spread,
    /// up to 33 bits, depends on the seed.
    Strays,
}

impl Pattern {
    /// One of each kind, but for [`Self::Logits`], which is meant for rows, and [`Self::Strays`].
    pub const ALL: [Self; 18] = [
        Self::Uniform,
        Self::RandomBits,
        Self::Normal,
        Self::LogNormal,
        Self::SparseBits,
        Self::Below(256),
        Self::Below(1 << 24),
        Self::FewValues(5),
        Self::FewValues(20_000),
        Self::Zipf,
        Self::Clusters,
        Self::Constant,
        Self::Sorted,
        Self::Reversed,
        Self::NearlySorted,
        Self::Splats,
        Self::Edges,
        Self::Corners,
    ];

    /// Fills `bytes` with keys of type `key`.
    pub fn fill(self, key: KeyType, seed: u64, bytes: &mut [u8]) {
        let width = key.bytes();
        let len = bytes.len() / width;
        let seed = mix(seed);
        bytes.par_chunks_exact_mut(width).enumerate().with_min_len(1 << 14).for_each(|(index, item)| {
            item.copy_from_slice(&self.draw(key, seed, index, len).to_le_bytes()[..width]);
        });
    }

    /// The bits of key `index` of `len`. Bits above the key's width are to be dropped.
    pub fn draw(self, key: KeyType, seed: u64, index: usize, len: usize) -> u64 {
        let random = mix(seed.wrapping_add(index as u64));
        let ramp = |step: usize| from_fraction(key, step as f64 / len as f64);
        let scattered = |id: u64| from_fraction(key, fraction(mix(!seed ^ id)));
        match self {
            Self::Uniform if key.is_float() => from_number(key, fraction(random)),
            Self::Uniform if key == KeyType::Bool => random & 1,
            Self::Uniform | Self::RandomBits => random,
            Self::Normal if key.is_float() => from_number(key, normal(random)),
            Self::Normal => from_fraction(key, 0.5 + normal(random) / 16.0),
            Self::LogNormal => from_number(key, (2.0 * normal(random)).exp() * if key.is_float() { 1.0 } else { 1e4 }),
            Self::SparseBits => random & mix(random) & mix(!random),
            Self::Below(bound) => from_number(key, (random % bound) as f64),
            Self::FewValues(count) => scattered(random % count),
            Self::Zipf => scattered((22.0 * fraction(random)).exp2() as u64),
            Self::Clusters => scattered(random % (len as u64 / 24 + 1)) ^ random >> 60,
            Self::Constant => scattered(0),
            Self::NearlySorted if random.is_multiple_of(100) => from_fraction(key, fraction(random)),
            Self::Sorted | Self::NearlySorted => ramp(index),
            Self::Reversed => ramp(len - 1 - index),
            Self::Splats => {
                let tile = (fraction(random).powi(2) * 8160.0) as u64;
                let depth = 0.2 * (6.0 * fraction(mix(random))).exp() as f32;
                tile << 32 | u64::from(depth.to_bits())
            }
            Self::Edges => random & 0x000f_ffff_000f_ffff,
            Self::Corners if random & 1 == 0 => corner(key, random >> 1),
            Self::Corners => Self::Normal.draw(key, !seed, index, len),
            Self::Strays => {
                let (width, origin) = (mix(seed) % 33, (mix(!seed) as i64 >> (seed % 64)) as u64);
                let shift = if random.is_multiple_of(3_000) { mix(random) % 64 } else { 63 - width };
                origin.wrapping_add((random as i64 >> shift) as u64)
            }
            Self::Logits if random.is_multiple_of(997) => corner(key, mix(random)),
            Self::Logits if mix(!seed ^ (index / (len / 23 + 1)) as u64) % 8 <= seed % 8 => {
                from_number(key, f64::NEG_INFINITY)
            }
            Self::Logits => from_number(key, (normal(random) * 48.0).round() / if key.is_float() { 16.0 } else { 1.0 }),
        }
    }
}

/// SplitMix64's output function: a bijection whose outputs look independent.
pub fn mix(x: u64) -> u64 {
    let x = x.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ (x >> 31)
}

fn fraction(random: u64) -> f64 {
    (random >> 11) as f64 / (1u64 << 53) as f64
}

/// The Box-Muller transform.
fn normal(random: u64) -> f64 {
    (-2.0 * (1.0 - fraction(random)).ln()).sqrt() * (std::f64::consts::TAU * fraction(mix(random))).cos()
}

/// The bits of `number` as a key. Those above the key's width are to be dropped.
pub fn from_number(key: KeyType, number: f64) -> u64 {
    match key {
        KeyType::F16 => half::f16::from_f64(number).to_bits().into(),
        KeyType::Bf16 => half::bf16::from_f64(number).to_bits().into(),
        KeyType::F32 => (number as f32).to_bits().into(),
        KeyType::F64 => number.to_bits(),
        _ => number as i64 as u64,
    }
}

/// The key that lies `fraction` of the way through the type's range, which for floats is -1,000 to 1,000.
fn from_fraction(key: KeyType, fraction: f64) -> u64 {
    let unsigned = (fraction * (u64::MAX as f64)) as u64 >> (64 - key.bits());
    match key.class() {
        KeyClass::Bool => (fraction >= 0.5).into(),
        KeyClass::Unsigned => unsigned,
        KeyClass::Signed => unsigned ^ 1 << (key.bits() - 1),
        KeyClass::Float { .. } => from_number(key, fraction * 2000.0 - 1000.0),
    }
}

fn corner(key: KeyType, random: u64) -> u64 {
    let top = 1u64 << (key.bits() - 1);
    let edge = if let KeyClass::Float { infinity } = key.class() { infinity } else { top / 2 };
    let magnitudes = [0, 0, 1, edge - 1, edge, edge + 1, edge | mix(random) & (top - 1), top - 1];
    magnitudes[(random >> 1) as usize % magnitudes.len()] | if random & 1 == 0 { 0 } else { top }
}
