//! The direct table and the hash table, between which the device chooses. They share their memory.

use std::hash::{BuildHasher, RandomState};

use ordina_core::{KeyType, Result};

use crate::launch::kernel::entry;
use crate::launch::order::Order;
use crate::launch::scratch::Carver;
use crate::launch::{Entry, Kernel, Launcher, Tile};
use crate::runtime::Properties;
use crate::slices::argument::{GroupArgs, PAGES, SKETCH_LEN, Table};
use crate::slices::{Tuning, Types};

static SKETCH: Entry<GroupArgs> = entry!("unique/sketch.cu", "unique_sketch");
static SCATTER: Entry<GroupArgs> = entry!("unique/scatter.cu", "unique_scatter");
static CHOOSE: Entry<GroupArgs> = entry!("unique/choose.cu", "unique_choose");
static INSERT: Entry<GroupArgs> = entry!("unique/insert.cu", "unique_insert");
static COUNT: Entry<GroupArgs> = entry!("unique/count.cu", "unique_count");

const SCATTER_TILE: Tile = Tile::new(512, 16, 2);
/// Mirrors `Cache::LINES` in `kernels/unique/insert.cu`.
const CACHE_LINES: usize = 4096;

const DIRECT_SLOTS_PER_KEY: usize = 2;
/// Scattered keys are counted a page at a time, so a sparser table pays.
const SCATTERED_SLOTS_PER_KEY: usize = 4;
/// Slots are numbered in 32 bits, and so are the hashes that count distinct keys.
const MAX_DIRECT: usize = 1 << 30;
const MAX_HASHED: usize = 1 << 26;
/// Keys of up to 16 bits always get a direct table.
const NARROW_SLOTS: usize = 1 << 16;
/// Mirrors `MIN_SLOTS` in `kernels/unique/choose.cu`.
const MIN_SLOTS: usize = 1024;
/// In a table that is larger than L2, each key that is in use keeps a sector there.
const SECTOR_BYTES: usize = 32;
const PACK_BYTES: usize = 16;

/// What the results need of a table or a sort.
#[derive(Clone, Copy)]
pub struct Needs {
    pub counts: bool,
    pub firsts: bool,
    pub inverse: bool,
    /// A sort must carry them.
    pub positions: bool,
}

impl Needs {
    /// Scattering the keys to pages drops their positions, and its three launches cost a short array too much.
    fn allows_scattering(self, len: usize, early_len: usize) -> bool {
        !self.firsts && len > early_len
    }
}

impl Table {
    /// The limits of the tables for `len` keys. They have no memory yet.
    pub fn new(len: usize, key: KeyType, needs: Needs, position_bytes: usize, tuning: &Tuning) -> Self {
        let max_hashed = len.checked_div(tuning.copies_for_hashing).unwrap_or(2 * len).clamp(1, MAX_HASHED);
        let is_narrow = key.bytes() <= 2;
        let page_bits = tuning.page_bits.min(max_page_bits(&tuning.device));
        let max_scattered = (SCATTERED_SLOTS_PER_KEY * len).min(PAGES << page_bits);
        let max_scattered = if needs.allows_scattering(len, tuning.early_len) { max_scattered } else { 0 };
        let max_direct = (DIRECT_SLOTS_PER_KEY * len).max(max_scattered).clamp(NARROW_SLOTS, MAX_DIRECT);
        Self {
            multiplier: RandomState::new().hash_one(()) | 1,
            max_direct: if is_narrow { 1 << key.bits() } else { max_direct as u32 },
            max_cached: (tuning.cached_table_bytes / position_bytes / (1 + usize::from(needs.firsts))).min(MAX_DIRECT)
                as u32,
            max_hashed: max_hashed as u32,
            max_slots: if is_narrow { 0 } else { (2 * max_hashed + MIN_SLOTS) as u32 },
            early_len: len.min(tuning.early_len) as u32,
            max_early: (tuning.cached_table_bytes / SECTOR_BYTES) as u32,
            only_presence: (!needs.counts && !needs.firsts).into(),
            collides: tuning.collides.into(),
            page_bits,
            ..Self::default()
        }
    }

