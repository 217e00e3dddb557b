//! The start of the scratch, which is filled with zeros: the state, and every counter and bitmap that needs them.

use std::mem::offset_of;

use ordina_core::Result;

use super::argument::{self, Chain, Groups, MOST_ROUNDS, RANGE_BYTES, State, Unique};
use super::kernels::{Launcher, Stage};
use super::slices::Shape;
use crate::runtime::Queue;
use crate::scratch::Carver;
use crate::sort::nested::Gate;

/// The number of the gate that follows those of the rounds.
pub const REORDERING: usize = MOST_ROUNDS;

pub struct Header {
    /// One for each window of the inverse.
    pub counters: u64,
    state: u64,
    zeroed_bytes: usize,
    tallies: u64,
    /// One for each round's numbering, and one for the last.
    chains: u64,
    chain_bytes: usize,
    /// The length of the longest row of marks.
    most_marks: usize,
}

fn bitmap_bytes(bits: usize) -> usize {
    bits.div_ceil(32) * size_of::<u32>()
}

fn numbering_tiles(marks: usize) -> usize {
    marks.div_ceil(32 * Stage::Number.tile().threads)
}

impl Header {
    /// Sets `argument`'s addresses within the header, and those of its groups. Its table's limits must be set.
    pub fn new(
        argument: &mut Unique,
        windows: usize,
        slices: Option<&Shape>,
        position_bytes: usize,
        carver: &mut Carver,
    ) -> Self {
        let (len, state) = (argument.len as usize, carver.take(size_of::<State>()));
        let most_marks = len.max(argument.table.slots());
        let tallies = carver.take((REORDERING + 1) * Gate::TALLY_BYTES);
        let chain_bytes = (1 + numbering_tiles(most_marks)) * size_of::<u64>();
        let chains = carver.take(chain_bytes * slices.map_or(1, |shape| shape.rounds + 1));
        argument.state = state;
        let counters = carver.take(windows * position_bytes);
        if let Some(shape) = slices {
            argument.slices.ranges = carver.take(shape.measured() * RANGE_BYTES);
            argument.slices.inverted = carver.take(bitmap_bytes(len));
            argument.slices.unsorted_ties = carver.take(bitmap_bytes(len));
        }
        let marks = carver.take(bitmap_bytes(most_marks));
        // Slices' marks are changed a few bits at a time.
        let zeroed_bytes = (marks - state) as usize + if slices.is_some() { bitmap_bytes(len) } else { 0 };
        let counted = carver.take(most_marks.div_ceil(32) * 2 * position_bytes);
        argument.groups = Groups { marks, counted, list: carver.take((len + 1) * position_bytes) };
        Self { counters, state, zeroed_bytes, tallies, chains, chain_bytes, most_marks }
    }

    pub fn gate(&self, number: usize) -> Gate {
        const {
            assert!(
                offset_of!(State, reordering) == offset_of!(State, sorts) + REORDERING * size_of::<argument::Gate>()
            )
        };
        let address = self.state + (offset_of!(State, sorts) + number * size_of::<argument::Gate>()) as u64;
        Gate { address, tally: self.tallies + (number * Gate::TALLY_BYTES) as u64 }
    }

    /// # Safety
    ///
    /// The scratch must be the caller's.
    pub unsafe fn zero(&self, queue: &Queue<'_>) -> Result<()> {
        // SAFETY: the caller's obligation.
        unsafe { queue.zero(self.state, self.zeroed_bytes) }
    }

    /// Marks the groups of the sorted keys or of the table, and numbers them.
    ///
    /// # Safety
    ///
    /// As for [`Self::number`].
    pub unsafe fn mark_and_number(&self, launcher: &mut Launcher<'_>, argument: &Unique, turn: usize) -> Result<()> {
        // SAFETY: the caller's obligation.
        unsafe {
            launcher.over(Stage::Mark, self.most_marks, argument)?;
            self.number(launcher, argument, turn)
        }
    }

    /// # Safety
    ///
    /// `argument` must have been set by this header, and its arrays must be the caller's. Each `turn` may be used once.
    pub unsafe fn number(&self, launcher: &mut Launcher<'_>, argument: &Unique, turn: usize) -> Result<()> {
        let tickets = self.chains + (turn * self.chain_bytes) as u64;
        let chain = Chain { tickets, statuses: tickets + size_of::<u64>() as u64 };
        // SAFETY: the caller's obligation.
        unsafe { launcher.launch(Stage::Number, numbering_tiles(self.most_marks), &Unique { chain, ..*argument }) }
    }
}
