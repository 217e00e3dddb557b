//! Permutations too long for the oracle to sort.

use ordina::{Key, StridedMut};
use ordina_suite::patterns::mix;
use ordina_suite::permutation::{self, Words};
use rayon::prelude::*;

use super::pieces::{expect, generate, pieces};
use crate::harness::{Outcome, verdict};
use crate::machine::Machine;
use crate::random::cases::LONGEST;

const SEED: u64 = 0x0123_4567_89ab_cdef;

/// Numbers below `len` whose random words ascend are the right ones. It checks one piece in `every`.
fn check_exact<M, K: Key + Default + Into<u64>>(machine: &impl Machine<M>, len: usize, every: usize) -> Outcome {
    let (mut numbers, words) = (machine.zeros::<K>(len)?, Words::exact(len as u64, SEED, u32::BITS));
    machine.randperm(&mut numbers, SEED)?;
    pieces(len, every).try_for_each(|range| {
        let piece = machine.read(&numbers, range.start..len.min(range.end + 1))?.into_iter().map(K::into);
        let ascends = piece.map(|number| (words.word(number, 0), number)).is_sorted_by(|a, b| {
            a.1.max(b.1) < len as u64 && a.0.cmp(&b.0).then_with(|| words.compare(0, a.1, b.1)).is_lt()
        });
        verdict(Vec::from_iter((!ascends).then(|| format!("{range:?} is out of order"))), &format!("of {len}"))
    })
}

pub fn exact<M>(machine: &impl Machine<M>, limit: usize) -> Outcome {
    check_exact::<M, u64>(machine, limit + 70_001, 1)
}

/// Both sides of each of `thresholds` that the other tests leave out.
pub fn thresholds<M>(machine: &impl Machine<M>, thresholds: Vec<usize>) -> Outcome {
    let lengths = thresholds.into_iter().filter(|len| (LONGEST..1 << 32).contains(len));
    lengths.flat_map(|len| [len, len + 1]).try_for_each(|len| check_exact::<M, u32>(machine, len, 4))
}

/// Short rows, filtered ones and scattered ones.
pub fn rows<M>(machine: &impl Machine<M>, limit: usize) -> Outcome {
    let mut numbers = machine.zeros::<u16>(limit + 70_001)?;
    for len in [201, 9_001, 33_333] {
        let (rows, words) = ((limit + 70_001) / len, Words::exact(len as u64, SEED, u32::BITS));
        machine.randperm(&mut StridedMut::with_strides(&mut numbers, &[rows, len], &[len as isize, 1])?, SEED)?;
        for row in [0, rows / 3, limit / len, rows - 1] {
            let found = machine.read(&numbers, row * len..(row + 1) * len)?;
            assert!(found.into_iter().map(u64::from).eq(words.permutation(row as u64)), "row {row} of {len}");
        }
    }
    Ok(())
}

pub fn lazy<M>(machine: &impl Machine<M>, limit: usize) -> Outcome {
    let (len, n, first) = (limit + 70_001, 3 * limit as u64, limit as u64);
    let (mut numbers, number) = (machine.zeros(len)?, permutation::lazy(n, SEED));
    machine.lazy_randperm(n, first..first + len as u64, &mut numbers, SEED)?;
    expect(machine, &numbers, [len, 64], |start| (first + start as u64..n).map(&number))
}

/// Against `randperm`, which [`exact`] checks at this length.
pub fn shuffle<M>(machine: &impl Machine<M>, limit: usize) -> Outcome {
    let (len, item) = (limit + 70_001, |at: u64| mix(at) as u8);
    let mut items = generate(machine, len, |start| (start as u64..).map(item))?;
    machine.shuffle(&mut items, SEED)?;
    // Reading waits for the shuffle, whose scratch the order needs.
    machine.read(&items, 0..1)?;
    let mut order = machine.zeros::<u64>(len)?;
    machine.randperm(&mut order, SEED)?;
    pieces(len, 8).try_for_each(|range| {
        let is_right =
            machine.read(&order, range.clone())?.into_iter().map(item).eq(machine.read(&items, range.clone())?);
        verdict(Vec::from_iter((!is_right).then(|| format!("{range:?} differs from randperm"))), &format!("of {len}"))
    })
}
