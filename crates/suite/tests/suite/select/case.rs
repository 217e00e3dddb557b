//! A selection or a search as a [`Subject`].

use std::fmt::Debug;

use ordina_core::{Backend as _, Job, Operation, PayloadType, Query, Result, SearchJob, SelectJob, Span};
use ordina_cpu::unique::Method;
use ordina_cpu::{Cpu, InstructionSet};
use ordina_cuda::Planner;
use ordina_cuda::runtime::{KernelSource, Stream};
use ordina_cuda::sort::Tuning;
use ordina_suite::oracle;

use super::keys::{Keys, Lines};
use crate::guarded::{Guarded, Margins, Slot};
use crate::harness::Outcome;
use crate::layout::Placed;
use crate::sorts::case::shape;
use crate::subject::{self, Gpu, Prepared, Subject, far_apart};

/// The most arrays of any call.
const MAX_ARRAYS: usize = 6;

/// What is done with some keys. Its arrays are the keys, then its other inputs, then its outputs.
pub trait Call: Debug + Send + Sync {
    /// Where the only line starts anew with another fill.
    fn cuts(&self, _keys: &Keys) -> Vec<usize> {
        Vec::new()
    }

    /// Draws the other inputs, and asks the oracle. Only a GPU takes arrays whose entries are out of range.
    fn answer(&self, keys: &Keys, lines: &Lines, is_for_gpu: bool) -> Answer;

    fn job(&self, keys: &Keys, arrays: &[Span]) -> Result<Checked>;

    /// What a caller would ask the size of the scratch for, and whether every array but the keys is dense.
    fn query(&self, keys: &Keys) -> (Operation, bool);
}

pub struct Answer {
    pub inputs: Vec<Slot>,
    pub outputs: Vec<Output>,
    /// The items of each output, line after line. The error is the one that the call must return.
    pub items: Result<Vec<Items>>,
}

/// An output, whose lines run along `axis`, or else follow each other in row-major order.
pub struct Output {
    pub name: &'static str,
    pub placed: Placed,
    pub axis: Option<usize>,
}

pub enum Items {
    /// Bits above the output's width are dropped.
    Exactly(Vec<u64>),
    AtMost(u64),
}

pub enum Checked {
    Select(SelectJob),
    Search(SearchJob),
}

impl Checked {
    pub fn job(&self) -> Job<'_> {
        match self {
            Self::Select(job) => Job::Select(job),
            Self::Search(job) => Job::Search(job),
        }
    }
}

#[derive(Debug)]
pub struct Case {
    pub call: Box<dyn Call>,
    pub is_for_gpu: bool,
    pub keys: Keys,
}

impl Case {
    pub fn new(keys: Keys, call: impl Call + 'static) -> Self {
        Self { call: Box::new(call), is_for_gpu: false, keys }
    }

    pub fn guarded(mut self, guard: usize) -> Self {
        self.keys.margins.guard = guard;
        self
    }

    /// The job on made-up addresses, for questions that need no memory.
    pub fn planned(&self) -> Result<Checked> {
        self.call.job(&self.keys, &far_apart(MAX_ARRAYS))
    }

    pub fn query(&self) -> Query {
        let ((operation, is_dense), placed) = (self.call.query(&self.keys), &self.keys.placed);
        Query { operation, shape: placed.shape.clone().into(), is_strided: !(is_dense && placed.is_dense()) }
    }

