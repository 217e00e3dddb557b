//! Sorts and the partition.

use std::iter;

use ordina::{Comparison, Key, LexKey, Predicate, StridedMut, TopkOptions};
use ordina_core::error;
use ordina_suite::patterns::mix;

use super::pieces::{expect, generate};
use crate::api::{ASCENDING, FLAT};
use crate::harness::Outcome;
use crate::machine::{Machine, Request};

/// With a shift for each line, its keys just fit a byte.
const PERIOD: usize = 251;

/// Lines whose keys count down again and again, so that each key's items are known in order.
#[derive(Clone, Copy)]
struct Periodic {
    lines: usize,
    rounds: usize,
    period: usize,
}

impl Periodic {
    /// Enough lines to pass `limit`.
    fn lines_of(rounds: usize, limit: usize) -> Self {
        Self { lines: (limit + 70_000).div_ceil(rounds * PERIOD), rounds, period: PERIOD }
    }

    fn one_line(period: usize, limit: usize) -> Self {
        Self { lines: 1, rounds: (limit + 70_000).div_ceil(period), period }
    }

    fn shape(self) -> [usize; 2] {
        [self.lines, self.rounds * self.period]
    }

    fn len(self) -> usize {
        self.lines * self.rounds * self.period
    }

    /// The input's keys from `start` on.
    fn keys(self, start: usize) -> impl Iterator<Item = usize> {
        count(start, [self.rounds, self.period]).map(move |[line, _, step]| line % 5 + self.period - 1 - step)
    }

    /// The sorted keys from `start` on, each with its position in the input.
    fn sorted(self, start: usize) -> impl Iterator<Item = (usize, usize)> {
        let Self { rounds, period, .. } = self;
        let source = move |[line, rank, round]: [usize; 3]| (line * rounds + round + 1) * period - 1 - rank;
        count(start, [period, rounds]).map(move |digits| (digits[0] % 5 + digits[1], source(digits)))
    }

    /// Gives `sort` the keys, as `key` makes them, with a byte for each as its value.
    fn check_pairs<M, A: Machine<M>, K: Key + Default + PartialEq + std::fmt::Debug>(
        self,
        machine: &A,
        key: impl Fn(usize) -> K + Copy + Sync,
        sort: impl FnOnce(&mut A::Vector<K>, &mut A::Vector<u8>) -> ordina::Result<()>,
    ) -> Outcome {
        let (len, value) = (self.len(), |at: usize| mix(at as u64) as u8);
        let mut keys = generate(machine, len, |start| self.keys(start).map(key))?;
        let mut values = generate(machine, len, |start| (start..).map(value))?;
        sort(&mut keys, &mut values)?;
        expect(machine, &keys, [len, 1], |start| self.sorted(start).map(move |item| key(item.0)))?;
        expect(machine, &values, [len, 1], |start| self.sorted(start).map(move |item| value(item.1)))
    }

    /// Gives `argsort` the keys as bytes, and checks one piece of its indices in `every`.
    fn check_indices<M, A: Machine<M>>(
        self,
        machine: &A,
        every: usize,
        argsort: impl FnOnce(&A::Vector<u8>, &mut A::Vector<i64>) -> ordina::Result<()>,
    ) -> Outcome {
        let (len, mut indices) = (self.len(), machine.zeros(self.len())?);
        argsort(&generate(machine, len, |start| self.keys(start).map(byte))?, &mut indices)?;
        expect(machine, &indices, [len, every], |start| self.sorted(start).map(|item| item.1 as i64))
    }
}

/// The three digits of each number from `start` on, of which the lower two have these bases. Dividing each would take
/// longer than all the rest of a test.
fn count(start: usize, [middle, low]: [usize; 2]) -> impl Iterator<Item = [usize; 3]> {
    iter::successors(Some([start / low / middle, start / low % middle, start % low]), move |&digits| {
        Some(match digits {
            [a, b, c] if c + 1 < low => [a, b, c + 1],
            [a, b, _] if b + 1 < middle => [a, b + 1, 0],
            [a, ..] => [a + 1, 0, 0],
        })
    })
}

fn byte(key: usize) -> u8 {
    key as u8
}

/// Every number below the limit once in a scrambled order, and then five more zeros.
pub fn keys<M>(machine: &impl Machine<M>, limit: usize) -> Outcome {
    let key = |at: usize| if at < limit { (at as u32).wrapping_mul(0x9e37_79b9) & (limit - 1) as u32 } else { 0 };
    let mut keys = generate(machine, limit + 5, |start| (start..).map(key))?;
    machine.sort(&mut keys, ASCENDING)?;
    expect(machine, &keys, [limit + 5, 1], |start| (start..).map(|rank| rank.saturating_sub(5) as u32))
}

pub fn pairs<M>(machine: &impl Machine<M>, limit: usize) -> Outcome {
    let (line, spread) = (Periodic::one_line(100_003, limit), |key| key as u32 * 40_001);
    line.check_pairs(machine, spread, |keys, values| machine.sort_pairs(keys, values, ASCENDING))
}

