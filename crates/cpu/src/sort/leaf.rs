//! Sorts a few thousand items with the network, whatever the widths of their keys and payload.
//!
//! Keys alone that span at most 32 bits are sorted as offsets of 16 or 32 bits and rebuilt. Otherwise each 32-bit
//! word holds the top of a key's offset above its position, which makes the network stable, and the sorted positions
//! gather the items. Keys that differ only in the bits left out may then be out of order, which `mend` puts right.
//! Where that would be most of them, a 64-bit word can hold all of a 32-bit key.

use std::mem::MaybeUninit;

use super::engine::Engine;
use super::mend::Leaf;
use super::network::{self, Prefetcher, Runs, Word};
use crate::base::{
    Bits, Codec, Column, Guess, InstructionSet, Items, KeyStats, Level, NonCanonical, Team, map_into, vectorized,
};

/// With fewer values of a word's top bits than this for each key, mending costs more than a radix pass. On Ice Lake, an
/// argsort of 5,000 normal f64 takes 6.6 ns an item by a pass, and 15.6 if mended.
const MIN_ROOM: usize = 2;

/// A radix pass over a leaf lets its words hold about this many more bits of each key.
const WON_BITS: u32 = 5;

impl<C: Codec> Engine<C> {
    /// Whether so many keys would share the top bits that their words hold that a radix pass beats mending them.
    pub fn is_crowded(self, worker: Team, keys: &[C::Bits], stats: KeyStats<C::Bits>, is_alone: bool) -> bool {
        if keys.len() <= self.tuning.always_leaf() || (is_alone && self.non_canonical_in_words(stats).is_some()) {
            return false;
        }
        let key_bits = u32::BITS - keys.len().next_power_of_two().ilog2();
        let (stats, hole) = stats.fitted(key_bits);
        let shift = stats.shift_to_fit(key_bits);
        if shift == stats.shift() {
            return false;
        }
        // The probes miss tight clusters, but earlier leaves that needed a second sort reveal them.
        if shift - stats.shift() <= WON_BITS && !worker.may_guess(Guess::TopBits) {
            return true;
        }
        let probes = self.probe(keys).map(|key| hole.close(self.codec.image(key)).into());
        let roomy = (MIN_ROOM * keys.len() / probes.len()) as u64;
        let gaps = probes.windows(2).map(|pair| pair[1].wrapping_sub(pair[0]));
        gaps.filter(|&gap| gap > 0 && gap >> shift < roomy).count() >= probes.len() / 3
    }

    /// Sorts each `row` items out of `len`, whose keys have `stats`, from `from` to `to`. They are one row, or at
    /// least [`network::MAX_LANES`].
    ///
    /// # Safety
    /// Both have `len` items, at most a leaf's, and each column of `to` is `from`'s or overlaps nothing in use.
    #[inline(never)]
    pub unsafe fn sort_leaf(
        self,
        worker: Team,
        stats: KeyStats<C::Bits>,
        from: Items,
        to: Items,
        len: usize,
        row: usize,
    ) {
        // SAFETY: `from` has `len` keys, which are not read once `to.keys` may have replaced them.
        let keys = unsafe { from.keys.slice::<C::Bits>(len) };
        // SAFETY: each branch's words are wide enough for the span. Sorting them does not use the stage.
        unsafe {
            if let Some(images) = self.non_canonical_in_words(stats).filter(|_| !from.has_payload()) {
                let sort = || {
                    if size_of::<C::Bits>() <= size_of::<u16>() || stats.span() <= u16::MAX.into() {
                        self.sort_offsets::<u16>(worker, stats, [from, to], len, row);
                    } else {
                        self.sort_offsets::<u32>(worker, stats, [from, to], len, row);
                    }
                };
                return self.restoring_bits_in_rows(images, worker, [from.keys, to.keys], len, &sort);
            }
        }

        // SAFETY: the branch above has not run, so nothing else borrows the worker's words.
        let [unsorted, sorted, run] = unsafe { worker.words() };
        let position_mask = (len.next_power_of_two() - 1) as u32;
        let is_exact = self.pack(stats, position_mask, keys, None, unsorted);
        // SAFETY: `pack` has written `len` words, each with a position below `len`. The stage holds one column at a
        // time.
        unsafe {
            let words = network::sort_runs(
                self.isa,
                unsorted,
                Runs::of(len, row),
                run,
                sorted,
                Prefetcher::of_leaf(from, to, len),
            );
            if to.keys.has_memory() && fits_words(stats, position_mask.count_ones()) {
                self.rebuild(stats, words, position_mask.count_ones(), to.keys);
            } else if to.keys.has_memory() || !is_exact {
                let ranked = gather_target(worker, from.keys, to.keys);
                gather(words, position_mask, from.keys, ranked);
                if !is_exact {
                    let ranked = ranked.slice_mut(len);
                    let leaf = &mut Leaf { keys, position_mask, unsorted, run };
                    if self.mend(leaf, words, ranked, row) {
                        worker.guessed_wrong(Guess::TopBits);
                    }
                }
                ranked.copy(to.keys, len);
            }
            if from.has_payload() && !from.payload.has_memory() && row < len {
                write_indices(self.isa, words, position_mask, row, to.payload);
            } else if from.has_payload() {
                let ranked = gather_target(worker, from.payload, to.payload);
                gather(words, position_mask, from.payload, ranked);
                ranked.copy(to.payload, len);
            }
        }
    }

