//! Sorts the items of a permutation in the cache.
//!
//! An item travels as a *record*: some leading bits of its key, above its number within its row. Keys are uniform, so a
//! count into a few bins for each record leaves almost all in place, and one pass of swaps nearly all the others.

use std::mem::MaybeUninit;

use super::generator::Generator;
use crate::isa::vectorized;
use crate::key::Bits;

/// The places in a leaf are counted in 16 bits.
pub(super) const LONGEST_LEAF: usize = 1 << 15;

/// Fewer bins would leave more swaps, and more would leave the cache sooner.
pub(super) fn bins(len: usize) -> usize {
    (len + len / 2).next_power_of_two().max(4)
}

/// The records of one row, or of several short ones that follow each other.
#[derive(Clone, Copy)]
pub(super) struct Records {
    pub random: Generator,
    /// The number of the first row's first item, counted through all the rows.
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

    /// Sorts up to [`LONGEST_LEAF`] records that share their top `used` bits. `counts` has room for their [`bins`].
    pub fn sort<'a>(
        self,
        records: &[u64],
        used: u32,
        counts: &mut [MaybeUninit<u16>],
        sorted: &'a mut [MaybeUninit<u64>],
    ) -> &'a mut [u64] {
        assert!(records.len() <= LONGEST_LEAF);
        let (counts, sorted) = (&mut counts[..bins(records.len())], &mut sorted[..records.len()]);
        let sorted = vectorized!(self.random.isa, {
            let sorted = scatter(records, used, counts, sorted);
            insert_each(sorted);
            sorted
        });
        self.settle_ties(sorted);
        sorted
    }

    /// Orders the neighbours whose records hold the same key bits.
    fn settle_ties(self, sorted: &mut [u64]) {
        const STRETCH: usize = 64;
        let (mask, mut start) = (self.number_mask(), 0);
        let ties = move |a: u64, b: u64| (a ^ b) & !mask == 0;
        vectorized!(self.random.isa, {
            while start + 1 < sorted.len() {
                let stretch = &sorted[start..sorted.len().min(start + STRETCH + 1)];
                let pairs = || stretch.iter().zip(&stretch[1..]).map(|(&a, &b)| ties(a, b));
                if !pairs().fold(false, |any, tie| any | tie) {
                    start += STRETCH;
                    continue;
                }
                start += pairs().take_while(|&tie| !tie).count();
                let len = sorted[start..].iter().take_while(|&&record| ties(record, sorted[start])).count();
                // The records of several rows have those in their top bits.
                let row = Self { first_item: self.first_item + (start - start % self.row_len) as u64, ..self };
                row.sort_slowly(&mut sorted[start..start + len]);
                start += len;
            }
        });
    }

    /// Sorts any records or bare numbers of the first row, by drawing their keys for each comparison.
    #[inline(never)]
    pub fn sort_slowly<R: Bits>(self, records: &mut [R]) {
        let item = |record: R| self.first_item + (Into::<u64>::into(record) & self.number_mask());
        records.sort_unstable_by(|&a, &b| self.random.compare(item(a), item(b)));
    }
}

/// A counting sort on the bits after the top `used`. The number of `counts` is a power of two, and at least 4.
#[inline(always)]
fn scatter<'a>(
    records: &[u64],
    used: u32,
    counts: &mut [MaybeUninit<u16>],
    sorted: &'a mut [MaybeUninit<u64>],
) -> &'a mut [u64] {
    let (shift, last) = ((u64::BITS - used).saturating_sub(counts.len().ilog2()), counts.len() - 1);
    counts.fill(MaybeUninit::new(0));
    let counts = counts.as_mut_ptr().cast::<u16>();
    // SAFETY: the mask keeps each bin among the counts, which are initialised. They give each record a place of its own,
    // and so fill `sorted`.
    unsafe {
        let count_of = |record: u64| counts.add((record >> shift) as usize & last);
        records.iter().for_each(|&record| *count_of(record) += 1);

        // A multiplication sums four counts at once.
        const EACH: u64 = u64::MAX / u16::MAX as u64;
        let mut before = 0;
        for four in (0..=last / 4).map(|at| counts.cast::<u64>().add(at)) {
            let sums = four.read_unaligned().wrapping_mul(EACH);
            four.write_unaligned((sums << u16::BITS) + before);
            before += (sums >> (3 * u16::BITS)) * EACH;
        }

        for &record in records {
            let place = count_of(record);
            sorted.get_unchecked_mut(usize::from(place.replace(*place + 1))).write(record);
        }
        std::slice::from_raw_parts_mut(sorted.as_mut_ptr().cast(), sorted.len())
    }
}

/// An insertion sort, which moves a record by up to two places without a branch.
#[inline(always)]
fn insert_each(records: &mut [u64]) {
    let [first, second, ..] = *records else { return };
    // The three greatest so far. Only the least of them has been written back.
    let (mut third, mut runner_up, mut greatest) = (0, first.min(second), first.max(second));
    for at in 2..records.len() {
        let record = records[at];
        let lesser = record.min(greatest);
        let least = lesser.min(runner_up);
        (runner_up, greatest) = (lesser.max(runner_up), record.max(greatest));
        records[at - 2] = least;
        if least < third {
            sink(&mut records[..at - 1]);
        } else {
            third = least;
        }
    }
    let len = records.len();
    records[len - 2..].copy_from_slice(&[runner_up, greatest]);
}

/// Moves the last record to its place among the others.
#[cold]
#[inline(never)]
fn sink(records: &mut [u64]) {
    let mut at = records.len() - 1;
    while at > 0 && records[at] < records[at - 1] {
        records.swap(at, at - 1);
        at -= 1;
    }
}
