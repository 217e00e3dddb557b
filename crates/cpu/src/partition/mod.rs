//! The three-way partition. One pass tests the items and keeps a bit for each in each part. Once the chunks' counts
//! are summed, another moves the items.
//!
//! So every test runs once, and a closure that changes its mind, or a mask that is being written, cannot make the
//! counts and the moves disagree.

mod classifier;

use std::ops::Range;

use ordina_core::{IndexType, PartitionJob, Parts, Result};

use self::classifier::Classifier;
use crate::base::{
    Chunk, Classes, Column, Compressor, Counts, InstructionSet, Regions, Scratch, Team, WORD, flatten, pool_size,
    vectorized,
};
use crate::sort::Tuning;

/// Threads take items in chunks of this size.
const CHUNK_BYTES: usize = 64 << 10;
/// A thread on its own tests and moves this much at a time, while it fetches the next. That hides most of the wait for
/// memory: 2^26 u32 take a fifth less time.
const LONE_CHUNK_BYTES: usize = 16 << 10;
/// How far ahead threads that share the work prefetch, which is mostly within their own chunks.
const READ_AHEAD_BYTES: usize = 4 << 10;
/// Separate parts need no totals, so each thread tests this many chunks and moves them while they are in its cache.
const CHUNKS_PER_ROUND: usize = 16;

struct Partitioner<'a> {
    tests: [Classifier<'a>; 2],
    isa: InstructionSet,
    compressor: Compressor,
    items: Column,
    parts: [Column; 3],
    indices: Option<Column>,
    chunk_len: usize,
    /// For the words and the chunks of one round.
    classes: Column,
    counts: Column,
}

/// # Safety
/// As for [`crate::partition3`].
pub(crate) unsafe fn run(job: &PartitionJob<'_>, isa: InstructionSet) -> Result<()> {
    let (mut job, len, item_bytes) = (job.clone(), job.len, job.items.item_bytes);
    let max_workers = Tuning::new(item_bytes, 0).workers(len);
    let team = Team::without_memory(if max_workers > 1 { pool_size().min(max_workers) } else { 1 });
    let (chunk_bytes, round_chunks, read_ahead) = match team.size() {
        1 => (LONE_CHUNK_BYTES, 1, LONE_CHUNK_BYTES),
        size => (CHUNK_BYTES, size * CHUNKS_PER_ROUND, READ_AHEAD_BYTES),
    };
    let chunk_len = (chunk_bytes / item_bytes).max(1).next_multiple_of(WORD);
    let is_joined = matches!(job.parts, Parts::Joined { .. });
    let round_len = if is_joined { len } else { len.min(round_chunks * chunk_len) };

    let mut regions = Regions::default();
    let classes = regions.add(round_len.div_ceil(WORD), size_of::<Classes>());
    let counts = regions.add(round_len.div_ceil(chunk_len), size_of::<Counts>());
    let strided = job.streams_mut().filter(|array| !array.has_contiguous_rows());
    let copies: Vec<_> = strided.map(|array| (regions.add(len, array.item_bytes), array)).collect();
    let scratch = Scratch::new(regions.bytes)?;
    for (region, array) in copies {
        // SAFETY: the array is one of the job's, with `len` items, and the region was sized for them.
        *array = unsafe { flatten(team, array, len, scratch.column(region)) };
    }
    // SAFETY: the job's arrays are valid, and the masks are now contiguous.
    let [first, second] = job.tests.each_ref().map(|test| unsafe { Classifier::new(test, job.key, isa) });

    let (parts, indices) = match job.parts {
        Parts::Joined { values, indices } => ([values; 3], indices),
        Parts::Separate(parts) => (parts, None),
    };
    let partitioner = Partitioner {
        tests: [first?, second?],
        isa,
        compressor: Compressor::new(item_bytes, read_ahead, isa),
        items: Column::new(job.items.address, item_bytes, len),
        parts: parts.map(|part| Column::new(part, item_bytes, len)),
        indices: indices.map(|indices| Column::new(indices, job.index.bytes(), len)),
        chunk_len,
        classes: scratch.column(classes),
        counts: scratch.column(counts),
    };
    let mut totals = [0; 3];
    // SAFETY: the scratch has room for a round, and joined parts take only one. The job's counts are three indices.
    unsafe {
        for start in (0..len).step_by(round_len.max(1)) {
            partitioner.partition_round(team, start..len.min(start + round_len), is_joined, &mut totals);
        }
        match job.index {
            IndexType::I32 | IndexType::U32 => job.counts.cast::<[u32; 3]>().write(totals.map(|total| total as u32)),
            IndexType::I64 => job.counts.cast::<[i64; 3]>().write(totals.map(|total| total as i64)),
        }
    }
    Ok(())
}

