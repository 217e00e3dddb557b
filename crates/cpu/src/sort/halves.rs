//! Sorts a bucket of keys alone as 16-bit words, where they are dense and evenly spread.
//!
//! The high half of a key's offset is its bin, so only the low half moves. Bins have a fixed size, so nothing is
//! counted first, and the network sorts neighbouring bins at once, one in each lane.

use std::mem::MaybeUninit;

use super::digit::sample_position;
use super::distribute::{Cursor, distribute};
use super::engine::{Bucket, Engine};
use super::network::{self, MAX_LANES, Prefetcher, Runs};
use crate::base::{BLOCK, Bits, CACHE_LINE, Codec, Column, Guess, KeyStats, MAX_BINS, Team, map_into, vectorized};

/// Keys are uneven if one of this many equal parts of their range has too many of a sample of this size.
const CELLS: usize = 8;
const SAMPLE: usize = 256;
const MAX_CELL: usize = SAMPLE / CELLS * 13 / 8;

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
        // SAFETY: the bucket has `len` keys, which are not borrowed once they are being sorted.
        if !self.look_even(stats, unsafe { bucket.from.keys.slice(bucket.len) }) || !worker.may_guess(Guess::EvenBins) {
            return false;
        }
        let cursors = &mut [Cursor::new(0, 0); MAX_BINS][..bins.count];
        // SAFETY: the bins were planned for this bucket, in the worker's local buffer, which the bucket is not using.
        unsafe {
            let fits = self.fill_bins(stats, bucket, bins, cursors);
            if fits {
                self.empty_bins(worker, stats, bins, cursors, bucket.to.keys.room(bucket.len));
            } else {
                worker.guessed_wrong(Guess::EvenBins);
            }
            fits
        }
    }

    fn look_even(self, stats: KeyStats<C::Bits>, keys: &[C::Bits]) -> bool {
        let (mut cells, cell) = ([0; CELLS], stats.span() / CELLS as u64 + 1);
        for index in 0..SAMPLE {
            let image = self.codec.image(keys[sample_position(index, keys.len() / SAMPLE)]);
            cells[((stats.offset(image, stats.shift()) / cell) as usize).min(CELLS - 1)] += 1;
        }
        cells.iter().all(|&count| count <= MAX_CELL)
    }

    /// Bins with room to spare for `len` evenly spread keys, unless they would be too many, too empty or too full.
    fn plan_bins(self, worker: Team, stats: KeyStats<C::Bits>, len: usize) -> Option<Bins> {
        let (span, tuning) = (stats.span(), &self.tuning);
        let wanted =
            (len / tuning.half_bin).min(tuning.cached_bins).max(len / (2 * tuning.half_bin)).clamp(1, tuning.max_bins)
                as u64;
        let low_bits = (u64::BITS - (span / wanted).leading_zeros()).min(u16::BITS);
        let used = usize::try_from(span >> low_bits).ok().filter(|&last| last < tuning.max_bins)? + 1;
        let (count, mean) = (used.next_multiple_of(network::narrow_runs_at_once(self.isa)), len / used);
        // The density of floats doubles at each power of two.
        let size = (2 * mean + MAX_LANES).min(tuning.max_leaf / MAX_LANES);
        // An odd number of cache lines spreads the bins over all cache sets.
        let pitch = (((size + 1) * size_of::<u16>()).div_ceil(CACHE_LINE) | 1) * CACHE_LINE / size_of::<u16>();
        let words = count * pitch;
        let room = (words * size_of::<u16>()).div_ceil(size_of::<C::Bits>());
        let suits = mean >= tuning.half_bin / 2 && mean + mean / 4 <= size && len >= MAX_LANES * size;
        let memory = worker.local(room).filter(|_| suits)?.keys.region(0, size_of::<u16>(), words);
        Some(Bins { memory, count, size, pitch, low_bits })
    }

    /// Scatters the low halves to their bins, and says whether they fit.
    ///
    /// # Safety
    /// The bins were planned for the bucket, and nothing else is using them. There is a cursor for each.
    unsafe fn fill_bins(self, stats: KeyStats<C::Bits>, bucket: &Bucket, bins: Bins, cursors: &mut [Cursor]) -> bool {
        let (Bins { memory, count, size, pitch, low_bits }, codec, shift) = (bins, self.codec, stats.shift());
        let (&Bucket { len, from, to, .. }, last, mut fits) = (bucket, count as u16 - 1, true);
        let empty = |bin: usize| Cursor::new(bin * pitch, size + 1);
        cursors.iter_mut().enumerate().for_each(|(bin, cursor)| *cursor = empty(bin));
        // In place, the keys that follow are most often the next bucket's.
        let ahead = if to.keys == from.keys { from.keys.skip(len) } else { to.keys };
        // SAFETY: each digit is clamped to a bin, whose cursor starts again before it leaves that bin's words.
        unsafe {
            let words = memory.ptr::<u16>(count * pitch);
            // The network leaves this padding after the words.
            words.write_bytes(0xff, count * pitch);
            for (index, block) in from.keys.slice::<C::Bits>(len).chunks(BLOCK).enumerate() {
                let mut halves = [[MaybeUninit::<u16>::uninit(); BLOCK]; 2];
                let [digits, lows] = &mut halves;
                vectorized!(self.isa, {
                    for ((&key, digit), low) in block.iter().zip(digits).zip(lows) {
                        let offset = stats.offset(codec.image(key), shift) as u32;
                        digit.write(((offset >> low_bits) as u16).min(last));
                        low.write((offset & ((1 << low_bits) - 1)) as u16);
                    }
                });
                let [digits, lows] = halves.each_ref().map(|half| Column::of(half).slice::<u16>(block.len()));
                distribute(digits, lows.as_ptr(), cursors, words, ahead.skip(index * BLOCK), &mut |bin| {
                    fits = false;
                    empty(bin)
                });
                if !fits {
                    break;
                }
            }
        }
        fits
    }

    /// Sorts the bins, and writes their keys to `to`.
    ///
    /// # Safety
    /// [`Self::fill_bins`] has just succeeded with these cursors, and as many keys as `to` has room for.
    unsafe fn empty_bins(
        self,
        worker: Team,
        stats: KeyStats<C::Bits>,
        bins: Bins,
        cursors: &[Cursor],
        mut to: &mut [MaybeUninit<C::Bits>],
    ) {
        let (codec, shift) = (self.codec, stats.shift());
        // SAFETY: nothing is using the worker's words.
        let [_, sorted, spare] = unsafe { worker.words::<u16>() };
        let lanes = network::narrow_runs_at_once(self.isa);
        for (group, cursors) in cursors.chunks_exact(lanes).enumerate() {
            let first = group * lanes;
            let counts = (first..).zip(cursors).map(move |(bin, cursor)| cursor.place() - bin * bins.pitch);
            let len = counts.clone().fold(MAX_LANES, usize::max);
            let runs = Runs { count: lanes, len, pitch: bins.pitch };
            // SAFETY: every word of the bins is initialised, and nothing else is using them.
            let words = unsafe {
                let unsorted = bins.memory.skip(first * bins.pitch).room(lanes * bins.pitch);
                &*network::sort_runs(self.isa, unsorted, runs, spare, sorted, Prefetcher::default())
            };
            to = vectorized!(self.isa, {
                for (lane, count) in counts.enumerate() {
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
