//! Some positions of a lazy permutation: the Feistel network that `docs/random.md` defines.

use ordina_core::{LazyJob, Purpose};

use super::Tuning;
use super::generator::Generator;
use super::output::Output;
use crate::base::{BLOCK, InstructionSet, Team, blocks, for_each_chunk, vectorized};

const ROUNDS: usize = 12;

#[derive(Clone, Copy)]
struct Cipher {
    keys: [[u32; 2]; ROUNDS / 2],
    low_bits: u32,
    highs: u32,
    isa: InstructionSet,
}

/// The finaliser of MurmurHash3.
#[inline(always)]
fn mix(x: u32) -> u32 {
    let x = (x ^ x >> 16).wrapping_mul(0x85EB_CA6B);
    let x = (x ^ x >> 13).wrapping_mul(0xC2B2_AE35);
    x ^ x >> 16
}

impl Cipher {
    /// Enciphers up to a block of positions. Each round takes all of them, so that no vector waits for another.
    fn apply(self, positions: &mut [u64]) {
        let (Self { low_bits, highs, .. }, shift) = (self, u32::BITS - self.low_bits);
        let [high, low] = &mut [[0u32; BLOCK]; 2];
        let (high, low, low_mask) = (&mut high[..positions.len()], &mut low[..positions.len()], u32::MAX >> shift);
        vectorized!(self.isa, {
            for ((high, low), &position) in high.iter_mut().zip(&mut *low).zip(&*positions) {
                (*high, *low) = ((position >> low_bits) as u32, position as u32 & low_mask);
            }
            for [first, second] in self.keys {
                for (low, &high) in low.iter_mut().zip(&*high) {
                    *low = low.wrapping_add(mix(high ^ first) >> shift) & low_mask;
                }
                for (high, &low) in high.iter_mut().zip(&*low) {
                    let sum = high.wrapping_add(((u64::from(mix(low ^ second)) * u64::from(highs)) >> 32) as u32);
                    *high = sum.min(sum.wrapping_sub(highs));
                }
            }
            for ((&high, &low), position) in high.iter().zip(&*low).zip(positions) {
                *position = u64::from(high) << low_bits | u64::from(low);
            }
        });
    }

    /// Enciphers each position until it is below `len` again.
    fn walk(self, positions: &mut [u64], len: u64) {
        self.apply(positions);
        if positions.iter().all(|&position| position < len) {
            return;
        }
        let (mut places, mut strays) = (std::array::from_fn::<_, BLOCK, _>(|at| at), [0; BLOCK]);
        let mut count = positions.len();
        strays[..count].copy_from_slice(positions);
        while count > 0 {
            for at in 0..std::mem::take(&mut count) {
                positions[places[at]] = strays[at];
                (places[count], strays[count]) = (places[at], strays[at]);
                count += usize::from(strays[at] >= len);
            }
            self.apply(&mut strays[..count]);
        }
    }
}

/// Writes the job's positions, on the caller's rayon pool. It allocates nothing.
///
/// # Safety
/// As for [`ordina_core::Backend::run`].
pub unsafe fn lazy_randperm(job: &LazyJob, tuning: &Tuning) {
    let (LazyJob { len, start, count, .. }, output) = (*job, Output::new(job.output, [1, job.count], tuning.isa));
    // SAFETY: a seed in an array is one of the job's arrays, which stay valid.
    let (random, (low_bits, highs)) = (unsafe { Generator::new(job.seed, len, Purpose::Lazy, tuning) }, job.halves());
    let keys = std::array::from_fn(|pair| [0, 1].map(|which| random.word(2 * pair as u64 + which, 0) as u32));
    let cipher = Cipher { keys, low_bits, highs, isa: tuning.isa };
    for_each_chunk(Team::without_memory(tuning.threads(count)), count, &|chunk| {
        for block in blocks(chunk) {
            let positions = &mut [0; BLOCK][..block.len()];
            positions.iter_mut().zip(start + block.start as u64..).for_each(|(position, own)| *position = own);
            cipher.walk(positions, len);
            // SAFETY: the output has `count` places, and each task writes only its own chunk of them.
            unsafe { output.skip(0, block.start).write(positions, u64::MAX) };
        }
    });
}
