//! The recursion: a most-significant-digit radix sort that picks a method for each bucket.
//!
//! Time is linear on any input. A pass over a measured range narrows it by at least five bits. A pass over a
//! sampled range may achieve nothing, but a part is sampled again only if it is at most half of the whole. A quicksort
//! has a greatest length, and hands over to a pass after a few bad pivots.
//!
//! # Keys that change
//!
//! Python and C cannot keep another thread from writing an array during a call, and a sort in place passes through that
//! array at every level. So only a worker's own memory is trusted to hold still. Whatever is computed from keys is
//! clamped or checked before it is used as an address, and a step that moves other keys than it counted reports
//! [`Team::input_changed`] and stops. Unless one does, every output is written, and a flat sort's payload is a
//! permutation of the input's.

use std::ops::Range;
use std::sync::Mutex;

use super::digit::{Digit, Sample};
use super::few::distinct_hashes;
use super::records;
use super::tuning::{MAX_COUNTERS, Tuning};
use crate::base::{Bits, Codec, InstructionSet, Items, KeyStats, MAX_BINS, Team, bin_range, copy, vectorized};

/// With this many items for each image, a counting sort beats the network. On Ice Lake, an argsort of 30,000 u32 below
/// 256 takes 1.6 ns an item so, and 4.7 otherwise.
pub(crate) const COUNTING_DENSITY: usize = 4;

/// More measured passes than this, one below the other, would have narrowed 64-bit keys to one value.
const MAX_MEASURED_PASSES: u8 = 32;

/// What stays the same throughout a sort.
#[derive(Clone, Copy)]
pub(crate) struct Engine<C> {
    pub codec: C,
    pub isa: InstructionSet,
    pub tuning: Tuning,
}

/// Items to sort, and the memory to do it in.
///
/// `next` overlaps neither `from` nor `after`. Each column of `to` is one of theirs or overlaps none of them.
#[derive(Clone, Copy)]
pub(crate) struct Bucket {
    pub len: usize,
    /// Where the items are.
    pub from: Items,
    /// Where a radix pass puts them.
    pub next: Items,
    /// Where the pass after that puts them.
    pub after: Items,
    /// Where they end up.
    pub to: Items,
    /// Whether a sample may choose the bins. Samples can mislead, so a bucket that one failed to shrink is measured.
    pub may_sample: bool,
    /// Whether the bucket lies in its worker's local buffer, which its parts then cannot use.
    pub is_local: bool,
    /// How many passes over a measured range have led to it.
    pub measured_passes: u8,
}

/// The first items of a sort, which are all that a top-k wants, and the place for them.
#[derive(Clone, Copy)]
pub(crate) struct Head {
    pub items: Items,
    pub len: usize,
}

impl Bucket {
    /// All of its items.
    pub fn head(&self) -> Head {
        Head { items: self.to, len: self.len }
    }
}

impl<C: Codec> Engine<C> {
    pub fn with_codec<D>(self, codec: D) -> Engine<D> {
        Engine { codec, isa: self.isa, tuning: self.tuning }
    }

    /// Sorts `bucket` by the method that suits its keys.
    ///
    /// # Safety
    /// The bucket is not empty, its arrays have `len` items, and nothing else is using them or the team.
    pub unsafe fn sort_bucket(self, team: Team, bucket: Bucket) {
        // SAFETY: the contract is the same, and the head is the bucket's own output.
        unsafe { self.sort_head(team, bucket, bucket.head()) };
    }

    /// [`Self::sort_bucket`] of at least the items of `head`. Returns how many went straight there. The rest of them
    /// are in the bucket's output.
    ///
    /// # Safety
    /// As for [`Self::sort_bucket`]. The head is the start of the bucket's output, or overlaps nothing in use.
    pub unsafe fn sort_head(self, team: Team, bucket: Bucket, head: Head) -> usize {
        let Bucket { len, from, .. } = bucket;
        let is_leaf = len <= self.tuning.max_leaf;
        // SAFETY: the bucket and the team go to one method at a time, and one that declines leaves the items in place.
        unsafe {
            let keys = from.keys.slice::<C::Bits>(len);
            // These tests would cost the many leaves of a large sort more than they could save.
            if !is_leaf || (bucket.may_sample && len > self.tuning.plain_leaf) {
                let distinct_hashes = distinct_hashes(keys);
                if self.sort_if_few(team, &bucket, distinct_hashes)
                    || self.sort_if_heavy(team, &bucket)
                    || self.sort_if_repeated(team, &bucket, distinct_hashes)
                {
                    return 0;
                }
            }
            if self.sort_if_whole(team, from, bucket.to, len)
                || self.sort_if_pivoted(team, &bucket)
                || self.sort_if_small_integers(team, &bucket)
            {
                return 0;
            }
            if !is_leaf && let Some(digit) = self.sampled_digit(&bucket, keys) {
                return self.sort_by_radix(team, &digit, bucket, head);
            }
            self.sort_with_stats(team, self.measure(team, keys), bucket, head)
        }
    }

