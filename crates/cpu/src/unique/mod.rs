//! `unique` and `unique_consecutive`, in two steps: [`find`] the distinct slices, then [`Found::write`] their lists.
//!
//! `choice` picks a method from a `sample`: a `direct` table of keys or their `ranks`, the `entries` of `hash`
//! tables, or the `runs` of the sorted slices. Each hands its groups of equal slices to `lists`, a `batch` at a time.

mod batch;
mod choice;
mod direct;
mod entries;
pub(crate) mod hash;
mod lists;
mod ranks;
mod runs;
pub(crate) mod sample;

use ordina_core::{Dims, Grouping, Result, Rows, UniqueJob, UniqueLists};

use self::batch::{GroupBatch, Visit, Wants};
use self::direct::Direct;
use self::entries::Entries;
use self::lists::{Source, Writer};
use self::runs::Runs;
use crate::base::{Buffer, Column, InstructionSet, flatten, for_each_chunk, store};
use crate::slices::bitmap::Bitmap;
use crate::slices::packing::Packing;
use crate::slices::table::{Keys, Table};
use crate::slices::{Setup, ascending};

/// How equal slices are found. The result is the same by each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// A table with a slot, or else a bit, for each key in their range. The range must be short.
    Direct,
    /// Hash tables. A slice must fit a key of 64 bits, and the keys must not collide too often.
    Hash,
    /// Neighbours are compared, after a sort unless the slices need none. It suits every job.
    Sort,
}

impl Method {
    /// Every method.
    pub const ALL: [Self; 3] = [Self::Direct, Self::Hash, Self::Sort];
}

/// The groups of equal slices, with the packing of their keys if they are packed.
#[allow(clippy::large_enum_variant, reason = "a call has one, and a box could not fail to allocate")]
enum Groups {
    Direct(Direct, Packing),
    Hashed(Runs, Entries, Packing),
    Runs(Runs, Option<Packing>),
}

/// The distinct slices of a job.
pub struct Found {
    setup: Setup,
    table: Table<'static>,
    /// The table's items, if they had to be made contiguous.
    _copy: Option<Buffer>,
    groups: Groups,
    /// The first slice of each group, if the results take that order and the groups do not have it.
    first_seen: Option<Bitmap>,
    trailing: usize,
    /// The sizes of an item and of an index.
    bytes: [usize; 2],
    inverse: Option<Column>,
}

/// Finds the distinct slices, on the caller's rayon pool. It makes every allocation of both steps, and writes to none
/// of the job's arrays.
///
/// A `forced` method is used wherever it can give the answer, and the sort elsewhere.
///
/// # Safety
/// The job's arrays are in host memory. Until the result is written or dropped they stay valid, and nothing else
/// uses the inverse. Items that change give unspecified results or `InputChanged`.
pub unsafe fn find(job: &UniqueJob, isa: InstructionSet, forced: Option<Method>) -> Result<Found> {
    // SAFETY: the job's arrays are valid host memory, and stay so while the result is in use.
    unsafe { find_with(job, Setup::new(isa), forced) }
}

pub(crate) unsafe fn find_with(job: &UniqueJob, setup: Setup, forced: Option<Method>) -> Result<Found> {
    // SAFETY: the job's items are valid host memory.
    let (table, copy) = unsafe { table_of(job, setup) }?;
    // SAFETY: the table is the job's items, or a copy of them that is kept as long as it is.
    let (groups, is_in_place) = unsafe { choice::group(setup, job, &table, forced) }?;
    let bytes = [job.key.bytes(), job.index.bytes()];
    let inverse = job.inverse.map(|inverse| Column::new(inverse, bytes[1], job.len));
    let mut found =
        Found { setup, table, _copy: copy, groups, first_seen: None, trailing: job.trailing, bytes, inverse };
    if job.grouping == Grouping::FirstSeen && !is_in_place {
        let marks = Bitmap::new(job.len, setup.isa)?;
        let mark = |batch: &GroupBatch| batch.firsts[..batch.len].iter().for_each(|&first| marks.set(first as usize));
        // SAFETY: the groups were made with their first slices.
        unsafe { found.visit(Wants { firsts: true, ..Wants::default() }, &mark) };
        found.first_seen = Some(marks.numbered());
    }
    Ok(found)
}

/// The job's slices. Single items are made contiguous.
unsafe fn table_of(job: &UniqueJob, setup: Setup) -> Result<(Table<'static>, Option<Buffer>)> {
    let Rows { address, item_bytes, outer, inner } = job.slices.clone();
    let (stride, order) = (outer.even_stride(item_bytes as isize), ascending(job.key));
    if let Some(stride) = stride.filter(|&stride| job.width != 1 || stride == item_bytes as isize) {
        return Ok((Table::spaced(job.len, job.width, Keys { address, stride, order, len: job.len }, inner), None));
    }
    let copy = Buffer::new(job.len, item_bytes)?;
    let items = Rows { address, item_bytes, outer: Dims::default(), inner: outer };
    // SAFETY: `items` are the job's `len` single items, and the new buffer has room for them.
    let address = unsafe { flatten(setup.team(job.len), &items, job.len, copy.column) }.address;
    let first = Keys { address, stride: item_bytes as isize, order, len: job.len };
    Ok((Table::spaced(job.len, 1, first, inner), Some(copy)))
}

