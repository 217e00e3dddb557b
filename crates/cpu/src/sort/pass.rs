//! One stable radix pass: count the keys of each bin, then scatter the items to their bins.
//!
//! Vector code turns a block of keys into digits, so that the scalar loops that follow only load and store, and are
//! compiled once per item width.

use std::mem::MaybeUninit;

use super::digit::Digit;
use super::engine::Engine;
use super::records;
use crate::base::{
    BLOCK, CACHE_LINE, Codec, Cursors, Items, MAX_BINS, Team, counts_to_cursors, prefetch, read_ahead, with_item,
};

/// Consecutive keys use different copies of a small histogram, so that equal digits do not wait for each other. On Ice
/// Lake, that takes a quarter off a million nearly sorted u32.
const WAYS: usize = 4;

impl<C: Codec> Engine<C> {
    /// Moves `len` items to their bins in `to`, and sets `ends[bin]` to where each bin ends. It fails, and tells the
    /// team, if the keys change meanwhile.
    ///
    /// # Safety
    /// `from` has `len` items, and `to` has room for them and overlaps nothing in use. Its keys may be declined, or it
    /// may be [`records`].
    #[must_use]
    pub unsafe fn radix_pass(
        self,
        team: Team,
        digit: &Digit<C::Bits>,
        from: Items,
        to: Items,
        len: usize,
        ends: &mut [usize],
    ) -> bool {
        assert!(ends.len() == digit.bins && digit.bins <= MAX_BINS);
        // SAFETY: `from` has `len` keys, and does not overlap `to`.
        let keys = unsafe { from.keys.slice::<C::Bits>(len) };
        let keeps_digits = team.holds_digits(len);

        // SAFETY: each task has its chunk's cursors and its range of `to` to itself.
        team.for_each_chunk(len, |worker, chunk, range| unsafe {
            let totals = zeroed::<usize>(team.cursors(chunk).room(digit.bins));
            // Pieces keep the histogram's 32-bit counters from overflowing.
            for piece in keys[range.clone()].chunks(u32::MAX as usize) {
                let counts = self.histogram(worker, digit, piece, keeps_digits);
                totals.iter_mut().zip(counts).for_each(|(total, count)| *total += *count as usize);
            }
            // Otherwise all threads would fault on the same pages at once.
            if team.size() > 1 {
                to.keys.touch(range.clone());
                to.payload.touch(range);
            }
        });

        // SAFETY: the tasks above have initialised every chunk's cursors, and have ended.
        unsafe { counts_to_cursors(team, ends) };

        // SAFETY: every digit has a cursor, and `to` has room for `len` items. Kept digits were written by `histogram`.
        team.for_each_chunk(len, |worker, chunk, range| unsafe {
            let cursors = Cursors::of(team, chunk, digit.bins);
            if keeps_digits {
                let digits = std::slice::from_raw_parts(worker.digits()[..len].as_ptr().cast(), len);
                return scatter::<C::Bits>(digits, cursors.next, from, to, len);
            }
            for start in range.clone().step_by(BLOCK) {
                let block = &keys[start..range.end.min(start + BLOCK)];
                read_ahead(block);
                let digits = self.digits(digit, block, worker.digits());
                scatter::<C::Bits>(digits, cursors.next, from.skip(start), to, len);
            }
            if !cursors.are_filled() {
                team.input_changed();
            }
        });
        !team.has_input_changed()
    }

    /// Counts the keys of each bin. With `keeps_digits`, all their digits stay in the worker's buffer.
    ///
    /// # Safety
    /// There are fewer than 2^32 keys. The worker's counts and digits are not in use.
    pub unsafe fn histogram<'a>(
        self,
        worker: Team<'a>,
        digit: &Digit<C::Bits>,
        keys: &[C::Bits],
        keeps_digits: bool,
    ) -> &'a mut [u32] {
        // SAFETY: neither is in use, and they are separate regions.
        let (counts, buffer) = unsafe { (worker.counts(), worker.digits()) };
        let bins = digit.bins;
        let is_split = bins * WAYS <= (2 * MAX_BINS).min(keys.len() / WAYS);
        let counts = zeroed(&mut counts[..if is_split { bins * WAYS } else { bins }]);
        for (index, block) in keys.chunks(BLOCK).enumerate() {
            read_ahead(block);
            let digits = self.digits(digit, block, &mut buffer[if keeps_digits { index * BLOCK } else { 0 }..]);
            // SAFETY: each digit is below `bins`.
            unsafe { count(digits, counts, if is_split { bins } else { 0 }) };
        }
        let (total, copies) = counts.split_at_mut(bins);
        add_copies(total, copies);
        total
    }
}

/// Adds each of the histograms in `copies` to `total`.
#[inline]
pub(crate) fn add_copies(total: &mut [u32], copies: &[u32]) {
    for copy in copies.chunks_exact(total.len()) {
        total.iter_mut().zip(copy).for_each(|(total, more)| *total += more);
    }
}

