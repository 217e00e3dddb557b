//! Segmented sorts. Kernels list the segments by length, then the sample sort takes the long ones and the network the
//! rest. `kernels/segments/survey.cuh` documents the structs that are mirrored here.

use ordina_core::{IndexType, Result, Rows, SegmentsJob, SortShape, Span};

use super::call::{Call, Columns};
use super::geometry::{self, Extent};
use super::kernels::{Program, Stage};
use super::repack::Repacking;
use super::scratch::{self, Carver};
use super::{Observer, Tile, Tuning, levels, network};
use crate::runtime::{KernelSource, Queue, Stream};

/// An item is a segment.
pub(super) const LISTING: Tile = Tile::new(256, 4, 8);
const CLASSES: usize = 16;
const LONG_CLASS: usize = 0;

#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Survey {
    counted: [u64; CLASSES],
    first_bad: u64,
    longest: u64,
    long_items: u64,
    begin: u64,
    end: u64,
    listed: [u64; CLASSES],
}

/// The survey and the sample sort's tally, which one fill zeroes.
const COUNTER_BYTES: usize = size_of::<Survey>() + levels::TALLY_BYTES;

#[derive(Clone, Copy)]
#[repr(C)]
struct Listing {
    offsets: u64,
    offset_stride: i64,
    segments: u64,
    len: u64,
    survey: u64,
    list: u64,
    offset_bytes: u32,
    longest_span: u32,
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Margins {
    from: Columns,
    to: Columns,
    survey: u64,
    len: u64,
}

/// What there is to sort: at most, or exactly if the host has waited for the survey.
#[derive(Clone, Copy)]
struct Workload {
    long: Extent,
    network_blocks: usize,
    margin_items: usize,
}

impl Workload {
    fn most(shape: &SortShape, segments: usize, tuning: &Tuning) -> Self {
        let (len, slots) = (shape.len, network::Form::for_segments(shape, tuning).slots());
        Self {
            long: Extent { roots: segments.min(len / (tuning.longest_span() + 1)), longest: len, items: len },
            // A segment takes at most twice its length, and each class may end in a block that is not full.
            network_blocks: (2 * len / slots + CLASSES).min(segments),
            margin_items: len,
        }
    }

    fn surveyed(survey: &Survey, shape: &SortShape, tuning: &Tuning) -> Self {
        let slots = network::Form::for_segments(shape, tuning).slots();
        let [roots, longest, items] =
            [survey.counted[LONG_CLASS], survey.longest, survey.long_items].map(|count| count as usize);
        let blocks = |class: usize| ((survey.counted[class] as usize) << class).div_ceil(slots);
        Self {
            long: Extent { roots, longest, items },
            network_blocks: (LONG_CLASS + 1..CLASSES).map(blocks).sum(),
            margin_items: shape.len - (survey.end - survey.begin) as usize,
        }
    }
}

/// The addresses of the scratch that does not depend on the arrays' layout.
struct Tables {
    survey: u64,
    list: u64,
    /// Where the sample sort's part starts.
    rest: Carver,
    /// The size of all the scratch, for the greatest workload.
    scratch_bytes: usize,
}

impl Tables {
    fn new(shape: &SortShape, segments: usize, tuning: &Tuning, mut carver: Carver) -> Self {
        let survey = carver.take(COUNTER_BYTES);
        let list = carver.take(segments.min(shape.len) * 2 * tuning.position_bytes);
        let mut tables = Self { survey, list, scratch_bytes: carver.bytes(), rest: carver };
        let long = Workload::most(shape, segments, tuning).long;
        if long.roots > 0 {
            tables.scratch_bytes = tables.plan_levels(shape, long, tuning).1;
        }
        tables
    }

    /// Returns the size of all the scratch too.
    fn plan_levels(&self, shape: &SortShape, long: Extent, tuning: &Tuning) -> (levels::Plan, usize) {
        let (tally, carver) = (self.survey + size_of::<Survey>() as u64, &mut self.rest.clone());
        (levels::Plan::new(shape, long, tally, tuning, carver), carver.bytes())
    }
}

/// How a job is sorted, and the addresses of its scratch.
struct Plan<'a> {
    job: &'a SegmentsJob,
    repacking: Repacking,
    tuning: Tuning,
    tables: Tables,
    most: Workload,
}