    fn with_planner<T>(&self, arrays: &[Span], gpu: Gpu, then: impl FnOnce(Job<'_>, &Planner) -> T) -> Result<T> {
        let checked = self.call.job(&self.keys, arrays)?;
        let whole = shape((self.keys.key, PayloadType::Indices(self.keys.index)), checked.job().items());
        Ok(then(checked.job(), &Planner::Sort(gpu.tuning(|device| Tuning::variants(device, &whole)))))
    }
}

impl Output {
    /// Says which items are wrong, or else where something other than an item was written.
    fn fault(&self, before: &Guarded, after: &Guarded, items: &Items, keys: &Keys, lines: usize) -> Option<String> {
        let (positions, width) = (self.placed.positions(self.axis), self.placed.item_bytes);
        let found = |item: usize| oracle::bits(&after.inside()[positions[item]..][..width]);
        let expected = |item: usize| match items {
            Items::Exactly(items) => items[item] & u64::MAX >> (64 - 8 * width),
            Items::AtMost(most) => found(item).min(*most),
        };
        let mut wrong = (0..positions.len()).filter(|&item| found(item) != expected(item)).peekable();
        if let Some(&first) = wrong.peek() {
            let (per_line, near) = (positions.len() / lines, first.saturating_sub(2)..positions.len().min(first + 5));
            let mut wrong_lines: Vec<_> = wrong.map(|item| item / per_line).collect();
            let (count, fill) = (wrong_lines.len(), keys.fills[first / per_line % keys.fills.len()]);
            wrong_lines.dedup();
            return Some(format!(
                "{}: {count} of {} items are wrong, in {} of {lines} lines, first {:?}\n    \
                 first at position {} of its line ({fill:?}, unless lines repeat)\n    \
                 items {near:?} are {:x?}\n    and should be {:x?}",
                self.name,
                positions.len(),
                wrong_lines.len(),
                &wrong_lines[..wrong_lines.len().min(8)],
                first % per_line,
                Vec::from_iter(near.clone().map(found)),
                Vec::from_iter(near.clone().map(expected)),
            ));
        }
        let mut mended = after.clone();
        for at in positions {
            mended.inside_mut()[at..][..width].copy_from_slice(&before.inside()[at..][..width]);
        }
        mended.difference(before, width).map(|stray| format!("outside the items of {}: {stray}", self.name))
    }
}

impl Subject for Case {
    fn margins(&self) -> Margins {
        self.keys.margins
    }

    fn prepare(&self) -> Prepared<'_> {
        let keys = &self.keys;
        let (slot, lines) = keys.draw(&self.call.cuts(keys));
        let Answer { inputs, outputs, items } = self.call.answer(keys, &lines, self.is_for_gpu);
        let room = |Output { name, placed, .. }: &Output| {
            keys.margins.slot(name, placed.bytes() / placed.item_bytes, placed.item_bytes)
        };
        let slots: Vec<_> = [slot].into_iter().chain(inputs).chain(outputs.iter().map(room)).collect();
        let items = match items {
            Ok(items) => items,
            Err(error) => return Prepared { refusal: Some(error), ..Prepared::from_slots(self, slots) },
        };
        let (before, first_output) =
            (slots.iter().map(|slot| slot.before.clone()).collect(), slots.len() - outputs.len());
        let rows = match self.call.query(keys).0 {
            Operation::TopK { extent: ordina_core::ExtentQuery::Segments(segments), .. } => segments,
            _ => lines.count,
        };
        let faults = move |after: &[Guarded]| {
            let fault = |(array, (slot, after)): (usize, (&Slot, &Guarded))| match array.checked_sub(first_output) {
                Some(output) => outputs[output].fault(&slot.before, after, &items[output], keys, rows),
                None => after.difference(&slot.before, slot.item_bytes).map(|stray| format!("{}: {stray}", slot.name)),
            };
            slots.iter().zip(after).enumerate().filter_map(fault).collect()
        };
        Prepared { subject: self, before, refusal: None, faults: Box::new(faults) }
    }

    unsafe fn run(&self, arrays: &[Span], set: InstructionSet, _: Option<Method>) -> Outcome<String> {
        // SAFETY: the job names only `arrays`, which the harness allocated for this case.
        unsafe { Cpu::with(set).run(self.call.job(&self.keys, arrays)?.job(), None) }?;
        Ok(String::new())
    }

    unsafe fn enqueue(&self, arrays: &[Span], stream: &Stream, gpu: Gpu, scratch: Option<Span>) -> Outcome<String> {
        // SAFETY: the job is made of the caller's arrays, and the tuning for it.
        self.with_planner(arrays, gpu, |job, planner| unsafe { subject::enqueue(job, stream, planner, scratch) })?
    }

    fn with_job(&self, arrays: &[Span], then: &mut dyn FnMut(Job<'_>) -> Result<()>) -> Result<()> {
        then(self.call.job(&self.keys, arrays)?.job())
    }

    fn scratch_bytes(&self, arrays: &[Span], gpu: Gpu) -> Result<usize> {
        self.with_planner(arrays, gpu, |job, planner| planner.scratch_bytes(job))?
    }

    fn kernels(&self, arrays: &[Span], gpu: Gpu) -> Result<Vec<KernelSource>> {
        self.with_planner(arrays, gpu, |job, planner| planner.kernels(job))?
    }
}
