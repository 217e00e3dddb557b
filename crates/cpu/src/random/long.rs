//! Permutations too long for a leaf.
//!
//! One pass scatters a row to buckets, in its *home*, which is the output itself if that is wide enough and has no
//! gaps. It reads nothing: the keys are drawn once to be counted, and again to be scattered. A worker then takes each
//! bucket to the leaves. A home of 8-byte items holds records, and one of 4-byte items bare numbers.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::ptr;

use ordina_core::{Numbers, RandpermJob, Result};

use super::Tuning;
use super::generator::{Generator, NO_QUADS};
use super::output::Output;
use super::records::Records;
use crate::base::{
    BLOCK, BufferSizes, Column, Items, MAX_BINS, Region, Regions, Scratch, Team, WorkerLayout, bin_range, blocks,
    counts_to_cursors, load, map_into, vectorized, with_bits,
};
use crate::sort::{network, scatter, zeroed};

/// With this many rows for each thread, threads take whole rows.
const ROWS_PER_THREAD: usize = 4;

/// A worker's buffers.
#[derive(Clone, Copy)]
struct Buffers {
    /// Each of these has room for a bucket's records.
    widened: Column,
    spare: Column,
    /// A leaf's sorted records, and the network's buffers.
    sorted: Column,
    words: [Column; 2],
}

#[derive(Clone, Copy)]
struct Row<'a> {
    format: Records,
    output: Output,
    tuning: &'a Tuning,
    /// The longest bucket that a worker has room for.
    max_bucket: usize,
    buffers: &'a (dyn Fn(Team) -> Buffers + Sync),
}

/// # Safety
/// As for [`super::randperm`].
pub(super) unsafe fn run(job: &RandpermJob, random: Generator, tuning: &Tuning) -> Result<()> {
    let RandpermJob { rows, len, .. } = *job;
    let output = Output::new(job.output, [rows, len], random.isa);
    let (sharers, threads) = (tuning.threads(len), tuning.threads(rows * len));
    let takes_rows = sharers == 1 || rows >= threads * ROWS_PER_THREAD || rows >= sharers * sharers;
    let (workers, homes) = if takes_rows { (threads.min(rows), threads.min(rows)) } else { (sharers, 1) };

    let mean = len >> tuning.digit_bits(len);
    let max_bucket = mean + tuning.deviations * mean.isqrt();
    let mut own = Regions::default();
    let [widened, spare] = [(); 2].map(|()| own.add(max_bucket, size_of::<u64>()));
    let max_leaf = max_bucket.min(tuning.max_leaf);
    let sorted = own.add(max_leaf, size_of::<u64>());
    let words = [(); 2].map(|()| own.add(network::room(max_leaf), size_of::<u32>()));

    let narrowest = Numbers::positions(ptr::null_mut(), len).key.bytes();
    let position_bytes = if len <= tuning.max_in_records { size_of::<u64>() } else { narrowest };
    let is_home = output.column().is_some_and(|column| column.width() >= position_bytes);
    let (layout, mut regions) = (WorkerLayout::new(BufferSizes::default()), Regions::default());
    let [team, memory] = [layout.bytes, own.bytes].map(|bytes| regions.add(workers, bytes));
    let home = regions.add(if is_home { 0 } else { homes * len }, position_bytes);
    let scratch = Scratch::new(regions.bytes)?;
    let (memory, home) = (scratch.column(memory), scratch.column(home));
    let buffers = |worker: Team| {
        let region = |region: Region| region.within(memory.skip(worker.index()));
        Buffers { widened: region(widened), spare: region(spare), sorted: region(sorted), words: words.map(region) }
    };

    let permute = |team: Team, row: usize| {
        let (format, output) = (Records { random, first_item: (row * len) as u64, row_len: len }, output.skip(row, 0));
        let home = output.column().filter(|_| is_home).unwrap_or(home.skip(team.index() * len));
        // SAFETY: the team has this row, its home and its workers' buffers to itself.
        unsafe { Row { format, output, tuning, max_bucket, buffers: &buffers }.permute(team, home) }
    };
    // SAFETY: the scratch was sized for the team.
    let team = unsafe { Team::new(scratch.column(team), &layout, workers) };
    if takes_rows {
        team.run(rows, permute)
    } else {
        (0..rows).for_each(|row| permute(team, row))
    }
    Ok(())
}