impl<'a> Plan<'a> {
    fn new(job: &'a SegmentsJob, tuning: &Tuning, scratch: u64) -> Result<Self> {
        let mut carver = Carver::new(&job.arrays.shape, scratch)?;
        let repacking = Repacking::new(&job.arrays, Rows::has_contiguous_rows, &mut carver);
        let (shape, tuning) = (repacking.job.shape, tuning.for_rows(&repacking.job.shape, 1));
        let (tables, most) =
            (Tables::new(&shape, job.segments, &tuning, carver), Workload::most(&shape, job.segments, &tuning));
        Ok(Self { job, repacking, tuning, tables, most })
    }

    fn program(&self) -> Program<'_> {
        Program::for_rows(&self.repacking.job, &self.tuning)
    }

    fn stages(&self) -> Vec<Stage> {
        let network = Stage::Network(network::Form::for_segments(&self.job.arrays.shape, &self.tuning));
        let long = if self.most.long.roots > 0 { levels::stages(self.most.long.longest, &self.tuning) } else { &[] };
        let own = [Stage::Survey, Stage::Enlist, Stage::Margins, network];
        self.repacking.stages().chain(own).chain(long.iter().copied()).collect()
    }

    /// # Safety
    ///
    /// The call must have the plan's stages, and the plan's scratch and arrays must be the caller's.
    unsafe fn enqueue(&self, call: &mut Call<'_>) -> Result<()> {
        let Self { job, tables, tuning, .. } = self;
        let listing = Listing {
            offsets: job.offsets.address.addr() as u64,
            offset_stride: job.offsets.inner.even_stride(0).expect("offsets have one axis") as i64,
            segments: job.segments as u64,
            len: call.shape.len as u64,
            survey: tables.survey,
            list: tables.list,
            offset_bytes: job.offset_type.bytes() as u32,
            longest_span: tuning.longest_span() as u32,
        };
        let blocks = job.segments.div_ceil(LISTING.capacity()).max(1);
        call.start_at(&self.repacking.job, 0);
        // SAFETY: the caller's obligation, and `Listing` mirrors these kernels' argument. Segments are listed only if
        // the offsets are in order and in range, so they are disjoint and within the workload.
        unsafe {
            call.zero(tables.survey, COUNTER_BYTES)?;
            call.launch(Stage::Survey, blocks, &listing)?;
            let workload = if job.checks_offsets { self.await_survey(call.queue)? } else { self.most };
            if job.arrays.is_idle() {
                return Ok(());
            }
            call.launch(Stage::Enlist, blocks, &listing)?;
            self.repacking.around(call, |call| self.sort_listed(call, workload))
        }
    }

    /// # Safety
    ///
    /// The survey must have been enqueued.
    unsafe fn await_survey(&self, queue: &Queue<'_>) -> Result<Workload> {
        let mut survey = [Survey::default()];
        // SAFETY: the caller's obligation, and any bits are a valid survey.
        unsafe { queue.download(&mut survey, self.tables.survey) }?;
        let [survey] = survey;
        if survey.first_bad == 0 {
            return Ok(Workload::surveyed(&survey, &self.job.arrays.shape, &self.tuning));
        }
        let (index, offsets) = (!survey.first_bad as usize, &self.job.offsets);
        let address = offsets.address.wrapping_offset(offsets.inner.offset(index)).addr() as u64;
        let (mut narrow, mut wide) = ([0i32], [0i64]);
        // SAFETY: that is the address of one of the offsets, read as its own type.
        let offset = unsafe {
            match self.job.offset_type {
                IndexType::I32 => queue.download(&mut narrow, address).map(|()| narrow[0].into()),
                IndexType::I64 => queue.download(&mut wide, address).map(|()| wide[0]),
            }
        };
        Err(self.job.bad_offset(index, offset?))
    }

    /// The long segments go first, because their indices may pass through any part of the result.
    ///
    /// # Safety
    ///
    /// As for [`Self::enqueue`], and the segments must have been listed.
    unsafe fn sort_listed(&self, call: &mut Call<'_>, workload: Workload) -> Result<()> {
        let (Self { tables, tuning, .. }, shape) = (self, call.shape);
        if workload.long.roots > 0 {
            // Fewer items get shorter tiles, which can take more scratch than the greatest workload's.
            let plans = [workload.long, self.most.long]
                .into_iter()
                .map(|long| (long, tables.plan_levels(&shape, long, tuning)));
            let (long, (plan, _)) =
                { plans }.find(|(_, (_, bytes))| *bytes <= tables.scratch_bytes).expect("the last fits");
            let list_len =
                tables.survey + (std::mem::offset_of!(Survey, listed) + LONG_CLASS * size_of::<u64>()) as u64;
            // SAFETY: the caller's obligation. The long class comes first in the list, and the tally is still zeros.
            unsafe { plan.enqueue_listed(call, tables.list, list_len, long) }?;
        }
        if workload.network_blocks > 0 {
            let (job, blocks) = (&self.repacking.job, workload.network_blocks);
            // SAFETY: the caller's obligation.
            unsafe { network::enqueue_listed(call, job, tables.survey, tables.list, blocks) }?;
        }
        let to = call.result_avoiding_input(Columns::default());
        if workload.margin_items > 0 && to != Columns::default() {
            let margins = Margins { from: call.input, to, survey: tables.survey, len: shape.len as u64 };
            let blocks =
                workload.margin_items.div_ceil(LISTING.capacity()).min(tuning.multiprocessors * LISTING.blocks);
            // SAFETY: the caller's obligation, and `Margins` mirrors the kernel's argument.
            unsafe { call.launch(Stage::Margins, blocks, &margins) }?;
        }
        Ok(())
    }
}

