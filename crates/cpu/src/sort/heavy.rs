//! Sets aside a key that many items have, such as the `-inf` of masked scores, so that only the others are sorted.
//!
//! It is a three-way partition by vector comparisons. The heavy keys themselves are counted and written, not moved.

use super::digit::{PROBES, sample_position};
use super::engine::{Bucket, Engine};
use crate::base::{
    Bits, Codec, Cursors, Items, Matches, STRIP, Team, all_of, copy, counts_to_cursors, find_matches, move_matches,
    read_ahead, take_from, vectorized,
};

/// A key is heavy if this many of the probes have it. On Ice Lake, rows of 131,072 masked f32 logits with indices take
/// 3.7 ns an item with the heavy key set aside, and 5.7 without.
const HEAVY_PROBES: usize = 6;

/// The probes can mislead, so at least one item in this many must turn out to have the key. That keeps the time linear.
const MIN_SHARE: usize = 4;

/// The keys before the heavy one, those that tie with it, and those after it.
const BINS: usize = 3;

impl<C: Codec> Engine<C> {
    /// Sorts `bucket` if one key is very common in it, and says whether it did.
    ///
    /// # Safety
    /// As for [`Self::sort_bucket`].
    #[inline(never)]
    pub unsafe fn sort_if_heavy(self, team: Team, bucket: &Bucket) -> bool {
        let Bucket { len, from, to, .. } = *bucket;
        // SAFETY: the bucket has `len` keys, which are not read once their output is being written.
        let keys = unsafe { from.keys.slice::<C::Bits>(len) };
        // Bytes take a single pass anyway.
        if size_of::<C::Bits>() == 1 {
            return false;
        }
        let Some(heavy) = vectorized!(self.isa, heavy_key(keys)) else { return false };
        let mut ends = [0; BINS + 1];
        // SAFETY: no pass is using the team's cursors, and `count_around` initialises a count for each of `ends`.
        unsafe {
            self.count_around(team, keys, heavy);
            counts_to_cursors(team, &mut ends);
        }
        let (ties, are_alike) = (ends[0]..ends[1], ends[BINS] - len == ends[1] - ends[0]);
        if ties.len() < len / MIN_SHARE {
            return false;
        }
        let bucket = self.in_cache(team, *bucket);
        // Ties go straight to their output unless that is the input, and need not move if they have the same bits.
        let mut tied = to.unless(from, bucket.next);
        if are_alike || !to.keys.has_memory() {
            tied.keys = tied.keys.declined();
        }
        // SAFETY: the cursors are as `count_around` found, no bin's output is `from`, and the three parts are disjoint.
        unsafe {
            let others = if ties.start == 0 { Some(2) } else { (ties.end == len).then_some(0) };
            self.move_around(team, (heavy, others.filter(|_| are_alike)), from, [bucket.next, tied, bucket.next], len);
            if team.has_input_changed() {
                return true;
            }
            let copied = Items { keys: if tied.keys.has_memory() { to.keys } else { tied.keys }, ..to };
            copy(team, tied.skip(ties.start), copied.skip(ties.start), ties.len());
            if are_alike {
                self.write_runs(team, [(heavy, ties.len())].into_iter(), to.keys.skip(ties.start), ties.len());
            }
            for side in [0..ties.start, ties.end..len].into_iter().filter(|side| !side.is_empty()) {
                let part = Bucket { may_sample: bucket.may_sample, ..self.part(&bucket, side) };
                self.sort_bucket(team.at_most(self.tuning.workers(part.len)), part);
            }
        }
        true
    }

