//! The sample sort, for keys of more than 16 bits. `kernels/levels/level.cuh` explains
//! it, and documents the structs that are mirrored here.

use std::hash::{BuildHasher, RandomState};

use ordina_core::{Result, SortShape};

use super::Tuning;
use super::call::{Call, Columns, Order};
use super::geometry::{self, Geometry};
use super::kernels::Stage;
use super::scratch::{Carver, planned_len};

/// The size of `Segment` with 64-bit positions and images, which is its greatest.
const SEGMENT_BYTES: usize = 48;
const TALLY_BYTES: usize = 12;

#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Level {
    segments: u64,
    splitters: u64,
    work: u64,
    starts: u64,
    share_len: u64,
    sample_stretch: u64,
    buckets_per_share: u32,
    most_buckets: u32,
    tile_len: u32,
    tile_stride: u32,
    bucket_stride: u32,
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Step {
    order: Order,
    from: Columns,
    to: Columns,
    parent: Level,
    level: Level,
    tally: u64,
    groups: u64,
    overflows: u64,
    len: u64,
    seed: u64,
    group_len: u32,
    finish_capacity: u32,
    returns_keys: u32,
}

pub fn stages(shape: &SortShape, tuning: &Tuning) -> &'static [Stage] {
    use Stage::*;
    match geometry::depth(shape.len, tuning) {
        1 => &[PlanInput, PartitionInput, Group, Finish, Overflow],
        _ => &[PlanInput, PartitionInput, Plan, Partition, Group, Finish, Overflow],
    }
}

/// A geometry, and the addresses of its scratch.
pub struct Plan {
    geometry: Geometry,
    columns: Columns,
    /// Stands in for the sorted keys where the caller declined them.
    declined_keys: u64,
    levels: Vec<Level>,
    tally: u64,
    groups: u64,
    overflows: u64,
}

impl Plan {
    pub fn new(shape: &SortShape, tuning: &Tuning, carver: &mut Carver) -> Self {
        let len = planned_len(shape.len);
        let geometry = Geometry::new(len, tuning);
        let (key_bytes, position_bytes) = (shape.order.key().bytes(), tuning.position_bytes);
        let work_bytes = 4 * position_bytes + 16;
        let levels = geometry.levels.iter().enumerate().map(|(index, level)| {
            let (tiles, row_len) = (geometry.tiles(index, len), (level.most_buckets + 1).next_multiple_of(8));
            let by_tile = index + 1 == geometry.levels.len();
            let (tile_stride, bucket_stride) = if by_tile { (row_len, 1) } else { (1, tiles) };
            Level {
                segments: carver.take(level.segments * SEGMENT_BYTES),
                splitters: carver.take(level.segments * level.most_buckets * key_bytes.max(4)),
                work: carver.take(if index == 0 { 0 } else { tiles * work_bytes }),
                starts: carver.take(tiles * row_len * size_of::<u16>()),
                share_len: level.share_len as u64,
                sample_stretch: level.sample_stretch as u64,
                buckets_per_share: level.buckets_per_share as u32,
                most_buckets: level.most_buckets as u32,
                tile_len: geometry.tile_len as u32,
                tile_stride: tile_stride as u32,
                bucket_stride: bucket_stride as u32,
            }
        });
        Self {
            levels: levels.collect(),
            columns: carver.take_columns(shape, tuning),
            declined_keys: carver.take(if shape.returns_keys { 0 } else { shape.len * key_bytes }),
            tally: carver.take(TALLY_BYTES),
            groups: carver.take(geometry.most_groups * work_bytes),
            overflows: carver.take(geometry.most_overflows * 2 * position_bytes),
            geometry,
        }
    }

    /// # Safety
    ///
    /// The plan must be for the call's job, and its scratch and the job's arrays the caller's.
    pub unsafe fn enqueue(&self, call: &mut Call<'_>) -> Result<()> {
        let (geometry, shape, tuning) = (&self.geometry, call.job.shape, call.tuning);
        let result =
            if shape.returns_keys { call.result() } else { Columns { keys: self.declined_keys, ..call.result() } };
        let mut step = Step {
            order: Order::new(shape.order),
            from: call.input(),
            tally: self.tally,
            groups: self.groups,
            overflows: self.overflows,
            len: shape.len as u64,
            seed: tuning.seed.unwrap_or_else(|| RandomState::new().hash_one(())),
            group_len: geometry.group_len as u32,
            finish_capacity: tuning.finish_capacity() as u32,
            returns_keys: shape.returns_keys.into(),
            ..Step::default()
        };
        // SAFETY: `Step` mirrors these kernels' argument, and they touch only the job's arrays and the plan's scratch.
        let mut launch = |stage, blocks, step: &Step| unsafe { call.launch(stage, blocks, step) };

        // The levels write to the result and to scratch in turn, the last one to scratch. The first may write over the
        // input, because it puts each tile back where it was.
        for (index, level) in geometry.levels.iter().enumerate() {
            let (plan, partition) =
                if index == 0 { (Stage::PlanInput, Stage::PartitionInput) } else { (Stage::Plan, Stage::Partition) };
            step.level = self.levels[index];
            step.to = if (self.levels.len() - index) % 2 == 1 { self.columns } else { result };
            launch(plan, level.segments, &step)?;
            launch(partition, geometry.tiles(index, shape.len), &step)?;
            (step.parent, step.from) = (step.level, step.to);
        }
        step.to = result;
        launch(Stage::Group, geometry.levels[self.levels.len() - 1].segments, &step)?;
        launch(Stage::Finish, geometry.most_groups.min(tuning.multiprocessors * tuning.finish.blocks), &step)?;
        launch(Stage::Overflow, geometry.most_overflows.min(2 * tuning.multiprocessors), &step)
    }
}
