//! A checked sort of any kind, and the back ends' entry points for it.

use std::fmt::Debug;

use ordina_core::{Backend as _, Result, Rows, RowsJob, SegmentsJob, SortJob, SortShape, Span};
use ordina_cpu::InstructionSet;
use ordina_cpu::unique::Method;
use ordina_cuda::Planner;
use ordina_cuda::runtime::{KernelSource, Stream};
use ordina_cuda::sort::{self, Tuning, rows, segments};

use super::case::Case;
use crate::guarded::Margins;
use crate::harness::Outcome;
use crate::subject::{self, Gpu, Prepared, Subject};

/// A [`Subject`] that makes a [`Job`].
pub trait Sort: Debug + Send + Sync {
    /// What every kind of sort has.
    fn case(&self) -> &Case;

    fn prepared(&self) -> Prepared<'_>;

    /// The job on arrays that start where these do.
    fn job(&self, arrays: &[Span]) -> Result<Job>;
}

impl<S: Sort> Subject for S {
    fn margins(&self) -> Margins {
        Margins { guard: self.case().guard, skipped: 0, scratch_skip: self.case().scratch_skip }
    }

    fn prepare(&self) -> Prepared<'_> {
        self.prepared()
    }

    unsafe fn run(&self, arrays: &[Span], set: InstructionSet, _: Option<Method>) -> Outcome<String> {
        // SAFETY: the job names only `arrays`, which the harness allocated for this case.
        self.job(arrays)?.with_checked(|job| unsafe { ordina_cpu::Cpu::with(set).run(job, None) })?;
        Ok(String::new())
    }

    unsafe fn enqueue(&self, arrays: &[Span], stream: &Stream, gpu: Gpu, scratch: Option<Span>) -> Outcome<String> {
        let job = self.job(arrays)?;
        // SAFETY: the job is made of the caller's arrays, and the tuning for it.
        job.with_checked(|checked| unsafe {
            subject::enqueue(checked, stream, &Planner::Sort(job.tuning(gpu)), scratch)
        })
    }

    fn with_job(&self, arrays: &[Span], then: &mut dyn FnMut(ordina_core::Job<'_>) -> Result<()>) -> Result<()> {
        self.job(arrays)?.with_checked(then)
    }

    fn scratch_bytes(&self, arrays: &[Span], gpu: Gpu) -> Result<usize> {
        self.job(arrays).and_then(|job| job.scratch_bytes(&job.tuning(gpu)))
    }

    fn kernels(&self, arrays: &[Span], gpu: Gpu) -> Result<Vec<KernelSource>> {
        self.job(arrays).map(|job| job.kernels(&job.tuning(gpu)))
    }
}

pub enum Job {
    Flat(SortJob),
    Rows(RowsJob),
    Segments(SegmentsJob),
}

impl Job {
    /// What a GPU tuning is made for.
    pub fn whole(&self) -> SortShape {
        match self {
            Self::Flat(job) => job.shape,
            Self::Rows(job) => job.whole(),
            Self::Segments(job) => job.arrays.whole(),
        }
    }

    fn tuning(&self, gpu: Gpu) -> Tuning {
        gpu.tuning(|device| Tuning::variants(device, &self.whole()))
    }

    /// Calls `then` with the job as a back end takes it.
    fn with_checked<T>(&self, then: impl FnOnce(ordina_core::Job<'_>) -> T) -> T {
        match self {
            Self::Flat(job) => then(ordina_core::Job::Sort(job)),
            Self::Rows(job) => then(ordina_core::Job::Rows(job)),
            Self::Segments(job) => then(ordina_core::Job::Segments(job)),
        }
    }

    pub fn kernels(&self, tuning: &Tuning) -> Vec<KernelSource> {
        self.with_checked(|job| Planner::Sort(*tuning).kernels(job)).expect("the job can be planned")
    }

    /// The GPU scratch that this very job needs.
    pub fn scratch_bytes(&self, tuning: &Tuning) -> Result<usize> {
        self.with_checked(|job| Planner::Sort(*tuning).scratch_bytes(job))
    }

    /// The GPU scratch that a query promises to be enough, before any array exists.
    pub fn max_scratch_bytes(&self, tuning: &Tuning) -> Result<usize> {
        match self {
            Self::Flat(job) => sort::max_scratch_bytes(&job.shape, tuning),
            Self::Rows(job) => rows::max_scratch_bytes(&job.shape, job.rows, is_strided(job), tuning),
            Self::Segments(job) => {
                let is_strided = is_strided(&job.arrays) || !job.offsets.array.has_contiguous_rows();
                segments::max_scratch_bytes(&job.arrays.shape, job.offsets.segments, is_strided, tuning)
            }
        }
    }
}

fn is_strided(job: &RowsJob) -> bool {
    let is_dense = |rows: &Rows| *rows == Rows::dense(rows.address, rows.item_bytes, job.rows, job.shape.len);
    job.rows > 0 && !job.arrays().all(is_dense)
}
