//! Top-k of short rows for a small k. `kernels/select/warp.cu` explains it.

use ordina_core::{Result, RowsJob};

use super::{Source, can_read};
use crate::launch::argument::mirrored;
use crate::launch::kernel::entry;
use crate::launch::order::Order;
use crate::launch::{Entry, Tile};
use crate::sort::Tuning;
use crate::sort::call::{Call, Columns};

static WARP: Entry<Extract> = entry!("select/warp.cu", "select_warp");

const LANES: usize = 32;
const WARPS: usize = 4;

mirrored! {
    struct Extract {
        order: Order,
        source: Source,
        to: Columns,
        rows: u64,
        k: u32,
    }
}

/// Whether it beats the network, which reads any strides. It gains 1.85× on the top 8 of rows of 256. The rank sort
/// takes a lone row sooner still.
pub fn suits(job: &RowsJob, tuning: &Tuning) -> bool {
    let (len, k) = (job.shape.len, job.kept);
    // A turn costs as much as six of the network's slots, and a row five turns more. But the network takes 4 to 7
    // microseconds even if the device is nearly idle.
    let is_quicker = 6 * (k + 5) <= len.next_power_of_two() || (job.rows <= 32 * tuning.multiprocessors && k <= 16);
    job.rows > 1 && len <= LANES * LANES && k <= LANES && is_quicker && can_read(&job.keys)
}

/// # Safety
///
/// The job must be one that this [`suits`], and the call start at its first row. Its arrays must be the caller's, and
/// its outputs dense.
pub unsafe fn enqueue(call: &Call<'_>, job: &RowsJob) -> Result<()> {
    let (order, source) = (Order::new(job.shape.order), Source::new(&job.keys, job.shape.len));
    let extract = Extract { order, source, to: call.result, rows: job.rows as u64, k: job.kept as u32 };
    let tile = Tile::new(WARPS * LANES, job.shape.len.div_ceil(LANES).next_power_of_two().max(4), 4);
    // SAFETY: each warp reads one of the job's rows, which its lanes can hold, and writes k items for it.
    unsafe { call.launch(&call.on_items(&WARP, tile), job.rows.div_ceil(WARPS), &extract) }
}
