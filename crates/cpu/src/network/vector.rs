//! The few vector operations that the sorting network needs, on each instruction set.

use std::array::from_fn;

/// A register of unsigned 32-bit lanes. Lane arguments are constants, so that each call folds into one instruction.
///
/// # Safety
/// Every method needs the CPU to have the implementation's instruction set.
pub(super) trait Vector: Copy {
    const LANES: usize;

    /// The lesser and the greater of each pair of lanes.
    unsafe fn min_max(self, other: Self) -> (Self, Self);

    /// Lane `i` of the result is lane `i ^ distance`.
    unsafe fn swap_lanes(self, distance: usize) -> Self;

    /// Lane `i` of the result comes from `other` if `i & bit` is set, else from `self`.
    unsafe fn blend(self, other: Self, bit: usize) -> Self;
}

/// Four lanes in the target's baseline vectors, such as NEON's. A plain array compiles mostly to scalar code.
pub(super) type Portable = wide::u32x4;

impl Vector for Portable {
    const LANES: usize = 4;

    #[inline(always)]
    unsafe fn min_max(self, other: Self) -> (Self, Self) {
        if cfg!(all(target_feature = "sse2", not(target_feature = "sse4.1"))) {
            // SSE2 has no `min` or `max` for these lanes.
            let swap = (self ^ other) & self.simd_gt(other);
            return (self ^ swap, other ^ swap);
        }
        (self.min(other), self.max(other))
    }

    #[inline(always)]
    unsafe fn swap_lanes(self, distance: usize) -> Self {
        Self::new(from_fn(|lane| self.to_array()[lane ^ distance]))
    }

    #[inline(always)]
    unsafe fn blend(self, other: Self, bit: usize) -> Self {
        let mask = Self::new(from_fn(|lane| if lane & bit == 0 { 0 } else { u32::MAX }));
        self & !mask | other & mask
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use super::Vector;

    impl Vector for __m256i {
        const LANES: usize = 8;

        #[inline(always)]
        unsafe fn min_max(self, other: Self) -> (Self, Self) {
            // SAFETY: the caller has AVX2.
            unsafe { (_mm256_min_epu32(self, other), _mm256_max_epu32(self, other)) }
        }

        #[inline(always)]
        unsafe fn swap_lanes(self, distance: usize) -> Self {
            // SAFETY: the caller has AVX2.
            unsafe {
                let lanes = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
                _mm256_permutevar8x32_epi32(self, _mm256_xor_si256(lanes, _mm256_set1_epi32(distance as i32)))
            }
        }

        #[inline(always)]
        unsafe fn blend(self, other: Self, bit: usize) -> Self {
            // SAFETY: the caller has AVX2.
            unsafe {
                match bit {
                    1 => _mm256_blend_epi32::<0xaa>(self, other),
                    2 => _mm256_blend_epi32::<0xcc>(self, other),
                    _ => _mm256_blend_epi32::<0xf0>(self, other),
                }
            }
        }
    }

    impl Vector for __m512i {
        const LANES: usize = 16;

        /// Intel cores run 512-bit `min` and `max` on one port and logic on two, so the greater lane is found as the
        /// XOR of both inputs and the lesser.
        #[inline(always)]
        unsafe fn min_max(self, other: Self) -> (Self, Self) {
            // SAFETY: the caller has AVX-512F.
            unsafe {
                let lesser = _mm512_min_epu32(self, other);
                (lesser, _mm512_ternarylogic_epi32::<0x96>(self, other, lesser))
            }
        }

        #[inline(always)]
        unsafe fn swap_lanes(self, distance: usize) -> Self {
            // SAFETY: the caller has AVX-512F.
            unsafe {
                let lanes = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
                _mm512_permutexvar_epi32(_mm512_xor_si512(lanes, _mm512_set1_epi32(distance as i32)), self)
            }
        }

        #[inline(always)]
        unsafe fn blend(self, other: Self, bit: usize) -> Self {
            let mask = match bit {
                1 => 0xaaaa,
                2 => 0xcccc,
                4 => 0xf0f0,
                _ => 0xff00,
            };
            // SAFETY: the caller has AVX-512F.
            unsafe { _mm512_mask_blend_epi32(mask, self, other) }
        }
    }
}
