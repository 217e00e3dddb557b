//! A radix pass in place, for keys alone that do not fit the cache. It counts nothing first, and touches little scratch.
//!
//! The scheme is that of IPS⁴o (Axtmann, Witt, Ferizovic and Sanders, 2017). Each worker reads a *stripe* of the keys
//! into a small buffer for each bin, and writes full *blocks* back over what it has read. The blocks then change places,
//! and what is left in the buffers fills the gaps.
//!
//! Here every block keeps its rank within its *piece*, which is what one stripe gives to one bin. So the bins whose ties
//! can be told apart, such as that of `0.0` and `-0.0`, stay in input order.
//!
//! On two cores of Ice Lake, 2^24 u32 take 2.4 ns each so, and 2.9 if the pass counts them first.

use std::mem::MaybeUninit;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Release};

use super::digit::Digit;
use super::distribute::{Cursor, distribute};
use super::engine::{Bucket, Engine};
use super::pass::zeroed;
use crate::base::{
    BLOCK, Bits, CACHE_LINE, Codec, Column, Cursors, InstructionSet, MAX_BINS, Team, counts_to_cursors, prefetch_far,
    vectorized,
};

/// The longest block. On Ice Lake, u32 change places in 0.5 ns each in such blocks, and 1.0 in a quarter of the size.
pub(crate) const MAX_BLOCK_BYTES: usize = 2048;

/// With more workers, memory bandwidth is the limit, and a pass that counts first writes the keys once instead of twice.
/// On 16 Xeon cores, that takes 6% off a sort of 2^24 keys into another array.
const MAX_WORKERS_OUT_OF_PLACE: usize = 8;

/// A slot's entry is its block's rank times [`MAX_BINS`] plus its bin, or one of these.
const EMPTY: u32 = u32::MAX;
const BEING_READ: u32 = u32::MAX - 1;

/// Where the keys of a pass are. Slot `n` is the `n`-th `block` of `home`.
#[derive(Clone, Copy)]
struct Blocks<'a> {
    /// Worker `n` holds the entries of stripe `n` in its counts.
    team: Team<'a>,
    home: Column,
    /// For each piece, its first block and then the one that is being filled. The first has no slot, because a piece
    /// that starts within one slot and ends within another is a slot short.
    buffers: Column,
    bins: usize,
    block: usize,
    slots_per_stripe: usize,
}

impl<C: Codec> Engine<C> {
    /// [`Self::radix_pass`] by blocks, if that suits `bucket`. Returns the bucket with the keys in its `next`.
    ///
    /// # Safety
    /// As for [`Self::sort_bucket`], and `ends` has an item for each bin.
    #[inline(never)]
    pub unsafe fn block_pass(
        self,
        team: Team,
        digit: &Digit<C::Bits>,
        bucket: Bucket,
        ends: &mut [usize],
    ) -> Option<Bucket> {
        let Bucket { len, from, next, after, .. } = bucket;
        let is_wide = size_of::<C::Bits>() > size_of::<u16>();
        if !self.tuning.avoids_scatter || !is_wide || from.has_payload() || len <= self.tuning.cached {
            return None;
        }
        let is_in_place = from.keys == after.keys;
        if !is_in_place && team.size() > MAX_WORKERS_OUT_OF_PLACE {
            return None;
        }
        let (team, share) = (team.with_chunks(1), len.div_ceil(team.size()));
        let block = self.tuning.block_len(share, digit.bins, size_of::<C::Bits>())?;
        let (home, spare) = if is_in_place { (from, next) } else { (next, after) };
        let slots_per_stripe = share.div_ceil(block);
        let blocks = Blocks { team, home: home.keys, buffers: spare.keys, bins: digit.bins, block, slots_per_stripe };
        // SAFETY: nothing is using the team, and only the length is read.
        let max_slots = unsafe { team.counts() }.len().min(BEING_READ as usize / MAX_BINS);
        if slots_per_stripe > max_slots || team.size() * digit.bins * blocks.pitch() > len {
            return None;
        }
        let has_order = self.bins_with_order(digit);
        // SAFETY: the test above proves room for the entries and the buffers. Each step has ended before the next
        // starts, and gives every stripe to one task.
        unsafe {
            team.run(team.size(), |worker, stripe| self.fill_blocks(worker, digit, blocks, stripe, from.keys, len));
            counts_to_cursors(team, ends);
            team.run(team.size(), |_, stripe| blocks.permute(self.isa, stripe));
            team.run(team.size(), |_, stripe| blocks.close_gaps(stripe, &has_order));
        }
        Some(Bucket { next: home, after: spare, ..bucket })
    }

