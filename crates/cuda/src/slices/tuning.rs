//! The tuning table of unique and lexsort. Gains are measured as in [`crate::sort::Tuning`]'s file.

use crate::runtime::Properties;

/// All the choices that their speed depends on, besides their sorts'. None of them changes a result.
#[derive(Clone, Copy, Debug)]
pub struct Tuning {
    pub(crate) device: Properties,
    /// Up to this many keys, a sort takes little longer than the launches that would choose a table. On 2^26 keys below
    /// 2^20, tables gain 3.6×, of which counting in pages gives 1.7×.
    pub(crate) tables_after: usize,
    /// So much of a table stays in L2.
    pub(crate) cached_table_bytes: usize,
    /// The keys that are sketched first. Half as many distinct ones would fill L2.
    pub(crate) early_len: usize,
    /// The most slots of a direct table that a block counts at once, as a power of two.
    pub(crate) page_bits: u32,
    /// A hash table pays if each key has this many copies. With 1,000 copies it gains 2.5×.
    pub(crate) copies_for_hashing: usize,
    /// An inverse of up to this many items is scattered to its places at once. At 2^26, going through windows gains
    /// 1.9×.
    pub(crate) windows_after: usize,
    pub(crate) max_fan_bits: u32,
    /// Up to this many slices, merging all their ties is quicker than launching further rounds. Those gain 8× on a
    /// lexsort of 2^22 rows whose first key has 16 values.
    pub(crate) rounds_after: usize,
    /// Another round pays once one slice in this many is out of order.
    pub(crate) slices_per_inversion: usize,
    /// A lexsort compares every row with every other if that comes to no more items than this. That gains 1.3× on 2,000
    /// rows of three keys.
    pub(crate) max_ranked_items: usize,
    pub(crate) has_wide_positions: bool,
    pub(crate) collides: bool,
}

impl Tuning {
    /// One thread of `spread` keeps each window.
    pub(crate) const MAX_FAN_BITS: u32 = 9;

    /// The best tuning known for this device.
    pub fn new(device: &Properties) -> Self {
        Self {
            device: *device,
            tables_after: 1 << 20,
            cached_table_bytes: 32 << 20,
            early_len: 1 << 21,
            page_bits: u16::BITS,
            copies_for_hashing: 8,
            windows_after: 1 << 19,
            max_fan_bits: Self::MAX_FAN_BITS,
            rounds_after: 1 << 14,
            slices_per_inversion: 64,
            max_ranked_items: device.multiprocessors as usize * (1 << 18),
            has_wide_positions: false,
            collides: false,
        }
    }

    /// Tunings that force each path on short inputs, for tests. The first is the default.
    pub fn variants(device: &Properties) -> Vec<(&'static str, Self)> {
        let default = Self::new(device);
        let eager = Self {
            tables_after: 0,
            windows_after: 0,
            max_fan_bits: 1,
            rounds_after: 0,
            max_ranked_items: 0,
            early_len: 1000,
            ..default
        };
        let tables = Self { tables_after: 0, copies_for_hashing: 0, ..default };
        vec![
            ("default", default),
            ("tables", tables),
            ("scattered", Self { early_len: 3, page_bits: 7, ..tables }),
            ("colliding", Self { collides: true, ..tables }),
            ("sorted", Self { tables_after: usize::MAX, slices_per_inversion: usize::MAX, ..eager }),
            ("merged", Self { rounds_after: usize::MAX, max_ranked_items: 0, ..default }),
            ("wide_positions", Self { has_wide_positions: true, ..eager }),
            ("turing", Self { device: device.as_turing(), ..eager }),
        ]
    }

    /// The numbers of slices after which other kernels run, ascending.
    pub fn thresholds(&self) -> Vec<usize> {
        let mut lengths = vec![self.rounds_after, self.tables_after, self.early_len, self.windows_after];
        lengths.retain(|&len| len < usize::MAX);
        lengths.sort_unstable();
        lengths.dedup();
        lengths
    }

    /// The most rounds of sorting that `len` slices of this many bits get. A later one takes at least 32 more.
    pub(crate) fn rounds(&self, len: usize, bits: usize) -> usize {
        if len > self.rounds_after { 1 + bits.saturating_sub(64).div_ceil(32) } else { 1 }
    }
}
