//! Whose a GPU array is, and on which stream they use it.

use ordina_cuda::runtime::{self, Allocation};

use super::Stream;
use crate::array::RawArray;

/// The stream on which GPU memory is used, and its allocation if that is ours.
#[derive(Clone, Copy, Debug)]
pub struct Owner<'a> {
    pub(crate) stream: &'a Stream,
    pub(crate) allocation: Option<&'a Allocation>,
}

impl<'a> Owner<'a> {
    /// Someone else, who uses the memory on `stream`.
    pub(crate) fn foreign(stream: &'a Stream) -> Self {
        Self { stream, allocation: None }
    }

    pub(crate) fn raw_array<T>(self, address: *const T, len: usize) -> RawArray<'a> {
        RawArray::new(address, len, Some(self.into()))
    }
}

/// The same for the length of one call.
pub(crate) struct GpuUse<'a> {
    pub stream: runtime::Stream,
    /// For a [`Buffer`](super::Buffer)'s memory, what a graph must keep.
    pub allocation: Option<&'a Allocation>,
    pub _guard: Option<Box<dyn UseGuard + 'a>>,
}

/// What another library wants dropped once the call is enqueued.
pub(crate) trait UseGuard {}

impl<'a> From<Owner<'a>> for GpuUse<'a> {
    fn from(Owner { stream, allocation }: Owner<'a>) -> Self {
        Self { stream: stream.inner.clone(), allocation, _guard: None }
    }
}
