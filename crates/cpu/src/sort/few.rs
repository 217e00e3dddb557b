//! Sorts items whose keys take only a few values, however scattered, by comparing each key with each value.
//!
//! Only the payload moves. The keys are written from their counts.

use super::engine::{Bucket, Engine};
use crate::base::{
    Bits, Codec, Cursors, GOLDEN_RATIO, Items, Matches, STRIP, Team, all_of, compress_to_bins, copy, counts_to_cursors,
    find_matches, move_to_bins, read_ahead, suits_compression, take_from, vectorized,
};

/// The most distinct keys. On Ice Lake, an argsort of 1.5 million bools takes 1.1 ns each so, and 1.8 by a radix pass.
const MAX_FEW: usize = 16;

/// Keys are compared with the known values this many at a time. A count then fits the narrowest key.
const BLOCK: usize = 128;

/// A few distinct keys, and how often each occurs.
#[derive(Clone, Copy)]
struct Few<B> {
    entries: [(B, usize); MAX_FEW],
    len: usize,
}

impl<B: Bits> Few<B> {
    const EMPTY: Self = Self { entries: [(B::ZERO, 0); MAX_FEW], len: 0 };

    fn entries(&self) -> &[(B, usize)] {
        &self.entries[..self.len]
    }

    /// Fails if there are too many distinct keys.
    #[inline(always)]
    fn add(&mut self, key: B, count: usize) -> Option<()> {
        if let Some(entry) = self.entries[..self.len].iter_mut().find(|entry| entry.0 == key) {
            entry.1 += count;
        } else {
            *self.entries.get_mut(self.len)? = (key, count);
            self.len += 1;
        }
        Some(())
    }

    #[inline(always)]
    fn of(keys: &[B]) -> Option<Self> {
        let mut few = Self::EMPTY;
        let (blocks, rest) = keys.as_chunks::<BLOCK>();
        for block in blocks {
            read_ahead(block);
            few.add_block(block)?;
        }
        few.add_block(rest)?;
        Some(few)
    }

    /// Fails if there are too many distinct keys, or if they change between one scan and the next.
    #[inline(always)]
    fn add_block(&mut self, block: &[B]) -> Option<()> {
        let mut missing = block.len();
        for index in 0.. {
            if missing == 0 {
                break;
            }
            if index == self.len {
                self.add(self.new_key(block), 0)?;
            }
            let (value, total) = self.entries[..self.len].get_mut(index)?;
            let mut count = B::ZERO;
            for key in block {
                count = count.wrapping_sub(B::mask(key == value));
            }
            *total += count.into() as usize;
            missing = missing.checked_sub(count.into() as usize)?;
        }
        Some(())
    }

    /// A key of `block` that is not known yet, if there is one.
    #[inline(always)]
    fn new_key(&self, block: &[B]) -> B {
        let mut known = [B::ZERO; BLOCK];
        for &(value, _) in self.entries() {
            known.iter_mut().zip(block).for_each(|(known, &key)| *known = *known | B::mask(key == value));
        }
        // Known keys count as zero, which is the answer only if it is the one new key.
        block.iter().zip(known).fold(B::ZERO, |greatest, (&key, known)| greatest.max(key & !known))
    }
}

impl<C: Codec> Engine<C> {
    /// Sorts `bucket`, whose keys have this many [`distinct_hashes`], if few of them are distinct. Says whether it did.
    ///
    /// # Safety
    /// As for [`Self::sort_bucket`].
    pub unsafe fn sort_if_few(self, team: Team, bucket: &Bucket, distinct_hashes: usize) -> bool {
        let &Bucket { len, from, next, to, .. } = bucket;
        // SAFETY: the bucket has `len` keys, which are not read once their output is being written.
        let keys = unsafe { from.keys.slice::<C::Bits>(len) };
        let max_distinct = match from.has_payload() {
            // Each value costs a payload another scan, so a short leaf and then a pass soon draw level.
            true if len <= self.tuning.always_leaf() => 5,
            true => 7,
            // A hash table counts wide keys alone faster than this many comparisons with each.
            false if bucket.suits_table() => MAX_FEW / 2,
            // Keys with more than `MAX_FEW` values often show over 12 hashes, and a failed count wastes a fifth.
            false => MAX_FEW * 3 / 4,
        };
        if distinct_hashes > max_distinct {
            return false;
        }
        // SAFETY: this call has the team to itself, so no pass is using its cursors.
        let Some(few) = (unsafe { self.count_few(team, keys) }) else { return false };
        // Different keys that tie must keep their input order, which counts do not record.
        let has_ties = few.entries().windows(2).any(|pair| self.codec.image(pair[0].0) == self.codec.image(pair[1].0));
        let images = match (has_ties, from.has_payload()) {
            (false, _) => Some([None; 2]),
            (true, false) => self.non_canonical_among(few.entries().iter().map(|entry| entry.0)),
            (true, true) => None,
        };
        let Some(images) = images else { return false };
        // SAFETY: `count_few` has left the chunks' counts, which add up to `len`. `moved` has no column of `from`'s.
        unsafe {
            if few.len == 1 {
                copy(team, from, to, len);
                return true;
            }
            if from.has_payload() {
                let moved = Items { keys: to.keys.declined(), ..to.unless(from, next) };
                self.move_payload(team, &few, from, moved, len);
                if team.has_input_changed() {
                    return true;
                }
                copy(team, moved, Items { keys: moved.keys, ..to }, len);
            }
            self.restoring_bits(images, bucket, &|| self.write_runs(team, few.entries().iter().copied(), to.keys, len));
        }
        true
    }

