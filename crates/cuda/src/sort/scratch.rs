//! Scratch memory. Each method's plan takes its parts in one computation, which gives their total size too.

use ordina_core::{Error, Result, SortShape, Span};

use super::Tuning;
use super::call::Columns;
use crate::runtime::{Allocation, Queue};

const ALIGNMENT: u64 = 256;
/// No device has this much memory. Below it, no size in a plan can overflow.
const LONGEST: usize = 1 << 44;
/// Lengths that agree in this many leading bits share a plan.
const CLASS_BITS: u32 = 4;

/// Returns the address of `needed` bytes: those given, or else some from the pool, which last as long as the allocation.
pub fn provide(queue: &Queue<'_>, given: Option<Span>, needed: usize) -> Result<(u64, Allocation)> {
    match given {
        Some(given) if given.len < needed => Err(Error::ScratchTooSmall { bytes: given.len, needed }),
        Some(given) => Ok((given.address.addr() as u64, queue.allocate(0)?)),
        None => queue.allocate(needed).map(|pooled| (pooled.address(), pooled)),
    }
}

/// Hands out consecutive, aligned parts of the scratch.
#[derive(Clone)]
pub struct Carver {
    first: u64,
    next: u64,
}

impl Carver {
    /// Starts at `address`, which may have any alignment.
    pub fn new(shape: &SortShape, address: u64) -> Result<Self> {
        if shape.len > LONGEST {
            return Err(Error::OutOfMemory { bytes: shape.len.saturating_mul(shape.order.key().bytes()) });
        }
        let first = address.next_multiple_of(ALIGNMENT);
        Ok(Self { first, next: first })
    }

    pub fn take(&mut self, bytes: usize) -> u64 {
        let end = (self.next + bytes as u64).next_multiple_of(ALIGNMENT);
        std::mem::replace(&mut self.next, end)
    }

    /// One copy of the keys and of what travels with them.
    pub fn take_columns(&mut self, shape: &SortShape, tuning: &Tuning) -> Columns {
        let keys = self.take(shape.len * shape.order.key().bytes());
        Columns { keys, values: self.take(shape.len * tuning.payload_bytes(shape)) }
    }

    /// The size of a scratch that holds the parts taken so far, wherever it starts.
    pub fn bytes(&self) -> usize {
        if self.next == self.first { 0 } else { (self.next - self.first + ALIGNMENT) as usize }
    }
}

fn class_step(len: usize) -> usize {
    1 << (len.max(1).ilog2() + 1).saturating_sub(CLASS_BITS)
}

/// The length that a plan's tables are made for: `len`, rounded up by at most an eighth.
///
/// Tables do not grow steadily with the length, since tiles grow too. With a plan for each class of lengths, there
/// are few enough to find the largest.
pub fn planned_len(len: usize) -> usize {
    len.next_multiple_of(class_step(len))
}

/// The longest length up to `len` that ends a class.
pub fn class_end_below(len: usize) -> usize {
    len - len % class_step(len)
}

/// The lengths below `len` that end a class. Within one, the scratch only grows.
pub fn peak_lengths(len: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(1), |&end| Some(planned_len(end + 1))).take_while(move |&end| end < len.min(LONGEST))
}
