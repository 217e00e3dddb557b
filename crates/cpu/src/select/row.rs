//! A row as the words that it sorts by, and the plain passes over those.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use ordina_core::FixedPoint;

use crate::base::{Images, Line, Team, vectorized};
use crate::sort::Tuning;
use crate::sort::network::Word;

/// Keys are turned into words this many at a time, which stay in the L1 cache.
pub(super) const BATCH: usize = 512;

/// Words to work in. They start at a cache line.
pub(super) type Room<'a, W> = &'a mut [MaybeUninit<W>];

/// A whole number of cache lines of words.
pub(super) const ALIGNED: usize = 16;

#[derive(Clone, Copy)]
pub(super) enum Source<'a, W> {
    /// Each pass reads them anew, and so may see them change.
    Keys(Line<'a>),
    Words(&'a [W]),
}

#[derive(Clone, Copy)]
pub(super) struct Row<'a, W> {
    pub source: Source<'a, W>,
    pub images: Images,
    /// The workers that its passes can keep busy. They use none of the team's memory.
    pub team: Team<'a>,
    pub tuning: &'a Tuning,
}

impl<'a, W: Word> Row<'a, W> {
    /// Reads `line` into the start of `room` if it is short enough to stay in the cache, and returns the rest.
    #[inline]
    pub fn new(
        line: Line<'a>,
        images: Images,
        team: Team<'a>,
        tuning: &'a Tuning,
        room: Room<'a, W>,
    ) -> (Self, Room<'a, W>) {
        let row = Self { source: Source::Keys(line), images, team, tuning };
        if line.len() > tuning.block {
            return (row.of(row.source), room);
        }
        let (words, rest) = room.split_at_mut(line.len().next_multiple_of(ALIGNED));
        (row.of(Source::Words(line.images(images, 0, &mut words[..line.len()]))), rest)
    }

    /// Another row with the same order, and as many of the workers as it can use.
    #[inline]
    pub fn of<'b>(self, source: Source<'b, W>) -> Row<'b, W>
    where
        'a: 'b,
    {
        let mut row = Row { source, images: self.images, team: self.team, tuning: self.tuning };
        if row.team.size() > 1 {
            row.team = row.team.at_most(row.tuning.scanners(row.len() * size_of::<W>()));
        }
        row
    }

    #[inline]
    pub fn len(&self) -> usize {
        match self.source {
            Source::Keys(line) => line.len(),
            Source::Words(words) => words.len(),
        }
    }

    /// Gives `visit` each [`BATCH`] of `range`, with its start, for as long as it returns true.
    pub fn scan(&self, range: Range<usize>, visit: &mut dyn FnMut(usize, &[W]) -> bool) {
        #[repr(align(64))]
        struct Buffer<W>([MaybeUninit<W>; BATCH]);

        let mut buffer = Buffer([const { MaybeUninit::uninit() }; BATCH]);
        for start in range.clone().step_by(BATCH) {
            let len = BATCH.min(range.end - start);
            let words = match self.source {
                Source::Keys(line) => line.images(self.images, start, &mut buffer.0[..len]),
                Source::Words(words) => &words[start..][..len],
            };
            if !visit(start, words) {
                return;
            }
        }
    }

    /// Joins what `map` makes of each part of the row, in any order. `none` is what joins to no effect.
    fn reduce(&self, none: u64, join: fn(u64, u64) -> u64, map: &(dyn Fn(&[W]) -> u64 + Sync)) -> u64 {
        if let Source::Words(words) = self.source
            && words.len() <= self.tuning.block
        {
            return map(words);
        }
        let all = AtomicU64::new(none);
        self.team.for_each_chunk(self.len(), |_, _, range| {
            let mut own = none;
            self.scan(range, &mut |_, words| {
                own = join(own, map(words));
                true
            });
            _ = all.fetch_update(Relaxed, Relaxed, |all| Some(join(all, own)));
        });
        all.into_inner()
    }

    /// The least word that is `floor` or greater, if there is one.
    pub fn least_from(&self, floor: W) -> W {
        // Lesser words wrap around, to beyond all the others.
        let isa = self.images.isa;
        let least = |words: &[W]| {
            vectorized!(isa, {
                let mut least = W::MAX;
                for &word in words {
                    least = least.min(word.wrapping_sub(floor));
                }
                least.into()
            })
        };
        W::truncate(self.reduce(u64::MAX, u64::min, &least)).wrapping_add(floor)
    }

    pub fn count(&self, image: W) -> usize {
        self.reduce(0, u64::wrapping_add, &|words| count(self.images, words, image) as u64) as usize
    }

    /// The units in the weights whose words are less than `bound`.
    pub fn units_before(&self, scale: FixedPoint, bound: W) -> u64 {
        self.reduce(0, u64::wrapping_add, &|words| units_before(self.images, words, scale, bound))
    }
}

/// How many of `words`, which are fewer than 2^32, equal `image`.
pub(super) fn count<W: Word>(images: Images, words: &[W], image: W) -> usize {
    vectorized!(images.isa, {
        let mut count = W::ZERO;
        for &word in words {
            count = count.wrapping_sub(W::mask(word == image));
        }
        count.into() as usize
    })
}

/// The sum wraps only if the weights have changed since the scale was chosen.
pub(super) fn units_before<W: Word>(images: Images, words: &[W], scale: FixedPoint, bound: W) -> u64 {
    vectorized!(images.isa, {
        let mut sum = 0u64;
        for &word in words {
            sum = sum.wrapping_add(scale.units((!word & W::mask(word < bound)).into()));
        }
        sum
    })
}