    /// The distinct keys in order, if they are few. Each chunk's cursors then hold its counts of them.
    ///
    /// # Safety
    /// The team's cursors are not in use.
    #[inline(never)]
    unsafe fn count_few(self, team: Team, keys: &[C::Bits]) -> Option<Few<C::Bits>> {
        let slot = |chunk| team.cursors(chunk).ptr::<Option<Few<C::Bits>>>(1);
        team.for_each_chunk(keys.len(), |_, chunk, range| {
            // SAFETY: the task has its chunk's cursors to itself, and they have room for far more than this.
            unsafe { slot(chunk).write(vectorized!(self.isa, Few::of(&keys[range]))) };
        });
        // SAFETY: each task has filled its slot, and a slot is read for the last time before it is replaced by counts.
        let part = |chunk| unsafe { slot(chunk).read() };
        let mut whole = Few::EMPTY;
        for chunk in 0..team.chunks() {
            part(chunk)?.entries().iter().try_for_each(|&(key, count)| whole.add(key, count))?;
        }
        let image = |entry: &(C::Bits, usize)| self.codec.image(entry.0);
        whole.entries[..whole.len].sort_unstable_by_key(image);
        for chunk in 0..team.chunks() {
            let part = part(chunk)?;
            for (bin, &(key, _)) in whole.entries().iter().enumerate() {
                let count = part.entries().iter().find(|entry| entry.0 == key).map_or(0, |entry| entry.1);
                // SAFETY: a chunk has a cursor for far more bins, and none is in use.
                unsafe { team.cursors(chunk).at::<usize>(bin).write(count) };
            }
        }
        Some(whole)
    }

    /// # Safety
    /// As for [`Self::radix_pass`], and [`Self::count_few`] has just returned `few` for these keys.
    unsafe fn move_payload(self, team: Team, few: &Few<C::Bits>, from: Items, to: Items, len: usize) {
        // SAFETY: `count_few` has left a count of each value in every chunk.
        unsafe { counts_to_cursors(team, &mut [0; MAX_FEW][..few.len]) };
        // SAFETY: the cursors give each chunk its own piece of each bin, and the bits pick only items of the strip.
        team.for_each_chunk(len, |_, chunk, range| unsafe {
            let (mut matches, mut cursors) = ([Matches::default(); MAX_FEW], Cursors::of(team, chunk, few.len));
            for start in range.clone().step_by(STRIP) {
                let keys = from.keys.skip(start).slice::<C::Bits>(STRIP.min(range.end - start));
                read_ahead(keys);
                let matches = &mut matches[..few.len];
                let (last, found) = matches.split_last_mut().expect("there are keys");
                vectorized!(self.isa, {
                    // The last value takes the items that are left, so each is in one bin even if the keys change.
                    *last = all_of(keys.len());
                    for (bits, &(value, _)) in found.iter_mut().zip(few.entries()) {
                        *bits = take_from(last, find_matches(keys, |key| key == value));
                    }
                });
                let from = from.payload.skip(start);
                if suits_compression(from, few.len) {
                    compress_to_bins(self.isa, matches, &mut cursors, from, to.payload, keys.len());
                } else {
                    move_to_bins(self.isa, matches, &mut cursors, from, to.payload);
                }
            }
            if !cursors.are_filled() {
                team.input_changed();
            }
        });
    }
}

/// The number of distinct 6-bit hashes among up to 32 evenly spaced keys. It is a lower bound on their distinct values,
/// and about 25 if all differ, so it turns most input away without a branch for each key.
#[inline]
pub(crate) fn distinct_hashes<B: Bits>(keys: &[B]) -> usize {
    let hash = |key: B| key.into().wrapping_mul(GOLDEN_RATIO) >> (u64::BITS - 6);
    keys.iter()
        .step_by(keys.len().div_ceil(2 * MAX_FEW) | 1)
        .fold(0u64, |seen, &key| seen | 1 << hash(key))
        .count_ones() as usize
}
