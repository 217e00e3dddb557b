//! Ranks a few dozen keys by comparing each with every other, which has no branch and no fixed cost.

use std::hint::black_box;
use std::mem::MaybeUninit;

use super::candidates::Filter;
use crate::base::{Bits, Codec, Column, Items, map_into, vectorized};
use crate::sort::LANES;

/// The most keys that are ranked in this way. On Ice Lake, the top 6 of rows of 384 f32 take 1.1 ns an item so, 2.0 if
/// the candidates go through a leaf, and 1.5 if the bound comes from a quickselect.
pub(in crate::select) const MAX_RANKED: usize = 6 * LANES;

/// How many of `images` go before each of `own`. Of two that tie, the earlier does, where `own` starts at `first`.
#[inline(always)]
pub(super) fn count_before<B: Bits>(own: [B; LANES], first: usize, images: &[B]) -> [B; LANES] {
    let (mut counts, mut places) = ([B::ZERO; LANES], [B::ZERO; LANES]);
    for (lane, place) in places.iter_mut().enumerate() {
        *place = B::truncate((first + lane) as u64);
    }
    let mut place = B::ZERO;
    for &image in images {
        // Left to itself, the compiler would put the images in lanes, rather than the counts.
        let image = black_box(image);
        for lane in 0..LANES {
            let goes_before = (image < own[lane]) | (image == own[lane]) & places[lane].signed_greater(place);
            counts[lane] = counts[lane].wrapping_sub(B::mask(goes_before));
        }
        place = place.wrapping_add(B::truncate(1));
    }
    counts
}

impl<C: Codec> Filter<'_, C> {
    /// The position of each of `len` keys, in sorted order.
    ///
    /// # Safety
    /// There are that many, and at most [`MAX_RANKED`].
    #[inline(always)]
    pub(super) unsafe fn order_of(self, from: Column, len: usize) -> [u8; MAX_RANKED] {
        let (codec, mut keys) = (self.codec, [C::Bits::ZERO; MAX_RANKED]);
        // SAFETY: there are `len` keys.
        keys[..len].copy_from_slice(unsafe { from.slice(len) });
        let mut sources = [0u8; MAX_RANKED];
        let (keys, order) = (&keys, &mut sources);
        vectorized!(self.isa, {
            let room = &mut [MaybeUninit::uninit(); MAX_RANKED];
            let images = map_into(&keys[..len.next_multiple_of(LANES)], room, |key, _| codec.image(key));
            for (index, &own) in images.as_chunks::<LANES>().0.iter().enumerate() {
                for (at, rank) in (index * LANES..len).zip(count_before(own, index * LANES, &images[..len])) {
                    order[rank.into() as usize] = at as u8;
                }
            }
        });
        sources
    }

    /// Sorts `len` items in place if they are few, and says whether it did.
    ///
    /// # Safety
    /// There are that many, with indices as their payload, and nothing else uses them.
    pub(super) unsafe fn sort_by_ranks(self, items: Items, len: usize) -> bool {
        if !(2..=MAX_RANKED).contains(&len) {
            return len < 2;
        }
        let mut copy = [const { MaybeUninit::<u64>::uninit() }; MAX_RANKED];
        // SAFETY: a key or an index is at most as wide as a `u64`. Each column is gathered from its copy, at positions
        // below `len`.
        unsafe {
            let sources = self.order_of(items.keys, len);
            for column in [items.keys, items.payload] {
                let copy = Column::new(copy.as_mut_ptr().cast(), column.width(), MAX_RANKED);
                column.copy(copy, len);
                copy.gather(sources[..len].iter().map(|&at| usize::from(at)), column);
            }
        }
        true
    }
}
