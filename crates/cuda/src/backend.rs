//! A CUDA stream as a back end.

use ordina_core::{Backend, Error, Grouping, Job, Result, Span, UniqueJob, UniqueLists, error};

use crate::launch::{Launcher, Observer, Plan};
use crate::runtime::{Allocation, Mailbox, Queue, Stream};
use crate::{Planner, advice, unique};

/// Up to this many items, a wait between the two steps of a unique would be a good part of the call. Avoiding it gains
/// 1.05× to 1.13×.
const MAX_FULL_LISTS: usize = 1 << 24;

/// Enqueues jobs on a stream.
#[derive(Clone, Copy)]
pub struct Cuda<'a> {
    stream: &'a Stream,
    others: &'a [Stream],
    waits: bool,
    planner: Option<&'a Planner>,
    observer: Option<Observer<'a>>,
}

impl<'a> Cuda<'a> {
    /// For jobs whose arrays are used on no other stream.
    pub fn new(stream: &'a Stream) -> Self {
        Self { stream, others: &[], waits: false, planner: None, observer: None }
    }

    /// Each job runs after the work that `others` hold, and their later work runs after the job. If an array's library
    /// hides its streams, the host `waits` for the job instead.
    pub fn ordered_with(self, others: &'a [Stream], waits: bool) -> Self {
        Self { others, waits, ..self }
    }

    /// For a test or a benchmark.
    ///
    /// # Safety
    ///
    /// The planner's tuning was made for the types and the length of each job, and for this device or an older one.
    pub unsafe fn planned_by(self, planner: &'a Planner, observer: Option<Observer<'a>>) -> Self {
        Self { planner: Some(planner), observer, ..self }
    }

    fn with_planner<T>(&self, then: impl FnOnce(&Planner) -> T) -> T {
        match self.planner {
            Some(planner) => then(planner),
            None => then(&Planner::Default(*self.stream.device().properties())),
        }
    }

    /// Loads the plan's kernels, and then launches them.
    ///
    /// # Safety
    ///
    /// As for [`Plan::enqueue`].
    unsafe fn launch(&self, queue: &Queue<'_>, plan: &dyn Plan) -> Result<()> {
        let device = self.with_planner(|planner| *planner.device());
        // SAFETY: the rehearsal touches no memory, and the caller owns what the real run does.
        unsafe { plan.enqueue(&Launcher::new(queue, device, self.observer, |rehearsal| plan.enqueue(rehearsal))?) }
    }

    /// The plan of a unique in the given scratch, or else in the allocation that comes with it.
    fn plan_unique(
        &self,
        queue: &Queue<'_>,
        job: &UniqueJob,
        given: Option<Span>,
    ) -> Result<(unique::Plan, Option<Allocation>)> {
        let plan_at = |address| self.with_planner(|planner| unique::Plan::at(job, &planner.slices(), address));
        let Some(given) = given else {
            let pooled = queue.allocate(plan_at(0)?.1)?;
            return Ok((plan_at(pooled.address())?.0, Some(pooled)));
        };
        let (plan, bytes) = plan_at(given.address.addr() as u64)?;
        if given.len < bytes { Err(error::scratch_too_small(given.len, bytes)) } else { Ok((plan, None)) }
    }

