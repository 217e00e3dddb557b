//! Sorts several short rows at once, one in each vector lane, by counting the keys that come before each key.
//!
//! The work is quadratic, but it has no shuffle and no branch on a key, and it is stable at any key width. That beats a
//! network's fixed cost for each row up to a few dozen items.

use std::array::from_fn;
use std::hint::black_box;
use std::mem::MaybeUninit;

use super::engine::Engine;
use crate::base::{Bits, Codec, Column, InstructionSet, Items, map_into, vectorized, with_item};

/// The rows that are sorted at once.
pub(crate) const LANES: usize = 16;

/// The longest row that there is room for.
pub(crate) const MAX_SHORT: usize = 64;

/// Rows of one length, anywhere in the same columns. A row may appear more than once, to fill the lanes.
pub(crate) struct ShortRows {
    pub len: usize,
    pub starts: [usize; LANES],
    /// Whether indices count from the start of the columns, not from that of each row.
    pub are_segments: bool,
}

/// Room for item 0 of every row, then item 1 of every row, and so on.
#[repr(align(64))]
struct Tile<T>([MaybeUninit<T>; MAX_SHORT * LANES]);

#[repr(align(64))]
struct Ranks<B>([MaybeUninit<[B; LANES]>; MAX_SHORT]);

impl<T> Tile<T> {
    fn new() -> Self {
        Self([const { MaybeUninit::uninit() }; MAX_SHORT * LANES])
    }
}

impl<C: Codec> Engine<C> {
    /// # Safety
    /// The rows are in both `from` and `to`, nothing else is using them, and they are the same or disjoint. Each column
    /// of `to` is `from`'s or overlaps none.
    pub unsafe fn sort_short(self, rows: &ShortRows, from: Items, to: Items) {
        let (mut keys, mut images, mut ranks) =
            (Tile::<C::Bits>::new(), Tile::new(), Ranks([const { MaybeUninit::uninit() }; _]));
        // SAFETY: the rows are in both `from` and `to`, and the ranks of a row are below its length.
        unsafe {
            let (codec, keys, room) = (self.codec, load(rows, from.keys, &mut keys), &mut images.0);
            // With their top bits flipped, images compare as signed numbers.
            let images = vectorized!(self.isa, &*map_into(keys, room, |key, _| codec.image(key) ^ C::Bits::TOP));
            let ranks = rank_lanes(self.isa, images.as_chunks().0, &mut ranks.0);
            if to.keys.has_memory() {
                store(rows, ranks, to.keys, |at, lane| *keys.get_unchecked(at * LANES + lane));
            }
            if from.has_payload() {
                move_payload(rows, ranks, from.payload, to.payload);
            }
        }
    }
}

/// The place of each item in its sorted row. The images compare as signed numbers.
#[inline(never)]
pub(crate) fn rank_lanes<'a, B: Bits>(
    isa: InstructionSet,
    images: &[[B; LANES]],
    room: &'a mut [MaybeUninit<[B; LANES]>],
) -> &'a [[B; LANES]] {
    vectorized!(isa, {
        // Each item starts at its own position. Each pair that is out of order moves one item up and the other down.
        let ranks = map_into(images, room, |_, at| [B::truncate(at.into()); LANES]);
        for at in 1..images.len() {
            let (image, mut rank) = (images[at], ranks[at]);
            for (earlier, earlier_rank) in images[..at].iter().zip(&mut ranks[..at]) {
                let (earlier, mut moved) = (*earlier, *earlier_rank);
                for lane in 0..LANES {
                    let minus_one = B::mask(earlier[lane].signed_greater(image[lane]));
                    moved[lane] = moved[lane].wrapping_sub(minus_one);
                    rank[lane] = rank[lane].wrapping_add(minus_one);
                }
                *earlier_rank = moved;
                // With AVX-512, the compiler would put the earlier items in lanes by gathers, at a sixth of the speed.
                black_box(());
            }
            ranks[at] = rank;
        }
        &*ranks
    })
}

/// Calls `visit` with the position and lane of every item of `rows`, and the start of its row in `column`.
#[inline(always)]
fn for_each_item<T>(rows: &ShortRows, column: Column, mut visit: impl FnMut(usize, usize, *mut T)) {
    /// The addresses of this many rows stay in registers.
    const AT_ONCE: usize = 8;
    for first in (0..LANES).step_by(AT_ONCE) {
        let starts: [_; AT_ONCE] = from_fn(|lane| column.skip(rows.starts[first + lane]).ptr::<T>(rows.len));
        for at in 0..rows.len {
            (0..AT_ONCE).for_each(|lane| visit(at, first + lane, starts[lane]));
        }
    }
}

/// # Safety
/// The rows are in `from`, whose items have type `T`.
#[inline(never)]
unsafe fn load<'a, T: Copy>(rows: &ShortRows, from: Column, tile: &'a mut Tile<T>) -> &'a [T] {
    let items = tile.0[..rows.len * LANES].as_mut_ptr().cast::<T>();
    // SAFETY: each row has `rows.len` items, the tile has just been cut to them all, and every one is written.
    unsafe {
        for_each_item::<T>(rows, from, |at, lane, row| items.add(at * LANES + lane).write(*row.add(at)));
        std::slice::from_raw_parts(items, rows.len * LANES)
    }
}

/// Writes `item(at, lane)` at its rank in that lane's row.
///
/// # Safety
/// The rows are in `to`, whose items have type `T`. Each item has a rank, which is below their length.
#[inline(always)]
unsafe fn store<B: Bits, T>(rows: &ShortRows, ranks: &[[B; LANES]], to: Column, item: impl Fn(usize, usize) -> T) {
    // SAFETY: there are ranks for each position of a row, and each is a position too.
    for_each_item::<T>(rows, to, |at, lane, row| unsafe {
        let rank = ranks.get_unchecked(at)[lane].into() as usize;
        debug_assert!(rank < rows.len);
        row.add(rank).write(item(at, lane));
    });
}

/// # Safety
/// As for [`Engine::sort_short`] and [`store`].
#[inline(never)]
unsafe fn move_payload<B: Bits>(rows: &ShortRows, ranks: &[[B; LANES]], from: Column, to: Column) {
    let firsts = if rows.are_segments { &rows.starts } else { &[0; LANES] };
    // SAFETY: each branch names the payload's type by its width. All values are read before any is written.
    unsafe {
        match (from.has_memory(), from.width()) {
            (false, 4) => store(rows, ranks, to, |at, lane| (firsts[lane] + at) as u32),
            (false, _) => store(rows, ranks, to, |at, lane| (firsts[lane] + at) as u64),
            (_, width) => with_item!(width, Item => {
                let mut tile = Tile::<Item>::new();
                let values = load(rows, from, &mut tile);
                store(rows, ranks, to, |at, lane| *values.get_unchecked(at * LANES + lane));
            }, ()),
        }
    }
}
