//! Sorting whole slices, which is what `lexsort` and `unique` share.

use ordina_core::{Dim, LexsortJob, Order, Result, Rows};

use crate::plan::{Arguments, Array, Kernel, Plan, kernel};
use crate::sort::{Columns, Lines, Sort};

static MERGE: Kernel = kernel!("key", "slices/differ", "slices/by_thread", "slices/merge");
static MERGE_WIDE: Kernel = kernel!("key", "slices/differ", "slices/by_workgroup", "slices/merge");

/// Wider slices are merged, which reads each only as far as it ties with another.
const MAX_SORTED_COLUMNS: usize = 8;

impl Plan<'_> {
    pub(crate) fn lexsort(&mut self, job: &LexsortJob) -> Result<()> {
        let column = |column: &ordina_core::Column| {
            let along = Dim { len: job.len, stride: column.stride };
            Ok((self.line(column.address, column.order.key().bytes(), along)?, column.order))
        };
        let columns = job.columns.iter().map(column).collect::<Result<Vec<_>>>()?;
        self.sort_by_columns(columns, job.len, &self.dense(Some(job.indices), job.index.bytes(), job.len)?)
    }

    /// Sorts by each column in turn, ending with the first.
    fn sort_by_columns(&mut self, columns: Vec<(Array, Order)>, len: usize, positions: &Array) -> Result<()> {
        columns.into_iter().rev().enumerate().try_for_each(|(turn, (column, order))| {
            self.scoped(|plan| {
                let keys = plan.take(len, column.item_bytes)?;
                let output = Columns { keys, values: positions.clone() };
                let input = if turn == 0 {
                    Columns { keys: column, values: Array::default() }
                } else {
                    plan.gather([&column, positions, &output.keys], len, 1);
                    output.clone()
                };
                plan.sort(&Sort { order, lines: Lines::Rows(len), len, input, output })
            })
        })
    }

    /// Returns the positions of `len` slices of `width` items in sorted order, or the absent array if that is theirs.
    pub(crate) fn sort_slices(&mut self, slices: &Rows, [len, width]: [usize; 2], order: Order) -> Result<Array> {
        if len < 2 || width == 0 {
            return Ok(Array::default());
        }
        let positions = self.take(len, 4)?;
        if width <= MAX_SORTED_COLUMNS {
            let column = |at| {
                let address = slices.address.wrapping_offset(slices.inner.offset(at));
                Ok((self.given(&Rows { address, inner: Default::default(), ..slices.clone() }, len)?, order))
            };
            let columns = (0..width).map(column).collect::<Result<_>>()?;
            return self.sort_by_columns(columns, len, &positions).map(|()| positions);
        }
        self.scoped(|plan| {
            let (slices, spare, mut from) =
                (plan.given(slices, len.saturating_mul(width))?, plan.take(len, 4)?, Array::default());
            let rounds = len.next_power_of_two().ilog2();
            for round in 0..rounds {
                let to = if (rounds - round) % 2 == 1 { &positions } else { &spare };
                let arguments =
                    Arguments::new().order(order).input("slices", &slices).input("order", &from).output("merged", to);
                let arguments = arguments.param("equal_nan", true).param("width", width).param("run", 1usize << round);
                if width > plan.tuning.max_compared_by_thread {
                    let arguments = arguments.constant("ITEMS", plan.tuning.compared_items);
                    plan.dispatch_groups(&MERGE_WIDE, len, arguments.param("len", len));
                } else {
                    plan.dispatch_items(&MERGE, len, arguments);
                }
                from = to.clone();
            }
            Ok(())
        })?;
        Ok(positions)
    }
}
