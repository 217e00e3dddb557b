//! Sorts keys alone of 16 bits or more, if they are far apart, with their whole images as the network's words.
//!
//! That spares measuring them, and for wide keys gathering and mending.

use std::mem::MaybeUninit;

use super::engine::Engine;
use super::network::{self, MAX_LANES, Prefetcher, Runs, Word};
use crate::base::{Bits, Codec, Column, Items, KeyStats, Level, NonCanonical, Team, map_into, vectorized};

/// When their range is cut into 33 to 64 slices, 16 evenly spread keys nearly always lie in this many or more.
const MIN_SLICES: u32 = 11;

/// Evaluates `$body` with `$word` as the word of `$codec`'s keys. Bytes have none, and give false.
macro_rules! with_word {
    ($codec:ty, $word:ident => $body:expr) => {
        if const { size_of::<<$codec>::Bits>() == size_of::<u64>() } {
            type $word = u64;
            $body
        } else if const { size_of::<<$codec>::Bits>() == size_of::<u32>() } {
            type $word = u32;
            $body
        } else {
            type $word = u16;
            (const { size_of::<<$codec>::Bits>() == size_of::<u16>() }) && $body
        }
    };
}

impl<C: Codec> Engine<C> {
    /// Sorts `len` items by whole images if that suits them, and says whether it did. On Ice Lake, rows of 1,024 f32
    /// take 1.56 ns an item so, and 1.71 if they are measured first.
    ///
    /// # Safety
    /// As for [`Self::sort_leaf`], but for the length.
    #[inline(never)]
    pub unsafe fn sort_if_whole(self, team: Team, from: Items, to: Items, len: usize) -> bool {
        // SAFETY: there are `len` items, and the first test keeps them within a worker's buffers.
        unsafe {
            let first = from.keys.slice(len.min(MAX_LANES));
            len <= self.max_whole()
                && self.first_stats(from, len).is_some_and(|stats| self.suits_whole(len, first, stats))
                && self.sort_whole(team, [from.keys, to.keys], len, len)
        }
    }

    /// Whether a leaf of `len` keys that are far apart is best sorted whole, judging by a `sample` that has `stats`.
    ///
    /// Wide keys that spread over their top bits are quicker in narrow words beside their positions. On Xeon, 4,000 i64
    /// take 4.7 ns each whole. In narrow words they take 4.3 if they are uniform, and 13 if few bits are set.
    pub fn suits_whole(self, len: usize, sample: &[C::Bits], stats: KeyStats<C::Bits>) -> bool {
        let is_clumped = || {
            let shift = stats.shift_to_fit(u64::BITS.ilog2());
            let slice_of = |&key| 1u64.unbounded_shl(stats.offset(self.codec.image(key), shift) as u32);
            sample.iter().map(slice_of).fold(0, |a, b| a | b).count_ones() < MIN_SLICES
        };
        size_of::<C::Bits>() <= size_of::<u32>()
            || (self.isa.level() == Level::Avx512 && (len <= self.tuning.leaf || is_clumped()))
    }

    /// [`Self::sort_words`] with words as wide as the keys.
    ///
    /// # Safety
    /// As for [`Self::sort_leaf`]. The keys are alone, number at most [`Self::max_whole`], and have words of their width.
    pub unsafe fn sort_whole(self, worker: Team, columns: [Column; 2], len: usize, row: usize) -> bool {
        // SAFETY: the words are as wide as the keys, and the worker has room for `max_whole` of them.
        unsafe { with_word!(C, W => self.sort_words::<W>(worker, columns, len, row)) }
    }

    /// [`Self::sort_leaf`] by whole images, if that suits the keys. Says whether it did. On Ice Lake, rows of 32 f64
    /// take 1.3 ns an item so, and 2.5 in 32-bit words.
    ///
    /// # Safety
    /// As for [`Self::sort_leaf`].
    #[inline(never)]
    pub unsafe fn sort_whole_rows(self, worker: Team, from: Items, to: Items, len: usize, row: usize) -> bool {
        // SAFETY: the words are as wide as the keys, and the first test keeps them within the worker's buffers.
        unsafe {
            len <= self.max_whole()
                && self.first_stats(from, len).is_some()
                && self.sort_whole(worker, [from.keys, to.keys], len, row)
        }
    }

