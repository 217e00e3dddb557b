//! Selections and searches.

use half::f16;
use ordina::{KthOptions, Nucleus, QuantileOptions, SearchOptions, Strided, StridedMut, TopkOptions, Zeroable};

use super::pieces::{expect, generate};
use crate::harness::Outcome;
use crate::machine::{Item, Machine};

const PERIOD: usize = 251;

/// Zeros past `limit`, but for `one` at the four positions that it returns. The last item is among them.
fn sparse<M, A: Machine<M>, T: Item + Zeroable + Default>(
    machine: &A,
    limit: usize,
    one: T,
) -> Outcome<(A::Vector<T>, [usize; 4])> {
    let (mut keys, ones) = (machine.zeros(limit + 70_001)?, [77, limit / 2, limit, limit + 70_000]);
    ones.into_iter().try_for_each(|at| machine.write(&mut keys, at, &[one]))?;
    Ok((keys, ones))
}

/// Bytes that count up to [`PERIOD`] again and again, and how many times they do.
fn periodic<M, A: Machine<M>>(machine: &A, limit: usize) -> Outcome<(A::Vector<u8>, usize)> {
    let rounds = limit / PERIOD + 300;
    Ok((generate(machine, rounds * PERIOD, |start| (start..).map(|at| (at % PERIOD) as u8))?, rounds))
}

pub fn topk<M>(machine: &impl Machine<M>, limit: usize) -> Outcome {
    let (keys, ones) = sparse(machine, limit, 1u8)?;
    for (k, is_sorted) in [(9, true), (5_000, true), (9, false), (5_000, false)] {
        let (mut best, mut indices) = (machine.zeros(k)?, machine.zeros::<i64>(k)?);
        machine.topk(&keys, k, &mut best, &mut indices, TopkOptions::new().sorted(is_sorted))?;
        let mut expected = Vec::from_iter(ones.into_iter().chain((0..).filter(|&at| at != ones[0])).take(k));
        if !is_sorted {
            expected.sort_unstable();
        }
        assert_eq!(machine.get(indices)?, Vec::from_iter(expected.iter().map(|&at| at as i64)));
        assert_eq!(machine.get(best)?, Vec::from_iter(expected.iter().map(|at| u8::from(ones.contains(at)))));
    }
    Ok(())
}

/// A length, a segment and an offset that each pass the limit.
pub fn topk_of_parts<M>(machine: &impl Machine<M>, limit: usize) -> Outcome {
    let (keys, ones) = sparse(machine, limit, 1u8)?;
    let ([first, second, third, last], options) = (ones.map(|at| at as i64), TopkOptions::new());

    let (mut best, mut indices) = (machine.zeros(4)?, machine.zeros::<i64>(4)?);
    let (mut row, mut row_indices) = (StridedMut::new(&mut best, &[1, 4])?, StridedMut::new(&mut indices, &[1, 4])?);
    let (all, lengths) = (Strided::new(&keys, &[1, ones[3] + 1])?, machine.put([third + 1])?);
    machine.topk_with_lengths(&all, &lengths, 4, 9, &mut row, &mut row_indices, options)?;
    assert_eq!((machine.get(best)?, machine.get(indices)?), (vec![1, 1, 1, 0], vec![first, second, third, 0]));

    let (mut best, mut indices) = (machine.zeros(6)?, machine.zeros::<i64>(6)?);
    let (mut rows, mut row_indices) = (StridedMut::new(&mut best, &[2, 3])?, StridedMut::new(&mut indices, &[2, 3])?);
    machine.segmented_topk(
        &keys,
        &machine.put([100, last - 1, last + 1])?,
        3,
        9,
        &mut rows,
        &mut row_indices,
        options,
    )?;
    assert_eq!(machine.get(best)?, [1, 1, 0, 1, 0, 9]);
    assert_eq!(machine.get(indices)?, [second, third, 100, last, last - 1, -1]);
    Ok(())
}

