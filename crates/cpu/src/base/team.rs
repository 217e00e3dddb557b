//! The workers of a sort, each with memory of its own, and how they share out tasks.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use ordina_core::{Result, error};

use super::items::{Column, Items};
use super::key::Bits;
use super::pool::fan_out;
use super::scratch::{CACHE_LINE, Region, Regions};

/// The most bins of a radix pass. On Zen 3, u32 scatter in 1.2 ns with 256 bins, 1.6 with 1,024 and 3.1 with 4,096.
pub(crate) const MAX_BINS: usize = 1024;

/// A long pass is cut into this many chunks per worker, so that a slow or busy core holds up little of it.
const CHUNKS_PER_WORKER: usize = 4;

/// What a method assumes of a bucket. The buckets of one call tend to be alike, so the workers back off from a guess
/// that keeps failing. The figures are from Ice Lake.
#[derive(Clone, Copy)]
pub(crate) enum Guess {
    /// Bins of a fixed size will not overflow. Backing off takes a sixth off 10^7 clustered u32.
    EvenBins,
    /// A hash table can count the keys. Backing off takes up to an eighth off 10^7 i64 with Zipf's distribution.
    Repeats,
    /// A leaf's words tell most keys apart. Backing off takes a quarter off an argsort of clustered u32.
    TopBits,
}

const GUESSES: usize = 3;

/// While a guess keeps failing, it is made only once in this many times.
const BACKOFF: usize = 8;

/// The items that each of a worker's buffers holds. With the default, it has only the cursors of a pass.
#[derive(Default)]
pub(crate) struct BufferSizes {
    /// The bytes of a key and of its payload.
    pub widths: [usize; 2],
    pub word_bytes: usize,
    pub leaf: usize,
    pub counts: usize,
    pub totals: usize,
    pub digits: usize,
    pub local: usize,
}

/// Where each buffer lies in a worker's memory. All workers of a call share one.
pub(crate) struct WorkerLayout {
    pub bytes: usize,
    /// For each [`Guess`], a count that a failure raises by [`BACKOFF`] and each bucket lowers by one.
    backoffs: [AtomicUsize; GUESSES],
    /// Whether any worker has seen the keys change.
    has_input_changed: AtomicBool,
    /// Their lengths are in bytes.
    words: [Region; 3],
    stage: Region,
    counts: Region,
    /// Sums of counts. Only a sort that is too long for 32-bit counters has any.
    totals: Region,
    digits: Region,
    cursors: Region,
    local: [Region; 2],
}

impl WorkerLayout {
    pub fn new(sizes: BufferSizes) -> Self {
        // A worker counts keys or sorts a leaf, never both at once, so their buffers overlap.
        let (mut counting, mut regions) = (Regions::default(), Regions::default());
        let counts = counting.add(sizes.counts, size_of::<u32>());
        let words = [(); 3].map(|()| regions.add(sizes.word_bytes, 1));
        let stage = regions.add(sizes.leaf, sizes.widths[0].max(sizes.widths[1]));
        regions.bytes = regions.bytes.max(counting.bytes);

        let totals = regions.add(sizes.totals, size_of::<usize>());
        let digits = regions.add(sizes.digits, size_of::<u16>());
        let cursors = regions.add(CHUNKS_PER_WORKER * 2 * MAX_BINS, size_of::<usize>());
        let local = sizes.widths.map(|bytes| regions.add(sizes.local, bytes));
        Self { bytes: regions.bytes, words, stage, counts, totals, digits, cursors, local, ..Self::empty() }
    }

    const fn empty() -> Self {
        Self {
            bytes: 0,
            backoffs: [const { AtomicUsize::new(0) }; GUESSES],
            has_input_changed: AtomicBool::new(false),
            words: [Region::EMPTY; 3],
            stage: Region::EMPTY,
            counts: Region::EMPTY,
            totals: Region::EMPTY,
            digits: Region::EMPTY,
            cursors: Region::EMPTY,
            local: [Region::EMPTY; 2],
        }
    }

