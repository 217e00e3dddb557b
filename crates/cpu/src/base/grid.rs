//! Lines of evenly spaced items, and copies between them that use whole cache lines on both sides.

use std::mem::MaybeUninit;
use std::ops::Range;

use ordina_core::{Dim, Dims, Rows};

use super::isa::prefetch;
use super::items::{Column, with_item};
use super::scratch::CACHE_LINE;
use super::team::Team;

/// A transposition goes through a square of this many items each way. Strides that are powers of two put all of a
/// square's lines in one cache set, so each is read or written in one visit.
const SQUARE: usize = 32;

/// This many lines stay in the L1 cache whatever their stride.
const CACHE_WAYS: usize = 4;

/// A narrow patch is copied this many items of each line at a time, which fill half the L1 cache at most.
const STRETCH: usize = 128;

/// Lines of items. They are an array's rows, or the pieces of a flattened array's only row.
///
/// A grid without memory has only columns without memory.
#[derive(Clone, Copy)]
pub(crate) struct Grid<'a> {
    /// The first item of line 0.
    origin: Column,
    /// The bytes from item to item.
    step: isize,
    /// The fastest axis across the lines, along which they are evenly spaced.
    near: Dim,
    /// If the lines are not evenly spaced: the axes that locate them, and the positions on those axes for each line.
    walk: Option<(&'a Dims, usize)>,
}

impl<'a> Grid<'a> {
    /// Lines of `len` items with no gaps, of which line `first` starts `column`.
    pub fn dense(column: Column, first: usize, len: usize) -> Self {
        let pitch = if column.has_memory() { len * column.width() } else { 0 };
        Self {
            origin: column.offset(((first * pitch) as isize).wrapping_neg()),
            step: column.width() as isize,
            near: Dim { len: usize::MAX, stride: pitch as isize },
            walk: None,
        }
    }

    /// Lines that lie side by side, of which line `first` starts `column`. Each has its items `pitch` apart.
    pub fn transposed(column: Column, first: usize, pitch: usize) -> Self {
        Self { step: (pitch * column.width()) as isize, ..Self::dense(column, first, 1) }
    }

    /// Lines whose items are all the first of `column`.
    pub fn repeating(column: Column) -> Self {
        Self { step: 0, ..Self::dense(column, 0, 0) }
    }

    /// The lines of `rows`, and their length. If a row has several axes, they are those of [`Self::along`] the first.
    pub fn of(rows: &'a Rows) -> (Self, usize) {
        let (grid, line_len) = Self::along(Column::first_of(rows), &rows.inner);
        let is_one_line = rows.inner.as_slice().len() <= 1;
        (if is_one_line { grid.across(rows.outer.as_slice(), (&rows.outer, 1)) } else { grid }, line_len)
    }

    /// One row that starts with `origin`, as a line for each run along its last axis, and their length.
    pub fn along(origin: Column, dims: &'a Dims) -> (Self, usize) {
        let one = Dim { len: 1, stride: origin.width() as isize };
        let (along, slower) = dims.as_slice().split_last().unwrap_or((&one, &[]));
        (Self { origin, step: along.stride, near: one, walk: None }.across(slower, (dims, along.len)), along.len)
    }

