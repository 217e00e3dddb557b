//! Putting a call on a stream, in order with the streams of its arrays.

use std::fmt;

use ordina_core::{Backend, Job, error};
use ordina_cuda::Cuda;

use super::{Gpu, Stream};
use crate::array::RawArray;
use crate::{ArrayMut, ContiguousMut, Result};

/// A call's stream and the source of its scratch: made from a `&Stream` for the pool, or by [`Stream::with_scratch`].
#[must_use]
pub struct Launch<'a> {
    stream: &'a Stream,
    scratch: Option<&'a mut dyn ArrayMut<Gpu, Item = u8>>,
}

impl Stream {
    /// Stands for this stream in one call, which then uses `scratch` and allocates no GPU memory.
    ///
    /// [`ScratchQuery`](super::ScratchQuery) gives the size. Its alignment and contents do not matter.
    pub fn with_scratch<'a>(&'a self, scratch: &'a mut impl ContiguousMut<Gpu, Item = u8>) -> Launch<'a> {
        Launch { stream: self, scratch: Some(scratch) }
    }
}

impl<'a> From<&'a Stream> for Launch<'a> {
    fn from(stream: &'a Stream) -> Self {
        Self { stream, scratch: None }
    }
}

impl fmt::Debug for Launch<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Launch").field("stream", self.stream).finish_non_exhaustive()
    }
}

impl Launch<'_> {
    /// Enqueues `job`, after the work that its arrays' streams hold and before their later work.
    ///
    /// # Safety
    ///
    /// `arrays` hold all the job's arrays, and the outputs exclusively. Whoever made an expression has vouched for it.
    pub(super) unsafe fn run<'l>(
        self,
        job: Job<'_>,
        arrays: impl Iterator<Item = (&'static str, &'l RawArray<'l>)> + Clone,
    ) -> Result<()> {
        let (stream, scratch) = (&self.stream.inner, self.scratch.map(ArrayMut::raw_array_mut).transpose()?);
        // The map shortens the arrays' lifetime to that of the scratch.
        let arrays = arrays.map(|(name, raw)| (name, raw as &RawArray<'_>));
        let arrays = arrays.chain(scratch.iter().map(|raw| ("scratch", raw)));
        let uses = arrays.filter_map(|(name, raw)| Some((name, raw.gpu.as_ref()?)));
        let mut others = Vec::new();
        for (argument, other) in uses.clone().map(|(name, gpu)| (name, &gpu.stream)) {
            let (device, expected) = (other.device().ordinal(), stream.device().ordinal());
            if device != expected {
                return Err(error::wrong_device(argument, device, expected));
            }
            if other != stream && !others.contains(other) {
                others.push(other.clone());
            }
        }
        stream.enter()?.retain_in_graph(uses.filter_map(|(_, gpu)| gpu.allocation))?;
        let cuda = Cuda::new(stream).ordered_with(&others, false);
        // SAFETY: the arrays are on this GPU, and their owners free or reuse them only in the order of their streams,
        // all of which `cuda` has. The scratch is borrowed exclusively, so it overlaps none of them.
        unsafe { cuda.run(job, scratch.as_ref().map(|raw| raw.span)) }
    }
}
