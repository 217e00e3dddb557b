//! Groups that are slots of a table, which has one for every key in their range, or for every key that occurs.

use std::ops::Range;

use ordina_core::Result;

use super::batch::{GroupBatch, Visit, Wants};
use super::ranks;
use crate::base::{
    BLOCK, Buffer, Column, bit_mask, blocks, for_each_chunk, for_each_prefetched, gather, load, prefetch, scatter,
    store, vectorized,
};
use crate::slices::Setup;
use crate::slices::bitmap::Bitmap;
use crate::slices::packing::Packing;
use crate::slices::table::{Picks, Table};

/// Tables up to this long are kept [`WAYS`] times, so that equal neighbours do not wait for each other's counts. On Ice
/// Lake, that halves the time of bytes that are mostly zero.
const MAX_SPLIT_SLOTS: usize = 1024;
const WAYS: usize = 4;

/// A longer table leaves the L2 cache, and asking for its slots early then takes nearly a tenth off the call.
const MAX_CACHED_SLOTS: u64 = 1 << 18;

/// Unused slots between tables, which keep threads off each other's cache lines.
const GAP: usize = 32;

/// What a table holds for a key. All zeros is empty.
trait Slot: Copy + Default + PartialEq {
    fn of(row: usize) -> Self;
    fn merge(self, other: Self) -> Self;
}

/// A count of rows.
impl Slot for u32 {
    #[inline(always)]
    fn of(_: usize) -> Self {
        1
    }

    #[inline(always)]
    fn merge(self, other: Self) -> Self {
        self + other
    }
}

/// A count, below the complement of the first row.
impl Slot for u64 {
    #[inline(always)]
    fn of(row: usize) -> Self {
        u64::from(!(row as u32)) << u32::BITS | 1
    }

    #[inline(always)]
    fn merge(self, other: Self) -> Self {
        (self >> u32::BITS).max(other >> u32::BITS) << u32::BITS | u64::from(self as u32 + other as u32)
    }
}

/// A count and the complement of the first row, where 32 bits would not hold them.
impl Slot for [u64; 2] {
    #[inline(always)]
    fn of(row: usize) -> Self {
        [1, !(row as u64)]
    }

    #[inline(always)]
    fn merge(self, other: Self) -> Self {
        [self[0] + other[0], self[1].max(other[1])]
    }
}

pub(super) struct Direct {
    /// The keys that occur.
    pub used: Bitmap,
    /// The tables, of which the first becomes their sum. Ranks need none, unless counts or first rows are wanted.
    slots: Option<Buffer>,
    /// Each row's slot, if that is its key's rank among those that occur.
    ranks: Option<Buffer>,
}

/// [`Direct::count`] for some type of slot.
type Count = fn(Setup, &Table, SlotsOf, [usize; 2], Option<&Bitmap>) -> Result<Buffer>;

/// Puts the slots of a block of rows in a buffer.
type SlotsOf<'a> = &'a (dyn for<'b> Fn(Range<usize>, &'b mut [u64; BLOCK]) -> &'b [u64] + Sync);

impl Direct {
    /// Counts the rows of each key, with a table for each of `shares` of them.
    ///
    /// # Safety
    /// The table is valid, and `packing` is for all its rows.
    pub unsafe fn new(setup: Setup, table: &Table, packing: &Packing, shares: usize, wants: Wants) -> Result<Self> {
        let used = Bitmap::new(packing.max_key as usize + 1, setup.isa)?;
        // SAFETY: `count` asks only for blocks of the table's rows.
        let slots_of: SlotsOf = &|rows, buffer| unsafe { packing.pack(table, Picks::range(rows), buffer) };
        let slots = Self::narrowest(setup, table, wants)(setup, table, slots_of, [shares, used.len()], Some(&used))?;
        Ok(Self { used: used.numbered(), slots: Some(slots), ranks: None })
    }

