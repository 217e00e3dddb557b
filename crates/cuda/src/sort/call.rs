//! One sort on its way to a stream, and the parts of a kernel's argument that every method has.

use ordina_core::{IndexType, Result, Rows, RowsJob, SegmentsJob, SortShape};

use super::Tuning;
use super::kernels::{Program, Stage};
pub use crate::order::Order;
use crate::runtime::{Queue, Start};
use crate::scratch::Carver;
use crate::source::Kernels;

/// Mirrors `Columns` in `kernels/columns.cuh`. As in every kernel argument, pointers are device addresses.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Columns {
    pub keys: u64,
    pub values: u64,
}

impl Columns {
    /// Scratch for one copy of the keys and of what travels with them.
    pub fn take(shape: &SortShape, tuning: &Tuning, carver: &mut Carver) -> Self {
        let keys = carver.take(shape.len * shape.order.key().bytes());
        Self { keys, values: carver.take(shape.len * tuning.payload_bytes(shape)) }
    }
}

/// Mirrors `Lines` in `kernels/lines.cuh`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Lines {
    offsets: u64,
    offset_stride: i64,
    segments: u64,
    /// It is 0 for segments.
    pub row_len: u64,
    pub len: u64,
    offset_bytes: u32,
    is_unsigned: u32,
}

impl Lines {
    pub fn rows(rows: usize, len: usize) -> Self {
        Self { row_len: len as u64, len: (rows * len) as u64, ..Self::default() }
    }

    pub fn segments(job: &SegmentsJob) -> Self {
        Self {
            offsets: job.offsets.address.addr() as u64,
            offset_stride: job.offsets.inner.even_stride(0).expect("offsets have one axis") as i64,
            segments: job.segments as u64,
            row_len: 0,
            len: job.arrays.shape.len as u64,
            offset_bytes: job.offset_type.bytes() as u32,
            is_unsigned: (job.offset_type == IndexType::U32).into(),
        }
    }
}

/// Kernels that are ready to launch, and the arrays that they are to sort.
pub struct Call<'a> {
    pub queue: &'a Queue<'a>,
    pub shape: SortShape,
    pub tuning: &'a Tuning,
    pub input: Columns,
    /// Its keys are null if they were declined.
    pub result: Columns,
    /// The last items of each sorted row, which are not written.
    pub dropped: usize,
    program: Program<'a>,
    stages: &'a [Stage],
    kernels: Kernels,
    pub follows_kernel: bool,
    launched: Observer<'a>,
}

/// Is told each kernel's name once that is enqueued, so that a benchmark can time it.
pub type Observer<'a> = &'a mut dyn FnMut(&'static str) -> Result<()>;

/// The address of a row's first item, or null if there is no such array.
fn address_of(array: Option<&Rows>, row: usize) -> u64 {
    array.map_or(0, |array| array.row(row).addr() as u64)
}

impl<'a> Call<'a> {
    /// Loads the kernels. The arrays are still to be set.
    pub fn new(
        queue: &'a Queue<'a>,
        program: Program<'a>,
        stages: &'a [Stage],
        launched: Observer<'a>,
    ) -> Result<Self> {
        let (Program { shape, tuning, .. }, kernels) = (program, program.load(queue, stages)?);
        let (input, result, dropped, follows_kernel) = Default::default();
        Ok(Self { queue, shape, tuning, input, result, dropped, program, stages, kernels, follows_kernel, launched })
    }

    /// A call with other kernels that goes on from this one.
    pub fn then<'b>(&'b mut self, program: Program<'b>, stages: &'b [Stage]) -> Result<Call<'b>> {
        Ok(Call { follows_kernel: self.follows_kernel, ..Call::new(self.queue, program, stages, self.launched)? })
    }

    /// Makes `job`'s arrays the call's, from `row` on.
    pub fn start_at(&mut self, job: &RowsJob, row: usize) {
        let address = |array: &Option<Rows>| address_of(array.as_ref(), row);
        self.input = Columns { keys: address_of(Some(&job.keys), row), values: address(&job.values) };
        self.result = Columns { keys: address(&job.sorted_keys), values: address(&job.sorted_payload) };
        self.dropped = job.shape.len - job.kept;
    }

    /// # Safety
    ///
    /// As for [`Queue::zero`].
    pub unsafe fn zero(&mut self, address: u64, bytes: usize) -> Result<()> {
        self.follows_kernel = false;
        // SAFETY: the caller's obligations are the same.
        unsafe { self.queue.zero(address, bytes) }
    }

    /// # Safety
    ///
    /// As for [`Queue::copy`].
    pub unsafe fn copy(&mut self, to: u64, from: u64, bytes: usize) -> Result<()> {
        self.follows_kernel = false;
        // SAFETY: the caller's obligations are the same.
        unsafe { self.queue.copy(to, from, bytes) }
    }

    /// The result's columns that are their own input. The others are null.
    pub fn columns_in_place(&self) -> Columns {
        let (input, result) = (self.input, self.result);
        let if_same = |input, result| if input == result { result } else { 0 };
        Columns { keys: if_same(input.keys, result.keys), values: if_same(input.values, result.values) }
    }

    /// Where a kernel that reads the input can write: the result, but `scratch` for a column that is sorted in place.
    pub fn result_avoiding_input(&self, scratch: Columns) -> Columns {
        let (in_place, result) = (self.columns_in_place(), self.result);
        Columns {
            keys: if in_place.keys == 0 { result.keys } else { scratch.keys },
            values: if in_place.values == 0 { result.values } else { scratch.values },
        }
    }

    /// # Safety
    ///
    /// As for [`Queue::launch`].
    pub unsafe fn launch<T: Copy>(&mut self, stage: Stage, blocks: usize, argument: &T) -> Result<()> {
        let threads = self.program.tile(stage).threads;
        let kernel = &self.kernels[self.stages.iter().position(|&own| own == stage).expect("the stage was loaded")];
        let start = if self.follows_kernel && self.tuning.feature_level >= 90 { Start::Early } else { Start::InOrder };
        // SAFETY: the caller's obligations are the same. The kernel was loaded through this queue, and at this feature
        // level it awaits the one before it.
        unsafe { self.queue.launch(kernel, blocks, threads, start, argument) }?;
        self.follows_kernel = true;
        (self.launched)(stage.name())
    }
}
