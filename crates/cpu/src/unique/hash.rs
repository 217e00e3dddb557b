//! Groups found by hashing. Each thread reduces its share of the rows to *entries*, one for each distinct key, and only
//! the entries are sorted.
//!
//! Whole keys are compared, so a collision costs only time. A table gives up once it has too many keys, or has looked
//! in too many buckets.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use ordina_core::{Error, Result};

use super::batch::Wants;
use super::runs::Runs;
use crate::isa::{InstructionSet, prefetch, vectorized};
use crate::items::Column;
use crate::key::GOLDEN_RATIO;
use crate::slices::Setup;
use crate::slices::block::{AHEAD, BLOCK, Buffer, blocks, for_each_chunk, gather, load, store};
use crate::slices::packing::Packing;
use crate::slices::table::{Picks, Table};

const SLOTS: usize = 4;

/// A table starts with a bucket for each expected key while that takes up to this many, and otherwise for every two.
const SPARSE_BUCKETS: usize = 4096;

/// A table that has this many keys for each bucket doubles.
const FULL: usize = 3;

/// A table may look in this many further buckets for each row. Random keys need a tenth of one.
const DETOURS_PER_ROW: usize = 2;

/// One cache line, filled from the front. A slot whose count is zero is empty.
#[repr(C, align(64))]
struct Bucket {
    keys: [u64; SLOTS],
    counts: [u32; SLOTS],
    entries: [u32; SLOTS],
}

#[inline(always)]
pub(crate) fn hash(key: u64) -> u32 {
    ((key ^ key >> u32::BITS).wrapping_mul(GOLDEN_RATIO) >> u32::BITS) as u32
}

