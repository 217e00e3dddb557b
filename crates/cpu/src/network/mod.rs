//! A sorting network for up to a few thousand 32-bit words. Its time does not depend on their values.
//!
//! It is Batcher's bitonic sort. The words form a matrix with one vector per row, sorted in column-major order: first
//! each column, then pairs of columns, and so on. Nearly every stage then compares whole rows, with no shuffle, and a
//! transposition at the end puts the columns one after another.
//!
//! Halving works on a bitonic sequence of any even length, so the number of rows is 5, 6, 7 or 8 times a power of two,
//! and the last few rows are finished by a fixed network. That keeps the padding under a quarter. Each trip through
//! the L1 cache does up to three stages in registers.

mod vector;

use std::mem::MaybeUninit;

use self::vector::{Portable, Vector};
use crate::isa::{self, InstructionSet};

/// The lanes of the widest vector.
const MAX_LANES: usize = 16;

/// The room that [`sort`] needs in each of its buffers for `len` words. It is a whole number of vectors.
pub(crate) const fn room(len: usize) -> usize {
    (len + len / 4).next_multiple_of(MAX_LANES) + 6 * MAX_LANES
}

/// Sorts the first `len` of `words` into `sorted`, and leaves `words` in no order.
///
/// # Safety
/// The first `len` words are initialised.
pub(crate) unsafe fn sort<'a>(
    isa: InstructionSet,
    words: &mut [MaybeUninit<u32>],
    len: usize,
    sorted: &'a mut [MaybeUninit<u32>],
) -> &'a mut [u32] {
    assert!(words.len().min(sorted.len()) >= room(len) && words.as_ptr().addr().is_multiple_of(4 * MAX_LANES));
    let (from, to) = (words.as_mut_ptr().cast::<u32>(), sorted.as_mut_ptr().cast::<u32>());
    macro_rules! run {
        ($with:ident, $vector:ty) => {
            isa::$with(
                #[inline(always)]
                move || sort_padded::<$vector>(from, len, to),
            )
        };
    }
    // SAFETY: `isa` proves the features, the assertion proves room and alignment, and the network writes `len` words.
    unsafe {
        match isa.level() {
            #[cfg(target_arch = "x86_64")]
            isa::Level::Avx2 => run!(with_avx2, std::arch::x86_64::__m256i),
            #[cfg(target_arch = "x86_64")]
            isa::Level::Avx512 => run!(with_avx512, std::arch::x86_64::__m512i),
            _ => run!(with_baseline, Portable),
        }
        std::slice::from_raw_parts_mut(to, len)
    }
}

/// # Safety
/// The CPU has `V`. Both buffers have [`room`], and `words` is aligned for `V` and starts with `len` words.
#[inline(always)]
unsafe fn sort_padded<V: Vector>(words: *mut u32, len: usize, sorted: *mut u32) {
    let needed = len.div_ceil(V::LANES).max(5);
    let doublings = (needed - 1).ilog2() - 2;
    let group = needed.div_ceil(1 << doublings);
    let matrix = Matrix { rows: words.cast::<V>(), height: group << doublings };
    // SAFETY: the matrix is less than a quarter larger than `needed` rows, which `room` allows for, and the padding
    // initialises the rest of it.
    unsafe {
        words.add(len).write_bytes(0xff, matrix.height * V::LANES - len);
        match group {
            5 => matrix.sort::<5>(),
            6 => matrix.sort::<6>(),
            7 => matrix.sort::<7>(),
            _ => matrix.sort::<8>(),
        }
        matrix.transpose(sorted);
    }
}

/// Orders the listed pairs of rows, one pair after another.
macro_rules! order {
    ($rows:ident: $($low:literal $high:literal),*) => {{
        $(($rows[$low], $rows[$high]) = $rows[$low].min_max($rows[$high]);)*
    }};
}

/// Expands a block once for each listed value, so that what it indexes stays in registers.
macro_rules! unroll {
    ($name:ident in [$($value:literal),*] $body:block) => {
        $({
            let $name: usize = $value;
            $body
        })*
    };
}

/// `height` initialised vectors. Every method needs the CPU to have `V`, and sole use of the rows.
#[derive(Clone, Copy)]
struct Matrix<V> {
    rows: *mut V,
    height: usize,
}

