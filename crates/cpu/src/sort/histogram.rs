//! Sorts keys alone by counting them, where their range is narrow. No key moves: the output is written from the counts.

use std::mem::MaybeUninit;

use super::digit::Digit;
use super::engine::{Bucket, Engine};
use super::pass::{add_copies, zeroed};
use super::tuning::MAX_COUNTERS;
use crate::base::{Bits, Codec, Column, KeyStats, MAX_BINS, Team, vectorized};

/// Each run is started with a store of this many bytes, whatever its length, so that short runs cost no branch.
const RUN_BYTES: usize = 32;

const BYTE_VALUES: usize = 1 << u8::BITS;

/// Each byte of a word has a histogram of its own, so that equal neighbours do not wait for each other.
pub(crate) const BYTE_COUNTERS: usize = size_of::<u64>() * BYTE_VALUES;

/// The keys in each bin.
#[derive(Clone, Copy)]
struct Counts<'a> {
    last_round: &'a [u32],
    /// It is empty if there was one round.
    earlier: &'a [usize],
}

impl Counts<'_> {
    #[inline(always)]
    fn of(self, bin: usize) -> usize {
        self.last_round[bin] as usize + self.earlier.get(bin).unwrap_or(&0)
    }
}

impl<C: Codec> Engine<C> {
    /// Sorts `len` keys with a counter for each image in `stats`. They all come out canonical.
    ///
    /// # Safety
    /// Both columns have `len` keys, and `stats` spans fewer images than that or [`MAX_COUNTERS`]. `to` is `from` or
    /// overlaps nothing in use.
    pub unsafe fn sort_by_histogram(self, team: Team, stats: KeyStats<C::Bits>, from: Column, to: Column, len: usize) {
        let digit = Digit::exact(stats);
        // SAFETY: a worker of a sort this long has a counter for each image, and the counts add up to `len`.
        unsafe {
            let count = |worker, keys: &[C::Bits]| _ = self.histogram(worker, &digit, keys, false);
            let counts = self.count_together(team, from.slice(len), digit.bins, count);
            // With about one key to a bin, the loop over the bins is a third of the sort.
            if counts.earlier.is_empty() {
                self.write_images(team, stats, counts.last_round.iter().map(|&count| count as usize), to, len);
            } else {
                self.write_images(team, stats, (0..digit.bins).map(|bin| counts.of(bin)), to, len);
            }
        }
    }

    /// Sorts many 8- or 16-bit integers alone by counting them as they are, which spares measuring and mapping them.
    /// Says whether it did. On Ice Lake, 1.5 million u8 take 0.38 ns each so, and 0.56 if they are measured first.
    ///
    /// # Safety
    /// As for [`Self::sort_bucket`].
    pub unsafe fn sort_if_small_integers(self, team: Team, &Bucket { len, from, to, .. }: &Bucket) -> bool {
        let (codec, is_byte) = (self.codec, size_of::<C::Bits>() == 1);
        let (values, counters) = if is_byte { (BYTE_VALUES, BYTE_COUNTERS) } else { (MAX_COUNTERS, MAX_COUNTERS) };
        let is_whole =
            size_of::<C::Bits>() <= size_of::<u16>() && codec.non_canonical_bits(C::Bits::MAX) == C::Bits::ZERO;
        if !is_whole || from.has_payload() || len < counters {
            return false;
        }
        // SAFETY: the bucket has `len` keys of the tested width, and a worker of so long a sort has the counters.
        unsafe {
            let keys = from.keys.slice::<C::Bits>(len);
            // A narrow range is counted faster in several histograms, which only bytes or a measured one have room for.
            if !is_byte {
                let probes = self.probe(keys).map(|key| codec.image(key).into());
                if probes[probes.len() - 1] - probes[0] < MAX_BINS as u64 / 2 {
                    return false;
                }
            }
            let counts = self.count_together(team, keys, values, |worker, keys| {
                let counts = zeroed(&mut worker.counts()[..counters]);
                if is_byte {
                    count_bytes(std::slice::from_raw_parts(keys.as_ptr().cast(), keys.len()), counts);
                } else {
                    count_halves(std::slice::from_raw_parts(keys.as_ptr().cast(), keys.len()), counts);
                }
            });
            let keys = (0..values as u64).map(move |image| codec.key(C::Bits::truncate(image)));
            self.write_runs(team, keys.map(|key| (key, counts.of(key.into() as usize))), to.keys, len);
        }
        true
    }

