//! The kernels' arguments and their state. `kernels/slices/groups.cuh` documents the structs.

use crate::launch::argument::{LookBack, mirrored};
use crate::launch::order::Order;

pub const MAX_ROUNDS: usize = 12;
pub const SKETCH_LEN: usize = 512;
pub const PAGES: usize = 512;
/// The size of `ColumnRange` in `kernels/slices/slices.cuh`.
pub const RANGE_BYTES: usize = 48;

mirrored! {
    #[repr(align(16))]
    pub struct DeviceLen {
        start: u64,
        len: u64,
        narrow_start: u32,
        narrow_len: u32,
    }

    struct KeyRange {
        inverted_least: u64,
        greatest: u64,
    }

    /// The host needs only its size and its fields' offsets.
    pub struct State {
        pub sorts: [DeviceLen; MAX_ROUNDS],
        pub reordering: DeviceLen,
        before_page: [u64; PAGES],
        pub groups: u64,
        ranges: [KeyRange; 3],
        inverted_least: u64,
        pub keys_are_prefixes: u64,
        pub inversions: u64,
        max_tie_len: u64,
        inverted_first_sharers: [u64; 2],
        method: u32,
        slots: u32,
        is_scattered: u32,
        whole_columns: u32,
        bits_taken: [u32; MAX_ROUNDS],
        first_column: u32,
        merge_tickets: u32,
        merges_done: u32,
        early_sketch: [u32; SKETCH_LEN],
        late_sketch: [u32; SKETCH_LEN],
    }

    #[derive(Default)]
    pub struct Table {
        pub images: u64,
        pub counts: u64,
        pub inverted_firsts: u64,
        pub slot_of_key: u64,
        pub scattered: u64,
        pub page_starts: u64,
        pub multiplier: u64,
        pub max_direct: u32,
        pub max_cached: u32,
        pub max_hashed: u32,
        pub max_slots: u32,
        pub early_len: u32,
        pub max_early: u32,
        pub only_presence: u32,
        pub collides: u32,
        pub page_bits: u32,
        pub sketches_rest: u32,
        pub scatters_slots: u32,
    }

    #[derive(Default)]
    pub struct Groups {
        pub marks: u64,
        pub counted: u64,
        pub list: u64,
    }

    #[derive(Default)]
    pub struct Reordering {
        pub labels: u64,
        pub group_of_rank: u64,
        pub rank_of_group: u64,
    }

    #[derive(Default)]
    pub struct Results {
        pub values: u64,
        pub index: u64,
        pub counts: u64,
        pub length: u64,
        pub inverse: u64,
        pub sources: u64,
        pub unpacked: u64,
        pub size: u64,
        pub fill: u64,
        pub pads: u32,
        pub number_bytes: u32,
        pub item_bytes: u32,
        pub trailing: u32,
    }

    #[derive(Default)]
    pub struct Windows {
        pub from: u64,
        pub to: u64,
        pub filled: u64,
        pub bits: u32,
    }

    #[derive(Default)]
    pub struct Slices {
        pub address: u64,
        pub row_stride: i64,
        pub column_stride: i64,
        pub flip: u64,
        pub columns: u64,
        pub ranges: u64,
        pub inverted: u64,
        pub unsorted_ties: u64,
        pub spare_order: u64,
        pub width: u64,
        pub max_merged: u64,
        pub measured: u32,
        pub round: u32,
        pub columns_per_block: u32,
        pub rows_per_warp: u32,
        pub compares_by_warp: u32,
        pub separates_nans: u32,
        pub has_integers: u32,
    }

    #[derive(Default)]
    pub struct GroupArgs {
        pub order: Order,
        pub state: u64,
        pub run_if: u64,
        pub len: u64,
        pub keys: u64,
        pub sorted_keys: u64,
        pub positions: u64,
        pub table: Table,
        pub groups: Groups,
        pub chain: LookBack,
        pub reordering: Reordering,
        pub results: Results,
        pub windows: Windows,
        pub slices: Slices,
        pub separates_nans: u32,
        pub is_first_seen: u32,
        pub are_marks_set: u32,
        pub numbering_emits: u32,
    }
}

impl Table {
    pub fn slots(&self) -> usize {
        self.max_direct.max(self.max_slots) as usize
    }
}

impl GroupArgs {
    /// The address of a field of the state.
    pub fn field(&self, offset: usize) -> u64 {
        self.state + offset as u64
    }

    /// Keys of up to 16 bits always get a table, unless NaNs are to be parted.
    pub fn is_table_certain(&self) -> bool {
        self.table.slots() > 0 && self.order.mask <= u16::MAX.into() && self.separates_nans == 0
    }

    pub fn max_groups(&self) -> usize {
        if self.is_table_certain() { self.table.slots().min(self.len as usize) } else { self.len as usize }
    }

    /// For the numbering that follows a comparison.
    pub fn compared(self) -> Self {
        Self { are_marks_set: 1, ..self }
    }

    pub fn only_if(self, run_if: u64) -> Self {
        Self { run_if, ..self }
    }
}

mirrored! {
    #[derive(Default)]
    pub struct Column {
        pub address: u64,
        pub stride: i64,
        pub flip: u64,
        pub infinity: u64,
        pub bytes: u32,
        pub is_bool: u32,
    }
}

pub const DESCRIBED: usize = 32;

mirrored! {
    #[derive(Default)]
    pub struct Description {
        pub table: u64,
        pub count: u32,
        pub columns: [Column; DESCRIBED],
    }

    pub struct Gather {
        pub args: GroupArgs,
        pub values: u64,
        pub trailing: u64,
        pub has_vectors: u32,
    }
}
