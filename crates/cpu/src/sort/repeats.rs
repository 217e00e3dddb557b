//! Sorts keys alone that have many copies each, however scattered their values, by counting them in a hash table.
//!
//! Only the distinct keys are sorted, and the output is written from their counts. The count gives up as soon as new
//! keys come too often, which for most inputs is within a few dozen.

use std::mem::MaybeUninit;
use std::sync::Mutex;

use super::engine::{Bucket, Engine};
use super::tuning::MAX_COUNTERS;
use crate::base::{Bits, Codec, GOLDEN_RATIO, Guess, KeyStats, Team};

/// A table has this many slots for each entry. A key that is not in its first slot costs a mispredicted branch.
const SLOTS_PER_ENTRY: usize = 8;

/// Looking at no more slots than this for a key keeps the time linear.
const MAX_STEPS: usize = 16;

/// The count tolerates this many more distinct keys than its curve allows, since the first few come by chance.
const SLACK: usize = 3;

/// A short sort cannot afford to try a table in vain, so its keys may show only this many hashes.
const MAX_DISTINCT_HASHES: usize = 14;

/// A new key costs about as much as sorting this many in other ways. On Ice Lake with AVX2, 1.5 million i64 with 1,000
/// values take 2.3 ns each in a table, and 8.6 by radix passes.
const MIN_COPIES: usize = 16;

/// However short the sort, the count allows for this many distinct keys.
const MIN_BOUND: usize = 64;

/// Keys are looked up this many at a time.
const GROUP: usize = 4;

/// The range of this many first keys decides whether a histogram would be quicker.
const FIRST_KEYS: usize = 8;

#[derive(Clone, Copy)]
struct Entry {
    key: u64,
    count: usize,
}

/// Distinct keys and their counts, found by linear probing.
struct CountTable<'a> {
    /// The index of an entry in each, and a power of two of them. Empty slots lead to entry 0, which has no other.
    slots: &'a mut [u16],
    /// The first `len` are initialised, and there is at least one.
    entries: &'a mut [MaybeUninit<Entry>],
    len: usize,
}

impl<'a> CountTable<'a> {
    /// Counts `keys`, which are not empty, unless they look set to have `bound` distinct values. The table fills
    /// `memory`, which is aligned for entries and has a power of two of counters, from [`SLOTS_PER_ENTRY`] to
    /// [`MAX_COUNTERS`].
    #[inline(never)]
    fn of<B: Bits>(keys: &[B], bound: usize, memory: &'a mut [MaybeUninit<u32>]) -> Option<Self> {
        let size = memory.len();
        let (slots, entries) = memory.split_at_mut(size / 2);
        slots.fill(MaybeUninit::new(0));
        // SAFETY: the slots have been zeroed, and any bits are a valid `u16` or `MaybeUninit`.
        let (slots, entries) =
            unsafe { (std::slice::from_raw_parts_mut(slots.as_mut_ptr().cast(), size), entries.align_to_mut().1) };
        let mut table = Self { slots, entries: &mut entries[..size / SLOTS_PER_ENTRY], len: 1 };
        table.entries[0].write(Entry { key: keys[0].into(), count: 0 });
        let (mut seen, bound) = (0, bound as u64);
        loop {
            seen += table.count_known(&keys[seen..]);
            if seen == keys.len() {
                return Some(table);
            }
            for &key in keys[seen..].iter().take(GROUP) {
                table.add(key, 1)?;
                seen += 1;
            }
            // Keys drawn evenly from up to `bound / 2` values stay under this curve, and keys with a
            // long tail of rare values cross it early.
            if table.len.saturating_sub(SLACK) as u64 * (seen as u64 + bound) > seen as u64 * bound {
                return None;
            }
        }
    }

    /// Counts groups of keys for as long as each key is in its first slot, and returns how many keys those were.
    #[inline(always)]
    fn count_known<B: Bits>(&mut self, keys: &[B]) -> usize {
        let (slots, entries) = (&*self.slots, self.entries.as_mut_ptr().cast::<Entry>());
        // SAFETY: a key's first slot is in the table, and every slot leads to an initialised entry.
        unsafe {
            let entry = |key: B| entries.add((*slots.get_unchecked(first_slot(key, slots.len()))).into());
            // As in a scatter, several keys are looked up before any store, which later loads would wait for.
            let mut seen = 0;
            for group in keys.as_chunks::<GROUP>().0 {
                let found = group.map(entry);
                if group.iter().zip(found).any(|(&key, entry)| (*entry).key != key.into()) {
                    break;
                }
                found.into_iter().for_each(|entry| (*entry).count += 1);
                seen += group.len();
            }
            seen
        }
    }

    /// Fails if there is no room for a new key.
    #[inline]
    fn add<B: Bits>(&mut self, key: B, count: usize) -> Option<()> {
        let (first, new) = (first_slot(key, self.slots.len()), Entry { key: key.into(), count });
        for step in 0..MAX_STEPS {
            let slot = (first + step) & (self.slots.len() - 1);
            let index = usize::from(self.slots[slot]);
            let entry = &mut self.entries()[index];
            if entry.key == new.key {
                entry.count += new.count;
                return Some(());
            } else if index == 0 {
                self.entries.get_mut(self.len)?.write(new);
                self.slots[slot] = self.len as u16;
                self.len += 1;
                return Some(());
            }
        }
        None
    }

