//! Unique: a sort puts equal slices side by side, and a compaction finds where each group of them starts.

mod direct;

use ordina_core::{Grouping, Interval, Result, UniqueJob, UniqueLists};

use crate::compact::compaction;
use crate::plan::{Arguments, Array, Kernel, Plan, kernel};
use crate::sort::{Columns, Lines, Sort, order_of_positions};
use crate::tuning::THREADS;

static HEADS: [Kernel; 2] = compaction!("key", "slices/differ", "slices/by_thread", "unique/groups", "unique/heads");
static CHANGES: Kernel = kernel!("key", "slices/differ", "slices/by_workgroup", "unique/groups", "unique/changes");
static INVERT: Kernel = kernel!("unique/invert");
static LISTS: Kernel = kernel!("unique/groups", "unique/lists");

impl Plan<'_> {
    pub(crate) fn unique(&mut self, job: &UniqueJob, lists: &UniqueLists) -> Result<()> {
        let (len, index_bytes, is_by_first) = (job.len, job.index.bytes(), job.grouping == Grouping::FirstSeen);
        // Slices that have no items take no bytes, however many they are.
        self.check_size("items", len)?;
        let total = &self.take(1, 4)?;
        let unsorted = &self.unique_by_table(job, lists, total)?;
        let (grouped, starts) = (self.grouped(job, unsorted)?, &self.take(len, 4)?);
        let firsts = self.take(if is_by_first { len } else { 0 }, 4)?;
        let inverse = &self.dense(job.inverse, index_bytes, len)?;
        let compared = grouped.clone().order(Interval::order(job.key)).param("equal_nan", job.equal_nan);
        let changes = &self.take(if job.width > self.tuning.max_compared_by_thread { len } else { 0 }, 4)?;
        if changes.is_present() {
            let compared = compared.clone().constant("ITEMS", self.tuning.compared_items);
            self.dispatch_groups(&CHANGES, len, compared.output("changes", changes).param("len", len));
        }
        let heads = compared.input("changes", changes).output("total", total);
        self.compact(
            &HEADS,
            [1, len],
            unsorted,
            heads.output("starts", starts).output("firsts", &firsts).output("inverse", inverse),
        )?;
        let groups = &if is_by_first { self.by_first_position(firsts, len, total, inverse)? } else { Array::default() };

        let (size, absent) = (lists.size, &Array::default());
        let common = grouped
            .input("unsorted", unsorted)
            .input("total", total)
            .input("starts", starts)
            .input("groups", groups)
            .param("slice_count", len)
            .param("size", size.max(1));
        let common = common.param("is_padded", lists.fill.is_some()).wide_param("fill", lists.fill.unwrap_or(0));
        let write = |plan: &mut Self, [items, trailing]: [usize; 2], outputs: [&Array; 4]| {
            let named = ["values", "index", "counts", "length"].into_iter().zip(outputs);
            let arguments = named.fold(common.clone(), |arguments, (name, array)| arguments.output(name, array));
            let groups = items.div_ceil(THREADS as usize).max(1);
            plan.dispatch_groups(&LISTS, groups, arguments.param("len", items).param("trailing", trailing));
        };
        // Together they would need more bindings than WebGPU promises.
        let values = &self.dense(Some(lists.values), job.key.bytes(), size * job.width)?;
        let length = &self.dense(lists.length, index_bytes, 1)?;
        write(self, [size * job.width, job.trailing], [values, absent, absent, length]);
        let (index, counts) =
            (&self.dense(lists.index, index_bytes, size)?, &self.dense(lists.counts, index_bytes, size)?);
        if index.is_present() || counts.is_present() {
            write(self, [size, 1], [absent, index, counts, absent]);
        }
        Ok(())
    }

    /// Puts equal slices side by side, and returns what `unique/groups.wgsl` needs.
    fn grouped(&mut self, job: &UniqueJob, unsorted: &Array) -> Result<Arguments> {
        let (len, order, is_sorted) = (job.len, Interval::order(job.key), job.grouping != Grouping::Consecutive);
        let mut slices = self.given(&job.slices, len.saturating_mul(job.width))?;
        let is_reordered = is_sorted && job.width == 1;
        let positions = if is_reordered {
            let needs_positions = job.wants_index || job.inverse.is_some() || job.grouping == Grouping::FirstSeen;
            let output = Columns {
                keys: self.take(len, job.key.bytes())?,
                values: self.take(len, if needs_positions { 4 } else { 0 })?,
            };
            let input = Columns { keys: std::mem::replace(&mut slices, output.keys.clone()), values: Array::default() };
            let lines = if unsorted.is_present() { Lines::Prefix(unsorted.clone()) } else { Lines::Rows(len) };
            self.sort(&Sort { order, lines, len, input, output: output.clone() })?;
            output.values
        } else if is_sorted {
            self.sort_slices(&job.slices, [len, job.width], order)?
        } else {
            Array::default()
        };
        let arguments = Arguments::new().input("slices", &slices).input("order", &positions);
        Ok(arguments.constant("IS_REORDERED", is_reordered).param("width", job.width))
    }

    /// Returns the groups in the order of their first positions, and renumbers the inverse so.
    fn by_first_position(&mut self, firsts: Array, len: usize, total: &Array, inverse: &Array) -> Result<Array> {
        let groups = self.take(len, 4)?;
        let input = Columns { keys: firsts.clone(), values: Array::default() };
        let output = Columns { keys: firsts.clone(), values: groups.clone() };
        self.sort(&Sort {
            order: order_of_positions(len, 4),
            lines: Lines::Prefix(total.clone()),
            len,
            input,
            output,
        })?;
        if inverse.is_present() {
            let results = &firsts;
            self.dispatch_items(
                &INVERT,
                len,
                Arguments::new().input("total", total).input("groups", &groups).output("results", results),
            );
            self.gather([results, inverse, inverse], len, 1);
        }
        Ok(groups)
    }
}
