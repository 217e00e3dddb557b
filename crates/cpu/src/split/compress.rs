//! Moving the items of a chunk that belong to one part, in order.

use super::{Classes, Members, WORD, set_bits};
use crate::isa::{InstructionSet, vectorized};
use crate::items::Column;

#[derive(Clone, Copy)]
pub(super) struct Compressor {
    item_bytes: usize,
    isa: InstructionSet,
}

impl Compressor {
    pub fn new(item_bytes: usize, isa: InstructionSet) -> Self {
        Self { item_bytes, isa }
    }

    /// Takes the items that pass the first test out of the second part, and counts both parts.
    pub fn settle(self, classes: &mut [Classes]) -> [usize; 2] {
        vectorized!(self.isa, {
            classes.iter_mut().fold([0; 2], |[firsts, seconds], [first, second]| {
                *second &= !*first;
                [firsts + first.count_ones() as usize, seconds + second.count_ones() as usize]
            })
        })
    }

    /// Copies `members` of `from`, which are `count` items, to the start of `to`.
    ///
    /// # Safety
    /// `from` has the members' whole chunk. `to` has room for `count` items, which nothing else touches.
    pub unsafe fn compress(self, from: Column, members: Members<'_>, to: Column, count: usize) {
        let (from, to) = (from.ptr::<u8>().cast_const(), to.ptr::<u8>());
        // SAFETY: the caller's obligation. Naming the size lets the compiler copy an item without a call.
        unsafe {
            match self.item_bytes {
                1 => self.compress_as::<1>(from, members, to, count),
                2 => self.compress_as::<2>(from, members, to, count),
                4 => self.compress_as::<4>(from, members, to, count),
                8 => self.compress_as::<8>(from, members, to, count),
                12 => self.compress_as::<12>(from, members, to, count),
                16 => self.compress_as::<16>(from, members, to, count),
                _ => self.compress_as::<0>(from, members, to, count),
            }
        }
    }

    /// `BYTES` is the size of an item, or 0 for any.
    unsafe fn compress_as<const BYTES: usize>(self, from: *const u8, members: Members<'_>, to: *mut u8, count: usize) {
        let bytes = if BYTES == 0 { self.item_bytes } else { BYTES };
        // SAFETY: the caller's obligation. A vector is used only if its whole word is in the chunk, and if all that it
        // writes past the word's members lies where later members go.
        vectorized!(self.isa, unsafe {
            let mut written = 0;
            for (word, bits) in members.words().enumerate() {
                let (from, to) = (from.add(word * WORD * bytes), to.add(written * bytes));
                written += bits.count_ones() as usize;
                #[cfg(target_arch = "x86_64")]
                if avx2::suits(self.isa, BYTES) && (word + 1) * WORD <= members.len && written + avx2::LANES <= count {
                    avx2::compress_word::<BYTES>(from, bits, to);
                    continue;
                }
                for (rank, bit) in set_bits(bits).enumerate() {
                    to.add(rank * bytes).copy_from_nonoverlapping(from.add(bit * bytes), bytes);
                }
            }
            debug_assert_eq!(written, count);
        });
    }
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    use super::WORD;
    use crate::isa::{InstructionSet, Level};

    /// The most items that one step moves.
    pub const LANES: usize = 8;

    /// For each byte, the numbers of its set bits, one in each byte of a word.
    static SET_BITS: [u64; 256] = {
        let (mut table, mut byte) = ([0; 256], 1);
        while byte < table.len() {
            table[byte] = table[byte & (byte - 1)] << 8 | byte.trailing_zeros() as u64;
            byte += 1;
        }
        table
    };

    #[inline(always)]
    pub fn suits(isa: InstructionSet, item_bytes: usize) -> bool {
        isa.level() != Level::Portable && matches!(item_bytes, 1 | 2 | 4 | 8)
    }

    /// # Safety
    /// The CPU has AVX2, and `from` a word of items. `to` has room for those in `bits`, and for [`LANES`] more.
    #[inline(always)]
    pub unsafe fn compress_word<const BYTES: usize>(from: *const u8, bits: u64, mut to: *mut u8) {
        let lanes = if BYTES == 8 { LANES / 2 } else { LANES };
        for first in (0..WORD).step_by(lanes) {
            let taken = (bits >> first) as usize % (1 << lanes);
            // SAFETY: the caller's obligation.
            unsafe {
                let (from, numbers) = (from.add(first * BYTES), _mm_cvtsi64_si128(SET_BITS[taken] as i64));
                // Where a shuffle moves halves of items, number n becomes 2n and 2n + 1.
                let doubled = _mm_add_epi8(numbers, numbers);
                let halves = _mm_unpacklo_epi8(doubled, _mm_add_epi8(doubled, _mm_set1_epi8(1)));
                match BYTES {
                    1 => _mm_storel_epi64(to.cast(), _mm_shuffle_epi8(_mm_loadl_epi64(from.cast()), numbers)),
                    2 => _mm_storeu_si128(to.cast(), _mm_shuffle_epi8(_mm_loadu_si128(from.cast()), halves)),
                    _ => {
                        let order = _mm256_cvtepu8_epi32(if BYTES == 4 { numbers } else { halves });
                        _mm256_storeu_si256(
                            to.cast(),
                            _mm256_permutevar8x32_epi32(_mm256_loadu_si256(from.cast()), order),
                        );
                    }
                }
                to = to.add(taken.count_ones() as usize * BYTES);
            }
        }
    }
}
