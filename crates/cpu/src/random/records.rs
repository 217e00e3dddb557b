//! Sorts the items of a permutation in the cache.
//!
//! An item travels as a *record*: some leading bits of its key, above its number within its row. The network sorts
//! 32-bit ones. Keys are uniform, so few records tie in those bits, and only they need the rest of their keys.

use std::mem::MaybeUninit;
use std::ops::Range;

use super::generator::Generator;
use crate::base::{Bits, Column, InstructionSet, WORD, bit_mask, map_into, set_bits, vectorized};
use crate::sort::network::{self, Prefetcher, Runs};

/// The records of one row.
#[derive(Clone, Copy)]
pub(super) struct Records {
    pub random: Generator,
    /// The number of the row's first item, counted through all the rows.
    pub first_item: u64,
    pub row_len: usize,
}

impl Records {
    /// The bits of a record that hold its number.
    pub fn number_mask(self) -> u64 {
        self.row_len.next_power_of_two() as u64 - 1
    }

    /// Adds each record's word at `depth`, moved left by `shift`, to as much of its key as it holds.
    pub fn add_word(self, records: &mut [u64], depth: u32, shift: u32) {
        let mask = self.number_mask();
        vectorized!(self.random.isa, {
            for record in records {
                *record |= self.random.word(self.first_item + (*record & mask), depth) << shift & !mask;
            }
        });
    }

    /// Sorts a leaf of records that share their top `used` bits.
    ///
    /// # Safety
    /// Each of `words` is aligned for the network and has its room for the leaf, and nothing else touches them.
    pub unsafe fn sort<'a>(
        self,
        records: &[u64],
        used: u32,
        words: [Column; 2],
        sorted: &'a mut [MaybeUninit<u64>],
    ) -> &'a mut [u64] {
        let (isa, len, number_mask) = (self.random.isa, records.len(), self.number_mask());
        let place_mask = len.next_power_of_two() as u32 - 1;
        let word =
            move |record: u64, place| ((record & !number_mask) << used >> u32::BITS) as u32 & !place_mask | place;
        // SAFETY: both columns have the network's room. There is a word for each record, which holds its place.
        let (words, sorted) = unsafe {
            let [unsorted, words] = words.map(|column| column.room::<u32>(network::room(len)));
            let room = &mut *unsorted;
            vectorized!(isa, _ = map_into(records, room, word));
            // The records that follow are most often the next leaf's.
            let prefetcher = Prefetcher::of(Column::of(records).skip(len), len);
            let words = network::sort_runs(isa, unsorted, Runs::of(len, len), &mut [], words, prefetcher);
            let sorted = map_into(words, sorted, |word, _| *records.get_unchecked((word & place_mask) as usize));
            (words, sorted)
        };
        for_each_tie(isa, words, place_mask, len, &mut |tie, _| self.sort_slowly(&mut sorted[tie]));
        sorted
    }

    /// Sorts any records or bare numbers, by drawing their keys for each comparison that their bits leave open.
    #[inline(never)]
    pub fn sort_slowly<R: Bits>(self, records: &mut [R]) {
        let mask = self.number_mask();
        records.sort_unstable_by(|&a, &b| {
            let [a, b]: [u64; 2] = [a.into(), b.into()];
            let by_keys = || self.random.compare(self.first_item + (a & mask), self.first_item + (b & mask));
            (a & !mask).cmp(&(b & !mask)).then_with(by_keys)
        });
    }
}

/// Calls `settle` with the places and the words of each run that is equal outside `mask`, within one row of `row_len`.
pub(super) fn for_each_tie(
    isa: InstructionSet,
    words: &mut [u32],
    mask: u32,
    row_len: usize,
    settle: &mut dyn FnMut(Range<usize>, &mut [u32]),
) {
    vectorized!(isa, {
        let mut settled = 0;
        for first in (0..words.len().saturating_sub(1)).step_by(WORD) {
            let pairs_tie = |words: &[u32]| bit_mask(words.len() - 1, |at| words[at] ^ words[at + 1] <= mask);
            let tied = match words[first..].first_chunk::<{ WORD + 1 }>() {
                Some(whole) => pairs_tie(whole),
                None => pairs_tie(&words[first..]),
            };
            for start in set_bits(tied).map(|at| first + at) {
                if start >= settled {
                    let row = &words[start..(start + 1).next_multiple_of(row_len)];
                    settled = start + row.iter().take_while(|&&word| word ^ row[0] <= mask).count();
                    settle(start..settled, &mut words[start..settled]);
                }
            }
        }
    });
}
