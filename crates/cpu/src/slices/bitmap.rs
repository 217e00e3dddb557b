//! A bitmap with rank and select, whose bits, the *marks*, threads may set at the same time.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use ordina_core::Result;

use crate::base::{BLOCK, Bits, Buffer, InstructionSet, WORD, prefetch, set_bits, vectorized};

#[repr(C)]
struct Word {
    bits: AtomicU64,
    /// The marks in all earlier words, once they are numbered.
    before: usize,
}

pub(crate) struct Bitmap {
    words: Buffer,
    len: usize,
    count: usize,
    pub isa: InstructionSet,
}

impl Bitmap {
    /// `len` positions without marks.
    pub fn new(len: usize, isa: InstructionSet) -> Result<Self> {
        let words = Buffer::new(len.div_ceil(WORD), size_of::<Word>())?;
        // SAFETY: the buffer has room for these words.
        unsafe { words.column.ptr::<Word>(len.div_ceil(WORD)).write_bytes(0, len.div_ceil(WORD)) };
        Ok(Self { words, len, count: 0, isa })
    }

    /// The number of positions.
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    fn words(&self) -> &[Word] {
        // SAFETY: `new` initialised them, and only their atomic part changes while they are shared.
        unsafe { self.words.column.slice(self.len.div_ceil(WORD)) }
    }

    /// The marks of the word that holds `at`.
    #[inline(always)]
    pub fn word(&self, at: usize) -> u64 {
        self.words()[at / WORD].bits.load(Relaxed)
    }

    #[inline(always)]
    pub fn has(&self, at: usize) -> bool {
        self.word(at) >> (at % WORD) & 1 != 0
    }

    #[inline(always)]
    pub fn set(&self, at: usize) {
        self.words()[at / WORD].bits.fetch_or(1 << (at % WORD), Relaxed);
    }

    /// Marks positions of `range`, a word at a time: bit `i` of `bits(start, count)` stands for `start + i`. No other
    /// thread may be marking that range.
    #[inline(always)]
    pub fn set_by(&self, range: Range<usize>, bits: impl Fn(usize, usize) -> u64) {
        let mut start = range.start;
        while start < range.end {
            let count = (WORD - start % WORD).min(range.end - start);
            let (word, bits) = (&self.words()[start / WORD].bits, bits(start, count));
            if count == WORD {
                word.store(word.load(Relaxed) | bits, Relaxed);
            } else {
                word.fetch_or(bits << (start % WORD), Relaxed);
            }
            start += count;
        }
    }

    pub fn set_all(&self, range: Range<usize>) {
        self.set_by(range, |_, count| u64::MAX >> (WORD - count));
    }

    /// The first position in `range` that is marked, or else its end.
    #[inline]
    pub fn next(&self, range: Range<usize>) -> usize {
        self.find(range, 0)
    }

    /// The first position in `range` that is not marked, or else its end.
    #[inline]
    pub fn next_clear(&self, range: Range<usize>) -> usize {
        self.find(range, u64::MAX)
    }

    #[inline(always)]
    fn find(&self, Range { mut start, end }: Range<usize>, inversion: u64) -> usize {
        while start < end {
            let bits = (self.word(start) ^ inversion) >> (start % WORD);
            if bits != 0 {
                return end.min(start + bits.trailing_zeros() as usize);
            }
            start += WORD - start % WORD;
        }
        end
    }

    /// The last mark before `end`. There must be one.
    pub fn previous(&self, mut end: usize) -> usize {
        loop {
            let last = end - 1;
            let bits = self.word(last) << (WORD - 1 - last % WORD);
            if bits != 0 {
                return last - bits.leading_zeros() as usize;
            }
            end = last - last % WORD;
        }
    }

