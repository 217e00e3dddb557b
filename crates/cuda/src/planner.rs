//! From a job to its plan. This is the one place that names every operation.

use ordina_core::{Job, Result, RowsJob, SegmentsJob, SortShape};

use crate::launch::{KernelList, Launcher, Plan};
use crate::runtime::{KernelSource, Properties};
use crate::slices::{self, lexsort};
use crate::sort::{self, rows, segments};
use crate::{partition, random, search, select, unique};

/// Plans jobs for one kind of device. None of this needs a GPU.
#[derive(Clone, Copy, Debug)]
#[expect(clippy::large_enum_variant, reason = "a call has one, and passes it by reference")]
pub enum Planner {
    /// With the best tuning known for the device.
    Default(Properties),
    /// With this tuning for sorts and selections. It is for tests and benchmarks, as the next two are.
    Sort(sort::Tuning),
    /// With this one for unique and lexsort.
    Slices(slices::Tuning),
    /// With this one for permutations.
    Random(random::Tuning),
}

/// The plan of a job that writes nothing.
struct Idle;

impl Plan for Idle {
    unsafe fn enqueue(&self, _: &Launcher<'_>) -> Result<()> {
        Ok(())
    }
}

impl Planner {
    /// The device that it plans for.
    pub fn device(&self) -> &Properties {
        match self {
            Self::Default(device) => device,
            Self::Sort(tuning) => &tuning.device,
            Self::Slices(tuning) => &tuning.device,
            Self::Random(tuning) => &tuning.device,
        }
    }

    /// The scratch that `job` needs, which is often none.
    pub fn scratch_bytes(&self, job: Job<'_>) -> Result<usize> {
        self.with_plan(job, 0, |_, bytes| Ok(bytes))
    }

    /// Enough scratch for `job` wherever its arrays are, in place or not. For a flat sort, and for segments with their
    /// own ends, it serves every shorter job too.
    pub fn reusable_scratch_bytes(&self, job: Job<'_>) -> Result<usize> {
        match job {
            Job::Rows(row) if row.rows == 1 && row.flat(0).is_none() => {
                rows::max_scratch_bytes(&row.shape, 1, true, &self.sort(&row.shape))
            }
            Job::Segments(SegmentsJob { arrays, offsets, .. }) if offsets.ends.is_some() => {
                segments::max_scratch_bytes_with_ends(&arrays.shape, offsets.segments, &self.sort(&arrays.shape))
            }
            Job::Shuffle(&(mut in_place)) => {
                in_place.shuffled = in_place.items;
                Ok(self.scratch_bytes(Job::Shuffle(&in_place))?.max(self.scratch_bytes(job)?))
            }
            _ => self.as_queried(job, self.scratch_bytes(job)?),
        }
    }

    /// What a query of the size says of a job that needs `bytes`. For a flat sort that also serves every shorter one.
    pub(crate) fn as_queried(&self, job: Job<'_>, bytes: usize) -> Result<usize> {
        let flat = match job {
            Job::Sort(job) => Some(*job),
            Job::Rows(job) => job.flat(0).filter(|_| job.rows == 1),
            _ => None,
        };
        flat.map_or(Ok(bytes), |job| sort::max_scratch_bytes(&job.shape, &self.sort(&job.shape)))
    }

    /// The kernels that `job` may launch.
    pub fn kernels(&self, job: Job<'_>) -> Result<Vec<KernelSource>> {
        let list = KernelList::default();
        self.list_kernels(job, &list).map(|()| list.into_sources())
    }

    /// Adds those to `list`.
    pub fn list_kernels(&self, job: Job<'_>, list: &KernelList) -> Result<()> {
        let launcher = &Launcher::listing(*self.device(), list);
        if let Job::Unique(job, _) = job {
            // The two steps apart launch all that they do together, and the kernel that answers a waiting host.
            let (plan, _) = unique::Plan::at(job, &self.slices(), 0)?;
            return plan.rehearse_apart(launcher);
        }
        // SAFETY: listing is a rehearsal, which touches no memory.
        self.with_plan(job, 0, |plan, _| unsafe { plan.enqueue(launcher) })
    }

    /// Calls `then` with the plan for scratch at `address`, and the size of that scratch, which is the same at any.
    pub(crate) fn with_plan<T>(
        &self,
        job: Job<'_>,
        address: u64,
        then: impl FnOnce(&dyn Plan, usize) -> Result<T>,
    ) -> Result<T> {
        fn with<T>(planned: (impl Plan, usize), then: impl FnOnce(&dyn Plan, usize) -> Result<T>) -> Result<T> {
            then(&planned.0, planned.1)
        }
        let tuning = |job: &RowsJob| self.sort(&job.whole());
        match job {
            Job::Sort(job) => self.with_plan(Job::Rows(&job.as_row()), address, then),
            Job::Rows(job) if job.is_idle() => then(&Idle, 0),
            Job::Rows(job) => with(rows::Plan::at(job, &tuning(job), address)?, then),
            Job::Segments(job) => with(segments::Plan::at(job, &tuning(&job.arrays), address)?, then),
            Job::Select(job) => with(select::Plan::at(job, &self.sort(&select::whole(job)), address)?, then),
            Job::Search(job) if job.rows == 0 => then(&Idle, 0),
            Job::Search(job) => with(search::Plan::at(job, self.device(), address)?, then),
            Job::Lexsort(job) => match lexsort::as_argsort(job)? {
                Some(argsort) => self.with_plan(Job::Rows(&argsort), address, then),
                None => with(lexsort::Plan::at(job, &self.slices(), address)?, then),
            },
            Job::Partition(job) => with(partition::Plan::at(job, self.device(), address)?, then),
            Job::Unique(job, lists) => {
                let (plan, bytes) = unique::Plan::at(job, &self.slices(), address)?;
                then(&plan.with_lists(job, lists, unique::Mode::Async), bytes)
            }
            Job::Randperm(job) if job.rows == 0 || job.len == 0 => then(&Idle, 0),
            Job::Randperm(job) => with(random::Randperm::at(job, &self.random(), address)?, then),
            Job::LazyRandperm(job) if job.count == 0 => then(&Idle, 0),
            Job::LazyRandperm(job) => then(&random::LazyRandperm::new(job, &self.random()), 0),
            Job::Shuffle(job) if job.len == 0 => then(&Idle, 0),
            Job::Shuffle(job) => with(random::Shuffle::at(job, &self.random(), address)?, then),
        }
    }

    /// For a sort whose rows together have this shape.
    pub(crate) fn sort(&self, whole: &SortShape) -> sort::Tuning {
        if let Self::Sort(tuning) = self { *tuning } else { sort::Tuning::new(self.device(), whole) }
    }

    pub(crate) fn slices(&self) -> slices::Tuning {
        if let Self::Slices(tuning) = self { *tuning } else { slices::Tuning::new(self.device()) }
    }

    pub(crate) fn random(&self) -> random::Tuning {
        if let Self::Random(tuning) = self { *tuning } else { random::Tuning::new(self.device()) }
    }
}
