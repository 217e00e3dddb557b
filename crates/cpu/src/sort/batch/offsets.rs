//! The offsets of segments.
//!
//! They are the caller's memory, and are read again after they have been checked. So every segment that comes out of
//! here is clamped to what the check found.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use ordina_core::{IndexType, Result, error};

use crate::base::{Column, GOLDEN_RATIO, Team};
use crate::sort::{COUNTED_KEYS, Tuning};

/// Offsets that were in order and in range.
pub(crate) struct Offsets {
    first: Column,
    stride: isize,
    kind: IndexType,
    segments: usize,
    /// The items that are in any segment.
    pub covered: Range<usize>,
    /// The length of the longest segment.
    pub max_len: usize,
}

impl Offsets {
    /// Fails at the first offset that is out of order or out of range.
    ///
    /// # Safety
    /// The offsets stay valid while the result is in use.
    pub unsafe fn checked(given: &ordina_core::Offsets, tuning: &Tuning) -> Result<Self> {
        if given.ends.is_some() {
            return Err(error::unsupported("segments with their own ends on the CPU"));
        }
        let (first, stride) = (Column::first_of(&given.array), given.array.inner.even_stride(0));
        let (stride, len) = (stride.expect("offsets have one axis"), given.len);
        let this = Self { first, stride, kind: given.kind, segments: given.segments, covered: 0..0, max_len: 0 };
        let max_len = this.find_max_len(len, tuning).map_err(|index| given.bad_offset(index, this.raw(index)))?;
        let [start, end] = [0, given.segments].map(|index| len.min(this.raw(index) as usize));
        Ok(Self { covered: start..end.max(start), max_len, ..this })
    }

    #[inline]
    fn raw(&self, index: usize) -> i64 {
        assert!(index <= self.segments);
        let offset = self.first.offset(index as isize * self.stride);
        // SAFETY: the job has one more offset than segments. They are aligned, and outlive `self`.
        unsafe {
            match self.kind {
                IndexType::I32 => offset.ptr::<i32>(1).read().into(),
                IndexType::U32 => offset.ptr::<u32>(1).read().into(),
                IndexType::I64 => offset.ptr::<i64>(1).read(),
            }
        }
    }

    /// The length of the longest segment, or the index of the first offset that is out of order or beyond `len`.
    fn find_max_len(&self, len: usize, tuning: &Tuning) -> Result<usize, usize> {
        let (max_len, first_bad) = (AtomicUsize::new(0), AtomicUsize::new(usize::MAX));
        let count = self.segments + 1;
        Team::without_memory(tuning.threads(count / COUNTED_KEYS)).for_each_chunk(count, |_, _, range| {
            // A negative offset becomes too large. If the one before this chunk is bad, another chunk reports it.
            let (mut before, mut max) = (self.raw(range.start.saturating_sub(1)) as u64, 0);
            for index in range {
                let offset = self.raw(index) as u64;
                if !(before..=len as u64).contains(&offset) {
                    first_bad.fetch_min(index, Ordering::Relaxed);
                    return;
                }
                (before, max) = (offset, max.max(offset - before));
            }
            max_len.fetch_max(max as usize, Ordering::Relaxed);
        });
        Some(first_bad.into_inner()).filter(|&index| index < count).map_or(Ok(max_len.into_inner()), Err)
    }

    /// It is within the covered items, and no longer than the longest.
    #[inline]
    pub fn segment(&self, index: usize) -> Range<usize> {
        let start = (self.raw(index) as usize).max(self.covered.start).min(self.covered.end);
        start..(self.raw(index + 1) as usize).max(start).min(self.covered.end.min(start + self.max_len))
    }

    /// The first segment that starts at `position` or later, or else the number of segments.
    pub fn first_from(&self, position: usize) -> usize {
        let mut range = 0..self.segments;
        while !range.is_empty() {
            let middle = range.start.midpoint(range.end);
            range = if (self.raw(middle) as usize) < position { middle + 1..range.end } else { range.start..middle };
        }
        range.start
    }

    /// Cuts the covered items into stretches of `len`, and finds the segment longer than that which starts in number
    /// `stretch`. Such a segment is the last to start there, so this takes a search and no scan.
    pub fn longer_than(&self, len: usize, stretch: usize) -> Option<Range<usize>> {
        let start = self.covered.start + stretch * len;
        let segment = self.segment(self.first_from(start + len).checked_sub(1)?);
        (segment.start >= start && segment.len() > len).then_some(segment)
    }
}

/// A number such that those of segments which tile a range add up to that range's, with wrapping. Those of segments
/// with gaps or overlaps do so only by a chance of 2^-64.
#[inline]
pub(super) fn checksum(segment: &Range<usize>) -> u64 {
    let hash = |position: usize| {
        let product = (position as u64).wrapping_mul(GOLDEN_RATIO);
        (product ^ product >> u32::BITS).wrapping_mul(GOLDEN_RATIO)
    };
    hash(segment.end).wrapping_sub(hash(segment.start))
}
