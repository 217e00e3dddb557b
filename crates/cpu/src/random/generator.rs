//! The random bits behind the permutations, as `docs/random.md` defines them.

use std::cmp::Ordering;

use ordina_core::{Philox, Purpose, Seed};

use super::Tuning;
use crate::base::{BLOCK, InstructionSet, vectorized};

const LOW: u64 = u32::MAX as u64;

/// Room for the first words of a block of items, which need not start with a whole quad.
pub(super) type Quads = [[u64; 2]; BLOCK / 4 + QUADS_AT_ONCE];

/// Quads are drawn four whole vectors at a time.
const QUADS_AT_ONCE: usize = 32;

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
        match self.isa.level() {
            // SAFETY: holding `isa` proves that the CPU has AVX-512.
            #[cfg(target_arch = "x86_64")]
            crate::base::Level::Avx512 => unsafe { self.draw_with_avx512(start / 4, drawn) },
            _ => vectorized!(self.isa, {
                for (at, pair) in drawn.as_chunks_mut().0.iter_mut().enumerate() {
                    let quad = start / 4 + 2 * at as u64;
                    *pair = self.quads([quad, quad + 1], 0);
                }
            }),
        }
        // SAFETY: any bits are words. Ordina's targets are little-endian, so they come in order.
        &(unsafe { quads.align_to::<u32>() }).1[skipped..][..count]
    }

    /// Fills `to` with the first words of the quads from `first` on.
    ///
    /// Multiplications and shifts share one port, so a product's high half is moved by a shuffle instead. The compiler
    /// would undo that if it saw the pattern. On Ice Lake, it takes a third off.
    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx512f,avx512bw")]
    fn draw_with_avx512(&self, first: u64, to: &mut [[u64; 2]]) {
        use std::arch::x86_64::*;
        let all = |word: u32| _mm512_set1_epi32(word as i32);
        let swap = std::hint::black_box(_mm512_set4_epi32(0x0b0a_0908, 0x0f0e_0d0c, 0x0302_0100, 0x0706_0504));
        let (lanes, mask) = (_mm512_setr_epi64(0, 1, 2, 3, 4, 5, 6, 7), all(self.word_mask));
        let halves =
            [0, 4].map(|lane| _mm512_add_epi64(_mm512_setr_epi64(0, 8, 1, 9, 2, 10, 3, 11), _mm512_set1_epi64(lane)));
        for (group, to) in to.as_chunks_mut::<QUADS_AT_ONCE>().0.iter_mut().enumerate() {
            let mut counters: [_; QUADS_AT_ONCE / 8] = std::array::from_fn(|vector| {
                let quads = _mm512_add_epi64(
                    lanes,
                    _mm512_set1_epi64((first + (group * QUADS_AT_ONCE + 8 * vector) as u64) as i64),
                );
                [quads, _mm512_srli_epi64::<32>(quads), all(0), all(0)]
            });
            for round in 0..Philox::ROUNDS {
                let [low, high] = self.key.round_key(round).map(all);
                for x in &mut counters {
                    let [a, b] = Philox::MULTIPLIERS.map(all);
                    let (a, b) = (_mm512_mul_epu32(x[0], a), _mm512_mul_epu32(x[2], b));
                    let mix = |product, word, key| {
                        _mm512_ternarylogic_epi64::<0x96>(_mm512_shuffle_epi8(product, swap), word, key)
                    };
                    *x = [mix(b, x[1], low), b, mix(a, x[3], high), a];
                }
            }
            for (x, to) in counters.into_iter().zip(to.as_chunks_mut::<8>().0) {
                let pair = |low, high| _mm512_and_si512(_mm512_mask_shuffle_epi32::<0xa0>(low, 0xaaaa, high), mask);
                let quads = halves.map(|half| _mm512_permutex2var_epi64(pair(x[0], x[1]), half, pair(x[2], x[3])));
                // SAFETY: both are 128 bytes, of which any are valid.
                *to = unsafe { std::mem::transmute::<[__m512i; 2], [[u64; 2]; 8]>(quads) };
            }
        }
    }

    /// The order of two items' whole keys.
    #[inline(never)]
    pub fn compare(self, item: u64, other: u64) -> Ordering {
        let mut orders =
            (0..).take_while(|_| item != other).map(|depth| self.word(item, depth).cmp(&self.word(other, depth)));
        orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
    }
}
