//! `kth` and the quantiles. Each position is found by itself, unless a sort of the row is quicker.

use std::ops::Range;

use ordina_core::{
    KeyClass, KeyType, Neighbours, Order, PayloadType, Ranks, Result, RowsJob, SelectJob, SortOptions, SortShape,
};

use super::find::Found;
use super::plan::{Block, Needs, for_each_block};
use super::results::{Picks, Results};
use super::row::{Room, Row, Source, count};
use super::short::{self, Batch, for_each_batch};
use crate::base::{BLOCK, Bits, Images, InstructionSet, Items, Line, blocks, with_bits, with_subnormals, with_word};
use crate::base::{Column, Team};
use crate::sort::batch::sort_blocks;
use crate::sort::network::Word;
use crate::sort::{Sorter, Tuning, with_sorter};

/// What a sort of the keys would have to carry.
pub(super) fn payload(ranks: &Ranks) -> PayloadType {
    if ranks.indices.is_null() { PayloadType::None } else { PayloadType::Indices(ranks.index) }
}

/// The longest rows to take a batch at a time. On Ice Lake, kth of rows of 9 f32 takes 1.3 ns an item so, and 2.5 by
/// sorting. A sort takes longer still if it must make the rows contiguous.
fn max_short_len(job: &SelectJob, ranks: &Ranks) -> usize {
    match (ranks.indices.is_null(), job.order.key().bytes()) {
        (false, _) if ranks.count > 4 => 0,
        _ if !job.keys.has_contiguous_rows() => short::MAX_LEN,
        (false, 4) => 16,
        (true, 4) => 14,
        (true, 8) => 6,
        _ => 9,
    }
}

/// Whether a sort of each row beats a search for each position. On Ice Lake, a search takes 0.35 ns for each f32 and
/// 600 for each row. A sort takes from 1 ns for each in short rows to 4 in long ones, and twice that with indices.
fn prefers_sort(job: &SelectJob, ranks: &Ranks, tuning: &Tuning) -> bool {
    let (len, key_bytes) = (job.len, job.order.key().bytes());
    let [alone, with_indices] = match len.saturating_mul(64) / tuning.max_leaf {
        // A sort takes longer to set up.
        _ if job.rows == 1 && len <= tuning.select_leaf => [2, 2],
        0 => [0, 0],
        1..3 if key_bytes < 4 => [0, 0],
        1..5 => [0, 1],
        5..16 => [1, 3],
        16..128 => [4, 8],
        _ => [8, 12],
    };
    ranks.count > if ranks.indices.is_null() { alone } else { with_indices }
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
        } else if short::suits(job, max_short_len(job, ranks)) {
            let images = Images::new(job.order, isa);
            with_word!(job.order.key().bytes(), W => {
                for_each_batch::<W>(job, None, images, &tuning, &|batch| pick_from(&results, images, batch))
            })
        } else if prefers_sort(job, ranks, &tuning) {
            let options = SortOptions::new().descending(job.order.descending());
            let shape = SortShape::new(job.len, job.order.key(), payload(ranks), true, options)?;
            let mut sort = RowsJob::planned(shape, job.rows, job.len);
            (sort.keys, sort.sorted_keys, sort.sorted_payload) = (job.keys.clone(), None, None);
            let visitor = |rows, sorted: Items, pitch| {
                with_subnormals(|| with_bits!(sorted.keys.width(), K => read_off::<K>(&results, rows, sorted, pitch)))
            };
            sort_blocks(&sort, isa, tuning, Some(&visitor))
        } else {
            let images = Images::new(job.order, isa);
            with_sorter(job.order, isa, tuning, |sorter| {
                for_each_block(job, Needs::default(), &tuning, &|block: &mut Block| {
                    block.rows.clone().try_for_each(|index| {
                        let line = block.line(index).0;
                        read_if_ordered(&results, index, line, sorter, block.team).or_else(|| {
                            with_word!(job.order.key().bytes(), W => {
                                let (row, room) = Row::<W>::new(line, images, block.team, &tuning, block.words());
                                search(&results, index, &row, line, room)
                            })
                        })
                    })
                })
            })
        }
    }
}

/// Sets the key, and if it is needed the index, of the item that has the wanted rank in each row.
type Picker<'a, W> = &'a dyn Fn(&[W], &mut [u64], &mut [u64]);

