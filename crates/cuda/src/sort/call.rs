//! One sort on its way to a stream, and the parts of a kernel's argument that every method has.

use ordina_core::{KeyClass, Result, SortJob};

use super::Tuning;
use super::kernels::{Kernels, Program, Stage};
use crate::runtime::Queue;

/// Mirrors `Order` in `kernels/key.cuh`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Order {
    flip: u64,
    mask: u64,
    begin: u32,
    is_whole_key: u32,
}

impl Order {
    pub fn new(order: ordina_core::Order) -> Self {
        Self::of_digit(order, 0, order.bits())
    }

    /// Compares only `bits` bits of `order`'s image, from bit `shift` up.
    pub fn of_digit(order: ordina_core::Order, shift: u32, bits: u32) -> Self {
        let (key, begin) = (order.key(), order.begin() + shift);
        let sign = u64::from(key.class() == KeyClass::Signed) << (key.bits() - 1);
        let flip = if order.descending() { !sign } else { sign };
        let mask = order.mask() >> (order.bits() - bits);
        Self { flip: flip >> begin, mask, begin, is_whole_key: (bits == key.bits()).into() }
    }
}

/// Mirrors `Columns` in `kernels/columns.cuh`. As in every kernel argument, pointers are device addresses.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Columns {
    pub keys: u64,
    pub values: u64,
}

/// A job, and the kernels that it needs, ready to launch.
pub struct Call<'a> {
    pub queue: &'a Queue<'a>,
    pub job: &'a SortJob,
    pub tuning: &'a Tuning,
    program: Program<'a>,
    kernels: Kernels,
    launched: &'a mut dyn FnMut(&'static str) -> Result<()>,
}

impl<'a> Call<'a> {
    pub fn new(
        queue: &'a Queue<'a>,
        job: &'a SortJob,
        tuning: &'a Tuning,
        stages: &'static [Stage],
        launched: &'a mut dyn FnMut(&'static str) -> Result<()>,
    ) -> Result<Self> {
        let program = Program::new(&job.shape, tuning, job.values.addr() | job.sorted_payload.addr());
        Ok(Self { queue, job, tuning, program, kernels: program.load(queue, stages)?, launched })
    }

    pub fn input(&self) -> Columns {
        Columns { keys: self.job.keys.addr() as u64, values: self.job.values.addr() as u64 }
    }

    /// Its keys are null if they were declined.
    pub fn result(&self) -> Columns {
        Columns { keys: self.job.sorted_keys.addr() as u64, values: self.job.sorted_payload.addr() as u64 }
    }

    /// # Safety
    ///
    /// As for [`Queue::launch`].
    pub unsafe fn launch<T: Copy>(&mut self, stage: Stage, blocks: usize, argument: &T) -> Result<()> {
        let threads = self.program.tile(stage).threads;
        // SAFETY: the caller's obligations are the same, and the kernel was loaded through this queue.
        unsafe { self.queue.launch(&self.kernels[&stage], blocks as u32, threads as u32, argument) }?;
        (self.launched)(stage.name())
    }
}