    fn entries(&mut self) -> &mut [Entry] {
        // SAFETY: the first `len` entries are initialised.
        unsafe { std::slice::from_raw_parts_mut(self.entries.as_mut_ptr().cast(), self.len) }
    }

    /// The table of all `keys`, in the first `size` counters of a worker.
    ///
    /// # Safety
    /// The workers' counts are not in use.
    unsafe fn of_all<B: Bits>(team: Team<'a>, keys: &[B], size: usize) -> Option<Self> {
        let bound = (keys.len() / MIN_COPIES).min(size / SLOTS_PER_ENTRY).max(MIN_BOUND);
        // SAFETY: only task `index` uses that worker's counts, and the trial table is dropped before any task runs.
        let of = |index, keys| Self::of(keys, bound, unsafe { &mut team.worker(index).counts()[..size] });
        if team.size() == 1 {
            return of(0, keys);
        }
        // Most keys are turned away without waking the others.
        of(0, &keys[..size / SLOTS_PER_ENTRY])?;
        let (share, tables) = (keys.len().div_ceil(team.size()), Mutex::new(None::<Option<Self>>));
        team.run(keys.len().div_ceil(share), |_, index| {
            let part = of(index, &keys[index * share..keys.len().min((index + 1) * share)]);
            let mut tables = tables.lock().expect("no task panics");
            *tables = Some(match tables.take() {
                None => part,
                Some(whole) => whole.zip(part).and_then(|(whole, part)| whole.merge::<B>(part)),
            });
        });
        tables.into_inner().expect("no task panics")?
    }

    fn merge<B: Bits>(mut self, mut other: Self) -> Option<Self> {
        other.entries().iter().try_for_each(|entry| self.add(B::truncate(entry.key), entry.count))?;
        Some(self)
    }
}

/// The top of the product's low half spreads most evenly spaced keys better than chance. But it crowds some 64-bit ones,
/// such as integers held as f64, into few slots, so at that width the high half is mixed in.
#[inline(always)]
fn first_slot<B: Bits>(key: B, slots: usize) -> usize {
    let product = u128::from(key.into()) * u128::from(GOLDEN_RATIO);
    let high = if size_of::<B>() == size_of::<u64>() { (product >> u64::BITS) as u64 } else { 0 };
    (high ^ product as u64 >> (u64::BITS - u16::BITS)) as usize & (slots - 1)
}

#[inline(never)]
fn sort_entries(entries: &mut [Entry]) {
    entries.sort_unstable_by_key(|entry| entry.key);
}

impl Bucket {
    /// Whether it is keys alone, too wide for a counter to each value.
    pub fn suits_table(&self) -> bool {
        self.from.keys.width() >= size_of::<u32>() && !self.from.has_payload()
    }
}

impl<C: Codec> Engine<C> {
    /// Sorts `bucket` if its keys repeat often, and says whether it did. They show so many `distinct_hashes`.
    ///
    /// # Safety
    /// As for [`Self::sort_bucket`].
    #[inline(never)]
    pub unsafe fn sort_if_repeated(self, team: Team, bucket: &Bucket, distinct_hashes: usize) -> bool {
        let (codec, &Bucket { len, from, to, .. }) = (self.codec, bucket);
        if !bucket.suits_table() || (len <= self.tuning.always_leaf() && distinct_hashes > MAX_DISTINCT_HASHES) {
            return false;
        }
        // SAFETY: the bucket has `len` keys, which are not read once their output is being written.
        let keys = unsafe { from.keys.slice::<C::Bits>(len) };
        // A narrow range is quicker in a histogram, and keys that tie in many ways cannot be written from their counts.
        let (first, counters) = (KeyStats::of(codec, &keys[..FIRST_KEYS], codec.image(keys[0])), len.min(MAX_COUNTERS));
        let is_narrow = |stats: KeyStats<C::Bits>| (1..counters as u64 / 2).contains(&stats.span());
        // Among floats that hold small integers, one zero makes the range wide. So check a narrow one on more keys.
        let more = || self.stats_of(&keys[..(counters / MIN_COPIES).max(FIRST_KEYS)], codec.image(keys[0]));
        if (is_narrow(first) && is_narrow(more())) || codec.non_canonical_images(first.non_canonical).is_none() {
            return false;
        }
        if !team.may_guess(Guess::Repeats) {
            return false;
        }
        let size = 1 << counters.ilog2();
        // Tables are merged one at a time, so each must be worth that.
        let counters = team.at_most(len / size).at_most(self.tuning.counters(len));
        // SAFETY: no other method is using the team's counts. A worker of a sort of keys alone has that many counters.
        let Some(mut table) = (unsafe { CountTable::of_all(counters, keys, size) }) else {
            team.guessed_wrong(Guess::Repeats);
            return false;
        };
        let (entries, key) = (table.entries(), |entry: &Entry| C::Bits::truncate(entry.key));
        let Some(images) = self.non_canonical_among(entries.iter().map(key)) else { return false };
        entries.iter_mut().for_each(|entry| entry.key = codec.image(key(entry)).into());
        sort_entries(entries);
        let runs = entries.iter().map(move |entry| (codec.key(key(entry)), entry.count));
        // SAFETY: the counts add up to the `len` keys that `to` has room for, and writing them leaves `next` alone.
        unsafe { self.restoring_bits(images, bucket, &|| self.write_runs(team, runs.clone(), to.keys, len)) };
        true
    }
}
