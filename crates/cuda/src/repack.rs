//! Copies between strided arrays and dense ones. `kernels/repack.cu` explains them.

use ordina_core::{Dim, KeyType, Rows};

use crate::runtime::KernelSource;
use crate::source::{Tile, address_bits, alignment, kernel_file, source};

pub const FILE: (&str, &str) = ("repack", kernel_file!("repack.cu"));

/// Each has at least two items, and no sort has more than 2^44 in all.
const MOST_DIMS: usize = 44;
const FEWEST_COLUMN_BITS: u32 = 2;
/// A tile is this many columns wide, unless the rows are shorter or too few to fill it.
const COLUMN_BITS: u32 = 6;

/// Mirrors `Repack` in `kernels/repack.cu`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Repack {
    strided: u64,
    dense: u64,
    rows: u64,
    len: u64,
    pitch: u64,
    item_stride: i64,
    row_bits: u32,
    column_bits: u32,
    is_across: u32,
    dims: u32,
    outer: [[i64; 2]; MOST_DIMS],
}

/// What a repacking kernel is compiled for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Form {
    /// Of the dense side.
    pub item_bytes: usize,
    pub alignment: usize,
    /// It reads the strided side, rather than writing it.
    pub gathers: bool,
    /// It turns 32-bit indices into 64-bit ones.
    pub widens: bool,
}

impl Form {
    pub fn tile(self) -> Tile {
        Tile::new(256, if self.item_bytes <= 4 { 16 } else { 8 }, 4)
    }

    pub fn source(self, feature_level: u32) -> KernelSource {
        let defines = [
            ("VALUE_BYTES", self.item_bytes),
            ("VALUE_ALIGNMENT", self.alignment),
            ("READS_INPUT", self.gathers.into()),
            ("WIDENS", self.widens.into()),
            ("POSITION_BYTES", 4),
            ("INDEX_BYTES", 0),
        ];
        source(FILE, self.tile(), 0, KeyType::U32, feature_level, &defines)
    }
}

/// One copy between an array and its stand-in.
pub struct Transfer {
    pub form: Form,
    strided: Rows,
    dense: u64,
    /// The length of the stand-in's rows, if the array has only their heads.
    pitch: Option<usize>,
}

impl Transfer {
    pub fn new(strided: &Rows, dense: &Rows, gathers: bool) -> Self {
        let (item_bytes, widens) = (dense.item_bytes, strided.item_bytes != dense.item_bytes);
        let alignment = alignment(address_bits(strided) | dense.address.addr(), item_bytes);
        let form = Form { item_bytes, alignment, gathers, widens };
        Self { form, strided: strided.clone(), dense: dense.address.addr() as u64, pitch: None }
    }

    /// The same for the start of each of the stand-in's rows, which have `len` items.
    pub fn of_heads(self, len: usize) -> Self {
        Self { pitch: Some(len), ..self }
    }

    /// The number of blocks and the argument, for arrays of this many items. The kernel touches only those two.
    pub fn launch(&self, items: usize) -> (usize, Repack) {
        // Only the order of the items matters here, so any axis but the last counts as one that leads from row to row.
        let mut dims = self.strided.outer.as_slice().iter().chain(self.strided.inner.as_slice()).rev();
        let has_single_heads = self.pitch.is_some() && self.strided.inner.as_slice().is_empty();
        let last = if has_single_heads { None } else { dims.next().copied() };
        let Dim { len, stride } = last.unwrap_or(Dim { len: 1, stride: 0 });
        let (mut outer, rows) = ([[0; 2]; MOST_DIMS], items / len);
        let dims = outer.iter_mut().zip(dims).map(|(to, dim)| *to = [dim.len as i64, dim.stride as i64]).count();

        let (bits, tile_bits) = (|len: usize| len.next_power_of_two().ilog2(), self.form.tile().capacity().ilog2());
        let column_bits = tile_bits.saturating_sub(bits(rows)).max(COLUMN_BITS).min(bits(len)).max(FEWEST_COLUMN_BITS);
        let row_bits = tile_bits - column_bits;
        let repack = Repack {
            strided: self.strided.address.addr() as u64,
            dense: self.dense,
            rows: rows as u64,
            len: len as u64,
            pitch: self.pitch.unwrap_or(len) as u64,
            item_stride: stride as i64,
            row_bits,
            column_bits,
            is_across: (dims > 0 && outer[0][1].unsigned_abs() < stride.unsigned_abs() as u64).into(),
            dims: dims as u32,
            outer,
        };
        (rows.div_ceil(1 << row_bits) * len.div_ceil(1 << column_bits), repack)
    }
}
