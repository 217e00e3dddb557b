//! Random permutations, exact and lazy, and shuffles.

mod argument;
mod kernels;
mod plan;
mod shuffle;
mod tuning;

use kernels::{LAZY_TILE, Launcher, Program, Stage};
use ordina_core::{LazyJob, Purpose, RandpermJob, Result, ShuffleJob, Span};
use plan::Plan;
use shuffle::Shuffle;
pub use tuning::Tuning;

use crate::runtime::{KernelSource, Stream};
use crate::scratch::{self, Carver};

fn plan<'a>(job: &RandpermJob, tuning: &'a Tuning, scratch: u64) -> Result<(Plan<'a>, usize)> {
    let mut carver = Carver::new(job.rows * job.len, size_of::<u64>(), scratch)?;
    Ok((Plan::new(job, tuning, &mut carver), carver.bytes()))
}

/// The scratch that this job needs, which is none for short permutations.
pub fn randperm_scratch_bytes(job: &RandpermJob, tuning: &Tuning) -> Result<usize> {
    Ok(plan(job, tuning, 0)?.1)
}

/// The kernels that this job launches.
pub fn randperm_kernels(job: &RandpermJob, tuning: &Tuning) -> Result<Vec<KernelSource>> {
    Ok(plan(job, tuning, 0)?.0.program().sources())
}

/// Enqueues `job` on `stream`, with scratch from the pool unless it is given.
///
/// # Safety
///
/// The arrays of `job`, and `scratch`, must be memory of the stream's device that is the caller's when the stream gets
/// there, and `scratch` must overlap none of them.
pub unsafe fn randperm(stream: &Stream, job: &RandpermJob, tuning: &Tuning, scratch: Option<Span>) -> Result<()> {
    if job.rows == 0 || job.len == 0 {
        return Ok(());
    }
    let queue = stream.enter()?;
    let (address, _pooled) = scratch::provide(&queue, scratch, randperm_scratch_bytes(job, tuning)?)?;
    let (plan, _) = plan(job, tuning, address)?;
    // SAFETY: the caller's obligation. The scratch is freed in stream order.
    unsafe { plan.enqueue(&mut Launcher::new(&queue, plan.program())?) }
}

/// The scratch that this job needs.
pub fn shuffle_scratch_bytes(job: &ShuffleJob, tuning: &Tuning) -> Result<usize> {
    Ok(Shuffle::new(job, tuning, 0)?.scratch_bytes)
}

/// The kernels that this job launches.
pub fn shuffle_kernels(job: &ShuffleJob, tuning: &Tuning) -> Result<Vec<KernelSource>> {
    Ok(Shuffle::new(job, tuning, 0)?.programs().iter().flat_map(Program::sources).collect())
}

/// Enqueues `job`, as [`randperm`] does.
///
/// # Safety
///
/// As for [`randperm`].
pub unsafe fn shuffle(stream: &Stream, job: &ShuffleJob, tuning: &Tuning, scratch: Option<Span>) -> Result<()> {
    if job.len == 0 {
        return Ok(());
    }
    let queue = stream.enter()?;
    let (address, _pooled) = scratch::provide(&queue, scratch, shuffle_scratch_bytes(job, tuning)?)?;
    // SAFETY: the caller's obligation. The scratch is freed in stream order.
    unsafe { Shuffle::new(job, tuning, address)?.enqueue(&queue) }
}

fn lazy_program(job: &LazyJob, tuning: &Tuning) -> Program {
    Program::new(vec![Stage::Lazy], job.seed, job.output.key, size_of::<u64>(), tuning)
}

/// The kernels that this job launches.
pub fn lazy_kernels(job: &LazyJob, tuning: &Tuning) -> Vec<KernelSource> {
    lazy_program(job, tuning).sources()
}

/// Enqueues `job`, which needs no scratch.
///
/// # Safety
///
/// As for [`randperm`].
pub unsafe fn lazy_randperm(stream: &Stream, job: &LazyJob, tuning: &Tuning) -> Result<()> {
    if job.count == 0 {
        return Ok(());
    }
    let (queue, (low_bits, highs)) = (stream.enter()?, job.halves());
    let (seed, output) = (argument::Seed::new(job.seed, job.len, Purpose::Lazy), job.output.into());
    let argument = argument::Lazy { seed, output, start: job.start, count: job.count as u64, low_bits, highs };
    // Each thread draws the round keys, so once the GPU is full, threads take more positions instead.
    let filling = tuning.device.multiprocessors as usize * LAZY_TILE.blocks * LAZY_TILE.items;
    let blocks = job.count.div_ceil(LAZY_TILE.threads).min(filling);
    // SAFETY: the caller's obligation.
    unsafe { Launcher::new(&queue, lazy_program(job, tuning))?.launch(Stage::Lazy, blocks, &argument) }
}
