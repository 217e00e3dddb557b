//! Sorts of rows of 16-bit keys that stay in a cluster's shared memory. `kernels/sort/resident.cu` explains it.

use ordina_core::{PayloadType, Result, SortShape};

use super::call::{Call, Columns};
use super::classes::planned_len;
use super::shared_memory::Phase;
use super::{Tuning, radix};
use crate::launch::Entry;
use crate::launch::argument::mirrored;
use crate::launch::kernel::entry;
use crate::launch::order::Order;

static SORT: Entry<Resident> = entry!("sort/resident.cu", "resident_sort");

mirrored! {
    struct Resident {
        order: Order,
        keys: u64,
        to: Columns,
        len: u32,
        kept: u32,
    }
}

/// The kernel moves only images and columns, so it takes no values, and no keys with bits that are not compared. On an H100 it
/// gains 1.9× on rows that fill one block, and 1.15× on those that fill eight. An empty slot costs as much as an item.
pub fn suits(row: &SortShape, tuning: &Tuning) -> bool {
    let (blocks, capacity) = (blocks(row.len, tuning), tuning.resident.capacity());
    row.order.key().bytes() == 2
        && row.order.bits() == u16::BITS
        && !matches!(row.payload, PayloadType::Values(_))
        && row.len > tuning.max_network_len()
        && blocks <= tuning.max_resident_blocks
        && (blocks == 1 || 8 * planned_len(row.len) >= 7 * blocks * capacity)
}

fn blocks(len: usize, tuning: &Tuning) -> usize {
    len.div_ceil(tuning.resident.capacity())
}

/// # Safety
///
/// The call's arrays must be the caller's, and hold `rows` dense rows of its shape, which this method [`suits`].
pub unsafe fn enqueue(call: &Call<'_>, rows: usize) -> Result<()> {
    let (len, tile, blocks) = (call.shape.len, call.tuning.resident, blocks(call.shape.len, call.tuning));
    let kernel = call.on_items(&SORT, tile).with_shared(call.shared_bytes(Phase::Resident, tile));
    let kernel = kernel.with([("CLUSTER", blocks), ("DIGIT_BITS", radix::DIGIT_BITS as usize)]);
    let (order, kept) = (Order::new(call.shape.order), (len - call.dropped) as u32);
    let sort = Resident { order, keys: call.input.keys, to: call.result, len: len as u32, kept };
    // SAFETY: each cluster touches only its own row.
    unsafe { call.launch(&kernel, rows * blocks, &sort) }
}
