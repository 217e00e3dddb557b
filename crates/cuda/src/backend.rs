//! A CUDA stream as a back end.

use ordina_core::{Backend, Grouping, Job, Result, Span, UniqueJob, UniqueLists, error};

use crate::runtime::{Mailbox, Queue, Stream};
use crate::{lexsort, partition, random, sort, unique};

/// Up to this many items, a wait between the two steps of a unique would be a good part of the call.
const MAX_FULL_LISTS: usize = 1 << 24;

/// Enqueues jobs on a stream.
#[derive(Clone, Copy)]
pub struct Cuda<'a> {
    /// Where the work goes.
    pub stream: &'a Stream,
    /// The other streams on which the job's arrays are used. The job runs after the work that they hold, and their later
    /// work runs after the job.
    pub others: &'a [Stream],
    /// Whether the host waits for each job, since an array's library hides its streams.
    pub waits: bool,
}

impl Cuda<'_> {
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
    fn awaiting_length<T>(&self, enqueue: impl FnOnce(&Queue<'_>) -> Result<T>) -> Result<T> {
        self.in_order(|queue| {
            queue.refuse_capture_for("size", "waiting for the number of unique values")?;
            enqueue(queue)
        })
    }
}

impl Backend for Cuda<'_> {
    type Groups = unique::Found;

    fn scratch_bytes(&self, job: Job<'_>) -> Result<usize> {
        let device = self.stream.device().properties();
        let rows =
            |job: &ordina_core::RowsJob| sort::rows::scratch_bytes(job, &sort::Tuning::new(device, &job.whole()));
        match job {
            Job::Sort(job) => rows(&job.as_row()),
            Job::Rows(job) => rows(job),
            Job::Select(job) => rows(&job.sort),
            Job::Segments(job) => sort::segments::scratch_bytes(job, &sort::Tuning::new(device, &job.arrays.whole())),
            Job::Lexsort(job) => lexsort::scratch_bytes(job, &unique::Tuning::new(device)),
            Job::Partition(job) => partition::scratch_bytes(job, device),
            Job::Unique(job, _) => self.groups_scratch_bytes(job),
            Job::Randperm(job) => random::randperm_scratch_bytes(job, &random::Tuning::new(device)),
            Job::LazyRandperm(_) => Ok(0),
            Job::Shuffle(job) => random::shuffle_scratch_bytes(job, &random::Tuning::new(device)),
        }
    }

    unsafe fn run(&self, job: Job<'_>, scratch: Option<Span>) -> Result<()> {
        let (stream, device) = (self.stream, self.stream.device().properties());
        let sorting = |whole| sort::Tuning::new(device, &whole);
        // SAFETY: each of these has the trait's contract, and gets a tuning for this device and this job.
        self.in_order(|_| unsafe {
            match job {
                Job::Sort(job) => sort::sort(stream, job, &sorting(job.shape), scratch),
                Job::Rows(job) => sort::rows::sort(stream, job, &sorting(job.whole()), scratch),
                Job::Select(job) => sort::rows::sort(stream, &job.sort, &sorting(job.sort.whole()), scratch),
                Job::Segments(job) => sort::segments::sort(stream, job, &sorting(job.arrays.whole()), scratch),
                Job::Lexsort(job) => lexsort::lexsort(stream, job, &unique::Tuning::new(device), scratch),
                Job::Partition(job) => partition::partition3(stream, job, device, scratch),
                Job::Unique(job, lists) => unique::unique(stream, job, lists, &unique::Tuning::new(device), scratch),
                Job::Randperm(job) => random::randperm(stream, job, &random::Tuning::new(device), scratch),
                Job::LazyRandperm(job) => random::lazy_randperm(stream, job, &random::Tuning::new(device)),
                Job::Shuffle(job) => random::shuffle(stream, job, &random::Tuning::new(device), scratch),
            }
        })
    }

    fn groups_scratch_bytes(&self, job: &UniqueJob) -> Result<usize> {
        unique::scratch_bytes(job, &unique::Tuning::new(self.stream.device().properties()))
    }

    unsafe fn find_groups(&self, job: &UniqueJob, scratch: Option<Span>) -> Result<(unique::Found, usize)> {
        let tuning = unique::Tuning::new(self.stream.device().properties());
        // SAFETY: the trait's contract, and the tuning is for this device.
        let groups = self.awaiting_length(|_| unsafe { unique::find(self.stream, job, &tuning, scratch) })?;
        let length = groups.length();
        Ok((groups, length))
    }

    unsafe fn write_groups(&self, groups: unique::Found, lists: &UniqueLists) -> Result<()> {
        // SAFETY: the groups' job has checked the lists, and they are the caller's on this stream.
        self.in_order(|_| unsafe { groups.write(lists) })
    }

    /// Runs always gain, since their keys are then read once.
    fn prefers_full_lists(&self, job: &UniqueJob) -> bool {
        job.len <= if job.grouping == Grouping::Consecutive { Mailbox::GREATEST } else { MAX_FULL_LISTS }
    }

    unsafe fn count_unique(&self, job: &UniqueJob, lists: &UniqueLists, scratch: Option<Span>) -> Result<usize> {
        let tuning = unique::Tuning::new(self.stream.device().properties());
        // SAFETY: the trait's contract, and the tuning is for this device.
        self.awaiting_length(|_| unsafe { unique::unique_and_wait(self.stream, job, lists, &tuning, scratch) })
    }
}