impl Partitioner<'_> {
    /// Moves the items of `round` to their parts, which have `totals` so far.
    ///
    /// # Safety
    /// The arrays are valid, and the scratch has room for the round. If the parts are joined, it is all the items.
    unsafe fn partition_round(&self, team: Team, round: Range<usize>, is_joined: bool, totals: &mut Counts) {
        let chunks = round.len().div_ceil(self.chunk_len);
        let chunk = |index: usize| {
            let start = round.start + index * self.chunk_len;
            (start..round.end.min(start + self.chunk_len), self.classes.skip(index * self.chunk_len / WORD))
        };
        let counts = |index: usize| self.counts.skip(index).ptr::<Counts>(1);
        // SAFETY: each chunk lies within the round, and each task has its chunk's classes and counts to itself.
        team.run(chunks, |_, index| unsafe {
            let (range, classes) = chunk(index);
            counts(index).write(self.classify(range, classes));
        });

        let before = *totals;
        for index in 0..chunks {
            // SAFETY: the tasks above have written every chunk's counts, and have ended.
            let ends = unsafe { &mut *counts(index) };
            *totals = std::array::from_fn(|part| totals[part] + ends[part]);
            *ends = *totals;
        }
        let origins = if is_joined { [0, totals[0], totals[0] + totals[1]] } else { [0; 3] };

        // SAFETY: the sums give each chunk its own range of each part, with room for just the items that it counted.
        team.run(chunks, |_, index| unsafe {
            let (range, classes) = chunk(index);
            let chunk = Chunk { classes: classes.slice(range.len().div_ceil(WORD)), len: range.len() };
            let (starts, ends) = (if index == 0 { before } else { *counts(index - 1) }, *counts(index));
            let places = |parts: [Column; 3]| [0, 1, 2].map(|part| parts[part].skip(origins[part] + starts[part]));
            let counts = [0, 1, 2].map(|part| ends[part] - starts[part]);
            self.compressor.compress(self.items.skip(range.start), chunk, places(self.parts), counts);
            if let Some(indices) = self.indices {
                let positions = indices.declined().skip(range.start);
                (0..).zip(places([indices; 3])).for_each(|(part, to)| positions.gather(chunk.positions(part), to));
            }
        });
    }

    /// # Safety
    /// The items and the masks have this range, and `classes` has room for its words.
    unsafe fn classify(&self, range: Range<usize>, classes: Column) -> Counts {
        let words = range.len().div_ceil(WORD);
        // SAFETY: `classes` has room for these words, which are initialised before they are borrowed.
        let classes = unsafe {
            classes.ptr::<Classes>(words).write_bytes(0, words);
            classes.slice_mut::<Classes>(words)
        };
        for (which, test) in self.tests.iter().enumerate() {
            // SAFETY: the items and the test's mask have `range`.
            unsafe { test.apply(self.items, range.clone(), classes, which) };
        }
        // An item that passes both tests is in the first part.
        let [first, second] = vectorized!(self.isa, {
            classes.iter_mut().fold([0; 2], |[firsts, seconds], [first, second]| {
                *second &= !*first;
                [firsts + first.count_ones() as usize, seconds + second.count_ones() as usize]
            })
        });
        [first, second, range.len() - first - second]
    }
}
