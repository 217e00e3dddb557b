//! A hash table that numbers 64-bit keys in the order of their first appearance. Each distinct key is an *entry*.
//!
//! Whole keys are compared, so a collision costs only time. A table gives up once it has too many keys, or has looked
//! in too many buckets.

use std::hint::select_unpredictable;

use ordina_core::{Error, Result};
use wide::u64x4;

use crate::base::{AHEAD, BLOCK, Buffer, GOLDEN_RATIO, InstructionSet, bit_mask, prefetch, set_bits, vectorized};

const SLOTS: usize = 4;

/// A table starts with a bucket for each expected key while that takes up to this many, and otherwise for every two.
const SPARSE_BUCKETS: usize = 1 << 14;

/// A table that has this many keys for each bucket doubles.
const FULL: usize = 3;

/// A table may look in this many further buckets for each row. Random keys need a tenth of one.
const DETOURS_PER_ROW: usize = 2;

/// One cache line, filled from the front. An empty slot is all zeros.
#[repr(C, align(64))]
struct Bucket {
    keys: [u64; SLOTS],
    /// One more than each key's entry.
    tags: [u32; SLOTS],
    counts: [u32; SLOTS],
}

impl Bucket {
    /// A bit for each slot that has `key`. Empty slots have the key 0, but come after any that was given it.
    #[inline(always)]
    fn matches(&self, key: u64) -> u32 {
        u64x4::from(self.keys).simd_eq(u64x4::splat(key)).to_bitmask()
    }
}

#[inline(always)]
pub(crate) fn hash(key: u64) -> u32 {
    ((key ^ key >> u32::BITS).wrapping_mul(GOLDEN_RATIO) >> u32::BITS) as u32
}

/// Why a table stopped.
pub(super) enum Stop {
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
    len: u32,
}

impl Buckets {
    fn new(len: usize) -> Result<Self, Stop> {
        // Slots are numbered in 32 bits.
        u32::try_from(len * SLOTS).map_err(|_| Stop::GaveUp)?;
        let memory = Buffer::new(len, size_of::<Bucket>())?;
        // SAFETY: the buffer has room for them, and is aligned to a cache line.
        unsafe { memory.column.ptr::<Bucket>(len).write_bytes(0, len) };
        Ok(Self { memory, len: len as u32 })
    }

    #[inline(always)]
    fn all(&mut self) -> &mut [Bucket] {
        // SAFETY: `new` initialised them, and `self` is borrowed.
        unsafe { self.memory.column.slice_mut(self.len as usize) }
    }
}

/// The first of `buckets` in which to look for `key`.
#[inline(always)]
fn home(key: u64, buckets: usize) -> usize {
    ((u64::from(hash(key)) * u64::from(buckets as u32)) >> u32::BITS) as usize
}

/// The bucket and slot that have `key`, or else the empty slot where it belongs. Each further bucket that it looks in
/// is taken from `credit`.
#[inline(always)]
fn find(buckets: &[Bucket], key: u64, credit: &mut usize) -> Result<(usize, usize), Stop> {
    let mut at = home(key, buckets.len());
    loop {
        let empty = (0..SLOTS).fold(0, |slots, slot| slots | u32::from(buckets[at].tags[slot] == 0) << slot);
        let slots = buckets[at].matches(key) | empty;
        if slots != 0 {
            return Ok((at, slots.trailing_zeros() as usize % SLOTS));
        }
        *credit = credit.checked_sub(1).ok_or(Stop::GaveUp)?;
        at = if at + 1 == buckets.len() { 0 } else { at + 1 };
    }
}

pub(super) struct HashTable {
    buckets: Buckets,
    /// The key of each entry, and its first row in 32 bits, counted from the first that was added.
    pub keys: Buffer,
    pub firsts: Buffer,
    pub len: usize,
    max_keys: usize,
    credit: usize,
    has_counts: bool,
}

impl HashTable {
    pub fn new(expected: usize, max_keys: usize, has_counts: bool) -> Result<Self, Stop> {
        let buckets = Buckets::new(expected.min(SPARSE_BUCKETS).max(expected / 2) + BLOCK / 2)?;
        let list = |width| Buffer::new(max_keys + BLOCK, width);
        let (keys, firsts) = (list(size_of::<u64>())?, list(size_of::<u32>())?);
        Ok(Self { buckets, keys, firsts, len: 0, max_keys, credit: 0, has_counts })
    }

