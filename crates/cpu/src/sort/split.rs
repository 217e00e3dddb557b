//! One step of a quicksort of keys of 16 bits or more, with AVX-512's compression. Equal keys are alike, so it need not
//! be stable.

use std::marker::PhantomData;

use crate::base::{Bits, Column, InstructionSet};

/// A key goes first if, with these bits `flipped`, it is less than `image`.
#[derive(Clone, Copy)]
#[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
pub(crate) struct Pivot<B> {
    pub flipped: B,
    pub image: B,
}

/// Holding one proves that this CPU can compress vectors of these keys.
#[derive(Clone, Copy)]
pub(crate) struct Splitter<B>(PhantomData<B>);

impl<B: Bits> Splitter<B> {
    pub fn new(isa: InstructionSet) -> Option<Self> {
        (size_of::<B>() > 1 && isa.can_compress(size_of::<B>())).then_some(Self(PhantomData))
    }

    /// Fills `to` with the keys that go before `pivot`, then the others, and returns how many the first are.
    ///
    /// # Safety
    /// Both columns have `len` keys, and are the same or disjoint. Nothing else is using `to`.
    #[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
    pub unsafe fn split(self, from: Column, to: Column, len: usize, pivot: Pivot<B>) -> usize {
        // SAFETY: `self` proves the features and the width.
        #[cfg(target_arch = "x86_64")]
        return unsafe {
            if from == to {
                avx512::split_in_place(to.ptr(len), len, pivot)
            } else {
                avx512::split(from.slice(len), to.ptr(len), pivot)
            }
        };
        #[cfg(not(target_arch = "x86_64"))]
        unreachable!("only x86-64 has AVX-512")
    }
}

#[cfg(target_arch = "x86_64")]
mod avx512 {
    use std::arch::asm;
    use std::arch::x86_64::*;
    use std::hint::black_box;
    use std::mem::MaybeUninit;

    use super::Pivot;
    use crate::base::isa::SET_BITS;
    use crate::base::{Bits, prefetch};

    /// A split in place reads this many vectors from one end at a time. Which end is a branch that cannot be predicted.
    const STRIDE: usize = 8;

    /// The first keys go up from the start of `to`, and the others down from its end.
    ///
    /// # Safety
    /// There is a [`super::Splitter`] for these keys, and `to` has room for them all.
    #[target_feature(enable = "avx512f,avx512bw,avx512dq,popcnt")]
    pub unsafe fn split<B: Bits>(mut keys: &[B], to: *mut B, pivot: Pivot<B>) -> usize {
        let (lanes, mut gap) = (size_of::<__m512i>() / size_of::<B>(), Gap::new(to, keys.len(), pivot));
        // SAFETY: the gap is as long as the keys that are left, so it holds two vectors apart, or else those keys.
        unsafe {
            while keys.len() >= 2 * lanes {
                gap.put(_mm512_loadu_si512(keys.as_ptr().cast()));
                keys = &keys[lanes..];
            }
            for &key in keys {
                let is_first = usize::from(key ^ pivot.flipped < pivot.image);
                [gap.low, gap.high.sub(1)].into_iter().for_each(|place| place.write(key));
                (gap.low, gap.high) = (gap.low.add(is_first), gap.high.sub(1 - is_first));
            }
            gap.low.offset_from_unsigned(to)
        }
    }

    /// Sets aside some keys at each end, which makes room there, and reads next from an end that is short of room.
    ///
    /// # Safety
    /// There is a [`super::Splitter`] for these keys, and there are `len` of them.
    #[target_feature(enable = "avx512f,avx512bw,avx512dq,popcnt")]
    pub unsafe fn split_in_place<B: Bits>(keys: *mut B, len: usize, pivot: Pivot<B>) -> usize {
        let lanes = size_of::<__m512i>() / size_of::<B>();
        let (stride, mut gap) = (STRIDE * lanes, Gap::new(keys, len, pivot));
        // What is left between them is whole strides of aligned vectors.
        let head = len.min(stride + keys.align_offset(size_of::<__m512i>()) % lanes);
        let tail = (len - head).min(stride + (len - head) % stride);
        let mut aside = [MaybeUninit::<__m512i>::uninit(); 3 * STRIDE + 1];
        let aside = aside.as_mut_ptr().cast::<B>();
        // SAFETY: the two ends have at least two strides of room between them, so at most one has less than a stride, and
        // that one is read. In the end the gap is as long as the keys that were set aside.
        unsafe {
            let (mut start, mut end) = (keys.add(head), keys.add(len - tail));
            aside.copy_from_nonoverlapping(keys, head);
            aside.add(head).copy_from_nonoverlapping(end, tail);
            while start < end {
                let (from, ahead);
                if start.offset_from_unsigned(gap.low) < stride {
                    (from, ahead, start) = (start, start.wrapping_add(4 * stride), start.add(stride));
                } else {
                    end = end.sub(stride);
                    (from, ahead) = (end, end.wrapping_sub(4 * stride));
                }
                for (at, vector) in from.cast::<[__m512i; STRIDE]>().read_unaligned().into_iter().enumerate() {
                    prefetch(ahead.wrapping_add(at * lanes));
                    gap.put(vector);
                }
            }
            gap.low.offset_from_unsigned(keys) + split(std::slice::from_raw_parts(aside, head + tail), gap.low, pivot)
        }
    }