impl<V: Vector> Matrix<V> {
    /// Sorts in column-major order. The height is `GROUP` times a power of two.
    #[inline(always)]
    unsafe fn sort<const GROUP: usize>(self) {
        // SAFETY: every span is `GROUP` times a power of two and at most the height, so it divides the height.
        unsafe {
            self.sort_groups::<GROUP, false>();
            let (mut span, mut columns) = (GROUP, 1);
            while columns < V::LANES {
                let mirrored = span < self.height;
                if mirrored {
                    span *= 2;
                } else {
                    match columns {
                        1 => self.merge_columns::<1>(),
                        2 => self.merge_columns::<2>(),
                        4 => self.merge_columns::<4>(),
                        _ => self.merge_columns::<8>(),
                    }
                    columns *= 2;
                }
                self.halve_down_to(GROUP, span, mirrored);
                self.sort_groups::<GROUP, true>();
            }
        }
    }

    /// Sorts each column of each `GROUP` rows. Fewer comparisons are needed if the columns are `BITONIC`.
    #[inline(always)]
    unsafe fn sort_groups<const GROUP: usize, const BITONIC: bool>(self) {
        let mut first = 0;
        while first < self.height {
            // SAFETY: `GROUP` divides the height.
            unsafe {
                let group = self.rows.add(first);
                let mut r = [*group; 8];
                unroll!(i in [1, 2, 3, 4, 5, 6, 7] { if i < GROUP { r[i] = *group.add(i) } });
                match (GROUP, BITONIC) {
                    (5, false) => order!(r: 0 3, 1 4, 0 2, 1 3, 0 1, 2 4, 1 2, 3 4, 2 3),
                    (6, false) => order!(r: 0 5, 1 3, 2 4, 1 2, 3 4, 0 3, 2 5, 0 1, 2 3, 4 5, 1 2, 3 4),
                    (7, false) => {
                        order!(r: 0 6, 2 3, 4 5, 0 2, 1 4, 3 6, 0 1, 2 5, 3 4, 1 2, 4 6, 2 3, 4 5, 1 2, 3 4, 5 6)
                    }
                    (_, false) => {
                        order!(r: 0 2, 1 3, 4 6, 5 7, 0 4, 1 5, 2 6, 3 7, 0 1, 2 3, 4 5, 6 7);
                        order!(r: 2 4, 3 5, 1 4, 3 6, 1 2, 3 4, 5 6)
                    }
                    (5, true) => order!(r: 0 2, 1 3, 0 1, 2 3, 0 4, 1 4, 2 4, 3 4),
                    (6, true) => order!(r: 0 3, 1 4, 2 5, 0 2, 3 5, 0 1, 3 4, 1 2, 4 5),
                    (7, true) => order!(r: 0 2, 3 6, 4 5, 0 4, 1 5, 2 6, 1 3, 2 4, 5 6, 0 1, 2 3, 4 5),
                    (_, true) => order!(r: 0 4, 1 5, 2 6, 3 7, 0 2, 1 3, 4 6, 5 7, 0 1, 2 3, 4 5, 6 7),
                }
                unroll!(i in [0, 1, 2, 3, 4, 5, 6, 7] { if i < GROUP { *group.add(i) = r[i] } });
            }
            first += GROUP;
        }
    }

    /// Splits each `span` rows into ordered, bitonic parts of `group` rows.
    ///
    /// If `mirrored`, a span starts as two sorted halves; otherwise it starts bitonic.
    #[inline(always)]
    unsafe fn halve_down_to(self, group: usize, mut span: usize, mut mirrored: bool) {
        while span > group {
            let stages = (span.trailing_zeros() - group.trailing_zeros()).min(3);
            // SAFETY: `span` divides the height, and is a multiple of `1 << stages`.
            unsafe {
                match (stages, mirrored) {
                    (1, true) => self.split::<2, true>(span),
                    (2, true) => self.split::<4, true>(span),
                    (_, true) => self.split::<8, true>(span),
                    (1, false) => self.split::<2, false>(span),
                    (2, false) => self.split::<4, false>(span),
                    (_, false) => self.split::<8, false>(span),
                }
            }
            (span, mirrored) = (span >> stages, false);
        }
    }

