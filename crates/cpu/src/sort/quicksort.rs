//! Cuts a bucket of keys alone at pivots, in place, as a quicksort does. It needs AVX-512.
//!
//! On Ice Lake, a split of u32 takes 0.14 ns a key in the cache and 0.3 in memory, where a radix pass into 256 bins takes
//! 1.4 and 2.0. So a bit costs the same either way, but splits need no scratch, can stop after any bit, and make even
//! parts whatever the keys are. Threads take a side each, which leaves most of a large team idle at first.

use std::sync::atomic::{AtomicU64, Ordering};

use super::digit::sample_position;
use super::engine::{Bucket, Engine};
use super::split::{Pivot, Splitter};
use crate::base::{Bits, Codec, KeyStats, NonCanonical, Team, join, map_into, vectorized};

/// The most threads that are quicker by sides than by a radix pass, at any length.
const SMALL_TEAM: usize = 3;

/// A pivot is chosen among one key in this many, between the two bounds below.
const PROBE_SPACING: usize = 2048;
const MIN_PROBES: usize = 15;
const MAX_PROBES: usize = 127;

/// What a quicksort knows of a part.
#[derive(Clone, Copy)]
struct Cuts<B> {
    splitter: Splitter,
    /// Whether it cuts down to leaves. Otherwise its parts choose their own method once they fit the cache.
    reaches_leaves: bool,
    max_bad_pivots: u32,
    /// Bounds on the images, from the pivots so far.
    least: B,
    greatest: B,
}

impl<C: Codec> Engine<C> {
    /// Sorts `bucket` by pivots if that suits it, and says whether it did.
    ///
    /// # Safety
    /// As for [`Self::sort_bucket`].
    #[inline(never)]
    pub unsafe fn sort_if_pivoted(self, team: Team, bucket: &Bucket) -> bool {
        let (&Bucket { len, from, to, .. }, tuning) = (bucket, &self.tuning);
        let suits_len = len > self.max_whole() && (team.size() <= SMALL_TEAM || len <= tuning.max_pivoted_together);
        let Some(splitter) = Splitter::new(self.isa).filter(|_| suits_len) else { return false };
        // SAFETY: the bucket has `len` keys. Their bits are restored only from an input that the sort leaves alone.
        unsafe {
            let suits = |&first: &KeyStats<C::Bits>| len > tuning.max_leaf || self.suits_whole(first);
            let Some(first) = self.first_stats(from, len).filter(suits) else { return false };
            let (keys, reaches_leaves) = (from.keys.slice::<C::Bits>(len), len <= tuning.pivoted_part);
            // The first keys' range is no wider than that of all, so it rules out most buckets without a read.
            let may_be_dense = reaches_leaves && first.span() >> u16::BITS < (tuning.cached_bins * 3 / 2) as u64;
            let images = match may_be_dense.then(|| self.measure(team, keys)) {
                Some(stats) if self.bins_for_halves(team, stats, bucket).is_some() => {
                    self.sort_with_stats(team, stats, *bucket, bucket.head());
                    return true;
                }
                Some(stats) => self.codec.non_canonical_images(stats.non_canonical),
                None => self.non_canonical_in(team, keys),
            };
            let (least, greatest, max_bad_pivots) = (C::Bits::ZERO, C::Bits::MAX, tuning.max_bad_pivots);
            let cuts = Cuts { splitter, reaches_leaves, max_bad_pivots, least, greatest };
            let spare = if bucket.next.keys == to.keys { bucket.after } else { bucket.next };
            let bucket = Bucket { next: spare, after: to, may_sample: false, ..*bucket };
            match images {
                Some([None, None]) => self.cut(team, cuts, bucket),
                Some(images) if from.keys != to.keys && from.keys != spare.keys => {
                    self.restoring_bits(images, &bucket, &|| {
                        let (codec, room) = (self.codec, to.keys.room(len));
                        vectorized!(self.isa, _ = map_into(keys, room, |key, _| codec.key(codec.image(key))));
                        self.cut(team, cuts, Bucket { from: to, ..bucket });
                    });
                }
                // A stable pass leaves the non-canonical keys in a part or two.
                _ => return false,
            }
        }
        true
    }

