//! Closes the gaps between keys, so that a direct table needs a slot only for those that occur.

use ordina_core::Result;

use crate::base::{Buffer, WORD, for_each_chunk, for_each_prefetched, prefetch, vectorized};
use crate::slices::Setup;
use crate::slices::bitmap::Bitmap;
use crate::slices::packing::Packing;
use crate::slices::table::Table;

/// Marks the keys that occur, and returns the rows' keys too. Each thread sets the bits of its share in a bitmap of its
/// own.
///
/// # Safety
/// The table is valid, and `packing` is for all its rows. Its keys fit 32 bits.
pub(super) unsafe fn mark(setup: Setup, table: &Table, packing: &Packing) -> Result<(Bitmap, Buffer)> {
    let (team, len) = (setup.team_for(table), packing.max_key as usize + 1);
    let words = len.div_ceil(WORD);
    let (bitmaps, used) = (Buffer::new(team.size() * words, size_of::<u64>())?, Bitmap::new(len, setup.isa)?);
    let bitmap = |share: usize| bitmaps.column.skip(share * words).ptr::<u64>(words);
    // SAFETY: the table is valid, and the packing was measured on all its rows.
    let keys = unsafe { setup.pack(table, packing) }?;

    // SAFETY: each task has its own bitmap. A key is only too great if the input has changed since it was measured.
    team.run(team.size(), |_, share| unsafe {
        let [first, end] = [share, share + 1].map(|share| table.len * share / team.size());
        let (bitmap, keys, max_key) = (bitmap(share), keys.column.skip(first).slice::<u32>(end - first), len - 1);
        bitmap.write_bytes(0, words);
        vectorized!(setup.isa, {
            let key = |at: usize| max_key.min(keys[at] as usize);
            let word = |at: usize| bitmap.add(key(at) / WORD);
            for_each_prefetched(keys.len(), |at| prefetch(word(at)), |at| *word(at) |= 1 << (key(at) % WORD));
        });
    });
    // SAFETY: the tasks above have initialised every bitmap, and have ended.
    let merged =
        |start: usize, _| (0..team.size()).fold(0, |bits, share| bits | unsafe { *bitmap(share).add(start / WORD) });
    for_each_chunk(setup.team(words * team.size()), len, &|chunk| used.set_by(chunk, merged));
    Ok((used.numbered(), keys))
}

/// Replaces each of `len` keys with the number of lesser ones that are `used`.
///
/// # Safety
/// Both came from [`mark`], for that many rows.
pub(super) unsafe fn replace_keys(setup: Setup, used: &Bitmap, keys: &Buffer, len: usize) {
    // SAFETY: `mark` has written a 32-bit key for each row, and each task has its own chunk of them.
    for_each_chunk(setup.team(len), len, &|chunk| unsafe {
        let (keys, max_key) = (keys.column.skip(chunk.start).ptr::<u32>(chunk.len()), used.len() - 1);
        vectorized!(setup.isa, {
            let key = |at: usize| max_key.min(*keys.add(at) as usize);
            for_each_prefetched(
                chunk.len(),
                |at| used.prefetch(key(at)),
                |at| *keys.add(at) = used.rank(key(at)) as u32,
            );
        });
    });
}
