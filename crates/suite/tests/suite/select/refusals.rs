//! Bad arguments give an error that names them, and nothing is written.

use ordina::{ErrorKind, KthOptions, Nucleus, QuantileMethod, QuantileOptions, Result, SearchOptions};
use ordina::{Strided, StridedMut, TopkOptions};
use ordina_core::error;

use crate::harness::{Outcome, Suite};
use crate::machine::{Machine, on_both_machines};

const KEYS: [f32; 6] = [3.0, 1.0, 2.0, 0.0, 5.0, 2.0];

pub fn register(suite: &mut Suite) {
    on_both_machines!(suite, "select/refusals", &[], topk, ranks, top_p);
    on_both_machines!(suite, "search/refusals", &[], shapes);
}

#[track_caller]
fn assert_blames(returned: Result<()>, argument: &str) {
    let error = returned.expect_err(argument);
    assert!(matches!(error.kind(), ErrorKind::InvalidArgument | ErrorKind::InvalidType), "{error}");
    assert!(error.argument() == Some(argument) && error.to_string().contains(argument), "{error}");
}

fn topk<M>(machine: &impl Machine<M>) -> Outcome {
    let (keys, options) = (machine.put(KEYS)?, TopkOptions::new());
    let (mut best, mut indices) = (machine.put([9.0; 4])?, machine.put([9i64; 4])?);
    assert_eq!(machine.topk(&keys, 7, &mut best, &mut indices, options), Err(error::topk_count(7, 6)));
    assert_eq!(
        machine.topk(&keys, 2, &mut best, &mut indices, options),
        Err(error::length_mismatch("sorted keys", 4, 2))
    );

    let (mut rows, mut row_indices) = (StridedMut::new(&mut best, &[2, 2])?, StridedMut::new(&mut indices, &[2, 2])?);
    let (table, three) = (Strided::new(&keys, &[2, 3])?, machine.put([0i64, 4, 3])?);
    assert_blames(machine.topk_with_lengths(&table, &three, 2, 0.0, &mut rows, &mut row_indices, options), "lengths");
    let refused = machine.segmented_topk(&keys, &three, 2, 0.0, &mut rows, &mut row_indices, options);
    assert_eq!(refused, Err(error::offset(2, 3, 6)));
    assert_blames(machine.segmented_topk(&table, &three, 2, 0.0, &mut rows, &mut row_indices, options), "keys");
    let refused = machine.segmented_topk(&keys, &machine.put([0i64; 0])?, 2, 0.0, &mut rows, &mut row_indices, options);
    assert_eq!(refused, Err(error::no_offsets()));
    assert_eq!((machine.get(best)?, machine.get(indices)?), (vec![9.0; 4], vec![9; 4]));
    Ok(())
}

fn ranks<M>(machine: &impl Machine<M>) -> Outcome {
    let (keys, none, all) = (machine.put(KEYS)?, machine.put([0i64; 0])?, QuantileOptions::new());
    let (mut values, mut indices) = (machine.put([9.0; 2])?, machine.put([9i64; 2])?);
    assert_blames(machine.kth(&keys, &[0, 6], &mut values, &mut indices, KthOptions::new()), "k");
    assert_blames(machine.kth(&machine.put([0f32; 0])?, &[0, 0], &mut values, &mut indices, KthOptions::new()), "k");
    assert_blames(machine.kth(&keys, &[0], &mut values, &mut indices, KthOptions::new()), "values");
    assert_blames(machine.kth(&keys, &[0, 1], &mut values, &mut indices, KthOptions::new().axis(1)), "axis");
    for q in [-1e-9, 1.000_001, f64::NAN] {
        assert_blames(machine.quantile(&keys, &[0.5, q], &mut values, all), "q");
    }
    assert_blames(machine.median(&Strided::new(&keys, &[2, 3])?, &mut values, all.axes(&[1, -1])), "axis");
    assert_blames(machine.quantile(&machine.put([1i64])?, &[0.0, 1.0], &mut indices, all), "values");
    assert_blames(machine.quantile(&none, &[0.0, 1.0], &mut indices, all.method(QuantileMethod::Lower)), "method");
    assert_eq!((machine.get(values)?, machine.get(indices)?), (vec![9.0; 2], vec![9; 2]));
    Ok(())
}

fn top_p<M>(machine: &impl Machine<M>) -> Outcome {
    let (weights, mut mask) = (machine.put(KEYS)?, machine.put([true; 6])?);
    let (table, two, three) = (Strided::new(&weights, &[2, 3])?, machine.put([1f32; 2])?, machine.put([1f32; 3])?);
    for p in [-0.1, 1.1, f64::NAN] {
        assert_blames(machine.top_p(&table, &Nucleus::new(p), &mut mask), "p");
    }
    assert_blames(machine.top_p(&table, &Nucleus::per_row(&three), &mut mask), "p");
    assert_blames(machine.top_p(&table, &Nucleus::new(0.5).k(0), &mut mask), "k");
    assert_blames(machine.top_p(&table, &Nucleus::new(0.5).k_per_row(&two), &mut mask), "k");
    assert_blames(machine.top_p(&machine.put([1i32; 6])?, &Nucleus::new(0.5), &mut mask), "weights");
    assert_blames(machine.top_p(&three, &Nucleus::new(0.5), &mut mask), "mask");
    assert_eq!(machine.get(mask)?, [true; 6]);
    Ok(())
}

fn shapes<M>(machine: &impl Machine<M>) -> Outcome {
    let (keys, mut indices, options) = (machine.put(KEYS)?, machine.put([9i64; 6])?, SearchOptions::new());
    let (two_rows, three_rows) = (Strided::new(&keys, &[2, 3])?, Strided::new(&keys, &[3, 2])?);
    assert_blames(machine.searchsorted(&two_rows, &three_rows, &mut indices, options), "values");
    assert_blames(machine.searchsorted(&keys, &machine.put([1.0])?, &mut indices, options), "indices");
    assert_blames(
        machine.searchsorted(&Strided::new(&machine.put([1.0])?, &[])?, &keys, &mut indices, options),
        "sorted keys",
    );
    assert_eq!(machine.get(indices)?, [9; 6]);
    Ok(())
}
