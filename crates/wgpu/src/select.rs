//! Top-k and `kth`. Short rows are sorted, and only the wanted columns written. In a long row a radix select finds the
//! k-th key, from its highest byte down, and a compaction then takes it or all up to it.
//!
//! A small k reads most of the row only once: its top k are in the k groups of neighbours that have the best keys.

use std::ops::Range;

use ordina_core::{Extent, Interval, KeyType, Order, Parameter, Ranks, Result, SelectJob, Selection, TopK, error};

use crate::compact::{self, compaction};
use crate::plan::{Arguments, Array, Kernel, Plan, kernel};
use crate::sort::{Columns, Lines, Sort, order_of_positions};

static BESTS: Kernel = kernel!("key", "select/bests");
static COUNT: Kernel = kernel!("key", "select/row", "select/count_digits", "select/count");
static PICK: Kernel = kernel!("select/pick_digit", "select/pick");
static WINNERS: [Kernel; 2] = compaction!("key", "select/row", "select/winners");
/// With subgroups, NVIDIA's driver 580 loses the count of ties from one tile to the next, where lavapipe does not.
static WHOLE: Kernel = Kernel {
    uses_subgroups: false,
    ..kernel!(
        "key",
        "select/row",
        "select/count_digits",
        "select/pick_digit",
        "select/winners",
        "compact/classes",
        "compact/rank",
        "select/whole"
    )
};

/// One workgroup adds up the counts of a row's chunks, so they are long.
const MIN_CHUNK_LEN: usize = 16384;
/// Mirrors `SHARERS` in `select/bests.wgsl`. Each of those threads reads as many keys at once.
const SHARERS: u32 = 8;
/// Shorter groups would make their bests a large part of the input.
const MIN_GROUP_LEN: usize = (SHARERS * SHARERS) as usize;
/// For more positions than this, one sort reads less than a selection of each.
const MAX_POSITIONS: usize = 2;

/// Rows to select from.
struct Candidates {
    order: Order,
    keys: Array,
    rows: usize,
    len: usize,
}