    /// Adds a block of rows from `first` on, and returns the entry of each one's key.
    ///
    /// A load waits for the address of every earlier store that it has lately depended on. So all keys are looked up
    /// first, then the missing ones are added, and then all are counted.
    pub fn add<'a>(
        &mut self,
        isa: InstructionSet,
        keys: &[u64],
        first: usize,
        entries: &'a mut [u32; BLOCK],
    ) -> Result<&'a [u32], Stop> {
        if self.len > self.max_keys {
            return Err(Stop::GaveUp);
        } else if self.len + BLOCK > FULL * self.buckets.len as usize {
            self.grow()?;
        }
        let (mut len, mut credit, has_counts) = (self.len, self.credit + DETOURS_PER_ROW * keys.len(), self.has_counts);
        let (new_keys, firsts) = (self.keys.column, self.firsts.column);
        let (buckets, tags) = (self.buckets.all(), &mut entries[..keys.len()]);
        (self.len, self.credit) = vectorized!(isa, {
            let mut places = [0; BLOCK + AHEAD];
            look_up(buckets, keys, &mut places, tags);
            for start in (0..keys.len()).step_by(64) {
                let word = &tags[start..keys.len().min(start + 64)];
                for at in set_bits(bit_mask(word.len(), |at| word[at] == 0)).map(|bit| start + bit) {
                    let (index, slot) = find(buckets, keys[at], &mut credit)?;
                    let bucket = &mut buckets[index];
                    if bucket.tags[slot] == 0 {
                        // SAFETY: both have room for a block more than the most, which had not been passed.
                        unsafe { (*new_keys.at(len), *firsts.at(len)) = (keys[at], (first + at) as u32) };
                        len += 1;
                        (bucket.keys[slot], bucket.tags[slot]) = (keys[at], len as u32);
                    }
                    (tags[at], places[at]) = (bucket.tags[slot], (index * SLOTS + slot) as u32);
                }
            }
            if has_counts {
                for place in places[..keys.len()].iter().map(|&place| place as usize) {
                    // SAFETY: each place is a slot.
                    unsafe { buckets.get_unchecked_mut(place / SLOTS) }.counts[place % SLOTS] += 1;
                }
            }
            tags.iter_mut().for_each(|tag| *tag -= 1);
            Ok::<_, Stop>((len, credit))
        })?;
        Ok(&entries[..keys.len()])
    }

    #[inline(never)]
    fn grow(&mut self) -> Result<(), Stop> {
        let mut larger = Buckets::new(2 * self.buckets.len as usize)?;
        let buckets = larger.all();
        for old in self.buckets.all() {
            for from in (0..SLOTS).take_while(|&slot| old.tags[slot] > 0) {
                let (index, to) = find(buckets, old.keys[from], &mut self.credit)?;
                let new = &mut buckets[index];
                (new.keys[to], new.tags[to], new.counts[to]) = (old.keys[from], old.tags[from], old.counts[from]);
            }
        }
        self.buckets = larger;
        Ok(())
    }

    /// The count in each slot, which is zero if it is empty.
    pub fn counts(&mut self) -> impl Iterator<Item = u32> {
        self.buckets.all().iter().flat_map(|bucket| bucket.counts)
    }

    /// # Safety
    /// `to` has room for a count for each entry, which nothing else touches.
    pub unsafe fn write_counts(&self, to: *mut u32) {
        let mut unused = 0;
        // SAFETY: the buckets are initialised, and a tag that is not zero is one more than an entry of `to`.
        unsafe {
            for bucket in self.buckets.memory.column.slice::<Bucket>(self.buckets.len as usize) {
                for (&count, &tag) in bucket.counts.iter().zip(&bucket.tags) {
                    select_unpredictable(tag > 0, to.add(tag as usize).wrapping_sub(1), &raw mut unused).write(count);
                }
            }
        }
    }
}

/// Sets the slot and the tag of each key that is in its first bucket, and the tags of the others to zero.
#[inline(always)]
fn look_up(buckets: &[Bucket], keys: &[u64], places: &mut [u32; BLOCK + AHEAD], tags: &mut [u32]) {
    let (keys, tags) = (&keys[..keys.len().min(BLOCK)], &mut tags[..keys.len().min(BLOCK)]);
    places.iter_mut().zip(keys).for_each(|(place, &key)| *place = home(key, buckets.len()) as u32);
    let bucket = |place: u32| buckets.as_ptr().wrapping_add(place as usize);
    places[..AHEAD].iter().for_each(|&place| prefetch(bucket(place)));
    for at in 0..keys.len() {
        prefetch(bucket(places[at + AHEAD]));
        // SAFETY: a home is below the number of buckets.
        let bucket = unsafe { &*bucket(places[at]) };
        let slots = bucket.matches(keys[at]);
        let slot = slots.trailing_zeros() % SLOTS as u32;
        tags[at] = select_unpredictable(slots != 0, bucket.tags[slot as usize], 0);
        places[at] = places[at] * SLOTS as u32 + slot;
    }
}
