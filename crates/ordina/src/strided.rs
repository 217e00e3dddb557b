//! Views with any number of axes, of host memory or of a GPU's.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use ordina_core::error;

use crate::array::{Axes, RawArray};
use crate::base::{AsRawArray, AsRawArrayMut, Base};
#[cfg(feature = "cuda")]
use crate::cuda::{Gpu, Owner, Stream};
use crate::{Array, ArrayMut, Contiguous, ContiguousMut, Host, Result};

/// A borrowed array with a shape and strides, in the host's memory or, if `M` is [`Gpu`], in a GPU's.
///
/// ```
/// use ordina::{SortOptions, Strided, StridedMut};
///
/// let scores = [0.3, 0.1, 0.2, 0.7, 0.9, 0.8];
/// let mut ranks = [0i64; 6];
/// let (keys, mut indices) = (Strided::new(&scores, &[2, 3])?, StridedMut::new(&mut ranks, &[2, 3])?);
/// ordina::argsort(&keys, &mut indices, SortOptions::new())?;
/// assert_eq!(ranks, [1, 2, 0, 0, 2, 1]);
/// # Ok::<(), ordina::Error>(())
/// ```
pub struct Strided<'a, T, M = Host> {
    base: Base<'a, &'a dyn AsRawArray>,
    layout: Layout,
    _items: PhantomData<(&'a [T], M)>,
}

/// A [`Strided`] array that is borrowed exclusively, and so can be written.
///
/// ```
/// use ordina::{SortOptions, StridedMut};
///
/// let mut table = [3, 1, 2, 0, 5, 1];
/// ordina::sort(&mut StridedMut::new(&mut table, &[2, 3])?, SortOptions::new().axis(0))?;
/// assert_eq!(table, [0, 1, 1, 3, 5, 2]);
///
/// let mut cells = [-1; 7];
/// ordina::sort((&[40, 10, 30], &mut StridedMut::with_strides(&mut cells, &[3], &[3])?), SortOptions::new())?;
/// assert_eq!(cells, [10, -1, -1, 30, -1, -1, 40]);
/// # Ok::<(), ordina::Error>(())
/// ```
pub struct StridedMut<'a, T, M = Host> {
    base: Base<'a, &'a mut dyn AsRawArrayMut>,
    layout: Layout,
    _items: PhantomData<(&'a mut [T], M)>,
}

#[derive(Clone)]
struct Layout {
    /// The bytes from the base to the item whose indices are all zero.
    origin: usize,
    axes: Arc<Axes>,
}

impl Layout {
    fn row_major<T>(len: usize, shape: &[usize]) -> Result<Self> {
        let mut strides = vec![0; shape.len()];
        let mut expected = 1usize;
        for (stride, &along) in strides.iter_mut().zip(shape).rev() {
            *stride = expected.try_into().unwrap_or(isize::MAX);
            expected = expected.saturating_mul(along);
        }
        if len != expected {
            return Err(error::length_mismatch("array", len, expected));
        }
        Self::unbounded::<T>(shape, &strides)
    }

    /// Puts the item with the lowest address at the start of `len` items, and checks that the rest lie within them.
    fn within<T>(len: usize, shape: &[usize], strides: &[isize]) -> Result<Self> {
        let layout = Self::unbounded::<T>(shape, strides)?;
        if shape.contains(&0) {
            return Ok(layout);
        }
        let (mut before, mut expected) = (0usize, 1usize);
        for (&along, &stride) in shape.iter().zip(strides) {
            let reach = stride.unsigned_abs().saturating_mul(along - 1);
            expected = expected.saturating_add(reach);
            before = before.saturating_add(if stride < 0 { reach } else { 0 });
        }
        if len < expected {
            return Err(error::length_mismatch("array", len, expected));
        }
        Ok(Self { origin: before * size_of::<T>(), ..layout })
    }

    fn unbounded<T>(shape: &[usize], strides: &[isize]) -> Result<Self> {
        if strides.len() != shape.len() {
            return Err(error::length_mismatch("strides", strides.len(), shape.len()));
        }
        Ok(Self { origin: 0, axes: Axes::new::<T>(shape, strides) })
    }

    fn apply<'a>(&self, raw: RawArray<'a>) -> RawArray<'a> {
        raw.with_axes(self.origin, self.axes.clone())
    }
}

impl<'a, T: Copy, M> Strided<'a, T, M> {
    /// Sees all of `array` as having `shape`, in row-major order.
    ///
    /// # Errors
    ///
    /// If the shape has more or fewer items than the array.
    pub fn new(array: &'a (impl Contiguous<M, Item = T> + ?Sized), shape: &[usize]) -> Result<Self> {
        let (base, len) = array.base();
        Ok(Self { base, layout: Layout::row_major::<T>(len, shape)?, _items: PhantomData })
    }

    /// Sees `array` as having `shape` and `strides`, which count items and may be zero or negative.
    ///
    /// The view's lowest address is the array's start, so `with_strides(&[1, 2, 3], &[3], &[-1])` is 3, 2, 1. To start
    /// further on, pass a slice of the array.
    ///
    /// # Errors
    ///
    /// If there is not one stride for each axis, or the view reaches past the array's end.
    pub fn with_strides(
        array: &'a (impl Contiguous<M, Item = T> + ?Sized),
        shape: &[usize],
        strides: &[isize],
    ) -> Result<Self> {
        let (base, len) = array.base();
        Ok(Self { base, layout: Layout::within::<T>(len, shape, strides)?, _items: PhantomData })
    }
}

