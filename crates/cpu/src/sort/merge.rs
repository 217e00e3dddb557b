//! Sorts input that starts or ends with a long run in order, or in reverse order: the rest is sorted, and the two are
//! merged. Such input is what appending to a sorted array, or joining two, leaves.

use std::mem::MaybeUninit;
use std::ops::Range;

use super::engine::Engine;
use super::sorter::{Piece, Sorter};
use crate::base::{Bits, Codec, Column, Items, Team, copy, vectorized};

/// The merge writes this many items at a time, through buffers on the stack.
const STRETCH: usize = 1024;

/// Each step of a merge waits for the one before, so this many parts of a stretch are merged in turns.
const STREAMS: usize = 8;

/// The most parts that threads share.
const MAX_TASKS: usize = 64;

/// The images of a stretch: the first run's from the start, and the second's backwards from the end. One cursor then
/// finds the next of both.
type Images<B> = [B; TOP + 1];
const TOP: usize = 2 * STRETCH;

type Taken = [u16; STRETCH + 1];

/// Sorted items.
#[derive(Clone, Copy)]
struct Run {
    items: Items,
    len: usize,
}

impl Run {
    fn part(self, range: Range<usize>) -> Self {
        Self { items: self.items.skip(range.start), len: range.len() }
    }
}

impl<C: Codec> Engine<C> {
    /// Sorts `piece` by a merge if it has a long enough run at one end, and says whether it did.
    ///
    /// # Safety
    /// As for [`Sorter::sort_unordered`].
    #[inline(never)]
    pub unsafe fn sort_if_merged(self, team: Team, piece: Piece, spare: Items) -> bool {
        let Piece { len, from, home, .. } = piece;
        // Narrow keys alone are counted in less time than a merge takes, and a pass can skip what a top-k does not want.
        if len < self.tuning.min_merged
            || piece.head.is_some()
            || (size_of::<C::Bits>() <= size_of::<u16>() && !from.has_payload())
        {
            return false;
        }
        // SAFETY: the sides are disjoint parts of the piece. Each ends up in memory that the output does not overlap.
        unsafe {
            let Some((run, ascends)) = self.long_run(from.keys.slice(len)) else { return false };
            let is_in_place = from.keys == home.keys || (from.has_payload() && from.payload == home.payload);
            let cut = if run.start == 0 { run.end } else { run.start };
            let sides = [0..cut, cut..len].map(|side| {
                let (is_run, len, spare) = (side == run, side.len(), spare.skip(side.start));
                let Piece { from, home, .. } = piece.part(side);
                let movers = team.at_most(self.tuning.counters(len));
                if len == 0 || (is_run && ascends && !is_in_place) {
                    return Run { items: from, len };
                } else if is_run && ascends {
                    copy(movers, from, spare, len);
                } else if is_run {
                    self.sort_descent(movers, from, spare, len, true);
                } else if is_in_place {
                    self.sort(team, Piece::new(len, from, home), spare);
                    copy(movers, home, spare, len);
                } else {
                    self.sort(team, Piece::new(len, from, spare), home);
                }
                Run { items: spare, len }
            });
            if !team.has_input_changed() {
                self.merge(team, sides, piece.to());
            }
        }
        true
    }

    /// Merges two runs into `to`. Ties come from the first before the second.
    ///
    /// # Safety
    /// `to` has room for both, and overlaps nothing in use. Its keys may be declined.
    #[inline(never)]
    unsafe fn merge(self, team: Team, runs: [Run; 2], to: Items) {
        let (len, tasks) = (runs[0].len + runs[1].len, team.chunks().min(MAX_TASKS));
        // Each cut is sought past the one before, so that they stay in order even if the keys change.
        let (mut parts, mut rest) = ([(0, runs); MAX_TASKS], runs);
        for (task, part) in parts[..tasks].iter_mut().enumerate() {
            let [start, end] = [task, task + 1].map(|task| len.min(len.div_ceil(tasks) * task));
            // SAFETY: what is left of the runs has the items from `start` on.
            *part = (start, unsafe { self.take(&mut rest, end - start) });
        }
        team.run(tasks, |_, task| {
            let (mut start, mut rest) = parts[task];
            let mut images = [C::Bits::ZERO; TOP + 1];
            while let count @ 1.. = STRETCH.min(rest[0].len + rest[1].len) {
                // SAFETY: the task's runs have `count` more items, and it has their places in `to` to itself.
                if !unsafe { self.merge_stretch(self.take(&mut rest, count), to.skip(start), &mut images) } {
                    return team.input_changed();
                }
                start += count;
            }
        });
    }

    /// Takes the `count` items that come first off the `runs`.
    ///
    /// # Safety
    /// They have that many.
    unsafe fn take(self, runs: &mut [Run; 2], count: usize) -> [Run; 2] {
        // SAFETY: each run has its keys, which are only read.
        let keys = runs.map(|run| unsafe { run.items.keys.slice::<C::Bits>(run.len) });
        let first =
            co_rank(keys.map(<[_]>::len), count, |a, b| self.codec.image(keys[0][a]) <= self.codec.image(keys[1][b]));
        let taken = [runs[0].part(0..first), runs[1].part(0..count - first)];
        *runs = [0, 1].map(|side| runs[side].part(taken[side].len..runs[side].len));
        taken
    }

