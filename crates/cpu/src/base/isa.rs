//! The instruction sets that the engine is compiled for, and which of them this CPU has.

use super::scratch::CACHE_LINE;

/// The items that one [`bit_mask`] has bits for.
pub(crate) const WORD: usize = u64::BITS as usize;

/// An instruction set. Holding one proves that this CPU has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InstructionSet(Level);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Level {
    Portable,
    Avx2,
    Avx512,
}

impl InstructionSet {
    /// Every instruction set by name, slowest first, with `None` where this CPU lacks it.
    pub fn all() -> Vec<(&'static str, Option<Self>)> {
        let levels = [("portable", Level::Portable), ("avx2", Level::Avx2), ("avx512", Level::Avx512)];
        levels.map(|(name, level)| (name, level.is_present().then_some(Self(level)))).to_vec()
    }

    /// The fastest instruction set that this CPU has.
    pub fn best() -> Self {
        Self([Level::Avx512, Level::Avx2].into_iter().find(|level| level.is_present()).unwrap_or(Level::Portable))
    }

    pub(crate) fn level(self) -> Level {
        self.0
    }

    /// Whether it can compress vectors of items of so many `bytes`. Below four, that takes AVX-512 VBMI2.
    pub(crate) fn can_compress(self, bytes: usize) -> bool {
        #[cfg(target_arch = "x86_64")]
        let has_narrow = std::arch::is_x86_feature_detected!("avx512vbmi2");
        #[cfg(not(target_arch = "x86_64"))]
        let has_narrow = false;
        self.0 == Level::Avx512 && (bytes >= size_of::<u32>() || has_narrow)
    }

    /// Runs `kernel`, compiled for this instruction set so that its loops are vectorised.
    ///
    /// The closure and all that it calls must be `#[inline(always)]`, or they are compiled for the baseline.
    #[inline(always)]
    pub(crate) fn vectorize<R>(self, kernel: impl FnOnce() -> R) -> R {
        #[cfg(test)]
        crate::tests::between_reads();
        match self.0 {
            // SAFETY: holding `self` proves that the CPU has its features.
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => unsafe { with_avx2(kernel) },
            // SAFETY: holding `self` proves that the CPU has its features.
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => unsafe { with_avx512(kernel) },
            _ => with_baseline(kernel),
        }
    }
}

/// Whether Intel made this CPU. Only thresholds may depend on that.
pub(crate) fn is_intel() -> bool {
    #[cfg(target_arch = "x86_64")]
    {
        // A virtual machine takes microseconds to answer.
        static IS_INTEL: std::sync::LazyLock<bool> = std::sync::LazyLock::new(|| {
            // SAFETY: every x86-64 CPU has CPUID's leaf 0. The call is safe in compilers newer than our oldest.
            #[allow(unused_unsafe)]
            let vendor = unsafe { std::arch::x86_64::__cpuid(0) };
            [vendor.ebx, vendor.edx, vendor.ecx].map(u32::to_le_bytes).as_flattened() == b"GenuineIntel"
        });
        *IS_INTEL
    }
    #[cfg(not(target_arch = "x86_64"))]
    false
}

impl Level {
    #[cfg(target_arch = "x86_64")]
    fn is_present(self) -> bool {
        use std::arch::is_x86_feature_detected as has;
        match self {
            Self::Portable => true,
            Self::Avx2 => has!("avx2") && has!("bmi1") && has!("bmi2") && has!("lzcnt") && has!("popcnt"),
            Self::Avx512 => {
                Self::Avx2.is_present()
                    && has!("avx512f")
                    && has!("avx512bw")
                    && has!("avx512cd")
                    && has!("avx512dq")
                    && has!("avx512vl")
            }
        }
    }

    #[cfg(not(target_arch = "x86_64"))]
    fn is_present(self) -> bool {
        self == Self::Portable
    }
}

#[inline(never)]
pub(crate) fn with_baseline<R>(kernel: impl FnOnce() -> R) -> R {
    kernel()
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt")]
pub(crate) fn with_avx2<R>(kernel: impl FnOnce() -> R) -> R {
    kernel()
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt,avx512f,avx512bw,avx512cd,avx512dq,avx512vl")]
pub(crate) fn with_avx512<R>(kernel: impl FnOnce() -> R) -> R {
    kernel()
}

/// Runs a block through [`InstructionSet::vectorize`], copying what it uses so that it stays in registers.
macro_rules! vectorized {
    ($isa:expr, $kernel:expr) => {
        $isa.vectorize(
            #[inline(always)]
            move || $kernel,
        )
    };
}
pub(crate) use vectorized;

#[inline(always)]
pub(crate) fn set_bits(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        bit
    })
}

/// For each byte, the numbers of its set bits, one in each byte of a word.
#[cfg(target_arch = "x86_64")]
pub(crate) static SET_BITS: [u64; 256] = {
    let (mut table, mut byte) = ([0; 256], 1);
    while byte < table.len() {
        table[byte] = table[byte & (byte - 1)] << 8 | byte.trailing_zeros() as u64;
        byte += 1;
    }
    table
};

/// Asks for the cache line at `address`, which need not be valid.
#[inline(always)]
pub(crate) fn prefetch<T>(address: *const T) {
    // SAFETY: SSE is part of x86-64, and a prefetch never faults.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// [`prefetch`] into the second cache, for a line that will not be needed soon.
#[inline(always)]
pub(crate) fn prefetch_far<T>(address: *const T) {
    // SAFETY: SSE is part of x86-64, and a prefetch never faults.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T1>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// Asks for `len` items from `start` on, which need not be valid.
#[inline(always)]
pub(crate) fn prefetch_all<T>(start: *const T, len: usize) {
    (0..len * size_of::<T>()).step_by(CACHE_LINE).for_each(|offset| prefetch(start.wrapping_byte_add(offset)));
}

/// Asks for the items that a scan will reach a while after `block`.
#[inline(always)]
pub(crate) fn read_ahead<K>(block: &[K]) {
    const ITEMS_AHEAD: usize = 1024;
    prefetch_all(block.as_ptr().wrapping_add(ITEMS_AHEAD), block.len());
}
