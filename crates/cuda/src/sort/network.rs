//! The sorting network, for rows and segments that fit a block. `kernels/sort/network/sort.cu` explains it.

use ordina_core::{Result, Rows, RowsJob, SortShape};

use super::Tuning;
use super::call::{Call, Columns, Lines};
use super::shared_memory::Phase;
use super::survey::{CLASSES, Tables};
use crate::launch::argument::mirrored;
use crate::launch::kernel::entry;
use crate::launch::order::Order;
use crate::launch::{Entry, Kernel, Tile};

static NETWORK: Entry<Batch> = entry!("sort/network/sort.cu", "network_sort");

/// The slots of one warp, which is the smallest block.
const WARP_SLOTS: usize = 1024;
/// Four warps each have a scheduler, so they take little longer than one.
const RUN_SLOTS: usize = 4 * WARP_SLOTS;
/// Where the average segment fits a warp, runs of that length gain 1.15×. Past this many items, one long segment among
/// them would leave too many runs to merge.
const MAX_IN_SHORT_RUNS: u64 = 1 << 16;
/// Up to this length a warp has eight rows, so reading across them wastes no part of a sector.
const MAX_ACROSS_LEN: usize = 128;
/// Up to this many items, launches to repack them would cost more than reading and writing them badly.
const MAX_WALKED_BADLY: usize = 1 << 18;

/// Listed segments are sorted in rounds of blocks, in each of which every class may leave one block spare.
const ROUND_BLOCKS: usize = 128;

mirrored! {
    #[derive(Default)]
    struct Matrix {
        address: u64,
        row_stride: i64,
        item_stride: i64,
    }

    #[derive(Default)]
    struct Batch {
        order: Order,
        keys: Matrix,
        values: Matrix,
        sorted_keys: Matrix,
        sorted_values: Matrix,
        rows: u64,
        len: u32,
        span_bits: u32,
        dropped: u32,
        is_across: u32,
        survey: u64,
        list: u64,
        lines: Lines,
        images: Matrix,
    }
}

impl Matrix {
    fn at(address: u64) -> Self {
        Self { address, ..Self::default() }
    }

    fn of(array: &Rows) -> Option<Self> {
        let (row_stride, item_stride) = (array.outer.even_stride(0)? as i64, array.inner.even_stride(0)? as i64);
        Some(Self { address: array.address.addr() as u64, row_stride, item_stride })
    }

    /// Whether neighbouring rows lie closer than a row's items. Rows that are all the same one do not count.
    fn is_across(self) -> bool {
        (1..self.item_stride.abs()).contains(&self.row_stride.abs())
    }
}

impl Batch {
    /// For ranges of the call's input, which are sorted into the same ranges of `to`.
    fn of_ranges(call: &Call<'_>, to: Columns) -> Self {
        let [keys, values, sorted_keys, sorted_values] =
            [call.input.keys, call.input.values, to.keys, to.values].map(Matrix::at);
        Self { order: Order::new(call.shape.order), keys, values, sorted_keys, sorted_values, ..Self::default() }
    }

    /// Every array of `job` must be one that the network [`walks`].
    fn new(job: &RowsJob) -> Self {
        let matrix = |array: Option<&Rows>| array.map(|array| Matrix::of(array).expect("it was repacked if need be"));
        let [keys, values, sorted_keys, sorted_values] =
            [Some(&job.keys), job.values.as_ref(), job.sorted_keys.as_ref(), job.sorted_payload.as_ref()]
                .map(|array| matrix(array).unwrap_or_default());
        Self { order: Order::new(job.shape.order), keys, values, sorted_keys, sorted_values, ..Self::default() }
    }
}

/// What a network kernel is compiled for, besides the types.
#[derive(Clone, Copy, Default)]
pub struct Variant {
    slots: usize,
    is_listed: bool,
    makes_runs: bool,
    is_whole_key: bool,
}

impl Variant {
    /// The smallest block that holds a row.
    pub fn for_rows(shape: &SortShape) -> Self {
        let is_whole_key = shape.order.bits() == shape.order.key().bits();
        Self { slots: shape.len.next_power_of_two().max(WARP_SLOTS), is_whole_key, ..Self::default() }
    }

