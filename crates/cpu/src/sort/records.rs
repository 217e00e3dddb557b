//! Carries 32-bit keys in the upper halves of their 64-bit indices, through the first pass of a large argsort.
//!
//! That pass then writes one array instead of two, and the scratch for the declined keys is never touched. Each bucket
//! takes its keys out again, into the cache.

use super::engine::Bucket;
use crate::base::{Column, InstructionSet, Items, Team, vectorized};

/// Whether a pass over `bucket`, whose length makes it leave the cache, can write records. On Ice Lake, an argsort of
/// 10^7 u32 takes 7.9 ns an item with them, and 9.5 without.
pub(crate) fn suit(&Bucket { len, from, to, .. }: &Bucket) -> bool {
    let is_argsort = !from.payload.has_memory() && !to.keys.has_memory();
    is_argsort
        && (from.keys.width(), from.payload.width()) == (4, 8)
        && u32::try_from(from.payload.start() + len).is_ok()
}

/// The items that stand for records in the memory of `indices`. Their keys have no width.
pub(crate) fn within(indices: Column) -> Items {
    Items { keys: Column::NONE, payload: indices }
}

#[inline(always)]
pub(crate) fn pack(key: u32, index: usize) -> u64 {
    u64::from(key) << u32::BITS | index as u64
}

/// Takes the keys out of the records that `part` has for a payload, and returns the part with those keys.
///
/// # Safety
/// As for [`super::engine::Engine::sort_bucket`], but that the part's keys need not be initialised.
pub(crate) unsafe fn unpack(isa: InstructionSet, team: Team, part: Bucket) -> Bucket {
    // The part's own radix pass will use the first half of the local buffer.
    let keys = team.local(2 * part.len).map_or(part.from.keys, |local| local.keys.skip(part.len));
    team.for_each_chunk(part.len, |_, _, range| {
        let (records, keys) = (part.from.payload.skip(range.start), keys.skip(range.start));
        // SAFETY: the pass has written the part's records, and each task has its own range of both columns.
        let (records, keys) = unsafe { (records.slice_mut::<u64>(range.len()), keys.room(range.len())) };
        vectorized!(isa, {
            for (record, key) in records.iter_mut().zip(keys) {
                key.write((*record >> u32::BITS) as u32);
                *record &= u64::from(u32::MAX);
            }
        });
    });
    let from = Items { keys, ..part.from };
    Bucket { from, after: from, ..part }
}