/// Adds the bins of `digits` to `counts`.
///
/// # Safety
/// Each digit has a count.
unsafe fn count(digits: &[u16], counts: &mut [usize]) {
    // SAFETY: no digit is past the counts.
    digits.iter().for_each(|&digit| unsafe { *counts.get_unchecked_mut(usize::from(digit)) += 1 });
}

/// Every method needs the row's part of the output, and the memory that it is given, to itself.
impl Row<'_> {
    unsafe fn permute(self, team: Team, home: Column) {
        let len = self.format.row_len;
        let digit_bits = self.tuning.digit_bits(len);
        let ends = &mut [0; MAX_BINS][..1 << digit_bits];

        // SAFETY: each task has its chunk's cursors to itself. They give it its own part of each bucket.
        unsafe {
            team.for_each_chunk(len, |_, chunk, places| {
                let counts = zeroed(team.cursors(chunk).room(1 << digit_bits));
                self.draw(places.clone(), digit_bits, |_, _, digits| count(digits, counts));
                // Otherwise all threads would fault on the same pages at once.
                if team.size() > 1 {
                    home.touch(places);
                }
            });
            counts_to_cursors(team, ends);
            team.for_each_chunk(len, |_, chunk, places| {
                let cursors = team.cursors(chunk).slice_mut(1 << digit_bits);
                self.draw(places, digit_bits, |start, words, digits| {
                    self.scatter_block(start, words, digits, cursors, home)
                });
            });
        }
        // SAFETY: the buckets are disjoint, in the home and in the output.
        team.run(ends.len(), |worker, index| unsafe { self.finish(worker, home, bin_range(ends, index), digit_bits) });
    }

    /// Calls `task` with the start of each block of `places`, its first words, and their top `digit_bits`.
    fn draw(self, places: Range<usize>, digit_bits: u32, mut task: impl FnMut(usize, &[u32], &[u16])) {
        let (Records { random, first_item, .. }, mut quads) = (self.format, NO_QUADS);
        for block in blocks(places) {
            let words = random.first_words(first_item + block.start as u64, block.len(), &mut quads);
            let (digits, digit) =
                (&mut [MaybeUninit::uninit(); BLOCK], move |word: u32, _| (word >> (32 - digit_bits)) as u16);
            task(block.start, words, vectorized!(random.isa, map_into(words, digits, digit)));
        }
    }

    /// Moves the items from `start` on, which have these first words and digits, to where their cursors point.
    unsafe fn scatter_block(self, start: usize, words: &[u32], digits: &[u16], cursors: &mut [usize], home: Column) {
        if home.width() == size_of::<u32>() {
            let [from, to] =
                [Column::indices(home.width()).skip(start), home].map(|payload| Items { keys: Column::NONE, payload });
            // SAFETY: each digit has a cursor, and the home has room for the row, in items as wide as these indices.
            return unsafe { scatter::<()>(digits, cursors, from, to, self.format.row_len) };
        }
        let (shift, mask) = (32 + self.tuning.digit_bits(self.format.row_len), self.format.number_mask());
        let records = &mut [MaybeUninit::uninit(); BLOCK][..];
        let records = vectorized!(
            self.format.random.isa,
            map_into(words, records, |word, at| u64::from(word) << shift & !mask | (start as u64 + u64::from(at)))
        );
        let from = Items::alone(Column::of(records));
        // SAFETY: there is a record and a cursor for each digit, and the home has room for the row's records.
        unsafe { scatter::<u64>(digits, cursors, from, Items::alone(home), self.format.row_len) };
    }

    /// Finishes the bucket at `places`, whose keys share their first `digit_bits`.
    unsafe fn finish(self, worker: Team, home: Column, places: Range<usize>, digit_bits: u32) {
        let (buffers, len, mut records) = ((self.buffers)(worker), places.len(), home.skip(places.start));
        // SAFETY: the home has the bucket's `len` items, and the buffers have room for a bucket that passes the test.
        unsafe {
            if len > self.max_bucket {
                return self.finish_slowly(records, places);
            }
            let all = |records: Column| records.slice_mut::<u64>(len);
            if home.width() < size_of::<u64>() {
                let numbers = records.slice::<u32>(len);
                records = buffers.widened;
                let room = records.room::<u64>(len);
                vectorized!(self.format.random.isa, _ = map_into(numbers, room, |number, _| number.into()));
                self.format.add_word(all(records), 0, 32 + digit_bits);
            }
            if self.format.row_len > self.tuning.one_word_len {
                self.format.add_word(all(records), 1, digit_bits);
            }
            self.sort_bucket(worker, [records, buffers.spare], places, 0);
        }
    }

    /// Finishes records that share their top `used` bits. `spare` has room for as many.
    unsafe fn sort_bucket(self, worker: Team, [records, spare]: [Column; 2], places: Range<usize>, used: u32) {
        let (len, mask) = (places.len(), self.format.number_mask());
        // SAFETY: both columns have `len` records, each digit has a cursor, and a leaf is read before it is written.
        unsafe {
            if len <= self.tuning.max_leaf {
                let Buffers { sorted, words, .. } = (self.buffers)(worker);
                let sorted = self.format.sort(records.slice(len), used, words, sorted.room(len));
                return self.output.skip(0, places.start).write(sorted, mask);
            }
            let digit_bits = self.tuning.digit_bits(len);
            if used + digit_bits > mask.leading_zeros() {
                return self.finish_slowly(records, places);
            }
            let ends = &mut [0; MAX_BINS][..1 << digit_bits];
            let for_each_block = |task: &mut dyn FnMut(usize, &[u16])| {
                for block in blocks(0..len) {
                    let (records, digits) =
                        (&records.slice::<u64>(len)[block.clone()], &mut [MaybeUninit::uninit(); BLOCK][..]);
                    let digit = move |record: u64, _| (record << used >> (u64::BITS - digit_bits)) as u16;
                    task(block.start, vectorized!(self.format.random.isa, map_into(records, digits, digit)));
                }
            };
            let counts = zeroed(worker.cursors(0).room(ends.len()));
            for_each_block(&mut |_, digits| count(digits, counts));
            counts_to_cursors(worker, ends);
            let cursors = worker.cursors(0).slice_mut(ends.len());
            for_each_block(&mut |start, digits| {
                scatter::<u64>(digits, cursors, Items::alone(records.skip(start)), Items::alone(spare), len)
            });
            for Range { start, end } in (0..ends.len()).map(|index| bin_range(ends, index)) {
                let part = places.start + start..places.start + end;
                self.sort_bucket(worker, [spare.skip(start), records.skip(start)], part, used + digit_bits);
            }
        }
    }

    /// The fallback for a bucket that is improbably long, or whose records are all alike. It needs no other memory.
    #[cold]
    unsafe fn finish_slowly(self, records: Column, places: Range<usize>) {
        // SAFETY: there is a record for each of `places`. Each block is copied before its part of the output is
        // written.
        unsafe {
            with_bits!(records.width(), T => {
                self.format.sort_slowly(records.slice_mut::<T>(places.len()))
            });
            for block in blocks(0..places.len()) {
                let copy = &mut [0; BLOCK][..block.len()];
                load(self.format.random.isa, records.skip(block.start), copy);
                self.output.skip(0, places.start + block.start).write(copy, self.format.number_mask());
            }
        }
    }
}