pub(crate) fn zeroed<T: Copy + Default>(counts: &mut [MaybeUninit<T>]) -> &mut [T] {
    counts.fill(MaybeUninit::new(T::default()));
    // SAFETY: they have just been initialised.
    unsafe { std::slice::from_raw_parts_mut(counts.as_mut_ptr().cast(), counts.len()) }
}

/// # Safety
/// `counts` has [`WAYS`] histograms, `stride` apart, each with a counter for every digit.
#[inline(never)]
unsafe fn count(digits: &[u16], counts: &mut [u32], stride: usize) {
    debug_assert!(digits.iter().all(|&digit| (WAYS - 1) * stride + usize::from(digit) < counts.len()));
    let ((groups, rest), counts) = (digits.as_chunks::<{ 2 * WAYS }>(), counts.as_mut_ptr());
    // SAFETY: each digit has a counter in every histogram, as asserted.
    unsafe {
        let ways: [*mut u32; WAYS] = std::array::from_fn(|way| counts.add(way * stride));
        for &group in groups {
            group.into_iter().enumerate().for_each(|(index, digit)| *ways[index % WAYS].add(digit.into()) += 1);
        }
        rest.iter().for_each(|&digit| *counts.add(digit.into()) += 1);
    }
}

/// Moves one item of `from` for each digit to where its bin's cursor points in `to`, unless that is past `room`.
///
/// # Safety
/// `from` has an item for each digit, and each digit has a cursor. `to` has `room` items.
#[inline(never)]
pub(crate) unsafe fn scatter<K: Copy>(digits: &[u16], cursors: &mut [usize], from: Items, to: Items, room: usize) {
    let (start, values) = (from.payload.start(), from.payload);
    // SAFETY: each branch names the payload's type by its width, and reads only items that have a digit.
    unsafe {
        if size_of::<K>() == size_of::<u32>() && to == records::within(to.payload) {
            let record = |at| records::pack(*from.keys.at(at), start + at);
            return scatter_with::<(), _>(digits, cursors, [from, to], room, record);
        } else if size_of::<K>() > 0 && !to.keys.has_memory() {
            return scatter::<()>(digits, cursors, from, to, room);
        }
        match (values.has_memory(), values.width()) {
            (false, 4) => scatter_with::<K, _>(digits, cursors, [from, to], room, |at| (start + at) as u32),
            (false, 8) => scatter_with::<K, _>(digits, cursors, [from, to], room, |at| (start + at) as u64),
            (_, width) => with_item!(
                width,
                Item => scatter_with::<K, _>(digits, cursors, [from, to], room, |at| *values.at::<Item>(at)),
                scatter_with::<K, _>(digits, cursors, [from, to], room, |_| ())
            ),
        }
    }
}

/// # Safety
/// As for [`scatter`], and `to`'s payload has type `P`.
#[inline(always)]
unsafe fn scatter_with<K: Copy, P>(
    digits: &[u16],
    cursors: &mut [usize],
    [from, to]: [Items; 2],
    room: usize,
    payload: impl Fn(usize) -> P,
) {
    let (keys, to_keys, to_payload) =
        (from.keys.ptr::<K>(digits.len()), to.keys.ptr::<K>(room), to.payload.ptr::<P>(room));
    let mut claim = |digit: u16| {
        // SAFETY: each digit has a cursor.
        let cursor = unsafe { cursors.get_unchecked_mut(usize::from(digit)) };
        std::mem::replace(cursor, *cursor + 1)
    };
    let put_item = |at: usize, rank: usize| {
        if rank < room {
            // SAFETY: `at` is a digit's position, and `rank` has just been tested.
            unsafe {
                put(to_keys.add(rank), *keys.add(at), at);
                put(to_payload.add(rank), payload(at), at);
            }
        }
    };
    // Once digits repeat, the CPU stops loading a cursor before it knows the address of each earlier store. Claiming
    // four places before filling any keeps that wait off most items, which is twice as fast on skewed keys.
    let (groups, rest) = digits.as_chunks::<4>();
    for (group, digits) in groups.iter().enumerate() {
        let ranks = [claim(digits[0]), claim(digits[1]), claim(digits[2]), claim(digits[3])];
        ranks.into_iter().enumerate().for_each(|(at, rank)| put_item(4 * group + at, rank));
    }
    rest.iter().enumerate().for_each(|(at, &digit)| put_item(4 * groups.len() + at, claim(digit)));
}

/// Writes item number `at` to its bin.
///
/// There are too many bins for the hardware to see that each is written in order. Prefetching the next line measured
/// faster than write-combining buffers, with or without streaming stores. About eight of a line's items ask for it.
///
/// # Safety
/// `to` is valid for the write.
#[inline(always)]
unsafe fn put<T>(to: *mut T, item: T, at: usize) {
    // SAFETY: the pointer is valid for this write.
    unsafe { to.write(item) };
    if at % 4 < size_of::<T>().div_ceil(2) {
        prefetch(to.wrapping_byte_add(CACHE_LINE));
    }
}
