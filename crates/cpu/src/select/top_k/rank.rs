//! Ranks a few dozen keys by comparing each with every other, which has no branch and no fixed cost.

use std::hint::black_box;
use std::mem::MaybeUninit;

use super::candidates::Filter;
use crate::base::{Bits, Codec, Column, Items, map_into, vectorized};
use crate::sort::LANES;

/// The most keys that are ranked in this way. On Ice Lake, the top 6 of rows of 384 f32 take 1.1 ns an item so, 2.0 if
/// the candidates go through a leaf, and 1.5 if the bound comes from a quickselect.
pub(super) const MAX_RANKED: usize = 6 * LANES;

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

/// A copy of `len` keys, with zeros after them.
///
/// # Safety
/// There are that many, and at most [`MAX_RANKED`].
#[inline(always)]
pub(super) unsafe fn padded<B: Bits>(from: Column, len: usize) -> [B; MAX_RANKED] {
    let mut keys = [B::ZERO; MAX_RANKED];
    // SAFETY: there are `len` keys.
    keys[..len].copy_from_slice(unsafe { from.slice(len) });
    keys
}

impl<C: Codec> Filter<'_, C> {
    /// The position of each of the first `len` keys, in sorted order.
    #[inline(always)]
    pub(super) fn order_of(self, keys: &[C::Bits; MAX_RANKED], len: usize) -> [u8; MAX_RANKED] {
        let mut sources = [0u8; MAX_RANKED];
        let (codec, order) = (self.codec, &mut sources);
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

    /// Writes the first `k` of `len` items to `to` in sorted order, if they are few, and says whether it did.
    ///
    /// # Safety
    /// There are that many, with indices as their payload. `to` is the same, or other room for `k`. Nothing else uses
    /// either.
    #[inline(always)]
    pub(super) unsafe fn sort_by_ranks(self, items: Items, len: usize, to: Items, k: usize) -> bool {
        if len > MAX_RANKED {
            return false;
        }
        let mut copy = [MaybeUninit::<u64>::uninit(); MAX_RANKED];
        let copy = Column::new(copy.as_mut_ptr().cast(), items.payload.width(), MAX_RANKED);
        let indices = if to.payload == items.payload { copy } else { items.payload };
        // SAFETY: an index is at most as wide as a `u64`. Each column is gathered from elsewhere, at positions below
        // `len`.
        unsafe {
            if len == 1 {
                items.copy(to, len);
                return true;
            }
            let keys = padded(items.keys, len);
            let sources = self.order_of(&keys, len);
            let sources = || sources[..k].iter().map(|&at| usize::from(at));
            items.payload.copy(indices, len);
            indices.gather(sources(), to.payload);
            Column::of(&keys).gather(sources(), to.keys);
        }
        true
    }
}
