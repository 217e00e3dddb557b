//! A checked call of any kind, and the back ends' entry points for it.

use ordina_core::{Result, Rows, RowsJob, SegmentsJob, SortJob, SortShape, Span};
use ordina_cpu::InstructionSet;
use ordina_cuda::runtime::{KernelSource, Stream};
use ordina_cuda::sort::{self, Tuning, rows, segments};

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

    /// # Safety
    /// As for [`ordina_cpu::sort`].
    pub unsafe fn run(&self, set: InstructionSet) -> Result<()> {
        // SAFETY: the obligations are the same.
        unsafe {
            match self {
                Self::Flat(job) => ordina_cpu::sort_with(job, set),
                Self::Rows(job) => ordina_cpu::sort_rows(job, set),
                Self::Segments(job) => ordina_cpu::sort_segments(job, set),
            }
        }
    }

    /// # Safety
    /// As for [`sort::sort`].
    pub unsafe fn enqueue(&self, stream: &Stream, tuning: &Tuning, scratch: Option<Span>) -> Result<()> {
        // SAFETY: the obligations are the same.
        unsafe {
            match self {
                Self::Flat(job) => sort::sort(stream, job, tuning, scratch),
                Self::Rows(job) => rows::sort(stream, job, tuning, scratch),
                Self::Segments(job) => segments::sort(stream, job, tuning, scratch),
            }
        }
    }

    pub fn kernels(&self, tuning: &Tuning) -> Vec<KernelSource> {
        match self {
            Self::Flat(job) => sort::kernels(&job.shape, tuning),
            Self::Rows(job) => rows::kernels(job, tuning),
            Self::Segments(job) => segments::kernels(job, tuning),
        }
    }

    /// The GPU scratch that this very job needs.
    pub fn scratch_bytes(&self, tuning: &Tuning) -> Result<usize> {
        match self {
            Self::Flat(job) => sort::scratch_bytes(&job.shape, tuning),
            Self::Rows(job) => rows::scratch_bytes(job, tuning),
            Self::Segments(job) => segments::scratch_bytes(job, tuning),
        }
    }

    /// The GPU scratch that a query promises to be enough, before any array exists.
    pub fn most_scratch_bytes(&self, tuning: &Tuning) -> Result<usize> {
        match self {
            Self::Flat(_) => self.scratch_bytes(tuning),
            Self::Rows(job) if job.is_head() => {
                rows::most_head_scratch_bytes(&job.shape, job.rows, job.kept, is_strided(job), tuning)
            }
            Self::Rows(job) => rows::most_scratch_bytes(&job.shape, job.rows, is_strided(job), tuning),
            Self::Segments(job) => {
                let is_strided = is_strided(&job.arrays) || !job.offsets.has_contiguous_rows();
                segments::most_scratch_bytes(&job.arrays.shape, job.segments, is_strided, tuning)
            }
        }
    }
}

fn is_strided(job: &RowsJob) -> bool {
    let inputs = [Some(&job.keys), job.values.as_ref()].map(|array| (array, job.shape.len));
    let outputs = [&job.sorted_keys, &job.sorted_payload].map(|array| (array.as_ref(), job.kept));
    let is_dense = |rows: &Rows, len| *rows == Rows::dense(rows.address, rows.item_bytes, job.rows, len);
    job.rows > 0 && inputs.into_iter().chain(outputs).any(|(rows, len)| rows.is_some_and(|rows| !is_dense(rows, len)))
}