    /// The result of the call, once its workers have finished.
    pub fn outcome(&self) -> Result<()> {
        if self.has_input_changed.load(Ordering::Relaxed) { Err(error::input_changed()) } else { Ok(()) }
    }
}

/// One or more workers. Whoever holds a team has sole use of its memory, except during [`Team::run`].
#[derive(Clone, Copy)]
pub(crate) struct Team<'a> {
    memory: Column,
    layout: &'a WorkerLayout,
    size: usize,
    chunks_per_worker: usize,
}

impl<'a> Team<'a> {
    /// # Safety
    /// `memory` is aligned to a cache line, has an item of `layout.bytes` for each worker, and outlives the team.
    pub unsafe fn new(memory: Column, layout: &'a WorkerLayout, size: usize) -> Self {
        Self { memory, layout, size, chunks_per_worker: CHUNKS_PER_WORKER }
    }

    /// Workers whose buffers are all empty. They run no pass.
    pub fn without_memory(size: usize) -> Self {
        static LAYOUT: WorkerLayout = WorkerLayout::empty();
        let memory = Column::new(std::ptr::without_provenance(CACHE_LINE), 0, size);
        Self { memory, layout: &LAYOUT, size, chunks_per_worker: CHUNKS_PER_WORKER }
    }

    /// The same workers, with at most this many chunks of a pass for each.
    pub fn with_chunks(self, per_worker: usize) -> Self {
        Self { chunks_per_worker: per_worker.clamp(1, CHUNKS_PER_WORKER), ..self }
    }

    pub fn size(self) -> usize {
        self.size
    }

    /// The first `size` workers, or all if there are fewer.
    pub fn at_most(self, size: usize) -> Self {
        Self { size: self.size.min(size).max(1), ..self }
    }

    /// The first `size` workers, and the others.
    pub fn split(self, size: usize) -> (Self, Self) {
        (Self { size, ..self }, Self { memory: self.memory.skip(size), size: self.size - size, ..self })
    }

    /// The number of the first worker, among all those of the call.
    pub fn index(self) -> usize {
        self.memory.start()
    }

    pub fn worker(self, index: usize) -> Self {
        assert!(index < self.size);
        Self { memory: self.memory.skip(index), size: 1, ..self }
    }

