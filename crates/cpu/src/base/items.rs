//! Untyped arrays of keys and payload, and the plain ways to move them.

use std::mem::MaybeUninit;
use std::ops::Range;

use ordina_core::Rows;

/// An array of opaque items that owns nothing. It is the one way in which threads share data: tasks that run at once
/// write disjoint items.
///
/// A column without memory reads as its own indices. As an output it stands for *declined* keys: those that the caller
/// does not want, as in an argsort.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Column {
    base: *mut u8,
    /// The size of an item. It is zero for the payload of keys that are sorted alone.
    width: usize,
    /// The position in the whole array of this column's first item.
    start: usize,
    bounds: Bounds,
}

/// The addresses of a whole array. Debug builds check each access against them, and others do not store them.
#[derive(Clone, Copy)]
struct Bounds {
    #[cfg(debug_assertions)]
    addresses: (usize, usize),
}

#[cfg_attr(not(debug_assertions), allow(unused_variables))]
impl Bounds {
    const fn new(first: usize, bytes: usize) -> Self {
        Self {
            #[cfg(debug_assertions)]
            addresses: (first, first + bytes),
        }
    }

    #[inline(always)]
    #[track_caller]
    fn check(self, first: usize, bytes: usize) {
        #[cfg(debug_assertions)]
        {
            let (start, end) = self.addresses;
            assert!(bytes == 0 || (start <= first && first + bytes <= end), "an access leaves its array");
        }
    }
}

/// Bounds never differ, so that columns compare alike with and without debug assertions.
impl PartialEq for Bounds {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Bounds {}

// SAFETY: a column is only an address; every access is unsafe and must show that it does not race.
unsafe impl Send for Column {}
// SAFETY: no method changes a column through a shared reference.
unsafe impl Sync for Column {}

/// An item of `T`'s size that may be unaligned and may hold padding.
#[derive(Clone, Copy)]
#[repr(C, packed)]
pub(crate) struct Opaque<T: Copy>(MaybeUninit<T>);

/// Runs `$body` with `$item` as the opaque type of `$width` bytes, or `$none` if the width is zero.
macro_rules! with_item {
    ($width:expr, $item:ident => $body:expr, $none:expr) => {
        $crate::base::with_item!(@match $width, $item, $body, $none, 1 u8 2 u16 4 u32 8 u64 16 u128)
    };
    (@match $width:expr, $item:ident, $body:expr, $none:expr, $($bytes:literal $bits:ident)*) => {
        match $width {
            $($bytes => {
                type $item = $crate::base::Opaque<$bits>;
                $body
            })*
            _ => $none,
        }
    };
}
pub(crate) use with_item;

impl Column {
    /// The payload of keys that are sorted alone.
    pub const NONE: Self = Self::indices(0);

    /// Generated indices of `width` bytes.
    pub const fn indices(width: usize) -> Self {
        Self { base: std::ptr::null_mut(), width, start: 0, bounds: Bounds::new(0, 0) }
    }

    /// `len` items from `base` on, or a column without memory if that is null.
    pub fn new(base: *const u8, width: usize, len: usize) -> Self {
        let bytes = if base.is_null() { 0 } else { len * width };
        Self { base: base.cast_mut(), width, start: 0, bounds: Bounds::new(base.addr(), bytes) }
    }

    /// A column to read `items` through.
    pub fn of<T>(items: &[T]) -> Self {
        Self::new(items.as_ptr().cast(), size_of::<T>(), items.len())
    }

    /// The first item of a strided array, from which [`Self::offset`] leads to the others.
    pub fn first_of(rows: &Rows) -> Self {
        let dims = rows.outer.as_slice().iter().chain(rows.inner.as_slice());
        Self::strided(rows.address, rows.item_bytes, dims.map(|dim| (dim.len, dim.stride)))
    }

