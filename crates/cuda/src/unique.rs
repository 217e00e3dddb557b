//! `unique` and `unique_consecutive`, in two steps. The host enqueues the kernels of every method that the keys may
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

use ordina_core::{IndexType, Result, Span, UniqueJob, UniqueLists};

use crate::runtime::{Allocation, KernelSource, Stream};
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
    let (address, _pooled) = scratch::provide(&queue, scratch, scratch_bytes(job, tuning)?)?;
    let mut plan = Plan::new(job, tuning, plan::is_usable(job), address)?;
    let kernels = plan.program.load(&queue, &plan.sorts())?;
    plan.argument.results.inverse = job.inverse.map_or(0, |inverse| inverse.addr() as u64);
    plan.argument.results.number_bytes = job.index.bytes() as u32;
    // SAFETY: the caller vouches for the items. The scratch has room for the plan, and is freed in stream order.
    unsafe { plan.enqueue(&mut Launcher::new(&queue, &plan.program, &kernels)) }?;
    let (width, trailing, item_bytes) = (job.width, job.trailing, job.key.bytes());
    Ok(Found { stream: stream.clone(), plan, kernels, width, trailing, item_bytes, _pooled })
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
    pub unsafe fn write(self, lists: &UniqueLists) -> Result<()> {
        let address = |list: Option<*mut u8>| list.map_or(0, |list| list.addr() as u64);
        let results = Results {
            values: address((self.width == 1).then_some(lists.values)),
            index: address(lists.index),
            counts: address(lists.counts),
            length: address(lists.length),
            size: lists.size as u64,
            fill: lists.fill.unwrap_or(0),
            pads: lists.fill.is_some().into(),
            ..self.plan.argument.results
        };
        let (argument, queue) = (Unique { results, ..self.plan.argument }, self.stream.enter()?);
        let (len, launcher) = (argument.len as usize, &mut Launcher::new(&queue, &self.plan.program, &self.kernels));
        // SAFETY: the caller's obligation, here and for the first step. The arguments mirror the kernels'.
        unsafe {
            launcher.over(Stage::Emit, len.max(lists.size), &argument)?;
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
