//! Permutations too long for the oracle to sort. Numbers below `n` whose keys ascend are the right ones.

use ordina::cuda::{self, Buffer};
use ordina::{Key, StridedMut};
use ordina_suite::permutation::Words;
use rayon::prelude::*;

use crate::api::new_stream;
use crate::harness::{Need, Outcome, Suite};

const SEED: u64 = 0x0123_4567_89ab_cdef;
const PAST_2_32: usize = (1 << 32) + 70_001;

pub fn register(suite: &mut Suite) {
    let (on_cpu, on_gpu) = ([Need::Large, Need::Solitude], [Need::Gpu, Need::Large, Need::Solitude]);
    suite.test("cpu/large/random/thresholds", &on_cpu, || {
        let tuning = ordina_cpu::random::Tuning::new(ordina_cpu::InstructionSet::best());
        beyond_the_suite(tuning.thresholds()).try_for_each(|len| cpu::<u32>(len).and(cpu::<u64>(len)))
    });
    suite.test("gpu/large/random/thresholds", &on_gpu, || {
        let tuning = ordina_cuda::random::Tuning::new(ordina_cuda::runtime::Device::new(0)?.properties());
        beyond_the_suite(tuning.thresholds()).try_for_each(gpu::<u32>)
    });
    suite.test("cpu/large/random/past_2_32", &on_cpu, || cpu::<u64>(PAST_2_32));
    suite.test("gpu/large/random/past_2_32", &on_gpu, || gpu::<u64>(PAST_2_32));
    suite.test("gpu/large/random/rows_past_2_32", &on_gpu, rows_past_2_32);
}

fn beyond_the_suite(thresholds: Vec<usize>) -> impl Iterator<Item = usize> {
    thresholds.into_iter().filter(|len| (super::cases::LONGEST..1 << 32).contains(len)).flat_map(|len| [len, len + 1])
}

fn assert_ascending<K: Key + Into<u64>>(len: usize, numbers: &[K]) {
    let words = Words::exact(len as u64, SEED, u32::BITS);
    let ascends = |start: usize| {
        let stretch = numbers[start..].iter().take((1 << 16) + 1).map(|&number| number.into());
        let keyed = stretch.map(|number| (words.word(number, 0), number));
        keyed.is_sorted_by(|a, b| {
            a.1.max(b.1) < len as u64 && a.0.cmp(&b.0).then_with(|| words.compare(0, a.1, b.1)).is_lt()
        })
    };
    assert!((0..numbers.len()).into_par_iter().step_by(1 << 16).all(ascends), "at a length of {len}");
}

fn cpu<K: Key + Into<u64> + Default>(len: usize) -> Outcome {
    let mut numbers = vec![K::default(); len];
    ordina::randperm(&mut numbers, SEED)?;
    assert_ascending(len, &numbers);
    Ok(())
}

fn gpu<K: Key + Into<u64>>(len: usize) -> Outcome {
    const PIECE: usize = 1 << 21;
    let stream = new_stream()?;
    let mut numbers = Buffer::<K>::zeros(&stream, len)?;
    cuda::randperm(&stream, &mut numbers, SEED)?;
    (0..len).into_par_iter().step_by(PIECE).try_for_each(|start| {
        numbers.slice(start..len.min(start + PIECE + 1))?.to_vec().map(|piece| assert_ascending(len, &piece))
    })?;
    drop(numbers);
    Ok(stream.device().trim()?)
}

/// Short rows, sifted ones and dealt ones.
fn rows_past_2_32() -> Outcome {
    let stream = new_stream()?;
    let mut numbers = Buffer::<u16>::zeros(&stream, PAST_2_32)?;
    for len in [201, 9_001, 33_333] {
        let (rows, words) = (PAST_2_32 / len, Words::exact(len as u64, SEED, u32::BITS));
        cuda::randperm(&stream, &mut StridedMut::new(&mut numbers.slice_mut(..rows * len)?, &[rows, len])?, SEED)?;
        for row in [0, rows / 3, (1 << 32) / len, rows - 1] {
            let found = numbers.slice(row * len..(row + 1) * len)?.to_vec()?;
            assert!(found.into_iter().map(u64::from).eq(words.permutation(row as u64)), "row {row} of {len}");
        }
    }
    Ok(())
}
