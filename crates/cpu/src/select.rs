//! Narrows a row down to a few more items than its top k, which are then sorted.
//!
//! Some of the keys are laid out in at least k columns. Each column's least is another item, so the k-th least of those
//! is a bound that admits at least k items. It admits few more, unless the best keys avoid the columns.

use std::ops::Range;

use crate::engine::Engine;
use crate::isa::{bit_mask, vectorized};
use crate::items::{Column, Items, map_into};
use crate::key::{Bits, Codec};
use crate::split::set_bits;
use crate::team::Team;

/// Columns come in groups that fill whole vectors.
const GROUP: usize = 32;

/// The keys that are tested at once.
const BLOCK: usize = u64::BITS as usize;

/// About this many keys can be read into columns in the time that one more candidate takes.
const KEYS_PER_CANDIDATE: usize = 50;

/// Whether narrowing beats sorting everything. Shorter rows share a leaf, which costs each of them less.
pub(crate) fn suits(len: usize, k: usize) -> bool {
    len >= 4 * GROUP && k <= len / 5
}

impl<C: Codec> Engine<C> {
    /// Moves candidates for the first `k` of `len` items to the start of `to`, in order, and returns their number.
    ///
    /// # Safety
    /// The lengths are ones that this [`suits`], and the payload is indices. Both have `len` items, and the keys of `to`
    /// are `from`'s or overlap nothing in use. `spare` has room for `len` keys.
    pub unsafe fn select(self, team: Team, from: Items, to: Items, spare: Column, [len, k]: [usize; 2]) -> usize {
        // Each chunk's first write may cost a huge page.
        let team = team.at_most(self.tuning.scanners(len * from.keys.width())).with_chunks(1);
        // SAFETY: the caller's obligation. Each chunk writes within its own range, and has its own cursors.
        unsafe {
            let bound = self.bound(team, from.keys.slice(len), k, spare);
            team.for_each_chunk(len, |_, chunk, range| {
                let count = self.keep_admitted(from, to, range.clone(), bound, k);
                team.cursors(chunk).cast::<[usize; 2]>().write([range.start, count]);
            });
            (0..team.chunks()).fold(0, |total, chunk| {
                let [start, count] = team.cursors(chunk).cast::<[usize; 2]>().read();
                for column in [to.keys, to.payload].into_iter().filter(|_| start != total) {
                    column.skip(total).ptr::<u8>().copy_from(column.skip(start).ptr(), count * column.width());
                }
                total + count
            })
        }
    }

    /// An image that at least `k` keys do not exceed.
    ///
    /// # Safety
    /// `spare` has room for the keys, and nothing else uses it.
    unsafe fn bound(self, team: Team, keys: &[C::Bits], k: usize, spare: Column) -> C::Bits {
        let (codec, columns) = (self.codec, (2 * k).next_multiple_of(GROUP));
        // Reading one stretch in this many admits about that many times k.
        let pitch = columns * (keys.len() / (KEYS_PER_CANDIDATE * k)).isqrt().max(1);
        team.at_most(columns / GROUP).for_each_chunk(columns / GROUP, |_, _, groups| {
            let Range { start, end } = groups.start * GROUP..groups.end * GROUP;
            // SAFETY: the caller's obligation, and the chunks are disjoint.
            let room = unsafe { spare.skip(start).room(end - start) };
            vectorized!(self.isa, {
                let minima = map_into(&keys[start..end], room, |key, _| codec.image(key)).as_chunks_mut::<GROUP>().0;
                for first in (pitch..=keys.len() - columns).step_by(pitch) {
                    for (minima, keys) in minima.iter_mut().zip(keys[first + start..].as_chunks::<GROUP>().0) {
                        let (least, keys) = (*minima, *keys);
                        *minima = std::array::from_fn(|lane| least[lane].min(codec.image(keys[lane])));
                    }
                }
            });
        });
        // SAFETY: the tasks above have written every column, and have ended.
        *unsafe { std::slice::from_raw_parts_mut(spare.ptr::<C::Bits>(), columns) }.select_nth_unstable(k - 1).1
    }

    /// Moves the items of `range` that do not exceed `bound` to that range's start in `to`, and returns their number. Of
    /// those that equal it, it drops all but about the first `k`.
    ///
    /// # Safety
    /// As for [`Self::select`], and nothing else uses that range.
    unsafe fn keep_admitted(self, from: Items, to: Items, range: Range<usize>, bound: C::Bits, k: usize) -> usize {
        let (codec, keys, kept) = (self.codec, from.keys.ptr::<C::Bits>(), to.keys.ptr::<C::Bits>());
        // SAFETY: the caller's obligation. No item moves up, so none is overwritten before it is read.
        vectorized!(self.isa, unsafe {
            let (mut next, mut ties, mut limit) = (range.start, 0, bound);
            for start in range.clone().step_by(BLOCK) {
                let is_admitted = |at| codec.image(*keys.add(start + at)) <= limit;
                let left = range.end - start;
                let admitted = if left >= BLOCK { bit_mask(BLOCK, is_admitted) } else { bit_mask(left, is_admitted) };
                if admitted == 0 {
                    continue;
                }
                from.payload.gather(set_bits(admitted).map(|at| start + at), to.payload.skip(next));
                for key in set_bits(admitted).map(|at| *keys.add(start + at)) {
                    kept.add(next).write(key);
                    (next, ties) = (next + 1, ties + usize::from(codec.image(key) == bound));
                }
                if ties >= k && bound == C::Bits::ZERO {
                    break;
                } else if ties >= k {
                    limit = bound.wrapping_sub(C::Bits::truncate(1));
                }
            }
            next - range.start
        })
    }
}
