//! Finishes a leaf whose words held only the top bits of its keys.
//!
//! Words with the same top bits form a *run*, and only there can a key sort after the next, which is a *descent*. Most
//! leaves have none or few, so the work follows the descents.

use std::mem::MaybeUninit;

use super::engine::Engine;
use super::network;
use crate::base::{Bits, Codec, WORD, bit_mask, map_into, vectorized};

/// A key is put right by insertion unless its run reaches this far from it. Such a run goes through the network again.
const REACH: usize = 8;

/// Once one key in this many sorts after the next, one more trip through the network beats mending each run. On Ice
/// Lake, an argsort of 150,000 clustered u32 takes 8.8 ns an item so, and 21 run by run.
const DENSE_DESCENTS: usize = 6;

/// Each level of mending settles at least 19 more bits of the keys, so only keys that change need more levels.
const LEVELS: u32 = u64::BITS.div_ceil(19);

/// A leaf's keys, and the buffers that sort parts of it.
pub(crate) struct Leaf<'a, B> {
    pub keys: &'a [B],
    /// The low bits of a word, which hold a position.
    pub position_mask: u32,
    pub unsorted: &'a mut [MaybeUninit<u32>],
    pub run: &'a mut [MaybeUninit<u32>],
}

impl<C: Codec> Engine<C> {
    /// Finishes sorting each `row` of `ranked`, the keys in the order of `words`, and keeps the words' positions in
    /// step. Says whether the whole leaf went through the network again.
    pub fn mend(self, leaf: &mut Leaf<C::Bits>, words: &mut [u32], ranked: &mut [C::Bits], row: usize) -> bool {
        if row < words.len() {
            self.mend_rows(leaf, words, ranked, row);
        } else if self.repack(leaf, words, ranked) {
            return true;
        } else {
            self.mend_runs(leaf, words, ranked, LEVELS);
        }
        false
    }

    /// Mends each row in which a run has different keys. Descents would not do to find those, as most rows end in one.
    fn mend_rows(self, leaf: &mut Leaf<C::Bits>, words: &mut [u32], ranked: &mut [C::Bits], row: usize) {
        let (mask, mut next) = (leaf.position_mask, 0);
        while next < words.len() {
            let (rest, keys) = (&words[next..], &ranked[next..]);
            let Some(at) = vectorized!(self.isa, find_mixed_run(mask, rest, keys)) else { return };
            let start = next + at / row * row;
            next = start + row;
            self.mend_runs(leaf, &mut words[start..next], &mut ranked[start..next], LEVELS);
        }
    }

    /// Sorts again by each key's run and the bits that vary within runs, if descents are dense and those fit a word.
    /// Says whether it did.
    fn repack(self, leaf: &mut Leaf<C::Bits>, words: &mut [u32], ranked: &mut [C::Bits]) -> bool {
        let (codec, mask) = (self.codec, leaf.position_mask);
        let (old_words, keys) = (&*words, &*ranked);
        let Some((runs, varying)) = vectorized!(self.isa, survey(codec, mask, old_words, keys)) else { return false };
        let run_bits = runs.next_power_of_two().ilog2();
        let shift = varying.into().trailing_zeros();
        if (varying.into() >> shift).ilog2() >= mask.leading_zeros() - run_bits {
            return false;
        }
        let (position_bits, field, buffer) = (mask.count_ones(), u32::MAX >> run_bits, &mut *leaf.unsorted);
        let packed = vectorized!(self.isa, {
            map_into(keys, buffer, |key, _| ((codec.image(key) >> shift).into() as u32) << position_bits & field)
        });
        let (mut run, mut previous) = (0u32, words[0]);
        for (packed, &word) in packed.iter_mut().zip(&*words) {
            run += u32::from((word ^ previous) > mask);
            previous = word;
            *packed |= run.rotate_right(run_bits) | word & mask;
        }
        // SAFETY: there is a word for each key.
        unsafe { self.rank_again(leaf, words, ranked) };
        true
    }