    /// Tells the bins in which ties may differ in their bits.
    fn bins_with_order(self, digit: &Digit<C::Bits>) -> impl Fn(usize) -> bool + Sync {
        // As floats, these are `-0.0` and a NaN.
        let (corners, mut buffer) = ([C::Bits::TOP, C::Bits::MAX], [MaybeUninit::uninit(); 2]);
        let bins = self.digits(digit, &corners, &mut buffer);
        let (bins, images) = ([bins[0], bins[1]], self.non_canonical_among(corners.into_iter()));
        move |bin| images.is_none_or(|images| images != [None; 2] && bins.contains(&(bin as u16)))
    }

    /// Reads one stripe of the `len` `keys`, and leaves the length of each of its pieces in its cursors.
    ///
    /// # Safety
    /// Nothing else is using the worker's digits, or the stripe's slots, entries, buffers and cursors.
    unsafe fn fill_blocks(
        self,
        worker: Team,
        digit: &Digit<C::Bits>,
        blocks: Blocks,
        stripe: usize,
        keys: Column,
        len: usize,
    ) {
        let Blocks { team, home, bins, block, slots_per_stripe, .. } = blocks;
        let (first_slot, pitch) = (stripe * slots_per_stripe, blocks.pitch());
        let end = len.min((first_slot + slots_per_stripe) * block);
        // SAFETY: each digit has a cursor, which stays within its buffer. A block holds only keys that have been read,
        // so its slot is in the stripe and ends before the next key.
        unsafe {
            let entries = &mut team.worker(stripe).counts()[..slots_per_stripe];
            let (ranks, mut written) = (zeroed::<usize>(team.cursors(stripe).room(bins)), 0);
            let buffers = blocks.buffer(stripe, 0).ptr::<C::Bits>(bins * pitch);
            let mut cursors = [Cursor::new(0, 0); MAX_BINS];
            (0..bins).for_each(|bin| cursors[bin] = Cursor::new(bin * pitch, 2 * block));
            let mut flush = |bin: usize| {
                let (full, slot) = (bin * pitch + block, home.skip((first_slot + written) * block));
                slot.ptr::<C::Bits>(block).copy_from_nonoverlapping(buffers.add(full), block);
                entries[written].write((ranks[bin] * MAX_BINS + bin) as u32);
                (ranks[bin], written) = (ranks[bin] + 1, written + 1);
                Cursor::new(full, block)
            };
            for start in (first_slot * block..end).step_by(BLOCK) {
                let (keys, count) = (keys.skip(start), BLOCK.min(end - start));
                let digits = self.digits(digit, keys.slice(count), worker.digits());
                distribute(digits, keys.ptr(count), &mut cursors, buffers, keys.skip(4 * BLOCK), &mut flush);
            }
            entries[written..].fill(MaybeUninit::new(EMPTY));
            for (bin, (len, cursor)) in ranks.iter_mut().zip(cursors).enumerate() {
                *len = *len * block + cursor.place() - bin * pitch;
            }
        }
    }
}

impl<'a> Blocks<'a> {
    /// The keys from one buffer to the next. An odd number of cache lines spreads them over all cache sets.
    fn pitch(self) -> usize {
        2 * self.block + CACHE_LINE / self.home.width()
    }

    fn buffer(self, stripe: usize, bin: usize) -> Column {
        self.buffers.skip((stripe * self.bins + bin) * self.pitch())
    }

    /// The slot for the first block that a piece from `start` on has written.
    fn first_slot(self, start: usize) -> usize {
        start / self.block + 1
    }

