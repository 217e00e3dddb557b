//! `unique` and `unique_consecutive`, in one step or two. The host enqueues the kernels of every method that the keys may
//! turn out to need, and the device chooses. `kernels/unique/unique.cuh` explains them.

pub(crate) mod argument;
pub(crate) mod header;
pub(crate) mod kernels;
mod plan;
pub(crate) mod slices;
mod tables;
mod tuning;
mod windows;

use std::mem::offset_of;

use ordina_core::{Grouping, IndexType, Result, Span, UniqueJob, UniqueLists};

use crate::runtime::{Allocation, KernelSource, Mailbox, Queue, Stream};
use crate::scratch;
use crate::source::Kernels;
use argument::{Gather, Results, State, Unique};
use kernels::{Launcher, Stage};
use plan::Plan;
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

fn index_of_width(bytes: usize) -> IndexType {
    if bytes == 4 { IndexType::I32 } else { IndexType::I64 }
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

/// Enqueues the first step on `stream`, with scratch from the pool unless it is given. It writes only the scratch, and
/// does all the compiling and allocating for both steps.
///
/// # Safety
///
/// The arrays of `job`, and `scratch`, must be memory of the stream's device that is the caller's until the stream has
/// run the second step. `scratch` must overlap none of them, and `tuning` must have been made for this device.
pub unsafe fn find(stream: &Stream, job: &UniqueJob, tuning: &Tuning, scratch: Option<Span>) -> Result<Found> {
    let queue = stream.enter()?;
    let found = Found::new(&queue, job, tuning, scratch)?;
    // SAFETY: the caller vouches for the items. The scratch has room for the plan, and is freed in stream order.
    unsafe { found.plan.enqueue(&mut found.launcher(&queue)) }?;
    Ok(found)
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
    let queue = stream.enter()?;
    let mut found = Found::new(&queue, job, tuning, scratch)?;
    found.set_lists(lists);
    let is_plain = job.width == 1 && job.len > 0 && job.grouping != Grouping::FirstSeen;
    found.plan.argument.numbering_emits = (is_plain && !job.wants_index && !job.wants_counts).into();
    let launcher = &mut found.launcher(&queue);
    // SAFETY: the caller's obligation. The scratch has room for the plan, and is freed in stream order.
    unsafe {
        found.plan.enqueue(launcher)?;
        found.enqueue_lists(launcher, lists)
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
    // SAFETY: the caller's obligation, and the mailbox has room for a length of either type.
    unsafe { unique(stream, job, &UniqueLists { length: Some(mailbox.address()), ..*lists }, tuning, scratch) }?;
    mailbox.receive(&queue)
}

/// The groups, as they will be in the scratch once the stream has run the first step.
pub struct Found {
    stream: Stream,
    plan: Plan,
    kernels: Kernels,
    width: usize,
    trailing: usize,
    item_bytes: usize,
    _pooled: Allocation,
}

impl Found {
    /// Allocates and compiles, and enqueues nothing else.
    fn new(queue: &Queue<'_>, job: &UniqueJob, tuning: &Tuning, scratch: Option<Span>) -> Result<Self> {
        let (address, _pooled) = scratch::provide(queue, scratch, scratch_bytes(job, tuning)?)?;
        let mut plan = Plan::new(job, tuning, plan::is_usable(job), address)?;
        let kernels = plan.program.load(queue, &plan.sorts())?;
        plan.argument.results.inverse = job.inverse.map_or(0, |inverse| inverse.addr() as u64);
        plan.argument.results.number_bytes = job.index.bytes() as u32;
        let (width, trailing, item_bytes) = (job.width, job.trailing, job.key.bytes());
        Ok(Self { stream: queue.stream().clone(), plan, kernels, width, trailing, item_bytes, _pooled })
    }

    fn launcher<'a>(&'a self, queue: &'a Queue<'a>) -> Launcher<'a> {
        Launcher::new(queue, &self.plan.program, &self.kernels)
    }

    /// Waits for the number of results.
    pub fn length(&self) -> Result<usize> {
        self.read::<u64>(offset_of!(State, groups)).map(|groups| groups as usize)
    }

    /// Waits for the device's choice.
    pub fn method(&self) -> Result<Method> {
        let methods = [Method::Sort, Method::Direct, Method::Hash, Method::SortAfterHash];
        self.read::<u32>(offset_of!(State, method)).map(|number| methods[number as usize])
    }

    fn read<T: Copy + Default>(&self, offset: usize) -> Result<T> {
        let mut value = [T::default()];
        // SAFETY: the state lies in the scratch, and this is one of its integers.
        unsafe { self.stream.enter()?.download(&mut value, self.plan.argument.field(offset)) }?;
        Ok(value[0])
    }

    /// Enqueues the second step.
    ///
    /// # Safety
    ///
    /// `lists` must have been checked by the job, and be the caller's on the stream's device when the stream gets there.
    pub unsafe fn write(mut self, lists: &UniqueLists) -> Result<()> {
        self.set_lists(lists);
        let queue = self.stream.enter()?;
        // SAFETY: the caller's obligation, here and for the first step.
        unsafe { self.enqueue_lists(&mut self.launcher(&queue), lists) }
    }

    fn set_lists(&mut self, lists: &UniqueLists) {
        let address = |list: Option<*mut u8>| list.map_or(0, |list| list.addr() as u64);
        self.plan.argument.results = Results {
            values: address((self.width == 1).then_some(lists.values)),
            index: address(lists.index),
            counts: address(lists.counts),
            length: address(lists.length),
            size: lists.size as u64,
            fill: lists.fill.unwrap_or(0),
            pads: lists.fill.is_some().into(),
            ..self.plan.argument.results
        };
    }

    /// # Safety
    ///
    /// As for [`Self::write`]. The lists must have been set, and the first step enqueued.
    unsafe fn enqueue_lists(&self, launcher: &mut Launcher<'_>, lists: &UniqueLists) -> Result<()> {
        let argument = self.plan.argument;
        let (len, results) = (argument.len as usize, argument.results);
        // SAFETY: the caller's obligation. The arguments mirror the kernels'.
        unsafe {
            if argument.numbering_emits == 0 || self.plan.has_tables() || lists.fill.is_some() {
                launcher.over(Stage::Emit, len.max(lists.size), &argument)?;
            }
            if self.width > 1 && lists.size > 0 {
                launcher.over(Stage::Gather, self.width * lists.size, &self.gather(argument, lists.values))?;
            }
            windows::enqueue(launcher, &argument, &self.plan.windows)?;
            if results.inverse != 0 && len > 0 {
                let windows = self.plan.windows.first().copied().unwrap_or_default();
                launcher.over(Stage::Invert, len, &Unique { windows, ..argument })?;
            }
        }
        Ok(())
    }

    fn gather(&self, unique: Unique, values: *mut u8) -> Gather {
        let slices = unique.slices;
        let address_bits =
            (slices.address | slices.row_stride as u64) as usize | values.addr() | (self.trailing * self.item_bytes);
        let has_vectors = slices.column_stride == self.item_bytes as i64 && address_bits.is_multiple_of(16);
        Gather { unique, values: values.addr() as u64, trailing: self.trailing as u64, has_vectors: has_vectors.into() }
    }
}
