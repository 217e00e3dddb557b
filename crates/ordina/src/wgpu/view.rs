//! Typed parts of wgpu's buffers.

use std::cell::Cell;
use std::marker::PhantomData;
use std::ptr;

use super::Wgpu;
use crate::array::RawArray;
use crate::base::{AsRawArray, AsRawArrayMut, Base};
use crate::{Array, ArrayMut, Contiguous, ContiguousMut, Result};

/// Items of type `T` in a buffer whose usage includes `STORAGE`. [`Strided`](crate::Strided) gives it a shape.
///
/// A call checks that the view lies within its buffer, and that an output overlaps no other view.
#[derive(Clone, Copy, Debug)]
pub struct View<'a, T> {
    buffer: &'a wgpu::Buffer,
    offset: u64,
    len: usize,
    _items: PhantomData<fn() -> T>,
}

/// A view for the length of one call.
pub(crate) struct BufferUse<'a> {
    pub buffer: &'a wgpu::Buffer,
    pub offset: u64,
    pub bytes: usize,
    /// Made up, since jobs are checked on addresses.
    pub address: usize,
    pub is_output: bool,
}

impl<'a, T: Copy> View<'a, T> {
    /// `len` items from `offset` bytes on, which is a multiple of the device's `min_storage_buffer_offset_alignment`.
    pub fn new(buffer: &'a wgpu::Buffer, offset: u64, len: usize) -> Self {
        const { assert!(size_of::<T>() > 0, "items without a size take no buffer") };
        Self { buffer, offset, len, _items: PhantomData }
    }

    /// As many items as the buffer holds.
    pub fn whole(buffer: &'a wgpu::Buffer) -> Self {
        Self::new(buffer, 0, usize::try_from(buffer.size() / size_of::<T>() as u64).unwrap_or(usize::MAX))
    }

    fn borrow(&self, is_output: bool) -> RawArray<'_> {
        let bytes = self.len.saturating_mul(size_of::<T>());
        let address = made_up_address(bytes);
        let mut raw = RawArray::new(ptr::without_provenance::<T>(address), self.len, None);
        raw.in_buffer = Some(BufferUse { buffer: self.buffer, offset: self.offset, bytes, address, is_output });
        raw
    }
}

/// An aligned address with room for so many bytes, apart from those that this thread has made lately.
fn made_up_address(bytes: usize) -> usize {
    const GAP: usize = 256;
    thread_local!(static NEXT: Cell<usize> = const { Cell::new(GAP) });
    // No buffer holds more, or in a 32-bit program no binding.
    let room = bytes.min((usize::MAX >> 16).max(1 << 31)).next_multiple_of(GAP) + GAP;
    let address = NEXT.get().checked_add(room).map_or(GAP, |_| NEXT.get());
    NEXT.set(address + room);
    address
}

impl<T: Copy> Array<Wgpu> for View<'_, T> {
    type Item = T;

    fn raw_array(&self) -> Result<RawArray<'_>> {
        Ok(self.borrow(false))
    }
}

impl<T: Copy> ArrayMut<Wgpu> for View<'_, T> {
    fn raw_array_mut(&mut self) -> Result<RawArray<'_>> {
        Ok(self.borrow(true))
    }
}

impl<T: Copy> AsRawArray for View<'_, T> {
    fn as_raw_array(&self) -> Result<RawArray<'_>> {
        self.raw_array()
    }
}

impl<T: Copy> AsRawArrayMut for View<'_, T> {
    fn as_raw_array_mut(&mut self) -> Result<RawArray<'_>> {
        self.raw_array_mut()
    }
}

impl<T: Copy> Contiguous<Wgpu> for View<'_, T> {
    fn base(&self) -> (Base<'_, &dyn AsRawArray>, usize) {
        (Base::Tracked(self), self.len)
    }
}

impl<T: Copy> ContiguousMut<Wgpu> for View<'_, T> {
    fn base_mut(&mut self) -> Base<'_, &mut dyn AsRawArrayMut> {
        Base::Tracked(self)
    }
}
