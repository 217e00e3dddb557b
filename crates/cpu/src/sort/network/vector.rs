//! The few vector operations that the sorting network needs, on each instruction set.

use std::array::from_fn;

use super::Word;

/// A register of words. Lane arguments are constants, so that each call folds into one instruction.
///
/// # Safety
/// Every method needs the CPU to have the implementation's instruction set.
pub(crate) trait Vector: Copy {
    type Word: Word;
    const LANES: usize;
    /// A register may hold several sets of lanes side by side, which never mix.
    const SETS: usize = 1;

    /// Reads each set's words, which are `apart` from the last set's.
    #[inline(always)]
    unsafe fn load(from: *const Self::Word, _apart: usize) -> Self {
        // SAFETY: the caller has the words.
        unsafe { from.cast::<Self>().read_unaligned() }
    }

    /// The reverse of [`Self::load`].
    #[inline(always)]
    unsafe fn store(self, to: *mut Self::Word, _apart: usize) {
        // SAFETY: the caller has room for the words.
        unsafe { to.cast::<Self>().write_unaligned(self) }
    }

    /// The lesser and the greater of each pair of lanes.
    unsafe fn min_max(self, other: Self) -> (Self, Self);

    /// Lane `i` of the result is lane `i ^ distance`.
    unsafe fn swap_lanes(self, distance: usize) -> Self;

    /// Lane `i` of the result comes from `other` if `i & bit` is set, else from `self`.
    unsafe fn blend(self, other: Self, bit: usize) -> Self;
}

macro_rules! impl_portable {
    ($($vector:ident: $lanes:literal $word:ident),*) => {$(
        impl Vector for wide::$vector {
            type Word = $word;
            const LANES: usize = $lanes;

            #[inline(always)]
            unsafe fn min_max(self, other: Self) -> (Self, Self) {
                if cfg!(all(target_feature = "sse2", not(target_feature = "sse4.1"))) && $word::BITS == 32 {
                    // SSE2 has no `min` or `max` for these lanes, and no saturating arithmetic to stand in for them.
                    let swap = (self ^ other) & self.simd_gt(other);
                    return (self ^ swap, other ^ swap);
                }
                (self.min(other), self.max(other))
            }

            #[inline(always)]
            unsafe fn swap_lanes(self, distance: usize) -> Self {
                Self::from(from_fn(|lane| self.to_array()[lane ^ distance]))
            }

            #[inline(always)]
            unsafe fn blend(self, other: Self, bit: usize) -> Self {
                let mask = Self::from(from_fn(|lane| if lane & bit == 0 { 0 } else { $word::MAX }));
                self & !mask | other & mask
            }
        }
    )*};
}
impl_portable!(u32x4: 4 u32, u16x8: 8 u16);

#[cfg(target_arch = "x86_64")]
pub(super) mod x86 {
    use std::arch::x86_64::*;

    use super::Vector;

    impl Vector for __m256i {
        type Word = u32;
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

    /// Sixteen lanes of 16 bits.
    #[derive(Clone, Copy)]
    #[repr(transparent)]
    pub(crate) struct Halves(__m256i);

    impl Vector for Halves {
        type Word = u16;
        const LANES: usize = 16;

        #[inline(always)]
        unsafe fn min_max(self, other: Self) -> (Self, Self) {
            // SAFETY: the caller has AVX2.
            unsafe { (Self(_mm256_min_epu16(self.0, other.0)), Self(_mm256_max_epu16(self.0, other.0))) }
        }

        #[inline(always)]
        unsafe fn swap_lanes(self, distance: usize) -> Self {
            // SAFETY: the caller has AVX2.
            unsafe {
                let bytes =
                    _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15));
                let near =
                    _mm256_shuffle_epi8(self.0, _mm256_xor_si256(bytes, _mm256_set1_epi8(distance as i8 % 8 * 2)));
                Self(if distance < 8 { near } else { _mm256_permute4x64_epi64::<0x4e>(near) })
            }
        }

