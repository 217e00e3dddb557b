//! The sort of one line that is too long for a workgroup, but so short that the dispatches of radix passes would cost more
//! than their work. Its runs are sorted as short rows, and then merged several at a time.

use ordina_core::Result;

use super::{Columns, Lines, Sort};
use crate::plan::{Kernel, Plan, kernel};
use crate::tuning::MERGED_RUNS;

static MERGE: Kernel = kernel!("key", "sort/merge");

impl Plan<'_> {
    /// Two radix passes take no more dispatches than this does.
    pub(super) fn merges(&self, sort: &Sort) -> bool {
        sort.len <= self.tuning.max_merged_len && sort.order.bits() > 16
    }

    pub(super) fn sort_by_merging(&mut self, sort: &Sort) -> Result<()> {
        let Sort { order, len, ref input, ref output, .. } = *sort;
        let spare = |plan: &mut Self| -> Result<_> {
            let (keys, values) = (plan.take(len, input.keys.item_bytes)?, plan.take(len, sort.payload_bytes())?);
            Ok(Columns { keys, values })
        };
        let (mut run, mut from) = (self.max_short_len(), spare(self)?);
        let runs = Sort { order, lines: Lines::Rows(run), len, input: input.clone(), output: from.clone() };
        self.sort_short_rows(&runs, run, 0..run);
        while run < len {
            let to = if run * MERGED_RUNS < len { spare(self)? } else { output.clone() };
            let arguments = sort.moving(&from, &to).constant("ITEMS", MERGED_RUNS as u32).param("run", run);
            self.dispatch_items(&MERGE, len, arguments.param("has_indices", !input.values.is_present()));
            (run, from) = (run * MERGED_RUNS, to);
        }
        Ok(())
    }
}