    /// Takes words off the front of `range`, a block or more of them, and lists their marks until `to` is nearly full.
    /// The range starts at a word, and ends at one or at the last position.
    pub fn list<'a>(&self, range: &mut Range<usize>, to: &'a mut [u64; BLOCK]) -> &'a [u64] {
        vectorized!(self.isa, {
            let mut count = 0;
            while range.start < range.end && count + WORD <= BLOCK {
                let start = range.start;
                range.start += WORD;
                let (mut bits, room) = (self.word(start), &mut to[count..count + WORD]);
                let marks = bits.count_ones() as usize;
                count += marks;
                if marks == WORD {
                    room.iter_mut().zip(start as u64..).for_each(|(to, at)| *to = at);
                    continue;
                }
                // Listing a few too many makes the loop's end easier to predict.
                for group in room.as_chunks_mut::<8>().0.iter_mut().take(marks.div_ceil(8)) {
                    for to in group {
                        *to = start as u64 + u64::from(bits.trailing_zeros());
                        bits &= bits.wrapping_sub(1);
                    }
                }
            }
            &to[..count]
        })
    }

    /// An inclusive prefix sum of the marks in `block`, from `origin` on. The block starts at a word.
    pub fn running_counts<'a>(&self, block: Range<usize>, origin: u64, to: &'a mut [u64; BLOCK]) -> &'a [u64] {
        // SAFETY: a block is a whole number of words.
        unsafe { self.write_running_counts(block.clone(), origin, to.as_mut_ptr()) };
        &to[..block.len()]
    }

    /// [`Self::running_counts`] in any integer type.
    ///
    /// # Safety
    /// `to` has room for each position of the block's words, even if the last is cut short. Nothing else touches it.
    pub unsafe fn write_running_counts<T: Bits>(&self, block: Range<usize>, origin: u64, to: *mut T) {
        // Were the counts bytes, the compiler would widen them one at a time unless it had AVX-512.
        static OF_BYTE: [[u32; 8]; 256] = {
            let (mut table, mut at) = ([[0; 8]; 256], 0);
            while at < 256 * 8 {
                table[at / 8][at % 8] = ((at / 8) % (2 << (at % 8))).count_ones();
                at += 1;
            }
            table
        };
        // SAFETY: `to` has room for each of the block's words, and a `MaybeUninit` needs no initialising.
        let words: &mut [[MaybeUninit<T>; WORD]] =
            unsafe { std::slice::from_raw_parts_mut(to.cast(), block.len().div_ceil(WORD)) };
        vectorized!(self.isa, {
            let mut before = origin;
            for (start, to) in block.step_by(WORD).zip(words) {
                let word = self.word(start);
                if word == 0 {
                    to.fill(MaybeUninit::new(T::truncate(before)));
                    continue;
                }
                for (byte, to) in word.to_le_bytes().into_iter().zip(to.as_chunks_mut::<8>().0) {
                    let counts = OF_BYTE[usize::from(byte)];
                    *to = counts.map(|count| MaybeUninit::new(T::truncate(before.wrapping_add(count.into()))));
                    before = before.wrapping_add(byte.count_ones().into());
                }
            }
        });
    }

    /// Prepares [`Self::count`] and [`Self::rank`], once all marks are set.
    pub fn numbered(self) -> Self {
        // SAFETY: `new` initialised them, and `self` is not shared.
        let words = unsafe { self.words.column.slice_mut::<Word>(self.len.div_ceil(WORD)) };
        let count = vectorized!(self.isa, {
            words.iter_mut().fold(0, |before, word| {
                word.before = before;
                before + word.bits.get_mut().count_ones() as usize
            })
        });
        Self { count, ..self }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// The position of the mark that has `rank` others before it, or else the number of positions.
    pub fn select(&self, rank: usize) -> usize {
        if rank >= self.count {
            return self.len;
        }
        let word = self.words().partition_point(|word| word.before <= rank) - 1;
        let mut marks = set_bits(self.word(word * WORD));
        word * WORD + marks.nth(rank - self.words()[word].before).expect("the word holds that mark")
    }

    /// Asks for what [`Self::rank`] reads.
    #[inline(always)]
    pub fn prefetch(&self, at: usize) {
        prefetch(self.words().as_ptr().wrapping_add(at / WORD));
    }

    /// The number of marks before `at`.
    #[inline(always)]
    pub fn rank(&self, at: usize) -> usize {
        self.words()[at / WORD].before + (self.word(at) & !(u64::MAX << (at % WORD))).count_ones() as usize
    }
}