    /// The places from `low` to `high`, which are still to be filled.
    struct Gap<B> {
        low: *mut B,
        high: *mut B,
        flipped: __m512i,
        image: __m512i,
        reversal: __m512i,
    }

    impl<B: Bits> Gap<B> {
        #[inline]
        #[target_feature(enable = "avx512f")]
        fn new(low: *mut B, len: usize, pivot: Pivot<B>) -> Self {
            let [flipped, image] = [pivot.flipped, pivot.image].map(|bits| match size_of::<B>() {
                2 => _mm512_set1_epi16(bits.into() as i16),
                4 => _mm512_set1_epi32(bits.into() as i32),
                _ => _mm512_set1_epi64(bits.into() as i64),
            });
            // Where the compiler sees this order, it makes two shuffles of one.
            let reversal = black_box(_mm512_set_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15));
            Self { low, high: low.wrapping_add(len), flipped, image, reversal }
        }

        /// Stores a whole vector at each end, which takes a third less time than masking them. Compressing in a register
        /// is many times faster on Zen 4 than compressing to memory.
        ///
        /// # Safety
        /// Each end has room for a vector, apart from the other's.
        #[inline]
        #[target_feature(enable = "avx512f,avx512bw,avx512dq,popcnt")]
        unsafe fn put(&mut self, keys: __m512i) {
            let (lanes, images) = (size_of::<__m512i>() / size_of::<B>(), _mm512_xor_si512(keys, self.flipped));
            let (firsts, others, count) = if size_of::<B>() == size_of::<u16>() {
                let first = _mm512_cmplt_epu16_mask(images, self.image);
                let [firsts, others] = [first, !first].map(|mask| {
                    let mut picked = keys;
                    // SAFETY: a splitter of these keys proves VBMI2. The intrinsic would need that of wider keys too.
                    unsafe {
                        asm!("vpcompressw {0} {{{1}}}, {2}", inout(zmm_reg) picked, in(kreg) mask, in(zmm_reg) keys,
                            options(pure, nomem, nostack));
                    }
                    picked
                });
                (firsts, _mm512_rol_epi32::<16>(_mm512_permutexvar_epi32(self.reversal, others)), first.count_ones())
            } else if size_of::<B>() == size_of::<u32>() {
                let (first, other): (__mmask16, __mmask16);
                first = _mm512_cmplt_epu32_mask(images, self.image);
                // SAFETY: it touches only masks. The compiler would compare again, on the port that sets the pace.
                unsafe { asm!("knotw {}, {}", out(kreg) other, in(kreg) first, options(pure, nomem, nostack)) };
                let others = _mm512_permutexvar_epi32(self.reversal, _mm512_mask_compress_epi32(keys, other, keys));
                (_mm512_mask_compress_epi32(keys, first, keys), others, first.count_ones())
            } else {
                // Eight lanes have few enough orders to list.
                let first = _mm512_cmplt_epu64_mask(images, self.image);
                let order = _mm512_cvtepu8_epi64(_mm_cvtsi64_si128(SET_THEN_CLEAR[usize::from(first)]));
                let both = _mm512_permutexvar_epi64(order, keys);
                (both, both, first.count_ones())
            };
            // SAFETY: both ends have room, and move by a vector in all.
            unsafe {
                _mm512_storeu_si512(self.low.cast(), firsts);
                _mm512_storeu_si512(self.high.sub(lanes).cast(), others);
                (self.low, self.high) = (self.low.add(count as usize), self.high.sub(lanes).add(count as usize));
            }
        }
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