    /// [`Self::merge`] of at most a stretch. If the keys have changed, it fails or gives some permutation.
    ///
    /// # Safety
    /// As for [`Self::merge`], and the runs fit a stretch.
    unsafe fn merge_stretch(self, [first, second]: [Run; 2], to: Items, images: &mut Images<C::Bits>) -> bool {
        let (codec, len) = (self.codec, first.len + second.len);
        // SAFETY: both runs have their items, and `to` has room for them. Each position is below `len`, which is within
        // the stage, where every item has been copied.
        unsafe {
            if first.len == 0 || second.len == 0 {
                if second.len == 0 { first } else { second }.items.copy(to, len);
                return true;
            }
            let keys = [first, second].map(|run| run.items.keys.slice::<C::Bits>(run.len));
            let (front, back) = images.split_at_mut(STRETCH);
            vectorized!(self.isa, {
                front.iter_mut().zip(keys[0]).for_each(|(image, &key)| *image = codec.image(key));
                back.iter_mut().rev().zip(keys[1]).for_each(|(image, &key)| *image = codec.image(key));
            });
            let mut taken = [0; STRETCH + 1];
            if !interleave(images, [first.len, second.len], &mut taken) {
                return false;
            }
            let taken = &taken;
            let positions = &vectorized!(self.isa, positions(taken, first.len as u16))[..len];
            let mut stage = [MaybeUninit::<u128>::uninit(); STRETCH];
            let columns = |items: Items| [items.keys, items.payload];
            for (column, to) in columns(to).into_iter().enumerate().filter(|(_, to)| to.has_memory() && to.width() > 0)
            {
                let stage = Column::new(stage.as_mut_ptr().cast(), to.width(), len);
                columns(first.items)[column].copy(stage, first.len);
                columns(second.items)[column].copy(stage.skip(first.len), second.len);
                gather(stage, positions, to);
            }
        }
        true
    }
}

/// How many of the `count` items that come first in a merge of runs of these lengths are from the first. `precedes`
/// takes a position in each.
#[inline]
fn co_rank([first, second]: [usize; 2], count: usize, precedes: impl Fn(usize, usize) -> bool) -> usize {
    let (mut low, mut high) = (count.saturating_sub(second), count.min(first));
    while low < high {
        let middle = low.midpoint(high);
        (low, high) =
            std::hint::select_unpredictable(precedes(middle, count - 1 - middle), (middle + 1, high), (low, middle));
    }
    low
}

/// For each place in the merge of two runs of these lengths, how many items before it are from the first. Neither is
/// empty, and they fit a stretch. If they are not sorted, it fails or describes some permutation.
#[inline(never)]
fn interleave<B: Bits>(images: &mut Images<B>, [first, second]: [usize; 2], taken: &mut Taken) -> bool {
    const STEPS: usize = STRETCH / STREAMS;
    assert!(first + second <= STRETCH);
    // Without the items that follow all of the first run, that one is the last to end. The second never wins once it
    // has ended. So no step needs to test for either end.
    let following = images[TOP + 1 - second..].partition_point(|&image| image >= images[first - 1]);
    let merged = first + second - following;
    images[TOP - (merged - first)] = B::MAX;
    let starts: [_; STREAMS] = std::array::from_fn(|stream| {
        co_rank([first, merged - first], merged.min(stream * STEPS), |a, b| images[a] <= images[TOP - b])
    });
    let mut cursors = starts;
    for step in 0..STEPS {
        for (stream, cursor) in cursors.iter_mut().enumerate() {
            let place = stream * STEPS + step;
            // SAFETY: a cursor is at most its place, which is below `STRETCH`.
            *cursor +=
                usize::from(unsafe { images.get_unchecked(*cursor) <= images.get_unchecked(TOP - place + *cursor) });
            taken[place + 1] = *cursor as u16;
        }
    }
    let meet = (1..merged.div_ceil(STEPS)).all(|stream| cursors[stream - 1] == starts[stream]);
    let ends = usize::from(taken[merged]) == first;
    taken[merged..].fill(first as u16);
    meet && ends
}

/// Where the item for each place is, if the second run follows the `first` items.
#[inline(always)]
fn positions(taken: &Taken, first: u16) -> [u16; STRETCH] {
    std::array::from_fn(|place| {
        if taken[place + 1] > taken[place] { taken[place] } else { first + place as u16 - taken[place] }
    })
}

/// # Safety
/// As for [`Column::gather`].
#[inline(never)]
unsafe fn gather(from: Column, positions: &[u16], to: Column) {
    // SAFETY: each position is in `from`, and `to` has room for an item for each.
    unsafe { from.gather(positions.iter().map(|&position| position.into()), to) }
}
