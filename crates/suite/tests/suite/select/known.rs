//! Selections and searches whose results are known without the oracle, through the public API.

use ordina::cuda::{self, Buffer, ScratchQuery};
use ordina::{
    Key, KthOptions, Nucleus, QuantileMethod, QuantileOptions, SearchOptions, Strided, StridedMut, TopkOptions,
};
use ordina_core::error;

use crate::api::new_stream;
use crate::harness::{Need, Outcome, Suite};
use crate::machine::{Machine, on_both_machines};

const ALL: QuantileOptions<'_> = QuantileOptions::new();

pub fn register(suite: &mut Suite) {
    on_both_machines!(suite, "select/known", &[], topk, topk_in_input_order, topk_of_parts, top_p, kth);
    on_both_machines!(suite, "select/known", &[], medians, each_method, several_axes, quantiles_past_2_to_the_24);
    on_both_machines!(suite, "search/known", &[], sides_and_directions);
    suite.test("gpu/select/known/own_scratch", &[Need::Gpu], own_scratch);
}

fn topk<M>(machine: &impl Machine<M>) -> Outcome {
    let (keys, options) = (machine.put([3f32, 8.0, f32::NAN, 3.0, 8.0, -1.0])?, TopkOptions::new());
    let (mut best, mut indices) = (machine.zeros(3)?, machine.zeros::<i64>(3)?);
    machine.topk(&keys, 3, &mut best, &mut indices, options)?;
    assert!(machine.read(&best, 0..3)?.into_iter().map(f32::to_bits).eq([f32::NAN, 8.0, 8.0].map(f32::to_bits)));
    assert_eq!(machine.read(&indices, 0..3)?, [2, 1, 4]);

    let (mut row, mut row_indices) = (StridedMut::new(&mut best, &[1, 3])?, StridedMut::new(&mut indices, &[1, 3])?);
    machine.topk(&Strided::new(&keys, &[2, 3])?, 1, &mut row, &mut row_indices, options.axis(0).largest(false))?;
    assert_eq!((machine.get(best)?, machine.get(indices)?), (vec![3.0, 8.0, -1.0], vec![0, 0, 1]));
    Ok(())
}

fn topk_in_input_order<M>(machine: &impl Machine<M>) -> Outcome {
    let (keys, mut best, mut indices) =
        (machine.put([3f32, 8.0, 3.0, 3.0, 8.0])?, machine.zeros(3)?, machine.zeros::<i64>(3)?);
    machine.topk(&keys, 3, &mut best, &mut indices, TopkOptions::new().sorted(false))?;
    assert_eq!((machine.get(best)?, machine.get(indices)?), (vec![3.0, 8.0, 8.0], vec![0, 1, 4]));
    Ok(())
}

fn topk_of_parts<M>(machine: &impl Machine<M>) -> Outcome {
    let (keys, options) = (machine.put([3f32, 8.0, 3.0, 3.0, 8.0])?, TopkOptions::new());
    let (mut best, mut indices) = (machine.zeros(3)?, machine.zeros::<i64>(3)?);
    let (mut row, mut row_indices) = (StridedMut::new(&mut best, &[1, 3])?, StridedMut::new(&mut indices, &[1, 3])?);
    let (only_row, length) = (Strided::new(&keys, &[1, 5])?, machine.put([2i32])?);
    machine.topk_with_lengths(&only_row, &length, 3, -5.0, &mut row, &mut row_indices, options)?;
    assert_eq!((machine.get(best)?, machine.get(indices)?), (vec![8.0, 3.0, -5.0], vec![1, 0, -1]));

    let (mut best, mut indices) = (machine.zeros(6)?, machine.zeros::<i64>(6)?);
    let (mut rows, mut row_indices) = (StridedMut::new(&mut best, &[3, 2])?, StridedMut::new(&mut indices, &[3, 2])?);
    machine.segmented_topk(&keys, &machine.put([1i32, 2, 2, 5])?, 2, 0.5, &mut rows, &mut row_indices, options)?;
    assert_eq!(machine.get(best)?, [8.0, 0.5, 0.5, 0.5, 8.0, 3.0]);
    assert_eq!(machine.get(indices)?, [1, -1, -1, -1, 4, 2]);
    Ok(())
}