    /// One kernel takes segments of every class, so its blocks are the largest.
    pub fn for_segments(shape: &SortShape, tuning: &Tuning) -> Self {
        Self { slots: tuning.max_network_len().max(WARP_SLOTS), is_listed: true, ..Self::for_rows(shape) }
    }

    pub fn for_runs(shape: &SortShape, lines: &Lines, tuning: &Tuning) -> Self {
        let are_short = lines.len <= lines.segments.saturating_mul(WARP_SLOTS as u64).min(MAX_IN_SHORT_RUNS);
        Self {
            slots: if are_short { WARP_SLOTS } else { tuning.network.capacity().min(RUN_SLOTS) },
            makes_runs: true,
            ..Self::for_rows(shape)
        }
    }

    pub fn slots(self) -> usize {
        self.slots
    }

    fn kernel(self, call: &Call<'_>) -> Kernel<Batch> {
        let (tuning, Tile { items, blocks, .. }) = (call.tuning, call.tuning.network);
        // Smaller blocks than the tuning's come in greater numbers.
        let blocks = (blocks * tuning.network.capacity() / self.slots).min(tuning.max_blocks());
        let tile = Tile::new(self.slots / items, items, blocks);
        call.on_items(&NETWORK, tile).with_shared(call.shared_bytes(Phase::Network, tile)).with([
            ("IS_LISTED", self.is_listed.into()),
            ("MAKES_RUNS", self.makes_runs.into()),
            ("IS_WHOLE_KEY", self.is_whole_key.into()),
        ])
    }
}

/// Whether the network reads or writes this array of `job` well enough where it lies.
pub fn walks(job: &RowsJob, array: &Rows) -> bool {
    let is_cheap = job.shape.len <= MAX_ACROSS_LEN || job.whole().len <= MAX_WALKED_BADLY;
    Matrix::of(array).is_some_and(|matrix| is_cheap || !matrix.is_across())
}

/// # Safety
///
/// The call must be for `job`, whose arrays must be the caller's, and whose rows must fit the tuning's longest span.
pub unsafe fn enqueue_rows(call: &Call<'_>, job: &RowsJob) -> Result<()> {
    let (form, span, batch) = (Variant::for_rows(&job.shape), job.shape.len.next_power_of_two(), Batch::new(job));
    // Badly laid out reads are partly saved by L1, and writes are not. But a short top-k has few of those.
    let leaders =
        if 4 * job.kept <= job.shape.len { [batch.keys; 2] } else { [batch.sorted_keys, batch.sorted_values] };
    let is_across = span <= WARP_SLOTS && leaders.into_iter().any(Matrix::is_across);
    let (rows, len, dropped) = (job.rows as u64, job.shape.len as u32, call.dropped as u32);
    let batch = Batch { rows, len, dropped, span_bits: span.ilog2(), is_across: is_across.into(), ..batch };
    // SAFETY: the kernel touches only the job's arrays.
    unsafe { call.launch(&form.kernel(call), job.rows.div_ceil(form.slots / span), &batch) }
}

/// Sorts the listed segments but the long ones. They fill at most `blocks` blocks.
///
/// # Safety
///
/// The call's arrays must be contiguous and the caller's, and hold the segments.
pub unsafe fn enqueue_listed(call: &Call<'_>, tables: Tables, blocks: usize) -> Result<()> {
    let form = Variant::for_segments(&call.shape, call.tuning);
    let batch = Batch { survey: tables.survey, list: tables.list, ..Batch::of_ranges(call, call.result) };
    // SAFETY: the kernel touches only the call's arrays and the tables.
    unsafe { call.launch(&form.kernel(call), (blocks / (ROUND_BLOCKS - CLASSES) + 1) * ROUND_BLOCKS, &batch) }
}

/// Sorts the runs of `lines` into `runs`, and writes their images.
///
/// # Safety
///
/// The call's input, `runs` and `images` must be contiguous and the caller's, and each have the items of `lines`.
pub unsafe fn enqueue_runs(call: &Call<'_>, lines: Lines, runs: Columns, images: u64, blocks: usize) -> Result<()> {
    let batch = Batch { lines, images: Matrix::at(images), ..Batch::of_ranges(call, runs) };
    // SAFETY: the kernel touches only those arrays and the offsets.
    unsafe { call.launch(&Variant::for_runs(&call.shape, &lines, call.tuning).kernel(call), blocks, &batch) }
}