    /// Leaves in each chunk's cursors its count for each bin, then that of the keys with the very bits of `heavy`.
    ///
    /// # Safety
    /// The team's cursors are not in use.
    unsafe fn count_around(self, team: Team, keys: &[C::Bits], heavy: C::Bits) {
        let (codec, pivot) = (self.codec, self.codec.image(heavy));
        team.for_each_chunk(keys.len(), |_, chunk, range| {
            let (keys, mut totals) = (&keys[range], [0; 3]);
            // A strip's counts fit any key that is wider than a byte.
            for strip in keys.chunks(2 * STRIP) {
                read_ahead(strip);
                let counts = vectorized!(self.isa, {
                    let mut counts = [C::Bits::ZERO; 3];
                    for &key in strip {
                        counts[0] = counts[0].wrapping_sub(C::Bits::mask(codec.image(key) < pivot));
                        counts[1] = counts[1].wrapping_sub(C::Bits::mask(codec.image(key) == pivot));
                        counts[2] = counts[2].wrapping_sub(C::Bits::mask(key == heavy));
                    }
                    counts
                });
                totals.iter_mut().zip(counts).for_each(|(total, count)| *total += count.into() as usize);
            }
            let [before, ties, alike] = totals;
            let counts = [before, ties, keys.len() - before - ties, alike];
            // SAFETY: the task has its chunk's cursors to itself.
            unsafe { team.cursors(chunk).ptr::<[usize; BINS + 1]>(1).write(counts) };
        });
    }

    /// Moves each item to its bin, in that bin's own `to`. If all keys but `heavy` itself are in one bin, that is
    /// `others`.
    ///
    /// # Safety
    /// As for [`Self::radix_pass`], and the cursors give each chunk room for the keys that it has in each bin.
    unsafe fn move_around(
        self,
        team: Team,
        (heavy, others): (C::Bits, Option<usize>),
        from: Items,
        to: [Items; BINS],
        len: usize,
    ) {
        let (codec, pivot) = (self.codec, self.codec.image(heavy));
        let are_ties_moved = to[1].keys.has_memory() || to[1].has_payload();
        // SAFETY: the cursors give each chunk its own piece of each bin, and the bits pick only items of the strip.
        team.for_each_chunk(len, |_, chunk, range| unsafe {
            let cursors = Cursors::of(team, chunk, BINS);
            for start in range.clone().step_by(STRIP) {
                let from = from.skip(start);
                let keys = from.keys.slice::<C::Bits>(STRIP.min(range.end - start));
                read_ahead(keys);
                // The ties are the items that are left, so each is in one bin even if the keys change.
                let (mut bins, mut ties) = ([Matches::default(); BINS], all_of(keys.len()));
                if let Some(others) = others {
                    bins[others] = vectorized!(self.isa, find_matches(keys, |key| key != heavy));
                } else {
                    bins[0] = vectorized!(self.isa, find_matches(keys, |key| codec.image(key) < pivot));
                    bins[2] = vectorized!(self.isa, find_matches(keys, |key| codec.image(key) > pivot));
                }
                let [before, after] = [bins[0], bins[2]].map(|wanted| take_from(&mut ties, wanted));
                for (bin, (matches, to)) in [before, ties, after].iter().zip(to).enumerate() {
                    move_matches(self.isa, matches, (&mut cursors.next[bin], cursors.limits[bin]), from, to);
                }
            }
            if !are_ties_moved {
                cursors.next[1] = cursors.limits[1];
            }
            if !cursors.are_filled() {
                team.input_changed();
            }
        });
    }
}

/// A key that many probes have.
#[inline(always)]
fn heavy_key<B: Bits>(keys: &[B]) -> Option<B> {
    let mut probes = [B::ZERO; PROBES];
    for (index, probe) in probes.iter_mut().enumerate() {
        *probe = keys[sample_position(index, keys.len() / PROBES)];
    }
    let mut counts = [B::ZERO; PROBES];
    for key in probes {
        counts.iter_mut().zip(probes).for_each(|(count, probe)| *count = count.wrapping_sub(B::mask(probe == key)));
    }
    counts.iter().position(|&count| count.into() >= HEAVY_PROBES as u64).map(|at| probes[at])
}