    /// Takes the block that has not yet left `slot`, if there is one. `read` gets its destination, which is returned.
    ///
    /// # Safety
    /// Every stripe's entries and cursors are set, and only this method writes them.
    #[inline(always)]
    unsafe fn take(self, slot: usize, read: impl FnOnce(usize)) -> Option<usize> {
        let stripe = slot / self.slots_per_stripe;
        // SAFETY: the slot's entry is initialised, and is accessed only as an atomic.
        let entry = unsafe { &*self.team.worker(stripe).shared_counts().at::<AtomicU32>(slot % self.slots_per_stripe) };
        loop {
            match entry.fetch_update(Acquire, Acquire, |entry| (entry < BEING_READ).then_some(BEING_READ)) {
                Ok(block) => {
                    let (rank, bin) = (block as usize / MAX_BINS, block as usize % MAX_BINS);
                    // SAFETY: the stripe has a cursor for each bin, which nothing writes now.
                    let destination = self.first_slot(unsafe { *self.team.cursors(stripe).at(bin) }) + rank;
                    read(destination);
                    entry.store(EMPTY, Release);
                    return Some(destination);
                }
                Err(EMPTY) => return None,
                Err(_) => std::thread::yield_now(),
            }
        }
    }

    /// Sends each block of `stripe` to its destination, then the block that was there, and so on.
    ///
    /// # Safety
    /// As for [`Self::take`].
    #[inline(never)]
    unsafe fn permute(self, isa: InstructionSet, stripe: usize) {
        type Line = [u8; CACHE_LINE];
        let lines = self.block * self.home.width() / CACHE_LINE;
        let at = move |slot: usize| self.home.skip(slot * self.block).ptr::<Line>(lines);
        let mut held = [MaybeUninit::<Line>::uninit(); MAX_BLOCK_BYTES / CACHE_LINE];
        let held = held[..lines].as_mut_ptr().cast::<Line>();
        // SAFETY: one task alone takes a slot's block, and one block alone has the slot for its destination. That is
        // written by the task that takes the slot, or once the slot is empty.
        vectorized!(isa, unsafe {
            for slot in stripe * self.slots_per_stripe..(stripe + 1) * self.slots_per_stripe {
                let Some(mut to) = self.take(slot, |_| held.copy_from_nonoverlapping(at(slot), lines)) else {
                    continue;
                };
                let swap = |slot: *mut Line, next: *mut Line| {
                    for line in 0..lines {
                        prefetch_far(next.add(line));
                        held.add(line).write(slot.add(line).replace(held.add(line).read()));
                    }
                };
                while let Some(next) = self.take(to, |next| swap(at(to), at(next))) {
                    to = next;
                }
                at(to).copy_from_nonoverlapping(held, lines);
            }
        });
    }

    /// Completes each piece of `stripe` from its buffer. Its blocks move only if its bin `has_order`.
    ///
    /// # Safety
    /// Every block is in its destination, and nothing else is using the stripe's pieces, buffers or cursors.
    unsafe fn close_gaps(self, stripe: usize, has_order: &dyn Fn(usize) -> bool) {
        let (Self { home, block, .. }, width) = (self, self.home.width());
        // SAFETY: a piece's slots lie within it, and its buffer holds the keys that they lack.
        unsafe {
            let Cursors { next: starts, limits } = Cursors::of(self.team, stripe, self.bins);
            for (bin, (&start, &end)) in starts.iter().zip(limits).enumerate() {
                let in_slots = ((end - start) / block).saturating_sub(1) * block;
                let (buffer, buffered) = (self.buffer(stripe, bin), end - start - in_slots);
                let gap = self.first_slot(start) * block - start;
                let before = if has_order(bin) { block } else { gap }.min(buffered);
                if before != gap {
                    let [from, to] = [gap, before].map(|offset| home.skip(start + offset).ptr::<u8>(in_slots * width));
                    to.copy_from(from, in_slots * width);
                }
                buffer.copy(home.skip(start), before);
                buffer.skip(before).copy(home.skip(start + before + in_slots), buffered - before);
            }
        }
    }
}
