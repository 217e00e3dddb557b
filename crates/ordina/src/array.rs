//! What counts as an array, and the arrays of host memory.

use std::slice;
use std::sync::Arc;

use ordina_core::{Result, Span, Strided};

use crate::Key;
use crate::base::{AsRawArray, AsRawArrayMut, Base};
#[cfg(feature = "cuda")]
use crate::cuda::GpuUse;
#[cfg(not(feature = "cuda"))]
type GpuUse<'a> = &'a std::convert::Infallible;

/// Marks arrays in the host's memory, as [`Gpu`](crate::cuda::Gpu) marks those on a GPU.
#[derive(Debug)]
pub enum Host {}

/// An array in memory of kind `M`. It is sealed.
///
/// That is a [`Contiguous`] array, a [`Strided`](crate::Strided) or [`StridedMut`](crate::StridedMut) view, or with the
/// feature `ndarray-017`, an array or view of ndarray's.
pub trait Array<M = Host> {
    /// The type of the items.
    type Item: Copy;

    #[doc(hidden)]
    fn raw_array(&self) -> Result<RawArray<'_>>;
}

/// An [`Array`] that can be written. It is sealed.
pub trait ArrayMut<M = Host>: Array<M> {
    #[doc(hidden)]
    fn raw_array_mut(&mut self) -> Result<RawArray<'_>>;
}

/// An [`Array`] with one axis and no gaps. It is sealed.
///
/// On the host that is a slice, a `[T; N]`, a `Vec` or a `Box<[T]>`. On a GPU it is a [`Buffer`](crate::cuda::Buffer)
/// or a view of one, or with the feature `cudarc-019`, one of cudarc's. On wgpu it is a `wgpu::View`.
pub trait Contiguous<M = Host>: Array<M> {
    /// Where the items are, and how many.
    #[doc(hidden)]
    fn base(&self) -> (Base<'_, &dyn AsRawArray>, usize);
}

/// A [`Contiguous`] array that can be written. It is sealed.
pub trait ContiguousMut<M = Host>: Contiguous<M> + ArrayMut<M> {
    #[doc(hidden)]
    fn base_mut(&mut self) -> Base<'_, &mut dyn AsRawArrayMut>;
}

/// An array's memory for the length of a call. No other crate can name this type, which seals the traits that use it.
pub struct RawArray<'a> {
    /// The item whose indices are all zero and, unless there are `axes`, the length.
    pub(crate) span: Span,
    item_bytes: isize,
    /// `None` for one axis without gaps.
    axes: Option<Arc<Axes>>,
    /// How its owner uses it, if it is on a GPU.
    pub(crate) gpu: Option<GpuUse<'a>>,
    /// Where it is, if that is in one of wgpu's buffers.
    #[cfg(feature = "wgpu-30")]
    pub(crate) in_buffer: Option<crate::wgpu::BufferUse<'a>>,
}

/// A reference to an array of keys, with its type erased.
pub(crate) struct KeyArray<'a>(Box<dyn Fn() -> Result<RawArray<'a>> + 'a>);

// SAFETY: the closure holds only the reference. `Array` is sealed, and each type that has it is `Sync` if its items
// are, as keys are.
unsafe impl Send for KeyArray<'_> {}
// SAFETY: the same facts, and calling the closure only reads the reference.
unsafe impl Sync for KeyArray<'_> {}

impl<'a> KeyArray<'a> {
    pub fn new<M>(array: &'a (impl Array<M, Item: Key> + ?Sized)) -> Self {
        Self(Box::new(|| array.raw_array()))
    }

    pub fn raw_array(&self) -> Result<RawArray<'a>> {
        self.0()
    }
}

/// The length of each axis, and its stride in bytes.
#[derive(Debug)]
pub(crate) struct Axes {
    pub shape: Box<[usize]>,
    pub strides: Box<[isize]>,
}

impl Axes {
    /// From one stride in items for each axis.
    pub fn new<T>(shape: &[usize], strides: &[isize]) -> Arc<Self> {
        // A stride that saturates is either never stepped along, or fails the call's checks.
        let strides = strides.iter().map(|stride| stride.saturating_mul(size_of::<T>() as isize)).collect();
        Arc::new(Self { shape: shape.into(), strides })
    }
}

impl<'a> RawArray<'a> {
    pub(crate) fn new<T>(address: *const T, len: usize, gpu: Option<GpuUse<'a>>) -> Self {
        let span = Span { address: address.cast_mut().cast(), len };
        Self {
            span,
            item_bytes: size_of::<T>() as isize,
            axes: None,
            gpu,
            #[cfg(feature = "wgpu-30")]
            in_buffer: None,
        }
    }

    /// The same memory with these axes, whose first item lies `origin` bytes further on.
    pub(crate) fn with_axes(mut self, origin: usize, axes: Arc<Axes>) -> Self {
        self.span.address = self.span.address.wrapping_add(origin);
        match (&*axes.shape, &*axes.strides) {
            (&[len], &[stride]) if stride == self.item_bytes => self.span.len = len,
            _ => self.axes = Some(axes),
        }
        self
    }

    pub(crate) fn is_flat(&self) -> bool {
        self.axes.is_none()
    }

    pub(crate) fn strided(&self) -> Strided<'_> {
        let flat = (slice::from_ref(&self.span.len), slice::from_ref(&self.item_bytes));
        let (shape, strides) = self.axes.as_ref().map_or(flat, |axes| (&axes.shape, &axes.strides));
        Strided { address: self.span.address, shape, strides }
    }
}

macro_rules! host_arrays {
    ($($array:ty $(where const $len:ident)?),*) => {$(
        impl<T: Copy $(, const $len: usize)?> Array for $array {
            type Item = T;

            fn raw_array(&self) -> Result<RawArray<'_>> {
                Ok(RawArray::new(self.as_ptr(), self.len(), None))
            }
        }

        impl<T: Copy $(, const $len: usize)?> ArrayMut for $array {
            fn raw_array_mut(&mut self) -> Result<RawArray<'_>> {
                Ok(RawArray::new(self.as_mut_ptr(), self.len(), None))
            }
        }

        impl<T: Copy $(, const $len: usize)?> Contiguous for $array {
            fn base(&self) -> (Base<'_, &dyn AsRawArray>, usize) {
                (Base::on_host(self.as_ptr()), self.len())
            }
        }

        impl<T: Copy $(, const $len: usize)?> ContiguousMut for $array {
            fn base_mut(&mut self) -> Base<'_, &mut dyn AsRawArrayMut> {
                Base::on_host(self.as_mut_ptr())
            }
        }
    )*};
}

host_arrays!([T], [T; N] where const N, Vec<T>, Box<[T]>, &mut [T]);

impl<T: Copy> Array for &[T] {
    type Item = T;

    fn raw_array(&self) -> Result<RawArray<'_>> {
        (**self).raw_array()
    }
}

impl<T: Copy> Contiguous for &[T] {
    fn base(&self) -> (Base<'_, &dyn AsRawArray>, usize) {
        (**self).base()
    }
}
