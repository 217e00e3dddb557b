//! Puts whole slices in order, for `lexsort` and `unique`.
//!
//! The slices are the rows of a `table`. A `packing` turns their leading columns into one key for the sort engine, and
//! `refine` settles the ties if that was not all of them. A `bitmap` marks where each run of equal `neighbours` starts.

pub(crate) mod bitmap;
pub(crate) mod neighbours;
pub(crate) mod packing;
pub(crate) mod refine;
mod short_run;
pub(crate) mod table;

use ordina_core::{IndexType, KeyType, LexsortJob, Order, Payload, Result, SortArguments, SortOptions, Span};

use self::packing::Packing;
use self::table::{Picks, Table};
use crate::base::{Buffer, Column, InstructionSet, Items, Team};
use crate::sort::{self, COUNTED_KEYS, Tuning};

/// What stays the same throughout a call. Tests shrink its sizes, to reach every path with little data.
#[derive(Clone, Copy)]
pub(crate) struct Setup {
    pub isa: InstructionSet,
    /// For the sizes of a key and of its payload.
    pub tuning: fn(usize, usize) -> Tuning,
    /// The most rows whose positions are kept in 32 bits.
    pub max_narrow: usize,
}

impl Setup {
    pub fn new(isa: InstructionSet) -> Self {
        Self { isa, tuning: Tuning::new, max_narrow: i32::MAX as usize }
    }

    /// As many of the caller's threads as a light pass over `items` can keep busy.
    pub fn team(self, items: usize) -> Team<'static> {
        Team::without_memory((self.tuning)(size_of::<u64>(), 0).threads(items))
    }

    /// [`Self::team`] for a pass over a table, in which a row's other items cost less than its first.
    pub fn team_for(self, table: &Table) -> Team<'static> {
        self.team(table.len.saturating_mul(table.width.div_ceil(COUNTED_KEYS)))
    }

    /// As many of `team`'s workers as a light pass over `items` can keep busy.
    pub fn at_most(self, team: Team, items: usize) -> Team {
        if team.size() == 1 { team } else { team.at_most((self.tuning)(size_of::<u64>(), 0).workers(items)) }
    }

    /// Room for the positions of `len` rows.
    pub fn positions(self, len: usize) -> Result<Buffer> {
        Buffer::new(len, self.position_bytes(len))
    }

    pub fn position_bytes(self, len: usize) -> usize {
        if len <= self.max_narrow { size_of::<u32>() } else { size_of::<u64>() }
    }

    /// Sorts `len` keys into `to`, whose payload takes their positions. Either of its columns may be without memory.
    ///
    /// # Safety
    /// As for [`ordina_core::Backend::run`].
    pub unsafe fn sort(self, order: Order, keys: Column, to: Items, len: usize) -> Result<()> {
        let span =
            |column: Column| column.has_memory().then(|| Span { address: column.ptr(len * column.width()), len });
        let index = if to.payload.width() == size_of::<u32>() { IndexType::U32 } else { IndexType::I64 };
        let arguments = SortArguments {
            key: order.key(),
            keys: Span { address: keys.ptr(len * keys.width()), len },
            sorted_keys: span(to.keys),
            payload: span(to.payload).map_or(Payload::None, |output| Payload::Indices { index, output }),
            options: SortOptions::new().descending(order.descending()),
        };
        let job = arguments.check()?;
        let (key_bytes, payload_bytes) = sort::widths(&job.shape);
        // SAFETY: the job has passed its checks, and its arrays are the columns that the caller keeps valid.
        unsafe { sort::run(&job, self.isa, (self.tuning)(key_bytes, payload_bytes)) }
    }

    /// The keys of all the table's rows.
    ///
    /// # Safety
    /// The table is valid.
    pub unsafe fn pack(self, table: &Table, packing: &Packing) -> Result<Buffer> {
        let keys = Buffer::new(table.len, packing.key_bytes())?;
        // SAFETY: the picks are the table's rows, and the new buffer has a key for each.
        unsafe { packing.pack_all(self.team_for(table), table, Picks::range(0..table.len), keys.column) };
        Ok(keys)
    }

    /// The packing of all the table's rows.
    ///
    /// # Safety
    /// The table is valid, and has a row.
    pub unsafe fn measure(self, table: &Table) -> Packing {
        // SAFETY: the picks are the table's rows, of which there is at least one.
        unsafe { Packing::measure(self.isa, self.team_for(table), table, 0, Picks::range(0..table.len)) }
    }
}

/// Ascending, on all the bits of `key`.
pub(crate) fn ascending(key: KeyType) -> Order {
    Order::new(key, SortOptions::new()).expect("there is no bit range to be wrong")
}

/// The order of packed keys of 4 or 8 bytes.
pub(crate) fn unsigned(bytes: usize) -> Order {
    ascending(if bytes == size_of::<u32>() { KeyType::U32 } else { KeyType::U64 })
}

/// # Safety
/// As for [`crate::lexsort`].
pub(crate) unsafe fn lexsort(job: &LexsortJob, setup: Setup) -> Result<()> {
    if job.len == 0 {
        return Ok(());
    }
    let table = Table::listed(job.len, &job.columns);
    let to = Items { keys: Column::NONE, payload: Column::new(job.indices, job.index.bytes(), job.len) };
    // SAFETY: the table is the job's columns, which have `len` rows, and `to` is its output for as many positions.
    unsafe {
        if let Some(keys) = table.flat() {
            return setup.sort(keys.order, keys.column(), to, job.len);
        }
        let packing = setup.measure(&table);
        if packing.next < table.width {
            return refine::sort(setup, &table, &packing, to.payload).map(drop);
        }
        let keys = setup.pack(&table, &packing)?;
        setup.sort(unsigned(keys.column.width()), keys.column, to, job.len)
    }
}
