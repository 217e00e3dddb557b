//! Sorts a few thousand items with the 32-bit network, whatever the widths of their keys and payload.
//!
//! Keys alone that span at most 32 bits are sorted as offsets and rebuilt. Otherwise each word holds the top of a
//! key's offset above its position, which makes the network stable, and the sorted positions gather the items. Keys
//! that differ only in the bits left out may then be out of order, which `mend` puts right.

use std::mem::MaybeUninit;

use crate::engine::Engine;
use crate::extent::Extent;
use crate::isa::vectorized;
use crate::items::{Column, Items, map_into};
use crate::key::{Bits, Codec};
use crate::mend::Leaf;
use crate::network;
use crate::team::Team;

/// With fewer values of a word's top bits than this for each key, mending costs more than a partition.
const MIN_ROOM: usize = 2;

impl<C: Codec> Engine<C> {
    /// Whether so many keys would share the top bits that their words hold that another partition beats mending them.
    pub fn is_crowded(self, keys: &[C::Bits], extent: Extent<C::Bits>, is_alone: bool) -> bool {
        if keys.len() <= self.tuning.always_leaf() || (is_alone && fits_words(extent, 0)) {
            return false;
        }
        let key_bits = u32::BITS - keys.len().next_power_of_two().ilog2();
        let (extent, hole) = extent.fitted(key_bits);
        let shift = extent.shift_to_fit(key_bits);
        if shift == extent.shift() {
            return false;
        }
        let probes = self.probe(keys).map(|key| hole.close(self.codec.image(key)).into());
        let roomy = (MIN_ROOM * keys.len() / probes.len()) as u64;
        let gaps = probes.windows(2).map(|pair| pair[1] - pair[0]);
        gaps.filter(|&gap| gap > 0 && gap >> shift < roomy).count() >= probes.len() / 3
    }

    /// Sorts `len` items, whose keys have `extent`, from `from` to `to`.
    ///
    /// # Safety
    /// Both have `len` items, at most a leaf's, and each column of `to` is `from`'s or overlaps nothing in use.
    pub unsafe fn sort_leaf(self, worker: Team, extent: Extent<C::Bits>, from: Items, to: Items, len: usize) {
        let codec = self.codec;
        // SAFETY: the caller's obligation. The keys are not read once `to.keys` may have replaced them.
        let (keys, [unsorted, sorted, run]) = unsafe { (from.keys.slice::<C::Bits>(len), worker.words()) };
        let shift = extent.shift();
        let rebuild = |words: &[u32], position_bits: u32| {
            // SAFETY: the caller's obligation; this is called only if the keys are not declined.
            let to = unsafe { to.keys.room(len) };
            vectorized!(self.isa, {
                map_into(words, to, |word, _| codec.key(extent.image(word >> position_bits, shift)));
            });
        };
        if !from.has_payload() && fits_words(extent, 0) {
            let buffer = &mut *unsorted;
            vectorized!(self.isa, _ = map_into(keys, buffer, |key, _| extent.offset(codec.image(key), shift) as u32));
            // SAFETY: `len` words have just been written.
            return rebuild(unsafe { network::sort(self.isa, unsorted, len, sorted) }, 0);
        }

        let position_mask = (len.next_power_of_two() - 1) as u32;
        let is_exact = self.pack(extent, position_mask, keys, None, unsorted);
        // SAFETY: `pack` has written `len` words, each with a position below `len`. The stage holds one column at a
        // time, and is used wherever a gather would overwrite its own source.
        unsafe {
            let words = network::sort(self.isa, unsorted, len, sorted);
            let gathered = |from: Column, to: Column| {
                if to.has_memory() && to != from { to } else { worker.stage(from.width()) }
            };
            if to.keys.has_memory() && fits_words(extent, position_mask.count_ones()) {
                rebuild(words, position_mask.count_ones());
            } else if to.keys.has_memory() || !is_exact {
                let ranked = gathered(from.keys, to.keys);
                gather(words, position_mask, from.keys, ranked);
                if !is_exact {
                    let ranked = std::slice::from_raw_parts_mut(ranked.ptr(), len);
                    self.mend(&mut Leaf { keys, position_mask, unsorted, run }, words, ranked);
                }
                ranked.copy(to.keys, len);
            }
            if from.has_payload() {
                let ranked = gathered(from.payload, to.payload);
                gather(words, position_mask, from.payload, ranked);
                ranked.copy(to.payload, len);
            }
        }
    }

    /// Writes a word for each key, with its position taken from `earlier` words if given. Says if the words hold every
    /// bit that varies.
    pub fn pack(
        self,
        extent: Extent<C::Bits>,
        position_mask: u32,
        keys: &[C::Bits],
        earlier: Option<&[u32]>,
        to: &mut [MaybeUninit<u32>],
    ) -> bool {
        let (codec, position_bits) = (self.codec, position_mask.count_ones());
        let (extent, hole) = extent.fitted(u32::BITS - position_bits);
        let shift = extent.shift_to_fit(u32::BITS - position_bits);
        let words = vectorized!(self.isa, {
            map_into(keys, to, |key, at| {
                (extent.offset(hole.close(codec.image(key)), shift) as u32) << position_bits | at
            })
        });
        for (word, earlier) in words.iter_mut().zip(earlier.unwrap_or_default()) {
            *word = *word & !position_mask | earlier & position_mask;
        }
        shift == extent.shift()
    }
}

/// Whether keys with `extent` can be turned into words and back, with `position_bits` to spare.
fn fits_words<B: Bits>(extent: Extent<B>, position_bits: u32) -> bool {
    extent.is_canonical() && extent.span() <= (u32::MAX >> position_bits).into()
}

/// # Safety
/// As for [`Column::gather`], with the positions in the words' masked bits.
#[inline(never)]
unsafe fn gather(words: &[u32], position_mask: u32, from: Column, to: Column) {
    // SAFETY: the caller's obligation.
    unsafe { from.gather(words.iter().map(|word| (word & position_mask) as usize), to) }
}
