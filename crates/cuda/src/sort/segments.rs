//! Segmented sorts. A short array is sorted in runs and merged. In a longer one the segments are listed by length, then
//! the network takes the short ones and the sample sort the long ones.

use ordina_core::{Result, SegmentsJob, SortShape, Span};

use super::call::{Call, Lines};
use super::geometry::Extent;
use super::kernels::{Program, Stage};
use super::repack::Repacking;
use super::survey::{Tables, Workload};
use super::{Observer, Tuning, levels, network, runs};
use crate::runtime::{KernelSource, Stream};
use crate::scratch::{self, Carver};

/// The scratch that does not depend on the arrays' layout.
struct Layout {
    tables: Tables,
    /// If the array is short enough to be merged.
    runs: Option<runs::Plan>,
    /// The most that the sample sort may have to take.
    most_long: Extent,
    /// Where its part starts.
    rest: Carver,
    scratch_bytes: usize,
}

/// The merge needs no survey and so saves more launches here than elsewhere, and most segments are far from the longest.
fn merged_up_to(tuning: &Tuning) -> usize {
    4 * tuning.merge_up_to
}

impl Layout {
    fn new(shape: &SortShape, segments: usize, tuning: &Tuning, mut carver: Carver) -> Self {
        let tables = Tables::new(shape, segments, tuning, &mut carver);
        let runs = (shape.len <= merged_up_to(tuning)).then(|| runs::Plan::new(shape, shape.len, &mut carver));
        let most_long = Workload::most(shape, if runs.is_some() { 0 } else { segments }, tuning).long;
        let mut layout = Self { tables, runs, most_long, scratch_bytes: carver.bytes(), rest: carver };
        if most_long.roots > 0 {
            layout.scratch_bytes = layout.plan_levels(shape, most_long, tuning).1;
        }
        layout
    }

    /// Returns the size of all the scratch too.
    fn plan_levels(&self, shape: &SortShape, long: Extent, tuning: &Tuning) -> (levels::Plan, usize) {
        let carver = &mut self.rest.clone();
        (levels::Plan::for_listed(shape, long, self.tables.tally(), tuning, carver), carver.bytes())
    }
}

/// How a job is sorted, and the addresses of its scratch.
struct Plan<'a> {
    job: &'a SegmentsJob,
    repacking: Repacking,
    tuning: Tuning,
    layout: Layout,
}

impl<'a> Plan<'a> {
    fn new(job: &'a SegmentsJob, tuning: &Tuning, scratch: u64) -> Result<Self> {
        let mut carver = Carver::for_sort(&job.arrays.shape, scratch)?;
        let repacking =
            Repacking::new(&job.arrays, job.arrays.kept, |array, _| array.has_contiguous_rows(), &mut carver);
        let tuning = tuning.for_segments(&repacking.job.shape);
        let layout = Layout::new(&repacking.job.shape, job.segments, &tuning, carver);
        Ok(Self { job, repacking, tuning, layout })
    }

