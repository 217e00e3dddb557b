//! One step of a quicksort of 32- or 64-bit words, with AVX-512's compression. Equal words are alike, so it need not be
//! stable.

use std::mem::MaybeUninit;

use super::digit::{PROBES, sample_position};
use super::network::Word;
use crate::base::{InstructionSet, Level};

/// The median of a few of `words`, from all over.
pub(crate) fn median<W: Word>(words: &[W]) -> W {
    let mut probes: [W; PROBES] =
        std::array::from_fn(|index| words[sample_position(index, words.len() / PROBES)] ^ W::FLIPPED);
    probes.sort_unstable();
    probes[PROBES / 2] ^ W::FLIPPED
}

/// Holding one proves that this CPU has AVX-512.
#[derive(Clone, Copy)]
pub(crate) struct Splitter(());

impl Splitter {
    pub fn new(isa: InstructionSet) -> Option<Self> {
        (isa.level() == Level::Avx512).then_some(Self(()))
    }

    /// Fills `to` with the words that sort before `pivot`, then the others, and returns how many the first are. Those
    /// equal to it are among the first if `WITH_TIES`.
    #[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
    pub fn split<W: Word, const WITH_TIES: bool>(self, words: &[W], pivot: W, to: &mut [MaybeUninit<W>]) -> usize {
        assert!(to.len() == words.len() && size_of::<W>() >= size_of::<u32>());
        // SAFETY: `self` proves the features, and the assertion the rest.
        #[cfg(target_arch = "x86_64")]
        return unsafe { avx512::split::<W, WITH_TIES>(words, pivot, to.as_mut_ptr().cast()) };
        #[cfg(not(target_arch = "x86_64"))]
        unreachable!("only x86-64 has AVX-512")
    }
}

#[cfg(target_arch = "x86_64")]
mod avx512 {
    use std::arch::x86_64::*;

    use crate::base::isa::SET_BITS;
    use crate::sort::network::Word;

    /// The first words go up from the start of `to`, and the others down from its end.
    ///
    /// # Safety
    /// A word has 32 or 64 bits, and `to` has room for them all.
    #[target_feature(enable = "avx512f,avx512dq,popcnt")]
    pub unsafe fn split<W: Word, const WITH_TIES: bool>(mut words: &[W], pivot: W, to: *mut W) -> usize {
        let (lanes, mut low) = (size_of::<__m512i>() / size_of::<W>(), 0);
        // Storing whole vectors takes a third less time than masking them. Their surplus lands in the unfilled middle.
        while words.len() >= 2 * lanes {
            // SAFETY: the middle starts at `low` and is as long as `words`, so it holds both vectors apart.
            unsafe {
                let (firsts, others, count) = sides::<W, WITH_TIES>(_mm512_loadu_si512(words.as_ptr().cast()), pivot);
                _mm512_storeu_si512(to.add(low).cast(), firsts);
                _mm512_storeu_si512(to.add(low + words.len() - lanes).cast(), others);
                (words, low) = (&words[lanes..], low + count);
            }
        }
        for (left, &word) in words.iter().enumerate().rev() {
            // SAFETY: both are in the middle, which has room for this word and those that are left.
            [low, low + left].into_iter().for_each(|at| unsafe { to.add(at).write(word) });
            low += usize::from((word ^ W::FLIPPED < pivot ^ W::FLIPPED) | (WITH_TIES & (word == pivot)));
        }
        low
    }

    /// The first words in the lowest lanes, the others in the highest, and how many the first are.
    ///
    /// Compressing in a register is many times faster on Zen 4 than compressing to memory.
    #[inline]
    #[target_feature(enable = "avx512f,avx512dq,popcnt")]
    fn sides<W: Word, const WITH_TIES: bool>(words: __m512i, pivot: W) -> (__m512i, __m512i, usize) {
        if size_of::<W>() == size_of::<u32>() {
            let pivot = _mm512_set1_epi32(pivot.into() as i32);
            let first =
                if WITH_TIES { _mm512_cmple_epu32_mask(words, pivot) } else { _mm512_cmplt_epu32_mask(words, pivot) };
            let [firsts, others] =
                [_mm512_mask_compress_epi32(words, first, words), _mm512_mask_compress_epi32(words, !first, words)];
            let reversed = _mm512_set_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
            return (firsts, _mm512_permutexvar_epi32(reversed, others), first.count_ones() as usize);
        }
        // Eight lanes have few enough orders to list. These words sort as signed numbers.
        let pivot = _mm512_set1_epi64(pivot.into() as i64);
        let first =
            if WITH_TIES { _mm512_cmple_epi64_mask(words, pivot) } else { _mm512_cmplt_epi64_mask(words, pivot) };
        let order = _mm512_cvtepu8_epi64(_mm_cvtsi64_si128(SET_THEN_CLEAR[usize::from(first)]));
        let both = _mm512_permutexvar_epi64(order, words);
        (both, both, first.count_ones() as usize)
    }

    /// For each byte, the numbers of its set bits and then those of its clear ones, one in each byte of a word.
    static SET_THEN_CLEAR: [i64; 256] = {
        let (mut table, mut byte) = ([0; 256], 0);
        while byte < table.len() {
            table[byte] = (SET_BITS[byte] | SET_BITS[byte ^ 255].unbounded_shl(8 * byte.count_ones())) as i64;
            byte += 1;
        }
        table
    };
}
