//! Philox4x32-10, of Salmon, Moraes, Dror and Shaw, which draws the bits of the random permutations.

/// Which kind of permutation the bits are for. Each has its own.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum Purpose {
    Exact = 1,
    Lazy = 2,
}

/// A key of the generator. `kernels/random/philox.cuh` is the same on a GPU.
#[derive(Clone, Copy, Debug)]
pub struct Philox([u32; 2]);

impl Philox {
    /// The number of its rounds.
    pub const ROUNDS: usize = 10;

    /// What a round multiplies the first and the third word by.
    pub const MULTIPLIERS: [u32; 2] = [0xD251_1F53, 0xCD9E_8D57];

    /// The key for permutations of `len`.
    pub fn new(seed: u64, len: u64, purpose: Purpose) -> Self {
        let [[low, high, ..]] = Self([seed as u32, (seed >> 32) as u32]).draw([[len, len >> 32, 0, purpose as u64]]);
        Self([low as u32, high as u32])
    }

    /// What a round mixes in.
    #[inline(always)]
    pub fn round_key(self, round: usize) -> [u32; 2] {
        let stepped = |word: u32, step: u32| word.wrapping_add(step.wrapping_mul(round as u32));
        [stepped(self.0[0], 0x9E37_79B9), stepped(self.0[1], 0xBB67_AE85)]
    }

    /// The four words for each counter. They go in step, so that each works while the others wait for their products.
    ///
    /// Each word is the low half of a `u64`, and the high half may hold anything. Vectors multiply just such lanes.
    #[inline(always)]
    pub fn draw<const N: usize>(self, mut counters: [[u64; 4]; N]) -> [[u64; 4]; N] {
        const LOW: u64 = u32::MAX as u64;
        let multipliers = Self::MULTIPLIERS.map(u64::from);
        for round in 0..Self::ROUNDS {
            let [low, high] = self.round_key(round);
            for x in &mut counters {
                let (first, second) = ((x[0] & LOW) * multipliers[0], (x[2] & LOW) * multipliers[1]);
                *x = [second >> 32 ^ x[1] ^ u64::from(low), second, first >> 32 ^ x[3] ^ u64::from(high), first];
            }
        }
        counters
    }
}
