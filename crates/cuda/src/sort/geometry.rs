//! How many levels a sort has, and how finely each one splits. It depends on the length alone.

use super::Tuning;

/// The last level aims at buckets this many times shorter than a block can finish. Merging them then fills blocks
/// well, and a small sample is enough to keep every bucket within one.
const BUCKETS_PER_BLOCK: usize = 4;
/// Rather than add a level, buckets grow until only this many fit.
const FEWEST_BUCKETS_PER_BLOCK: usize = 3;
/// With 8 samples per bucket, a bucket is four times too long about once in ten million.
const LAST_SAMPLES_PER_BUCKET: usize = 8;
/// A lone level has no bucket to spare at its longest, and upper levels pass their errors down.
const LONE_SAMPLES_PER_BUCKET: usize = 12;
const UPPER_SAMPLES_PER_BUCKET: usize = 32;
/// Shorter tiles and groups would keep more multiprocessors busy, but save less than their fixed costs.
const SHORTEST_WORK: usize = 2048;

/// One level of splitting.
pub struct LevelGeometry {
    /// The most segments that it can have: one for each bucket that the level before can make.
    pub segments: usize,
    /// The most tiles that those can have.
    pub tiles: usize,
    pub bucket_len: usize,
    pub most_buckets: usize,
    /// One item is sampled in every stretch of this length.
    pub sample_stretch: usize,
}

/// The shape of a sort. It has no levels if one block can do it all.
pub struct Geometry {
    pub levels: Vec<LevelGeometry>,
    pub tile_len: usize,
    pub group_len: usize,
    pub most_groups: usize,
    pub most_overflows: usize,
}

/// The longest input that takes this many levels.
pub fn reach(levels: u32, tuning: &Tuning) -> usize {
    match levels {
        0 => tuning.finish_capacity(),
        _ => tuning.most_buckets.saturating_pow(levels).saturating_mul(tuning.bucket_room / FEWEST_BUCKETS_PER_BLOCK),
    }
}

impl Geometry {
    pub fn new(len: usize, tuning: &Tuning) -> Self {
        let depth = (0..).find(|&levels| len <= reach(levels, tuning)).expect("the reach saturates");
        // A short input gets short work, so that every multiprocessor has some.
        let share = |blocks: usize| len.div_ceil(tuning.multiprocessors * blocks).max(SHORTEST_WORK);
        let tile_len = share(tuning.partition.blocks).next_multiple_of(32 * tuning.partition.items);
        let tile_len = tile_len.min(tuning.tile_capacity());
        let group_len = (share(tuning.finish.blocks) * 3 / 2).min(tuning.finish_capacity());
        let last_bucket_len = (tuning.bucket_room * group_len / tuning.finish_capacity() / BUCKETS_PER_BLOCK).max(1);

        let upper_fan = upper_fan(len, depth, last_bucket_len, tuning);
        let (mut segments, mut segment_len) = (1, len);
        let mut levels = Vec::new();
        for level in 0..depth {
            let is_last = level + 1 == depth;
            let bucket_len = if is_last { last_bucket_len } else { segment_len.div_ceil(upper_fan) };
            // Below the first level, segments differ in length, and the long ones need more buckets.
            let most_buckets = (segment_len.div_ceil(bucket_len) * if level == 0 { 1 } else { 2 }).min(tuning.most_buckets);
            let samples_per_bucket = match (is_last, level) {
                (false, _) => UPPER_SAMPLES_PER_BUCKET,
                (true, 0) => LONE_SAMPLES_PER_BUCKET,
                (true, _) => LAST_SAMPLES_PER_BUCKET,
            };
            let sample_stretch = (bucket_len.max(segment_len / most_buckets) / samples_per_bucket).max(1);
            let tiles = if level == 0 { len.div_ceil(tile_len) } else { len / tile_len + segments };
            levels.push(LevelGeometry { segments, tiles, bucket_len, most_buckets, sample_stretch });
            (segments, segment_len) = (segments.saturating_mul(most_buckets), bucket_len);
        }

        let most_overflows = len / tuning.finish_capacity();
        // Two neighbouring groups of a segment are together longer than `group_len`, and a long one comes in pieces.
        let most_groups = 2 * len.div_ceil(group_len) + levels.last().map_or(0, |last| last.segments) + most_overflows;
        Self { levels, tile_len, group_len, most_groups, most_overflows }
    }

    pub fn last_segments(&self) -> usize {
        self.levels.last().map_or(0, |last| last.segments)
    }
}

/// The buckets per segment of every level but the last.
///
/// A gather's runs are a tile divided by the fan-out, so all trips should share the fan-out evenly. The finish reads
/// merged buckets, so its share is counted in groups. The last level keeps a fifth of its buckets for long segments.
fn upper_fan(len: usize, depth: u32, last_bucket_len: usize, tuning: &Tuning) -> usize {
    if depth < 2 {
        return 1;
    }
    let even = (len as f64 / tuning.finish_capacity() as f64).powf(1.0 / f64::from(depth));
    let last_segments = len as f64 / last_bucket_len as f64 / (0.8 * tuning.most_buckets as f64);
    let needed = last_segments.powf(1.0 / f64::from(depth - 1));
    (even.max(needed).ceil() as usize).clamp(2, tuning.most_buckets)
}
