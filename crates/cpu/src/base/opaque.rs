//! Vectors of items that may hold padding or pointers.
//!
//! Rust's own loads must not put an uninitialised byte in a vector. Assembly may, and yields some value for it. A
//! pointer that has passed through a vector has lost its provenance, so each copy ends with [`restore_provenance`].

use std::arch::asm;
use std::arch::x86_64::*;
use std::array::from_fn;

/// The bytes of each line of a tile.
pub(crate) const TILE_BYTES: usize = size_of::<__m128i>();

/// The `BYTES` bytes at `from`, which are 8, 16 or 32, at the start of a vector.
///
/// # Safety
/// They can be read.
#[inline]
#[target_feature(enable = "avx2")]
pub(crate) unsafe fn load<const BYTES: usize>(from: *const u8) -> __m256i {
    let vector;
    // SAFETY: each instruction reads just the `BYTES` readable bytes, at any alignment.
    unsafe {
        match BYTES {
            8 => asm!("vmovq {:x}, [{}]", out(ymm_reg) vector, in(reg) from, options(pure, readonly, nostack)),
            16 => asm!("vmovdqu {:x}, [{}]", out(ymm_reg) vector, in(reg) from, options(pure, readonly, nostack)),
            _ => asm!("vmovdqu {}, [{}]", out(ymm_reg) vector, in(reg) from, options(pure, readonly, nostack)),
        }
    }
    vector
}

/// Makes the items that vectors have just copied from `from` to `to` true copies, with their pointers' provenance.
///
/// An assembly block means whatever Rust code could have the same effect on the machine. This one stands for copying
/// each of those items again, byte for byte. The bytes are equal already, so that takes no instruction, but the
/// compiler must assume that the block has read the one array and written the other.
///
/// # Safety
/// The items are still at their old places, and nothing else touches their new ones.
#[inline(always)]
pub(crate) unsafe fn restore_provenance(from: *const u8, to: *mut u8) {
    // SAFETY: the copy that this stands for would be sound, since the one by vectors was.
    unsafe { asm!("/* {} {} */", in(reg) from, in(reg) to, options(nostack, preserves_flags)) }
}

/// Copies a square of `SIDE` lines of `SIDE` items, so that its lines become columns. It needs only SSE2.
///
/// # Safety
/// Each line has [`TILE_BYTES`] that can be read, or else written.
#[inline(always)]
pub(crate) unsafe fn transpose<const SIDE: usize>(from: impl Fn(usize) -> *const u8, to: impl Fn(usize) -> *mut u8) {
    // SAFETY: each load and store covers one line's `TILE_BYTES`, and SSE2 is part of x86-64.
    unsafe {
        let mut lines: [__m128i; SIDE] = from_fn(|line| {
            let vector;
            asm!("movdqu {}, [{}]", out(xmm_reg) vector, in(reg) from(line), options(pure, readonly, nostack));
            vector
        });
        // Interleaving the two halves rotates the bits of an item's position by one, and half of them are its line.
        for _ in 0..SIDE.ilog2() {
            lines = from_fn(|line| {
                let (a, b) = (lines[line / 2], lines[(SIDE + line) / 2]);
                let halves = match TILE_BYTES / SIDE {
                    1 => [_mm_unpacklo_epi8(a, b), _mm_unpackhi_epi8(a, b)],
                    2 => [_mm_unpacklo_epi16(a, b), _mm_unpackhi_epi16(a, b)],
                    4 => [_mm_unpacklo_epi32(a, b), _mm_unpackhi_epi32(a, b)],
                    _ => [_mm_unpacklo_epi64(a, b), _mm_unpackhi_epi64(a, b)],
                };
                halves[line % 2]
            });
        }
        (0..SIDE).for_each(|line| _mm_storeu_si128(to(line).cast(), lines[line]));
    }
}
