//! `lexsort`, which sorts slices as `unique` does. `kernels/slices/slices.cuh` explains it.

use ordina_core::{
    AxisArguments, KeyType, LexsortJob, Payload, PayloadType, Result, RowsJob, SortOptions, SortShape, Span, Strided,
};

use crate::order::Order;
use crate::runtime::{KernelSource, Stream};
use crate::scratch::{self, Carver};
use crate::sort::nested::Nested;
use crate::sort::{self, rows};
use crate::source::infinity;
use crate::unique::Tuning;
use crate::unique::argument::{Column, DESCRIBED, Description, Unique};
use crate::unique::header::Header;
use crate::unique::kernels::{Launcher, Program, Stage};
use crate::unique::slices::{self, Shape};

struct Plan {
    argument: Unique,
    program: Program,
    header: Header,
    may_tie: bool,
    first_sort: Nested,
    later_sorts: Vec<Nested>,
    scratch_bytes: usize,
}

impl Plan {
    /// The job must have items. Its indices serve as the positions, so no kernel has to copy those.
    fn new(job: &LexsortJob, tuning: &Tuning, scratch: u64) -> Result<Self> {
        let (len, width, position_bytes) = (job.len, job.columns.len(), job.index.bytes());
        let (key, carver) = (KeyType::U64, &mut Carver::new(len, size_of::<u64>(), scratch)?);
        let bits = job.columns.iter().map(|column| column.order.bits() as usize).sum();
        let shape = Shape::new(len, width, bits, false, tuning);
        let sort = SortShape::new(len, key, PayloadType::Indices(job.index), true, SortOptions::new())?;
        let mut argument = Unique {
            order: Order::new(sort.order),
            len: len as u64,
            positions: job.indices.addr() as u64,
            slices: shape.argument(len, tuning),
            ..Unique::default()
        };
        let header = Header::new(&mut argument, 0, Some(&shape), position_bytes, carver);
        argument.slices.columns = carver.take(width * size_of::<Column>());
        argument.keys = carver.take(len * key.bytes());
        argument.sorted_keys = argument.keys;

        let later = &mut carver.clone();
        let later_sorts = shape.later_sorts(&mut argument, &header, position_bytes, tuning, later)?;
        let first_sort = Nested::new(sort, None, &tuning.device, carver);
        carver.include(later);
        let stages = slices::STAGES.into_iter().chain([Stage::Describe, Stage::Mark, Stage::Number]).collect();
        let program = Program { item: None, key, position_bytes, feature_level: tuning.device.architecture, stages };
        Ok(Self {
            argument,
            program,
            header,
            may_tie: shape.may_tie,
            first_sort,
            later_sorts,
            scratch_bytes: carver.bytes(),
        })
    }

    fn sorts(&self) -> Vec<&Nested> {
        [&self.first_sort].into_iter().chain(&self.later_sorts).collect()
    }

    /// # Safety
    ///
    /// The launcher must have the plan's program, and the plan's scratch and `job`'s arrays must be the caller's.
    unsafe fn enqueue(&self, launcher: &mut Launcher<'_>, job: &LexsortJob) -> Result<()> {
        let Self { argument, header, .. } = self;
        // SAFETY: the caller's obligation. Each kernel and sort touches only the job's arrays and the scratch.
        unsafe {
            header.zero(launcher.queue)?;
            for (part, columns) in job.columns.chunks(DESCRIBED).enumerate() {
                let table = argument.slices.columns + (part * size_of::<[Column; DESCRIBED]>()) as u64;
                let mut description = Description { table, count: columns.len() as u32, ..Description::default() };
                description.columns.iter_mut().zip(columns).for_each(|(to, column)| *to = describe(column));
                launcher.launch(Stage::Describe, 1, &description)?;
            }
            slices::pack(launcher, argument)?;
            self.first_sort.enqueue(launcher.queue, [argument.keys, 0], [argument.keys, argument.positions])?;
            if self.may_tie {
                header.mark_and_number(launcher, &argument.gated(slices::if_rough(argument)), 0)?;
                slices::refine(launcher, argument, header, &self.later_sorts)?;
            }
        }
        Ok(())
    }
}

fn describe(column: &ordina_core::Column) -> Column {
    let key = column.order.key();
    Column {
        address: column.address.addr() as u64,
        stride: column.stride as i64,
        flip: Order::new(column.order).flip,
        infinity: infinity(key),
        bytes: key.bytes() as u32,
        is_bool: (key == KeyType::Bool).into(),
    }
}

/// The argsort that does as well, if there is one key or no item.
fn as_argsort(job: &LexsortJob, tuning: &Tuning) -> Result<Option<(RowsJob, sort::Tuning)>> {
    if job.len > 0 && job.columns.len() > 1 {
        return Ok(None);
    }
    let (ordina_core::Column { address, stride, order }, shape) = (job.columns[0], &[job.len]);
    let output = Strided { address: job.indices, shape, strides: &[job.index.bytes() as isize] };
    let arguments = AxisArguments {
        key: order.key(),
        keys: Strided { address: address.cast_mut(), shape, strides: &[stride] },
        sorted_keys: None,
        payload: Payload::Indices { index: job.index, output },
        options: SortOptions::new().descending(order.descending()),
    };
    let argsort = arguments.check()?;
    let tuning = sort::Tuning::new(&tuning.device, &argsort.whole());
    Ok(Some((argsort, tuning)))
}

/// The scratch that this job needs, whatever its strides.
pub fn scratch_bytes(job: &LexsortJob, tuning: &Tuning) -> Result<usize> {
    match as_argsort(job, tuning)? {
        Some((argsort, tuning)) => rows::most_scratch_bytes(&argsort.shape, 1, true, &tuning),
        None => Ok(Plan::new(job, tuning, 0)?.scratch_bytes),
    }
}

/// The kernels that this job may launch.
pub fn kernels(job: &LexsortJob, tuning: &Tuning) -> Result<Vec<KernelSource>> {
    match as_argsort(job, tuning)? {
        Some((argsort, tuning)) => Ok(rows::kernels(&argsort, &tuning)),
        None => Plan::new(job, tuning, 0).map(|plan| plan.program.sources(&plan.sorts())),
    }
}

/// Enqueues `job` on `stream`, with scratch from the pool unless it is given.
///
/// # Safety
///
/// The arrays of `job`, and `scratch`, must be memory of the stream's device that is the caller's when the stream gets
/// there. `scratch` must overlap none of them, and `tuning` must have been made for this device.
pub unsafe fn lexsort(stream: &Stream, job: &LexsortJob, tuning: &Tuning, scratch: Option<Span>) -> Result<()> {
    if let Some((argsort, tuning)) = as_argsort(job, tuning)? {
        // SAFETY: the obligations are the same.
        return unsafe { rows::sort(stream, &argsort, &tuning, scratch) };
    }
    let queue = stream.enter()?;
    let (address, _pooled) = scratch::provide(&queue, scratch, scratch_bytes(job, tuning)?)?;
    let plan = Plan::new(job, tuning, address)?;
    let kernels = plan.program.load(&queue, &plan.sorts())?;
    // SAFETY: the caller vouches for the job's arrays. The scratch has room for the plan, and is freed in stream order.
    unsafe { plan.enqueue(&mut Launcher::new(&queue, &plan.program, &kernels), job) }
}