    /// Splits each `span` rows into `PARTS` ordered, bitonic parts.
    #[inline(always)]
    unsafe fn split<const PARTS: usize, const MIRRORED: bool>(self, span: usize) {
        let stride = span / PARTS;
        let mut first = 0;
        while first < self.height {
            for offset in 0..stride {
                // SAFETY: each row lies in the span that starts at `first`, and spans divide the height.
                unsafe {
                    let lower = self.rows.add(first + offset);
                    let upper = if MIRRORED { self.rows.add(first + stride - 1 - offset) } else { lower };
                    let row = |part: usize| if part < PARTS / 2 { lower } else { upper }.add(part * stride);
                    let mut r = [*lower; 8];
                    unroll!(i in [1, 2, 3, 4, 5, 6, 7] { if i < PARTS { r[i] = *row(i) } });
                    match (PARTS, MIRRORED) {
                        (2, _) => {}
                        (4, true) => order!(r: 0 3, 1 2),
                        (4, false) => order!(r: 0 2, 1 3),
                        (_, true) => order!(r: 0 7, 1 6, 2 5, 3 4, 0 2, 1 3, 4 6, 5 7),
                        (_, false) => order!(r: 0 4, 1 5, 2 6, 3 7, 0 2, 1 3, 4 6, 5 7),
                    }
                    unroll!(i in [0, 2, 4, 6] { if i < PARTS { (*row(i), *row(i + 1)) = r[i].min_max(r[i + 1]) } });
                }
            }
            first += span;
        }
    }

    /// Splits each two sorted runs of `COLUMNS` columns into ordered, bitonic columns.
    #[inline(always)]
    unsafe fn merge_columns<const COLUMNS: usize>(self) {
        if COLUMNS >= V::LANES {
            return;
        }
        for row in 0..self.height.div_ceil(2) {
            // SAFETY: both rows are in the matrix. The middle row of an odd height gets the same result twice.
            unsafe {
                let (top, bottom) = (self.rows.add(row), self.rows.add(self.height - 1 - row));
                let (lesser, greater) = (*top).min_max((*bottom).swap_lanes(2 * COLUMNS - 1));
                let mut a = lesser.blend(greater, COLUMNS);
                let mut b = greater.blend(lesser, COLUMNS).swap_lanes(2 * COLUMNS - 1);
                unroll!(distance in [4, 2, 1] {
                    if distance < COLUMNS {
                        let (low, high) = exchange(a, b, distance);
                        let (lesser, greater) = low.min_max(high);
                        (a, b) = exchange(lesser, greater, distance);
                    }
                });
                (*top, *bottom) = (a, b);
            }
        }
    }

    /// Writes the columns one after another. Up to one vector past the last is overwritten too.
    #[inline(always)]
    unsafe fn transpose(self, to: *mut u32) {
        for tile in 0..self.height.div_ceil(V::LANES) {
            // The last tile overlaps the one before. A matrix lower than one tile repeats its last row, and each
            // column's store covers the surplus of the one before.
            let first = (tile * V::LANES).min(self.height.saturating_sub(V::LANES));
            // SAFETY: rows are clamped to the matrix, and `room` allows for the surplus.
            unsafe {
                let mut r = [*self.rows; MAX_LANES];
                macro_rules! each_lane {
                    ($i:ident, $body:block) => {
                        unroll!($i in [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15] { if $i < V::LANES $body })
                    };
                }
                each_lane!(i, { r[i] = *self.rows.add((first + i).min(self.height - 1)) });
                unroll!(bit in [8, 4, 2, 1] {
                    each_lane!(i, {
                        if bit < V::LANES && i & bit == 0 {
                            (r[i], r[i | bit]) = exchange(r[i], r[i | bit], bit);
                        }
                    });
                });
                each_lane!(i, { to.add(i * self.height + first).cast::<V>().write_unaligned(r[i]) });
            }
        }
    }
}

/// Swaps the lanes of `a` whose number has `bit` set with the lanes of `b` whose number has it clear.
///
/// # Safety
/// The CPU has `V`.
#[inline(always)]
unsafe fn exchange<V: Vector>(a: V, b: V, bit: usize) -> (V, V) {
    // SAFETY: the caller's obligation is the same.
    unsafe { (a.blend(b.swap_lanes(bit), bit), a.swap_lanes(bit).blend(b, bit)) }
}