        #[inline(always)]
        unsafe fn blend(self, other: Self, bit: usize) -> Self {
            // SAFETY: the caller has AVX2.
            unsafe {
                Self(if bit == 1 {
                    _mm256_blend_epi16::<0xaa>(self.0, other.0)
                } else {
                    self.0.blend(other.0, bit / 2)
                })
            }
        }
    }

    /// Two sets of sixteen lanes of 16 bits.
    #[derive(Clone, Copy)]
    #[repr(transparent)]
    pub(crate) struct TwinHalves(__m512i);

    impl Vector for TwinHalves {
        type Word = u16;
        const LANES: usize = 16;
        const SETS: usize = 2;

        #[inline(always)]
        unsafe fn load(from: *const u16, apart: usize) -> Self {
            // SAFETY: the caller has AVX-512F and the words.
            unsafe {
                let (first, second) = (Halves::load(from, 0), Halves::load(from.add(apart), 0));
                Self(_mm512_inserti64x4::<1>(_mm512_castsi256_si512(first.0), second.0))
            }
        }

        #[inline(always)]
        unsafe fn store(self, to: *mut u16, apart: usize) {
            // SAFETY: the caller has AVX-512F and room for the words.
            unsafe {
                Halves(_mm512_castsi512_si256(self.0)).store(to, 0);
                Halves(_mm512_extracti64x4_epi64::<1>(self.0)).store(to.add(apart), 0);
            }
        }

        #[inline(always)]
        unsafe fn min_max(self, other: Self) -> (Self, Self) {
            // SAFETY: the caller has AVX-512BW.
            unsafe {
                let lesser = _mm512_min_epu16(self.0, other.0);
                (Self(lesser), Self(greater(self.0, other.0, lesser)))
            }
        }

        #[inline(always)]
        unsafe fn swap_lanes(self, distance: usize) -> Self {
            debug_assert!(distance.is_power_of_two(), "sets sort only columns, and so are only transposed");
            // SAFETY: the caller has AVX-512F.
            unsafe {
                Self(if distance == 1 { _mm512_rol_epi32::<16>(self.0) } else { self.0.swap_lanes(distance / 2) })
            }
        }

        #[inline(always)]
        unsafe fn blend(self, other: Self, bit: usize) -> Self {
            // SAFETY: the caller has AVX-512BW.
            unsafe {
                Self(if bit == 1 {
                    _mm512_mask_blend_epi16(0xaaaa_aaaa, self.0, other.0)
                } else {
                    self.0.blend(other.0, bit / 2)
                })
            }
        }
    }

    /// Intel cores run 512-bit `min` and `max` on one port and logic on two, so the greater lanes are found as the XOR
    /// of both inputs and the `lesser`.
    ///
    /// # Safety
    /// The CPU has AVX-512F.
    #[inline(always)]
    unsafe fn greater(a: __m512i, b: __m512i, lesser: __m512i) -> __m512i {
        // SAFETY: the CPU has AVX-512F, and the instruction touches no memory.
        unsafe { _mm512_ternarylogic_epi32::<0x96>(a, b, lesser) }
    }

    /// A vector of 32-bit words, with each two lanes taken as one.
    #[derive(Clone, Copy)]
    #[repr(transparent)]
    pub(crate) struct Doubles<V>(V);

    macro_rules! impl_doubles {
        ($vector:ty, |$a:ident, $b:ident| $min_max:block) => {
            impl Vector for Doubles<$vector> {
                type Word = u64;
                const LANES: usize = <$vector>::LANES / 2;

                #[inline(always)]
                unsafe fn min_max(self, other: Self) -> (Self, Self) {
                    let ($a, $b) = (self.0, other.0);
                    // SAFETY: the caller has the vector's instruction set.
                    let (lesser, greater) = unsafe { $min_max };
                    (Self(lesser), Self(greater))
                }

                #[inline(always)]
                unsafe fn swap_lanes(self, distance: usize) -> Self {
                    // SAFETY: this vector needs the same instruction set as the one that it wraps.
                    unsafe { Self(self.0.swap_lanes(2 * distance)) }
                }

                #[inline(always)]
                unsafe fn blend(self, other: Self, bit: usize) -> Self {
                    // SAFETY: this vector needs the same instruction set as the one that it wraps.
                    unsafe { Self(self.0.blend(other.0, 2 * bit)) }
                }
            }
        };
    }

    impl_doubles!(__m256i, |a, b| {
        let swaps = _mm256_cmpgt_epi64(a, b);
        (_mm256_blendv_epi8(a, b, swaps), _mm256_blendv_epi8(b, a, swaps))
    });
    impl_doubles!(__m512i, |a, b| {
        let lesser = _mm512_min_epi64(a, b);
        (lesser, greater(a, b, lesser))
    });

    impl Vector for __m512i {
        type Word = u32;
        const LANES: usize = 16;

        #[inline(always)]
        unsafe fn min_max(self, other: Self) -> (Self, Self) {
            // SAFETY: the caller has AVX-512F.
            unsafe {
                let lesser = _mm512_min_epu32(self, other);
                (lesser, greater(self, other, lesser))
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
