//! The sample sort, of one array or of many rows or segments at once. `kernels/sort/sample_sort/level.cuh` explains
//! it, and documents its structs.

use ordina_core::{Result, SortShape};

use super::Tuning;
use super::call::{Call, Columns};
use super::classes::planned_len;
use super::geometry::{self, Geometry, SegmentBounds};
use super::shared_memory::Phase;
use super::tuning::BUCKET_BITS;
use crate::launch::argument::mirrored;
use crate::launch::kernel::entry;
use crate::launch::order::Order;
use crate::launch::scratch::Carver;
use crate::launch::{Entry, Kernel, Tile};

static PLAN: Entry<Step> = entry!("sort/sample_sort/plan.cu", "sample_sort_plan");
static PARTITION: Entry<Step> = entry!("sort/sample_sort/partition.cu", "sample_sort_partition");
static GROUP: Entry<Step> = entry!("sort/sample_sort/group.cu", "sample_sort_group");
static FINISH: Entry<Step> = entry!("sort/sample_sort/finish.cu", "sample_sort_finish");
static OVERFLOW: Entry<Step> = entry!("sort/sample_sort/overflow.cu", "sample_sort_overflow");

/// The size of `Segment` with 64-bit positions and images, which is its greatest.
const SEGMENT_BYTES: usize = 64;
/// The size of `Tally`, and where its claims are.
pub const TALLY_BYTES: usize = 256;
const CLAIMS_OFFSET: usize = 16;
const CLAIMS_BYTES: usize = 8;

/// One thread for each bucket, and one more.
const GROUP_TILE: Tile = Tile::new(1 << BUCKET_BITS, 1, 2);
/// For many short rows.
const SHORT_GROUP_TILE: Tile = Tile::new(128, 1, 8);
const OVERFLOW_TILE: Tile = Tile::new(1 << BUCKET_BITS, 6, 2);

mirrored! {
    #[derive(Default)]
    struct Level {
        claims: u64,
        segments: u64,
        owners: u64,
        all_splitters: u64,
        work: u64,
        all_starts: u64,
        share_len: u64,
        sample_stretch: u64,
        tile_reciprocal: u64,
        buckets_per_share: u32,
        max_buckets: u32,
        tile_len: u32,
        tile_stride: u32,
        bucket_stride: u32,
    }

    #[derive(Default)]
    struct Roots {
        row_len: u64,
        tiles_per_row: u32,
        list: u64,
        list_len: u64,
    }

    #[derive(Default)]
    struct Step {
        order: Order,
        from: Columns,
        to: Columns,
        parent: Level,
        level: Level,
        tally: u64,
        groups: u64,
        overflows: u64,
        roots: Roots,
        seed: u64,
        group_len: u32,
        finish_capacity: u32,
        returns_keys: u32,
        dropped: u32,
        kept: Columns,
        kept_len: u64,
    }
}

/// `shortest`, which another method still takes, and each length after which a level is added or its plan grows.
pub fn thresholds(shortest: usize, tuning: &Tuning) -> Vec<usize> {
    let [smaller @ .., _] = tuning.plans;
    let mut lengths = vec![shortest];
    for levels in 1..4 {
        let reach = geometry::reach(levels, tuning);
        let plan_reaches = smaller.map(|tile| geometry::plan_reach(tile, levels, tuning).min(reach));
        for len in plan_reaches.into_iter().chain([reach]) {
            if lengths.last() < Some(&len) {
                lengths.push(len);
            }
        }
    }
    lengths
}

/// A kernel that `reads_input` takes the caller's array as it lies. The others gather from the level before.
fn configured(kernel: Kernel<Step>, reads_input: bool) -> Kernel<Step> {
    kernel.with([("READS_INPUT", reads_input.into()), ("DIGIT_BITS", BUCKET_BITS as usize)])
}

fn finish(call: &Call<'_>, tile: Tile, reads_input: bool) -> Kernel<Step> {
    let bytes = call.shared_bytes(if reads_input { Phase::FinishRows } else { Phase::Finish }, tile);
    configured(call.on_items(&FINISH, tile), reads_input)
        .with_shared(bytes)
        .with([("TRUNCATES", (!reads_input && call.dropped > 0).into())])
}

/// A geometry, and the addresses of its scratch.
pub struct Plan {
    geometry: Geometry,
    plan_tile: Tile,
    group_tile: Tile,
    columns: Columns,
    /// Stands in for the sorted keys where the caller declined them.
    declined_keys: u64,
    /// Stands in for the result between levels, where narrower indices would land on other ranges' results.
    spare_indices: Option<u64>,
    /// Stands in for the result until the finish, if that keeps only the first items of each row.
    whole_rows: Option<Columns>,
    levels: Vec<Level>,
    tally: u64,
    groups: u64,
    overflows: u64,
}

