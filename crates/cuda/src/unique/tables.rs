//! The direct table and the hash table, between which the device chooses. They share their memory.

use std::hash::{BuildHasher, RandomState};

use ordina_core::{KeyType, Result};

use super::Tuning;
use super::argument::{Table, Unique};
use super::kernels::{Launcher, Stage};
use crate::scratch::Carver;

pub const STAGES: [Stage; 3] = [Stage::Sketch, Stage::Choose, Stage::Insert];

const DIRECT_SLOTS_PER_KEY: usize = 2;
/// Slots are numbered in 32 bits, and so are the hashes that count distinct keys.
const MOST_DIRECT: usize = 1 << 30;
const MOST_HASHED: usize = 1 << 26;
/// Keys of up to 16 bits always get a direct table.
const NARROW_SLOTS: usize = 1 << 16;
/// Mirrors `FEWEST_SLOTS` in `kernels/unique/choose.cu`.
const FEWEST_SLOTS: usize = 1024;
/// In a table that is larger than L2, each key that is in use keeps a sector there.
const SECTOR_BYTES: usize = 32;
const PACK_BYTES: usize = 16;

/// What the results need of a table or a sort.
#[derive(Clone, Copy)]
pub struct Needs {
    pub counts: bool,
    pub firsts: bool,
    pub inverse: bool,
}

impl Needs {
    /// Whether a sort must carry positions.
    pub fn positions(self) -> bool {
        self.firsts || self.inverse
    }
}

impl Table {
    /// The limits of the tables for `len` keys. They have no memory yet.
    pub fn new(len: usize, key: KeyType, needs: Needs, position_bytes: usize, tuning: &Tuning) -> Self {
        let most_hashed = len.checked_div(tuning.copies_for_hashing).unwrap_or(2 * len).clamp(1, MOST_HASHED);
        let is_narrow = key.bytes() <= 2;
        let most_direct =
            if is_narrow { 1 << key.bits() } else { (DIRECT_SLOTS_PER_KEY * len).clamp(NARROW_SLOTS, MOST_DIRECT) };
        Self {
            multiplier: RandomState::new().hash_one(()) | 1,
            most_direct: most_direct as u32,
            most_cached: (tuning.cached_table_bytes / position_bytes / (1 + usize::from(needs.firsts))).min(MOST_DIRECT)
                as u32,
            most_hashed: most_hashed as u32,
            most_slots: if is_narrow { 0 } else { (2 * most_hashed + FEWEST_SLOTS) as u32 },
            early_len: (2 * tuning.cached_table_bytes / SECTOR_BYTES) as u32,
            most_early: (tuning.cached_table_bytes / SECTOR_BYTES) as u32,
            only_presence: (!needs.counts && !needs.firsts).into(),
            collides: tuning.collides.into(),
            ..Self::default()
        }
    }

    pub fn slots(&self) -> usize {
        self.most_direct.max(self.most_slots) as usize
    }

    pub fn take(&mut self, len: usize, key: KeyType, needs: Needs, position_bytes: usize, carver: &mut Carver) {
        self.counts = carver.take(self.slots() * position_bytes);
        self.inverted_firsts = if needs.firsts { carver.take(self.slots() * position_bytes) } else { 0 };
        self.images = carver.take(self.most_slots as usize * key.bytes());
        self.slot_of_key = if needs.inverse && self.most_slots > 0 { carver.take(len * size_of::<u32>()) } else { 0 };
    }
}

/// Fills a table, or else opens the first sort's gate.
///
/// # Safety
///
/// `argument` must have a table and keys of type `key`, and its arrays must be the caller's.
pub unsafe fn enqueue(launcher: &mut Launcher<'_>, argument: &Unique, key: KeyType) -> Result<()> {
    let len = argument.len as usize;
    // SAFETY: the caller's obligation.
    unsafe {
        launcher.over(Stage::Sketch, len * key.bytes() / PACK_BYTES, argument)?;
        launcher.over(Stage::Choose, argument.table.slots() / 4, argument)?;
        launcher.over(Stage::Insert, len, argument)
    }
}
