//! Scratch memory. Each method's plan takes its parts in one computation, which gives their total size too.

use ordina_core::{Result, SortShape, error};

const ALIGNMENT: u64 = 256;
/// No device has this much memory. Below it, no size in a plan can overflow.
pub const MAX_BYTES: usize = 1 << 44;

/// Hands out consecutive, aligned parts of the scratch.
#[derive(Clone)]
pub struct Carver {
    first: u64,
    next: u64,
}

impl Carver {
    pub fn for_sort(shape: &SortShape, address: u64) -> Result<Self> {
        Self::new(shape.len, shape.order.key().bytes(), address)
    }

    /// For a job of `len` items. It starts at `address`, which may have any alignment.
    pub fn new(len: usize, item_bytes: usize, address: u64) -> Result<Self> {
        let bytes = len.saturating_mul(item_bytes);
        if bytes > MAX_BYTES {
            return Err(error::out_of_memory(bytes));
        }
        let first = address.next_multiple_of(ALIGNMENT);
        Ok(Self { first, next: first })
    }

    pub fn take(&mut self, bytes: usize) -> u64 {
        let end = (self.next + bytes as u64).next_multiple_of(ALIGNMENT);
        std::mem::replace(&mut self.next, end)
    }

    /// Moves on past the parts of `other`, a clone whose parts are not in use while this one's are.
    pub fn include(&mut self, other: &Self) {
        self.next = self.next.max(other.next);
    }

    /// The size of a scratch that holds the parts taken so far, wherever it starts.
    pub fn bytes(&self) -> usize {
        if self.next == self.first { 0 } else { (self.next - self.first + ALIGNMENT) as usize }
    }
}