    fn across(self, axes: &[Dim], walk: (&'a Dims, usize)) -> Self {
        let near = axes.last().copied().unwrap_or(Dim { len: 1, stride: 0 });
        Self { near, walk: (axes.len() > 1).then_some(walk), ..self }
    }

    /// The column that starts with the first item of line `index`.
    #[inline]
    pub fn line(&self, index: usize) -> Column {
        let offset = self.walk.map_or(index as isize * self.near.stride, |(dims, steps)| dims.offset(index * steps));
        self.origin.offset(offset)
    }

    /// The same lines without their first `items`.
    pub fn skip(&self, items: usize) -> Self {
        Self { origin: self.origin.offset(items as isize * self.step), ..*self }
    }

    /// How many lines to copy together. If neighbours share cache lines more than a line's own items do, it is enough
    /// to fill two, since one would seldom be aligned and so be read twice.
    pub fn neighbours(&self) -> usize {
        let interleaves = self.near.len > 1 && (1..self.step.unsigned_abs()).contains(&self.near.stride.unsigned_abs());
        if interleaves { 2 * CACHE_LINE / self.origin.width() } else { 1 }
    }

    /// The evenly spaced lines from `line` on, starting at `item`, and how many they are.
    fn patch(&self, line: usize, item: usize) -> (Patch, usize) {
        let corner = self.skip(item).line(line).address();
        let lines = if self.walk.is_some() { self.near.len - line % self.near.len } else { usize::MAX };
        (Patch { corner, strides: [self.near.stride, self.step] }, lines)
    }

    /// Copies `len` items of each of `lines` to `to`.
    ///
    /// # Safety
    /// Both grids have those items, of one width. They are disjoint, and nothing else is using `to`'s.
    pub unsafe fn copy(&self, team: Team, to: &Self, lines: Range<usize>, len: usize) {
        // SAFETY: each task copies its own part of the items that both grids have.
        team.for_each_chunk(len.max(lines.len()), |_, _, part| unsafe {
            if len < lines.len() {
                self.copy_part(to, lines.start + part.start..lines.start + part.end, 0..len);
            } else {
                self.copy_part(to, lines.clone(), part);
            }
        });
    }

    /// Copies `range` of the items, counted through lines of `line_len`, to the start of `to`.
    ///
    /// # Safety
    /// The grid has those items, and `to` has room for them that nothing else is using.
    pub unsafe fn flatten(&self, team: Team, line_len: usize, mut range: Range<usize>, mut to: Column) {
        // The end of one line, then whole lines, then the start of one.
        while !range.is_empty() {
            let (line, item) = (range.start / line_len, range.start % line_len);
            let len = range.len().min(line_len - item);
            let lines = if len == line_len { range.len() / len } else { 1 };
            // SAFETY: these items are the next of the range, and `to` has moved past the ones before.
            unsafe { self.skip(item).copy(team, &Grid::dense(to, line, len), line..line + lines, len) };
            (range.start, to) = (range.start + lines * len, to.skip(lines * len));
        }
    }

    /// # Safety
    /// As for [`Self::copy`].
    unsafe fn copy_part(&self, to: &Self, mut lines: Range<usize>, items: Range<usize>) {
        while !lines.is_empty() {
            let grids = [self, to];
            let [(from, readable), (to, writable)] = grids.map(|grid| grid.patch(lines.start, items.start));
            let lens = [lines.len().min(readable).min(writable), items.len()];
            if cfg!(debug_assertions) && !items.is_empty() {
                grids.iter().for_each(|grid| grid.check_corners(lines.start..lines.start + lens[0], items.clone()));
            }
            // SAFETY: both patches are cut to the lines that are evenly spaced in their grids.
            with_item!(self.origin.width(), Item => unsafe { copy_patch::<Item>(from, to, lens) }, ());
            lines.start += lens[0];
        }
    }

    /// Checks the bounds of a patch, in a debug build.
    fn check_corners(&self, lines: Range<usize>, items: Range<usize>) {
        for item in [items.start, items.end - 1] {
            for line in [lines.start, lines.end - 1] {
                self.skip(item).line(line).ptr::<u8>(self.origin.width());
            }
        }
    }
}

/// Copies `array`, which has `len` items, to `to` in order.
///
/// # Safety
/// The array is valid, and `to` has room for it.
pub(crate) unsafe fn flatten(team: Team, array: &Rows, len: usize, to: Column) -> Rows {
    let pieces = array.in_pieces();
    let ((from, line_len), count) = (Grid::of(&pieces), len * array.item_bytes / pieces.item_bytes);
    // SAFETY: the array and `to` each have `count` pieces.
    unsafe { from.flatten(team, line_len, 0..count, to.region(0, pieces.item_bytes, count)) };
    Rows::dense(to.address(), array.item_bytes, 1, len)
}

/// Items with two axes.
#[derive(Clone, Copy)]
struct Patch {
    corner: *mut u8,
    strides: [isize; 2],
}

impl Patch {
    fn at(self, [line, item]: [usize; 2]) -> Self {
        let offset = line as isize * self.strides[0] + item as isize * self.strides[1];
        Self { corner: self.corner.wrapping_offset(offset), ..self }
    }

    fn transposed(self) -> Self {
        Self { strides: [self.strides[1], self.strides[0]], ..self }
    }

    fn is_transposed(self) -> bool {
        self.strides[0].unsigned_abs() < self.strides[1].unsigned_abs()
    }

