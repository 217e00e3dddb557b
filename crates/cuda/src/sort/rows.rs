//! Sorts along an axis, and their heads for a top-k. The lengths decide the method, and the arrays' layouts whether they
//! are repacked for it.

use ordina_core::{IndexType, PayloadType, Result, Rows, RowsJob, SortShape, Span};

use super::call::{Call, Lines};
use super::kernels::{Program, Stage};
use super::repack::Repacking;
use super::topk::{self, extract, filter, select};
use super::{Method, Observer, Tile, Tuning, levels, network, runs};
use crate::runtime::{KernelSource, Stream};
use crate::scratch::{self, Carver};

/// The ways to sort rows.
enum Approach {
    /// Each block sorts whole rows, in one trip through memory.
    Network,
    /// The same by the sample sort's finish, for longer rows.
    Finish(Tile),
    /// A few rows are sorted in runs and merged.
    Runs(runs::Plan),
    /// One sample sort takes a batch of this many rows.
    Batches(levels::Plan, usize),
    /// Each row is a flat sort.
    OneByOne(Method, super::Plan),
    /// Each warp finds the head of a short row.
    Extract,
    /// Each block finds the head of a row, or of a part of one.
    Select(select::Plan),
    /// Only candidates for the heads are sorted.
    Filter(Box<filter::Plan>),
}

/// How a job is sorted, and the addresses of its scratch.
pub(super) struct Plan {
    repacking: Repacking,
    tuning: Tuning,
    approach: Approach,
}

fn is_one_by_one(len: usize, rows: usize, tuning: &Tuning) -> bool {
    rows == 1 || len >= tuning.one_by_one_from
}

impl Approach {
    /// For rows that the network does not take.
    fn for_long_rows(row: &SortShape, rows: usize, is_in_place: bool, tuning: &Tuning, carver: &mut Carver) -> Self {
        if is_one_by_one(row.len, rows, tuning) {
            let (method, mut unused) = (Method::choose(row, tuning), carver.clone());
            let carver = if method.needs_scratch(is_in_place) { carver } else { &mut unused };
            return Self::OneByOne(method, method.plan(row, tuning, carver));
        }
        if runs::suits(row.len, rows, tuning) {
            return Self::Runs(runs::Plan::new(row, rows * row.len, carver));
        }
        let batch = rows.min(tuning.batch_len / row.len);
        Self::Batches(levels::Plan::for_rows(row, batch, tuning, carver), batch)
    }
}

fn is_gapless(array: &Rows, len: usize) -> bool {
    array.outer.even_stride(0) == Some((len * array.item_bytes) as isize)
}

impl Plan {
    /// The plan at this address, and the size of its scratch.
    fn at(job: &RowsJob, tuning: &Tuning, scratch: u64) -> Result<(Self, usize)> {
        let carver = &mut Carver::for_sort(&job.whole(), scratch)?;
        Ok((Self::new(job, tuning, carver), carver.bytes()))
    }

    pub fn new(job: &RowsJob, tuning: &Tuning, carver: &mut Carver) -> Self {
        if !job.is_head() {
            return Self::sorting(job, job.kept, tuning, carver);
        }
        let (start, may_narrow) = (carver.clone(), job.values.is_none());
        if may_narrow && extract::suits(job, tuning) {
            return Self::narrowing(job, tuning, carver, |_, _, _| Approach::Extract);
        } else if may_narrow && select::suits(job, tuning) {
            let select = |job: &_, tuning: &_, carver: &mut _| Approach::Select(select::Plan::new(job, tuning, carver));
            return Self::narrowing(job, tuning, carver, select);
        }
        let cut = Self::sorting(job, job.kept, tuning, carver);
        if may_narrow && filter::may_suit(job, cut.is_cut(), tuning) {
            let mut trial = start.clone();
            let plan = Self::narrowing(job, tuning, &mut trial, |job, tuning, carver| {
                Approach::Filter(Box::new(filter::Plan::new(job, tuning, carver)))
            });
            if matches!(&plan.approach, Approach::Filter(filter) if filter.suits(tuning)) {
                *carver = trial;
                return plan;
            }
        }
        if cut.is_cut() {
            return cut;
        }
        *carver = start;
        Self::sorting(job, job.shape.len, tuning, carver)
    }

    /// Whether it stores only the heads. The other sorts need whole rows to work in.
    pub fn is_cut(&self) -> bool {
        match self.approach {
            Approach::OneByOne(method, _) => matches!(method, Method::Enumerate | Method::Runs),
            Approach::Batches(..) => false,
            _ => true,
        }
    }

