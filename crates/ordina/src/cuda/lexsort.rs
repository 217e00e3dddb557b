//! `lexsort` on a GPU.

use ordina_core::Job;

use super::{Gpu, Launch};
use crate::lexsort::LexsortCall;
use crate::{ContiguousMut, Index, LexKey, Result};

/// Enqueues [`crate::lexsort()`]. The last key is the primary one.
///
/// # Errors
///
/// As on the CPU and for [`sort`](super::sort).
pub fn lexsort<'a>(
    stream: impl Into<Launch<'a>>,
    keys: &[LexKey<'_, Gpu>],
    indices: &mut impl ContiguousMut<Gpu, Item: Index>,
) -> Result<()> {
    let call = LexsortCall::new(keys, indices)?;
    // SAFETY: the job is made of these arrays.
    unsafe { stream.into().run(Job::Lexsort(&call.job), call.arrays()) }
}