impl Plan<'_> {
    pub(crate) fn select(&mut self, job: &SelectJob) -> Result<()> {
        match &job.selection {
            Selection::TopK(top @ TopK { extent: Extent::Whole, .. }) => self.top_k(job, top),
            Selection::Ranks(ranks @ Ranks { targets: Parameter::Known(positions), quantile: None, .. }) => {
                self.kth(job, ranks, positions)
            }
            _ => Err(error::unsupported("that selection on wgpu")),
        }
    }

    fn top_k(&mut self, job: &SelectJob, top: &TopK) -> Result<()> {
        let len = job.rows * top.k;
        if len == 0 {
            return Ok(());
        }
        let (values, indices) = (self.given(&top.values, len)?, self.given(&top.indices, len)?);
        self.select_columns(job, 0..top.k, Columns { keys: values.clone(), values: indices.clone() })?;
        let (order, columns) = match (top.is_sorted, job.len <= self.max_short_len()) {
            (true, false) => (job.order, Columns { keys: values, values: indices }),
            (false, true) => (order_of_positions(job.len, indices.item_bytes), Columns { keys: indices, values }),
            _ => return Ok(()),
        };
        self.sort(&Sort { order, lines: Lines::Rows(top.k), len, input: columns.clone(), output: columns })
    }

    fn kth(&mut self, job: &SelectJob, ranks: &Ranks, positions: &[f64]) -> Result<()> {
        let (rows, key_bytes, results) = (job.rows, job.keys.item_bytes, job.rows * ranks.count);
        if results == 0 {
            return Ok(());
        }
        let values = self.dense(Some(ranks.values), key_bytes, results)?;
        let indices = self.dense(Some(ranks.indices), ranks.index.bytes(), results)?;
        let all = Columns { keys: values, values: indices };
        let output = |number| all.skip(number * rows);
        let mut positions = positions.iter().map(|&position| position as usize).enumerate();
        if ranks.count <= MAX_POSITIONS {
            return positions.try_for_each(|(number, at)| self.select_columns(job, at..at + 1, output(number)));
        }
        let sorted = Columns { keys: self.take(rows * job.len, key_bytes)?, values: self.take(rows * job.len, 4)? };
        self.sort(&self.sort_of(job, sorted.clone())?)?;
        for (number, at) in positions {
            let Columns { keys, values } = output(number);
            for (from, to) in [(&sorted.keys, keys), (&sorted.values, values)] {
                self.gather([&from.column(at, job.len), &Array::default(), &to], rows, 1);
            }
        }
        Ok(())
    }

    /// The sort of the job's keys with their indices.
    fn sort_of(&self, job: &SelectJob, output: Columns) -> Result<Sort> {
        let len = job.rows.saturating_mul(job.len);
        let input = Columns { keys: self.given(&job.keys, len)?, values: Array::default() };
        Ok(Sort { order: job.order, lines: Lines::Rows(job.len), len, input, output })
    }

    /// Writes these columns of each sorted row, which are its first ones or a single one, with their indices. They are sorted
    /// if the rows are short, and otherwise in input order.
    fn select_columns(&mut self, job: &SelectJob, kept: Range<usize>, output: Columns) -> Result<()> {
        let sort = self.sort_of(job, output)?;
        if job.len <= self.max_short_len() {
            self.sort_short_rows(&sort, job.len, kept);
            return Ok(());
        }
        let candidates = Candidates { order: job.order, keys: sort.input.keys, rows: job.rows, len: job.len };
        self.select_long(&candidates, kept, &sort.output)
    }

    /// The same for rows that are not sorted whole.
    fn select_long(&mut self, from: &Candidates, kept: Range<usize>, output: &Columns) -> Result<()> {
        let Candidates { order, rows, len, .. } = *from;
        // This makes the bests about as many as the keys of the chosen groups.
        let group_bits = (len / kept.end).isqrt().max(MIN_GROUP_LEN).ilog2() as usize;
        let arguments = Arguments::new().order(order).input("keys", &from.keys).param("row_len", len);
        let arguments = arguments.param("group_bits", group_bits);
        self.scoped(|plan| {
            if len <= compact::TILE || len >> group_bits < 2 * kept.end {
                return plan.radix_select(from, len, kept, output, arguments.input("groups", &Array::default()));
            }
            let (row_groups, key) =
                (len.div_ceil(1 << group_bits), if order.key().bytes() > 4 { KeyType::U64 } else { KeyType::U32 });
            let groups = Columns { values: plan.take(rows * kept.end, 4)?, ..Columns::default() };
            let keys = plan.take(rows * row_groups, key.bytes())?;
            let finding = arguments.clone().constant("ITEMS", SHARERS).param("row_groups", row_groups);
            plan.dispatch_items(&BESTS, rows * row_groups * SHARERS as usize, finding.output("bests", &keys));
            let bests = Candidates { order: Interval::order(key), keys, rows, len: row_groups };
            plan.select_long(&bests, 0..kept.end, &groups)?;
            plan.radix_select(from, kept.end << group_bits, kept, output, arguments.input("groups", &groups.values))
        })
    }

    /// Selects among `len` keys of each row, which `arguments` describe to `select/row.wgsl`.
    fn radix_select(
        &mut self,
        &Candidates { order, rows, .. }: &Candidates,
        len: usize,
        kept: Range<usize>,
        output: &Columns,
        arguments: Arguments,
    ) -> Result<()> {
        let (absent, rank) = (&Array::default(), kept.end - 1);
        let winners = arguments.clone().constant("TAKES_EARLIER", kept.start == 0).param("kept", kept.len());
        let winners = winners.output("values", &output.keys).output("indices", &output.values);
        let (chunk_len, per_row) = self.tuning.chunks(rows, len, MIN_CHUNK_LEN);
        if per_row == 1 {
            let whole = winners.constant("ITEMS", compact::ITEMS).input("states", absent).input("live", absent);
            self.dispatch_groups(&WHOLE, rows, whole.param("rows", rows).param("len", len).param("rank", rank));
            return Ok(());
        }
        let (states, table) = (&self.take(rows, 16)?, &self.take(rows * per_row * 256, 4)?);
        let count = arguments.constant("ITEMS", 8u32).param("len", len).param("chunk_len", chunk_len);
        let count = count.input("states", states).output("table", table);
        let pick = Arguments::new().param("rank", rank).input("table", table).output("states", states);
        for (turn, byte) in (0..order.key().bytes()).rev().enumerate() {
            for (kernel, groups, arguments) in [(&COUNT, rows * per_row, &count), (&PICK, rows, &pick)] {
                let step = arguments.clone().param("shift", 8 * byte).param("is_first", turn == 0);
                self.dispatch_groups(kernel, groups, step.param("chunks_per_row", per_row));
            }
        }
        self.compact(&WINNERS, [rows, len], absent, winners.input("states", states))
    }
}
