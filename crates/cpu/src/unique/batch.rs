//! How a method hands over the groups of equal slices that it has found: a block at a time, in the order of their keys.

use crate::base::{BLOCK, InstructionSet, Team, vectorized};
use crate::slices::bitmap::Bitmap;

/// What must be known of each group.
#[derive(Clone, Copy, Default)]
pub(super) struct Wants {
    pub keys: bool,
    /// Its first row.
    pub firsts: bool,
    pub counts: bool,
    /// Which rows it has, for the inverse.
    pub members: bool,
}

impl Wants {
    /// Whether a batch has anything to hold.
    pub fn lists(self) -> bool {
        self.keys || self.firsts || self.counts
    }

    /// Whether a sort must keep track of the rows.
    pub fn positions(self) -> bool {
        self.firsts || self.members
    }
}

/// Neighbouring groups. Only the lists that are wanted are filled.
pub(super) struct GroupBatch {
    /// How many groups come before them.
    pub number: usize,
    pub len: usize,
    pub keys: [u64; BLOCK],
    pub firsts: [u64; BLOCK],
    pub counts: [u64; BLOCK],
    /// Their places among the results.
    pub numbers: [u64; BLOCK],
}

impl GroupBatch {
    pub fn new() -> Self {
        Self { number: 0, len: 0, keys: [0; BLOCK], firsts: [0; BLOCK], counts: [0; BLOCK], numbers: [0; BLOCK] }
    }
}

/// One pass over all the groups.
pub(super) struct Visit<'a> {
    pub isa: InstructionSet,
    pub team: Team<'a>,
    pub wants: Wants,
    /// The first row of every group, if the results are in that order.
    pub first_seen: Option<&'a Bitmap>,
    /// Takes each batch, on any thread.
    pub sink: &'a (dyn Fn(&GroupBatch) + Sync),
}

impl Visit<'_> {
    /// Fills in the batch's numbers.
    pub fn numbers<'b>(&self, batch: &'b mut GroupBatch) -> &'b [u64] {
        let (numbers, firsts, start) = (&mut batch.numbers[..batch.len], &batch.firsts, batch.number as u64);
        vectorized!(self.isa, {
            match self.first_seen {
                Some(marks) => {
                    numbers.iter_mut().zip(firsts).for_each(|(to, &at)| *to = marks.rank(at as usize) as u64)
                }
                None => numbers.iter_mut().zip(start..).for_each(|(to, number)| *to = number),
            }
            numbers
        })
    }

    /// Gives the batch to the sink, with its numbers if they are not consecutive.
    pub fn hand_over(&self, batch: &mut GroupBatch) {
        if self.first_seen.is_some() {
            self.numbers(batch);
        }
        (self.sink)(batch);
    }
}
