//! Loads, stores, gathers and scatters of a block of integers. In a block all are 64 bits wide, so that the code
//! between those steps is compiled once.

use std::ops::Range;

use super::isa::{InstructionSet, WORD, prefetch, read_ahead, vectorized};
use super::items::{Column, map_into};
use super::key::{Bits, with_bits};
use super::team::Team;

/// The items that a vector loop takes at a time. A few blocks fit the L1 cache together, and each is whole [`WORD`]s.
pub(crate) const BLOCK: usize = 256;

/// Memory is asked for this many items before a loop reaches it.
pub(crate) const AHEAD: usize = 24;

/// Cuts `range` into blocks.
pub(crate) fn blocks(range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    range.clone().step_by(BLOCK).map(move |start| start..range.end.min(start + BLOCK))
}

/// Shares out `0..len` in chunks that are not empty and start at multiples of 64.
pub(crate) fn for_each_chunk(team: Team, len: usize, task: &(dyn Fn(Range<usize>) + Sync)) {
    team.for_each_chunk(len.div_ceil(WORD), |_, _, words| {
        if !words.is_empty() {
            task(words.start * WORD..len.min(words.end * WORD));
        }
    });
}

/// Visits `0..len`, and asks for each one's memory a little earlier. On Zen 3, asking for a whole block first leaves
/// many of its accesses waiting.
#[inline(always)]
pub(crate) fn for_each_prefetched(len: usize, ask: impl Fn(usize), mut visit: impl FnMut(usize)) {
    let ahead = AHEAD.min(len);
    (0..ahead).for_each(&ask);
    for at in 0..len - ahead {
        ask(at + ahead);
        visit(at);
    }
    (len - ahead..len).for_each(visit);
}

/// Widens the first items of `from` into `to`.
///
/// # Safety
/// It has that many.
pub(crate) unsafe fn load(isa: InstructionSet, from: Column, to: &mut [u64]) {
    with_bits!(from.width(), T => {
        // SAFETY: `from` has an item of its width for each of `to`.
        let items = unsafe { from.slice::<T>(to.len()) };
        // The scattered accesses between one block and the next keep the hardware from reading ahead.
        read_ahead(items);
        vectorized!(isa, to.iter_mut().zip(items).for_each(|(to, &item)| *to = Into::<u64>::into(item)));
    });
}

/// Narrows `from` into the first items of `to`.
///
/// # Safety
/// It has room for that many, which nothing else touches.
pub(crate) unsafe fn store(isa: InstructionSet, from: &[u64], to: Column) {
    with_bits!(to.width(), T => {
        // SAFETY: `to` has room for an item of its width for each of `from`.
        let to = unsafe { to.room::<T>(from.len()) };
        vectorized!(isa, _ = map_into(from, to, |item, _| T::truncate(item)));
    });
}

/// Sets `to` to the items of `from` at `places`. A column without memory holds the places themselves.
///
/// # Safety
/// The places are in the column.
pub(crate) unsafe fn gather(from: Column, places: &[u64], to: &mut [u64]) {
    if !from.has_memory() {
        return to.copy_from_slice(places);
    }
    with_bits!(from.width(), T => {
        // SAFETY: each place is in the column.
        to.iter_mut().zip(places).for_each(|(to, &at)| *to = Into::<u64>::into(unsafe { *from.at::<T>(at as usize) }));
    });
}

/// Writes `from` to `places` in `to`.
///
/// # Safety
/// The places are in the column, and nothing else touches them.
pub(crate) unsafe fn scatter(from: &[u64], places: &[u64], to: Column) {
    with_bits!(to.width(), T => {
        let from = &from[..places.len()];
        // SAFETY: each place is in the column.
        let place = |at: usize| unsafe { to.at::<T>(places[at] as usize) };
        // SAFETY: nothing else touches that item.
        let write = |at| unsafe { place(at).write(T::truncate(from[at])) };
        // Stores that miss the cache wait for each other, and prefetches do not.
        for_each_prefetched(places.len(), |at| prefetch(place(at)), write);
    });
}

/// Writes `from` to every `step`-th item from `to` on.
///
/// # Safety
/// There is room for them, which nothing else touches.
#[inline(never)]
pub(crate) unsafe fn store_strided<T: Copy>(from: &[T], to: Column, step: usize) {
    // SAFETY: `to` has a place `step` apart for each item, and is not borrowed as `from` is.
    unsafe {
        if step == 1 {
            to.ptr::<T>(from.len()).copy_from_nonoverlapping(from.as_ptr(), from.len());
        } else {
            from.iter().enumerate().for_each(|(at, &item)| to.at::<T>(at * step).write(item));
        }
    }
}