    /// [`Self::new`] with a slot only for each key that occurs, in tables that have up to `max_slots` together.
    ///
    /// # Safety
    /// As for [`Self::new`], and the keys fit 32 bits.
    pub unsafe fn ranked(
        setup: Setup,
        table: &Table,
        packing: &Packing,
        max_slots: usize,
        wants: Wants,
    ) -> Result<Self> {
        // SAFETY: the packing is for all the table's rows, and its keys fit 32 bits.
        let (used, ranks) = unsafe { ranks::mark(setup, table, packing) }?;
        if wants.counts || wants.positions() {
            // SAFETY: both were just made.
            unsafe { ranks::replace_keys(setup, &used, &ranks, table.len) };
        }
        let slots_of: SlotsOf = &|rows, buffer| {
            // SAFETY: there is a rank for each row.
            unsafe { load(setup.isa, ranks.column.skip(rows.start), &mut buffer[..rows.len()]) };
            &buffer[..rows.len()]
        };
        let sizes = [(max_slots / used.count()).min(setup.team_for(table).size()), used.count()];
        let count = Self::narrowest(setup, table, wants);
        let slots = (wants.counts || wants.firsts).then(|| count(setup, table, slots_of, sizes, None)).transpose()?;
        Ok(Self { used, slots, ranks: Some(ranks) })
    }

    /// Counts in the narrowest slots that hold what is wanted.
    fn narrowest(setup: Setup, table: &Table, wants: Wants) -> Count {
        // `max_narrow` is for signed positions. Slots are unsigned, and so hold twice as many rows.
        match (table.len <= 2 * setup.max_narrow, wants.firsts) {
            (true, false) => Self::count::<u32>,
            (true, true) => Self::count::<u64>,
            (false, _) => Self::count::<[u64; 2]>,
        }
    }

    /// The slots as a column of up to 64 bits. If a slot is two such items, `places` are doubled to point to its count.
    fn counts_at(&self, places: &mut [u64]) -> Column {
        let slots = Buffer::column_of(&self.slots);
        if slots.width() <= size_of::<u64>() {
            return slots;
        }
        places.iter_mut().for_each(|place| *place *= 2);
        slots.with_width(size_of::<u64>())
    }

    /// Fills `shares` tables of `len` slots and sums them. It marks in `used` the slots that have rows.
    fn count<S: Slot>(
        setup: Setup,
        table: &Table,
        slots_of: SlotsOf,
        [shares, len]: [usize; 2],
        used: Option<&Bitmap>,
    ) -> Result<Buffer> {
        let ways = if len <= MAX_SPLIT_SLOTS.min(table.len / (4 * WAYS)) { WAYS } else { 1 };
        let (pitch, share_len) = (len + GAP, table.len.div_ceil(shares));
        let slots = Buffer::new(shares * ways * pitch, size_of::<S>())?;
        let copy = |number: usize| slots.column.skip(number * pitch);

        // SAFETY: each task has its own tables, and keys are kept within them.
        setup.team_for(table).run(shares, |_, share| unsafe {
            copy(share * ways).ptr::<S>(ways * pitch).write_bytes(0, ways * pitch);
            let (tables, mut keys) = (std::array::from_fn(|way| copy(share * ways + way % ways).ptr(len)), [0; BLOCK]);
            for block in blocks(share * share_len..table.len.min((share + 1) * share_len)) {
                add_rows::<S>(tables, len as u64 - 1, slots_of(block.clone(), &mut keys), block.start);
            }
        });

        for_each_chunk(setup.at_most(setup.team_for(table), len * shares), len, &|chunk| {
            for block in blocks(chunk) {
                // SAFETY: the tasks above have initialised every table, and have ended. The blocks are disjoint.
                let sums = unsafe { copy(0).skip(block.start).slice_mut::<S>(block.len()) };
                vectorized!(setup.isa, {
                    for number in 1..shares * ways {
                        // SAFETY: this is another of those tables, which nothing writes any more.
                        let more = unsafe { copy(number).skip(block.start).slice::<S>(block.len()) };
                        sums.iter_mut().zip(more).for_each(|(sum, &more)| *sum = sum.merge(more));
                    }
                    let Some(used) = used else { return };
                    used.set_by(
                        block.clone(),
                        #[inline(always)]
                        |start, count| {
                            let sums = &sums[start - block.start..][..count];
                            bit_mask(count, |at| sums[at] != S::default())
                        },
                    );
                });
            }
        });
        Ok(slots)
    }

