//! Sorts a bucket of keys alone as 16-bit words, where they are dense and evenly spread.
//!
//! The high half of a key's offset is its bin, so only the low half moves. Bins have a fixed size, so nothing is
//! counted first, and the network sorts neighbouring bins at once, one in each lane.

use std::mem::MaybeUninit;

use super::engine::{Bucket, Engine};
use super::network::{self, MAX_LANES, Prefetcher, Runs};
use super::pass::{scatter, zeroed};
use crate::base::{
    BLOCK, Bits, CACHE_LINE, Codec, Column, Guess, Items, KeyStats, Team, map_into, prefetch_all, vectorized,
};

/// The bins are checked for overflow after this many keys, so there is as much room past the last bin.
const STRETCH: usize = 32 * BLOCK;

/// Bins of one size, each of which takes `1 << low_bits` offsets.
#[derive(Clone, Copy)]
struct Bins {
    memory: Column,
    /// A multiple of those that the network sorts at once.
    count: usize,
    /// The most words in a bin.
    size: usize,
    /// The words from one bin to the next.
    pitch: usize,
    low_bits: u32,
}

impl<C: Codec> Engine<C> {
    /// Sorts `bucket` by the halves of its keys if that suits them, and says whether it did.
    ///
    /// # Safety
    /// As for [`Self::sort_bucket`]. The keys are alone.
    #[inline(never)]
    pub unsafe fn sort_if_halves(self, worker: Team, stats: KeyStats<C::Bits>, bucket: &Bucket) -> bool {
        // Narrower keys are counted instead.
        if size_of::<C::Bits>() <= size_of::<u16>() || !stats.is_canonical() || bucket.is_local {
            return false;
        }
        let Some(bins) = self.plan_bins(worker, stats, bucket.len) else { return false };
        if !worker.may_guess(Guess::EvenBins) {
            return false;
        }
        // SAFETY: the bins were planned for this bucket, in the worker's local buffer, which the bucket is not using.
        unsafe {
            let fits = self.fill_bins(worker, stats, bucket, bins);
            if fits {
                self.empty_bins(worker, stats, bins, bucket.to.keys.room(bucket.len));
            } else {
                worker.guessed_wrong(Guess::EvenBins);
            }
            fits
        }
    }

    /// Bins with room to spare for `len` evenly spread keys, unless they would be too many, too empty or too full.
    fn plan_bins(self, worker: Team, stats: KeyStats<C::Bits>, len: usize) -> Option<Bins> {
        let (span, tuning) = (stats.span(), &self.tuning);
        let wanted = (len / tuning.half_bin).clamp(1, tuning.max_bins) as u64;
        let low_bits = (u64::BITS - (span / wanted).leading_zeros()).min(u16::BITS);
        let used = usize::try_from(span >> low_bits).ok().filter(|&last| last < tuning.max_bins)? + 1;
        let (count, mean) = (used.next_multiple_of(network::narrow_runs_at_once(self.isa)), len / used);
        // The density of floats doubles at each power of two.
        let size = (2 * mean + MAX_LANES).min(tuning.max_leaf / MAX_LANES);
        // An odd number of cache lines spreads the bins over all cache sets.
        let pitch = ((size * size_of::<u16>()).div_ceil(CACHE_LINE) | 1) * CACHE_LINE / size_of::<u16>();
        let words = count * pitch + STRETCH.min(len);
        let room = (words * size_of::<u16>()).div_ceil(size_of::<C::Bits>());
        let suits = mean >= tuning.half_bin / 2 && mean + mean / 4 <= size && len >= MAX_LANES * size;
        let memory = worker.local(room).filter(|_| suits)?.keys.region(0, size_of::<u16>(), words);
        Some(Bins { memory, count, size, pitch, low_bits })
    }

