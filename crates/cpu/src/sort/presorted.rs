//! Recognises input that is already in order, or in reverse order. On Ice Lake, 1.5 million sorted f32 take 0.4 ns each
//! so and 7.5 otherwise, and sorted rows of 256 take 0.3 and 0.6.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use super::engine::Engine;
use crate::base::{
    Bits, Codec, Items, Team, bit_mask, copy, copy_rows, read_ahead, reverse, reverse_rows, vectorized, with_item,
};

/// Neighbours are compared this many at a time, with one branch.
const GROUP: usize = 128;

/// This many keys are checked singly, before vectors or other threads. Unordered input nearly always shows by then.
const PROBE: usize = 8;

/// Threads look at each other's findings after this many keys.
const STRETCH: usize = 1 << 14;

impl<C: Codec> Engine<C> {
    /// Sorts `len` items if that takes only a copy or a reversal, and says whether it did.
    ///
    /// # Safety
    /// Both have `len` items, at least one, and each column of `to` is `from`'s or overlaps nothing in use.
    pub unsafe fn sort_if_ordered(self, team: Team, from: Items, to: Items, len: usize) -> bool {
        let codec = self.codec;
        // SAFETY: `from` has `len` keys, which are not read once the items start to move.
        let keys = unsafe { from.keys.slice::<C::Bits>(len) };
        if codec.image(keys[0]) <= codec.image(keys[len - 1]) {
            let ascends = move |a, b| codec.image(a) <= codec.image(b);
            let is_sorted = self.all_neighbours::<false>(team, keys, ascends);
            if is_sorted {
                // SAFETY: both have `len` items, and each column of `to` is `from`'s or disjoint from it.
                unsafe { copy(team, from, to, len) };
            }
            return is_sorted;
        }
        // A reversal swaps ties, which must be swapped back if they can be told apart.
        let descends = move |a, b| codec.image(a) > codec.image(b);
        let is_exact = if from.has_payload() {
            self.all_neighbours::<true>(team, keys, descends)
        } else {
            self.all_neighbours::<false>(team, keys, move |a, b| descends(a, b) | (a == b))
        };
        if !is_exact && !self.all_neighbours::<false>(team, keys, move |a, b| !descends(b, a)) {
            return false;
        }
        // SAFETY: both have `len` items, and each column of `to` is `from`'s or disjoint from it.
        unsafe { self.sort_descent(team, from, to, len, !is_exact) };
        true
    }

    /// Sorts items whose keys never rise. It looks for ties to put back in order if they `may_differ`.
    ///
    /// # Safety
    /// As for [`Self::sort_if_ordered`].
    pub unsafe fn sort_descent(self, team: Team, from: Items, to: Items, len: usize, may_differ: bool) {
        // SAFETY: each task has its range of the first half, and the mirror of it, to itself.
        team.for_each_chunk(len.div_ceil(2), |_, _, range| unsafe {
            reverse(self.isa, from.keys, to.keys, len, range.start, range.len());
            reverse(self.isa, from.payload, to.payload, len, range.start, range.len());
        });
        if may_differ {
            // SAFETY: the tasks above have ended, and have left the reverse of `from` in `to`.
            unsafe { self.reverse_ties(from, to, len) };
        }
    }

    /// Reverses each run of ties in `to`, which is the reverse of `from`.
    ///
    /// # Safety
    /// As for [`Self::sort_if_ordered`].
    #[inline(never)]
    unsafe fn reverse_ties(self, from: Items, to: Items, len: usize) {
        let (codec, is_mirrored) = (self.codec, !to.keys.has_memory());
        // The run that ends at `end` starts at `start`.
        let (mut start, mut end) = (0, 0);
        // SAFETY: a run lies within the `len` items of `to`. No key is borrowed while it is reversed.
        let finish = |start: usize, end: usize| unsafe {
            let run = to.skip(if is_mirrored { len - 1 - end } else { start });
            for column in [run.keys, run.payload].into_iter().filter(|column| column.has_memory()) {
                with_item!(column.width(), Item => column.room::<Item>(end + 1 - start).reverse(), ());
            }
        };
        for first in (0..len - 1).step_by(64) {
            let count = 64.min(len - 1 - first);
            // SAFETY: `first + count` is below `len`, and the keys are not borrowed once `ties` is known.
            let keys = unsafe { if is_mirrored { from } else { to }.keys.skip(first).slice::<C::Bits>(count + 1) };
            let mut ties =
                vectorized!(self.isa, bit_mask(count, |at| codec.image(keys[at]) == codec.image(keys[at + 1])));
            while ties != 0 {
                let skipped = ties.trailing_zeros();
                let (at, more) = (first + skipped as usize, (ties >> skipped).trailing_ones());
                ties &= u64::MAX.unbounded_shl(skipped + more);
                if at != end {
                    finish(start, end);
                    start = at;
                }
                end = at + more as usize;
            }
        }
        finish(start, end);
    }

