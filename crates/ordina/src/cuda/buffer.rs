//! Arrays in GPU memory: one that owns it, and two views that borrow it.

use std::marker::PhantomData;
use std::ops::{Bound, RangeBounds};
use std::ptr;

use ordina_core::error;
use ordina_cuda::runtime::Allocation;

use super::{Gpu, Stream};
use crate::array::RawArray;
use crate::base::{AsRawArray, AsRawArrayMut, Base};
use crate::cuda::Owner;
use crate::{Array, ArrayMut, Contiguous, ContiguousMut, Result, Zeroable};

/// An array that owns GPU memory, from a stream-ordered pool.
///
/// Dropping it frees the memory once its stream has finished with it, without waiting. A graph that has captured a
/// call on it keeps the memory until the graph is destroyed. Do not drop one while its stream is being captured: that
/// is an error in CUDA, and the memory is lost.
#[derive(Debug)]
pub struct Buffer<T> {
    // Freed on `stream`, so dropped before it.
    allocation: Allocation,
    stream: Stream,
    address: u64,
    len: usize,
    _items: PhantomData<T>,
}

/// A borrowed array in GPU memory, like `&[T]`.
#[derive(Clone, Copy, Debug)]
pub struct View<'a, T> {
    owner: Owner<'a>,
    address: u64,
    len: usize,
    _items: PhantomData<&'a [T]>,
}

/// An exclusively borrowed array in GPU memory, like `&mut [T]`.
#[derive(Debug)]
pub struct ViewMut<'a, T> {
    owner: Owner<'a>,
    address: u64,
    len: usize,
    _items: PhantomData<&'a mut [T]>,
}

impl<T: Copy> Buffer<T> {
    /// Copies `items` to the GPU of `stream`, and waits for the copy.
    pub fn from_slice(stream: &Stream, items: &[T]) -> Result<Self> {
        stream.inner.enter()?.refuse_capture("a copy between the host and the GPU")?;
        let mut buffer = Self::uninitialised(stream, items.len())?;
        buffer.copy_from_slice(items)?;
        Ok(buffer)
    }

    /// Makes `len` items with every byte zero, without waiting.
    pub fn zeros(stream: &Stream, len: usize) -> Result<Self>
    where
        T: Zeroable,
    {
        // Under capture the buffer would have neither memory nor zeros until the graph was launched.
        stream.inner.enter()?.refuse_capture("making a buffer")?;
        let buffer = Self::uninitialised(stream, len)?;
        // SAFETY: these are the bytes that were just allocated on this stream.
        unsafe { stream.inner.enter()?.zero(buffer.address, len * size_of::<T>()) }?;
        Ok(buffer)
    }

    fn uninitialised(stream: &Stream, len: usize) -> Result<Self> {
        let bytes = len.checked_mul(size_of::<T>()).ok_or(error::too_long("buffer", len))?;
        let allocation = stream.inner.enter()?.allocate(bytes)?;
        Ok(Self { address: allocation.address(), allocation, stream: stream.clone(), len, _items: PhantomData })
    }
}

impl<'a, T: Copy> View<'a, T> {
    /// Borrows `len` items at a device address, which their owner uses on `stream`.
    ///
    /// # Safety
    ///
    /// They must be valid items in memory of the stream's GPU. In the order of `stream`, nothing may write or free them
    /// from now until the work of every call that is given the view has run.
    pub unsafe fn from_raw(stream: &'a Stream, address: u64, len: usize) -> Self {
        Self { owner: Owner::foreign(stream), address, len, _items: PhantomData }
    }
}

impl<'a, T: Copy> ViewMut<'a, T> {
    /// Exclusively borrows `len` items at a device address, which their owner uses on `stream`.
    ///
    /// # Safety
    ///
    /// As for [`View::from_raw`], and nothing else may read them either. Items that are only written, as an output or
    /// as scratch, may be uninitialised.
    pub unsafe fn from_raw(stream: &'a Stream, address: u64, len: usize) -> Self {
        Self { owner: Owner::foreign(stream), address, len, _items: PhantomData }
    }
}

impl<T> Buffer<T> {
    fn owner(&self) -> Owner<'_> {
        Owner { stream: &self.stream, allocation: Some(&self.allocation) }
    }
}

impl<T> View<'_, T> {
    fn owner(&self) -> Owner<'_> {
        self.owner
    }
}