    /// Scatters the low halves to their bins, and says whether they fit. The worker's cursors then hold the counts.
    ///
    /// # Safety
    /// The bins were planned for the bucket, and nothing else is using them or the worker.
    unsafe fn fill_bins(self, worker: Team, stats: KeyStats<C::Bits>, bucket: &Bucket, bins: Bins) -> bool {
        let (Bins { memory, count, size, pitch, low_bits }, codec, shift) = (bins, self.codec, stats.shift());
        let (room, last) = (count * pitch + STRETCH.min(bucket.len), count as u16 - 1);
        let mut to = bucket.to.keys.ptr::<C::Bits>(bucket.len);
        // SAFETY: the memory was planned for `room` words, and each digit is clamped to a bin that has a cursor. A bin
        // that overflows spoils the next ones until that is noticed.
        unsafe {
            let keys = bucket.from.keys.slice::<C::Bits>(bucket.len);
            // The network leaves this padding after the words.
            memory.ptr::<u16>(count * pitch).write_bytes(0xff, count * pitch);
            let cursors = zeroed::<usize>(worker.cursors(0).room(count));
            cursors.iter_mut().enumerate().for_each(|(bin, cursor)| *cursor = bin * pitch);
            for stretch in keys.chunks(STRETCH) {
                for block in stretch.chunks(BLOCK) {
                    // Filling waits on the first cache and emptying would wait on memory, so the output is fetched now.
                    prefetch_all(to, block.len());
                    to = to.wrapping_add(BLOCK);
                    let mut halves = [[MaybeUninit::<u16>::uninit(); BLOCK]; 2];
                    let [digits, lows] = &mut halves;
                    vectorized!(self.isa, {
                        for ((&key, digit), low) in block.iter().zip(digits).zip(lows) {
                            let offset = stats.offset(codec.image(key), shift) as u32;
                            digit.write(((offset >> low_bits) as u16).min(last));
                            low.write((offset & ((1 << low_bits) - 1)) as u16);
                        }
                    });
                    let [digits, lows] = halves.each_ref().map(|half| Column::of(half));
                    scatter::<u16>(digits.slice(block.len()), cursors, Items::alone(lows), Items::alone(memory), room);
                }
                if cursors.iter().enumerate().any(|(bin, &cursor)| cursor > bin * pitch + size) {
                    return false;
                }
            }
            cursors.iter_mut().enumerate().for_each(|(bin, cursor)| *cursor -= bin * pitch);
        }
        true
    }

    /// Sorts the bins, and writes their keys to `to`.
    ///
    /// # Safety
    /// [`Self::fill_bins`] has just succeeded, with as many keys as `to` has room for.
    unsafe fn empty_bins(
        self,
        worker: Team,
        stats: KeyStats<C::Bits>,
        bins: Bins,
        mut to: &mut [MaybeUninit<C::Bits>],
    ) {
        let (codec, shift) = (self.codec, stats.shift());
        // SAFETY: `fill_bins` has left a count for each bin, and nothing is using the worker's words.
        let (counts, [_, sorted, spare]) =
            unsafe { (worker.cursors(0).slice::<usize>(bins.count), worker.words::<u16>()) };
        let lanes = network::narrow_runs_at_once(self.isa);
        for (group, counts) in counts.chunks_exact(lanes).enumerate() {
            let (first, len) = (group * lanes, counts.iter().fold(MAX_LANES, |max, &count| max.max(count)));
            let runs = Runs { count: lanes, len, pitch: bins.pitch };
            // SAFETY: every word of the bins is initialised, and nothing else is using them.
            let words = unsafe {
                let unsorted = bins.memory.skip(first * bins.pitch).room(lanes * bins.pitch);
                &*network::sort_runs(self.isa, unsorted, runs, spare, sorted, Prefetcher::default())
            };
            to = vectorized!(self.isa, {
                for (lane, &count) in counts.iter().enumerate() {
                    let least = stats.image(((first + lane) as u32) << bins.low_bits, shift);
                    let key = |word: u16, _| codec.key(least.wrapping_add(C::Bits::truncate(word.into()) << shift));
                    // Whole vectors spare each bin a scalar tail. The next bin overwrites the surplus.
                    let words = &words[lane * len..];
                    let written = count.next_multiple_of(MAX_LANES).min(words.len()).min(to.len());
                    map_into(&words[..written], to, key);
                    to = &mut to[count..];
                }
                to
            });
        }
    }
}
