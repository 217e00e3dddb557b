//! The decisions that do not depend on the data: how many workers a job gets, and where its items travel.

use ordina_core::{Result, SortJob, SortShape};

use super::blocks::MAX_BLOCK_BYTES;
use super::network;
use super::sorter::{Piece, with_sorter};
use super::tuning::{MAX_COUNTERS, Tuning};
use crate::base::{BLOCK, BufferSizes, Column, InstructionSet, Items, MAX_BINS, Regions, Scratch, Team, WorkerLayout};

/// All workers' memory together stays within this many bytes and a tenth of the items. The rest of the 16 MiB that a
/// sort may add to one copy goes on aligning the scratch to huge pages.
const WORKER_BYTES: usize = 13 << 20;

/// Few buckets have more than one in this many of the items, so no room is kept in the cache for those.
const LARGE_BUCKET_SHARE: usize = 16;

/// The sizes of a key and of its payload.
pub(crate) fn widths(shape: &SortShape) -> (usize, usize) {
    (shape.order.key().bytes(), shape.payload.bytes())
}

/// The memory of one of `threads` to sort any part of `len` items, with room for so many `digits` and for a bucket of
/// `local` items.
fn worker_layout(
    len: usize,
    threads: usize,
    [digits, local]: [usize; 2],
    widths: [usize; 2],
    tuning: &Tuning,
) -> WorkerLayout {
    let (leaf, counters) = (len.min(tuning.max_leaf), if widths[1] == 0 { len.min(MAX_COUNTERS) } else { 0 });
    // The most 64-bit words, which are keys alone, or narrower keys above their positions.
    let wide = leaf.min(match widths {
        [8, 0] => tuning.max_leaf / 2,
        [4, payload] if payload > 0 => tuning.max_wide_leaf(),
        _ => 0,
    });
    let slots = if widths[1] == 0 { len.div_ceil(threads).div_ceil(MAX_BLOCK_BYTES / widths[0]) } else { 0 };
    WorkerLayout::new(BufferSizes {
        widths,
        word_bytes: (network::room(leaf) * size_of::<u32>()).max(network::room(wide) * size_of::<u64>()),
        leaf,
        counts: counters.max(2 * MAX_BINS).max(slots),
        totals: if len > tuning.max_counted { counters } else { 0 },
        digits: digits.max(BLOCK),
        local,
    })
}

/// The number of workers and the memory of each, for sorts of up to `max_len` items that have `total` in all.
pub(crate) fn plan_team(
    total: usize,
    max_len: usize,
    (key_bytes, payload_bytes): (usize, usize),
    threads: usize,
    tuning: &Tuning,
) -> (usize, WorkerLayout) {
    let layout = |sizes| worker_layout(max_len, threads, sizes, [key_bytes, payload_bytes], tuning);
    // The bins of a part's halves take a little over four bytes for each key.
    let has_halves = payload_bytes == 0 && key_bytes >= size_of::<u32>() && max_len > tuning.pivoted_part;
    let halves = if has_halves { tuning.pivoted_part * 5 / key_bytes } else { 0 };
    if threads == 1 && max_len <= tuning.cached {
        return (1, layout([max_len, halves]));
    }
    let item_bytes = key_bytes + payload_bytes;
    let (budget, least) = (WORKER_BYTES + total / 10 * item_bytes, layout([0, 0]).bytes);
    let workers = threads.min(budget / least);
    let room = budget / workers - least;
    if max_len <= tuning.cached.min(total / workers).min(room / size_of::<u16>()) {
        return (workers, layout([max_len, halves.min((room - max_len * size_of::<u16>()) / item_bytes)]));
    }
    let affordable = room / (item_bytes + size_of::<u16>());
    (workers, layout([tuning.cached.min(max_len / LARGE_BUCKET_SHARE).max(halves).min(affordable); 2]))
}

/// Runs a flat sort.
///
/// # Safety
/// As for [`ordina_core::Backend::run`].
pub(crate) unsafe fn run(job: &SortJob, isa: InstructionSet, tuning: Tuning) -> Result<()> {
    let SortShape { len, returns_keys, order, .. } = job.shape;
    let (key_bytes, payload_bytes) = widths(&job.shape);
    if len == 0 || (!returns_keys && payload_bytes == 0) {
        return Ok(());
    }
    let items = |keys, payload| Items {
        keys: Column::new(keys, key_bytes, len),
        payload: Column::new(payload, payload_bytes, len),
    };
    let (from, to) = (items(job.keys, job.values), items(job.sorted_keys, job.sorted_payload));
    let threads = tuning.threads(len);
    with_sorter(order, isa, tuning, |sorter| {
        // SAFETY: the job's checks make each output its own input or disjoint from every array.
        if unsafe { sorter.sort_if_ordered(Team::without_memory(threads), from, to, len) } {
            return Ok(());
        }
        let (workers, layout) = plan_team(len, len, (key_bytes, payload_bytes), threads, &tuning);
        let mut regions = Regions::default();
        let team = regions.add(workers, layout.bytes);
        let spare_keys = regions.add(len, key_bytes);
        let spare_payload = regions.add(len, payload_bytes);
        let declined_keys = regions.add(if returns_keys { 0 } else { len }, key_bytes);
        let scratch = Scratch::new(regions.bytes)?;

        let spare = Items { keys: scratch.column(spare_keys), payload: scratch.column(spare_payload) };
        let home = if returns_keys { to } else { Items { keys: scratch.column(declined_keys), ..to } };
        // SAFETY: each output is its own input or disjoint from every array, and the scratch was sized for the team and
        // the spare columns.
        unsafe {
            let team = Team::new(scratch.column(team), &layout, workers);
            sorter.sort_unordered(team, Piece { returns_keys, ..Piece::new(len, from, home) }, spare);
        }
        layout.outcome()
    })
}