    /// [`Self::sort_measured`] with the cheapest codec for keys that have `stats`.
    ///
    /// # Safety
    /// As for [`Self::sort_head`].
    pub unsafe fn sort_with_stats(self, team: Team, stats: KeyStats<C::Bits>, bucket: Bucket, head: Head) -> usize {
        // SAFETY: the bucket is passed on as it came, and either codec orders its keys as this one does.
        unsafe {
            match self.codec.as_integer(stats) {
                Some(codec) => self.with_codec(codec).sort_measured(team, stats, bucket, head),
                None => {
                    let (codec, stats) = self.codec.trimmed(stats);
                    Self { codec, ..self }.sort_measured(team, stats, bucket, head)
                }
            }
        }
    }

    /// [`Self::sort_head`] of a bucket whose keys were found to have `stats`.
    ///
    /// # Safety
    /// As for [`Self::sort_head`].
    #[inline(never)]
    unsafe fn sort_measured(self, team: Team, stats: KeyStats<C::Bits>, bucket: Bucket, head: Head) -> usize {
        let Bucket { len, from, to, .. } = bucket;
        let (is_leaf, is_alone) = (len <= self.tuning.max_leaf, !from.has_payload());
        // The counters must be few enough to beat moving the keys. On Ice Lake, 1.5 million u32 below 20,000 take 1.0
        // ns each by a histogram, and 4.1 by radix passes.
        let suits_histogram = is_alone && stats.span() < len.min(MAX_COUNTERS) as u64;
        // SAFETY: each branch tests the length and the span that its method has room for.
        unsafe {
            let keys = from.keys.slice::<C::Bits>(len);
            if stats.is_constant() {
                copy(team, from, to, len);
            } else if suits_histogram && let Some(images) = self.codec.non_canonical_images(stats.non_canonical) {
                self.restoring_bits(images, &bucket, &|| self.sort_by_histogram(team, stats, from.keys, to.keys, len));
            } else if stats.span() < self.tuning.max_bins.min(len / COUNTING_DENSITY) as u64 {
                self.sort_by_counting(team, stats, &bucket);
            } else if is_leaf && !self.is_crowded(team, keys, stats, is_alone) {
                self.sort_leaf(team, stats, from, to, len, len);
            } else if !is_alone && self.suits_wide_leaf(len) {
                self.sort_wide_leaf(team, from, to, len);
            } else if bucket.measured_passes == MAX_MEASURED_PASSES {
                team.input_changed();
            } else if is_leaf || !is_alone || !self.sort_if_halves(team, stats, &bucket) {
                let sampled = if is_leaf { self.sampled_digit(&bucket, keys) } else { None };
                let digit = sampled.unwrap_or_else(|| self.refine(keys, is_alone, |bins| Digit::linear(stats, bins)));
                let bucket = Bucket { measured_passes: bucket.measured_passes + 1, ..bucket };
                return self.sort_by_radix(team, &digit, bucket, head);
            }
        }
        0
    }

    /// A digit that suits a sample of the bucket's `keys`, unless their range looks so narrow that it is worth
    /// measuring. On Ice Lake, an argsort of 10^7 normal f32 takes 8.8 ns an item so, and 10.8 if measured.
    #[inline(never)]
    fn sampled_digit(self, bucket: &Bucket, keys: &[C::Bits]) -> Option<Digit<C::Bits>> {
        if !bucket.may_sample || C::Bits::MAX.into() < MAX_COUNTERS as u64 {
            return None;
        }
        let sample = Sample::new(self.codec, keys);
        let is_wide = sample.stats.span() >= MAX_COUNTERS as u64;
        is_wide.then(|| self.refine(keys, !bucket.from.has_payload(), |bins| Digit::sampled(&sample, bins)))
    }

