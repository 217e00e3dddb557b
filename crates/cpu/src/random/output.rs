//! Writes the numbers of permutations in the output's type.

use ordina_core::{KeyType, Numbers};

use crate::base::{Bits, Column, InstructionSet, map_into, vectorized, with_bits};

/// [`Numbers`] that threads share, from some row and some place in it on.
#[derive(Clone, Copy)]
pub(super) struct Output {
    first: Column,
    row_stride: isize,
    stride: isize,
    key: KeyType,
    isa: InstructionSet,
}

impl Output {
    pub fn new(
        Numbers { address, row_stride, stride, key }: Numbers,
        [rows, len]: [usize; 2],
        isa: InstructionSet,
    ) -> Self {
        let first = Column::strided(address, key.bytes(), [(rows, row_stride), (len, stride)].into_iter());
        Self { first, row_stride, stride, key, isa }
    }

    pub fn skip(self, rows: usize, places: usize) -> Self {
        let offset = rows as isize * self.row_stride + places as isize * self.stride;
        Self { first: self.first.offset(offset), ..self }
    }

    /// The row's memory, if it has no gaps.
    pub fn column(self) -> Option<Column> {
        (self.stride == self.key.bytes() as isize).then_some(self.first)
    }

    /// Writes the bits under `mask` of each record.
    ///
    /// # Safety
    /// The row has that many places, which nothing else touches.
    pub unsafe fn write<R: Bits>(self, records: &[R], mask: u64) {
        let number = move |record: R| Into::<u64>::into(record) & mask;
        with_bits!(self.key.bytes(), T => match self.column().filter(|_| !self.key.is_float()) {
            Some(column) => {
                // SAFETY: the row has a place for each record, and `column` shows that they are contiguous.
                let to = unsafe { column.room::<T>(records.len()) };
                vectorized!(self.isa, _ = map_into(records, to, |record, _| T::truncate(number(record))));
            }
            None => {
                for (at, &record) in records.iter().enumerate() {
                    let bits = T::truncate(self.key.bits_of(number(record)));
                    // SAFETY: `at` is a record's position, for which the row has a place.
                    unsafe { self.first.offset(at as isize * self.stride).ptr::<T>(1).write(bits) };
                }
            }
        });
    }

    /// [`Self::write`] for the records of whole rows of `len`.
    ///
    /// # Safety
    /// As for [`Self::write`], in each of those rows.
    pub unsafe fn write_rows(self, records: &[u32], len: usize, mask: u64) {
        let together = if self.stride.checked_mul(len as isize) == Some(self.row_stride) { records.len() } else { len };
        // SAFETY: each chunk is one row, or all of them if they have no gaps, and the output has those rows.
        records
            .chunks(together)
            .enumerate()
            .for_each(|(row, records)| unsafe { self.skip(row, 0).write(records, mask) });
    }
}