impl Plan {
    /// For `rows` consecutive rows, each of `shape`.
    pub fn for_rows(shape: &SortShape, rows: usize, tuning: &Tuning, carver: &mut Carver) -> Self {
        let longest = planned_len(shape.len);
        let (mut whole, tally) = (*shape, carver.take(TALLY_BYTES));
        whole.len *= rows;
        let plan =
            Self::new(&whole, SegmentBounds { roots: rows, longest, items: rows * longest }, tally, tuning, carver);
        let has_few_buckets =
            matches!(&plan.geometry.levels[..], [lone] if lone.max_buckets < SHORT_GROUP_TILE.threads);
        if has_few_buckets && rows > tuning.multiprocessors {
            Self { group_tile: SHORT_GROUP_TILE, ..plan }
        } else {
            plan
        }
    }

    /// Lets a plan for `rows` rows of `shape` write only the first items of each. It has keys and indices as results.
    pub fn allow_truncation(&mut self, shape: &SortShape, rows: usize, carver: &mut Carver) {
        let [keys, values] =
            [shape.order.key().bytes(), shape.payload.bytes()].map(|bytes| carver.take(rows * shape.len * bytes));
        self.whole_rows = Some(Columns { keys, values });
    }

    /// For ranges of an array of `shape`. `tally` has [`TALLY_BYTES`].
    pub fn for_listed(
        shape: &SortShape,
        extent: SegmentBounds,
        tally: u64,
        tuning: &Tuning,
        carver: &mut Carver,
    ) -> Self {
        let plan = Self::new(shape, extent, tally, tuning, carver);
        let spills_over = plan.levels.len() > 1 && tuning.payload_bytes(shape) != shape.payload.bytes();
        Self { spare_indices: spills_over.then(|| carver.take(shape.len * tuning.position_bytes)), ..plan }
    }

    fn new(shape: &SortShape, extent: SegmentBounds, tally: u64, tuning: &Tuning, carver: &mut Carver) -> Self {
        let (len, geometry) = (extent.items, Geometry::new(extent, tuning));
        assert!(CLAIMS_OFFSET + geometry.levels.len() * CLAIMS_BYTES <= TALLY_BYTES);
        let (key_bytes, position_bytes) = (shape.order.key().bytes(), tuning.position_bytes);
        let work_bytes = 4 * position_bytes + 16;
        let levels = geometry.levels.iter().enumerate().map(|(index, level)| {
            let (tiles, row_len) = (geometry.tiles(index, len), (level.max_buckets + 1).next_multiple_of(8));
            let by_tile = index + 1 == geometry.levels.len();
            let (tile_stride, bucket_stride) = if by_tile { (row_len, 1) } else { (1, tiles) };
            Level {
                claims: tally + (CLAIMS_OFFSET + index * CLAIMS_BYTES) as u64,
                segments: carver.take(level.segments * SEGMENT_BYTES),
                owners: if by_tile { 0 } else { carver.take(level.buckets * size_of::<u32>()) },
                all_splitters: carver.take(level.buckets * key_bytes.max(4)),
                work: carver.take(tiles * work_bytes),
                all_starts: carver.take(tiles * row_len * size_of::<u16>()),
                share_len: level.share_len as u64,
                sample_stretch: level.sample_stretch as u64,
                tile_reciprocal: u64::MAX / geometry.tile_len as u64 + 1,
                buckets_per_share: level.buckets_per_share as u32,
                max_buckets: level.max_buckets as u32,
                tile_len: geometry.tile_len as u32,
                tile_stride: tile_stride as u32,
                bucket_stride: bucket_stride as u32,
            }
        });
        let [smaller @ .., largest] = tuning.plans;
        let has_room =
            |&tile: &Tile| extent.longest <= geometry::plan_reach(tile, geometry.levels.len() as u32, tuning);
        Self {
            levels: levels.collect(),
            columns: Columns::take(shape, tuning, carver),
            declined_keys: carver.take(if shape.returns_keys { 0 } else { shape.len * key_bytes }),
            tally,
            groups: carver.take(geometry.max_groups * work_bytes),
            overflows: carver.take(geometry.max_overflows * 2 * position_bytes),
            plan_tile: smaller.into_iter().find(has_room).unwrap_or(largest),
            geometry,
            group_tile: GROUP_TILE,
            spare_indices: None,
            whole_rows: None,
        }
    }

