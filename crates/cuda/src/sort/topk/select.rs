//! Top-k for a small k. `kernels/topk/select.cu` explains it.

use ordina_core::{Result, RowsJob};

use super::super::call::{Call, Columns, Order};
use super::super::kernels::Stage;
use super::super::{Tile, Tuning};
use super::Source;
use super::sample::{HELD, Sample};
use crate::scratch::Carver;

/// An item is sixteen bytes in flight. Small blocks hide each other's barriers where rows are short and many.
const SMALL: Tile = Tile::new(128, 4, 8);
const LARGE: Tile = Tile::new(512, 4, 2);

/// Mirrors `Select` in `kernels/topk/select.cu`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Select {
    order: Order,
    source: Source,
    origins: u64,
    to: Columns,
    sample: Sample,
    k: u32,
    parts: u32,
    part_len: u32,
    longer_parts: u32,
}

/// One launch.
struct Round {
    parts: usize,
    sample: Sample,
    /// The parts' results. The last round has one part, and writes the job's outputs.
    to: Columns,
}

pub struct Plan {
    tile: Tile,
    rounds: Vec<Round>,
}

/// Ranking the finalists is quadratic, and must cost less than sorting the row.
pub fn suits(len: usize, k: usize, tuning: &Tuning) -> bool {
    len > tuning.topk.longest_sorted && k <= tuning.topk.most_selected && k * k <= 8 * len
}

/// The smallest sample that leaves a block few enough of `len` items, if any does.
fn sample(len: usize, k: usize, tile: Tile, is_hurried: bool, tuning: &Tuning) -> Option<Sample> {
    let room = HELD * tile.threads;
    let everything = (len <= room).then(Sample::default);
    // A draw costs about as much as a candidate, of which there are at least ten for each stretch of the sample.
    let smallest = ((8 * len).isqrt() / 2).next_power_of_two().clamp(tile.threads, room);
    let sizes = (smallest.ilog2()..=room.ilog2()).map(|bits| 1 << bits);
    let mut samples = sizes.filter_map(|size| Sample::new(size, len, k, tuning)).filter(|&(_, most)| most <= room);
    everything.filter(|_| is_hurried || len <= 2 * tile.threads).or_else(|| Some(samples.next()?.0)).or(everything)
}

impl Plan {
    /// The job must be one that this [`suits`].
    pub fn new(job: &RowsJob, tuning: &Tuning, carver: &mut Carver) -> Self {
        let (rows, k, mut len) = (job.rows, job.kept, job.shape.len);
        let key_bytes = job.shape.order.key().bytes();
        let resident = |tile: Tile| tuning.multiprocessors * tile.blocks;
        let suits_small = rows >= resident(SMALL) / 2 && 2 * k <= SMALL.threads && len <= 256 * SMALL.threads;
        let tile = if suits_small && sample(len, k, SMALL, false, tuning).is_some() { SMALL } else { LARGE };
        let mut rounds = Vec::new();
        loop {
            let is_shared = len * key_bytes > tuning.topk.longest_unshared;
            let filling = (resident(tile) / rows).min(len.div_ceil(HELD * tile.threads));
            let mut parts = if is_shared { filling.max(1) } else { 1 };
            let sample = loop {
                // While blocks are idle, a sample's latency costs more than taking every item.
                let is_hurried = rows * parts <= resident(tile);
                match sample(len.div_ceil(parts), k, tile, is_hurried, tuning) {
                    Some(sample) => break sample,
                    None => parts *= 2,
                }
            };
            let results = if parts == 1 { 0 } else { rows * parts * k };
            let keys = carver.take(results * key_bytes);
            let to = Columns { keys, values: carver.take(results * job.shape.payload.bytes()) };
            rounds.push(Round { parts, sample, to });
            if parts == 1 {
                return Self { tile, rounds };
            }
            len = parts * k;
        }
    }

    pub fn stage(&self) -> Stage {
        Stage::Select(self.tile)
    }

    /// # Safety
    ///
    /// The plan must be for `job`, and the call start at its first row. The scratch and the job's arrays must be the
    /// caller's, and its outputs dense.
    pub unsafe fn enqueue(&self, call: &mut Call<'_>, job: &RowsJob) -> Result<()> {
        let (mut source, mut origins) = (Source::new(&job.keys, job.shape.len), 0);
        for &Round { parts, sample, to } in &self.rounds {
            let (order, to) = (Order::new(job.shape.order), if parts == 1 { call.result } else { to });
            let (k, len) = (job.kept as u32, source.len as usize);
            let [part_len, longer_parts] = [len / parts, len % parts].map(|count| count as u32);
            let select = Select { order, source, origins, to, sample, k, parts: parts as u32, part_len, longer_parts };
            // SAFETY: the caller's obligation. `Select` mirrors the kernel's argument, and each part has k items.
            unsafe { call.launch(self.stage(), job.rows * parts, &select) }?;
            let len = (parts * job.kept) as u64;
            source = Source { first: to.keys, row_stride: (len * job.keys.item_bytes as u64) as i64, len };
            origins = to.values;
        }
        Ok(())
    }
}
