//! The launches of a `randperm`. `kernels/random/level.cuh` explains the method.

use std::ops::Range;

use ordina_core::{KeyType, Purpose, RandpermJob, Result};

use super::argument::{self, Finish, MAX_LEVELS, Rows, Scatter, Seed};
use super::drawing;
use super::tuning::{Tuning, mean_within};
use crate::launch::kernel::entry;
use crate::launch::scratch::Carver;
use crate::launch::{self, Entry, Kernel, Launcher};

static ROWS: Entry<Rows> = entry!("random/rows.cu", "random_rows");
static SCATTER: Entry<Scatter> = entry!("random/scatter.cu", "random_scatter");
static FINISH: Entry<Finish> = entry!("random/finish.cu", "random_finish");

/// Shorter tiles would spend more on starting their blocks than on their items.
const MIN_TILE_LEN: usize = 2048;

/// One cut of the keys' range. Its *sources* are the buckets of the level above, or else the rows.
#[derive(Clone, Copy)]
struct Level {
    device: argument::Level,
    /// The most items in a source.
    source_len: usize,
    sources_per_row: usize,
    /// The sources that are scattered at one time.
    slab: usize,
}

pub struct Randperm<'a> {
    job: RandpermJob,
    tuning: &'a Tuning,
    item_bytes: usize,
    /// Those that the finish sorts. There are none if blocks take whole rows.
    buckets_per_row: usize,
    /// There are none if each block of the finish filters its bucket out of the whole row.
    levels: Vec<Level>,
    /// The flag for an overflow, then every level's counts.
    zeroed: Range<u64>,
}

/// The fan of each level that cuts a row into at least `buckets`.
fn fans(mut buckets: usize, tuning: &Tuning) -> impl Iterator<Item = usize> {
    let several = (2..MAX_LEVELS as u32).find(|&levels| tuning.fan.pow(levels) >= buckets);
    let levels = if buckets <= tuning.lone_fan { 1 } else { several.unwrap_or(MAX_LEVELS as u32) };
    (1..=levels).rev().map(move |left| {
        let fan = (buckets as f64).powf(1.0 / f64::from(left)).ceil() as usize;
        buckets = buckets.div_ceil(fan);
        fan
    })
}

impl launch::Plan for Randperm<'_> {
    unsafe fn enqueue(&self, launcher: &Launcher<'_>) -> Result<()> {
        let all = 0..self.job.rows;
        // SAFETY: the counters are in the plan's scratch, and these are all the job's rows, or all their buckets.
        unsafe {
            launcher.zero(self.zeroed.start, (self.zeroed.end - self.zeroed.start) as usize)?;
            match (self.buckets_per_row, self.levels.len()) {
                (0, _) => self.whole_rows(launcher),
                (buckets, 0) => self.descend(launcher, 0..all.end * buckets, 0, Default::default()),
                _ => self.descend(launcher, all, 0, Default::default()),
            }
        }
    }
}

impl<'a> Randperm<'a> {
    /// The plan for scratch at this address, and the size of that. Short permutations need none.
    pub fn at(job: &RandpermJob, tuning: &'a Tuning, scratch: u64) -> Result<(Self, usize)> {
        let mut carver = Carver::new(job.rows * job.len, size_of::<u64>(), scratch)?;
        Ok((Self::new(job, tuning, &mut carver), carver.bytes()))
    }

    /// The job's items must be few enough for `carver`.
    pub fn new(job: &RandpermJob, tuning: &'a Tuning, carver: &mut Carver) -> Self {
        let RandpermJob { rows, len, .. } = *job;
        let item_bytes = if rows * len <= tuning.max_narrow { size_of::<u32>() } else { size_of::<u64>() };
        let buckets = if len <= tuning.max_row_len { 0 } else { len.div_ceil(tuning.bucket_len) };
        let mut plan = Self { job: *job, tuning, item_bytes, buckets_per_row: buckets, levels: vec![], zeroed: 0..0 };
        let is_small = len <= tuning.max_filtered_len && rows * buckets <= tuning.device.multiprocessors as usize;
        if buckets > tuning.max_filters_per_row && !is_small {
            plan.add_levels(carver);
        }
        plan
    }

    fn add_levels(&mut self, carver: &mut Carver) {
        let (RandpermJob { rows, len, .. }, tuning) = (self.job, self.tuning);
        let (mut sources, mut sources_per_row, mut source_len) = (rows, 1, len);
        for fan in fans(self.buckets_per_row, tuning) {
            let mean = len as f64 / (sources_per_row * fan) as f64;
            // Buckets start on whole sectors.
            let capacity = ((mean + tuning.deviations * mean.sqrt()) as usize).next_multiple_of(8);
            let slab = sources.div_ceil((sources * (len / sources_per_row)).div_ceil(tuning.slab_len).max(1));
            let items = carver.take(slab * fan * capacity * self.item_bytes);
            let device = argument::Level { items, capacity: capacity as u32, fan: fan as u32, counts: 0 };
            self.levels.push(Level { device, source_len, sources_per_row, slab });
            (sources, sources_per_row, source_len) = (slab * fan, sources_per_row * fan, capacity);
        }
        self.buckets_per_row = sources_per_row;

        self.zeroed.start = carver.take(size_of::<u32>());
        for Level { device, sources_per_row, .. } in &mut self.levels {
            let bytes = rows * *sources_per_row * device.fan as usize * size_of::<u32>();
            device.counts = carver.take(bytes);
            self.zeroed.end = device.counts + bytes as u64;
        }
    }