    fn program(&self) -> Program<'_> {
        Program::for_rows(&self.repacking.job, &self.tuning)
    }

    fn stages(&self) -> Vec<Stage> {
        let (shape, tuning, long) = (&self.repacking.job.shape, &self.tuning, self.layout.most_long);
        let mut stages: Vec<_> = self.repacking.stages().chain([Stage::Survey]).collect();
        match self.layout.runs {
            Some(_) => stages.extend(runs::stages(shape, tuning)),
            None => stages.extend([Stage::Enlist, Stage::Network(network::Form::for_segments(shape, tuning))]),
        }
        if long.roots > 0 {
            stages.extend(levels::stages(long.longest, tuning));
        }
        stages
    }

    /// # Safety
    ///
    /// The call must have the plan's stages, and the plan's scratch and arrays must be the caller's.
    unsafe fn enqueue(&self, call: &mut Call<'_>) -> Result<()> {
        let Self { job, layout, .. } = self;
        call.start_at(&self.repacking.job, 0);
        // SAFETY: the caller's obligation, and the arrays are contiguous once they are repacked.
        unsafe {
            let needs_survey = job.checks_offsets || layout.runs.is_none();
            let workload = needs_survey.then(|| layout.tables.survey(call, job)).transpose()?;
            if job.arrays.is_idle() {
                return Ok(());
            }
            self.repacking.around(call, |call| match &layout.runs {
                Some(runs) => runs.enqueue(call, Lines::segments(job)),
                None => self.sort_listed(call, &workload.expect("it was surveyed")),
            })
        }
    }

    /// # Safety
    ///
    /// As for [`Self::enqueue`], and the survey must have been enqueued.
    unsafe fn sort_listed(&self, call: &mut Call<'_>, workload: &Workload) -> Result<()> {
        let (Self { layout, tuning, .. }, tables) = (self, self.layout.tables);
        // SAFETY: the caller's obligation. The listed segments are disjoint and within the workload.
        unsafe {
            tables.enlist(call, self.job, workload)?;
            if workload.network_blocks > 0 {
                network::enqueue_listed(call, tables, workload.network_blocks)?;
            }
            if workload.long.roots == 0 {
                return Ok(());
            }
            // Fewer items get shorter tiles, which can take more scratch than the most do.
            let fits = layout.plan_levels(&call.shape, workload.long, tuning).1 <= layout.scratch_bytes;
            let long = if fits { workload.long } else { layout.most_long };
            layout.plan_levels(&call.shape, long, tuning).0.enqueue_listed(call, tables.list, tables.long_count(), long)
        }
    }
}

/// The scratch that this job needs. Every `tuning` here is made for `job.arrays.whole()`.
pub fn scratch_bytes(job: &SegmentsJob, tuning: &Tuning) -> Result<usize> {
    Ok(Plan::new(job, tuning, 0)?.layout.scratch_bytes)
}

/// Enough scratch for any job with `count` segments in arrays of `shape`. Unless `is_strided`, they must be contiguous.
pub fn most_scratch_bytes(shape: &SortShape, count: usize, is_strided: bool, tuning: &Tuning) -> Result<usize> {
    let mut carver = Carver::for_sort(shape, 0)?;
    if is_strided {
        Repacking::take_most(shape, &mut carver);
    }
    Ok(Layout::new(shape, count, &tuning.for_segments(shape), carver).scratch_bytes)
}

/// The kernels that this job may launch.
pub fn kernels(job: &SegmentsJob, tuning: &Tuning) -> Vec<KernelSource> {
    Plan::new(job, tuning, 0).map_or_else(|_| Vec::new(), |plan| plan.program().sources(&plan.stages()))
}

/// The lengths after which segments of these types take another path, besides the powers of two, ascending.
pub fn thresholds(shape: &SortShape, tuning: &Tuning) -> Vec<usize> {
    let mut lengths = levels::thresholds(tuning.longest_span(), &tuning.for_segments(shape));
    lengths.extend(Some(merged_up_to(tuning)).filter(|&len| len > 0));
    lengths.sort_unstable();
    lengths
}

/// Enqueues `job` on `stream`, with scratch from the pool unless it is given. It waits if the job checks its offsets.
///
/// # Safety
///
/// As for [`super::sort`].
pub unsafe fn sort(stream: &Stream, job: &SegmentsJob, tuning: &Tuning, scratch: Option<Span>) -> Result<()> {
    // SAFETY: the obligations are the same.
    unsafe { sort_observed(stream, job, tuning, scratch, &mut |_| Ok(())) }
}

/// As [`sort`], with an observer.
///
/// # Safety
///
/// As for [`sort`].
pub unsafe fn sort_observed(
    stream: &Stream,
    job: &SegmentsJob,
    tuning: &Tuning,
    scratch: Option<Span>,
    launched: Observer<'_>,
) -> Result<()> {
    let queue = stream.enter()?;
    if job.checks_offsets {
        queue.refuse_capture_for("offsets", "checking the offsets of a segmented sort")?;
    }
    let (address, _pooled) = scratch::provide(&queue, scratch, scratch_bytes(job, tuning)?)?;
    let plan = Plan::new(job, tuning, address)?;
    // SAFETY: the caller vouches for the job's arrays. The scratch has room for the plan, and is freed in stream order.
    unsafe { plan.enqueue(&mut Call::new(&queue, plan.program(), &plan.stages(), launched)?) }
}