    /// Whether a crowded leaf with a payload is quicker in 64-bit words than after another pass. On Ice Lake, an
    /// argsort of 5,000 normal f32 takes 4.2 ns an item so, and 5.7 by a pass. With AVX2, such words add up to 25%.
    #[inline]
    pub fn suits_wide_leaf(self, len: usize) -> bool {
        size_of::<C::Bits>() == size_of::<u32>()
            && self.isa.level() == Level::Avx512
            && len <= self.tuning.max_wide_leaf()
    }

    /// Sorts one row with each whole image above its position, so that nothing needs mending.
    ///
    /// # Safety
    /// As for [`Self::sort_leaf`]. The items have a payload, and pass [`Self::suits_wide_leaf`].
    #[inline(never)]
    pub unsafe fn sort_wide_leaf(self, worker: Team, from: Items, to: Items, len: usize) {
        let word = move |key, at| (self.codec.image(key).into() << u32::BITS | u64::from(at)) ^ u64::FLIPPED;
        // SAFETY: the worker has room for a word for each key, which holds a position below `len`. The stage holds one
        // column at a time.
        unsafe {
            let [unsorted, sorted, spare] = worker.words();
            let (keys, room, prefetcher) =
                (from.keys.slice::<C::Bits>(len), &mut *unsorted, Prefetcher::of_leaf(from, to, len));
            vectorized!(self.isa, _ = map_into(keys, room, word));
            let words = network::sort_runs(self.isa, unsorted, Runs::of(len, len), spare, sorted, prefetcher);
            for (from, to) in [(from.keys, to.keys), (from.payload, to.payload)] {
                if to.has_memory() {
                    let ranked = gather_target(worker, from, to);
                    gather(words, u32::MAX, from, ranked);
                    ranked.copy(to, len);
                }
            }
        }
    }

    /// [`Codec::non_canonical_images`], if the offsets of keys with `stats` fit a 32-bit word.
    fn non_canonical_in_words(self, stats: KeyStats<C::Bits>) -> Option<NonCanonical<C::Bits>> {
        self.codec.non_canonical_images(stats.non_canonical).filter(|_| stats.span() <= u32::MAX.into())
    }

