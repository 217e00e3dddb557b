//! Cuts a bucket of keys alone at pivots, in place, as a quicksort does. It needs AVX-512.
//!
//! On Ice Lake, a split of u32 takes 0.14 ns a key in the cache and 0.3 in memory, where a radix pass into 256 bins takes
//! 1.4 and 2.0. So a bit costs the same either way, but splits need no scratch, can stop after any bit, and make even
//! parts whatever the keys are. Threads take a side each, which leaves most of a large team idle at first.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use super::digit::{PROBES, sample_position};
use super::engine::{Bucket, Engine};
use super::split::{Pivot, Splitter};
use super::tuning::MAX_COUNTERS;
use crate::base::{Bits, Codec, Column, KeyStats, NonCanonical, Team, join, vectorized};

/// Longer buckets take a radix pass first. It costs no more than as many splits in memory, and keeps the time linear.
const MAX_PIVOTED: usize = 1 << 27;

/// The most threads that can be quicker by sides than by a radix pass. More would wait too long for the first split.
const SMALL_TEAM: usize = 3;

/// A pivot is chosen among one key in this many, between the two bounds below.
const PROBE_SPACING: usize = 2048;
const MIN_PROBES: usize = 15;
const MAX_PROBES: usize = 127;

/// What a quicksort knows of a part.
#[derive(Clone, Copy)]
struct Cuts<B> {
    splitter: Splitter<B>,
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
        let max_len = if team.size() <= SMALL_TEAM { MAX_PIVOTED } else { tuning.max_pivoted_together };
        let suits_len = !from.has_payload() && len > self.max_whole() && len <= max_len;
        let Some(splitter) = Splitter::new(self.isa).filter(|_| suits_len) else { return false };
        // SAFETY: the bucket has `len` keys, and is passed on whole to one method.
        unsafe {
            let (keys, reaches_leaves) = (from.keys.slice::<C::Bits>(len), len <= tuning.pivoted_part);
            let probes: [C::Bits; PROBES] = std::array::from_fn(|index| keys[sample_position(index, len / PROBES)]);
            let probed = self.trimmed_stats(&probes);
            if !self.suits_pivots(len, &probes, probed)
                || (len > self.max_pivoted_if_even(team) && !self.look_skewed(probes))
            {
                return false;
            }
            // The probes' range is no wider than that of all keys, so it rules out most buckets without a read.
            let max_bins = if tuning.avoids_scatter { tuning.cached_bins * 3 / 2 } else { tuning.max_bins };
            let is_dense = |stats: KeyStats<C::Bits>| stats.span() >> u16::BITS < max_bins as u64;
            let may_halve = reaches_leaves && size_of::<C::Bits>() > size_of::<u16>() && is_dense(probed);
            let images = match may_halve.then(|| self.measure(team, keys)) {
                Some(stats) if is_dense(stats) && self.sort_if_halves(team, stats, bucket) => return true,
                Some(stats) => self.codec.non_canonical_images(stats.non_canonical),
                None => self.non_canonical_in(team, keys),
            };
            let (least, greatest, max_bad_pivots) = (C::Bits::ZERO, C::Bits::MAX, tuning.max_bad_pivots);
            let cuts = Cuts { splitter, reaches_leaves, max_bad_pivots, least, greatest };
            let spare = if bucket.next.keys == to.keys { bucket.after } else { bucket.next };
            let bucket = Bucket { next: spare, after: to, may_sample: false, ..*bucket };
            match images {
                Some([None, None]) => self.cut(team, cuts, bucket),
                // One thread places these keys, so a team is quicker by a pass.
                Some(images) if team.size() == 1 || len <= tuning.max_pivoted_together => {
                    self.cut_around(team, cuts, bucket, images)
                }
                _ => return false,
            }
        }
        true
    }

    /// Whether `len` keys alone are quicker by pivots than by counting or a pass, judging by `probes` and their statistics.
    fn suits_pivots(self, len: usize, probes: &[C::Bits], probed: KeyStats<C::Bits>) -> bool {
        if size_of::<C::Bits>() == size_of::<u16>() {
            // On Zen 5, 20,000 u16 take 1.1 ns each by pivots and 2.3 by a pass. Counting is as fast once the range is
            // half the length. The bound is lower than that, since a sample of normally distributed keys understates it.
            probed.span() > len as u64 / 3 && len <= self.tuning.pivoted_part
        } else if (self.tuning.cached..=self.tuning.max_pivoted_in_narrow_range()).contains(&len) {
            // Parts that fit the cache choose their method again, so they still gain from a narrow range. On Xeon,
            // 600,000 i64 below 2^24 take 4.5 ns each by pivots, and 6.0 by a pass.
            probed.span() >= MAX_COUNTERS as u64
        } else {
            self.are_far_apart(probed) && (len > self.tuning.max_leaf || self.suits_whole(len, probes, probed))
        }
    }

    /// The most evenly spread keys that `team` sorts sooner by pivots than by a pass.
    fn max_pivoted_if_even(self, team: Team) -> usize {
        let tuning = &self.tuning;
        tuning.max_pivoted_together.max(match (tuning.avoids_scatter, team.size()) {
            (true, 1) => MAX_PIVOTED,
            // On two cores of Ice Lake, 10^7 i64 into a new array take 5.8 ns each by pivots, and 5.0 by a pass.
            (true, _) => 2 * tuning.cached,
            // On Zen 5, a million f32 take 0.85 of a pass's time by pivots, and a million i64 take 1.3.
            (false, _) if size_of::<C::Bits>() < size_of::<u64>() => tuning.cached,
            (false, _) => 0,
        })
    }

    /// Whether half of the `probes` lie so close together that a pass would leave them in one bin. On Zen 5, 3 million
    /// u32 in a Zipf distribution take 2.2 ns each by pivots, and 10 by passes.
    fn look_skewed(self, probes: [C::Bits; PROBES]) -> bool {
        let mut images: [u64; PROBES] = probes.map(|key| self.codec.image(key).into());
        images.sort_unstable();
        // A pass leaves out the widest gap.
        let gap = images.windows(2).map(|pair| pair[1] - pair[0]).fold(0, u64::max);
        let bin = (images[PROBES - 1] - images[0] - gap) / self.tuning.min_bins as u64;
        images.windows(PROBES / 2).any(|half| half[half.len() - 1] - half[0] < bin)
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

    /// Gives the keys that have the non-canonical `images` their places, in input order, and sorts those between.
    ///
    /// # Safety
    /// As for [`Self::cut`], but that keys with those images need not be canonical.
    unsafe fn cut_around(self, team: Team, cuts: Cuts<C::Bits>, bucket: Bucket, mut images: NonCanonical<C::Bits>) {
        let (Bucket { len, from, to, .. }, codec) = (bucket, self.codec);
        images.sort_unstable();
        // SAFETY: every range lies within the `len` keys of `to`. The splits leave `next` alone, and the keys have their
        // bits back before a side uses it.
        unsafe {
            self.restoring_bits(images, &bucket, &|| {
                from.copy(to, len);
                let keys = to.keys.slice_mut::<C::Bits>(len);
                vectorized!(self.isa, keys.iter_mut().for_each(|key| *key = codec.key(codec.image(*key))));
                images.into_iter().flatten().fold(0, |start, image| {
                    let rest = to.keys.skip(start);
                    start + self.split(cuts.splitter, [rest; 2], len - start, image, true).end
                });
            });
            let mut start = 0;
            for image in images.into_iter().flatten() {
                let rest = to.keys.skip(start).slice::<C::Bits>(len - start);
                let end = rest.partition_point(|&key| codec.image(key) < image);
                let ties = rest[end..].partition_point(|&key| codec.image(key) == image);
                self.sort_range(team, Cuts { greatest: image, ..cuts }, &bucket, start..start + end);
                start += end + ties;
            }
            self.sort_range(team, cuts, &bucket, start..len);
        }
    }

    /// Splits the keys of `bucket` into its output, and sorts both sides there.
    ///
    /// # Safety
    /// As for [`Self::sort_bucket`], but `from` may be `next`. The keys are alone and canonical, and `after` is `to`.
    unsafe fn cut(self, team: Team, cuts: Cuts<C::Bits>, bucket: Bucket) {
        let Bucket { len, from, to, .. } = bucket;
        // SAFETY: both columns have `len` keys. The two sides are disjoint, and so are the workers that sort them.
        unsafe {
            let (pivot, is_common) = self.pivot(from.keys.slice(len), team.size().max(2));
            let ties = self.split(cuts.splitter, [from.keys, to.keys], len, pivot, is_common);
            let low = |team| self.sort_range(team, Cuts { greatest: pivot, ..cuts }, &bucket, 0..ties.start);
            let high = |team| self.sort_range(team, Cuts { least: pivot, ..cuts }, &bucket, ties.end..len);
            if team.size() > 1 && ties.start > 0 && ties.end < len {
                let (lesser, greater) = team.split(team.size() / 2);
                join(|| low(lesser), || high(greater));
            } else {
                low(team);
                high(team);
            }
        }
    }

    /// Moves the keys below `image` before the others. With `joins_ties`, those that have it come next, and need no
    /// more sorting. Returns the range of these.
    ///
    /// # Safety
    /// As for [`Splitter::split`].
    unsafe fn split(
        self,
        splitter: Splitter<C::Bits>,
        [from, to]: [Column; 2],
        len: usize,
        image: C::Bits,
        joins_ties: bool,
    ) -> Range<usize> {
        // A float's sign decides how its bits map to its image, and the other sign stays on its side either way.
        let (flipped, next) = (image ^ self.codec.key(image), image.wrapping_add(C::Bits::truncate(1)));
        // SAFETY: the second split takes keys that the first has written.
        unsafe {
            let start = splitter.split(from, to, len, Pivot { flipped, image });
            let rest = to.skip(start);
            match joins_ties {
                false => start..start,
                true if next < image => start..len,
                true => start..start + splitter.split(rest, rest, len - start, Pivot { flipped, image: next }),
            }
        }
    }

    /// Sorts a `range` of the output of `whole`, with a cheaper codec if its keys are floats of one sign.
    ///
    /// # Safety
    /// As for [`Self::cut`], once `whole` has been split. Nothing else is using the range.
    unsafe fn sort_range(self, team: Team, cuts: Cuts<C::Bits>, whole: &Bucket, range: Range<usize>) {
        let (len, to, next) = (range.len(), whole.to.skip(range.start), whole.next.skip(range.start));
        let side = Bucket { len, from: to, next, after: to, to, ..*whole };
        let max_bad_pivots = cuts.max_bad_pivots.saturating_sub(u32::from(len > whole.len - whole.len / 8));
        let cuts = Cuts { max_bad_pivots, ..cuts };
        // SAFETY: the side is a part of the whole, in place, and either codec orders its keys alike.
        unsafe {
            match self.codec.as_integer(KeyStats::only(cuts.least).join(KeyStats::only(cuts.greatest))) {
                _ if len == 0 => {}
                Some(codec) => self.with_codec(codec).sort_side(team, cuts, side),
                None => self.sort_side(team, cuts, side),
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

    /// An image that shares out `keys` between the two halves of so many `workers`, and whether it looks common.
    fn pivot(self, keys: &[C::Bits], workers: usize) -> (C::Bits, bool) {
        let count = (keys.len() / PROBE_SPACING).clamp(MIN_PROBES, MAX_PROBES).min(keys.len());
        let mut images = [C::Bits::ZERO; MAX_PROBES];
        for (index, image) in images[..count].iter_mut().enumerate() {
            *image = self.codec.image(keys[sample_position(index, keys.len() / count)]);
        }
        let pivot = *images[..count].select_nth_unstable(count * (workers / 2) / workers).1;
        (pivot, images[..count].iter().filter(|&&image| image == pivot).count() > count / 8)
    }
}
