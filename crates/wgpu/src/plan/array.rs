//! Arrays as shaders see them.

use ordina_core::{Dim, Dims};

/// The memory that an array is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Memory {
    /// The caller's region with this number.
    Given(usize),
    /// The plan's scratch buffer with this number.
    Scratch(usize),
}

/// Items in row-major order, with any strides. An array with no memory is absent: it reads as zeros, and ignores writes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Array {
    pub(super) memory: Option<Memory>,
    /// Of the first item, in bytes from the start of the binding.
    pub(super) offset: usize,
    pub item_bytes: usize,
    pub(super) dims: Dims,
    /// The items at the start that are left out.
    pub(super) skipped: usize,
}

impl Array {
    pub fn is_present(&self) -> bool {
        self.memory.is_some()
    }

    /// Without its first items.
    pub fn skip(&self, items: usize) -> Self {
        Self { skipped: self.skipped + items, ..self.clone() }
    }

    /// The same dense memory as items of another size.
    pub fn cast(&self, item_bytes: usize) -> Self {
        Self { item_bytes, ..self.clone() }.column(0, 1)
    }

    /// One column of a dense array whose rows have `width` items.
    pub fn column(&self, column: usize, width: usize) -> Self {
        // The length of the slowest axis is never used.
        let dims = Dims::from_iter([Dim { len: usize::MAX, stride: (width * self.item_bytes) as isize }]);
        Self { offset: self.offset + column * self.item_bytes, dims, ..self.clone() }
    }

    /// The widest access, up to their size, that the items' addresses allow.
    pub(super) fn granule(&self) -> usize {
        let bits =
            self.dims.as_slice().iter().fold(self.offset | self.item_bytes, |bits, dim| bits | dim.stride as usize);
        1 << bits.trailing_zeros()
    }
}