    /// Calls `enqueue`, and orders its work with that of the other streams.
    fn in_order<T>(&self, enqueue: impl FnOnce(&Queue<'_>) -> Result<T>) -> Result<T> {
        let queue = self.stream.enter()?;
        if self.others.is_empty() && !self.waits {
            return enqueue(&queue);
        }
        if self.waits {
            queue.refuse_capture("waiting for an array whose library hides its streams")?;
        }
        let (is_capturing, mut joined) = (queue.is_capturing()?, Vec::new());
        for other in self.others {
            let other = other.enter()?;
            match (is_capturing, other.is_capturing()?) {
                // A graph cannot depend on work outside it.
                (true, false) => {}
                // Following a captured stream would draw ours into its graph.
                (false, true) => {
                    return Err(error::capturing("using an array from outside its stream's capture", None));
                }
                _ => joined.push(other),
            }
        }
        joined.iter().try_for_each(|other| queue.follow(other))?;
        // A call that failed may still have enqueued work.
        let enqueued = enqueue(&queue);
        let released = joined.iter().try_for_each(|other| other.follow(&queue));
        let finished = released.and(if self.waits { self.stream.synchronize() } else { Ok(()) });
        enqueued.and_then(|outcome| finished.map(|()| outcome))
    }

    /// The same for a unique whose number of results the host waits for.
    fn awaiting_length<T>(&self, job: &UniqueJob, enqueue: impl FnOnce(&Queue<'_>) -> Result<T>) -> Result<T> {
        self.in_order(|queue| {
            queue.refuse_capture_for("size", "waiting for the number of unique values")?;
            enqueue(queue)
        })
        .map_err(|error| self.advise(advice::Call::of_unique(job), error))
    }

    fn advise(&self, call: advice::Call, error: Error) -> Error {
        call.advise(self.stream.device().properties().architecture, error)
    }
}

impl Backend for Cuda<'_> {
    type Groups = unique::Groups;

    fn scratch_bytes(&self, job: Job<'_>) -> Result<usize> {
        self.with_planner(|planner| planner.scratch_bytes(job))
    }

    unsafe fn run(&self, job: Job<'_>, scratch: Option<Span>) -> Result<()> {
        self.in_order(|queue| {
            // SAFETY: the trait's contract covers the job's arrays and scratch that was given. A plan is launched only
            // in scratch that has room for it, and that from the pool is freed in the stream's order.
            let launch = |plan: &dyn Plan, _| unsafe { self.launch(queue, plan) };
            let address = scratch.map_or(0, |given| given.address.addr() as u64);
            self.with_planner(|planner| {
                planner.with_plan(job, address, |plan, bytes| match scratch {
                    Some(given) if given.len < bytes => {
                        Err(error::scratch_too_small(given.len, planner.as_queried(job, bytes)?))
                    }
                    None if bytes > 0 => {
                        queue.allocate(bytes).and_then(|pooled| planner.with_plan(job, pooled.address(), launch))
                    }
                    _ => launch(plan, bytes),
                })
            })
        })
        .map_err(|error| self.advise(advice::Call::of(job), error))
    }

    fn groups_scratch_bytes(&self, job: &UniqueJob) -> Result<usize> {
        self.with_planner(|planner| unique::max_scratch_bytes(job, false, &planner.slices()))
    }

    unsafe fn find_groups(&self, job: &UniqueJob, scratch: Option<Span>) -> Result<(unique::Groups, usize)> {
        self.awaiting_length(job, |queue| {
            let ((plan, pooled), device) =
                (self.plan_unique(queue, job, scratch)?, self.with_planner(|planner| *planner.device()));
            let launcher = Launcher::new(queue, device, self.observer, |rehearsal| plan.rehearse_apart(rehearsal))?;
            // SAFETY: the trait's contract keeps the arrays and given scratch, and the groups keep that from the pool.
            unsafe { plan.find(job, &launcher, pooled) }
        })
    }

    unsafe fn write_groups(&self, groups: unique::Groups, lists: &UniqueLists) -> Result<()> {
        // SAFETY: the groups' job has checked the lists, and they are the caller's on this stream.
        self.in_order(|queue| unsafe { self.launch(queue, &groups.with_lists(lists)) })
    }

    /// Runs always gain, since their keys are then read once: 1.14× to 1.5×.
    fn prefers_full_lists(&self, job: &UniqueJob) -> bool {
        job.len <= if job.grouping == Grouping::Consecutive { Mailbox::GREATEST } else { MAX_FULL_LISTS }
    }

    unsafe fn count_unique(&self, job: &UniqueJob, lists: &UniqueLists, scratch: Option<Span>) -> Result<usize> {
        if job.len > Mailbox::GREATEST {
            return Err(error::unsupported("counting the unique values of 2^32 items in one step"));
        }
        self.awaiting_length(job, |queue| {
            let ((plan, _pooled), mailbox) = (self.plan_unique(queue, job, scratch)?, Mailbox::new(queue)?);
            let lists = UniqueLists { length: Some(mailbox.address()), ..*lists };
            // SAFETY: the trait's contract covers the arrays, and the mailbox has room for a length of either width.
            unsafe { self.launch(queue, &plan.with_lists(job, &lists, unique::Mode::Blocking)) }?;
            mailbox.receive(queue)
        })
    }
}