impl<'a, T: Copy, M> StridedMut<'a, T, M> {
    /// As [`Strided::new`].
    pub fn new(array: &'a mut (impl ContiguousMut<M, Item = T> + ?Sized), shape: &[usize]) -> Result<Self> {
        let layout = Layout::row_major::<T>(array.base().1, shape)?;
        Ok(Self { base: array.base_mut(), layout, _items: PhantomData })
    }

    /// As [`Strided::with_strides`]. A call refuses to write a view whose items may overlap, as with a stride of zero.
    pub fn with_strides(
        array: &'a mut (impl ContiguousMut<M, Item = T> + ?Sized),
        shape: &[usize],
        strides: &[isize],
    ) -> Result<Self> {
        let layout = Layout::within::<T>(array.base().1, shape, strides)?;
        Ok(Self { base: array.base_mut(), layout, _items: PhantomData })
    }
}

impl<T: Copy> Strided<'_, T> {
    /// Borrows host memory, where `first` is the item whose indices are all zero and `strides` count items.
    ///
    /// # Safety
    ///
    /// The view's items must be valid, lie in one allocation, and be neither written nor freed while it lives. The gaps
    /// between them are never touched.
    ///
    /// # Errors
    ///
    /// If there is not one stride for each axis.
    pub unsafe fn from_raw(first: *const T, shape: &[usize], strides: &[isize]) -> Result<Self> {
        Ok(Self { base: Base::on_host(first), layout: Layout::unbounded::<T>(shape, strides)?, _items: PhantomData })
    }
}

impl<T: Copy> StridedMut<'_, T> {
    /// As [`Strided::from_raw`], but exclusively.
    ///
    /// # Safety
    ///
    /// As there, and nothing else may read the items either. Those that are only written may be uninitialised.
    pub unsafe fn from_raw(first: *mut T, shape: &[usize], strides: &[isize]) -> Result<Self> {
        Ok(Self { base: Base::on_host(first), layout: Layout::unbounded::<T>(shape, strides)?, _items: PhantomData })
    }
}

#[cfg(feature = "cuda")]
impl<'a, T: Copy> Strided<'a, T, Gpu> {
    /// As [`Strided::from_raw`], for a device address whose owner uses it on `stream`.
    ///
    /// # Safety
    ///
    /// As for [`View::from_raw`](crate::cuda::View::from_raw), for the view's items but not its gaps.
    pub unsafe fn from_raw_gpu(stream: &'a Stream, first: u64, shape: &[usize], strides: &[isize]) -> Result<Self> {
        let layout = Layout::unbounded::<T>(shape, strides)?;
        Ok(Self { base: Base::on_gpu(Owner::foreign(stream), first), layout, _items: PhantomData })
    }
}

#[cfg(feature = "cuda")]
impl<'a, T: Copy> StridedMut<'a, T, Gpu> {
    /// As [`Strided::from_raw_gpu`], but exclusively.
    ///
    /// # Safety
    ///
    /// As for [`ViewMut::from_raw`](crate::cuda::ViewMut::from_raw), for the view's items but not its gaps.
    pub unsafe fn from_raw_gpu(stream: &'a Stream, first: u64, shape: &[usize], strides: &[isize]) -> Result<Self> {
        let layout = Layout::unbounded::<T>(shape, strides)?;
        Ok(Self { base: Base::on_gpu(Owner::foreign(stream), first), layout, _items: PhantomData })
    }
}

macro_rules! readable {
    ($($view:ident),*) => {$(
        impl<T, M> $view<'_, T, M> {
            /// The length of each axis.
            pub fn shape(&self) -> &[usize] {
                &self.layout.axes.shape
            }
        }

        impl<T: Copy, M> Array<M> for $view<'_, T, M> {
            type Item = T;

            fn raw_array(&self) -> Result<RawArray<'_>> {
                Ok(self.layout.apply(match &self.base {
                    Base::Raw(address, owner) => address.raw_array::<T>(*owner),
                    Base::Tracked(array) => array.as_raw_array()?,
                }))
            }
        }

        impl<T, M> fmt::Debug for $view<'_, T, M> {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                let Axes { shape, strides } = &*self.layout.axes;
                formatter.debug_struct(stringify!($view)).field("shape", shape).field("byte_strides", strides).finish()
            }
        }
    )*};
}

readable!(Strided, StridedMut);

impl<T: Copy, M> ArrayMut<M> for StridedMut<'_, T, M> {
    fn raw_array_mut(&mut self) -> Result<RawArray<'_>> {
        Ok(self.layout.apply(match &mut self.base {
            Base::Raw(address, owner) => address.raw_array::<T>(*owner),
            Base::Tracked(array) => array.as_raw_array_mut()?,
        }))
    }
}

impl<T, M> Clone for Strided<'_, T, M> {
    fn clone(&self) -> Self {
        Self { base: self.base, layout: self.layout.clone(), _items: PhantomData }
    }
}