    /// Hands over each key that has rows. If their members are wanted, it leaves each one's number in its slot.
    ///
    /// # Safety
    /// The table was made for what the visit wants, and no earlier visit wanted members.
    pub unsafe fn visit(&self, visit: &Visit) {
        // SAFETY: the keys that are used are slots, and each is in one batch.
        for_each_chunk(visit.team, self.used.len(), &|mut chunk| unsafe {
            let (mut batch, mut places) = (GroupBatch::new(), [0; BLOCK]);
            while !chunk.is_empty() {
                batch.number = self.used.rank(chunk.start);
                let len = self.used.list(&mut chunk, &mut batch.keys).len();
                batch.len = len;
                let places = &mut places[..len];
                match self.ranks {
                    Some(_) => places.iter_mut().zip(batch.number as u64..).for_each(|(place, rank)| *place = rank),
                    None => places.copy_from_slice(&batch.keys[..len]),
                }
                let (slots, slot_bytes) = (self.counts_at(places), Buffer::column_of(&self.slots).width());
                gather(slots, places, &mut batch.counts[..len]);
                if slot_bytes > size_of::<u64>() {
                    gather(slots.skip(1), places, &mut batch.firsts[..len]);
                    batch.firsts[..len].iter_mut().for_each(|first| *first = !*first);
                } else if slot_bytes == size_of::<u64>() {
                    for (first, slot) in batch.firsts.iter_mut().zip(&mut batch.counts[..len]) {
                        (*first, *slot) = (!*slot >> u32::BITS, u64::from(*slot as u32));
                    }
                }
                visit.hand_over(&mut batch);
                if visit.wants.members && !self.are_ranks_numbers(visit.first_seen) {
                    if visit.first_seen.is_none() {
                        visit.numbers(&mut batch);
                    }
                    scatter(&batch.numbers[..len], places, slots);
                }
            }
        });
    }

    fn are_ranks_numbers(&self, first_seen: Option<&Bitmap>) -> bool {
        self.ranks.is_some() && first_seen.is_none()
    }

    /// Writes the number of each row's group, after a visit that wanted members.
    ///
    /// # Safety
    /// The table and the packing are those of [`Self::new`]. `inverse` has room for each row, which nothing else
    /// touches.
    pub unsafe fn write_inverse(
        &self,
        setup: Setup,
        table: &Table,
        packing: &Packing,
        first_seen: Option<&Bitmap>,
        inverse: Column,
    ) {
        // SAFETY: each key is clamped to the table, and each task writes its own chunk of `inverse`.
        for_each_chunk(setup.team_for(table), table.len, &|chunk| unsafe {
            let [mut keys, mut numbers] = [[0; BLOCK]; 2];
            for block in blocks(chunk) {
                let places = if let Some(ranks) = &self.ranks {
                    load(setup.isa, ranks.column.skip(block.start), &mut keys[..block.len()]);
                    &mut keys[..block.len()]
                } else {
                    let (keys, max_key) =
                        (packing.pack(table, Picks::range(block.clone()), &mut keys), packing.max_key);
                    vectorized!(setup.isa, {
                        keys.iter_mut().for_each(|key| *key = (*key as u32).min(max_key as u32).into());
                        keys
                    })
                };
                let slots = if self.are_ranks_numbers(first_seen) { Column::NONE } else { self.counts_at(places) };
                gather(slots, places, &mut numbers[..block.len()]);
                store(setup.isa, &numbers[..block.len()], inverse.skip(block.start));
            }
        });
    }
}

/// Adds the rows from `first` on to the slots of their `keys`.
///
/// # Safety
/// Each table has slots up to `max_key`, which nothing else touches.
#[inline(never)]
unsafe fn add_rows<S: Slot>(tables: [*mut S; WAYS], max_key: u64, keys: &[u64], first: usize) {
    // SAFETY: the key is clamped to the table. It is only too great if the input has changed since it was measured.
    let add = |table: *mut S, key: u64, at: usize| unsafe {
        let slot = table.add(key.min(max_key) as usize);
        *slot = (*slot).merge(S::of(first + at));
    };
    if max_key >= MAX_CACHED_SLOTS {
        let ask = |at: usize| prefetch(tables[0].wrapping_add(keys[at] as usize));
        return for_each_prefetched(keys.len(), ask, |at| add(tables[0], keys[at], at));
    }
    let (groups, rest) = keys.as_chunks::<WAYS>();
    for (group, &keys) in groups.iter().enumerate() {
        (0..WAYS).for_each(|way| add(tables[way], keys[way], group * WAYS + way));
    }
    rest.iter().enumerate().for_each(|(at, &key)| add(tables[0], key, groups.len() * WAYS + at));
}
