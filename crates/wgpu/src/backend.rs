//! A command encoder as a back end.

use std::cell::RefCell;
use std::convert::Infallible;

use ordina_core::{Backend, Job, Result, RowsJob, Span, UniqueJob, UniqueLists, error};

use crate::{Context, Plan, Region, Tuning};

/// Records jobs whose arrays are in these regions of these buffers. It never waits, so it cannot check offsets.
pub struct Wgpu<'a> {
    context: &'a Context,
    encoder: RefCell<&'a mut wgpu::CommandEncoder>,
    regions: &'a [Region],
    buffers: &'a [&'a wgpu::Buffer],
}

impl<'a> Plan<'a> {
    /// For a job whose arrays are in these regions. This is the one place that names every operation.
    pub fn of(job: Job<'_>, tuning: &'a Tuning, regions: &'a [Region]) -> Result<Self> {
        let mut plan = Self::new(tuning, regions)?;
        match job {
            Job::Sort(job) => plan.rows(&job.as_row()),
            Job::Rows(job) => plan.rows(job),
            Job::Segments(job) if job.offsets.ends.is_some() => {
                Err(error::unsupported("segments with their own ends on wgpu"))
            }
            Job::Segments(job) => plan.segments(job),
            Job::Select(job) => plan.select(job),
            Job::Search(job) => plan.search(job),
            Job::Lexsort(job) => plan.lexsort(job),
            Job::Partition(job) => plan.partition(job),
            Job::Unique(job, lists) => plan.unique(job, lists),
            Job::Randperm(job) => plan.randperm(job),
            Job::LazyRandperm(job) => plan.lazy_randperm(job),
            Job::Shuffle(job) => plan.shuffle(job),
        }?;
        Ok(plan)
    }
}

impl<'a> Wgpu<'a> {
    /// The buffers are the context's device's, have the usage `STORAGE`, and hold their regions as whole words.
    pub fn new(
        context: &'a Context,
        encoder: &'a mut wgpu::CommandEncoder,
        regions: &'a [Region],
        buffers: &'a [&'a wgpu::Buffer],
    ) -> Self {
        Self { context, encoder: encoder.into(), regions, buffers }
    }

    /// Records a job. Shaders see nothing but their bindings, so unlike [`Backend::run`] this is safe.
    pub fn record(&self, job: Job<'_>) -> Result<()> {
        self.record_plan(&Plan::of(job, self.context.tuning(), self.regions)?)
    }

    /// Records the flat sort of as many of the job's first items as the `u32` at `length` says.
    pub fn record_prefix(&self, job: &RowsJob, length: *mut u8) -> Result<()> {
        let mut plan = Plan::new(self.context.tuning(), self.regions)?;
        plan.prefix(job, length)?;
        self.record_plan(&plan)
    }

    /// Records a plan that was made for these regions and the context's tuning.
    pub fn record_plan(&self, plan: &Plan<'_>) -> Result<()> {
        self.context.record(plan, self.regions, self.buffers, &mut self.encoder.borrow_mut())
    }
}

impl Backend for Wgpu<'_> {
    type Groups = Infallible;

    fn scratch_bytes(&self, _: Job<'_>) -> Result<usize> {
        Ok(0)
    }

    unsafe fn run(&self, job: Job<'_>, _: Option<Span>) -> Result<()> {
        self.record(job)
    }

    fn groups_scratch_bytes(&self, _: &UniqueJob) -> Result<usize> {
        Ok(0)
    }

    unsafe fn find_groups(&self, _: &UniqueJob, _: Option<Span>) -> Result<(Infallible, usize)> {
        Err(error::unsupported("waiting for the number of unique values on wgpu"))
    }

    unsafe fn write_groups(&self, groups: Infallible, _: &UniqueLists) -> Result<()> {
        match groups {}
    }
}