    /// [`Self::sort_leaf`] for keys alone, whose offsets fit `W`. They all come out canonical. On Ice Lake, 5,000 i64
    /// in a narrow range take 2.4 ns each so, and 4.6 beside their positions.
    #[inline(always)]
    unsafe fn sort_offsets<W: Word>(
        self,
        worker: Team,
        stats: KeyStats<C::Bits>,
        [from, to]: [Items; 2],
        len: usize,
        row: usize,
    ) {
        let (codec, shift) = (self.codec, stats.shift());
        // SAFETY: `len` keys fit the worker's words, and there is a word for each by the time that they are sorted.
        unsafe {
            let [unsorted, sorted, spare] = worker.words::<W>();
            let (keys, words) = (from.keys.slice::<C::Bits>(len), &mut *unsorted);
            vectorized!(
                self.isa,
                _ = map_into(keys, words, |key, _| W::truncate(stats.offset(codec.image(key), shift)))
            );
            let prefetcher = Prefetcher::of_leaf(from, to, len);
            let words = network::sort_runs(self.isa, unsorted, Runs::of(len, row), spare, sorted, prefetcher);
            self.rebuild(stats, words, 0, to.keys);
        }
    }

    /// Writes the key of each word, which holds its offset above its position.
    ///
    /// # Safety
    /// `to` has room for a key for each word, which nothing else touches.
    #[inline(never)]
    unsafe fn rebuild<W: Word>(self, stats: KeyStats<C::Bits>, words: &[W], position_bits: u32, to: Column) {
        // SAFETY: `to` has room for a key for each word, and does not overlap the words.
        let (codec, shift, to) = (self.codec, stats.shift(), unsafe { to.room(words.len()) });
        vectorized!(self.isa, {
            map_into(words, to, |word, _| codec.key(stats.image(word.into() as u32 >> position_bits, shift)));
        });
    }

    /// Writes a word for each key, with its position taken from `earlier` words if given. Says if the words hold every
    /// bit that varies.
    pub fn pack(
        self,
        stats: KeyStats<C::Bits>,
        position_mask: u32,
        keys: &[C::Bits],
        earlier: Option<&[u32]>,
        to: &mut [MaybeUninit<u32>],
    ) -> bool {
        let (codec, position_bits) = (self.codec, position_mask.count_ones());
        let (stats, hole) = stats.fitted(u32::BITS - position_bits);
        let shift = stats.shift_to_fit(u32::BITS - position_bits);
        let words = vectorized!(self.isa, {
            map_into(keys, to, |key, at| {
                (stats.offset(hole.close(codec.image(key)), shift) as u32) << position_bits | at
            })
        });
        for (word, earlier) in words.iter_mut().zip(earlier.unwrap_or_default()) {
            *word = *word & !position_mask | earlier & position_mask;
        }
        shift == stats.shift()
    }
}

/// Writes the index that each word's position has within its row of `row` items.
///
/// # Safety
/// `to` has room for an index for each word, which nothing else touches.
#[inline(never)]
unsafe fn write_indices(isa: InstructionSet, words: &[u32], position_mask: u32, row: usize, to: Column) {
    let (index, indices) = (Runs::of(words.len(), row).place_in_run(), Column::indices(to.width()));
    // SAFETY: indices are generated and not read, and `to` has room for one for each word.
    vectorized!(isa, unsafe { indices.gather(words.iter().map(|word| index(word & position_mask) as usize), to) });
}

/// Whether keys with `stats` can be turned into words and back, with `position_bits` to spare.
fn fits_words<B: Bits>(stats: KeyStats<B>, position_bits: u32) -> bool {
    stats.is_canonical() && stats.span() <= (u32::MAX >> position_bits).into()
}

/// Where to gather `from`: in `to`, unless that is declined or would overwrite its own source.
#[inline]
fn gather_target(worker: Team, from: Column, to: Column) -> Column {
    if to.has_memory() && to != from { to } else { worker.stage(from.width()) }
}

/// # Safety
/// As for [`Column::gather`], with the positions in the words' masked bits.
#[inline(never)]
unsafe fn gather<W: Word>(words: &[W], position_mask: u32, from: Column, to: Column) {
    // SAFETY: the masked bits of each word are a position in `from`, and `to` has room for an item for each word.
    unsafe { from.gather(words.iter().map(|&word| (word.into() as u32 & position_mask) as usize), to) }
}
