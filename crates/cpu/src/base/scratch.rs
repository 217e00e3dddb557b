//! Allocations that may fail: one that holds all of a sort's scratch, or one for each column.

use std::alloc::{self, Layout};

use ordina_core::{Result, error};

use super::items::Column;

/// The alignment of every region.
pub(crate) const CACHE_LINE: usize = 64;

const HUGE_PAGE: usize = 2 << 20;

/// Blocks from this size up ask for huge pages. Below it, clearing a whole page would cost more than the faults saved.
const HUGE_BLOCK: usize = 2 * HUGE_PAGE;

/// Asks Linux to back a large allocation that is about to be filled with huge pages, wherever a whole one fits.
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
pub fn ask_for_huge_pages(start: *mut u8, bytes: usize) {
    if bytes >= HUGE_BLOCK {
        #[cfg(target_os = "linux")]
        // SAFETY: this advice changes no contents at any address, and a refusal does not matter.
        unsafe {
            let skipped = start.align_offset(HUGE_PAGE);
            libc::madvise(start.wrapping_add(skipped).cast(), bytes - skipped, libc::MADV_HUGEPAGE)
        };
    }
}

/// Hands out regions of a block that is yet to be allocated.
#[derive(Default)]
pub(crate) struct Regions {
    pub bytes: usize,
}

/// `len` items of `width` bytes, from `offset` in a block.
#[derive(Clone, Copy)]
pub(crate) struct Region {
    offset: usize,
    width: usize,
    pub len: usize,
}

impl Regions {
    /// An overflow saturates, and then fails to allocate.
    pub fn add(&mut self, len: usize, width: usize) -> Region {
        let offset = self.bytes;
        let end = offset.saturating_add(len.saturating_mul(width));
        self.bytes = end.checked_next_multiple_of(CACHE_LINE).unwrap_or(usize::MAX);
        Region { offset, width, len }
    }
}

impl Region {
    pub const EMPTY: Self = Self { offset: 0, width: 0, len: 0 };

    /// Its items, in the block that `memory` starts with.
    #[inline]
    pub fn within(self, memory: Column) -> Column {
        memory.region(self.offset, self.width, self.len)
    }
}

/// Uninitialised memory.
pub(crate) struct Scratch {
    allocation: *mut u8,
    layout: Layout,
    /// The bytes that were asked for, from an aligned address.
    memory: Column,
}

impl Scratch {
    pub fn new(bytes: usize) -> Result<Self> {
        Self::with_pages(bytes, bytes >= HUGE_BLOCK)
    }

    /// Memory of which little will be touched.
    pub fn sparse(bytes: usize) -> Result<Self> {
        Self::with_pages(bytes, false)
    }

    fn with_pages(bytes: usize, are_huge: bool) -> Result<Self> {
        // Aligning by hand keeps the allocator on its fast path, where it reuses pages that are already mapped.
        let alignment = if are_huge { HUGE_PAGE } else { CACHE_LINE };
        let layout = bytes
            .checked_add(alignment)
            .and_then(|size| Layout::array::<u8>(size).ok())
            .ok_or(error::out_of_memory(bytes))?;
        // SAFETY: the size is not zero.
        let allocation = unsafe { alloc::alloc(layout) };
        if allocation.is_null() {
            return Err(error::out_of_memory(layout.size()));
        }
        let start = allocation.map_addr(|address| address.next_multiple_of(alignment));
        if are_huge {
            ask_for_huge_pages(start, bytes);
        }
        Ok(Self { allocation, layout, memory: Column::new(start, 1, bytes) })
    }

    pub fn column(&self, region: Region) -> Column {
        region.within(self.memory)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // SAFETY: `new` allocated it with this layout.
        unsafe { alloc::dealloc(self.allocation, self.layout) };
    }
}

/// An uninitialised column that owns its memory.
pub(crate) struct Buffer {
    _memory: Scratch,
    pub column: Column,
}

// SAFETY: it owns its memory, which is reached only through the column.
unsafe impl Send for Buffer {}
// SAFETY: a shared buffer gives out only its column, whose accesses must each show that they do not race.
unsafe impl Sync for Buffer {}

impl Buffer {
    pub fn new(len: usize, width: usize) -> Result<Self> {
        let memory = Scratch::new(len.saturating_mul(width))?;
        Ok(Self { column: memory.memory.region(0, width, len), _memory: memory })
    }

    /// The column of `buffer`, or one without memory.
    pub fn column_of(buffer: &Option<Self>) -> Column {
        buffer.as_ref().map_or(Column::NONE, |buffer| buffer.column)
    }
}
