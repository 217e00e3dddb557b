//! Sorts a few thousand items with the 32-bit network, whatever the widths of their keys and payload.
//!
//! Keys alone that span at most 32 bits are sorted as offsets and rebuilt. Otherwise each word holds the top of a
//! key's offset above its position, which makes the network stable, and the sorted positions gather the items. Keys
//! that differ only in the bits left out may then be out of order, and just those runs are sorted again.

use std::mem::MaybeUninit;

use crate::engine::Engine;
use crate::extent::Extent;
use crate::isa::{bit_mask, vectorized};
use crate::items::{Column, Items, map_into};
use crate::key::{Bits, Codec};
use crate::network;
use crate::team::Team;

/// A key is put right by insertion unless its run reaches this far from it. Such a run goes through the network again.
const REACH: usize = 8;

/// With fewer values of a word's top bits than this for each key, mending costs more than a partition.
const MIN_ROOM: usize = 2;

/// Descents are found for this many keys at a time, one bit each.
const GROUP: usize = u64::BITS as usize;

/// A leaf's keys, and the buffers that sort parts of it.
struct Leaf<'a, B> {
    keys: &'a [B],
    /// The low bits of a word, which hold a position.
    position_mask: u32,
    unsorted: &'a mut [MaybeUninit<u32>],
    run: &'a mut [MaybeUninit<u32>],
}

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
    fn pack(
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

    /// Finishes sorting `ranked`, the keys in the order of `words`, and keeps the words' positions in step.
    ///
    /// Each level of recursion settles at least 19 more bits of the keys.
    fn mend(self, leaf: &mut Leaf<C::Bits>, words: &mut [u32], ranked: &mut [C::Bits]) {
        let (codec, mask, len) = (self.codec, leaf.position_mask, words.len());
        // Keys before `settled` are final, and their words may have been repacked. Keys before `next` are in order.
        let (mut settled, mut next) = (0, 1);
        while next < len {
            let (first, rest) = (next, &ranked[next - 1..]);
            let (skipped, mut descents) = vectorized!(self.isa, find_descents(codec, rest));
            while descents != 0 {
                let at = first + skipped + descents.trailing_zeros() as usize;
                descents &= descents - 1;
                if at < next {
                    continue;
                }
                let word = words[at];
                let ties = |other: &u32| (other ^ word) <= mask;
                if words.get(at + REACH).is_some_and(ties) || (at >= settled + REACH && ties(&words[at - REACH])) {
                    let start = at - words[settled..at].iter().copied().rev().take_while(ties).count();
                    settled = at + words[at..].iter().copied().take_while(ties).count();
                    next = settled;
                    self.sort_run(leaf, &mut words[start..settled], &mut ranked[start..settled]);
                } else {
                    next = insert_from(codec, words, ranked, at);
                }
            }
            next = next.max(first + skipped + GROUP);
        }
    }

    /// Sorts `ranked` by key and position, and keeps the words' positions in step.
    fn sort_run(self, leaf: &mut Leaf<C::Bits>, words: &mut [u32], ranked: &mut [C::Bits]) {
        let extent = self.extent_of(ranked, self.codec.image(ranked[0]));
        let is_exact = self.pack(extent, leaf.position_mask, ranked, Some(words), leaf.unsorted);
        // SAFETY: `pack` has written a word for each key of the run.
        words.copy_from_slice(unsafe { network::sort(self.isa, leaf.unsorted, ranked.len(), leaf.run) });
        ranked.iter_mut().zip(&*words).for_each(|(key, word)| *key = leaf.keys[(word & leaf.position_mask) as usize]);
        if !is_exact {
            self.mend(leaf, words, ranked);
        }
    }
}

/// Whether keys with `extent` can be turned into words and back, with `position_bits` to spare.
fn fits_words<B: Bits>(extent: Extent<B>, position_bits: u32) -> bool {
    extent.is_canonical() && extent.span() <= (u32::MAX >> position_bits).into()
}

/// Finds the first [`GROUP`] of keys in which one sorts after the next. Returns where it starts, and a bit for each such.
#[inline(always)]
fn find_descents<C: Codec>(codec: C, keys: &[C::Bits]) -> (usize, u64) {
    let mut start = 0;
    while let Some(group) = keys[start..].first_chunk::<{ GROUP + 1 }>() {
        let found = bit_mask(GROUP, |at| codec.image(group[at]) > codec.image(group[at + 1]));
        if found != 0 {
            return (start, found);
        }
        start += GROUP;
    }
    let rest = &keys[start..];
    (start, bit_mask(rest.len() - 1, |at| codec.image(rest[at]) > codec.image(rest[at + 1])))
}

/// Inserts keys from `next` on among the sorted ones before them, until one is in place already. Returns the one after.
fn insert_from<C: Codec>(codec: C, words: &mut [u32], keys: &mut [C::Bits], mut next: usize) -> usize {
    while next < keys.len() && codec.image(keys[next - 1]) > codec.image(keys[next]) {
        let (word, key, mut hole) = (words[next], keys[next], next);
        loop {
            (words[hole], keys[hole]) = (words[hole - 1], keys[hole - 1]);
            hole -= 1;
            if hole == 0 || codec.image(keys[hole - 1]) <= codec.image(key) {
                break;
            }
        }
        (words[hole], keys[hole]) = (word, key);
        next += 1;
    }
    next + 1
}

/// # Safety
/// As for [`Column::gather`], with the positions in the words' masked bits.
#[inline(never)]
unsafe fn gather(words: &[u32], position_mask: u32, from: Column, to: Column) {
    // SAFETY: the caller's obligation.
    unsafe { from.gather(words.iter().map(|word| (word & position_mask) as usize), to) }
}
