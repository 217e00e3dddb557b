//! Measures one row: one type, pattern and length.

use std::time::{Duration, Instant};

use ordina_suite::patterns::Pattern;
use rayon::prelude::*;

use crate::ours;
use crate::peers::{Key, Peer, Record};

/// Short inputs are timed in batches of this many items, all different, so that no branch predictor can learn them.
const BATCH: usize = 1 << 18;

/// A row takes at least this many rounds, and more until its time is up.
const MIN_ROUNDS: usize = 3;

/// What to measure.
#[derive(Clone, Copy)]
pub struct Row {
    pub pattern: Pattern,
    pub len: usize,
    pub threads: usize,
    pub peers: &'static [Peer],
    pub time: Duration,
}

impl Row {
    /// Draws the inputs of one batch. The peers disagree about NaNs, so each becomes zero.
    pub fn inputs<K: Key>(self) -> Vec<K> {
        let mut keys = vec![K::zeroed(); (BATCH / self.len).max(1) * self.len];
        for (seed, input) in (0..).zip(keys.chunks_mut(self.len)) {
            self.pattern.fill(K::TYPE, seed, bytemuck::cast_slice_mut(input));
        }
        keys.par_iter_mut().filter(|key| K::partial_cmp(key, key).is_none()).for_each(|key| *key = K::zeroed());
        keys
    }

    /// The median nanoseconds per item of each of `count` sorts, which take turns.
    pub fn medians(self, count: usize, items: usize, mut time: impl FnMut(usize) -> Duration) -> Vec<f64> {
        let (mut times, start) = (vec![Vec::new(); count], Instant::now());
        while times[0].len() < MIN_ROUNDS || start.elapsed() < self.time {
            times.iter_mut().enumerate().for_each(|(sort, times)| times.push(time(sort)));
        }
        let median = |mut times: Vec<Duration>| {
            times.sort();
            times[times.len() / 2].as_secs_f64() * 1e9 / items as f64
        };
        times.into_iter().map(median).collect()
    }

    /// Times sorts in place: ours, then each peer's. Restoring the input is not timed, and allocation is. A peer that
    /// does not take the type has no time, which is NaN.
    pub fn in_place<R: Record>(self) -> Vec<f64> {
        let input = self.inputs::<R::Key>();
        let value_len = if R::VALUE_BYTES == 0 { 0 } else { self.len };
        let (mut keys, mut values) = (input.clone(), vec![0; input.len() / self.len * value_len]);
        let mut records = Vec::new();
        let takes_type = |peer: &Peer| *peer != Peer::Vqsort || R::VQSORT_ITEM.is_some();
        let peers: Vec<Peer> = self.peers.iter().copied().filter(takes_type).collect();
        let mut is_checked = vec![false; 1 + peers.len()];
        let mut expected = Vec::new();
        let times = self.medians(1 + peers.len(), input.len(), |sort| {
            let time;
            if sort == 0 {
                keys.copy_from_slice(&input);
                values.chunks_mut(self.len).for_each(|values| values.iter_mut().zip(0..).for_each(|(to, at)| *to = at));
                time = timed(|| {
                    for (index, keys) in keys.chunks_mut(self.len).enumerate() {
                        ours::sort_in_place(keys, &mut values[index * value_len..][..value_len]);
                    }
                });
            } else {
                records.clear();
                records.extend(input.iter().enumerate().map(|(at, &key)| R::new(key, at)));
                time = timed(|| R::sort(peers[sort - 1], &mut records, self.len, self.threads));
            }
            if !std::mem::replace(&mut is_checked[sort], true) {
                if sort == 0 {
                    expected = self.expected(&input);
                    assert!(keys == expected, "our keys are wrong");
                    for (input, values) in input.chunks(self.len).zip(values.chunks(self.len)) {
                        check_positions(input, values, |at| at as usize);
                    }
                } else {
                    let is_right = records.iter().map(R::sort_key).eq(expected.iter().copied());
                    assert!(is_right, "{}'s keys are wrong", peers[sort - 1].name());
                }
            }
            time
        });
        let of_peer = |peer| peers.iter().position(|it| it == peer).map_or(f64::NAN, |index| times[1 + index]);
        std::iter::once(times[0]).chain(self.peers.iter().map(of_peer)).collect()
    }

    /// Times our sort and our argsort into new arrays.
    pub fn new_arrays<R: Record>(self) -> Vec<f64> {
        let mut input = self.inputs::<R::Key>();
        let expected = self.expected(&input);
        for (keys, expected) in input.chunks_mut(self.len).zip(expected.chunks(self.len)) {
            assert!(ours::sorted(keys) == expected, "our keys are wrong");
            let positions = ours::argsort(keys);
            check_positions(keys, &positions, |at| at as usize);
        }
        self.medians(2, input.len(), |sort| {
            let inputs = input.chunks_mut(self.len);
            timed(|| {
                inputs.for_each(|keys| if sort == 0 { drop(ours::sorted(keys)) } else { drop(ours::argsort(keys)) })
            })
        })
    }

    fn expected<K: Key>(self, input: &[K]) -> Vec<K> {
        let mut expected = input.to_vec();
        expected.chunks_mut(self.len).for_each(|keys| keys.par_sort_unstable_by(K::compare));
        expected
    }
}

fn timed(work: impl FnOnce()) -> Duration {
    let start = Instant::now();
    work();
    start.elapsed()
}

/// Checks that `positions` is the stable order of `keys`.
fn check_positions<K: Key, P: Copy + Sync>(keys: &[K], positions: &[P], position: fn(P) -> usize) {
    let rank = |at: P| (keys[position(at)], position(at));
    assert!(positions.par_windows(2).all(|pair| rank(pair[0]) < rank(pair[1])), "our positions are wrong");
}