    /// Scatters `bucket` in one radix pass, and sorts the parts that `head` has items of. Returns the items of those
    /// that it has whole, which go straight there.
    ///
    /// # Safety
    /// As for [`Self::sort_head`].
    #[inline(never)]
    unsafe fn sort_by_radix(self, team: Team, digit: &Digit<C::Bits>, bucket: Bucket, head: Head) -> usize {
        let Bucket { len, from, .. } = bucket;
        let bucket = self.in_cache(team, bucket);
        let mut ends = [0; MAX_BINS];
        let ends = &mut ends[..digit.bins];
        // SAFETY: `next` has room for the bucket. The parts are disjoint, and so are the workers that sort them.
        unsafe {
            let has_records = len > self.tuning.cached && records::suit(&bucket);
            let next = if has_records { records::within(bucket.next.payload) } else { bucket.next };
            let counted = |ends| self.radix_pass(team, digit, from, next, len, ends).then_some(bucket);
            let Some(bucket) = self.block_pass(team, digit, bucket, ends).or_else(|| counted(ends)) else { return 0 };
            let sort = |team: Team, part| {
                self.sort_bucket(team, if has_records { records::unpack(self.isa, team, part) } else { part });
            };
            let ends = merge_short_bins(ends, self.tuning.leaf);
            let whole = ends.partition_point(|&end| end <= head.len);
            let done = whole.checked_sub(1).map_or(0, |last| ends[last]);
            let (ends, direct) = (&ends[..whole + usize::from(done < head.len)], Bucket { to: head.items, ..bucket });
            let part = |index: usize| self.part(if index < whole { &direct } else { &bucket }, bin_range(ends, index));
            if team.size() == 1 {
                (0..ends.len()).for_each(|index| sort(team, part(index)));
                return done;
            }
            // A part that would leave the other workers idle is sorted by all of them together. That wakes them three
            // times, so it is kept for parts near a worker's whole share.
            let share = (len / team.size() * 2 / 3).max(self.tuning.min_parallel());
            for large in (0..ends.len()).map(part).filter(|part| part.len > share) {
                sort(team.at_most(self.tuning.workers(large.len)), large);
            }
            // The longer of the other parts go first, so that the short ones even out the workers' loads.
            let short = share / 8;
            team.run(2 * ends.len(), |worker, turn| {
                let part = part(turn % ends.len());
                if part.len <= share && (part.len > short) == (turn < ends.len()) {
                    sort(worker, part);
                }
            });
            done
        }
    }

    /// Sorts `bucket` in one pass, with a bin for each image in `stats`.
    ///
    /// # Safety
    /// As for [`Self::sort_bucket`]. `stats` spans fewer than [`MAX_BINS`] images.
    #[inline(never)]
    unsafe fn sort_by_counting(self, team: Team, stats: KeyStats<C::Bits>, bucket: &Bucket) {
        let Bucket { len, from, next, to, .. } = self.in_cache(team, *bucket);
        let digit = Digit::exact(stats);
        let mut ends = [0; MAX_BINS];
        let ends = &mut ends[..digit.bins];
        let (mut moved, mut copied) = (to.unless(from, next), to);
        // Keys that can be written from their counts need not move.
        let skips_keys = stats.is_canonical() || !to.keys.has_memory();
        if skips_keys {
            (moved.keys, copied.keys) = (to.keys.declined(), to.keys.declined());
        }
        // SAFETY: `moved` has no column of `from`'s, and the counts add up to `len`.
        unsafe {
            if !self.radix_pass(team, &digit, from, moved, len, ends) {
                return;
            }
            copy(team, moved, copied, len);
            if skips_keys {
                let counts = (0..ends.len()).map(|bin| bin_range(ends, bin).len());
                self.write_images(team, stats, counts, to.keys, len);
            }
        }
    }

    /// Measures `keys`, which are not empty.
    pub fn measure(self, team: Team, keys: &[C::Bits]) -> KeyStats<C::Bits> {
        let reference = self.codec.image(keys[0]);
        let of = |keys| self.stats_of(keys, reference);
        let team = team.at_most(self.tuning.scanners(size_of_val(keys)));
        if team.size() == 1 {
            return of(keys);
        }
        let whole = Mutex::new(of(&[]));
        team.for_each_chunk(keys.len(), |_, _, range| {
            let part = of(&keys[range]);
            let mut whole = whole.lock().expect("no task panics");
            *whole = whole.merge(part);
        });
        whole.into_inner().expect("no task panics")
    }

    /// [`KeyStats::of`], vectorised.
    pub fn stats_of(self, keys: &[C::Bits], reference: C::Bits) -> KeyStats<C::Bits> {
        let codec = self.codec;
        vectorized!(self.isa, KeyStats::of(codec, keys, reference))
    }

    /// Sends a bucket that fits the cache through its worker's own buffer, which is in cache already.
    pub fn in_cache(self, team: Team, bucket: Bucket) -> Bucket {
        let local = team.local(bucket.len).filter(|_| !bucket.is_local);
        local.map_or(bucket, |local| Bucket { next: local, is_local: true, ..bucket })
    }

    /// The items `start..end` of `whole`, once a pass has moved it.
    pub fn part(self, whole: &Bucket, Range { start, end }: Range<usize>) -> Bucket {
        let (len, from) = (end - start, whole.next.skip(start));
        let may_sample = len > self.tuning.cached && len <= whole.len / 2;
        Bucket { len, from, next: whole.after.skip(start), after: from, to: whole.to.skip(start), may_sample, ..*whole }
    }
}

/// Drops empty bins and joins neighbours of up to `leaf` items in all, since each leaf has a fixed cost.
fn merge_short_bins(ends: &mut [usize], leaf: usize) -> &[usize] {
    let (mut kept, mut start, mut end) = (0, 0, 0);
    for index in 0..ends.len() {
        let next = ends[index];
        if next - start > leaf && next > end && end > start {
            (ends[kept], start) = (end, end);
            kept += 1;
        }
        end = next;
    }
    ends[kept] = end;
    &ends[..=kept]
}