    /// Sorts `rows` rows of the call's shape.
    ///
    /// # Safety
    ///
    /// The plan must be for at least that many, and its scratch and the call's arrays the caller's.
    pub unsafe fn enqueue_rows(&self, call: &Call<'_>, rows: usize) -> Result<()> {
        let (len, tile_len) = (call.shape.len, self.geometry.tile_len);
        let roots = Roots { row_len: len as u64, tiles_per_row: len.div_ceil(tile_len) as u32, ..Roots::default() };
        // SAFETY: the rows are disjoint, and the plan's extent covers them.
        unsafe { self.enqueue(call, roots, rows, rows * len) }
    }

    /// Sorts the `Range`s at `list`, whose number is the word at `list_len`.
    ///
    /// # Safety
    ///
    /// As for [`Self::enqueue_rows`]. The ranges must be disjoint and within the plan's extent, and its tally zeros.
    pub unsafe fn enqueue_listed(
        &self,
        call: &Call<'_>,
        list: u64,
        list_len: u64,
        extent: SegmentBounds,
    ) -> Result<()> {
        // SAFETY: the caller has listed disjoint ranges within the plan's extent.
        unsafe { self.enqueue(call, Roots { list, list_len, ..Roots::default() }, extent.roots, extent.items) }
    }

    unsafe fn enqueue(&self, call: &Call<'_>, roots: Roots, root_count: usize, items: usize) -> Result<()> {
        let (geometry, shape, tuning) = (&self.geometry, call.shape, call.tuning);
        let result = if shape.returns_keys { call.result } else { Columns { keys: self.declined_keys, ..call.result } };
        let result = self.whole_rows.unwrap_or(result);
        let between = Columns { values: self.spare_indices.unwrap_or(result.values), ..result };
        let mut step = Step {
            order: Order::new(shape.order),
            from: call.input,
            tally: self.tally,
            groups: self.groups,
            overflows: self.overflows,
            roots,
            seed: tuning.seed(),
            group_len: geometry.group_len as u32,
            finish_capacity: tuning.finish_capacity() as u32,
            returns_keys: shape.returns_keys.into(),
            kept: call.result,
            kept_len: (shape.len - call.dropped) as u64,
            ..Step::default()
        };
        // SAFETY: these kernels touch only the roots in the call's arrays, and tables that the plan has sized for them.
        let launch = |kernel, blocks, step: &Step| unsafe { call.launch(&kernel, blocks, step) };

        // The levels write to the result and to scratch in turn, the last one to scratch. The first may write over the
        // input, because it puts each tile back where it was.
        let plan = |is_first| {
            let bytes = call.shared_bytes(Phase::Plan, self.plan_tile);
            configured(call.on_keys(&PLAN, self.plan_tile), is_first).with_shared(bytes)
        };
        let partition = |is_first| {
            let bytes = call.shared_bytes(Phase::Partition, tuning.partition);
            configured(call.on_items(&PARTITION, tuning.partition), is_first).with_shared(bytes)
        };
        let mut segments = root_count;
        for (index, level) in geometry.levels.iter().enumerate() {
            step.level = self.levels[index];
            step.to = if (self.levels.len() - index) % 2 == 1 { self.columns } else { between };
            segments = if index == 0 { root_count } else { level.segments };
            let is_rows = index == 0 && roots.list == 0;
            let tiles = if is_rows { segments * roots.tiles_per_row as usize } else { geometry.tiles(index, items) };
            launch(plan(index == 0), segments, &step)?;
            launch(partition(index == 0), tiles, &step)?;
            (step.parent, step.from) = (step.level, step.to);
        }
        step.to = result;
        launch(configured(call.on_keys(&GROUP, self.group_tile), false), segments, &step)?;
        let finishing_blocks = geometry.max_groups.min(tuning.multiprocessors * tuning.finish.blocks);
        launch(finish(call, tuning.finish, false), finishing_blocks, &step)?;
        let overflow =
            configured(call.on_items(&OVERFLOW, OVERFLOW_TILE), false).with([("TRUNCATES", (call.dropped > 0).into())]);
        launch(overflow, geometry.max_overflows.min(2 * tuning.multiprocessors), &step)
    }
}

/// Sorts `rows` rows of the call's shape by the finish alone.
///
/// # Safety
///
/// The call's arrays must be the caller's, and a row must fit `tile`.
pub unsafe fn enqueue_finish(call: &Call<'_>, tile: Tile, rows: usize) -> Result<()> {
    let step = Step {
        order: Order::new(call.shape.order),
        from: call.input,
        to: call.result,
        roots: Roots { row_len: call.shape.len as u64, ..Roots::default() },
        returns_keys: call.shape.returns_keys.into(),
        dropped: call.dropped as u32,
        ..Step::default()
    };
    // SAFETY: each block touches only its own row.
    unsafe { call.launch(&finish(call, tile, true), rows, &step) }
}