impl<T> ViewMut<'_, T> {
    fn owner(&self) -> Owner<'_> {
        self.owner
    }
}

macro_rules! readable {
    ($($array:ty),*) => {$(
        impl<T: Copy> $array {
            /// The number of items.
            pub fn len(&self) -> usize {
                self.len
            }

            /// Whether there are no items.
            pub fn is_empty(&self) -> bool {
                self.len == 0
            }

            /// The device address of the first item, for your own kernels. Run them in order with [`Self::stream`].
            pub fn address(&self) -> u64 {
                self.address
            }

            /// The stream in whose order the items are read, written and freed.
            pub fn stream(&self) -> &Stream {
                self.owner().stream
            }

            /// Borrows the items in `range`, or fails if it does not fit.
            pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<View<'_, T>> {
                let (address, len) = part::<T>(self.address, self.len, range)?;
                Ok(View { owner: self.owner(), address, len, _items: PhantomData })
            }

            /// Waits for the stream's work, and copies the items to the host.
            pub fn to_vec(&self) -> Result<Vec<T>> {
                download(View { owner: self.owner(), address: self.address, len: self.len, _items: PhantomData })
            }
        }

        impl<T: Copy> Array<Gpu> for $array {
            type Item = T;

            fn raw_array(&self) -> Result<RawArray<'_>> {
                Ok(self.owner().raw_array(ptr::without_provenance::<T>(self.address as usize), self.len))
            }
        }

        impl<T: Copy> Contiguous<Gpu> for $array {
            fn base(&self) -> (Base<'_, &dyn AsRawArray>, usize) {
                (Base::on_gpu(self.owner(), self.address), self.len)
            }
        }
    )*};
}

macro_rules! writable {
    ($($array:ty),*) => {$(
        impl<T: Copy> $array {
            /// Exclusively borrows the items in `range`, or fails if it does not fit.
            pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<ViewMut<'_, T>> {
                let (address, len) = part::<T>(self.address, self.len, range)?;
                Ok(ViewMut { owner: self.owner(), address, len, _items: PhantomData })
            }

            /// Overwrites the items with as many from the host, and waits for the copy.
            pub fn copy_from_slice(&mut self, items: &[T]) -> Result<()> {
                if items.len() != self.len {
                    return Err(error::length_mismatch("items", items.len(), self.len));
                }
                // SAFETY: the array is borrowed exclusively, has room for the items, and is written on its own stream.
                unsafe { self.stream().inner.enter()?.upload(self.address, items) }
            }
        }

        impl<T: Copy> ArrayMut<Gpu> for $array {
            fn raw_array_mut(&mut self) -> Result<RawArray<'_>> {
                self.raw_array()
            }
        }

        impl<T: Copy> ContiguousMut<Gpu> for $array {
            fn base_mut(&mut self) -> Base<'_, &mut dyn AsRawArrayMut> {
                Base::on_gpu(self.owner(), self.address)
            }
        }
    )*};
}

readable!(Buffer<T>, View<'_, T>, ViewMut<'_, T>);
writable!(Buffer<T>, ViewMut<'_, T>);

/// The address and the length of `range` within an array.
fn part<T>(address: u64, len: usize, range: impl RangeBounds<usize>) -> Result<(u64, usize)> {
    let start = match range.start_bound() {
        Bound::Included(&first) => first,
        Bound::Excluded(&before) => before.saturating_add(1),
        Bound::Unbounded => 0,
    };
    let end = match range.end_bound() {
        Bound::Included(&last) => last.saturating_add(1),
        Bound::Excluded(&after) => after,
        Bound::Unbounded => len,
    };
    if start > end || end > len {
        return Err(error::out_of_range(start, end, len));
    }
    Ok((address + (start * size_of::<T>()) as u64, end - start))
}

fn download<T: Copy>(view: View<'_, T>) -> Result<Vec<T>> {
    let mut items = Vec::new();
    items.try_reserve_exact(view.len).map_err(|_| error::out_of_memory(view.len * size_of::<T>()))?;
    // SAFETY: the view holds `len` valid items and is read on its own stream. The copy initialises all of them.
    unsafe {
        view.stream().inner.enter()?.download(&mut items.spare_capacity_mut()[..view.len], view.address)?;
        items.set_len(view.len);
    }
    Ok(items)
}