impl Found {
    /// The number of results.
    pub fn length(&self) -> usize {
        self.marks().count()
    }

    /// The method that found them.
    pub fn method(&self) -> Method {
        match self.groups {
            Groups::Direct(..) => Method::Direct,
            Groups::Hashed(..) => Method::Hash,
            Groups::Runs(..) => Method::Sort,
        }
    }

    /// One for each group.
    fn marks(&self) -> &Bitmap {
        match &self.groups {
            Groups::Direct(direct, _) => &direct.used,
            Groups::Hashed(runs, ..) | Groups::Runs(runs, _) => &runs.heads,
        }
    }

    /// Writes the results and the inverse, on the caller's rayon pool.
    ///
    /// # Safety
    /// `lists` have passed the job's check, are in host memory, and nothing else uses them.
    pub unsafe fn write(self, lists: &UniqueLists) {
        let (isa, length) = (self.setup.isa, self.length());
        let writer = Writer::new(self.setup, &self.table, self.trailing, lists, self.bytes);
        let asked = Wants { counts: lists.counts.is_some(), members: self.inverse.is_some(), ..Wants::default() };
        // SAFETY: the lists have passed the job's check, the groups were made for them, and no two batches overlap.
        unsafe {
            if let Some(firsts) = &self.first_seen {
                for_each_chunk(self.setup.team_for(&self.table), firsts.len(), &|mut chunk| {
                    let mut batch = GroupBatch::new();
                    while !chunk.is_empty() {
                        batch.number = firsts.rank(chunk.start);
                        batch.len = firsts.list(&mut chunk, &mut batch.firsts).len();
                        writer.write_slices(&batch, Source::Firsts);
                    }
                });
                if asked.counts || asked.members {
                    self.visit(Wants { firsts: true, ..asked }, &|batch| writer.scatter_counts(batch));
                }
            } else {
                let source = match &self.groups {
                    Groups::Runs(runs, None) if self.table.flat().is_some() => {
                        runs.copy_keys(self.setup, writer.values, lists.size);
                        Source::Written
                    }
                    Groups::Direct(_, packing) | Groups::Hashed(.., packing) | Groups::Runs(_, Some(packing))
                        if packing.is_canonical =>
                    {
                        Source::Packed(packing)
                    }
                    _ => Source::Firsts,
                };
                let firsts = matches!(source, Source::Firsts) || lists.index.is_some();
                self.visit(Wants { keys: matches!(source, Source::Packed(_)), firsts, ..asked }, &|batch| {
                    writer.write_slices(batch, source);
                    writer.write_counts(batch);
                });
            }
            if let Some(fill) = lists.fill.filter(|_| length < lists.size) {
                writer.pad(length..lists.size, fill);
            }
            lists.length.inspect(|&to| store(isa, &[length as u64], Column::new(to, self.bytes[1], 1)));
        }
    }

    /// Hands every group to `sink`, and writes the inverse if members are wanted.
    ///
    /// # Safety
    /// The groups were made for `wants`, and no earlier visit wanted members. The job's arrays are valid.
    unsafe fn visit(&self, wants: Wants, sink: &(dyn Fn(&GroupBatch) + Sync)) {
        if !wants.lists() && !wants.members {
            return;
        }
        let (setup, table, inverse) = (self.setup, &self.table, self.inverse.filter(|_| wants.members));
        // There may be more marks than items, and a short call must not start any threads.
        let all = setup.team(table.len.saturating_mul(table.width));
        let team = setup.at_most(all, self.marks().len().max(self.length().saturating_mul(table.width)));
        let visit = Visit { isa: setup.isa, team, wants, first_seen: self.first_seen.as_ref(), sink };
        // SAFETY: the groups were made for `wants`, and `inverse` has room for each of the table's rows.
        unsafe {
            match &self.groups {
                Groups::Runs(runs, _) => runs.visit(&visit, None, inverse),
                Groups::Direct(direct, packing) => {
                    direct.visit(&visit);
                    inverse.inspect(|&inverse| direct.write_inverse(setup, table, packing, visit.first_seen, inverse));
                }
                Groups::Hashed(runs, entries, _) => {
                    runs.visit(&visit, Some(entries), inverse.map(|_| entries.numbers.column));
                    inverse.inspect(|&inverse| entries.write_inverse(setup, table.len, inverse));
                }
            }
        }
    }
}
