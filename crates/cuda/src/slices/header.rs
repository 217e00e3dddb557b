//! The start of the scratch, which is filled with zeros: the state, and every counter and bitmap that needs them.

use std::mem::offset_of;

use ordina_core::Result;

use super::Types;
use super::argument::{self, GroupArgs, Groups, MAX_ROUNDS, RANGE_BYTES, State};
use super::rounds::Shape;
use crate::launch::argument::LookBack;
use crate::launch::kernel::entry;
use crate::launch::scratch::Carver;
use crate::launch::{Entry, Launcher, Tile};
use crate::sort::nested::DeviceLen;

static NUMBER: Entry<GroupArgs> = entry!("slices/number.cu", "slices_number", State);

/// Threads take twice as many keys of up to 32 bits.
const NUMBER_TILE: Tile = Tile::new(256, 16, 6);

/// The number of the sort that follows the rounds' sorts.
pub const REORDERING: usize = MAX_ROUNDS;

pub struct Header {
    /// Of the kernels that use it.
    pub types: Types,
    /// One for each window of the inverse.
    pub counters: u64,
    state: u64,
    zeroed_bytes: usize,
    tallies: u64,
    /// One for each round's numbering, and one for the last.
    chains: u64,
    chain_bytes: usize,
    /// The length of the longest row of marks.
    max_marks: usize,
    /// One block numbers all the keys and no other kernel has counters, so the fill is spared.
    is_lone: bool,
}

fn bitmap_bytes(bits: usize) -> usize {
    bits.div_ceil(32) * size_of::<u32>()
}

fn numbering_tiles(marks: usize) -> usize {
    marks.div_ceil(NUMBER_TILE.capacity())
}

impl Header {
    /// Sets `argument`'s addresses within the header, and those of its groups. Its table's limits must be set.
    pub fn new(
        argument: &mut GroupArgs,
        windows: usize,
        slices: Option<&Shape>,
        types: Types,
        carver: &mut Carver,
    ) -> Self {
        let position_bytes = types.position_bytes;
        let (len, state) = (argument.len as usize, carver.take(size_of::<State>()));
        let max_marks = len.max(argument.table.slots());
        let tallies = carver.take((REORDERING + 1) * DeviceLen::TALLY_BYTES);
        let chain_bytes = (1 + numbering_tiles(max_marks)) * size_of::<u64>();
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
        let is_lone = numbering_tiles(max_marks) == 1
            && slices.is_none()
            && windows == 0
            && argument.table.slots() == 0
            && argument.is_first_seen == 0;
        let counted = carver.take(max_marks.div_ceil(32) * 2 * position_bytes);
        argument.groups =
            Groups { counted, list: carver.take((argument.max_groups() + 1) * position_bytes), ..argument.groups };
        Self { types, counters, state, zeroed_bytes, tallies, chains, chain_bytes, max_marks, is_lone }
    }

    pub fn device_len(&self, number: usize) -> DeviceLen {
        const {
            assert!(
                offset_of!(State, reordering)
                    == offset_of!(State, sorts) + REORDERING * size_of::<argument::DeviceLen>()
            )
        };
        let address = self.state + (offset_of!(State, sorts) + number * size_of::<argument::DeviceLen>()) as u64;
        DeviceLen { address, tally: self.tallies + (number * DeviceLen::TALLY_BYTES) as u64 }
    }

    /// # Safety
    ///
    /// The scratch must be the caller's.
    pub unsafe fn zero(&self, launcher: &Launcher<'_>) -> Result<()> {
        // SAFETY: those bytes are the start of the scratch.
        unsafe { launcher.zero(self.state, if self.is_lone { 0 } else { self.zeroed_bytes }) }
    }

    /// Marks the groups, unless `compare` has, and numbers them.
    ///
    /// # Safety
    ///
    /// `argument` must have been set by this header, and its arrays must be the caller's. Each `turn` may be used once.
    pub unsafe fn number(&self, launcher: &Launcher<'_>, argument: &GroupArgs, turn: usize) -> Result<()> {
        let tickets = self.chains + (turn * self.chain_bytes) as u64;
        let chain = if self.is_lone {
            LookBack::default()
        } else {
            LookBack { tickets, statuses: tickets + size_of::<u64>() as u64 }
        };
        let key = self.types.key;
        let tile = Tile { items: NUMBER_TILE.items * if key.bytes() <= 4 { 2 } else { 1 }, ..NUMBER_TILE };
        let kernel = self.types.kernel(&NUMBER, tile, key).with_shared((1 + tile.capacity()) * key.bytes() + 64);
        // SAFETY: the groups' lists and this turn's look-back were sized for the longest row of marks.
        unsafe { launcher.launch_over(&kernel, self.max_marks, &GroupArgs { chain, ..*argument }) }
    }
}
