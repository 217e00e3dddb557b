//! A static B+ tree of a row's images, whose nodes are cache lines.
//!
//! The leaves are the images themselves. Each level above has the last word of each node of the level below, up to one
//! node. So the number of a node's words that are less than a value says which child to go to, and one vector
//! comparison does the work of four steps of bisection.

use std::mem::MaybeUninit;

use crate::base::{Bits, CACHE_LINE, Column, Images, InstructionSet, Lanes, Line, Team};
use crate::base::{for_each_chunk, prefetch, with_lanes};

/// Nodes of 8 words make this many levels of the longest row.
const MAX_LEVELS: usize = 21;

/// The nodes of a level with more words than this are asked for before they are needed.
const MAX_CACHED: usize = 1 << 14;

pub(super) struct Tree<'a, W> {
    /// From the leaves up. Each is padded to whole nodes with the greatest word, which is less than no value.
    levels: [&'a [W]; MAX_LEVELS],
    height: usize,
    len: usize,
    isa: InstructionSet,
}

impl<'a, W: Bits> Tree<'a, W> {
    const NODE: usize = CACHE_LINE / size_of::<W>();

    /// The words of each level without its padding, from the leaves up.
    fn lens(len: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(len), |&len| (len > Self::NODE).then(|| len.div_ceil(Self::NODE)))
    }

    /// The room for a tree of `len` keys.
    pub fn words(len: usize) -> usize {
        Self::lens(len).map(|len| len.next_multiple_of(Self::NODE)).sum()
    }

    /// # Safety
    /// `room` has [`Self::words`] for the keys, of which there are some, and nothing else uses it while the tree lives.
    pub unsafe fn new(keys: Line, images: Images, team: Team, mut room: Column) -> Self {
        let mut tree = Self { levels: [&[]; MAX_LEVELS], height: 0, len: keys.len(), isa: images.isa };
        // SAFETY: each level has its own part of the room, all of which is written before it is read.
        unsafe {
            for_each_chunk(team, keys.len(), &|range| {
                _ = keys.images::<W>(images, range.start, room.skip(range.start).room(range.len()))
            });
            for len in Self::lens(keys.len()) {
                let (padded, below) = (len.next_multiple_of(Self::NODE), tree.levels[tree.height.saturating_sub(1)]);
                let level = room.room(padded);
                level
                    .iter_mut()
                    .zip(below.chunks_exact(Self::NODE))
                    .for_each(|(slot, node)| _ = slot.write(node[Self::NODE - 1]));
                level[len..].fill(MaybeUninit::new(W::MAX));
                tree.levels[tree.height] = room.slice(padded);
                (tree.height, room) = (tree.height + 1, room.skip(padded));
            }
        }
        tree
    }

    /// Sets each of `counts`, which start as zeros, to the number of keys that are less than its word.
    pub fn count(&self, words: &[W], counts: &mut [u64]) {
        for height in (0..self.height).rev() {
            let (level, below) = (self.levels[height], height.checked_sub(1).map(|below| self.levels[below]));
            // A value that is greater than every key goes to the last node, as one may in unsorted keys.
            let most = below.map_or(self.len, |below| below.len() / Self::NODE - 1) as u64;
            let (next, counts) = (below.filter(|below| below.len() > MAX_CACHED), &mut *counts);
            // SAFETY: the instruction set proves its registers.
            unsafe { with_lanes!(self.isa, W, descend(level, next, most, words, counts)) };
        }
    }
}

/// Turns each of `places` from a node of `level` into one of the level below, or of the keys, up to `most`.
///
/// # Safety
/// The CPU has `V`.
#[inline(always)]
unsafe fn descend<W: Bits, V: Lanes<W>>(
    level: &[W],
    fetched: Option<&[W]>,
    most: u64,
    words: &[W],
    places: &mut [u64],
) {
    let width = Tree::<W>::NODE;
    for (place, &word) in places.iter_mut().zip(words) {
        let (first, mut less) = (*place as usize * width, 0);
        for register in level[first..first + width].chunks_exact(V::COUNT) {
            // SAFETY: the CPU has `V`, and the chunk is a register.
            less += unsafe { V::load(register.as_ptr()).less(V::splat(word)) }.count_ones() as usize;
        }
        *place = most.min((first + less) as u64);
        if let Some(below) = fetched {
            prefetch(below.as_ptr().wrapping_add(*place as usize * width));
        }
    }
}
