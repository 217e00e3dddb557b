//! The flat sort: a sample sort that makes one trip through memory per level, and one more to finish.
//!
//! `kernels/level.cuh` explains the levels. Here the host fixes all that does not depend on the data, and enqueues the
//! kernels. It never reads a result.

mod arguments;
mod geometry;
mod kernels;
mod scratch;
mod tuning;

use std::hash::{BuildHasher, RandomState};

use ordina_core::{Error, Result, SortJob, SortShape, Span};

use crate::runtime::{KernelSource, Stream};
use arguments::{Columns, Step};
use geometry::Geometry;
use kernels::{Program, Stage};
use scratch::Scratch;
pub use tuning::{Tile, Tuning};

/// The scratch that a sort of `shape` needs. It is enough for every shorter one too.
pub fn scratch_bytes(shape: &SortShape, tuning: &Tuning) -> Result<usize> {
    Scratch::bytes_up_to(shape, tuning)
}

/// The kernels that a sort of `shape` launches, if its values are aligned.
pub fn kernels(shape: &SortShape, tuning: &Tuning) -> Vec<KernelSource> {
    let program = Program::new(shape, tuning, 0);
    Stage::needed(Geometry::new(shape.len, tuning).levels.len()).iter().map(|&stage| program.source(stage)).collect()
}

/// The greatest length that each plan takes, ascending.
pub fn thresholds(_shape: &SortShape, tuning: &Tuning) -> Vec<usize> {
    (0..4).map(|levels| geometry::reach(levels, tuning)).collect()
}

/// Enqueues `job` on `stream`, with scratch from the pool unless it is given.
///
/// # Safety
///
/// The arrays of `job`, and `scratch`, must be memory of the stream's device that is the caller's when the stream gets
/// there. `scratch` must overlap none of them, and `tuning` must have been made for this device and this job.
pub unsafe fn sort(stream: &Stream, job: &SortJob, tuning: &Tuning, scratch: Option<Span>) -> Result<()> {
    // SAFETY: the obligations are the same.
    unsafe { sort_observed(stream, job, tuning, scratch, |_| Ok(())) }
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
    mut launched: impl FnMut(&'static str) -> Result<()>,
) -> Result<()> {
    let shape = &job.shape;
    if shape.len == 0 {
        return Ok(());
    }
    let geometry = Geometry::new(shape.len, tuning);
    let needed = Scratch::new(shape, tuning, &geometry, 0)?.bytes;
    if let Some(scratch) = scratch.filter(|scratch| scratch.len < needed) {
        return Err(Error::ScratchTooSmall { bytes: scratch.len, needed: scratch_bytes(shape, tuning)? });
    }

    let queue = stream.enter()?;
    let program = Program::new(shape, tuning, job.values.addr() | job.sorted_payload.addr());
    let kernels = program.load(&queue, Stage::needed(geometry.levels.len()))?;
    let pooled = queue.allocate(if scratch.is_some() { 0 } else { needed })?;
    let address = scratch.map_or(pooled.address(), |scratch| scratch.address.addr() as u64);
    let scratch = Scratch::new(shape, tuning, &geometry, address)?;

    schedule(job, tuning, &geometry, &scratch, |stage, blocks, step| {
        // SAFETY: `Step` mirrors the kernels' argument. They touch only the job's arrays, which the caller vouches
        // for, and the parts of the scratch, which has room for them and is freed in stream order.
        unsafe { queue.launch(&kernels[&stage], blocks as u32, program.tile(stage).threads as u32, step) }?;
        launched(stage.name())
    })
}

/// Calls `launch` with each stage in turn, its number of blocks and its argument.
fn schedule(
    job: &SortJob,
    tuning: &Tuning,
    geometry: &Geometry,
    scratch: &Scratch,
    mut launch: impl FnMut(Stage, usize, &Step) -> Result<()>,
) -> Result<()> {
    let address = |pointer: *const u8| pointer.addr() as u64;
    let result = Columns {
        keys: if job.shape.returns_keys { address(job.sorted_keys) } else { scratch.declined_keys },
        values: address(job.sorted_payload),
    };
    let mut step = Step {
        order: job.shape.order.into(),
        from: Columns { keys: address(job.keys), values: address(job.values) },
        to: result,
        tally: scratch.tally,
        groups: scratch.groups,
        overflows: scratch.overflows,
        len: job.shape.len as u64,
        seed: tuning.seed.unwrap_or_else(|| RandomState::new().hash_one(())),
        group_len: geometry.group_len as u32,
        finish_capacity: tuning.finish_capacity() as u32,
        returns_keys: job.shape.returns_keys.into(),
        experiment: tuning.experiment & 0xff,
        ..Step::default()
    };
    if geometry.levels.is_empty() {
        return launch(Stage::FinishInput, 1, &step);
    }

    // The levels write to the result and to scratch in turn, the last one to scratch. The first may write over the
    // input, because it puts each tile back where it was.
    for (depth, level) in geometry.levels.iter().enumerate() {
        let (plan, partition) =
            if depth == 0 { (Stage::PlanInput, Stage::PartitionInput) } else { (Stage::Plan, Stage::Partition) };
        step.level = scratch.levels[depth];
        step.to = if (geometry.levels.len() - depth) % 2 == 1 { scratch.columns } else { result };
        launch(plan, level.segments, &step)?;
        let hack = if depth > 0 && step.experiment & 1 != 0 { level.tiles / level.segments * 11 / 10 * level.segments } else { level.tiles };
        launch(partition, hack, &step)?;
        (step.parent, step.from) = (step.level, step.to);
    }
    step.to = result;
    launch(Stage::Group, geometry.last_segments(), &step)?;
    launch(Stage::Finish, geometry.most_groups.min(tuning.multiprocessors * tuning.finish.blocks), &step)?;
    launch(Stage::Overflow, geometry.most_overflows.min(tuning.multiprocessors), &step)
}