    /// Asks for the cache lines of `lens` items, unless they are too far apart along a line to share any.
    fn prefetch(self, [lines, len]: [usize; 2]) {
        let step = self.strides[1].unsigned_abs();
        if step < CACHE_LINE {
            let lowest = if self.strides[1] < 0 { len - 1 } else { 0 };
            for start in (0..lines).map(|line| self.at([line, lowest]).corner) {
                (0..=len * step / CACHE_LINE).for_each(|index| prefetch(start.wrapping_add(index * CACHE_LINE)));
            }
        }
    }
}

/// # Safety
/// Both patches have `lens` items of type `T`. They are disjoint, and nothing else is using `to`'s.
unsafe fn copy_patch<T: Copy>(from: Patch, to: Patch, [lines, len]: [usize; 2]) {
    // A short side needs no square if the long one's items are close enough together to spread over the cache's sets.
    let long = usize::from(len >= lines);
    let is_compact = [from, to].iter().all(|patch| patch.strides[long].unsigned_abs() <= 2 * CACHE_LINE);
    let is_narrow = lines.min(len) <= CACHE_WAYS || (is_compact && from.is_transposed() != to.is_transposed());
    // SAFETY: every copy is of a part of both patches, or of the square, which is written before it is read.
    unsafe {
        if lines == 1 || len == 1 || !is_narrow && from.is_transposed() == to.is_transposed() {
            let turns = lines > 1 && (len == 1 || from.is_transposed());
            return if turns {
                copy_lines::<T>(from.transposed(), to.transposed(), [len, lines])
            } else {
                copy_lines::<T>(from, to, [lines, len])
            };
        }
        // From here on, the inner loops of a narrow patch run along its long side, and otherwise along `from`'s lines.
        let turns = if is_narrow { len < lines } else { from.is_transposed() };
        let (from, to, lines, len) =
            if turns { (from.transposed(), to.transposed(), len, lines) } else { (from, to, lines, len) };
        if is_narrow {
            for item in (0..len).step_by(STRETCH) {
                let lens = [lines, (len - item).min(STRETCH)];
                copy_crosswise::<T>(from.at([0, item]), to.at([0, item]), lens);
            }
            return;
        }
        let mut square = MaybeUninit::<[[T; SQUARE]; SQUARE]>::uninit();
        let width = size_of::<T>() as isize;
        let square = Patch { corner: square.as_mut_ptr().cast(), strides: [SQUARE as isize * width, width] };
        for line in (0..lines).step_by(SQUARE) {
            for item in (0..len).step_by(SQUARE) {
                let [height, width] = [(lines - line).min(SQUARE), (len - item).min(SQUARE)];
                // The hardware does not follow such long strides. On Ice Lake, this takes up to a quarter off a sort.
                let next = if item + SQUARE < len { [line, item + SQUARE] } else { [line + SQUARE, 0] };
                from.at(next).prefetch([height, width]);
                to.at(next).transposed().prefetch([width, height]);
                copy_lines::<T>(from.at([line, item]), square, [height, width]);
                copy_crosswise::<T>(square.transposed(), to.at([line, item]).transposed(), [width, height]);
            }
        }
    }
}

/// [`copy_lines`], but by vectors where they can transpose the items.
#[inline(always)]
unsafe fn copy_crosswise<T: Copy>(from: Patch, to: Patch, lens: [usize; 2]) {
    // SAFETY: both patches have `lens` items, and each branch's tile has items of `T`'s size.
    unsafe {
        let is_done = match size_of::<T>() {
            #[cfg(target_arch = "x86_64")]
            1 => copy_tiles::<16>(from, to, lens),
            #[cfg(target_arch = "x86_64")]
            2 => copy_tiles::<8>(from, to, lens),
            #[cfg(target_arch = "x86_64")]
            4 => copy_tiles::<4>(from, to, lens),
            #[cfg(target_arch = "x86_64")]
            8 => copy_tiles::<2>(from, to, lens),
            _ => false,
        };
        if !is_done {
            copy_lines::<T>(from, to, lens);
        }
    }
}

/// [`copy_patch`] of items of which `SIDE` fill a line of a tile, if a tile fits and the patches are contiguous along
/// different axes. Says whether they were.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
unsafe fn copy_tiles<const SIDE: usize>(from: Patch, to: Patch, lens: [usize; 2]) -> bool {
    use super::opaque::{TILE_BYTES, restore_provenance, transpose};
    let (width, along) = ((TILE_BYTES / SIDE) as isize, usize::from(to.is_transposed()));
    if [from.strides[along], to.strides[1 - along]] != [width; 2] || lens[0].min(lens[1]) < SIDE {
        return false;
    }
    // The last tile each way overlaps the one before.
    let starts = |len: usize| (0..len.div_ceil(SIDE)).map(move |tile| (tile * SIDE).min(len - SIDE));
    for line in starts(lens[0]) {
        for item in starts(lens[1]) {
            let [from, to] = [(from, 1 - along), (to, along)].map(|(patch, across)| {
                let (corner, pitch) = (patch.at([line, item]).corner, patch.strides[across]);
                move |line: usize| corner.wrapping_offset(line as isize * pitch)
            });
            // SAFETY: `starts` keeps each tile within both patches, whose lines were just found to be contiguous.
            unsafe { transpose::<SIDE>(|line| from(line), to) };
        }
    }
    // SAFETY: the patches are disjoint, so `from` is as it was.
    unsafe { restore_provenance(from.corner, to.corner) };
    true
}

/// [`copy_patch`], one line after another. Inlined, its loop runs out of registers.
#[inline(never)]
unsafe fn copy_lines<T: Copy>(from: Patch, to: Patch, [lines, len]: [usize; 2]) {
    let is_contiguous = [from.strides[1], to.strides[1]] == [size_of::<T>() as isize; 2];
    for line in 0..lines {
        let item = |patch: Patch, item| patch.at([line, item]).corner.cast::<T>();
        // SAFETY: `line` and `at` are within both patches, which are disjoint.
        unsafe {
            if is_contiguous {
                item(to, 0).copy_from_nonoverlapping(item(from, 0), len);
            } else {
                (0..len).for_each(|at| *item(to, at) = *item(from, at));
            }
        }
    }
}