/// The scratch that this job needs. Every `tuning` here is made for `job.arrays.whole()`.
pub fn scratch_bytes(job: &SegmentsJob, tuning: &Tuning) -> Result<usize> {
    Ok(Plan::new(job, tuning, 0)?.tables.scratch_bytes)
}

/// Enough scratch for any job with `count` segments in arrays of `shape`. Unless `is_strided`, they must be contiguous.
pub fn most_scratch_bytes(shape: &SortShape, count: usize, is_strided: bool, tuning: &Tuning) -> Result<usize> {
    let mut carver = Carver::new(shape, 0)?;
    if is_strided {
        Repacking::take_most(shape, &mut carver);
    }
    Ok(Tables::new(shape, count, tuning, carver).scratch_bytes)
}

/// The kernels that this job may launch.
pub fn kernels(job: &SegmentsJob, tuning: &Tuning) -> Vec<KernelSource> {
    Plan::new(job, tuning, 0).map_or_else(|_| Vec::new(), |plan| plan.program().sources(&plan.stages()))
}

/// The lengths after which segments of these types take another path, besides the powers of two, ascending.
pub fn thresholds(_: &SortShape, tuning: &Tuning) -> Vec<usize> {
    let deeper = (1..4).map(|levels| geometry::reach(levels, tuning)).filter(|&len| len > tuning.longest_span());
    std::iter::once(tuning.longest_span()).chain(deeper).collect()
}

/// Enqueues `job` on `stream`, with scratch from the pool unless it is given. It waits if the job checks its offsets.
///
/// # Safety
///
/// As for [`super::sort`], and nothing may change the offsets until the sort has run.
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
        queue.refuse_capture("checking the offsets of a segmented sort")?;
    }
    let (address, _pooled) = scratch::provide(&queue, scratch, scratch_bytes(job, tuning)?)?;
    let plan = Plan::new(job, tuning, address)?;
    // SAFETY: the caller vouches for the job's arrays. The scratch has room for the plan, and is freed in stream order.
    unsafe { plan.enqueue(&mut Call::new(&queue, plan.program(), &plan.stages(), launched)?) }
}
