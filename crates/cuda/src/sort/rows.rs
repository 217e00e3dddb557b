//! Sorts along an axis. The length of the rows decides the method, and their layout whether they are repacked for it.

use ordina_core::{Result, Rows, RowsJob, SortShape, Span};

use super::call::{Call, Lines};
use super::kernels::{Program, Stage};
use super::repack::Repacking;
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
}

/// How a job is sorted, and the addresses of its scratch.
struct Plan {
    repacking: Repacking,
    tuning: Tuning,
    approach: Approach,
    scratch_bytes: usize,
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

impl Plan {
    fn new(job: &RowsJob, tuning: &Tuning, scratch: u64) -> Result<Self> {
        let (len, rows, carver) = (job.shape.len, job.rows, &mut Carver::for_sort(&job.whole(), scratch)?);
        // The network would leave a lone row to one block, where a flat sort uses the whole device.
        let is_flat = rows == 1 && job.arrays().all(Rows::has_contiguous_rows);
        let suits_network = len <= tuning.longest_span() && !is_flat;
        let is_gapless = |array: &Rows| array.outer.even_stride(0) == Some((len * array.item_bytes) as isize);
        let is_usable = |array: &Rows| {
            if suits_network {
                network::walks(job, array)
            } else {
                array.has_contiguous_rows() && (is_one_by_one(len, rows, tuning) || is_gapless(array))
            }
        };
        let repacking = Repacking::new(job, is_usable, carver);
        let (job, tuning) = (&repacking.job, tuning.for_rows(&repacking.job.shape, rows));
        let is_in_place = job.sorted_keys.as_ref() == Some(&job.keys)
            || job.values.as_ref().is_some_and(|values| job.sorted_payload.as_ref() == Some(values));
        // A few long rows are merged sooner, by the whole device.
        let suits_finish = (suits_network || !(is_one_by_one(len, rows, &tuning) || runs::suits(len, rows, &tuning)))
            && len * rows <= tuning.batch_len
            && job.arrays().all(|array| array.has_contiguous_rows() && is_gapless(array));
        let approach = if let Some(tile) = tuning.row_finish(&job.shape).filter(|_| suits_finish) {
            Approach::Finish(tile)
        } else if suits_network {
            Approach::Network
        } else {
            Approach::for_long_rows(&job.shape, rows, is_in_place, &tuning, carver)
        };
        Ok(Self { repacking, tuning, approach, scratch_bytes: carver.bytes() })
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
        };
        self.repacking.stages().chain(own).collect()
    }

    /// # Safety
    ///
    /// The call must have the plan's stages, and the plan's scratch and arrays must be the caller's.
    unsafe fn enqueue(&self, call: &mut Call<'_>) -> Result<()> {
        let job = &self.repacking.job;
        // SAFETY: the caller's obligation. Each approach has had the arrays repacked to a layout that it can use, and
        // one batch or row ends before the next takes over the scratch.
        unsafe {
            self.repacking.around(call, |call| match &self.approach {
                Approach::Network => network::enqueue_rows(call, job),
                Approach::Finish(tile) => {
                    call.start_at(job, 0);
                    levels::enqueue_finish(call, *tile, job.rows)
                }
                Approach::Runs(plan) => {
                    call.start_at(job, 0);
                    plan.enqueue(call, Lines::rows(job.rows, job.shape.len))
                }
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
    Ok(if job.is_idle() { 0 } else { Plan::new(job, tuning, 0)?.scratch_bytes })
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

/// The kernels that this job launches.
pub fn kernels(job: &RowsJob, tuning: &Tuning) -> Vec<KernelSource> {
    let plan = Some(job).filter(|job| !job.is_idle()).and_then(|job| Plan::new(job, tuning, 0).ok());
    plan.map_or_else(Vec::new, |plan| plan.program().sources(&plan.stages()))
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
    let (queue, sized) = (stream.enter()?, Plan::new(job, tuning, 0)?);
    let (address, _pooled) = scratch::provide(&queue, scratch, sized.scratch_bytes)?;
    let plan = if sized.scratch_bytes == 0 { sized } else { Plan::new(job, tuning, address)? };
    // SAFETY: the caller vouches for the job's arrays. The scratch has room for the plan, and is freed in stream order.
    unsafe { plan.enqueue(&mut Call::new(&queue, plan.program(), &plan.stages(), launched)?) }
}
