//! How many levels a sort has, and how finely each one splits. None of it depends on the keys.

use super::Tuning;
use super::classes::class_end_below;
use crate::launch::Tile;

/// The last level makes this many buckets for each group, if it has enough. Merging them then fills blocks well, and
/// a small sample keeps every bucket within one.
const BUCKETS_PER_GROUP: usize = 4;
/// Rather than add a level, make only this many. About one sampled bucket in 400 then overflows a block.
const MIN_BUCKETS_PER_GROUP: f64 = 2.0;
/// Behind a lone level even one overflow would show in the time. With this many, one sort in 30 has one.
const MIN_LONE_BUCKETS_PER_GROUP: f64 = 2.5;
/// The share of a block that a group aims to fill. The rest is three standard deviations of an even split.
const FILL: f64 = 0.965;
/// With 8 samples per bucket, a bucket is four times too long about once in ten million.
const LAST_SAMPLES_PER_BUCKET: usize = 8;
/// A lone level has no bucket to spare at its longest, and upper levels pass their errors down.
const LONE_SAMPLES_PER_BUCKET: usize = 12;
const UPPER_SAMPLES_PER_BUCKET: usize = 32;
/// The share of the last level's buckets that an average segment uses. The rest are for longer segments.
const SPARE: f64 = 0.8;

/// Bounds on the ranges that are sorted each on its own: one flat array, rows, or segments.
#[derive(Clone, Copy)]
pub struct SegmentBounds {
    pub roots: usize,
    pub longest: usize,
    /// In all of them together.
    pub items: usize,
}

/// One level of splitting.
pub struct LevelGeometry {
    /// The most segments that it can have: one for each bucket that the level before can make.
    pub segments: usize,
    /// The most buckets that they can have in all.
    pub buckets: usize,
    /// The length to aim for, of `buckets_per_share` buckets together: a group's, or a segment's of the next level.
    pub share_len: usize,
    pub buckets_per_share: usize,
    pub max_buckets: usize,
    /// One item is sampled in every stretch of this length.
    pub sample_stretch: usize,
}

/// The shape of a sort.
pub struct Geometry {
    pub levels: Vec<LevelGeometry>,
    pub tile_len: usize,
    pub group_len: usize,
    pub max_groups: usize,
    pub max_overflows: usize,
}

/// The longest input that takes this many levels.
pub fn reach(levels: u32, tuning: &Tuning) -> usize {
    let buckets = (tuning.max_buckets as f64).powi(levels as i32);
    let min_per_group = if levels == 1 { MIN_LONE_BUCKETS_PER_GROUP } else { MIN_BUCKETS_PER_GROUP / (FILL * SPARE) };
    class_end_below((buckets / min_per_group * tuning.bucket_room as f64) as usize)
}

/// The longest input of this many levels for whose samples `plan` has room.
pub fn plan_reach(plan: Tile, levels: u32, tuning: &Tuning) -> usize {
    let fan = plan.capacity() / UPPER_SAMPLES_PER_BUCKET.max(LAST_SAMPLES_PER_BUCKET * BUCKETS_PER_GROUP);
    class_end_below(((fan as f64).powi(levels as i32) * tuning.bucket_room as f64 * FILL) as usize)
}

/// The number of levels that a sort of `len` items takes.
pub fn depth(len: usize, tuning: &Tuning) -> u32 {
    (1..).find(|&levels| len <= reach(levels, tuning)).expect("the reach grows past every length that has scratch")
}

impl Geometry {
    pub fn new(extent: SegmentBounds, tuning: &Tuning) -> Self {
        let SegmentBounds { roots, longest, items: len } = extent;
        let depth = depth(longest, tuning);
        let mut tile_len = tuning.tile_len(tuning.partition, len);
        if roots > 1 && roots * longest == len {
            // Rows are cut into equal tiles, of whole warps, rather than each ending in a short one.
            let even = longest.div_ceil(longest.div_ceil(tile_len));
            tile_len = even.next_multiple_of(32 * tuning.partition.items).min(tile_len);
        }
        // Merged groups are uneven, and fill about two thirds of their limit at worst.
        let spread = tuning.share_of_block(tuning.finish, len) * 3 / 2;
        let mergeable =
            (longest as f64 / (tuning.max_buckets as f64).powi(depth as i32) * MIN_LONE_BUCKETS_PER_GROUP) as usize;
        let group_len = spread.max(mergeable).min(tuning.finish_capacity());
        let last_share_len = ((tuning.bucket_room * group_len / tuning.finish_capacity()) as f64 * FILL) as usize;

        let upper_fan = upper_fan(longest.div_ceil(last_share_len), depth, tuning);
        let (mut segments, mut segment_len) = (roots, longest);
        let mut levels = Vec::new();
        for level in 0..depth {
            let (share_len, buckets_per_share, samples_per_bucket) = match (level + 1 == depth, level) {
                (false, _) => (segment_len.div_ceil(upper_fan), 1, UPPER_SAMPLES_PER_BUCKET),
                (true, 0) => (last_share_len, BUCKETS_PER_GROUP, LONE_SAMPLES_PER_BUCKET),
                (true, _) => (last_share_len, BUCKETS_PER_GROUP, LAST_SAMPLES_PER_BUCKET),
            };
            // Below the first level, segments differ in length, and the long ones need more buckets.
            let buckets = segment_len.div_ceil(share_len) * buckets_per_share;
            let max_buckets = (buckets * if level == 0 { 1 } else { 2 }).min(tuning.max_buckets);
            // Where groups are shorter than a block, their buckets have that much more room for error.
            let room = if level + 1 == depth { tuning.bucket_room } else { share_len };
            let sample_stretch = (room / buckets_per_share / samples_per_bucket).max(1);
            let buckets = (segments * max_buckets).min((len / share_len + segments) * buckets_per_share);
            levels.push(LevelGeometry { segments, buckets, share_len, buckets_per_share, max_buckets, sample_stretch });
            (segments, segment_len) = (buckets, share_len);
        }

        let max_overflows = len.div_ceil(tuning.finish_capacity());
        // Two neighbouring groups of a segment are together longer than `group_len`, and a long one comes in pieces.
        let max_groups = 2 * len.div_ceil(group_len) + levels.last().map_or(0, |last| last.segments) + max_overflows;
        Self { levels, tile_len, group_len, max_groups, max_overflows }
    }

    /// The room for tiles at one level, in a sort of `len` items. Each segment may end in a short one.
    pub fn tiles(&self, level: usize, len: usize) -> usize {
        len / self.tile_len + self.levels[level].segments
    }
}

/// The buckets per segment of every level but the last.
///
/// A gather's runs are a tile divided by the fan-out, so all trips should share the fan-out evenly. The finish reads
/// merged buckets, so its share is counted in groups.
fn upper_fan(groups: usize, depth: u32, tuning: &Tuning) -> usize {
    if depth < 2 {
        return 1;
    }
    let even = (groups as f64).powf(1.0 / f64::from(depth));
    let last_segments = groups as f64 * MIN_BUCKETS_PER_GROUP / (SPARE * tuning.max_buckets as f64);
    let needed = last_segments.powf(1.0 / f64::from(depth - 1));
    (even.max(needed).ceil() as usize).clamp(2, tuning.max_buckets)
}
