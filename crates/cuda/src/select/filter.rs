//! Top-k for a large k, as a sort of a few more than k candidates. `kernels/select/filter.cuh` explains it.

use std::ptr::without_provenance_mut;

use ordina_core::{PayloadType, Result, Rows, RowsJob};

use super::Source;
use super::sample::{HELD, Sample};
use crate::launch::argument::mirrored;
use crate::launch::kernel::entry;
use crate::launch::order::Order;
use crate::launch::scratch::Carver;
use crate::launch::{Entry, Plan as _, Tile};
use crate::sort::call::{Call, Columns};
use crate::sort::{Tuning, rows};

static THRESHOLD: Entry<Filter> = entry!("select/threshold.cu", "select_threshold");
static MARK: Entry<Filter> = entry!("select/mark.cu", "select_mark");
static COLLECT: Entry<Filter> = entry!("select/collect.cu", "select_collect");

const TILE: Tile = Tile::new(512, 32, 2);

/// Strips are long enough for about this many rounds of blocks to take them all.
const ROUNDS: usize = 4;
const BOUND_BYTES: usize = 16;

mirrored! {
    struct Filter {
        order: Order,
        source: Source,
        bounds: u64,
        marks: u64,
        counts: u64,
        candidates: Columns,
        sample: Sample,
        k: u64,
        room: u64,
        strip_len: u64,
        strips: u32,
    }
}

pub struct Plan {
    filter: Filter,
    rows: usize,
    /// The sort of the candidates into the job's outputs.
    sort: rows::Plan,
}

/// Whether filtering could beat a sort, which `truncates` if it stores only the first k of each row. It gains 1.5× on
/// the top eighth of rows of 131,072, and 3.6× on the top 2^20 of 2^26.
pub fn may_suit(job: &RowsJob, truncates: bool, tuning: &Tuning) -> bool {
    let is_worthwhile = !truncates || job.whole().len >= tuning.topk.filters_from;
    let is_few = |(_, room): (_, usize)| if truncates { 4 } else { 2 } * room <= job.shape.len;
    job.shape.len > tuning.max_network_len() && is_worthwhile && sample(job, tuning).is_some_and(is_few)
}

/// A draw costs a sector, and the candidates that it saves shrink with the square root of the sample.
fn sample(job: &RowsJob, tuning: &Tuning) -> Option<(Sample, usize)> {
    let size = (job.shape.len / 16).next_power_of_two().clamp(TILE.threads, HELD * TILE.threads);
    Sample::new(size, job.shape.len, job.kept, tuning)
}

impl Plan {
    /// The job must be one that this [`may_suit`].
    pub fn new(job: &RowsJob, tuning: &Tuning, carver: &mut Carver) -> Self {
        let (rows, len, (sample, room)) = (job.rows, job.shape.len, sample(job, tuning).expect("the job suits"));
        let tiles = len.div_ceil(TILE.capacity());
        let strip_tiles = (rows * tiles).div_ceil(ROUNDS * tuning.multiprocessors * TILE.blocks);
        let (strips, widths) = (tiles.div_ceil(strip_tiles), [job.keys.item_bytes, tuning.position_bytes]);
        let [keys, values] = widths.map(|bytes| carver.take(rows * room * bytes));
        let later = &mut carver.clone();
        let filter = Filter {
            order: Order::new(job.shape.order),
            source: Source::new(&job.keys, len),
            bounds: carver.take(rows * BOUND_BYTES),
            marks: carver.take(rows * tiles * TILE.capacity() / 8),
            counts: carver.take(rows * strips * size_of::<u32>()),
            candidates: Columns { keys, values },
            sample: sample.for_blocks(rows, tuning),
            k: job.kept as u64,
            room: room as u64,
            strip_len: (strip_tiles * TILE.capacity()) as u64,
            strips: strips as u32,
        };

        let mut sort = job.clone();
        let dense = |address: u64, bytes| Rows::dense(without_provenance_mut(address as usize), bytes, rows, room);
        (sort.keys, sort.values) = (dense(keys, widths[0]), Some(dense(values, widths[1])));
        (sort.shape.len, sort.shape.payload) = (room, PayloadType::Values(widths[1]));
        let sort = rows::Plan::new(&sort, &Tuning::new(&tuning.device, &sort.whole()), later);
        carver.include(later);
        Self { filter, rows, sort }
    }

    /// Whether it beats the sort that [`may_suit`] was asked about, now that the candidates' own sort is known.
    pub fn suits(&self, tuning: &Tuning) -> bool {
        self.sort.can_truncate() || self.rows * self.filter.source.len as usize >= tuning.topk.filters_from
    }

    /// # Safety
    ///
    /// The scratch and the arrays of the plan's job must be the caller's.
    pub unsafe fn enqueue(&self, call: &Call<'_>) -> Result<()> {
        let blocks = self.rows * self.filter.strips as usize;
        // SAFETY: these touch only the job's rows and the plan's tables. The marks are not needed once
        // the sort takes over their memory.
        unsafe {
            call.launch(&call.on_keys(&THRESHOLD, TILE), self.rows, &self.filter)?;
            call.launch(&call.on_keys(&MARK, TILE), blocks, &self.filter)?;
            call.launch(&call.on_keys(&COLLECT, TILE), blocks, &self.filter)?;
            self.sort.enqueue(call.launcher)
        }
    }
}
