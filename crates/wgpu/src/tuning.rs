//! The shapes of the shaders' workgroups, chosen from a device's features and limits.

/// What a plan depends on, besides its job.
#[derive(Clone, Copy, Debug)]
pub struct Tuning {
    /// Whether shaders may use subgroups.
    pub has_subgroups: bool,
    /// The threads of a radix pass's scatter.
    pub scatter_threads: u32,
    /// The items that each thread of a radix pass holds.
    pub scatter_items: u32,
    /// The items that each thread holds in the sort of short lines.
    pub short_items: u32,
    /// The longest array whose runs are merged, in place of radix passes.
    pub max_merged_len: usize,
    /// The most chunks that an array is cut into. It bounds the tables of counts.
    pub max_chunks: usize,
    /// The widest slices that one thread compares.
    pub max_compared_by_thread: usize,
    /// The columns that each thread takes at a time, where a workgroup compares wider ones.
    pub compared_items: u32,
    /// The most bytes that a shader can see of a buffer.
    pub max_binding: usize,
    /// What the start of a binding must be a multiple of.
    pub binding_alignment: usize,
    /// The most workgroups along one dimension of a grid.
    pub max_grid_width: u32,
    /// The bits that a permutation keeps of each random word. A test keeps fewer, to make ties, which does change the result.
    pub word_bits: u32,
}

/// The threads of every shader but the radix pass's scatter. It is the most that WebGPU promises.
pub(crate) const THREADS: u32 = 256;

/// How many runs a dispatch merges into one.
pub(crate) const MERGED_RUNS: usize = 8;

impl Tuning {
    /// The best that is known for these limits.
    pub fn new(limits: &wgpu::Limits, has_subgroups: bool) -> Self {
        let is_roomy = limits.max_compute_workgroup_storage_size >= 32 << 10;
        // Shaders count bytes in 32 bits, and their positions may run a little past the end.
        let max_binding = limits.max_storage_buffer_binding_size.min(limits.max_buffer_size).min(1 << 31);
        let short_items = if is_roomy { 8 } else { 4 };
        Self {
            has_subgroups,
            // On an H100, 256 × 20 is as fast, 256 × 12 and 512 × 8 are 10% to 20% slower, and so is 128 × 24, which fits 16 KiB.
            scatter_threads: if is_roomy { 256 } else { 128 },
            scatter_items: if is_roomy { 16 } else { 24 },
            short_items,
            // What two rounds can merge.
            max_merged_len: (THREADS * short_items) as usize * MERGED_RUNS.pow(2),
            max_chunks: 1024,
            max_compared_by_thread: 4096,
            compared_items: 4,
            max_binding: max_binding as usize & !3,
            binding_alignment: limits.min_storage_buffer_offset_alignment as usize,
            max_grid_width: limits.max_compute_workgroups_per_dimension,
            word_bits: u32::BITS,
        }
    }

    /// The same, for this adapter's driver.
    pub(crate) fn for_adapter(self, adapter: &wgpu::AdapterInfo) -> Self {
        // Older releases of Mesa's driver for CPUs, such as 22.3, silently end a thread's loops after 65,535 rounds in all.
        // Their bindings hold 128 MiB, so only comparisons of slices get that far. With these, three slices that fill a
        // binding take the most rounds, 44,000.
        match adapter.name.starts_with("llvmpipe") {
            true => Self { max_compared_by_thread: 256, compared_items: 8, ..self },
            false => self,
        }
    }

    /// The lengths at which a sort's plan changes, for tests.
    pub fn thresholds(&self) -> Vec<usize> {
        let (slots, tile) = ((THREADS * self.short_items) as usize, self.tile_len());
        vec![slots / 2, slots, tile, slots * MERGED_RUNS, self.max_merged_len, 2 * self.max_chunks * tile]
    }

    /// The items that a workgroup of the scatter takes.
    pub(crate) fn tile_len(&self) -> usize {
        (self.scatter_threads * self.scatter_items) as usize
    }

    /// The width and the height of a grid of at least so many workgroups.
    pub(crate) fn grid(&self, groups: usize) -> [usize; 2] {
        let height = groups.div_ceil(self.max_grid_width as usize);
        [groups.div_ceil(height), height]
    }

    /// How a row of `len` items is cut, if there are so many rows: the chunks' length, which is a multiple of `tile`, and
    /// their number.
    pub(crate) fn chunks(&self, rows: usize, len: usize, tile: usize) -> (usize, usize) {
        let chunk_len = len.div_ceil((self.max_chunks / rows).max(1)).max(1).next_multiple_of(tile);
        (chunk_len, len.div_ceil(chunk_len).max(1))
    }
}
