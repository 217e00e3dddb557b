//! A sorting network for up to a few thousand 16-, 32- or 64-bit words. Its time does not depend on their values.
//!
//! It is Batcher's bitonic sort. The words form a matrix with one vector per row, sorted in column-major order: first
//! each column, then pairs of columns, and so on. Nearly every stage then compares whole rows, with no shuffle, and a
//! transposition at the end puts the columns one after another.
//!
//! Halving works on a bitonic sequence of any even length, so the number of rows is 5, 6, 7 or 8 times a power of two,
//! and the last few rows are finished by a fixed network. That keeps the padding under a quarter. Each trip through
//! the L1 cache does up to three stages in registers.
//!
//! Many short runs are sorted as one column each, which is the first step alone.

mod prefetcher;
mod vector;

use std::mem::MaybeUninit;

pub(crate) use self::prefetcher::Prefetcher;
use self::vector::Vector;
use crate::base::{Bits, InstructionSet, Level};

/// The lanes of the widest vector.
pub(crate) const MAX_LANES: usize = 16;

/// The room that [`sort`] needs in each of its buffers for `len` words. It is a whole number of vectors.
pub(crate) const fn room(len: usize) -> usize {
    (len + len / 4).next_multiple_of(MAX_LANES) + 6 * MAX_LANES
}

/// What the network sorts.
pub(crate) trait Word: Bits {
    /// Words sort as they would with these bits flipped.
    const FLIPPED: Self;

    /// Runs [`sort_padded`], whose obligations these are, with the vector of `isa`.
    unsafe fn sort_padded(
        isa: InstructionSet,
        words: *mut Self,
        runs: Runs,
        rows: *mut Self,
        sorted: *mut Self,
        prefetcher: &mut Prefetcher,
    );
}

