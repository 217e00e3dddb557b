//! The filter, which reads rows with the whole device, a block for each strip. `kernels/select/filter.cu` explains it.

use ordina_core::Result;

use super::argument::{Selection, Shortlists};
use super::call::{Call, Shape};
use crate::launch::argument::{LookBack, mirrored};
use crate::launch::kernel::entry;
use crate::launch::scratch::Carver;
use crate::launch::{Entry, Tile};
use crate::sort::Tuning;

static FILTER: Entry<Filter> = entry!("select/filter.cu", "select_filter");

const PACK_BYTES: usize = 16;
/// Of each strip. More slows the filter down, and none costs it 3% to 6%.
const PREFETCHED_BYTES: u32 = 16 << 10;
const STATUS_BYTES: usize = size_of::<u64>();

mirrored! {
    #[derive(Default)]
    pub struct Strips {
        look_back: LookBack,
        per_row: u64,
        packs: u64,
    }

    struct Filter {
        selection: Selection,
        shortlists: Shortlists,
        bounds: u64,
        resident_blocks: u32,
        prefetched_bytes: u32,
    }
}

/// An item is a pack. A strip has at most 2^16 keys.
fn tile(shape: &Shape) -> Tile {
    Tile::new(256, (16 * shape.key().bytes()).min(32), 4)
}

impl Strips {
    pub fn new(shape: &Shape, tuning: &Tuning, carver: &mut Carver) -> Self {
        // A row that starts within a pack reaches into one more.
        let (row_packs, tile) = ((shape.len * shape.key().bytes()).div_ceil(PACK_BYTES) + 1, tile(shape));
        // A short input gets short strips, so that every multiprocessor has some.
        let share = (shape.selections() * row_packs).div_ceil(tuning.multiprocessors * tile.blocks);
        let packs = share.next_multiple_of(tile.threads).min(tile.capacity());
        let per_row = row_packs.div_ceil(packs);
        let tickets = carver.take((shape.selections() * per_row + 1) * STATUS_BYTES);
        let look_back = LookBack { tickets, statuses: tickets + STATUS_BYTES as u64 };
        Self { look_back, per_row: per_row as u64, packs: packs as u64 }
    }

    fn count(&self, call: &Call<'_>) -> usize {
        call.shape.selections() * self.per_row as usize
    }

    /// # Safety
    ///
    /// The scratch is the caller's, and the call has the planned shape.
    pub unsafe fn clear(&self, call: &Call<'_>) -> Result<()> {
        // SAFETY: that much was taken for the planned rows.
        unsafe { call.launcher.zero(self.look_back.tickets, (self.count(call) + 1) * STATUS_BYTES) }
    }

    /// Fills the shortlists, or if the call has none, writes the top k that `bounds` admit.
    ///
    /// # Safety
    ///
    /// As for [`Self::clear`], and the strips have been cleared. The arrays that the arguments name are the caller's.
    pub unsafe fn enqueue(self, call: &Call<'_>, selection: &Selection, lists: Shortlists, bounds: u64) -> Result<()> {
        let (tile, shortlists) = (tile(&call.shape), Shortlists { strips: self, ..lists });
        let (resident_blocks, prefetched_bytes) =
            ((call.tuning.multiprocessors * tile.blocks) as u32, PREFETCHED_BYTES);
        let filter = Filter { selection: *selection, shortlists, bounds, resident_blocks, prefetched_bytes };
        // SAFETY: it writes no more of a row than its shortlist or its results have room for.
        unsafe { call.launcher.launch(&call.kernel(&FILTER, tile), self.count(call), &filter) }
    }
}
