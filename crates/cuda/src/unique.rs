//! `unique` and `unique_consecutive`, in one step or two. The device chooses the method, so a host that does not wait
//! enqueues the kernels of every one that the keys may need. `kernels/unique/unique.cuh` explains them.

pub(crate) mod argument;
mod grouping;
pub(crate) mod header;
pub(crate) mod kernels;
mod plan;
mod report;
pub(crate) mod slices;
mod steps;
mod tables;
mod tuning;
mod windows;

use ordina_core::{Grouping, IndexType, Result, Span, UniqueJob, UniqueLists};

use crate::runtime::{KernelSource, Mailbox, Queue, Stream};
use argument::Windows;
use grouping::Host;
use kernels::Stage;
use plan::Plan;
use steps::Steps;
pub use tuning::Tuning;

/// How the device grouped the keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// By a sort, or by comparing neighbours if only those merge.
    Sort,
    /// In a table with a slot for each key of their range.
    Direct,
    /// In a hash table.
    Hash,
    /// By a sort, after too many keys collided in a hash table.
    SortAfterHash,
}

impl Method {
    /// In the order of `Method` in `kernels/unique/unique.cuh`.
    const ALL: [Self; 4] = [Self::Sort, Self::Direct, Self::Hash, Self::SortAfterHash];

    fn has_table(self) -> bool {
        matches!(self, Self::Direct | Self::Hash)
    }
}

fn index_of_width(bytes: usize) -> IndexType {
    if bytes == 4 { IndexType::U32 } else { IndexType::I64 }
}

/// The scratch that this job needs.
pub fn scratch_bytes(job: &UniqueJob, tuning: &Tuning) -> Result<usize> {
    Ok(Plan::new(job, tuning, plan::is_usable(job), 0)?.scratch_bytes)
}

/// Enough scratch for a job like this one, whatever its strides.
pub fn most_scratch_bytes(job: &UniqueJob, tuning: &Tuning) -> Result<usize> {
    Ok(Plan::new(job, tuning, false, 0)?.scratch_bytes)
}

/// The kernels that this job may launch.
pub fn kernels(job: &UniqueJob, tuning: &Tuning) -> Result<Vec<KernelSource>> {
    Plan::new(job, tuning, plan::is_usable(job), 0).map(|plan| plan.program.sources(&plan.sorts()))
}

/// Takes the first step on `stream`, with scratch from the pool unless it is given, and waits for the number of results.
/// It does all the compiling and allocating for both steps, and may begin to write the inverse.
///
/// # Safety
///
/// The arrays of `job`, and `scratch`, must be memory of the stream's device that is the caller's until the stream has
/// run the second step. `scratch` must overlap none of them, and `tuning` must have been made for this device.
pub unsafe fn find(stream: &Stream, job: &UniqueJob, tuning: &Tuning, scratch: Option<Span>) -> Result<Found> {
    let queue = stream.enter()?;
    let steps = Steps::new(&queue, job, tuning, scratch)?;
    let (launcher, argument) = (&mut steps.launcher(&queue), &steps.plan.argument);
    // SAFETY: the caller vouches for the job's arrays. The scratch has room for the plan, and is freed in stream order.
    unsafe {
        let method = grouping::enqueue(&steps.plan, launcher, Host::Waits)?;
        let question = report::ask_length(launcher, argument)?;
        // While the caller makes its lists, the device starts on the inverse. That needs `emit` only to reorder.
        let mut inverting = steps.inverting(method);
        if !inverting.is_empty() && !steps.plan.may_reorder(method) {
            steps.enqueue_inverse(launcher, &[inverting.remove(0)])?;
        }
        let length = question.map_or_else(|| steps.download_length(&queue), |question| question.wait(&queue))?;
        Ok(Found { stream: stream.clone(), steps, length, method: method.expect("the host waited"), inverting })
    }
}

/// Enqueues both steps. Values alone then take one trip less.
///
/// # Safety
///
/// As for [`find`] and [`Found::write`].
pub unsafe fn unique(
    stream: &Stream,
    job: &UniqueJob,
    lists: &UniqueLists,
    tuning: &Tuning,
    scratch: Option<Span>,
) -> Result<()> {
    // SAFETY: the obligations are the same.
    unsafe { both_steps(&stream.enter()?, job, lists, tuning, scratch, Host::GoesOn) }
}

/// # Safety
///
/// As for [`unique()`].
unsafe fn both_steps(
    queue: &Queue<'_>,
    job: &UniqueJob,
    lists: &UniqueLists,
    tuning: &Tuning,
    scratch: Option<Span>,
    host: Host,
) -> Result<()> {
    let mut steps = Steps::new(queue, job, tuning, scratch)?;
    steps.set_lists(lists);
    let is_plain = job.width == 1 && job.len > 0 && job.grouping != Grouping::FirstSeen;
    steps.plan.argument.numbering_emits = (is_plain && !job.wants_index && !job.wants_counts).into();
    let launcher = &mut steps.launcher(queue);
    // SAFETY: the caller's obligation. The scratch has room for the plan, and is freed in stream order.
    unsafe {
        let method = grouping::enqueue(&steps.plan, launcher, host)?;
        steps.enqueue_lists(launcher, lists, method)?;
        steps.enqueue_inverse(launcher, &steps.inverting(method))
    }
}

/// The most slices that [`unique_and_wait`] takes.
pub const MOST_AWAITED: usize = Mailbox::GREATEST;

/// As [`unique()`], but it returns the number of results as soon as the device knows it. `lists` has no length.
///
/// # Safety
///
/// As for [`unique()`].
pub unsafe fn unique_and_wait(
    stream: &Stream,
    job: &UniqueJob,
    lists: &UniqueLists,
    tuning: &Tuning,
    scratch: Option<Span>,
) -> Result<usize> {
    assert!(job.len <= MOST_AWAITED && lists.length.is_none());
    let queue = stream.enter()?;
    let mailbox = Mailbox::new(&queue)?;
    let lists = UniqueLists { length: Some(mailbox.address()), ..*lists };
    // SAFETY: the caller's obligation, and the mailbox has room for a length of either type.
    unsafe { both_steps(&queue, job, &lists, tuning, scratch, Host::Waits) }?;
    mailbox.receive(&queue)
}

/// The groups, as they are in the scratch after the first step.
pub struct Found {
    stream: Stream,
    steps: Steps,
    length: usize,
    method: Method,
    /// What is left to do for the inverse.
    inverting: Vec<(Stage, Windows)>,
}

impl Found {
    /// The number of results.
    pub fn length(&self) -> usize {
        self.length
    }

    /// The device's choice.
    pub fn method(&self) -> Method {
        self.method
    }

    /// Enqueues the second step.
    ///
    /// # Safety
    ///
    /// `lists` must have been checked by the job, and be the caller's on the stream's device when the stream gets there.
    pub unsafe fn write(mut self, lists: &UniqueLists) -> Result<()> {
        self.steps.set_lists(lists);
        let queue = self.stream.enter()?;
        let launcher = &mut self.steps.launcher(&queue);
        // SAFETY: the caller's obligation, here and for the first step.
        unsafe {
            self.steps.enqueue_lists(launcher, lists, Some(self.method))?;
            self.steps.enqueue_inverse(launcher, &self.inverting)
        }
    }
}