fn top_p<M>(machine: &impl Machine<M>) -> Outcome {
    let marked = |weights: &[f32], shape: &[usize], nucleus: Nucleus<'_, M>| -> Outcome<Vec<usize>> {
        let mut mask = machine.zeros(weights.len())?;
        machine.top_p(&Strided::new(&machine.put(weights)?, shape)?, &nucleus, &mut mask)?;
        Ok(machine.get(mask)?.into_iter().zip(0..).filter(|it| it.0).map(|it| it.1).collect())
    };
    for (p, count) in [(0.5, 2), (0.0, 1), (1.0, 4)] {
        assert_eq!(marked(&[1.0; 4], &[4], Nucleus::new(p))?, [0, 1, 2, 3][..count], "p is {p}");
    }
    assert_eq!(marked(&[0.1; 10], &[10], Nucleus::new(0.9))?.len(), 9);
    assert_eq!(marked(&[f32::NAN, -9.0, 1.0, 3.0], &[4], Nucleus::new(0.8))?, [2, 3]);
    assert_eq!(marked(&[-1.0, f32::NAN, 0.0], &[3], Nucleus::new(0.5))?, [0]);
    assert_eq!(marked(&[-1.0, 0.0, 2.0, 0.0], &[4], Nucleus::new(1.0).k(3))?, [0, 1, 2]);
    let (p, k) = (machine.put([0.5f32, 0.5])?, machine.put([4i64, 2])?);
    assert_eq!(marked(&[2.0, 3.0, 4.0, 1.0].repeat(2), &[2, 4], Nucleus::per_row(&p).k_per_row(&k))?, [1, 2, 6]);
    Ok(())
}

fn kth<M>(machine: &impl Machine<M>) -> Outcome {
    let keys = machine.put([30f32, 10.0, 10.0, 5.0, 5.0, 7.0])?;
    let (table, options) = (Strided::new(&keys, &[2, 3])?, KthOptions::new());
    let (mut values, mut indices) = (machine.zeros(4)?, machine.zeros::<i64>(4)?);
    machine.kth(&table, &[1, 0], &mut values, &mut indices, options)?;
    assert_eq!(
        (machine.read(&values, 0..4)?, machine.read(&indices, 0..4)?),
        (vec![10.0, 5.0, 10.0, 5.0], vec![2, 1, 1, 0])
    );
    machine.kth(&table, &[0, 1, 5, 5], &mut values, &mut indices, options.flatten().descending(true))?;
    assert_eq!((machine.get(values)?, machine.get(indices)?), (vec![30.0, 10.0, 5.0, 5.0], vec![0, 1, 4, 4]));
    Ok(())
}

fn medians<M>(machine: &impl Machine<M>) -> Outcome {
    fn median<M, V: Key + Default>(machine: &impl Machine<M>, keys: &[impl Key], ignores_nan: bool) -> Outcome<V> {
        let mut value = machine.zeros(1)?;
        machine.median(&machine.put(keys)?, &mut value, ALL.ignore_nan(ignores_nan))?;
        Ok(machine.get(value)?[0])
    }
    let of = |keys: &[f32], ignores_nan| median::<M, f32>(machine, keys, ignores_nan);
    assert_eq!(of(&[1.0, f32::INFINITY, f32::INFINITY, f32::INFINITY], false)?, f32::INFINITY);
    assert!(of(&[1.0, f32::NAN, 3.0], false)?.is_nan() && of(&[f32::NAN], true)?.is_nan() && of(&[], true)?.is_nan());
    assert_eq!(of(&[1.0, f32::NAN, 3.0], true)?, 2.0);
    assert_eq!(of(&[3e38, 3.2e38], false)?, 3e38f32.midpoint(3.2e38));
    assert_eq!(median::<M, f64>(machine, &[i64::MAX, i64::MAX - 2], false)?, 2f64.powi(63));
    Ok(())
}

fn each_method<M>(machine: &impl Machine<M>) -> Outcome {
    use QuantileMethod::*;
    let keys = machine.put([40i64, 10, 30, 20, 50])?;
    let results = [
        (Linear, [15.0, 25.0, 42.5]),
        (Lower, [10.0, 20.0, 40.0]),
        (Higher, [20.0, 30.0, 50.0]),
        (Nearest, [10.0, 30.0, 40.0]),
        (Midpoint, [15.0, 25.0, 45.0]),
    ];
    for (method, expected) in results {
        let mut values = machine.zeros::<f64>(3)?;
        machine.quantile(&keys, &[0.125, 0.375, 0.8125], &mut values, ALL.method(method))?;
        assert_eq!(machine.get(values)?, expected, "{method:?}");
    }
    Ok(())
}

