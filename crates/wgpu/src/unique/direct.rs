//! Unique integers without a sort: if their range is narrow, a table has a slot for each.

use ordina_core::{Grouping, Interval, KeyClass, Result, UniqueJob, UniqueLists};

use crate::compact::compaction;
use crate::plan::{Access, Arguments, Array, Kernel, Plan, kernel};
use crate::tuning::THREADS;

static RANGE: Kernel = kernel!("key", "unique/range");
static CLEAR: Kernel = kernel!("key", "unique/table", "unique/clear");
static TALLY: Kernel = kernel!("key", "unique/table", "unique/tally");
static FILLED: [Kernel; 2] = compaction!("key", "unique/table", "unique/filled");
static LOOK_UP: Kernel = kernel!("key", "unique/table", "unique/look_up");

const ITEMS: u32 = 8;

impl Plan<'_> {
    /// Writes the results and their `total`, but no padding, if the device finds that a table suits the keys. Returns how
    /// many keys are left to sort, which is all or none. That is absent if no table can suit them.
    pub(super) fn unique_by_table(&mut self, job: &UniqueJob, lists: &UniqueLists, total: &Array) -> Result<Array> {
        let (len, absent) = (job.len, &Array::default());
        let is_integer = matches!(job.key.class(), KeyClass::Signed | KeyClass::Unsigned);
        if !is_integer || job.grouping != Grouping::Sorted || job.width != 1 || len <= self.max_short_len() {
            return Ok(Array::default());
        }
        let (keys, choice) = (&self.given(&job.slices, len)?, &self.take(1, 16)?);
        let typed = Arguments::new().order(Interval::order(job.key));
        let (share, chunks) = self.tuning.chunks(1, len, (THREADS * ITEMS) as usize);
        let max_slots = len / (1 + usize::from(job.wants_index));
        self.scoped(|plan| {
            let (slots, ranges) = (&plan.take(len, 4)?, &plan.take(chunks, 16)?);
            let range = typed.clone().constant("ITEMS", ITEMS).param("keys", len).param("max_slots", max_slots);
            for (groups, [len, chunk_len], [keys, chunk_ranges, ranges, choice]) in [
                (chunks, [len, share], [keys, absent, ranges, absent]),
                (1, [chunks; 2], [absent, ranges, absent, choice]),
            ] {
                let range =
                    range.clone().input("keys", keys).input("chunk_ranges", chunk_ranges).output("ranges", ranges);
                plan.dispatch_groups(
                    &RANGE,
                    groups,
                    range.output("choice", choice).param("len", len).param("chunk_len", chunk_len),
                );
            }

            let table = typed.constant("HAS_FIRSTS", job.wants_index).input("choice", choice).param("share", share);
            let by_key = table.clone().input("keys", keys).constant("ITEMS", ITEMS).param("len", len);
            plan.dispatch_groups(&CLEAR, chunks, by_key.clone().output("slots", slots));
            plan.dispatch_groups(&TALLY, chunks, by_key.clone().array("slots", slots, Access::Atomic));

            let (size, index_bytes) = (lists.size, job.index.bytes());
            let filled = table
                .input("keys", absent)
                .array("slots", slots, Access::Update)
                .output("total", total)
                .param("size", size);
            let filled = filled
                .output("values", &plan.dense(Some(lists.values), job.key.bytes(), size)?)
                .output("index", &plan.dense(lists.index, index_bytes, size)?)
                .output("counts", &plan.dense(lists.counts, index_bytes, size)?);
            plan.compact(&FILLED, [1, max_slots], &choice.cast(4).skip(1), filled)?;
            let inverse = &plan.dense(job.inverse, index_bytes, len)?;
            if inverse.is_present() {
                plan.dispatch_groups(&LOOK_UP, chunks, by_key.input("slots", slots).output("inverse", inverse));
            }
            Ok(())
        })?;
        Ok(choice.cast(4))
    }
}