macro_rules! impl_word {
    ($word:ty, $flipped:expr, $($(#[$only:meta])? $level:pat $(if $suits:ident)? => $with:ident $vector:ty),*) => {
        impl Word for $word {
            const FLIPPED: Self = $flipped;

            #[inline(always)]
            #[allow(unreachable_patterns, unused_variables, reason = "the vectors depend on the word and the target")]
            unsafe fn sort_padded(
                isa: InstructionSet, words: *mut Self, runs: Runs, rows: *mut Self, to: *mut Self, prefetcher: &mut Prefetcher,
            ) {
                match isa.level() {
                    // SAFETY: `isa` proves the vector's features, and `sort_runs` has asserted the buffers' room.
                    $($(#[$only])? $level $(if runs.$suits())? => unsafe {
                        crate::base::isa::$with(#[inline(always)] move || sort_padded::<$vector>(words, runs, rows.cast(), to, prefetcher))
                    },)*
                    _ => unreachable!("these words have no vector on {isa:?}"),
                }
            }
        }
    };
}

// The baseline's vectors come from `wide`, since a plain array compiles mostly to scalar code.
impl_word!(u32, 0,
    #[cfg(target_arch = "x86_64")] Level::Avx2 => with_avx2 std::arch::x86_64::__m256i,
    #[cfg(target_arch = "x86_64")] Level::Avx512 => with_avx512 std::arch::x86_64::__m512i,
    _ => with_baseline wide::u32x4);
// With 32 lanes, one run of these words would be mostly shuffles and padding.
impl_word!(u16, 0,
    #[cfg(target_arch = "x86_64")] Level::Avx512 if fill_two_sets => with_avx512 vector::x86::TwinHalves,
    #[cfg(target_arch = "x86_64")] Level::Avx2 => with_avx2 vector::x86::Halves,
    #[cfg(target_arch = "x86_64")] Level::Avx512 => with_avx512 vector::x86::Halves,
    _ => with_baseline wide::u16x8);
// AVX2 compares such lanes only as signed numbers.
impl_word!(u64, Self::TOP,
    #[cfg(target_arch = "x86_64")] Level::Avx2 => with_avx2 vector::x86::Doubles<std::arch::x86_64::__m256i>,
    #[cfg(target_arch = "x86_64")] Level::Avx512 => with_avx512 vector::x86::Doubles<std::arch::x86_64::__m512i>);

/// Whether 64-bit words can be sorted. Portable code would be slower with them than with 32-bit words that hold
/// positions.
pub(crate) fn has_wide_words(isa: InstructionSet) -> bool {
    isa.level() != Level::Portable
}

/// How many runs of 16-bit words keep every lane busy. It is a multiple of [`MAX_LANES`]. On Ice Lake, 2^24 u32 take
/// 4.6 ns each with 32 at once, and 5.1 with 16.
pub(crate) fn narrow_runs_at_once(isa: InstructionSet) -> usize {
    if isa.level() == Level::Avx512 { 2 * MAX_LANES } else { MAX_LANES }
}

/// Runs of words that are sorted each on its own. There is one, or there are at least [`MAX_LANES`].
#[derive(Clone, Copy)]
pub(crate) struct Runs {
    pub count: usize,
    pub len: usize,
    /// The words from one to the next. Runs shorter than [`MAX_LANES`] have no gaps.
    pub pitch: usize,
}

impl Runs {
    /// `total` words in runs of `len`.
    #[inline]
    pub fn of(total: usize, len: usize) -> Self {
        Self { count: if total == len { 1 } else { total / len }, len, pitch: len }
    }

    /// Whether they suit a vector with two sets of lanes. With shorter runs, one set's surplus would land on the other.
    #[cfg(target_arch = "x86_64")]
    fn fill_two_sets(self) -> bool {
        self.count >= 2 * MAX_LANES && self.len >= MAX_LANES
    }

    /// A function from a word's place among all the sorted runs to its place in its own, which vectors can compute.
    #[inline]
    pub fn place_in_run(self) -> impl Fn(u32) -> u32 + Copy {
        const FRACTION_BITS: u32 = 20;
        assert!(
            self.count == 1 || self.count * self.len.pow(2) <= 1 << FRACTION_BITS,
            "the reciprocal is exact enough"
        );
        let len = self.len as u32;
        let reciprocal = if self.count == 1 { 0 } else { (1u32 << FRACTION_BITS).div_ceil(len) };
        move |place| place - ((place * reciprocal) >> FRACTION_BITS) * len
    }
}

/// Sorts the first `len` of `words` into `sorted`, and leaves `words` in no order.
///
/// # Safety
/// The first `len` words are initialised.
pub(crate) unsafe fn sort<'a, W: Word>(
    isa: InstructionSet,
    words: &mut [MaybeUninit<W>],
    len: usize,
    sorted: &'a mut [MaybeUninit<W>],
) -> &'a mut [W] {
    // SAFETY: the words of the one run are the first `len`, which are initialised.
    unsafe { sort_runs(isa, words, Runs::of(len, len), &mut [], sorted, Prefetcher::default()) }
}

/// Sorts `runs` of `words` into `sorted`, where they have no gaps, and meanwhile advances `prefetcher`. `spare` is
/// needed only if there are several runs.
///
/// # Safety
/// The words of the runs are initialised.
#[inline(never)]
pub(crate) unsafe fn sort_runs<'a, W: Word>(
    isa: InstructionSet,
    words: &mut [MaybeUninit<W>],
    runs: Runs,
    spare: &mut [MaybeUninit<W>],
    sorted: &'a mut [MaybeUninit<W>],
    mut prefetcher: Prefetcher,
) -> &'a mut [W] {
    let (from, to) = (words.as_mut_ptr().cast::<W>(), sorted.as_mut_ptr().cast::<W>());
    let (matrix, matrix_len) =
        if runs.count == 1 { (from, words.len()) } else { (spare.as_mut_ptr().cast(), spare.len()) };
    let len = runs.count * runs.len;
    assert!(matrix_len.min(sorted.len()) >= room(len) && matrix.addr().is_multiple_of(4 * MAX_LANES));
    let read = if runs.len < MAX_LANES { len + MAX_LANES } else { runs.count * runs.pitch };
    assert!(words.len() >= read && runs.pitch >= runs.len && (runs.count == 1 || runs.count >= MAX_LANES));
    // SAFETY: the assertions prove room and alignment, and the network writes `len` words.
    unsafe {
        W::sort_padded(isa, from, runs, matrix, to, &mut prefetcher);
        std::slice::from_raw_parts_mut(to, len)
    }
}

/// # Safety
/// The CPU has `V`, and the buffers are as [`sort_runs`] asserts. `rows` is `words` if there is one run.
#[inline(always)]
unsafe fn sort_padded<V: Vector>(
    words: *mut V::Word,
    runs: Runs,
    rows: *mut V,
    sorted: *mut V::Word,
    prefetcher: &mut Prefetcher,
) {
    let (Runs { count, len, pitch }, is_whole) = (runs, V::SETS == 1 && runs.count == 1);
    let width = V::SETS * V::LANES;
    let at_once = if is_whole { len } else { len * width };
    let needed = at_once.div_ceil(width).max(5);
    let doublings = (needed - 1).ilog2() - 2;
    let group = needed.div_ceil(1 << doublings);
    let matrix = Matrix { rows, height: group << doublings };
    let (unpadded, columns) = if is_whole { (matrix, V::LANES) } else { (Matrix { rows, height: len }, 1) };
    // Each group of rows is sorted at the start, and after each doubling of the sorted parts.
    prefetcher.spread_over((count.div_ceil(width) << doublings) * (1 + doublings + columns.ilog2()) as usize);
    // SAFETY: the matrix is less than a quarter larger than `needed` rows, which `room` allows for, and the padding
    // initialises the rest of it. A sort of columns leaves their padding at their ends.
    unsafe {
        if !is_whole && len < V::LANES {
            pad(words.add(count * len), V::LANES);
        }
        pad(rows.cast::<V::Word>().add(at_once), matrix.height * width - at_once);
        let mut done = 0;
        while done < count {
            // The last runs overlap the ones before.
            let first = done.min(count.saturating_sub(width));
            if !is_whole {
                unpadded.load_columns(words.add(first * pitch), pitch);
            }
            match group {
                5 => matrix.sort::<5>(columns, prefetcher),
                6 => matrix.sort::<6>(columns, prefetcher),
                7 => matrix.sort::<7>(columns, prefetcher),
                _ => matrix.sort::<8>(columns, prefetcher),
            }
            unpadded.store_columns(sorted.add(first * len));
            done += width;
        }
    }
}

