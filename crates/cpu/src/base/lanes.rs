//! The two things that the compiler does not vectorise by itself: a comparison that gives bits, and compression.

use super::key::Bits;

/// The lanes of the widest vector.
pub(crate) const MOST_LANES: usize = 16;

/// A register of 32- or 64-bit words.
///
/// # Safety
/// Every method needs the CPU to have the implementation's instruction set.
pub(crate) trait Lanes<W>: Copy {
    const COUNT: usize;

    unsafe fn splat(word: W) -> Self;

    /// `from` has [`Self::COUNT`] words.
    unsafe fn load(from: *const W) -> Self;

    /// A bit for each lane that is less than `other`'s.
    unsafe fn less(self, other: Self) -> u32;

    /// Writes a whole register, with the `chosen` lanes first. `to` has room for it.
    unsafe fn compress(self, chosen: u32, to: *mut W);
}

/// A word is a register of one lane.
impl<W: Bits> Lanes<W> for W {
    const COUNT: usize = 1;

    #[inline(always)]
    unsafe fn splat(word: W) -> Self {
        word
    }

    #[inline(always)]
    unsafe fn load(from: *const W) -> Self {
        // SAFETY: `from` has a word.
        unsafe { from.read() }
    }

    #[inline(always)]
    unsafe fn less(self, other: Self) -> u32 {
        (self < other).into()
    }

    #[inline(always)]
    unsafe fn compress(self, _: u32, to: *mut W) {
        // SAFETY: `to` has room for a word.
        unsafe { to.write(self) }
    }
}

/// As `vectorized!`, with `$lanes` as the instruction set's register of `$word`s.
macro_rules! with_lanes {
    ($isa:expr, $word:ty, $kernel:ident($($argument:expr),*)) => {{
        use $crate::base::isa;
        match $isa.level() {
            #[cfg(target_arch = "x86_64")]
            isa::Level::Avx512 => isa::with_avx512(#[inline(always)] move || $kernel::<$word, $crate::base::lanes::x86::Wide>($($argument),*)),
            #[cfg(target_arch = "x86_64")]
            isa::Level::Avx2 => isa::with_avx2(#[inline(always)] move || $kernel::<$word, $crate::base::lanes::x86::Narrow>($($argument),*)),
            _ => isa::with_baseline(#[inline(always)] move || $kernel::<$word, $word>($($argument),*)),
        }
    }};
}
pub(crate) use with_lanes;

#[cfg(target_arch = "x86_64")]
pub(crate) mod x86 {
    use std::arch::x86_64::*;

    use super::Lanes;
    use crate::base::Bits;
    use crate::base::compress::avx2::store_taken;

    /// Of AVX-512.
    #[derive(Clone, Copy)]
    pub(crate) struct Wide(__m512i);

    /// Of AVX2.
    #[derive(Clone, Copy)]
    pub(crate) struct Narrow(__m256i);

    impl<W: Bits> Lanes<W> for Wide {
        const COUNT: usize = size_of::<Self>() / size_of::<W>();

        #[inline(always)]
        unsafe fn splat(word: W) -> Self {
            let word = word.into() as i64;
            // SAFETY: the CPU has AVX-512.
            Self(unsafe { if size_of::<W>() == 4 { _mm512_set1_epi32(word as i32) } else { _mm512_set1_epi64(word) } })
        }

        #[inline(always)]
        unsafe fn load(from: *const W) -> Self {
            // SAFETY: `from` has a register of words.
            Self(unsafe { from.cast::<__m512i>().read_unaligned() })
        }

        #[inline(always)]
        unsafe fn less(self, other: Self) -> u32 {
            // SAFETY: the CPU has AVX-512.
            unsafe {
                match size_of::<W>() {
                    4 => _mm512_cmplt_epu32_mask(self.0, other.0).into(),
                    _ => _mm512_cmplt_epu64_mask(self.0, other.0).into(),
                }
            }
        }

        /// Compressing in a register is many times faster on Zen 4 than compressing to memory.
        #[inline(always)]
        unsafe fn compress(self, chosen: u32, to: *mut W) {
            // SAFETY: the CPU has AVX-512, and `to` has room for a register.
            unsafe {
                to.cast::<__m512i>().write_unaligned(match size_of::<W>() {
                    4 => _mm512_mask_compress_epi32(self.0, chosen as u16, self.0),
                    _ => _mm512_mask_compress_epi64(self.0, chosen as u8, self.0),
                })
            }
        }
    }

    impl<W: Bits> Lanes<W> for Narrow {
        const COUNT: usize = size_of::<Self>() / size_of::<W>();

        #[inline(always)]
        unsafe fn splat(word: W) -> Self {
            let word = word.into() as i64;
            // SAFETY: the CPU has AVX2.
            Self(unsafe { if size_of::<W>() == 4 { _mm256_set1_epi32(word as i32) } else { _mm256_set1_epi64x(word) } })
        }

        #[inline(always)]
        unsafe fn load(from: *const W) -> Self {
            // SAFETY: `from` has a register of words.
            Self(unsafe { from.cast::<__m256i>().read_unaligned() })
        }

        /// With their top bits flipped, the words compare as signed numbers, which is all that AVX2 can do.
        #[inline(always)]
        unsafe fn less(self, other: Self) -> u32 {
            // SAFETY: the CPU has AVX2.
            unsafe {
                let top = Self::splat(W::TOP).0;
                let (own, other) = (_mm256_xor_si256(self.0, top), _mm256_xor_si256(other.0, top));
                match size_of::<W>() {
                    4 => _mm256_movemask_ps(_mm256_castsi256_ps(_mm256_cmpgt_epi32(other, own))) as u32,
                    _ => _mm256_movemask_pd(_mm256_castsi256_pd(_mm256_cmpgt_epi64(other, own))) as u32,
                }
            }
        }

        #[inline(always)]
        unsafe fn compress(self, chosen: u32, to: *mut W) {
            // SAFETY: the CPU has AVX2, and `to` has room for a register.
            unsafe {
                match size_of::<W>() {
                    4 => store_taken::<4>(self.0, chosen as usize, to.cast()),
                    _ => store_taken::<8>(self.0, chosen as usize, to.cast()),
                }
            }
        }
    }
}