pub fn top_p<M>(machine: &impl Machine<M>, limit: usize) -> Outcome {
    let (weights, ones) = sparse(machine, limit, f16::ONE)?;
    let (len, mut mask) = (ones[3] + 1, machine.zeros(ones[3] + 1)?);
    machine.top_p(&weights, &Nucleus::new(0.75), &mut mask)?;
    expect(machine, &mask, [len, 1], |start| (start..).map(|at| ones[..3].contains(&at)))
}

pub fn ranks<M>(machine: &impl Machine<M>, limit: usize) -> Outcome {
    let (keys, rounds) = periodic(machine, limit)?;
    let positions = [rounds - 1, 100 * rounds + 5, PERIOD * rounds - 2];
    let (mut values, mut indices) = (machine.zeros(3)?, machine.zeros::<i64>(3)?);
    machine.kth(&keys, &positions, &mut values, &mut indices, KthOptions::new())?;
    assert_eq!(machine.get(values)?, positions.map(|rank| (rank / rounds) as u8));
    assert_eq!(machine.get(indices)?, positions.map(|rank| (rank % rounds * PERIOD + rank / rounds) as i64));

    let (mut middle, mut quantiles) = (machine.zeros::<f64>(1)?, machine.zeros::<f64>(2)?);
    machine.median(&keys, &mut middle, QuantileOptions::new())?;
    machine.quantile(&keys, &[0.25, 1.0], &mut quantiles, QuantileOptions::new())?;
    assert_eq!((machine.get(middle)?, machine.get(quantiles)?), (vec![125.0], vec![62.0, 250.0]));
    Ok(())
}

/// Each row is one item short of a period, so it starts one lower than the row before.
pub fn short_rows<M>(machine: &impl Machine<M>, limit: usize) -> Outcome {
    let (keys, rows) = periodic(machine, limit)?;
    let (keys, len) =
        (Strided::with_strides(&keys, &[rows * PERIOD / (PERIOD - 1), PERIOD - 1], &[250, 1])?, PERIOD - 1);
    let rows = rows * PERIOD / len;
    let (mut values, mut indices) = (machine.zeros(rows)?, machine.zeros::<i32>(rows)?);
    machine.kth(&keys, &[0], &mut values, &mut indices, KthOptions::new())?;
    // The row that starts with 1 has no 0.
    expect(machine, &values, [rows, 1], |start| (start..).map(|row| u8::from(row % PERIOD == len)))?;
    expect(machine, &indices, [rows, 1], |start| (start..).map(|row| (row % PERIOD % len) as i32))
}

pub fn many_keys<M>(machine: &impl Machine<M>, limit: usize) -> Outcome {
    let mut keys = machine.zeros::<u8>(limit + 5)?;
    machine.write(&mut keys, limit + 2, &[1, 1, 3])?;
    for (is_right, counts) in [(false, [0, limit + 2, limit + 4]), (true, [limit + 2, limit + 4, limit + 5])] {
        let mut indices = machine.zeros::<i64>(3)?;
        machine.searchsorted(&keys, &machine.put([0, 1, 3])?, &mut indices, SearchOptions::new().right(is_right))?;
        assert_eq!(machine.get(indices)?, counts.map(|count| count as i64));
    }
    Ok(())
}

pub fn many_values<M>(machine: &impl Machine<M>, limit: usize) -> Outcome {
    let (values, rounds) = periodic(machine, limit)?;
    let (len, evens) = (rounds * PERIOD, machine.put(Vec::from_iter((0..=u8::MAX).step_by(2)))?);
    let mut indices = machine.zeros::<i32>(len)?;
    machine.searchsorted(&evens, &values, &mut indices, SearchOptions::new())?;
    expect(machine, &indices, [len, 4], |start| (start..).map(|at| (at % PERIOD).div_ceil(2) as i32))
}
