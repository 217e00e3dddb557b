//! Sorts a short run of ties, one column at a time: a row's place is the number of rows that are less there.

use std::cmp::Ordering;

use super::table::{Keys, Picks, Table};
use crate::base::{Codec, InstructionSet, load, store, vectorized, with_codec};

/// Ranking takes quadratic time, but up to here less than measuring, packing and starting a sort. On Ice Lake, it takes
/// a third off `unique` of 50,000 rows of 16 f64 with 30 values each.
pub(super) const MAX_LEN: usize = u64::BITS as usize;

/// Rows are ranked this many at a time.
const LANES: usize = 8;

/// Sorts `picks` in place, and returns a bit for each that then differs from the one before.
///
/// # Safety
/// The table is valid and has the picks, which nothing else touches. They are equal before `column`.
pub(super) unsafe fn sort(isa: InstructionSet, table: &Table, picks: Picks, column: usize) -> u64 {
    let rows = &mut [0; MAX_LEN][..picks.len];
    // SAFETY: there is a position for each of `rows`, which only this call uses, and each is a row of the table.
    unsafe {
        load(isa, picks.positions, rows);
        let heads = sort_rows(isa, table, rows, column);
        if heads > 1 {
            store(isa, rows, picks.positions);
        }
        heads
    }
}

/// Each level of the recursion has fewer rows than the last.
unsafe fn sort_rows(isa: InstructionSet, table: &Table, rows: &mut [u64], column: usize) -> u64 {
    // SAFETY: `rows` are only ever reordered, so they stay rows of the table. Every column is below its width.
    unsafe {
        // The first column that varies.
        let (mut end, mut order) = (table.width, None);
        for &row in &rows[1..] {
            if let Some((varying, first)) = table.difference(rows[0] as usize, row as usize, column..end) {
                (end, order) = (varying, Some(first));
            }
            if end == column {
                break;
            }
        }
        match order {
            None => return 0b1,
            Some(Ordering::Less) if rows.len() == 2 => return 0b11,
            Some(_) if rows.len() == 2 => {
                rows.swap(0, 1);
                return 0b11;
            }
            Some(_) => {}
        }
        let (mut heads, column) = (rank(isa, table.column(end), rows), end + 1);
        let mut ties = !heads & u64::MAX >> (MAX_LEN - rows.len());
        // The column varied a moment ago, so it splits the rows unless they are being written.
        while ties != 0 && heads > 1 && column < table.width {
            let second = ties.trailing_zeros();
            let (start, end) = (second as usize - 1, second + (ties >> second).trailing_ones());
            heads |= sort_rows(isa, table, &mut rows[start..end as usize], column) << start;
            ties &= u64::MAX.unbounded_shl(end);
        }
        heads
    }
}

/// Sorts `rows` by `keys`, and returns a bit for each that then differs from the one before.
#[inline(never)]
unsafe fn rank(isa: InstructionSet, keys: Keys, rows: &mut [u64]) -> u64 {
    let (len, mut images, mut unsorted) = (rows.len(), [0; MAX_LEN], [0; MAX_LEN]);
    // SAFETY: `rows` are rows of the table, and the codec is the column's.
    with_codec!(keys.order.key(), C => unsafe { read_images::<C>(keys, rows, &mut images) });
    unsorted[..len].copy_from_slice(rows);
    vectorized!(isa, {
        let (mut heads, mut equal) = (0, [0u8; MAX_LEN]);
        for (group, unsorted) in images.as_chunks::<LANES>().0.iter().zip(unsorted[..len].chunks(LANES)) {
            let mut places = [0u64; LANES];
            for &other in &images[..len] {
                places.iter_mut().zip(group).for_each(|(place, &image)| *place += u64::from(other < image));
            }
            for (place, &row) in places.map(|place| place as usize % MAX_LEN).into_iter().zip(unsorted) {
                rows[place + usize::from(equal[place])] = row;
                equal[place] += 1;
                heads |= 1 << place;
            }
        }
        heads
    })
}

/// The images are made signed, since AVX2 compares only those.
unsafe fn read_images<C: Codec>(keys: Keys, rows: &[u64], images: &mut [i64]) {
    let codec = C::new(keys.order);
    for (image, &row) in images.iter_mut().zip(rows) {
        // SAFETY: the rows are the table's.
        let key = unsafe { *keys.item(row as usize).cast::<C::Bits>() };
        *image = Into::<u64>::into(codec.image(key)) as i64 ^ i64::MIN;
    }
}
