//! A job as a list of dispatches, with the sizes of its scratch buffers. None of this needs a device.

mod array;
mod dispatch;
mod shader;

use std::ops::Range;

pub(crate) use array::{Array, Memory};
pub(crate) use dispatch::{Arguments, Dispatch};
use ordina_core::{Dim, Dims, Result, Rows, error};
pub use shader::Shader;
pub(crate) use shader::{Access, Kernel, kernel};

use crate::Tuning;
use crate::tuning::THREADS;

static TAKE: Kernel = kernel!("take");
static SCAN: Kernel = kernel!("scan");

/// A part of one of the caller's buffers. A job's arrays are in such regions, at addresses that are made up.
#[derive(Clone, Debug)]
pub struct Region {
    /// What errors call it.
    pub name: &'static str,
    /// The address of its first byte. No two regions share an address, even at their ends.
    pub address: usize,
    /// The same for all the regions of one buffer.
    pub buffer: usize,
    /// Within the buffer.
    pub bytes: Range<usize>,
}

/// How a job is done.
pub struct Plan<'a> {
    pub(crate) tuning: &'a Tuning,
    regions: &'a [Region],
    pub(crate) dispatches: Vec<Dispatch>,
    /// The size of each scratch buffer.
    pub(crate) scratch: Vec<usize>,
    /// How many of those are in use.
    taken: usize,
}

impl<'a> Plan<'a> {
    pub(crate) fn new(tuning: &'a Tuning, regions: &'a [Region]) -> Result<Self> {
        let plan = Self { tuning, regions, dispatches: Vec::new(), scratch: Vec::new(), taken: 0 };
        (0..regions.len()).try_for_each(|at| plan.check_size(regions[at].name, plan.bound(at).len())).map(|()| plan)
    }

    /// The size of all its scratch.
    pub fn scratch_bytes(&self) -> usize {
        self.scratch.iter().sum()
    }

    /// The shader of each dispatch.
    pub fn shaders(&self) -> impl Iterator<Item = &Shader> {
        self.dispatches.iter().map(|dispatch| &dispatch.shader)
    }

    /// With only its first dispatches, so that a benchmark can time each.
    pub fn truncated(mut self, dispatches: usize) -> Self {
        self.dispatches.truncate(dispatches);
        self
    }

    /// Fails for an array that is larger than a binding. So every length and position in a plan fits a word.
    pub(crate) fn check_size(&self, name: &'static str, bytes: usize) -> Result<()> {
        let limit = self.tuning.max_binding;
        if bytes <= limit { Ok(()) } else { Err(error::binding_limit(name, bytes, limit)) }
    }

    /// The bytes of its buffer that are bound for a region.
    pub(crate) fn bound(&self, region: usize) -> Range<usize> {
        let Range { start, end } = self.regions[region].bytes;
        start - start % self.tuning.binding_alignment..end.next_multiple_of(4)
    }

    /// The caller's array of `len` items in all, which is absent if it has none.
    pub(crate) fn given(&self, rows: &Rows, len: usize) -> Result<Array> {
        if len == 0 {
            return Ok(Array::default());
        }
        let address = rows.address.addr();
        let holds = |region: &Region| (region.address..region.address + region.bytes.len()).contains(&address);
        let number = self.regions.iter().position(holds).expect("each array of a job is in a region");
        let Region { name, address: first, ref bytes, .. } = self.regions[number];
        // A broadcast array can have more items than its bytes.
        self.check_size(name, len.saturating_mul(rows.item_bytes))?;
        Ok(Array {
            memory: Some(Memory::Given(number)),
            offset: bytes.start - self.bound(number).start + (address - first),
            item_bytes: rows.item_bytes,
            dims: rows.outer.as_slice().iter().chain(rows.inner.as_slice()).copied().collect(),
            skipped: 0,
        })
    }

    /// The same for one that may be absent anyway.
    pub(crate) fn optional(&self, rows: Option<&Rows>, len: usize) -> Result<Array> {
        rows.map_or(Ok(Array::default()), |rows| self.given(rows, len))
    }

    /// The same for one whose items follow each other.
    pub(crate) fn dense(&self, address: Option<*mut u8>, item_bytes: usize, len: usize) -> Result<Array> {
        self.optional(address.map(|address| Rows::dense(address, item_bytes, 1, len)).as_ref(), len)
    }

    /// The same for one with a single axis.
    pub(crate) fn line(&self, address: *const u8, item_bytes: usize, along: Dim) -> Result<Array> {
        let (outer, inner) = (Dims::default(), Dims::from_iter([along]));
        self.given(&Rows { address: address.cast_mut(), item_bytes, outer, inner }, along.len)
    }

    /// Uninitialised items, which last until the enclosing [`Self::scoped`] ends. They are absent if they take no bytes.
    pub(crate) fn take(&mut self, len: usize, item_bytes: usize) -> Result<Array> {
        let bytes = len.saturating_mul(item_bytes);
        self.check_size("scratch", bytes)?;
        if bytes == 0 {
            return Ok(Array::default());
        }
        self.scratch.resize(self.scratch.len().max(self.taken + 1), 0);
        self.scratch[self.taken] = self.scratch[self.taken].max(bytes.next_multiple_of(4));
        self.taken += 1;
        Ok(Array { memory: Some(Memory::Scratch(self.taken - 1)), item_bytes, ..Array::default() })
    }

    /// Lets later steps reuse the scratch that these take.
    pub(crate) fn scoped(&mut self, steps: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let before = self.taken;
        steps(self).map(|()| self.taken = before)
    }

    /// Adds a dispatch of so many workgroups of this size. If the grid has to be folded, it gets more.
    pub(crate) fn dispatch(&mut self, kernel: &'static Kernel, [groups, threads]: [usize; 2], arguments: Arguments) {
        if groups == 0 {
            return;
        }
        let [width, height] = self.tuning.grid(groups);
        let same_buffer = |first, second| match (first, second) {
            (Memory::Given(first), Memory::Given(second)) => self.regions[first].buffer == self.regions[second].buffer,
            _ => first == second,
        };
        let arguments = arguments.constant("THREADS", threads as u32).param("grid_width", width);
        self.dispatches.push(arguments.finish(
            kernel,
            self.tuning.has_subgroups,
            [width as u32, height as u32],
            same_buffer,
        ));
    }

    /// The same with workgroups of the usual size.
    pub(crate) fn dispatch_groups(&mut self, kernel: &'static Kernel, groups: usize, arguments: Arguments) {
        self.dispatch(kernel, [groups, THREADS as usize], arguments);
    }

    /// The same with a thread for each of `len` items, which is a parameter too.
    pub(crate) fn dispatch_items(&mut self, kernel: &'static Kernel, len: usize, arguments: Arguments) {
        self.dispatch_groups(kernel, len.div_ceil(THREADS as usize), arguments.param("len", len));
    }

    /// Copies `len` items of `pieces` entries each: in this order, or as they are if that is absent.
    pub(crate) fn gather(&mut self, [input, order, output]: [&Array; 3], len: usize, pieces: usize) {
        let arguments = Arguments::new().input("input", input).input("order", order).output("output", output);
        self.dispatch_items(&TAKE, len * pieces, arguments.param("pieces", pieces));
    }

    /// Replaces each column of `table` by its exclusive prefix sums. It has `len` rows of numbers, and one for the totals.
    pub(crate) fn scan(&mut self, table: &Array, len: usize, width: usize) {
        let arguments = Arguments::new().constant("ITEMS", 5u32).output("table", table);
        self.dispatch_groups(&SCAN, width, arguments.param("len", len).param("width", width));
    }
}