    /// [`Self::first_of`] an array with these lengths and strides.
    pub fn strided(first: *const u8, width: usize, axes: impl Iterator<Item = (usize, isize)>) -> Self {
        let (mut before, mut bytes) = (0, width);
        for (len, stride) in axes.filter(|_| cfg!(debug_assertions)) {
            let reach = len.saturating_sub(1) * stride.unsigned_abs();
            (before, bytes) = (before + if stride < 0 { reach } else { 0 }, bytes + reach);
        }
        Self { bounds: Bounds::new(first.addr() - before, bytes), ..Self::new(first, width, 0) }
    }

    pub fn declined(self) -> Self {
        Self { base: std::ptr::null_mut(), ..self }
    }

    /// The column that starts `bytes` further on in the same array. It counts its positions from there.
    #[inline(always)]
    pub fn offset(self, bytes: isize) -> Self {
        Self { base: self.address().wrapping_offset(bytes), start: 0, ..self }
    }

    /// The same bytes as items of `width`.
    pub fn with_width(self, width: usize) -> Self {
        Self { width, ..self.offset(0) }
    }

    /// `len` items of `width` bytes that start `offset` bytes into this column, as an array of their own.
    #[track_caller]
    pub fn region(self, offset: usize, width: usize, len: usize) -> Self {
        Self::new(self.offset(offset as isize).ptr::<u8>(len * width), width, len)
    }

    pub fn width(self) -> usize {
        self.width
    }

    pub fn start(self) -> usize {
        self.start
    }

    pub fn has_memory(self) -> bool {
        !self.base.is_null()
    }

    /// The column without its first `count` items.
    pub fn skip(self, count: usize) -> Self {
        Self { start: self.start + count, ..self }
    }

    /// The address of the first item, for a prefetch or a comparison. Nothing checks it.
    #[inline(always)]
    pub fn address(self) -> *mut u8 {
        self.base.wrapping_add(self.start * self.width)
    }

    /// The address of the first `len` items of type `T`. Debug builds check that the array has them.
    #[inline(always)]
    #[track_caller]
    pub fn ptr<T>(self, len: usize) -> *mut T {
        self.bounds.check(self.address().addr(), len * size_of::<T>());
        self.address().cast()
    }

    /// The address of item `index`, of type `T`.
    ///
    /// # Safety
    /// The column has that item, as debug builds check.
    #[inline(always)]
    #[track_caller]
    pub unsafe fn at<T>(self, index: usize) -> *mut T {
        self.bounds.check(self.address().addr() + index * size_of::<T>(), size_of::<T>());
        // SAFETY: the item is in the column's allocation.
        unsafe { self.address().cast::<T>().add(index) }
    }

    /// An empty array may have any address, and PyTorch's is null. But even an empty slice needs an aligned one.
    #[inline(always)]
    #[track_caller]
    fn slice_start<T>(self, len: usize) -> *mut T {
        if len == 0 { std::ptr::dangling_mut() } else { self.ptr(len) }
    }

    /// # Safety
    /// The column has `len` initialised items of type `T`, which we do not write while the slice is in use.
    #[track_caller]
    pub unsafe fn slice<'a, T>(self, len: usize) -> &'a [T] {
        // SAFETY: the items are initialised, and not borrowed mutably.
        unsafe { std::slice::from_raw_parts(self.slice_start(len), len) }
    }

    /// # Safety
    /// The column has `len` initialised items of type `T`, which nothing else touches while the slice is in use.
    #[track_caller]
    pub unsafe fn slice_mut<'a, T>(self, len: usize) -> &'a mut [T] {
        // SAFETY: the items are initialised, and not borrowed otherwise.
        unsafe { std::slice::from_raw_parts_mut(self.slice_start(len), len) }
    }

    /// # Safety
    /// The column has room for `len` items of type `T`, which nothing else touches while the slice is in use.
    #[track_caller]
    pub unsafe fn room<'a, T>(self, len: usize) -> &'a mut [MaybeUninit<T>] {
        // SAFETY: a `MaybeUninit` needs no initialising.
        unsafe { self.slice_mut(len) }
    }

