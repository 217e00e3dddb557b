//! Writing the inverse, which if it is long is first scattered to windows in steps.
//! `kernels/unique/spread.cu` explains them.

use ordina_core::{KeyType, Result};

use super::Method;
use crate::launch::kernel::entry;
use crate::launch::{Entry, Launcher, Tile};
use crate::slices::argument::{GroupArgs, Windows};
use crate::slices::{Tuning, Types};

static INVERT: Entry<GroupArgs> = entry!("unique/invert.cu", "unique_invert");
static SPREAD: Entry<GroupArgs> = entry!("unique/spread.cu", "unique_spread");
static ARRANGE: Entry<GroupArgs> = entry!("unique/arrange.cu", "unique_arrange");

const INVERT_TILE: Tile = Tile::new(256, 4, 8);
const SPREAD_TILE: Tile = Tile::new(1 << Tuning::MAX_FAN_BITS, 8, 3);
const ARRANGE_TILE: Tile = Tile::new(512, 16, 3);

/// The kernels that write an inverse.
#[derive(Clone, Copy)]
pub enum Stage {
    Invert,
    Spread,
    Arrange,
}

/// The length of each step's windows, as a power of two. The steps share the fan-out evenly, for the longest runs.
pub fn bits(len: usize, tuning: &Tuning) -> Vec<u32> {
    if len <= tuning.windows_after {
        return Vec::new();
    }
    let last = ARRANGE_TILE.capacity().ilog2();
    let fan_bits = len.next_power_of_two().ilog2().saturating_sub(last);
    let steps = fan_bits.div_ceil(tuning.max_fan_bits).max(1);
    (0..steps).rev().map(|later| last + fan_bits * later / steps).collect()
}

/// The number of windows that all the steps have together.
pub fn count(len: usize, bits: &[u32]) -> usize {
    bits.iter().map(|&bits| len.div_ceil(1 << bits)).sum()
}

/// Steps that write to the two `buffers` in turn. There is a zero position at `counters` for each window.
pub fn steps(len: usize, bits: &[u32], buffers: [u64; 2], counters: u64, position_bytes: usize) -> Vec<Windows> {
    let step = |number: usize| Windows {
        from: if number == 0 { 0 } else { buffers[(number - 1) % 2] },
        to: buffers[number % 2],
        filled: counters + (count(len, &bits[..number]) * position_bytes) as u64,
        bits: bits[number],
    };
    (0..bits.len()).map(step).collect()
}

/// The launches that write an inverse, given what the host knows of the method.
pub fn launches(steps: &[Windows], method: Option<Method>) -> Vec<(Stage, Windows)> {
    let (Some(&first), Some(&last), false) = (steps.first(), steps.last(), method.is_some_and(Method::has_table))
    else {
        return vec![(Stage::Invert, Windows::default())];
    };
    let spreading = steps.iter().map(|&step| (Stage::Spread, step));
    let arranging = (Stage::Arrange, Windows { from: last.to, ..last });
    spreading.chain([arranging]).chain(method.is_none().then_some((Stage::Invert, first))).collect()
}

/// # Safety
///
/// The argument's inverse and scratch are the caller's, and `launches` are the next of those that [`launches`] gave.
pub unsafe fn enqueue(
    launcher: &Launcher<'_>,
    types: &Types,
    argument: &GroupArgs,
    launches: &[(Stage, Windows)],
) -> Result<()> {
    launches.iter().try_for_each(|&(stage, windows)| {
        let holding = |entry, tile: Tile, positions| {
            types.kernel(entry, tile, KeyType::U64).with_shared(tile.capacity() * positions * types.position_bytes)
        };
        let kernel = match stage {
            Stage::Invert => types.kernel(&INVERT, INVERT_TILE, types.key),
            Stage::Spread => holding(&SPREAD, types.holding_positions(SPREAD_TILE), 2),
            Stage::Arrange => holding(&ARRANGE, ARRANGE_TILE, 1),
        };
        // SAFETY: the inverse and each step's buffer have an item for every key, and the kernels clamp positions to
        // that.
        unsafe { launcher.launch_over(&kernel, argument.len as usize, &GroupArgs { windows, ..*argument }) }
    })
}
