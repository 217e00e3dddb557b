//! Selections, which take a few items from each row without sorting the rest. `kernels/select/bound.cuh` explains what
//! the methods share.

mod block;
mod filter;
mod sample;
mod warp;

use ordina_core::{IndexType, PayloadType, Result, Rows, RowsJob, SortShape};

use crate::launch::argument::mirrored;
use crate::launch::scratch::Carver;
use crate::launch::{self, Launcher};
use crate::sort::call::Call;
use crate::sort::repack::Repacking;
use crate::sort::{Tuning, rows};

mirrored! {
    struct Source {
        first: u64,
        row_stride: i64,
        len: u64,
    }
}

impl Source {
    /// The rows must be ones that this [`can_read`].
    fn new(rows: &Rows, len: usize) -> Self {
        let row_stride = rows.outer.even_stride(0).expect("they were repacked if need be") as i64;
        Self { first: rows.address.addr() as u64, row_stride, len: len as u64 }
    }
}

fn can_read(rows: &Rows) -> bool {
    rows.has_contiguous_rows() && rows.outer.even_stride(0).is_some()
}

/// The ways to take a top-k that look at most items only once.
pub(crate) enum Method {
    /// Each warp takes a short row.
    Warp,
    /// Each block takes a row, or a part of one.
    Block(block::Plan),
    /// Only the candidates that pass a bound are sorted.
    Filter(Box<filter::Plan>),
}

/// How a selection is made, and the addresses of its scratch.
#[allow(clippy::large_enum_variant, reason = "a call has one, and a box would cost a short one an allocation")]
pub(crate) enum Plan {
    Select(Method, Repacking, Tuning),
    Sort(rows::Plan),
}

impl Plan {
    /// The plan for scratch at this address, and the size of that.
    pub fn at(job: &RowsJob, tuning: &Tuning, scratch: u64) -> Result<(Self, usize)> {
        let carver = &mut Carver::for_sort(&job.whole(), scratch)?;
        let is_sort = job.kept == job.shape.len;
        let plan =
            if is_sort { Self::Sort(rows::Plan::new(job, tuning, carver)) } else { Self::top_k(job, tuning, carver) };
        Ok((plan, carver.bytes()))
    }

    fn top_k(job: &RowsJob, tuning: &Tuning, carver: &mut Carver) -> Self {
        if warp::suits(job, tuning) {
            return Self::by(job, tuning, carver, |_, _, _| Method::Warp);
        } else if block::suits(job, tuning) {
            return Self::by(job, tuning, carver, |job, tuning, carver| {
                Method::Block(block::Plan::new(job, tuning, carver))
            });
        }
        let mut trial = carver.clone();
        let sort = rows::Plan::new(job, tuning, carver);
        if filter::may_suit(job, sort.can_truncate(), tuning) {
            let plan = Self::by(job, tuning, &mut trial, |job, tuning, carver| {
                Method::Filter(Box::new(filter::Plan::new(job, tuning, carver)))
            });
            if matches!(&plan, Self::Select(Method::Filter(filter), ..) if filter.suits(tuning)) {
                *carver = trial;
                return plan;
            }
        }
        Self::Sort(sort)
    }

    /// By the method that `plan` makes, on arrays that are repacked if they must be.
    fn by(
        job: &RowsJob,
        tuning: &Tuning,
        carver: &mut Carver,
        plan: impl FnOnce(&RowsJob, &Tuning, &mut Carver) -> Method,
    ) -> Self {
        let is_usable =
            |array: &Rows, len| can_read(array) && (len > job.kept || job.rows == 1 || rows::is_gapless(array, len));
        let repacking = Repacking::new(job, job.kept, is_usable, carver);
        let tuning = tuning.for_rows(&repacking.job.shape, job.rows);
        Self::Select(plan(&repacking.job, &tuning, carver), repacking, tuning)
    }
}

impl launch::Plan for Plan {
    unsafe fn enqueue(&self, launcher: &Launcher<'_>) -> Result<()> {
        // SAFETY: each method was planned for the repacked job, whose rows it can read and whose outputs are dense.
        unsafe {
            let (method, repacking, tuning) = match self {
                Self::Select(method, repacking, tuning) => (method, repacking, tuning),
                Self::Sort(sort) => return sort.enqueue(launcher),
            };
            let (job, call) = (&repacking.job, &Call::for_rows(launcher, &repacking.job, tuning));
            repacking.around(launcher, || match method {
                Method::Warp => warp::enqueue(call, job),
                Method::Block(plan) => plan.enqueue(call, job),
                Method::Filter(plan) => plan.enqueue(call),
            })
        }
    }
}

/// Enough scratch for any top-k of `count` rows of `shape`. Unless `is_strided`, every array must be dense.
pub fn max_scratch_bytes(
    shape: &SortShape,
    count: usize,
    k: usize,
    is_strided: bool,
    tuning: &Tuning,
) -> Result<usize> {
    let whole = rows::max_scratch_bytes(shape, count, is_strided, tuning)?;
    if count == 0 || k == 0 || k == shape.len {
        return Ok(if k == 0 { 0 } else { whole });
    }
    let dense = |shape| Plan::at(&RowsJob::planned(shape, count, k), tuning, 0).map(|(_, bytes)| bytes);
    if !is_strided {
        return dense(*shape);
    }
    // A strided job is a dense one on stand-ins, whose indices may be narrower.
    let (mut narrow, stand_ins) = (*shape, &mut Carver::new(0, 0, 0)?);
    if i32::try_from(shape.len).is_ok() {
        narrow.payload = PayloadType::Indices(IndexType::I32);
    }
    stand_ins.take(count * shape.len * shape.order.key().bytes());
    stand_ins.take(count * k * shape.order.key().bytes());
    stand_ins.take(count * k * shape.payload.bytes());
    Ok(stand_ins.bytes() + dense(*shape)?.max(dense(narrow)?))
}