    /// Sorts each `row` out of `len` items if all are in order or all strictly descend, and says whether it did.
    ///
    /// # Safety
    /// As for [`Self::sort_if_ordered`], and the items fit a leaf.
    pub unsafe fn sort_rows_if_ordered(self, from: Items, to: Items, len: usize, row: usize) -> bool {
        // SAFETY: `from` has `len` keys, which are not read once the items start to move.
        let (codec, keys) = (self.codec, unsafe { from.keys.slice::<C::Bits>(len) });
        let descends = move |a, b| codec.image(a) > codec.image(b);
        let are_reversed = row > 1 && descends(keys[0], keys[1]);
        let is_alike = |keys: &[C::Bits]| {
            let descents = vectorized!(self.isa, {
                let mut descents = 0;
                for at in 1..keys.len() {
                    descents += u32::from(descends(keys[at - 1], keys[at]));
                }
                descents
            });
            let joints = (row..keys.len()).step_by(row);
            let expected = if are_reversed { keys.len() - 1 - joints.len() } else { 0 };
            descents as usize == expected + joints.filter(|&at| descends(keys[at - 1], keys[at])).count()
        };
        if !(is_alike(&keys[..len.min(2 * PROBE + 1)]) && is_alike(keys)) {
            return false;
        }
        // SAFETY: both have `len` items in whole rows, and each column of `to` is `from`'s or disjoint from it.
        unsafe {
            if are_reversed { reverse_rows(self.isa, from, to, len, row) } else { copy_rows(from, to, len, row) }
        };
        true
    }

    /// A run at either end of `keys` that has at least two fifths of them, and whether it ascends or else descends.
    pub fn long_run(self, keys: &[C::Bits]) -> Option<(Range<usize>, bool)> {
        let (codec, len, least) = (self.codec, keys.len(), (keys.len() / 5 * 2).max(1));
        let ascends = move |a, b| codec.image(a) <= codec.image(b);
        [false, true].into_iter().find_map(|is_last| {
            let end = |start: usize, count: usize| {
                if is_last { len - start - count..len - start } else { start..start + count }
            };
            let is_ascending = ascends(keys[end(0, least).start], keys[end(0, least).end - 1]);
            let holds = |keys: &[C::Bits]| match is_ascending {
                true => self.all_neighbours::<false>(Team::without_memory(1), keys, ascends),
                false => self.all_neighbours::<false>(Team::without_memory(1), keys, move |a, b| ascends(b, a)),
            };
            // Steps double for as long as the run goes on, and then halve to find its end.
            let (mut found, mut step, mut grows) = (1, PROBE, true);
            while step > 0 && found < len && (grows || found + 2 * step > least) {
                let count = step.min(len - found);
                let is_longer = holds(&keys[end(found - 1, count + 1)]);
                (found, grows) = (found + if is_longer { count } else { 0 }, grows && is_longer);
                step = if grows { STRETCH.min(2 * step) } else { step / 2 };
            }
            (found >= least).then(|| (end(0, found), is_ascending))
        })
    }

    /// Whether every key is `in_order` with the next. That is a transitive relation, false of equal keys if `STRICT`.
    fn all_neighbours<const STRICT: bool>(
        self,
        team: Team,
        keys: &[C::Bits],
        in_order: impl Fn(C::Bits, C::Bits) -> bool + Copy + Sync,
    ) -> bool {
        if !keys.windows(2).take(PROBE).all(|pair| in_order(pair[0], pair[1])) {
            return false;
        }
        let (codec, failed) = (self.codec, AtomicBool::new(false));
        team.for_each_chunk(keys.len() - 1, |_, _, range| {
            for start in range.clone().step_by(STRETCH) {
                let keys = &keys[start..=range.end.min(start + STRETCH)];
                if failed.load(Ordering::Relaxed) || !vectorized!(self.isa, holds::<C, STRICT>(codec, keys, in_order)) {
                    return failed.store(true, Ordering::Relaxed);
                }
            }
        });
        !failed.into_inner()
    }
}

/// [`Engine::all_neighbours`] on one thread, for at least two keys.
#[inline(always)]
fn holds<C: Codec, const STRICT: bool>(
    codec: C,
    keys: &[C::Bits],
    in_order: impl Fn(C::Bits, C::Bits) -> bool,
) -> bool {
    let Some(last_start) = keys.len().checked_sub(GROUP + 1) else { return never(keys, |a, b| !in_order(a, b)) };
    for start in (0..last_start + GROUP).step_by(GROUP) {
        let group = &keys[start.min(last_start)..][..=GROUP];
        read_ahead(&group[..GROUP]);
        let (first, last) = (group[0], group[GROUP]);
        // The bits of sorted keys nearly always run one way, which takes one instruction to check. That halves the time
        // of floats with AVX2.
        let holds = match (codec.is_monotone_between(first, last), last.signed_greater(first), STRICT) {
            (false, ..) => never(group, |a, b| !in_order(a, b)),
            (true, true, false) => never(group, |a, b| a.signed_greater(b)),
            (true, false, false) => never(group, |a, b| b.signed_greater(a)),
            (true, true, true) => never(group, |a, b| !b.signed_greater(a)),
            (true, false, true) => never(group, |a, b| !a.signed_greater(b)),
        };
        if !(holds && in_order(first, last)) {
            return false;
        }
    }
    true
}

/// Whether `test` is false of every key and the next, in at most a group of them.
#[inline(always)]
fn never<B: Bits>(keys: &[B], test: impl Fn(B, B) -> bool) -> bool {
    let mut found = B::ZERO;
    for at in 1..keys.len() {
        // With `|`, a test of two parts is compiled to scalar code.
        found = found.wrapping_add(B::mask(test(keys[at - 1], keys[at])));
    }
    found == B::ZERO
}
