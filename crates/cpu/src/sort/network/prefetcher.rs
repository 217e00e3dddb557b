//! Memory that the network fetches while it sorts.
//!
//! The network touches only the first cache, and the steps around it do little but wait for memory. Overlapping the
//! two takes a quarter or more off rows that are not in the second cache, and adds 2% to rows that are.

use std::ops::Range;

use crate::base::{CACHE_LINE, Column, Items, prefetch};

/// A step asks for at least this many lines, since each has a fixed cost.
const MIN_LINES: usize = 4;

/// The address ranges that are still to be prefetched. They need not be valid.
#[derive(Default)]
pub(crate) struct Prefetcher {
    /// A stack, with what is needed soonest on top.
    stretches: [Range<usize>; 4],
    len: usize,
    lines_per_step: usize,
}

impl Prefetcher {
    #[inline]
    pub fn of(column: Column, len: usize) -> Self {
        let mut prefetcher = Self::default();
        prefetcher.push(column, len);
        prefetcher
    }

    /// What is needed after the network has sorted a leaf of `len` items: its payload, its outputs, and the keys that
    /// follow its own, which are most often the next leaf's.
    #[inline]
    pub fn of_leaf(from: Items, to: Items, len: usize) -> Self {
        let mut prefetcher = Self::of(from.keys.skip(len), len);
        for (from, to) in [(from.keys, to.keys), (from.payload, to.payload)] {
            if to != from {
                prefetcher.push(to, len);
            }
        }
        prefetcher.push(from.payload, len);
        prefetcher
    }

    #[inline]
    fn push(&mut self, column: Column, len: usize) {
        if column.has_memory() {
            self.stretches[self.len] = column.address().addr()..column.skip(len).address().addr();
            self.len += 1;
        }
    }

    /// Sets the pace at which about this many steps cover every stretch.
    #[inline(always)]
    pub(super) fn spread_over(&mut self, steps: usize) {
        let bytes: usize = self.stretches.iter().map(Range::len).sum();
        self.lines_per_step = bytes.div_ceil(steps * CACHE_LINE).max(MIN_LINES);
    }

    /// Asks for a few more lines. Asking for many at once would stall the network.
    #[inline(always)]
    pub(super) fn step(&mut self) {
        let Some(stretch) = self.stretches.get_mut(self.len.wrapping_sub(1)) else { return };
        for _ in 0..self.lines_per_step {
            prefetch(std::ptr::without_provenance::<u8>(stretch.start));
            stretch.start += CACHE_LINE;
        }
        self.len -= usize::from(stretch.start >= stretch.end);
    }
}
