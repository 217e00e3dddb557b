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
    /// One block numbers all the keys and no other kernel has counters, so the fill is spared.
    is_lone: bool,
}

fn bitmap_bytes(bits: usize) -> usize {
    bits.div_ceil(32) * size_of::<u32>()
}

fn numbering_tiles(marks: usize) -> usize {
    marks.div_ceil(Stage::Number.tile().capacity())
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
            argument.groups.marks = carver.take(bitmap_bytes(len));
        }
        let zeroed_bytes = (carver.take(0) - state) as usize;
        let is_lone = numbering_tiles(most_marks) == 1
            && slices.is_none()
            && windows == 0
            && argument.table.slots() == 0
            && argument.is_first_seen == 0;
        let counted = carver.take(most_marks.div_ceil(32) * 2 * position_bytes);
        argument.groups =
            Groups { counted, list: carver.take((argument.most_groups() + 1) * position_bytes), ..argument.groups };
        Self { counters, state, zeroed_bytes, tallies, chains, chain_bytes, most_marks, is_lone }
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
        unsafe { queue.zero(self.state, if self.is_lone { 0 } else { self.zeroed_bytes }) }
    }

    /// Marks the groups, unless `compare` has, and numbers them.
    ///
    /// # Safety
    ///
    /// `argument` must have been set by this header, and its arrays must be the caller's. Each `turn` may be used once.
    pub unsafe fn number(&self, launcher: &mut Launcher<'_>, argument: &Unique, turn: usize) -> Result<()> {
        let tickets = self.chains + (turn * self.chain_bytes) as u64;
        let chain = if self.is_lone {
            Chain::default()
        } else {
            Chain { tickets, statuses: tickets + size_of::<u64>() as u64 }
        };
        // SAFETY: the caller's obligation.
        unsafe { launcher.over(Stage::Number, self.most_marks, &Unique { chain, ..*argument }) }
    }
}
