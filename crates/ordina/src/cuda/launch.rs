//! Putting a call on a stream, in order with the streams of its arrays.

use std::fmt;

use ordina_core::{Span, error};
use ordina_cuda::runtime;

use super::{Gpu, Stream};
use crate::array::Loan;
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
    /// Calls `entry` with the stream and the scratch, which is its alone. It has checked the device of `loans`, and
    /// keeps their owners' work before and after what `entry` enqueues.
    pub(super) fn enqueue<'l>(
        self,
        loans: impl Iterator<Item = (&'static str, &'l Loan<'l>)> + Clone,
        entry: impl FnOnce(&runtime::Stream, Option<Span>) -> Result<()>,
    ) -> Result<()> {
        let (stream, scratch) = (&self.stream.inner, self.scratch.map(ArrayMut::lend_mut).transpose()?);
        // The map shortens the loans' lifetime to that of the scratch.
        let loans = loans.map(|(name, loan)| (name, loan as &Loan<'_>));
        let loans = loans.chain(scratch.iter().map(|loan| ("scratch", loan)));
        in_order(stream, loans, || entry(stream, scratch.as_ref().map(|loan| loan.span)))
    }
}

/// Runs `enqueue` so that its work comes after what the streams of `loans` hold now, and before what they get later.
fn in_order<'a>(
    stream: &runtime::Stream,
    loans: impl Iterator<Item = (&'static str, &'a Loan<'a>)> + Clone,
    enqueue: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let mut others = Vec::new();
    for (argument, other) in loans.clone().filter_map(|(name, loan)| Some((name, loan.stream.as_ref()?))) {
        let (device, expected) = (other.device().ordinal(), stream.device().ordinal());
        if device != expected {
            return Err(error::wrong_device(argument, device, expected));
        }
        if other != stream && !others.contains(&other) {
            others.push(other);
        }
    }
    let queue = stream.enter()?;
    queue.retain_in_graph(loans.filter_map(|(_, loan)| loan.allocation))?;
    if others.is_empty() {
        return enqueue();
    }

    let capturing = queue.is_capturing()?;
    let mut joined = Vec::new();
    for other in others {
        let other = other.enter()?;
        match (capturing, other.is_capturing()?) {
            // A graph cannot depend on work outside it.
            (true, false) => {}
            // Following a captured stream would draw ours into its graph.
            (false, true) => {
                return Err(error::capturing("using an array from outside its stream's capture"));
            }
            _ => joined.push(other),
        }
    }
    joined.iter().try_for_each(|other| queue.follow(other))?;
    let enqueued = enqueue();
    // A call that failed may still have enqueued work.
    let released = joined.iter().try_for_each(|other| other.follow(&queue));
    enqueued.and(released)
}
