//! Marks each row that differs from the one before it. Unless `equal_nan`, a row with a NaN always does.

use std::mem::MaybeUninit;
use std::ops::Range;

use ordina_core::{KeyClass, Order};

use super::bitmap::Bitmap;
use super::table::{Picks, Table};
use crate::base::{
    BLOCK, Bits, Codec, Column, Team, WORD, bit_mask, for_each_chunk, read_ahead, vectorized, with_codec,
};

/// Contiguous rows of up to this many items are compared a column at a time, as strided ones are.
const MAX_NARROW: usize = 16;

/// Marks the start of `range`, and the changes among the keys after it.
///
/// # Safety
/// `keys` has this range, and `order` is ascending and for their type.
pub(crate) unsafe fn mark_keys(
    heads: &Bitmap,
    team: Team,
    keys: Column,
    order: Order,
    equal_nan: bool,
    range: Range<usize>,
) {
    for_each_chunk(team, range.len(), &|part| {
        let (start, end) = (range.start + part.start.max(1), range.start + part.end);
        with_codec!(order.key(), C => {
            // SAFETY: `end` is at most the end of `range`, which `keys` has, and the codec has their width.
            let items = unsafe { keys.slice(end) };
            mark_changes::<C>(heads, order, &items[start - 1..], start, equal_nan)
        });
    });
    heads.set_all(range.start..range.end.min(range.start + 1));
}

/// Marks the first row, and the changes among all the others.
///
/// # Safety
/// The table is valid and ascending.
pub(crate) unsafe fn mark_rows(heads: &Bitmap, team: Team, table: &Table, equal_nan: bool) {
    if let Some(keys) = table.flat() {
        // SAFETY: a flat table is one contiguous column of `len` keys, in ascending order.
        return unsafe { mark_keys(heads, team, keys.column(), keys.order, equal_nan, 0..table.len) };
    }
    // SAFETY: each chunk is a range of the table's rows, and row 0 is never compared with an earlier one.
    for_each_chunk(team, table.len, &|chunk| unsafe {
        if table.width > MAX_NARROW && table.has_contiguous_pieces(table.width) {
            let differs = |row: usize| table.difference(row - 1, row, 0..table.width).is_some();
            heads.set_by(chunk.start.max(1)..chunk.end, |start, count| bit_mask(count, |at| differs(start + at)));
            return;
        }
        // A block must also hold the row before.
        for start in chunk.clone().step_by(BLOCK - WORD) {
            let rows = start.max(1)..chunk.end.min(start + BLOCK - WORD);
            for column in (0..table.width).take_while(|_| heads.next_clear(rows.clone()) < rows.end) {
                let (keys, picks) = (table.column(column), Picks::range(rows.start - 1..rows.end));
                with_codec!(keys.order.key(), C => {
                    let buffer = &mut [MaybeUninit::uninit(); BLOCK];
                    mark_changes::<C>(heads, keys.order, picks.read(keys, buffer), rows.start, true)
                });
            }
        }
    });
    heads.set_all(0..table.len.min(1));
    if !equal_nan {
        // SAFETY: the picks are exactly the table's rows.
        unsafe { separate_nans(heads, team, table, Picks::range(0..table.len)) };
    }
}

/// Makes a run of each row that holds a NaN. Equal rows have their NaNs in common, so one of each run is looked at.
///
/// # Safety
/// The table is valid and ascending, and has the picks.
pub(crate) unsafe fn separate_nans(heads: &Bitmap, team: Team, table: &Table, picks: Picks) {
    for_each_chunk(team, picks.len, &|Range { start, end }| {
        let mut tie = heads.next_clear(start..end);
        while tie < end {
            let head = heads.next(tie..end);
            // SAFETY: `tie` is below `end`, so it is a pick, and every pick is a row of the table.
            if unsafe { table.holds_nan(picks.row(tie)) } {
                heads.set_all(tie..head);
            }
            tie = heads.next_clear(head..end);
        }
    });
}

/// Marks the changes among `items`, the second of which is at position `from`.
#[inline(never)]
fn mark_changes<C: Codec>(heads: &Bitmap, order: Order, items: &[C::Bits], from: usize, equal_nan: bool) {
    let codec = C::new(order);
    let is_integer = matches!(order.key().class(), KeyClass::Signed | KeyClass::Unsigned);
    vectorized!(heads.isa, {
        heads.set_by(
            from..from + items.len() - 1,
            #[inline(always)]
            |start, count| {
                let items = &items[start - from..][..=count];
                if let Ok(word) = <&[C::Bits; WORD + 1]>::try_from(items) {
                    read_ahead(&word[1..]);
                    let non_canonical = |non_canonical, &item| non_canonical | codec.non_canonical_bits(item);
                    if is_integer
                        || word[..WORD].iter().fold(codec.non_canonical_bits(word[WORD]), non_canonical)
                            == C::Bits::ZERO
                    {
                        return bit_mask(WORD, |at| word[at] != word[at + 1]);
                    }
                }
                bit_mask(count, |at| {
                    let image = codec.image(items[at + 1]);
                    (image != codec.image(items[at])) | (!equal_nan & (image == C::Bits::MAX))
                })
            },
        );
    });
}
