//! Top-k for k up to a few thousand. `kernels/select/block.cu` explains it.

use ordina_core::{KeyType, Result, RowsJob};

use super::Source;
use super::sample::{HELD, Sample};
use crate::launch::argument::mirrored;
use crate::launch::kernel::entry;
use crate::launch::order::Order;
use crate::launch::scratch::Carver;
use crate::launch::{Entry, Tile};
use crate::sort::Tuning;
use crate::sort::call::{Call, Columns};

static BLOCK: Entry<Select> = entry!("select/block.cu", "select_block");

/// An item is sixteen bytes in flight. Smaller blocks hide each other's barriers, and larger ones hold more.
const TILES: [Tile; 3] = [Tile::new(128, 4, 8), Tile::new(512, 4, 2), Tile::new(1024, 4, 1)];
/// A block's k can be this many times its threads.
const KEPT_PER_THREAD: usize = 2;

mirrored! {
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

/// The size of `Shared` in `kernels/select/block.cu`: the candidates, and the selector.
fn shared_bytes(tile: Tile, key: KeyType) -> usize {
    tile.threads * (HELD * (key.bytes().max(4) + size_of::<u32>()) + 17) + 64
}

/// The blocks that could take this job, from the smallest.
fn tiles<'a>(job: &'a RowsJob, tuning: &'a Tuning) -> impl Iterator<Item = Tile> + Clone + 'a {
    TILES.into_iter().filter(|&tile| {
        let fits = shared_bytes(tile, job.shape.order.key()) <= tuning.device.shared_bytes_per_block;
        let is_busy = 2 * job.rows >= tuning.multiprocessors * tile.blocks && job.shape.len <= 256 * tile.threads;
        fits && job.kept <= KEPT_PER_THREAD * tile.threads && (is_busy || tile != TILES[0])
    })
}

/// It gains 1.6× to 1.7× on the top 50 of rows of 131,072.
pub fn suits(job: &RowsJob, tuning: &Tuning) -> bool {
    let (len, k) = (job.shape.len, job.kept);
    // Ranking an item costs as much as sorting some twenty, in rows that a block sorts in one trip.
    let is_short = len <= tuning.row_finishes[3].capacity();
    let is_quicker = k <= len / 8 && !(is_short && k > 128.max(len / 24));
    len > tuning.topk.max_sorted_len && is_quicker && tiles(job, tuning).next().is_some()
}

/// The parts to cut rows of `len` items into, so as to keep the device busy. Each has at least 2k.
fn parts(job: &RowsJob, len: usize, tile: Tile, tuning: &Tuning) -> usize {
    // With this many, the next round has as much for each block as this one.
    let balanced = (len / job.kept).isqrt().max(len / (32 * job.kept));
    let filling = (tuning.multiprocessors * tile.blocks / job.rows).min(len.div_ceil(HELD * tile.threads));
    if len * job.keys.item_bytes > tuning.topk.max_unshared_bytes { filling.min(balanced).max(1) } else { 1 }
}

/// The smallest sample that leaves a block few enough of `len` items, if any does.
fn sample(len: usize, k: usize, tile: Tile, is_hurried: bool, tuning: &Tuning) -> Option<Sample> {
    let room = HELD * tile.threads;
    let everything = (len <= room).then(Sample::default);
    // A draw costs about as much as a candidate, of which there are at least ten for each stretch of the sample.
    let smallest = (8 * len).isqrt().next_power_of_two().clamp(tile.threads, room);
    let sizes = (smallest.ilog2()..=room.ilog2()).map(|bits| 1 << bits);
    let mut samples = sizes.filter_map(|size| Sample::new(size, len, k, tuning)).filter(|&(_, most)| most <= room);
    everything.filter(|_| is_hurried || len <= 2 * tile.threads).or_else(|| Some(samples.next()?.0)).or(everything)
}

impl Plan {
    /// The job must be one that this [`suits`].
    pub fn new(job: &RowsJob, tuning: &Tuning, carver: &mut Carver) -> Self {
        let (rows, k, mut len) = (job.rows, job.kept, job.shape.len);
        let is_ample =
            |&tile: &Tile| sample(len.div_ceil(parts(job, len, tile, tuning)), k, tile, false, tuning).is_some();
        let tile = tiles(job, tuning).find(is_ample).or_else(|| tiles(job, tuning).last()).expect("the job suits");
        let mut rounds = Vec::new();
        loop {
            let mut parts = parts(job, len, tile, tuning);
            let sample = loop {
                // While blocks are idle, a sample's latency costs more than taking every item.
                let is_hurried = rows * parts <= tuning.multiprocessors * tile.blocks;
                match sample(len.div_ceil(parts), k, tile, is_hurried, tuning) {
                    Some(sample) => break sample.for_blocks(rows * parts, tuning),
                    None => parts *= 2,
                }
            };
            let results = if parts == 1 { 0 } else { rows * parts * k };
            let keys = carver.take(results * job.keys.item_bytes);
            let to = Columns { keys, values: carver.take(results * job.shape.payload.bytes()) };
            rounds.push(Round { parts, sample, to });
            if parts == 1 {
                return Self { tile, rounds };
            }
            len = parts * k;
        }
    }

    /// # Safety
    ///
    /// The plan must be for `job`, and the call start at its first row. The scratch and the job's arrays must be the
    /// caller's, and its outputs dense.
    pub unsafe fn enqueue(&self, call: &Call<'_>, job: &RowsJob) -> Result<()> {
        let (mut source, mut origins) = (Source::new(&job.keys, job.shape.len), 0);
        let kernel = call.on_items(&BLOCK, self.tile).with_shared(shared_bytes(self.tile, job.shape.order.key()));
        for &Round { parts, sample, to } in &self.rounds {
            let (order, to) = (Order::new(job.shape.order), if parts == 1 { call.result } else { to });
            let (k, len) = (job.kept as u32, source.len as usize);
            let [part_len, longer_parts] = [len / parts, len % parts].map(|count| count as u32);
            let select = Select { order, source, origins, to, sample, k, parts: parts as u32, part_len, longer_parts };
            // SAFETY: each part has at least k items, and the round's results have room for k from each.
            unsafe { call.launch(&kernel, job.rows * parts, &select) }?;
            let len = (parts * job.kept) as u64;
            source = Source { first: to.keys, row_stride: (len * job.keys.item_bytes as u64) as i64, len };
            origins = to.values;
        }
        Ok(())
    }
}