    pub fn take(&mut self, len: usize, key: KeyType, needs: Needs, position_bytes: usize, carver: &mut Carver) {
        self.counts = carver.take(self.slots() * position_bytes);
        self.inverted_firsts = if needs.firsts { carver.take(self.slots() * position_bytes) } else { 0 };
        self.images = carver.take(self.max_slots as usize * key.bytes());
        let may_scatter = needs.allows_scattering(len, self.early_len as usize);
        if self.max_slots > 0 && (needs.inverse || (may_scatter && needs.counts)) {
            self.slot_of_key = carver.take(len * size_of::<u32>());
        }
        if may_scatter {
            let tile_len = SCATTER_TILE.capacity();
            self.scattered = carver.take(len.next_multiple_of(tile_len) * size_of::<u16>());
            self.page_starts = carver.take(len.div_ceil(tile_len) * PAGES * size_of::<u16>());
        }
    }

    fn may_scatter_slots(&self) -> bool {
        self.scattered != 0 && self.slot_of_key != 0 && self.only_presence == 0
    }
}

/// The counters that fit a block's shared memory, as a power of two.
fn max_page_bits(device: &Properties) -> u32 {
    if device.shared_bytes_per_block > 129 << 10 { 15 } else { 13 }
}

fn scatter(types: &Types, key: KeyType) -> Kernel<GroupArgs> {
    let shared_bytes = (SCATTER_TILE.threads / 32 * PAGES + SCATTER_TILE.capacity()) * size_of::<u16>();
    types.kernel(&SCATTER, SCATTER_TILE, key).with([("DIGIT_BITS", PAGES.ilog2() as usize)]).with_shared(shared_bytes)
}

/// Surveys the keys and chooses the method.
///
/// # Safety
///
/// `argument` must have a table and keys of the type in `types`, and its arrays must be the caller's.
pub unsafe fn choose(launcher: &Launcher<'_>, types: &Types, argument: &GroupArgs) -> Result<()> {
    let (len, table, key) = (argument.len as usize, argument.table, types.key);
    let sketch = types.kernel(&SKETCH, Tile::new(SKETCH_LEN, 4, 2), key);
    let early_len = table.early_len as usize;
    let packs = |keys: usize| keys * key.bytes() / PACK_BYTES;
    // SAFETY: these read the keys, and write the state and the arrays that `Table::take` has sized for them.
    unsafe {
        launcher.launch_over(&sketch, packs(early_len), argument)?;
        if table.scattered != 0 {
            launcher.launch_over(&scatter(types, key), len, argument)?;
        }
        if len > early_len {
            let rest = GroupArgs { table: Table { sketches_rest: 1, ..table }, ..*argument };
            launcher.launch_over(&sketch, packs(len - early_len), &rest)?;
        }
        launcher.launch_over(&types.kernel(&CHOOSE, Tile::new(SKETCH_LEN, 1, 2), key), table.slots() / 4, argument)
    }
}

/// Fills the table, if one was chosen.
///
/// # Safety
///
/// As for [`choose`], which must have been enqueued.
pub unsafe fn fill(launcher: &Launcher<'_>, types: &Types, argument: &GroupArgs) -> Result<()> {
    let (len, table) = (argument.len as usize, argument.table);
    let cache_bytes = CACHE_LINES * (2 * size_of::<u32>() + types.position_bytes);
    // SAFETY: these stay within the table that was chosen. The slots that stand in for keys are `u32`s, one for each.
    unsafe {
        launcher.launch_over(
            &types.kernel(&INSERT, Tile::new(512, 6, 2), types.key).with_shared(cache_bytes),
            len,
            argument,
        )?;
        if table.may_scatter_slots() {
            let (keys, table) = (table.slot_of_key, Table { scatters_slots: 1, ..table });
            launcher.launch_over(
                &scatter(types, KeyType::U32),
                len,
                &GroupArgs { keys, table, order: Order::default(), ..*argument },
            )?;
        }
        if table.scattered != 0 {
            let page_len = 1 << max_page_bits(&types.device);
            let count = types.kernel(&COUNT, Tile::new(1024, 4, 1), KeyType::U64).with([("MAX_PAGE_LEN", page_len)]);
            launcher.launch_over(&count.with_shared((page_len + 1) * size_of::<u32>()), len, argument)?;
        }
        Ok(())
    }
}
