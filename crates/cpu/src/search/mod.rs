//! `searchsorted`. Values are looked up a block at a time, step by step, so that their reads of memory overlap.
//!
//! A row that has enough values is first copied into a `tree`. Otherwise the keys are bisected where they lie.

mod tree;

use std::mem::MaybeUninit;
use std::ops::Range;

use ordina_core::{Dims, Result, Rows, SearchJob};

use self::tree::Tree;
use crate::base::{BLOCK, Bits, Column, Images, InstructionSet, Line, Regions, Scratch, Team};
use crate::base::{blocks, for_each_chunk, store, vectorized, with_word};
use crate::sort::Tuning;

/// A tree pays for itself with a value for every this many keys, and with at least [`MIN_VALUES`].
const KEYS_PER_VALUE: usize = 32;
const MIN_VALUES: usize = 24;

/// A value takes about as long as this many items of a sort.
const VALUE_COST: usize = 4;

/// # Safety
/// As for [`ordina_core::Backend::run`].
pub(crate) unsafe fn run(job: &SearchJob, isa: InstructionSet, tuning: Tuning) -> Result<()> {
    if job.rows == 0 {
        return Ok(());
    }
    let Rows { ref outer, ref inner, .. } = job.values;
    let inner = outer.as_slice().iter().chain(inner.as_slice()).copied().collect();
    let (values, total) = (Rows { outer: Dims::default(), inner, ..job.values }, job.rows * job.count);
    let search = Search {
        job,
        images: Images::new(job.order, isa),
        // SAFETY: these are the job's values, as one row.
        values: unsafe { Line::of(&values, 0, total) },
        indices: Column::new(job.indices, job.index.bytes(), total),
    };
    let team =
        Team::without_memory(tuning.threads((job.rows * job.len.max(job.count)).min(total.saturating_mul(VALUE_COST))));
    // SAFETY: the job's arrays are valid, and nothing else uses its indices.
    with_word!(job.order.key().bytes(), W => unsafe {
        if job.len > 0 && job.count >= MIN_VALUES.max(job.len / KEYS_PER_VALUE) {
            return search.through_trees::<W>(team, &tuning);
        }
        for_each_chunk(team, total, &|range| blocks(range).for_each(|block| search.bisect::<W>(block)));
        Ok(())
    })
}

struct Search<'a> {
    job: &'a SearchJob,
    images: Images,
    /// Those of all the rows, one after another.
    values: Line<'a>,
    indices: Column,
}

impl Search<'_> {
    /// Writes the indices of a `block` of values. `count` sets the number of each one's keys that are less than a word.
    ///
    /// # Safety
    /// Nothing else writes those indices.
    #[inline(always)]
    unsafe fn look_up<W: Bits>(&self, block: Range<usize>, count: impl FnOnce(&[W], &mut [u64])) {
        let (mut words, mut counts) = ([const { MaybeUninit::uninit() }; BLOCK], [0; BLOCK]);
        let (isa, len, counts) = (self.images.isa, self.job.len as u64, &mut counts[..block.len()]);
        let words = self.values.images::<W>(self.images, block.start, &mut words[..block.len()]);
        if self.job.is_right {
            // Ties are less than the next word. The last has no next, and wraps to 0, which no other does.
            let next = &mut *words;
            vectorized!(isa, next.iter_mut().for_each(|word| *word = word.wrapping_add(W::truncate(1))));
        }
        count(words, counts);
        if self.job.is_right {
            let pairs = counts.iter_mut().zip(&*words);
            vectorized!(isa, pairs.for_each(|(count, &word)| *count = if word == W::ZERO { len } else { *count }));
        }
        // SAFETY: the job has an index for each value.
        unsafe { store(isa, counts, self.indices.skip(block.start)) };
    }

    /// # Safety
    /// The job's arrays are valid, and nothing else writes the indices of this block of values.
    unsafe fn bisect<W: Bits>(&self, block: Range<usize>) {
        let (&SearchJob { ref keys, len, count, .. }, first) = (self.job, Column::first_of(&self.job.keys));
        let step = keys.inner.even_stride(0).expect("a row of keys has one axis");
        let mut starts = [0; BLOCK];
        for row in block.start / count..block.end.div_ceil(count) {
            let own = (row * count).max(block.start)..((row + 1) * count).min(block.end);
            starts[own.start - block.start..own.end - block.start].fill(keys.outer.offset(row));
        }
        // Each count is from `counts[at]` to `left` more, so that every probe is within its row whatever the keys are.
        let bisect = |words: &[W], counts: &mut [u64]| {
            let (mut left, mut room) = (len as u64, [const { MaybeUninit::uninit() }; BLOCK]);
            while left > 0 {
                let half = left.div_ceil(2);
                let offset = |at: usize| starts[at] + (counts[at] + half - 1) as isize * step;
                // SAFETY: `half` is at most `left`, and a count and `left` add up to at most the length of a row.
                let probes = unsafe { self.images.gather::<W>(first, &mut room[..words.len()], offset) };
                let each = counts.iter_mut().zip(&*probes).zip(words);
                vectorized!(
                    self.images.isa,
                    each.for_each(|((count, probe), word)| *count += half & u64::mask(probe < word))
                );
                left -= half;
            }
        };
        // SAFETY: the caller has those indices to itself.
        unsafe { self.look_up(block, bisect) }
    }

    /// # Safety
    /// As for [`ordina_core::Backend::run`].
    unsafe fn through_trees<W: Bits>(&self, team: Team, tuning: &Tuning) -> Result<()> {
        let SearchJob { rows, len, count, .. } = *self.job;
        // Each group of workers has one tree at a time. All of them share a row that can keep them busy.
        let groups = team.size().div_ceil(tuning.workers(count.saturating_mul(VALUE_COST))).min(rows);
        let (mut tree, mut regions) = (Regions::default(), Regions::default());
        let nodes = tree.add(Tree::<W>::words(len), size_of::<W>());
        let trees = regions.add(groups, tree.bytes);
        let scratch = Scratch::new(regions.bytes)?;
        let (trees, rows_per_task) = (scratch.column(trees), tuning.grain.div_ceil(VALUE_COST * count.max(len)));
        // SAFETY: the job has each row, a group has its tree to itself, and the blocks are disjoint.
        team.run_in_groups(groups, rows.div_ceil(rows_per_task), |group, slot, task| unsafe {
            for row in task * rows_per_task..rows.min((task + 1) * rows_per_task) {
                let (keys, builders) = (Line::of(&self.job.keys, row, len), group.at_most(tuning.counters(len)));
                let tree = Tree::<W>::new(keys, self.images, builders, nodes.within(trees.skip(slot)));
                for_each_chunk(group, count, &|range| {
                    for block in blocks(row * count + range.start..row * count + range.end) {
                        self.look_up(block, |words, counts| tree.count(words, counts));
                    }
                });
            }
        });
        Ok(())
    }
}