    /// The most whole images that a worker's buffers hold.
    pub fn max_whole(self) -> usize {
        self.tuning.max_leaf * size_of::<u32>() / size_of::<C::Bits>().max(size_of::<u32>())
    }

    /// The statistics of the first keys, if they are alone and far apart.
    ///
    /// # Safety
    /// There are `len` items, and at least one.
    unsafe fn first_stats(self, from: Items, len: usize) -> Option<KeyStats<C::Bits>> {
        // SAFETY: `from` has `len` keys, and no more than that are borrowed.
        let stats = || self.trimmed_stats(unsafe { from.keys.slice(len.min(MAX_LANES)) });
        (!from.has_payload() && size_of::<C::Bits>() > 1).then(stats).filter(|&stats| self.are_far_apart(stats))
    }

    /// The statistics of a few `keys`, without the low bits that none of them uses.
    pub fn trimmed_stats(self, keys: &[C::Bits]) -> KeyStats<C::Bits> {
        self.codec.trimmed(self.stats_of(keys, self.codec.image(keys[0]))).1
    }

    /// Whether keys with `stats` would not fit words of half their width, and this CPU has words for them.
    pub fn are_far_apart(self, stats: KeyStats<C::Bits>) -> bool {
        let bits = u8::BITS * size_of::<C::Bits>() as u32;
        (bits <= u32::BITS || network::has_wide_words(self.isa)) && stats.span() >> (bits / 2) != 0
    }

    /// Fails, with nothing written, if the non-canonical keys may have more than two images.
    ///
    /// # Safety
    /// As for [`Self::sort_leaf`], and the worker has room for `len` words.
    unsafe fn sort_words<W: Word>(self, worker: Team, [from, to]: [Column; 2], len: usize, row: usize) -> bool {
        // SAFETY: the worker has room for `len` words. The keys are not read once `to` is being written, and the words'
        // buffers are borrowed once at a time.
        unsafe {
            let [words, ..] = worker.words::<W>();
            let Some(images) = self.to_words(from.slice(len), words) else { return false };
            let sort = || {
                let [unsorted, sorted, spare] = worker.words::<W>();
                let prefetcher = Prefetcher::of_leaf(Items::alone(from), Items::alone(to), len);
                self.to_keys(network::sort_runs(self.isa, unsorted, Runs::of(len, row), spare, sorted, prefetcher), to);
            };
            self.restoring_bits_in_rows(images, worker, [from, to], len, &sort);
        }
        true
    }

    /// Writes the word of each key, and returns [`Codec::non_canonical_images`] of them all.
    fn to_words<W: Word>(self, keys: &[C::Bits], words: &mut [MaybeUninit<W>]) -> Option<NonCanonical<C::Bits>> {
        let (codec, words) = (self.codec, &mut words[..keys.len()]);
        codec.non_canonical_images(vectorized!(self.isa, {
            words.iter_mut().zip(keys).fold(C::Bits::ZERO, |non_canonical, (word, &key)| {
                word.write(W::truncate(codec.image(key).into()) ^ W::FLIPPED);
                non_canonical | codec.non_canonical_bits(key)
            })
        }))
    }

    /// # Safety
    /// `to` has room for a key for each word, which nothing else touches.
    #[inline(never)]
    unsafe fn to_keys<W: Word>(self, words: &[W], to: Column) {
        // SAFETY: `to` has room for a key for each word, and does not overlap the words.
        let keys = unsafe { to.room(words.len()) };
        vectorized!(self.isa, _ = map_into(words, keys, |word, _| self.key_of(word)));
    }

    #[inline(always)]
    fn key_of<W: Word>(self, word: W) -> C::Bits {
        self.codec.key(C::Bits::truncate((word ^ W::FLIPPED).into()))
    }
}
