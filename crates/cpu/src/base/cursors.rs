//! Where each chunk of a pass writes.
//!
//! A pass first leaves each chunk's count of every bin in [`Team::cursors`]. [`counts_to_cursors`] then gives each
//! chunk its own piece of every bin. The keys are read again to be moved, so a piece's limit shows whether they
//! changed.

use std::ops::Range;

use super::team::Team;

/// One chunk's pieces of the bins.
pub(crate) struct Cursors<'a> {
    /// Where each bin's next item goes.
    pub next: &'a mut [usize],
    /// Where each piece ends.
    pub limits: &'a [usize],
}

impl<'a> Cursors<'a> {
    /// # Safety
    /// [`counts_to_cursors`] has run for this many `bins`, and nothing else is using the chunk's cursors.
    pub unsafe fn of(team: Team<'a>, chunk: usize, bins: usize) -> Self {
        // SAFETY: `counts_to_cursors` has initialised both.
        unsafe { Self { next: team.cursors(chunk).slice_mut(bins), limits: team.limits(chunk).slice(bins) } }
    }

    /// Takes the next `count` places of `bin` and returns the first, unless its piece has fewer left.
    #[inline(always)]
    pub fn claim(&mut self, bin: usize, count: usize) -> Option<usize> {
        let start = self.next[bin];
        (start + count <= self.limits[bin]).then(|| {
            self.next[bin] = start + count;
            start
        })
    }

    /// Whether each piece got just the items that were counted for it.
    pub fn are_filled(&self) -> bool {
        self.next == self.limits
    }
}

/// Replaces each chunk's counts with the positions at which it starts to write, and sets where each bin ends.
///
/// # Safety
/// Every chunk has `ends.len()` initialised counts, and nothing else is using the team.
pub(crate) unsafe fn counts_to_cursors(team: Team, ends: &mut [usize]) {
    let bins = ends.len();
    // SAFETY: the counts are initialised, and each loop below borrows one chunk's at a time.
    let counts = |chunk| unsafe { team.cursors(chunk).slice_mut::<usize>(bins) };
    ends.fill(0);
    for chunk in 0..team.chunks() {
        ends.iter_mut().zip(counts(chunk)).for_each(|(total, count)| *total += *count);
    }
    let mut start = 0;
    ends.iter_mut().for_each(|total| start += std::mem::replace(total, start));
    for chunk in 0..team.chunks() {
        ends.iter_mut().zip(counts(chunk)).for_each(|(end, count)| *end += std::mem::replace(count, *end));
        // SAFETY: a chunk has a limit for each of its cursors.
        unsafe { team.limits(chunk).ptr::<usize>(bins).copy_from_nonoverlapping(ends.as_ptr(), bins) };
    }
}

/// The items of `bin`, given where each bin ends.
#[inline]
pub(crate) fn bin_range(ends: &[usize], bin: usize) -> Range<usize> {
    bin.checked_sub(1).map_or(0, |before| ends[before])..ends[bin]
}
