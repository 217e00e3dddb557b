//! The flat sort. The host chooses a method from the types and the length, lays out its scratch and enqueues its
//! kernels. It never reads a result: whatever depends on the data is decided on the device.

mod call;
mod census;
mod digits;
mod enumerate;
mod geometry;
mod kernels;
mod levels;
pub mod rows;
mod scratch;
pub mod segments;
mod tuning;

use ordina_core::{Error, PayloadType, Result, SortJob, SortShape, Span};

use crate::runtime::{KernelSource, Stream};
use call::{Call, Columns};
use kernels::{Program, Stage};
use scratch::Carver;
pub use tuning::{Tile, Tuning};

/// The ways to sort.
#[derive(Clone, Copy)]
enum Method {
    /// A comparison of every key with every other, for short inputs.
    Enumerate,
    /// A sample sort, which makes one trip through memory per level and one more to finish.
    Levels,
    /// One or two radix passes, for keys with few bits.
    Digits,
    /// A count of each bit pattern, for narrow keys alone.
    Census,
}

impl Method {
    fn choose(shape: &SortShape, tuning: &Tuning) -> Self {
        if shape.len <= tuning.enumerate_up_to {
            Self::Enumerate
        } else if census::suits(shape, tuning) {
            Self::Census
        } else if digits::suits(shape) {
            Self::Digits
        } else {
            Self::Levels
        }
    }

    fn stages(self, shape: &SortShape, tuning: &Tuning) -> &'static [Stage] {
        match self {
            Self::Enumerate => enumerate::STAGES,
            Self::Levels => levels::stages(shape, tuning),
            Self::Digits => digits::stages(shape),
            Self::Census => census::STAGES,
        }
    }

    fn scratch_bytes(self, shape: &SortShape, tuning: &Tuning) -> Result<usize> {
        let mut carver = Carver::new(shape, 0)?;
        match self {
            Self::Enumerate => _ = enumerate::Plan::new(shape, tuning, &mut carver),
            Self::Levels => drop(levels::Plan::new(shape, tuning, &mut carver)),
            Self::Digits => _ = digits::Plan::new(shape, tuning, &mut carver),
            Self::Census => _ = census::Plan::new(shape, tuning, &mut carver),
        }
        Ok(carver.bytes())
    }
}

/// The scratch that a sort of `shape` needs. It is enough for every shorter one too.
pub fn scratch_bytes(shape: &SortShape, tuning: &Tuning) -> Result<usize> {
    let mut shorter = *shape;
    scratch::peak_lengths(shape.len).chain([shape.len]).try_fold(0, |most, len| {
        shorter.len = len;
        Ok(most.max(Method::choose(&shorter, tuning).scratch_bytes(&shorter, tuning)?))
    })
}

/// The kernels that a sort of `shape` launches, if its values are aligned.
pub fn kernels(shape: &SortShape, tuning: &Tuning) -> Vec<KernelSource> {
    let program = Program::new(shape, tuning, 0);
    Method::choose(shape, tuning).stages(shape, tuning).iter().map(|&stage| program.source(stage)).collect()
}

/// The lengths after which a sort of these types launches other kernels, ascending.
pub fn thresholds(shape: &SortShape, tuning: &Tuning) -> Vec<usize> {
    let mut lengths = vec![tuning.enumerate_up_to];
    if !digits::suits(shape) {
        lengths
            .extend((1..4).map(|levels| geometry::reach(levels, tuning)).filter(|&len| len > tuning.enumerate_up_to));
    } else if tuning.census_after > tuning.enumerate_up_to {
        lengths.push(tuning.census_after);
    }
    lengths
}

/// Enqueues `job` on `stream`, with scratch from the pool unless it is given.
///
/// # Safety
///
/// The arrays of `job`, and `scratch`, must be memory of the stream's device that is the caller's when the stream gets
/// there. `scratch` must overlap none of them, and `tuning` must have been made for this device and this job.
pub unsafe fn sort(stream: &Stream, job: &SortJob, tuning: &Tuning, scratch: Option<Span>) -> Result<()> {
    // SAFETY: the obligations are the same.
    unsafe { sort_observed(stream, job, tuning, scratch, &mut |_| Ok(())) }
}

/// As [`sort`], but calls `launched` with each kernel's name once that is enqueued, so that a benchmark can time it.
///
/// # Safety
///
/// As for [`sort`].
pub unsafe fn sort_observed(
    stream: &Stream,
    job: &SortJob,
    tuning: &Tuning,
    scratch: Option<Span>,
    launched: &mut dyn FnMut(&'static str) -> Result<()>,
) -> Result<()> {
    let shape = &job.shape;
    if shape.len == 0 || (!shape.returns_keys && shape.payload == PayloadType::None) {
        return Ok(());
    }
    let method = Method::choose(shape, tuning);
    let needed = method.scratch_bytes(shape, tuning)?;
    if let Some(scratch) = scratch.filter(|scratch| scratch.len < needed) {
        return Err(Error::ScratchTooSmall { bytes: scratch.len, needed: scratch_bytes(shape, tuning)? });
    }

    let queue = stream.enter()?;
    let mut call = Call::new(&queue, job, tuning, method.stages(shape, tuning), launched)?;
    // For the shortest sorts the pool would be a good part of the time, and most of them need no scratch.
    let is_needless = matches!(method, Method::Enumerate) && call.columns_in_place() == Columns::default();
    let pooled = queue.allocate(if scratch.is_some() || is_needless { 0 } else { needed })?;
    let carver = &mut Carver::new(shape, scratch.map_or(pooled.address(), |scratch| scratch.address.addr() as u64))?;
    // SAFETY: the caller vouches for the job's arrays. The scratch has room for the plan, and is freed in stream order.
    unsafe {
        match method {
            Method::Enumerate => enumerate::Plan::new(shape, tuning, carver).enqueue(&mut call),
            Method::Levels => levels::Plan::new(shape, tuning, carver).enqueue(&mut call),
            Method::Digits => digits::Plan::new(shape, tuning, carver).enqueue(&mut call),
            Method::Census => census::Plan::new(shape, tuning, carver).enqueue(&mut call),
        }
    }
}