    /// Sets each `to[rank]` to the item at the `rank`-th of `positions`.
    ///
    /// # Safety
    /// The positions are in this column. `to` has room for as many items, and does not overlap this column.
    /// It is aligned if this column is generated indices.
    #[inline(always)]
    pub unsafe fn gather(self, positions: impl Iterator<Item = usize>, to: Self) {
        let ranks = positions.enumerate();
        // SAFETY: each position is in this column and each rank in `to`. It is aligned for indices.
        unsafe {
            match (self.has_memory(), self.width) {
                (false, 4) => ranks.for_each(|(rank, at)| *to.at::<u32>(rank) = (self.start + at) as u32),
                (false, 8) => ranks.for_each(|(rank, at)| *to.at::<u64>(rank) = (self.start + at) as u64),
                (_, width) => {
                    with_item!(width, Item => ranks.for_each(|(rank, at)| *to.at::<Item>(rank) = *self.at(at)), ())
                }
            }
        }
    }

    /// # Safety
    /// Both columns have `len` items, and are the same or disjoint.
    pub unsafe fn copy(self, to: Self, len: usize) {
        if !to.has_memory() || self == to {
            return;
        }
        let bytes = len * self.width;
        // SAFETY: both have `len` items, and are disjoint since they are not the same.
        unsafe {
            if self.has_memory() {
                to.ptr::<u8>(bytes).copy_from_nonoverlapping(self.ptr(bytes), bytes);
            } else {
                self.gather(0..len, to);
            }
        }
    }

    /// Writes to each page of `range`, so that the calling thread takes its page faults.
    ///
    /// # Safety
    /// The range is in the column, nothing else touches it, and its contents are not needed.
    pub unsafe fn touch(self, range: Range<usize>) {
        const PAGE: usize = 4096;
        if !self.has_memory() {
            return;
        }
        for offset in (range.start * self.width..range.end * self.width).step_by(PAGE) {
            // SAFETY: the byte belongs to an item of the range.
            unsafe { self.at::<u8>(offset).write_volatile(0) };
        }
    }
}

/// Keys and their payload.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Items {
    pub keys: Column,
    pub payload: Column,
}

impl Items {
    pub fn alone(keys: Column) -> Self {
        Self { keys, payload: Column::NONE }
    }

    pub fn skip(self, count: usize) -> Self {
        Self { keys: self.keys.skip(count), payload: self.payload.skip(count) }
    }

    pub fn has_payload(self) -> bool {
        self.payload.width > 0
    }

    /// Picks an output for each column: `self`'s, unless that has no memory or is `busy`'s, and then `other`'s.
    pub fn unless(self, busy: Self, other: Self) -> Self {
        let pick = |own: Column, busy, other| if own.has_memory() && own != busy { own } else { other };
        Self { keys: pick(self.keys, busy.keys, other.keys), payload: pick(self.payload, busy.payload, other.payload) }
    }

    /// # Safety
    /// As for [`Column::copy`].
    pub unsafe fn copy(self, to: Self, len: usize) {
        // SAFETY: each pair of columns has `len` items, and is the same or disjoint.
        unsafe {
            self.keys.copy(to.keys, len);
            self.payload.copy(to.payload, len);
        }
    }
}

/// Fills the start of `to` with `map` of each item of `from` and its position.
#[inline(always)]
pub(crate) fn map_into<'a, A: Copy, B>(
    from: &[A],
    to: &'a mut [MaybeUninit<B>],
    map: impl Fn(A, u32) -> B,
) -> &'a mut [B] {
    let to = &mut to[..from.len()];
    let mut position = 0u32;
    for (slot, &item) in to.iter_mut().zip(from) {
        slot.write(map(item, position));
        position = position.wrapping_add(1);
    }
    // SAFETY: the loop has initialised every item.
    unsafe { &mut *(to as *mut [MaybeUninit<B>] as *mut [B]) }
}
