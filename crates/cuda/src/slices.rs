//! Sorting whole slices, which is what `lexsort` and `unique` share. `kernels/slices/slices.cuh` explains it.

pub(crate) mod argument;
pub(crate) mod header;
pub(crate) mod lexsort;
pub(crate) mod rounds;
mod tuning;

use ordina_core::KeyType;
pub use tuning::Tuning;

use crate::launch::{Entry, Kernel, Tile};
use crate::runtime::Properties;

/// The types that the kernels of a unique or a lexsort are compiled for.
#[derive(Clone, Copy)]
pub(crate) struct Types {
    /// Of the slices' items, or `None` if each column has its own.
    pub item: Option<KeyType>,
    /// Of the keys that are grouped: the items, or slices once they are packed.
    pub key: KeyType,
    pub position_bytes: usize,
    pub device: Properties,
}

impl Types {
    /// A kernel that reads keys of type `key`. One that reads none takes `U64`, and is then shared between types.
    pub fn kernel<A>(&self, entry: &'static Entry<A>, tile: Tile, key: KeyType) -> Kernel<A> {
        self.with_macros(entry.kernel(tile.within(&self.device), key), false)
    }

    /// A kernel that reads the slices' items.
    pub fn on_items<A>(&self, entry: &'static Entry<A>, tile: Tile) -> Kernel<A> {
        let kernel = entry.kernel(tile.within(&self.device), self.item.unwrap_or(KeyType::U64));
        self.with_macros(kernel, self.item.is_none())
    }

    fn with_macros<A>(&self, kernel: Kernel<A>, is_mixed: bool) -> Kernel<A> {
        let (is_mixed, position_bytes) = (is_mixed.into(), self.position_bytes);
        kernel.with([
            ("IS_MIXED", is_mixed),
            ("POSITION_BYTES", position_bytes),
            ("VALUE_BYTES", 0),
            ("INDEX_BYTES", 0),
        ])
    }

    /// For a kernel whose threads hold positions. Wide ones take twice the registers and shared memory.
    pub fn holding_positions(&self, tile: Tile) -> Tile {
        Tile { items: tile.items * size_of::<u32>() / self.position_bytes, ..tile }
    }
}