pub fn argsort<M>(machine: &impl Machine<M>, limit: usize) -> Outcome {
    let line = Periodic::one_line(PERIOD, limit);
    if line.len() >= 1 << 31 {
        let narrow = machine.argsort(&machine.zeros::<u8>(1 << 31)?, &mut machine.zeros::<i32>(1 << 31)?, ASCENDING);
        assert_eq!(narrow, Err(error::index_overflow("indices", "int32", 1 << 31)));
    }
    line.check_indices(machine, 1, |keys, indices| machine.argsort(keys, indices, ASCENDING))
}

/// `u32` indices and offsets just under the limit, where `i32` would be negative.
pub fn unsigned_indices<M>(machine: &impl Machine<M>, limit: usize) -> Outcome {
    let (line, lines) = (Periodic::one_line(PERIOD, limit - 140_000), Periodic::lines_of(9, limit - 140_000));
    let offsets = machine.put(Vec::from_iter((0..=lines.len()).step_by(lines.shape()[1]).map(|at| at as u32)))?;
    for input in [line, lines] {
        let (len, mut indices) = (input.len(), machine.zeros::<u32>(input.len())?);
        let keys = generate(machine, len, |start| input.keys(start).map(byte))?;
        match input.lines {
            1 => machine.argsort(&keys, &mut indices, ASCENDING)?,
            _ => machine.segmented_argsort(&keys, &offsets, &mut indices, ASCENDING)?,
        }
        expect(machine, &indices, [len, 16], |start| input.sorted(start).map(|item| item.1 as u32))?;
    }

    let (mut keys, last) = (machine.zeros(line.len())?, line.len() as u32 - 1);
    machine.write(&mut keys, last as usize, &[1u8])?;
    let (mut best, mut indices) = (machine.zeros(2)?, machine.zeros::<u32>(2)?);
    machine.topk(&keys, 2, &mut best, &mut indices, TopkOptions::new())?;
    assert_eq!(machine.get(indices)?, [last, 0]);
    let found =
        machine.unique::<_, u32>(&keys, Request { wants_index_and_counts: true, ..Request::new(FLAT, [2, 1]) })?;
    assert_eq!([machine.get(found.index)?, machine.get(found.counts)?], [[0, last], [last, 1]]);
    Ok(())
}

/// By one key: with several, the scratch for 2^32 rows fits no GPU.
pub fn lexsort<M>(machine: &impl Machine<M>, limit: usize) -> Outcome {
    let line = Periodic::one_line(PERIOD, limit);
    line.check_indices(machine, 8, |keys, indices| machine.lexsort(&[LexKey::new(keys)], indices))
}

fn rows<M>(machine: &impl Machine<M>, rounds: usize, limit: usize) -> Outcome {
    let lines = Periodic::lines_of(rounds, limit);
    lines.check_pairs(machine, byte, |keys, values| {
        let shape = &lines.shape();
        machine.sort_pairs(&mut StridedMut::new(keys, shape)?, &mut StridedMut::new(values, shape)?, ASCENDING)
    })
}

pub fn short_rows<M>(machine: &impl Machine<M>, limit: usize) -> Outcome {
    rows(machine, 2, limit)
}

pub fn long_rows<M>(machine: &impl Machine<M>, limit: usize) -> Outcome {
    rows(machine, 1_001, limit)
}

pub fn two_rows<M>(machine: &impl Machine<M>, limit: usize) -> Outcome {
    rows(machine, limit / 2 / PERIOD + 1_000, limit)
}

pub fn segments<M>(machine: &impl Machine<M>, limit: usize) -> Outcome {
    let lines = Periodic::lines_of(9, limit);
    let offsets = machine.put(Vec::from_iter((0..=lines.len() as i64).step_by(lines.shape()[1])))?;
    lines.check_pairs(machine, byte, |keys, values| machine.segmented_sort_pairs(keys, &offsets, values, ASCENDING))
}

/// Each round has one item for the first part and one for the rest. The second part alone passes the limit.
pub fn partition3<M>(machine: &impl Machine<M>, limit: usize) -> Outcome {
    let rounds = limit / (PERIOD - 2) + 300;
    let (len, counts) = (rounds * PERIOD, [rounds, rounds * (PERIOD - 2), rounds]);
    let (items, mut values) =
        (generate(machine, len, |start| (start..).map(|at| byte(at % PERIOD)))?, machine.zeros(len)?);
    let predicates = [Predicate::compare(Comparison::Equal, 1), Predicate::compare(Comparison::Greater, 0)];
    assert_eq!(machine.partition3(&items, predicates.each_ref(), &mut values)?, counts);
    let value = |at: usize| match at.checked_sub(rounds) {
        None => 1,
        Some(at) if at < counts[1] => byte(2 + at % (PERIOD - 2)),
        Some(_) => 0,
    };
    expect(machine, &values, [len, 1], |start| (start..).map(value))
}