    /// A top-k by the approach that `plan` makes.
    fn narrowing(
        job: &RowsJob,
        tuning: &Tuning,
        carver: &mut Carver,
        plan: impl FnOnce(&RowsJob, &Tuning, &mut Carver) -> Approach,
    ) -> Self {
        let is_usable =
            |array: &Rows, len| topk::can_read(array) && (len > job.kept || job.rows == 1 || is_gapless(array, len));
        let repacking = Repacking::new(job, job.kept, is_usable, carver);
        let tuning = tuning.for_rows(&repacking.job.shape, job.rows);
        Self { approach: plan(&repacking.job, &tuning, carver), repacking, tuning }
    }

    /// A sort that writes so many of each row's items. Unless that is all of them, it is of use only if it `is_cut`.
    fn sorting(job: &RowsJob, written: usize, tuning: &Tuning, carver: &mut Carver) -> Self {
        let (len, rows) = (job.shape.len, job.rows);
        // The network would leave a lone row to one block, where a flat sort uses the whole device.
        let is_flat = rows == 1 && job.arrays().all(Rows::has_contiguous_rows);
        let suits_network = len <= tuning.longest_span() && !is_flat;
        let is_usable = |array: &Rows, items| {
            if suits_network {
                network::walks(job, array)
            } else {
                array.has_contiguous_rows() && (is_one_by_one(len, rows, tuning) || is_gapless(array, items))
            }
        };
        let repacking = Repacking::new(job, written, is_usable, carver);
        let (job, tuning) = (&repacking.job, tuning.for_rows(&repacking.job.shape, rows));
        let is_in_place = job.sorted_keys.as_ref() == Some(&job.keys)
            || job.values.as_ref().is_some_and(|values| job.sorted_payload.as_ref() == Some(values));
        let is_dense = |array: &Rows, len| array.has_contiguous_rows() && is_gapless(array, len);
        // A few long rows are merged sooner, by the whole device.
        let suits_finish = (suits_network || !(is_one_by_one(len, rows, &tuning) || runs::suits(len, rows, &tuning)))
            && len * rows <= tuning.batch_len
            && [Some(&job.keys), job.values.as_ref()].into_iter().flatten().all(|input| is_dense(input, len))
            && [&job.sorted_keys, &job.sorted_payload].into_iter().flatten().all(|output| is_dense(output, written));
        let approach = if let Some(tile) = tuning.row_finish(&job.shape).filter(|_| suits_finish) {
            Approach::Finish(tile)
        } else if suits_network {
            Approach::Network
        } else {
            Approach::for_long_rows(&job.shape, rows, is_in_place, &tuning, carver)
        };
        Self { repacking, tuning, approach }
    }

    fn program(&self) -> Program<'_> {
        Program::for_rows(&self.repacking.job, &self.tuning)
    }

    fn stages(&self) -> Vec<Stage> {
        let (shape, tuning) = (&self.repacking.job.shape, &self.tuning);
        let own = match &self.approach {
            Approach::Network => vec![Stage::Network(network::Form::for_rows(shape))],
            Approach::Finish(tile) => vec![Stage::FinishRows(*tile)],
            Approach::Runs(_) => runs::stages(shape, tuning).into(),
            Approach::Batches(plan, _) => plan.stages().into(),
            Approach::OneByOne(method, _) => method.stages(shape, tuning),
            Approach::Extract => vec![extract::stage(shape.len)],
            Approach::Select(plan) => vec![plan.stage()],
            Approach::Filter(_) => filter::STAGES.into(),
        };
        self.repacking.stages().chain(own).collect()
    }

    fn sources(&self) -> Vec<KernelSource> {
        let mut sources = self.program().sources(&self.stages());
        if let Approach::Filter(filter) = &self.approach {
            sources.extend(filter.sort.sources());
        }
        sources
    }

    /// Enqueues this plan as a step of `call`, which must not have written an output yet, since kernels may fail to load.
    ///
    /// # Safety
    ///
    /// The plan's scratch and arrays must be the caller's.
    pub unsafe fn enqueue_within(&self, call: &mut Call<'_>) -> Result<()> {
        // SAFETY: the caller's obligation.
        unsafe { self.enqueue(&mut call.then(self.program(), &self.stages())?) }
    }

    /// # Safety
    ///
    /// The call must have the plan's stages, and the plan's scratch and arrays must be the caller's.
    unsafe fn enqueue(&self, call: &mut Call<'_>) -> Result<()> {
        let job = &self.repacking.job;
        // SAFETY: the caller's obligation. Each approach has had the arrays repacked to a layout that it can use, and
        // one batch or row ends before the next takes over the scratch.
        unsafe {
            call.start_at(job, 0);
            self.repacking.around(call, |call| match &self.approach {
                Approach::Network => network::enqueue_rows(call, job),
                Approach::Finish(tile) => levels::enqueue_finish(call, *tile, job.rows),
                Approach::Runs(plan) => plan.enqueue(call, Lines::rows(job.rows, job.shape.len)),
                Approach::Extract => extract::enqueue(call, job),
                Approach::Select(plan) => plan.enqueue(call, job),
                Approach::Filter(plan) => plan.enqueue(call),
                Approach::Batches(plan, batch) => (0..job.rows).step_by(*batch).try_for_each(|first| {
                    call.start_at(job, first);
                    plan.enqueue_rows(call, (job.rows - first).min(*batch))
                }),
                Approach::OneByOne(_, plan) => (0..job.rows).try_for_each(|row| {
                    call.start_at(job, row);
                    plan.enqueue(call)
                }),
            })
        }
    }
}

