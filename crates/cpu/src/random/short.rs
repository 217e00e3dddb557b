//! Permutations that fit a leaf, whose records are the network's words. Very short ones share one.

use std::mem::MaybeUninit;

use ordina_core::{RandpermJob, Result};

use super::Tuning;
use super::generator::{Generator, NO_QUADS};
use super::output::Output;
use super::records::{Records, for_each_tie};
use crate::base::{Buffer, Regions, Team, blocks, map_into, vectorized};
use crate::sort::network::{self, MAX_LANES, Prefetcher, Runs};

/// # Safety
/// As for [`super::randperm`].
pub(super) unsafe fn run(job: &RandpermJob, random: Generator, tuning: &Tuning) -> Result<()> {
    let RandpermJob { rows, len, .. } = *job;
    let output = Output::new(job.output, [rows, len], random.isa);
    let together =
        if shares_leaf(rows, len, tuning) { tuning.sharing.joint_rows(len).min(rows.max(MAX_LANES)) } else { 1 };
    let (leaves, room, mut regions) = (rows.div_ceil(together), network::room(together * len), Regions::default());
    let buffers = [(); 3].map(|()| regions.add(room, size_of::<u32>()));
    let team = Team::without_memory(tuning.threads(rows * len).min(leaves));
    let memory = Buffer::new(team.size(), regions.bytes)?;

    team.for_each_chunk(leaves, |worker, _, leaves| {
        let memory = memory.column.skip(worker.index());
        for first in leaves.map(|leaf| leaf * together) {
            let format = |row: usize| Records { random, first_item: ((first + row) * len) as u64, row_len: len };
            let (wanted, mask) = (together.min(rows - first), format(0).number_mask());
            // Idle lanes sort the rows that would come next.
            let runs = Runs { count: wanted.max(together.min(MAX_LANES)), len, pitch: len };
            // SAFETY: the worker has its memory to itself, and the task its rows. `draw` fills the runs.
            unsafe {
                let [words, spare, sorted] = buffers.map(|region| region.within(memory).room(room));
                draw(format(0), runs, words);
                let sorted = &mut network::sort_runs(random.isa, words, runs, spare, sorted, Prefetcher::default())
                    [..wanted * len];
                for_each_tie(random.isa, sorted, mask as u32, len, &mut |at, tie| {
                    format(at.start / len).sort_slowly(tie)
                });
                output.skip(first, 0).write_rows(sorted, len, mask);
            }
        }
    });
    Ok(())
}

/// Whether a row in each lane beats a leaf for each row.
fn shares_leaf(rows: usize, len: usize, tuning: &Tuning) -> bool {
    /// A leaf's fixed cost, in items.
    const LEAF_COST: usize = 48;
    len <= tuning.max_joint_row && rows.min(MAX_LANES) * (len + LEAF_COST) > MAX_LANES * len + LEAF_COST
}

/// Makes the records of the rows from `format`'s on.
fn draw(format: Records, runs: Runs, to: &mut [MaybeUninit<u32>]) {
    let (mask, place_in_row, mut quads) = (format.number_mask() as u32, runs.place_in_run(), NO_QUADS);
    for block in blocks(0..runs.count * runs.len) {
        let words = format.random.first_words(format.first_item + block.start as u64, block.len(), &mut quads);
        let (start, to) = (block.start as u32, &mut to[block]);
        vectorized!(format.random.isa, _ = map_into(words, to, |word, at| word & !mask | place_in_row(start + at)));
    }
}
