//! Ways to find the head of each row without sorting the rest. `kernels/topk/bound.cuh` explains what they share.

pub mod extract;
pub mod filter;
mod sample;
pub mod select;

use ordina_core::Rows;

/// The choices that a top-k's speed depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tuning {
    /// A bound misses only if its sample is this many tenths of a standard deviation off: about once in 100,000 rows.
    margin: u32,
    /// The network sorts rows up to this long about as fast as a block selects from them.
    longest_sorted: usize,
    /// Rows of up to this many bytes are left to one block even if others are idle, which saves a launch.
    longest_unshared: usize,
    /// With fewer items in all, the filter's three launches cost more than they save.
    filters_from: usize,
}

impl Tuning {
    pub const DEFAULT: Self =
        Self { margin: 45, longest_sorted: 1024, longest_unshared: 128 << 10, filters_from: 1 << 22 };

    /// For tests: short rows are cut into parts, and most bounds miss.
    pub const RECKLESS: Self = Self { margin: 3, longest_sorted: 100, longest_unshared: 0, filters_from: 0 };

    /// For tests: the filter takes all that it can.
    pub const FILTERING: Self = Self { longest_sorted: usize::MAX, filters_from: 0, ..Self::DEFAULT };
}

/// Mirrors `Source` in `kernels/topk/bound.cuh`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Source {
    first: u64,
    row_stride: i64,
    len: u64,
}

impl Source {
    /// The rows must be ones that this [`can_read`].
    fn new(rows: &Rows, len: usize) -> Self {
        let row_stride = rows.outer.even_stride(0).expect("they were repacked if need be") as i64;
        Self { first: rows.address.addr() as u64, row_stride, len: len as u64 }
    }
}

pub fn can_read(rows: &Rows) -> bool {
    rows.has_contiguous_rows() && rows.outer.even_stride(0).is_some()
}