/// Why a table stopped.
enum Stop {
    GaveUp,
    Failed(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

struct Buckets {
    memory: Buffer,
    len: usize,
}

impl Buckets {
    fn new(len: usize) -> Result<Self> {
        let memory = Buffer::new(len, size_of::<Bucket>())?;
        // SAFETY: the buffer has room for them, and is aligned to a cache line.
        unsafe { memory.column.ptr::<Bucket>().write_bytes(0, len) };
        Ok(Self { memory, len })
    }

    #[inline(always)]
    fn all(&mut self) -> &mut [Bucket] {
        // SAFETY: `new` initialised them, and `self` is borrowed.
        unsafe { std::slice::from_raw_parts_mut(self.memory.column.ptr(), self.len) }
    }

    #[inline(always)]
    fn home(&self, key: u64) -> usize {
        ((u64::from(hash(key)) * self.len as u64) >> u32::BITS) as usize
    }

    /// The bucket and slot that have `key`, or else the empty slot where it belongs. Each further bucket that it looks
    /// in is taken from `credit`.
    #[inline(always)]
    fn find(&mut self, key: u64, mut at: usize, credit: &mut usize) -> Result<(&mut Bucket, usize), Stop> {
        loop {
            let bucket = &self.all()[at];
            // An empty slot's key is zero, and it comes after any slot that has that key.
            let mut slots = matches(&bucket.keys, key);
            if slots == 0 {
                slots = (0..SLOTS).fold(0, |slots, slot| slots | u32::from(bucket.counts[slot] == 0) << slot);
            }
            if slots != 0 {
                return Ok((&mut self.all()[at], slots.trailing_zeros() as usize % SLOTS));
            }
            *credit = credit.checked_sub(1).ok_or(Stop::GaveUp)?;
            at = if at + 1 == self.len { 0 } else { at + 1 };
        }
    }
}

/// A bit for each of `keys` that is `key`.
#[inline(always)]
fn matches(keys: &[u64; SLOTS], key: u64) -> u32 {
    let lanes = wide::u64x4::new(*keys).simd_eq(wide::u64x4::splat(key));
    lanes.to_bitmask()
}

struct HashTable {
    buckets: Buckets,
    /// The key and the first row of each entry, with room for `most`.
    keys: Buffer,
    firsts: Buffer,
    len: usize,
    most: usize,
    credit: usize,
}

impl HashTable {
    fn new(expected: usize, most: usize) -> Result<Self> {
        let buckets = Buckets::new(expected.min(SPARSE_BUCKETS).max(expected / 2) + BLOCK / 2)?;
        let (keys, firsts) =
            (Buffer::new(most + BLOCK, size_of::<u64>())?, Buffer::new(most + BLOCK, size_of::<u32>())?);
        Ok(Self { buckets, keys, firsts, len: 0, most, credit: 0 })
    }

    /// Adds a block of rows from `first` on, and replaces each one's key with its entry.
    fn add(&mut self, isa: InstructionSet, keys: &mut [u64], first: usize) -> Result<(), Stop> {
        assert!(keys.len() <= BLOCK);
        if self.len > self.most {
            return Err(Stop::GaveUp);
        } else if self.len + BLOCK > FULL * self.buckets.len {
            self.grow()?;
        }
        let (mut len, mut credit) = (self.len, self.credit + DETOURS_PER_ROW * keys.len());
        let (new_keys, firsts) = (self.keys.column.ptr::<u64>(), self.firsts.column.ptr::<u32>());
        let buckets = &mut self.buckets;
        (self.len, self.credit) = vectorized!(isa, {
            let mut homes = [0u32; BLOCK + AHEAD];
            homes.iter_mut().zip(&*keys).for_each(|(home, &key)| *home = buckets.home(key) as u32);
            let start = buckets.all().as_ptr();
            homes[..AHEAD].iter().for_each(|&home| prefetch(start.wrapping_add(home as usize)));
            for (at, key) in keys.iter_mut().enumerate() {
                prefetch(start.wrapping_add(homes[at + AHEAD] as usize));
                let (bucket, slot) = buckets.find(*key, homes[at] as usize, &mut credit)?;
                if bucket.counts[slot] == 0 {
                    (bucket.keys[slot], bucket.entries[slot]) = (*key, len as u32);
                    // SAFETY: both have room for a block more than the most, which was not passed before this block.
                    unsafe { (new_keys.add(len).write(*key), firsts.add(len).write((first + at) as u32)) };
                    len += 1;
                }
                bucket.counts[slot] += 1;
                *key = bucket.entries[slot].into();
            }
            Ok::<_, Stop>((len, credit))
        })?;
        Ok(())
    }

    #[inline(never)]
    fn grow(&mut self) -> Result<(), Stop> {
        let mut larger = Buckets::new(2 * self.buckets.len)?;
        for old in self.buckets.all() {
            for from in (0..SLOTS).take_while(|&slot| old.counts[slot] > 0) {
                let key = old.keys[from];
                let (new, to) = larger.find(key, larger.home(key), &mut self.credit)?;
                (new.keys[to], new.counts[to], new.entries[to]) = (key, old.counts[from], old.entries[from]);
            }
        }
        self.buckets = larger;
        Ok(())
    }
}

/// One row from each stretch, at a place that follows no period of the input. If each key has four rows, about 24 pairs
/// of them are equal.
pub(crate) fn sampled_rows(len: usize) -> impl ExactSizeIterator<Item = u64> {
    let step = (len.isqrt() / 4).max(1);
    let jitter = move |at: usize| (u64::from(hash(hash(at as u64).into())) * step as u64) >> u32::BITS;
    (0..len / step).map(move |at| (at * step) as u64 + jitter(at))
}

/// A guess at the number of distinct keys, from how often those of a sample repeat.
///
/// # Safety
/// The table is valid, and `packing` is for all its rows.
pub(super) unsafe fn estimate(isa: InstructionSet, table: &Table, packing: &Packing) -> Result<usize> {
    let mut sampled = sampled_rows(table.len);
    let len = sampled.len();
    let (mut sample, [mut rows, mut keys]) = (HashTable::new(len, len)?, [[0; BLOCK]; 2]);
    for block in blocks(0..len) {
        rows.iter_mut().zip(&mut sampled).for_each(|(to, row)| *to = row);
        // SAFETY: the caller's obligation, and the rows are in the table.
        match sample.add(isa, unsafe { packing.pack(table, Picks::listed(&rows[..block.len()]), &mut keys) }, 0) {
            Err(Stop::Failed(error)) => return Err(error),
            Err(Stop::GaveUp) => return Ok(table.len),
            Ok(()) => {}
        }
    }
    let counts = sample.buckets.all().iter().flat_map(|bucket| bucket.counts);
    let (once, twice) = counts.fold((0, 0), |(a, b), count| (a + usize::from(count == 1), b + usize::from(count == 2)));
    // Chao's estimate of the keys that were missed.
    Ok(sample.len + (once * once / (2 * twice + 1)).min(once * (table.len / len - 1)))
}

fn room<T>(len: usize) -> Result<Vec<T>> {
    let mut list = Vec::new();
    list.try_reserve_exact(len).map_err(|_| Error::OutOfMemory { bytes: len * size_of::<T>() })?;
    Ok(list)
}

/// The entries of all the shares, one share after another.
pub(super) struct Entries {
    firsts: Buffer,
    counts: Buffer,
    /// The number of each one's group, once the runs have been visited.
    pub numbers: Buffer,
    /// The entry of each row, if members are wanted, counted from the start of its share.
    of_rows: Option<Buffer>,
    starts: Vec<usize>,
    share_len: usize,
}

impl Entries {
    /// The entries and their runs, unless a table gives up. Each of `shares` tables expects and allows so many keys.
    ///
    /// # Safety
    /// The table is valid, and has fewer than 2^31 rows but one at least. `packing` is for all of them.
    pub unsafe fn find(
        setup: Setup,
        (table, packing): (&Table, &Packing),
        shares: usize,
        [expected, most]: [usize; 2],
        wants: Wants,
    ) -> Result<Option<(Self, Runs)>> {
        let (team, share_len) = (setup.team_for(table), table.len.div_ceil(shares));
        let of_rows = wants.members.then(|| Buffer::new(table.len, size_of::<u32>())).transpose()?;
        let has_stopped = AtomicBool::new(false);
        let fill = |share: usize| {
            let (mut hashed, mut keys) = (HashTable::new(expected, most)?, [0; BLOCK]);
            for block in blocks(share * share_len..table.len.min((share + 1) * share_len)) {
                if has_stopped.load(Relaxed) {
                    return Err(Stop::GaveUp);
                }
                // SAFETY: the caller's obligation; the blocks are disjoint.
                unsafe {
                    let keys = packing.pack(table, Picks::range(block.clone()), &mut keys);
                    hashed.add(setup.isa, keys, block.start)?;
                    of_rows.as_ref().inspect(|to| store(setup.isa, keys, to.column.skip(block.start)));
                }
            }
            Ok(hashed)
        };
        let (mut outcomes, mut tables, mut starts) = (room(shares)?, room(shares)?, room(shares + 1)?);
        outcomes.resize_with(shares, || Mutex::new(Err(Stop::GaveUp)));
        team.run(shares, |_, share| {
            let outcome = fill(share).inspect_err(|_| has_stopped.store(true, Relaxed));
            *outcomes[share].lock().expect("no task panics") = outcome;
        });
        starts.push(0);
        for outcome in outcomes {
            match outcome.into_inner().expect("no task panics") {
                Err(Stop::Failed(error)) => return Err(error),
                Err(Stop::GaveUp) => {}
                Ok(hashed) => {
                    starts.push(starts[tables.len()] + hashed.len);
                    tables.push(hashed);
                }
            }
        }
        if tables.len() < shares {
            return Ok(None);
        }

        let len = starts[shares];
        let list = || Buffer::new(len, size_of::<u32>());
        let (keys, firsts, counts) = (Buffer::new(len, packing.key_bytes())?, list()?, list()?);
        // SAFETY: each table has initialised its buckets and entries, and each task has its share of the lists.
        setup.at_most(team, len).run(shares, |_, share| unsafe {
            let (hashed, start) = (&tables[share], starts[share]);
            store(setup.isa, hashed.keys.column.slice(hashed.len), keys.column.skip(start));
            hashed.firsts.column.copy(firsts.column.skip(start), hashed.len);
            if wants.counts {
                hashed.write_counts(counts.column.skip(start).ptr());
            }
        });
        drop(tables);
        let entries = Self { firsts, counts, numbers: list()?, of_rows, starts, share_len };
        // The sort is stable, so a run starts with the entry of the earliest share.
        // SAFETY: the keys have just been written.
        Ok(Some((entries, unsafe { Runs::of_packed(setup, keys, len, wants.positions() || wants.counts) }?)))
    }

    /// Replaces each of `entries` with its first row.
    ///
    /// # Safety
    /// They are entries. The same goes for the picks below.
    pub unsafe fn find_firsts(&self, entries: &mut [u64]) {
        let firsts = self.firsts.column.ptr::<u32>();
        // SAFETY: the caller's obligation.
        entries.iter_mut().for_each(|entry| *entry = unsafe { *firsts.add(*entry as usize) }.into());
    }

    /// Replaces `counts` of neighbouring picks with those of their rows.
    pub unsafe fn add_counts(&self, picks: Picks, counts: &mut [u64]) {
        let (weights, mut start) = (self.counts.column.ptr::<u32>(), 0);
        // SAFETY: the caller's obligation, and the counts add up to the picks.
        unsafe {
            (0..picks.len).for_each(|at| prefetch(weights.add(picks.row(at))));
            for count in counts {
                let end = start + *count as usize;
                *count = (start..end).map(|at| u64::from(*weights.add(picks.row(at)))).sum();
                start = end;
            }
        }
    }

    /// Writes the number of each row's group, once the runs have been visited.
    ///
    /// # Safety
    /// Members were wanted. `inverse` has room for the table's `len` rows, which nothing else touches.
    pub unsafe fn write_inverse(&self, setup: Setup, len: usize, inverse: Column) {
        // SAFETY: the caller's obligation; the chunks are disjoint.
        for_each_chunk(setup.team(len), len, &|chunk| unsafe {
            let [mut entries, mut numbers] = [[0; BLOCK]; 2];
            for share in chunk.start / self.share_len..chunk.end.div_ceil(self.share_len) {
                let rows = chunk.start.max(share * self.share_len)..chunk.end.min((share + 1) * self.share_len);
                for block in blocks(rows) {
                    let (entries, numbers) = (&mut entries[..block.len()], &mut numbers[..block.len()]);
                    load(setup.isa, Buffer::column_of(&self.of_rows).skip(block.start), entries);
                    gather(self.numbers.column.skip(self.starts[share]), entries, numbers);
                    store(setup.isa, numbers, inverse.skip(block.start));
                }
            }
        });
    }
}

impl HashTable {
    /// # Safety
    /// `to` has room for a count for each entry, which nothing else touches.
    unsafe fn write_counts(&self, to: *mut u32) {
        let mut unused = 0;
        // SAFETY: the buckets are initialised, and the caller's obligation.
        unsafe {
            for bucket in self.buckets.memory.column.slice::<Bucket>(self.buckets.len) {
                for (&count, &entry) in bucket.counts.iter().zip(&bucket.entries) {
                    std::hint::select_unpredictable(count > 0, to.add(entry as usize), &raw mut unused).write(count);
                }
            }
        }
    }
}