/// The scratch that this job needs, which is often none. Every `tuning` here is made for `job.whole()`.
pub fn scratch_bytes(job: &RowsJob, tuning: &Tuning) -> Result<usize> {
    Ok(if job.is_idle() { 0 } else { Plan::at(job, tuning, 0)?.1 })
}

/// Enough scratch for any job with `count` rows of `shape`. Unless `is_strided`, every array must be dense and sorted
/// along its last axis.
pub fn most_scratch_bytes(shape: &SortShape, count: usize, is_strided: bool, tuning: &Tuning) -> Result<usize> {
    let mut whole = *shape;
    whole.len = shape.len.saturating_mul(count);
    let carver = &mut Carver::for_sort(&whole, 0)?;
    if is_strided {
        Repacking::take_most(&whole, carver);
    }
    if whole.len > 0 && (count == 1 || shape.len > tuning.longest_span()) {
        Approach::for_long_rows(shape, count, true, &tuning.for_rows(shape, count), carver);
    }
    Ok(carver.bytes())
}

/// [`most_scratch_bytes`] for a top-k that keeps `kept` of each row.
pub fn most_head_scratch_bytes(
    shape: &SortShape,
    count: usize,
    kept: usize,
    is_strided: bool,
    tuning: &Tuning,
) -> Result<usize> {
    let whole = most_scratch_bytes(shape, count, is_strided, tuning)?;
    if count == 0 || kept == 0 || kept == shape.len {
        return Ok(if kept == 0 { 0 } else { whole });
    }
    let dense = |shape| scratch_bytes(&RowsJob::planned_head(shape, count, kept), tuning);
    if !is_strided {
        return dense(*shape);
    }
    // A strided job is a dense one on stand-ins, whose indices may be narrower.
    let (mut narrow, stand_ins) = (*shape, &mut Carver::new(0, 0, 0)?);
    if i32::try_from(shape.len).is_ok() {
        narrow.payload = PayloadType::Indices(IndexType::I32);
    }
    stand_ins.take(count * shape.len * shape.order.key().bytes());
    stand_ins.take(count * kept * shape.order.key().bytes());
    stand_ins.take(count * kept * shape.payload.bytes());
    Ok(stand_ins.bytes() + dense(*shape)?.max(dense(narrow)?))
}

/// The kernels that this job launches.
pub fn kernels(job: &RowsJob, tuning: &Tuning) -> Vec<KernelSource> {
    let plan = Some(job).filter(|job| !job.is_idle()).and_then(|job| Plan::at(job, tuning, 0).ok());
    plan.map_or_else(Vec::new, |(plan, _)| plan.sources())
}

/// The lengths after which rows of these types take another path, ascending.
pub fn thresholds(shape: &SortShape, tuning: &Tuning) -> Vec<usize> {
    let mut lengths = levels::thresholds(tuning.longest_span(), tuning);
    lengths.retain(|&len| len + 1 < tuning.one_by_one_from);
    lengths.push(tuning.one_by_one_from - 1);
    let mut row = *shape;
    lengths.extend(tuning.row_finishes.map(Tile::capacity).into_iter().filter(|&len| {
        row.len = len;
        tuning.row_finish(&row).is_some()
    }));
    lengths.sort_unstable();
    lengths
}

/// Enqueues `job` on `stream`, with scratch from the pool unless it is given.
///
/// # Safety
///
/// As for [`super::sort`].
pub unsafe fn sort(stream: &Stream, job: &RowsJob, tuning: &Tuning, scratch: Option<Span>) -> Result<()> {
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
    job: &RowsJob,
    tuning: &Tuning,
    scratch: Option<Span>,
    launched: Observer<'_>,
) -> Result<()> {
    if job.is_idle() {
        return Ok(());
    }
    let (queue, (sized, bytes)) = (stream.enter()?, Plan::at(job, tuning, 0)?);
    let (address, _pooled) = scratch::provide(&queue, scratch, bytes)?;
    let plan = if bytes == 0 { sized } else { Plan::at(job, tuning, address)?.0 };
    // SAFETY: the caller vouches for the job's arrays. The scratch has room for the plan, and is freed in stream order.
    unsafe { plan.enqueue(&mut Call::new(&queue, plan.program(), &plan.stages(), launched)?) }
}
