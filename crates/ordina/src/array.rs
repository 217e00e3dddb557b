//! What counts as an array, and the arrays of host memory.

use ordina_core::{Result, Span};
use ordina_cuda::runtime;

/// Marks arrays in the host's memory, as [`Gpu`](crate::cuda::Gpu) marks those on a GPU.
#[derive(Debug)]
pub enum Host {}

/// A contiguous array in memory of kind `M`. It is sealed.
///
/// On the host that is a slice, a `[T; N]`, a `Vec` or a `Box<[T]>`. On a GPU it is a [`Buffer`](crate::cuda::Buffer)
/// or a view.
pub trait Array<M = Host> {
    /// The type of the items.
    type Item: Copy;

    #[doc(hidden)]
    fn lend(&self) -> Result<Loan<'_>>;
}

/// An [`Array`] that can be written. It is sealed.
pub trait ArrayMut<M = Host>: Array<M> {
    #[doc(hidden)]
    fn lend_mut(&mut self) -> Result<Loan<'_>>;
}

/// An array's memory for the length of a call. No other crate can name this type, which seals the traits that use it.
pub struct Loan<'a> {
    pub(crate) span: Span,
    /// For GPU memory, the stream on which its owner uses it.
    pub(crate) stream: Option<runtime::Stream>,
    /// What another library wants dropped once the call is enqueued.
    pub(crate) _receipt: Option<Box<dyn Receipt + 'a>>,
}

pub(crate) trait Receipt {}

impl Loan<'_> {
    pub(crate) fn new<T>(address: *const T, len: usize, stream: Option<runtime::Stream>) -> Self {
        Self { span: Span { address: address.cast_mut().cast(), len }, stream, _receipt: None }
    }
}

macro_rules! host_arrays {
    ($($array:ty $(where const $len:ident)?),*) => {$(
        impl<T: Copy $(, const $len: usize)?> Array for $array {
            type Item = T;

            fn lend(&self) -> Result<Loan<'_>> {
                Ok(Loan::new(self.as_ptr(), self.len(), None))
            }
        }

        impl<T: Copy $(, const $len: usize)?> ArrayMut for $array {
            fn lend_mut(&mut self) -> Result<Loan<'_>> {
                Ok(Loan::new(self.as_mut_ptr(), self.len(), None))
            }
        }
    )*};
}

host_arrays!([T], [T; N] where const N, Vec<T>, Box<[T]>, &mut [T]);

impl<T: Copy> Array for &[T] {
    type Item = T;

    fn lend(&self) -> Result<Loan<'_>> {
        (**self).lend()
    }
}
