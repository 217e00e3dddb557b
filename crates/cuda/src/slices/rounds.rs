//! The rounds of a sort of slices: each packs the next 64 bits into keys, sorts those, and compares the slices that
//! tie.

use std::mem::offset_of;

use ordina_core::{KeyType, PayloadType, Result, SortOptions, SortShape};

use super::argument::{GroupArgs, Slices, State};
use super::header::Header;
use super::{Tuning, Types};
use crate::launch::kernel::entry;
use crate::launch::scratch::Carver;
use crate::launch::{Entry, Kernel, Launcher, Tile};
use crate::sort::nested::{DeviceLen, Nested};

static MEASURE: Entry<GroupArgs> = entry!("slices/measure.cu", "slices_measure");
static PACK: Entry<GroupArgs> = entry!("slices/pack.cu", "slices_pack");
static COMPARE: Entry<GroupArgs> = entry!("slices/compare.cu", "slices_compare");
static UNTIE: Entry<GroupArgs> = entry!("slices/untie.cu", "slices_untie");

/// Of `measure` and `pack`.
const PACK_TILE: Tile = Tile::new(512, 8, 2);
const COMPARE_TILE: Tile = Tile::new(256, 1, 5);
const UNTIE_TILE: Tile = Tile::new(256, 1, 4);

/// One thread of `pack` places each of these columns. Later ones are only ever compared.
const MAX_MEASURED: usize = 512;
/// From this width on a warp has an item for each lane.
const COMPARED_BY_WARP: usize = 32;
/// So few slices leave the device idle, so a warp for each is quicker however badly it reads.
const FEW_SLICES: usize = 4096;

/// All that the plan needs to know of the slices.
pub struct Shape {
    pub width: usize,
    pub rounds: usize,
    /// A slice's items lie closer together than a column's.
    pub is_row_major: bool,
    /// They may be too wide for one key.
    pub may_tie: bool,
}

impl Shape {
    /// For slices of `width` items and `bits` bits.
    pub fn new(len: usize, width: usize, bits: usize, max_rounds: usize, is_row_major: bool, tuning: &Tuning) -> Self {
        Self { width, rounds: tuning.rounds(len, bits).min(max_rounds), is_row_major, may_tie: bits > 64 }
    }

    pub fn measured(&self) -> usize {
        self.width.min(MAX_MEASURED)
    }

    /// The part of the argument that has no addresses.
    pub fn argument(&self, len: usize, tuning: &Tuning) -> Slices {
        let compares_by_warp = self.width >= COMPARED_BY_WARP && (self.is_row_major || len <= FEW_SLICES);
        let tile = COMPARE_TILE;
        let warps = tuning.device.multiprocessors as usize * tile.blocks * tile.threads / 32;
        Slices {
            width: self.width as u64,
            max_merged: (len / tuning.slices_per_inversion) as u64,
            measured: self.measured() as u32,
            columns_per_block: if self.is_row_major { self.measured() as u32 } else { 1 },
            rows_per_warp: if compares_by_warp { len.div_ceil(warps).next_power_of_two().min(32) as u32 } else { 32 },
            compares_by_warp: compares_by_warp.into(),
            ..Slices::default()
        }
    }

    /// The sorts of the rounds after the first. They share their scratch with each other and with the merge.
    pub fn later_sorts(
        &self,
        argument: &mut GroupArgs,
        header: &Header,
        tuning: &Tuning,
        carver: &mut Carver,
    ) -> Result<Vec<Nested>> {
        let (len, start) = (argument.len as usize, carver.clone());
        let position_bytes = header.types.position_bytes;
        argument.slices.spare_order = carver.take(if self.may_tie { len * position_bytes } else { 0 });
        let shape = SortShape::new(len, KeyType::U64, PayloadType::Values(position_bytes), true, SortOptions::new())?;
        let sort = |round| {
            let mut own = start.clone();
            let sort = Nested::new(shape, Some(header.device_len(round)), &tuning.device, &mut own);
            carver.include(&own);
            sort
        };
        Ok((1..self.rounds).map(sort).collect())
    }
}

/// Makes the keys of `argument`'s round.
///
/// # Safety
///
/// `argument` must have slices and room for their keys, and its arrays must be the caller's.
pub unsafe fn pack(launcher: &Launcher<'_>, types: &Types, argument: &GroupArgs) -> Result<()> {
    let (len, Slices { measured, columns_per_block, round, .. }) = (argument.len as usize, argument.slices);
    // SAFETY: both read the slices. One writes a range for each measured column, and the other a key for each slice.
    unsafe {
        // The first round may have done without measuring.
        if measured > 0 && round <= 1 {
            let (measure, bands) = (types.on_items(&MEASURE, PACK_TILE), (measured / columns_per_block) as usize);
            let blocks = (launcher.blocks_for(&measure, len * measured as usize) / bands).max(1) * bands;
            launcher.launch(&measure, blocks, argument)?;
        }
        launcher.launch_over(&types.on_items(&PACK, types.holding_positions(PACK_TILE)), len, argument)
    }
}

/// Marks the neighbours that differ, and notes those that are out of order.
///
/// # Safety
///
/// As for [`pack`].
pub unsafe fn compare(launcher: &Launcher<'_>, types: &Types, argument: &GroupArgs) -> Result<()> {
    // SAFETY: it reads the slices, and writes the header's bitmaps, which have a bit for each.
    unsafe { launch_comparing(launcher, &types.on_items(&COMPARE, COMPARE_TILE), argument) }
}

unsafe fn launch_comparing(launcher: &Launcher<'_>, kernel: &Kernel<GroupArgs>, argument: &GroupArgs) -> Result<()> {
    let lanes = argument.len as usize * (32 / argument.slices.rows_per_warp as usize);
    // SAFETY: both callers vouch for what their kernel touches, which is the same with any number of blocks.
    unsafe { launcher.launch_over(kernel, lanes, argument) }
}

/// The `run_if` of kernels that have work only if the keys hold just a prefix of each slice.
pub fn if_prefixes(argument: &GroupArgs) -> u64 {
    argument.field(offset_of!(State, keys_are_prefixes))
}

/// The `run_if` of kernels that have work only if some slices are still out of order.
pub fn if_inverted(argument: &GroupArgs) -> u64 {
    argument.field(offset_of!(State, inversions))
}

/// Puts the slices whose first keys tie in order.
///
/// # Safety
///
/// As for [`pack`]. The keys must be sorted in place, with their positions, numbered and compared. `sorts` must be
/// the later ones.
pub unsafe fn refine(launcher: &Launcher<'_>, argument: &GroupArgs, header: &Header, sorts: &[Nested]) -> Result<()> {
    let (mut run_if, arrays) = (if_prefixes(argument), [argument.keys, argument.positions]);
    let types = &header.types;
    // SAFETY: each round sorts the argument's keys and positions in place, with its own turn of the header.
    unsafe {
        for (round, sort) in (1..).zip(sorts) {
            let slices = Slices { round: round as u32, ..argument.slices };
            pack(launcher, types, &GroupArgs { slices, ..argument.only_if(run_if) })?;
            sort.enqueue(launcher, arrays, arrays)?;
            run_if = header.device_len(round).address + DeviceLen::LEN_OFFSET;
            header.number(launcher, &argument.only_if(run_if), round)?;
            compare(launcher, types, &argument.only_if(run_if))?;
        }
        launch_comparing(launcher, &types.on_items(&UNTIE, UNTIE_TILE), &argument.only_if(if_inverted(argument)))
    }
}
