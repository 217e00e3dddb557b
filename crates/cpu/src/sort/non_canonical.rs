//! Lets floats alone be sorted as their images, though `-0.0` has the image of `0.0`, and all NaNs have one image.
//!
//! Such a sort writes one canonical key for all that have an image. The keys that had it then get their own bits back,
//! in their input order.

use std::ops::Range;

use super::engine::{Bucket, Engine};
use crate::base::{Bits, Codec, Column, Items, NonCanonical, STRIP, Team, find_matches, move_matches, vectorized};

impl<C: Codec> Engine<C> {
    /// The images that need their own bits back among `keys`, unless they are too many.
    pub fn non_canonical_among(self, keys: impl Iterator<Item = C::Bits>) -> Option<NonCanonical<C::Bits>> {
        self.codec.non_canonical_images(
            keys.fold(C::Bits::ZERO, |non_canonical, key| non_canonical | self.codec.non_canonical_bits(key)),
        )
    }

    /// Runs `sort`, which writes the bucket's keys in order, and restores the non-canonical ones, which have `images`.
    ///
    /// # Safety
    /// As for [`Self::sort_bucket`]. `sort` leaves the bucket's `next` alone.
    #[inline(never)]
    pub unsafe fn restoring_bits(self, images: NonCanonical<C::Bits>, bucket: &Bucket, sort: &dyn Fn()) {
        let (&Bucket { len, from, next, to, .. }, images) = (bucket, images.into_iter().flatten());
        // SAFETY: each column has `len` keys, and `collect` writes no further. `source` is never `to`.
        unsafe {
            // In place, the sort would overwrite those keys, so they wait in `next`.
            let (source, count) = if to.keys == from.keys {
                (next, images.clone().fold(0, |end, image| self.collect(image, from.keys, len, next.keys, end..len)))
            } else {
                (from, len)
            };
            sort();
            for image in images {
                let start = to.keys.slice::<C::Bits>(len).partition_point(|&key| self.codec.image(key) < image);
                self.collect(image, source.keys, count, to.keys, start..len);
            }
        }
    }

    /// [`Self::restoring_bits`] for any number of rows. Sorting keeps each row's count of an image, so the n-th key
    /// that has it in `from` belongs at the n-th place that has it in `to`.
    ///
    /// # Safety
    /// As for [`Self::sort_leaf`]. `sort` fills `to`, and leaves the worker's stage alone.
    #[inline(never)]
    pub unsafe fn restoring_bits_in_rows(
        self,
        images: NonCanonical<C::Bits>,
        worker: Team,
        [from, to]: [Column; 2],
        len: usize,
        sort: &dyn Fn(),
    ) {
        let (codec, stage, mut end) = (self.codec, worker.stage(from.width()), 0);
        let kept = images.map(|image| {
            let start = end;
            // SAFETY: the stage has room for a leaf, and `collect` writes no further.
            end = unsafe { self.collect(image?, from, len, stage, start..len) };
            image.zip(Some(start..end)).filter(|_| end > start)
        });
        sort();
        for (image, kept) in kept.into_iter().flatten() {
            // SAFETY: `sort` has filled `to`, and `collect` has written these keys.
            let (sorted, kept) = unsafe { (to.slice_mut::<C::Bits>(len), stage.skip(kept.start).slice(kept.len())) };
            let (canonical, mut kept) = (codec.key(image), kept.iter());
            vectorized!(self.isa, {
                for strip in sorted.chunks_mut(STRIP) {
                    for (word, mut bits) in find_matches(strip, |key| key == canonical).into_iter().enumerate() {
                        for &key in kept.by_ref().take(bits.count_ones() as usize) {
                            strip[64 * word + bits.trailing_zeros() as usize] = key;
                            bits &= bits - 1;
                        }
                    }
                }
            });
        }
    }

    /// Writes the keys that have `image` to `places` in `to`, for as long as they fit, and returns where they end.
    ///
    /// # Safety
    /// `from` has `len` keys. `to` is not `from`, and has those places, which nothing else touches.
    #[inline(never)]
    unsafe fn collect(self, image: C::Bits, from: Column, len: usize, to: Column, places: Range<usize>) -> usize {
        let (codec, mut end) = (self.codec, places.start);
        // SAFETY: each strip's bits pick keys of `from`, and `move_matches` stops at the last place.
        unsafe {
            for (strip, keys) in from.slice::<C::Bits>(len).chunks(STRIP).enumerate() {
                let matches = vectorized!(self.isa, find_matches(keys, |key| codec.has_image(key, image)));
                let from = Items::alone(from.skip(strip * STRIP));
                move_matches(self.isa, &matches, (&mut end, places.end), from, Items::alone(to));
            }
        }
        end
    }
}
