//! `kth` and the quantiles. Each position is found by itself, unless a sort of the row is quicker.

use std::ops::Range;

use ordina_core::{
    KeyClass, KeyType, Neighbours, PayloadType, Ranks, Result, RowsJob, SelectJob, SortOptions, SortShape,
};

use super::find::Found;
use super::plan::{Block, Needs, for_each_block};
use super::results::{Picks, Results};
use super::row::{Room, Row, Source};
use crate::base::{BLOCK, Bits, Images, InstructionSet, Items, Line, blocks, with_bits, with_subnormals, with_word};
use crate::sort::Tuning;
use crate::sort::batch::read_sorted_rows;
use crate::sort::network::Word;

/// What a sort of the keys would have to carry.
pub(super) fn payload(ranks: &Ranks) -> PayloadType {
    if ranks.indices.is_null() { PayloadType::None } else { PayloadType::Indices(ranks.index) }
}

/// Whether a sort of each row beats a search for each of `count` positions.
fn prefers_sort(len: usize, count: usize, tuning: &Tuning) -> bool {
    len <= tuning.max_joint_row || count > if len <= tuning.block { 3 } else { 8 }
}

/// # Safety
/// As for [`ordina_core::Backend::run`].
pub(super) unsafe fn run(job: &SelectJob, ranks: &Ranks, isa: InstructionSet, tuning: Tuning) -> Result<()> {
    // SAFETY: an array of targets is on the host, and has that many.
    with_subnormals(|| unsafe { ranks.targets.check(ranks.domain(job.len), ranks.count) })?;
    // SAFETY: the job's arrays are valid throughout, and each task writes the results of its own rows.
    unsafe {
        let results = Results::new(job, ranks, isa);
        if job.rows == 0 || job.len == 0 {
            results.write_empty();
            Ok(())
        } else if prefers_sort(job.len, ranks.count, &tuning) {
            let options = SortOptions::new().descending(job.order.descending());
            let shape = SortShape::new(job.len, job.order.key(), payload(ranks), true, options)?;
            let mut sort = RowsJob::planned(shape, job.rows, job.len);
            (sort.keys, sort.sorted_keys, sort.sorted_payload) = (job.keys.clone(), None, None);
            read_sorted_rows(&sort, isa, tuning, &|rows, sorted, pitch| {
                with_subnormals(|| with_bits!(sorted.keys.width(), K => read_off::<K>(&results, rows, sorted, pitch)))
            })
        } else {
            let images = Images::new(job.order, isa);
            let work = |block: &mut Block| {
                with_word!(job.order.key().bytes(), W => block.rows.clone().try_for_each(|index| {
                    let line = block.line(index).0;
                    let (row, room) = Row::<W>::new(line, images, block.team, &tuning, block.words());
                    search(&results, index, &row, line, room)
                }))
            };
            for_each_block(job, Needs::default(), &tuning, &work)
        }
    }
}

/// Writes the results of `rows`, which lie sorted `pitch` items apart.
///
/// # Safety
/// `sorted` has those rows, and nothing else writes their results.
unsafe fn read_off<K: Bits>(results: &Results, rows: Range<usize>, sorted: Items, pitch: usize) {
    let (len, mut picks) = (results.len, Picks::<BLOCK>::new());
    let infinity = match results.key.class() {
        KeyClass::Float { infinity } if results.has_nans() => K::truncate(infinity),
        _ => K::MAX,
    };
    let is_nan = |key: K| key & !K::TOP > infinity;
    for target in 0..results.count() {
        let usual = results.neighbours(target, 0);
        for part in blocks(0..rows.len()) {
            for (pick, row) in part.clone().enumerate() {
                let row = sorted.skip(row * pitch);
                // SAFETY: each row has `len` keys.
                let keys = unsafe { row.keys.slice::<K>(len) };
                let neighbours = match is_nan(keys[len - 1]) {
                    true => results.neighbours(target, len - keys.partition_point(|&key| !is_nan(key))),
                    false => usual,
                };
                picks.fractions[pick] = neighbours.fraction.to_bits();
                for (side, position) in [neighbours.lower, neighbours.upper].into_iter().enumerate() {
                    picks.keys[side][pick] = keys[position].into();
                    // SAFETY: the row has a payload at each position of its keys, if it has any.
                    unsafe {
                        match row.payload.width() {
                            0 => {}
                            4 => picks.indices[side][pick] = row.payload.at::<u32>(position).read().into(),
                            _ => picks.indices[side][pick] = row.payload.at::<u64>(position).read(),
                        }
                    }
                }
            }
            // SAFETY: these rows are among the caller's.
            unsafe { results.write(target, rows.start + part.start..rows.start + part.end, &mut picks) };
        }
    }
}

/// Writes the results of row number `index`, whose keys are `line`.
///
/// # Safety
/// Nothing else writes them.
unsafe fn search<W: Word>(results: &Results, index: usize, row: &Row<W>, line: Line, room: Room<W>) -> Option<()> {
    let Images { order, .. } = row.images;
    let nan = results.has_nans().then(|| W::truncate(order.mask()));
    // A long row's NaNs are counted by the search for the first position that it would have without any.
    let (nans, guess) = match (nan, row.source) {
        (None, _) => (0, None),
        (Some(nan), Source::Words(_)) => (row.count(nan), None),
        (Some(_), Source::Keys(_)) => {
            let position = results.neighbours(0, 0).lower;
            row.find(position, nan, room).map(|found| (found.nans, Some((position, found))))?
        }
    };
    for target in 0..results.count() {
        let Neighbours { lower, upper, fraction } = results.neighbours(target, nans);
        let first = match (nan, guess) {
            (Some(image), _) if lower == row.len() - nans => Found { image, tie: 0, next: None, nans },
            (_, Some((position, found))) if position == lower => found,
            _ => row.find(lower, None, room)?,
        };
        // A key and its index, which is looked for only if it is wanted, or if keys with other bits have that image.
        let item = |image: W, tie: usize| {
            let is_ambiguous =
                order.key() == KeyType::Bool || (order.key().is_float() && image.into() == order.image(0));
            if results.has_indices() || is_ambiguous {
                row.locate(image, tie).map(|at| [line.key(at), at as u64])
            } else {
                Some([row.images.key(image.into()), 0])
            }
        };
        let lower_item = item(first.image, first.tie)?;
        let upper_item = match first.next {
            _ if upper == lower => lower_item,
            // Equal neighbours give the lower one.
            Some(next) if next == first.image && !results.has_indices() => lower_item,
            Some(next) => item(next, if next == first.image { first.tie + 1 } else { 0 })?,
            None => item(row.least_from(first.image.wrapping_add(W::truncate(1))), 0)?,
        };
        let [keys, indices] = [0, 1].map(|column| [[lower_item[column]], [upper_item[column]]]);
        // SAFETY: this row is the caller's.
        unsafe {
            results.write(target, index..index + 1, &mut Picks { keys, indices, fractions: [fraction.to_bits()] })
        };
    }
    Some(())
}
