//! Top-k of short rows for a small k. `kernels/topk/extract.cu` explains it.

use ordina_core::{Result, RowsJob};

use super::super::call::{Call, Columns, Order};
use super::super::kernels::Stage;
use super::super::{Tile, Tuning};
use super::{Source, can_read};

const LANES: usize = 32;
const WARPS: usize = 4;

/// Mirrors `Extract` in `kernels/topk/extract.cu`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Extract {
    order: Order,
    source: Source,
    to: Columns,
    rows: u64,
    k: u32,
}

/// Whether it beats the network, which reads any strides. A lone row is enumerated sooner still.
pub fn suits(job: &RowsJob, tuning: &Tuning) -> bool {
    let (len, k) = (job.shape.len, job.kept);
    // A turn costs as much as six of the network's slots, and a row five turns more. But the network takes 4 to 7
    // microseconds even if the device is nearly idle.
    let is_quicker = 6 * (k + 5) <= len.next_power_of_two() || (job.rows <= 32 * tuning.multiprocessors && k <= 16);
    job.rows > 1 && len <= LANES * LANES && k <= LANES && is_quicker && can_read(&job.keys)
}

pub fn stage(len: usize) -> Stage {
    Stage::Extract(Tile::new(WARPS * LANES, len.div_ceil(LANES).next_power_of_two().max(4), 4))
}

/// # Safety
///
/// The job must be one that this [`suits`], and the call start at its first row. Its arrays must be the caller's, and its
/// outputs dense.
pub unsafe fn enqueue(call: &mut Call<'_>, job: &RowsJob) -> Result<()> {
    let (order, source) = (Order::new(job.shape.order), Source::new(&job.keys, job.shape.len));
    let extract = Extract { order, source, to: call.result, rows: job.rows as u64, k: job.kept as u32 };
    // SAFETY: the caller's obligation, and `Extract` mirrors the kernel's argument.
    unsafe { call.launch(stage(job.shape.len), job.rows.div_ceil(WARPS), &extract) }
}