    /// Sorts the leaf's unsorted words into `words`, and gathers their keys.
    ///
    /// # Safety
    /// The leaf has an unsorted word for each of `words`.
    unsafe fn rank_again(self, leaf: &mut Leaf<C::Bits>, words: &mut [u32], ranked: &mut [C::Bits]) {
        // SAFETY: the first `words.len()` unsorted words are initialised.
        words.copy_from_slice(unsafe { network::sort(self.isa, leaf.unsorted, words.len(), leaf.run) });
        let (keys, mask) = (leaf.keys, leaf.position_mask);
        ranked.iter_mut().zip(&*words).for_each(|(key, word)| *key = keys[(word & mask) as usize]);
    }

    /// Sorts each run that has a descent, in up to `levels` of recursion.
    fn mend_runs(self, leaf: &mut Leaf<C::Bits>, words: &mut [u32], ranked: &mut [C::Bits], levels: u32) {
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
                    self.sort_run(leaf, &mut words[start..settled], &mut ranked[start..settled], levels);
                } else {
                    next = insert_from(codec, words, ranked, at);
                }
            }
            next = next.max(first + skipped + WORD);
        }
    }

    /// Sorts `ranked` by key and position, and keeps the words' positions in step.
    fn sort_run(self, leaf: &mut Leaf<C::Bits>, words: &mut [u32], ranked: &mut [C::Bits], levels: u32) {
        let stats = self.stats_of(ranked, self.codec.image(ranked[0]));
        let is_exact = self.pack(stats, leaf.position_mask, ranked, Some(words), leaf.unsorted);
        // SAFETY: `pack` has written a word for each key of the run.
        unsafe { self.rank_again(leaf, words, ranked) };
        if !is_exact && levels > 1 {
            self.mend_runs(leaf, words, ranked, levels - 1);
        }
    }
}

/// The number of runs and the bits that vary within them, if descents are dense and some bits do.
#[inline(always)]
fn survey<C: Codec>(codec: C, position_mask: u32, words: &[u32], keys: &[C::Bits]) -> Option<(u32, C::Bits)> {
    // One group stands for the leaf at first, so that a leaf with few descents pays next to nothing.
    let group = keys[keys.len() / 3..].first_chunk::<{ WORD + 1 }>()?;
    if (descents(codec, group).count_ones() as usize) < WORD / DENSE_DESCENTS {
        return None;
    }
    let (mut runs, mut descents, mut varying) = (1, 0, C::Bits::ZERO);
    let words = &words[..keys.len()];
    for at in 1..keys.len() {
        let (before, image) = (codec.image(keys[at - 1]), codec.image(keys[at]));
        let is_same_run = (words[at - 1] ^ words[at]) <= position_mask;
        runs += u32::from(!is_same_run);
        descents += u32::from(before > image);
        varying = varying | (before ^ image) & C::Bits::mask(is_same_run);
    }
    (descents as usize >= keys.len() / DENSE_DESCENTS && varying != C::Bits::ZERO).then_some((runs, varying))
}

/// A bit for each of `keys`, at most a [`WORD`] and one, that sorts after the next.
#[inline(always)]
fn descents<C: Codec>(codec: C, keys: &[C::Bits]) -> u64 {
    bit_mask(keys.len() - 1, |at| codec.image(keys[at]) > codec.image(keys[at + 1]))
}

/// Finds the first [`WORD`] of keys in which one sorts after the next. Returns its start and its [`descents`].
#[inline(always)]
fn find_descents<C: Codec>(codec: C, keys: &[C::Bits]) -> (usize, u64) {
    let mut start = 0;
    while let Some(group) = keys[start..].first_chunk::<{ WORD + 1 }>() {
        let found = descents(codec, group);
        if found != 0 {
            return (start, found);
        }
        start += WORD;
    }
    (start, descents(codec, &keys[start..]))
}

/// The first word that is in one run with the next, though their keys differ.
#[inline(always)]
fn find_mixed_run<B: Bits>(position_mask: u32, words: &[u32], keys: &[B]) -> Option<usize> {
    let mut start = 0;
    while start + 1 < words.len() {
        let count = WORD.min(words.len() - start - 1);
        let (words, keys) = (&words[start..][..=count], &keys[start..][..=count]);
        let is_mixed = |at: usize| ((words[at] ^ words[at + 1]) <= position_mask) & (keys[at] != keys[at + 1]);
        let found = if count == WORD { bit_mask(WORD, is_mixed) } else { bit_mask(count, is_mixed) };
        if found != 0 {
            return Some(start + found.trailing_zeros() as usize);
        }
        start += WORD;
    }
    None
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