    /// Runs tasks `0..count`, each on whichever worker is free.
    #[inline]
    pub fn run(self, count: usize, task: impl Fn(Team<'a>, usize) + Sync) {
        if self.size == 1 {
            (0..count).for_each(|index| task(self, index));
        } else {
            self.run_in_parallel(count, &task);
        }
    }

    /// Runs tasks `0..count` on `groups` equal parts of the team. A task gets a free group and that group's number.
    pub fn run_in_groups(self, groups: usize, count: usize, task: impl Fn(Team<'a>, usize, usize) + Sync) {
        let size = self.size / groups;
        self.at_most(groups).run(count, |leader, index| {
            let group = leader.index() - self.index();
            task(self.split(group * size).1.at_most(size), group, index);
        });
    }

    fn run_in_parallel(self, count: usize, task: &(dyn Fn(Team<'a>, usize) + Sync)) {
        let next = AtomicUsize::new(0);
        fan_out(self.size, &|worker| {
            let claims = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            claims.take_while(|&index| index < count).for_each(|index| task(self.worker(worker), index));
        });
    }

    /// Whether `guess` is worth making. All workers of the call learn together.
    pub fn may_guess(self, guess: Guess) -> bool {
        let backoffs = &self.layout.backoffs[guess as usize];
        let before = backoffs.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |count| count.checked_sub(1));
        !before.is_ok_and(|count| count > 2 * BACKOFF)
    }

    pub fn guessed_wrong(self, guess: Guess) {
        self.layout.backoffs[guess as usize].fetch_add(BACKOFF, Ordering::Relaxed);
    }

    /// Makes the call fail, because two reads of the same keys disagreed.
    #[cold]
    pub fn input_changed(self) {
        self.layout.has_input_changed.store(true, Ordering::Relaxed);
    }

    pub fn has_input_changed(self) -> bool {
        self.layout.has_input_changed.load(Ordering::Relaxed)
    }

    /// How many chunks a pass is cut into.
    pub fn chunks(self) -> usize {
        if self.size == 1 { 1 } else { self.size * self.chunks_per_worker }
    }

    /// Runs `task` on each chunk of `0..len`, with the chunk's number.
    #[inline]
    pub fn for_each_chunk(self, len: usize, task: impl Fn(Team<'a>, usize, Range<usize>) + Sync) {
        let step = if self.size == 1 { len } else { len.div_ceil(self.chunks()) };
        self.run(self.chunks(), |worker, chunk| {
            task(worker, chunk, (chunk * step).min(len)..((chunk + 1) * step).min(len));
        });
    }

    /// Room for a count or a position in each bin, for a chunk of a pass.
    #[inline]
    pub fn cursors(self, chunk: usize) -> Column {
        self.per_bin(chunk, 0)
    }

    /// Room for the position at which each of those cursors must stop.
    #[inline]
    pub fn limits(self, chunk: usize) -> Column {
        self.per_bin(chunk, 1)
    }

    #[inline]
    fn per_bin(self, chunk: usize, which: usize) -> Column {
        let all = self.layout.cursors.within(self.worker(chunk / CHUNKS_PER_WORKER).memory);
        all.skip((chunk % CHUNKS_PER_WORKER * 2 + which) * MAX_BINS).region(0, size_of::<usize>(), MAX_BINS)
    }

    /// Room for a bucket of `len` items, if this is one worker and it has that much.
    pub fn local(self, len: usize) -> Option<Items> {
        let [keys, payload] = self.layout.local;
        let fits = self.size == 1 && len <= keys.len;
        fits.then(|| Items { keys: keys.within(self.memory), payload: payload.within(self.memory) })
    }

    /// Whether this is one worker, and it has room for `len` digits.
    pub fn holds_digits(self, len: usize) -> bool {
        self.size == 1 && len <= self.layout.digits.len
    }

    /// Room for one column of a leaf. It overlaps [`Self::counts`].
    pub fn stage(self, width: usize) -> Column {
        self.layout.stage.within(self.memory).region(0, width, self.layout.stage.len)
    }

    /// The sorting network's buffers. They overlap [`Self::counts`].
    ///
    /// # Safety
    /// No other reference to this part of the worker's memory is in use. The same goes for the three methods below.
    pub unsafe fn words<W: Bits>(self) -> [&'a mut [MaybeUninit<W>]; 3] {
        // SAFETY: the three regions are disjoint, and each is aligned to a cache line.
        self.layout.words.map(|bytes| unsafe { bytes.within(self.memory).room(bytes.len / size_of::<W>()) })
    }

    /// Counters for a histogram. They overlap [`Self::words`] and [`Self::stage`].
    pub unsafe fn counts(self) -> &'a mut [MaybeUninit<u32>] {
        // SAFETY: the region was laid out for this type.
        unsafe { self.layout.counts.within(self.memory).room(self.layout.counts.len) }
    }

    /// [`Self::counts`], for several threads to use at once.
    pub fn shared_counts(self) -> Column {
        self.layout.counts.within(self.memory)
    }

    pub unsafe fn totals(self) -> &'a mut [MaybeUninit<usize>] {
        // SAFETY: the region was laid out for this type.
        unsafe { self.layout.totals.within(self.memory).room(self.layout.totals.len) }
    }

    pub unsafe fn digits(self) -> &'a mut [MaybeUninit<u16>] {
        // SAFETY: the region was laid out for this type.
        unsafe { self.layout.digits.within(self.memory).room(self.layout.digits.len) }
    }
}