    /// A kernel whose blocks sort numbers by their random keys, and write them.
    fn sorting<A>(&self, entry: &'static Entry<A>) -> Kernel<A> {
        let Self { job, tuning, item_bytes, .. } = *self;
        // `Arrangement` in `arrange.cuh`, and a few sums.
        let shared_bytes = tuning.finish.capacity() * (8 + item_bytes) + 256;
        drawing(entry, tuning.finish, job.output.key, job.seed, item_bytes, tuning).with_shared(shared_bytes)
    }

    fn seed(&self) -> Seed {
        Seed::new(self.job.seed, self.job.len as u64, Purpose::Exact)
    }

    unsafe fn whole_rows(&self, launcher: &Launcher<'_>) -> Result<()> {
        let RandpermJob { rows, len, output, .. } = self.job;
        let spread_out = rows.div_ceil(self.tuning.device.multiprocessors as usize);
        let rows_per_block = ((self.tuning.finish.capacity() - 3) / len).min(spread_out);
        let argument = Rows {
            seed: self.seed(),
            output: output.into(),
            rows: rows as u64,
            rows_per_block: rows_per_block as u32,
            inverse_len: (1u32 << 31).div_ceil(len as u32),
        };
        // SAFETY: each block writes its own rows of the job's output, which fit its tile.
        unsafe { launcher.launch(&self.sorting(&ROWS), rows.div_ceil(rows_per_block), &argument) }
    }

    /// Takes `sources` through the levels from `depth` on, a slab at a time. `above` has those before, the last first.
    unsafe fn descend(
        &self,
        launcher: &Launcher<'_>,
        sources: Range<usize>,
        depth: usize,
        above: [argument::Level; MAX_LEVELS],
    ) -> Result<()> {
        let Some(level) = self.levels.get(depth) else {
            let kernel =
                self.sorting(&FINISH).with([("USES_TWO_WORDS", (self.job.len > self.tuning.one_word_len).into())]);
            // SAFETY: each block reads its bucket of the last level, and writes within its row of the output.
            return unsafe { launcher.launch(&kernel, sources.len(), &self.finish(sources.start, above)) };
        };
        let (fan, tile) = (level.device.fan as usize, self.tuning.scatter);
        let kernel = drawing(&SCATTER, tile, KeyType::U32, self.job.seed, self.item_bytes, self.tuning);
        let kernel = kernel.with([("IS_FIRST", (depth == 0).into())]).with_shared(tile.capacity() * size_of::<u32>());
        for first in sources.clone().step_by(level.slab) {
            let slab = first..sources.end.min(first + level.slab);
            let skipped = first * fan * level.device.capacity as usize * self.item_bytes;
            let mut levels = above;
            levels.rotate_right(1);
            levels[0] = argument::Level { items: level.device.items.wrapping_sub(skipped as u64), ..level.device };
            let scatter = self.scatter(level, &slab, above[0], levels[0]);
            // SAFETY: the slab's buckets fit the level's part of the scratch.
            unsafe {
                let blocks = slab.len() * scatter.tiles_per_source as usize;
                launcher.launch(&kernel, blocks, &scatter)?;
                self.descend(launcher, slab.start * fan..slab.end * fan, depth + 1, levels)?;
            }
        }
        Ok(())
    }

    fn scatter(&self, level: &Level, slab: &Range<usize>, from: argument::Level, to: argument::Level) -> Scatter {
        let (Tuning { scatter: tile, device, tile_deviations, .. }, fan) = (*self.tuning, to.fan as usize);
        // Each bucket has two words of its own besides its items.
        let room = ((tile.capacity() / fan - 2) * size_of::<u32>() / self.item_bytes - 1) | 1;
        let longest = (mean_within(room, tile_deviations) * fan as f64) as usize;
        // A row need not start with a whole quad.
        let source_len = level.source_len + 3;
        let spread_out = (slab.len() * source_len).div_ceil(device.multiprocessors as usize * tile.blocks);
        let tiles = source_len.div_ceil(spread_out.max(MIN_TILE_LEN).min(longest));
        let tile_len = source_len.div_ceil(tiles).next_multiple_of(32);
        Scatter {
            seed: self.seed(),
            from,
            to,
            has_overflowed: self.zeroed.start,
            first_source: slab.start as u32,
            scale: level.sources_per_row as u32,
            tiles_per_source: source_len.div_ceil(tile_len) as u32,
            tile_len: tile_len as u32,
            room: room as u32,
            crew_bits: (tile_len / fan / 2).clamp(8, 32).ilog2(),
        }
    }

    fn finish(&self, first_bucket: usize, levels: [argument::Level; MAX_LEVELS]) -> Finish {
        let (bins, buckets) = (8 * self.tuning.finish.capacity() as u64, self.buckets_per_row as u64);
        Finish {
            seed: self.seed(),
            output: self.job.output.into(),
            levels,
            has_overflowed: self.zeroed.start,
            first_bucket: first_bucket as u32,
            buckets_per_row: buckets as u32,
            bins_by_two_words: ((bins << 32) / ((1 << 32) + buckets)) as u32,
        }
    }
}
