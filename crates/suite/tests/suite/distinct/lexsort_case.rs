//! One `lexsort` as plain data.

use std::fmt::{self, Debug};

use fastrand::Rng;
use ordina_core::{Backend as _, IndexType, KeyType, LexKey, LexsortArguments, LexsortJob, Result, Span, Strided};
use ordina_cpu::InstructionSet;
use ordina_cpu::unique::Method;
use ordina_cuda::Planner;
use ordina_cuda::runtime::{KernelSource, Stream};
use ordina_cuda::slices::Tuning;
use ordina_suite::oracle;

use super::table::{Cells, Table};
use crate::guarded::Margins;
use crate::harness::Outcome;
use crate::layout::{Layout, Placed};
use crate::subject::{Gpu, Prepared, Subject};

#[derive(Clone, Copy)]
pub struct Key {
    key: KeyType,
    pub cells: Cells,
    descending: bool,
    pub layout: Layout,
}

impl Debug for Key {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let direction = if self.descending { "down" } else { "up" };
        write!(formatter, "{:?} {:?} {direction} {:?}", self.key, self.cells, self.layout)
    }
}

#[derive(Clone)]
pub struct Case {
    /// The primary one first.
    pub keys: Vec<Key>,
    pub table: Table,
    pub index: IndexType,
    pub margins: Margins,
}

impl Debug for Case {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { keys, table, index, margins } = self;
        let (count, first) = (keys.len(), &keys[..keys.len().min(6)]);
        write!(formatter, "{count} keys, from the primary one {first:?}, {table:?}, {index:?} indices, {margins:?}")
    }
}

impl Case {
    /// Dense keys, whose rows are picked from a stock of this size. All else is drawn from `random`.
    pub fn new(columns: &[(KeyType, Cells)], len: usize, stock: usize, random: &mut Rng) -> Self {
        let key = |&(key, cells)| Key { key, cells, descending: random.bool(), layout: Layout::Dense };
        let keys = columns.iter().map(key).collect();
        let index = if random.bool() { IndexType::I32 } else { IndexType::I64 };
        Self { keys, table: Table::new(len, stock, random), index, margins: Margins::new(random) }
    }

    fn placed(&self) -> Vec<Placed> {
        let (shape, random) = (vec![self.table.len], &mut Rng::with_seed(self.table.len as u64));
        let place = |&Key { key, layout, .. }| {
            let item_bytes = key.bytes();
            Placed { strides: layout.strides(&shape, item_bytes, false, random), shape: shape.clone(), item_bytes }
        };
        self.keys.iter().map(place).collect()
    }

    fn job(&self, arrays: &[Span]) -> Result<LexsortJob> {
        let placed = self.placed();
        let keys = self.keys.iter().zip(&placed).zip(arrays).rev().map(|((key, placed), array)| {
            let address = array.address.wrapping_add(placed.origin());
            let items = Strided { address, shape: &placed.shape, strides: &placed.strides };
            LexKey { key: key.key, items, descending: key.descending }
        });
        let indices = Span { len: self.table.len, ..arrays[self.keys.len()] };
        LexsortArguments { keys: &keys.collect::<Vec<_>>(), indices, index: self.index }.check()
    }
}

impl Subject for Case {
    fn margins(&self) -> Margins {
        self.margins
    }

    fn prepare(&self) -> Prepared<'_> {
        let (len, width) = (self.table.len, self.keys.len());
        let mut cells = self.table.cells(&self.keys.iter().map(|key| (key.key, key.cells)).collect::<Vec<_>>());
        let input = |(column, placed)| self.margins.input("a key", &placed, &mut cells, (column..).step_by(width));
        let mut slots: Vec<_> = self.placed().into_iter().enumerate().map(input).collect();
        let order =
            oracle::lexsort(&cells, len, &self.keys.iter().map(|key| (key.key, key.descending)).collect::<Vec<_>>());
        let indices = self.margins.slot("indices", len, self.index.bytes());
        slots.push(indices.expecting(order.into_iter().map(|position| Some(position as u64))));
        Prepared::from_slots(self, slots)
    }

    unsafe fn run(&self, arrays: &[Span], set: InstructionSet, _: Option<Method>) -> Outcome<String> {
        // SAFETY: the job names only `arrays`, which the harness allocated for this case.
        unsafe { ordina_cpu::Cpu::with(set).run(ordina_core::Job::Lexsort(&self.job(arrays)?), None) }?;
        Ok(String::new())
    }

    unsafe fn enqueue(&self, arrays: &[Span], stream: &Stream, gpu: Gpu, scratch: Option<Span>) -> Outcome<String> {
        // SAFETY: the job is made of the caller's arrays, and the tuning suits any.
        unsafe {
            crate::subject::enqueue(
                ordina_core::Job::Lexsort(&self.job(arrays)?),
                stream,
                &Planner::Slices(gpu.tuning(Tuning::variants)),
                scratch,
            )
        }
    }

    fn with_job(&self, arrays: &[Span], then: &mut dyn FnMut(ordina_core::Job<'_>) -> Result<()>) -> Result<()> {
        then(ordina_core::Job::Lexsort(&self.job(arrays)?))
    }

    fn scratch_bytes(&self, arrays: &[Span], gpu: Gpu) -> Result<usize> {
        Planner::Slices(gpu.tuning(Tuning::variants)).scratch_bytes(ordina_core::Job::Lexsort(&self.job(arrays)?))
    }

    fn kernels(&self, arrays: &[Span], gpu: Gpu) -> Result<Vec<KernelSource>> {
        Planner::Slices(gpu.tuning(Tuning::variants)).kernels(ordina_core::Job::Lexsort(&self.job(arrays)?))
    }
}