/// Writes `len` words that sort last.
///
/// # Safety
/// `to` has room for them.
#[inline(always)]
unsafe fn pad<W: Word>(to: *mut W, len: usize) {
    // SAFETY: `to` has room for `len` words, and a `MaybeUninit` needs no initialising.
    unsafe { std::slice::from_raw_parts_mut(to.cast(), len) }.fill(MaybeUninit::new(!W::FLIPPED));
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

/// Expands a block once for each lane of the vector type `V`.
macro_rules! each_lane {
    ($i:ident, $body:block) => {
        unroll!($i in [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15] { if $i < V::LANES $body })
    };
}

/// `height` initialised vectors. Every method needs the CPU to have `V`, and sole use of the rows.
#[derive(Clone, Copy)]
struct Matrix<V> {
    rows: *mut V,
    height: usize,
}

impl<V: Vector> Matrix<V> {
    /// Sorts each `width` columns in column-major order. The height is `GROUP` times a power of two.
    #[inline(always)]
    unsafe fn sort<const GROUP: usize>(self, width: usize, prefetcher: &mut Prefetcher) {
        // SAFETY: every span is `GROUP` times a power of two and at most the height, so it divides the height.
        unsafe {
            self.sort_groups::<GROUP, false>(prefetcher);
            let (mut span, mut columns) = (GROUP, 1);
            while span < self.height || columns < width {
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
                self.sort_groups::<GROUP, true>(prefetcher);
            }
        }
    }

    /// Sorts each column of each `GROUP` rows. Fewer comparisons are needed if the columns are `BITONIC`.
    #[inline(always)]
    unsafe fn sort_groups<const GROUP: usize, const BITONIC: bool>(self, prefetcher: &mut Prefetcher) {
        let mut first = 0;
        while first < self.height {
            prefetcher.step();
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

    /// The first row of each square of the matrix. The last square overlaps the one before, or the matrix's end.
    #[inline(always)]
    fn squares(self) -> impl Iterator<Item = usize> {
        (0..self.height.div_ceil(V::LANES))
            .map(move |index| (index * V::LANES).min(self.height.saturating_sub(V::LANES)))
    }

    /// Reads the columns from runs that are `pitch` apart. At least one whole vector is read of each.
    #[inline(always)]
    unsafe fn load_columns(self, from: *const V::Word, pitch: usize) {
        for first in self.squares() {
            // SAFETY: only rows of the matrix are written, and the caller allows for the surplus.
            unsafe {
                let mut r = [V::load(from, 0); MAX_LANES];
                each_lane!(i, { r[i] = V::load(from.add(i * pitch + first), V::LANES * pitch) });
                transpose(&mut r);
                each_lane!(i, {
                    if i < self.height {
                        *self.rows.add(first + i) = r[i];
                    }
                });
            }
        }
    }

    /// Writes the columns one after another. Up to one vector past the last is overwritten too.
    #[inline(always)]
    unsafe fn store_columns(self, to: *mut V::Word) {
        for first in self.squares() {
            // A matrix lower than a square repeats its last row, and each column's store covers the surplus of the one
            // before.
            // SAFETY: rows are clamped to the matrix, and `room` allows for the surplus.
            unsafe {
                let mut r = [*self.rows; MAX_LANES];
                each_lane!(i, { r[i] = *self.rows.add((first + i).min(self.height - 1)) });
                transpose(&mut r);
                each_lane!(i, { r[i].store(to.add(i * self.height + first), V::LANES * self.height) });
            }
        }
    }
}

/// Transposes as many rows as there are lanes.
///
/// # Safety
/// The CPU has `V`.
#[inline(always)]
unsafe fn transpose<V: Vector>(r: &mut [V; MAX_LANES]) {
    unroll!(bit in [8, 4, 2, 1] {
        each_lane!(i, {
            if bit < V::LANES && i & bit == 0 {
                // SAFETY: the CPU has `V`, and only registers are touched.
                (r[i], r[i | bit]) = unsafe { exchange(r[i], r[i | bit], bit) };
            }
        });
    });
}

/// Swaps the lanes of `a` whose number has `bit` set with the lanes of `b` whose number has it clear.
///
/// # Safety
/// The CPU has `V`.
#[inline(always)]
unsafe fn exchange<V: Vector>(a: V, b: V, bit: usize) -> (V, V) {
    // SAFETY: the CPU has `V`, and only registers are touched.
    unsafe { (a.blend(b.swap_lanes(bit), bit), a.swap_lanes(bit).blend(b, bit)) }
}
