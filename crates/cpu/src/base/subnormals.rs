//! Float arithmetic that does not depend on the thread's mode.
//!
//! `torch.set_flush_denormal`, or a library built with `-ffast-math`, makes a thread take subnormal numbers for zeros.
//! Keys are compared by their bits and so never notice, but the arithmetic of a quantile would.

use std::hint::black_box;

/// Runs `work` with gradual underflow, and then gives the thread its own mode back.
pub(crate) fn with_subnormals<R>(work: impl FnOnce() -> R) -> R {
    struct Restorer(Mode);

    impl Drop for Restorer {
        fn drop(&mut self) {
            set_mode(self.0);
        }
    }

    /// The compiler cannot see that arithmetic depends on the mode, but it moves none out of a call.
    #[inline(never)]
    fn apart<R>(work: impl FnOnce() -> R) -> R {
        black_box(black_box(work)())
    }

    let own = mode();
    let _restorer = (own & FLUSHING != 0).then(|| {
        set_mode(own & !FLUSHING);
        Restorer(own)
    });
    apart(work)
}

pub(crate) use self::register::*;

#[cfg(target_arch = "x86_64")]
mod register {
    use std::arch::asm;

    pub(crate) type Mode = u32;

    /// MXCSR's bits that flush results to zero, and that take operands for zero.
    pub(crate) const FLUSHING: Mode = 1 << 15 | 1 << 6;

    pub(crate) fn mode() -> Mode {
        let mut mode = 0;
        // SAFETY: it writes four bytes, to `mode`.
        unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut mode, options(nostack, preserves_flags)) };
        mode
    }

    pub(crate) fn set_mode(mode: Mode) {
        // SAFETY: it reads `mode`, which differs from the thread's own only in how subnormals are treated.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const mode, options(nostack)) };
    }
}

#[cfg(target_arch = "aarch64")]
mod register {
    use std::arch::asm;

    pub(crate) type Mode = u64;

    /// FPCR's bits that flush results and operands, and operands alone.
    pub(crate) const FLUSHING: Mode = 1 << 24 | 1;

    pub(crate) fn mode() -> Mode {
        let mode;
        // SAFETY: it only reads the register.
        unsafe { asm!("mrs {}, fpcr", out(reg) mode, options(nostack, preserves_flags)) };
        mode
    }

    pub(crate) fn set_mode(mode: Mode) {
        // SAFETY: `mode` differs from the thread's own only in how subnormals are treated.
        unsafe { asm!("msr fpcr, {}", in(reg) mode, options(nostack, preserves_flags)) };
    }
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod register {
    pub(crate) type Mode = u32;

    pub(crate) const FLUSHING: Mode = 1;

    pub(crate) fn mode() -> Mode {
        0
    }

    pub(crate) fn set_mode(_: Mode) {}
}
