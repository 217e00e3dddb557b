//! Segmented sorts. A short array is sorted in runs and merged. In a longer one the segments are listed by length, then
//! the network takes the short ones and the sample sort the long ones.

use ordina_core::{Result, SegmentsJob, SortShape};

use super::call::{Call, Lines};
use super::geometry::SegmentBounds;
use super::repack::Repacking;
use super::survey::{Tables, Workload};
use super::{Tuning, merge, network, sample_sort};
use crate::launch::scratch::Carver;
use crate::launch::{self, Launcher};

/// The scratch that does not depend on the arrays' layout.
struct Layout {
    tables: Tables,
    /// If the array is short enough to be merged.
    runs: Option<merge::Plan>,
    /// The most that the sample sort may have to take.
    max_long: SegmentBounds,
    /// Where its part starts.
    rest: Carver,
    scratch_bytes: usize,
}

/// An item that the merge's search finds no segment for looks at every one, since those with ends may be in any order.
const MAX_MERGED_WITH_ENDS: usize = 2048;

/// The merge needs no survey and so saves more launches here than elsewhere, and most segments are far from the
/// longest.
fn merged_up_to(tuning: &Tuning) -> usize {
    4 * tuning.merge_up_to
}

impl Layout {
    fn new(shape: &SortShape, segments: usize, has_ends: bool, tuning: &Tuning, mut carver: Carver) -> Self {
        let tables = Tables::new(shape, segments, tuning, &mut carver);
        let is_merged =
            shape.len <= merged_up_to(tuning) && (!has_ends || (1..=MAX_MERGED_WITH_ENDS).contains(&segments));
        let runs = is_merged.then(|| merge::Plan::new(shape, shape.len, &mut carver));
        let max_long = Workload::most(shape, if runs.is_some() { 0 } else { segments }, tuning).long;
        let mut layout = Self { tables, runs, max_long, scratch_bytes: carver.bytes(), rest: carver };
        if max_long.roots > 0 {
            layout.scratch_bytes = layout.plan_levels(shape, max_long, tuning).1;
        }
        layout
    }

    /// Returns the size of all the scratch too.
    fn plan_levels(&self, shape: &SortShape, long: SegmentBounds, tuning: &Tuning) -> (sample_sort::Plan, usize) {
        let carver = &mut self.rest.clone();
        (sample_sort::Plan::for_listed(shape, long, self.tables.tally(), tuning, carver), carver.bytes())
    }
}

/// How a job is sorted, and the addresses of its scratch.
pub(crate) struct Plan<'a> {
    job: &'a SegmentsJob,
    repacking: Repacking,
    tuning: Tuning,
    layout: Layout,
}

impl launch::Plan for Plan<'_> {
    unsafe fn enqueue(&self, launcher: &Launcher<'_>) -> Result<()> {
        let (Self { job, layout, .. }, call) = (self, &Call::for_rows(launcher, &self.repacking.job, &self.tuning));
        // SAFETY: the tables are in the plan's scratch, and the arrays are contiguous once they are repacked.
        unsafe {
            let needs_survey = job.offsets.are_checked || layout.runs.is_none();
            let workload = needs_survey.then(|| layout.tables.survey(call, &job.offsets)).transpose()?;
            if job.arrays.is_idle() {
                return Ok(());
            }
            self.repacking.around(launcher, || match &layout.runs {
                Some(runs) => runs.enqueue(call, Lines::segments(&job.offsets)),
                None => self.sort_listed(call, &workload.expect("it was surveyed")),
            })
        }
    }
}

impl<'a> Plan<'a> {
    /// The plan for scratch at this address, and the size of that.
    pub fn at(job: &'a SegmentsJob, tuning: &Tuning, scratch: u64) -> Result<(Self, usize)> {
        let mut carver = Carver::for_sort(&job.arrays.shape, scratch)?;
        let repacking = Repacking::new(&job.arrays, |array, _| array.has_contiguous_rows(), &mut carver);
        let tuning = tuning.for_segments(&repacking.job.shape);
        let layout =
            Layout::new(&repacking.job.shape, job.offsets.segments, job.offsets.ends.is_some(), &tuning, carver);
        let bytes = layout.scratch_bytes;
        Ok((Self { job, repacking, tuning, layout }, bytes))
    }

    /// # Safety
    ///
    /// As for [`launch::Plan::enqueue`], and the survey must have been enqueued.
    unsafe fn sort_listed(&self, call: &Call<'_>, workload: &Workload) -> Result<()> {
        let (Self { layout, tuning, .. }, tables) = (self, self.layout.tables);
        // SAFETY: `enlist` lists only segments that lie within the arrays and the workload.
        unsafe {
            tables.enlist(call, &self.job.offsets, workload)?;
            if workload.network_blocks > 0 {
                network::enqueue_listed(call, tables, workload.network_blocks)?;
            }
            if workload.long.roots == 0 {
                return Ok(());
            }
            // Fewer items get shorter tiles, which can take more scratch than the most do.
            let fits = layout.plan_levels(&call.shape, workload.long, tuning).1 <= layout.scratch_bytes;
            let long = if fits { workload.long } else { layout.max_long };
            layout.plan_levels(&call.shape, long, tuning).0.enqueue_listed(call, tables.list, tables.long_count(), long)
        }
    }
}

/// Enough scratch for any job with `count` segments in arrays of `shape`. Unless `is_strided`, they must be contiguous.
pub fn max_scratch_bytes(shape: &SortShape, count: usize, is_strided: bool, tuning: &Tuning) -> Result<usize> {
    let mut carver = Carver::for_sort(shape, 0)?;
    if is_strided {
        Repacking::take_max(shape, &mut carver);
    }
    Ok(Layout::new(shape, count, false, &tuning.for_segments(shape), carver).scratch_bytes)
}

/// Enough scratch for up to `count` segments with their own ends, in arrays of `shape` or shorter ones.
pub(crate) fn max_scratch_bytes_with_ends(shape: &SortShape, count: usize, tuning: &Tuning) -> Result<usize> {
    super::most_up_to(shape, |shape| {
        let (tuning, carver) = (&tuning.for_segments(shape), Carver::for_sort(shape, 0)?);
        let bytes = |count| Layout::new(shape, count, true, tuning, carver.clone()).scratch_bytes;
        Ok(bytes(count).max(bytes(count.min(MAX_MERGED_WITH_ENDS))))
    })
}

/// The lengths after which segments of these types take another path, besides the powers of two, ascending.
pub fn thresholds(shape: &SortShape, tuning: &Tuning) -> Vec<usize> {
    let mut lengths = sample_sort::thresholds(tuning.max_network_len(), &tuning.for_segments(shape));
    lengths.extend(Some(merged_up_to(tuning)).filter(|&len| len > 0));
    lengths.sort_unstable();
    lengths
}
