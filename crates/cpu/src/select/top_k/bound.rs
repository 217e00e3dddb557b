//! Finds a bound that a few more than k keys pass, from a part of them.
//!
//! Evenly spaced stretches of the keys are laid out in 2k columns. Each column's least is another item, so the k-th
//! least of those admits at least k items. It admits few more, unless the best keys avoid the columns.

use std::hint::black_box;
use std::ops::Range;

use super::candidates::Filter;
use super::rank::{MAX_RANKED, count_before};
use crate::base::{Bits, Codec, Column, Team, map_into, vectorized};
use crate::sort::LANES;

/// About this many keys can be read into columns in the time that one more candidate takes. On Ice Lake, the top 6 of
/// rows of 384 f32 take 1.1 ns an item with a bound, and 4.8 without.
pub(super) const KEYS_PER_CANDIDATE: usize = 50;

/// The number of columns, which is also the length of each stretch of keys that is read into them.
pub(super) fn columns(k: usize) -> usize {
    (2 * k).next_multiple_of(LANES)
}

/// The quickest distance from one stretch to the next, among `len` keys. The bound admits about 70% of that many.
pub(super) fn best_pitch(len: usize, k: usize) -> usize {
    columns(k) * (len / (KEYS_PER_CANDIDATE * k)).isqrt().max(1)
}

impl<C: Codec> Filter<'_, C> {
    /// An image that at least `k` keys do not exceed, from stretches that are `pitch` apart.
    ///
    /// # Safety
    /// `spare` has room for a stretch of keys, and nothing else uses it.
    pub(super) unsafe fn bound(self, team: Team, keys: &[C::Bits], k: usize, pitch: usize, spare: Column) -> C::Bits {
        let (codec, columns) = (self.codec, columns(k));
        team.at_most(columns / LANES).for_each_chunk(columns / LANES, |_, _, groups| {
            let Range { start, end } = groups.start * LANES..groups.end * LANES;
            // SAFETY: the chunks are disjoint parts of a stretch.
            let room = unsafe { spare.skip(start).room(end - start) };
            vectorized!(self.isa, {
                let minima = map_into(&keys[start..end], room, |key, _| codec.image(key)).as_chunks_mut::<LANES>().0;
                for first in (pitch..=keys.len() - columns).step_by(pitch) {
                    for (minima, keys) in minima.iter_mut().zip(keys[first + start..].as_chunks::<LANES>().0) {
                        // As in `count_before`: the compiler would put neighbouring groups in lanes.
                        let (mut least, keys) = (*minima, *black_box(keys));
                        for lane in 0..LANES {
                            least[lane] = least[lane].min(codec.image(keys[lane]));
                        }
                        *minima = least;
                    }
                }
            });
        });
        // SAFETY: the tasks above have written every column, and have ended.
        let minima = unsafe { spare.slice_mut::<C::Bits>(columns) };
        if k == 1 {
            return minima.iter().fold(C::Bits::MAX, |least, &image| least.min(image));
        } else if columns > MAX_RANKED {
            return *minima.select_nth_unstable(k - 1).1;
        }
        vectorized!(self.isa, {
            let (last, mut bound) = (C::Bits::truncate(k as u64 - 1), C::Bits::ZERO);
            for (index, &own) in minima.as_chunks::<LANES>().0.iter().enumerate() {
                let ranks = count_before(own, index * LANES, minima);
                for lane in 0..LANES {
                    bound = bound | own[lane] & C::Bits::mask(ranks[lane] == last);
                }
            }
            bound
        })
    }
}
