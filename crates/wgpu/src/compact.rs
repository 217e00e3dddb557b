//! Stable compaction, on which the partition, unique and the selections are built. It takes three dispatches: each chunk's
//! members are counted, the counts are summed, and each item learns its rank. So no workgroup waits for another.

use ordina_core::Result;

use crate::plan::{Arguments, Array, Kernel, Plan};
use crate::tuning::THREADS;

/// Each thread's items of a tile. A half word has a bit for each.
pub(crate) const ITEMS: u32 = 16;
pub(crate) const TILE: usize = (THREADS * ITEMS) as usize;

/// The two kernels of a compaction, from the files that define its `classify`, `emit` and `end_row`.
macro_rules! compaction {
    ($($file:literal),+) => {
        [$crate::plan::kernel!($($file,)+ "compact/classes", "compact/count"), $crate::plan::kernel!($($file,)+ "compact/classes", "compact/rank", "compact/emit")]
    };
}
pub(crate) use compaction;

impl Plan<'_> {
    /// Compacts each of `rows` rows of `len` items, or of as many as `live` says if it is present. If that is none, it emits
    /// nothing at all.
    pub(crate) fn compact(
        &mut self,
        [count, emit]: &'static [Kernel; 2],
        [rows, len]: [usize; 2],
        live: &Array,
        arguments: Arguments,
    ) -> Result<()> {
        let (chunk_len, per_row) = self.tuning.chunks(rows, len, TILE);
        let chunks = rows * per_row;
        let arguments = arguments
            .constant("ITEMS", ITEMS)
            .input("live", live)
            .param("len", len)
            .param("chunk_len", chunk_len)
            .param("chunks_per_row", per_row)
            .param("chunks", chunks);
        self.scoped(|plan| {
            let table = &plan.take(2 * (chunks + 1), 4)?;
            plan.dispatch_groups(count, chunks, arguments.clone().without_outputs().output("table", table));
            plan.scan(table, chunks, 2);
            plan.dispatch_groups(emit, chunks, arguments.input("table", table));
            Ok(())
        })
    }
}