    /// Counts any number of `keys`, in rounds that 32-bit counters can hold.
    ///
    /// # Safety
    /// `count` leaves `bins` counts at the start of its worker's counts, and nothing else is using the team.
    unsafe fn count_together<'a>(
        self,
        team: Team<'a>,
        keys: &[C::Bits],
        bins: usize,
        count: impl Fn(Team<'a>, &[C::Bits]) + Sync,
    ) -> Counts<'a> {
        let (earlier, last) = keys.split_at((keys.len() - 1) / self.tuning.max_counted * self.tuning.max_counted);
        // SAFETY: a worker of a sort that takes several rounds has totals, and each round's counts are used up before
        // the next.
        unsafe {
            let totals = zeroed(&mut team.totals()[..if earlier.is_empty() { 0 } else { bins }]);
            for keys in earlier.chunks(self.tuning.max_counted) {
                let counts = self.count_round(team, keys, bins, &count);
                totals.iter_mut().zip(counts).for_each(|(total, &count)| *total += count as usize);
            }
            Counts { last_round: self.count_round(team, last, bins, &count), earlier: totals }
        }
    }

    /// Shares `keys` among workers, and returns the sum of their histograms.
    ///
    /// # Safety
    /// As for [`Self::count_together`], and there are fewer than 2^32 keys.
    unsafe fn count_round<'a>(
        self,
        team: Team<'a>,
        keys: &[C::Bits],
        bins: usize,
        count: &(dyn Fn(Team<'a>, &[C::Bits]) + Sync),
    ) -> &'a [u32] {
        let len = keys.len();
        // One worker adds up the histograms, so each must be worth that.
        let counters = team.at_most(len / (4 * bins)).at_most(self.tuning.counters(len));
        let share = len.div_ceil(counters.size());
        // Task `index` alone uses the memory of worker `index`.
        counters.run(counters.size(), |_, index| {
            count(counters.worker(index), &keys[(index * share).min(len)..((index + 1) * share).min(len)]);
        });
        // SAFETY: `count` has initialised `bins` of each worker's counts, which are borrowed once.
        let counts = |index| unsafe {
            std::slice::from_raw_parts_mut(counters.worker(index).counts()[..bins].as_mut_ptr().cast::<u32>(), bins)
        };
        let total = counts(0);
        for index in 1..counters.size() {
            add_copies(total, counts(index));
        }
        total
    }

    /// Writes the canonical key of each image in `stats` as often as `counts` says.
    ///
    /// # Safety
    /// As for [`Self::write_runs`].
    pub unsafe fn write_images(
        self,
        team: Team,
        stats: KeyStats<C::Bits>,
        counts: impl Iterator<Item = usize> + Clone + Sync,
        to: Column,
        len: usize,
    ) {
        let (codec, shift) = (self.codec, stats.shift());
        let runs = counts.enumerate().map(move |(offset, count)| (codec.key(stats.image(offset as u32, shift)), count));
        // SAFETY: the runs keep their `counts`, which add up to the `len` keys that `to` has room for.
        unsafe { self.write_runs(team, runs, to, len) }
    }

    /// Writes each key of `runs` as often as its count says.
    ///
    /// # Safety
    /// `to` has room for `len` keys, which is the sum of the counts, and nothing else is using it.
    pub unsafe fn write_runs(
        self,
        team: Team,
        runs: impl Iterator<Item = (C::Bits, usize)> + Clone + Sync,
        to: Column,
        len: usize,
    ) {
        if !to.has_memory() {
            return;
        }
        team.at_most(self.tuning.scanners(len * to.width())).for_each_chunk(len, |_, _, range| {
            // SAFETY: `to` has room for `len` keys, and each task has its own range of them.
            let room = unsafe { to.skip(range.start).room(range.len()) };
            let runs = runs.clone();
            vectorized!(self.isa, expand(runs, range.start, room));
        });
    }
}

/// Leaves the count of each value at the start of `counts`, which are [`BYTE_COUNTERS`] zeros.
///
/// Loads and stores set the pace, so the bytes are read a word at a time, which takes a fifth less than singly.
#[inline(never)]
fn count_bytes(bytes: &[u8], counts: &mut [u32]) {
    let (ways, _) = counts[..BYTE_COUNTERS].as_chunks_mut::<BYTE_VALUES>();
    let (words, rest) = bytes.as_chunks();
    for word in words {
        let word = u64::from_le_bytes(*word);
        ways.iter_mut().enumerate().for_each(|(way, counts)| counts[usize::from((word >> (8 * way)) as u8)] += 1);
    }
    rest.iter().for_each(|&byte| ways[0][usize::from(byte)] += 1);
    let (total, copies) = counts.split_at_mut(BYTE_VALUES);
    add_copies(total, copies);
}

/// Adds each value's count to `counts`. Reading a word at a time takes a tenth off here too.
///
/// Counters of 8 or 16 bits, which carry into these, fit the cache better but are slower on all but scattered keys.
#[inline(never)]
fn count_halves(halves: &[u16], counts: &mut [u32]) {
    let counts = &mut counts[..MAX_COUNTERS];
    // SAFETY: any bits are a valid word.
    let (first, words, last) = unsafe { halves.align_to::<u64>() };
    for word in words.iter().copied() {
        (0..4).for_each(|half| counts[usize::from((word >> (16 * half)) as u16)] += 1);
    }
    first.iter().chain(last).for_each(|&half| counts[usize::from(half)] += 1);
}

/// Fills `room` with the keys of `runs`, less the first `skipped`.
#[inline(always)]
fn expand<B: Bits>(mut runs: impl Iterator<Item = (B, usize)>, skipped: usize, room: &mut [MaybeUninit<B>]) {
    let lanes = RUN_BYTES / size_of::<B>();
    let (mut key, mut end) = (B::ZERO, 0);
    while end <= skipped {
        let Some((next, count)) = runs.next() else { return };
        (key, end) = (next, end + count);
    }
    let (mut at, mut end) = (0, end - skipped);
    while end + lanes <= room.len() {
        loop {
            room[at..at + lanes].fill(MaybeUninit::new(key));
            at += lanes;
            if at >= end {
                break;
            }
        }
        let Some((next, count)) = runs.next() else { return };
        (key, at, end) = (next, end, end + count);
    }
    while at < room.len() {
        let stop = end.min(room.len());
        room[at..stop].fill(MaybeUninit::new(key));
        let Some((next, count)) = runs.next() else { return };
        (key, at, end) = (next, end, end + count);
    }
}
