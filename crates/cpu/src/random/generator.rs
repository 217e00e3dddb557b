//! The random bits behind the permutations, as `docs/random.md` defines them.

use std::cmp::Ordering;

use ordina_core::{Philox, Purpose, Seed};

use super::Tuning;
use crate::base::{BLOCK, InstructionSet, vectorized};

const LOW: u64 = u32::MAX as u64;

/// Room for the first words of a block of items, which need not start with a whole quad.
pub(super) type Quads = [[u64; 2]; BLOCK / 4 + QUADS_AT_ONCE];

/// Quads are drawn two whole vectors at a time.
const QUADS_AT_ONCE: usize = 16;

pub(super) const NO_QUADS: Quads = [[0; 2]; _];

/// Gives each item an endless key of 32-bit words. Four neighbouring items, a quad, draw theirs together.
#[derive(Clone, Copy)]
pub(super) struct Generator {
    key: Philox,
    word_mask: u32,
    pub isa: InstructionSet,
}

impl Generator {
    /// For permutations of `len`.
    ///
    /// # Safety
    /// A seed in an array is readable.
    pub unsafe fn new(seed: Seed, len: u64, purpose: Purpose, tuning: &Tuning) -> Self {
        let seed = match seed {
            Seed::Value(value) => value,
            // SAFETY: the address is that of a readable seed, which the job's check found aligned.
            Seed::In(address) => unsafe { *address },
        };
        Self { key: Philox::new(seed, len, purpose), word_mask: tuning.word_mask, isa: tuning.isa }
    }

    /// The words of each quad, in pairs.
    #[inline(always)]
    fn quads<const N: usize>(self, quads: [u64; N], depth: u32) -> [[u64; 2]; N] {
        let drawn = self.key.draw(quads.map(|quad| [quad, quad >> 32, depth.into(), 0]));
        let mask = u64::from(self.word_mask) * (LOW + 2);
        drawn.map(|x| [(x[0] & LOW | x[1] << 32) & mask, (x[2] & LOW | x[3] << 32) & mask])
    }

    #[inline(always)]
    pub fn word(self, item: u64, depth: u32) -> u64 {
        let [[first, second]] = self.quads([item / 4], depth);
        (if item & 2 == 0 { first } else { second }) >> (item % 2 * 32) & LOW
    }

    /// The first words of `count` items from `start` on, which are at most a block.
    pub fn first_words(self, start: u64, count: usize, quads: &mut Quads) -> &[u32] {
        let skipped = (start % 4) as usize;
        let drawn = &mut quads[..(skipped + count).div_ceil(4).next_multiple_of(QUADS_AT_ONCE)];
        vectorized!(self.isa, {
            for (at, pair) in drawn.as_chunks_mut().0.iter_mut().enumerate() {
                let quad = start / 4 + 2 * at as u64;
                *pair = self.quads([quad, quad + 1], 0);
            }
        });
        // SAFETY: any bits are words. Ordina's targets are little-endian, so they come in order.
        &(unsafe { quads.align_to::<u32>() }).1[skipped..][..count]
    }

    /// The order of two items' whole keys.
    #[inline(never)]
    pub fn compare(self, item: u64, other: u64) -> Ordering {
        let mut orders =
            (0..).take_while(|_| item != other).map(|depth| self.word(item, depth).cmp(&self.word(other, depth)));
        orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
    }
}