/// Writes the results of a batch of short rows.
///
/// # Safety
/// Nothing else writes them.
unsafe fn pick_from<W: Word>(results: &Results, images: Images, batch: &mut Batch<W>) {
    let (rows, pitch, nan, mut nans) =
        (batch.rows.clone(), batch.pitch, W::truncate(images.order.mask()), [0u8; BLOCK]);
    let has_nans = results.has_nans() && count(images, batch.words(), nan) > 0;
    for words in batch.words().chunks(pitch).filter(|_| has_nans) {
        nans.iter_mut().zip(words).for_each(|(nans, &word)| *nans += u8::from(word == nan));
    }
    // Images alone are quicker to sort than to rank. They tell all but the sign of a zero and the byte of a bool.
    let key = images.order.key();
    let is_ambiguous =
        key == KeyType::Bool || (key.is_float() && count(images, batch.keys(), W::truncate(1 << (key.bits() - 1))) > 0);
    let (ranked, sorted);
    let pick: Picker<W> = if results.has_indices() || is_ambiguous {
        ranked = batch.ranked();
        &|wanted, keys, indices| ranked.pick(wanted, keys, indices)
    } else {
        sorted = batch.sorted();
        &|wanted, keys, _| {
            for (row, (key, &rank)) in keys[..pitch].iter_mut().zip(wanted).enumerate() {
                *key = sorted[rank.into() as usize * pitch + row].into();
            }
            images.to_keys(&mut keys[..pitch]);
        }
    };
    let mut picks = Picks::<BLOCK>::new();
    for target in 0..results.count() {
        let usual = results.neighbours(target, 0);
        let mut wanted = [usual.lower, usual.upper].map(|rank| [W::truncate(rank as u64); BLOCK]);
        picks.fractions[..pitch].fill(usual.fraction.to_bits());
        for row in (0..if has_nans { rows.len() } else { 0 }).filter(|&row| nans[row] > 0) {
            let Neighbours { lower, upper, fraction } = results.neighbours(target, nans[row].into());
            [wanted[0][row], wanted[1][row]] = [lower, upper].map(|rank| W::truncate(rank as u64));
            picks.fractions[row] = fraction.to_bits();
        }
        pick(&wanted[0], &mut picks.keys[0], &mut picks.indices[0]);
        if results.has_upper() && (has_nans || usual.upper > usual.lower || results.has_indices()) {
            pick(&wanted[1], &mut picks.keys[1], &mut picks.indices[1]);
        }
        // SAFETY: these rows are the caller's.
        unsafe { results.write(target, rows.clone(), &mut picks) };
    }
}

/// Writes the results of `rows`, which lie sorted `pitch` items apart.
///
/// # Safety
/// `sorted` has those rows, and nothing else writes their results.
unsafe fn read_off<K: Bits>(results: &Results, rows: Range<usize>, sorted: Items, pitch: usize) {
    let (len, mut picks) = (results.len, Picks::<BLOCK>::new());
    let infinity = match results.order.key().class() {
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

/// [`search`] of a line that is in order or in reverse order and has no NaNs to count, which the sort is quick to tell.
///
/// # Safety
/// As for [`search`].
unsafe fn read_if_ordered(results: &Results, index: usize, line: Line, sorter: &dyn Sorter, team: Team) -> Option<()> {
    let (order, len) = (results.order, line.len());
    let [first, last] = [0, len - 1].map(|at| order.image(line.key(at)));
    // A reversal would swap ties, which indices tell apart.
    let (is_reversed, has_nan) = (first > last, results.has_nans() && first.max(last) == order.mask());
    let keys = line.column().filter(|_| !(has_nan || (is_reversed && results.has_indices())))?;
    // SAFETY: the line has its keys, of which none are written since the output has no memory.
    unsafe { sorter.sort_if_ordered(team, Items::alone(keys), Items::alone(Column::NONE), len) }.then_some(())?;
    (0..results.count()).try_for_each(|target| {
        let Neighbours { lower, upper, fraction } = results.neighbours(target, 0);
        let items =
            [lower, upper].map(|at| if is_reversed { len - 1 - at } else { at }).map(|at| [line.key(at), at as u64]);
        let is_sure = !is_reversed || !items.iter().any(|item| is_ambiguous(order, order.image(item[0])));
        // SAFETY: the row is the caller's.
        is_sure.then(|| unsafe { results.write_one(target, index, items, fraction) })
    })
}

/// Whether keys with different bits have this image. Those of NaNs give one quantile all the same.
fn is_ambiguous(order: Order, image: u64) -> bool {
    order.key() == KeyType::Bool || (order.key().is_float() && image == order.image(0))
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
            if results.has_indices() || is_ambiguous(order, image.into()) {
                row.locate(image, tie).map(|at| [line.key(at), at as u64])
            } else {
                let mut item = [image.into(), 0];
                row.images.to_keys(&mut item[..1]);
                Some(item)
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
        // SAFETY: this row is the caller's.
        unsafe { results.write_one(target, index, [lower_item, upper_item], fraction) };
    }
    Some(())
}
