//! Top-k by a sort of whole rows, of which only the first k items are written.

use std::mem::MaybeUninit;
use std::ops::Range;

use ordina_core::{Order, Result, SelectJob, Selection, SortOptions, TopK};

use super::SMALL_K;
use crate::base::{Bits, InstructionSet, Items, WORD, set_bits, vectorized, with_bits, with_word};
use crate::sort::Tuning;
use crate::sort::batch::{sort_blocks, sort_rows};

/// The longest row whose items can be put back in input order.
const MAX_REORDERED_ROW: usize = 2 * WORD;

/// Whether sorting a row and putting its top k back in input order beats a search.
pub(super) fn suits_input_order(len: usize, k: usize) -> bool {
    len < MAX_REORDERED_ROW && k <= WORD
}

/// # Safety
/// As for [`ordina_core::Backend::run`]. The job has whole rows, and is sorted, takes all of each
/// or [`suits_input_order`].
pub(super) unsafe fn run(job: &SelectJob, top: &TopK, isa: InstructionSet, tuning: Tuning) -> Result<()> {
    let sort = job.as_sort().or_else(|| {
        let mut sorted = job.clone();
        if let Selection::TopK(top) = &mut sorted.selection {
            top.is_sorted = true;
        }
        sorted.as_sort()
    });
    let mut sort = sort.expect("the job has whole rows");
    let is_copy = !top.is_sorted && top.k == job.len;
    if is_copy {
        // A sort by no bits keeps the input order.
        sort.shape.order = Order::new(job.order.key(), SortOptions::new().bits(0..0))?;
    }
    // SAFETY: each staged row has k keys and indices, which belong to this block. The sort has the job's arrays.
    unsafe {
        let visitor = |rows: Range<usize>, stage: Items, pitch: usize| {
            let rows = (0..rows.len()).map(|row| stage.skip(row * pitch)).filter(|_| !top.is_sorted);
            with_bits!(stage.keys.width(), K => with_word!(stage.payload.width(), I => {
                vectorized!(isa, for row in rows {
                    restore_input_order::<K, I>(row.keys.slice_mut(top.k), row.payload.slice_mut(top.k))
                })
            }))
        };
        match is_copy || (top.is_sorted && top.k > job.len / SMALL_K) {
            true => sort_rows(&sort, isa, tuning),
            false => sort_blocks(&sort, isa, tuning, Some(&visitor)),
        }
    }
}

/// Sorts items by their indices, which are distinct and less than [`MAX_REORDERED_ROW`].
#[inline(always)]
fn restore_input_order<K: Bits, I: Bits>(keys: &mut [K], indices: &mut [I]) {
    let (mut by_index, mut low, mut high) = ([const { MaybeUninit::uninit() }; MAX_REORDERED_ROW], 0u64, 0u64);
    for (&key, &index) in keys.iter().zip(&*indices) {
        let index = index.into() as usize % MAX_REORDERED_ROW;
        let (bit, is_high) = (1 << (index % WORD), u64::mask(index >= WORD));
        by_index[index].write(key);
        (low, high) = (low | bit & !is_high, high | bit & is_high);
    }
    let mut place = 0;
    for (first, bits) in [(0, low), (WORD, high)] {
        for index in set_bits(bits).map(|bit| first + bit) {
            // SAFETY: a key was written for each bit, and there are no more bits than items.
            unsafe {
                *keys.get_unchecked_mut(place) = by_index.get_unchecked(index).assume_init();
                *indices.get_unchecked_mut(place) = I::truncate(index as u64);
            }
            place += 1;
        }
    }
}