fn several_axes<M>(machine: &impl Machine<M>) -> Outcome {
    let (keys, mut values) = (machine.put(Vec::from_iter((0..12).map(|key| key as f32)))?, machine.zeros::<f32>(6)?);
    machine.quantile(&Strided::new(&keys, &[2, 3, 2])?, &[0.5, 1.0], &mut values, ALL.axes(&[-1, 0]))?;
    assert_eq!(machine.get(values)?, [3.5, 5.5, 7.5, 7.0, 9.0, 11.0]);
    Ok(())
}

/// There is no cap at 2^24 items, and no position is held in an `f32`.
fn quantiles_past_2_to_the_24<M>(machine: &impl Machine<M>) -> Outcome {
    let (counted, q) = (0..=20_000_000, [0.2, 0.9]);
    let (mut wide, mut narrow) = (machine.zeros::<f64>(2)?, machine.zeros::<f32>(2)?);
    machine.quantile(&machine.put(Vec::from_iter(counted.clone().map(f64::from)))?, &q, &mut wide, ALL)?;
    let keys = machine.put(Vec::from_iter(counted.map(|key| key as f32)))?;
    machine.quantile(&keys, &q, &mut narrow, ALL.method(QuantileMethod::Lower))?;
    assert_eq!((machine.get(wide)?, machine.get(narrow)?), (vec![4e6, 18e6], vec![4e6, 18e6]));
    Ok(())
}

fn sides_and_directions<M>(machine: &impl Machine<M>) -> Outcome {
    let search = |keys: &[f32], values: &[f32], options| -> Outcome<Vec<i64>> {
        let mut indices = machine.zeros(values.len())?;
        machine.searchsorted(&machine.put(keys)?, &machine.put(values)?, &mut indices, options)?;
        Ok(machine.get(indices)?)
    };
    let (keys, values, left) = ([0.0, 1.0, 2.0, f32::NAN, f32::NAN], [0.0, 2.5, f32::NAN], SearchOptions::new());
    assert_eq!(search(&keys, &values, left)?, [0, 3, 3]);
    assert_eq!(search(&keys, &values, left.right(true))?, [1, 3, 5]);
    assert_eq!(search(&[9.0, 4.0, 4.0, 1.0], &[4.0], left.descending(true))?, [1]);
    assert_eq!(search(&[9.0, 4.0, 4.0, 1.0], &[4.0], left.descending(true).right(true))?, [3]);
    assert_eq!(search(&[0.0, -0.0], &[-0.0, 0.0], left.right(true))?, [2, 2]);
    Ok(())
}

fn own_scratch() -> Outcome {
    let (stream, len, options) = (new_stream()?, 300_000, TopkOptions::new());
    let keys = Buffer::from_slice(&stream, &Vec::from_iter((0..len).map(|at| (at % 100_000) as f32)))?;
    let scratch = |query: ScratchQuery| Buffer::zeros(&stream, query.bytes(&stream.device())?);
    let (mut values, mut indices) = (Buffer::zeros(&stream, 4)?, Buffer::<i64>::zeros(&stream, 4)?);

    let mut room = scratch(ScratchQuery::topk::<f32, i64>(&[len], 4, options))?;
    cuda::topk(stream.with_scratch(&mut room), &keys, 4, &mut values, &mut indices, options)?;
    assert_eq!(values.to_vec()?, [99_999.0, 99_999.0, 99_999.0, 99_998.0]);
    assert_eq!(indices.to_vec()?, [99_999, 199_999, 299_999, 99_998]);

    let mut room = scratch(ScratchQuery::kth::<f32>(&[len], 4, KthOptions::new()))?;
    cuda::kth(stream.with_scratch(&mut room), &keys, &[0, 2, 3, 3_001], &mut values, &mut indices, KthOptions::new())?;
    assert_eq!(indices.to_vec()?, [0, 200_000, 1, 101_000]);

    let refused = ScratchQuery::topk::<f32, i64>(&[3], 4, options).bytes(&stream.device());
    assert_eq!(refused, Err(error::topk_count(4, 3)));
    Ok(())
}