    /// [`Codec::non_canonical_images`] of `keys`, which are read only if the codec has such keys.
    fn non_canonical_in(self, team: Team, keys: &[C::Bits]) -> Option<NonCanonical<C::Bits>> {
        let (codec, found) = (self.codec, AtomicU64::new(0));
        if codec.non_canonical_bits(C::Bits::MAX) != C::Bits::ZERO {
            team.at_most(self.tuning.scanners(size_of_val(keys))).for_each_chunk(keys.len(), |_, _, range| {
                let bits = keys[range].iter().map(move |&key| codec.non_canonical_bits(key));
                found.fetch_or(vectorized!(self.isa, bits.fold(C::Bits::ZERO, |a, b| a | b)).into(), Ordering::Relaxed);
            });
        }
        codec.non_canonical_images(C::Bits::truncate(found.into_inner()))
    }

    /// Splits the keys of `bucket` into its output, and sorts both sides there.
    ///
    /// # Safety
    /// As for [`Self::sort_bucket`], but `from` may be `next`. The keys are alone and canonical, and `after` is `to`.
    unsafe fn cut(self, team: Team, cuts: Cuts<C::Bits>, bucket: Bucket) {
        let Bucket { len, from, to, .. } = bucket;
        // SAFETY: both columns have `len` keys. The two sides are disjoint, and so are the workers that sort them.
        unsafe {
            let image = self.pivot(from.keys.slice(len), team.size().max(2));
            // A float's sign decides how its bits map to its image, and the other sign stays on its side either way.
            let flipped = image ^ self.codec.key(image);
            let end = cuts.splitter.split(from.keys, to.keys, len, Pivot { flipped, image });
            // If the pivot is the least key, it is a common one. Its copies need no sorting.
            let start = match (end, image.wrapping_add(C::Bits::truncate(1))) {
                (1.., _) => end,
                (0, next) if next < image => len,
                (0, image) => cuts.splitter.split(to.keys, to.keys, len, Pivot { flipped, image }),
            };
            let sort = |team: Team, start: usize, end: usize, cuts: Cuts<C::Bits>| {
                let max_bad_pivots = cuts.max_bad_pivots.saturating_sub(u32::from(end - start > len - len / 8));
                let (to, next) = (to.skip(start), bucket.next.skip(start));
                let side = Bucket { len: end - start, from: to, next, after: to, to, ..bucket };
                let cuts = Cuts { max_bad_pivots, ..cuts };
                match self.codec.as_integer(KeyStats::only(cuts.least).join(KeyStats::only(cuts.greatest))) {
                    _ if start == end => {}
                    Some(codec) => self.with_codec(codec).sort_side(team, cuts, side),
                    None => self.sort_side(team, cuts, side),
                }
            };
            let low = |team| sort(team, 0, end, Cuts { greatest: image, ..cuts });
            let high = |team| sort(team, start, len, Cuts { least: image, ..cuts });
            if team.size() > 1 && end > 0 {
                let (lesser, greater) = team.split(team.size() / 2);
                join(|| low(lesser), || high(greater));
            } else {
                low(team);
                high(team);
            }
        }
    }

    /// # Safety
    /// As for [`Self::cut`], and the bucket is in place.
    unsafe fn sort_side(self, team: Team, cuts: Cuts<C::Bits>, side: Bucket) {
        let (len, keys) = (side.len, side.to.keys);
        // SAFETY: the side is a bucket of its own, and `sort_whole` gets no more keys than a worker holds.
        unsafe {
            if cuts.reaches_leaves && len <= self.max_whole() {
                if !self.sort_whole(team, [keys; 2], len, len) {
                    team.input_changed();
                }
            } else if !cuts.reaches_leaves && len <= self.tuning.pivoted_part {
                self.sort_bucket(team, side);
            } else if cuts.max_bad_pivots == 0 {
                self.sort_with_stats(team, self.measure(team, keys.slice(len)), side, side.head());
            } else {
                self.cut(team, cuts, side);
            }
        }
    }

    /// An image that shares out `keys` between the two halves of so many `workers`.
    fn pivot(self, keys: &[C::Bits], workers: usize) -> C::Bits {
        let count = (keys.len() / PROBE_SPACING).clamp(MIN_PROBES, MAX_PROBES).min(keys.len());
        let mut images = [C::Bits::ZERO; MAX_PROBES];
        for (index, image) in images[..count].iter_mut().enumerate() {
            *image = self.codec.image(keys[sample_position(index, keys.len() / count)]);
        }
        *images[..count].select_nth_unstable(count * (workers / 2) / workers).1
    }
}
